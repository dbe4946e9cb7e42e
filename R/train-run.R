# A training run: the core's group of boosters, and R's copies of its one model, or of one for each fold.
# It is an environment of:
#   settings   the parameters that it started with
#   pointer    to the group
#   models     the models, which are current after every round
#   watched    for each of `evals`, the number of its dataset in the core, where the training data is 0
#
# `earlier` is the state of a model to go on from. A custom `objective` is given a fold's number and the margins of all
# the rows of `data`, and returns a list of their `grad` and `hess`, as doubles of the same shape. With `kept_models`,
# only that many of the first models get their trees.
start_run <- function(settings, data, evals, earlier = NULL, folds = NULL, objective = NULL, kept_models = NULL) {
  plan <- plan_training(settings, data, evals, earlier, folds)
  fields <- plan$fields
  training <- c(plan$training, list(objective = objective, kept_models = kept_models))
  booster <- from_core(core_start_booster(list(training), plan$machine))
  # A model that is to be updated gets its trees back a round at a time.
  if (booster$models[[1]]$rounds == 0) fields[c("forest", "averaged_rounds")] <- NULL
  models <- lapply(booster$derived, function(derived) new_booster(with_own(list(derived = derived), fields)))
  run <- list2env(list(
    settings = settings, pointer = booster$pointer, models = models, watched = training$watched,
    first_rounds = booster$models[[1]]$rounds, last_params = rep(list(settings), length(models)),
    followers = lapply(models, report_follower)
  ))
  follow_reports(run, booster$models)
  run
}

# Returns the core's `training`, the `machine` for it, and the `fields` that each model starts with. `own` has any
# `trend` of each fold, and any features that are `derived` for it. The models then keep the levels that `data` has.
plan_training <- function(settings, data, evals = list(), earlier = NULL, folds = NULL, own = NULL) {
  others <- lapply(evals, `[[`, "state")
  others <- others[!vapply(others, identical, NA, data$state)]
  sets <- c(list(data = data$state), stats::setNames(others, sprintf("evals$%s", names(others))))
  watched <- match(sprintf("evals$%s", names(evals)), names(sets), nomatch = 1L) - 1L
  machine <- joint_machine(machine_for(settings$nthread, settings$device), data$state)
  sets <- joint_sets(Map(check_cache, sets, names(sets)), settings, earlier, machine)
  check_run_offsets(sets, earlier)
  sets$data <- with_earlier_missing(sets$data, earlier)
  if (is_imported(earlier$schema)) sets <- Map(read_as_imported, sets, list(earlier$schema), names(sets))
  if (is_from_lightgbm(earlier$schema)) sets$data <- read_as_lightgbm(sets$data, earlier$schema)

  fields <- with_later_intercepts(first_fields(settings, sets, earlier, machine), sets$data)
  if (is.null(own) && isTRUE(settings$target_statistics)) {
    fields$schema <- without_rare_levels(fields$schema, sets$data, earlier = earlier$schema)
  }
  check_level_counts(fields$schema)
  for_core <- replace(fields, "params", list(core_params(settings, fields$schema)))
  training <- list(
    model = for_core, watched = watched,
    sets = Map(as_dataset, sets, names(sets), MoreArgs = list(fields, machine, has_folds = length(folds) > 0)),
    folds = lapply(folds, function(fold) c(lapply(fold, as.integer), list(shifts = fold_shifts(fold)))),
    own_models = lapply(own, with_own, for_core)
  )
  list(training = training, machine = machine, fields = fields)
}

with_own <- function(own, fields) {
  if (length(own$derived) > 0) fields$schema$derived <- own$derived
  with_trend(fields, own$trend)
}

# Data that names no missing value of its own is read with the model's.
with_earlier_missing <- function(state, earlier) {
  missing <- missing_for(earlier, state$missing)
  if (identical(missing, state$missing) || !has_raw_values(state) || !is.null(state$own_schema)) return(state)
  list2env(list(missing = missing, binned = NULL), rlang::env_clone(state))
}

