# A model is plain data in an environment in a list. The environment lets it be changed in place, as XGBoost's models
# can be, and the list lets other packages add fields. See docs/formats.md.
# The environment's parent is the package's namespace, so that restoring a model loads the package and its methods.
new_booster <- function(fields) {
  state <- list2env(replace(fields, "format", format_version), parent = topenv())
  structure(list(state = state), class = c("histboost_booster", "xgb.Booster"))
}

check_booster <- function(x, arg) {
  conversion <- if (inherits(x, "xgb.Booster")) "xgb.load.raw(xgboost::xgb.save.raw(%s))"
  if (inherits(x, "lgb.Booster")) conversion <- "xgb.load.raw(charToRaw(%s$save_model_to_string()))"
  hint <- if (!is.null(conversion)) "Convert it by {.code histboost::{sprintf(conversion, arg)}}."
  check_argument(x, arg, inherits(x, "histboost_booster"), "a model made by histboost", i = hint)
  check_format(x, arg)
}

has_trees <- function(params) boosters[[params$booster]]$has_trees

is_linear <- function(state) isFALSE(has_trees(state$params))

# The number that means a missing value in data for a model, which remembers the one that it was trained with.
missing_for <- function(model, given) if (is.na(given)) model[["missing"]] %||% given else given

# The R attributes that callbacks and users have given a model.
extra_attributes <- function(model) {
  all <- as.list(attributes(model))
  all[!names(all) %in% c("names", "class", "call", "params")]
}

#' Print a model
#'
#' @param x A model from [xgb.train()].
#' @param ... Not used.
#' @return The model, invisibly.
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' print(xgb.train(list(), data, 10, list(train = data), verbose = 0))
#' @aliases print.xgb.Booster
#' @export
print.histboost_booster <- function(x, ...) {
  state <- check_format(x, "x")$state
  list_names <- function(title, items) {
    if (length(items) > 0) cat(title, "\n   ", toString(names(items)), " \n", sep = "")
  }
  cat("##### xgb.Booster\n")
  print_call(attr(x, "call"))
  cat("# of features:", state$schema$width, "\n")
  cat("# of rounds: ", state$rounds, "\n")
  cat("objective: ", state$params$objective, ", with ", state$params$booster, "\n", sep = "")
  cat(describe_best(state, attr(x, "early_stop")$best_score))
  list_names("xgb.attributes:", xgb.attributes(x))
  list_names("callbacks:", extra_attributes(x))
  log <- attr(x, "evaluation_log")
  if (!is.null(log)) {
    cat("evaluation_log:\n")
    print(log, row.names = FALSE, topn = 2)
  }
  invisible(x)
}

# A call can be long, so only its start is shown.
print_call <- function(call) {
  if (!is.null(call)) cat("call:\n  ", paste0(deparse(call, width.cutoff = 70, nlines = 8), "\n"), sep = "")
}

describe_best <- function(state, named_score) {
  score <- toString(sprintf(", with %s %f", names(named_score) %||% "score", state$attributes[["best_score"]]))
  sprintf("best: round %d%s\n", state$best_round, score)
}

# Work on a model's trees as flat vectors. See docs/formats.md.

# The outputs that each of a model's trees adds to.
leaf_width <- function(state) if (state$params$multi_strategy == "multi_output_tree") length(state$start) else 1L

trees_per_round <- function(state) {
  length(state$start) %/% leaf_width(state) * as.integer(state$params$num_parallel_tree)
}

# The trees of some rounds, counted from 1.
trees_of_rounds <- function(state, rounds) {
  per_round <- trees_per_round(state)
  rep((rounds - 1) * per_round, each = per_round) + seq_len(per_round)
}

# The places of some runs within a vector that holds runs of these lengths, one after another.
run_places <- function(lengths, runs) sequence(lengths[runs], from = cumsum(c(1L, lengths))[runs])

# For each code in a forest's sets, the place of its node.
nodes_of_codes <- function(forest) rep(seq_along(forest$left), pmax(forest$category_count, 0L))

# The core checks each tree that it takes, so their children and features can be relied on.
take_trees <- function(state, trees) from_core(core_slice_forest(state, as.integer(trees) - 1L))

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
#' @param object A model from [xgb.train()] with `booster = "gblinear"`. For the tables of an additive model, see
#'   [additive_models].
#' @param ... Must be empty.
#' @return A named vector with the intercept first, or for several outputs a matrix with such a column for each. The
#'   intercept includes the starting margin, so `cbind(1, x) %*% coef(object)` gives the margins.
#' @examples
#' x <- scale(mtcars[c("wt", "hp")])
#' model <- xgb.train(list(booster = "gblinear"), xgb.DMatrix(x, label = mtcars$mpg), 100)
#' coef(model)
#' coef(lm(mtcars$mpg ~ x))
#' @aliases coef.xgb.Booster gblinear
#' @export
coef.histboost_booster <- function(object, ...) {
  refuse_dots(...)
  state <- check_format(object, "object")$state
  if (is_additive(state)) return(additive_coefficients(state))
  if (!is_linear(state)) {
    fail(
      "Only a linear model has coefficients, but the booster of {.arg object} is {.val {state$params$booster}}.",
      i = "For trees that are a sum of tables, give {.fn autoboost} a number of {.arg interactions}."
    )
  }
  features <- seq_len(state$schema$width)
  start <- state$intercept %||% state$start
  values <- rbind(state$coefficients[-features, ] + start, state$coefficients[features, , drop = FALSE])
  rownames(values) <- c("(Intercept)", state$schema$names %||% paste0("V", features))
  colnames(values) <- margin_names(state)
  if (ncol(values) == 1) values[, 1] else values
}

# XGBoost ignores where the range ends, so scripts that give an end must go on working.
check_linear_range <- function(state, range) {
  if (range[[1]] != 1) fail("{.arg iterationrange} must start at 1 for a linear model, which keeps no earlier rounds.")
  held <- state$best_round %||% state$rounds
  if (range[[2]] != held) {
    caution("{.arg iterationrange} has no effect: a linear model has only the coefficients of round {held}.")
  }
}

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
  slice <- new_booster(surviving_fields(state, "slicing"))
  keep_rounds(slice$state, rounds)
  slice
}

keep_rounds <- function(state, rounds) {
  if (!is_linear(state)) state$forest <- take_trees(state, trees_of_rounds(state, rounds))
  if (!is.null(state[["averaged_rounds"]])) average_again(state, rounds)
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
