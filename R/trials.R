# Trains some `settings`, which are lists from resolve_params(), as one of the core's groups on the matrix `data`. Each
# of the `folds` has the rows to `train` on, and either all or none have rows to `test` on. A fold may also have a
# `trend`, and features that are `derived` for it. A setting's folds stop together, by its `limits`: a list of its most
# `rounds`, and of the fields of the core's StoppingRule. The last `deciding` metrics are followed.
#
# `is_as_cv` scores every round and gives the folds equal weight, as xgb.cv() does. Otherwise scores are taken a few
# rounds apart, a fold counts by the weight of its test rows, and each has its own draws.
#
# It calls tick(share) with the share of the work that is done, and finished(i, result) once for each setting, in any
# order, as soon as it is done. A result has:
#   rounds        the best round, or the last without early stopping
#   fold_scores   each fold's score on its test rows at that round
#   margins       the held-out margins then: the folds' test rows in turn x outputs
#   starts        folds x outputs: the `start` of each fold's model
#   curve         a matrix of rounds and mean scores
#   states        if nothing is held out, each fold's model
run_trials <- function(settings, data, folds, limits, finished, tick, deciding = 1, is_as_cv = FALSE) {
  tests <- drop_nulls(lapply(folds, `[[`, "test"))
  own <- if (!is_as_cv) lapply(folds, function(fold) list(derived = fold[["derived"]], trend = fold[["trend"]]))
  rows <- lapply(folds, function(fold) list(train = fold$train, test = fold[["test"]]))
  plan <- plan_training(settings[[1]], data, folds = rows, own = own)
  training <- c(plan$training, list(
    settings = lapply(settings, core_params, plan$fields$schema), kept_models = if (length(tests) > 0) 0L
  ))
  weight_of <- function(rows) if (is_as_cv) 1 else sum(data$state$info[["weight"]][rows] %||% length(rows))
  trials <- list(
    limits = limits, directions = metric_directions(utils::tail(settings[[1]]$eval_metric, deciding)),
    fold_weights = vapply(tests, weight_of, 0), scores_each_round = is_as_cv
  )

  group <- from_core(core_start_booster(training, plan$machine))
  on.exit(core_end_booster(group$pointer))
  pass_on <- function(i, fit) {
    state_of <- function(forest, k) {
      fields <- with_own(list(derived = group$derived[[k]], trend = own[[k]]$trend), plan$fields)
      learnt <- list(params = settings[[i]], start = fit$starts[[k]], forest = forest, rounds = fit$rounds)
      replace(fields, names(learnt), learnt)
    }
    finished(i, c(
      fit[c("rounds", "fold_scores")], lapply(fit[c("margins", "starts")], do.call, what = rbind),
      list(curve = cbind(fit$curve_rounds, fit$curve_scores), states = Map(state_of, fit$forests, seq_along(fit$forests)))
    ))
  }
  from_core(core_run_trials(group$pointer, trials, pass_on, tick))
}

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
  if (has_offset(dataset)) return(matrix(dataset$info$base_margin, dataset$rows)[held_rows(folds), , drop = FALSE])
  starts[folds_of_held_rows(folds), , drop = FALSE]
}

# Returns a function that passes a share of some work to `tick`, as the part from one share of the whole to another.
tick_between <- function(tick, from, to) function(share) tick(from + share * (to - from))
