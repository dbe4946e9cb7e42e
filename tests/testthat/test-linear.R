selectors <- c("cyclic", "shuffle", "random", "greedy", "thrifty")

# Made by tools/record/linear.R.
record <- readRDS(test_path("fixtures", "linear.rds"))

# The Cox case has tied times, where histboost departs on purpose: see test-scales.R.
for (name in setdiff(names(record$models), "cox")) {
  test_that(paste("a linear model is XGBoost's:", name), {
    case <- record$models[[name]]
    data <- xgb.DMatrix(record$x, label = record$labels[[case$label]], weight = if (case$weighted) record$weight)
    model <- xgb.train(case$params, data, 5)
    expect_equal(coef(model), case$coefficients, tolerance = 1e-5)
    expect_equal(predict(model, record$x[1:4, ]), case$predictions, tolerance = 1e-5)
    expect_equal(predict(model, record$x[1:4, ], predcontrib = TRUE), case$contributions, tolerance = 1e-5)
  })
}

for (selector in c("cyclic", "greedy", "thrifty")) {
  test_that(paste("the rounds are those of a naive booster:", selector), {
    withr::local_seed(1)
    x <- linear_table(20003)
    y <- linear_target(x) > 1
    weight <- runif(nrow(x))
    top_k <- if (selector == "cyclic") 0 else 4
    model <- fit_linear(
      x, y, weight = weight, objective = "binary:logistic", eta = 0.7, lambda = 0.02, alpha = 0.01,
      feature_selector = selector, top_k = top_k, nrounds = 4
    )
    derive <- function(margins) list(g = weight * (plogis(margins) - y), h = weight * dlogis(margins))
    expected <- naive_linear(
      x, derive, model$state$start, 4, 0.7, 0.02 * sum(weight), 0.01 * sum(weight), selector, if (top_k > 0) 4 else 6
    )
    expect_equal(coef(model), expected, tolerance = 1e-6)
  })
}

test_that("every selector converges to least squares, on one column too", {
  withr::local_seed(2)
  wide <- linear_table(300)
  y <- linear_target(wide)
  weight <- runif(300)
  for (x in list(wide, wide[, 1, drop = FALSE])) {
    expected <- lm.wfit(cbind(`(Intercept)` = 1, zero_filled(x)), y, weight)$coefficients
    for (selector in selectors) {
      model <- fit_linear(x, y, weight = weight, feature_selector = selector, nrounds = 100)
      expect_equal(coef(model), expected, tolerance = 1e-6)
    }
  }
})

test_that("it converges to glm()'s fit, with base margins as offsets", {
  withr::local_seed(3)
  x <- zero_filled(linear_table(500))
  offset <- runif(500)
  means <- exp(linear_target(x) / 5 + offset)
  cases <- list(
    "binary:logistic" = list(rbinom(500, 1, means / (2 + means)), binomial()),
    "count:poisson" = list(rpois(500, means), poisson()), "reg:gamma" = list(rexp(500) * means, Gamma("log"))
  )
  for (objective in names(cases)) {
    y <- cases[[objective]][[1]]
    data <- xgb.DMatrix(x, label = y, base_margin = offset)
    model <- fit_matrix(data, booster = "gblinear", objective = objective, nrounds = 150)
    expected <- glm(y ~ x, cases[[objective]][[2]], offset = offset, epsilon = 1e-14)
    expect_equal(predict(model, data), unname(fitted(expected)), tolerance = 1e-5)
    expect_identical(predict(model, x, base_margin = offset), predict(model, data))
  }
})

test_that("with penalties it converges to the elastic net's optimum", {
  withr::local_seed(4)
  x <- zero_filled(linear_table(300))
  y <- drop(x %*% c(2, -1, 0, 0, 1, 0)) + rnorm(300)
  model <- fit_linear(x, y, lambda = 0.5, alpha = 0.2, eta = 1, nrounds = 60)
  b <- coef(model)[-1]
  slopes <- colMeans(x * (predict(model, x) - y)) + 0.5 * b
  expect_named(b[b == 0], c("c", "d", "f"))
  expect_equal(slopes[b != 0], -0.2 * sign(b[b != 0]), tolerance = 1e-6)
  expect_lt(max(abs(slopes[b == 0])), 0.2)
})

