#' Calls written for earlier versions of XGBoost
#'
#' They keep their meaning, with a warning that names what has changed. With `options(xgboost.strict_mode = TRUE)`, an
#' old or unknown argument is an error instead. The environment variable `XGB_STRICT_MODE`, set to 1 or 0, overrides the
#' option. An unknown argument is ignored with a warning, unless it looks like a misspelling, which is always an error.
#'
#' | Where | Old | Meaning |
#' |---|---|---|
#' | [xgb.train()], [xgb.cv()] | `watchlist`, `feval`, `obj` | `evals`, `custom_metric`, `objective` |
#' | | Parameters as arguments | Entries of `params` |
#' | [xgb.cv()] | A table with `label` and `missing` | An [xgb.DMatrix()] of them |
#' | [xgb.DMatrix()] | `info` | Its entries as arguments |
#' | [xgboost()] | `data`, `label` or `params`, with numbers as labels | [xgb.train()], scored on the training rows |
#' | | `eta`, `gamma`, `lambda`, `alpha`, `verbose` | The arguments with the present names |
#' | `predict()` | `ntreelimit` | The first so many trees of each output |
#' | | `reshape = FALSE` | Several outputs as one vector, row by row |
#' | Parameters | `"reg:linear"`, `"gpu_hist"`, `gpu_id`, `silent` | `"reg:squarederror"`, `device`, `verbosity` |
#'
#' A model answers to `$best_iteration` (counted from 1), `$best_ntreelimit`, `$best_score`, `$niter`, `$nfeatures`,
#' `$feature_names`, `$evaluation_log`, `$params` and `$call`, and a cross-validation to the first two, `$pred` and
#' `$models`.
#'
#' Two changes leave no trace in a call, so the present meaning holds: `iterationrange` includes its last round, and
#' without `reshape` the predictions for several classes are a matrix.
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' model <- xgb.train(data = data, nrounds = 3, watchlist = list(train = data), max.depth = 2)
#' model$evaluation_log
#' @name xgboost-options
NULL

is_strict <- function() {
  variable <- Sys.getenv("XGB_STRICT_MODE")
  if (nzchar(variable)) toupper(variable) %in% c("1", "TRUE") else isTRUE(getOption("xgboost.strict_mode"))
}

deprecate <- function(..., env = parent.frame()) if (is_strict()) fail(..., env = env) else caution(..., env = env)

renamed_arguments <- c(
  watchlist = "evals", feval = "custom_metric", dtrain = "data", early_stop_round = "early_stopping_rounds",
  n_first_tree = "trees", data = "x", label = "y", eta = "learning_rate", gamma = "min_split_loss",
  lambda = "reg_lambda", alpha = "reg_alpha", verbose = "verbosity", nthread = "nthreads"
)

# A function that is called with further arguments has them put in their present form, and is then called again with
# those. So its body sees only the present arguments.

# The function that calls this, the arguments that it was `given`, and its `dots`.
this_call <- function(...) {
  env <- parent.frame()
  fun <- rlang::frame_fn(env)
  names <- Filter(function(name) !eval(call("missing", name), env), formal_names(fun))
  list(fun = fun, given = mget(names, env), dots = named_dots(...))
}

formal_names <- function(fun) except(names(formals(fun)), "...")

call_again <- function(call) do.call(call$fun, call$given)

# A call in which any `dots` that are old names of arguments are `given` under the present ones. Of the other dots it
# has only those that are to be `kept`, and complains of the rest.
with_present_names <- function(call, kept = character(), complain = deprecate) {
  formals <- formal_names(call$fun)
  dots <- call$dots
  spellings <- chartr(".", "_", names(dots))
  current <- ifelse(spellings %in% formals, spellings, renamed_arguments[spellings])
  is_renamed <- current %in% formals
  for (i in which(is_renamed)) {
    if (current[[i]] %in% names(call$given)) fail("Passed both {.arg {current[[i]]}} and {.arg {names(dots)[[i]]}}.")
    deprecate("Parameter '{names(dots)[[i]]}' has been renamed to '{current[[i]]}'.")
    call$given[current[[i]]] <- dots[i]
  }
  is_kept <- !is_renamed & spellings %in% kept
  complain_of_unknown(names(dots)[!is_renamed & !is_kept], c(formals, kept), complain)
  replace(call, "dots", list(stats::setNames(dots, spellings)[is_kept]))
}

