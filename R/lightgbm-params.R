# LightGBM's names for parameters.

# A vector of our names, by each of theirs that is listed under it.
by_lightgbm_name <- function(...) {
  theirs <- list(...)
  stats::setNames(rep(names(theirs), lengths(theirs)), unlist(theirs, use.names = FALSE))
}

# Those that mean just what one of ours does.
lightgbm_synonyms <- by_lightgbm_name(
  max_leaves = c("num_leaves", "num_leaf", "max_leaf", "max_leaf_nodes"),
  colsample_bytree = c("feature_fraction", "sub_feature"),
  colsample_bynode = c("feature_fraction_bynode", "sub_feature_bynode"),
  subsample = c("bagging_fraction", "sub_row", "bagging"),
  alpha = c("lambda_l1", "l1_regularization"), lambda = c("lambda_l2", "l2_regularization"), eta = "shrinkage_rate",
  min_child_weight = c("min_sum_hessian_in_leaf", "min_sum_hessian_per_leaf", "min_sum_hessian", "min_hessian"),
  gamma = c("min_gain_to_split", "min_split_gain"), max_delta_step = c("max_tree_output", "max_leaf_output"),
  nthread = c("num_threads", "num_thread"), seed = "random_seed", rate_drop = "drop_rate", num_class = "num_classes"
)

lightgbm_bagging_periods <- c("bagging_freq", "subsample_freq")

# The others, with our nearest.
lightgbm_neighbours <- by_lightgbm_name(
  min_child_weight = c("min_data_in_leaf", "min_data_per_leaf", "min_child_samples", "min_samples_leaf", "min_data"),
  subsample = c(lightgbm_bagging_periods, "pos_bagging_fraction", "neg_bagging_fraction"),
  nrounds = c("num_iterations", "num_iteration", "num_trees", "n_estimators", "num_boost_round"),
  early_stopping_rounds = "early_stopping_round", booster = c("boosting", "boosting_type", "linear_tree"),
  device = "device_type", eval_metric = "metric", scale_pos_weight = "is_unbalance", max_thresholds = "extra_trees",
  target_statistics = c("cat_smooth", "cat_l2", "min_data_per_group"), feature_types = "categorical_feature",
  missing = c("zero_as_missing", "use_missing"), lambda = "path_smooth",
  sampling_method = c("top_rate", "other_rate", "data_sample_strategy"), max_bin = "min_data_in_bin",
  base_score = "boost_from_average", seed = c("bagging_seed", "feature_fraction_seed", "drop_seed", "extra_seed"),
  rate_drop = "max_drop"
)

lightgbm_names_for <- function(name) names(lightgbm_synonyms)[lightgbm_synonyms == name]

from_lightgbm_params <- function(params) {
  if (all(names(params) %in% names(parameter_names))) return(params)
  params <- with_lightgbm_bagging(params)
  for (name in intersect(names(params), names(lightgbm_neighbours))) {
    caution("LightGBM's {.arg {name}} has no effect here. The nearest is {.arg {lightgbm_neighbours[[name]]}}.")
    params[[name]] <- NULL
  }
  # LightGBM grows the best leaf first, to any depth, and takes any depth below 1 for no limit.
  if (any(names(params) %in% lightgbm_names_for("max_leaves"))) {
    params$grow_policy <- params[["grow_policy"]] %||% "lossguide"
    if (is.null(params[["max_depth"]]) || isTRUE(params[["max_depth"]] < 0)) params$max_depth <- 0
  }
  is_synonym <- names(params) %in% names(lightgbm_synonyms)
  if (any(is_synonym)) names(params)[is_synonym] <- lightgbm_synonyms[names(params)[is_synonym]]
  params
}

# LightGBM draws rows every `bagging_freq` rounds, and by default never. `subsample` draws them for every tree.
with_lightgbm_bagging <- function(params) {
  shares <- intersect(names(params), lightgbm_names_for("subsample"))
  name <- lightgbm_bagging_periods[lightgbm_bagging_periods %in% names(params)][1]
  if (is.na(name)) {
    if (length(shares) == 0) return(params)
    is_idle <- vapply(shares, function(share) check_parameter(params[[share]], "subsample", share) < 1, NA)
    if (any(is_idle)) {
      caution(
        "As in LightGBM, {.arg {shares}} {?has/have} no effect without {.arg bagging_freq}.",
        i = "To draw rows for every tree, add {.code bagging_freq = 1}."
      )
    }
    return(params[!names(params) %in% shares])
  }
  period <- check_number(params[[name]], name, whole = TRUE)
  if (period > 1) caution("Rows are drawn for every tree, and not every {period} rounds as {.arg {name}} asks.")
  params <- params[!names(params) %in% lightgbm_bagging_periods]
  if (period < 1) c(params[!names(params) %in% c(shares, "subsample")], subsample = 1) else params
}
