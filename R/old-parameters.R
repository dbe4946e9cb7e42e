# Parameters and fields of earlier versions of XGBoost. See R/old-arguments.R.

# For each name, a function from its value to the parameters that stand for it now. Most only tuned XGBoost's internals.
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

#' @export
`$.histboost_booster` <- function(x, name) .subset2(x, name) %||% old_model_field(x, name)

old_model_field <- function(model, name) {
  state <- .subset2(model, "state")
  switch(name,
    best_iteration = state$best_round,
    best_ntreelimit = if (!is.null(state$best_round)) state$best_round * state$params$num_parallel_tree,
    best_score = state$attributes[["best_score"]],
    niter = state$rounds,
    nfeatures = state$schema$width,
    feature_names = state$schema$names,
    evaluation_log = ,
    params = ,
    call = attr(model, name, exact = TRUE)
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
