flowers <- xgb.DMatrix(scale(iris[1:4]), label = as.integer(iris$Species) - 1)
linear <- list(booster = "gblinear", seed = 1)
by_class <- c(linear, objective = "multi:softprob", num_class = 3)

with_history <- function(params, nrounds, sparse = FALSE, ...) {
  xgb.train(params, flowers, nrounds, callbacks = list(xgb.cb.gblinear.history(sparse)), ...)
}

test_that("the history has the coefficients after each round, across continued training", {
  expected <- t(vapply(1:4, function(rounds) coef(xgb.train(linear, flowers, rounds)), double(5)))
  expect_identical(xgb.gblinear.history(with_history(linear, 4)), expected)
  expect_identical(xgb.gblinear.history(with_history(linear, 1, xgb_model = with_history(linear, 3)), 7), expected)
})

test_that("the columns of one class follow those of another", {
  model <- with_history(by_class, 2)
  history <- xgb.gblinear.history(model)
  expect_identical(colnames(history)[c(1, 6, 15)], c("(Intercept):0", "(Intercept):1", "Petal.Width:2"))
  expect_identical(unname(xgb.gblinear.history(model, 1)[2, ]), unname(coef(model)[, 2]))
  expect_refusal(xgb.gblinear.history(model, 3), "class_index.*0 to 2")
})

test_that("a sparse history stores only what is not zero", {
  skip_if_not_installed("Matrix")
  params <- c(linear, updater = "coord_descent", feature_selector = "thrifty", top_k = 1)
  dense <- xgb.gblinear.history(with_history(params, 3))
  sparse <- xgb.gblinear.history(with_history(params, 2, TRUE, xgb_model = with_history(params, 1, TRUE)))
  expect_s4_class(sparse, "dgCMatrix")
  expect_identical(as.matrix(sparse), dense)
  expect_length(sparse@x, sum(dense != 0))
})

test_that("a cross-validation has a history for each fold", {
  folds <- list(seq(1, 150, 2), seq(2, 150, 2))
  cv <- xgb.cv(by_class, flowers, 3, folds = folds, verbose = FALSE, callbacks = list(xgb.cb.gblinear.history()))
  second <- xgb.train(by_class, flowers[folds[[1]], ], 3, callbacks = list(xgb.cb.gblinear.history()))
  expect_length(xgb.gblinear.history(cv), 2)
  expect_equal(xgb.gblinear.history(cv, 2)[[2]], xgb.gblinear.history(second, 2))
})

test_that("a linear model follows a schedule, and cannot be sliced", {
  schedule <- xgb.cb.reset.parameters(list(eta = c(0.5, 0.2), lambda = c(0, 1), alpha = c(0, 0.1)))
  model <- xgb.train(linear, flowers, 2, callbacks = list(schedule))
  expected <- xgb.train(list(eta = 0.2, lambda = 1, alpha = 0.1), flowers, 1, xgb_model = xgb.train(linear, flowers, 1))
  expect_identical(coef(model), coef(expected))
  expect_output(print(model), "rounds:  2.*gblinear")
  expect_identical(xgb.config(model)$learner$gradient_booster$updater$linear_train_param$eta, "0.2")
  expect_refusal(model[1], "linear")
})
