#' Cross-validate from a formula
#'
#' `histboost_cv()` fits what [histboost()] would with the same `nrounds` on each of some folds, and scores the rows
#' that each leaves out. `fitted()` gives those held-out predictions, and `plot()` the learning curves.
#'
#' The folds share two things that come from all the rows: the bins of the columns, and the scale of `survival:aft`,
#' unless you give `aft_loss_distribution_scale`. Each fold has its own intercept beside an offset.
#'
#' A distribution's spread is fitted to the held-out errors of its mean, as by [histboost()]. So the learning curves and
#' early stopping are those of the mean, and the held-out score is that of the whole distribution.
#'
#' @param formula,data As for [histboost()]; or a table and its response.
#' @param folds The number of folds, or groups, times or a list as for [autoboost()].
#' @param nrounds The most rounds.
#' @param early_stopping_rounds Stop once the folds' mean score has gone this many rounds without improving. The score
#'   at the best round is then a little too good, since the round was chosen by it.
#' @param seed The seed for folds and sampling, or `NULL` to draw one from R's generator.
#' @param ... Parameters of [xgb.params()], such as `objective` and `max_depth`. For the methods, not used.
#' @inheritParams histboost
#' @inheritParams print.autoboost
#' @param x,object A result of `histboost_cv()`.
#' @return A result of [xgb.cv()], with the further class `histboost_folds`.
#' @seealso [histboost_tune()], for many settings at once.
#' @examples
#' folds <- histboost_cv(mpg ~ ., mtcars, nrounds = 50, max_depth = 2, early_stopping_rounds = 5)
#' folds
#' plot(fitted(folds), mtcars$mpg)
#'
#' # Chicks that training has never seen
#' histboost_cv(weight ~ Time + Diet, ChickWeight, folds = Chick, nrounds = 10)
#' @export
histboost_cv <- function(formula, data = NULL, folds = 5L, nrounds = 100L, early_stopping_rounds = NULL,
                         weights = NULL, family = NULL, offset = NULL, subset = NULL, id = NULL,
                         na.action = NULL, nthreads = NULL, seed = 0L, ...) { # nolint: object_name_linter.
  extras <- rlang::enquos(weights = weights, folds = folds, offset = offset, subset = subset, id = id)
  dots <- named_dots(...)
  params <- c(dots, list(nthread = nthreads, seed = meant_seed(seed, missing(seed), dots) %||% draw_seed()))
  task <- fold_task(formula, data, extras, na.action, params, family)
  task <- ready_for_folds(if (needs_folds_for_spread(task, nrounds)) task_of_mean(task) else task)
  parts <- task$parts
  keep_models <- xgb.Callback("models", f_after_training = function(env, model, ...) boosters_of(model))
  result <- xgb.cv(
    task$params, task$matrix, nrounds, folds = lapply(parts, `[[`, "test"), train_folds = lapply(parts, `[[`, "train"),
    verbose = FALSE, early_stopping_rounds = early_stopping_rounds, callbacks = list(keep_models)
  )
  states <- lapply(result$models, `[[`, "state")
  test_margins <- function(model, part) margins_in_fold(model, task$matrix, part)[part$test, , drop = FALSE]
  margins <- Map(test_margins, result$models, parts)
  held <- list(margins = do.call(rbind, margins), starts = do.call(rbind, lapply(states, `[[`, "start")))
  model <- result$models[[1]]
  keep_task(model$state, task)
  model$state$held_out <- held_out_of_result(task, held, states[[1]]$params)
  if (!is.null(task[["whole"]])) model <- with_spread(model, task, nrounds)
  result$models <- NULL
  result$folds <- lapply(result$folds, undealt_rows, task = task)
  result$call <- lasting_call(match.call(), "histboost_cv")
  fields <- c("params", "response", "held_out", "formula", "formula_env")
  result$state <- mget(fields, model$state, ifnotfound = list(NULL))
  `class<-`(result, c("histboost_folds", class(result)))
}

draw_seed <- function() sample.int(.Machine$integer.max, 1)

# A task as from new_task(), with its folds as `parts`. They depend on none of the `params` but the seed.
fold_task <- function(formula, data, extras, na_action, params, family) {
  rows <- read_rows(drop_nulls(list(x = formula, y = data)), extras, na_action)
  task <- with_counts_dealt(new_task(rows, drop_nulls(params), NULL, NA, family))
  task$parts <- draw_parts(task)
  task
}

draw_parts <- function(task, parts = 5, count = parts, copies = find_copies(task$matrix$state)) {
  state <- task$matrix$state
  seed <- check_parameter(task$params$seed, "seed")
  strata <- fold_strata(state, task$response)
  make_folds(task$rows$folds, state$rows, parts, count, seed, strata, copies$unit)
}

# Does to the parameters and to a copy of the matrix what histboost() does before it trains.
ready_for_folds <- function(task) {
  task$matrix$state <- state <- rlang::env_clone(task$matrix$state)
  forget_copied_levels(state, task$params)
  state$info$units <- statistic_units(task$rows$folds) %||% state$info[["units"]]
  task$params <- with_own_defaults(task$params, task$matrix, task$rows$folds)
  task$intercept <- start_task_at_intercept(task)
  with_fold_intercepts(task)
}

# A `result` has the `margins` and `starts` that run_trials() gives.
held_out_of_result <- function(task, result, params) {
  starts <- held_out_starts(task$matrix$state, task$parts, result$starts)
  held_out <- held_out_record(task$matrix$state, task$parts, result$margins, starts, params, is_as_cv = TRUE)
  held_out$omitted <- task$rows$omitted
  held_out
}

#' @rdname histboost_cv
#' @export
print.histboost_folds <- function(x, ...) {
  writeLines(c(
    sprintf("Cross-validation of %s, over %d folds", x$state$params$objective, length(x$folds)),
    paste0("Rounds: ", x$niter, sprintf(", of which the first %d predict", x[["early_stop"]]$best_iteration)),
    describe_score(x$state$held_out)
  ))
  invisible(x)
}

#' @rdname histboost_cv
#' @export
fitted.histboost_folds <- function(object, held_out = TRUE, type = "response", ..., threshold = NULL) {
  refuse_dots(...)
  if (!check_flag(held_out, "held_out")) fail("A cross-validation keeps only its held-out predictions.")
  held_out_predictions(object$state, type, threshold)
}
