withr::local_seed(1)
x <- few_valued_frame(1000)
y <- target_for(x)
class <- findInterval(y, stats::quantile(y, c(0.2, 0.7)))

rmse <- function(a, b) sqrt(mean((a - b)^2))

test_that("the shipped flights are learnt", {
  flights <- readRDS(system.file("extdata", "flights.rds", package = "histboost"))
  held <- seq_len(nrow(flights)) %% 5 == 0
  model <- fit(flights[!held, -1], flights$late[!held], objective = "binary:logistic", eta = 0.1, nrounds = 30)
  late <- flights$late[held]
  expect_lt(rmse(predict(model, flights[held, ]), late), 0.98 * stats::sd(late))
})

test_that("with no rounds a model predicts the weighted mean", {
  weight <- runif(1000)
  start <- function(label, ...) unname(predict(fit(x, label, ..., weight = weight, nrounds = 0), x[1, ]))
  expect_equal(start(y), stats::weighted.mean(y, weight))
  expect_equal(start(y > 0, objective = "binary:logistic"), stats::weighted.mean(y > 0, weight))
  shares <- as.vector(tapply(weight, class, sum)) / sum(weight)
  expect_equal(start(class, objective = "multi:softprob", num_class = 3), t(shares), tolerance = 1e-5)
})

test_that("base_score is the prediction before any tree", {
  start <- function(label, ...) as.vector(predict(fit(x, label, ..., nrounds = 0), x[1, ]))
  expect_equal(start(y, base_score = 7), 7)
  expect_equal(start(cbind(y, y), base_score = 7), c(7, 7))
  expect_equal(start(cbind(y, y), base_score = 7:8), c(7, 8))
  expect_equal(start(y > 0, base_score = 0.2, objective = "binary:logistic"), 0.2)
  expect_equal(start(class, base_score = log(1:3), objective = "multi:softprob", num_class = 3), 1:3 / 6)
  expect_refusal(start(y > 0, base_score = 2, objective = "binary:logistic"), "base_score")
})

test_that("training from a model's margins carries that model on", {
  carry_on <- function(label, ...) {
    margins <- predict(fit(x, label, ..., nrounds = 2), x, outputmargin = TRUE)
    sequel <- fit_matrix(xgb.DMatrix(x, label = label, base_margin = margins), ..., nrounds = 2)
    expect_equal(predict(sequel, x, base_margin = margins), predict(fit(x, label, ..., nrounds = 4), x))
  }
  carry_on(y)
  carry_on(y > 0, objective = "binary:logistic")
  carry_on(class, objective = "multi:softprob", num_class = 3)
})

test_that("a weight of two is a row given twice", {
  times <- sample(3, 1000, replace = TRUE)
  rows <- rep(1:1000, times)
  expect_equal(predict(fit(x, y, weight = times), x), predict(fit(x[rows, ], y[rows]), x), tolerance = 1e-4)
})

test_that("the scale and origin of the labels do not matter", {
  expected <- predict(fit(x, y), x)
  expect_equal(predict(fit(x, y * 2^100), x) / 2^100, expected)
  expect_equal(predict(fit(x, y + 1e9), x) - 1e9, expected, tolerance = 1e-4)
})

# Four marked rows are extreme. A tree spends its first split on them, and has five levels left for the others.
marked <- cbind(x, is_extreme = seq_len(1000) <= 4)
others <- !marked$is_extreme
error_of_others <- function(model) rmse(predict(model, marked)[others], y[others])
error_alone <- error_of_others(fit(x[others, ], y[others], base_score = 0, max_depth = 5, nrounds = 10))

for (size in c(1e7, 1e12)) {
  test_that(paste("the other rows still learn beside labels", size, "times theirs"), {
    model <- fit(marked, ifelse(others, y, size), base_score = 0, nrounds = 10)
    expect_lt(error_of_others(model), 1.05 * error_alone)
  })

  test_that(paste("the other rows still learn beside weights", size, "times theirs"), {
    model <- fit(marked, ifelse(others, y, 5), weight = ifelse(others, 1, size), base_score = 0, nrounds = 10)
    expect_lt(error_of_others(model), 1.05 * error_alone)
  })
}

test_that("labels of one class give that class", {
  allow_constant_models()
  for (label in 0:1) {
    p <- predict(fit(x, rep(label, 1000), objective = "binary:logistic"), x)
    expect_lt(max(abs(p - label)), 1e-3)
  }
  p <- predict(fit(x, rep(1, 1000), objective = "multi:softprob", num_class = 3), x)
  expect_gt(min(p[, 2]), 0.999)
})

test_that("separable classes stay finite with no penalty", {
  free <- function(label, ...) fit(x[1:2], label, ..., lambda = 0, min_child_weight = 0, eta = 1, nrounds = 200)
  expect_equal(unname(predict(free(x$real > 0, objective = "binary:logistic"), x)), as.double(x$real > 0))
  expect_equal(unname(predict(free(x$count %% 3, objective = "multi:softmax", num_class = 3), x)), x$count %% 3)
})

test_that("one row, or one label throughout, gives that label", {
  allow_constant_models()
  expect_equal(unname(predict(fit(x[1, ], 5), x[1, ])), 5)
  expect_equal(unname(predict(fit(x, rep(0.1, 1000)), x)), rep(0.1, 1000))
})

test_that("constant and empty columns are never split", {
  allow_constant_models()
  useless <- data.frame(constant = rep(3, 1000), zero = 0, empty = NA, level = "only", no_level = factor(NA))
  expect_identical(forest_of(fit(useless, y))$size, rep(1L, 3))
  expect_identical(predict(fit(cbind(useless, x["real"]), y), cbind(useless, x)), predict(fit(x["real"], y), x))
})

test_that("a column of one value and gaps is split on the gaps", {
  for (value in list(0, 5, -Inf, "only")) {
    table <- data.frame(column = c(value, NA, value, NA))
    expect_equal(unname(predict(memorise(xgb.DMatrix(table, label = c(1, 2, 1, 2))), table)), c(1, 2, 1, 2))
  }
})

test_that("a tree may be hundreds of levels deep", {
  table <- cbind(1:250)
  label <- (-1)^(1:250)
  expect_equal(predict(memorise(xgb.DMatrix(table, label = label)), table), label)
})

test_that("labels that the objective cannot take are refused", {
  expect_refusal(fit(x, replace(y > 0, 5, 2), objective = "binary:logistic"), "labels.*row 5")
  for (bad in c(-1, 0.5, 3)) {
    expect_refusal(fit(x, replace(class, 5, bad), objective = "multi:softmax", num_class = 3), "labels.*row 5")
  }
  expect_refusal(fit(x, class, objective = "multi:softprob"), "num_class")
  expect_refusal(fit(x, cbind(class, class), objective = "multi:softprob", num_class = 3), "one column")
  expect_refusal(fit(x, y * 1e300), "not finite")
})

test_that("data that cannot be trained on is refused", {
  expect_refusal(xgb.train(list(), x, 1), "data.*xgb.DMatrix")
  expect_refusal(fit(x, NULL), "no.*label")
  expect_refusal(fit(x[0, ], numeric()), "no rows")
  expect_refusal(fit(x, y, weight = rep(0, 1000)), "weight.*zero")
  expect_refusal(fit_matrix(xgb.DMatrix(x, label = y, base_margin = cbind(y, y))), "base_margin")
  for (nrounds in list(-1, 1.5, NA, Inf)) expect_refusal(fit(x, y, nrounds = nrounds), "nrounds")
})
