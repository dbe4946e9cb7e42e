makers <- list(xgb.DMatrix, xgb.QuantileDMatrix)
small <- data.frame(a = c(1, 0, NA, 2.5), g = factor(c("u", "w", "v", "u")), i = 4:1, l = c(TRUE, FALSE, NA, TRUE))

test_that("fields are read, set in place and removed", {
  for (make in makers) {
    data <- make(small)
    alias <- data
    for (field in c("label", "weight", "base_margin", "label_lower_bound", "label_upper_bound", "feature_weights")) {
      expect_false(xgb.DMatrix.hasinfo(data, field))
      expect_true(setinfo(data, field, 1:4))
      expect_identical(getinfo(alias, field), c(1, 2, 3, 4))
      expect_refusal(setinfo(data, field, 1:3), field)
    }
    setinfo(data, "label", NULL)
    expect_null(getinfo(data, "label"))
    setinfo(data, "qid", c(5, 5, 5, 2))
    expect_identical(getinfo(data, "group"), c(0L, 3L, 4L))
    expect_true(setinfo(data, "weight", c(1, 2)))
    expect_refusal(setinfo(data, "group", c(1, 2)), "add up")
    expect_identical(getinfo(data, "feature_type"), c("float", "c", "int", "i"))
    expect_identical(getinfo(data, "nrow"), 4L)
    expect_refusal(getinfo(data, "labels"), "name")
  }
})

test_that("new labels and names are what the next model learns", {
  for (make in makers) {
    data <- make(mtcars[-1], label = mtcars$mpg)
    xgb.train(list(), data, 1)
    setinfo(data, "label", mtcars$hp)
    colnames(data) <- toupper(colnames(data))
    expect_identical(
      learn_from(data, list()), learn_from(make(stats::setNames(mtcars[-1], colnames(data)), label = mtcars$hp), list())
    )
    expect_refusal(colnames(data) <- "one", "10 strings")
    dimnames(data) <- NULL
    expect_null(colnames(data))
  }
})

test_that("types can change while a matrix has its values", {
  x <- cbind(code = rep(0:4, 10))
  y <- c(5, 0, 5, 0, 5)[x + 1]
  data <- xgb.DMatrix(x, label = y)
  xgb.train(list(), data, 1)
  setinfo(data, "feature_type", "c")
  expect_identical(learn_from(data, list()), learn_from(xgb.DMatrix(x, label = y, feature_types = "c"), list()))
  expect_refusal(setinfo(xgb.QuantileDMatrix(x), "feature_type", "c"), "binned")
})

test_that("feature weights set the chances of being drawn", {
  withr::local_seed(1)
  x <- matrix(runif(600), ncol = 3)
  data <- xgb.DMatrix(x, label = rnorm(200), feature_weights = c(3, 0, 1))
  forest <- xgb.train(list(colsample_bytree = 0.34, max_depth = 1, eta = 0), data, 1000)$state$forest
  expect_equal(tabulate(forest$feature[forest$left >= 0] + 1, 3) / 1000, c(0.75, 0, 0.25), tolerance = 0.08)
})

test_that("a matrix prints its kind, shape and fields", {
  data <- xgb.QuantileDMatrix(small, label = 1:4)
  expect_output(print(data), "xgb.QuantileDMatrix  dim: 4 x 4  info: feature_type, label  colnames: yes", fixed = TRUE)
  expect_output(print(data, verbose = TRUE), "'a','g','i','l'", fixed = TRUE)
})

test_that("a slice is the matrix of those rows", {
  skip_if_not_installed("Matrix")
  withr::local_seed(2)
  sparse <- Matrix::Matrix(mostly_zero_matrix(70000), sparse = TRUE)
  for (x in list(mixed_frame(70000), sparse, methods::as(sparse[1:500, ], "RsparseMatrix"))) {
    y <- matrix(rnorm(2 * nrow(x)), ncol = 2)
    rows <- sample.int(nrow(x), nrow(x), replace = TRUE)
    whole <- xgb.QuantileDMatrix(x, label = y)
    expected <- xgb.QuantileDMatrix(x[rows, ], label = y[rows, ], ref = whole)
    expect_identical(whole[rows, ]$state$binned, expected$state$binned)
    on_disk <- xgb.ExtMemQuantileDMatrix(iterate(list(list(data = x, label = y))))[rows, ]
    gc()
    expect_identical(learn_from(on_disk, list()), learn_from(expected, list()))
    expect_identical(
      learn_from(xgb.DMatrix(x, label = y)[rows, ], list()),
      learn_from(xgb.DMatrix(x[rows, ], label = y[rows, ]), list())
    )
  }
})

