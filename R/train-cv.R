#' Cross-validate
#'
#' Trains a model for each fold, a round at a time, and scores each on the rows that it was not trained on. A fold
#' whose score is undefined, as an AUC is with one class, is left out of the mean and the standard deviation.
#'
#' The matrix is binned once, and every fold learns from those bins, so a fold costs only a few numbers a row. The cuts
#' therefore come from the columns of all the rows, though never from their labels. A custom objective or metric, or a
#' callback, gets matrices of a fold's rows. Those copy the rows' cells only if something reads them, which [getinfo()]
#' does not. The rows of an [xgb.ExtMemDMatrix()] come as their bins.
#'
#' @inheritParams xgb.train
#' @param data A matrix with labels, of any kind: raw, quantile or in external memory.
#' @param nfold The number of folds to draw, with R's generator. Rows with a `group` are drawn as whole groups.
#' @param prediction Whether to keep each row's prediction from the model that did not see it: see
#'   [xgb.cb.cv.predict()].
#' @param showsd Whether to print the standard deviation over the folds beside their mean.
#' @param metrics The names of metrics, which follow any in `params`.
#' @param stratified Whether every fold gets its share of each class, or for other objectives of up to five ranges of
#'   the label. `"auto"` is `TRUE` for the objectives that classify. It takes a built-in objective, one column of labels
#'   and no groups.
#' @param folds The test rows of each fold, as a list, in place of `nfold` and `stratified`. A fold trains on the rows
#'   that only the others have. Groups are those of `data`, so the attributes `group_test` and `group_train`, which
#'   XGBoost needs, may be left out.
#' @param train_folds The training rows of each fold, as a list, in place of those. It is not for data with groups.
#' @param early_stopping_rounds Stop once the mean of the last metric on the test rows has gone this many rounds without
#'   improving.
#' @param x The result of `xgb.cv()`.
#' @param verbose Whether to print the scores of each round. For `print()`, whether to add the call and the parameters.
#' @param ... For `xgb.cv()`, see [xgboost-options]. For `print()`, passed on for the table of scores.
#' @return A list of class `xgb.cv.synchronous`, with the `call`, the `params`, the rounds done as `niter`,
#'   `nfeatures`, the test rows as `folds`, and what the callbacks leave: `evaluation_log`, and perhaps `early_stop` and
#'   `cv_predict`.
#' @examples
#' data <- xgb.QuantileDMatrix(iris[1:4], label = as.integer(iris$Species) - 1)
#' params <- xgb.params(objective = "multi:softprob", num_class = 3, max_depth = 2)
#' cv <- xgb.cv(
#'   params, data, 50, nfold = 5, prediction = TRUE, early_stopping_rounds = 3, print_every_n = 10
#' )
#' cv$early_stop$best_iteration
#' table(iris$Species, max.col(cv$cv_predict$pred))
#' @export
xgb.cv <- function(params = xgb.params(), data, nrounds, nfold, prediction = FALSE, showsd = TRUE, metrics = list(),
                   objective = NULL, custom_metric = NULL, stratified = "auto", folds = NULL, train_folds = NULL,
                   verbose = TRUE, print_every_n = 1L, early_stopping_rounds = NULL, maximize = NULL,
                   callbacks = list(), ...) {
  call <- lasting_call(match.call(), "xgb.cv")
  if (...length() > 0) return(replace(call_again(present_cv_call(this_call(...))), "call", list(call)))
  custom <- split_custom(params, objective, custom_metric)
  if (length(metrics) > 0) custom$params <- with_metrics(custom$params, as.list(check_metrics(metrics, "metrics")))
  check_direction_known(custom, early_stopping_rounds, maximize)
  check_matrix(data, "data")
  refuse_unshared(c("xgb.cv()" = TRUE), splits_columns(data$state))
  nrounds <- check_number(nrounds, "nrounds", from = 0, whole = TRUE)
  implied <- c(
    scoring_callbacks(verbose, print_every_n, early_stopping_rounds, maximize, check_flag(showsd, "showsd")),
    list(if (check_flag(prediction, "prediction")) xgb.cb.cv.predict())
  )
  callbacks <- gather_callbacks(callbacks, implied, refused = "save_model")
  if (is.null(folds) && missing(nfold)) fail("Give {.arg nfold} or {.arg folds}.")
  # The folds are drawn before the seed, as in XGBoost.
  folds <- folds %||% draw_folds(data$state, nfold, stratified, custom)
  parts <- fold_parts(folds, train_folds, data$state)
  settings <- custom_settings(custom)

  matrices <- lapply(parts, lapply, fold_matrix, data = data, settings = settings)
  objective <- if (!is.null(custom$objective)) fold_objective(gradient_function(custom$objective), matrices, parts)
  # Where no callback reads the models, the first one's trees are enough to tell whether anything was learnt.
  kept <- if (all(vapply(callbacks, needs_no_trees, NA))) 1L
  run <- with_verbosity(
    settings$verbosity, start_run(settings, data, list(), folds = parts, objective = objective, kept_models = kept)
  )
  on.exit(end_run(run))
  for (model in run$models) note_choices(model$state, custom$params)
  job <- cv_job(run, data, parts, matrices, custom)
  job$result <- function(left, round) {
    fields <- list(call = call, params = custom$params, niter = round, nfeatures = ncol(data), folds = folds)
    # With the namespace in it, restoring the result loads the package.
    structure(c(fields, left), class = c("histboost_cv", "xgb.cv.synchronous"), package = topenv())
  }
  with_verbosity(settings$verbosity, run_rounds(run, job, nrounds, callbacks))
}

