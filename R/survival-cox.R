# The baseline hazards of Cox's model.
#
# A baseline needs the risks of the subjects who are still under observation at each time. A training row's margin will
# not do for that, since the trees have learnt when that very row ends. But held-out rows alone may be few, or lack a
# stratum or the later times. So all the rows give the numbers of events and of subjects at risk. Held-out subjects
# bring their own risks. The others are a *pool*, which starts with the same risks as they have, and loses each risk at
# the rate that the model itself gives.
#
# Rows with starts can have no such pool, since the risks of those that start later have been learnt in the same way.
# They are counted as they come and go, and are taken to have the risks of the held-out rows that are then at risk.

# A data frame of the rows that have weight. The `margin` is that of the trees, apart from the `offset`.
cox_subjects <- function(matrix, rows, margins) {
  info <- take_info_rows(matrix$state$info, rows)
  offset <- c(info[["base_margin"]]) %||% 0
  periods <- attr(matrix, "periods")
  subjects <- data.frame(
    start = periods$start[rows], stop = periods$stop[rows], is_event = info$label > 0, weight = info[["weight"]] %||% 1,
    stratum = attr(matrix, "stratum")[rows] %||% "all", offset = offset, margin = c(margins) - offset
  )
  subjects[subjects$weight > 0, ]
}

have_starts <- function(subjects) any(subjects$start > -Inf)

# The factor for the margins that suits held-out subjects best. It is below 1 for a model that has overfitted. It is
# above 1 where times are coarse, since the trees' own likelihood, Breslow's, understates the ratios of hazards among
# many ties.
calibration_slope <- function(held, params) {
  if (!has_coarse_times(held)) return(fit_slope(held, held$is_event, held$offset, params, usual = 1, c(0, 4)))
  # The exact likelihood for times that are known only to within a period (Prentice and Gloeckler, 1978).
  loss_in <- function(stratum, slope) {
    stratum[c("is_held", "log_risk", "leaving")] <- list(TRUE, stratum$offset + slope * stratum$margin, 1)
    baseline <- baseline_hazard(stratum)
    at_start <- cumulative_hazard(baseline, stratum$start)
    survival <- function(steps) exp(-exp(stratum$log_risk) * (c(0, baseline$hazard)[steps + 1] - at_start))
    steps <- findInterval(stratum$stop, baseline$time)
    chances <- survival(steps - stratum$is_event) - stratum$is_event * survival(steps)
    -sum(stratum$weight * log(pmax(chances, 1e-12))) / mean(held$weight)
  }
  strata <- split(held, held$stratum)
  best_slope(function(slope) sum(vapply(strata, loss_in, 0, slope)), usual = 1, c(0, 4))
}

has_coarse_times <- function(subjects) {
  periods <- max(dense_ranks(subjects[subjects$is_event, c("stratum", "stop")]), 0)
  periods > 0 && periods <= min(sum(subjects$is_event) / 5, 200)
}

# With a normal prior around the `usual` slope, for when there are few events.
best_slope <- function(loss, usual, limits) {
  with_prior <- function(slope) min(loss(slope) + (slope - usual)^2, .Machine$double.xmax, na.rm = TRUE)
  round(stats::optimize(with_prior, limits, tol = 1e-3)$minimum, 3)
}

# How the log hazard of being censored rises with the margin.
censoring_slope <- function(held, params) {
  if (have_starts(held)) 0 else fit_slope(held, !held$is_event, 0, params, usual = 0, c(-3, 3))
}

# By partial likelihood.
fit_slope <- function(subjects, is_event, offset, params, usual, limits) {
  if (!any(is_event)) return(usual)
  info <- c(cox_info(subjects$stop, is_event, if (have_starts(subjects)) subjects$start), list(
    weight = subjects$weight / mean(subjects$weight), strata = as.double(dense_ranks(subjects$stratum))
  ))
  rows <- draw_rows(seq_along(is_event), 50000)
  score <- new_scorer(list(info = info), rows, params, "cox-nloglik")
  loss <- function(slope) sum(is_event[rows]) * score(cbind(offset + slope * subjects$margin)[rows, , drop = FALSE])
  best_slope(loss, usual, limits)
}

# A list by stratum, of the `time` of each event, the cumulative baseline `hazard` then, and the margins' `slope`.
fit_baselines <- function(held, trained, slope, censoring) {
  subjects <- rbind(held, trained)
  subjects$is_held <- seq_len(nrow(subjects)) <= NROW(held)
  subjects$log_risk <- subjects$offset + slope * subjects$margin
  subjects$leaving <- exp(censoring * subjects$margin)
  strata <- split(subjects, factor(subjects$stratum, sort(unique(subjects$stratum), method = "radix")))
  lapply(strata, function(stratum) c(baseline_hazard(stratum), slope = slope))
}

