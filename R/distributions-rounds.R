# How histboost(), histboost_cv() and histboost_tune() fit a distribution, so that its spread is never that of the
# training rows' errors.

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
    stage <- with_balanced_mean(with_parts_drawn(stage))
    replace(stage, "folds", list(stage$parts))
  }
  fit <- function(stage, tick) {
    if (predicts(stage$params$objective, "spread")) return(fit_spread_by_folds(stage, patience, fit_for, nrounds))
    if (is.null(nrounds)) fit_by_folds(stage, patience, fit_for) else fit_with_held_out(stage, nrounds, fit_for)
  }
  fit_in_stages(task, ready, fit, invisible)
}

with_balanced_mean <- function(stage) {
  if (can_balance(stage$params)) stage$params$balance_totals <- stage$params[["balance_totals"]] %||% TRUE
  stage
}

fit_spread_by_folds <- function(stage, patience, fit_for, most_rounds) {
  stage[c("parts", "params", "most_rounds")] <- list(stage$folds, with_plain_params(stage), most_rounds)
  fit_by_folds(stage, patience, fit_for)
}

# What histboost_cv() and histboost_tune() cross-validate for a distribution: the task of its mean, which keeps the
# `whole` one.
task_of_mean <- function(task) {
  c(with_balanced_mean(mean_stage(task, quiet_settings(task$params))), list(whole = task))
}

# The model of the whole distribution, from that of the `mean` and its held-out margins. `first` is from task_of_mean()
# and then ready_for_folds().
with_spread <- function(mean, first, most_rounds = NULL) {
  task <- first$whole
  joint <- quiet_settings(task$params)
  first$folds <- first$parts
  # Its base margins have had the mean's intercept added.
  first$matrix <- with_row_fields(first$matrix, base_margin = stage_margins(task, 1))
  pair <- pair_with_spread(mean, first, task, joint, function(stage) {
    fit_spread_by_folds(stage, NULL, train_task, most_rounds)
  })
  join_stages(pair$models, pair$held_out, first, task, joint)
}

# A model of so many rounds, with the held-out margins that the task's folds give after as many.
fit_with_held_out <- function(task, nrounds, fit_for) {
  task$intercept <- start_task_at_intercept(task)
  task <- with_fold_intercepts(task)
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
