widening <- function(n) transform(data.frame(x = runif(n), z = runif(n)), y = sin(6 * z) + rnorm(n, 0, 0.1 + x))
covers <- function(band, y) y >= band[, "lwr"] & y <= band[, "upr"]

set.seed(1)
train <- widening(4000)
new <- widening(10000)

test_that("intervals cover, where it is calm and where it is noisy", {
  held <- histboost(y ~ ., train, nrounds = 30, max_depth = 3, eval_set = 1:2000, verbosity = 0)
  for (model in list(autoboost(y ~ ., train, effort = "quick"), held)) {
    for (level in c(0.5, 0.9)) {
      band <- predict(model, new, interval = "prediction", level = level)
      expect_identical(band[, "fit"], predict(model, new))
      expect_lt(abs(mean(covers(band, new$y)) - level), 0.025)
      expect_lt(max(abs(tapply(covers(band, new$y), cut(new$x, 3), mean) - level)), 0.06)
    }
  }
  restored <- xgb.load.raw(xgb.save.raw(held))
  expect_identical(predict(restored, new[1:9, ], interval = "prediction"), band[1:9, ])
})

test_that("they cover new groups, days and rows, though the held-out ones have errors in common", {
  withr::local_seed(1)
  clustered <- function(groups, each) {
    d <- data.frame(group = seq_len(groups), u = runif(groups), v = runif(groups), y = rnorm(groups))
    d <- d[rep(d$group, each = each), ]
    transform(d, x = seq_along(y) %% 7, y = y + seq_along(y) %% 7, day = as.Date("2020-01-01") + 3 * group)
  }
  new <- transform(clustered(2000, 1), day = day + 900)
  d <- clustered(600, 8)
  models <- list(
    autoboost(y ~ u + v + x, d[sample(4800), ], folds = group, effort = "quick"),
    autoboost(y ~ u + v + x, d[sample(4800), ], folds = group, effort = 30),
    autoboost(y ~ day + x, d, folds = day, effort = "quick"),
    histboost(y ~ u + v + x, clustered(300, 1)[rep(1:300, 8), ]),
    histboost(y ~ u + v + x, clustered(300, 1), eval_set = d, nrounds = 10, max_depth = 2, verbosity = 0)
  )
  for (model in models) expect_lt(abs(mean(covers(predict(model, new, interval = "prediction"), new$y)) - 0.9), 0.06)
})

test_that("they allow for how little a few groups tell of a new one", {
  withr::local_seed(1)
  groups <- rep(1:6, each = 100)
  coverage <- replicate(400, {
    y <- rnorm(6, 0, sqrt(0.96))[groups] + rnorm(600, 0, 0.2)
    errors <- y - (6 * mean(y) - stats::ave(y, groups)) / 5
    diff(stats::pnorm(mean(y) + stats::quantile(for_new_groups(errors, groups), c(0.05, 0.95))))
  })
  expect_true(mean(coverage) > 0.89 && mean(coverage) < 0.95)
  unrelated <- rnorm(600)
  expect_identical(for_new_groups(unrelated, groups), unrelated)

  d <- data.frame(x = runif(600), y = (groups %% 2) + rnorm(600, 0, 0.01))
  model <- suppressWarnings(autoboost(y ~ x, d, folds = groups, effort = "quick", nthreads = 1))
  band <- predict(model, d[1, ], interval = "prediction")
  expect_gt(band[, "upr"] - band[, "lwr"], 1.3 * diff(range(d$y - fitted(model))))
})

test_that("they follow an exposure, and stay above zero for counts", {
  claims <- function(n, x = runif(n), years = 10^runif(n, 0, 3)) data.frame(x, years, count = rpois(n, years * (1 + x)))
  model <- histboost(count ~ x + offset(log(years)), claims(3000), family = poisson, nrounds = 30, max_depth = 2,
                     eval_set = claims(2000), verbosity = 0)
  new <- claims(5000)
  band <- predict(model, new, interval = "prediction", level = 0.8)
  expect_gte(min(band), 0)
  covered <- tapply(covers(band, new$count), new$years > 30, mean)
  expect_true(all(covered > 0.78 & covered < c(0.92, 0.85))) # whole numbers cannot cover exactly
  ends <- predict(model, data.frame(x = 0.5, years = c(0, NA)), interval = "prediction")
  expect_identical(unname(ends), rbind(c(0, 0, 0), NA))
})

test_that("they hold zero where it is likely, and cover in each part of the range, under any objective", {
  draw <- function(n) {
    d <- data.frame(x = runif(n), z = runif(n))
    transform(d, count = rpois(n, exp(5 * x - 3)))
  }
  with_costs <- function(d) transform(d, cost = rgamma(nrow(d), count, 1e-3))
  train <- with_costs(draw(5000))
  new <- with_costs(draw(10000))
  for (case in list(c("count", "count:poisson"), c("cost", "reg:tweedie"), "count", "cost")) {
    objective <- if (length(case) > 1) case[[2]]
    model <- autoboost(train[1:2], train[[case[[1]]]], objective = objective, effort = "quick")
    band <- predict(model, new, interval = "prediction", level = 0.8)
    expect_true(all(band[new$x < 0.6, "lwr"] == 0))
    expect_gt(mean(band[new$x > 0.9, "lwr"] > 0), 0.95)
    covered <- tapply(covers(band, new[[case[[1]]]]), cut(new$x, 5), mean)
    expect_gt(min(covered), 0.73)
    expect_lt(covered[[5]], 0.93)
  }
})

test_that("one wild label widens none, and weights count", {
  calm <- autoboost(y ~ ., train, objective = "reg:absoluteerror", effort = "quick")
  wild <- update(calm, data = transform(train, y = replace(y, 7, 1e9)))
  width <- function(model) mean(predict(model, new, interval = "prediction") %*% c(0, -1, 1))
  expect_equal(width(wild), width(calm), tolerance = 0.03)

  rare <- runif(4000) < 0.5
  mixed <- transform(train, y = y + rare * rnorm(4000, 0, 10))
  expect_lt(width(autoboost(y ~ ., mixed, weights = ifelse(rare, 0.01, 1), effort = "quick")), 1.3 * width(calm))
})

test_that("an interval that cannot be had says what it needs", {
  interval <- function(model, ...) predict(model, train[1:2, ], interval = "prediction", ...)
  few <- histboost(y ~ ., train, nrounds = 2, eval_set = 1:30, verbosity = 0)
  expect_caution(interval(histboost(y ~ ., train, nrounds = 2)), "`eval_set`")
  expect_caution(interval(few, level = 0.99), "30 held-out rows")
  expect_caution(interval(few, level = 90), "`level`")
  expect_caution(interval(few[1]), "`eval_set`")
  expect_caution(interval(histboost(y > 0 ~ ., train, nrounds = 2)), "one number")
  expect_caution(predict(few, train, interval = "confidence"), "`interval`")
})
