withr::local_seed(1)
counts <- matrix(rpois(600, 0.8), ncol = 3, dimnames = list(NULL, c("a", "b", "c")))
counts[sample(600, 30)] <- NA
y <- target_for(counts)
expected <- fit(counts + 0, y)

expect_read_alike <- function(table, ...) {
  for (make in list(xgb.DMatrix, xgb.QuantileDMatrix)) {
    expect_same_model(fit_matrix(make(table, label = y, ...)), expected)
  }
  expect_identical(predict(expected, table, ...), predict(expected, counts), ignore_attr = "names")
}

test_that("matrices, data frames and data.tables give the same model", {
  expect_read_alike(counts)
  expect_read_alike(unname(counts))
  expect_read_alike(as.data.frame(counts))
  expect_read_alike(as.data.frame(counts + 0))
  expect_read_alike(data.table::as.data.table(counts))
})

test_that("a tibble gives the same model", {
  skip_if_not_installed("tibble")
  expect_read_alike(tibble::as_tibble(counts))
})

test_that("sparse matrices give the same model", {
  skip_if_not_installed("Matrix")
  sparse <- Matrix::Matrix(counts, sparse = TRUE)
  expect_read_alike(sparse)
  expect_read_alike(methods::as(sparse, "RsparseMatrix"))

  stored_zeros <- Matrix::Matrix(counts + 1, sparse = TRUE)
  stored_zeros@x <- stored_zeros@x - 1
  expect_read_alike(stored_zeros)
})

test_that("a sparse vector is one row", {
  skip_if_not_installed("Matrix")
  row <- Matrix::sparseVector(c(2L, NA), i = c(1, 3), length = 3)
  expect_identical(dim(xgb.DMatrix(row)), c(1L, 3L))
  expect_identical(predict(expected, row), predict(expected, cbind(2, 0, NA)))
  expect_identical(predict(expected, Matrix::sparseVector(i = 2, length = 3)), predict(expected, cbind(0, 1, 0)))
})

test_that("integer64 is read by value in columns, labels and weights", {
  skip_if_not_installed("bit64")
  expect_read_alike(data.frame(lapply(as.data.frame(counts), bit64::as.integer64)))
  whole <- seq_along(y)
  wide <- bit64::as.integer64(whole)
  expect_same_model(fit(counts, wide, weight = wide), fit(counts, whole, weight = whole))
})

test_that("columns in I() and one-column matrices are plain columns", {
  frame <- as.data.frame(counts)
  frame$a <- I(frame$a)
  frame$b <- scale(frame$b, center = FALSE, scale = 1)
  expect_read_alike(frame)
})

test_that("logicals are zeros and ones", {
  flags <- counts > 0
  expect_same_model(fit(flags, y), fit(flags + 0, y))
  expect_same_model(fit(as.data.frame(flags), y > 0), fit(flags + 0, as.double(y > 0)))
})

test_that("text is a factor", {
  text <- data.frame(word = c("pear", "Fig", "", "apple", "NA")[counts[, 1] + 1])
  as_factor <- data.frame(word = factor(text$word))
  expect_identical(predict(fit(text, y), text), predict(fit(as_factor, y), as_factor))
})

test_that("numbers declared categorical are a factor's codes", {
  factors <- data.frame(lapply(as.data.frame(counts), factor, levels = 0:9))
  expect_same_model(fit_matrix(xgb.DMatrix(counts, label = y, feature_types = rep("c", 3))), fit(factors, y))
  for (bad in c(-1, 0.5, 65535, Inf)) {
    expect_refusal(xgb.QuantileDMatrix(cbind(kind = c(0, bad)), feature_types = "c"), "kind.*whole numbers")
  }
})

test_that("NA, NaN and the missing value are all missing", {
  expect_read_alike(replace(counts, is.na(counts), NaN))
  expect_read_alike(replace(counts, is.na(counts), -999L), missing = -999)
  expect_read_alike(as.data.frame(replace(counts, is.na(counts), 0.1)), missing = 0.1)
  expect_read_alike(replace(counts, is.na(counts), Inf), missing = Inf)
  expect_read_alike(counts, missing = -999)
})

test_that("the missing value does not apply to factors", {
  x <- data.frame(kind = factor(counts[, 1]))
  for (missing in 0:1) expect_same_model(fit_matrix(xgb.DMatrix(x, label = y, missing = missing)), fit(x, y))
})

test_that("changing a data.table in place leaves its matrices alone", {
  for (make in list(xgb.DMatrix, xgb.QuantileDMatrix)) {
    table <- data.table::as.data.table(counts)
    outcome <- data.table::data.table(y = y + 0)
    data <- make(table, label = outcome$y)
    data.table::setorderv(table, "a")
    data.table::setnames(table, "a", "renamed")
    data.table::setorderv(outcome, "y")
    expect_same_model(fit_matrix(data), expected)
    expect_identical(colnames(data), colnames(counts))
  }
})

