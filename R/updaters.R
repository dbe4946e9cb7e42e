# The `updater` of a tree booster: what grows a round's trees, and what is then done to them.

# Checks that the parameters of a tree booster go together, and sets the `tree_method` that its updater stands for.
complete_tree_params <- function(params) {
  updaters <- params$updater
  linear <- intersect(updaters, c("shotgun", "coord_descent"))
  if (length(linear) > 0) fail("{.arg updater} can be {.val {linear}} only with {.code booster = \"gblinear\"}.")
  grows <- which(updaters %in% names(growers))
  if (params$process_type == "update") {
    if (length(grows) > 0 || length(revisers_of(params)) == 0) {
      fail("With {.code process_type = \"update\"}, {.arg updater} must be {.val refresh}, {.val prune} or both.")
    }
  } else if (!is.null(updaters)) {
    if (!identical(grows, 1L)) {
      fail(
        "{.arg updater} must start with the one that grows the trees, such as {.val grow_quantile_histmaker}.",
        i = "To change the trees of {.arg xgb_model} instead, set {.code process_type = \"update\"}."
      )
    }
    params$tree_method <- growers[[updaters[[1]]]]
  }
  check_vector_leaves(params)
  params
}

check_vector_leaves <- function(params) {
  if (params$multi_strategy != "multi_output_tree") return(invisible())
  clashes <- c(
    monotone_constraints = any(params$monotone_constraints != 0), tree_method = params$tree_method == "exact"
  )
  if (any(clashes)) fail("{.val multi_output_tree} cannot be used with this {.arg {names(which(clashes))}}.")
}

revisers_of <- function(params) params$updater[params$updater %in% c("refresh", "prune")]

# One round of `process_type = "update"`, which takes the next trees of the earlier model.
update_round <- function(run, model, objective) {
  done <- run$models[[model]]$state$rounds
  if (done >= run$earlier$rounds) {
    fail("{.arg nrounds} is more than the {run$earlier$rounds} round{?s} that {.arg xgb_model} has to update.")
  }
  start_round(run, model, objective)
  revise_trees(run, model, take_trees(run$earlier$forest, trees_of_rounds(run$earlier, done + 1)))
}

# Puts a round's trees through the updaters, adds them to every set's margins, and returns them.
revise_trees <- function(run, model, trees) {
  state <- run$models[[model]]$state
  params <- resolve_constraints(state$params, state$schema, seq_len(state$schema$width)) # in the trees' own terms
  for (updater in revisers_of(state$params)) {
    leaves <- if (updater == "refresh") with_verbosity(0, find_leaves(state, trees, run$sets$data, run$machine))
    trees <- from_core(core_revise(run$pointer, trees, c(params, list(feature_weights = NULL)), leaves))
  }
  for (set in seq_along(run$sets)) add_trees(run, set, model, trees)
  trees
}
