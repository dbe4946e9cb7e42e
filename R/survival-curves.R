# Survival curves. What they need besides a row's margin is in the model's `survival`:
#   for Cox   a list by stratum of the `time` of each event, the cumulative baseline `hazard` then, and the `slope` by
#             which the trees' part of a margin is multiplied
#   for AFT   the `shift` and the `scale` of the noise in log time, and any time `at_zero` that stands for zero

predict_survival <- function(object, newdata, options, times) {
  check_own_rounds(options)
  state <- object$state
  fitted <- state[["survival"]] %||% fail(
    "{.code type = \"survival\"} needs a model that {.fn histboost} or {.fn autoboost} has fitted to a {.cls Surv}.",
    i = "One that was saved without its baseline, sliced or trained further must be fitted again."
  )
  are_times <- is.numeric(times) && length(times) > 0 && !anyNA(times)
  check_argument(times, "times", are_times, "the times at which to give the chance of survival")
  margins <- predict.histboost_booster(object, newdata, outputmargin = TRUE, base_margin = options$base_margin)
  curves <- if (is_aft(state$params$objective)) {
    aft_curves(state$params, fitted, margins, times)
  } else {
    slope <- fitted[[1]][["slope"]] %||% 1
    if (slope != 1) margins <- slope * margins + (1 - slope) * finite_offsets(state, newdata, options$base_margin)
    hazards <- lapply(fitted, function(baseline) c(0, baseline$hazard)[findInterval(times, baseline$time) + 1])
    exp(-exp(margins) * do.call(rbind, hazards)[strata_of_rows(state, newdata, length(margins)), , drop = FALSE])
  }
  array(curves, c(length(margins), length(times)), list(names(margins), levels_text(times)))
}

finite_offsets <- function(state, newdata, base_margin) {
  if (inherits(newdata, "xgb.DMatrix")) base_margin <- newdata$state$info[["base_margin"]]
  offsets <- c(apply_formula(state, newdata, base_margin)$base_margin) %||% 0
  replace(offsets, !is.finite(offsets), 0) # such a row's margin is not finite either
}

# The place of each row's stratum among the model's baselines.
strata_of_rows <- function(state, newdata, rows) {
  formula <- state$formula
  if (length(formula$strata) == 0) return(rep(1L, rows))
  inputs <- intersect(all.vars(str2expression(formula$strata)), formula$response_inputs)
  values <- evaluate_terms(formula, "strata", inputs, state$formula_env, formula_data(newdata, "newdata"), "newdata")
  labels <- stratum_labels(values$strata)
  places <- match(labels, without_exponents(names(state$survival)))
  if (anyNA(places)) {
    fail("There is no baseline hazard for {.val {unique(labels[is.na(places)])}}: no row that it was found from was in
          that stratum.")
  }
  places
}
