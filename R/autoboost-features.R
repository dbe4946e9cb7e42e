# Chooses derived features for each fold, from its training rows alone. A quick fit shows which columns matter and which
# work together. That suggests a hundred or so candidates, and a second quick fit keeps those that it gains most from.
# The best arithmetic on two columns is then tried with a third, and a last fit ranks them all.
#
# Trees gain something even from noise, and a feature made from a useful column and a useless one looks nearly as good
# as the useful one. So both fits are given *decoys*, which are columns of random numbers, and a candidate must gain
# more than those. If one of its inputs did no better than a decoy, it must also gain more than each of its inputs.

# The folds, each with its ranked `features`, and with those that are `derived` for every model.
with_features <- function(data, folds, params, recipe, tick) {
  is_wanted <- recipe$derives && recipe$features > 0
  chosen <- if (is_wanted) choose_features(data, folds, params, recipe, tick) else list(NULL)
  Map(function(fold, features) c(fold, list(features = features, derived = recipe$standing)), folds, chosen)
}

choose_features <- function(data, folds, params, recipe, tick = invisible) {
  constraints <- resolve_constraints(params, data$state$schema)
  params[c("monotone_constraints", "interaction_constraints")] <- list(NULL)
  # One sample serves all the folds. It is large enough for each to find `scout_rows` of its own training rows in it.
  least_share <- min(vapply(folds, function(fold) length(fold$train), 0)) / nrow(data)
  rows <- draw_rows(rows_with_weight(data$state), ceiling(recipe$scout_rows / max(min(least_share, 1), 0.1)))
  sampled <- folds_within(folds, rows)
  if (is.null(sampled)) return(vector("list", length(folds)))
  sample <- with_decoys(data[rows, ])

  with_standing <- function(fold) replace(fold, "derived", list(c(fold[["derived"]], recipe$standing)))
  scout <- function(folds, from, to) {
    fit_rounds(sample, lapply(folds, with_standing), params, recipe$scout_rounds, tick_between(tick, from, to))
  }
  first_scouts <- scout(sampled, 0, 0.2)
  best_among <- function(candidates, from, to) {
    allowed <- lapply(candidates, allowed_features, constraints)
    folds <- Map(function(fold, derived) c(fold, list(derived = derived)), sampled, allowed)
    Map(keep_best, folds, first_scouts, scout(folds, from, to), recipe$features)
  }
  usages <- lapply(first_scouts, column_usage, most = 100)
  facts_of <- column_facts(sample$state)
  kept <- best_among(lapply(usages, propose_features, facts_of, recipe$outputs, recipe$features), 0.2, 0.6)
  triples <- if (recipe$features >= 100) Map(propose_triples, usages, list(facts_of), kept)
  if (all(lengths(triples) == 0)) return(kept)
  # A triple can fit more of the noise than a pair, so a member that takes few features still gets only pairs.
  pairs_first <- function(pairs, all) unique(c(utils::head(pairs, few_features), all))
  Map(pairs_first, kept, best_among(Map(c, kept, triples), 0.6, 1))
}

# The folds of a sample that has only these `rows`, for scouts to train on. NULL if any fold has none of them.
folds_within <- function(folds, rows) {
  sampled <- lapply(folds, function(fold) list(train = which(are_among(rows, fold$train)), trend = fold[["trend"]]))
  if (all(lengths(lapply(sampled, `[[`, "train")) > 0)) sampled
}

# Up to `most` of a fold's candidates, given the scouts that were fitted `without` and `with` them.
keep_best <- function(fold, without, with, most) {
  count <- length(fold$derived)
  gains <- gains_by(with$forest$feature + 1L - with$schema$width, with$forest$gain, count)
  plain_gains <- column_gains(without)
  is_doubtful <- plain_gains <= 1.5 * decoy_gain(plain_gains)
  own_gains <- column_gains(with, count)
  beats_inputs <- function(d) {
    inputs <- fold$derived[[d]]$inputs
    !any(is_doubtful[inputs]) || all(gains[[d]] > own_gains[inputs])
  }
  passed <- Filter(beats_inputs, which(gains > decoy_gain(own_gains)))
  fold$derived[utils::head(passed[order(-gains[passed])], most)]
}

decoy_count <- 3

with_decoys <- function(matrix) {
  state <- matrix$state
  table <- state$table
  cells <- if (is_frame(table)) table$cells else lapply(seq_len(table$width), function(j) table$cells[, j])
  width <- table$width + decoy_count
  # Any column that is the same throughout a group lets trees learn the groups by heart, so a decoy must be too.
  units <- dense_ranks(state$info[["units"]] %||% seq_len(table$rows))
  decoys <- lapply(seq_len(decoy_count), function(seed) core_uniforms(table$rows, seed)[units])
  state$table <- list(cells = c(cells, decoys), rows = table$rows, width = width)
  schema <- state$schema
  kinds <- c(schema$kinds, rep("number", decoy_count))
  state$schema <- list(width = width, kinds = kinds, levels = schema$levels[seq_len(width)])
  state$schema$data_codes <- schema[["data_codes"]]
  state$schema$vocabularies <- schema[["vocabularies"]][seq_len(width)]
  state$schema$units <- schema[["units"]][seq_len(width)]
  state$binned <- NULL
  matrix
}

# A model's gain from each column. A factor's own statistics count for it, but the first so many derived features do
# not.
column_gains <- function(state, candidates = 0) {
  gains_by(feature_columns(state$schema, candidates)[state$forest$feature + 1L], state$forest$gain, state$schema$width)
}

feature_columns <- function(schema, candidates = 0) {
  others <- schema[["derived"]][seq_along(schema[["derived"]]) > candidates]
  c(seq_len(schema$width), integer(candidates), vapply(others, function(feature) feature$inputs[[1]], 0L))
}

decoy_gain <- function(gains) max(utils::tail(gains, decoy_count))

# A feature made from a column with a monotone constraint could break it, so there are none.
is_allowed <- function(inputs, constraints) {
  sets <- constraints$interaction_constraints
  has_all <- function(set) all((inputs - 1L) %in% set)
  all(constraints$monotone_constraints[inputs] == 0) && (length(sets) == 0 || any(vapply(sets, has_all, NA)))
}

allowed_features <- function(features, constraints) {
  if (length(constraints$interaction_constraints) == 0 && all(constraints$monotone_constraints == 0)) return(features)
  Filter(function(feature) is_allowed(feature$inputs, constraints), features)
}

# The total gain for each of the groups from 1 to `count`. Any other group is left out.
gains_by <- function(groups, gains, count) {
  signif(core_group_totals(groups, gains, count), 9) # so that no rounding decides an order
}
