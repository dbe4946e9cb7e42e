# Calls of xgboost() that were written for earlier versions. See R/old-arguments.R.

# Returns the further `params`, and any `missing` and `maximize`.
accept_front_arguments <- function(dots, env = parent.frame()) {
  removed <- intersect(names(dots), c("params", "missing", "maximize"))
  if (length(removed) > 0) deprecate("{.arg {removed}} {?has/have} been removed, but still count{?s/}.")
  dots <- c(dots[names(dots) != "params"], dots[["params"]])
  # In `params` they have their present names, and are no news.
  is_current <- names(dots) %in% names(formals(histboost))
  list2env(dots[is_current], env)
  dots <- accept_dots(dots[!is_current], c("missing", "maximize", any_parameter()), env)
  if (is.logical(env$verbosity)) env$verbosity <- as.integer(env$verbosity)
  is_param <- !names(dots) %in% c("missing", "maximize")
  c(list(params = dots[is_param]), dots[!is_param])
}

# XGBoost 1.7's xgboost() took labels as xgb.train() does, and its objective did not depend on them.
is_call_for_version_1 <- function(given) {
  signs <- c("data", "label", "params", "feval", "xgb_model", "callbacks", "save_period")
  if (has_formula(given) || !any(signs %in% names(given))) return(FALSE)
  label <- given[["label"]] %||% given[["y"]]
  is_new <- any(c("eval_set", "monitor_training", "feature_weights") %in% names(given))
  !is_new && (is.null(label) || is_number_like(label) && !inherits(label, "Surv"))
}

fit_version_1 <- function(given, call) {
  deprecate(
    "{.arg data} and {.arg label} have been renamed to {.arg x} and {.arg y}, and {.arg params}, {.arg callbacks} and
     their like have been removed from this function.",
    i = "This call is read as in XGBoost 1.7, and gives a model as from {.fn xgb.train}."
  )
  given <- drop_nulls(given)
  spellings <- c(x = "data", y = "label", weights = "weight", nthreads = "nthread", feval = "custom_metric")
  names <- chartr(".", "_", names(given))
  names(given) <- ifelse(names %in% names(spellings), spellings[names], names)
  twice <- setdiff(names(given)[duplicated(names(given))], "eval_metric")
  if (length(twice) > 0) fail("Passed {.arg {twice}} under both its old name and its new one.")

  for_matrix <- names(given) %in% c("data", "label", "weight", "base_margin", "missing")
  data <- given[["data"]]
  if (!inherits(data, "xgb.DMatrix")) {
    data <- raw_matrix(as_table(data, "data"), given[for_matrix], given[["missing"]])
  } else if (sum(for_matrix) > 1) {
    caution("{.arg {setdiff(names(given)[for_matrix], 'data')}} {?is/are} ignored, since {.arg data} has its own.")
  }
  is_param <- names(given) %in% any_parameter()
  rest <- given[!for_matrix & !is_param & names(given) != "params"]
  defaults <- list(nrounds = 100L, evals = if (is.null(rest[["watchlist"]])) list(train = data))
  rest <- c(rest, drop_nulls(defaults[setdiff(names(defaults), names(rest))]))
  model <- rlang::exec(xgb.train, c(given[["params"]], given[is_param]), data, !!!rest)
  structure(model, call = call)
}
