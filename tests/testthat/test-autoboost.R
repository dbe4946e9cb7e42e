shop <- function(n) {
  d <- data.frame(
    buyer = factor(sample(100, n, TRUE), 1:100), item = factor(sample(12, n, TRUE), 1:12), price = runif(n, 1, 9),
    income = runif(n, 1, 9)
  )
  effects <- sin(as.integer(d$buyer)) + cos(as.integer(d$item)) + log(d$income / d$price)
  cbind(d, y = effects + (d$income > d$price) + rnorm(n, sd = 0.5))
}
quick <- function(...) autoboost(..., effort = "quick", nthreads = 2)
rmse <- function(a, b) sqrt(mean((a - b)^2))

set.seed(1)
train <- shop(1500)
new <- shop(5000)
model <- autoboost(y ~ ., train, nthreads = 2)

test_that("it beats the plain fit, and its held-out score is honest", {
  error <- rmse(predict(model, new), new$y)
  expect_lt(error, 0.9 * rmse(predict(histboost(y ~ ., train, nrounds = 100), new), new$y))
  held_out <- model$state$held_out
  expect_equal(held_out$score, rmse(fitted(model, held_out = TRUE), train$y))
  expect_lt(abs(held_out$score - error), 4 * held_out$error)
  expect_equal(held_out$constant, sd(train$y), tolerance = 0.01)
  expect_output(print(model), "Held-out rmse: 0.[0-9]+ .* 0.0[0-9]+, against 1.[0-9]+ for a constant")
})

test_that("threads change no bit, the seed does, and R's generator is left alone", {
  before <- .Random.seed
  for (threads in c(1, 13)) {
    again <- autoboost(train[1:4], train$y, nthreads = threads)
    expect_identical(again$state[["forest"]], model$state$forest)
    expect_identical(fitted(again), fitted(model))
  }
  expect_false(identical(fitted(quick(y ~ ., train, seed = 1)), fitted(quick(y ~ ., train))))
  expect_identical(.Random.seed, before)
})

test_that("it is an ordinary model", {
  expected <- predict(model, new[1:99, ])
  expect_identical(predict(unserialize(serialize(model, NULL)), new[1:99, ]), expected)
  expect_warning(loaded <- xgb.load.raw(xgb.save.raw(model)), "for_xgboost")
  expect_identical(predict(loaded, new[1:99, ]), expected)
  shap <- predict(model, new[1:99, ], type = "contrib")
  expect_identical(colnames(shap), c(names(train)[1:4], "(Intercept)"))
  expect_equal(rowSums(shap), expected)
  expect_setequal(xgb.importance(model)$Feature, names(train)[1:4])
  expect_output(print(summary(model, new)), "Held-out rmse.*Scores on the new data")
  expect_match(xgb.dump(model[1:50]), "statistic(buyer)", fixed = TRUE, all = FALSE)
  withr::local_pdf(NULL)
  expect_silent(plot(model))
  expect_no_error(xgb.plot.tree(model, graphviz = FALSE))
  expect_silent(xgb.save.raw(quick(y ~ ., train, for_xgboost = TRUE)))
})

test_that("no held-out label has a part in its fold's features", {
  features_with <- function(y) {
    all <- xgb.DMatrix(train[1:4], label = y)
    folds <- list(list(train = 1:1000, test = 1001:1500))
    params <- resolve_params(c(scout_params, target_statistics = TRUE, seed = 0))
    recipe <- choose_recipe("normal", 1500, all$state$schema, 1, FALSE)
    folds[[1]]$derived <- choose_features(all, folds, params, recipe)[[1]]
    state <- fit_rounds(all, folds, params, 4)[[1]]
    list(folds, try_params(all, folds, params, 4)$margins, state[c("schema", "forest")])
  }
  expect_identical(features_with(replace(train$y, 1001:1500, 0)), features_with(train$y))
})

test_that("constraints hold through derived features", {
  falling <- quick(y ~ ., train, monotone_constraints = c(price = -1))
  for (row in 1:10) {
    expect_true(all(diff(predict(falling, transform(train[rep(row, 50), ], price = seq(1, 9, length.out = 50)))) <= 0))
  }
  apart <- quick(y ~ ., train, interaction_constraints = list(c("buyer", "item"), c("price", "income")))
  pairs <- predict(apart, train[1:20, ], type = "interaction")
  expect_equal(max(abs(pairs[, 1:2, 3:4])), 0)
  expect_gt(max(abs(pairs[, 3, 4])), 0)
})

test_that("weights and offsets count", {
  spoilt <- transform(train, y = replace(y, 1:300, 100), w = rep(c(0, 1e-4), c(300, 1200)))
  expect_lt(rmse(predict(quick(y ~ . - w, spoilt, weights = w), cbind(new, w = 1)), new$y), 0.8)

  claims <- data.frame(x = runif(3000), years = runif(3000, 100, 900))
  claims$count <- rpois(3000, claims$years * 0.002 * (1 + 2 * claims$x))
  rates <- quick(count ~ x + offset(log(years)), claims, objective = "count:poisson")
  expect_equal(unname(predict(rates, data.frame(x = c(0.25, 0.75), years = 1000))), c(3, 5), tolerance = 0.15)
  expect_equal(sum(fitted(rates)), sum(claims$count), tolerance = 0.03)
})

