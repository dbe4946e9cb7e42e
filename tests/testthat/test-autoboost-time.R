set.seed(1)
waves <- function(n) {
  x <- data.frame(a = runif(n), b = runif(n), c = runif(n))
  cbind(x, y = sin(6 * x$a) + x$b + rnorm(n, 0, 0.2))
}
train <- waves(600)
new <- waves(3000)
forest_of <- function(model) model$state[["forest"]]

# Puts another clock in the place of the real one, for the rest of a test.
local_clock <- function(clock, frame = parent.frame()) {
  real <- seconds_now
  utils::assignInNamespace("seconds_now", clock, "histboost")
  withr::defer(utils::assignInNamespace("seconds_now", real, "histboost"), frame)
}

test_that("a time limit that is not reached changes nothing", {
  limited <- autoboost(y ~ ., train, effort = "quick", time_limit = 1e6, nthreads = 1)
  expect_identical(forest_of(limited), forest_of(autoboost(y ~ ., train, effort = "quick", nthreads = 1)))
})

test_that("more time reaches a higher effort, and the call that is kept makes the same model again", {
  now <- 0
  local_clock(function() now <<- now + 1)
  models <- lapply(c(0, 150, 400), function(limit) autoboost(y ~ ., train, time_limit = limit, nthreads = 1))
  expect_identical(models[[1]]$state$blend$effort, 4)
  expect_false(identical(models[[2]]$state$blend$effort, 4))
  expect_true(models[[3]]$state$blend$effort %in% names(efforts))
  errors <- vapply(models, function(model) sqrt(mean((predict(model, new) - new$y)^2)), 0)
  expect_lt(max(errors[-1]), errors[[1]])
  expect_lt(errors[[1]], sd(new$y) / 2)
  for (model in models) {
    expect_null(attr(model, "call")$time_limit)
    expect_identical(forest_of(update(model)), forest_of(model))
  }
})

test_that("a seed that was drawn is in the call that is kept", {
  limited <- autoboost(y ~ ., train, seed = NULL, time_limit = 0, nthreads = 1)
  sampled <- xgboost(y ~ ., train, subsample = 0.5, seed = NULL)
  for (model in list(limited, sampled, histboost(y ~ ., train, seed = NULL))) {
    expect_identical(forest_of(update(model)), forest_of(model))
  }
})

test_that("time that a draft spends before its rounds is not counted against each of them", {
  now <- 0
  local_clock(function() now)
  fit <- function(effort, tick) {
    now <<- now + 10 + if (is.numeric(effort)) effort / 10 else 100
    tick(1)
    effort
  }
  expect_gt(fit_in_time(fit, "normal", 0, 60, invisible), 50)
  expect_lt(now, 60)
})

test_that("only the model that is returned gives its warnings and messages", {
  flat <- transform(train, y = 1)
  expect_length(capture_warnings(autoboost(y ~ ., flat, effort = "quick", time_limit = 1e6)), 1)
})

test_that("a rate that is given holds for the final models too", {
  model <- autoboost(y ~ ., train, effort = "quick", learning_rate = 0.5, nthreads = 1)
  expect_identical(model$state$params$eta, 0.5)
})

test_that("bad limits and efforts are refused by name", {
  for (limit in list(-1, NA, "1", 1:2)) expect_refusal(autoboost(y ~ ., train, time_limit = limit), "`time_limit`")
  for (effort in list(0, 2.5, 1:2)) expect_refusal(autoboost(y ~ ., train, effort = effort), "`effort`")
})
