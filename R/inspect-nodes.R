# A model's trees as a table of nodes, from which dumps, tables and plots are made. Everything here works on all the
# trees at once, a level at a time, so neither many trees nor deep ones are a burden.

check_tree_model <- function(model) {
  state <- check_booster(model, "model")$state
  if (is_linear(state)) fail("Non-tree model detected: {.arg model} is linear, so it has no trees.")
  state
}

# The trees that predict() uses by default.
trees_in_use <- function(state) trees_of_rounds(state, seq_len(choose_rounds(state, NULL)[[2]]))

# What to call features in dumps and tables. Those with no name go by their number from 0, after a prefix.
shown_names <- function(schema, prefix = "f") schema$names %||% paste0(prefix, seq_len(schema$width) - 1L)

# A list of columns with an entry for each node of these trees:
#   tree, node             its tree's number in the model and its own in the tree, both from 0
#   depth                  0 at a root
#   left, right, missing   the places of its children in these columns, and of the one that takes missing values
#   feature                counted from 1
#   threshold              NA unless the split is numeric
#   codes                  NULL unless the split is categorical
#   gain, cover, value     as in a forest, but `value` is a matrix with a row for each node
#   is_leaf
# A leaf's children and feature are NA.
tree_nodes <- function(state, trees = seq_along(state$forest$size)) {
  forest <- take_trees(state, trees)
  node <- sequence(forest$size) - 1L
  is_leaf <- forest$left < 0L
  place <- function(child) replace(seq_along(node) - node + child, is_leaf, NA)
  nodes <- list(
    tree = rep(as.integer(trees) - 1L, forest$size), node = node, is_leaf = is_leaf,
    left = place(forest$left), right = place(forest$right),
    missing = place(ifelse(forest$missing_left, forest$left, forest$right)),
    feature = replace(forest$feature + 1L, is_leaf, NA),
    threshold = replace(forest$threshold, is_leaf | forest$category_count >= 0L, NA), codes = codes_by_node(forest),
    gain = forest$gain, cover = forest$cover, value = matrix(forest$value, ncol = leaf_width(state), byrow = TRUE)
  )
  c(nodes, list(depth = node_depths(nodes)))
}

codes_by_node <- function(forest) {
  owners <- which(forest$category_count >= 0L)
  sets <- split(forest$categories, factor(nodes_of_codes(forest), owners))
  replace(vector("list", length(forest$left)), owners, sets)
}

# Needs only the columns `node`, `left` and `right`.
node_depths <- function(nodes) {
  depths <- rep(NA_integer_, length(nodes$node))
  level <- which(nodes$node == 0L)
  depth <- 0L
  while (length(level) > 0) {
    depths[level] <- depth
    depth <- depth + 1L
    level <- c(nodes$left[level], nodes$right[level])
    level <- unique(level[!is.na(level) & is.na(depths[level])])
  }
  depths
}

