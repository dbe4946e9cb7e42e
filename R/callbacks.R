#' Make a callback
#'
#' A callback is a set of functions that [xgb.train()] and [xgb.cv()] call before and after training, and before and
#' after each round. They run in the order in which they were given, except that early stopping runs first.
#'
#' The functions get these arguments, by position:
#' * `env`: the callback's own environment, to keep things in from one call to the next.
#' * `model`: the model so far, which can be predicted with, saved and changed in place. From [xgb.cv()] it is a list
#'   with an element for each fold: its training matrix `dtrain`, its model `bst`, its matrices `train` and `test` in
#'   `evals`, and the `index` of its test rows.
#' * `data`, `evals`: as they were given; `evals` is `NULL` from [xgb.cv()]. Their labels and weights are read once,
#'   before the first round.
#' * `iteration`, `begin_iteration`, `end_iteration`: this round, the first and the last, counted from 1 and including
#'   the rounds of `xgb_model`.
#' * `iter_feval`, `final_feval`: this round's scores and the last round's, with names such as `"test-rmse"`, or `NULL`
#'   if there are none. From [xgb.cv()] they are a matrix with a column for each fold.
#' * `prev_cb_res`: what the callback of this name left on `xgb_model`.
#'
#' A parameter that a callback sets with [`xgb.model.parameters<-`] holds from the next round on. That goes for those
#' that shape one round, such as the learning rate, penalties, limits, constraints and sampling. It is an error to
#' change one that the whole run rests on, such as the objective, metrics, booster, tree method, bins or device.
#'
#' @param cb_name A name that no other callback of the run has.
#' @param env The environment that the functions get.
#' @param f_before_training,f_after_training Functions, or `NULL`. Unless it is `NULL`, what the second returns is kept
#'   under `cb_name`: as an attribute of the model, or as an element of the result of [xgb.cv()].
#' @param f_before_iter,f_after_iter Functions, or `NULL`. They end training by returning `TRUE`.
#' @return An object of class `xgb.Callback`, for the `callbacks` of [xgb.train()] or [xgb.cv()].
#' @family callbacks
#' @examples
#' good_enough <- xgb.Callback(
#'   "last_error",
#'   f_after_iter = function(env, model, data, evals, iteration, iter_feval) {
#'     env$error <- max(abs(predict(model, data) - getinfo(data, "label")))
#'     env$error < 1
#'   },
#'   f_after_training = function(env, ...) env$error
#' )
#' model <- xgb.train(
#'   list(), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 100, callbacks = list(good_enough)
#' )
#' xgb.get.num.boosted.rounds(model)
#' attr(model, "last_error")
#' @export
xgb.Callback <- function(cb_name = "custom_callback", env = new.env(),
                         f_before_training = function(env, model, data, evals, begin_iteration, end_iteration) NULL,
                         f_before_iter = function(env, model, data, evals, iteration) NULL,
                         f_after_iter = function(env, model, data, evals, iteration, iter_feval) NULL,
                         f_after_training = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
                           NULL
                         }) {
  check_string(cb_name, "cb_name", "one string")
  if (cb_name %in% reserved_names) fail("{.arg cb_name} cannot be the reserved name {.val {cb_name}}.")
  if (is.list(env)) env <- list2env(env)
  check_argument(env, "env", is.environment(env), "an environment")
  hooks <- mget(c("f_before_training", "f_before_iter", "f_after_iter", "f_after_training"))
  for (name in names(hooks)) check_function(hooks[[name]], name)
  structure(c(list(cb_name = cb_name, env = env), hooks), class = "xgb.Callback")
}

# What a model or the result of a cross-validation has already, and the attributes that R gives a meaning.
reserved_names <- c("names", "class", "call", "params", "niter", "nfeatures", "folds", "dim", "dimnames")

# A callback with only the functions that it needs. Its environment starts with `settings`.
new_callback <- function(name, settings, start = NULL, before = NULL, after = NULL, finish = NULL) {
  xgb.Callback(name, list2env(settings, parent = emptyenv()), start, before, after, finish)
}

# A run's callbacks by name, in the order in which they are called. One that an argument implies gives way to a `given`
# one of its name.
gather_callbacks <- function(given, implied, refused) {
  if (inherits(given, "xgb.Callback")) given <- list(given)
  if (!is.null(given) && !is.list(given) || !all(vapply(given, inherits, NA, "xgb.Callback"))) {
    fail("{.arg callbacks} must be a list of objects from {.fn xgb.Callback} or the {.code xgb.cb.} functions.")
  }
  callbacks <- c(given, drop_nulls(implied))
  names <- vapply(callbacks, `[[`, "", "cb_name")
  again <- anyDuplicated(names[seq_along(given)])
  if (again > 0) fail("{.arg callbacks} must have unique names, but two are called {.val {names[[again]]}}.")
  if (refused %in% names) fail("The callback {.val {refused}} is not supported by this function.")
  callbacks <- stats::setNames(callbacks, names)[!duplicated(names)]
  is_stopper <- names(callbacks) == "early_stop"
  c(callbacks[is_stopper], callbacks[!is_stopper])
}

