#' Look at a model
#'
#' `print()` says what a model from [histboost()] is, with its held-out score if folds chose its rounds. For any model,
#' `summary()` adds its size, scores and most important features. To draw it, see [plot()][plot.histboost_booster].
#'
#' @param x,object A model.
#' @param newdata Labelled rows to score the model on: a data frame for a model from a formula; `list(x = , y = )`, with
#'   any `weights` and `base_margin`; or an [xgb.DMatrix()]. The metrics are the model's own and the usual ones for its
#'   response. Beside them are those of the constant that suits these rows best, on top of any offset. A data frame is
#'   read as an `eval_set` is, so its columns give the `weights` that they gave in training.
#' @param times For a survival model, the times at which to add the Brier score of its curves on `newdata`. That is
#'   their mean squared error, in which the subjects whose outcome is known are weighted by the inverse of their chance
#'   of not being censored. Its constant is Kaplan and Meier's estimate. A subject with several periods is scored by the
#'   curve of its first, since its later covariates were not known in advance.
#' @param ... Not used.
#' @return `summary()` gives a list of `objective`, `booster`, `rounds`, `best_round`, `features`, `classes`, `trees`,
#'   `leaves`, `scores` (sets x metrics, at the round that predicts), `newdata_scores` (`model` and `constant` x
#'   metrics) and `importance`. `print()` returns `x` invisibly.
#' @references
#' Graf, Schmoor, Sauerbrei and Schumacher (1999). Assessment and comparison of prognostic classification schemes for
#' survival data. *Statistics in Medicine* 18. This is the Brier score.
#' @examples
#' model <- histboost(Species ~ ., iris, eval_set = 0.3, early_stopping_rounds = 5, print_every_n = 10)
#' model
#' summary(model)
#' summary(histboost(mpg ~ ., mtcars[1:24, ]), mtcars[25:32, ])
#' plot(model)
#' @aliases print.xgboost
#' @export
print.histboost <- function(x, ...) {
  state <- check_format(x, "x")$state
  writeLines(c(
    if (is_called_as_xgboost(attr(x, "call"))) "XGBoost model object" else "histboost model",
    describe_fit(x),
    paste("Number of iterations:", state$rounds),
    sprintf("Best iteration: %d", state$best_round),
    if (!is.null(state[["held_out"]])) describe_score(state$held_out),
    paste("Number of features:", state$schema$width),
    describe_outputs(state)
  ))
  invisible(x)
}

# Scripts for XGBoost may look for its heading.
is_called_as_xgboost <- function(call) is.null(call) || !identical(rlang::call_name(call), "histboost")

describe_fit <- function(model) {
  call <- attr(model, "call")
  call_lines <- if (!is.null(call)) c("Call:", paste0("  ", deparse(call, nlines = 8)))
  c(call_lines, paste("Objective:", model$state$params$objective))
}

describe_outputs <- function(state) {
  response <- state$response
  listed <- function(title, items) paste0(title, ": ", toString(c(utils::head(items, 5), if (length(items) > 5) "...")))
  if (!is.null(response$levels)) return(listed("Classes", response$levels))
  if (predicts(state$params$objective, "distribution")) return(listed("Parameters", margin_names(state)))
  levels <- output_levels(state$params$objective, state$params)
  if (!is.null(levels)) {
    kind <- spec_of(state$params$objective)$predicts
    return(listed(paste0("Prediction ", kind, if (length(levels) > 1) "s"), levels_text(levels)))
  }
  if (!is.null(response$names)) return(listed("Prediction targets", response$names))
  if (length(state$start) > 1) paste("Number of prediction targets:", length(state$start))
}

#' @rdname print.histboost
#' @export
summary.histboost_booster <- function(object, newdata = NULL, ..., times = NULL) {
  state <- check_format(object, "object")$state
  summary <- list(
    objective = state$params$objective, booster = state$params$booster, rounds = state$rounds,
    best_round = state$best_round, features = state$schema$width, classes = state$response$levels,
    trees = length(state$forest$size), leaves = sum(state$forest$left < 0L),
    scores = logged_scores(attr(object, "evaluation_log"), state$best_round %||% state$rounds),
    importance = xgb.importance(object)
  )
  if (!is.null(state$blend)) summary[c("scores", "blend")] <- list(NULL, describe_blend(state))
  if (is.null(state$blend) && !is.null(state[["held_out"]])) summary$held_out <- describe_score(state$held_out)
  summary$newdata_scores <- if (!is.null(newdata)) {
    tryCatch(score_model(object, newdata), histboost_error = function(fault) {
      caution("{.arg newdata} is not scored.", x = "{conditionMessage(fault)}")
      NULL
    })
  }
  if (!is.null(times)) summary$newdata_scores <- cbind(summary$newdata_scores, brier_scores(object, newdata, times))
  structure(summary, class = "histboost_summary", package = topenv())
}

