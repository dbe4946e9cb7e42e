#' Draw one tree, or all the trees merged
#'
#' `xgb.plot.tree()` draws one tree, with each split's condition and each leaf's value. `xgb.plot.multi.trees()` lays
#' all the trees over one another. At each position it lists the features that gain most there, with their total gains,
#' and as `Leaf` the total value of the leaves that are there.
#'
#' If the package DiagrammeR is installed these make its widgets, as XGBoost's do. Otherwise they draw in base graphics,
#' from left to right, and shrink the text to fit: a tree of many leaves needs a tall device. There factor levels go by
#' their labels, numbers are rounded, and the way of missing values is bold.
#'
#' @param model A tree model from [xgb.train()].
#' @param tree_idx The tree to draw, numbered from 1.
#' @param plot_width,plot_height The size in pixels. Base graphics cannot go beyond the device.
#' @param with_stats Whether to show each split's gain and each node's cover.
#' @param features_keep The most features to list at a position.
#' @param render Whether to draw, or only to return the graph.
#' @param ... The arguments of earlier versions of XGBoost: see [xgboost-options].
#' @param graphviz Whether to use DiagrammeR, and not base graphics.
#' @return With DiagrammeR, a `grViz` widget, which shows when printed; or if `render` is `FALSE`, invisibly, a
#'   `dgr_graph`. With base graphics, invisibly, an object that `print()` and `plot()` draw again.
#' @examples
#' model <- xgb.train(list(max_depth = 3), xgb.DMatrix(iris[-1], label = iris$Sepal.Length), 10)
#' xgb.plot.tree(model, tree_idx = 2, with_stats = TRUE, graphviz = FALSE)
#' xgb.plot.multi.trees(model, features_keep = 3, graphviz = FALSE)
#' @export
xgb.plot.tree <- function(model, tree_idx = 1, plot_width = NULL, plot_height = NULL, with_stats = FALSE, ...,
                          graphviz = requireNamespace("DiagrammeR", quietly = TRUE)) {
  if (...length() > 0) return(call_again(with_present_names(this_call(...))))
  state <- check_tree_model(model)
  tree <- check_number(tree_idx, "tree_idx", from = 1, to = count_trees(state), whole = TRUE)
  pixels <- check_pixels(plot_width, plot_height)
  with_stats <- check_flag(with_stats, "with_stats")
  schema <- schema_of_trees(state$schema)
  if (!check_flag(graphviz, "graphviz")) {
    return(plot(tree_diagram(tree_nodes(state, tree, schema$levels), schema, with_stats, pixels)))
  }
  rlang::check_installed("DiagrammeR")
  dot <- dump_trees(state, schema, "dot", with_stats, tree)
  DiagrammeR::grViz(hide_from_diagrammer(dot), width = plot_width, height = plot_height)
}

#' @rdname xgb.plot.tree
#' @export
xgb.plot.multi.trees <- function(model, features_keep = 5, plot_width = NULL, plot_height = NULL, render = TRUE, ...,
                                 graphviz = requireNamespace("DiagrammeR", quietly = TRUE)) {
  if (...length() > 0) return(call_again(with_present_names(this_call(...))))
  state <- check_tree_model(model)
  features_keep <- check_number(features_keep, "features_keep", from = 1, whole = TRUE)
  pixels <- check_pixels(plot_width, plot_height)
  render <- check_flag(render, "render")
  merged <- merge_trees(tree_nodes(state, seq_len(count_trees(state))), schema_of_trees(state$schema), features_keep)
  if (!check_flag(graphviz, "graphviz")) {
    diagram <- new_diagram(merged$left, merged$right, merged$label, pixels)
    return(if (render) plot(diagram) else invisible(diagram))
  }
  graph <- diagrammer_graph(merged)
  if (render) DiagrammeR::render_graph(graph, width = plot_width, height = plot_height) else invisible(graph)
}

count_trees <- function(state) {
  if (length(state$forest$size) == 0) fail("{.arg model} has no trees.")
  length(state$forest$size)
}

check_pixels <- function(width, height) {
  check <- function(x, name) if (is.null(x)) Inf else check_number(x, name, above = 0)
  c(check(width, "plot_width"), check(height, "plot_height"))
}

