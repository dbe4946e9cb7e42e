# A model's trees as a table of nodes, from which tables, plots and SQL are made. Everything here works on all the
# trees at once, so neither many trees nor deep ones are a burden.

check_tree_model <- function(model) {
  state <- check_booster(model, "model")$state
  if (is_linear(state)) fail("Non-tree model detected: {.arg model} is linear, so it has no trees.")
  state
}

# The trees that predict() uses by default.
trees_in_use <- function(state) trees_of_rounds(state, seq_len(choose_rounds(state, NULL)[[2]]))

# What to call features in dumps and tables. Those with no name go by their number from 0, after a prefix.
shown_names <- function(schema, prefix = "f", features = seq_len(schema$width)) {
  schema$names[features] %||% sprintf("%s%d", prefix, features - 1L)
}

# A list of columns with an entry for each node of these trees:
#   tree, node             its tree's number in the model and its own in the tree, both from 0
#   depth                  0 at a root
#   left, right, missing   the places of its children in these columns, and of the one that takes missing values
#   yes, no                the same children, by the answer to the split's question
#   feature                counted from 1
#   threshold              NA unless the split is numeric, and so asks whether a value is below this
#   codes                  NULL unless the split is categorical, and so asks whether a value is among these
#   gain, cover, value     as in a forest, but `value` is a matrix with a row for each node
#   is_leaf, is_set
# A leaf's children and feature are NA. The codes are a forest's own, which go the other way from missing values. But
# for a feature that has `levels` they are those that go right, as in XGBoost.
tree_nodes <- function(state, trees = seq_along(state$forest$size), levels = NULL) {
  nodes <- from_core(core_tree_nodes(state, as.integer(trees) - 1L, lengths(levels)))
  c(nodes, list(depth = node_depths(nodes)))
}

# Needs only the columns `node`, `left` and `right`. A node that no root leads to has NA.
node_depths <- function(nodes) core_node_depths(which(nodes$node == 0L), nodes$left, nodes$right)

# The places of the splits at each depth, from the roots down.
splits_by_depth <- function(nodes) {
  splits <- which(!is.na(nodes$left))
  split(splits, nodes$depth[splits])
}

# The places of the questions about categories or an ordered factor.
labelled_splits <- function(nodes, schema) {
  has_order <- schema$kinds == "ordered" & lengths(schema$levels)[seq_along(schema$kinds)] > 0
  which(if (any(has_order, na.rm = TRUE)) nodes$is_set | has_order[nodes$feature] else nodes$is_set)
}

# For each of those, the labels for which the answer is yes. Other nodes have NULL.
yes_labels <- function(nodes, schema) {
  labels_of <- function(levels, codes, threshold) {
    if (is.null(codes)) return(levels[seq_along(levels) - 1L < threshold])
    if (is.null(levels)) as.character(codes) else levels[codes + 1L]
  }
  at <- labelled_splits(nodes, schema)
  levels <- as.list(schema$levels)[nodes$feature[at]]
  replace(nodes$codes, at, Map(labels_of, levels, nodes$codes[at], nodes$threshold[at]))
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
  nodes <- tree_nodes(state, listed_trees(trees, length(state$forest$size)), schema$levels)
  id <- if (use_int_id) nodes$node else core_node_ids(nodes$tree, nodes$node)
  has_vectors <- ncol(nodes$value) > 1
  leaves <- which(nodes$is_leaf)
  used <- which(tabulate(nodes$feature, schema$width) > 0)
  names <- replace(character(schema$width + 1), c(used, schema$width + 1), c(shown_names(schema, "", used), "Leaf"))
  columns <- drop_nulls(list(
    Tree = nodes$tree, Node = nodes$node, ID = if (!use_int_id) id,
    Feature = names[replace(nodes$feature, leaves, length(names))],
    Split = replace(nodes$threshold, labelled_splits(nodes, schema), NA),
    Yes = id[nodes$yes], No = id[nodes$no], Missing = id[nodes$missing],
    Gain = replace(nodes$gain, leaves, if (has_vectors) NA else nodes$value[leaves]), Cover = nodes$cover,
    Categories = if (any(state$schema$kinds %in% c("factor", "ordered", "code"))) yes_labels(nodes, schema),
    Value = if (has_vectors) replace(vector("list", length(id)), leaves, lapply(leaves, function(i) nodes$value[i, ]))
  ))
  new_data_table(if (anyNA(nodes$depth)) lapply(columns, `[`, !is.na(nodes$depth)) else columns)
}

# The columns are not copied, so nothing else may hold them: data.table changes vectors in place.
new_data_table <- function(columns) {
  data.table::setalloccol(`class<-`(new_frame(columns, length(columns[[1]])), c("data.table", "data.frame")))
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
  names <- check_names(feature_names, state$schema$width)
  scores <- feature_scores(state, trees)
  scores$Feature <- names[scores$Feature] %||% shown_names(state$schema, features = scores$Feature)
  new_data_table(scores)
}

# The columns of xgb.importance(), with features as their numbers.
feature_scores <- function(state, trees) {
  if (is_linear(state)) return(linear_scores(state$coefficients, state$response$levels))
  is_whole <- length(trees) == 0
  count <- length(state$forest$size)
  is_valid <- is_whole || is.numeric(trees) && all(trees %in% seq_len(count))
  check_argument(trees, "trees", is_valid, "whole numbers from 1 to {count}")
  if (is_whole) trees <- trees_in_use(state)
  splits <- from_core(core_total_splits(with_gains_in_one_unit(state), as.integer(trees) - 1L))
  totals <- totals_by_column(splits$totals, splits$features, state)
  if (is_whole) totals <- with_trend_gain(totals, state)
  ranks <- order(-totals[, 1])
  share <- function(j) as.vector(totals[ranks, j]) / if (length(splits$features) > 0) sum(totals[, j]) else 1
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
