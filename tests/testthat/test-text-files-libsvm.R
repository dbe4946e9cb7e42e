skip_if_not_installed("Matrix")
withr::local_seed(1)

load_libsvm <- function(..., options = "") read_matrix_file(paste0(file_of(...), "?format=libsvm", options), TRUE)

cells_of <- function(...) as.matrix(load_libsvm(...)$data)

test_that("indices count from 0 unless indexing_mode says otherwise", {
  rows <- c("1 1:2 3:4", "0 2:5")
  from_one <- rbind(c(2, 0, 4), c(0, 5, 0))
  expect_s4_class(load_libsvm(rows)$data, "dgRMatrix")
  expect_identical(cells_of(rows), cbind(0, from_one))
  expect_identical(cells_of(rows, options = "&indexing_mode=1"), from_one)
  expect_identical(cells_of(rows, options = "&indexing_mode=-1"), from_one)
  expect_identical(cells_of("1 0:2 1:3", options = "&indexing_mode=-1"), cbind(2, 3))
  expect_refusal(cells_of("1 0:2", options = "&indexing_mode=1"), "index 0")
})

test_that("weights and query ids are read if they are there", {
  expect_identical(load_libsvm("1 0:1", "-1 0:1")[-1], list(label = c(1, -1)))
  loaded <- load_libsvm("1:0.5 qid:3 0:1", "0:2 qid:4")
  expect_identical(loaded[-1], list(label = c(1, 0), weight = c(0.5, 2), qid = c(3, 4)))
})

test_that("comments, empty lines and rows, any line end and any order are allowed", {
  for (eol in c("\n", "\r\n", "\r")) {
    cells <- cells_of("\ufeff# title", "1 1:2 0:-1 # 5:5", "", "0", " +1\t1:5e-1#x", eol = eol)
    expect_identical(cells, rbind(c(-1, 2), 0, c(0, 0.5)))
  }
  expect_identical(cells_of("1 0:0.1", eol = ""), cbind(0.1))
  expect_identical(cells_of("1 0 2"), cbind(1, 0, 1))
  expect_identical(is.na(cells_of("1 0:nan 1:NA 2:inf")), cbind(TRUE, TRUE, FALSE))
})

test_that("a fault is reported with its file, line and cause", {
  causes <- c(
    "yes 1:2" = "label \"yes\" is not a number", "1,2 1:2" = "label \"1,2\"", "nan 1:2" = "not finite",
    "1 1:2,5" = "value \"2,5\"", "1 1:" = "value \"\"", "1 1:{x}" = "value \"[{]x[}]\"", "1 -1:2" = "index \"-1\"",
    "1 2000000000:1" = "from 0 to 16777216", "1 99999999999999999999:1" = "from 0 to", "1 1:2 1:3" = "1 appears twice",
    "1 1:2 3" = "every index must have a value", "1:2 1:2" = "every label must have a weight",
    "1 qid:1 1:2" = "every row must have a qid"
  )
  for (line in names(causes)) {
    expect_refusal(load_libsvm("1 1:2", "", line, eol = "\r\n"), paste0("table.csv.* line 3, .*", causes[[line]]))
  }
  expect_refusal(load_libsvm("1:-1 1:2"), "negative")
  expect_refusal(load_libsvm("# nothing"), "no rows")
})

test_that("damaged text gives a valid matrix or a refusal", {
  bytes <- charToRaw("1:2 qid:1 0:1 7:2.5\n0:1 qid:2 3:1e3 # note\n")
  path <- withr::local_tempfile(fileext = ".libsvm")
  for (trial in 1:100) {
    writeBin(replace(bytes, sample(length(bytes), 2), sample(c(bytes, as.raw(c(0, 255))), 2)), path)
    expect_true(tryCatch(methods::validObject(read_matrix_file(path, TRUE)$data), histboost_error = function(e) TRUE))
  }
})

test_that("xgb.DMatrix and predict take a LIBSVM file", {
  x <- matrix(rpois(600, 0.7), 200)
  y <- x[, 1] - x[, 3]
  entries_of <- function(row) paste(sprintf("%d:%d", which(row > 0) - 1, row[row > 0]), collapse = " ")
  entries <- function(x) apply(x, 1, entries_of)
  model <- fit_matrix(xgb.DMatrix(paste0(file_of(paste(y, entries(x))), "?format=libsvm"), silent = TRUE))
  expect_same_model(model, fit(x, y))
  narrow <- file_of(paste(y, entries(x[, 1:2])), name = "narrow.libsvm")
  expect_identical(suppressMessages(predict(model, narrow)), predict(model, cbind(x[, 1:2], 0)))
})
