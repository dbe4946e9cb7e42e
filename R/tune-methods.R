# What a model from histboost_tune() tells of its search. Its state has the best setting's `held_out`, and a `tuning`:
#   grid      the columns of the settings that finished, as the user gave them
#   results   a matrix of their `rounds`, `score` and `std_error`
#   best      the row of the model's own
#   metric    the one that they were compared by, which for a distribution is that of its mean

#' Look at a tuned model
#'
#' A model from [histboost_tune()] keeps the score of every setting. [saveRDS()] keeps them too. A file from
#' [xgb.save()] has only the best score, and a slice or a model that is trained further has none.
#'
#' @param x A model from [histboost_tune()].
#' @param type For `plot()`, `"tuning"` or a type of [plot.histboost_booster()].
#' @param ... For `plot()`, graphical parameters or the arguments of another `type`. Otherwise not used.
#' @return
#' * `tidy()` gives a row for each setting, in the grid's order: the grid's columns, the `rounds` that it was scored at,
#'   the held-out `score`, and the `std_error` of that over the folds. A setting that diverged has 0 rounds, and `NA`
#'   for the other two. For importance, use [xgb.importance()].
#' * `plot()` draws the scores against each column that varies. It marks the best setting, shades one standard error on
#'   each side of its score, and invisibly gives what `tidy()` does.
#' * [fitted()][print.autoboost] gives the best setting's held-out predictions.
#' @examples
#' tuned <- histboost_tune(mpg ~ ., mtcars, expand.grid(max_depth = 1:3, subsample = c(0.5, 1)))
#' tuned
#' plot(tuned)
#' plot(fitted(tuned), mtcars$mpg)
#' if (requireNamespace("generics", quietly = TRUE)) generics::tidy(tuned)
#' @export
print.histboost_tuned <- function(x, ...) {
  state <- check_format(x, "x")$state
  tuning <- state$tuning
  values <- c(labels_of_setting(tuning$grid, tuning$best), rounds = tuning$results[[tuning$best, "rounds"]])
  writeLines(c(
    "Tuned histboost model", "Call:", paste0("  ", deparse(attr(x, "call"), nlines = 8)),
    paste("Objective:", state$params$objective), describe_outputs(state),
    cli::format_inline("Best of {nrow(tuning$results)} setting{?s} over {state$held_out$folds} fold{?s}:"),
    paste0("  ", format(names(values)), "  ", values),
    if (!identical(tuning$metric, state$held_out$metric)) sprintf("That is for the mean, by its %s.", tuning$metric),
    describe_score(state$held_out),
    "That score flatters the model, which was chosen by it. New rows would give a fair one."
  ))
  invisible(x)
}

labels_of_setting <- function(grid, row) vapply(grid, function(column) setting_labels(column[row]), "")

describe_setting <- function(grid, row) toString(paste(names(grid), "=", labels_of_setting(grid, row)))

setting_labels <- function(column) {
  if (is.list(column)) return(vapply(column, deparse1, ""))
  if (is.double(column)) vapply(column, rounded, "", 4) else as.character(column)
}

#' @rdname print.histboost_tuned
#' @exportS3Method generics::tidy
tidy.histboost_tuned <- function(x, ...) { # nolint: object_name_linter.
  tuning <- check_format(x, "x")$state$tuning
  results <- as.data.frame(tuning$results)
  as_tidy(c(tuning$grid, list(rounds = as.integer(results$rounds)), results[-1]))
}

#' @rdname print.histboost_tuned
#' @export
plot.histboost_tuned <- function(x, type = "tuning", ...) {
  if (!identical(type, "tuning")) return(NextMethod())
  state <- check_format(x, "x")$state
  tuning <- state$tuning
  columns <- Filter(function(column) length(unique(column)) > 1, tuning$grid)
  if (length(columns) == 0) columns <- tuning$grid[1]
  layout <- list(mfrow = rev(grDevices::n2mfrow(length(columns))), mar = c(4.1, 4.6, 1.1, 1.1))
  draw <- function() {
    for (name in names(columns)) plot_scores_by(columns[[name]], name, tuning, list(...))
  }
  if (length(columns) == 1) draw() else with_par(layout, draw())
  invisible(tidy.histboost_tuned(x))
}

plot_scores_by <- function(column, name, tuning, theirs) {
  scores <- tuning$results[, "score"]
  best <- tuning$best
  band <- scores[[best]] + c(-1, 1) * tuning$results[best, "std_error"]
  labels <- if (!is.numeric(column)) setting_labels(column)
  at <- if (is.null(labels)) as.double(column) else match(labels, unique(labels))
  is_log <- is.null(labels) && min(at) > 0 && max(at) >= 8 * min(at) && !all(at == round(at) & at <= 20)
  shade <- grDevices::adjustcolor(plot_colours[["against"]], 0.15)
  ours <- list(
    x = at, y = scores, xlab = name, ylab = tuning$metric, log = if (is_log) "x" else "", pch = 16, bty = "l",
    xlim = range(at) + if (is.null(labels)) 0 else c(-0.5, 0.5), ylim = range(scores, band, finite = TRUE),
    col = grDevices::adjustcolor(plot_colours[["main"]], 0.7), xaxt = "n"
  )
  draw_with(graphics::plot, ours, theirs)
  # A regular grid has a tick at each of its few values.
  ticks <- if (!is.null(labels) || length(unique(at)) <= min(8, length(at) / 2)) unique(at) else graphics::axTicks(1)
  graphics::axis(1, ticks, if (is.null(labels)) setting_labels(ticks) else shorten(unique(labels), 20))
  sides <- graphics::grconvertX(0:1, "npc")
  graphics::rect(sides[[1]], band[[1]], sides[[2]], band[[2]], col = shade, border = NA)
  graphics::points(at[[best]], scores[[best]], pch = 16, cex = 1.6, col = plot_colours[["against"]])
}
