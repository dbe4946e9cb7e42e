bytes_of <- function(x) length(serialize(x, NULL))
restored <- function(x) unserialize(serialize(x, NULL))
many_rows <- function() withr::with_seed(1, data.frame(x = runif(5e4), z = runif(5e4), y = runif(5e4)))

test_that("restoring any object loads the package", {
  skip_if_not_installed("callr")
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  model <- xgb.train(list(), data, 3)
  in_new_process <- function(use, x) callr::r(use, list(x))
  for (copy in list(model, model[1:2], xgb.load.raw(xgb.save.raw(model)), histboost(mpg ~ ., mtcars, nrounds = 2))) {
    expect_identical(in_new_process(function(x) predict(x, mtcars), copy), predict(copy, mtcars))
  }
  expect_identical(in_new_process(function(x) dim(x), data), dim(data))
  cv <- xgb.cv(list(), data, 2, nfold = 2, verbose = FALSE)
  expect_identical(in_new_process(function(x) capture.output(x)[[1]], cv), "##### xgb.cv 2-folds")
})

test_that("a formula's own functions travel, without the frame that they were made in", {
  grow <- function(data) {
    x <- data$x
    shifts <- list(first = 2)
    down <- function(x, times) if (times == 0) x else down(x - shifts$first, times - 1)
    half <- Vectorize(function(data) down(data, 1) / 2)
    log <- data
    histboost(y ~ down(x, 2) + half(z) + log(x) + I(z * shifts$first), data[1:200, ], nrounds = 2)
  }
  data <- many_rows()
  model <- grow(data)
  expect_lt(bytes_of(model), 1e5)
  expect_identical(predict(restored(model), data[1:50, ]), predict(model, data[1:50, ]))

  hidden <- 3
  model <- histboost(mpg ~ I(wt * get("hidden")), mtcars, nrounds = 2)
  expect_identical(predict(restored(model), mtcars), predict(histboost(mpg ~ wt, mtcars, nrounds = 2), mtcars))
})

test_that("functions from the workspace and attached packages travel", {
  skip_if_not_installed("callr")
  made <- callr::r(function() {
    evalq(envir = globalenv(), {
      library(splines)
      power <- 2
      raise <- function(x) x^power
      model <- histboost::histboost(mpg ~ raise(wt) + ns(hp, 2), mtcars, nrounds = 2)
      list(model = model, predictions = predict(model, mtcars))
    })
  })
  expect_identical(predict(made$model, mtcars), made$predictions)
})

test_that("a call does not hold data that was given by value, and can still be repeated", {
  grow <- function(data) {
    twice <- function(x) 2 * x
    matrix <- xgb.DMatrix(data[1:2], label = data$y)
    squared <- function(margins, rows) list(grad = margins - data$y, hess = rep(1, nrow(data)))
    list(
      do.call(histboost, list(y ~ twice(x) + z, data, nrounds = 2, max_depth = 2, weights = data$z)),
      do.call("xgboost", list(data[1:2], data$y, nrounds = 2, max_depth = 2)),
      rlang::inject(histboost(!!data[1:2], identity(!!data$y), nrounds = 2, max_depth = 2)),
      update(histboost(y ~ x, data, nrounds = 2, max_depth = 2), . ~ . + z, data = many_rows()),
      do.call(xgb.train, list(list(max_depth = 2, objective = squared), matrix, 2, list(all = matrix), verbose = 0))
    )
  }
  data <- many_rows()
  models <- grow(data)
  gc()
  for (model in models) {
    expect_lt(bytes_of(model), 5e4)
    expect_same_model(update(model, nrounds = 1), model[1])
  }
  copy <- restored(models[[1]])
  expect_refusal(update(copy), "not saved with the model")
  expect_same_model(update(copy, data = data, weights = z), models[[1]])

  cv <- do.call(xgb.cv, list(list(), xgb.DMatrix(data[1:2], label = data$y), 1, nfold = 2, verbose = FALSE))
  expect_lt(bytes_of(cv$call), 5e3)
})