test_that("threads, vector instructions and containers change no bit of a linear model", {
  skip_if_not_installed("Matrix")
  withr::local_seed(5)
  x <- cbind(linear_table(70001), whole = rpois(70001, 1), empty = 0)
  y <- linear_target(x)
  by_column <- Matrix::Matrix(x, sparse = TRUE)
  frame <- transform(as.data.frame(x), whole = as.integer(whole))
  cases <- list(
    list(y, feature_selector = "shuffle"), list(y, feature_selector = "greedy", top_k = 2),
    list(findInterval(y, 0:1), objective = "multi:softprob", num_class = 3, feature_selector = "thrifty")
  )
  for (case in cases) {
    learn <- function(table, nthread, missing = NA) {
      data <- xgb.DMatrix(table, label = case[[1]], missing = missing)
      model <- xgb.train(c(case[-1], booster = "gblinear", seed = 1, nthread = nthread), data, 2)
      list(coef(model), unname(predict(model, table, missing)))
    }
    expected <- learn(x, 1)
    expect_identical(learn(by_column, 2), expected)
    expect_identical(learn(methods::as(by_column, "RsparseMatrix"), 7), expected)
    expect_identical(learn(replace(x, is.na(x), -99), 3, missing = -99), expected)
    expect_identical(learn(Matrix::Matrix(zero_filled(x), sparse = TRUE), 2, missing = 0), expected)
    withr::with_options(list(histboost.simd = FALSE), expect_identical(learn(frame, 4), expected))
  }
})

test_that("five rounds and five more are ten, whatever the order of the columns", {
  withr::local_seed(6)
  x <- linear_table(200)
  y <- cbind(linear_target(x), linear_target(x))
  for (selector in selectors) {
    train <- function(nrounds) fit_linear(x, y, feature_selector = selector, alpha = 0.01, seed = 3, nrounds = nrounds)
    first <- train(5)
    expect_identical(coef(xgb.train(list(), xgb.DMatrix(x[, 6:1], label = y), 5, xgb_model = first)), coef(train(10)))
    expect_identical(coef(first), coef(train(5)))
  }
})

test_that("shuffled and random orders follow the seed, and only a shuffle reaches every column", {
  withr::local_seed(7)
  x <- matrix(rnorm(4000), ncol = 40)
  y <- rnorm(100)
  learn <- function(selector, seed) coef(fit_linear(x, y, feature_selector = selector, seed = seed, nrounds = 1))[-1]
  for (selector in c("shuffle", "random")) expect_false(identical(learn(selector, 1), learn(selector, 2)))
  expect_true(all(learn("shuffle", 1) != 0))
  expect_true(sum(learn("random", 1) != 0) %in% 18:32)
})

test_that("evaluation sets are scored as they are predicted, in memory and from disk", {
  withr::local_seed(8)
  x <- linear_table(200)
  y <- linear_target(x)
  other <- list(data = x[1:50, 6:1], label = y[1:50], base_margin = runif(50))
  evals <- list(
    own = xgb.DMatrix(x, label = y), other = do.call(xgb.DMatrix, other),
    paged = xgb.ExtMemDMatrix(iterate(list(other)))
  )
  model <- xgb.train(list(booster = "gblinear"), evals$own, 3, evals, verbose = 0)
  rmse <- function(data) sqrt(mean((predict(model, data) - getinfo(data, "label"))^2))
  expect_equal(unlist(attr(model, "evaluation_log")[3, ])[-1], vapply(evals, rmse, 0), ignore_attr = TRUE)
})

test_that("early stopping leaves the best round's coefficients, and the history has every round's", {
  withr::local_seed(11)
  x <- linear_table(200)
  y <- linear_target(x)
  train <- function(...) {
    evals <- list(shrunk = xgb.DMatrix(x, label = mean(y) + 0.8 * (y - mean(y))))
    xgb.train(list(booster = "gblinear", eta = 0.3), xgb.DMatrix(x, label = y), 50, evals, verbose = 0, ...)
  }
  model <- train(early_stopping_rounds = 3, callbacks = list(xgb.cb.gblinear.history()))
  best <- attr(model, "early_stop")$best_iteration
  history <- xgb.gblinear.history(model)
  expect_identical(nrow(history), best + 3L)
  expect_identical(coef(model), history[best, ])
  expect_identical(predict(model, x), predict(fit_linear(x, y, eta = 0.3, nrounds = best), x))

  cut <- train(callbacks = list(xgb.cb.early.stop(3, verbose = FALSE, save_best = TRUE)))
  expect_identical(xgb.get.num.boosted.rounds(cut), best)
  expect_identical(coef(cut), coef(model))
})

test_that("a fold's linear model is that of its own rows, as of the best round", {
  withr::local_seed(12)
  x <- matrix(rnorm(60 * 25), 60)
  y <- x[, 1] + rnorm(60)
  weight <- runif(60)
  params <- list(booster = "gblinear", lambda = 0.01, alpha = 0.01, eta = 0.2)
  folds <- xgb.cv(
    params, xgb.DMatrix(x, label = y, weight = weight), 50, nfold = 3, prediction = TRUE, early_stopping_rounds = 2,
    verbose = FALSE
  )
  best <- folds$early_stop$best_iteration
  expect_identical(folds$niter, best + 2L)
  for (test in folds$folds) {
    own <- xgb.train(params, xgb.DMatrix(x[-test, ], label = y[-test], weight = weight[-test]), best)
    expect_equal(folds$cv_predict$pred[test], predict(own, x[test, ]), tolerance = 1e-6)
  }
})

