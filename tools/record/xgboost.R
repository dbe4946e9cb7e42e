# Records what XGBoost makes of a small table, for tests/testthat/test-xgboost.R to compare with.
# Usage: Rscript tools/record/xgboost.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-tables.R")
source("tests/testthat/helper-models.R")
source("tests/testthat/helper-recorded.R")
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

# Queries, one of them longer than the 32 ranks that XGBoost looks at by default. The fourth has nothing relevant.
group <- c(50, 1, 2, 7, rep(c(8, 12), 7))
query <- rep(seq_along(group), group)
labels$grade <- findInterval(y[, 1], quantile(y[, 1], c(0.4, 0.7, 0.9))) * (query != 4)
labels$click <- as.double(labels$grade > 1)
labels$fine_grade <- round(4 * labels$size) / 4
time <- ceiling(1024 * exp(y[, 1] / 4)) / 1024
kind <- seq_len(rows) %% 5
labels$time <- ifelse(kind == 0, -1, 1) * rank(time, ties.method = "first")
labels$tied_time <- ifelse(kind == 0, -1, 1) * ceiling(2 * time)
# Censored on the right, on the left and on both sides, and seen.
labels$bounds <- cbind(time * c(0.75, 0, 0.5, 1, 1)[kind + 1], time * c(Inf, 1.25, 1.5, 1, 1)[kind + 1])
record <- list(
  version = format(packageVersion("xgboost")), x = x, new_x = all_rows[-seq_len(rows), ], weight = weight,
  group = group, labels = labels
)

# Seven digits are all that XGBoost has, and whole numbers compress well.
millionths <- function(values) `storage.mode<-`(round(1e6 * unname(values)), "integer")

record_model <- function(label, ..., weighted = FALSE, grouped = FALSE, columns = names(x)) {
  params <- utils::modifyList(list(max_depth = 4), list(...))
  case <- list(params = params, label = label, weighted = weighted, grouped = grouped, columns = columns, nrounds = 4)
  data <- do.call(xgboost::xgb.DMatrix, recorded_rows(record, case))
  model <- xgboost::xgb.train(c(params, nthread = 1), data, 4)
  start <- xgboost::xgb.train(utils::modifyList(params, list(eta = 0)), data, 1)
  objective <- jsonlite::fromJSON(rawToChar(xgboost::xgb.save.raw(model, "json")))$learner$objective
  c(case, list(
    start = as.vector(predict(start, x[1, columns], outputmargin = TRUE)),
    millionths = millionths(predict(model, all_rows[columns])),
    position_bias = cbind(objective[["ti+"]], objective[["tj-"]])
  ))
}

numbers <- c("real", "count", "flag", "gappy")
logistic <- function(...) record_model(..., objective = "binary:logistic")
classes <- function(...) record_model("class", ..., num_class = 3)
ranking <- function(label, measure, ...) {
  record_model(label, objective = paste0("rank:", measure), grouped = TRUE, min_child_weight = 0.1, ...)
}
aft <- function(distribution, ...) {
  record_model("bounds", objective = "survival:aft", aft_loss_distribution = distribution, ...)
}
quantiles <- function(alphas, ...) record_model("real", objective = "reg:quantileerror", quantile_alpha = alphas, ...)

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
  "interaction_constraints" = record_model("real", interaction_constraints = list(c(0, 1, 6), c(1, 3), c(4, 7, 8))),
  "reg:absoluteerror" = record_model("real", objective = "reg:absoluteerror"),
  "reg:absoluteerror with weights" = record_model("real", objective = "reg:absoluteerror", weighted = TRUE),
  "reg:absoluteerror on two targets" = record_model("reals", objective = "reg:absoluteerror", weighted = TRUE),
  "reg:quantileerror" = quantiles(0.75),
  "several quantiles" = quantiles(c(0.125, 0.5, 0.75)),
  "several quantiles with weights" = quantiles(c(0.75, 0.25), weighted = TRUE),
  "rank:pairwise" = ranking("grade", "pairwise"),
  "rank:pairwise on real labels" = ranking("real", "pairwise", weighted = TRUE),
  "rank:ndcg" = ranking("grade", "ndcg"),
  "rank:ndcg with weights" = ranking("grade", "ndcg", weighted = TRUE),
  "rank:ndcg with no groups" = record_model("grade", objective = "rank:ndcg", min_child_weight = 0.1),
  "rank:map" = ranking("click", "map", weighted = TRUE),
  "ndcg_exp_gain" = ranking("fine_grade", "ndcg", ndcg_exp_gain = FALSE),
  "lambdarank_num_pair_per_sample" = ranking("grade", "ndcg", lambdarank_num_pair_per_sample = 3),
  "lambdarank_normalization" = ranking("grade", "ndcg", lambdarank_normalization = FALSE),
  "lambdarank_score_normalization" = ranking("click", "map", lambdarank_score_normalization = FALSE),
  "lambdarank_unbiased" = ranking("click", "ndcg", lambdarank_unbiased = TRUE, weighted = TRUE),
  "lambdarank_bias_norm" = ranking(
    "grade", "pairwise", lambdarank_unbiased = TRUE, lambdarank_bias_norm = 2.5, lambdarank_num_pair_per_sample = 6
  ),
  "survival:cox" = record_model("time", objective = "survival:cox", eta = 0.1),
  "survival:cox with ties" = record_model("tied_time", objective = "survival:cox", eta = 0.1, weighted = TRUE),
  "survival:aft, normal" = aft("normal", aft_loss_distribution_scale = 1.5),
  "survival:aft, logistic" = aft("logistic", aft_loss_distribution_scale = 0.8, weighted = TRUE),
  "survival:aft, extreme" = aft("extreme", base_score = 2, weighted = TRUE)
)

