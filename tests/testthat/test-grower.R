# A line for each node, which says all that must agree exactly.
describe_nodes <- function(trees) {
  describe_node <- function(node) {
    if (is.null(node$left)) return("leaf")
    rule <- if (is.null(node$threshold)) toString(sort(node$categories)) else paste("below", round(node$threshold, 5))
    sprintf("column %d, %s, NA left %s: to %d and %d", node$feature, rule, node$missing_left, node$left, node$right)
  }
  vapply(do.call(c, trees), describe_node, "")
}

node_numbers <- function(trees) {
  sapply(c("value", "gain", "cover"), function(field) unlist(lapply(do.call(c, trees), `[[`, field)), simplify = FALSE)
}

expect_reference_trees <- function(params, x, label, weight = rep(1, nrow(x)), nrounds = 2) {
  model <- xgb.train(params, xgb.QuantileDMatrix(x, label = label, weight = weight), nrounds)
  trees <- trees_of(model)
  reference <- reference_model(params, x, label, weight, nrounds)
  expect_identical(describe_nodes(trees), describe_nodes(reference$trees))
  expect_equal(node_numbers(trees), node_numbers(reference$trees), tolerance = 1e-4)
  expect_equal(model$state$start, reference$start, tolerance = 1e-5)
  margins <- predict(model, x, outputmargin = TRUE, strict_shape = TRUE)
  expect_equal(unname(margins), reference$margins, tolerance = 1e-4)
}

label_for <- function(params, x) {
  y <- target_for(x)
  if (!is.null(params$num_class)) return(as.integer(cut(rank(y), params$num_class)) - 1)
  if (identical(params$objective, "binary:logistic")) as.double(y > stats::quantile(y, 0.6)) else y
}

cases <- list(
  "the defaults" = list(),
  "no penalties" = list(lambda = 0, min_child_weight = 0, max_depth = 3, eta = 1),
  "lambda" = list(lambda = 30, max_depth = 3),
  "alpha" = list(alpha = 4, max_depth = 3),
  "gamma" = list(gamma = 40),
  "min_child_weight" = list(min_child_weight = 14),
  "max_delta_step" = list(max_delta_step = 2.5, max_depth = 3),
  "alpha with max_delta_step" = list(alpha = 3, max_delta_step = 2.5, max_depth = 3),
  "no limit on depth" = list(max_depth = 0, min_child_weight = 9),
  "depthwise growth with max_leaves" = list(max_leaves = 6),
  "lossguide growth" = list(grow_policy = "lossguide", max_leaves = 12, max_depth = 0),
  "lossguide growth with max_depth" = list(grow_policy = "lossguide", max_leaves = 7, max_depth = 3),
  "every factor one against the rest" = list(max_cat_to_onehot = 13, max_depth = 3),
  "every factor in sorted partitions" = list(max_cat_to_onehot = 1, max_depth = 3),
  "max_cat_threshold" = list(max_cat_threshold = 3, max_depth = 3),
  "binary:logistic" = list(objective = "binary:logistic", max_depth = 3),
  "multi:softprob" = list(objective = "multi:softprob", num_class = 3, max_depth = 2),
  "multi:softmax" = list(objective = "multi:softmax", num_class = 4, max_depth = 1)
)

for (name in names(cases)) {
  test_that(paste("trees are the naive grower's:", name), {
    withr::local_seed(match(name, names(cases)))
    params <- cases[[name]]
    x <- few_valued_frame(200)
    expect_reference_trees(params, x, label_for(params, x), weight = runif(200, 0.2, 2))
  })
}

test_that("trees are the naive grower's where many splits tie", {
  withr::local_seed(99)
  # Whole labels on 64 rows make the first gradients exact, so that rounding breaks no tie.
  x <- few_valued_frame(64)
  y <- target_for(x)
  for (params in cases[c("the defaults", "lossguide growth")]) expect_reference_trees(params, x, round(y), nrounds = 1)
  expect_reference_trees(cases[["binary:logistic"]], x, y > stats::median(y), nrounds = 1)
})

