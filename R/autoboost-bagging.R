# A member of autoboost()'s blend is a bag of models: one for each fold, with the same parameters and rounds.
# `sets` has for each fold the matrices to `train` on and to `test` on, and the features that are `derived` for it.

# Starts a run for each fold, and calls work(runs, boost), where boost(rounds) returns each one's last score.
with_runs <- function(sets, params, work) {
  machine <- machine_for(params$nthread, params$device)
  # A GPU takes the folds in turn. On the CPU, threads that have a fold each never wait for one another.
  side_by_side <- if (machine$device < 0) min(machine$threads, length(sets)) else 1L
  params$nthread <- as.double(machine$threads %/% side_by_side)
  machine$threads <- side_by_side
  runs <- list()
  on.exit(for (run in runs) end_run(run))
  for (k in seq_along(sets)) {
    set <- sets[[k]]
    settings <- replace(params, "seed", params$seed + k)
    runs[[k]] <- start_run(settings, set$train, list(test = set$test %||% set$train), derived = set$derived)
  }
  work(runs, function(rounds) boost_together(runs, as.integer(rounds), machine))
}

states_of <- function(runs) lapply(runs, function(run) run$models[[1]]$state)

# Returns the models' states.
fit_rounds <- function(sets, params, rounds) {
  with_runs(sets, params, function(runs, boost) {
    boost(rounds)
    states_of(runs)
  })
}

# The folds stop together, on their mean score, which is less noisy than each one's own. Returns their `states`, the
# `rounds` that are to count, the `margins` of the held-out rows then, and the learning `curve`.
fit_member <- function(sets, params, most_rounds, tick) {
  sizes <- vapply(sets, function(set) nrow(set$test), 0)
  direction <- loss_direction(params)
  # A gain that is a tiny share of the loss does not repay its rounds. That share means nothing for a likelihood or an
  # AUC, which are not zero for a perfect fit.
  least_gain <- if (direction < 0 || grepl("nloglik", utils::tail(params$eval_metric, 1))) 0 else 3e-4
  with_runs(sets, params, function(runs, boost) {
    curve <- list()
    best <- list(loss = Inf, round = 0)
    round <- 0
    while (round < min(most_rounds, 1.1 * best$round + 24)) {
      step <- min(max(4, round %/% 8), 24, most_rounds - round)
      score <- stats::weighted.mean(boost(step), sizes, na.rm = TRUE) # a fold's AUC may lack a class
      # A bag's best round comes a little after that of its single models, so it takes one step more.
      follows_best <- round == best$round
      round <- round + step
      curve[[length(curve) + 1]] <- c(round, score)
      gains <- isTRUE(direction * score + least_gain * abs(score) < best$loss)
      if (gains) best <- list(loss = direction * score, round = round)
      if (gains || follows_best) kept <- list(rounds = round, margins = lapply(runs, run_margins, set = 1L))
      tick(round / most_rounds)
    }
    list(states = states_of(runs), rounds = kept$rounds, margins = do.call(rbind, kept$margins), curve = curve)
  })
}

# 1 if a lower score is better, by the last of the metrics, and otherwise -1.
loss_direction <- function(params) if (is_higher_better(paste0("test-", utils::tail(params$eval_metric, 1)))) -1 else 1
