#' Train a model again with other arguments
#'
#' `update()` repeats the call that made a model, with some changes, as it does for [lm()]. It starts afresh: to add
#' rounds to a model, give it to [xgb.train()] as `xgb_model`.
#'
#' A model does not keep its training rows, so `fitted()` and `residuals()` are errors. Use [predict()] on the data.
#'
#' @param object A model from [histboost()] or [xgb.train()]. One from [xgb.load()] has no call to repeat.
#' @param formula. Changes to the model's formula, as for [update.formula()].
#' @param ... Arguments to add or change, by name. `NULL` removes one.
#' @param evaluate Whether to train, or only to return the call.
#' @return The new model, or its call.
#' @examples
#' model <- histboost(mpg ~ ., mtcars, nrounds = 5)
#' update(model, . ~ . - wt, nrounds = 10)
#' @importFrom stats update
#' @export
update.histboost_booster <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name_linter.
  call <- getCall(object) %||% fail("{.arg object} has no call to repeat. A model's file does not keep it.")
  env <- parent.frame()
  changes <- as.list(substitute(list(...)))[-1]
  if (!rlang::is_named2(changes)) fail("Each argument to change must have a name.")
  if (!missing(formula.)) {
    old <- call[["formula"]] %||% fail("{.arg object} was not made from a formula.")
    call$formula <- update(stats::formula(stats::terms(eval(old, env), data = eval(call[["data"]], env))), formula.)
  }
  call <- as.call(c(as.list(call)[!rlang::names2(call) %in% names(changes)], drop_nulls(changes)))
  if (check_flag(evaluate, "evaluate")) eval(call, env) else call
}

#' @importFrom stats getCall
#' @export
getCall.histboost_booster <- function(x, ...) attr(x, "call", exact = TRUE)

#' @rdname update.histboost_booster
#' @importFrom stats fitted
#' @export
fitted.histboost_booster <- function(object, ...) {
  # caret, which adds this field, takes NULL as its cue to predict the rows that it has kept.
  if (!is.null(object[["problemType"]])) return(NULL)
  fail("A model does not keep its training rows.", i = "Give them to {.fn predict}.")
}

#' @rdname update.histboost_booster
#' @importFrom stats residuals
#' @export
residuals.histboost_booster <- fitted.histboost_booster