#' @export
print.histboost_summary <- function(x, ...) {
  writeLines(c(
    cli::format_inline("A {x$booster} model for {x$objective}, on {x$features} feature{?s}"),
    if (!is.null(x$classes)) paste("Classes:", toString(x$classes, width = 70)),
    paste0("Rounds: ", x$rounds, sprintf(", of which the first %d predict", x$best_round)),
    if (x$trees > 0) sprintf("Trees: %d, with %.1f leaves on average", x$trees, x$leaves / x$trees),
    x$blend, x$held_out
  ))
  if (!is.null(x$scores)) {
    cat("\nScores at round ", x$best_round %||% x$rounds, ":\n", sep = "")
    print(x$scores, digits = 4)
  }
  if (!is.null(x$newdata_scores)) {
    cat("\nScores on the new data:\n")
    print(x$newdata_scores, digits = 4)
  }
  if (nrow(x$importance) > 0) {
    cat("\nMost important features:\n")
    top <- as.data.frame(utils::head(x$importance, 10))
    print(rapply(top, if (x$trees > 0) round else signif, "numeric", how = "replace", digits = 3), row.names = FALSE)
  }
  invisible(x)
}

logged_scores <- function(log, round) {
  if (!round %in% log$iter) return(NULL)
  curves <- curves_of(log)
  values <- vapply(as.list(log)[curves$column], `[[`, 0, match(round, log$iter))
  tapply(values, list(factor(curves$set, unique(curves$set)), factor(curves$metric, unique(curves$metric))), sum)
}

#' Train a model again with other arguments
#'
#' `update()` repeats the call that made a model, with some changes, as it does for [lm()]. It starts afresh: to add
#' rounds to a model, give it to [xgb.train()] as `xgb_model`.
#'
#' Data that was given by value, as by [do.call()], is not saved with a model. After [readRDS()], give it again.
#'
#' A model does not keep its training rows, so `residuals()` is an error. Use [predict()] on the data. So is `fitted()`,
#' unless folds chose the model's rounds. It then gives their [held-out predictions][print.autoboost].
#'
#' @param object A model from [histboost()] or [xgb.train()]. One from [xgb.load()] has no call to repeat.
#' @param formula. Changes to the model's formula, as for [update.formula()].
#' @param ... Arguments to add or change, by name. `NULL` removes one.
#' @param evaluate Whether to train, or only to return the call.
#' @return The new model, or its call.
#' @examples
#' model <- histboost(mpg ~ ., mtcars, nrounds = 5)
#' update(model, . ~ . - wt, nrounds = 10)
#' @export
update.histboost_booster <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name_linter.
  call <- getCall(object) %||% fail("{.arg object} has no call to repeat. A model's file does not keep it.")
  env <- parent.frame()
  changes <- as.list(substitute(list(...)))[-1]
  if (!rlang::is_named2(changes)) fail("Each argument to change must have a name.")
  if (!missing(formula.)) {
    old <- call[["formula"]] %||% fail("{.arg object} was not made from a formula.")
    old <- stats::as.formula(eval(old, env), env)
    call$formula <- update_formula(old, formula., columns_of_dot(object$state, call, env))
  }
  call <- as.call(c(as.list(call)[!rlang::names2(call) %in% names(changes)], drop_nulls(changes)))
  if (check_flag(evaluate, "evaluate")) eval(call, env) else call
}

# The columns that a `.` in the model's formula stood for. If its data is gone, those that became features.
columns_of_dot <- function(state, call, env) {
  data <- attempt(formula_data(eval(call[["data"]], env), "data"))
  if (is.null(data)) return(intersect(names(state$formula$features), state$formula$inputs))
  as.character(dot_columns(data, stats::as.formula(eval(call[["formula"]], env))[[2]]))
}

#' @export
getCall.histboost_booster <- function(x, ...) attr(x, "call", exact = TRUE)

#' @rdname update.histboost_booster
#' @export
fitted.histboost_booster <- function(object, ...) {
  # caret, which adds this field, takes NULL as its cue to predict the rows that it has kept.
  if (!is.null(object[["problemType"]])) return(NULL)
  is_from_file <- !is.null(object$state[["held_out"]]) && is.null(object$state$held_out[["margins"]])
  fail(
    "A model does not keep its training rows.", i = "Give them to {.fn predict}.",
    i = if (is_from_file) "Its held-out predictions are not in its file, which holds no value for each row.
                           {.fn saveRDS} keeps them."
  )
}

#' @rdname update.histboost_booster
#' @export
residuals.histboost_booster <- fitted.histboost_booster
