skip_if_not_installed("Matrix")

for_recorded("the features made of leaves are XGBoost's", "features", function(model, case, data) {
  features <- xgb.create.features(model, data)
  expect_s4_class(features, "dgCMatrix")
  expect_identical(as.matrix(features), case$features)
})

x <- as.matrix(mtcars[-1])

test_that("the columns are the same for any rows and container", {
  model <- fit(x, mtcars$mpg)
  all <- xgb.create.features(model, x)
  expect_identical(xgb.create.features(model, x[3, , drop = FALSE]), all[3, , drop = FALSE])
  expect_identical(xgb.create.features(model, mtcars[-1]), all)
  expect_identical(xgb.create.features(model, methods::as(x, "RsparseMatrix")), all)
})

test_that("a leaf's column marks the rows that reach it", {
  model <- fit(x, mtcars$mpg, nrounds = 1)
  leaves <- predict(model, x, predleaf = TRUE)
  marks <- as.matrix(xgb.create.features(model, x))[, -(1:10)]
  expect_identical(unname(marks) == 1, outer(paste0("pred_with_leaf", leaves), colnames(marks), `==`))
})

test_that("new columns stop at the best round, and have names of their own", {
  colnames(x)[[1]] <- "V11"
  model <- fit(x, mtcars$mpg, max_depth = 1)
  xgb.attr(model, "best_iteration") <- 1
  expect_identical(colnames(xgb.create.features(model, x)), c(colnames(x), "V11.1", "V12", "V22"))
})

test_that("what a sparse matrix cannot hold is refused", {
  model <- fit(iris[-1], iris[[1]])
  expect_refusal(xgb.create.features(model, iris[-1]), "cannot hold the column `Species`")
  expect_refusal(xgb.create.features(model, xgb.DMatrix(iris[-1])), "`data` must be a numeric matrix")
})
