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

# Sets the arguments of the calling function that `dots` has under old names, as if they had been given. Returns those
# of `dots` that are to be `kept`, and complains of the rest.
accept_dots <- function(dots, kept = character(), env = parent.frame(), complain = deprecate) {
  if (length(dots) == 0) return(invisible(list()))
  formals <- setdiff(names(formals(rlang::frame_fn(env))), "...")
  spellings <- chartr(".", "_", names(dots))
  current <- ifelse(spellings %in% formals, spellings, renamed_arguments[spellings])
  is_renamed <- current %in% formals
  for (i in which(is_renamed)) {
    is_given <- !eval(call("missing", current[[i]]), env)
    if (is_given) fail("Passed both {.arg {current[[i]]}} and {.arg {names(dots)[[i]]}}.")
    deprecate("Parameter '{names(dots)[[i]]}' has been renamed to '{current[[i]]}'.")
    assign(current[[i]], dots[[i]], env)
  }
  is_kept <- !is_renamed & spellings %in% kept
  complain_of_unknown(names(dots)[!is_renamed & !is_kept], c(formals, kept), complain)
  invisible(stats::setNames(dots, spellings)[is_kept])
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

# For xgb.train() and xgb.cv(), whose `params` it adds to.
accept_training_arguments <- function(dots, kept = character(), env = parent.frame()) {
  dots <- accept_dots(dots, c(kept, any_parameter()), env)
  loose <- dots[!names(dots) %in% kept]
  if (length(loose) > 0) {
    twice <- intersect(names(loose), chartr(".", "_", names(env$params)))
    if (length(twice) > 0) fail("Passed {.arg {twice}} both as {?an argument/arguments} and in {.arg params}.")
    deprecate("Passed invalid function arguments: {names(loose)}. These should be passed as a list to {.arg params}.")
    env$params <- c(env$params, loose)
  }
  invisible(dots[names(dots) %in% kept])
}

accept_cv_arguments <- function(dots, env = parent.frame()) {
  old <- accept_training_arguments(dots, c("label", "missing"), env)
  if (length(old) == 0) return(invisible())
  deprecate("{.arg {names(old)}} {?has/have} been removed from this function. Give {.fn xgb.DMatrix} {?it/them}.")
  if (!inherits(env$data, "xgb.DMatrix")) {
    env$data <- xgb.DMatrix(env$data, label = old[["label"]], missing = old[["missing"]])
  } else {
    caution("{.arg {names(old)}} {?is/are} ignored, since {.arg data} has its own.")
  }
}

accept_matrix_arguments <- function(dots, env = parent.frame()) {
  info <- accept_dots(dots, "info", env)[["info"]]
  if (length(info) == 0) return(invisible())
  deprecate("Passed invalid argument 'info'. Its entries should be passed as direct arguments.")
  if (!is.list(info) || !rlang::is_named(info)) fail("{.arg info} must be a named list, not {describe(info)}.")
  for (field in names(info)) {
    if (!is.null(env[[check_choice(field, "info", info_fields)]])) fail("Passed {.arg {field}} twice.")
    assign(field, info[[field]], env)
  }
}

# For predict() on any model: the arguments of XGBoost 1.7, and those of predict.histboost(). `current` has the others.
predict_with_dots <- function(object, newdata, current, dots, env = parent.frame()) {
  # Other packages pass their own arguments to any predict(), so even strict mode only warns of them.
  kept <- c("ntreelimit", "reshape", "type", "iteration_range", "interval", "level", "times")
  dots <- accept_dots(dots, kept, env, complain = caution)
  ranges <- list(current$iterationrange, dots[["iteration_range"]], rounds_of_limit(dots[["ntreelimit"]], object$state))
  if (sum(lengths(ranges) > 0) > 1) fail("The rounds to use are given twice, under two names.")
  calibrated <- predict_calibrated(object, newdata, dots, current$base_margin, unlist(ranges))
  if (!is.null(calibrated)) return(calibrated)
  current$iterationrange <- NULL
  values <- if (is.null(dots[["type"]])) {
    rlang::exec(predict.histboost_booster, object, newdata, iterationrange = unlist(ranges), !!!current)
  } else {
    given <- Filter(Negate(isFALSE), current[names(current) != "base_margin"])
    rlang::exec(predict_type, object, newdata, dots[["type"]], current$base_margin, unlist(ranges), !!!given)
  }
  if (is.null(dots[["reshape"]])) return(values)
  deprecate("{.arg reshape} has been removed from this function. Without it, several outputs come as a matrix.")
  is_shaped <- any(unlist(current[c("predleaf", "predcontrib", "predinteraction", "strict_shape")]))
  if (check_flag(dots[["reshape"]], "reshape") || is_shaped || !is.matrix(values)) values else as.vector(t(values))
}

rounds_of_limit <- function(limit, model) {
  if (is.null(limit)) return(NULL)
  deprecate("Parameter 'ntreelimit' has been renamed to 'iterationrange'.")
  if (length(limit) == 2 || identical(limit, "all")) return(limit)
  trees <- check_number(limit, "ntreelimit", from = 0, whole = TRUE)
  if (trees == 0 || model$params$booster == "gblinear") return("all")
  c(1, min(max(trees %/% model$params$num_parallel_tree, 1), model$rounds))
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
  old <- intersect(names(params), names(old_parameters))
  implied <- do.call(c, unname(Map(function(translate, value) translate(value), old_parameters[old], params[old])))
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

# For old calls of xgboost(). Returns the further `params`, and any `missing` and `maximize`.
accept_front_arguments <- function(dots, env = parent.frame()) {
  removed <- intersect(names(dots), c("params", "missing", "maximize"))
  if (length(removed) > 0) deprecate("{.arg {removed}} {?has/have} been removed, but still count{?s/}.")
  dots <- c(dots[names(dots) != "params"], dots[["params"]])
  # In `params` they have their present names, so they get no warning.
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
