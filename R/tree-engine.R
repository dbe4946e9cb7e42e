# The tree boosters' part of a run: see run.R. It adds to the run:
#   pointer    to the core's trainer
#   lent       bins made for this run alone, by the names of their sets

tree_engine <- function(run) {
  for (arg in names(run$sets)) check_tree_method(run$sets[[arg]], arg, run$settings)
  if (run$settings$process_type == "update" && is.null(run$earlier)) {
    fail("{.code process_type = \"update\"} needs the model to update, as {.arg xgb_model}.")
  }
  end <- function() {
    if (!is.null(run$pointer)) core_end_run(run$pointer)
    for (binned in run$lent) discard(binned$file)
  }
  undo_on_error(start_trainer(run), undo = end())

  append <- lapply(run$models, function(model) forest_appender(model$state))
  boost <- function(model, objective) {
    if (run$settings$process_type == "update") {
      append[[model]](update_round(run, model, objective))
    } else if (run$settings$booster == "dart") {
      boost_dart(run, model, objective)
    } else {
      append[[model]](grow_round(run, model, objective))
    }
    keep_position_bias(run$models[[model]]$state, core_position_bias(run$pointer, model - 1L))
  }
  fetch <- function(set, model) if (is_followed(run, set)) from_core(core_fetch(run$pointer, set - 1L, model - 1L))
  list(boost = boost, fetch = fetch, end = end)
}

# Whether the core keeps a set's margins. The exact method's thresholds fit no bins, so it has only its own rows.
is_followed <- function(run, set) set == 1 || run$settings$tree_method != "exact"

check_tree_method <- function(state, arg, settings) {
  if (settings$tree_method %in% c("approx", "exact") && !has_raw_values(state)) {
    fail(
      "{.code tree_method = \"{settings$tree_method}\"} needs the values of {.arg {arg}}, but a quantile matrix keeps
       only their bins.",
      i = "Make it with {.fn xgb.DMatrix} or {.fn xgb.ExtMemDMatrix}, or use {.code tree_method = \"hist\"}."
    )
  }
}

start_trainer <- function(run) {
  data <- run$sets$data
  tree_params(run, run$settings)
  training <- list(
    margins = run$margins$data, matches = match_binned(data$schema, data$schema, "data"), infos = run$infos,
    features = data$schema$width, width = leaf_width(run$models[[1]]$state), shares_columns = splits_columns(data)
  )
  if (run$settings$tree_method == "exact") {
    training$source <- exact_source(data, run$machine)
  } else {
    training$binned <- own_bins(list(state = data), run$settings$max_bin, run$machine, "data")
    run$lent <- bin_others(run, training$binned)
  }
  run$pointer <- from_core(core_start_run(objective_params(run), training, run$machine))
  for (set in Filter(function(set) is_followed(run, set), seq_along(run$sets)[-1])) {
    from_core(core_follow(run$pointer, followed_set(run, names(run$sets)[[set]], training$binned)))
  }
}

exact_source <- function(data, machine) {
  factors <- column_labels(data$schema, which(is_categorical(data$schema$kinds)))
  fault <- if (machine$device >= 0) {
    "runs only on the CPU, not on this {.arg device}."
  } else if (is.null(data$table)) {
    "needs {.arg data} in memory, not on disk."
  } else if (length(factors) > 0) {
    "cannot split {.var {factors}}, with levels in no order."
  }
  if (!is.null(fault)) fail(paste("{.code tree_method = \"exact\"}", fault), i = "{.code \"hist\"} can.")
  new_source(table_feed(host_table(data$table)), data$schema, data$missing, "data")
}

# A model's parameters as the core takes them. Those of the last round are kept, since they seldom change.
tree_params <- function(run, params) {
  if (!identical(params, run$last_params)) {
    run$tree_params <- c(
      resolve_constraints(params, run$terms$schema, run$terms$features),
      list(feature_weights = run$sets$data$info[["feature_weights"]])
    )
    run$last_params <- params
  }
  run$tree_params
}

