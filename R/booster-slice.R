#' Count, take and copy a model's rounds
#'
#' As in XGBoost, `length()` of a model is its number of rounds, and `[` takes rounds. The model is still a list that
#' takes new fields; `as.list()` gives those.
#'
#' @param model,x,obj1,obj2 Models from [xgb.train()].
#' @param start,end,step The rounds to take, as `seq(start, end, step)` gives them. An `end` of 0 is the last.
#' @param i The rounds to take, counted from 1.
#' @param ... Not used.
#' @return `xgb.get.num.boosted.rounds()` gives a number. A slice is a new model with the same starting score, and
#'   without the evaluation log or a best round. A linear model cannot be sliced. A copy is a model that can be changed
#'   in place without changing the first, and `xgb.is.same.Booster()` says whether changing one would change the
#'   other.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 10)
#' xgb.get.num.boosted.rounds(model[1:3])
#' length(xgb.slice.Booster(model, start = 2, end = 10, step = 2))
#' xgb.is.same.Booster(model, xgb.copy.Booster(model))
#' @export
xgb.slice.Booster <- function(model, start, end = xgb.get.num.boosted.rounds(model), step = 1L) {
  rounds <- xgb.get.num.boosted.rounds(model)
  start <- check_number(start, "start", from = 1, to = rounds, whole = TRUE)
  if (is.numeric(end) && identical(as.double(end), 0)) end <- rounds
  end <- check_number(end, "end", from = start, to = rounds, whole = TRUE)
  take_rounds(model$state, seq(start, end, check_number(step, "step", from = 1, whole = TRUE)))
}

#' @rdname xgb.slice.Booster
#' @export
`[.histboost_booster` <- function(x, i) {
  if (missing(i)) return(xgb.copy.Booster(x))
  if (!is.numeric(i)) return(unclass(x)[i]) # the list's own fields
  rounds <- xgb.get.num.boosted.rounds(x)
  if (!all(i %in% seq_len(rounds))) fail("{.arg i} must be rounds from 1 to {rounds}.")
  take_rounds(x$state, i)
}

take_rounds <- function(state, rounds) {
  if (is_linear(state)) fail("A linear model cannot be sliced: it has one set of coefficients.")
  slice <- new_booster(as.list(state))
  keep_rounds(slice$state, rounds)
  mark_best(slice$state, NULL, NULL)
  slice
}

keep_rounds <- function(state, rounds) {
  if (!is_linear(state)) state$forest <- take_trees(state, trees_of_rounds(state, rounds))
  state$rounds <- length(rounds)
  state$compiled <- NULL
}

#' @rdname xgb.slice.Booster
#' @export
xgb.get.num.boosted.rounds <- function(model) check_booster(model, "model")$state$rounds

#' @rdname xgb.slice.Booster
#' @aliases length.xgb.Booster
#' @export
length.histboost_booster <- function(x) {
  # R asks for the length in many places, where a damaged model should not be an error.
  (if (is.environment(x$state)) x$state$rounds) %||% 0L
}

#' @rdname xgb.slice.Booster
#' @export
as.list.histboost_booster <- function(x, ...) unclass(x)[names(x)]

# The default method would take the rounds for fields.
#' @importFrom utils str
#' @export
str.histboost_booster <- function(object, ...) {
  cat("Class 'xgb.Booster' of ", length(object), " rounds: ", sep = "")
  str(unclass(object), ...)
}

#' @rdname xgb.slice.Booster
#' @export
xgb.copy.Booster <- function(model) {
  model$state <- rlang::env_clone(check_booster(model, "model")$state)
  model
}

#' @rdname xgb.slice.Booster
#' @export
xgb.is.same.Booster <- function(obj1, obj2) {
  identical(check_booster(obj1, "obj1")$state, check_booster(obj2, "obj2")$state)
}
