# Which models read which parameters. Scripts for XGBoost often give one that their model does not read, so that is a
# warning and not an error.

caution_of_unread <- function(given, params) {
  metrics <- params$eval_metric
  is_read <- list(
    trees = params$booster != "gblinear", dart = params$booster == "dart", linear = params$booster == "gblinear",
    tweedie = params$objective == "reg:tweedie", ranking = startsWith(params$objective, "rank:"),
    huber = params$objective == "reg:pseudohubererror" || "mphe" %in% metrics,
    quantile = params$objective == "reg:quantileerror" || "quantile" %in% metrics,
    expectile = params$objective == "reg:expectileerror" || "expectile" %in% metrics,
    aft = params$objective == "survival:aft" || "aft-nloglik" %in% metrics
  )
  unread <- intersect(given, unlist(parameter_scopes[names(Filter(isFALSE, is_read))]))
  if (length(unread) > 0 && params$verbosity > 0) {
    caution("{.arg {unread}} {?is/are} not used by {.val {params$booster}} with {.val {params$objective}}.")
  }
}

parameter_scopes <- list(
  trees = c(
    "gamma", "max_depth", "min_child_weight", "subsample", "sampling_method", "colsample_bytree", "colsample_bylevel",
    "colsample_bynode", "tree_method", "refresh_leaf", "grow_policy", "max_leaves", "max_bin", "num_parallel_tree",
    "monotone_constraints", "interaction_constraints", "multi_strategy", "max_cat_to_onehot", "max_cat_threshold",
    "process_type"
  ),
  dart = c("sample_type", "normalize_type", "rate_drop", "one_drop", "skip_drop"),
  linear = c("feature_selector", "top_k"),
  tweedie = "tweedie_variance_power",
  ranking = c(
    "lambdarank_pair_method", "lambdarank_num_pair_per_sample", "lambdarank_normalization",
    "lambdarank_score_normalization", "lambdarank_unbiased", "lambdarank_bias_norm"
  ),
  huber = "huber_slope", quantile = "quantile_alpha", expectile = "expectile_alpha",
  aft = c("aft_loss_distribution", "aft_loss_distribution_scale")
)
