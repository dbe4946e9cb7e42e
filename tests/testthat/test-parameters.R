cars <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)

test_that("aliases, dots and numbers as text mean the same", {
  expected <- fit_matrix(cars, eta = 0.5, gamma = 2, lambda = 3, alpha = 1, max_depth = 2)
  aliased <- fit_matrix(cars, learning_rate = "0.5", min_split_loss = 2L, reg_lambda = 3, reg_alpha = 1, max.depth = 2)
  expect_same_model(aliased, expected)
  expect_false(identical(forest_of(fit_matrix(cars)), forest_of(expected)))
})

test_that("NULL is a parameter not given", {
  expect_same_model(fit_matrix(cars, eta = NULL, objective = NULL), fit_matrix(cars))
})

test_that("xgb.params() returns what it was given", {
  expect_length(xgb.params(), 0)
  expect_mapequal(xgb.params(max_depth = 2, learning_rate = 0.1), list(max_depth = 2, learning_rate = 0.1))
  expect_refusal(xgb.params(max_dpeth = 2), "Did you mean.*max_depth")
})

test_that("of two values for a parameter the last is used, with a warning", {
  expect_caution(model <- fit_matrix(cars, eta = 0.1, learning_rate = 0.9), "eta.*learning_rate")
  expect_same_model(model, fit_matrix(cars, eta = 0.9))
  expect_silent(fit_matrix(cars, eta = 0.1, learning_rate = 0.1))
})

test_that("the objective may be an argument", {
  data <- xgb.DMatrix(mtcars[1:5], label = mtcars$am)
  model <- xgb.train(list(), data, 3, objective = "binary:logistic")
  expect_same_model(model, fit_matrix(data, objective = "binary:logistic"))
})

test_that("a misspelling is refused with a suggestion", {
  expect_refusal(fit_matrix(cars, subsampel = 0.5), "subsampel.*Did you mean.*subsample")
  expect_refusal(fit_matrix(cars, ETA = 0.5), "Did you mean.*eta")
  expect_refusal(fit_matrix(cars, nothing_like_it = 1), "no parameter.*nothing_like_it")
})

test_that("values out of range are refused by name", {
  faulty <- list(
    eta = -0.1, learning_rate = NA, gamma = -1, lambda = Inf, reg_alpha = "some", max_depth = 2.5, max_depth = -1,
    max_depth = 1:2, max_leaves = 2^31, min_child_weight = NaN, max_delta_step = -1, subsample = 0, subsample = 1.1,
    colsample_bytree = 0, colsample_bylevel = 2, colsample_bynode = list(1), max_bin = 1, max_cat_to_onehot = 0,
    max_cat_threshold = 0, nthread = -2, seed = 0.5, verbosity = 4, objective = "regression", objective = 1,
    grow_policy = "leafwise", device = "tpu", device = "cuda:-1", base_score = NA, base_score = 1:2, num_class = 3,
    eval_metric = 1, eval_metric = "accuracy", eval_metric = "mlogloss", eval_metric = "error@high",
    disable_default_eval_metric = NA
  )
  for (i in seq_along(faulty)) expect_refusal(xgb.train(faulty[i], cars, 1), names(faulty)[[i]])
})

test_that("params must be a named list", {
  expect_refusal(xgb.train(list(0.1), cars, 1), "params")
  expect_refusal(xgb.train(c(eta = 0.1), cars, 1), "params")
})

test_that("a matrix in the place of params is refused as such", {
  expect_refusal(xgb.train(cars, nrounds = 1), "params")
})

test_that("the ends of the ranges train", {
  allow_constant_models()
  most <- .Machine$integer.max
  expected <- fit_matrix(cars, max_depth = 0)
  expect_same_model(fit_matrix(cars, max_depth = most, max_leaves = most, max_cat_threshold = most), expected)
  stunted <- list(
    max_leaves = 1, gamma = 1e308, lambda = 1e308, alpha = 1e308, min_child_weight = 1e308, subsample = 1e-300
  )
  for (name in names(stunted)) {
    predictions <- predict(xgb.train(stunted[name], cars, 2), cars)
    expect_equal(predictions, rep(mean(mtcars$mpg), 32), tolerance = 1e-5, label = name)
  }
})

test_that("an error names the function that was called", {
  error <- expect_refusal(fit_matrix(cars, eta = -1), "eta")
  expect_identical(conditionCall(error)[[1]], quote(xgb.train))
  error <- expect_refusal(xgb.train(list(), xgb.DMatrix(mtcars, label = 1), 1), "label")
  expect_identical(conditionCall(error)[[1]], quote(xgb.DMatrix))
})
