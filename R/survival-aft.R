# The noise of an accelerated failure time model, whose log times are the margins plus a `scale` times that noise.

# Gives a model its `survival`, from the `margins` of some `rows` of a matrix. `matrices` have all the rows that there
# are. A model whose scale was given, as XGBoost's always is, gets the plain distribution that it was asked for.
calibrate_aft <- function(model, matrix, rows, margins, matrices, are_held_out = TRUE) {
  state <- model$state
  params <- state$params
  # Training rows understate the noise, which an estimated scale does not.
  least_scale <- if (!are_held_out && params$aft_standardize) params$aft_loss_distribution_scale
  info <- take_info_rows(matrix$state$info, rows)
  of_trees <- if (are_held_out && params$aft_standardize) c(margins) - own_offsets(state, info)
  state$survival <- fit_noise(params, matrix$state, rows, c(margins), least_scale, of_trees)
  if (state$response$kind != "right") return(invisible())
  if (params$aft_standardize) {
    subjects_of <- function(matrix) {
      some <- draw_rows(rows_with_weight(matrix$state), 50000)
      if (length(some) > 0) aft_subjects(state, matrix, some, margins_of(model, matrix[some, ]))
    }
    subjects <- do.call(rbind, lapply(unname(matrices), subjects_of))
    state$survival$clock <- fit_clock(state, subjects, aft_subjects(state, matrix, rows, margins))
  }
  state$survival$at_zero <- time_for_zero(state, matrix$state, rows, sloped_margins(state, info, margins))
}

# The base margins in a matrix's `info` have any intercept in them, which those of new data do not.
own_offsets <- function(state, info) {
  if (is.null(info[["base_margin"]])) 0 else c(info$base_margin) - (state[["intercept"]] %||% 0)
}

sloped_margins <- function(state, info, margins) {
  with_slope(c(margins), state$survival[["slope"]], own_offsets(state, info))
}

# The `shift` of the margins and the `scale`, by maximum likelihood. Given the part of each margin that is `of_trees`,
# it also finds the `slope` to multiply that by, which is below 1 for a model that has overfitted. That has a normal
# prior, for when there are few events.
fit_noise <- function(params, dataset, rows, margins, least_scale = NULL, of_trees = NULL) {
  some <- draw_rows(seq_along(rows), 20000)
  centre <- if (!is.null(of_trees)) mean(of_trees[some])
  loss <- function(at) {
    params$aft_loss_distribution_scale <- exp(at[[2]])
    score <- new_scorer(dataset, rows[some], params, "aft-nloglik")
    if (is.null(of_trees)) return(score(cbind(margins[some] + at[[1]])))
    score(cbind(margins[some] + at[[1]] + at[[3]] * (of_trees[some] - centre))) + 2 * at[[3]]^2 / length(some)
  }
  free <- seq_len(if (is.null(of_trees)) 2 else 3)
  start <- c(0, log(params$aft_loss_distribution_scale), 0)[free]
  lower <- c(-10, log(least_scale %||% 0.002), -1)[free]
  best <- stats::optim(start, loss, method = "L-BFGS-B", lower = lower, upper = c(10, 4, 1)[free])$par
  if (is.null(of_trees)) return(list(shift = best[[1]], scale = exp(best[[2]])))
  list(shift = best[[1]] - best[[3]] * centre, scale = exp(best[[2]]), slope = 1 + best[[3]])
}

# Rows x times, for margins that have had their slope.
aft_curves <- function(params, noise, margins, times) {
  times <- ifelse(times < 0, 0, pmax(times, noise[["at_zero"]] %||% 0))
  aft_survival(params, noise, margins, read_clock(noise[["clock"]], log(times)))
}

aft_survival <- function(params, noise, margins, log_times) {
  z <- outer(-margins - noise$shift, log_times, "+") / noise$scale
  switch(params$aft_loss_distribution, normal = stats::pnorm(-z), logistic = stats::plogis(-z), exp(-exp(z)))
}

# If some of the `rows` have events at time zero, the time by which the model expects as many. Curves start from there.
time_for_zero <- function(state, dataset, rows, margins) {
  info <- take_info_rows(dataset$info, rows)
  weights <- info[["weight"]] %||% rep(1, length(rows))
  share <- stats::weighted.mean(info$label_lower_bound == 0 & info$label_upper_bound < Inf, weights)
  if (!isTRUE(share > 0 && share < 1)) return(NULL)
  excess <- function(log_time) {
    1 - stats::weighted.mean(aft_curves(state$params, state$survival, margins, exp(log_time)), weights) - share
  }
  exp(stats::uniroot(excess, stats::median(margins) + c(-1, 1), extendInt = "upX")$root)
}

# Where a censored row's time is thought to lie depends on the scale, so trees that are grown with a wrong one predict
# wrong times. This gives the parameters one, unless they have it. `groups` are the user's `folds`.
with_aft_scale <- function(params, matrix, groups = NULL) {
  is_given <- "aft_loss_distribution_scale" %in% chartr(".", "_", names(params))
  if (!is_aft(params$objective) || is_given) return(params)
  sample <- joint_sample(matrix, 12000)
  groups <- if (!are_listed(groups) && length(groups) > 1) groups[attr(sample, "rows")]
  own <- params[intersect(names(params), c("objective", "aft_loss_distribution", "nthread"))]
  scale <- on_this_rank(suppressWarnings(estimate_aft_scale(resolve_params(c(own, pilot_params)), sample, groups)))
  utils::modifyList(list(aft_standardize = TRUE), c(params, aft_loss_distribution_scale = scale))
}

pilot_params <- list(
  aft_standardize = TRUE, eta = 0.2, max_depth = 4, max_bin = 64, min_child_weight = 3, target_statistics = TRUE,
  max_cat_to_onehot = 10, seed = 0
)

# Starts from the scale of a constant. Quick trees are then grown with it, and their held-out margins give the next.
# Scales are rounded, so that no platform's own arithmetic can change a model.
estimate_aft_scale <- function(params, data, groups) {
  dataset <- data$state
  rows <- rows_with_weight(dataset)
  if (sum(dataset$info$label_upper_bound[rows] < Inf) < 3) return(1)
  dataset$schema <- without_rare_levels(dataset$schema, dataset)
  dataset$info$weight <- if (!is.null(dataset$info[["weight"]])) dataset$info$weight / mean(dataset$info$weight[rows])
  scale_for <- function(rows, margins) signif(max(fit_noise(params, dataset, rows, margins)$scale, 0.01), 2)
  offsets <- dataset$info[["base_margin"]] %||% numeric(dataset$rows)
  dataset$info$base_margin <- offsets + fit_intercept(params, dataset$info, dataset$rows, "x")
  scale <- scale_for(rows, dataset$info$base_margin[rows])
  if (length(rows) < 20) return(scale)

  strata <- fold_strata(dataset, params["objective"])
  count <- min(4, ceiling(6000 / dataset$rows))
  folds <- make_folds(groups, dataset$rows, 4, count, 0, strata, find_copies(dataset)$unit)
  for (attempt in 1:4) {
    params$aft_loss_distribution_scale <- scale
    scale <- scale_for(held_rows(folds), try_params(data, folds, params, 200)$margins)
    if (abs(log(scale / params$aft_loss_distribution_scale)) < 0.25) break
  }
  scale
}
