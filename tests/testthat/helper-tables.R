# Tables and training cases that between them reach every storage, kernel and growth policy.

# Dense columns: continuous, few-valued, with missing values, and factors with few, many and very many levels.
mixed_frame <- function(rows) {
  with_gaps <- function(x, share) replace(x, runif(rows) < share, NA)
  levels_of <- function(count) factor(sprintf("L%d", sample.int(count, rows, replace = TRUE)))
  data.frame(
    smooth = rnorm(rows), skewed = rexp(rows)^3, count = rpois(rows, 3), flag = runif(rows) < 0.3,
    gappy = with_gaps(runif(rows), 0.3), trio = with_gaps(levels_of(3), 0.1), dozen = levels_of(12),
    hundreds = with_gaps(levels_of(300), 0.05), thousands = levels_of(1500), constant = 1
  )
}

# Forty dense columns, which take two tiles, and sixty that are mostly zero. The last ten are category codes.
mostly_zero_matrix <- function(rows) {
  shares <- rep(c(0.9, 0.05), c(40, 60))
  x <- vapply(shares, function(share) round(rnorm(rows), 1) * (runif(rows) < share), numeric(rows))
  x[, 91:100] <- abs(round(4 * x[, 91:100]))
  x[sample.int(length(x), length(x) / 200)] <- NA
  x
}

mostly_zero_types <- rep(c("q", "c"), c(90, 10))

# A target that depends on every column.
target_for <- function(x) {
  effect <- function(column) {
    value <- if (is.factor(column)) rnorm(nlevels(column))[column] else sin(2 * column + runif(1))
    replace(value, is.na(value), rnorm(1))
  }
  Reduce(`+`, lapply(as.data.frame(x), effect)) + rnorm(nrow(x), sd = 0.3)
}

same_bits_cases <- list(
  defaults = list(),
  logistic = list(objective = "binary:logistic", max_depth = 8, eval_metric = c("logloss", "auc", "error")),
  classes = list(objective = "multi:softprob", num_class = 3, subsample = 0.7, colsample_bytree = 0.8),
  sampling = list(subsample = 0.5, colsample_bytree = 0.7, colsample_bylevel = 0.8, colsample_bynode = 0.8),
  penalties = list(alpha = 2, lambda = 0, gamma = 1, min_child_weight = 20, weighted = TRUE),
  clipped = list(objective = "binary:logistic", max_delta_step = 0.4, min_child_weight = 0, weighted = TRUE),
  loss_guided = list(grow_policy = "lossguide", max_leaves = 70, max_depth = 0),
  rationed = list(max_leaves = 11, max_cat_to_onehot = 20, max_cat_threshold = 700),
  deep = list(max_depth = 13, max_bin = 16, nrounds = 1),
  fine_bins = list(max_bin = 65536, max_depth = 9, nrounds = 1),
  huge_labels = list(outlier = 1e7, eta = 1),
  huge_weights = list(weighted = TRUE, heavy = 1e13),
  forest = list(num_parallel_tree = 2, subsample = 0.6, colsample_bynode = 0.5, max_depth = 4),
  constraints = list(constrained = TRUE, interaction_constraints = list(0:5, 3:9)),
  positives = list(objective = "binary:logitraw", scale_pos_weight = 3, max_depth = 3, eval_metric = "auc"),
  hinge = list(objective = "binary:hinge", max_depth = 3),
  vector_targets = list(targets = 2, multi_strategy = "multi_output_tree", outlier = 1e7, max_depth = 4, alpha = 1),
  vector_classes = list(
    objective = "multi:softprob", num_class = 3, multi_strategy = "multi_output_tree", max_leaves = 9,
    grow_policy = "lossguide", sampling_method = "gradient_based", subsample = 0.5, colsample_bynode = 0.7
  ),
  by_gradient = list(sampling_method = "gradient_based", subsample = 0.2, max_depth = 3),
  encoded = list(target_statistics = TRUE, objective = "binary:logistic", weighted = TRUE, max_depth = 4),
  random_thresholds = list(max_thresholds = 2, max_depth = 5),
  lone_thresholds = list(max_thresholds = 1, max_depth = 7, colsample_bynode = 0.7, constrained = TRUE),
  dart = list(booster = "dart", rate_drop = 0.5, one_drop = TRUE, max_depth = 3),
  refreshed = list(updater = "grow_quantile_histmaker,refresh,prune", subsample = 0.5, gamma = 30, max_depth = 3),
  huber = list(objective = "reg:pseudohubererror", huber_slope = 9, max_depth = 3),
  log_error = list(objective = "reg:squaredlogerror", max_depth = 3),
  poisson = list(objective = "count:poisson", max_depth = 3),
  gamma = list(objective = "reg:gamma", max_depth = 3),
  tweedie = list(objective = "reg:tweedie", max_depth = 3),
  balanced = list(objective = "reg:tweedie", balance_totals = TRUE, max_depth = 3, subsample = 0.8, weighted = TRUE),
  log_link_error = list(objective = "reg:rmsle", max_depth = 3),
  absolute = list(objective = "reg:absoluteerror", max_depth = 2, subsample = 0.7, weighted = TRUE, nrounds = 2),
  quantiles = list(objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.9), max_depth = 1, nrounds = 2),
  expectiles = list(objective = "reg:expectileerror", expectile_alpha = c(0.2, 0.9), max_depth = 1, nrounds = 2),
  ndcg = list(objective = "rank:ndcg", lambdarank_unbiased = TRUE, max_depth = 1, nrounds = 2),
  map = list(objective = "rank:map", eval_metric = c("map", "aucpr"), max_depth = 1, nrounds = 2),
  pairwise = list(objective = "rank:pairwise", lambdarank_pair_method = "mean", max_depth = 1, nrounds = 2),
  cox = list(objective = "survival:cox", max_depth = 1, weighted = TRUE, nrounds = 2),
  aft_normal = list(objective = "survival:aft", max_depth = 1, nrounds = 2),
  aft_logistic = list(objective = "survival:aft", aft_loss_distribution = "logistic", max_depth = 1, nrounds = 1),
  aft_extreme = list(objective = "survival:aft", aft_loss_distribution = "extreme", max_depth = 1, nrounds = 1),
  aft_standard = list(objective = "survival:aft", aft_standardize = TRUE, aft_loss_distribution_scale = 0.1),
  normal = list(objective = "dist:normal", min_spread_gain = 1, constrained = TRUE, max_depth = 2, nrounds = 2),
  gamma_shape = list(objective = "dist:gamma", min_spread_gain = 1, subsample = 0.8, max_depth = 2, nrounds = 2),
  negbin = list(objective = "dist:negbin", min_spread_gain = 0, weighted = TRUE, max_depth = 2, nrounds = 2),
  ordinal = list(objective = "ordinal:logistic", num_class = 3, weighted = TRUE, max_depth = 2, nrounds = 2),
  two_targets = list(targets = 2, max_depth = 1)
)

