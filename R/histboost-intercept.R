# A base margin replaces a model's start, but a formula's offset is added to an intercept, as in glm(). Such a model
# keeps that `intercept`, one for each output, and the core adds it to every base margin that it predicts from.

# The best constant margins beside the base margins of some rows. `arg` names them for messages.
fit_intercept <- function(params, info, rows, arg) {
  rows <- list(name = paste0("`", arg, "`"), rows = rows, info = info)
  from_core(core_intercept(params, rows, machine_for(params$nthread)))
}

# Fits the intercept to the first of histboost()'s own `sets`, adds it to the base margins of each, and returns it.
start_at_intercept <- function(sets, params, fit = fit_intercept) {
  # xgb.train() gives these warnings again, and draws the seed.
  params <- suppressWarnings(resolve_params(replace(split_custom(params, NULL, NULL)$params, "seed", 0)))
  if (is_cox(params$objective)) return(NULL) # the baseline hazard takes its place
  intercept <- fit(params, sets$train$state$info, nrow(sets$train), "data")
  for (set in sets) set$state$info$base_margin <- add_intercept(set$state$info[["base_margin"]], intercept)
  intercept
}

# The same for a task, or NULL if it has no intercept. A spread or cut points have one beside any single column of base
# margins, since that is only for the first output.
start_task_at_intercept <- function(task, sets = list(train = task$matrix)) {
  if (isTRUE(task$rows$fits_intercept)) return(start_at_intercept(sets, task$params))
  if (!is_for_first_output(task$rows$base_margin, task$params$objective)) return(NULL)
  start_at_intercept(sets, task$params, later_intercepts)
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
