# A training run, of one model or of one for each fold. It is an environment of:
#   settings, machine
#   sets       the states of the training matrix and of the other evaluation sets, named as in messages
#   infos      the training rows' info for each model, from objective_info()
#   earlier    the state of the model that the run goes on from, if any
#   terms      the `schema` of the models, and where the data's `features` and `codes` are in it
#   models     the models, which are current after every round
#   margins    for each set, a matrix with each model's outputs in turn, which the engine may change in place
#   watched    for each of `evals`, its place in `sets`
#   scorers    for each model, and for each of `evals` or its fold's two parts: the `set`, its `rows` and a `pointer`
#   engine     the booster's own part, a list of:
#     boost(model, objective)   adds a round to a model's state, apart from counting it
#     fetch(set, model)         brings those margins up to date
#     end()                     frees what it holds

start_run <- function(settings, data, evals, earlier = NULL, folds = NULL) {
  others <- Filter(function(set) !identical(set, data$state), lapply(evals, `[[`, "state"))
  sets <- c(list(data = data$state), stats::setNames(others, sprintf("evals$%s", names(others))))
  machine <- machine_for(settings$nthread, settings$device)
  sets <- share_sets(sets, settings, machine)
  infos <- Map(function(state, arg) info_for_run(check_cache(state, arg), settings, machine, arg), sets, names(sets))
  check_same_targets(infos)
  run <- rlang::env(
    settings = settings, machine = machine, sets = sets, earlier = earlier,
    infos = if (is.null(folds)) infos[1] else lapply(folds, weigh_for_fold, info = infos$data),
    watched = match(sprintf("evals$%s", names(evals)), names(sets), nomatch = 1L),
    terms = list(schema = sets$data$schema, features = seq_len(sets$data$schema$width), codes = list())
  )
  check_run_offsets(run)
  if (is_imported(earlier$schema)) adapt_to_imported(run)
  if (!is.null(earlier)) run$terms <- check_continuation(run$earlier, settings, run$sets$data, infos$data$outputs)
  run$models <- unname(lapply(run$infos, start_model, run))
  run$margins <- lapply(sets, start_margins, run)
  undo_on_error(undo = end_run(run), {
    run$scorers <- make_scorers(run, infos, folds)
    run$engine <- if (settings$booster == "gblinear") linear_engine(run) else tree_engine(run)
    catch_up(run)
  })
  run
}

check_same_targets <- function(infos) {
  targets <- vapply(infos, function(info) NCOL(info[["label"]]), 0L)
  for (arg in names(which(targets != targets[[1]]))) {
    fail("The labels of {.arg {arg}} have {targets[[arg]]} column{?s}, and those of {.arg data} {targets[[1]]}.")
  }
}

# A model before the run's first round. One that is to be updated gets its trees back a round at a time.
start_model <- function(info, run) {
  fields <- as.list(run$earlier)
  if (is.null(run$earlier)) fields$start <- estimate_start(run$settings, info, run$machine)
  if (is.null(run$earlier) || run$settings$process_type == "update") {
    fields$rounds <- 0L
    if (run$settings$booster != "gblinear") fields$forest <- empty_forest()
  }
  fields[c("schema", "params")] <- list(run$terms$schema, run$settings)
  fields[c("best_round", "compiled")] <- NULL
  if (has_absent_zeros(run$sets$data)) fields$from_sparse <- TRUE
  if (has_offset(run$sets$data)) fields$needs_offset <- TRUE
  fields$attributes <- as.list(fields$attributes)
  fields$attributes$best_score <- NULL
  new_booster(fields)
}

start_margins <- function(state, run) {
  margins <- lapply(run$models, function(model) {
    if (model$state$rounds > 0 && !splits_columns(state)) {
      return(predict_matrix(state, prediction_job(run$earlier, "all", TRUE, run$machine)))
    }
    from_core(core_start_margins(model$state$start, state$info[["base_margin"]], state$rows, run$machine))
  })
  if (length(margins) == 1) margins[[1]] else do.call(cbind, margins)
}

make_scorers <- function(run, infos, folds) {
  scorer <- function(set, rows = NULL) {
    info <- if (is.null(rows)) infos[[set]] else info_of_rows(infos[[set]], rows)
    list(set = set, rows = rows, pointer = from_core(core_new_scorer(as_scored(run$settings), info, run$machine)))
  }
  if (length(run$watched) == 0) core_end_scorer(scorer(1L)$pointer) # which checks the metrics' names
  if (is.null(folds)) return(list(lapply(run$watched, scorer)))
  lapply(folds, function(fold) list(scorer(1L, as.integer(fold$train)), scorer(1L, as.integer(fold$test))))
}

# One round with the model's present parameters. A custom `objective` is given the margins of all the rows of `data`,
# and returns a list of their `grad` and `hess`, as doubles of the same shape.
boost_round <- function(run, model = 1L, objective = NULL) {
  run$engine$boost(model, objective)
  state <- run$models[[model]]$state
  state$rounds <- state$rounds + 1L
}

# A copy of the margins of `data`, or of one of `evals` by its number.
run_margins <- function(run, set = 0L, model = 1L) margins_of_set(run, c(1L, run$watched)[[set + 1]], model)

margins_of_set <- function(run, set, model) {
  run$engine$fetch(set, model)
  outputs <- run$infos[[1]]$outputs
  run$margins[[set]][, (model - 1) * outputs + seq_len(outputs), drop = FALSE]
}

# Each metric on the first of the sets that are watched, then each on the second, and so on.
run_scores <- function(run, model = 1L) {
  scores <- double()
  for (scorer in run$scorers[[model]]) {
    run$engine$fetch(scorer$set, model)
    scores <- c(scores, from_core(core_score(scorer$pointer, run$margins[[scorer$set]], model - 1L, scorer$rows)))
  }
  scores
}

# Frees the run's threads, memory and files, where the collector might wait a long time.
end_run <- function(run) {
  for (model in run$models) force(model$state$forest)
  for (scorer in unlist(run$scorers, recursive = FALSE)) core_end_scorer(scorer$pointer)
  if (!is.null(run$engine)) run$engine$end()
}