# With eta = 0 the predictions are the base margins. These have ties, and zeros, which sit on the threshold of `error`.
noisy <- function(signal) round(2 * (signal + rnorm(length(signal)))) / 2
margins <- list(
  real = noisy(labels$real), reals = noisy(labels$reals), flag = noisy(labels$flag - 0.5),
  flags = noisy(labels$flags - 0.5), share = noisy(labels$share - 0.5),
  class = round(1024 * (outer(labels$class, 0:2, "==") + rnorm(3 * rows))) / 1024,
  size = noisy(log(labels$size)), count = noisy(log(labels$count + 1))
)

margins[c("grade", "click", "fine_grade")] <- list(noisy(labels$grade))
margins[c("time", "tied_time", "bounds")] <- list(noisy(log(time)) / 2 + 0.125)
margins$levels <- cbind(noisy(labels$real - 1), noisy(labels$real + 1))
margins$untied <- round(4096 * (labels$flag + rnorm(rows))) / 4096
record$margins <- margins

# A metric that is NULL is the objective's own.
record_metrics <- function(label, metrics, ..., grouped = FALSE, margin = label) {
  score <- function(metric, weighted) {
    params <- c(list(..., eta = 0), eval_metric = metric)
    case <- list(params = params, label = label, weighted = weighted, grouped = grouped, margin = margin)
    data <- do.call(xgboost::xgb.DMatrix, recorded_rows(record, case))
    log <- attr(xgboost::xgb.train(params, data, 1, evals = list(own = data), verbose = 0), "evaluation_log")
    c(case, list(column = names(log)[[2]], value = log[[2]]))
  }
  c(lapply(metrics, score, weighted = FALSE), lapply(metrics, score, weighted = TRUE))
}

own <- list(NULL)
ranking_metrics <- function(label, metrics, ...) record_metrics(label, metrics, ..., grouped = TRUE)
aft_metrics <- function(metrics, ...) record_metrics("bounds", metrics, objective = "survival:aft", ...)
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
  record_metrics("class", c("mlogloss", "merror"), objective = "multi:softmax", num_class = 3),
  record_metrics("real", own, objective = "reg:absoluteerror"),
  record_metrics("real", "quantile", quantile_alpha = 0.3),
  record_metrics("real", own, objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.9), margin = "levels"),
  record_metrics("flag", c("ams@0", "ams@0.15", "ams@0.29", "ams@1"), margin = "untied"),
  record_metrics("flag", "ams@0"),
  ranking_metrics("grade", list(NULL, "ndcg", "ndcg-", "ndcg@3", "ndcg@99-", "auc"), objective = "rank:ndcg"),
  ranking_metrics("grade", own, objective = "rank:pairwise", lambdarank_num_pair_per_sample = 5),
  ranking_metrics("grade", "ndcg", objective = "rank:pairwise", lambdarank_pair_method = "mean"),
  ranking_metrics("fine_grade", "ndcg@10", objective = "rank:ndcg", ndcg_exp_gain = FALSE),
  ranking_metrics("click", list(NULL, "map", "map-", "map@3", "map@99-"), objective = "rank:map"),
  ranking_metrics("click", c("pre", "pre@3", "auc", "aucpr"), objective = "rank:map"),
  record_metrics("time", own, objective = "survival:cox"),
  record_metrics("tied_time", own, objective = "survival:cox"),
  aft_metrics(list(NULL, "interval-regression-accuracy")),
  aft_metrics("aft-nloglik", aft_loss_distribution = "logistic", aft_loss_distribution_scale = 0.7),
  aft_metrics("aft-nloglik", aft_loss_distribution = "extreme", aft_loss_distribution_scale = 1.5)
)

saveRDS(c(record, list(models = models, metrics = metrics)), "tests/testthat/fixtures/xgboost.rds", compress = "xz")
