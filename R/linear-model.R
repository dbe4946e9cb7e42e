#' The linear booster and its coefficients
#'
#' With `booster = "gblinear"`, [xgb.train()] fits a generalised linear model with an elastic net penalty. A round
#' computes the objective's gradients once, and then takes a Newton step, shrunk by `eta`, for the intercept and for
#' each coefficient that `feature_selector` picks. `coef()` gives the result.
#'
#' @section Training:
#' The rounds converge to the minimum of the weighted mean loss plus `lambda / 2 * sum(b^2) + alpha * sum(abs(b))`,
#' where `b` leaves out the intercept. Columns are neither centred nor scaled, and centred ones converge sooner. A
#' missing value adds nothing to a margin, as a zero does. Factors and infinite values are refused. Training runs on the
#' CPU, from an [xgb.DMatrix()].
#'
#' Each step sees the effect of all those before it, on any number of threads. So `updater = "shotgun"` and
#' `"coord_descent"` give the same model, which is XGBoost's on one thread, except that a `base_score` with a value
#' for each output is honoured. Three rules are kept for the sake of that likeness:
#' * With no `base_score`, every class or target starts at the score estimated for the first.
#' * `greedy` and `thrifty` take at most one step fewer in a round than there are columns, but at least one.
#' * A coefficient takes no step while the sum of its column's squares, weighted by the hessians, is below 1e-5. Scale
#'   up a column of very small numbers.
#'
#' @section Prediction:
#' The model holds one set of coefficients: those of the last round, or after early stopping those of the best. So it
#' cannot be sliced, and [predict()] refuses `predleaf` and an `iterationrange` that does not start at 1. `predcontrib`
#' gives each value times its coefficient, and `predinteraction` has the same on its diagonal and zeros elsewhere.
#'
#' @param object A model from [xgb.train()] with `booster = "gblinear"`.
#' @param ... Must be empty.
#' @return A named vector with the intercept first, or for several outputs a matrix with such a column for each. The
#'   intercept includes the starting margin, so `cbind(1, x) %*% coef(object)` gives the margins.
#' @examples
#' x <- scale(mtcars[c("wt", "hp")])
#' model <- xgb.train(list(booster = "gblinear"), xgb.DMatrix(x, label = mtcars$mpg), 100)
#' coef(model)
#' coef(lm(mtcars$mpg ~ x))
#' @aliases coef.xgb.Booster gblinear
#' @importFrom stats coef
#' @export
coef.histboost_booster <- function(object, ...) {
  refuse_dots(...)
  state <- check_format(object, "object")$state
  if (!is_linear(state)) {
    fail("Only a linear model has coefficients, but the booster of {.arg object} is {.val {state$params$booster}}.")
  }
  features <- seq_len(state$schema$width)
  values <- rbind(state$coefficients[-features, ] + state$start, state$coefficients[features, , drop = FALSE])
  rownames(values) <- c("(Intercept)", state$schema$names %||% paste0("V", features))
  colnames(values) <- state$response$names
  if (ncol(values) == 1) values[, 1] else values
}

# XGBoost ignores where the range ends, so scripts that give an end must go on working.
check_linear_range <- function(model, range) {
  if (range[[1]] != 1) fail("{.arg iterationrange} must start at 1 for a linear model, which keeps no earlier rounds.")
  held <- model$best_round %||% model$rounds
  if (range[[2]] != held) {
    caution("{.arg iterationrange} has no effect: a linear model has only the coefficients of round {held}.")
  }
}
