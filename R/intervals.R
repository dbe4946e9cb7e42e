# Prediction intervals, by normalised conformal prediction (Papadopoulos et al., 2002). A small second model learns how
# large the held-out errors are in each region. Dividing each error by that gives scores that are alike everywhere, and
# an interval is their quantiles, multiplied back. A model keeps this as its `spread`:
#   model    the fields of the second model, whose predictions are those sizes
#   scores   in rising order, and each as often as its weight calls for
#   noise    the scale that errors are measured on; see intervals-noise.R

spread_params <- list(
  objective = "reg:gamma", eta = 0.15, max_depth = 3, max_bin = 32, min_child_weight = 30, target_statistics = TRUE,
  max_cat_to_onehot = 10, seed = 0
)

# `folds` are those that held the `rows` out, or NULL.
fit_spread <- function(state, matrix, rows, margins, folds) {
  info <- take_info_rows(matrix$state$info, rows)
  fit <- from_core(core_responses(scoring_params(state), margins))[, 1]
  usable <- draw_rows(which(is.finite(fit) & (info[["weight"]] %||% 1) > 0), 50000)
  if (length(usable) < 10) return(NULL)
  noise <- fit_noise_of_labels(info$label[usable], fit[usable], state$params$objective)
  usable <- draw_rows(usable[is.null(noise$zeros) | info$label[usable] > 0], 6000)
  if (length(usable) < 10) return(NULL)
  expected <- noise_at(noise, fit[usable])
  draws <- core_uniforms(length(usable), 1)
  errors <- noise_kinds[[noise$kind]]$error(info$label[usable], expected$mean, expected$shape, draws)

  data <- matrix[rows[usable], ]
  data$state$schema <- replace(state$schema, "derived", NULL)
  calendar <- if (!is.null(state[["blend"]])) calendar_features(data$state, list())
  parts <- fold_numbers(folds, nrow(matrix))[rows[usable]]
  groups <- data$state$info[["units"]] %||% parts
  folds <- spread_folds(data$state, parts)
  sizes <- fit_error_sizes(data, errors, folds, calendar, state$params$nthread)
  scores <- for_new_groups(errors / sizes$held_out, groups)
  list(model = sizes$model, scores = weighted_sort(scores, info[["weight"]][usable]), noise = noise)
}

# If the rows of a group or a period err together, then a few groups are only a few draws of that shared error. A new
# group's is outside the range of ten others' about one time in five. So in each row, the shared error is multiplied by
# a draw of how far the true spread of such errors may be from that of the groups at hand. Student's distribution comes
# about in the same way. The draws are near 1 if the groups are many.
for_new_groups <- function(errors, groups) {
  count <- data.table::uniqueN(groups)
  if (count < 3 || length(errors) < 2 * count) return(errors)
  means <- stats::ave(errors, groups)
  ratio <- sum((means - mean(errors))^2) / (count - 1) / (sum((errors - means)^2) / (length(errors) - count))
  if (!isTRUE(ratio > stats::qf(0.999, count - 1, length(errors) - count))) return(errors)
  freedom <- (count - 1) * 2 / 3 # since the same groups have chosen the model
  factors <- sqrt(freedom / stats::qchisq(core_uniforms(length(errors), 2), freedom))
  errors + (1 - 1 / ratio) * (means - mean(errors)) * (factors - 1)
}

# Rows of one group or day, and copies of a row, have like errors. The second model could learn those by heart, and its
# intervals would be too narrow. So it holds out together the rows that the first did, given their folds as `parts`.
# If that was all of them, they are cut into 30 runs, since such rows are mostly stored side by side.
spread_folds <- function(dataset, parts) {
  if (data.table::uniqueN(parts) == 1) {
    units <- dataset$info[["units"]] %||% find_copies(dataset)$unit %||% seq_len(dataset$rows)
    parts <- ceiling(30 * match(units, unique(units)) / data.table::uniqueN(units))
  }
  make_folds(if (data.table::uniqueN(parts) > 1) dense_ranks(parts) %% 3, dataset$rows, 3, 3, 0)
}

# The fields of a `model` of the sizes of the `errors` in some data, and its `held_out` predictions. The model is also
# given any `derived` features.
fit_error_sizes <- function(data, errors, folds, derived, nthread) {
  # A wild label would raise the sizes of all the rows that share a fold or a leaf with it.
  sizes <- pmin(abs(errors), 3 * sort(abs(errors), decreasing = TRUE)[[max(3, length(errors) / 100)]])
  data$state$info <- list(label = sizes / max(mean(sizes), 1e-300) + 0.01)
  folds <- lapply(folds, c, list(derived = derived))
  params <- resolve_params(c(spread_params, nthread = nthread))
  suppressWarnings({ # about the data, which the model's own training has had
    member <- try_params(data, folds, params, 120)
    starts <- held_out_starts(data$state, folds, member$starts)
    weight <- choose_weights(starts, list(member), data$state, held_rows(folds))
    final <- refit_members(list(member), weight, folds, list(list(train = seq_len(nrow(data)), derived = derived)), 0)
    fields <- replace(merge_members(final, weight, data), "params", list(replace(params, "nthread", 0)))
  })
  held_out <- exp(blend_margins(starts, list(member), weight))[order(held_rows(folds))]
  list(model = fields[sort(names(fields), method = "radix")], held_out = held_out)
}

