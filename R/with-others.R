# What parsnip, caret and mlr3 share. Each of them takes the first of two classes as the event, where histboost() takes
# the second, and each expects set.seed() to govern a fit.

# `offsets` names the columns of `x` that are offsets, not features. `engine` is "histboost" or "autoboost".
fit_for_framework <- function(x, y, weights, arguments, event_level = "first", offsets = NULL, engine = "histboost") {
  if (nlevels(y) == 2 && event_level == "first") y <- factor(y, rev(levels(y)))
  arguments <- drop_nulls(arguments)
  is_short <- names(arguments) %in% names(framework_spellings)
  names(arguments)[is_short] <- framework_spellings[names(arguments)[is_short]]
  if (is.null(arguments[["seed"]])) arguments$seed <- sample.int(.Machine$integer.max, 1)
  # The data go in by name, so that the model's call does not hold them.
  data <- list2env(arguments[intersect(c("offset", if (is.list(arguments$eval_set)) "eval_set"), names(arguments))])
  arguments[names(data)] <- lapply(names(data), as.name)
  fit <- function() eval(rlang::expr((!!as.name(engine))(x, y, weights = weights, !!!arguments)), data)
  if (length(offsets) > 0) {
    x$.outcome <- y
    terms <- sprintf("- %1$s + offset(%1$s)", vapply(lapply(offsets, as.name), code_text, ""))
    formula <- stats::as.formula(paste(".outcome ~ .", paste(terms, collapse = " ")))
    arguments$weights <- str2lang(".env$weights") # and not a column of that name
    fit <- function() eval(rlang::expr((!!as.name(engine))(formula, x, !!!arguments)), data)
  }
  if (is.null(arguments[["eval_set"]]) || !is.null(arguments[["verbosity"]])) return(fit())
  # histboost() prints the scores of an `eval_set`, and `verbosity = 0` would hide its warnings along with them.
  arguments$monitor_training <- arguments[["monitor_training"]] %||% FALSE
  utils::capture.output(model <- suppressMessages(fit(), classes = "histboost_message"))
  model
}

# The frameworks' own XGBoost models use these names, which histboost() takes only with a warning.
framework_spellings <- c(
  eta = "learning_rate", gamma = "min_split_loss", lambda = "reg_lambda", alpha = "reg_alpha", nthread = "nthreads"
)

# The columns of by_class() in another order.
class_chances <- function(chances, model, levels = model$state$response$levels) {
  `rownames<-`(by_class(chances, model$state)[, as.character(levels), drop = FALSE], NULL)
}

# The range of rounds that predicts as a fit of only `rounds` would, so that one fit serves a whole grid of them.
submodel_range <- function(model, rounds, arg) {
  state <- model$state
  has_stopped <- isTRUE(attr(model, "early_stop")$stopped_by_max_rounds)
  rounds <- check_number(rounds, arg, from = 1, to = if (has_stopped) Inf else state$rounds, whole = TRUE)
  if (rounds >= state$rounds) return(NULL)
  if (state$params$booster == "dart") {
    caution("Later rounds of {.val dart} reweight earlier trees, so its first rounds differ from a shorter fit.")
  }
  if (is.null(state$best_round)) return(c(1, rounds))
  log <- attr(model, "evaluation_log")
  scores <- log[[ncol(log)]]
  if (scores[[state$best_round]] < max(scores)) scores <- -scores
  c(1, which.max(scores[seq_len(rounds)]))
}

# A named score for every feature, highest first. A linear model's is the size of its coefficients, whatever `measure`.
importance_of <- function(model, measure = "Gain", trees = NULL) {
  state <- check_booster(model, "model")$state
  scores <- stats::setNames(numeric(state$schema$width), shown_names(state$schema))
  if (is_linear(state)) {
    scores[] <- rowSums(abs(state$coefficients))[seq_along(scores)]
  } else {
    found <- feature_scores(state, trees)
    scores[found$Feature] <- found[[measure]]
  }
  sort(scores, decreasing = TRUE)
}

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
#'   [predict.histboost_booster()]. With several outputs and no `which_class` it gives an `mshapviz`.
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
  shown <- if (is.data.frame(X)) X else as.matrix(X)
  made <- lapply(shap_by_output(object, X_pred, which_class, interactions, ...), function(output) {
    shapviz::shapviz(output$values, X = shown, baseline = output$baseline, collapse = collapse, S_inter = output$pairs)
  })
  if (length(made) == 1) made[[1]] else shapviz::mshapviz(made)
}

# nolint end

is_classifier <- function(model) grepl("^(binary|multi):", model$state$params$objective)

# Outputs with no label are named by their numbers, counted from 0 as classes are.
output_labels <- function(model) model$state$response[["names"]] %||% as.character(seq_along(model$state$start) - 1)

name_outputs <- function(values, model) if (is.matrix(values)) `colnames<-`(values, output_labels(model)) else values

# For each output that is wanted, its SHAP `values`, its `baseline`, and the interactions of `pairs` or NULL.
shap_by_output <- function(model, newdata, which_class, interactions, ...) {
  if (nrow(newdata) == 0) fail("{.arg X_pred} has no rows.")
  explain <- function(...) predict.histboost_booster(model, newdata, strict_shape = TRUE, ...)
  values <- explain(predcontrib = TRUE, ...)
  pairs <- if (check_flag(interactions, "interactions")) explain(predinteraction = TRUE, ...)
  outputs <- stats::setNames(seq_len(ncol(values)), output_labels(model))
  if (!is.null(which_class)) outputs <- outputs[check_number(which_class, "which_class", 1, ncol(values), whole = TRUE)]
  bias <- dim(values)[[3]]
  drop_output <- function(x) array(x, dim(x)[-2], dimnames(x)[-2])
  lapply(outputs, function(k) {
    list(
      values = drop_output(values[, k, -bias, drop = FALSE]), baseline = values[[1, k, bias]],
      pairs = if (!is.null(pairs)) drop_output(pairs[, k, -bias, -bias, drop = FALSE])
    )
  })
}
