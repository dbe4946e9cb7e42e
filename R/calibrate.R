# What a model learns from rows that it was not trained on: its survival curves, or its prediction intervals.

# `margins` are the held-out ones of the `folds` of the matrix that a model was fitted to. With `uses_own_margins`,
# Cox's baselines come from the model's own margins for all the rows. Otherwise, and always for rows with starts, they
# come from the held-out ones.
calibrate_on_folds <- function(model, matrix, folds, margins, uses_own_margins) {
  state <- model$state
  margins <- mean_by_row(margins, held_rows(folds))
  rows <- distinct_rows(held_rows(folds))
  if (is_aft(state$params$objective)) return(calibrate_aft(model, matrix, rows, margins, list(matrix)))
  if (!is_cox(state$params$objective)) return(calibrate(state, matrix, rows, margins, folds = folds))
  held <- cox_subjects(matrix, rows, margins)
  uses_own_margins <- uses_own_margins && !have_starts(held)
  others <- if (uses_own_margins) seq_len(nrow(matrix)) else seq_len(nrow(matrix))[-rows]
  trained <- if (length(others) > 0) cox_subjects(matrix, others, margins_of(model, matrix[others, ]))
  # The blend's total weight has been chosen on these rows already.
  slope <- if (has_coarse_times(held)) calibration_slope(held, state$params) else 1
  state$survival <- fit_baselines(if (!uses_own_margins) held, trained, slope, censoring_slope(held, state$params))
}

# The same for the `matrices` of histboost(). With no held-out rows, a survival model makes do with its training rows.
calibrate_on_eval_set <- function(model, matrices) {
  state <- model$state
  is_survival <- is_for(state$params$objective, "survival")
  matrix <- if (is_survival) matrices$eval %||% matrices$train else if (state$response$kind == "number") matrices$eval
  if (is.null(matrix) || mpi_size() > 1) return(invisible())
  rows <- seq_len(nrow(matrix))
  margins <- margins_of(model, matrix)
  if (!all(is.finite(margins))) return(invisible())
  if (is_aft(state$params$objective)) {
    return(calibrate_aft(model, matrix, rows, margins, matrices, are_held_out = !is.null(matrices$eval)))
  }
  if (!is_cox(state$params$objective)) return(calibrate(state, matrix, rows, margins))
  held <- cox_subjects(matrix, rows, margins)
  if (is.null(matrices$eval)) return(state$survival <- fit_baselines(held, NULL, 1, 0))
  trained <- cox_subjects(matrices$train, seq_len(nrow(matrices$train)), margins_of(model, matrices$train))
  slope <- calibration_slope(held, state$params)
  state$survival <- fit_baselines(held, trained, slope, censoring_slope(held, state$params))
}

calibrate <- function(state, matrix, rows, margins, folds = NULL) {
  # The errors of single trials tell nothing of those of a share.
  if (has_counts(matrix$state) && link_of(state$params$objective) == "logit") return(invisible())
  if (predicts(state$params$objective, "distribution")) {
    state$spread <- score_held_out(state, matrix, rows, margins)
  } else if (state$response$kind == "number" && ncol(margins) == 1 && is.null(state$response$is_stage)) {
    state$spread <- fit_spread(state, matrix, rows, margins, folds)
  }
}

# For a matrix that the model was fitted with, whose base margins have any intercept in them already.
margins_of <- function(model, matrix) {
  plain <- new_booster(replace(as.list(model$state), "intercept", NULL))
  unname(suppressWarnings(predict(plain, matrix, outputmargin = TRUE, strict_shape = TRUE)))
}
