set.seed(1)
rows <- 4000
truth <- rnorm(rows)

weights_for <- function(margins, label, ..., weight = NULL) {
  dataset <- xgb.DMatrix(matrix(truth), label = label, weight = weight)$state
  params <- resolve_params(list(...))
  members <- lapply(seq_len(ncol(margins)), function(k) list(params = params, margins = margins[, k, drop = FALSE]))
  choose_weights(matrix(0, rows), members, dataset, seq_len(rows))
}

# The second member has twice the first one's error, so the best blend is twice the first, less the second.
shared <- rnorm(rows, 0, 0.6)
alike <- truth + cbind(shared, 2 * shared, deparse.level = 0) + rnorm(2 * rows, 0, 0.2)

test_that("the members' weights are near the best for the truth", {
  margins <- truth + cbind(rnorm(rows, 0, 0.2), rnorm(rows, 0, 0.2), rnorm(rows, 0, 3))
  weights <- weights_for(margins, truth + rnorm(rows, 0, 0.3))
  expect_equal(weights[1:2], c(0.5, 0.5), tolerance = 0.1)
  expect_lt(abs(weights[[3]]), 0.01)
})

test_that("weights are those of a regression on the members, whatever the labels' scale and the rows' weights", {
  weight <- rexp(rows)
  label <- truth + rnorm(rows, 0, 0.5)
  expected <- unname(coef(lm(label ~ alike - 1, weights = weight)))
  expect_lt(expected[[2]], -0.5)
  for (scale in c(1e-6, 1, 1e6)) {
    expect_equal(weights_for(scale * alike, scale * label, weight = weight / scale), expected, tolerance = 0.06)
  }
  events <- rbinom(rows, 1, plogis(truth))
  expected <- unname(coef(glm(events ~ alike - 1, binomial)))
  expect_equal(weights_for(alike, events, objective = "binary:logistic"), expected, tolerance = 0.25)
  counts <- rpois(rows, exp(truth / 2))
  expected <- unname(coef(glm(counts ~ I(alike / 2) - 1, poisson)))
  expect_equal(weights_for(alike / 2, counts, objective = "count:poisson"), expected, tolerance = 0.2)
})

test_that("under a monotone constraint no weight is below zero", {
  expect_gte(min(weights_for(alike, truth + rnorm(rows, 0, 0.5), monotone_constraints = 1)), 0)
})

test_that("members that are the same, or that predict nothing, do no harm", {
  label <- truth + rnorm(rows)
  expect_equal(sum(weights_for(cbind(truth, truth, truth), label)), 1, tolerance = 0.06)
  expect_equal(weights_for(cbind(0, truth), label)[[2]], 1, tolerance = 0.06)
  for (error in 10^-(3:12)) {
    near <- truth + error * rnorm(rows)
    expect_equal(sum(weights_for(cbind(near, near, truth + error * rnorm(rows)), truth)), 1, tolerance = 1e-3)
  }
  expect_identical(weights_for(matrix(0, rows, 2), label), c(0, 0))
})
