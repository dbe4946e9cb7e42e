# Fits autoboost()'s members to one target, and blends them by their held-out predictions.

# Returns the `fields` of the blended model, its `members` and their `weights`, and the `margins` of the held-out rows,
# with the `starts` that they had before any tree.
fit_blend <- function(task, tick) {
  blend <- fit_on_folds(task, task$evened_folds %||% task$folds, tick)
  if (is.null(task$evened_folds)) return(blend)
  # Those folds have a group on both sides, so the score must come from the user's own.
  replace(blend, c("margins", "starts"), fit_on_folds(task, task$folds, invisible)[c("margins", "starts")])
}

fit_on_folds <- function(task, folds, tick) {
  all <- task$matrix
  recipe <- task$recipe
  needs <- objective_needs(suppressWarnings(resolve_params(task$params)), all$state$info)
  settings_for <- function(own, number) {
    params <- Reduce(utils::modifyList, list(own, needs, list(target_statistics = TRUE), task$params))
    suppressWarnings(resolve_params(replace(params, "seed", task$params$seed %% 2^31 + 1000 * number)))
  }
  settings <- Map(settings_for, recipe$members, seq_along(recipe$members))
  with_features <- function(folds) {
    if (!recipe$derives) return(folds)
    Map(function(fold, derived) c(fold, list(derived = c(derived, recipe$standing))), folds,
        choose_features(all, folds, settings_for(recipe$scout, 0), recipe))
  }

  trends <- choose_trends(all, folds, settings_for(recipe$scout, 0), recipe)
  folds <- with_features(with_trends(folds, trends))
  fit_one <- function(params, j) fit_member(all, folds, params, recipe$rounds, function(share) tick(j - 1 + share))
  members <- Map(fit_one, settings, seq_along(settings))
  starts <- held_out_starts(all$state, folds, members[[1]]$states)
  held <- held_rows(folds)
  trended <- starts + held_out_trends(all$state, folds)
  weights <- choose_weights(trended, members, all$state, held, settings[[1]])
  margins <- blend_margins(trended, members, weights)
  if (task$refits_to_all) {
    whole <- with_features(list(list(train = seq_len(nrow(all)), trend = trends[[length(folds) + 1]])))
    for (j in seq_along(members)) members[[j]]$states <- fit_rounds(all, whole, settings[[j]], members[[j]]$rounds)
  }

  model <- new_booster(replace(merge_members(members, weights, all), "params", settings[1]))
  if (any(weights > 0)) margins <- add_intercept(margins, centre_blend(model, all, held, margins, task$refits_to_all))
  list(fields = as.list(model$state), members = members, weights = weights, margins = margins, starts = starts)
}

# Returns a function that scores margins for some rows of a matrix, by default by the last of the metrics.
new_scorer <- function(state, rows, params, metrics = utils::tail(params$eval_metric, 1)) {
  labelled <- list(name = "`x`", rows = length(rows), info = take_info_rows(state$info, rows))
  params[c("monotone_constraints", "interaction_constraints")] <- NULL
  params$eval_metric <- metrics
  machine <- machine_for(params$nthread)
  function(margins) from_core(core_score(params, labelled, margins, machine))
}

# The margins that the held-out rows had before any tree.
held_out_starts <- function(data, folds, states) {
  if (has_offset(data)) return(matrix(data$info$base_margin, data$rows)[held_rows(folds), , drop = FALSE])
  starts <- do.call(rbind, lapply(states, `[[`, "start"))
  starts[rep(seq_along(folds), lengths(lapply(folds, `[[`, "test"))), , drop = FALSE]
}

blend_margins <- function(starts, members, weights) {
  Reduce(`+`, Map(function(member, weight) weight * (member$margins - starts), members, weights), starts)
}

# The members' weights. Their shares are chosen by the user's metric: ten times over, the member that helps most is
# added (Caruana et al., 2004). Their total is chosen by the objective's own loss, since a metric such as AUC would not
# notice it. A total of zero gives the constant, so on the held-out rows no blend is worse than that.
choose_weights <- function(starts, members, state, rows, params) {
  best_of <- function(options, metrics) {
    score <- new_scorer(state, rows, params, metrics)
    losses <- lapply(options, function(w) metric_directions(metrics) * score(blend_margins(starts, members, w)))
    options[[do.call(order, data.table::transpose(losses))[[1]]]]
  }
  shares <- as.double(seq_along(members) == 1)
  for (count in seq_len(if (length(members) > 1) 10 else 0)) {
    with_one_more <- function(j) (shares * (count - 1) + (seq_along(members) == j)) / count
    shares <- best_of(lapply(seq_along(members), with_one_more), deciding_metrics(params))
  }
  totals <- c(0, 1, 0.95, 1.05, 0.9, 1.1, 0.8, 1.2, 0.6, 0.4, 0.2) # the first wins a tie
  best_of(lapply(totals, `*`, shares), own_metric(params))
}

# Shifts a blend's margins by what the held-out ones need, and returns the shifts for those. A refitted blend is not
# made of the folds' models, whose errors may be those of their own periods, so its totals are balanced on all the rows.
centre_blend <- function(model, all, held, margins, is_refitted) {
  params <- model$state$params
  if (is_refitted && !has_amounts(params$objective)) return(0)
  shifts <- if (is_refitted) {
    find_shifts(all$state, seq_len(nrow(all)), margins_of(model, all), params)
  } else {
    find_shifts(all$state, held, margins, params)
  }
  shift_margins(model$state, rep_len(shifts, ncol(margins)))
  if (is_refitted) 0 else shifts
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