test_that("quantiles have the right share of held-out and of new rows below them", {
  alpha <- c(0.1, 0.9)
  quantiles <- function(form, ...) quick(form, train, objective = "reg:quantileerror", quantile_alpha = alpha, ...)
  fits <- list(
    quantiles(y ~ .), quantiles(y ~ . + offset(log(income))), quantiles(y ~ ., base_score = 1),
    quantiles(y ~ ., monotone_constraints = c(price = -1))
  )
  for (fit in fits) {
    expect_lt(max(abs(colMeans(train$y < fitted(fit)) - alpha)), 0.002)
    expect_lt(max(abs(colMeans(new$y < predict(fit, new)) - alpha)), 0.03)
  }

  weights <- ifelse(train$y > 0, 5, 1)
  below <- train$y < fitted(quick(train[1:4], train$y, weights = weights, objective = "reg:quantileerror",
                                  quantile_alpha = 0.3))
  expect_equal(weighted.mean(below, weights), 0.3, tolerance = 0.01)
})

test_that("a leaf has rows enough for its quantile, so a few wild labels do not reach a median", {
  wild <- replace(train$y, 1:15, 1e4)
  expect_lt(rmse(predict(quick(train[1:4], wild, objective = "reg:absoluteerror"), new), new$y), 0.8)

  least_rows <- function(rows, ...) {
    fit <- quick(train[rows, 1:4], train$y[rows], objective = "reg:quantileerror", quantile_alpha = c(0.5, 0.9), ...)
    min(xgb.model.dt.tree(fit)$Cover)
  }
  expect_equal(least_rows(1:1500), 20, tolerance = 0.1)
  expect_equal(least_rows(1:200), 10)
  expect_equal(least_rows(1:200, min_child_weight = 2), 2)
})

test_that("Huber and squared log error learn from large labels, or say what would", {
  learns <- function(y, ...) cor(predict(quick(train[1:4], y, ...), new), new$y)
  for (scale in c(1e-6, 1e3, 1e8)) expect_gt(learns(train$y * scale, objective = "reg:pseudohubererror"), 0.85)
  for (y in list(exp(train$y / 4), exp(train$y / 4) * 1e6, exp(3 * train$y))) {
    fit <- quick(train[1:4], y, objective = "reg:squaredlogerror")
    by_logs <- quick(train[1:4], log1p(y))
    expect_lt(fit$state$held_out$score, 1.06 * by_logs$state$held_out$score)
  }
  said <- capture_warnings(quick(train[1:4], exp(train$y + 2), objective = "reg:squaredlogerror", offset = train$price))
  expect_match(said, "rmsle", all = FALSE)
  expect_warning(quick(train[1:4], train$y * 1e8, objective = "reg:pseudohubererror", huber_slope = 1), "huber_slope")
  expect_warning(histboost(train[1:4], exp(train$y / 4) * 500, objective = "reg:squaredlogerror"), "rmsle")
  for (objective in c("reg:pseudohubererror", "reg:squaredlogerror")) {
    expect_refusal(quick(train[1:4], train$price, objective = objective, weights = rep(0, 1500)), "weight")
    expect_refusal(quick(train[1:4], c(NA, train$price[-1]), objective = objective), "missing|NA")
  }
})

test_that("a likelihood that is far from zero does not stop the members early", {
  by_squares <- rmse(predict(quick(y ~ ., train), new), new$y)
  for (objective in c("count:poisson", "reg:tweedie")) {
    fit <- quick(train[1:4], train$y + 100, objective = objective)
    expect_lt(rmse(predict(fit, new) - 100, new$y), 1.1 * by_squares)
  }
})

test_that("other objectives and metrics work", {
  by_auc <- quick(y > 0 ~ ., train, eval_metric = "auc")
  expect_gt(by_auc$state$held_out$score, 0.85)
  expect_equal(quick(y > 0 ~ ., train, eval_metric = "auc", folds = item)$state$held_out$constant, 0.5)
  expect_equal(mean(predict(by_auc, new)), mean(new$y > 0), tolerance = 0.1)
  expect_identical(dim(predict(quick(train[1:4], cbind(p = train$y, q = train$price)), new)), c(5000L, 2L))

  skip_if_not_installed("survival")
  times <- transform(train, time = exp(y), died = runif(1500) < 0.8)
  for (objective in c("survival:aft", "survival:cox")) {
    fit <- quick(survival::Surv(time, died) ~ . - y, times, objective = objective)
    expect_gt(abs(cor(predict(fit, new, type = "raw"), new$y)), 0.8)
  }
})

