# The clock of an accelerated failure time model's curves.
#
# A distribution that is fitted to the held-out rows can be far out at later times: it may be the wrong one, and they
# may have been followed only briefly, as the newest rows are. So time is stretched until the curves have, in each of a
# few intervals, the share of events that all the rows at risk had. As for Cox's baseline, a training row's margin is
# not set against that row's own end. The margins are a pool, which loses each at the rates that the model gives.

# A data frame of the right-censored rows that have weight, as kaplan_meier_table() and fit_slope() take them.
aft_subjects <- function(state, matrix, rows, margins) {
  info <- take_info_rows(matrix$state$info, rows)
  subjects <- data.frame(
    start = -Inf, stop = info$label_lower_bound, is_event = info$label_upper_bound < Inf,
    weight = info[["weight"]] %||% 1, stratum = 1, margin = sloped_margins(state, info, margins)
  )
  subjects[subjects$weight > 0 & is.finite(subjects$margin), ]
}

# Some `time`s, and the `shift` of log time at each. It is NULL if there are too few events. `held` are the subjects
# whose margins were held out.
fit_clock <- function(state, subjects, held) {
  time <- clock_times(subjects)
  if (length(time) < 2) return(NULL)
  estimate_for <- function(counts) {
    table <- kaplan_meier_table(replace(subjects, "is_event", list(counts)), Inf)
    table <- table[findInterval(time, table$time) + 1, ]
    cbind(table, ratio = table$survival / c(1, table$survival[-length(time)]))
  }
  events <- estimate_for(subjects$is_event)
  staying <- estimate_for(!subjects$is_event)$ratio

  margins <- weighted_quantiles(subjects$margin, subjects$weight, (1:500 - 0.5) / 500)
  leaving <- exp(censoring_slope(held, replace(state$params, "objective", "survival:cox")) * (margins - mean(margins)))
  curve_at <- function(log_time) c(aft_survival(state$params, state$survival, margins, log_time))
  observed <- before <- rep(1, length(margins))
  log_times <- log(time)
  falls <- numeric(length(time)) # of log survival, by log time
  for (k in seq_along(time)) {
    # Half of an interval's censoring is taken to come before its events, and half after.
    lost <- hazard_for(1 - staying[[k]], proportions(observed * before), leaving)
    half <- exp(-lost / 2 * (leaving - min(leaving)))
    observed <- observed * half
    excess <- function(log_time) sum(observed * curve_at(log_time)) / sum(observed * before) - events$ratio[[k]]
    log_times[[k]] <- stats::uniroot(excess, log_times[[k]] + c(-1, 1), extendInt = "downX", tol = 1e-8)$root
    before <- curve_at(log_times[[k]])
    falls[[k]] <- log(sum(observed * curve_at(log_times[[k]] - 0.001)) / sum(observed * before)) / 0.001
    observed <- observed * half
  }
  shifts <- steady_shifts(log_times - log(time), events$variance / falls^2)
  list(time = time, shift = cummax(log(time) + shifts) - log(time))
}

# Where the distribution is right, it is more precise than Kaplan and Meier's estimate. So a shift moves from the one
# before it only as far as the change stands out from its own noise.
steady_shifts <- function(shifts, variances) {
  steady <- 0
  for (k in seq_along(shifts)) {
    change <- shifts[[k]] - steady[[k]]
    steady[[k + 1]] <- steady[[k]] + change^3 / (change^2 + 2 * variances[[k]])
  }
  steady[-1]
}

# Up to 20 times of events, with about 25 or more events between them, after which at least 25 rows are still at risk.
clock_times <- function(subjects) {
  last <- sort(subjects$stop, decreasing = TRUE)[25]
  times <- subjects$stop[which(subjects$is_event & subjects$stop > 0 & subjects$stop < last)]
  count <- min(length(times) %/% 25, 20)
  unique(stats::quantile(times, seq_len(count) / count, names = FALSE, type = 1))
}

# Beyond its own times, the clock keeps the nearest shift.
read_clock <- function(clock, log_times) {
  if (is.null(clock)) return(log_times)
  log_times + stats::approx(log(clock$time), clock$shift, log_times, rule = 2, ties = mean)$y
}
