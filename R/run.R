# A training run in the core. It is an environment of:
#   pointer    to the core's trainer
#   settings, machine
#   data       the state of the training matrix
#   others     those of the other evaluation sets, named as in messages
#   lent       bins made for this run alone, by the same names
#   earlier    the state of the model that the run goes on from, if any
#   terms      the `schema` of the model to be, and where the data's `features` and `codes` are in it

start_run <- function(settings, data, evals, earlier = NULL) {
  # NULL stands for the training matrix among the evaluation sets.
  watched <- lapply(evals, function(set) if (!identical(set$state, data$state)) set$state)
  names(watched) <- sprintf("evals$%s", names(evals))
  run <- rlang::env(
    machine = machine_for(settings$nthread, settings$device), data = data$state,
    others = Filter(Negate(is.null), watched), earlier = earlier,
    terms = list(schema = data$state$schema, features = seq_len(ncol(data)), codes = list())
  )
  check_trainable(run$data, "data", settings)
  for (arg in names(run$others)) check_trainable(run$others[[arg]], arg, settings)
  if (!is.null(earlier)) run$terms <- check_continuation(earlier, settings, run$data)
  run$settings <- c(
    resolve_constraints(settings, run$terms$schema, run$terms$features),
    list(feature_weights = run$data$info[["feature_weights"]])
  )

  binned <- own_bins(data, settings$max_bin, run$machine, "data")
  training <- list(name = "`data`", binned = binned, info = info_after(earlier, run$data, run$machine))
  run$lent <- bin_others(run, binned)
  undo_on_error(undo = end_run(run), {
    run$pointer <- from_core(core_start_run(run$settings, training, run$machine))
    for (arg in names(watched)) from_core(core_watch(run$pointer, watched_set(run, arg, binned)))
  })
  run
}

# The fields of the model that come from its trees.
run_result <- function(run) {
  result <- core_result(run$pointer)
  forest <- restate_forest(result$forest, run$terms$features, run$terms$codes)
  list(
    schema = run$terms$schema, start = run$earlier$start %||% result$start,
    forest = join_forests(run$earlier$forest, forest)
  )
}

# `done` rounds came before this one.
boost_round <- function(run, done) {
  # Whatever binning has to warn of, it did when the run started.
  if (run$settings$tree_method == "approx") suppressWarnings(follow_hessians(run), classes = "histboost_warning")
  from_core(core_boost(run$pointer, run$settings, done))
}

# Frees the run's threads, memory and files, where the collector might wait a long time.
end_run <- function(run) {
  if (!is.null(run$pointer)) core_end_run(run$pointer)
  for (binned in run$lent) discard(binned$file)
}

# An evaluation set with raw values is binned with the training cuts, which loses nothing.
bin_others <- function(run, training_bins) {
  raw <- Filter(function(state) !is.null(raw_feed(state)), run$others)
  Map(function(state, arg) bin_raw(state, run$data$schema, run$machine, arg, like = training_bins), raw, names(raw))
}

# The approximate method bins again whenever the hessians change. While they are all equal, plain cuts are right.
follow_hessians <- function(run) {
  before <- run$cut_weights
  weights <- run$cut_weights <- from_core(core_cut_weights(run$pointer))
  is_current <- if (is.null(before)) all(weights == weights[[1]]) else identical(weights, before)
  if (is_current) return(invisible())

  # Only the host's sketch takes weights.
  run$on_host <- run$on_host %||% rlang::env_clone(run$data)
  if (!is.null(run$on_host$table)) run$on_host$table <- host_table(run$on_host$table)
  max_bin <- run$data$binned$max_bin
  own <- bin_raw(run$on_host, run$data$schema, run$machine, "data", max_bin = max_bin, weights = weights)
  stale <- run$lent
  run$lent <- c(list(data = own), bin_others(run, own))
  from_core(core_rebin(run$pointer, unname(run$lent)))
  for (binned in stale) discard(binned$file)
}

check_trainable <- function(state, arg, settings) {
  info <- check_cache(state, arg)$info
  if (state$rows == 0) fail("{.arg {arg}} has no rows.")
  if (is.null(info[["label"]])) fail("{.arg {arg}} has no {.arg label}.")
  if (!is.null(info[["weight"]]) && max(info[["weight"]]) == 0) fail("Every {.arg weight} of {.arg {arg}} is zero.")
  is_weighted_by_group <- !length(info[["weight"]]) %in% c(0, state$rows)
  if (!is.null(info[["group"]]) && (is_weighted_by_group || any(startsWith(settings$eval_metric, "auc")))) {
    fail("{.arg {arg}} has a {.arg group}, and histboost does not support weights or AUCs by group.")
  }
  if (settings$tree_method == "approx" && is.null(raw_feed(state))) {
    fail(
      "{.code tree_method = \"approx\"} needs the values of {.arg {arg}}, but a quantile matrix keeps only their bins.",
      i = "Make it with {.fn xgb.DMatrix} or {.fn xgb.ExtMemDMatrix}, or use {.code tree_method = \"hist\"}."
    )
  }
}

# An evaluation set as the core takes it.
watched_set <- function(run, arg, training_bins) {
  state <- run$others[[arg]]
  if (is.null(state)) return(NULL)
  lent <- run$lent[[arg]]
  matches <- match_binned(if (is.null(lent)) state$schema else run$data$schema, run$data$schema, arg)
  if (is.null(lent) && !identical(state$binned$cuts, training_bins$cuts)) warn_of_other_cuts(arg)
  info <- info_after(run$earlier, state, run$machine)
  list(name = paste0("`", arg, "`"), binned = lent %||% state$binned, info = info, matches = matches)
}

warn_of_other_cuts <- function(arg) {
  caution(
    "{.arg {arg}} was binned with other cuts than the training data, so its predictions are approximate.",
    i = "Make it with {.code ref} set to the training data, or with {.fn xgb.DMatrix}."
  )
}
