withr::local_seed(1)
x <- few_valued_frame(100)
y <- target_for(x)

saved_file <- function(matrix = xgb.DMatrix(x, label = y), env = parent.frame()) {
  path <- file.path(withr::local_tempdir(.local_envir = env), "matrix.bin")
  expect_true(xgb.DMatrix.save(matrix, path))
  path
}

bytes_of <- function(path) readBin(path, "raw", file.size(path))

test_that("a saved matrix comes back with its class, and gives the same model", {
  for (make in list(xgb.DMatrix, xgb.QuantileDMatrix)) {
    original <- make(x, label = y, weight = 1:100, missing = 2)
    model <- fit_matrix(original)
    path <- saved_file(original)
    restored <- xgb.DMatrix(path, silent = TRUE)
    expect_identical(class(restored), class(original))
    expect_same_model(fit_matrix(restored), model)
    expect_identical(suppressMessages(predict(model, path)), predict(model, original))
  }
})

# These stand for files that users have kept, so they must never be written again.
test_that("files of version 1 open and train", {
  rows <- iris[seq(1, 150, 5), ]
  expected <- fit(rows[-1], rows[[1]], weight = 1:30)
  for (name in c("matrix-v1.bin", "quantile-matrix-v1.bin")) {
    expect_same_model(fit_matrix(xgb.DMatrix(test_path("fixtures", name), silent = TRUE)), expected)
  }
})

test_that("bins that can be made again are not saved, and the matrix keeps them", {
  matrix <- xgb.DMatrix(x, label = y)
  fit_matrix(matrix)
  expect_null(read_matrix_file(saved_file(matrix), TRUE)$state$binned)
  expect_false(is.null(matrix$state$binned))
})

test_that("a short, damaged or later file is refused", {
  path <- saved_file()
  bytes <- bytes_of(path)
  open_as <- function(bytes) {
    writeBin(bytes, path)
    read_matrix_file(path, TRUE)
  }
  for (size in c(8, 35, 36, length(bytes) - 1)) expect_refusal(open_as(bytes[1:size]), "matrix.bin.* cut short")
  for (i in c(1:40, length(bytes))) expect_refusal(open_as(replace(bytes, i, !bytes[[i]])), "matrix.bin")
  expect_refusal(open_as(replace(bytes, 500, !bytes[[500]])), "checksum")
  expect_refusal(open_as(c(bytes, bytes)), "damaged")
  expect_refusal(open_as(replace(bytes, 9, as.raw(3))), "later version")
  expect_refusal(open_as(c(as.raw(c(0x01, 0xab, 0xff, 0xff)), charToRaw("version:"))), "XGBoost's binary matrix format")
})

test_that("long vectors come back as they were, whatever holds them, and damage to them is found", {
  frame <- data.frame(
    number = c(NA, NaN, runif(298)), whole = 1:300, flag = c(NA, TRUE, FALSE), level = factor(c("b", "a", NA)),
    day = as.Date("2020-01-01") + 1:300, text = c("x", "y")
  )
  numbers <- matrix(runif(600), 300, dimnames = list(NULL, c("a", "b")))
  tables <- list(frame, numbers, if (rlang::is_installed("Matrix")) Matrix::Matrix(round(numbers), sparse = TRUE))
  for (table in Filter(Negate(is.null), tables)) {
    for (make in list(xgb.DMatrix, xgb.QuantileDMatrix)) {
      original <- make(table, label = runif(300), weight = 1:300)
      path <- saved_file(original)
      expect_identical(state_to_save(read_matrix_file(path, TRUE)), state_to_save(original))
    }
  }
  bytes <- bytes_of(path)
  writeBin(replace(bytes, length(bytes), !bytes[[length(bytes)]]), path)
  expect_refusal(read_matrix_file(path, TRUE), "checksum")
  writeBin(replace(bytes, 13, as.raw(1)), path)
  expect_refusal(read_matrix_file(path, TRUE), "header")
  writeBin(bytes[-length(bytes)], path)
  expect_refusal(read_matrix_file(path, TRUE), "cut short")
})

test_that("saving replaces a file, and a failure leaves nothing behind", {
  path <- saved_file()
  xgb.DMatrix.save(xgb.DMatrix(x[1:5, ]), path)
  expect_identical(nrow(read_matrix_file(path, TRUE)), 5L)
  before <- bytes_of(path)
  expect_refusal(replace_file(path, list(as.raw(1:9), list("unwritable"))), "Cannot write")
  expect_identical(bytes_of(path), before)
  folder <- file.path(dirname(path), "folder")
  dir.create(folder)
  expect_refusal(xgb.DMatrix.save(xgb.DMatrix(x), folder), "Cannot write")
  expect_refusal(xgb.DMatrix.save(xgb.DMatrix(x), file.path(folder, "absent", "matrix.bin")), "Cannot write")
  expect_identical(list.files(dirname(path), all.files = TRUE, recursive = TRUE), "matrix.bin")
})

test_that("what cannot be saved is refused with the reason", {
  path <- withr::local_tempfile()
  expect_refusal(xgb.DMatrix.save(x, path), "`dmatrix` must be made by")
  expect_refusal(xgb.DMatrix.save(xgb.DMatrix(x), NA), "`fname` must be")
  on_gpu <- xgb.DMatrix(x)
  on_gpu$state$table$device <- 0L
  expect_refusal(xgb.DMatrix.save(on_gpu, path), "on the GPU")
  paged <- xgb.ExtMemDMatrix(batches_from_files(file_of("y,a", "1,2", "3,4"), "y"))
  expect_refusal(xgb.DMatrix.save(paged, path), "in a cache")
  expect_false(file.exists(path))
})