# To go on without an argument that was meant to count would give another model than was asked for.
complain_of_unknown <- function(names, known, complain) {
  for (name in names) {
    distances <- utils::adist(name, known, ignore.case = TRUE)
    if (min(distances) <= min(2, nchar(name) - 3)) {
      fail("Unknown argument: {.arg {name}}.", i = "Did you mean {.arg {known[[which.min(distances)]]}}?")
    }
  }
  if (length(names) > 0) complain("Passed unrecognized parameters: {names}.", i = "Unknown arguments have no effect.")
}

any_parameter <- function() names(c(parameter_names, old_parameters, lightgbm_synonyms, lightgbm_neighbours))

# For xgb.train() and xgb.cv(), which took parameters as arguments.
present_training_call <- function(call, kept = character()) {
  call <- with_present_names(call, c(kept, any_parameter()))
  loose <- call$dots[!names(call$dots) %in% kept]
  if (length(loose) == 0) return(call)
  twice <- intersect(names(loose), chartr(".", "_", names(call$given[["params"]])))
  if (length(twice) > 0) fail("Passed {.arg {twice}} both as {?an argument/arguments} and in {.arg params}.")
  deprecate("Passed invalid function arguments: {names(loose)}. These should be passed as a list to {.arg params}.")
  call$given$params <- c(call$given[["params"]], loose)
  call
}

present_cv_call <- function(call) {
  call <- present_training_call(call, c("label", "missing"))
  old <- call$dots[names(call$dots) %in% c("label", "missing")]
  if (length(old) == 0) return(call)
  deprecate("{.arg {names(old)}} {?has/have} been removed from this function. Give {.fn xgb.DMatrix} {?it/them}.")
  if (!inherits(call$given[["data"]], "xgb.DMatrix")) {
    call$given$data <- xgb.DMatrix(call$given[["data"]], label = old[["label"]], missing = old[["missing"]])
  } else {
    caution("{.arg {names(old)}} {?is/are} ignored, since {.arg data} has its own.")
  }
  call
}

present_matrix_call <- function(call) {
  call <- with_present_names(call, "info")
  info <- call$dots[["info"]]
  if (length(info) == 0) return(call)
  deprecate("Passed invalid argument 'info'. Its entries should be passed as direct arguments.")
  check_argument(info, "info", is.list(info) && rlang::is_named(info), "a named list")
  for (field in names(info)) {
    if (!is.null(call$given[[check_choice(field, "info", info_fields)]])) fail("Passed {.arg {field}} twice.")
    call$given[field] <- info[field]
  }
  call
}

# For predict() on any model, with the arguments of XGBoost 1.7.
predict_as_of_old <- function(call) {
  # Other packages pass their own arguments to any predict(), so even strict mode only warns of them.
  call <- with_present_names(call, c("ntreelimit", "reshape"), complain = caution)
  limit <- rounds_of_limit(call$dots[["ntreelimit"]], call$given$object$state)
  call$given$iterationrange <- one_range(call$given[["iterationrange"]], limit)
  values <- call_again(call)
  reshape <- call$dots[["reshape"]]
  if (is.null(reshape)) return(values)
  deprecate("{.arg reshape} has been removed from this function. Without it, several outputs come as a matrix.")
  is_shaped <- any(unlist(call$given[c("predleaf", "predcontrib", "predinteraction", "strict_shape")]))
  if (check_flag(reshape, "reshape") || is_shaped || !is.matrix(values)) values else as.vector(t(values))
}

rounds_of_limit <- function(limit, state) {
  if (is.null(limit)) return(NULL)
  deprecate("Parameter 'ntreelimit' has been renamed to 'iterationrange'.")
  if (length(limit) == 2 || identical(limit, "all")) return(limit)
  trees <- check_number(limit, "ntreelimit", from = 0, whole = TRUE)
  if (trees == 0 || is_linear(state)) return("all")
  c(1, min(max(trees %/% state$params$num_parallel_tree, 1), state$rounds))
}

