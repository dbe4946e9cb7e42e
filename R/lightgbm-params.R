# LightGBM's names for parameters.

# Those that mean just what one of ours does.
lightgbm_synonyms <- c(
  num_leaves = "max_leaves", feature_fraction = "colsample_bytree", feature_fraction_bynode = "colsample_bynode",
  bagging_fraction = "subsample", lambda_l1 = "alpha", lambda_l2 = "lambda", shrinkage_rate = "eta",
  min_sum_hessian_in_leaf = "min_child_weight", min_gain_to_split = "gamma", num_threads = "nthread",
  drop_rate = "rate_drop"
)

# The others, with our nearest.
lightgbm_neighbours <- c(
  min_data_in_leaf = "min_child_weight", min_child_samples = "min_child_weight", min_data = "min_child_weight",
  bagging_freq = "subsample", subsample_freq = "subsample", num_iterations = "nrounds", n_estimators = "nrounds",
  num_boost_round = "nrounds", early_stopping_round = "early_stopping_rounds", boosting = "booster",
  boosting_type = "booster", device_type = "device", metric = "eval_metric", is_unbalance = "scale_pos_weight",
  extra_trees = "max_thresholds", cat_smooth = "target_statistics", cat_l2 = "target_statistics",
  min_data_per_group = "target_statistics", categorical_feature = "feature_types", zero_as_missing = "missing",
  path_smooth = "lambda", top_rate = "sampling_method", other_rate = "sampling_method",
  data_sample_strategy = "sampling_method", min_data_in_bin = "max_bin", boost_from_average = "base_score",
  linear_tree = "booster"
)

from_lightgbm_params <- function(params) {
  if (isTRUE(params[["bagging_freq"]] == 1)) params$bagging_freq <- NULL # which is how `subsample` draws
  for (name in intersect(names(params), names(lightgbm_neighbours))) {
    caution("LightGBM's {.arg {name}} has no effect here. The nearest is {.arg {lightgbm_neighbours[[name]]}}.")
    params[[name]] <- NULL
  }
  # LightGBM grows the best leaf first, to any depth, and takes any depth below 1 for no limit.
  if ("num_leaves" %in% names(params)) {
    params$grow_policy <- params[["grow_policy"]] %||% "lossguide"
    if (is.null(params[["max_depth"]]) || isTRUE(params[["max_depth"]] < 0)) params$max_depth <- 0
  }
  is_synonym <- names(params) %in% names(lightgbm_synonyms)
  if (any(is_synonym)) names(params)[is_synonym] <- lightgbm_synonyms[names(params)[is_synonym]]
  params
}
