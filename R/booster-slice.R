#' Count, take and copy a model's rounds
#'
#' @param model,x,obj1,obj2 Models from [xgb.train()].
#' @param start,end,step The rounds to take, as `seq(start, end, step)` gives them.
#' @param i The rounds to take, counted from 1.
#' @return `xgb.get.num.boosted.rounds()` gives a number. A slice is a new model with the same starting score, and
#'   without the evaluation log or a best round. A copy is a model that can be changed in place without changing the
#'   first, and `xgb.is.same.Booster()` says whether changing one would change the other.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 10)
#' xgb.get.num.boosted.rounds(model[1:3])
#' xgb.is.same.Booster(model, xgb.copy.Booster(model))
#' @export
xgb.slice.Booster <- function(model, start, end = xgb.get.num.boosted.rounds(model), step = 1L) {
  rounds <- xgb.get.num.boosted.rounds(model)
  start <- check_number(start, "start", from = 1, to = rounds, whole = TRUE)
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
  fields <- as.list(state)
  fields$forest <- take_trees(state$forest, trees_of_rounds(state, rounds))
  fields$rounds <- length(rounds)
  fields[c("best_round", "compiled")] <- NULL
  fields$attributes$best_score <- NULL
  new_booster(fields)
}

#' @rdname xgb.slice.Booster
#' @export
xgb.get.num.boosted.rounds <- function(model) check_booster(model, "model")$state$rounds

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