# The fields of a model before a run's first round.
first_fields <- function(settings, sets, earlier, machine) {
  data <- sets$data
  if (!boosters[[settings$booster]]$has_trees) check_linear_params(settings)
  if (!is.null(earlier)) check_same_meaning(settings, earlier$params)
  if (!is.null(earlier$schema[["last_codes"]])) {
    earlier <- cover_codes(earlier, data, own_bins(data, settings$max_bin, machine, "data"))
    for (set in Filter(Negate(has_raw_values), sets[-1])) earlier <- cover_codes(earlier, set, set$binned)
  }
  fields <- if (is.null(earlier)) list(rounds = 0L) else surviving_fields(earlier, "training")
  fields$schema <- if (is.null(earlier)) data$schema else extend_schema(earlier$schema, data$schema)
  fields$params <- settings
  if (has_absent_zeros(data)) fields$from_sparse <- TRUE
  if (!is.na(data$missing)) fields$missing <- data$missing
  if (has_offset(data)) fields$needs_offset <- TRUE
  fields$attributes <- as.list(fields$attributes)
  fields
}

# A matrix as the core's Dataset. The training matrix is binned here, since it keeps its bins for the next run.
as_dataset <- function(state, arg, model, machine, has_folds = FALSE) {
  dataset <- list(
    name = paste0("`", arg, "`"), rows = state$rows, info = with_row_weights(state$info, state$rows),
    cache = if (!is.null(state$cache)) enc2native(state$cache$path)
  )
  dataset$info$base_margin <- add_intercept(whole_margins(state$info[["base_margin"]], model), model[["intercept"]])
  weights <- if (arg == "data") state$info[["feature_weights"]]
  dataset$feature_weights <- align_feature_weights(weights, model$schema, state$schema$names)
  # The bins must have just the model's levels, if folds are to share them or if the model has left out rare ones.
  if (has_folds || arg == "data" && !is.null(model$schema[["data_codes"]])) state <- with_levels_of(model$schema, state)
  dataset <- c(dataset, dataset_features(state, arg, model, machine, has_folds))
  if (!is.null(dataset$binned) && !is_same_schema(state$schema, model$schema)) {
    dataset$matches <- match_binned(state$schema, model$schema, arg)
  }
  dataset
}

# A `source` of the values, the `binned` ones, or both, by what the matrix has and the model needs.
dataset_features <- function(state, arg, model, machine, has_folds) {
  params <- model$params
  uses_bins <- !is_linear(model) && params$tree_method != "exact"
  # The core bins derived features itself, on the host; and the plain ones with them, unless folds are to share those.
  is_binned_here <- uses_bins && !any(params$target_statistics, has_derived(model$schema), has_trend(model))
  has_own_bins <- arg == "data" && any(is_binned_here, uses_bins && has_folds)
  binned <- if (has_own_bins) own_bins(state, params$max_bin, machine, arg)
  if (!has_raw_values(state)) return(if (uses_bins) list(binned = state$binned))
  # Only the host's sketch takes weights.
  feed <- raw_feed(state, machine, on_host = !is_binned_here || params$tree_method == "approx")
  source <- new_source(feed, state$own_schema %||% model$schema, missing_for(model, state$missing), arg)
  drop_nulls(list(source = source, binned = binned))
}

# A model's parameters as the core takes them.
core_params <- function(params, schema) {
  if (boosters[[params$booster]]$has_trees) resolve_constraints(params, schema) else params
}

