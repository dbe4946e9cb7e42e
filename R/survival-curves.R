# Survival curves. What they need besides a row's margin is in the model's `survival`:
#   for Cox   a list by stratum of the `time` of each event, the cumulative baseline `hazard` then, and the `slope` by
#             which the trees' part of a margin is multiplied
#   for AFT   the `shift` and the `scale` of the noise in log time; and any such `slope`, any `clock` that stretches
#             time, and any time `at_zero` that stands for zero

# `options$id` is a quosure, as the user gave it.
predict_survival <- function(object, newdata, options, times) {
  check_own_rounds(options)
  state <- object$state
  fitted <- check_curves(state)
  check_times(times)
  if (!is.null(options[["id"]]) && !rlang::quo_is_null(options$id)) {
    return(curves_of_subjects(object, newdata, options, times))
  }
  margins <- predict.histboost_booster(object, newdata, outputmargin = TRUE, base_margin = options$base_margin)
  curves <- if (is_aft(state$params$objective)) {
    sloped <- with_slope(margins, fitted[["slope"]], finite_offsets(state, newdata, options$base_margin))
    aft_curves(state$params, fitted, sloped, times)
  } else {
    risks <- cox_risks(object, newdata, options$base_margin, margins)
    exp(-risks$risk * baselines_at(fitted, times)[risks$stratum, , drop = FALSE])
  }
  array(curves, c(length(margins), length(times)), list(names(margins), levels_text(times)))
}

check_curves <- function(state) {
  state[["survival"]] %||% fail(
    "A survival curve needs a model that {.fn histboost} or {.fn autoboost} has fitted to a {.cls Surv}.",
    i = "One that was saved without its baseline, sliced or trained further must be fitted again."
  )
}

check_times <- function(times) {
  are_times <- is.numeric(times) && length(times) > 0 && !anyNA(times)
  check_argument(times, "times", are_times, "the times at which to give the chance of survival")
}

# A data frame of the `risk` by which each row multiplies a baseline, and the place of its `stratum` among those.
cox_risks <- function(object, newdata, base_margin, margins = NULL) {
  state <- object$state
  margins <- margins %||% predict.histboost_booster(object, newdata, outputmargin = TRUE, base_margin = base_margin)
  margins <- with_slope(margins, state$survival[[1]][["slope"]], finite_offsets(state, newdata, base_margin))
  data.frame(risk = exp(unname(margins)), stratum = strata_of_rows(state, newdata, length(margins)))
}

# Strata x times.
baselines_at <- function(baselines, times) do.call(rbind, lapply(baselines, cumulative_hazard, times))

# Subjects x times. Each row adds the hazard of its own period, so a curve is of those who were free of the event when
# its first period started. It is level in any gap, and unknown after its last period.
curves_of_subjects <- function(object, newdata, options, times) {
  state <- object$state
  if (state$response$kind != "counting") fail("{.arg id} needs a model of {.code Surv(start, stop, event)}.")
  rows <- rows_with_periods(state, newdata)
  periods <- rows$periods
  id <- rlang::eval_tidy(options$id, if (is.data.frame(rows$x)) rows$x)
  is_whole <- is.atomic(id) && length(id) == nrow(periods) && !anyNA(id)
  check_argument(id, "id", is_whole, paste("the subject of each of the", nrow(periods), "rows"))
  subject <- match(id, unique(id))
  last_stops <- check_periods(periods, subject, id)

  risks <- cox_risks(object, rows$x, rows[["base_margin"]] %||% options$base_margin)
  so_far <- baselines_at(state$survival, times)[risks$stratum, , drop = FALSE]
  up_to <- function(ends) {
    for (at in split(seq_along(ends), risks$stratum)) {
      ends[at] <- cumulative_hazard(state$survival[[risks$stratum[[at[[1]]]]]], ends[at])
    }
    pmin(so_far, ends)
  }
  hazards <- up_to(periods$stop) - up_to(periods$start)
  curves <- exp(-rowsum(risks$risk * hazards, subject))
  curves[outer(last_stops, times, "<")] <- NA
  `dimnames<-`(curves, list(stratum_labels(list(unique(id))), levels_text(times)))
}

# The `x` of some new data, and its `periods`. How they end is what is being predicted, so the event need not be there.
rows_with_periods <- function(state, newdata) {
  rows <- listed_rows(newdata)
  if (is.null(rows)) {
    formula <- state$formula %||% fail("With {.arg id}, give {.code list(x = , y = Surv(start, stop, event))}.")
    response <- str2lang(formula$response)
    if (rlang::is_call(response, "Surv")) {
      response <- match.call(survival::Surv, response)
      response$event <- call("is.na", response$time)
    }
    formula$response <- code_text(response)
    inputs <- intersect(all.vars(response), formula$response_inputs)
    x <- formula_data(newdata, "newdata")
    rows <- list(x = x, y = evaluate_terms(formula, "response", inputs, state$formula_env, x, "newdata")$response[[1]])
  }
  if (!identical(attr(rows$y, "type"), "counting") || NROW(rows$y) != NROW(rows$x)) {
    fail("With {.arg id}, each row of {.arg newdata} needs a start and a stop, as in training.")
  }
  c(rows, list(periods = surv_periods(rows$y)))
}

# Returns each subject's last stop.
check_periods <- function(periods, subject, id) {
  if (anyNA(periods)) fail("Row {which(is.na(rowSums(periods)))[[1]]} of {.arg newdata} needs a start before its stop.")
  sorted <- order(subject, periods$start)
  is_last <- !duplicated(subject[sorted], fromLast = TRUE)
  overlaps <- sorted[!is_last & periods$stop[sorted] > c(periods$start[sorted][-1], Inf)[seq_along(sorted)]]
  if (length(overlaps) > 0) fail("The periods of {.arg id} {.val {as.character(id[overlaps[[1]]])}} overlap.")
  periods$stop[sorted[is_last]]
}

# Multiplies the part of each margin that is not its offset.
with_slope <- function(margins, slope, offsets) {
  if (is.null(slope) || slope == 1) return(margins)
  ifelse(is.finite(margins), slope * margins + (1 - slope) * offsets, margins)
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