test_that("relabelling a data.table's levels in place leaves its model alone", {
  table <- data.table::data.table(kind = factor(c("a", "b", "a", "b")))
  model <- fit_matrix(xgb.QuantileDMatrix(table, label = c(0, 1, 0, 1)))
  before <- predict(model, data.frame(kind = c("a", "b")))
  data.table::setattr(table$kind, "levels", c("b", "a"))
  expect_identical(predict(model, data.frame(kind = c("a", "b"))), before)
})

test_that("a matrix knows its size and names", {
  data <- xgb.QuantileDMatrix(counts, label = y, weight = abs(y), feature_names = c("x", "y", "z"))
  expect_identical(dim(data), dim(counts))
  expect_identical(colnames(data), c("x", "y", "z"))
  expect_null(dimnames(xgb.DMatrix(unname(counts))))
  expect_output(print(data), "xgb.QuantileDMatrix.*200 x 3.*label, weight")
})

test_that("what is not a table of numbers is refused", {
  expect_refusal(xgb.DMatrix(1:3), "cbind")
  expect_refusal(xgb.DMatrix(NULL), "must be a data frame")
  expect_refusal(xgb.DMatrix(list(a = 1:3)), "must be a data frame")
  expect_refusal(xgb.DMatrix(as.matrix(iris)), "character matrix")
  expect_refusal(xgb.DMatrix(iris[0]), "no columns")
  expect_refusal(xgb.QuantileDMatrix(iris[0, ]), "no rows")
  expect_refusal(xgb.DMatrix(data.frame(z = 1i)), "z.*complex")
  expect_refusal(xgb.DMatrix(data.frame(nested = I(list(1, 2)))), "nested")
  expect_identical(ncol(xgb.DMatrix(data.frame(wide = I(counts)))), ncol(counts))
  expect_refusal(xgb.DMatrix(data.frame(`{odd}` = 1i, check.names = FALSE)), "[{]odd[}]")
})

test_that("faulty arguments are refused by name", {
  for (make in list(xgb.DMatrix, xgb.QuantileDMatrix)) {
    expect_refusal(make(counts, label = y[-1]), "label.*200 rows")
    expect_refusal(make(counts, label = replace(y, 7, NA)), "label.*row 7")
    expect_refusal(make(counts, label = factor(y > 0)), "label.*from 0")
    expect_refusal(make(counts, weight = replace(abs(y), 9, -1)), "weight.*row 9")
    expect_refusal(make(counts, weight = cbind(y, y)^2), "weight")
    expect_refusal(make(counts, base_margin = replace(y, 3, Inf)), "base_margin.*row 3")
    expect_refusal(make(counts, missing = "none"), "missing")
    expect_refusal(make(counts, feature_names = "a"), "feature_names")
    expect_refusal(make(counts, feature_types = c("q", "q", "text")), "feature_types")
    expect_refusal(make(counts, qid = seq_along(y) %% 2), "qid.*together")
  }
  expect_refusal(xgb.DMatrix(counts, lable = y), "lable")
})

test_that("corrupt sparse matrices are refused", {
  skip_if_not_installed("Matrix")
  by_column <- Matrix::Matrix(counts, sparse = TRUE)
  for (sparse in list(by_column, methods::as(by_column, "RsparseMatrix"))) {
    index <- if (inherits(sparse, "dgCMatrix")) "i" else "j"
    expect_caught <- function(name, damage) {
      methods::slot(sparse, name, check = FALSE) <- damage(methods::slot(sparse, name))
      expect_refusal(xgb.QuantileDMatrix(sparse), "sparse matrix is invalid")
      expect_refusal(predict(expected, sparse), "sparse matrix is invalid")
    }
    for (bad in c(-1L, 200L, NA)) expect_caught(index, function(indices) replace(indices, 5, bad))
    for (bad in c(-1L, 100000L, NA)) expect_caught("p", function(starts) replace(starts, 2, bad))
    expect_caught(index, rev)
    expect_caught(index, function(indices) 0L * indices)
    for (name in c(index, "p", "x")) expect_caught(name, function(values) values[-1])
  }
})

test_that("a factor's codes that have no level are missing", {
  kind <- function(codes) data.frame(kind = structure(codes, levels = c("a", "b"), class = "factor"))
  corrupt <- kind(c(1L, 2L, 0L, -4L, 3L, 1000000L))
  sound <- kind(c(1L, 2L, NA, NA, NA, NA))
  model <- fit(sound, 1:6)
  expect_same_model(fit(corrupt, 1:6), model)
  expect_identical(predict(model, corrupt), predict(model, sound))
})

test_that("a data frame with a short column is refused", {
  ragged <- structure(list(a = 1:200, b = 1:200, c = 1:2), class = "data.frame", row.names = 1:200)
  expect_refusal(xgb.QuantileDMatrix(ragged), "too short")
  expect_refusal(predict(expected, ragged), "too short")
})
