# Breslow's, with a negative time for a row that is censored.
cox_loss <- function(margins, times) {
  at_risk <- vapply(times, function(time) sum(exp(margins[abs(times) >= abs(time)])), 0)
  sum((log(at_risk) - margins)[times > 0])
}

margins <- c(0.3, -1.2, 2, 0.1, -0.4, 0.9, 1.4)

test_that("the derivatives are the partial likelihood's, which a shift does not change", {
  times <- c(3, -1.5, 7, 1, -9, 4, 2)
  expected <- numerical_gradients(function(margins) cox_loss(margins, times), margins)
  for (shift in c(0, 900)) {
    actual <- gradients_at(list(objective = "survival:cox"), margins + shift, label = times)
    expect_equal(actual, expected, tolerance = 1e-4)
  }
})

test_that("the Cox likelihood is Breslow's where times are tied", {
  allow_constant_models()
  times <- c(2, -2, 7, 2, 0, 7, -9)
  expect_equal(scores_at(list(objective = "survival:cox"), margins, label = times), cox_loss(margins, times) / 4)
})

test_that("the Cox gradients of many rows are running sums over the events", {
  set.seed(1)
  rows <- 80000
  x <- sample(0:1, rows, replace = TRUE)
  times <- rank(rexp(rows, exp(x)), ties.method = "first") * sample(c(-1, 1, 1), rows, replace = TRUE)
  in_order <- order(abs(times))
  shares <- (times[in_order] > 0) / (rows:1)
  g <- cumsum(shares) - (times[in_order] > 0)
  h <- cumsum(shares) - cumsum(shares^2)
  model <- fit(cbind(x), times, objective = "survival:cox", base_score = 1, eta = 1, lambda = 0, nrounds = 1)
  expected <- -as.vector(rowsum(g, x[in_order]) / rowsum(h, x[in_order]))
  expect_equal(forest_of(model)$value[2:3], expected, tolerance = 1e-5)
})

test_that("rows that are all censored leave the hazards at 1", {
  allow_constant_models()
  expect_equal(predict(fit(cbind(1:5), -(1:5), objective = "survival:cox"), cbind(1:5)), rep(1, 5))
})

# Each distribution's log density, and the logs of its masses below and above.
distributions <- list(
  normal = list(function(z) dnorm(z, log = TRUE), function(z, below) pnorm(z, lower.tail = below, log.p = TRUE)),
  logistic = list(function(z) dlogis(z, log = TRUE), function(z, below) plogis(z, lower.tail = below, log.p = TRUE)),
  extreme = list(function(z) z - exp(z), function(z, below) pexp(exp(z), lower.tail = below, log.p = TRUE))
)

aft_loss <- function(distribution, scale, margin, bounds) {
  z <- (log(bounds) - margin) / scale
  if (bounds[[1]] == bounds[[2]]) return(log(scale * bounds[[1]]) - distributions[[distribution]][[1]](z[[1]]))
  tails <- sort(distributions[[distribution]][[2]](z, below = sum(z) < 0))
  -tails[[2]] - log(-expm1(tails[[1]] - tails[[2]]))
}

aft_at <- function(look, distribution, scale, margin, bounds) {
  params <- list(objective = "survival:aft", aft_loss_distribution = distribution, aft_loss_distribution_scale = scale)
  look(params, margin, label_lower_bound = bounds[[1]], label_upper_bound = bounds[[2]])
}

for (distribution in names(distributions)) {
  test_that(paste("the score and derivatives are the likelihood's under every censoring:", distribution), {
    allow_constant_models()
    for (bounds in list(c(2, 2), c(2, Inf), c(0, 3), c(1, 4), c(2, 2.05))) {
      for (margin in c(-0.6, 2.5, if (distribution == "extreme") 9)) {
        loss <- function(margin) aft_loss(distribution, 0.8, margin, bounds)
        expect_equal(aft_at(scores_at, distribution, 0.8, margin, bounds), loss(margin), tolerance = 1e-9)
        ratios <- aft_at(gradients_at, distribution, 0.8, margin, bounds) / numerical_gradients(loss, margin, 3e-3)
        expect_equal(ratios, cbind(1, 1), tolerance = 1e-3)
      }
    }
  })

  test_that(paste("an interval too narrow to subtract is a time that was seen:", distribution), {
    allow_constant_models()
    expect_equal(
      aft_at(gradients_at, distribution, 1, 0, c(2, 2 + 1e-13)), aft_at(gradients_at, distribution, 1, 0, c(2, 2)),
      tolerance = 1e-5
    )
  })

  test_that(paste("times far from the start are learnt, with no label:", distribution), {
    times <- rep(c(1e-9, 1e12), each = 20)
    data <- xgb.DMatrix(
      cbind(times), label_lower_bound = times * c(1, 0.5, 0, 0.5), label_upper_bound = times * c(1, 2, 2, Inf)
    )
    model <- fit_matrix(
      data, objective = "survival:aft", aft_loss_distribution = distribution, min_child_weight = 0, eta = 1,
      max_delta_step = 1, nrounds = 40
    )
    expect_lt(max(abs(log(predict(model, data) / times))), 0.2)
  })
}

test_that("the normal distribution stays accurate far into its tails", {
  allow_constant_models()
  for (bounds in list(c(exp(25), Inf), c(0, exp(-60)), exp(c(40, 40.1)))) {
    expected <- numerical_gradients(function(margin) aft_loss("normal", 3, margin, bounds), 0, 0.01)
    expect_equal(aft_at(gradients_at, "normal", 3, 0, bounds) / expected, cbind(1, 1), tolerance = 1e-5)
  }
  for (z in seq(-5, 7, by = 1.5)) {
    expected <- -pnorm(z, lower.tail = FALSE, log.p = TRUE)
    expect_lt(abs(aft_at(scores_at, "normal", 1, -z, c(1, Inf)) - expected), 1e-13)
  }
})

test_that("AFT refuses bounds that hold no time, and metrics that lack their labels", {
  allow_constant_models()
  aft <- function(lower, upper, ...) {
    data <- xgb.DMatrix(cbind(1:2), label_lower_bound = lower, label_upper_bound = upper)
    fit_matrix(data, objective = "survival:aft", ...)
  }
  expect_refusal(fit(cbind(1:2), 1:2, objective = "survival:aft"), "label_lower_bound.*label_upper_bound")
  expect_refusal(aft(1:2, NULL), "label_upper_bound")
  expect_refusal(aft(c(1, -2), 1:2), "label_lower_bound.*row 2")
  expect_refusal(aft(c(1, Inf), c(1, Inf)), "label_lower_bound.*row 2")
  expect_refusal(aft(0:1, 0:1), "label_upper_bound.*above 0.*row 1")
  expect_refusal(aft(c(1, 3), 1:2), "at least the lower bound.*row 2")
  expect_refusal(aft(1:2, 1:2, eval_metric = "rmse"), "rmse needs a `label`")
  expect_refusal(scores_at(list(eval_metric = "aft-nloglik"), 1:2, label = 1:2), "label_lower_bound")
  expect_same_model(aft(c(-Inf, 1), 1:2), aft(c(0, 1), 1:2))
})
