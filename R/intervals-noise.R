# The scale on which a prediction interval measures errors. A count or a cost is skewed, and more so the smaller its
# mean. So its error is taken to be the normal quantile of its place in a fitted distribution (Dunn and Smyth, 1996).
# That distribution need only be near the truth, since the interval's ends come from the held-out errors themselves.
#
# A model's `noise` has:
#   kind    one of names(noise_kinds)
#   least   the smallest mean that is believed
#   shape   the intercept and slope of the log of the distribution's shape, in the log of the mean
#   zeros   where exact zeros are common, the same for log(-log(P(zero))). The errors are then those of the other labels
#   rows    how many labels it was fitted to

# Each has the `error` of a label, given draws that break ties, and the `label` for an error.
noise_kinds <- list(
  difference = list(error = function(y, mean, shape, draws) y - mean, label = function(z, mean, shape) mean + z),
  normal = list(error = function(y, mean, sd, draws) (y - mean) / sd, label = function(z, mean, sd) mean + z * sd),
  count = list(
    density = function(y, mean, shape) stats::dnbinom(y, shape, mu = mean, log = TRUE),
    error = function(y, mean, shape, draws) {
      above <- stats::pnbinom(y, shape, mu = mean, lower.tail = FALSE) + draws * stats::dnbinom(y, shape, mu = mean)
      -stats::qnorm(pmin(pmax(above, 1e-300), 1 - 1e-15))
    },
    label = function(z, mean, shape) stats::qnbinom(pmax(stats::pnorm(-z), 1e-15), shape, mu = mean, lower.tail = FALSE)
  ),
  cost = list(
    density = function(y, mean, shape) stats::dgamma(y, shape, shape / mean, log = TRUE),
    error = function(y, mean, shape, draws) {
      log_above <- stats::pgamma(y, shape, shape / mean, lower.tail = FALSE, log.p = TRUE)
      -stats::qnorm(pmin(log_above, -1e-300), log.p = TRUE)
    },
    label = function(z, mean, shape) {
      stats::qgamma(stats::pnorm(-z, log.p = TRUE), shape, shape / mean, lower.tail = FALSE, log.p = TRUE)
    }
  )
)

fit_noise_of_labels <- function(y, fit, objective) {
  has_log_link <- link_of(objective) == "log"
  has_zeros <- if (has_log_link) any(y <= 0) else min(y) == 0 && mean(y == 0) >= 0.02
  noise <- list(kind = "difference", rows = length(y))
  if (!any(has_log_link, has_zeros) || all(y <= 0)) return(noise)
  noise$least <- if (has_log_link) 1e-100 else mean(pmin(y, stats::quantile(y[y > 0], 0.9))) / 50
  is_whole <- all(y == round(y))
  counts <- if (is_whole && any(has_zeros, has_amounts(objective, "counts"))) as_counts(noise, y, fit)
  if (!is.null(counts)) return(counts)
  if (has_zeros) noise[c("zeros", "is_whole")] <- list(fit_zeros(y <= 0, log(pmax(fit, noise$least))), is_whole)
  if (has_log_link) with_shape(replace(noise, "kind", "cost"), y[y > 0], fit[y > 0]) else noise
}

# A negative binomial noise, or NULL if that would not give the labels' share of zeros.
as_counts <- function(noise, y, fit) {
  noise <- with_shape(replace(noise, "kind", "count"), y, fit)
  expected <- noise_at(noise, fit)
  zeros <- mean(stats::dnbinom(0, expected$shape, mu = expected$mean))
  if (abs(zeros - mean(y == 0)) < 0.02 + 1 / sqrt(length(y))) noise
}

# For some predictions, the chance of a `zero`, and the `mean` and `shape` of the distribution of other labels.
noise_at <- function(noise, fit) {
  if (is.null(noise$least)) return(list(zero = 0, mean = fit))
  mean <- pmax(fit, noise$least)
  other <- if (is.null(noise$zeros)) 1 else -expm1(-exp_of_line(noise$zeros, log(mean)))
  list(
    zero = 1 - other, mean = if (noise$kind == "difference") fit else mean / other,
    shape = if (!is.null(noise$shape)) exp_of_line(noise$shape, log(mean))
  )
}

exp_of_line <- function(line, x) exp(pmin(pmax(line[[1]] + line[[2]] * x, -20), 20))

# The intercept and the slope, from 0 to `most_slope`, of the line in `x` whose values have the least loss.
fit_line <- function(x, loss, most_slope) {
  centre <- mean(x)
  best <- stats::optim(
    c(0, 0.5), function(at) loss(c(at[[1]] - at[[2]] * centre, at[[2]])), method = "L-BFGS-B", lower = c(-15, 0),
    upper = c(15, most_slope), control = list(factr = 1e11)
  )$par
  c(best[[1]] - best[[2]] * centre, best[[2]])
}

# The form is that of Tweedie's distribution, and of Poisson's.
fit_zeros <- function(is_zero, log_means) {
  fit_line(log_means, most_slope = 10, function(line) {
    rates <- exp_of_line(line, log_means)
    -mean(log(1e-4 + ifelse(is_zero, exp(-rates), -expm1(-rates))))
  })
}

# By maximum likelihood, apart from the few labels that are farthest from their means, which may be wild.
with_shape <- function(noise, y, fit) {
  some <- draw_rows(seq_along(y), 3000)
  means <- noise_at(noise, fit[some])$mean
  some <- some[data.table::frank(-y[some] / (means + stats::median(means))) > 2 + length(some) / 500]
  if (length(some) == 0) return(replace(noise, "shape", list(c(0, 0))))
  noise$shape <- fit_line(log(pmax(fit[some], noise$least)), most_slope = 2, function(line) {
    expected <- noise_at(replace(noise, "shape", list(line)), fit[some])
    -mean(pmax(noise_kinds[[noise$kind]]$density(y[some], expected$mean, expected$shape), -1e6))
  })
  noise
}
