# Work on a model's trees as flat vectors. See docs/formats.md.

tree_fields <- c("size", "output", "weight")

# The outputs that each of a model's trees adds to.
leaf_width <- function(state) if (state$params$multi_strategy == "multi_output_tree") length(state$start) else 1L

trees_per_round <- function(state) {
  length(state$start) %/% leaf_width(state) * as.integer(state$params$num_parallel_tree)
}

# The trees of some rounds, counted from 1.
trees_of_rounds <- function(state, rounds) {
  per_round <- trees_per_round(state)
  rep((rounds - 1) * per_round, each = per_round) + seq_len(per_round)
}

empty_forest <- function() {
  list(
    size = integer(), output = integer(), weight = double(), left = integer(), right = integer(), feature = integer(),
    missing_left = logical(), threshold = double(), value = double(), gain = double(), cover = double(),
    category_count = integer(), categories = integer()
  )
}

# The places of some runs within a vector that holds runs of these lengths, one after another.
run_places <- function(lengths, runs) sequence(lengths[runs], from = cumsum(c(1L, lengths))[runs])

take_trees <- function(forest, trees) {
  nodes <- run_places(forest$size, trees)
  width <- length(forest$value) %/% max(length(forest$left), 1L)
  places <- list(
    categories = run_places(pmax(forest$category_count, 0L), nodes), value = run_places(forest$size * width, trees)
  )
  take <- function(values, field) values[if (field %in% tree_fields) trees else places[[field]] %||% nodes]
  Map(take, forest, names(forest))
}

with_weights <- function(forest, weights) replace(forest, "weight", list(rep_len(weights, length(forest$size))))

join_forests <- function(forests) do.call(Map, c(list(c), unname(forests)))

# Returns a function that adds trees to a model. Joining them to the others is put off until the forest is next read.
forest_appender <- function(state) {
  parts <- list(state$forest)
  function(trees) {
    count <- length(parts) + 1
    parts[[count]] <<- trees
    delayedAssign("forest", join_forests(parts[seq_len(count)]), assign.env = state)
  }
}

# The same trees for a schema in which feature f is features[f], and its code c is codes[[f]][c + 1], if that is given.
restate_forest <- function(forest, features, codes) {
  if (length(codes) == 0) return(forest) # it is in those terms already
  owners <- set_owners(forest)
  for (f in which(lengths(codes) > 0)) {
    own <- forest$feature[owners] == f - 1L
    forest$categories[own] <- codes[[f]][forest$categories[own] + 1L]
  }
  forest$categories <- forest$categories[order(owners, forest$categories)]
  is_split <- forest$left >= 0
  forest$feature[is_split] <- features[forest$feature[is_split] + 1L] - 1L
  forest
}
