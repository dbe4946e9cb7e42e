#' Plot the importance of features
#'
#' `xgb.plot.importance()` draws bars in base graphics. `xgb.ggplot.importance()` makes a ggplot, in which bars of like
#' length share a colour.
#'
#' @param importance_matrix A table from [xgb.importance()]. Rows for the same feature, as a linear model has for its
#'   classes, are added up.
#' @param top_n The most features to show.
#' @param measure The column to plot: by default `"Gain"` for trees, and `"Weight"` for a linear model.
#' @param rel_to_first Whether to divide by the size of the largest value.
#' @param left_margin The lines of margin for the names, or `NULL` to leave it as it is. By default it fits them.
#' @param cex The size of the names. By default they shrink if they would not fit.
#' @param plot Whether to draw.
#' @param n_clusters The fewest and most colours: any numbers with that range. The bars are divided by exact k-means,
#'   and the number is chosen by BIC.
#' @param ... For `xgb.plot.importance()`, arguments to [graphics::barplot()]. Otherwise see [xgboost-options].
#' @return `xgb.plot.importance()` invisibly gives the rows shown, from the largest down, with the bars' lengths as
#'   `Importance`. `xgb.ggplot.importance()` gives a ggplot.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 10)
#' xgb.plot.importance(xgb.importance(model), measure = "Cover", top_n = 6)
#' if (requireNamespace("ggplot2", quietly = TRUE)) xgb.ggplot.importance(xgb.importance(model))
#' @export
xgb.plot.importance <- function(importance_matrix = NULL, top_n = NULL, measure = NULL, rel_to_first = FALSE,
                                left_margin = 10, cex = NULL, plot = TRUE, ...) {
  measure <- check_measure(measure, importance_matrix)
  bars <- importance_bars(importance_matrix, top_n, measure, rel_to_first)
  if (!is.null(left_margin)) check_number(left_margin, "left_margin", from = 0)
  if (!is.null(cex)) check_number(cex, "cex", above = 0)
  if (check_flag(plot, "plot")) {
    if (nrow(bars) == 0) fail("{.arg importance_matrix} has no features to plot.")
    title <- if (rel_to_first) paste(measure, "relative to the first") else measure
    draw_importance(bars, title, if (missing(left_margin)) NA else left_margin, cex, list(...))
  }
  invisible(bars)
}

#' @rdname xgb.plot.importance
#' @export
xgb.ggplot.importance <- function(importance_matrix = NULL, top_n = NULL, measure = NULL, rel_to_first = FALSE,
                                  n_clusters = seq_len(10), ...) {
  if (...length() > 0) return(call_again(with_present_names(this_call(...))))
  bars <- importance_bars(importance_matrix, top_n, check_measure(measure, importance_matrix), rel_to_first)
  if (nrow(bars) == 0) fail("{.arg importance_matrix} has no features to plot.")
  check_argument(n_clusters, "n_clusters", length(n_clusters) > 0 && are_counts(n_clusters), "whole numbers, 1 or more")
  clusters <- cluster_values(bars$Importance, min(n_clusters), max(n_clusters))
  data.table::set(bars, j = "Cluster", value = as.character(clusters))
  ggplot_of(bars, ggplot2::aes(factor(.data$Feature, levels = rev(.data$Feature)), .data$Importance)) +
    ggplot2::geom_bar(ggplot2::aes(fill = .data$Cluster), stat = "identity", position = "identity", width = 0.7) +
    ggplot2::scale_fill_viridis_d(limits = as.character(max(clusters):1), begin = 0.25, end = 0.85) +
    ggplot2::coord_flip() +
    ggplot2::labs(title = "Feature importance", x = "Features", y = "Importance", fill = "Cluster") +
    ggplot2::theme(panel.grid.major.y = ggplot2::element_blank())
}

check_measure <- function(measure, importance) {
  has_features <- is.data.frame(importance) && "Feature" %in% names(importance)
  check_argument(importance, "importance_matrix", has_features, "a table from {.fn xgb.importance}")
  measures <- setdiff(names(Filter(is.numeric, as.list(importance))), "Feature")
  defaults <- intersect(c("Gain", "Weight"), measures)
  if (length(measures) == 0 || is.null(measure) && length(defaults) == 0) {
    fail("{.arg importance_matrix} must have a column {.var Gain} or {.var Weight}.")
  }
  check_choice(measure %||% defaults[[1]], "measure", measures)
}

