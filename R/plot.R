# What the plots share.

plot_colours <- c(main = "#3B75AF", against = "#D9822B", line = "grey45")

ggplot_of <- function(data, ...) {
  rlang::check_installed("ggplot2")
  ggplot2::ggplot(data, ...) + ggplot2::theme_minimal() + ggplot2::theme(panel.grid.minor = ggplot2::element_blank())
}

# Calls a base graphics function with the user's arguments, and with those of ours that they do not replace.
draw_with <- function(draw, ours, theirs) {
  if (!is.null(theirs[["log"]])) ours[c("xlim", "ylim")] <- NULL # ours may start at zero
  given <- c(ours[!names(ours) %in% setdiff(names(theirs), "")], theirs)
  # The call refers to the values and does not hold them, since plot() deparses its arguments, however long they are.
  references <- lapply(seq_along(given), function(i) call("[[", quote(given), i))
  do.call(draw, stats::setNames(references, names(given)))
}

# Evaluates `drawing` with these graphical parameters. Setting `mfrow` resets `cex`, so that is put back after it.
with_par <- function(parameters, drawing) {
  before <- graphics::par(c(names(parameters), "cex"), no.readonly = TRUE)
  on.exit(graphics::par(before))
  graphics::par(parameters)
  drawing
}

# Has draw(frame) make a plot with levels at 1, 2 and so on along the bottom, where `frame` has arguments for plot().
# Then writes those of their `labels` that are not NA, upright if they are long, and the axis's `title`.
with_level_axis <- function(labels, title, draw) {
  at <- which(!is.na(labels))
  is_upright <- sum(nchar(labels[at]) + 1) > 36
  margins <- graphics::par("mar")
  if (is_upright) graphics::par(mar = replace(margins, 1, 2.6 + 0.4 * max(nchar(labels[at]))))
  on.exit(graphics::par(mar = margins))
  draw(list(xlab = if (is_upright) "" else title, xaxt = "n", xlim = c(0.5, length(labels) + 0.5)))
  direction <- if (is_upright) 2 else 1
  graphics::axis(1, at, labels[at], tick = length(at) <= 60, las = direction, cex.axis = 0.8, gap.axis = 0.1)
  if (is_upright) graphics::title(xlab = title, line = graphics::par("mar")[[1]] - 1.3)
}

whole_breaks <- function(range) unique(round(pretty(range)))

# Text that is cut to a width, in the middle, since labels often differ only at one end.
shorten <- function(text, width) {
  is_long <- nchar(text, keepNA = FALSE) > width
  half <- (width - 3) %/% 2
  long <- text[is_long]
  replace(text, is_long, paste0(substr(long, 1, half), "...", substring(long, nchar(long) - half + 1)))
}

#' @rdname plot.histboost_booster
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

#' Plot the depths of a model's leaves
#'
#' These help in choosing `max_depth` and `min_child_weight`. As in XGBoost, depth here counts the nodes on the way to a
#' leaf, the leaf too, so it can be one more than `max_depth`.
#'
#' @param model A tree model from [xgb.train()], or a table from [xgb.model.dt.tree()].
#' @param which What to plot:
#'   * `"2x1"`: by depth, the number of leaves and their mean cover.
#'   * `"max.depth"`, `"med.depth"`: by tree, the greatest or median depth of its leaves.
#'   * `"med.weight"`: by tree, the median absolute value of its leaves.
#' @param plot Whether to draw.
#' @param ... Arguments to [graphics::barplot()] for `"2x1"`, and otherwise to [plot()].
#' @return `xgb.plot.deepness()` invisibly gives a `data.table` with each leaf's `ID`, `Tree`, `Depth`, `Cover` and
#'   value, as `Weight`. The weight of a leaf that is a vector is its Euclidean length.
#'
#'   `xgb.ggplot.deepness()` gives a ggplot. For `"2x1"` it draws two, and invisibly gives a list of them.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(quakes[-4], label = quakes$mag), 30)
#' xgb.plot.deepness(model)
#' xgb.plot.deepness(model, "med.weight", col = "darkred")
#' if (requireNamespace("ggplot2", quietly = TRUE)) xgb.ggplot.deepness(model, "med.depth")
#' @export
xgb.plot.deepness <- function(model = NULL, which = c("2x1", "max.depth", "med.depth", "med.weight"), plot = TRUE,
                              ...) {
  which <- check_option(which, "which", c("2x1", names(tree_summaries)))
  leaves <- leaf_table(model)
  if (check_flag(plot, "plot")) {
    if (which == "2x1") draw_by_depth(by_depth(leaves), list(...)) else draw_by_tree(leaves, which, list(...))
  }
  invisible(leaves)
}