# As many values as there were, such that a new one that is drawn by weight is as likely to fall in any of their gaps.
# Uneven weights make them tell as little as fewer rows would, whose quantiles fall short in the tails. The k-th of m
# rows is at the share (k - 0.5) / m of those rows, but on average at k / (m + 1) of new ones.
weighted_sort <- function(values, weights) {
  if (is.null(weights)) return(sort(values))
  weights <- capped_weights(weights, outcomes = list(values))
  rows <- effective_rows(weights)
  shares <- (seq_along(values) / (length(values) + 1) * (rows + 1) - 0.5) / rows
  weighted_quantiles(values, weights, pmin(pmax(shares, 0), 1))
}

# Predictions with their intervals, or else NULL. Other packages pass `interval` to any predict(), so one that cannot be
# had is only a warning.
interval_if_possible <- function(object, newdata, type, options, interval, level) {
  tryCatch({
    check_own_rounds(options)
    check_option(interval, "interval", "prediction")
    check_choice(type, "type", "response")
    level <- check_number(level %||% 0.9, "level", above = 0, to = 1)
    if (predicts(object$state$params$objective, "distribution")) {
      distribution_interval(object$state, newdata, level, options)
    } else {
      predict_interval(object, newdata, level, options$base_margin)
    }
  }, histboost_error = function(fault) {
    caution("The predictions have no interval.", x = "{conditionMessage(fault)}")
    NULL
  })
}

predict_interval <- function(object, newdata, level, base_margin) {
  state <- object$state
  spread <- check_spread(state)
  rows <- if (is.null(spread$noise$zeros)) length(spread$scores) else spread$noise$rows
  if (gaps_outside(rows, (1 - level) / 2) < 1) {
    fail("A {.arg level} of {level} needs more than the {rows} held-out rows of this model.")
  }
  fit <- predict.histboost_booster(object, newdata, base_margin = base_margin)
  features <- apply_formula(state, newdata, base_margin)$newdata
  second <- new_booster(c(spread$model, list(compiled = state$compiled_spread)))
  sizes <- unname(suppressWarnings(predict(second, features)))
  state$compiled_spread <- second$state$compiled
  if (is.null(spread$noise)) sizes <- sizes * pearson_scale(fit, state$params)
  ends <- interval_ends(spread$noise %||% list(kind = "difference"), spread$scores, unname(fit), sizes, 1 - level)
  if (link_of(state$params$objective) %in% c("log", "logit")) ends <- pmax(ends, 0)
  if (link_of(state$params$objective) == "logit") ends <- pmin(ends, 1)
  cbind(fit = fit, lwr = ends[, 1], upr = ends[, 2])
}

# With n scores, a new one is as likely to fall in any of their n + 1 gaps.
gaps_outside <- function(count, chance) floor((count + 1) * chance + 1e-9)

# A column of lower ends and one of upper ends, between which a label fails to lie with the chance `outside`.
interval_ends <- function(noise, scores, fit, sizes, outside) {
  expected <- noise_at(noise, fit)
  other <- rep_len(1 - expected$zero, length(fit))
  count <- length(scores)
  label_at <- function(places) {
    noise_kinds[[noise$kind]]$label(sizes * scores[pmin(pmax(places, 1), count)], expected$mean, expected$shape)
  }
  # Where an interval starts at zero no label can be below it, so the whole chance of missing is above.
  starts_at_zero <- expected$zero >= outside / 2
  above <- outside / (2 - starts_at_zero) / other
  below <- (outside / 2 - expected$zero) / other
  ends <- cbind(label_at(gaps_outside(count, below)), label_at(count + 1 - gaps_outside(count, above)))
  if (is.null(noise$least)) return(ends)
  has_no_exposure <- fit == 0 & noise$kind != "difference"
  ends[which(cbind(below <= 0, above >= 1) | ends < 0 | has_no_exposure)] <- 0
  if (isTRUE(noise$is_whole)) ends <- round(ends)
  cbind(ends[, 1], pmax(ends[, 2], fit))
}

# A model that was saved with no `noise` has its errors in units of the objective's own standard deviation.
pearson_scale <- function(fit, params) {
  power <- switch(params$objective, "count:poisson" = 1, "reg:gamma" = 2, "reg:tweedie" = params$tweedie_variance_power)
  if (is.null(power)) 1 else unname(fit)^(power / 2)
}

check_spread <- function(state) {
  if (!identical(state$response$kind, "number") || length(state$start) > 1) {
    fail("A prediction interval needs a model of one number, not of classes, times, or several targets or quantiles.")
  }
  held_out_spread(state)
}

held_out_spread <- function(state) {
  state[["spread"]] %||% fail(
    "A prediction interval needs ten or more rows that were held out in training.",
    i = "Fit with {.fn autoboost}, or with {.fn histboost} and either an {.arg eval_set} or no {.arg nrounds}."
  )
}