tree_diagram <- function(nodes, schema, with_stats, pixels) {
  label <- ifelse(nodes$is_leaf, leaf_text(nodes$value, digits = 4, most = 4), question_text(nodes, schema))
  if (with_stats) {
    gain <- ifelse(nodes$is_leaf, "", sprintf("gain %s, ", rounded_text(nodes$gain, 4)))
    label <- sprintf("%s\n%scover %s", label, gain, rounded_text(nodes$cover, 4))
  }
  splits <- which(!nodes$is_leaf)
  places <- seq_along(label)
  takes_missing <- places %in% nodes$missing
  answer <- paste0(c("", "yes", "no")[1 + places %in% nodes$yes + 2 * places %in% nodes$no],
                   ifelse(takes_missing, ", missing", ""))
  shade <- if (ncol(nodes$value) == 1) replace(nodes$value[, 1], splits, 0) else 0
  new_diagram(nodes$yes, nodes$no, label, pixels, answer, takes_missing, shade)
}

question_text <- function(nodes, schema) {
  labels <- yes_labels(nodes, schema)
  types <- schema$types %||% rep("q", schema$width)
  test_at <- function(i) {
    feature <- nodes$feature[[i]]
    bound <- nodes$threshold[[i]]
    if (!is.null(labels[[i]])) return(sprintf("in {%s}", brief_list(labels[[i]])))
    if (bound == -Inf) return("is missing")
    if (types[[feature]] == "i" && ceiling(bound) == 1) return("is FALSE")
    paste("<", threshold_label(bound, schema$kinds[[feature]]))
  }
  splits <- which(!nodes$is_leaf)
  names <- shorten(shown_names(schema)[nodes$feature[splits]], 24)
  replace(character(length(nodes$node)), splits, paste(names, vapply(splits, test_at, "")))
}

threshold_label <- function(bound, kind) {
  if (abs(bound) < 2^-149) bound <- 0 # the least that rounds to a float32 of zero is a little below it
  switch(kind,
    date = format(.Date(ceiling(bound))),
    time = format(.POSIXct(ceiling(bound), "UTC"), usetz = TRUE),
    duration = paste(rounded_text(bound, 6), "secs"),
    rounded_text(bound, 6)
  )
}

rounded_text <- function(x, digits) vapply(x, format, "", digits = digits, scientific = 4)

# As many labels as fit a node, and a count of the rest.
brief_list <- function(labels, width = 30) {
  labels <- shorten(labels, 20)
  shown <- max(1, sum(cumsum(nchar(labels, "width", keepNA = FALSE) + 2) <= width))
  if (length(labels) <= shown + 1) return(toString(labels))
  sprintf("%s and %d more", toString(labels[seq_len(shown)]), length(labels) - shown)
}

# One tree with a node wherever any of the trees has one: its `left` and `right` children, and its `label`.
merge_trees <- function(nodes, schema, keep) {
  position <- ifelse(nodes$node == 0L, 1L, NA)
  left <- NA_integer_
  for (at in splits_by_depth(nodes)) {
    parents <- sort(unique(position[at]))
    left[parents] <- length(left) + 2L * seq_along(parents) - 1L
    left <- c(left, rep(NA, 2 * length(parents)))
    position[nodes$left[at]] <- left[position[at]]
    position[nodes$right[at]] <- left[position[at]] + 1L
  }
  names <- c(shown_names(schema, ""), "Leaf")
  feature <- replace(nodes$feature, nodes$is_leaf, length(names))
  gain <- ifelse(nodes$is_leaf, rowSums(nodes$value), nodes$gain)
  reached <- which(!is.na(position))
  keys <- (position[reached] - 1) * length(names) + feature[reached] - 1
  totals <- as.vector(rowsum(gain[reached], keys))
  keys <- sort(unique(keys))
  owners <- as.integer(keys %/% length(names))
  best <- order(owners, -totals)[data.table::rowid(owners) <= keep]
  # The totals at a position share their number of decimals.
  shown <- unlist(lapply(split(totals[best], owners[best]), format.default, digits = 5, trim = TRUE), use.names = FALSE)
  lines <- paste0(names[keys[best] %% length(names) + 1], " (", shown, ")")
  label <- vapply(split(lines, owners[best]), paste, "", collapse = "\n", USE.NAMES = FALSE)
  list(left = left, right = left + 1L, label = label)
}

