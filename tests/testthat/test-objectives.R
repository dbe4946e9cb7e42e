# Each loss of a margin m and a label y, written from its definition, with labels that suit it.
losses <- list(
  "reg:squarederror" = list(function(m, y) (m - y)^2 / 2, c(-3, 0.2, 40)),
  "reg:squaredlogerror" = list(function(m, y) (log1p(m) - log1p(y))^2 / 2, c(0.1, 2, 40)),
  "reg:pseudohubererror" = list(function(m, y) 4 * (sqrt(1 + ((m - y) / 2)^2) - 1), c(-3, 0.2, 9)),
  "reg:logistic" = list(function(m, y) log1p(exp(m)) - y * m, c(0, 0.3, 1)),
  "binary:logistic" = list(function(m, y) log1p(exp(m)) - y * m, 0:1),
  "binary:logitraw" = list(function(m, y) log1p(exp(m)) - y * m, 0:1),
  "count:poisson" = list(function(m, y) exp(m) - y * m, c(0, 1, 17)),
  "reg:gamma" = list(function(m, y) y * exp(-m) + m, c(0.1, 2, 40)),
  "reg:tweedie" = list(function(m, y) y * exp(-0.3 * m) / 0.3 + exp(0.7 * m) / 0.7, c(0, 0.5, 12)),
  "reg:expectileerror" = list(function(m, y) abs(0.8 - (y < m)) * (m - y)^2 / 2, c(-3, 0.2, 40))
)

# With one row, the tree is a leaf whose cover is the hessian, and whose value is the Newton step.
derivatives_at <- function(objective, margin, label) {
  model <- fit_matrix(
    xgb.DMatrix(cbind(0), label = label, base_margin = margin), objective = objective, eta = 1, lambda = 0,
    min_child_weight = 0, max_delta_step = 0, huber_slope = 2, tweedie_variance_power = 1.3, expectile_alpha = 0.8,
    verbosity = 0, nrounds = 1
  )
  c(-forest_of(model)$value, 1) * forest_of(model)$cover
}

for (objective in names(losses)) {
  test_that(paste("the derivatives are the loss's:", objective), {
    for (label in losses[[objective]][[2]]) {
      for (margin in c(-0.6, 0.4, 1.5)) {
        near <- losses[[objective]][[1]](margin + c(-1e-4, 0, 1e-4), label)
        expected <- c((near[[3]] - near[[1]]) / 2e-4, sum(near * c(1, -2, 1)) / 1e-8)
        expect_equal(derivatives_at(objective, margin, label) / expected, c(1, 1), tolerance = 1e-4)
      }
    }
  })
}

# The gradient and hessian of each output of one row.
output_derivatives <- function(margins, label, ...) {
  data <- xgb.DMatrix(cbind(0), label = label, base_margin = rbind(margins))
  forest <- forest_of(fit_matrix(data, ..., eta = 1, lambda = 0, min_child_weight = 0, nrounds = 1))
  cbind(-forest$value, 1) * forest$cover
}

test_that("the softmax has the gradient of its loss, and twice the hessian", {
  allow_constant_models()
  margins <- c(0.4, -1, 1.5)
  expected <- numerical_gradients(function(m) log(sum(exp(m))) - m[[2]], margins) %*% diag(1:2)
  expect_equal(output_derivatives(margins, 1, objective = "multi:softprob", num_class = 3), expected, tolerance = 1e-4)
})

test_that("several expectiles have the gradient of their summed loss", {
  allow_constant_models()
  margins <- c(0.4, -1, 1.5)
  alphas <- c(0.1, 0.4, 0.8)
  loss <- function(m) {
    predictions <- cumsum(c(m[[1]], log1p(exp(m[-1]))))
    sum(abs(alphas - (1 < predictions)) * (predictions - 1)^2) / 2
  }
  actual <- output_derivatives(margins, 1, objective = "reg:expectileerror", expectile_alpha = alphas)
  expect_equal(actual[, 1], numerical_gradients(loss, margins)[, 1], tolerance = 1e-4)
})

test_that("absolute and quantile error choose splits by their slopes, and refit leaves to quantiles", {
  labels <- c(-7, -2, 1, 5, -1, 3, 4, 8, 20)
  side <- rep(0:1, 4:5)
  for (alpha in c(0.5, 0.3)) {
    objective <- if (alpha == 0.5) "reg:absoluteerror" else "reg:quantileerror"
    loss <- function(m) sum(if (alpha == 0.5) abs(labels - m) else (alpha - (labels < m)) * (labels - m))
    g <- rowsum(numerical_gradients(loss, numeric(9))[, 1], side)
    levels <- if (alpha != 0.5) alpha
    model <- fit(cbind(side), labels, objective = objective, quantile_alpha = levels, base_score = 0, nrounds = 1)
    expect_equal(forest_of(model)$gain[[1]], sum(g^2 / c(5, 6)) - sum(g)^2 / 10, tolerance = 1e-4)
    expect_equal(forest_of(model)$value[2:3], 0.3 * as.vector(tapply(labels, side, quantile, alpha, type = 6)))
  }
})

