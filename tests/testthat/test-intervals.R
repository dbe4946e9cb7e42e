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

test_that("they follow an exposure, and stay above zero for counts", {
  claims <- function(n, x = runif(n), years = 10^runif(n, 0, 3)) data.frame(x, years, count = rpois(n, years * (1 + x)))
  model <- histboost(count ~ x + offset(log(years)), claims(3000), family = poisson, nrounds = 30, max_depth = 2,
                     eval_set = claims(2000), verbosity = 0)
  new <- claims(5000)
  band <- predict(model, new, interval = "prediction", level = 0.8)
  expect_gte(min(band), 0)
  expect_lt(max(abs(tapply(covers(band, new$count), new$years > 30, mean) - 0.8)), 0.05)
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