diagrammer_graph <- function(merged) {
  local_decimal_point()
  rlang::check_installed("DiagrammeR")
  splits <- which(!is.na(merged$left))
  escape_lines <- function(lines) paste(escape_dot(lines), collapse = "\n")
  label <- hide_from_diagrammer(vapply(strsplit(merged$label, "\n", fixed = TRUE), escape_lines, ""))
  graph <- DiagrammeR::create_graph(
    DiagrammeR::create_node_df(length(label), label = label),
    DiagrammeR::create_edge_df(rep(splits, 2), c(merged$left[splits], merged$right[splits]), rel = "leading_to"),
    attr_theme = NULL
  )
  styles <- list(
    graph = c(layout = "dot", rankdir = "LR"),
    node = c(color = "DimGray", fillcolor = "beige", style = "filled", shape = "rectangle", fontname = "Helvetica"),
    edge = c(color = "DimGray", arrowsize = "1.5", arrowhead = "vee", fontname = "Helvetica")
  )
  for (part in names(styles)) {
    graph <- DiagrammeR::add_global_graph_attrs(graph, names(styles[[part]]), unname(styles[[part]]), part)
  }
  graph
}

# DiagrammeR turns apostrophes into quotes, and takes "@" for the start of a substitution, but lets entities by.
hide_from_diagrammer <- function(dot) gsub("@", "&#64;", gsub("'", "&#39;", dot, fixed = TRUE), fixed = TRUE)

# A tree of labelled boxes in base graphics. It grows from left to right, since lines of text stack better than they
# stand side by side.

# Each argument but `pixels` has an entry for each node, and the root is the first.
#   upper, lower      its children, or NA
#   answer, is_bold   what to write on the line that leads to it, and whether to stress that line
#   shade             a number that tints it, by sign and size
new_diagram <- function(upper, lower, label, pixels, answer = "", is_bold = FALSE, shade = 0) {
  nodes <- data.frame(node = seq_along(label) - 1L, left = upper, right = lower, label, answer, is_bold, shade)
  nodes$depth <- node_depths(nodes)
  structure(list(nodes = nodes, pixels = pixels), class = "histboost_diagram")
}

#' @export
print.histboost_diagram <- function(x, ...) plot(x, ...)

#' @export
plot.histboost_diagram <- function(x, ...) {
  refuse_dots(...)
  with_par(list(mar = rep(0.5, 4), xpd = NA), {
    graphics::plot.new()
    inches <- graphics::par("pin")
    graphics::plot.window(c(-1, 1) * inches[[1]] / 2, c(-1, 1) * inches[[2]] / 2, xaxs = "i", yaxs = "i")
    room <- pmin(inches, x$pixels * graphics::par("cin") / graphics::par("cra"))
    wide <- fit_boxes(x$nodes, room, overlap = FALSE)
    narrow <- fit_boxes(x$nodes, room, overlap = TRUE)
    draw_boxes(if (narrow$cex > 1.2 * wide$cex) narrow else wide)
  })
  invisible(x)
}

answer_size <- 0.8

# Places the boxes around the origin, in inches, with the largest text at which they fit the room. Columns that
# `overlap` make for a narrower and taller drawing, which suits long labels and deep trees.
fit_boxes <- function(nodes, room, overlap) {
  nodes$row <- diagram_rows(nodes, overlap)
  cex <- 1
  # Text does not shrink quite in proportion, since devices round its size.
  for (attempt in 1:5) {
    boxes <- measure_boxes(nodes, cex, overlap)
    scale <- min(room / boxes$extent)
    if (scale >= 1) break
    cex <- cex * scale * 0.99
  }
  stretch <- pmin(room / boxes$extent, c(max(1.25, 6 * overlap * boxes$em / boxes$gap), 2))
  nodes$x <- boxes$x * stretch[[1]]
  nodes$x <- nodes$x - max(nodes$x + boxes$width, na.rm = TRUE) / 2
  nodes$y <- (mean(range(nodes$row, na.rm = TRUE)) - nodes$row) * boxes$pitch * stretch[[2]]
  c(nodes, boxes[c("width", "height", "em")], list(gap = boxes$gap * stretch[[1]], cex = cex))
}

