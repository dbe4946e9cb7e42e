#' Parameters for training
#'
#' Makes the list that [xgb.train()] takes as `params`. A plain list does as well; this function adds completion of
#' the names in an editor. A parameter that is not listed here is refused by name.
#'
#' @eval source("tools/lib/document-parameters.R", local = new.env())$value
#' @param ... Must be empty.
#' @return A list of the parameters that were given.
#' @examples
#' xgb.params(objective = "binary:logistic", max_depth = 4, learning_rate = 0.1)
#' @export
xgb.params <- function(...) { # load_declarations() gives it an argument for each parameter
  canonical_names(...names())
  refuse_dots(...)
  drop_nulls(mget(names(parameter_names)))
}

# Every parameter under its own name: checked if it was given, and otherwise as `before`, or at its default.
resolve_params <- function(params, before = NULL) {
  params <- current_params(check_params_list(params))
  names <- canonical_names(names(params))
  resolved <- before %||% parameter_defaults
  for (name in unique(names)) {
    given <- params[names == name]
    values <- lapply(seq_along(given), function(i) check_parameter(given[[i]], name, names(given)[[i]]))
    if (length(values) > 1) values <- unique(values)
    if (name == "eval_metric") values <- list(unique(unlist(values)))
    if (length(values) > 1) caution("{.arg {unique(names(given))}} {?is/are} set more than once. The last value holds.")
    resolved[[name]] <- if (length(values) > 1) check_parameter(given[[length(given)]], name) else values[[1]]
  }
  resolved <- complete_params(resolved)
  is_new <- vapply(names, function(name) !identical(resolved[[name]], before[[name]]), NA, USE.NAMES = FALSE)
  caution_of_unread(names[is_new], resolved)
  resolved
}

# A function's default `seed` gives way to one that its `dots` have under another name.
meant_seed <- function(seed, is_default, dots) {
  others <- drop_nulls(dots[names(dots) %in% c("random_state", lightgbm_names_for("seed"))])
  if (is_default && length(others) > 0) others[[length(others)]] else seed
}

dependent_default <- function(name, params) {
  if (name == "eval_metric") return(from_core(core_default_metrics(params)))
  spec <- parameters[[name]]
  if (spec$except_with %in% c(params$booster, params$objective)) spec$exception else spec$default
}

# A model's parameters, without the defaults that followed from the others, which may be about to change. A value was a
# choice if it is not that default, or if the model lists it as `chosen`.
chosen_params <- function(state) {
  params <- state$params
  if (is.null(params)) return(NULL)
  check_kept_numbers(params)
  is_default <- function(name) identical(params[[name]], dependent_default(name, params))
  replace(params, Filter(is_default, setdiff(dependent_parameters, state[["chosen"]])), list(NULL))
}

note_choices <- function(state, given) {
  given <- parameter_names[chartr(".", "_", as.character(names(given)))]
  is_default <- function(name) identical(state$params[[name]], dependent_default(name, state$params))
  candidates <- among(dependent_parameters, c(state[["chosen"]], given))
  chosen <- candidates[vapply(candidates, is_default, NA, USE.NAMES = FALSE)]
  if (length(c(chosen, state[["chosen"]])) > 0) state$chosen <- chosen
}

# The model may have been edited, and the core relies on their ranges.
check_kept_numbers <- function(params) {
  for (name in intersect(names(parameters), names(params))) {
    value <- params[[name]]
    if (is_number_like(value) && length(value) == 1 && !identical(value, parameters[[name]]$default)) {
      check_parameter(value, name)
    }
  }
}

# Fills in the defaults that depend on other things.
complete_params <- function(params) {
  has_classes <- "num_class" %in% spec_of(params$objective)$params || is_for(params$objective, "custom")
  if (params$num_class > 1 && !has_classes) {
    fail("{.arg num_class} is for the {.code multi:} objectives, but {.arg objective} is {.val {params$objective}}.")
  }
  if (params$tweedie_variance_power == 2) fail("{.arg tweedie_variance_power} must be below 2, which is gamma's.")
  for (name in dependent_parameters) params[[name]] <- params[[name]] %||% dependent_default(name, params)
  params$seed <- params$seed %||% as.double(sample.int(.Machine$integer.max, 1))
  if (has_trees(params)) complete_tree_params(params) else complete_linear_params(params)
}

