# Records what XGBoost makes of a small table, for tests/testthat/test-xgboost.R to compare with.
# Usage: Rscript tools/record-xgboost.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-tables.R")
source("tests/testthat/helper-models.R")
set.seed(1)

# XGBoost ignores the order of an ordered factor, and breaks ties between levels by code where histboost does by label.
as_both_read_it <- function(column) if (is.factor(column)) factor(as.character(column)) else column

rows <- 200
all_rows <- data.frame(lapply(few_valued_frame(rows + 50), as_both_read_it))
x <- all_rows[seq_len(rows), ]
weight <- sample(8:64, rows, replace = TRUE) / 32
y <- round(256 * cbind(target_for(x), target_for(x))) / 256
labels <- list(
  real = y[, 1], reals = y, flag = as.double(y[, 1] > quantile(y[, 1], 0.7)), flags = (y > 0) + 0,
  share = round(64 * plogis(y[, 1])) / 64, class = findInterval(y[, 1], quantile(y[, 1], c(0.2, 0.7))),
  size = ceiling(64 * exp(y[, 1] / 4)) / 64, count = round(exp(y[, 1] / 3))
)

# Seven digits are all that XGBoost has, and whole numbers compress well.
millionths <- function(values) `storage.mode<-`(round(1e6 * unname(values)), "integer")

record_model <- function(label, ..., weighted = FALSE, columns = names(x)) {
  params <- utils::modifyList(list(max_depth = 4), list(...))
  data <- xgboost::xgb.DMatrix(x[columns], label = labels[[label]], weight = if (weighted) weight)
  model <- xgboost::xgb.train(c(params, nthread = 1), data, 4)
  start <- xgboost::xgb.train(utils::modifyList(params, list(eta = 0)), data, 1)
  list(
    params = params, label = label, weighted = weighted, columns = columns, nrounds = 4,
    start = as.vector(predict(start, x[1, columns], outputmargin = TRUE)),
    millionths = millionths(predict(model, all_rows[columns]))
  )
}

numbers <- c("real", "count", "flag", "gappy")
logistic <- function(...) record_model(..., objective = "binary:logistic")
classes <- function(...) record_model("class", ..., num_class = 3)

models <- list(
  "numbers" = record_model("real", columns = numbers, max_depth = 6),
  "factors" = record_model("real"),
  "weights" = record_model("real", weighted = TRUE),
  "lambda and eta" = record_model("real", lambda = 12, eta = 0.8),
  "no penalties" = record_model("real", lambda = 0, min_child_weight = 0, max_depth = 3),
  "alpha" = record_model("real", alpha = 3),
  "gamma" = record_model("real", gamma = 12),
  "min_child_weight" = record_model("real", min_child_weight = 15, columns = numbers),
  "levels lighter than min_child_weight" = record_model("real", min_child_weight = 15),
  "max_delta_step" = record_model("real", max_delta_step = 1.5, columns = numbers),
  "max_delta_step with factors" = record_model("real", max_delta_step = 2.5),
  "alpha with max_delta_step" = record_model("real", alpha = 3, max_delta_step = 1.5, columns = numbers),
  "no limit on depth" = record_model("real", max_depth = 0, min_child_weight = 4, columns = numbers),
  "depthwise with max_leaves" = record_model("real", max_leaves = 6),
  "lossguide" = record_model("real", grow_policy = "lossguide", max_leaves = 9, max_depth = 0),
  "one against the rest" = record_model("real", max_cat_to_onehot = 13),
  "as many levels as max_cat_to_onehot" = record_model("real", max_cat_to_onehot = 7),
  "sorted partitions" = record_model("real", max_cat_to_onehot = 1),
  "max_cat_threshold" = record_model("real", max_cat_threshold = 3),
  "base_score" = record_model("real", base_score = 2),
  "two targets" = record_model("reals", weighted = TRUE),
  "binary:logistic" = logistic("flag"),
  "binary:logistic with weights" = logistic("flag", weighted = TRUE),
  "binary:logistic with base_score" = logistic("flag", base_score = 0.2, weighted = TRUE),
  "binary:logistic on shares" = logistic("share"),
  "binary:logistic on two targets" = logistic("flags", weighted = TRUE),
  "multi:softprob" = classes(objective = "multi:softprob"),
  "multi:softprob with weights" = classes(objective = "multi:softprob", weighted = TRUE),
  "multi:softmax" = classes(objective = "multi:softmax", weighted = TRUE),
  "reg:logistic" = record_model("share", objective = "reg:logistic", weighted = TRUE),
  "binary:logitraw" = record_model("flag", objective = "binary:logitraw", weighted = TRUE),
  "binary:hinge" = record_model("flag", objective = "binary:hinge", weighted = TRUE, columns = numbers),
  "reg:squaredlogerror" = record_model("size", objective = "reg:squaredlogerror", weighted = TRUE),
  "reg:pseudohubererror" = record_model("real", objective = "reg:pseudohubererror", huber_slope = 4),
  "reg:gamma" = record_model("size", objective = "reg:gamma", weighted = TRUE),
  "reg:tweedie" = record_model("count", objective = "reg:tweedie", tweedie_variance_power = 1.3, weighted = TRUE),
  "count:poisson" = record_model("count", objective = "count:poisson", weighted = TRUE),
  "count:poisson with max_delta_step" = record_model("count", objective = "count:poisson", max_delta_step = 0.3),
  "scale_pos_weight" = logistic("flag", scale_pos_weight = 3, weighted = TRUE),
  "scale_pos_weight with squared error" = record_model("flag", scale_pos_weight = 3, weighted = TRUE),
  "num_parallel_tree" = classes(objective = "multi:softprob", num_parallel_tree = 3, weighted = TRUE),
  "monotone_constraints" = record_model("real", monotone_constraints = c(1, -1, 0, 0, 0, 0, 0, 0, 0)),
  "monotone_constraints with gaps" = record_model("real", monotone_constraints = c(0, 1, 0, -1), columns = numbers),
  "interaction_constraints" = record_model("real", interaction_constraints = list(c(0, 1, 6), c(1, 3), c(4, 7, 8)))
)

