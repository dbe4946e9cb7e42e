# The linear booster's part of a run: see run.R. Margins are always computed afresh from the coefficients, so that they
# are the model's predictions to the bit.

linear_engine <- function(run) {
  check_linear_params(run$settings)
  check_linear_data(run$sets)
  data <- run$sets$data
  schema <- run$terms$schema
  training <- list(
    batch = as_batch(host_table(data$table), schema, data$missing, "data"), names = column_labels(schema),
    outputs = run$infos[[1]]$outputs, infos = run$infos
  )
  pointer <- from_core(core_start_linear(objective_params(run), training, run$machine))
  states <- lapply(run$models, `[[`, "state")
  for (state in states) state$coefficients <- state$coefficients %||% matrix(0, schema$width + 1, training$outputs)
  is_stale <- matrix(FALSE, length(run$sets), length(states))

  fetch <- function(set, model) {
    if (!is_stale[set, model]) return(invisible())
    state <- states[[model]]
    if (set == 1) {
      from_core(core_linear_margins(pointer, model - 1L, as.list(state), data$info[["base_margin"]], run$margins$data))
    } else {
      margins <- with_verbosity(0, predict_matrix(run$sets[[set]], prediction_job(state, "all", TRUE, run$machine)))
      run$margins[[set]][, (model - 1) * training$outputs + seq_len(training$outputs)] <- margins
    }
    is_stale[set, model] <<- FALSE
  }
  boost <- function(model, objective) {
    fetch(1L, model)
    gradients <- if (!is.null(objective)) objective(margins_of_set(run, 1L, model))
    state <- states[[model]]
    state$coefficients <- from_core(
      core_linear_round(pointer, model - 1L, as.list(state), run$margins$data, gradients$grad, gradients$hess)
    )
    keep_position_bias(state, core_linear_position_bias(pointer, model - 1L))
    is_stale[, model] <<- TRUE
  }
  list(boost = boost, fetch = fetch, end = function() core_end_linear(pointer))
}

linear_device <- function(device) {
  if (device != "cpu") caution("A linear model runs only on the CPU, so {.code device = \"{device}\"} has no effect.")
  "cpu"
}

check_linear_params <- function(params) {
  if (length(params$updater) > 1 || !all(params$updater %in% c("shotgun", "coord_descent"))) {
    fail("A linear model's {.arg updater} must be {.val shotgun} or {.val coord_descent}, not {.val {params$updater}}.")
  }
  if (params$process_type != "default") fail("{.arg process_type} must be {.val default} for a linear model.")
  if (params$top_k > 0 && !params$feature_selector %in% c("greedy", "thrifty")) {
    caution("{.arg top_k} is not used by the {.arg feature_selector} {.val {params$feature_selector}}.")
  }
}

check_linear_data <- function(sets) {
  for (arg in names(sets)) if (!has_raw_values(sets[[arg]])) fail_for_bins(arg)
  if (is.null(sets$data$table)) {
    fail("A linear model needs {.arg data} in memory, but it is on disk.", i = "Make it with {.fn xgb.DMatrix}.")
  }
  schema <- sets$data$schema
  factors <- column_labels(schema, which(has_labels(schema$kinds) | is_categorical(schema$kinds)))
  if (length(factors) > 0) {
    fail(
      "A linear model takes only numbers, but {.var {factors}} of {.arg data} {?is/are} categorical.",
      i = "Give each level a column, as {.fn model.matrix} and {.fn Matrix::sparse.model.matrix} do."
    )
  }
}

fail_for_bins <- function(arg) {
  fail(
    "A linear model needs the values of {.arg {arg}}, but a quantile matrix keeps only their bins.",
    i = "Make it with {.fn xgb.DMatrix}."
  )
}