# The updaters that grow trees, with the methods that they stand for.
growers <- c(
  grow_quantile_histmaker = "hist", grow_gpu_hist = "hist", grow_histmaker = "approx", grow_gpu_approx = "approx",
  grow_colmaker = "exact"
)
linear_updaters <- c("shotgun", "coord_descent")

# Checks that the parameters of a tree booster go together, and sets the `tree_method` that its updater stands for.
complete_tree_params <- function(params) {
  updaters <- params$updater
  linear <- among(linear_updaters, updaters)
  if (length(linear) > 0) fail("{.arg updater} can be {.val {linear}} only with {.code booster = \"gblinear\"}.")
  grows <- which(updaters %in% names(growers))
  if (params$process_type == "update") {
    if (length(grows) > 0 || !any(updaters %in% c("refresh", "prune"))) {
      fail("With {.code process_type = \"update\"}, {.arg updater} must be {.val refresh}, {.val prune} or both.")
    }
  } else if (!is.null(updaters)) {
    if (!identical(grows, 1L)) {
      fail(
        "{.arg updater} must start with the one that grows the trees, such as {.val grow_quantile_histmaker}.",
        i = "To change the trees of {.arg xgb_model} instead, set {.code process_type = \"update\"}."
      )
    }
    params$tree_method <- growers[[updaters[[1]]]]
  }
  check_vector_leaves(params)
  if (isTRUE(params$balance_totals) && !can_balance(params)) {
    fail("{.arg balance_totals} is only for new trees, with a gamma, Tweedie or Poisson {.arg objective}.")
  }
  params
}

can_balance <- function(params) has_amounts(params$objective) && !"refresh" %in% params[["updater"]]

check_vector_leaves <- function(params) {
  if (params$multi_strategy != "multi_output_tree") return(invisible())
  clashes <- c(
    monotone_constraints = any(params$monotone_constraints != 0), tree_method = params$tree_method == "exact"
  )
  if (any(clashes)) fail("{.val multi_output_tree} cannot be used with this {.arg {names(which(clashes))}}.")
}

complete_linear_params <- function(params) {
  device <- params$device
  if (device != "cpu") caution("A linear model runs only on the CPU, so {.code device = \"{device}\"} has no effect.")
  replace(params, "device", "cpu")
}

check_linear_params <- function(params) {
  if (length(params$updater) > 1 || !all(params$updater %in% linear_updaters)) {
    fail("A linear model's {.arg updater} must be {.val shotgun} or {.val coord_descent}, not {.val {params$updater}}.")
  }
  if (params$process_type != "default") fail("{.arg process_type} must be {.val default} for a linear model.")
  if (params$top_k > 0 && !params$feature_selector %in% c("greedy", "thrifty")) {
    caution("{.arg top_k} is not used by the {.arg feature_selector} {.val {params$feature_selector}}.")
  }
}

# Scripts for XGBoost often give a parameter that their model does not read, so that is a warning and not an error.
caution_of_unread <- function(given, params) {
  used <- c(params$booster, params$objective, params$eval_metric)
  is_unread <- function(spec) length(spec$readers) > 0 && !any(spec$readers %in% used)
  given <- unique(given)
  unread <- given[vapply(parameters[given], is_unread, NA)]
  if (length(unread) > 0 && params$verbosity > 0) {
    caution("{.arg {unread}} {?is/are} not used by {.val {params$booster}} with {.val {params$objective}}.")
  }
}

canonical_names <- function(names) {
  spellings <- chartr(".", "_", as.character(names))
  for (name in except(spellings, c(names(parameter_names), ""))) {
    distances <- utils::adist(name, names(parameter_names), ignore.case = TRUE)
    fail(
      "There is no parameter called {.arg {names[[match(name, spellings)]]}}.",
      i = if (isTRUE(min(distances) <= 2)) "Did you mean {.arg {names(parameter_names)[[which.min(distances)]]}}?"
    )
  }
  unname(parameter_names[spellings])
}