importance_bars <- function(importance, top_n, measure, rel_to_first) {
  importance <- as.list(importance)
  feature <- as.character(importance[["Feature"]])
  add_up <- function(column) as.vector(rowsum(column, match(feature, feature)))
  measures <- Filter(is.numeric, importance[names(importance) != "Feature"])
  bars <- c(list(Feature = unique(feature)), lapply(measures, add_up))
  size <- bars[[measure]]
  if (!all(is.finite(size))) fail("Column {.var {measure}} of {.arg importance_matrix} must have only finite numbers.")
  bars$Importance <- if (check_flag(rel_to_first, "rel_to_first") && any(size != 0)) size / max(abs(size)) else size
  count <- if (is.null(top_n)) length(size) else check_number(top_n, "top_n", from = 1, whole = TRUE)
  data.table::as.data.table(lapply(bars, `[`, utils::head(order(-abs(size)), count)))
}

# A `left_margin` of NA is fitted to the names.
draw_importance <- function(bars, title, left_margin, cex, arguments) {
  margins <- graphics::par("mar")
  bars <- list2DF(list(Feature = shorten(bars$Feature, 36), Importance = bars$Importance))
  if (!is.null(left_margin) && is.null(arguments[["main"]])) margins[[3]] <- min(margins[[3]], 1.5)
  line <- graphics::par("csi") * graphics::par("mex")
  room <- graphics::par("fin") / line - c(0, margins[[1]] + margins[[3]])
  widest <- max(graphics::strwidth(bars$Feature, "inches")) / line
  is_fitted <- identical(left_margin, NA)
  margins[[2]] <- if (is_fitted) room[[1]] / 2 else left_margin %||% margins[[2]]
  # Bars that would make the names too small to read are left out.
  count <- nrow(bars)
  if (is.null(cex)) bars <- utils::head(bars, max(1, floor(room[[2]] / 0.6)))
  if (nrow(bars) < count) title <- sprintf("%s, of the first %d of %d", title, nrow(bars), count)
  cex <- cex %||% max(0.3, min(1, room[[2]] / nrow(bars), (margins[[2]] - 1.5) / widest))
  if (is_fitted) margins[[2]] <- min(margins[[2]], cex * widest + 1.5)
  size <- rev(bars$Importance)
  ours <- list(
    size, names.arg = rev(bars$Feature), horiz = TRUE, border = NA, las = 1, cex.names = cex, xlab = title,
    col = plot_colours[ifelse(size < 0, "against", "main")], xlim = range(pretty(c(0, size)))
  )
  with_par(list(mar = margins), draw_with(graphics::barplot, ours, arguments))
}

# Each value's cluster by exact k-means, numbered from the lowest. BIC chooses their number, from `fewest` to `most`.
cluster_values <- function(x, fewest, most) {
  most <- min(most, length(unique(x)))
  if (most == 1) return(rep(1L, length(x)))
  sorted <- sort(x)
  candidates <- best_divisions(sorted, most)[min(fewest, most):most]
  best <- candidates[[which.max(vapply(candidates, mixture_bic, 0, x = sorted))]]
  best[match(x, sorted)]
}

# For each count up to `most`, the clusters of sorted values that have the least sum of squares.
best_divisions <- function(x, most) {
  n <- length(x)
  x <- x - stats::median(x)
  sums <- cumsum(c(0, x))
  squares <- cumsum(c(0, x^2))
  spread <- function(from, to) squares[to + 1] - squares[from] - (sums[to + 1] - sums[from])^2 / (to - from + 1)
  # For the first i values in k clusters, cost[i, k] is the least sum, and start[i, k] is where the last cluster begins.
  cost <- matrix(spread(1, seq_len(n)), n, most)
  start <- matrix(1L, n, most)
  for (k in seq_len(most)[-1]) {
    for (i in k:n) {
      costs <- cost[k:i - 1, k - 1] + spread(k:i, i)
      start[i, k] <- k - 1L + which.min(costs)
      cost[i, k] <- min(costs)
    }
  }
  lapply(seq_len(most), function(count) {
    starts <- Reduce(function(k, later) c(start[later[[1]] - 1, k], later), seq_len(count), n + 1, right = TRUE)
    rep(seq_len(count), diff(starts))
  })
}

# The BIC of a mixture with a Gaussian for each cluster of sorted values. Higher is better.
mixture_bic <- function(cluster, x) {
  density_of <- function(members) {
    own <- x[members]
    sd <- if (length(own) > 1) stats::sd(own) else 0
    # A cluster with no spread takes one from the gap to its nearest neighbour.
    if (sd == 0) sd <- min(abs(x[x != own[[1]]] - own[[1]])) / if (length(own) > 1) 6 else 1
    length(own) / length(x) * stats::dnorm(x, mean(own), sd)
  }
  density <- Reduce(`+`, lapply(split(seq_along(x), cluster), density_of))
  2 * sum(log(density)) - (3 * max(cluster) - 1) * log(length(x))
}
