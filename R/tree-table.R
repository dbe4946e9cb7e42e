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
  accept_dots(named_dots(...))
  state <- check_tree_model(model)
  use_int_id <- check_flag(use_int_id, "use_int_id")
  nodes <- with_questions(tree_nodes(state, listed_trees(trees, length(state$forest$size))), state$schema)
  labels <- yes_labels(nodes, state$schema)
  id <- if (use_int_id) nodes$node else sprintf("%d-%d", nodes$tree, nodes$node)
  has_vectors <- ncol(nodes$value) > 1
  columns <- list(
    Tree = nodes$tree, Node = nodes$node, ID = if (!use_int_id) id,
    Feature = replace(shown_names(state$schema, "")[nodes$feature], nodes$is_leaf, "Leaf"),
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
  if (!rlang::is_integerish(trees, finite = TRUE) || any(trees < 1)) {
    fail("{.arg trees} must be whole numbers, 1 or more, not {describe(trees)}.")
  }
  if (!any(trees <= count)) fail("{.arg trees} names none of the model's {count} tree{?s}.")
  intersect(seq_len(count), trees)
}
