withr::local_seed(1)
x <- matrix(runif(2000 * 20), ncol = 20)
data <- xgb.QuantileDMatrix(x, label = rnorm(2000), max_bin = 16)

sampled <- function(...) forest_of(fit_matrix(data, subsample = 0.5, colsample_bynode = 0.5, max_depth = 3, ...))

# For each tree, the features that it splits at each depth.
features_by_depth <- function(...) {
  descend <- function(tree, nodes = tree[1]) {
    field <- function(name) unlist(lapply(nodes, `[[`, name))
    children <- tree[c(field("left"), field("right"))]
    if (length(children) > 0) c(list(unique(field("feature"))), descend(tree, children))
  }
  lapply(trees_of(fit_matrix(data, ..., max_depth = 8, nrounds = 10)), descend)
}

test_that("a seed decides the sample", {
  expect_identical(sampled(seed = 1), sampled(seed = 1))
  for (other in c(0, -1, 2, 2^32 + 1)) expect_false(identical(sampled(seed = other), sampled(seed = 1)))
})

test_that("with no seed, R's generator decides", {
  expect_identical(withr::with_seed(1, sampled()), withr::with_seed(1, sampled()))
  expect_false(identical(sampled(), sampled()))
})

test_that("with a seed, R's generator is left alone", {
  expect_identical(withr::with_seed(1, list(sampled(seed = 5), runif(1)))[[2]], withr::with_seed(1, runif(1)))
})

test_that("a model's params train it again", {
  model <- fit_matrix(data, subsample = 0.5)
  expect_same_model(xgb.train(attr(model, "params"), data, 3), model)
})

test_that("subsample takes its share of the rows, afresh for each tree", {
  allow_constant_models()
  for (share in c(0.05, 0.5, 0.9)) {
    rows <- forest_of(fit_matrix(data, subsample = share, max_leaves = 1, nrounds = 200))$cover
    expect_equal(mean(rows), 2000 * share, tolerance = 0.03)
    expect_equal(stats::sd(rows), sqrt(2000 * share * (1 - share)), tolerance = 0.2)
  }
})

test_that("rows outside the sample still get each tree's prediction", {
  model <- xgb.train(list(subsample = 0.3), data, 5, evals = list(train = data), verbose = 0)
  errors <- predict(model, x) - data$state$info$label
  expect_equal(attr(model, "evaluation_log")$train_rmse[[5]], sqrt(mean(errors^2)), tolerance = 1e-6)
})

test_that("colsample_bytree gives each tree its share of the columns", {
  used <- lapply(features_by_depth(colsample_bytree = 0.25), function(levels) unique(unlist(levels)))
  expect_identical(lengths(used), rep(5L, 10))
  expect_gt(length(unique(unlist(used))), 15)
})

test_that("colsample_bylevel draws from the tree's columns", {
  trees <- features_by_depth(colsample_bytree = 0.5, colsample_bylevel = 0.3)
  expect_identical(max(unlist(lapply(trees, lengths))), 3L)
  used <- vapply(trees, function(levels) length(unique(unlist(levels))), 0L)
  expect_true(all(used > 3 & used <= 10))
})

test_that("colsample_bynode offers each column at its share of the nodes", {
  first_matters <- xgb.QuantileDMatrix(x[1:100, ], label = x[1:100, 1])
  forest <- forest_of(fit_matrix(first_matters, colsample_bynode = 0.3, max_depth = 1, eta = 0, nrounds = 1000))
  expect_equal(mean(forest$feature[forest$left > 0] == 0), 0.3, tolerance = 0.15)
})

test_that("the smallest share is one column", {
  trees <- features_by_depth(colsample_bytree = 1e-9, colsample_bylevel = 1e-9, colsample_bynode = 1e-9)
  for (levels in trees) expect_length(unique(unlist(levels)), 1)
})
