set.seed(1)
draw_table <- function(rows) {
  d <- data.frame(a = runif(rows), b = runif(rows), c = runif(rows), g = factor(sample(letters[1:4], rows, TRUE)))
  cbind(d, y = 5 * d$a + 2 * sin(6 * d$b) + as.integer(d$g) + rnorm(rows))
}
train <- draw_table(400)
new <- draw_table(4000)
x <- train[1:4]
plain <- function(...) histboost(..., nthreads = 1)
error_of <- function(model) sqrt(mean((predict(model, new) - new$y)^2))
model <- histboost(y ~ ., train, nthreads = 1)

test_that("the rounds and the score are those of cross-validation, and one forest is fitted to all the rows", {
  params <- attr(model, "params")[c("eta", "subsample", "max_depth", "max_thresholds", "max_cat_to_onehot", "seed")]
  folds <- rlang::inject(histboost_cv(y ~ ., train, nrounds = 1000, early_stopping_rounds = 33, !!!params))
  expect_equal(model$niter, folds$best_iteration)
  expect_equal(fitted(model), fitted(folds))
  expect_equal(model$state$held_out$score, sqrt(mean((fitted(model) - train$y)^2)))
  by_hand <- xgb.train(params, xgb.DMatrix(x, label = train$y), model$niter)
  expect_identical(predict(model, new), predict(by_hand, new[1:4]))
  expect_identical(predict(histboost(y ~ ., train, nthreads = 2), new), predict(model, new))
  expect_output(print(model), "Held-out rmse")
  expect_output(print(summary(model)), "Held-out rmse")
})

test_that("it beats XGBoost's defaults, with an honest score and honest intervals", {
  expect_lt(error_of(model), 0.95 * error_of(xgboost(y ~ ., train)))
  expect_equal(model$state$held_out$score, error_of(model), tolerance = 0.1)
  band <- predict(model, new, interval = "prediction", level = 0.8)
  expect_equal(mean(new$y > band[, "lwr"] & new$y < band[, "upr"]), 0.8, tolerance = 0.07)
})

test_that("a small table of noise gets hardly more than a constant", {
  withr::local_seed(1)
  noise <- transform(new, y = rnorm(4000))
  excess_of <- function(rows) {
    fit <- suppressWarnings(plain(y ~ a + b + c, noise[rows, ]))
    mean((predict(fit, noise) - noise$y)^2) / mean((mean(noise$y[rows]) - noise$y)^2) - 1
  }
  expect_lt(mean(vapply(split(1:1200, 1:40), excess_of, 0)), 0.003)
})

test_that("rounds, an eval_set and the frameworks keep XGBoost's defaults", {
  theirs <- predict(xgboost(x, train$y), x)
  expect_identical(predict(plain(x, train$y, nrounds = 100), x), theirs)
  expect_identical(predict(plain(x, train$y, eval_set = list(x, train$y), verbosity = 0), x), theirs)
  expect_identical(predict(fit_for_framework(x, train$y, NULL, list()), x), theirs)
  expect_refusal(fitted(plain(x, train$y, nrounds = 1)), "training rows")
})

test_that("so do a few rows", {
  expect_identical(predict(plain(x[1:9, ], train$y[1:9]), x), predict(xgboost(x[1:9, ], train$y[1:9]), x))
})

test_that("a parameter that is given holds under any of its names", {
  params <- plain(cbind(x, x), train$y, shrinkage_rate = 0.3, feature_fraction = 0.9, num_leaves = 4)$state$params
  expect_equal(unlist(params[c("eta", "colsample_bytree", "colsample_bynode", "max_depth", "subsample")]),
               c(0.3, 0.9, 1, 0, 0.8), ignore_attr = TRUE)
  expect_lt(update(model, learning_rate = 0.5)$niter, model$niter / 3)
  expect_lt(plain(y ~ ., train, early_stopping_rounds = 1)$niter, model$niter)
  for (kind in list(list(booster = "gblinear"), list(booster = "dart"), list(num_parallel_tree = 2))) {
    other <- rlang::inject(plain(y ~ a + b, train, !!!kind))
    expect_identical(other$state$params$subsample, 1)
    expect_lt(other$state$held_out$score, 0.9 * other$state$held_out$constant)
  }
})

