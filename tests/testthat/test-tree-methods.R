recorded <- readRDS(test_path("fixtures", "tree-methods.rds"))

for (name in names(recorded$models)) {
  test_that(paste("predictions are XGBoost's:", name), {
    case <- recorded$models[[name]]
    x <- recorded$tables[[case$table]]
    model <- NULL
    for (stage in case$stages) {
      data <- xgb.DMatrix(x[seq_along(recorded$weight), ], recorded$labels[[stage$label]], recorded$weight)
      model <- xgb.train(utils::modifyList(list(max_depth = 3), stage[-1]), data, 4, xgb_model = model)
    }
    expect_lt(max(abs(predict(model, x, outputmargin = TRUE) - case$millionths / 1e6)), 1e-4)
  })
}

# The last logged score of each set, beside that of the model's own predictions.
expect_true_log <- function(params, x, y, xgb_model = NULL, make = xgb.DMatrix) {
  is_train <- seq_along(y) %% 3 != 0
  train <- make(x[is_train, ], label = y[is_train])
  evals <- list(train = train, test = xgb.DMatrix(x[!is_train, ], label = y[!is_train]))
  model <- xgb.train(params, train, 4, evals = evals, verbose = 0, xgb_model = xgb_model)
  errors <- split((predict(model, x) - y)^2, !is_train)
  logged <- unlist(utils::tail(attr(model, "evaluation_log"), 1)[, c("train_rmse", "test_rmse")])
  expect_equal(logged, sqrt(vapply(errors, mean, 0)), tolerance = 1e-12, ignore_attr = TRUE)
  invisible(model)
}

test_that("the log follows the model, whatever grows or revises its trees", {
  withr::local_seed(1)
  x <- mixed_frame(600)[1:5]
  y <- target_for(x)
  dart <- list(booster = "dart", rate_drop = 0.5, one_drop = TRUE)
  earlier <- fit(x[1:200, ], y[1:200], objective = "reg:pseudohubererror", eval_metric = "rmse")
  for (method in c("hist", "approx", "exact")) {
    params <- list(tree_method = method, subsample = 0.7, max_bin = 16)
    expect_true_log(params, x, y)
    expect_true_log(c(params, dart), x, y, xgb_model = earlier)
  }
  expect_true_log(dart, x, y, make = xgb.QuantileDMatrix)
  expect_true_log(list(updater = "grow_histmaker,refresh,prune", subsample = 0.5, gamma = 2), x, y)
  expect_true_log(list(process_type = "update", updater = "refresh,prune", gamma = 1), x, y, fit(x, -y, nrounds = 4))
})

test_that("exact splits the rows as hist does with a bin for every value, from any container and on any threads", {
  withr::local_seed(2)
  x <- mostly_zero_matrix(500)[, 31:60]
  y <- target_for(x)
  for (missing in c(NA, 0)) {
    grow <- function(x, ...) {
      data <- xgb.DMatrix(x, label = y, missing = missing)
      fit_matrix(data, colsample_bylevel = 0.7, grow_policy = "lossguide", max_leaves = 12, seed = 1, ...)
    }
    exact <- grow(x, tree_method = "exact", nthread = 1)
    expect_identical(predict(exact, x, missing = missing), predict(grow(x), x, missing = missing))
    expect_same_model(grow(Matrix::Matrix(x, sparse = TRUE), tree_method = "exact", nthread = 3), exact)
  }
})

test_that("exact tells apart more values than there can be bins, halfway between them", {
  x <- matrix(c(-Inf, 1e9 + 1:70000, Inf))
  stump <- function(label) forest_of(fit(x, label, tree_method = "exact", max_depth = 1, nrounds = 1))$threshold[[1]]
  expect_identical(stump(x > 1e9 + 66001), 1e9 + 66001.5)
  expect_identical(stump(x == Inf), Inf)
  expect_identical(stump(x == -Inf), 1e9 + 1)
})

test_that("exact says what it cannot do", {
  exact <- function(data, ...) fit_matrix(data, tree_method = "exact", ...)
  expect_refusal(exact(xgb.DMatrix(iris[-1], label = iris[[1]])), "exact.*Species")
  expect_refusal(exact(xgb.QuantileDMatrix(cars, label = cars$dist)), "exact.*quantile matrix")
  expect_refusal(exact(xgb.ExtMemDMatrix(iterate(list(list(data = cars, label = cars$dist))))), "exact.*in memory")
  expect_refusal(exact(xgb.DMatrix(cars, label = cars), multi_strategy = "multi_output_tree"), "tree_method")
})