test_that("trees are the naive grower's under any mixture of parameters", {
  withr::local_seed(100)
  choices <- list(
    objective = c("reg:squarederror", "binary:logistic"), eta = c(0.1, 1), lambda = c(0.1, 1, 8), alpha = c(0, 0.7),
    gamma = c(0, 0.5), min_child_weight = c(0, 1, 4), max_depth = 2:4, max_leaves = c(0, 5, 9),
    grow_policy = c("depthwise", "lossguide"), max_cat_to_onehot = c(1, 4, 8), max_cat_threshold = c(2, 5, 64)
  )
  for (trial in 1:12) {
    params <- lapply(choices, sample, size = 1)
    x <- few_valued_frame(120)[sample(9, 4)]
    expect_reference_trees(params, x, label_for(params, x), weight = runif(120, 0.2, 2), nrounds = 3)
  }
})

test_that("each label column gets a tree of its own in each round", {
  withr::local_seed(101)
  x <- few_valued_frame(200)
  y <- cbind(target_for(x), 100 * target_for(x))
  expect_reference_trees(list(max_depth = 3), x, y)
  expect_reference_trees(list(max_depth = 3, objective = "binary:logistic"), x, y > 0, weight = runif(200, 0.2, 2))
})

test_that("rows of no weight count for nothing", {
  withr::local_seed(102)
  x <- few_valued_frame(200)
  expect_reference_trees(list(max_depth = 3, min_child_weight = 0), x, target_for(x), weight = rpois(200, 1))
})

test_that("of two equal columns the first is split", {
  withr::local_seed(103)
  x <- few_valued_frame(200)
  forest <- forest_of(fit(cbind(x, copy = x), target_for(x)))
  expect_lt(max(forest$feature), ncol(x))
})

test_that("a gain equal to gamma and a child equal to min_child_weight are enough", {
  allow_constant_models()
  nodes <- function(...) forest_of(fit(cbind(c(1, 1, 2, 2)), c(-1, -1, 1, 1), lambda = 0, ..., nrounds = 1))$size
  expect_identical(nodes(gamma = 4), 3L)
  expect_identical(nodes(gamma = 4.001), 1L)
  expect_identical(nodes(min_child_weight = 2), 3L)
  expect_identical(nodes(min_child_weight = 2.001), 1L)
})

test_that("a column that had no missing values sends them the way of zero", {
  for (values in list(-5:4, -1:8, 3:12, -12:-3)) {
    model <- fit(cbind(values), seq_along(values)^2)
    expect_identical(predict(model, cbind(NA)), predict(model, cbind(0)))
  }
})

test_that("of equal thresholds that send missing values left, the highest is taken", {
  # The second group has no 2, so a threshold on either side of it divides that group alike.
  x <- data.frame(group = rep(1:2, c(3, 5)), a = c(2, 2, 2, 1, 1, 3, 3, NA))
  model <- memorise(xgb.DMatrix(x, label = c(-50, -50, -50, 9, 9, 0, 0, 9)))
  expect_equal(unname(predict(model, data.frame(group = 2, a = 2))), 9, tolerance = 1e-4)
})

test_that("a split of missing values from the rest keeps lower values with the rest", {
  # In the second group `a` is 3 or missing. XGBoost predicts 0 there for its values from the first group too.
  x <- data.frame(group = rep(1:2, each = 4), a = c(1, 1, 2, 2, 3, 3, NA, NA))
  model <- memorise(xgb.DMatrix(x, label = c(-50, -50, -50, -50, 0, 0, 9, 9)))
  expect_equal(unname(predict(model, data.frame(group = 2, a = c(1, 2, 3, NA)))), c(0, 0, 0, 9), tolerance = 1e-4)
})
