#' Methods for vip, DALEX and shapviz
#'
#' These packages take a model from [histboost()] or [xgb.train()] as it is.
#'
#' * `vip::vi()` and `vip::vip()` rank the features by `type`: `"gain"`, `"cover"` or `"frequency"`, over all the trees
#'   or some `trees`, as in [xgb.importance()]. A linear model's are ranked by the size of their coefficients.
#' * `DALEX::explain()` needs no `predict_function`. With two classes it explains the probability of the model's second,
#'   unless `predict_function_target_column` names the other.
#' * `shapviz::shapviz(model, X_pred, X = X_pred, which_class = NULL, collapse = NULL, interactions = FALSE)` computes
#'   the SHAP values of the table `X_pred`, whose values are shown from `X`. Further arguments go to
#'   [predict.histboost_booster()]. With several outputs and no `which_class` it gives an `mshapviz`. A formula's terms,
#'   such as `log(x)`, are the features. The values and the baseline add up to the margin without any offset.
#'
#' @examples
#' model <- histboost(iris[-1], iris$Sepal.Length, nrounds = 20)
#' if (requireNamespace("vip", quietly = TRUE)) vip::vi(model)
#' if (requireNamespace("DALEX", quietly = TRUE)) {
#'   DALEX::model_performance(DALEX::explain(model, iris[-1], iris$Sepal.Length, verbose = FALSE))
#' }
#' @name histboost_explainers
NULL

# nolint start: object_name_linter. The generics and their arguments are named by other packages.

#' @exportS3Method vip::vi_model
vi_model.histboost_booster <- function(object, type = "gain", trees = NULL, ...) {
  refuse_dots(...)
  measures <- c(gain = "Gain", cover = "Cover", frequency = "Frequency")
  scores <- importance_of(object, measures[[check_choice(type, "type", names(measures))]], trees)
  table <- tibble::tibble(Variable = names(scores), Importance = unname(scores))
  structure(table, type = if (is_linear(object$state)) "weight" else type, class = c("vi", class(table)))
}

#' @exportS3Method DALEX::yhat
yhat.histboost_booster <- function(X.model, newdata, ...) {
  values <- predict(X.model, newdata, ...)
  column <- attr(X.model, "predict_function_target_column")
  if (is.null(column)) return(name_outputs(values, X.model))
  if (!is.null(X.model$state$response$levels)) return(class_chances(values, X.model)[, column])
  if (is_classifier(X.model) && !is.matrix(values)) values <- cbind(`0` = 1 - values, `1` = values)
  as.matrix(name_outputs(values, X.model))[, column]
}

#' @exportS3Method DALEX::model_info
model_info.histboost_booster <- function(model, is_multiclass = FALSE, ...) {
  type <- if (!is_classifier(model)) "regression" else if (isTRUE(is_multiclass)) "multiclass" else "classification"
  version <- as.character(utils::packageVersion("histboost"))
  structure(list(package = "histboost", ver = version, type = type), class = "model_info")
}

#' @exportS3Method shapviz::shapviz
shapviz.histboost_booster <- function(object, X_pred, X = X_pred, which_class = NULL, collapse = NULL,
                                      interactions = FALSE, ...) {
  if (inherits(X, "xgb.DMatrix")) fail("{.arg X} must be a table of the values to show, not an {.cls xgb.DMatrix}.")
  outputs <- shap_by_output(object, X_pred, which_class, interactions, ...)
  shown <- shown_values(X, X_pred, object$state)
  made <- lapply(outputs, function(output) {
    shapviz::shapviz(output$values, X = shown, baseline = output$baseline, collapse = collapse, S_inter = output$pairs)
  })
  if (length(made) == 1) made[[1]] else shapviz::mshapviz(made)
}

# nolint end

is_classifier <- function(model) is_for(model$state$params$objective, "classification")

# Outputs with no label are named by their numbers, counted from 0 as classes are.
output_labels <- function(model) {
  state <- model$state
  if (predicts(state$params$objective, "distribution")) return(margin_names(state))
  state$response[["names"]] %||% as.character(seq_along(state$start) - 1)
}

# They differ for ordered classes, whose margins are a score and cut points.
margin_labels <- function(model) margin_names(model$state) %||% output_labels(model)

name_outputs <- function(values, model) if (is.matrix(values)) `colnames<-`(values, output_labels(model)) else values

# The table to show, with any features that it lacks because a formula computes them or a matrix column holds them.
shown_values <- function(shown, newdata, state) {
  if (!is.data.frame(shown)) shown <- as.matrix(shown)
  if (is.null(colnames(shown)) && ncol(shown) == state$schema$width) colnames(shown) <- shown_names(state$schema)
  shown <- with_flat_columns(as.data.frame(shown))
  names(shown) <- names_for(state$schema, names(shown))
  added <- setdiff(state$schema$names, names(shown))
  if (length(added) == 0 || is.null(state$formula) || inherits(newdata, c("xgb.DMatrix", "Matrix"))) return(shown)
  features <- as.data.frame(with_formula_features(newdata, state))
  replace(shown, added, lapply(features[added], drop))
}

# The `features` of some rows, their `offset` as rows x outputs or NULL, and a function to `predict` them with an offset
# of zero. The intercept among SHAP values is then the same in every row.
without_offset <- function(model, newdata, base_margin) {
  rows <- apply_formula(model$state, newdata, base_margin)
  offset <- if (!is.null(rows$base_margin)) as.matrix(rows$base_margin)
  zeros <- if (!is.null(offset)) array(0, dim(offset))
  if (is_for_first_output(offset, model$state$params$objective)) {
    offset <- spread_offset(offset, length(model$state$start), model$state$params$objective)
  }
  model$state <- changed_copy(model$state, formula = NULL)
  explain <- function(...) predict.histboost_booster(model, rows$newdata, strict_shape = TRUE, base_margin = zeros, ...)
  list(features = rows$newdata, offset = offset, predict = explain)
}

# For each output that is wanted, its SHAP `values`, its `baseline`, and the interactions of `pairs` or NULL.
shap_by_output <- function(model, newdata, which_class, interactions, ..., base_margin = NULL) {
  if (nrow(newdata) == 0) fail("{.arg X_pred} has no rows.")
  explain <- without_offset(model, newdata, base_margin)$predict
  values <- explain(predcontrib = TRUE, ...)
  pairs <- if (check_flag(interactions, "interactions")) explain(predinteraction = TRUE, ...)
  outputs <- stats::setNames(seq_len(ncol(values)), margin_labels(model))
  if (is_ordinal(model$state$params$objective)) outputs <- outputs[1] # cut points owe nothing to any feature
  if (!is.null(which_class) && !is_ordinal(model$state$params$objective)) {
    outputs <- outputs[check_number(which_class, "which_class", 1, ncol(values), whole = TRUE)]
  }
  bias <- dim(values)[[3]]
  baselines <- values[1, , bias]
  # A matrix's own base margin cannot be set aside beforehand.
  if (inherits(newdata, "xgb.DMatrix")) baselines <- baselines - c(take_rows(newdata$state$info$base_margin, 1) %||% 0)
  names <- dimnames(values)[[3]][-bias] %||% shown_names(model$state$schema)
  drop_output <- function(x) array(x, dim(x)[-2], c(list(rownames(x)), rep(list(names), length(dim(x)) - 2)))
  lapply(outputs, function(k) {
    list(
      values = drop_output(values[, k, -bias, drop = FALSE]), baseline = baselines[[k]],
      pairs = if (!is.null(pairs)) drop_output(pairs[, k, -bias, -bias, drop = FALSE])
    )
  })
}
