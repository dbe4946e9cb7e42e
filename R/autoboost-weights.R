# Weights the members of a blend, and centres it, by their held-out margins.

# Returns a function that scores margins for some rows of a matrix, by default by the last of the metrics.
new_scorer <- function(state, rows, params, metrics = utils::tail(params$eval_metric, 1)) {
  of_margins(core_score, state, rows, replace(params, "eval_metric", list(metrics)))
}

# The same for `work`, which is core_score() or core_gradients().
of_margins <- function(work, state, rows, params) {
  held <- held_out_rows(state, rows, params)
  function(margins) from_core(work(held$params, held$rows, margins, held$machine))
}

# Some rows of a matrix as the core takes them, with any `starts` and `members` of a blend.
held_out_rows <- function(state, rows, params, starts = NULL, members = NULL) {
  params[c("monotone_constraints", "interaction_constraints")] <- NULL
  list(
    params = params, rows = list(name = "`x`", rows = length(rows), info = take_info_rows(state$info, rows)),
    machine = machine_for(params$nthread), starts = starts, members = members
  )
}

blend_margins <- function(starts, members, weights) from_core(core_blend_margins(starts, members, as.double(weights)))

# The place of the best of some blends of the `held` members, whose `weights` are members x blends. The first of the
# `metrics` decides, and the others break ties.
best_blend <- function(held, weights, metrics) {
  held$params$eval_metric <- metrics
  from_core(core_best_blend(held, weights, metric_directions(metrics)))
}

# What a blend's weights may add up to. The first wins a tie.
blend_totals <- c(0, 1, 0.95, 1.05, 0.9, 1.1, 0.8, 1.2, 0.6, 0.4, 0.2)

# The members' weights. Their shares are chosen by the user's metric: a few times over, the member that helps most is
# added (Caruana et al., 2004). That would fit the noise of the held-out rows, so it is done on several random parts of
# them, and a member that is picked only once in all 24 times is dropped. The total is chosen by the objective's own
# loss, since a metric such as AUC would not notice it. A total of zero gives the constant, so no blend is worse than
# that. Any other weights are then refined by stack_weights().
choose_weights <- function(starts, members, dataset, rows) {
  params <- members[[1]]$params
  held <- held_out_rows(dataset, rows, params, starts, members)
  picks <- c(1, 1)
  if (length(members) > 1) picks <- pick_members(held, random_parts(dataset, rows), deciding_metrics(params))
  counts <- tabulate(picks, length(members))
  shares <- prop.table(counts * (counts >= min(2, max(counts))))

  as_one <- replace(held, "members", list(list(list(margins = blend_margins(starts, members, shares)))))
  weights <- shares * blend_totals[[best_blend(as_one, t(blend_totals), own_metric(params))]]
  if (length(members) == 1 || all(weights == 0)) return(weights)
  stack_weights(weights, held)
}

pick_members <- function(held, parts, metrics) {
  held$params$eval_metric <- metrics
  from_core(core_pick_members(held, parts, 24 / length(parts), metric_directions(metrics)))
}

# The place of the option whose `score` is best by the first of the `metrics`. The others break ties.
best_of <- function(options, score, metrics) core_best_of_scores(lapply(options, score), metric_directions(metrics))

# Two ways of dividing the places of those `rows` that have weight. Smaller parts spread the weight more evenly, which
# suits fewer rows. Very few are not divided.
random_parts <- function(dataset, rows) {
  places <- which(have_weight(dataset, rows))
  if (length(places) < 40) return(list(places))
  count <- if (length(places) < 2500) 4L else 2L
  divide <- function(seed) places_by_part(random_order(length(places), seed) %% count + 1L)
  lapply(c(divide(1), divide(2)), function(at) places[at])
}

# Shifts a model's margins by what the blend's held-out ones need, and returns the shifts for those. If the folds hold
# out only some periods or a few groups, their errors may be just those rows'. Totals are then balanced on all the rows.
centre_blend <- function(model, all, blend, is_partial) {
  params <- model$state$params
  if (is_partial && !has_amounts(params$objective)) return(0)
  shifts <- if (is_partial) {
    find_shifts(all$state, seq_len(nrow(all)), margins_of(model, all), params)
  } else {
    find_shifts(all$state, held_rows(blend$folds), blend$margins, params)
  }
  if (any(shifts != 0)) shift_margins(model$state, rep_len(shifts, ncol(blend$margins)))
  if (is_partial) 0 else shifts
}

# Trees leave some objectives' margins off centre. This finds the constant to add to each output:
#   - Quantiles are fitted too closely, so a band between two would hold too few new rows.
#   - Steps in the log of a skewed cost go down faster than up, so predictions would add up to less than the labels.
#   - The same steps place censored times too early.
find_shifts <- function(state, rows, margins, params) {
  info <- take_info_rows(state$info, rows)
  weights <- info[["weight"]] %||% 1
  if (has_amounts(params$objective)) {
    total <- sum(weights * info$label)
    return(if (total > 0) round(log(total / sum(weights * exp(margins))), 6) else 0)
  }
  if (!predicts(params$objective, "quantile", "time")) return(0)
  params[c("base_score", "monotone_constraints", "interaction_constraints")] <- NULL
  fit_intercept(params, replace(info, "base_margin", list(margins)), length(rows), "x")
}
