# Labels and weights that are huge, tiny or far apart, and fits that could learn nothing or run away.
withr::local_seed(1)

test_that("a small group of rows is learnt beside weights or counts a million times its own", {
  for (light_rows in c(400, 12)) {
    is_light <- seq_len(1000) <= light_rows
    x <- cbind(light = is_light + 0, noise = runif(1000))
    heavy <- rep(c(-1, 1), 500)
    predict_light <- function(label, weight = NULL, ...) {
      mean(predict(fit(x[, 1, drop = FALSE], label, weight = weight, nrounds = 120, ...), x[1, 1, drop = FALSE]))
    }
    weight <- ifelse(is_light, 1, 1e7)
    expect_equal(predict_light(ifelse(is_light, 1, heavy), weight, base_score = 0), 1, tolerance = 0.01)
    expect_equal(predict_light(ifelse(is_light, 1, 1e7 * heavy), base_score = 0), 1, tolerance = 0.01)
    shares <- ifelse(is_light, 0.8, heavy > 0)
    expect_equal(predict_light(shares, weight, objective = "reg:logistic"), 0.8, tolerance = 0.01)
    counts <- ifelse(is_light, 3, 1e7 * (2 + heavy))
    expect_equal(predict_light(counts, objective = "count:poisson", eta = 0.5), 3, tolerance = 0.01)
  }
})

test_that("tiny labels and weights give the trees that ordinary ones do", {
  x <- cbind(v = runif(300, 0, 100))
  y <- x[, 1] / 10
  expected <- predict(fit(x, y, max_depth = 2, nrounds = 10), x)
  expect_equal(2^20 * predict(fit(x, y / 2^20, max_depth = 2, nrounds = 10), x), expected)
  tiny <- fit(x, y, weight = rep(2^-40, 300), max_depth = 2, nrounds = 10, lambda = 2^-40, min_child_weight = 2^-40)
  expect_equal(predict(tiny, x), expected)
})

test_that("a fit with no split says why", {
  x <- cbind(v = 1:150)
  y <- x[, 1] %/% 50
  expect_caution(fit(x, y, weight = rep(1 / 150, 150)), "No tree has a split.*Scale each `weight` up")
  expect_caution(fit(x, 0 * y), "labels are all the same")
  expect_caution(fit(x, y, gamma = 1e6), "gamma")
  expect_caution(fit(0 * x, y), "columns may be constant")
  expect_caution(fit(x, 1e6 * x[, 1], objective = "reg:pseudohubererror"), "huber_slope")
  expect_caution(xgb.cv(list(gamma = 1e6), xgb.DMatrix(x, label = y), 2, 2, verbose = 0), "No tree has a split")
  expect_silent(fit(x, y, nrounds = 0))
})

test_that("robust losses start among the labels", {
  x <- as.matrix(mtcars[-1])
  for (objective in c("reg:pseudohubererror", "reg:squaredlogerror")) {
    expect_identical(fit(x, mtcars$mpg, objective = objective, nrounds = 0)$state$start, median(mtcars$mpg))
  }
  huber <- fit(x, mtcars$mpg, objective = "reg:pseudohubererror", nrounds = 100)
  expect_lt(max(abs(predict(huber, x) - mtcars$mpg)), 12)
})

test_that("a Huber fit that overshoots says so", {
  x <- cbind(v = runif(20000))
  expect_caution(fit(x, 40 * x[, 1], objective = "reg:pseudohubererror", eta = 1), "overshot")
})

test_that("AFT starts at the best constant, whatever the unit of time and the censoring", {
  skip_if_not_installed("survival")
  for (unit in c(1e-4, 4000)) {
    times <- unit * exp(rnorm(400))
    is_seen <- times < unit / 2
    times <- pmin(times, unit / 2)
    data <- xgb.DMatrix(cbind(1:400), label_lower_bound = times, label_upper_bound = ifelse(is_seen, times, Inf))
    best <- survival::survreg(survival::Surv(times, is_seen) ~ 1, dist = "lognormal", scale = 1)
    start <- fit_matrix(data, objective = "survival:aft", nrounds = 0)$state$start
    expect_lt(abs(start - coef(best)), 0.02)
  }
})

test_that("Cox with tied times and weights reaches the hazard ratio of coxph(), in any order of rows", {
  skip_if_not_installed("survival")
  group <- rep(0:1, 200)
  time <- ceiling(3 * rexp(400, exp(group)))
  died <- runif(400) < 0.7
  for (weight in list(rep(1, 400), ifelse(died, 1, 4) * runif(400, 1, 2))) {
    margins <- function(rows) {
      label <- ifelse(died, time, -time)[rows]
      model <- fit(cbind(group[rows]), label, weight = weight[rows], objective = "survival:cox", nrounds = 100)
      predict(model, cbind(0:1), outputmargin = TRUE)
    }
    expected <- survival::coxph(survival::Surv(time, died) ~ group, weights = weight, ties = "breslow")
    expect_equal(diff(margins(1:400)), unname(coef(expected)), tolerance = 1e-3)
    expect_lt(max(abs(margins(1:400))), 1.5)
    expect_equal(margins(400:1), margins(1:400), tolerance = 1e-6)
  }
})