# Adds a round to each model, or up to `most_rounds`, with its present parameters. Returns an array of scores x models x
# rounds. A model's scores are each metric on the first of the sets that are watched, then each on the next.
boost_round <- function(run, most_rounds = 1L) {
  changed <- vector("list", length(run$models))
  for (k in seq_along(changed)) {
    state <- .subset2(run$models[[k]], "state")
    if (identical(state$params, run$last_params[[k]])) next
    changed[[k]] <- core_params(state$params, state$schema)
    run$last_params[[k]] <- state$params
  }
  reweighs_trees <- "forest" %in% boosters[[run$settings$booster]]$overwrites
  # Ranks must keep in step, and so cannot each do as many rounds as suits its own speed.
  if (mpi_size() > 1) most_rounds <- 1L
  before <- .subset2(run$models[[1]], "state")$rounds
  interruptibly <- if (most_rounds > 1) allowInterrupts else identity # see run_rounds()
  round <- interruptibly(from_core(core_boost(run$pointer, changed, reweighs_trees, most_rounds)))
  follow_reports(run, round$models)
  shape <- c(length(changed), round$models[[1]]$rounds - before)
  array(round$scores, c(length(round$scores) / prod(shape), shape))
}

follow_reports <- function(run, reports) {
  suspendInterrupts(for (k in seq_along(reports)) run$followers[[k]]$follow(reports[[k]]))
}

# Its follow() brings a model up to date with a report from the core. Joining new trees to the others is put off until
# the forest is next read, so that a round does not cost more as the model grows. trees_of() has those of some of the
# run's own rounds.
report_follower <- function(model) {
  state <- model$state
  earlier <- drop_nulls(list(state$forest))
  parts <- list() # the first report has no trees
  follow <- function(report) {
    state$start <- report$start
    state$rounds <- report$rounds
    if (!is.null(report$position_bias %||% state$position_bias)) state$position_bias <- report$position_bias
    if (is.null(report$trees)) return(assign("coefficients", report$coefficients, state))
    count <- length(parts) + 1
    parts[[count]] <<- report$trees
    delayedAssign("forest", join_forests(c(earlier, parts[seq_len(count)]), report$weights), assign.env = state)
  }
  list(follow = follow, trees_of = function(rounds) join_forests(parts[c(1, rounds + 1)], NULL))
}

join_forests <- function(forests, weights) {
  filled <- forests[vapply(forests, function(forest) length(forest$size) > 0, NA)]
  forest <- if (length(filled) == 1) filled[[1]] else stats::setNames(.mapply(c, forests, NULL), names(forests[[1]]))
  if (length(weights) > 0) forest$weight <- weights
  forest
}

# A copy of the margins of `data`, or of one of `evals` by its number.
run_margins <- function(run, set = 0L, fold = 1L) {
  from_core(core_margins(run$pointer, c(0L, run$watched)[[set + 1]], fold - 1L))
}

end_run <- function(run) {
  core_end_booster(run$pointer)
  for (model in run$models) force(model$state$forest)
}

# A base margin takes the place of the model's own start, so a model that was trained with one is far off without it.

has_offset <- function(state) !is.null(state$info[["base_margin"]])

caution_of_offset <- function(arg) {
  caution(
    "The model is trained with a {.arg base_margin}, but {.arg {arg}} has none.",
    i = "Give it the same kind of offset. For none, give zeros."
  )
}

check_run_offsets <- function(sets, earlier) {
  has_own <- vapply(sets, has_offset, NA)
  if (!has_own[[1]] && !isTRUE(earlier$needs_offset)) return(invisible())
  for (arg in names(which(!has_own))) caution_of_offset(arg)
}

# Returns a prediction's job, which warns only once, and then keeps no match that would skip the warning next time.
# An iterator's batches are checked as they come.
check_offset <- function(job, newdata, base_margin) {
  is_excused <- isTRUE(job$has_warned) || job$request$kind == "predleaf" || inherits(newdata, "xgb.DataIter")
  is_given <- !is.null(base_margin) || inherits(newdata, "histboost_matrix") && has_offset(newdata$state)
  if (!isTRUE(job$model$needs_offset) || is_excused || is_given) return(job)
  caution_of_offset("newdata")
  replace(job, c("has_warned", "call"), list(TRUE, NULL))
}
