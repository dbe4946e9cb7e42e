# Fits a distribution one parameter at a time, wherever there are folds.
#
# If both are boosted together, the spread learns from the residuals of the training rows. Those shrink as the mean
# overfits, so training must stop long before the mean is done. Here the mean is fitted first, by the usual objective
# for it. The spread is then fitted around the mean's held-out predictions, and each has its own rounds.

has_stages <- function(params) length(spec_of(params$objective)$stages) > 0 && is.null(params[["negbin_size"]])

# ready(stage) gives the first stage's task its `folds`, and fit(stage, tick) returns a model with `held_out` margins.
# If it `reweights` and the rows differ much in their precision, both stages are fitted once more, with the mean's rows
# weighted by that. The better pair is kept.
fit_in_stages <- function(task, ready, fit, tick, reweights = FALSE) {
  joint <- quiet_settings(task$params)
  first <- ready(mean_stage(task, joint))
  fit_pair <- function(stage, tick) {
    mean <- fit(with_own_matrix(stage), tick_between(tick, 0, 0.75))
    pair_with_spread(mean, first, task, joint, function(spread) fit(spread, tick_between(tick, 0.75, 1)))
  }
  best <- fit_pair(first, tick_between(tick, 0, if (reweights) 0.5 else 1))
  weights <- if (reweights) precision_weights(best$margins, first$matrix$state, joint$objective)
  if (!is.null(weights)) {
    weighted <- replace(first, "matrix", list(with_row_fields(first$matrix, weight = weights)))
    again <- with_verbosity(0, fit_pair(weighted, tick_between(tick, 0.5, 1)))
    if (isTRUE(loss_direction(joint) * (best$held_out$score - again$held_out$score) > 0)) best <- again
  }
  join_stages(best$models, best$held_out, first, task, joint)
}

# The `models` of both stages, their `margins` and their `held_out` record. `mean` is the model of the task `first`, and
# fit(stage) gives that of the spread.
pair_with_spread <- function(mean, first, task, joint, fit) {
  means <- held_out_or_own(mean, first$matrix)
  stage <- spread_stage(first, means, task)
  # A constant spread is no failure, and the mean has given any warnings about the data.
  spread <- with_verbosity(0, fit(with_own_matrix(stage)))
  margins <- cbind(means, held_out_or_own(spread, stage$matrix), deparse.level = 0)
  held_out <- held_out_of_stages(margins, stage$folds, first, task, joint)
  list(models = list(mean, spread), margins = margins, held_out = held_out)
}

with_own_matrix <- function(task) replace(task, "matrix", list(with_row_fields(task$matrix)))

# A matrix of its own, with some of its rows' fields replaced.
with_row_fields <- function(matrix, ...) {
  matrix$state <- rlang::env_clone(matrix$state)
  matrix$state$info[...names()] <- list(...)
  matrix$state$info <- drop_nulls(matrix$state$info)
  matrix
}

stage_params <- function(task, k) {
  params <- suppressWarnings(current_params(task$params))
  names(params) <- canonical_names(names(params))
  params$objective <- objectives[[params$objective]]$stages[[k]]
  params$base_score <- if (length(params$base_score) >= k) params$base_score[[k]]
  params[names(params) != "min_spread_gain"]
}

# The column of the base margins for one stage. The spread has none unless the user gave it one.
stage_margins <- function(task, k) {
  margins <- task$matrix$state$info[["base_margin"]]
  if (is.null(margins) || k > 1 && NCOL(task$rows$base_margin) == 1) return(NULL)
  if (NCOL(margins) != 2) fail("{.arg base_margin} must have one column or two, not {NCOL(margins)}.")
  margins[, k]
}

mean_stage <- function(task, joint) {
  task$params <- stage_params(task, 1)
  metrics <- setdiff(joint$eval_metric, own_metric(joint))
  task$params$eval_metric <- if (length(metrics) > 0) metrics
  task$matrix <- with_row_fields(task$matrix, base_margin = stage_margins(task, 1))
  task$response <- list(kind = "number", objective = task$params$objective, is_stage = TRUE)
  task
}