test_that("rows are chosen as in R, and nothing else passes for them", {
  for (make in makers) {
    data <- make(small, label = 1:4)
    expect_identical(getinfo(data[-1, ], "label"), c(2, 3, 4))
    expect_identical(getinfo(xgb.slice.DMatrix(data, small$i > 2), "label"), c(1, 2))
    expect_identical(dim(data[integer(), ]), c(0L, 4L))
    for (rows in list(5, 0, NA, 1.5, c(-1, 2), TRUE, "a")) expect_refusal(data[rows, ], "idxset")
    expect_refusal(data[1, 2], "columns")
    grouped <- make(small, group = c(1, 3), weight = c(5, 7))
    expect_refusal(grouped[1:2, ], "allow_groups")
    expect_identical(getinfo(xgb.slice.DMatrix(grouped, 2:1, allow_groups = TRUE), "weight"), c(7, 5))
  }
})

test_that("values come back out, from tables, pages and bins", {
  skip_if_not_installed("Matrix")
  withr::local_seed(3)
  from_pages <- function(x, ...) xgb.ExtMemDMatrix(iterate(uneven_batches(x)), ...)
  x <- round(mostly_zero_matrix(500) * 4) / 4
  for (make in c(makers, from_pages)) {
    expect_identical(as.matrix(xgb.get.DMatrix.data(make(small))), sweep(data.matrix(small), 2, c(0, 1, 0, 0)))
    expect_identical(unname(as.matrix(xgb.get.DMatrix.data(make(x)))), x + 0)
    expect_equal(xgb.get.DMatrix.num.non.missing(make(x)), sum(!is.na(x)))
    expect_equal(xgb.get.DMatrix.num.non.missing(make(x, missing = 0)), sum(x != 0, na.rm = TRUE))
    expect_length(xgb.get.DMatrix.data(make(x, missing = 0))@x, sum(x != 0, na.rm = TRUE))
  }
  expect_s4_class(xgb.get.DMatrix.data(xgb.DMatrix(x)), "dgRMatrix")
})

test_that("cuts come back as a list or as arrays", {
  for (make in makers) {
    cuts <- list(a = c(-Inf, 1, 2.5, Inf), g = c(0, 1, 2), i = c(-Inf, 2, 3, 4, Inf), l = c(-Inf, 1, Inf))
    expect_identical(xgb.get.DMatrix.qcut(make(small)), cuts)
    expect_identical(
      xgb.get.DMatrix.qcut(make(small), "arrays"), list(indptr = c(0L, 4L, 7L, 12L, 15L), data = unname(unlist(cuts)))
    )
  }
})

test_that("weights cannot get out of step with rows or groups", {
  expect_refusal(xgb.DMatrix(small, weight = numeric()), "weight")
  expect_refusal(setinfo(xgb.DMatrix(small, group = c(1, 3), weight = 1:2), "group", NULL), "weight")
})

test_that("64-bit labels in a data frame keep their values", {
  skip_if_not_installed("bit64")
  data <- xgb.DMatrix(small, label = data.frame(y = bit64::as.integer64(1:4)))
  expect_identical(getinfo(data, "label"), c(1, 2, 3, 4))
})

test_that("a slice of a LIBSVM file may still be narrower than the training data", {
  skip_if_not_installed("Matrix")
  model <- fit(unname(as.matrix(mtcars[-1])), mtcars$mpg)
  narrow <- xgb.DMatrix(withr::local_tempfile(lines = c("1 0:4", "0 0:8 1:300"), fileext = ".svm"), silent = TRUE)
  expect_identical(predict(model, narrow[2:1, ]), rev(predict(model, narrow)))
})
