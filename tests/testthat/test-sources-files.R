withr::local_seed(1)

read_all <- function(paths, label = "y", ...) batches_of(batches_from_files(paths, label, ...))

test_that("files give the model of the whole table, in either order", {
  frame <- deceptive_frame()
  paths <- file.path(withr::local_tempdir(), c("a.csv", "b.csv"))
  data.table::fwrite(frame[1:40, ], paths[[1]])
  data.table::fwrite(frame[41:80, ], paths[[2]])
  expect_caution(expect_model_of_frame(batches_from_files(paths, "y"), frame), "`code`.*b.csv.*A1")
  expect_model_of_frame(batches_from_files(rev(paths), "y", kinds = c(code = "text")), frame[c(41:80, 1:40), ])
  model <- fit(frame[1:5], frame$y)
  expect_identical(predict(model, batches_from_files(paths, NULL)), unname(predict(model, frame)))
})

test_that("a text column keeps its spelling in a file where it looks like something else", {
  paths <- c(file_of("y,a", "1,007", "2,12"), file_of("y,a", "3,", '4,""'), file_of("a,y", "A1,5"),
             file_of("y,a", "6,2024-01-31"), file_of("y,a", "7,true"), file_of("y,a"))
  expected <- c("007", "12", NA, NA, "A1", "2024-01-31", "true")
  for (read in list(data.table::fread, utils::read.csv)) {
    for (order in list(paths, rev(paths))) {
      expect_caution(batches <- read_all(order, read = read), "`a`.*read as text")
      expect_identical(column_of(batches, "a")[order(labels_of(batches))], expected)
    }
  }
  expect_refusal(read_all(paths, read = function(path) utils::read.csv(path), kinds = c(a = "text")), "`a` is text in")
})

test_that("a file of nothing but n/a does not turn numbers elsewhere into text", {
  gaps <- file_of("y,a", "1,n/a", name = "gaps.csv")
  expect_caution(batches <- read_all(c(file_of("y,a", "1,2.5"), gaps)), "`a`.*missing.*n/a.*gaps.csv")
  expect_identical(column_of(batches, "a"), c(2.5, NA))
  expect_identical(column_of(read_all(c(gaps, file_of("y,a", "1,red"))), "a"), c("n/a", "red"))
})

test_that("dates become times if another file has times", {
  batches <- read_all(c(file_of("y,a", "1,2024-01-31"), file_of("y,a", "2,2024-01-31 06:00:00")))
  expect_equal(column_of(batches, "a"), as.POSIXct("2024-01-31", tz = "UTC") + c(0, 6 * 3600))
})

test_that("the label may be one column, several or none", {
  path <- file_of("y,a,z", "1,2,TRUE", "4,5,FALSE")
  expect_identical(read_all(path)[[1]]$label, c(1, 4))
  batch <- read_all(path, c("z", "y"))[[1]]
  expect_identical(batch$label, cbind(c(1, 0), c(1, 4)))
  expect_named(batch$data, "a")
  expect_named(read_all(path, NULL)[[1]]$data, c("y", "a", "z"))
})

test_that("a label that cannot be learnt is refused with its place", {
  expect_refusal(read_all(file_of("y,a", "1,1", "yes,2")), "row 2 of .*table.csv.* \"yes\".*Number the classes from 0")
  expect_refusal(read_all(file_of("y,a", "1,1", ",2")), "missing in row 2 of .*table.csv")
  expect_refusal(read_all(file_of("y,a", "2024-01-31,1")), "must be numeric")
  expect_refusal(read_all(file_of("Y,a", "1,1")), "`y` is not in .*table.csv.* has `Y` and `a`")
  expect_refusal(read_all(file_of("y,y,a", "1,1,1")), "more than one column")
})

test_that("an empty row is left out of training, but has a prediction", {
  path <- file_of("y,a", "1,2", ",", "3,4")
  expect_identical(labels_of(read_all(path)), c(1, 3))
  expect_identical(column_of(read_all(path, NULL), "a"), c(2L, NA, 4L))
})

test_that("a path is only ever a path", {
  skip_on_os("windows")
  for (name in c("echo y,a", "{stop()}.csv")) {
    path <- file_of("y,a", "1,2", name = name)
    iterator <- withr::with_dir(dirname(path), batches_from_files(name, "y"))
    expect_identical(labels_of(batches_of(iterator)), 1)
    expect_refusal(read_all(path, "absent"), "is not in")
    expect_refusal(batches_from_files(name, "y"), "does not exist")
  }
  expect_refusal(read_all(file_of("y,a", "1,2", name = "y,a\n9,9")), "line break")
})

test_that("another reader is given the path, and its faults name the file", {
  path <- withr::local_tempfile(fileext = ".rds")
  saveRDS(data.frame(y = 1:2, a = factor(c("u", ""))), path)
  expect_identical(read_all(path, read = readRDS)[[1]]$data$a, factor(c("u", NA)))
  expect_refusal(read_all(path, read = function(path) stop("no {good}")), "[.]rds.* no [{]good[}]")
  expect_refusal(read_all(path, read = function(path) 1), "[.]rds.* must return a data frame")
  ragged <- file_of("y,a", rep("1,2", 5), "1,2,3", "1,2")
  expect_refusal(read_all(ragged, read = function(path) data.table::fread(file = path)), "table.csv")
})

test_that("arguments are checked at once", {
  path <- file_of("y,a")
  expect_refusal(batches_from_files(character(), "y"), "one or more files")
  expect_refusal(batches_from_files(dirname(path), "y"), "is a folder")
  expect_refusal(batches_from_files(path, 1), "`label` must be NULL or the names")
  expect_refusal(batches_from_files(path, "y", "fread"), "must be a function")
  expect_refusal(batches_from_files(path, kinds = "text"), "`kinds` must name")
  expect_refusal(batches_from_files(path, kinds = c(a = "word")), "`kinds` must be \"number\"")
  expect_refusal(batches_from_files(path, tz = "Mars"), "`tz` must be a time zone")
})