# Queries for ranking, and bounds with every kind of censoring.
structure_for <- function(objective, y) {
  if (startsWith(objective, "rank:")) return(list(qid = seq_along(y) %/% 13))
  if (objective != "survival:aft") return(list())
  times <- function(factors) exp(y / 4) * rep_len(factors, length(y))
  list(label_lower_bound = times(c(1, 0, 0.5, 1)), label_upper_bound = times(c(1, 2, 2, Inf)))
}

# The labels and the like for one case.
case_info <- function(case, y) {
  label <- switch(
    case$objective %||% "reg:squarederror",
    "reg:squaredlogerror" = , "reg:rmsle" = , "count:poisson" = , "reg:gamma" = , "reg:tweedie" = exp(y / 4),
    "rank:ndcg" = , "rank:map" = , "rank:pairwise" = ,
    "binary:logitraw" = , "binary:hinge" = , "binary:logistic" = y > stats::median(y),
    "dist:gamma" = exp(y / 4), "dist:negbin" = round(exp(y / 2)),
    "ordinal:logistic" = , "multi:softprob" = findInterval(y, stats::quantile(y, 1:2 / 3)),
    if (is.null(case$targets)) replace(y, 1:2, y[1:2] * (case$outlier %||% 1)) else cbind(y, abs(y))
  )
  weight <- if (isTRUE(case$weighted)) replace(seq_along(y) %% 7 / 3, 1:2, case$heavy %||% 1)
  c(list(label = label, weight = weight), structure_for(case$objective %||% "", y))
}

case_params <- function(case, is_categorical, ...) {
  own_fields <- c("weighted", "heavy", "outlier", "targets", "nrounds", "constrained")
  directions <- if (isTRUE(case$constrained)) rep_len(c(1, -1, 0), length(is_categorical)) * !is_categorical
  c(case[setdiff(names(case), own_fields)], seed = 7, ..., drop_nulls(list(monotone_constraints = directions)))
}

# Trains one case, and returns all that a back end has a hand in.
run_case <- function(case, x, y, ..., feature_types = NULL, missing = NA) {
  info <- case_info(case, y)
  make <- function(kind, ...) rlang::exec(kind, x, !!!info, feature_types = feature_types, missing = missing, ...)
  data <- make(xgb.QuantileDMatrix, max_bin = case$max_bin, nthread = list(...)$nthread)
  if (isTRUE(case$target_statistics)) data <- make(xgb.DMatrix) # they are made from its values
  params <- case_params(case, getinfo(data, "feature_type") == "c", ...)
  model <- xgb.train(params, data, case$nrounds %||% 3, evals = list(own = data, raw = make(xgb.DMatrix)), verbose = 0)
  list(
    forest = model$state$forest, log = as.list(attr(model, "evaluation_log")),
    from_table = predict(model, make(xgb.DMatrix)), from_bins = predict(model, data)
  )
}