# The places of the splits at each depth, from the roots down.
splits_by_depth <- function(nodes) {
  splits <- which(!is.na(nodes$left))
  split(splits, nodes$depth[splits])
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

# Puts each split as a question, with the children for `yes` and `no`. A numeric one asks whether a value is below the
# threshold, and a categorical one whether it is among `codes`. As in XGBoost those are the codes that go right, unless
# there are no levels to say what they all are.
with_questions <- function(nodes, schema) {
  is_set <- !vapply(nodes$codes, is.null, NA)
  level_count <- rlang::`%|%`(lengths(schema$levels)[nodes$feature], 0L)
  lists_left <- is_set & nodes$missing == nodes$right
  turned <- lists_left & level_count > 0L
  other_codes <- function(codes, count) setdiff(seq_len(count) - 1L, codes)
  nodes$codes[turned] <- Map(other_codes, nodes$codes[turned], level_count[turned])
  yes_right <- is_set & (turned | !lists_left)
  c(nodes, list(is_set = is_set, yes = ifelse(yes_right, nodes$right, nodes$left),
                no = ifelse(yes_right, nodes$left, nodes$right)))
}

# For each question about categories or an ordered factor, the labels for which the answer is yes. Otherwise NULL.
yes_labels <- function(nodes, schema) {
  labels_at <- function(i) {
    levels <- schema$levels[nodes$feature[[i]]][[1]]
    if (!nodes$is_set[[i]]) return(levels[seq_along(levels) - 1L < nodes$threshold[[i]]])
    if (is.null(levels)) as.character(nodes$codes[[i]]) else levels[nodes$codes[[i]] + 1L]
  }
  asked <- which(nodes$is_set | schema$kinds[nodes$feature] == "ordered" & lengths(schema$levels)[nodes$feature] > 0)
  replace(vector("list", length(nodes$node)), asked, lapply(asked, labels_at))
}

#' List a model's nodes in a table
#'
#' The table says exactly how the model sends rows. One whose value is missing goes to `Missing`. Any other goes to
#' `Yes` if its value is below `Split` or its level is among `Categories`, and otherwise to `No`.
#'
#' So `Split` is not rounded. Most thresholds are the smallest double that rounds to some float32, and a split at 3 is
#' at 2.99999988, or one at 0 at -7e-46. Dates are in days, and times and time differences in seconds.
#'
#' @param model A tree model from [xgb.train()].
#' @param trees The trees to list, numbered from 1. Numbers beyond the last tree are ignored. By default all of them.
#' @param use_int_id Whether `Yes`, `No` and `Missing` refer to the column `Node`, as integers, and not to `ID`.
#' @param ... The arguments of earlier versions of XGBoost: see [xgboost-options].
#' @return A `data.table` with a row for each node:
#'
#' | Column | Holds |
#' |---|---|
#' | `Tree`, `Node` | The number of the tree, and of the node within it, both from 0 |
#' | `ID` | The two joined by `-`. It is left out if `use_int_id` is `TRUE` |
#' | `Feature` | The split's feature, by name or else by its number from 0, or `"Leaf"` |
#' | `Split` | The threshold, or `NA` for a leaf or a split on a factor |
#' | `Yes`, `No`, `Missing` | The children |
#' | `Gain` | A split's gain, or a leaf's value. With dart, that is before the tree's weight is applied |
#' | `Cover` | The sum of the hessians of the training rows that reached the node |
#' | `Categories` | Only if the model has factors or category codes: a list of the labels or codes that go to `Yes` |
#' | `Value` | Only if leaves are vectors: a list of them. Their `Gain` is then `NA` |
#' @examples
#' model <- xgb.train(list(max_depth = 2), xgb.DMatrix(iris[-1], label = iris$Sepal.Length), 5)
#' xgb.model.dt.tree(model, trees = 1)
#' @export
xgb.model.dt.tree <- function(model, trees = NULL, use_int_id = FALSE, ...) {
  if (...length() > 0) return(call_again(with_present_names(this_call(...))))
  state <- check_tree_model(model)
  use_int_id <- check_flag(use_int_id, "use_int_id")
  schema <- schema_of_trees(state$schema)
  nodes <- with_questions(tree_nodes(state, listed_trees(trees, length(state$forest$size))), schema)
  labels <- yes_labels(nodes, schema)
  id <- if (use_int_id) nodes$node else sprintf("%d-%d", nodes$tree, nodes$node)
  has_vectors <- ncol(nodes$value) > 1
  columns <- list(
    Tree = nodes$tree, Node = nodes$node, ID = if (!use_int_id) id,
    Feature = replace(shown_names(schema, "")[nodes$feature], nodes$is_leaf, "Leaf"),
    Split = replace(nodes$threshold, !vapply(labels, is.null, NA), NA),
    Yes = id[nodes$yes], No = id[nodes$no], Missing = id[nodes$missing],
    Gain = replace(nodes$gain, nodes$is_leaf, if (has_vectors) NA else nodes$value[nodes$is_leaf]), Cover = nodes$cover,
    Categories = if (any(state$schema$kinds %in% c("factor", "ordered", "code"))) labels,
    Value = if (has_vectors) lapply(seq_along(id), function(i) if (nodes$is_leaf[[i]]) nodes$value[i, ])
  )
  is_reached <- !is.na(nodes$depth)
  data.table::as.data.table(lapply(drop_nulls(columns), `[`, is_reached))
}

listed_trees <- function(trees, count) {
  if (is.null(trees)) return(seq_len(count))
  check_argument(trees, "trees", are_counts(trees), "whole numbers, 1 or more")
  if (!any(trees <= count)) fail("{.arg trees} names none of the model's {count} tree{?s}.")
  intersect(seq_len(count), trees)
}

#' Rank a model's features
#'
#' A feature of a tree model is measured by the splits on it, and one of a linear model by its coefficient. Coefficients
#' can be compared only if the features are on one scale.
#'
#' @param model A model from [histboost()] or [xgb.train()].
#' @param feature_names A name for each feature, to use in place of the model's own. Features with no name are called
#'   `f0`, `f1` and so on.
#' @param trees The trees to count, numbered from 1 by round, then class, then parallel tree. By default those that
#'   [predict()] uses: all of them, or after early stopping those up to the best round. A linear model has none.
#' @return A `data.table`. For trees it has a row for each `Feature` that is split on, with its shares of the splits'
#'   total `Gain`, of their total `Cover` (the sum of the hessians of the rows that reach them) and of their number
#'   (`Frequency`), by falling gain. Unless `trees` are given, a trend from [autoboost()] adds to its column's `Gain`,
#'   by its share of the variance that it and the trees give to the training rows' margins.
#'
#'   For a linear model it has each `Feature` and its `Weight`, by falling size. With several classes or targets it has
#'   those for each `Class` in turn: a factor of the labels that [histboost()] was given, or else a number from 0.
#' @seealso [xgb.plot.importance()]
#' @examples
#' data <- xgb.DMatrix(iris[1:4], label = as.integer(iris$Species) - 1)
#' model <- xgb.train(list(objective = "multi:softprob", num_class = 3), data, 5)
#' xgb.importance(model)
#' xgb.importance(model, trees = seq(2, 15, by = 3)) # the second class alone
#' @export
xgb.importance <- function(model = NULL, feature_names = NULL, trees = NULL) {
  state <- check_booster(model, "model")$state
  names <- check_names(feature_names, state$schema$width) %||% shown_names(state$schema)
  scores <- feature_scores(state, trees)
  scores$Feature <- names[scores$Feature]
  data.table::as.data.table(scores)
}

# The columns of xgb.importance(), with features as their numbers.
feature_scores <- function(state, trees) {
  if (is_linear(state)) return(linear_scores(state$coefficients, state$response$levels))
  is_whole <- length(trees) == 0
  if (is_whole) trees <- trees_in_use(state)
  count <- length(state$forest$size)
  check_argument(trees, "trees", is.numeric(trees) && all(trees %in% seq_len(count)), "whole numbers from 1 to {count}")
  forest <- take_trees(state, trees)
  splits <- forest$left >= 0L
  amounts <- cbind(forest$gain, forest$cover, rep(1, length(splits)))[splits, , drop = FALSE]
  totals <- totals_by_column(amounts, forest$feature[splits] + 1L, state)
  if (is_whole) totals <- with_trend_gain(totals, state)
  ranks <- order(-totals[, 1])
  share <- function(j) as.vector(totals[ranks, j]) / if (any(splits)) sum(totals[, j]) else 1
  list(Feature = as.integer(rownames(totals))[ranks], Gain = share(1), Cover = share(2), Frequency = share(3))
}

linear_scores <- function(coefficients, labels) {
  weights <- coefficients[-nrow(coefficients), , drop = FALSE]
  ranks <- order(col(weights), -abs(weights))
  scores <- list(Feature = row(weights)[ranks], Weight = weights[ranks])
  output <- col(weights)[ranks]
  if (ncol(weights) > 1) scores$Class <- if (is.null(labels)) output - 1 else factor(labels, labels)[output]
  scores
}
