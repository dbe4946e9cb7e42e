# Work on a model's trees as flat vectors. See docs/formats.md.

tree_fields <- c("size", "output")

# The places of some runs within a vector that holds runs of these lengths, one after another.
run_places <- function(lengths, runs) sequence(lengths[runs], from = cumsum(c(1L, lengths))[runs])

take_trees <- function(forest, trees) {
  nodes <- run_places(forest$size, trees)
  codes <- run_places(pmax(forest$category_count, 0L), nodes)
  places <- function(field) if (field %in% tree_fields) trees else if (field == "categories") codes else nodes
  Map(function(values, field) values[places(field)], forest, names(forest))
}

join_forests <- function(first, second) if (is.null(first)) second else Map(c, first, second)

# The same trees for a schema in which feature f is features[f], and its code c is codes[[f]][c + 1], if that is given.
restate_forest <- function(forest, features, codes) {
  if (length(codes) == 0) return(forest) # it is in those terms already
  owners <- rep(seq_along(forest$feature), pmax(forest$category_count, 0L))
  for (f in which(lengths(codes) > 0)) {
    own <- forest$feature[owners] == f - 1L
    forest$categories[own] <- codes[[f]][forest$categories[own] + 1L]
  }
  forest$categories <- forest$categories[order(owners, forest$categories)]
  is_split <- forest$left >= 0
  forest$feature[is_split] <- features[forest$feature[is_split] + 1L] - 1L
  forest
}
