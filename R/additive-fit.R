# Fits an additive model for autoboost(interactions = ). The usual blend is fitted to a design, in which no path of a
# tree can join other columns than a chosen pair. Its many trees are then added up into a table for each term, and the
# model gets one tree for each table.

check_additive <- function(interactions, text, max_trees) {
  check_number(interactions, "interactions", from = 0, whole = TRUE)
  if (!is.null(text) && !isFALSE(text)) {
    fail("{.arg text} cannot be used with {.arg interactions}, since no table holds the effect of free text.")
  }
  if (!is.null(max_trees)) {
    fail("{.arg max_trees} cannot be used with {.arg interactions}, since the model has one tree for each term.")
  }
}

# A node can split only the few columns that are paired with those above it, so no member samples columns by node.
additive_entries <- local({
  entry <- function(..., max_cat_to_onehot = 100) {
    list(features = 0, target_statistics = FALSE, max_cat_to_onehot = max_cat_to_onehot, ...)
  }
  list(
    stumps = entry(eta = 0.25, max_depth = 1, max_thresholds = 1, colsample_bytree = 0.5),
    smooth = entry(eta = 0.2, max_depth = 3, max_thresholds = 1, lambda = 5, colsample_bytree = 0.6),
    greedy = entry(
      eta = 0.12, max_depth = 4, max_thresholds = 4, min_child_weight = 3, subsample = 0.7, colsample_bytree = 0.4
    ),
    deep = entry(eta = 0.2, max_depth = 7, max_thresholds = 3, lambda = 5, colsample_bytree = 0.5),
    # With every column, and with levels in sets.
    wide = entry(
      eta = 0.2, max_depth = 5, max_thresholds = 1, lambda = 20, max_cat_to_onehot = 4, max_cat_threshold = 8
    ),
    # With only the strongest third of the pairs, so that the blend can shrink the others.
    strong = entry(eta = 0.3, max_depth = 5, max_thresholds = 1, lambda = 2, colsample_bytree = 0.7)
  )
})

# The recipe of a task, changed for an additive model. It gains:
#   max_bin, pair_cells   the most cells of a main effect, and of each axis of a pair
#   row_weights           the user's own, by which terms are centred, whatever weights a fit goes on to use
#   main_scout            the entry whose trees leave the gradients by which pairs are chosen
additive_recipe <- function(task) {
  recipe <- task$recipe
  dataset <- task$matrix$state
  sized <- function(entry) for_size(c(entry, max_bin = 255), dataset$rows, max(0, lengths(dataset$schema$levels)))
  max_bin <- task$params[["max_bin"]] %||% sized(additive_entries$stumps)$max_bin
  suited <- function(entry) {
    entry <- sized(replace(entry, "eta", min(entry$eta * recipe$pace, 0.8)))
    if (link_of(task$params$objective) == "softmax") for_classes(entry) else entry
  }
  names <- switch(as.character(recipe$effort),
    normal = , thorough = names(additive_entries), quick = c("smooth", "deep"), "greedy"
  )
  recipe[c("members", "main_scout")] <- list(
    lapply(additive_entries[names], suited), suited(replace(additive_entries$smooth, "eta", 0.25))
  )
  recipe$row_weights <- rep_len(dataset$info[["weight"]] %||% 1, dataset$rows)
  # A tree adds to few of the terms, so more trees are needed.
  if (!is.numeric(recipe$effort)) recipe$rounds <- 2 * recipe$rounds
  pair_cells <- min(max_bin, if (dataset$rows > 4000) 128 else 64)
  replace(recipe, c("derives", "features", "max_bin", "pair_cells"), list(FALSE, 0, max_bin, pair_cells))
}

# As fit_blends(), for the `tasks` that a `task` has for its targets.
fit_additive <- function(task, tasks, tick) {
  design <- new_design(task)
  design <- with_pairs(design, choose_pairs(design, tasks, function(share) tick(0)), task$recipe$pair_cells)
  on_cells <- function(own) {
    own[c("folds", "evened_folds")] <- list(keeping_models(own$folds), keeping_models(own$evened_folds))
    on_design(own, design)
  }
  tasks <- lapply(tasks, on_cells)
  blends <- Map(as_tables, fit_blends(tasks, tick), tasks, list(design))
  restate <- function(blend, terms) replace(blend, "fields", list(additive_fields(blend, terms, task)))
  Map(restate, blends, coarsen_pairs(lapply(blends, `[[`, "terms")))
}

keeping_models <- function(folds) if (!is.null(folds)) lapply(folds, replace, "keeps_model", TRUE)