# The callbacks that the arguments of both xgb.train() and xgb.cv() imply.
scoring_callbacks <- function(verbose, print_every_n, early_stopping_rounds, maximize, showsd = TRUE,
                              has_scores = TRUE) {
  verbose <- check_verbose(verbose)
  print_every_n <- check_number(print_every_n, "print_every_n", from = 0, whole = TRUE)
  stopper <- if (!is.null(early_stopping_rounds)) {
    rounds <- check_number(early_stopping_rounds, "early_stopping_rounds", from = 1, whole = TRUE)
    xgb.cb.early.stop(rounds, maximize, verbose = verbose)
  }
  if (!has_scores) return(list(stopper = stopper)) # which says what it lacks
  printer <- if (verbose) xgb.cb.print.evaluation(max(print_every_n, 1), showsd)
  list(stopper = stopper, printer = printer, logger = xgb.cb.evaluation.log())
}

check_verbose <- function(x) check_number(if (is.logical(x)) as.integer(x) else x, "verbose", from = 0) > 0

# A list that grows in place. One that was a field of a callback's environment would be copied at each addition.
growing_list <- function() {
  items <- list()
  list(add = function(item) items[[length(items) + 1]] <<- item, all = function() items)
}

is_folds <- function(model) !inherits(model, "xgb.Booster")

# The one model that a callback is given, or those of its folds, as a list.
boosters_of <- function(model) if (is_folds(model)) lapply(model, `[[`, "bst") else list(model)

#' Print or log the scores of each round
#'
#' [xgb.train()] and [xgb.cv()] add these callbacks themselves: the log whenever there are scores, and the printer if
#' `verbose` is set. The first and the last round are always printed.
#'
#' @param period The rounds from one printed line to the next.
#' @param showsd Whether to print the standard deviation over the folds beside their mean.
#' @return A callback. The log leaves `evaluation_log`: a data.table with `iter` and a column for each set and metric,
#'   such as `test_rmse`, or from [xgb.cv()] two, such as `test_rmse_mean` and `test_rmse_std`. It carries on the log of
#'   `xgb_model`, with `NA` for what only one of the two runs scored.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' callbacks <- list(xgb.cb.print.evaluation(period = 3), xgb.cb.evaluation.log())
#' model <- xgb.train(list(), data, 6, list(train = data), callbacks = callbacks)
#' attr(model, "evaluation_log")
#' @export
xgb.cb.print.evaluation <- function(period = 1, showsd = TRUE) {
  settings <- list(
    period = check_number(period, "period", from = 1, whole = TRUE), showsd = check_flag(showsd, "showsd")
  )
  show <- function(env, round, scores) {
    if (length(scores) > 0 && is_first_rank()) cat(format_scores(round, scores, env$showsd), "\n")
    env$printed <- round
  }
  new_callback(
    "print_evaluation", settings,
    start = function(env, ...) env$printed <- NULL,
    after = reads_only_scores(function(env, model, data, evals, iteration, iter_feval) {
      if (is.null(env$printed) || (iteration - 1) %% env$period == 0) show(env, iteration, iter_feval)
      FALSE
    }),
    finish = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
      if (!identical(env$printed, iteration)) show(env, iteration, final_feval)
      NULL
    }
  )
}

#' @rdname xgb.cb.print.evaluation
#' @export
xgb.cb.evaluation.log <- function() {
  new_callback(
    "evaluation_log", list(),
    start = function(env, model, data, evals, begin_iteration, end_iteration) {
      env$done <- as.integer(begin_iteration) - 1L
      env$rows <- growing_list()
    },
    after = reads_only_scores(function(env, model, data, evals, iteration, iter_feval) {
      if (length(iter_feval) > 0) env$rows$add(iter_feval)
      FALSE
    }),
    finish = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
      scores <- log_rows(env$rows$all())
      if (is.null(scores)) return(NULL)
      colnames(scores) <- column_name(colnames(scores))
      log <- data.table::data.table(iter = env$done + seq_len(nrow(scores)), scores)
      # An earlier log runs past its model if that was cut back to its best round, or is now being updated.
      earlier <- if (!is.null(prev_cb_res)) prev_cb_res[prev_cb_res$iter <= env$done, ]
      if (NROW(earlier) == 0) log else data.table::rbindlist(list(earlier, log), fill = TRUE)
    }
  )
}

# Scores are a named vector, or from a cross-validation a matrix with a column for each fold.

# A fold whose score is undefined is left out, as it is by the core's trials.
mean_scores <- function(scores) if (is.matrix(scores)) rowMeans(scores, na.rm = TRUE) else scores

spread_of_scores <- function(scores) {
  squares <- replace((scores - mean_scores(scores))^2, is.na(scores), 0)
  sqrt(rowSums(squares) / pmax(rowSums(!is.na(scores)) - 1, 0))
}

column_name <- function(label) chartr("-", "_", label)

# A row for each of some rounds' scores.
log_rows <- function(rounds) {
  scores <- do.call(rbind, rounds)
  if (length(rounds) == 0 || !is.matrix(rounds[[1]])) return(scores)
  names <- paste0(rep(rownames(rounds[[1]]), each = 2), c("_mean", "_std"))
  summaries <- rbind(mean_scores(scores), spread_of_scores(scores))
  matrix(summaries, length(rounds), byrow = TRUE, dimnames = list(NULL, names))
}

format_scores <- function(round, scores, showsd = TRUE) {
  means <- mean_scores(scores)
  spreads <- if (showsd && is.matrix(scores)) sprintf("\u00b1%f", spread_of_scores(scores))
  paste0(sprintf("[%d]", round), paste0("\t", names(means), ":", sprintf("%f", means), spreads, collapse = ""))
}