# For each old parameter, a function from its value to those that stand for it now. Most only tuned XGBoost's internals.
old_parameters <- c(
  list(
    silent = function(value) list(verbosity = if (check_flag(value, "silent")) 0 else 1),
    gpu_id = function(value) {
      if (check_number(value, "gpu_id", from = -1, whole = TRUE) >= 0) list(device = paste0("cuda:", value))
    },
    n_jobs = function(value) list(nthread = value),
    random_state = function(value) list(seed = value)
  ),
  rlang::rep_named(
    c("predictor", "n_gpus", "sketch_eps", "single_precision_histogram", "deterministic_histogram"),
    list(function(value) NULL)
  )
)

current_params <- function(params) {
  params <- from_lightgbm_params(params)
  old <- unique(among(names(params), names(old_parameters)))
  implied <- do.call(c, lapply(old, function(name) old_parameters[[name]](params[[name]])))
  params <- params[!names(params) %in% old]
  if (identical(params[["objective"]], "reg:linear")) {
    params$objective <- "reg:squarederror"
    old <- c(old, "reg:linear")
  }
  if (identical(params[["tree_method"]], "gpu_hist")) {
    params$tree_method <- "hist"
    implied$device <- implied$device %||% "cuda"
    old <- c(old, "gpu_hist")
  }
  params <- c(params, implied[!names(implied) %in% names(params)])
  if (length(old) > 0 && !isTRUE(params[["verbosity"]] == 0)) {
    caution("{.code {old}} {?is/are} deprecated. See {.topic histboost::xgboost-options} for the present meaning.")
  }
  params
}

# The model for a `call` of xgboost() or histboost() in an earlier form, or else NULL. The `extras` are the arguments
# that a formula's data may supply.
fit_old_call <- function(fun, given, extras, call) {
  if (is_call_for_version_1(given)) return(fit_version_1(c(given, extras[c("weights", "base_margin")]), call))
  present <- present_front_arguments(given)
  if (!is.null(present)) structure(do.call(fun, c(present, extras[!names(extras) %in% names(present)])), call = call)
}

# All that xgboost() was `given` under the present names, or NULL if it has those already.
present_front_arguments <- function(given) {
  if (length(given) == 0) return(NULL)
  if ("params" %in% names(given)) deprecate("{.arg params} has been removed, but still counts.")
  all <- c(given[names(given) != "params"], given[["params"]])
  # In `params` they have their present names, so they get no warning.
  is_present <- names(all) %in% c(formal_names(histboost), if (has_formula(given)) c("formula", "data"))
  is_last <- !duplicated(names(all), fromLast = TRUE)
  if (all(is_present, is_last) && !"params" %in% names(given) && !is.logical(given[["verbosity"]])) return(NULL)
  call <- list(fun = histboost, given = all[is_present & is_last], dots = all[!is_present])
  call <- with_present_names(call, c("missing", "maximize", any_parameter()))
  if (is.logical(call$given[["verbosity"]])) call$given$verbosity <- as.integer(call$given$verbosity)
  present <- c(call$given, call$dots)
  if (!identical(present[order(names(present))], given[order(names(given))])) present
}

# Sorts the `dots` of such a call into further `params`, and any `missing` and `maximize`.
further_front_arguments <- function(dots) {
  removed <- intersect(names(dots), c("missing", "maximize"))
  if (length(removed) > 0) deprecate("{.arg {removed}} {?has/have} been removed, but still count{?s/}.")
  c(list(params = dots[!names(dots) %in% c(removed, "formula", "data")]), dots[removed])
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

# The fields that models and cross-validations had in XGBoost 1.7.

#' @export
`$.histboost_booster` <- function(x, name) {
  state <- .subset2(x, "state")
  .subset2(x, name) %||% switch(name,
    best_iteration = state$best_round,
    best_ntreelimit = if (!is.null(state$best_round)) state$best_round * state$params$num_parallel_tree,
    best_score = state$attributes[["best_score"]],
    niter = state$rounds,
    nfeatures = state$schema$width,
    feature_names = state$schema$names,
    evaluation_log = ,
    params = ,
    call = attr(x, name, exact = TRUE)
  )
}

#' @export
`$.histboost_cv` <- function(x, name) {
  best <- x[["early_stop"]]$best_iteration
  .subset2(x, name, exact = FALSE) %||% switch(name,
    best_iteration = best,
    best_ntreelimit = if (!is.null(best)) best * as.double(x[["params"]][["num_parallel_tree"]] %||% 1),
    pred = if (!is.null(x[["cv_predict"]])) plain_margins(x[["cv_predict"]]$pred),
    models = x[["cv_predict"]]$models
  )
}
