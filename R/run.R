# A training run in the core. It is a list of:
#   pointer    to the core's trainer
#   boost()    grows one round
#   end()      frees the run's threads, memory and files, where the collector might wait a long time
start_run <- function(settings, data, evals) {
  machine <- machine_for(settings$nthread, settings$device)
  # NULL stands for the training matrix among the evaluation sets.
  watched <- lapply(evals, function(set) if (!identical(set$state, data$state)) set$state)
  names(watched) <- sprintf("evals$%s", names(evals))
  others <- Filter(Negate(is.null), watched)
  states <- c(list(data = data$state), others)
  for (arg in names(states)) check_trainable(states[[arg]], arg, settings)

  pointer <- NULL
  lent <- list() # bins made for this run alone
  end <- function() {
    if (!is.null(pointer)) core_end_run(pointer)
    for (binned in lent) discard(binned$file)
  }
  # A matrix with raw values is binned with the training cuts, which loses nothing.
  bin_like <- function(training_bins) {
    raw <- Filter(function(state) !is.null(raw_feed(state)), others)
    Map(function(state, arg) bin_raw(state, data$state$schema, machine, arg, like = training_bins), raw, names(raw))
  }

  undo_on_error({
    binned <- own_bins(data, settings$max_bin, machine, "data")
    lent <- bin_like(binned)
    pointer <- from_core(core_start_run(settings, list(name = "`data`", binned = binned, info = data$state$info), machine))
    for (arg in names(watched)) {
      from_core(core_watch(pointer, watched_set(watched[[arg]], lent[[arg]], arg, data$state$schema, binned)))
    }
  }, end())

  # The approximate method's cuts follow the hessians. While those are all equal, the matrix's own cuts are right.
  weights <- NULL
  rebin <- function() {
    before <- weights
    weights <<- from_core(core_cut_weights(pointer))
    if (if (is.null(before)) all(weights == weights[[1]]) else identical(weights, before)) return(invisible())
    state <- replace(as.list(data$state), "table", list(if (!is.null(data$state$table)) host_table(data$state$table)))
    own <- bin_raw(as.environment(state), state$schema, machine, "data", max_bin = binned$max_bin, weights = weights)
    stale <- lent
    lent <<- c(list(own), bin_like(own))
    from_core(core_rebin(pointer, unname(lent)))
    for (old in stale) discard(old$file)
  }

  settings["feature_weights"] <- list(data$state$info[["feature_weights"]])
  boost <- function() {
    if (settings$tree_method == "approx") rebin()
    from_core(core_boost(pointer, settings))
  }
  list(pointer = pointer, boost = boost, end = end)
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

# An evaluation set as the core takes it. `lent` is its raw values binned for this run, if it has any.
watched_set <- function(state, lent, arg, schema, training_bins) {
  if (is.null(state)) return(NULL)
  matches <- match_binned(if (is.null(lent)) state$schema else schema, schema, arg)
  if (is.null(lent) && !identical(state$binned$cuts, training_bins$cuts)) warn_of_other_cuts(arg)
  list(name = paste0("`", arg, "`"), binned = lent %||% state$binned, info = state$info, matches = matches)
}

warn_of_other_cuts <- function(arg) {
  caution(
    "{.arg {arg}} was binned with other cuts than the training data, so its predictions are approximate.",
    i = "Make it with {.code ref} set to the training data, or with {.fn xgb.DMatrix}."
  )
}
