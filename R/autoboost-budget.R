# Keeps autoboost()'s model within `max_trees`. What is worth least is given up first:
#   1. The further copies of each member.
#   2. The smaller steps that the members take on all the rows.
#   3. The members as the folds chose them. Smaller ones take their place, and are tried on the folds in their turn.
#      Their leaves are then moved towards the whole blend, in R/autoboost-leaves.R.
# So the held-out margins always come from members like the model's own, and with them its score, shifts and intervals.

# Gives the recipe the `max_trees` of each target. The targets get equal shares, since one with fewer trees than another
# is made up with empty ones.
with_budget <- function(task, max_trees, for_xgboost) {
  targets <- if (task$response$kind == "targets") ncol(task$matrix$state$info$label) else 1
  outputs <- targets * task$recipe$margins
  if (!is.null(max_trees) && check_number(max_trees, "max_trees", from = 1, whole = TRUE) < outputs) {
    fail("{.arg max_trees} must be at least {outputs}, which is one tree for each of the model's outputs.")
  }
  task$recipe$max_trees <- floor((max_trees %||% Inf) / targets)
  task$recipe$for_xgboost <- for_xgboost
  task
}

# Whether one member could fill the budget. The folds then keep their models, which taught_margins() is likely to need.
# Under a looser budget it seldom does, and they are fitted again if so.
is_tight <- function(recipe) recipe$max_trees <= recipe$rounds * recipe$margins

rounds_of <- function(members) vapply(members, `[[`, 0, "rounds")

# How many rounds of such members make up `max_trees`.
affordable_rounds <- function(members, max_trees) {
  member <- members[[1]]
  floor(max_trees / if (member$params$multi_strategy == "multi_output_tree") 1 else ncol(member$starts))
}

# Fits the `wanted` members to as many `copies` of the rows as the budget allows. If it does not allow one, they go back
# towards the rounds and rates that they were `chosen` with on the `folds`, which are within it. Wherever the budget
# bites, the first copy has the pooled features of all the folds. No held-out row is scored by a copy.
fit_in_budget <- function(wanted, chosen, folds, copies, max_trees, tick) {
  most <- affordable_rounds(chosen, max_trees)
  total <- sum(rounds_of(wanted))
  if (length(copies) * total > most) copies[[1]]["features"] <- list(pooled_features(folds))
  if (total <= most) return(fit_members(wanted, copies[seq_along(copies) * total <= most], tick))
  least <- pmin(rounds_of(chosen), rounds_of(wanted))
  hasten <- function(member, rounds, before) {
    member$params$eta <- min(member$params$eta * member$rounds / rounds, before$params$eta)
    replace(member, "rounds", rounds)
  }
  rounds <- least + share_out(most - sum(least), rounds_of(wanted) - least)
  fit_members(Map(hasten, wanted, rounds, chosen), copies[1], tick)
}

# The best of all the folds' features, by the sum of the reciprocals of their ranks. A feature that matters may be found
# in only some folds. Several copies have the features of several folds, but one copy would be left to chance.
pooled_features <- function(folds) {
  ranked <- lapply(folds, `[[`, "features")
  all <- do.call(c, ranked)
  if (length(all) == 0) return(NULL)
  firsts <- match(all, all)
  votes <- gains_by(firsts, 1 / sequence(lengths(ranked)), length(all))
  all[utils::head(order(-votes), max(lengths(ranked)))]
}

# Whole numbers that add up to `total`, in proportion to `sizes`.
share_out <- function(total, sizes) diff(c(0, round(total * cumsum(sizes) / sum(sizes))))