# Each leaf has a row to itself. A split is midway between its children, or if columns overlap, in the gap between their
# subtrees, where there is no other box.
diagram_rows <- function(nodes, overlap) {
  walk <- walk_order(nodes)
  is_leaf <- is.na(nodes$left)
  leaves_so_far <- cumsum(is_leaf[order(walk$first, na.last = NA)])
  row <- ifelse(is_leaf, leaves_so_far[walk$first], leaves_so_far[walk$last[nodes$left]] + 0.5)
  if (!overlap) for (at in rev(splits_by_depth(nodes))) row[at] <- (row[nodes$left[at]] + row[nodes$right[at]]) / 2
  row
}

# Numbers the nodes as a walk meets them that takes each tree in turn, and a node before its left subtree and then its
# right. A node is number `first`, and its subtree ends at `last`.
walk_order <- function(nodes) {
  levels <- splits_by_depth(nodes)
  size <- rep(1L, length(nodes$node))
  for (at in rev(levels)) size[at] <- 1L + size[nodes$left[at]] + size[nodes$right[at]]
  roots <- which(nodes$node == 0L)
  first <- replace(rep(NA_integer_, length(size)), roots, cumsum(size[roots]) - size[roots] + 1L)
  for (at in levels) {
    first[nodes$left[at]] <- first[at] + 1L
    first[nodes$right[at]] <- first[at] + 1L + size[nodes$left[at]]
  }
  list(first = first, last = first + size - 1L)
}

# `x` is each box's left side, `pitch` the distance between rows, and `gap` that between columns.
measure_boxes <- function(nodes, cex, overlap) {
  em <- graphics::par("csi") * cex / 1.2
  width <- graphics::strwidth(nodes$label, "inches", cex) + em
  height <- graphics::strheight(nodes$label, "inches", cex) + 0.8 * em
  gap <- max(graphics::strwidth(nodes$answer, "inches", answer_size * cex)) + 1.6 * em
  x <- cumsum(c(0, as.vector(tapply(width, nodes$depth, max)) * (!overlap) + gap))[nodes$depth + 1]
  # Neighbours in a column must clear each other.
  column <- nodes$depth * !overlap
  sorted <- order(column, nodes$row, na.last = NA)
  above <- utils::head(sorted, -1)
  below <- sorted[-1]
  needed <- ((height[above] + height[below]) / 2 + 0.3 * em) / (nodes$row[below] - nodes$row[above])
  pitch <- max(0, needed[column[above] == column[below]])
  extent <- c(max((x + width)[sorted]), (max(nodes$row[sorted]) - 1) * pitch + max(height) + em)
  list(x = x, width = width, height = height, pitch = pitch, gap = gap, em = em, extent = extent)
}

draw_boxes <- function(boxes) {
  splits <- which(!is.na(boxes$left))
  if (length(splits) > 0) draw_branches(boxes, splits)
  strength <- abs(boxes$shade) / max(abs(boxes$shade), .Machine$double.xmin)
  hue <- grDevices::col2rgb(plot_colours[ifelse(boxes$shade < 0, "against", "main")]) / 255
  fill <- replace(grDevices::rgb(1 - 0.55 * strength * t(1 - hue)), splits, "grey95")
  graphics::rect(boxes$x, boxes$y - boxes$height / 2, boxes$x + boxes$width, boxes$y + boxes$height / 2,
                 col = fill, border = plot_colours[["line"]], lwd = boxes$cex)
  graphics::text(boxes$x + boxes$width / 2, boxes$y, boxes$label, cex = boxes$cex)
}

# A line leaves each split, forks in the gap before the next column, and runs on to each child beneath the answer.
draw_branches <- function(boxes, splits) {
  parent <- rep(splits, 2)
  child <- c(boxes$left[splits], boxes$right[splits])
  fork <- boxes$x[child] - boxes$gap + 0.6 * boxes$em
  line <- function(..., is_bold = boxes$is_bold[child]) {
    graphics::segments(..., col = plot_colours[["line"]], lwd = ifelse(is_bold, 2.5, 1) * sqrt(boxes$cex))
  }
  line(boxes$x[parent] + boxes$width[parent], boxes$y[parent], fork, is_bold = FALSE)
  line(fork, boxes$y[parent], fork, boxes$y[child])
  line(fork, boxes$y[child], boxes$x[child])
  graphics::text(boxes$x[child] - 0.4 * boxes$em, boxes$y[child] + 0.35 * boxes$em, boxes$answer[child], adj = c(1, 0),
                 cex = answer_size * boxes$cex, col = "grey25")
}