needs_no_trees <- function(callback) !is.null(attr(callback$f_after_iter, "rounds_ahead"))

# See train-rounds.R.
cv_job <- function(run, data, parts, matrices, custom) {
  describe_fold <- function(part, evals, bst) list(dtrain = evals$train, bst = bst, evals = evals, index = part$test)
  folds <- Map(describe_fold, parts, matrices, run$models)
  scores_of <- score_function(
    run$settings$eval_metric, c("train", "test"), custom$metrics,
    margins_of = function(set, fold) run_margins(run, 0L, fold)[parts[[fold]][[set]], , drop = FALSE],
    matrix_of = function(set, fold) folds[[fold]]$evals[[set]]
  )
  round <- function(most) {
    scores <- boost_round(run, most)
    if (length(custom$metrics) > 0) {
      return(list(do.call(cbind, lapply(seq_along(folds), function(fold) scores_of(scores[, fold, 1], fold)))))
    }
    labels <- list(names(scores_of(scores[, 1, 1], 1L)), NULL)
    lapply(seq_len(dim(scores)[[3]]), function(i) if (nrow(scores) > 0) array(scores[, , i], dim(scores)[1:2], labels))
  }
  list(model = folds, data = data, round = round, is_custom = is_custom(custom))
}

# The user's function sees only the fold's training rows, and the run wants gradients for all the rows.
fold_objective <- function(gradients_of, matrices, parts) {
  function(fold, margins) {
    rows <- parts[[fold]]$train
    has_repeats <- anyDuplicated(rows) > 0
    lapply(gradients_of(margins[rows, , drop = FALSE], matrices[[fold]]$train), function(values) {
      dim(values) <- c(length(rows), ncol(margins))
      all <- array(0, dim(margins))
      if (has_repeats) all[unique(rows), ] <- rowsum(values, rows, reorder = FALSE) else all[rows, ] <- values
      all
    })
  }
}

#' @rdname xgb.cv
#' @aliases print.xgb.cv.synchronous
#' @export
print.histboost_cv <- function(x, verbose = FALSE, ...) {
  cat("##### xgb.cv ", length(x$folds), "-folds\n", sep = "")
  best <- x[["early_stop"]]$best_iteration
  log <- x[["evaluation_log"]]
  if (check_flag(verbose, "verbose")) {
    print_call(x$call)
    values <- vapply(x$params, toString, "")
    cat("params (as set within xgb.cv):\n  ", toString(sprintf("%s = \"%s\"", names(values), values)), "\n", sep = "")
    cat(sprintf("best_iteration: %d\n", best))
    if (!is.null(x[["cv_predict"]])) writeLines(c("pred:", utils::capture.output(utils::str(x$cv_predict$pred))))
    if (!is.null(log)) cat("evaluation_log:\n")
  }
  if (!is.null(log)) print(log, row.names = FALSE, ...)
  if (!is.null(best)) {
    cat("Best iteration:\n")
    print(log[log$iter == best, ], row.names = FALSE, ...)
  }
  invisible(x)
}

# A matrix of some rows. Its info and its cells are each taken from `data` when they are first read, if ever.
fold_matrix <- function(rows, data, settings) {
  whole <- data$state
  kind <- if (is.null(whole$raw_pages)) class(data)[-(1:2)] else "xgb.QuantileDMatrix"
  matrix <- new_matrix(list(rows = length(rows), schema = whole$schema, missing = whole$missing), kind)
  state <- matrix$state
  state$cache <- whole$cache
  delayedAssign("slice", xgb.slice.DMatrix(sliceable(data, settings), rows, allow_groups = TRUE)$state)
  delayedAssign("table", slice$table, assign.env = state)
  delayedAssign("binned", slice$binned, assign.env = state)
  delayedAssign("info", fold_info(whole$info, rows, whole$rows), assign.env = state)
  with_row_attributes(matrix, data, rows)
}

# Raw pages cannot be sliced, but their bins can.
sliceable <- function(data, settings) {
  if (is.null(data$state$raw_pages)) return(data)
  own_bins(data$state, settings$max_bin, machine_for(settings$nthread), "data")
  new_matrix(replace(as.list(data$state), "raw_pages", list(NULL)))
}

fold_info <- function(info, rows, count) {
  groups <- info[["group"]]
  taken <- take_info_rows(info, rows)
  if (is.null(groups)) return(taken)
  runs <- rle(rep(seq_along(groups), groups)[rows])
  if (!length(info[["weight"]]) %in% c(0, count)) taken$weight <- info[["weight"]][runs$values]
  replace(taken, "group", list(as.double(runs$lengths)))
}
