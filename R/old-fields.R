# The fields that models and cross-validations had in XGBoost 1.7. See R/old-arguments.R.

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