test_that("folds keep groups whole, and times in order", {
  make <- function(folds) make_folds(folds, 100, 6, 6, 0)
  groups <- rep(1:25, 4)
  for (fold in make(groups)) expect_length(intersect(groups[fold$train], groups[fold$test]), 0)
  expect_setequal(held_rows(make(groups)), 1:100)
  expect_length(make(rep(1:8, length.out = 100)), 8)
  days <- as.Date("2024-01-01") + sample(groups)
  for (fold in make(days)) expect_lt(max(days[fold$train]), min(days[fold$test]))
  expect_identical(make(list(1:3))[[1]], list(train = 4:100, test = 1:3))

  # What only the last rows show is learnt, since the members are fitted again to all.
  late <- data.frame(t = 1:1000, x = runif(1000))
  late$y <- 5 * late$x + 9 * (late$t > 920) + rnorm(1000, sd = 0.1)
  in_time <- quick(y ~ ., late, folds = "time")
  expect_identical(which(!is.na(fitted(in_time))), 600:1000)
  expect_gt(predict(in_time, data.frame(t = 990, x = 0)), 6)
  expect_gt(quick(y ~ ., train, folds = buyer)$state$held_out$score, 1.2 * model$state$held_out$score)
})

test_that("a large table gets fewer folds and members", {
  recipe <- choose_recipe("normal", 1e6, list(width = 10), 1, FALSE)
  expect_identical(c(recipe$folds, recipe$parts, recipe$copies, length(recipe$members)), c(1, 10, 1, 2))

  x <- data.frame(a = runif(110000), b = runif(110000), c = runif(110000))
  y <- rpois(110000, 1 + x$a)
  large <- quick(x, y, objective = "count:poisson")
  expect_equal(mean(!is.na(fitted(large))), 0.2)
  expect_lt(rmse(predict(large, x), 1 + x$a), 0.08)
  band <- predict(large, x, interval = "prediction")
  expect_gt(mean(y >= band[, "lwr"] & y <= band[, "upr"]), 0.9)
})

test_that("the thorough effort is no worse than the quick one", {
  thorough <- autoboost(y ~ ., train[1:400, ], effort = "thorough", nthreads = 2)
  expect_gte(ncol(attr(thorough, "evaluation_log")), 1 + length(efforts$thorough$members) + 4)
  expect_match(names(thorough$state$blend$weights), "_brief$", all = FALSE)
  error_of <- function(fit) rmse(suppressWarnings(predict(fit, new)), new$y)
  expect_lt(error_of(thorough), 1.01 * error_of(quick(y ~ ., train[1:400, ])))
})

test_that("awkward tables get a sensible model", {
  rare <- iris[c(1:12, 51:62, 101), ]
  expect_equal(unname(rowSums(predict(quick(Species ~ ., rare), rare))), rep(1, 25))
  expect_warning(flat <- quick(train[1:4], rep(3, 1500)), "constant")
  expect_equal(predict(flat, new[1:3, ]), rep(3, 3), ignore_attr = TRUE)
  expect_output(print(summary(flat)), "no trees")
  noise <- data.frame(id = sprintf("u%d", 1:1000), none = NA, big = c(Inf, rnorm(999)), y = rnorm(1000))
  expect_lt(sd(predict(suppressWarnings(quick(y ~ ., noise)), noise)), 0.2)
  for (rows in 4:7) expect_length(predict(suppressWarnings(autoboost(mpg ~ ., mtcars[1:rows, ])), mtcars), 32)

  skip_if_not_installed("Matrix")
  dense <- as.matrix(train[3:4])
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  expect_gt(cor(predict(quick(sparse, train$y), sparse), train$y), 0.5)
  from_dense <- quick(dense, train$y)
  expect_identical(predict(from_dense, sparse), predict(from_dense, dense))
})

test_that("bad arguments are refused by name", {
  expect_refusal(autoboost(y ~ ., train[1:3, ]), "3 rows")
  expect_refusal(autoboost(train[1:4]), "response")
  expect_refusal(autoboost(y ~ ., train, effort = "most"), "`effort`")
  expect_refusal(quick(y ~ ., train, nrounds = 5), "chooses `nrounds`")
  expect_no_warning(expect_refusal(quick(y ~ ., train, objective = "reg:quantileerror"), "`quantile_alpha`"))
  expect_refusal(quick(y ~ ., train, max_dept = 5), "max_depth")
  for (folds in list(1, 1:3, rep(1, 1500), c(NA, 2:1500), list(), list(0), list(1:1500), "day")) {
    expect_refusal(rlang::inject(quick(y ~ ., train, folds = !!folds)), "`folds`")
  }
})

test_that("histboost() says when its last round is the best, and shows a bar to someone who is watching", {
  fit <- function(...) utils::capture.output(invisible(histboost(y ~ ., train, eval_set = 1:300, ...)))
  expect_message(fit(nrounds = 3), "best round is the last")
  expect_no_message(fit(nrounds = 200))
  expect_no_message(fit(nrounds = 3, verbosity = 0))
  rlang::local_interactive()
  expect_length(suppressMessages(fit(nrounds = 9)), 1)
  expect_length(suppressMessages(fit(nrounds = 9, verbosity = 1)), 9)
})
