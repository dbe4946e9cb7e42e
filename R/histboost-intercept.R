# A base margin replaces a model's start, but a formula's offset is added to an intercept, as in glm(). Such a model
# keeps that `intercept`, one for each output, and the core adds it to every base margin that it predicts from.

# The best constant margins beside the base margins of some rows. `arg` names them for messages.
fit_intercept <- function(params, info, rows, arg) {
  rows <- list(name = paste0("`", arg, "`"), rows = rows, info = info)
  from_core(core_intercept(params, rows, machine_for(params$nthread)))
}

# Fits the intercept to the first of histboost()'s own `sets`, adds it to the base margins of each, and returns it.
start_at_intercept <- function(sets, params, fit = fit_intercept) {
  params <- intercept_params(params)
  if (is_cox(params$objective)) return(NULL) # the baseline hazard takes its place
  intercept <- fit(params, sets$train$state$info, nrow(sets$train), "data")
  for (set in sets) set$state$info$base_margin <- add_intercept(set$state$info[["base_margin"]], intercept)
  intercept
}

# The seed is left for xgb.train() to draw.
intercept_params <- function(params) quiet_settings(replace(params, "seed", 0))

# As start_at_intercept() for a task, or NULL if it has no intercept.
start_task_at_intercept <- function(task, sets = list(train = task$matrix)) {
  fit <- intercept_fitter(task)
  if (!is.null(fit)) start_at_intercept(sets, task$params, fit)
}

# A spread or cut points have an intercept beside any single column of base margins, which is only for the first output.
intercept_fitter <- function(task) {
  if (isTRUE(task$rows$fits_intercept)) return(fit_intercept)
  if (is_for_first_output(task$rows$base_margin, task$params$objective)) later_intercepts
}

# The intercept of all the rows would tell a fold of the labels that it holds out. So the training rows of each of a
# task's folds get the attribute `shifts`, which lead from that intercept to their own. The core adds them to the fold's
# base margins. They are on the rows so that they reach xgb.cv() too, with its `train_folds`.
with_fold_intercepts <- function(task) {
  intercept <- task[["intercept"]]
  params <- if (!is.null(intercept)) intercept_params(task$params)
  shifts_for <- function(rows) {
    info <- take_info_rows(task$matrix$state$info, rows)
    info$base_margin <- add_intercept(info$base_margin, -intercept)
    intercept_fitter(task)(params, info, length(rows), "data") - intercept
  }
  with_own_shifts <- function(fold) {
    attr(fold$train, "shifts") <- if (!is.null(intercept)) shifts_for(fold$train)
    fold
  }
  for (kind in c("parts", "folds", "evened_folds")) {
    if (!is.null(task[[kind]])) task[[kind]] <- lapply(task[[kind]], with_own_shifts)
  }
  task
}

fold_shifts <- function(fold) attr(fold$train, "shifts")

# The margins that a fold's model gives all the rows of the matrix that it was fitted with.
margins_in_fold <- function(model, matrix, fold) {
  shifted <- add_intercept(matrix$state$info[["base_margin"]], fold_shifts(fold))
  margins_of(model, with_row_fields(matrix, base_margin = shifted))
}

is_for_first_output <- function(base_margin, objective) {
  !is.null(base_margin) && NCOL(base_margin) == 1 && has_later_outputs(objective)
}

# As fit_intercept(), but the first output has none. Cut points make up for the lack of it.
later_intercepts <- function(params, info, rows, arg) {
  intercept <- fit_intercept(params, info, rows, arg)
  c(0, intercept[-1] - if (is_ordinal(params$objective)) intercept[[1]] else 0)
}

# Base margins with a column for each of a model's outputs. If there is only the first's, the others start as usual.
whole_margins <- function(base_margin, state) {
  if (!is_for_first_output(base_margin, state$params$objective)) return(base_margin)
  if (is.null(state$intercept %||% state$start)) return(base_margin) # the core checks its shape
  others <- if (is.null(state$intercept)) state$start[-1] else 0 * state$intercept[-1]
  cbind(base_margin, matrix(others, length(base_margin), length(others), byrow = TRUE), deparse.level = 0)
}

# A new model's fields, with the intercepts that such base margins of its training data call for.
with_later_intercepts <- function(fields, dataset) {
  params <- fields$params
  if (!is.null(fields$start) || !is_for_first_output(dataset$info[["base_margin"]], params$objective)) return(fields)
  info <- with_row_weights(dataset$info, dataset$rows)
  info$base_margin <- spread_offset(info$base_margin, max(params$num_class, 2), params$objective)
  params[c("monotone_constraints", "interaction_constraints")] <- NULL
  replace(fields, "intercept", list(later_intercepts(params, info, dataset$rows, "data")))
}

add_intercept <- function(base_margin, intercept) {
  if (is.null(base_margin) || NCOL(base_margin) != length(intercept)) return(base_margin) # the core checks its shape
  base_margin + rep(intercept, each = NROW(base_margin))
}

# One offset serves every target or quantile, as in lm(). Later expectiles are gaps above the first, so move with it.
# A spread or a cut point takes none.
spread_offset <- function(offset, outputs, objective) {
  if (NCOL(offset) > 1 && has_later_outputs(objective)) {
    fail("With an offset, {.val {objective}} takes only one column of base margins, which is for its first output.")
  }
  if (outputs == 1 || NCOL(offset) > 1 || link_of(objective) == "softmax") return(offset)
  offsets <- matrix(offset, length(offset), outputs)
  offsets[, output_links(objective, outputs) == "gap" | seq_len(outputs) > 1 & has_later_outputs(objective)] <- 0
  offsets
}

# Adds one of the `shifts` to each output's margins, in a model that has trees.
shift_margins <- function(state, shifts) state$forest <- from_core(core_shift_forest(state, shifts))
