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

take_trees <- function(state, trees) from_core(core_slice_forest(state, as.integer(trees) - 1L))