test_that("noise is not learnt, through copies of rows or through identifiers", {
  set.seed(2)
  noise <- transform(train, y = rnorm(400))
  copied <- suppressWarnings(plain(y ~ ., noise[rep(1:400, 3), ]))
  expect_lt(sd(predict(copied, new)), 0.15)
  named <- plain(y ~ ., transform(train, id = paste("row", 1:400)))
  expect_false("id" %in% xgb.importance(named)$Feature)
})

test_that("where nothing beats a constant the model is one, and the warning gives any cause", {
  expect_warning(constant <- plain(x, train$y, weights = rep(1e-4, 400), min_child_weight = 1), "`weight` up")
  expect_equal(unname(predict(constant, x)), rep(mean(train$y), 400), tolerance = 1e-6)
  expect_identical(constant$state$held_out$score, constant$state$held_out$constant)
  expect_silent(plain(x, rep(1, 400), verbosity = 0))
})

test_that("weights that are shares of a total give the model of weights whose mean is 1", {
  withr::local_seed(1)
  d <- data.frame(a = runif(512), b = runif(512), w = rep(c(0.5, 1.5), 256))
  d$y <- 4 * d$a + rnorm(512)
  for (objective in c("reg:squarederror", "reg:absoluteerror")) {
    shares <- histboost(y ~ a + b, d, weights = w / 512, objective = objective)
    expect_equal(predict(shares, d), predict(histboost(y ~ a + b, d, weights = w, objective = objective), d))
    expect_lt(mean((predict(shares, d) - 4 * d$a)^2), 0.2)
  }
})

test_that("the objective's loss chooses where the metric cannot, and scale_pos_weight is a weight", {
  with_zero <- replace(train$y, 1, 0)
  expect_identical(plain(x, with_zero, eval_metric = "mape")$niter, plain(x, with_zero)$niter)
  custom <- plain(y ~ ., train, eval_metric = function(margins, data) list(metric = "none", value = 0))
  expect_identical(custom$niter, model$niter)
  is_high <- train$y > 8
  weighted <- plain(x, is_high, scale_pos_weight = 9)
  losses <- -log(ifelse(is_high, fitted(weighted), 1 - fitted(weighted)))
  expect_equal(weighted$state$held_out$score, weighted.mean(losses, 1 + 8 * is_high), tolerance = 1e-6)
})

test_that("totals and quantiles hold on new rows", {
  set.seed(3)
  means <- exp(train$a) * rgamma(400, 0.5, 0.5)
  labels <- list("reg:gamma" = means, "reg:tweedie" = means * rpois(400, 0.5), "count:poisson" = rpois(400, means))
  for (objective in names(labels)) {
    total <- mean(predict(plain(x, labels[[objective]], objective, verbosity = 0), new))
    expect_equal(total, mean(labels[[objective]]), tolerance = 0.04)
  }
  band <- predict(plain(y ~ ., train, "reg:quantileerror", quantile_alpha = c(0.1, 0.9)), new)
  expect_equal(mean(new$y > band[, 1] & new$y < band[, 2]), 0.8, tolerance = 0.07)
})

test_that("survival curves are near the true ones", {
  skip_if_not_installed("survival")
  set.seed(4)
  life <- rexp(400, exp(train$a))
  y <- survival::Surv(pmin(life, 1), life < 1)
  for (objective in c("survival:cox", "survival:aft")) {
    curves <- predict(plain(x, y, objective), new, type = "survival", times = 0.5)
    expect_lt(mean(abs(curves - exp(-0.5 * exp(new$a)))), 0.08)
  }
})

test_that("a large table holds out one tenth", {
  large <- draw_table(100010)
  fit <- plain(y ~ a, large, learning_rate = 1, max_depth = 2, early_stopping_rounds = 1)
  expect_equal(mean(!is.na(fitted(fit))), 0.1)
})
