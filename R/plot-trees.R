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
  accept_dots(named_dots(...))
  state <- check_tree_model(model)
  nodes <- tree_nodes(state, check_number(tree_idx, "tree_idx", from = 1, to = count_trees(state), whole = TRUE))
  pixels <- check_pixels(plot_width, plot_height)
  with_stats <- check_flag(with_stats, "with_stats")
  if (!check_flag(graphviz, "graphviz")) return(plot(tree_diagram(nodes, state$schema, with_stats, pixels)))
  rlang::check_installed("DiagrammeR")
  dot <- dump_dot(dumped_nodes(nodes, state$schema), with_stats)
  DiagrammeR::grViz(hide_from_diagrammer(dot), width = plot_width, height = plot_height)
}

#' @rdname xgb.plot.tree
#' @export
xgb.plot.multi.trees <- function(model, features_keep = 5, plot_width = NULL, plot_height = NULL, render = TRUE, ...,
                                 graphviz = requireNamespace("DiagrammeR", quietly = TRUE)) {
  accept_dots(named_dots(...))
  state <- check_tree_model(model)
  features_keep <- check_number(features_keep, "features_keep", from = 1, whole = TRUE)
  pixels <- check_pixels(plot_width, plot_height)
  render <- check_flag(render, "render")
  merged <- merge_trees(tree_nodes(state, seq_len(count_trees(state))), state$schema, features_keep)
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
  nodes <- with_questions(nodes, schema)
  label <- ifelse(nodes$is_leaf, leaf_text(nodes$value, most = 4, number = "%.4g"), question_text(nodes, schema))
  if (with_stats) {
    gain <- ifelse(nodes$is_leaf, "", sprintf("gain %s, ", rounded_text(nodes$gain, 4)))
    label <- sprintf("%s\n%scover %s", label, gain, rounded_text(nodes$cover, 4))
  }
  splits <- which(!nodes$is_leaf)
  answer <- character(length(label))
  answer[c(nodes$left[splits], nodes$right[splits])] <-
    c(answer_text(nodes, nodes$left)[splits], answer_text(nodes, nodes$right)[splits])
  shade <- if (ncol(nodes$value) == 1) replace(nodes$value[, 1], splits, 0) else 0
  new_diagram(nodes$yes, nodes$no, label, pixels, answer, seq_along(label) %in% nodes$missing, shade)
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
  names <- shown_names(schema)[nodes$feature[splits]]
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
  label_of <- function(members) {
    totals <- as.vector(rowsum(gain[members], feature[members]))
    best <- utils::head(order(-totals), keep)
    shown <- trimws(format(totals[best], digits = 5))
    paste0(names[sort(unique(feature[members]))[best]], " (", shown, ")", collapse = "\n")
  }
  list(left = left, right = left + 1L, label = vapply(unname(split(seq_along(position), position)), label_of, ""))
}

diagrammer_graph <- function(merged) {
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
