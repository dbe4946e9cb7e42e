# Fits autoboost()'s members to one target, and blends them by their held-out predictions.

# The folds only choose the members, with their rounds and weights. The model is made of those members, fitted again to
# all the rows. That is more accurate than keeping the folds' models, and has fewer trees.
#
# Returns the `fields` of the model, its `members` and their `weights`, the learning `curves` of all that were tried,
# and the `margins` of the held-out rows, with the `starts` that they had before any tree. Those margins are
# from the blend that was `scored`, as choose_blend() gave it.
fit_blend <- function(task, tick) {
  all <- task$matrix
  blend <- chosen <- choose_blend(task, task$evened_folds %||% task$folds, tick_between(tick, 0, 0.7))
  # Each copy of a member has the features of another fold, and its own order for the target statistics. R has no
  # need of the trees of members that are only to be merged.
  whole <- function(fold) {
    replace(blend$whole, c("features", "leaves_forest"), list(fold[["features"]], any(blend$weights != 0)))
  }
  copies <- lapply(rep_len(rev(blend$folds), task$recipe$copies), whole)
  blend$members <- refit_members(
    blend$members, blend$weights, blend$folds, copies, task$recipe$fine_rounds, tick_between(tick, 0.7, 1),
    task$recipe$max_trees
  )
  model <- merged_model(blend$members, blend$weights, all)
  follow_teacher(model, blend, copies, task, function(share) tick(1))
  is_partial <- task$skips_rows || may_be_unlike_rest(blend$folds, task$rows$folds, nrow(all))
  shifts <- if (any(blend$weights != 0)) centre_blend(model, all, blend, is_partial) else 0
  # Evened folds have a group on both sides, so the score must come from the user's own.
  scored <- if (is.null(task$evened_folds)) chosen else choose_blend(task, task$folds, function(share) tick(1))
  c(
    list(fields = as.list(model$state), margins = add_intercept(scored$margins, shifts), starts = scored$starts),
    blend[c("members", "weights", "curves")], list(scored = scored)
  )
}

# All the members are tried on the last few folds, which hold out enough rows to tell them apart. Only those that earn
# a weight go on to the other folds.
choose_blend <- function(task, folds, tick) {
  all <- task$matrix
  recipe <- task$recipe
  scout <- member_settings(task, recipe$scout, 0)
  hide_columns(all$state, NULL) # those that other folds hid
  trends <- choose_trends(all, folds, scout, recipe)
  folds <- with_features(all, with_trends(folds, trends), scout, recipe, tick_between(tick, 0, 0.15))
  whole <- list(train = seq_len(nrow(all)), trend = trends[[length(folds) + 1]], derived = recipe$standing)
  dated <- with_dated_features(all, c(folds, list(whole)), scout, recipe)
  folds <- dated[seq_along(folds)]
  if (is_tight(recipe) && may_move_leaves(scout)) folds <- keeping_models(folds)
  starts_of <- function(members, folds) held_out_starts(all$state, folds, members[[1]]$starts)
  weigh <- function(members, folds) {
    starts <- starts_of(members, folds) + held_out_trends(all$state, folds)
    weights <- choose_weights(starts, members, all$state, held_rows(folds))
    margins <- blend_margins(starts, members, weights)
    share <- share_to_trust(all$state, folds, margins, starts, members[[1]]$params)
    weights <- weights * share
    if (share != 1) margins <- blend_margins(starts, members, weights)
    is_kept <- if (any(weights != 0)) weights != 0 else seq_along(members) == 1
    list(members = members[is_kept], weights = weights[is_kept], margins = margins)
  }

  held_later <- rev(cumsum(rev(lengths(lapply(folds, `[[`, "test")))))
  is_trial <- c(held_later[-1], 0) < recipe$trial_rows
  tried <- search_members(task, folds[is_trial], weigh, tick_between(tick, 0.15, 0.7))
  blend <- tried$blend
  if (!all(is_trial)) {
    others <- fit_members(blend$members, folds[!is_trial], tick_between(tick, 0.7, 1))
    parts <- c("margins", "starts")
    join <- function(other, member) {
      member$states <- c(other$states, member$states)
      replace(member, parts, Map(rbind, other[parts], member[parts]))
    }
    blend <- weigh(Map(join, others, blend$members), folds)
  }
  blend <- shrink_blend(blend, task, folds, weigh, function(share) tick(1))
  c(blend, list(
    starts = starts_of(blend$members, folds), folds = folds, whole = dated[[length(dated)]],
    curves = lapply(tried$members, `[[`, "curve")
  ))
}

# Tries the recipe's members, and then waves of variations on the best, for as long as they improve the blend. A
# recipe with waves ends with brief_members().
search_members <- function(task, folds, weigh, tick) {
  recipe <- task$recipe
  entries <- recipe$members
  members <- list()
  for (wave in 0:recipe$waves) {
    part <- tick_between(tick, wave / (recipe$waves + 1), (wave + 1) / (recipe$waves + 1))
    members <- c(members, try_members(new_members(entries, task, length(members) + 1), folds, recipe$rounds, part))
    before <- if (wave > 0) blend
    blend <- weigh(members, folds)
    if (wave == recipe$waves || wave > 0 && !has_gained(blend, before, task$matrix$state, folds)) break
    entries <- vary_entries(lapply(blend$members, `[[`, "entry"), blend$weights, wave + 1)
  }
  if (recipe$waves > 0) blend <- weigh(c(blend$members, brief_members(blend$members, folds)), folds)
  list(members = members, blend = blend)
}

# The first quarter of each member's rounds, as a member of its own. Early trees learn the broad shape and late ones the
# detail, and a blend may want one member's shape with another's detail.
brief_members <- function(members, folds) {
  briefs <- lapply(members, function(member) replace(member, "rounds", ceiling(member$rounds / 4)))
  fit_members(stats::setNames(briefs, paste0(names(members), "_brief")), folds)
}

# Whether the held-out loss has fallen by a thousandth of itself, or of all that the trees gain if that is less.
has_gained <- function(blend, before, dataset, folds) {
  member <- blend$members[[1]]
  score <- new_scorer(dataset, held_rows(folds), member$params)
  margins <- list(blend$margins, before$margins, held_out_starts(dataset, folds, member$starts))
  losses <- loss_direction(member$params) * vapply(margins, score, 0)
  isTRUE(losses[[2]] - losses[[1]] > 1e-3 * min(abs(losses[[1]]), abs(losses[[3]] - losses[[1]])))
}

# Fits the members again, to the `copies` of all the rows. More rows bear more rounds than the `folds` had. Smaller
# steps are more accurate, so a member that needs few rounds takes up to three times as many smaller ones. The more
# weight it has, the nearer it comes to `fine_rounds`. A rate that the user gave is kept, since `fine_rounds` is then 0.
refit_members <- function(members, weights, folds, copies, fine_rounds, tick = invisible, max_trees = Inf) {
  growth <- min(sqrt(length(copies[[1]]$train) / mean(lengths(lapply(folds, `[[`, "train")))), 1.5)
  slow_down <- function(member, weight) {
    factor <- min(max(fine_rounds * sqrt(abs(weight)) / member$rounds, 1), 3)
    member$params$eta <- member$params$eta / factor
    replace(member, "rounds", if (weight != 0) ceiling(member$rounds * growth * factor) else 1)
  }
  fit_in_budget(Map(slow_down, members, weights), members, folds, copies, max_trees, tick)
}
