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
  id <- paste0(table$Tree, "-", table$Node)
  place <- function(child) match(if (is.character(child)) child else paste0(table$Tree, "-", child), id)
  depth <- node_depths(list(node = table$Node, left = place(table$Yes), right = place(table$No))) + 1L
  if (anyNA(depth)) fail("{.arg model} must hold whole trees, but node {.val {id[is.na(depth)][[1]]}} has no parent.")
  weight <- if (is.null(table[["Value"]])) table$Gain else vapply(table$Value, function(x) sqrt(sum(x^2)), 0)
  leaves <- list(ID = id, Tree = table$Tree, Depth = depth, Cover = table$Cover, Weight = weight)
  data.table::setkeyv(data.table::as.data.table(lapply(leaves, `[`, is.na(table$Yes))), c("Tree", "ID"))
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
