# XGBoost's trees as a forest. Its sets still list the codes that go right.

import_leaf_width <- function(trees, outputs) {
  stated <- unique(lapply(trees, function(tree) part_at(tree[["tree_param"]], "size_leaf_vector")))
  width <- function(text) count_at(list(size_leaf_vector = text), "size_leaf_vector", 0, most_outputs, default = 1L)
  widths <- unique(pmax(vapply(stated, width, 0L), 1L))
  if (length(widths) > 1) fail("It mixes trees for one output with trees for all, which histboost cannot hold.")
  if (!all(widths %in% c(1L, outputs))) fail_part("size_leaf_vector", "is not the number of outputs")
  max(widths, 1L)
}

import_trees <- function(trees, width, features) {
  if (length(trees) == 0) return(empty_forest())
  arrays <- function(key) lapply(trees, `[[`, key)
  size <- lengths(arrays("left_children"))
  if (any(size == 0)) fail_part("left_children", "is absent or empty")
  # Some versions leave out the fields that have a default here.
  numbers <- function(key, lengths = size, default = NULL) {
    is_absent <- !is.null(default) && is.null(trees[[1]][[key]])
    if (is_absent) rep(default, sum(lengths)) else join_numbers(arrays(key), key, lengths)
  }
  indices <- function(key, ...) as_indices(numbers(key, ...), key)
  floats <- function(key, ...) core_float32(numbers(key, ...))

  left <- indices("left_children")
  right <- indices("right_children")
  is_leaf <- left == -1L
  is_set <- indices("split_type", default = 0L) != 0 & !is_leaf
  conditions <- floats("split_conditions")
  # XGBoost has shrunk only the leaves' weights, by an eta that the file does not give.
  value <- matrix(floats("base_weights", as.double(size) * width), width)
  value[, !is_leaf] <- value[, !is_leaf] * 0.3
  if (width == 1) value[is_leaf] <- conditions[is_leaf]
  if (width > 1 && !is.null(trees[[1]][["leaf_weights"]])) {
    tree_of <- rep(seq_along(size), size)
    value[, is_leaf] <- import_leaves(arrays("leaf_weights"), tree_of[is_leaf], right[is_leaf], width)
  }
  forest <- list(
    size = size, output = integer(length(size)), weight = rep(1, length(size)),
    left = left, right = replace(right, is_leaf, -1L), feature = replace(indices("split_indices"), is_leaf, 0L),
    missing_left = indices("default_left") != 0 & !is_leaf,
    threshold = replace(core_float32_boundary(conditions), is_leaf | is_set, 0), value = as.vector(value),
    gain = floats("loss_changes", default = 0), cover = floats("sum_hessian", default = 0),
    category_count = is_set - 1L, categories = integer()
  )
  if (any(forest$feature < 0 | forest$feature >= features)) fail_part("split_indices", "has an index out of range")
  with_parents_first(if (any(is_set)) import_sets(forest, arrays) else forest)
}

# A vector leaf's right child is its place among its tree's `leaf_weights`.
import_leaves <- function(arrays, trees, places, width) {
  counts <- lengths(arrays) %/% width
  weights <- matrix(core_float32(join_numbers(arrays, "leaf_weights", counts * width)), width)
  if (any(places < 0 | places >= counts[trees])) fail_part("right_children", "has a leaf out of range")
  weights[, (cumsum(counts) - counts)[trees] + places + 1L]
}

import_sets <- function(forest, arrays) {
  indices <- function(key, lengths = NULL) as_indices(join_numbers(arrays(key), key, lengths), key)
  set_counts <- lengths(arrays("categories_nodes"))
  trees <- rep(seq_along(set_counts), set_counts)
  ids <- indices("categories_nodes")
  starts <- indices("categories_segments", set_counts)
  sizes <- indices("categories_sizes", set_counts)
  codes <- indices("categories")
  held <- lengths(arrays("categories"))
  fits <- ids >= 0 & ids < forest$size[trees] & starts >= 0 & sizes >= 0 & as.double(starts) + sizes <= held[trees]
  if (!all(fits) || sum(as.double(sizes)) > length(codes)) fail_part("categories", "does not match its segments")

  nodes <- (cumsum(forest$size) - forest$size)[trees] + ids + 1L
  # A split that pruning has made a leaf can still have its set.
  is_live <- forest$category_count[nodes] >= 0
  if (!identical(sort(nodes[is_live]), which(forest$category_count >= 0))) {
    fail_part("categories_nodes", "does not list each categorical split once")
  }
  codes <- codes[sequence(sizes[is_live], ((cumsum(held) - held)[trees] + starts + 1L)[is_live])]
  if (any(codes < 0 | codes >= most_levels - 1L)) fail("Its categories must be from 0 to {most_levels - 2L}.")
  with_sets(forest, rep(nodes[is_live], sizes[is_live]), codes)
}

# Checks that each tree is one. Its nodes keep their numbers, as do the leaves that pruning has cut off, unless a child
# comes before its parent. Then they are numbered by level.
with_parents_first <- function(forest) {
  offsets <- node_offsets(forest)
  trees <- rep(seq_along(forest$size), forest$size)
  splits <- which(forest$left != -1L)
  ids <- rbind(forest$left, forest$right)
  if (any(ids[, splits] < 1 | ids[, splits] >= rep(forest$size[trees[splits]], each = 2))) {
    fail("It is damaged: a node's child is out of range, or is the root.")
  }
  children <- ids + rep(offsets + 1L, each = 2)
  if (any(tabulate(children[, splits]) > 1)) fail("It is damaged: a node has two parents.")

  # No node can be reached twice, so this ends.
  ranks <- rep(NA_integer_, length(trees))
  level <- which(offsets + 1L == seq_along(trees))
  reached <- 0L
  while (length(level) > 0) {
    ranks[level] <- reached + seq_along(level)
    reached <- reached + length(level)
    level <- c(children[, level[forest$left[level] != -1L]])
  }
  if (anyNA(ranks[splits])) fail("It is damaged: some splits form a cycle, or cannot be reached.")

  disordered <- trees[splits[pmin(children[1, splits], children[2, splits]) < splits]]
  if (length(disordered) == 0) return(forest)
  move_nodes(forest, order(trees, ifelse(trees %in% disordered, ranks, seq_along(trees))))
}