# With eta = 0 the predictions are the base margins. These have ties, and zeros, which sit on the threshold of `error`.
noisy <- function(signal) round(2 * (signal + rnorm(length(signal)))) / 2
margins <- list(
  real = noisy(labels$real), reals = noisy(labels$reals), flag = noisy(labels$flag - 0.5),
  flags = noisy(labels$flags - 0.5), share = noisy(labels$share - 0.5),
  class = round(1024 * (outer(labels$class, 0:2, "==") + rnorm(3 * rows))) / 1024,
  size = noisy(log(labels$size)), count = noisy(log(labels$count + 1))
)

record_metrics <- function(label, metrics, ...) {
  score <- function(metric, weighted) {
    params <- list(..., eta = 0, eval_metric = metric)
    data <- xgboost::xgb.DMatrix(x, labels[[label]], weight = if (weighted) weight, base_margin = margins[[label]])
    log <- attr(xgboost::xgb.train(params, data, 1, evals = list(own = data), verbose = 0), "evaluation_log")
    list(params = params, label = label, weighted = weighted, column = names(log)[[2]], value = log[[2]])
  }
  c(lapply(metrics, score, weighted = FALSE), lapply(metrics, score, weighted = TRUE))
}

binary_metrics <- c("rmse", "logloss", "error", "error@0.7", "auc", "aucpr")
metrics <- c(
  record_metrics("real", c("rmse", "mae")),
  record_metrics("real", "mphe", objective = "reg:pseudohubererror", huber_slope = 2),
  record_metrics("size", c("rmsle", "mape", "gamma-nloglik", "gamma-deviance"), objective = "reg:gamma"),
  record_metrics("count", c("poisson-nloglik", "tweedie-nloglik@1.3"), objective = "count:poisson"),
  record_metrics("reals", c("rmse", "mae")),
  record_metrics("flag", binary_metrics, objective = "binary:logistic"),
  record_metrics("flags", c("rmse", "logloss", "error"), objective = "binary:logistic"),
  record_metrics("share", binary_metrics, objective = "binary:logistic"),
  record_metrics("class", c("mlogloss", "merror", "auc", "aucpr"), objective = "multi:softprob", num_class = 3),
  record_metrics("class", c("mlogloss", "merror"), objective = "multi:softmax", num_class = 3)
)

record <- list(
  version = format(packageVersion("xgboost")), x = x, new_x = all_rows[-seq_len(rows), ], weight = weight,
  labels = labels, margins = margins, models = models, metrics = metrics
)
saveRDS(record, "tests/testthat/fixtures/xgboost.rds", compress = "xz")