# The blend itself, if one copy of its members is within the budget. Otherwise the best of a few blends of smaller
# members, each of which weigh(members, folds) has weighted. That may have the blend itself as its `teacher`.
shrink_blend <- function(blend, task, folds, weigh, tick) {
  max_trees <- task$recipe$max_trees
  most <- affordable_rounds(blend$members, max_trees)
  if (all(blend$weights == 0) || sum(rounds_of(blend$members)) <= most) return(blend)
  whole <- blend
  params <- blend$members[[1]]$params
  if (may_move_leaves(params)) folds <- keeping_models(folds)
  blend$weights <- abs(blend$weights)
  ways <- list(
    smaller_members(blend, task, most, 3, function(entry, factor) entry),
    smaller_members(blend, task, most, 2, deepened),
    if (may_share_trees(blend, task, most)) smaller_members(blend, task, max_trees, 3, for_all_outputs)
  )
  blends <- lapply(drop_nulls(ways), function(members) weigh(fit_members(members, folds, tick), folds))
  metrics <- deciding_metrics(params)
  score <- new_scorer(task$matrix$state, held_rows(folds), params, metrics)
  smaller <- blends[[best_of(lapply(blends, `[[`, "margins"), score, metrics)]]
  # It is taught even if it won on the folds. The teacher gains more from all the rows, with its copies and small steps.
  if (!may_move_leaves(params) || all(smaller$weights == 0)) return(smaller)
  if (!is_tight(task$recipe)) whole$members <- fit_members(whole$members, folds, tick)
  smaller$margins <- taught_margins(smaller, whole, folds, task$matrix, tick)
  c(smaller, list(teacher = whole[c("members", "weights")]))
}

# The `count` members with most weight, cut down to `most` rounds in all. reshape(entry, factor) changes the trees of
# one whose rounds are fewer by that factor. Its steps grow by only the root of the factor, since larger ones learn the
# noise.
smaller_members <- function(blend, task, most, count, reshape) {
  kept <- members_to_keep(blend, most, if (is.null(task$params[["eta"]])) count else 1)
  needed <- rounds_of(blend$members[kept])
  rounds <- pmin(1 + share_out(most - length(kept), sqrt(needed * blend$weights[kept])), needed)
  Map(function(member, rounds, number) {
    factor <- member$rounds / rounds
    entry <- reshape(member$entry, factor)
    if (rounds < 10) entry$max_thresholds <- NULL # so few trees cannot average out random thresholds
    entry$eta <- max(entry$eta, min(entry$eta * sqrt(factor), max(0.5, 1 / rounds)))
    replace(member, c("params", "rounds"), list(member_settings(task, entry, number), rounds))
  }, blend$members[kept], rounds, kept)
}

# Their places. There are more than `count` if more fit as they are. But a member needs about 25 rounds to be worth
# having, and all its rounds if it may not take larger steps.
members_to_keep <- function(blend, most, count) {
  ranked <- order(-blend$weights)
  fitting <- sum(cumsum(rounds_of(blend$members)[ranked]) <= most)
  utils::head(ranked, max(1, fitting, min(count, most %/% 25)))
}

# Fewer trees can learn as much if they are far deeper. A larger penalty then keeps their small leaves from the noise,
# while the large ones still take whole steps.
deepened <- function(entry, factor) {
  factor <- min(factor, 6)
  entry$max_depth <- max(entry$max_depth, min(entry$max_depth + round(2 * log2(factor)), 12))
  entry$lambda <- (entry$lambda %||% 1) * factor^1.5
  with_columns_by_node(entry)
}

# A leaf serves every output, but few of them have much hessian in it, so the limits on its size are lower.
for_all_outputs <- function(entry, factor) {
  utils::modifyList(with_columns_by_node(entry), list(
    multi_strategy = "multi_output_tree", max_depth = entry$max_depth + 2, lambda = (entry$lambda %||% 1) / 3,
    min_child_weight = (entry$min_child_weight %||% 1) / 10
  ))
}

# So few trees cannot afford to lack a column or a row altogether.
with_columns_by_node <- function(entry) {
  share <- entry[["colsample_bynode"]] %||% entry[["colsample_bytree"]]
  utils::modifyList(entry, list(colsample_bynode = share, colsample_bytree = NULL, subsample = NULL))
}

# A tree with vector leaves serves every output. It is slow to grow, and so is tried only if each output would have far
# too few trees of its own. It cannot keep a monotone constraint, and XGBoost has none that splits a factor.
may_share_trees <- function(blend, task, most) {
  is_allowed <- !task$recipe$for_xgboost && all(blend$members[[1]]$params$monotone_constraints == 0)
  is_allowed <- is_allowed && !has_later_outputs(task$params$objective)
  is_allowed && task$recipe$outputs > 1 && stats::weighted.mean(rounds_of(blend$members), blend$weights) > 2 * most
}