test_that("quantiles cover their shares of the rows, and expectiles do not cross", {
  set.seed(1)
  x <- cbind(runif(3000))
  y <- x[, 1] + rexp(3000) * x[, 1]
  alphas <- c(0.1, 0.5, 0.9)
  predictions <- function(...) predict(fit(x, y, ..., max_depth = 2, nrounds = 30), x)
  shares <- colMeans(y <= predictions(objective = "reg:quantileerror", quantile_alpha = alphas))
  expect_lt(max(abs(shares - alphas)), 0.01)
  expect_gt(min(diff(t(predictions(objective = "reg:expectileerror", expectile_alpha = alphas)))), 0)
})

test_that("a file holds the starting expectiles, not their margins", {
  scores <- c(15, 15.5, 24)
  model <- fit(mtcars[-1], mtcars$mpg, objective = "reg:expectileerror", expectile_alpha = 1:3 / 4, base_score = scores)
  expect_equal(expectiles_of(model$state$start), scores)
  shape <- read_document(xgb.save.raw(model))$learner$learner_model_param
  expect_equal(numbers_in(shape$base_score), scores)
  expect_equal(through_plain_file(model)$state$start, model$state$start, tolerance = 1e-6)
})

test_that("quantiles and expectiles refuse levels, labels and metrics that do not fit", {
  quantiles <- function(..., label = 1:2) fit(cbind(1:2), label, objective = "reg:quantileerror", ...)
  expectiles <- function(..., label = 1:2) fit(cbind(1:2), label, objective = "reg:expectileerror", ...)
  expect_refusal(quantiles(), "needs `quantile_alpha`")
  expect_refusal(quantiles(quantile_alpha = 0.5, label = diag(2)), "one column")
  expect_refusal(quantiles(quantile_alpha = 1:2 / 3, eval_metric = "rmse"), "rmse cannot score 2 outputs")
  expect_refusal(expectiles(), "needs `expectile_alpha`")
  expect_refusal(expectiles(expectile_alpha = 2:1 / 3), "rising order")
  expect_refusal(expectiles(expectile_alpha = 1:129 / 130), "up to 128")
  expect_refusal(expectiles(expectile_alpha = 1:2 / 3, base_score = 1), "base_score")
  expect_refusal(fit(cbind(1:2), 1:2, eval_metric = "quantile"), "needs `quantile_alpha`")
  expect_refusal(fit(cbind(1:2), 1:2, eval_metric = "quantile", quantile_alpha = 1:2 / 3), "an output for each")
})

test_that("the hinge pushes only the rows within its margin, and predicts classes", {
  expect_identical(derivatives_at("binary:hinge", 0.5, 1), c(-1, 1))
  expect_identical(derivatives_at("binary:hinge", -0.5, 0), c(1, 1))
  expect_equal(derivatives_at("binary:hinge", 1.5, 1), c(0, 0))
  expect_equal(unname(predict(fit(mtcars[-9], mtcars$am, objective = "binary:hinge", nrounds = 20), mtcars)), mtcars$am)
})

test_that("each objective refuses labels and scores that it cannot use", {
  bad <- c("reg:squaredlogerror" = -1, "count:poisson" = -1, "reg:gamma" = 0, "reg:tweedie" = -1, "binary:hinge" = 0.5)
  for (objective in names(bad)) {
    expect_refusal(fit(cbind(1:2), c(1, bad[[objective]]), objective = objective), "labels.*row 2")
  }
  expect_refusal(fit(cbind(1:2), 1:2, objective = "count:poisson", base_score = 0), "base_score")
  expect_refusal(fit(cbind(1:2), 1:2, objective = "count:poisson", scale_pos_weight = 2), "scale_pos_weight")
  expect_refusal(fit(cbind(1:2), 1:2, objective = "reg:tweedie", tweedie_variance_power = 2), "below 2")
})

test_that("counts that are all zero give finite predictions", {
  allow_constant_models()
  expect_lt(max(predict(fit(cbind(1:9), rep(0, 9), objective = "count:poisson"), cbind(1:9))), 1e-5)
})

test_that("the Poisson likelihood is R's", {
  counts <- c(0, 1, 7, 3000)
  data <- xgb.DMatrix(cbind(1:4), label = counts, base_margin = log(counts + 0.5))
  model <- xgb.train(list(objective = "count:poisson", eta = 0), data, 1, evals = list(own = data), verbose = 0)
  expect_equal(attr(model, "evaluation_log")[[2]], -mean(dpois(counts, counts + 0.5, log = TRUE)), tolerance = 1e-11)
})

test_that("a round of parallel trees counts as one round", {
  forest <- function(n) fit(mtcars[-1], mtcars$mpg, num_parallel_tree = 4, subsample = 0.7, seed = 1, nrounds = n)
  expect_length(forest_of(forest(3))$size, 12)
  expect_identical(predict(forest(3), mtcars, iterationrange = c(1, 2)), predict(forest(2), mtcars))
  expect_gt(length(unique(forest_of(forest(1))$cover[cumsum(c(1, forest_of(forest(1))$size[1:3]))])), 1)
})
