# How histboost() fits a distribution, so that its spread is never that of the training rows' errors.

# The stages' trees are joined as those of a blend are, and must share their levels.
can_fit_in_stages <- function(params) {
  if (!has_stages(params)) return(FALSE)
  settings <- quiet_settings(params)
  settings$booster == "gbtree" && settings$num_parallel_tree == 1 && !settings$target_statistics &&
    settings$multi_strategy == "one_output_per_tree"
}

# Whether a fit of so many rounds, with no `eval_set`, needs folds for its spread.
needs_folds_for_spread <- function(task, nrounds) {
  can_fit_in_stages(task$params) && check_number(nrounds, "nrounds", from = 0, whole = TRUE) > 0 &&
    chooses_rounds(task, TRUE)
}

# As fit_by_folds(), for a distribution. If the user has given `nrounds`, the mean has just that many, and the folds
# choose up to that many for the spread.
fit_stages_by_folds <- function(task, patience, fit_for, nrounds = NULL) {
  task$params$seed <- quiet_settings(task$params)$seed
  ready <- function(stage) {
    stage <- with_parts_drawn(stage)
    if (can_balance(stage$params)) stage$params$balance_totals <- TRUE
    replace(stage, "folds", list(stage$parts))
  }
  fit <- function(stage, tick) {
    stage$parts <- stage$folds
    if (is.null(nrounds)) return(fit_by_folds(stage, patience, fit_for))
    if (!predicts(stage$params$objective, "spread")) return(fit_with_held_out(stage, nrounds, fit_for))
    stage[c("params", "most_rounds")] <- list(with_plain_params(stage), nrounds)
    fit_by_folds(stage, patience, fit_for)
  }
  fit_in_stages(task, ready, fit, invisible)
}

# A model of so many rounds, with the held-out margins that the task's folds give after as many.
fit_with_held_out <- function(task, nrounds, fit_for) {
  task$intercept <- start_task_at_intercept(task)
  settings <- quiet_settings(task$params)
  model <- fit_for(task, nrounds)
  keep <- function(i, result) model$state$held_out <- held_out_of_result(task, result, settings)
  with_verbosity(0, score_settings(list(settings), task$matrix, task$parts, nrounds, Inf, keep, invisible))
  model
}

# With an `eval_set`, both parameters are boosted together. All the rounds are then trained, but the best one predicts.
patience_for_spread <- function(params, matrices, nrounds) {
  if (has_stages(params) && !is.null(matrices$eval) && isTRUE(nrounds > 0)) nrounds
}
