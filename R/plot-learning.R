#' @rdname print.histboost
#' @export
plot.histboost_booster <- function(x, ...) {
  plot_log(attr(x, "evaluation_log"), check_format(x, "x")$state$best_round, has_spread = FALSE, list(...))
  invisible(x)
}

#' @rdname print.histboost
#' @export
plot.histboost_cv <- function(x, ...) {
  plot_log(x[["evaluation_log"]], x[["early_stop"]]$best_iteration, has_spread = TRUE, list(...))
  invisible(x)
}

plot_log <- function(log, best, has_spread, theirs) {
  if (is.null(log)) {
    fail(
      "There are no learning curves, since nothing was scored in training.",
      i = "Give {.fn histboost} an {.arg eval_set} or {.code monitor_training = TRUE}, or {.fn xgb.train} {.arg evals}."
    )
  }
  curves <- curves_of(log, has_spread)
  panels <- split(curves, factor(curves$metric, unique(curves$metric)))
  draw <- function() for (panel in panels) plot_curves(as.list(log), panel, best, theirs)
  if (length(panels) == 1) return(draw())
  with_par(list(mfrow = rev(grDevices::n2mfrow(length(panels))), mar = c(4.1, 4.6, 2.1, 1.1)), draw())
}

# For each curve of a log, its `column`, `set` and `metric`, and the column of any `spread`.
curves_of <- function(log, has_spread = FALSE) {
  columns <- names(log)[-1]
  if (has_spread) columns <- columns[c(TRUE, FALSE)]
  labels <- if (has_spread) sub("_mean$", "", columns) else columns
  # An underscore parts the set from the metric, but either may have its own. A built-in metric is known by its end.
  pattern <- "^(.+?)_([^_]+_(nloglik|deviance)[^_]*|interval_regression_accuracy|[^_]+_?)$"
  data.frame(
    column = columns, set = sub(pattern, "\\1", labels, perl = TRUE),
    metric = chartr("_", "-", sub(pattern, "\\2", labels, perl = TRUE)),
    spread = if (has_spread) paste0(labels, "_std") else NA
  )
}

plot_curves <- function(log, curves, best, theirs) {
  values <- do.call(cbind, log[curves$column])
  spreads <- if (anyNA(curves$spread)) 0 * values else do.call(cbind, log[curves$spread])
  colours <- rep_len(theirs[["col"]] %||% c(plot_colours[1:2], grDevices::palette.colors()[c(4, 8, 1)]), nrow(curves))
  ours <- list(
    x = log$iter, y = values, type = if (nrow(values) > 1) "l" else "p", lty = 1, lwd = 2, pch = 16, col = colours,
    ylim = range(values - spreads, values + spreads, if (!any(is.finite(values))) 0, finite = TRUE),
    xlab = "Round", ylab = curves$metric[[1]], bty = "l"
  )
  draw_with(graphics::matplot, ours, theirs)
  for (j in which(!is.na(curves$spread))) {
    band <- c(values[, j] - spreads[, j], rev(values[, j] + spreads[, j]))
    graphics::polygon(c(log$iter, rev(log$iter)), band, col = grDevices::adjustcolor(colours[[j]], 0.15), border = NA)
  }
  if (!is.null(best)) {
    graphics::abline(v = best, lty = 2, col = plot_colours[["line"]])
    graphics::mtext(paste("best:", best), at = best, cex = 0.8 * graphics::par("cex"), col = plot_colours[["line"]])
  }
  is_rising <- isTRUE(values[[nrow(values), 1]] > values[[1, 1]])
  graphics::legend(if (is_rising) "bottom" else "top", curves$set, col = colours, lwd = 2, bty = "n")
}
