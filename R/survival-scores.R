# Sets survival curves against what became of some rows: the Brier score, and the calibration plot.

# The `x` and `base_margin` of labelled_rows(), and their `periods`: a data frame of when each row's observation starts
# and stops, whether it stops with an event, its weight, and the number of the first row of its subject.
followed_rows <- function(state, newdata) {
  check_curves(state)
  rows <- labelled_rows(state, newdata)
  y <- rows[["y"]]
  if (!inherits(y, "Surv") || !attr(y, "type") %in% c("right", "counting")) {
    fail("Survival curves are checked against a {.cls Surv} of right-censored times, or of starts and stops.")
  }
  times <- surv_periods(y)
  periods <- data.frame(times, is_event = y[, "status"] == 1, weight = rows$info[["weight"]] %||% 1)
  subjects <- if (attr(y, "type") == "counting") find_subjects(rows$info, rows[["id"]])
  earliest <- order(periods$start)
  periods$first <- if (is.null(subjects)) seq_len(nrow(y)) else earliest[match(subjects, subjects[earliest])]
  c(rows, list(periods = periods))
}

check_horizons <- function(times, periods) {
  is_followed <- function(time) any(is_at_risk(periods, time) & periods$weight > 0)
  unseen <- Filter(Negate(is_followed), check_times(times))
  if (length(unseen) > 0) {
    fail("{.arg times} has {as.character(unseen)}, when no row of {.arg newdata} is under observation.")
  }
  times
}

is_at_risk <- function(periods, time) periods$start < time & time <= periods$stop

# For each of some `times`, the sum of the `values` of the periods that are at risk then.
sum_at_risk <- function(periods, values, times) {
  ending_later <- function(ends) {
    sorted <- order(ends)
    c(rev(cumsum(rev(values[sorted]))), 0)[findInterval(times, ends[sorted], left.open = TRUE) + 1]
  }
  ending_later(periods$stop) - ending_later(periods$start)
}

# Kaplan and Meier's estimate, at each `time` of an event up to the `horizon`: the weight `at_risk`, the `survival` from
# just before, and Greenwood's `variance` of its log. In that, unequal weights count as fewer rows, so their scale does
# not matter. A last row has the horizon itself.
kaplan_meier_table <- function(periods, horizon) {
  events <- periods[periods$is_event & periods$stop <= horizon & periods$weight > 0, ]
  time <- sort(unique(events$stop))
  at_risk <- sum_at_risk(periods, periods$weight, time)
  hazard <- pmin(c(rowsum(events$weight, match(events$stop, time))) / at_risk, 1)
  count <- at_risk^2 / sum_at_risk(periods, periods$weight^2, time)
  data.frame(
    time = c(time, horizon), at_risk = c(at_risk, NA), survival = cumprod(c(1, 1 - hazard)),
    variance = cumsum(c(0, hazard / (1 - hazard) / count))
  )
}

# The mean squared difference between a subject's curve at each of the `times` and whether it was then free of the
# event. Subjects whose outcome is known are weighted by the inverse of their chance of being observed (Graf et al.,
# 1999). That is their share of Kaplan and Meier's curve, which also allows for late entry. A subject is scored by the
# curve of its first row, since its later covariates were not known in advance.
#
# Returns a matrix as score_model() does. The constant is Kaplan and Meier's estimate for these rows.
brier_scores <- function(model, newdata, times) {
  if (is.null(newdata)) fail("A Brier score at {.arg times} needs some rows to score, as {.arg newdata}.")
  rows <- followed_rows(model$state, newdata)
  periods <- rows$periods
  curves <- predict_survival(model, rows$x, rows["base_margin"], check_horizons(times, periods))
  score_at <- function(time, curve) {
    table <- kaplan_meier_table(periods, time)
    free <- table$survival[[nrow(table)]]
    has_event <- periods$is_event & periods$stop <= time & periods$weight > 0
    is_free <- is_at_risk(periods, time) & !has_event & periods$weight > 0
    shares <- periods$weight[has_event] * (table$survival / table$at_risk)[match(periods$stop[has_event], table$time)]
    errors <- c(shares * curve[has_event]^2, free * proportions(periods$weight[is_free]) * (1 - curve[is_free])^2)
    c(model = sum(errors), constant = free * (1 - free))
  }
  scores <- vapply(seq_along(times), function(k) score_at(times[[k]], curves[periods$first, k]), c(0, 0))
  `colnames<-`(scores, paste0("brier@", colnames(curves)))
}

# Rows are grouped by their chance of the event by each of the `times`, and each group's is set against Kaplan and
# Meier's estimate for it.
plot_survival_calibration <- function(model, newdata, times, theirs) {
  rows <- followed_rows(model$state, newdata)
  periods <- rows$periods
  if (!any(periods$is_event)) fail("{.arg newdata} has no events to check the curves against.")
  times <- times %||% stats::quantile(periods$stop[periods$is_event], 0.5, names = FALSE, type = 1)
  chances <- 1 - predict_survival(model, rows$x, rows["base_margin"], check_horizons(times, periods))
  risks <- if (have_starts(periods)) cox_risks(model, rows$x, rows$base_margin)

  groups_at <- function(time, chances) {
    counted <- weighted_rows(periods$weight, is.finite(chances) & periods$start < time)
    events <- sum(periods$is_event[counted] & periods$stop[counted] <= time)
    groups <- equal_groups(chances, periods$weight, counted, max(min(10, events %/% 10), 3))
    summarise <- function(at) {
      expected <- if (is.null(risks)) {
        stats::weighted.mean(chances[at], periods$weight[at])
      } else {
        expected_in_periods(model$state$survival, periods[at, ], risks[at, ], time)
      }
      data.frame(time, rows = length(at), expected, observed_chance(periods[at, ], time))
    }
    do.call(rbind, lapply(groups, summarise))
  }
  groups <- lapply(seq_along(times), function(k) groups_at(times[[k]], chances[, k]))
  colours <- c(plot_colours[["main"]], grDevices::hcl.colors(length(times), "Dark 3"))[seq_along(times)]
  labels <- prettyNum(signif(times, 4))
  title <- paste("Expected chance of the event", if (length(times) == 1) paste("by time", labels))
  all <- do.call(rbind, groups)
  draw_calibration(all, title, rep(colours, vapply(groups, nrow, 0)), theirs, limits = 0:1)
  if (length(times) > 1) graphics::legend("topleft", paste("By time", labels), col = colours, pch = 16, bty = "n")
  all
}

# The `actual` chance of the event by some time, with its standard `error`.
observed_chance <- function(periods, time) {
  last <- utils::tail(kaplan_meier_table(periods, time), 1)
  error <- if (last$survival > 0) last$survival * sqrt(last$variance) else 0
  data.frame(actual = 1 - last$survival, error, weight = sum(periods$weight))
}

# Rows with starts move in and out of a group, so what is expected of it at each time comes from those that are then at
# risk. `risks` are as from cox_risks().
expected_in_periods <- function(baselines, periods, risks, horizon) {
  hazard_in <- function(stratum) {
    baseline <- baselines[[stratum]]
    time <- baseline$time[baseline$time <= horizon]
    is_seen <- sum_at_risk(periods, rep(1, nrow(periods)), time) > 0
    total <- sum_at_risk(periods, periods$weight * risks$risk * (risks$stratum == stratum), time)
    sum((diff(c(0, baseline$hazard))[seq_along(time)] * total / sum_at_risk(periods, periods$weight, time))[is_seen])
  }
  -expm1(-sum(vapply(unique(risks$stratum), hazard_in, 0)))
}
