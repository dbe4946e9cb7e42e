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
    after = function(env, model, data, evals, iteration, iter_feval) {
      if (is.null(env$printed) || (iteration - 1) %% env$period == 0) show(env, iteration, iter_feval)
      FALSE
    },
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
      env$rows <- new_pile()
    },
    after = function(env, model, data, evals, iteration, iter_feval) {
      if (length(iter_feval) > 0) env$rows$add(log_row(iter_feval))
      FALSE
    },
    finish = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
      scores <- do.call(rbind, env$rows$all())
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

mean_scores <- function(scores) if (is.matrix(scores)) rowMeans(scores) else scores

spread_of_scores <- function(scores) sqrt(rowSums((scores - rowMeans(scores))^2) / (ncol(scores) - 1))

column_name <- function(label) chartr("-", "_", label)

log_row <- function(scores) {
  if (!is.matrix(scores)) return(scores)
  names <- paste0(rep(rownames(scores), each = 2), c("_mean", "_std"))
  stats::setNames(c(rbind(rowMeans(scores), spread_of_scores(scores))), names)
}

format_scores <- function(round, scores, showsd = TRUE) {
  means <- mean_scores(scores)
  spreads <- if (showsd && is.matrix(scores)) sprintf("\u00b1%f", spread_of_scores(scores))
  paste0(sprintf("[%d]", round), paste0("\t", names(means), ":", sprintf("%f", means), spreads, collapse = ""))
}