# Each step is the one at which the subjects at risk would be expected to have just the events that they did. With equal
# risks that is Kaplan and Meier's estimate, however many times are tied. Beyond 2,000 times of events, neighbours are
# taken together, and so are subjects whose risks are in the same one of 100 bands.
baseline_hazard <- function(subjects) {
  time <- sort(unique(subjects$stop[subjects$is_event]))
  time <- time[evenly(length(time), 2000)]
  if (length(time) == 0) return(list(time = numeric(), hazard = numeric()))
  weight <- subjects$weight
  last_step <- findInterval(subjects$stop, time) + (subjects$is_event & !subjects$stop %in% time)
  span <- range(subjects$log_risk)
  band <- dense_ranks(floor(100 * (subjects$log_risk - span[[1]]) / (diff(span) + 1e-9)))
  band_mean <- function(values) c(rowsum(weight * values, band) / rowsum(weight, band))
  risk <- band_mean(exp(subjects$log_risk))
  leaving <- band_mean(subjects$leaving)

  # Bands x steps, from a step 0 that is before any event.
  totals <- function(chosen, step = last_step) {
    size <- max(band) * (length(time) + 1)
    matrix(rowsum(c(weight * chosen, numeric(size)), c(band + max(band) * step, seq_len(size))), max(band))
  }
  events <- colSums(totals(subjects$is_event))
  steps <- if (have_starts(subjects)) {
    observed <- function(chosen) from_then_on(totals(chosen) - totals(chosen, findInterval(subjects$start, time)))
    steps_with_starts(events, observed(subjects$is_held), observed(!subjects$is_held), risk, mean(weight))
  } else {
    censored <- colSums(totals(!subjects$is_event))
    steps_with_pool(events, censored, from_then_on(totals(subjects$is_held)), totals(!subjects$is_held), risk, leaving)
  }
  list(time = unname(time), hazard = cumsum(steps[-1]))
}

from_then_on <- function(totals) t(apply(totals, 1, function(values) rev(cumsum(rev(values)))))

cumulative_hazard <- function(baseline, times) c(0, baseline$hazard)[findInterval(times, baseline$time) + 1]

# `held` and `trained` have the weight at risk, by band and step. Where few are held out, the risks of all count as 30
# more subjects, each of the weight `unit`. If all who are at risk have the event, the step is Breslow's,
# since an infinite one would leave no curve for those who start later.
steps_with_starts <- function(events, held, trained, risk, unit) {
  vapply(seq_along(events), function(k) {
    if (events[[k]] == 0) return(0)
    all <- pmax(held[, k] + trained[, k], 0)
    at_risk <- sum(all) * proportions(pmax(held[, k], 0) + 30 * unit * proportions(all))
    step <- hazard_for(events[[k]], at_risk, risk)
    if (is.finite(step)) step else events[[k]] / sum(at_risk * risk)
  }, 0)
}

# `held` has the weight at risk, by band and step, and `pooled` the weight whose last step it is.
steps_with_pool <- function(events, censored, held, pooled, risk, leaving) {
  pool_size <- c(from_then_on(t(colSums(pooled))))
  log_pool <- log(rowSums(pooled))
  steps <- numeric(length(events))
  for (k in seq_along(steps)) {
    at_risk <- held[, k] + if (pool_size[[k]] > 0) pool_size[[k]] * proportions(exp(log_pool - max(log_pool))) else 0
    steps[[k]] <- hazard_for(events[[k]], at_risk, risk)
    if (k == length(steps) || pool_size[[k + 1]] == 0) next
    lost <- hazard_for(censored[[k]], at_risk * exp(-steps[[k]] * risk), leaving)
    log_pool <- log_pool - steps[[k]] * risk - min(lost, 1e6) * leaving
  }
  steps
}

# The h at which sum(at_risk * (1 - exp(-h * risk))) is `count`. That sum is concave, so Newton's steps rise steadily.
hazard_for <- function(count, at_risk, risk) {
  if (count == 0) return(0)
  if (count >= sum(at_risk) * (1 - 1e-9)) return(Inf)
  hazard <- 0
  for (iteration in 1:100) {
    lacking <- count + sum(at_risk * expm1(-hazard * risk))
    if (lacking < 1e-8 * count) break
    hazard <- hazard + lacking / sum(at_risk * risk * exp(-hazard * risk))
  }
  hazard
}