#' @rdname xgb.plot.deepness
#' @export
xgb.ggplot.deepness <- function(model = NULL, which = c("2x1", "max.depth", "med.depth", "med.weight")) {
  which <- check_option(which, "which", c("2x1", names(tree_summaries)))
  leaves <- leaf_table(model)
  if (which == "2x1") return(invisible(ggplot_by_depth(by_depth(leaves))))
  ggplot_of(by_tree(leaves, which), ggplot2::aes(.data$Tree, .data$V1)) +
    ggplot2::geom_point(colour = plot_colours[["main"]], alpha = 0.7, size = 2) +
    ggplot2::scale_x_continuous(breaks = whole_breaks) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(x = "Tree", y = tree_summaries[[which]]$title)
}

tree_summaries <- list(
  max.depth = list(title = "Max tree leaf depth", column = "Depth", summary = max),
  med.depth = list(title = "Median tree leaf depth", column = "Depth", summary = stats::median),
  med.weight = list(title = "Median absolute leaf weight", column = "Weight", summary = stats::median)
)

leaf_table <- function(model) {
  table <- as.list(if (is.data.frame(model)) model else xgb.model.dt.tree(model, use_int_id = TRUE))
  absent <- setdiff(c("Tree", "Node", "Yes", "No", "Gain", "Cover"), names(table))
  if (length(absent) > 0) fail("{.arg model} lacks the column{?s} {.var {absent}} of {.fn xgb.model.dt.tree}.")
  if (length(table$Tree) == 0) fail("{.arg model} has no trees.")
  id_at <- function(rows) core_node_ids(as.integer(table$Tree[rows]), as.integer(table$Node[rows]))
  depth <- node_depths(c(list(node = table$Node), places_of_children(table, id_at(TRUE)))) + 1L
  orphans <- id_at(is.na(depth))
  if (length(orphans) > 0) fail("{.arg model} must hold whole trees, but node {.val {orphans[[1]]}} has no parent.")
  at <- which(is.na(table$Yes))
  weight <- if (is.null(table[["Value"]])) table$Gain[at] else vapply(table$Value[at], function(x) sqrt(sum(x^2)), 0)
  leaves <- list(ID = id_at(at), Tree = table$Tree[at], Depth = depth[at], Cover = table$Cover[at], Weight = weight)
  data.table::setkeyv(new_data_table(leaves), c("Tree", "ID"))
}

# A table refers to children by their `ids`, or else by their numbers within their trees.
places_of_children <- function(table, ids) {
  children <- list(left = table$Yes, right = table$No)
  if (is.character(table$Yes)) return(lapply(children, match, ids))
  starts <- table$Tree * (max(table$Node, table$Yes, table$No, na.rm = TRUE) + 1)
  lapply(children, function(child) match(starts + child, starts + table$Node))
}

by_depth <- function(leaves) {
  covers <- unname(split(leaves$Cover, leaves$Depth))
  data.table::data.table(Depth = sort(unique(leaves$Depth)), N = lengths(covers), Cover = vapply(covers, mean, 0))
}

by_tree <- function(leaves, which) {
  kind <- tree_summaries[[which]]
  values <- tapply(abs(leaves[[kind$column]]), leaves$Tree, kind$summary)
  data.table::data.table(Tree = sort(unique(leaves$Tree)), V1 = as.vector(values))
}

draw_by_depth <- function(depths, arguments) {
  all <- seq(min(depths$Depth), max(depths$Depth))
  bars <- function(size, ...) {
    ours <- list(size[match(all, depths$Depth)], names.arg = all, border = NA, col = plot_colours[["main"]], las = 1,
                 ylim = range(pretty(c(0, size))), xlab = "Leaf depth", ...)
    draw_with(graphics::barplot, ours, arguments)
  }
  with_par(list(mfrow = c(2, 1), mar = c(4.5, 4.5, 2, 1)), {
    bars(depths$N, ylab = "Number of leaves", main = "Model complexity")
    bars(depths$Cover, ylab = "Mean cover")
  })
}

draw_by_tree <- function(leaves, which, arguments) {
  trees <- by_tree(leaves, which)
  ours <- list(trees$Tree, trees$V1, xlab = "Tree", ylab = tree_summaries[[which]]$title, ylim = c(0, max(trees$V1)),
               pch = 16, col = plot_colours[["main"]], las = 1, bty = "l")
  draw_with(graphics::plot, ours, arguments)
}

# The two plots are drawn one above the other.
ggplot_by_depth <- function(depths) {
  bars <- function(column, ...) {
    ggplot_of(depths, ggplot2::aes(.data$Depth, .data[[column]])) +
      ggplot2::geom_bar(stat = "identity", fill = plot_colours[["main"]], width = 0.8) +
      ggplot2::scale_x_continuous(breaks = whole_breaks) +
      ggplot2::labs(...)
  }
  plots <- list(
    bars("N", x = "", y = "Number of leaves", title = "Model complexity"),
    bars("Cover", x = "Leaf depth", y = "Mean cover")
  )
  grid::grid.newpage()
  grid::grid.draw(rbind(ggplot2::ggplotGrob(plots[[1]]), ggplot2::ggplotGrob(plots[[2]]), size = "max"))
  plots
}
