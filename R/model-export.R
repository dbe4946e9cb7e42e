# A model's state as the document that XGBoost 3.2 would write for it.

export_model <- function(state) {
  params <- state$params
  if (params$booster == "gblinear") state <- with_one_start(as.list(state))
  learner <- list(
    attributes = export_attributes(state),
    feature_names = I(never_missing(state$schema$names)),
    feature_types = I(export_types(state$schema)),
    gradient_booster = export_booster(state),
    learner_model_param = list(
      base_score = export_start(state$start, params$objective),
      boost_from_average = setting_text(is.null(params$base_score)),
      num_class = setting_text(params$num_class),
      num_feature = setting_text(state$schema$width),
      num_target = setting_text(if (params$num_class > 1) 1 else length(state$start))
    ),
    objective = export_objective(state)
  )
  list(learner = learner, version = I(c(3L, 2L, 0L)))
}

# XGBoost starts all of a linear model's outputs from the first score, so the biases take up the differences.
with_one_start <- function(state) {
  bias <- nrow(state$coefficients)
  state$coefficients[bias, ] <- state$coefficients[bias, ] + (state$start - state$start[[1]])
  state$start[] <- state$start[[1]]
  state
}

never_missing <- function(text) enc2utf8(rlang::`%|%`(as.character(text), "NA"))

export_attributes <- function(state) {
  all <- attributes_of(state)
  as_text <- function(value) if (is.numeric(value)) sprintf("%.17g", value) else never_missing(value)
  stats::setNames(lapply(all, as_text), never_missing(names(all)))
}

# To XGBoost an ordered factor is a factor like any other.
export_types <- function(schema) {
  is_set <- is_categorical(schema$kinds) | schema$kinds == "ordered"
  if (any(is_set)) replace(schema$types %||% rep("float", schema$width), is_set, "c") else as.character(schema$types)
}

export_booster <- function(state) {
  if (is_linear(state)) {
    model <- list(boosted_rounds = as.integer(state$rounds), weights = packed(as.vector(t(state$coefficients)), "d"))
    return(list(model = model, name = "gblinear"))
  }
  forest <- state$forest
  model <- list(
    gbtree_model_param = list(
      num_parallel_tree = setting_text(state$params$num_parallel_tree), num_trees = setting_text(length(forest$size))
    ),
    iteration_indptr = I(seq(0L, state$rounds) * trees_per_round(state)),
    tree_info = I(forest$output),
    trees = export_trees(with_right_sets(forest, state$schema), leaf_width(state), state$schema$width, state$params$eta)
  )
  trees <- list(model = model, name = "gbtree")
  # A model keeps its weights if it goes on without dropout.
  is_dart <- state$params$booster == "dart" || any(forest$weight != 1)
  if (is_dart) list(gbtree = trees, name = "dart", weight_drop = I(forest$weight)) else trees
}

# The forest with each factor's splits as XGBoost has them: sets of the codes that go right.
with_right_sets <- function(forest, schema) {
  counts <- code_counts(schema)
  forest <- order_as_sets(forest, which(schema$kinds == "ordered"), counts)
  # Bare codes have no known end, so those that no split names can only go left.
  owners <- set_owners(forest)
  names_last <- owners[which(forest$categories == counts[forest$feature[owners] + 1L] - 1L)]
  is_bare <- forest$category_count >= 0 & (schema$kinds == "code")[forest$feature + 1L]
  forest <- mirror_splits(forest, setdiff(which(is_bare & !forest$missing_left), names_last))
  forest <- flip_sets(forest, counts)
  # XGBoost cannot read an empty set, so it gets a code that does not occur.
  empty <- which(forest$category_count == 0)
  add_codes(forest, empty, rlang::`%|%`(counts[forest$feature[empty] + 1L], most_levels - 2L), 1L)
}

export_trees <- function(forest, width, features, eta) {
  count <- length(forest$size)
  tree_of <- rep(seq_len(count), forest$size)
  by_tree <- function(values, type, trees = tree_of) {
    trees <- structure(trees, levels = as.character(seq_len(count)), class = "factor")
    lapply(unname(split(values, trees)), packed, type)
  }
  ids <- sequence(forest$size, 0L)
  is_leaf <- forest$left < 0
  parents <- export_parents(forest, ids, root = if (width == 1) .Machine$integer.max else -1L)
  is_deleted <- is.na(parents)
  sets <- which(forest$category_count >= 0)
  set_sizes <- forest$category_count[sets]
  set_starts <- cumsum(set_sizes) - set_sizes
  conditions <- pmin(pmax(forest$threshold, -most_float32), most_float32)
  if (width == 1) conditions[is_leaf] <- forest$value[is_leaf]
  # XGBoost has shrunk only the leaves' weights.
  weights <- forest$value / rep(ifelse(is_leaf | eta == 0, 1, eta), each = width)

  columns <- list(
    base_weights = by_tree(weights, "d", rep(tree_of, each = width)),
    categories = by_tree(forest$categories, "l", rep(tree_of[sets], set_sizes)),
    categories_nodes = by_tree(ids[sets], "l", tree_of[sets]),
    categories_segments = by_tree(set_starts - set_starts[match(tree_of[sets], tree_of[sets])], "L", tree_of[sets]),
    categories_sizes = by_tree(set_sizes, "L", tree_of[sets]),
    default_left = by_tree(as.integer(forest$missing_left | is_deleted), "U"),
    id = seq_len(count) - 1L,
    left_children = by_tree(forest$left, "l"),
    loss_changes = by_tree(forest$gain, "d"),
    parents = by_tree(replace(parents, is_deleted, 0L), "l"),
    right_children = by_tree(forest$right, "l"),
    split_conditions = by_tree(conditions, "d"),
    split_indices = by_tree(replace(forest$feature, is_deleted, .Machine$integer.max), "l"),
    split_type = by_tree(as.integer(forest$category_count >= 0), "U"),
    sum_hessian = by_tree(forest$cover, "d"),
    tree_param = new_frame(list(
      num_deleted = as.character(tabulate(tree_of[is_deleted], count)),
      num_feature = rep(setting_text(features), count),
      num_nodes = as.character(forest$size),
      size_leaf_vector = rep(setting_text(width), count)
    ), count)
  )
  if (width > 1) {
    columns$leaf_weights <- by_tree(weights[rep(is_leaf, each = width)], "d", rep(tree_of[is_leaf], each = width))
    columns$right_children <- by_tree(replace(forest$right, is_leaf, sequence(tabulate(tree_of[is_leaf]), 0L)), "l")
  }
  new_frame(columns, count)
}

most_float32 <- (2 - 2^-23) * 2^127

# NA for a node that pruning has left without a parent.
export_parents <- function(forest, ids, root) {
  splits <- which(forest$left >= 0)
  parents <- replace(rep(NA_integer_, length(ids)), ids == 0, root)
  parents[splits - ids[splits] + c(forest$left[splits], forest$right[splits])] <- ids[splits]
  parents
}
