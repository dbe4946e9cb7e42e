#' Follow a linear model's coefficients from round to round
#'
#' `xgb.cb.gblinear.history()` is a callback that records the coefficients after each round, and
#' `xgb.gblinear.history()` gets them from the result. They are an R attribute, which [saveRDS()] keeps and [xgb.save()]
#' does not.
#'
#' @param sparse Whether to keep them as a `dgCMatrix`, which saves memory if most are zero.
#' @param model The result of [xgb.train()] or [xgb.cv()] with the callback.
#' @param class_index The one class or target to take, counted from 0, if the model has several.
#' @return `xgb.gblinear.history()` gives a matrix with a row for each round and a column for each coefficient, the
#'   intercept first; for a cross-validation, a list with a matrix for each fold. With several classes, the columns of
#'   one follow those of another, and their names end in `:0`, `:1` and so on.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(scale(mtcars[c("wt", "hp", "qsec")]), label = mtcars$mpg)
#' model <- xgb.train(
#'   list(booster = "gblinear"), data, 20, callbacks = list(xgb.cb.gblinear.history())
#' )
#' matplot(xgb.gblinear.history(model)[, -1], type = "l")
#' @export
xgb.cb.gblinear.history <- function(sparse = FALSE) {
  if (check_flag(sparse, "sparse")) rlang::check_installed("Matrix")
  new_callback(
    "gblinear_history", list(sparse = sparse),
    start = function(env, model, ...) {
      if (!is_linear(boosters_of(model)[[1]]$state)) {
        fail("{.fn xgb.cb.gblinear.history} is only for {.code booster = \"gblinear\"}.")
      }
      env$rounds <- new_pile()
    },
    after = function(env, model, ...) {
      env$rounds$add(lapply(boosters_of(model), nonzero_coefficients))
      FALSE
    },
    finish = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
      boosters <- boosters_of(model)
      names <- history_names(boosters[[1]]$state)
      history_of <- function(fold) history_matrix(lapply(env$rounds$all(), `[[`, fold), names, env$sparse)
      if (is_folds(model)) return(lapply(seq_along(boosters), history_of))
      rbind(prev_cb_res, history_of(1))
    }
  )
}

# Their `places` are among the history's columns, where each output's intercept comes first.
nonzero_coefficients <- function(model) {
  coefficients <- unname(stats::coef(model))
  places <- which(coefficients != 0)
  list(places = places, values = coefficients[places])
}

history_names <- function(state) {
  names <- c("(Intercept)", state$schema$names %||% paste0("V", seq_len(state$schema$width)))
  outputs <- length(state$start)
  if (outputs == 1) names else paste0(names, ":", rep(seq_len(outputs) - 1, each = length(names)))
}

history_matrix <- function(rounds, names, sparse) {
  places <- lapply(rounds, `[[`, "places")
  cells <- cbind(rep(seq_along(rounds), lengths(places)), as.integer(unlist(places)))
  values <- as.double(unlist(lapply(rounds, `[[`, "values")))
  shape <- c(length(rounds), length(names))
  if (!sparse) return(replace(array(0, shape, list(NULL, names)), cells, values))
  Matrix::sparseMatrix(cells[, 1], cells[, 2], x = values, dims = shape, dimnames = list(NULL, names))
}

#' @rdname xgb.cb.gblinear.history
#' @export
xgb.gblinear.history <- function(model, class_index = NULL) {
  is_cv <- inherits(model, "xgb.cv.synchronous")
  history <- if (is_cv) model[["gblinear_history"]] else attr(check_booster(model, "model"), "gblinear_history")
  if (is.null(history)) fail("{.arg model} was not trained with the callback {.fn xgb.cb.gblinear.history}.")
  if (is.null(class_index)) return(history)
  width <- 1 + if (is_cv) model$nfeatures else model$state$schema$width
  take_class <- function(path) {
    if (ncol(path) == width) return(path)
    class <- check_number(class_index, "class_index", from = 0, to = ncol(path) / width - 1, whole = TRUE)
    path[, class * width + seq_len(width), drop = FALSE]
  }
  if (is_cv) lapply(history, take_class) else take_class(history)
}
