# Reads and checks a grid of settings, so that a fault in its last row is found before any is trained.

# `limits` has the call's `nrounds` and `early_stopping_rounds`, and `given` the names of its arguments. The plan has
# the `grid` as a list of columns, some `tasks` that are ready for folds, and for each setting:
#   batch               which of the tasks is its own
#   own                 the parameters that the grid gives it
#   params, settings    all its parameters as xgb.train() takes them, and resolved
#   nrounds, patience   as score_settings() takes them
plan_search <- function(task, grid, limits, given) {
  meanings <- check_grid(grid, c(names(task$params), intersect(given, names(limits))))
  columns <- Map(read_grid_column, grid, names(grid), meanings, list(task))
  # These names of LightGBM's have rules of their own, which resolve_params() applies to a whole batch.
  has_rules <- names(grid) %in% c(lightgbm_names_for("max_leaves"), lightgbm_names_for("subsample"))
  names(columns) <- ifelse(has_rules, names(grid), meanings)
  rows_of <- function(columns) lapply(seq_len(nrow(grid)), function(i) drop_nulls(lapply(columns, `[[`, i)))
  limit <- function(name) unlist(columns[[name]]) %||% rep(check_limit(limits[[name]], name), nrow(grid))
  plan <- list(grid = as.list(grid), nrounds = limit("nrounds"), patience = limit("early_stopping_rounds"))

  is_shaping <- has_rules | meanings %in% shaping_parameters(task)
  shapes <- rows_of(columns[is_shaping])
  distinct <- unique(shapes)
  plan$batch <- vapply(shapes, function(shape) Position(function(other) identical(other, shape), distinct), 0L)
  plan$tasks <- lapply(distinct, function(shape) ready_for_folds(replace(task, "params", list(c(task$params, shape)))))

  is_other <- !is_shaping & !meanings %in% names(limits)
  others <- rows_of(columns[is_other])
  plan$own <- Map(c, shapes, others)
  plan$params <- Map(function(batch, own) c(plan$tasks[[batch]]$params, own), plan$batch, others)
  # Resolving is slow, and is done once for a batch. The other columns are checked already, and change no default.
  shared <- lapply(plan$tasks, function(task) resolve_params(task$params))
  for (settings in shared) caution_of_unread(meanings[is_other], settings)
  with_own_values <- function(settings, own) complete_params(replace(settings, names(own), own))
  plan$settings <- Map(with_own_values, shared[plan$batch], others)
  check_comparable(plan$settings, stats::setNames(meanings, names(grid)))
  plan
}

# The parameters that ready_for_folds(), binning or another's default depends on. Settings that agree in them are a
# batch, and share a matrix.
shaping_parameters <- function(task) {
  c(
    "booster", "updater", "balance_totals", "target_statistics", "max_bin", "tweedie_variance_power",
    "aft_loss_distribution", "aft_loss_distribution_scale", "aft_standardize",
    if (isTRUE(task$rows$fits_intercept)) c("base_score", objectives[[task$params$objective]]$params)
  )
}

# The parameter or limit that each name stands for.
meanings_of <- function(names) {
  synonyms <- c(
    parsnip_arguments, lightgbm_synonyms, sample_prop = "subsample", mtry = "colsample_bynode",
    mtry_prop = "colsample_bynode", penalty_L1 = "alpha", penalty_L2 = "lambda", nthreads = "nthread"
  )
  names <- chartr(".", "_", names)
  names <- data.table::fcoalesce(unname(synonyms[names]), names)
  data.table::fcoalesce(unname(parameter_names[names]), names)
}

# Returns the meanings of the columns. `fixed` names what the call has set already.
check_grid <- function(grid, fixed) {
  if (nrow(grid) == 0 || ncol(grid) == 0) fail("{.arg grid} must have at least one row and one column.")
  if (!rlang::is_named(grid)) fail("Each column of {.arg grid} must have a name.")
  meanings <- meanings_of(names(grid))
  refuse <- function(is_refused, why) {
    if (any(is_refused)) fail(paste("{.arg grid} cannot have {.var {names(grid)[is_refused]}},", why))
  }
  of_scoring <- c(
    "objective", "family", "num_class", "quantile_alpha", "expectile_alpha", "eval_metric",
    "disable_default_eval_metric", "seed", "folds", "weights", "offset", "subset", "na_action"
  )
  refuse(meanings %in% of_scoring, "since all settings must be scored alike. Give one value, as an argument.")
  refuse(meanings %in% local_parameters, "which cannot change a model. Give it as an argument.")
  withCallingHandlers(
    canonical_names(names(grid)[!meanings %in% c(parameter_names, "nrounds", "early_stopping_rounds")]),
    histboost_error = function(fault) fail("{.arg grid} has a column that is not a parameter.", parent = fault)
  )
  refuse(meanings %in% meanings[duplicated(meanings)], "which are the same parameter. Keep one.")
  refuse(meanings %in% meanings_of(fixed), "which the call sets too. Keep one or the other.")
  meanings
}

# A list of the column's values, each checked under the user's own `name` for it.
read_grid_column <- function(column, name, meaning, task) {
  if (!is.null(dim(column))) fail("Column {.var {name}} of {.arg grid} must be a vector or a list.")
  if (is.factor(column)) column <- utils::type.convert(as.character(column), as.is = TRUE)
  schema <- task$matrix$state$schema
  read <- function(value) {
    if (meaning %in% c("nrounds", "early_stopping_rounds")) return(check_limit(value, meaning, name))
    if (is.null(value)) return(NULL)
    if (name == "mtry") return(share_of_columns(value, TRUE, schema$width))
    if (endsWith(meaning, "_constraints")) {
      value <- constraints_as_text(rlang::set_names(list(value), meaning), schema, task$rows)[[meaning]]
    }
    check_parameter(value, meaning, name)
  }
  lapply(unname(column), read)
}

check_limit <- function(value, limit, name = limit) {
  if (is.null(value) && limit == "early_stopping_rounds") Inf else check_number(value, name, from = 1, whole = TRUE)
}

# The metric must mean the same for every setting. A likelihood does, whatever distribution it is taken under.
check_comparable <- function(settings, meanings) {
  metrics <- unique(unlist(lapply(settings, function(params) utils::tail(params$eval_metric, 1))))
  if (length(metrics) == 0) fail("Tuning needs a metric to compare the settings by. Set {.arg eval_metric}.")
  # An objective's default metric may have one of its parameters in its name.
  readers <- if (length(metrics) > 1) settings[[1]]$objective else setdiff(metrics, "aft-nloglik")
  changes_metric <- function(name) {
    any(readers %in% parameters[[name]]$readers) && length(unique(lapply(settings, `[[`, name))) > 1
  }
  culprits <- names(Filter(changes_metric, meanings))
  if (length(culprits) > 0) {
    fail(
      "{.var {culprits}} in {.arg grid} changes the metric, {.val {metrics[[1]]}}, so scores could not be compared.",
      i = "Give an {.arg eval_metric} that does not depend on it."
    )
  }
}
