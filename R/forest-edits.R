# Changes to how a forest is laid out, which leave its meaning as it is. Nodes are given by their places in the forest.

# For each node, the number of nodes in earlier trees.
node_offsets <- function(forest) rep(cumsum(forest$size) - forest$size, forest$size)

# The node that each of the forest's categories belongs to.
set_owners <- function(forest) rep(seq_along(forest$category_count), pmax(forest$category_count, 0L))

# The forest with these codes, in any order, as all of its categories.
with_sets <- function(forest, owners, codes) {
  counts <- tabulate(owners, length(forest$left))
  forest$category_count <- replace(counts, counts == 0 & forest$category_count < 0, -1L)
  forest$categories <- codes[order(owners, codes, method = "radix")]
  forest
}

# Adds a run of codes to each of some nodes' sets.
add_codes <- function(forest, nodes, from, counts) {
  if (length(nodes) == 0) return(forest)
  counts <- rep_len(counts, length(nodes))
  with_sets(forest, c(set_owners(forest), rep(nodes, counts)), c(forest$categories, sequence(counts, from)))
}

# XGBoost lists the codes that go right, and histboost those that go the other way from missing values. So where those
# go right, each lists what the other leaves out of its feature's `code_counts`.
flip_sets <- function(forest, code_counts) {
  is_flipped <- forest$category_count >= 0 & !forest$missing_left
  if (!any(is_flipped)) return(forest)
  counts <- replace(code_counts[forest$feature + 1L], !is_flipped, 0L)
  owners <- set_owners(forest)
  kept <- !is_flipped[owners]
  if (sum(as.double(counts)) - sum(!kept) > 2^26) fail("Its splits have too many categories to hold.")
  is_absent <- rep(TRUE, sum(counts))
  is_absent[(cumsum(counts) - counts)[owners[!kept]] + forest$categories[!kept] + 1L] <- FALSE
  with_sets(
    forest, c(owners[kept], rep(seq_along(counts), counts)[is_absent]),
    c(forest$categories[kept], sequence(counts, 0L)[is_absent])
  )
}

# The same splits of some ordered factors, as sets of their `code_counts` codes.
order_as_sets <- function(forest, features, code_counts) {
  nodes <- which(forest$left >= 0 & forest$category_count < 0 & forest$feature %in% (features - 1L))
  counts <- code_counts[forest$feature[nodes] + 1L]
  below <- as.integer(pmin(pmax(ceiling(forest$threshold[nodes]), 0), counts))
  lists_right <- forest$missing_left[nodes]
  forest$category_count[nodes] <- 0L
  forest$threshold[nodes] <- 0
  add_codes(forest, nodes, ifelse(lists_right, below, 0L), ifelse(lists_right, counts - below, below))
}

# Puts the nodes in another order, within their trees.
move_nodes <- function(forest, order) {
  offsets <- node_offsets(forest)
  places <- order(order)
  splits <- which(forest$left >= 0)
  for (side in c("left", "right")) {
    forest[[side]][splits] <- places[offsets[splits] + forest[[side]][splits] + 1L] - offsets[splits] - 1L
  }
  forest$categories <- forest$categories[run_places(pmax(forest$category_count, 0L), order)]
  forest$value <- as.vector(matrix(forest$value, ncol = length(order))[, order])
  fields <- setdiff(names(forest), c(tree_fields, "categories", "value"))
  replace(forest, fields, lapply(forest[fields], `[`, order))
}

# Exchanges the sides of some categorical splits. The children trade numbers, so that the left one stays first.
mirror_splits <- function(forest, nodes) {
  if (length(nodes) == 0) return(forest)
  sides <- forest[c("left", "right")]
  forest$left[nodes] <- sides$right[nodes]
  forest$right[nodes] <- sides$left[nodes]
  forest$missing_left[nodes] <- !forest$missing_left[nodes]
  children <- node_offsets(forest)[nodes] + cbind(sides$left[nodes], sides$right[nodes]) + 1L
  move_nodes(forest, replace(seq_along(forest$left), c(children), c(children[, 2:1])))
}