# `first` is the task of the mean, whose `margins` are given. Only held-out rows have a residual to learn from.
spread_stage <- function(first, margins, task) {
  stage <- first
  params <- stage_params(task, 2)
  of_mean <- c("monotone_constraints", "interaction_constraints", "gamma", "alpha", "eval_metric")
  own <- list(max_delta_step = 1, gamma = task$params[["min_spread_gain"]], device = first$params[["device"]])
  stage$params <- drop_nulls(replace(params[!names(params) %in% of_mean], names(own), own))
  stage$response$objective <- params$objective
  stage$rows$fits_intercept <- FALSE
  stage[c("evened_folds", "given_labels")] <- NULL
  if (!is.null(stage$recipe)) stage$recipe <- recipe_for_spread(stage$recipe)
  dataset <- first$matrix$state
  held <- sort(unique(held_rows(first$folds)))
  weights <- with_capped_weights(first)$matrix$state$info[["weight"]] # since its labels are held-out errors
  if (length(held) < dataset$rows) {
    weights <- (weights %||% 1) * (seq_len(dataset$rows) %in% held)
    folds <- spread_folds(first$matrix[held, ]$state, fold_numbers(first$folds, dataset$rows)[held])
    stage[c("folds", "skips_rows")] <- list(lapply(folds, lapply, function(at) held[at]), FALSE)
  }
  means <- from_core(core_responses(first$params["objective"], margins))
  margins <- stage_margins(task, 2)
  stage$matrix <- with_row_fields(first$matrix, weight = weights, base_margin = margins, label_lower_bound = means)
  stage
}

# A row tells far less of its spread than of its mean. So derived features and further members seldom repay their time.
recipe_for_spread <- function(recipe) {
  is_kept <- names(recipe$members) %in% c("smooth", "random", "shallow", "additive")
  members <- lapply(if (any(is_kept)) recipe$members[is_kept] else recipe$members, replace, "features", 0)
  replace(recipe, c("members", "features", "waves"), list(members, 0, 0))
}

# Each row's margin, from models that have not learnt from it if there are such.
held_out_or_own <- function(model, matrix) {
  margins <- model$state$held_out$margins[, 1]
  others <- which(is.na(margins))
  if (length(others) == 0) return(margins)
  replace(margins, others, suppressWarnings(predict.histboost_booster(model, matrix[others, ], outputmargin = TRUE)))
}

# The rows' weights times their precision, with the same total. NULL if to ignore their precision loses little.
precision_weights <- function(margins, dataset, objective) {
  parameters <- as_parameters(margins, objective)
  precision <- distributions[[objective]]$precision(parameters[, 1], parameters[, 2])
  weights <- dataset$info[["weight"]] %||% rep(1, dataset$rows)
  # The few rows whose spread is thought smallest must not take all the weight.
  limits <- weighted_quantiles(precision, weights, c(0.01, 0.9))
  precision <- pmin(pmax(precision, limits[[1]]), limits[[2]])
  mean <- stats::weighted.mean(precision, weights)
  inefficiency <- mean * stats::weighted.mean(1 / precision, weights)
  if (isTRUE(inefficiency > 1.3)) signif(weights * precision / mean, 6)
}

# The record of the rows that both stages held out. Beside it is the constant that suits those rows best.
held_out_of_stages <- function(margins, folds, first, task, joint) {
  dataset <- with_row_fields(first$matrix, base_margin = task$matrix$state$info[["base_margin"]])$state
  rows <- held_rows(folds)
  info <- take_info_rows(dataset$info, rows)
  joint[c("base_score", "monotone_constraints", "interaction_constraints")] <- NULL
  intercept <- fit_intercept(joint, info, length(rows), "x")
  starts <- add_intercept(info[["base_margin"]] %||% matrix(0, length(rows), 2), intercept)
  held_out <- held_out_record(dataset, folds, margins[rows, , drop = FALSE], starts, joint)
  held_out$omitted <- task$rows$omitted
  held_out
}

# One model with the trees of both.
join_stages <- function(models, held_out, first, task, joint) {
  states <- stats::setNames(lapply(models, function(model) as.list(model$state)), task$response$names)
  fields <- merge_targets(unname(states))
  own <- c("objective", "eval_metric", "base_score", "balance_totals", "max_delta_step", "min_spread_gain")
  fields$params[own] <- joint[own]
  fields[c("response", "held_out")] <- list(task$response, held_out)
  if (NCOL(task$rows$base_margin) == 1 && has_offset(task$matrix$state)) {
    fields$intercept <- c(states[[1]][["intercept"]] %||% 0, states[[2]]$start)
  }
  for (part in intersect(c("weights", "rounds"), names(fields[["blend"]]))) {
    fields$blend[[part]] <- unlist(lapply(states, function(state) state$blend[[part]]))
  }
  model <- models[[1]]
  model$state <- new_booster(fields)$state
  rows <- which(!is.na(held_out$margins[, 1]))
  model$state$spread <- score_held_out(model$state, first$matrix, rows, held_out$margins[rows, , drop = FALSE])
  structure(model, params = task$params)
}
