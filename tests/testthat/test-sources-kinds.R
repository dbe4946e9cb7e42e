# A file whose column `a` has these cells, and whose label counts the rows.
cells_file <- function(cells, name = "table.csv", env = parent.frame()) {
  file_of("y,a", paste0(seq_along(cells), ",", cells), name = name, env = env)
}

read_cells <- function(cells, ...) column_of(batches_of(batches_from_files(cells_file(cells), "y", ...)), "a")

matrix_of <- function(paths, ..., ref = NULL) {
  xgb.QuantileDMatrix.from_iterator(batches_from_files(paths, "y", ...), ref = ref)
}

test_that("date-times are read with or without seconds and offsets", {
  cells <- c("2024-01-31 10:30", "2024-01-31T10:30:15.5", "2024/01/31 2:15 PM", "2024-01-31", "2024-01-31 10:30+02:00",
             "2024-01-31 10:30:00 UTC", "2024-01-31T10:30-0330", "")
  expected <- as.POSIXct("2024-01-31", "UTC") + 3600 * c(10.5, 10.5, 14.25, 0, 8.5, 10.5, 14, NA) +
    c(0, 15.5, rep(0, 6))
  expect_identical(expect_silent(read_cells(cells)), expected)
})

test_that("`tz` applies to the times that state no offset", {
  expected <- as.double(as.POSIXct(c("2024-01-31 09:30", "2024-07-31 08:30", "2024-07-31 10:30"), "UTC"))
  for (seconds in c("", ":00")) {
    cells <- paste0(c("2024-01-31 10:30", "2024-07-31 10:30", "2024-07-31 10:30"), seconds, c("", "", "Z"))
    expect_identical(as.double(read_cells(cells, tz = "Europe/Paris")), expected)
  }
})

test_that("clock times are time differences", {
  cells <- c("9:05", "10:30:15", "12:10 AM", "12:10pm", "25:00")
  expect_identical(read_cells(cells), as.difftime(c(32700, 37815, 600, 43800, 90000), units = "secs"))
})

test_that("odd cells among dates are missing, with a warning", {
  for (odd in c("2024-02-30", "soon", "-", "2024-02-01 25:00")) {
    expect_caution(days <- read_cells(c("2024-02-27", odd, "2024-02-29")), paste0("`a`.*", odd, ".*row 2.*table.csv"))
    expect_identical(days, as.Date(c("2024-02-27", NA, "2024-02-29")))
  }
})

test_that("words for a missing value are missing among numbers", {
  expect_caution(values <- read_cells(c("1.5", "n/a", "NULL", "2")), "2 cells.*n/a")
  expect_identical(values, c(1.5, NA, NA, 2))
  expect_caution(batches <- batches_of(batches_from_files(file_of("y;a", "1;2,5", "2;n/a"), "y")), "n/a")
  expect_identical(column_of(batches, "a"), c(2.5, NA))
})

test_that("what looks like numbers or dates is text only with a warning", {
  for (cells in list(c(7, 12, "<5"), c("<5", "<5", 7), c("250.01", "401.9", "V58.6"), c("31.01.24", "01.02.24"),
                     c("31JAN2024", "01FEB2024"), c("10:30", "11:45", "10:75"), c("2024-01-31 10:30 CET"))) {
    expect_caution(values <- read_cells(cells), "`a`.*categories.*table.csv.*kinds")
    expect_identical(values, cells)
  }
  for (cells in list(c("007", "A1"), c("red", "n/a"), c("10-20", "20-30"), c("May", "June"), strrep(1:2, 20))) {
    expect_identical(expect_silent(read_cells(cells)), cells)
  }
  paths <- c(cells_file(1:3), cells_file(rep("pending", 9), "late.csv"))
  expect_caution(batches_of(batches_from_files(paths, "y")), "late.csv.*pending")
})

test_that("`kinds` says what a column is", {
  for (cells in list(c("007", "428.0"), c("250.01", "401.9", "V58.6"), c("1,2", "5%"), "2024-01-31")) {
    expect_identical(expect_silent(read_cells(sub("(.*,.*)", '"\\1"', cells), kinds = c(a = "text"))), cells)
  }
  expect_caution(values <- read_cells(c(7, "<5"), kinds = c(a = "number")), "<5")
  expect_identical(values, c(7, NA))
  expect_identical(read_cells("2024-01-31", kinds = c(a = "date"), read = utils::read.csv), as.Date("2024-01-31"))
  expect_refusal(read_cells(20240131, kinds = c(a = "date")), "`a` is a number.*a date.*table.csv")
  expect_refusal(read_cells(1, kinds = c(b = "text")), "`b`, which no file has")
})

test_that("a file is read by the kinds of the model or of `ref`", {
  for (cells in list(c("A1", "007", "7"), c("maybe", "TRUE", "true"), c("never", "2024-01-31", "ever", "10:30"))) {
    train <- matrix_of(cells_file(cells), kinds = c(a = "text"))
    model <- memorise(train)
    path <- cells_file(cells[[2]])
    unnamed <- file_of(paste0("9,", cells[[2]]), paste0("9,", cells[[2]]))
    for (newdata in list(batches_from_files(path), path, matrix_of(path, ref = train))) {
      expect_equal(expect_silent(predict(model, newdata)), 2, ignore_attr = TRUE)
    }
    expect_equal(predict(model, paste0(unnamed, "?label_column=0")), c(2, 2), ignore_attr = TRUE)
  }
})

test_that("a model's kinds serve its formula, and do not stay with the iterator", {
  model <- histboost(y ~ a, data.frame(y = 1:2, a = c("007", "A1")), nrounds = 1, learning_rate = 1, reg_lambda = 0)
  iterator <- batches_from_files(cells_file("007"), "y")
  expect_equal(predict(model, iterator), 1, ignore_attr = TRUE)
  expect_identical(column_of(batches_of(iterator), "a"), 7L)
})

test_that("a file to score takes the model's time zone, and may have dates for times", {
  cells <- c("2024-07-01 00:00:00", "2024-07-01 01:00:00", "2024-07-01 02:00:00")
  model <- memorise(matrix_of(cells_file(cells), tz = "Asia/Tokyo"))
  expect_equal(predict(model, cells_file(cells)), 1:3, ignore_attr = TRUE)
  loaded <- suppressWarnings(xgb.load.raw(xgb.save.raw(model)))
  expect_equal(predict(loaded, cells_file(cells)), 1:3, ignore_attr = TRUE)
  expect_equal(predict(model, batches_from_files(cells_file("2024-07-01"))), 1, ignore_attr = TRUE)
})

test_that("only the model's columns of a file to score are judged", {
  model <- memorise(matrix_of(cells_file(0:1)))
  expect_equal(expect_silent(predict(model, file_of("a,note", "T,5%", "false,6%"))), 2:1, ignore_attr = TRUE)
  expect_caution(predict(model, cells_file(c(1, "<5"))), "<5")
  expect_refusal(predict(model, cells_file("red")), "table.csv.*a number in the training data.*red")
})

test_that("faults and warnings name the file that has them", {
  first <- cells_file(c("u", "v"))
  expect_refusal(matrix_of(c(first, file_of("y,b", "1,2", name = "other.csv"))), "lacks.*`a`.*other.csv")
  iterator <- batches_from_files(c(first, cells_file("w", "{new}.csv")))
  expect_caution(predict(memorise(matrix_of(first)), iterator), "not seen.*[{]new[}].csv")
})
