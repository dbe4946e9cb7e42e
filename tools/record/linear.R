# Records XGBoost's linear models of a small table, for tests/testthat/test-linear.R to compare with.
# Usage: Rscript tools/record/linear.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-linear.R")
set.seed(1)

x <- linear_table(120)
x[, "f"] <- x[, "f"] / 2^14 # too small to take a step
y <- round(256 * cbind(linear_target(x), linear_target(x))) / 256
weight <- sample(8:64, nrow(x), replace = TRUE) / 32
labels <- list(
  real = y[, 1], reals = y, flag = as.double(y[, 1] > 1), count = round(exp(y[, 1] / 3)),
  size = ceiling(64 * exp(y[, 1] / 4)) / 64, class = findInterval(y[, 1], quantile(y[, 1], c(0.2, 0.7)))
)

# XGBoost's coef() adds the starting score on the scale of the response, so the intercept is taken from a margin.
record <- function(label, ..., weighted = FALSE) {
  params <- list(booster = "gblinear", ...)
  data <- xgboost::xgb.DMatrix(x, label = labels[[label]], weight = if (weighted) weight)
  model <- xgboost::xgb.train(c(params, nthread = 1), data, 5)
  coefficients <- as.matrix(coef(model))
  coefficients[1, ] <- predict(model, matrix(0, 1, ncol(x)), outputmargin = TRUE)
  list(
    params = params, label = label, weighted = weighted, coefficients = drop(coefficients),
    predictions = predict(model, x[1:4, ]), contributions = predict(model, x[1:4, ], predcontrib = TRUE)
  )
}

descend <- function(...) record(..., updater = "coord_descent")
classes <- function(...) descend("class", ..., objective = "multi:softprob", num_class = 3)
models <- list(
  defaults = record("real"),
  penalties = record("real", lambda = 0.3, alpha = 0.2, eta = 0.8, weighted = TRUE),
  cyclic = descend("real", alpha = 0.05),
  greedy = descend("real", feature_selector = "greedy", lambda = 0.1),
  greedy_top = descend("real", feature_selector = "greedy", top_k = 2, alpha = 0.1, weighted = TRUE),
  thrifty = descend("real", feature_selector = "thrifty", weighted = TRUE),
  thrifty_top = descend("flag", objective = "binary:logistic", feature_selector = "thrifty", top_k = 3),
  logistic = record("flag", objective = "binary:logistic", scale_pos_weight = 2, lambda = 0.01),
  poisson = record("count", objective = "count:poisson"),
  gamma = record("size", objective = "reg:gamma", weighted = TRUE),
  absolute = record("real", objective = "reg:absoluteerror", base_score = 1),
  quantiles = record("real", objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.7), base_score = 0.3),
  cox = record("size", objective = "survival:cox"),
  ranking = record("class", objective = "rank:ndcg", lambda = 0.001),
  classes = classes(base_score = 0.5),
  greedy_classes = classes(base_score = 0.5, feature_selector = "greedy"),
  targets = record("reals", base_score = 1, alpha = 0.02),
  classes_from_estimate = classes(),
  targets_from_estimate = record("reals")
)
saveRDS(
  list(x = x, labels = labels, weight = weight, models = models), "tests/testthat/fixtures/linear.rds", compress = "xz"
)
