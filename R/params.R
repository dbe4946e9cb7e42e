#' Parameters for training
#'
#' Makes the list that [xgb.train()] takes as `params`. A plain list does as well; this function adds completion of
#' the names in an editor. A parameter that is not listed here is refused by name.
#'
#' @eval document_parameters()
#' @param ... Must be empty.
#' @return A list of the parameters that were given.
#' @examples
#' xgb.params(objective = "binary:logistic", max_depth = 4, learning_rate = 0.1)
#' @export
xgb.params <- rlang::new_function(
  c(lapply(parameter_names, function(name) NULL), rlang::pairlist2(... = rlang::missing_arg())),
  quote({
    canonical_names(...names())
    refuse_dots(...)
    drop_nulls(mget(names(parameter_names)))
  })
)

document_parameters <- function() {
  document <- function(name, parameter) {
    default <- if (!is.null(parameter$default)) paste0(" The default is `", deparse(parameter$default), "`.")
    paste0(
      "@param ", paste(c(name, parameter$aliases), collapse = ","), " ", parameter$help, " It takes ",
      parameter$values, ".", default
    )
  }
  unlist(Map(document, names(parameters), parameters), use.names = FALSE)
}

# NULL passes, as a parameter not given.
check_parameter <- function(value, name, spelling = name) {
  if (!is.null(value)) parameters[[name]]$check(value, spelling)
}

# Every parameter under its own name: checked if it was given, and otherwise as `before`, or at its default.
resolve_params <- function(params, before = NULL) {
  params <- current_params(check_params_list(params))
  names <- canonical_names(names(params))
  resolved <- inherited_params(before, params[["objective"]])
  for (name in unique(names)) {
    given <- params[names == name]
    values <- unique(Map(check_parameter, given, name, names(given)))
    if (name == "eval_metric") values <- list(unique(unlist(values)))
    if (length(values) > 1) caution("{.arg {unique(names(given))}} {?is/are} set more than once. The last value holds.")
    resolved[[name]] <- if (length(values) > 1) check_parameter(given[[length(given)]], name) else values[[1]]
  }
  resolved <- complete_params(resolved)
  caution_of_unread(Filter(function(name) !identical(resolved[[name]], before[[name]]), names), resolved)
  resolved
}

# What followed from an earlier objective does not carry over to another.
inherited_params <- function(before, objective) {
  if (is.null(before)) return(lapply(parameters, `[[`, "default"))
  check_kept_numbers(before)
  if (is.null(objective) || identical(objective, before$objective)) return(before)
  replace(before, c("eval_metric", "max_delta_step"), list(NULL))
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
  if (params$num_class > 1 && !startsWith(params$objective, "multi:") && params$objective != "custom") {
    fail("{.arg num_class} is for the {.code multi:} objectives, but {.arg objective} is {.val {params$objective}}.")
  }
  if (params$tweedie_variance_power == 2) fail("{.arg tweedie_variance_power} must be below 2. Use {.code reg:gamma}.")
  params$eta <- params$eta %||% if (params$booster == "gblinear") 0.5 else 0.3
  params$lambda <- params$lambda %||% if (params$booster == "gblinear") 0 else 1
  params$max_delta_step <- params$max_delta_step %||% if (params$objective == "count:poisson") 0.7 else 0
  params$seed <- params$seed %||% as.double(sample.int(.Machine$integer.max, 1))
  params$eval_metric <- params$eval_metric %||% default_metric(params)
  if (params$booster != "gblinear") return(complete_tree_params(params))
  replace(params, "device", linear_device(params$device))
}

canonical_names <- function(names) {
  spellings <- chartr(".", "_", as.character(names))
  for (name in setdiff(spellings, c(names(parameter_names), ""))) {
    distances <- utils::adist(name, names(parameter_names), ignore.case = TRUE)
    fail(
      "There is no parameter called {.arg {name}}.",
      i = if (isTRUE(min(distances) <= 2)) "Did you mean {.arg {names(parameter_names)[[which.min(distances)]]}}?"
    )
  }
  unname(parameter_names[spellings])
}
