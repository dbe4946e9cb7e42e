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

test_that("members are picked, and their loss is measured, as a plain loop would, on any threads", {
  set.seed(2)
  label <- sample(0:2, rows, replace = TRUE)
  weight <- rexp(rows)
  is_label <- outer(label, 0:2, "==")
  starts <- matrix(rnorm(3 * rows, 0, 0.1), rows)
  members <- lapply(1:4, function(k) list(margins = is_label + rnorm(3 * rows, 0, 1 + k / 10)))
  dataset <- xgb.DMatrix(matrix(truth), label = label, weight = weight)$state
  dataset$info$units <- as.double(sample(300, rows, replace = TRUE))
  held_on <- function(nthread) {
    params <- resolve_params(list(objective = "multi:softprob", num_class = 3, nthread = nthread))
    held_out_rows(dataset, seq_len(rows), params, starts, members)
  }
  chances <- function(margins) exp(margins) / rowSums(exp(margins))
  loss <- function(margins, at = seq_len(rows)) -sum((weight * is_label * log(chances(margins)))[at, ])
  margins <- lapply(members, `[[`, "margins")
  pick_in <- function(at) {
    add <- function(picks, count) {
      c(picks, which.min(vapply(margins, function(own) loss(Reduce(`+`, margins[picks], own) / count, at), 0)))
    }
    Reduce(add, 1:6, integer())
  }
  parts <- random_parts(dataset, seq_len(rows))
  expect_identical(pick_members(held_on(2), parts, "mlogloss"), unlist(lapply(parts, pick_in)))

  steps <- lapply(margins, `-`, starts)
  blend <- function(weights) Reduce(`+`, Map(`*`, weights, steps), starts)
  options <- matrix(runif(40, 0, 0.4), 4)
  expect_equal(blend_margins(starts, members, options[, 1]), blend(options[, 1]))
  best <- which.min(apply(options, 2, function(weights) loss(blend(weights))))
  expect_identical(best_blend(held_on(2), cbind(NaN, options, options), "mlogloss"), best + 1L)

  gradients <- function(weights) weight * (chances(blend(weights)) - is_label)
  slope <- function(weights) vapply(steps, function(step) sum(step * gradients(weights)), 0)
  at <- options[, 1]
  curvature <- vapply(1:4, function(k) 32 * (slope(at + (1:4 == k) / 32) - slope(at)), at)
  towards <- vapply(steps, function(step) rowSums((step - Reduce(`+`, steps) / 4) * gradients(at)), truth)
  noise <- sum(rowsum(towards, dataset$info$units)^2) / (sum(diag(curvature)) - sum(curvature) / 4)
  found <- loss_around(at, held_on(2))
  expected <- list(slope = slope(at), curvature = (curvature + t(curvature)) / 2, noise = noise)
  expect_equal(found, expected, tolerance = 1e-4)
  expect_identical(loss_around(at, held_on(1)), found)
})
