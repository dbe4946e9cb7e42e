# A model's trees as a table of nodes, from which dumps, tables and plots are made. Everything here works on all the
# trees at once, a level at a time, so neither many trees nor deep ones are a burden.

check_tree_model <- function(model) {
  state <- check_booster(model, "model")$state
  if (is_linear(state)) fail("Non-tree model detected: {.arg model} is linear, so it has no trees.")
  state
}

check_tree_numbers <- function(trees, state) {
  count <- length(state$forest$size)
  if (!is.numeric(trees) || !all(trees %in% seq_len(count))) {
    fail("{.arg trees} must be whole numbers from 1 to {count}, not {describe(trees)}.")
  }
  as.integer(trees)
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
  check_links(forest, state$schema$width)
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

check_links <- function(forest, width) {
  splits <- which(forest$left >= 0L)
  node <- (sequence(forest$size) - 1L)[splits]
  size <- rep(forest$size, forest$size)[splits]
  children <- c(forest$left[splits], forest$right[splits])
  is_sound <- all(children > node, children < size, forest$feature[splits] %in% (seq_len(width) - 1L))
  if (!isTRUE(is_sound) || anyDuplicated(splits - node + children)) {
    fail("The model is damaged: a split has children or a feature that it cannot have.")
  }
}

codes_by_node <- function(forest) {
  codes <- vector("list", length(forest$category_count))
  owners <- which(forest$category_count >= 0L)
  owner <- factor(rep(seq_along(owners), forest$category_count[owners]), seq_along(owners))
  replace(codes, owners, split(forest$categories, owner))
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
