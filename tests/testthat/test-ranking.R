# The measures, of labels in ranked order, from their definitions.
dcg <- function(labels) sum((2^labels - 1) / log2(seq_along(labels) + 1))
average_precision <- function(labels) sum(labels * cumsum(labels) / seq_along(labels)) / sum(labels)

# For every two rows, how much the measure changes if they swap places. It is zero unless the first is the better.
swap_changes <- function(objective, labels, scores) {
  ranked <- order(-scores)
  measure <- function(labels) {
    if (objective == "rank:map") average_precision(labels[ranked]) else dcg(labels[ranked]) / dcg(sort(labels, TRUE))
  }
  change <- function(i, j) {
    if (objective == "rank:pairwise") 1 else abs(measure(replace(labels, c(i, j), labels[c(j, i)])) - measure(labels))
  }
  outer(seq_along(labels), seq_along(labels), Vectorize(change)) * outer(labels, labels, ">")
}

scores <- c(0.3, -1.2, 2, 0.1, -0.4, 0.9, 1.4)
grades <- c(2, 0, 1, 3, 0, 0, 2)
plain <- list(lambdarank_normalization = FALSE, lambdarank_score_normalization = FALSE)

# The hessian is twice the loss's, since both rows of a pair move at once.
expected_gradients <- function(changes) {
  loss <- function(scores) sum(changes * log1p(exp(-outer(scores, scores, "-"))))
  numerical_gradients(loss, scores) %*% diag(1:2)
}

for (objective in c("rank:pairwise", "rank:ndcg", "rank:map")) {
  labels <- if (objective == "rank:map") as.double(grades > 1) else grades

  test_that(paste("the derivatives are those of the pairs' losses, weighted by their swaps:", objective), {
    expect_equal(
      gradients_at(c(plain, objective = objective), scores, label = labels),
      expected_gradients(swap_changes(objective, labels, scores)), tolerance = 1e-4
    )
  })

  test_that(paste("each row draws its partners evenly from those with other labels:", objective), {
    chance <- 1 / rowSums(outer(labels, labels, "!="))
    params <- list(
      objective = objective, lambdarank_pair_method = "mean", lambdarank_num_pair_per_sample = 20000,
      lambdarank_score_normalization = FALSE, seed = 1
    )
    expect_equal(
      gradients_at(params, scores, label = labels),
      expected_gradients(swap_changes(objective, labels, scores) * outer(chance, chance, "+")), tolerance = 0.02
    )
  })
}

# Clicks on queries of eight rows, whose earlier positions are looked at more.
click_matrix <- function(queries) {
  x <- matrix(sample(0:9, 16 * queries, replace = TRUE), ncol = 2)
  clicks <- runif(8 * queries) < (x[, 1] + 1) / 10 / (1:8)
  function(...) xgb.DMatrix(x, label = clicks, ...)
}

test_that("qid is group, and only the proportions of the groups' weights matter", {
  set.seed(1)
  rows <- click_matrix(30)
  weights <- sample(1:4, 30, replace = TRUE)
  train <- function(...) fit_matrix(rows(...), objective = "rank:ndcg", min_child_weight = 0)
  expected <- train(group = rep(8, 30), weight = weights)
  expect_same_model(train(qid = rep(30:1, each = 8), weight = 4 * weights), expected)
  expect_same_model(train(group = rep(8, 30), weight = rep(weights, each = 8)), expected)
  expect_same_model(train(group = c(0, rep(8, 30), 0), weight = c(9, weights, 9)), expected)
  expect_false(identical(forest_of(train(group = rep(8, 30))), forest_of(expected)))
})

test_that("sampled pairs follow the seed", {
  set.seed(2)
  data <- click_matrix(30)(group = rep(8, 30))
  train <- function(seed) fit_matrix(data, objective = "rank:pairwise", lambdarank_pair_method = "mean", seed = seed)
  expect_same_model(train(1), train(1))
  expect_false(identical(forest_of(train(1)), forest_of(train(2))))
})

