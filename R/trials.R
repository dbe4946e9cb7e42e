# Trains many settings on some `folds`, as one of the core's groups. Each fold has the rows to `train` on, and either
# all or none have rows to `test` on. The settings come in `views` of one table, each of which is a list of:
#   settings   lists from resolve_params(), which differ only in what can change from round to round
#   data       the matrix that has their bins
#   own        NULL, or for each fold any `trend` and any features that are `derived` for it
#
# A setting's folds stop together, by its `limits`, from stopping_limits(). The last `deciding` metrics are followed.
#
# `is_as_cv` scores every round and gives the folds equal weight, as xgb.cv() does. Otherwise scores are taken a few
# rounds apart, and a fold counts by the weight of its test rows.
#
# It calls tick(share) with the share of the work that is done, and finished(i, result) once for each setting, in any
# order, as soon as it is done. A result has:
#   rounds        the best round, or the last without early stopping
#   fold_scores   each fold's score on its test rows at that round
#   margins       the held-out margins then: the folds' test rows in turn x outputs
#   starts        folds x outputs: the `start` of each fold's model
#   curve         a matrix of rounds and mean scores
#   states        each fold's model, if nothing is held out or each fold `keeps_model`; it may have trees past `rounds`
#
# If each fold `leaves_forest` in the core, a model's forest is a pointer. Only the core can read it, and only once this
# has returned. That spares R's collector many megabytes.
run_trials <- function(views, folds, limits, finished, tick, deciding = 1, is_as_cv = FALSE) {
  rows <- lapply(folds, function(fold) list(train = fold$train, test = fold[["test"]]))
  tests <- drop_nulls(lapply(rows, `[[`, "test"))
  keeps_models <- length(tests) == 0 || isTRUE(folds[[1]][["keeps_model"]])
  plans <- lapply(views, function(view) plan_training(view$settings[[1]], view$data, folds = rows, own = view$own))
  training_of <- function(view, plan) {
    settings <- lapply(view$settings, core_params, plan$fields$schema)
    if (!is.null(view$own)) plan$training$sets$data$known_columns <- known_columns(view$data$state)
    c(plan$training, list(settings = settings, kept_models = if (!keeps_models) 0L))
  }
  group <- from_core(core_start_booster(Map(training_of, views, plans), plans[[1]]$machine))
  on.exit(core_end_booster(group$pointer))

  settings <- lapply(unname(views), `[[`, "settings")
  view_of <- rep(seq_along(views), lengths(settings))
  settings <- do.call(c, settings)
  pass_on <- function(i, fit) {
    state_of <- function(k) {
      own <- list(derived = fit$derived[[k]], trend = views[[view_of[[i]]]]$own[[k]]$trend)
      learnt <- list(params = settings[[i]], start = fit$starts[[k]], forest = fit$forests[[k]], rounds = fit$rounds)
      replace(with_own(own, plans[[view_of[[i]]]]$fields), names(learnt), learnt)
    }
    finished(i, c(
      fit[c("rounds", "fold_scores")], lapply(fit[c("margins", "starts")], do.call, what = rbind),
      list(curve = cbind(fit$curve_rounds, fit$curve_scores), states = lapply(seq_along(fit$forests), state_of))
    ))
  }
  weight_of <- function(rows) if (is_as_cv) 1 else sum(views[[1]]$data$state$info[["weight"]][rows] %||% length(rows))
  trials <- list(
    limits = limits, directions = metric_directions(utils::tail(settings[[1]]$eval_metric, deciding)),
    fold_weights = vapply(tests, weight_of, 0), scores_each_round = is_as_cv, keeps_models = keeps_models,
    leaves_forests = isTRUE(folds[[1]][["leaves_forest"]])
  )
  from_core(core_run_trials(group$pointer, trials, pass_on, tick))
}

# Where the core keeps the derived columns that it has binned for a matrix, so that other folds and later groups can
# share them. It is kept with the plain bins, and so goes whenever those no longer suit the matrix.
known_columns <- function(dataset) {
  if (is.null(dataset$binned)) return(NULL)
  dataset$binned$known_columns <- dataset$binned[["known_columns"]] %||% core_known_columns()
}

# The most `rounds`, and the fields of the core's StoppingRule.
stopping_limits <- function(rounds, patience = Inf, patience_share = 0, least_shares = 0) {
  list(rounds = rounds, patience = patience, patience_share = patience_share, least_shares = least_shares)
}

# For each metric, 1 if a lower score is better, and otherwise -1.
metric_directions <- function(metrics) ifelse(is_higher_better(sprintf("test-%s", metrics)), -1, 1)

loss_direction <- function(params) metric_directions(utils::tail(params$eval_metric, 1))

# The user's metric, and then the objective's own loss. That decides where the first cannot: an error rate stays the
# same for many rounds, and a percentage error is not defined for a label of zero.
deciding_metrics <- function(params) unique(c(utils::tail(params$eval_metric, 1), own_metric(params)))

# The margins that the held-out rows had before any tree, given each fold's `starts` as a row.
held_out_starts <- function(dataset, folds, starts) {
  if (!has_offset(dataset)) return(starts[folds_of_held_rows(folds), , drop = FALSE])
  offsets <- matrix(dataset$info$base_margin, dataset$rows)
  do.call(rbind, lapply(folds, function(fold) add_intercept(offsets[fold$test, , drop = FALSE], fold_shifts(fold))))
}

# Returns a function that passes a share of some work to `tick`, as the part from one share of the whole to another.
tick_between <- function(tick, from, to) function(share) tick(from + share * (to - from))
