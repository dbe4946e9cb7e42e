# Prediction intervals, by normalised conformal prediction (Papadopoulos et al., 2002). A small second model learns how
# large the held-out errors are in each region. Dividing each error by that gives scores that are alike everywhere, and
# an interval is their quantiles, multiplied back. A model keeps this as its `spread`:
#   model    the fields of the second model, whose predictions are those sizes
#   scores   in rising order

# Adds to a model's state what it learns from the `margins` of some `rows` of a matrix that it was not trained on.
calibrate <- function(state, matrix, rows, margins) {
  if (state$response$kind %in% c("right", "left", "interval")) {
    state$survival <- fit_survival(state, matrix, rows, margins[, 1])
  } else if (state$response$kind == "number" && ncol(margins) == 1) {
    state$spread <- fit_spread(state, matrix, rows, margins)
  }
}

# The same for histboost(). With no held-out rows, a survival model makes do with its training rows.
calibrate_on_sets <- function(model, sets) {
  state <- model$state
  is_survival <- startsWith(state$params$objective, "survival:")
  matrix <- if (is_survival) sets$eval %||% sets$train else if (state$response$kind == "number") sets$eval
  if (is.null(matrix) || mpi_size() > 1) return(invisible())
  margins <- suppressWarnings(predict(model, matrix, outputmargin = TRUE, strict_shape = TRUE))
  state$compiled <- NULL
  if (!is.null(state$intercept) && has_offset(matrix$state)) {
    margins <- add_intercept(margins, -state$intercept) # which its base margins had already
  }
  if (all(is.finite(margins))) calibrate(state, matrix, seq_len(nrow(matrix)), unname(margins))
}

# How errors grow with the prediction under the objective's own distribution, which takes account of any offset.
natural_spread <- function(fit, params) {
  power <- switch(params$objective, "count:poisson" = 1, "reg:gamma" = 2, "reg:tweedie" = params$tweedie_variance_power)
  if (is.null(power)) 1 else fit^(power / 2)
}

spread_params <- list(
  objective = "reg:gamma", eta = 0.15, max_depth = 3, max_bin = 32, min_child_weight = 30, target_statistics = TRUE,
  max_cat_to_onehot = 10, seed = 0
)

fit_spread <- function(state, matrix, rows, margins) {
  info <- matrix$state$info
  fit <- from_core(core_responses(scoring_params(state), margins))[, 1]
  errors <- (info$label[rows] - fit) / natural_spread(fit, state$params)
  usable <- which(is.finite(errors) & (info[["weight"]][rows] %||% 1) > 0)
  if (length(usable) < 10) return(NULL)
  usable <- utils::head(usable[order(core_uniforms(length(usable), 0))], 6000)
  errors <- errors[usable]
  typical <- max(mean(abs(errors)), 1e-300)

  data <- matrix[rows[usable], ]
  data$state$schema <- replace(state$schema, "derived", NULL)
  data$state$info <- list(label = abs(errors) / typical + 0.01)
  folds <- make_folds(3, nrow(data), NULL, 3, 3, 0)
  sets <- lapply(folds, lapply, xgb.slice.DMatrix, object = data)
  params <- resolve_params(c(spread_params, nthread = state$params$nthread))
  suppressWarnings({ # about the data, which the model's own training has had
    members <- list(fit_member(sets, params, 120, invisible))
    starts <- held_out_starts(sets, members[[1]]$states)
    weights <- choose_weights(starts, members, data$state, held_rows(folds), params)
    fields <- replace(merge_members(members, weights, data), "params", list(replace(params, "nthread", 0)))
  })
  sizes <- exp(blend_margins(starts, members, weights))
  list(model = fields[sort(names(fields), method = "radix")], scores = sort(errors[held_rows(folds)] / sizes))
}

# The survival curves or intervals that a call's further arguments ask for, or else NULL. Both rest on held-out
# predictions, and so hold only for the model's own rounds. Other packages pass `interval` to any predict(), so one that
# cannot be had is only a warning.
predict_calibrated <- function(object, newdata, dots, base_margin, range) {
  check_rounds <- function() if (!is.null(range)) fail("{.arg iteration_range} cannot be used for this.")
  if (identical(dots[["type"]], "survival")) {
    check_rounds()
    return(predict_survival(object, newdata, dots[["times"]], base_margin))
  }
  if (identical(dots[["interval"]] %||% "none", "none")) return(NULL)
  tryCatch({
    check_rounds()
    check_option(dots$interval, "interval", "prediction")
    check_choice(dots[["type"]] %||% "response", "type", "response")
    predict_interval(object, newdata, dots[["level"]] %||% 0.9, base_margin)
  }, histboost_error = function(fault) {
    caution("The predictions have no interval.", x = "{conditionMessage(fault)}")
    NULL
  })
}

predict_interval <- function(object, newdata, level, base_margin) {
  state <- check_format(object, "object")$state
  level <- check_number(level, "level", above = 0, to = 1)
  scores <- check_spread(state)$scores
  # With n scores, a new one is as likely to fall in any of their n + 1 gaps.
  outside <- floor((length(scores) + 1) * (1 - level) / 2 + 1e-9)
  if (outside < 1) fail("A {.arg level} of {level} needs more than the {length(scores)} held-out rows of this model.")
  fit <- predict.histboost_booster(object, newdata, base_margin = base_margin)
  features <- if (is.null(state$formula)) newdata else apply_formula(state, newdata, base_margin)$newdata
  sizes <- suppressWarnings(predict(new_booster(state$spread$model), features)) * natural_spread(fit, state$params)
  ends <- fit + outer(unname(sizes), scores[c(outside, length(scores) + 1 - outside)])
  if (link_of(state$params$objective) != "identity") ends <- pmax(ends, 0)
  if (link_of(state$params$objective) == "logit") ends <- pmin(ends, 1)
  cbind(fit = fit, lwr = ends[, 1], upr = ends[, 2])
}

check_spread <- function(state) {
  if (!identical(state$response$kind, "number") || length(state$start) > 1) {
    fail("A prediction interval needs a model of one number, not of classes, times, or several targets or quantiles.")
  }
  state[["spread"]] %||% fail(
    "A prediction interval needs ten or more rows that were held out in training.",
    i = "Fit with {.fn autoboost}, or give {.fn histboost} an {.arg eval_set}, such as 0.2."
  )
}