test_that("unbiased ranking finds that later positions draw fewer clicks", {
  set.seed(3)
  data <- click_matrix(500)(group = rep(8, 500))
  model <- fit_matrix(data, objective = "rank:pairwise", lambdarank_unbiased = TRUE, max_depth = 2)
  bias <- model$state$position_bias
  expect_identical(dim(bias), c(8L, 2L))
  expect_identical(bias[1, ], c(1, 1))
  expect_false(is.unsorted(-bias[c(1, 2, 4, 8), 1], strictly = TRUE))
  expect_null(xgb.train(list(lambdarank_unbiased = FALSE), data, 1, xgb_model = model)$state$position_bias)
})

test_that("every booster keeps its position bias from round to round", {
  set.seed(5)
  data <- click_matrix(30)(group = rep(8, 30))
  for (booster in c("dart", "gblinear")) {
    params <- list(objective = "rank:ndcg", booster = booster, lambdarank_unbiased = TRUE)
    train <- function(nrounds) xgb.train(params, data, nrounds)
    resumed <- xgb.train(list(), data, 2, xgb_model = train(2))
    expect_identical(dim(resumed$state$position_bias), c(8L, 2L))
    expect_equal(resumed$state$position_bias, train(4)$state$position_bias)
  }
})

test_that("queries with nothing to learn from leave the scores at zero", {
  allow_constant_models()
  data <- xgb.DMatrix(cbind(1:6), label = c(0, 0, 0, 1, 1, 1), group = c(3, 2, 1))
  for (objective in c("rank:pairwise", "rank:ndcg", "rank:map")) {
    for (method in c("topk", "mean")) {
      model <- fit_matrix(data, objective = objective, lambdarank_pair_method = method, lambdarank_unbiased = TRUE)
      expect_equal(predict(model, data), rep(0, 6))
    }
  }
})

test_that("ranking refuses labels and weights that it cannot use", {
  rank <- function(label, objective, ...) fit(cbind(1:3), label, objective = objective, ...)
  expect_refusal(rank(c(0, 1, 2), "rank:map"), "0 or 1.*row 3")
  expect_refusal(rank(c(0, 32, 2), "rank:ndcg"), "ndcg_exp_gain.*row 2")
  expect_refusal(rank(c(0.5, 1, 2), "rank:ndcg"), "whole numbers.*row 1")
  expect_refusal(rank(c(0, -1, 2), "rank:ndcg", ndcg_exp_gain = FALSE), "0 or more.*row 2")
  expect_refusal(rank(cbind(0:2, 0:2), "rank:pairwise"), "one column")
  expect_refusal(rank(0:2, "rank:pairwise", weight = c(1, 1, 2)), "weight.*one for each `group`")
})

test_that("ranking metrics refuse names and labels that they cannot use", {
  score <- function(metric, label = c(0, 1, 1), ...) scores_at(list(eval_metric = metric), 1:3, label = label, ...)
  for (metric in c("ndcg@0", "map@1.5", "pre@", "ndcg@x", "ams", "ams@2")) expect_refusal(score(metric), metric)
  expect_refusal(score("map", 0:2), "0 or 1 for map.*row 3")
  expect_refusal(score("pre", 0:2), "0 or 1 for pre")
  expect_refusal(score("ndcg", c(0, 40, 1)), "ndcg_exp_gain")
  expect_refusal(score("aucpr", 0:2, group = 3), "between 0 and 1")
  expect_refusal(score("map", weight = 1:3), "one for each `group`")
  expect_refusal(score("ndcg", group = 1:2, weight = c(0.1, 0.1)), "ndcg-")
})

test_that("the AUC of many rows is the rank sum's, whatever their ties and order", {
  allow_constant_models()
  set.seed(4)
  label <- runif(2e5) < 0.5
  for (margins in list(label + rnorm(2e5), round(label + rnorm(2e5)))) {
    expected <- (mean(rank(margins)[label]) - (sum(label) + 1) / 2) / sum(!label)
    expect_equal(scores_at(list(eval_metric = "auc"), margins, label = label), expected, tolerance = 1e-12)
  }
  weight <- runif(2e5)
  score <- function(rows, nthread) {
    params <- list(eval_metric = c("auc", "aucpr"), nthread = nthread)
    scores_at(params, margins[rows], label = label[rows], weight = weight[rows])
  }
  expect_identical(score(1:2e5, 1), score(2e5:1, 2))
})