test_that("an update has the rounds that it went through, and leaves the earlier model alone", {
  allow_constant_models()
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  earlier <- fit_matrix(data, nrounds = 5)
  before <- forest_of(earlier)
  update <- function(nrounds, ...) xgb.train(list(process_type = "update", ...), data, nrounds, xgb_model = earlier)
  expect_equal(forest_of(update(3, updater = "refresh")), forest_of(earlier[1:3]), tolerance = 1e-4)
  expect_identical(forest_of(update(5, updater = "prune", gamma = 1e9))$size, rep(1L, 5))
  expect_identical(forest_of(earlier), before)
  expect_refusal(update(6, updater = "refresh"), "nrounds.*5 rounds")
  expect_refusal(update(1), "updater.*refresh")
  expect_refusal(fit_matrix(data, updater = "prune"), "updater.*process_type")
  expect_refusal(fit_matrix(data, updater = "prune", process_type = "update"), "xgb_model")
  expect_refusal(fit_matrix(data, updater = "shotgun"), "updater.*gblinear")
})

test_that("a model that was updated goes on by growing, and an earlier updater gives way to a tree method", {
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  go_on <- function(model, ..., nrounds = 1) xgb.train(list(...), data, nrounds, xgb_model = model)
  earlier <- fit_matrix(data)
  updated <- go_on(earlier, process_type = "update", updater = "prune", nrounds = 3)
  expect_equal(forest_of(go_on(updated)), forest_of(go_on(earlier)))
  expect_length(go_on(updated, process_type = "default"), 4)
  expect_length(go_on(updated, process_type = "update"), 1)

  exact <- fit_matrix(data, updater = "grow_colmaker")
  expect_identical(go_on(exact)$state$params$tree_method, "exact")
  expect_identical(go_on(exact, tree_method = "hist")$state$params$tree_method, "hist")
})

test_that("five rounds of dart and five more are ten", {
  data <- xgb.DMatrix(iris[-1], label = iris[[1]])
  params <- list(booster = "dart", rate_drop = 0.3, subsample = 0.8, seed = 1)
  expect_same_model(xgb.train(list(), data, 5, xgb_model = xgb.train(params, data, 5)), xgb.train(params, data, 10))
})

test_that("sampling by gradient keeps the large gradients, and keeps the sums unbiased", {
  withr::local_seed(3)
  rows <- 20000
  x <- cbind(rare = seq_len(rows) <= 40, noise = runif(rows))
  y <- 100 * x[, "rare"] + rnorm(rows)
  grow <- function(...) forest_of(fit(x, y, subsample = 0.1, base_score = 0, max_depth = 1, nrounds = 1, ...))
  cover <- grow(sampling_method = "gradient_based")$cover
  expect_identical(cover[[3]], 40)
  expect_equal(cover[[1]], rows, tolerance = 0.1)
  expect_lt(grow()$cover[[3]], 15)
})

test_that("vector leaves for two copies of a target are that target's own tree, with factors too", {
  withr::local_seed(4)
  x <- mixed_frame(3000)
  y <- target_for(x)
  grow <- function(label, ...) predict(fit(x, label, min_child_weight = 0, subsample = 0.8, seed = 1, ...), x)
  alone <- grow(y)
  expect_equal(grow(cbind(y, y), multi_strategy = "multi_output_tree"), cbind(alone, alone), ignore_attr = TRUE)
  expect_equal(grow(cbind(0, y), multi_strategy = "multi_output_tree"), cbind(0, alone), ignore_attr = TRUE)
})

test_that("a small target beside a huge one is still learnt in their shared leaves", {
  x <- cbind(rep(0:1, 50))
  y <- cbind(1e9 * x, x)
  model <- fit(x, y, multi_strategy = "multi_output_tree", eta = 1, lambda = 0, nrounds = 1)
  expect_equal(predict(model, x)[, 2], y[, 2], tolerance = 1e-3)
})

test_that("a parameter that the model does not read is named in a warning", {
  expect_caution(fit(cars, cars$dist, rate_drop = 0.1), "rate_drop.*not used")
  expect_caution(fit(cars, cars$dist, huber_slope = 2), "huber_slope.*not used")
  expect_silent(fit(cars, cars$dist, huber_slope = 2, eval_metric = "mphe"))
})
