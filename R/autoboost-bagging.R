# A member of autoboost()'s blend is a bag of models: one for each fold, with the same parameters and rounds. The core
# runs them as one group, on the bins of the whole matrix. Each of the `folds` has the rows to `train` on, any to `test`
# on, any `trend`, and any features that are `derived` for it.

# Starts the bag, and returns work(run).
with_bag <- function(data, folds, params, work) {
  own <- lapply(seq_along(folds), function(k) {
    list(seed = params$seed + k, derived = folds[[k]][["derived"]], trend = folds[[k]][["trend"]])
  })
  rows <- lapply(folds, function(fold) list(train = fold$train, test = fold[["test"]]))
  run <- start_run(params, data, list(), folds = rows, own = own)
  on.exit(end_run(run))
  work(run)
}

states_of <- function(run) lapply(run$models, `[[`, "state")

# Returns the models' states.
fit_rounds <- function(data, folds, params, rounds) {
  with_bag(data, lapply(folds, replace, "test", NULL), params, function(run) {
    while (run$models[[1]]$state$rounds < rounds) boost_round(run, rounds - run$models[[1]]$state$rounds)
    states_of(run)
  })
}

# Boosts until the held-out scores stop improving. Returns the models' `states`, the `rounds` that are to count, the
# `margins` of the held-out rows then, and the learning `curve`.
fit_member <- function(data, folds, params, most_rounds, tick = invisible) {
  metrics <- params$eval_metric <- deciding_metrics(params)
  directions <- metric_directions(metrics)
  # A gain that is a tiny share of the loss does not repay its rounds. That share means nothing for a likelihood or an
  # AUC, which are not zero for a perfect fit.
  least_shares <- ifelse(directions < 0 | grepl("nloglik", metrics), 0, 3e-4)
  rule <- list(patience = 24, patience_share = 0.1, least_shares = least_shares)
  with_bag(data, folds, params, function(run) {
    fit <- from_core(core_fit_bag(run$pointer, directions, rule, most_rounds, tick))
    follow_reports(run, fit$models)
    c(fit[c("rounds", "margins")], list(states = states_of(run), curve = cbind(fit$curve_rounds, fit$curve_scores)))
  })
}

# The user's metric, and then the objective's own loss. That decides where the first cannot: an error rate stays the
# same for many rounds, and a percentage error is not defined for a label of zero.
deciding_metrics <- function(params) unique(c(utils::tail(params$eval_metric, 1), own_metric(params)))

# For each metric, 1 if a lower score is better, and otherwise -1.
metric_directions <- function(metrics) ifelse(is_higher_better(paste0("test-", metrics)), -1, 1)

loss_direction <- function(params) metric_directions(utils::tail(params$eval_metric, 1))
