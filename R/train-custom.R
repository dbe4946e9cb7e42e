# Objectives and metrics that are R functions.

# Sorts the arguments of xgb.train() or xgb.cv() into a list of:
#   params      those that are not functions
#   objective   a function or NULL
#   metrics     a list of functions
split_custom <- function(params, objective, custom_metric) {
  params <- check_params_list(params)
  names(params) <- chartr(".", "_", as.character(names(params)))
  if (!is.null(objective) && "objective" %in% names(params)) {
    fail("Setting objectives in {.arg params} and {.arg objective} at the same time is not allowed.")
  }
  if (!is.null(check_function(custom_metric, "custom_metric")) && "eval_metric" %in% names(params)) {
    fail("Setting evaluation metrics in {.arg params} and {.arg custom_metric} at the same time is not allowed.")
  }
  params$objective <- objective %||% params[["objective"]]
  objective <- if (is.function(params[["objective"]])) params[["objective"]]
  if (!is.null(objective)) params$objective <- NULL

  is_metric <- names(params) == "eval_metric"
  metrics <- unlist(list(params[is_metric], custom_metric), use.names = FALSE)
  functions <- if (is.list(metrics)) Filter(is.function, metrics) else list()
  if (length(functions) > 0) params <- with_metrics(params[!is_metric], Filter(Negate(is.function), metrics))
  list(params = params, objective = objective, metrics = functions)
}

is_custom <- function(custom) !is.null(custom$objective) || length(custom$metrics) > 0

with_metrics <- function(params, metrics) c(params, rlang::rep_named(rep("eval_metric", length(metrics)), metrics))

# The run's parameters in full. `before` has those of the model that it goes on from.
custom_settings <- function(custom, before = NULL, is_scored = TRUE) {
  before <- before %||% parameter_defaults
  if (length(before$eval_metric) == 0) before["eval_metric"] <- list(NULL) # as after a run with only custom ones
  # A model that has a link keeps it, as the meaning of its margins.
  if (!is.null(custom$objective) && link_of(before$objective) == "identity") before$objective <- "custom"
  settings <- resolve_params(custom$params, before)
  if (is_for(settings$objective, "custom") && is.null(custom$objective)) {
    fail("{.arg xgb_model} was trained with a custom objective. Give that function, or another {.arg objective}.")
  }
  if (!"eval_metric" %in% names(custom$params)) settings$eval_metric <- implied_metrics(settings, custom, is_scored)
  settings
}

implied_metrics <- function(settings, custom, is_scored) {
  if (length(custom$metrics) > 0) return(character())
  lacks_default <- is_for(settings$objective, "custom") && length(settings$eval_metric) == 0
  if (!lacks_default || !is_scored || settings$disable_default_eval_metric) return(settings$eval_metric)
  own_metric(replace(settings, "objective", scored_objective(settings)))
}

# Margins as a custom function takes them: a vector, unless there are several outputs.
plain_margins <- function(margins) if (ncol(margins) == 1) as.vector(margins) else margins

# Returns a function from the margins of a matrix's rows to their checked gradients and hessians.
gradient_function <- function(objective) {
  given <- character()
  caution_once <- function(message) {
    if (!message %in% given) caution(message)
    given <<- union(given, message)
  }
  function(margins, data) {
    result <- objective(plain_margins(margins), data)
    if (!is.list(result) || !all(c("grad", "hess") %in% names(result))) {
      fail("{.arg objective} must return a list of {.field grad} and {.field hess}, not {describe(result)}.")
    }
    grad <- check_derivative(result[["grad"]], "grad", dim(margins))
    hess <- check_derivative(result[["hess"]], "hess", dim(margins))
    if (min(hess) < 0) {
      caution_once("{.arg objective} returned a negative {.field hess}. Such values count as zero.")
      hess[hess < 0] <- 0
    }
    if (ncol(margins) > 1 && !is.matrix(result[["grad"]])) {
      caution_once("{.arg objective} returned a vector, not a matrix, which is read in column-major order.")
    }
    list(grad = grad, hess = hess)
  }
}

check_derivative <- function(values, name, shape) {
  if (!is.numeric(values) || length(values) != prod(shape) || is.matrix(values) && !identical(dim(values), shape)) {
    fail("The {.field {name}} from {.arg objective} must be numbers for {shape[[1]]} row{?s} and {shape[[2]]}
          output{?s}, but it {if (is.numeric(values)) describe_size(values) else paste('is', describe(values))}.")
  }
  # Only a value that is not finite, or an overflow, keeps the sum from being finite. That is far the quickest test.
  if (!is.finite(sum(values, 0)) && !all(is.finite(values))) {
    fault <- describe_cell(values, match(FALSE, is.finite(values)), shape[[1]])
    fail(paste0("The {.field {name}} from {.arg objective} must be finite, but ", fault, "."))
  }
  if (is.double(values) && !is.object(values)) values else as.double(values)
}

# Returns a function that names one model's built-in scores, and adds its `custom` ones after those of each of `sets`.
# margins_of(set, fold) and matrix_of(set, fold) supply what the custom ones are given.
score_function <- function(metrics, sets, custom, margins_of, matrix_of) {
  labels <- paste0(rep(sets, each = length(metrics)), "-", metrics, recycle0 = TRUE)
  function(scores, fold) {
    known <- if (length(labels) > 0) `names<-`(scores, labels)
    if (length(custom) == 0) return(known)
    unlist(lapply(seq_along(sets), function(set) {
      own <- lapply(custom, custom_score, plain_margins(margins_of(set, fold)), matrix_of(set, fold), sets[[set]])
      c(known[(set - 1) * length(metrics) + seq_along(metrics)], unlist(own))
    }))
  }
}

custom_score <- function(metric, margins, data, set) {
  result <- metric(margins, data)
  if (!is.list(result) || !rlang::is_string(result[["metric"]])) {
    fail("A custom metric must return a list with its name as {.field metric}, and a {.field value}.")
  }
  value <- result[["value"]]
  if (!is_number_like(value) || length(value) != 1) {
    fail("The {.field value} of the custom metric {.val {result$metric}} must be one number, not {describe(value)}.")
  }
  stats::setNames(as.double(value), paste0(set, "-", result[["metric"]]))
}

check_direction_known <- function(custom, early_stopping_rounds, maximize) {
  if (length(custom$metrics) > 0 && !is.null(early_stopping_rounds) && is.null(maximize)) {
    fail("For early stopping on a custom metric, set {.arg maximize} to say whether higher is better.")
  }
}