start_round <- function(run, model, objective) {
  state <- run$models[[model]]$state
  gradients <- if (!is.null(objective)) objective(margins_of_set(run, 1L, model))
  from_core(core_start_round(run$pointer, model - 1L, state$params$seed, state$rounds, gradients$grad, gradients$hess))
}

# Grows a round's trees, adds them to every set's margins, and returns them in the model's terms.
grow_round <- function(run, model, objective, weight = 1) {
  start_round(run, model, objective)
  # Whatever binning has to warn of, it did when the run started.
  if (run$settings$tree_method == "approx") with_verbosity(0, follow_hessians(run))
  params <- tree_params(run, run$models[[model]]$state$params)
  # Trees that are yet to be revised weigh nothing for now, which leaves the margins as they are.
  is_final <- !"refresh" %in% params$updater # a tree that has just been grown has nothing to prune
  own <- from_core(core_grow(run$pointer, params, if (is_final) weight else 0))
  trees <- restate_forest(own, run$terms$features, run$terms$codes)
  if (!is_final) return(revise_trees(run, model, with_weights(trees, weight)))
  for (set in seq_along(run$sets)[-1]) add_trees(run, set, model, trees, own)
  trees
}

# Adds trees in a model's terms to a set's margins. That is quickest on the set's bins, which takes the same trees in
# the data's `own` terms, and thresholds that are among its cuts.
add_trees <- function(run, set, model, trees, own = if (identical(run$terms$schema, run$sets$data$schema)) trees) {
  matrix <- run$sets[[set]]
  is_added <- !is.null(own) && is_followed(run, set) &&
    from_core(core_add_trees(run$pointer, set - 1L, model - 1L, own, has_raw_values(matrix)))
  if (is_added) return(invisible())

  margins <- margins_of_set(run, set, model)
  margins <- with_verbosity(0, add_forest(run$models[[model]]$state, trees, matrix, margins, run$machine))
  if (is_followed(run, set)) return(from_core(core_set_margins(run$pointer, set - 1L, model - 1L, margins)))
  run$margins[[set]][, (model - 1) * ncol(margins) + seq_len(ncol(margins))] <- margins
}

# An evaluation set with raw values is binned with the training cuts, which loses nothing.
bin_others <- function(run, training_bins) {
  raw <- Filter(has_raw_values, run$sets[-1])
  bin <- function(state, arg) bin_raw(state, run$sets$data$schema, run$machine, arg, like = training_bins)
  Map(bin, raw, names(raw))
}

followed_set <- function(run, arg, training_bins) {
  state <- run$sets[[arg]]
  lent <- run$lent[[arg]]
  schema <- run$sets$data$schema
  matches <- match_binned(if (is.null(lent)) state$schema else schema, schema, arg)
  if (is.null(lent) && !identical(state$binned$cuts, training_bins$cuts)) warn_of_other_cuts(arg)
  list(binned = lent %||% state$binned, margins = run$margins[[arg]], matches = matches)
}

warn_of_other_cuts <- function(arg) {
  caution(
    "{.arg {arg}} was binned with other cuts than the training data, so its predictions are approximate.",
    i = "Make it with {.code ref} set to the training data, or with {.fn xgb.DMatrix}."
  )
}

# The approximate method bins again whenever the hessians change. While they are all equal, plain cuts are right.
follow_hessians <- function(run) {
  before <- run$cut_weights
  weights <- run$cut_weights <- from_core(core_cut_weights(run$pointer))
  if (suits_weights(weights, before, run$sets$data)) return(invisible())

  # Only the host's sketch takes weights.
  data <- run$sets$data
  run$on_host <- run$on_host %||% rlang::env_clone(data)
  if (!is.null(run$on_host$table)) run$on_host$table <- host_table(run$on_host$table)
  own <- bin_raw(run$on_host, data$schema, run$machine, "data", max_bin = data$binned$max_bin, weights = weights)
  stale <- run$lent
  run$lent <- c(list(data = own), bin_others(run, own))
  from_core(core_rebin(run$pointer, unname(run$lent)))
  for (binned in stale) discard(binned$file)
}