test_that("custom gradients train a linear model", {
  withr::local_seed(13)
  x <- linear_table(100)
  y <- linear_target(x)
  weight <- runif(100)
  squares <- function(margins, data) list(grad = weight * (margins - y), hess = weight)
  custom <- xgb.train(list(booster = "gblinear"), xgb.DMatrix(x, label = y), 3, objective = squares)
  expect_identical(coef(custom), coef(fit_linear(x, y, weight = weight, base_score = 0.5)))
})

test_that("the scale of the queries' weights does not change a linear ranker's penalty", {
  learn <- function(weight) {
    data <- xgb.DMatrix(record$x, label = record$labels$class, group = rep(20, 6), weight = weight)
    coef(fit_matrix(data, booster = "gblinear", objective = "rank:pairwise", lambda = 0.1))
  }
  expect_equal(learn(8 * 1:6), learn(1:6))
  expect_equal(learn(rep(3, 6)), learn(NULL))
})

test_that("coef() gives the margins, and names unnamed columns", {
  withr::local_seed(9)
  x <- unname(linear_table(100))
  model <- fit_linear(x, findInterval(linear_target(x), 0:1), objective = "multi:softmax", num_class = 3)
  expect_identical(dimnames(coef(model)), list(c("(Intercept)", paste0("V", 1:6)), NULL))
  margins <- cbind(1, zero_filled(x)) %*% coef(model)
  expect_equal(predict(model, x, outputmargin = TRUE), margins)
  expect_identical(predict(model, x), max.col(margins) - 1)
  expect_length(predict(model, x[0, ]), 0)
  expect_equal(unname(coef(fit_linear(x, 1:100, nrounds = 0))), c(50.5, numeric(6)))
})

test_that("contributions add up to the margins, and are the only interactions", {
  withr::local_seed(10)
  x <- linear_table(9000)
  model <- fit_linear(x, cbind(linear_target(x), linear_target(x)))
  data <- xgb.DMatrix(x, base_margin = matrix(rnorm(18000), ncol = 2))
  terms <- predict(model, data, predcontrib = TRUE)
  expect_equal(rowSums(terms, dims = 2), predict(model, data), ignore_attr = TRUE)
  expect_identical(terms[, 2, "b"], zero_filled(x[, "b"]) * coef(model)[["b", 2]])
  pairs <- predict(model, data, predinteraction = TRUE)
  expect_identical(rowSums(pairs, dims = 3), terms)
  expect_equal(pairs[5, 2, , ], diag(terms[5, 2, ]), ignore_attr = TRUE)
})

test_that("a linear model refuses what it cannot learn from", {
  x <- as.matrix(mtcars[-1])
  y <- mtcars$mpg
  expect_refusal(fit_linear(iris[-1], iris[[1]]), "`Species` of `data` is categorical")
  expect_refusal(fit_linear(replace(x, 40, Inf), y), "`disp` of `data` has an infinite value")
  expect_refusal(fit_linear(x, y, eta = 50, nrounds = 100), "no longer finite")
  expect_refusal(fit_linear(x, y, updater = "prune"), "updater")
  expect_refusal(fit_matrix(xgb.QuantileDMatrix(x, label = y), booster = "gblinear"), "values of `data`")
  paged <- xgb.ExtMemDMatrix(iterate(list(list(data = x, label = y))))
  expect_refusal(fit_matrix(paged, booster = "gblinear"), "in memory")
  expect_refusal(coef(fit(x, y)), "gbtree")

  model <- fit_linear(x, y)
  expect_refusal(predict(model, xgb.QuantileDMatrix(x)), "values of `newdata`")
  expect_refusal(predict(model, x, predleaf = TRUE), "predleaf")
  expect_refusal(predict(model, x, iterationrange = 2:3), "iterationrange")
  model$state$coefficients <- model$state$coefficients[-1]
  expect_refusal(predict(model, x), "damaged")
})

test_that("a linear model warns of what has no effect on it", {
  x <- as.matrix(mtcars[-1])
  y <- mtcars$mpg
  model <- expect_silent(fit_linear(x, y))
  expect_caution(fit_linear(x, y, top_k = 2), "top_k")
  expect_caution(on_gpu <- fit_linear(x, y, device = "cuda"), "only on the CPU")
  expect_identical(expect_silent(predict(on_gpu, x)), predict(model, x, iterationrange = c(1, 3)))
  for (again in 1:2) expect_caution(predict(model, x, iterationrange = 1:2), "round 3")
})
