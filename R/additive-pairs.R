# Chooses the pairs of an additive model, by what a quick fit of its main effects leaves unexplained.
#
# Among many pairs, some fit the training rows well by chance, and would seem to help any fold of the same rows. So each
# fold ranks the pairs for itself, and its held-out rows say how far down its ranking the tables are real. The model
# takes that many from the ranking on all the rows.
#
# Many weak interactions can matter together though none passes that test. They show when trees that may join any
# columns predict better than those that have only the proven pairs. The model then takes as many pairs as it may.

# Returns a matrix with a column for each pair, from the most useful on. All the `tasks`, one a target, share them.
choose_pairs <- function(design, tasks, tick) {
  task <- tasks[[1]]
  # A distribution's mean may have used up the pairs, and its spread is too faint a signal for them.
  is_spread <- predicts(task$params$objective, "spread")
  if (task$interactions == 0 || length(design$axes) < 2 || is_spread) return(matrix(0L, 2, 0))
  search <- pair_search(design, lapply(tasks, scout_main_effects, design, tick), task)
  if (ncol(search$pairs) == 0) return(search$pairs)
  rank_in <- function(fold) {
    tick(0)
    places <- lapply(list(train = fold$train, test = fold$test), function(rows) which(search$rows %in% rows) - 1L)
    from_core(core_rank_pairs(c(search, places), machine_for(task$params$nthread)))
  }
  count <- count_real_pairs(lapply(task$folds, rank_in))
  ranked <- search$pairs[, rank_in(list(train = search$rows))$candidate, drop = FALSE]
  proven <- ranked[, seq_len(min(count, ncol(ranked))), drop = FALSE]
  # With few pairs left to join, free trees fit little more noise, and would often win by chance.
  if (count >= ncol(ranked) || ncol(search$pairs) - count < 5) return(proven)
  with_proven <- with_pairs(design, proven, task$recipe$pair_cells)
  if (any(vapply(tasks, has_more_interactions, NA, with_proven, tick))) ranked else proven
}

# Whether free trees beat those of a design by half a standard error. If the design has all the pairs that are real,
# they seldom even match them, since they fit more noise.
has_more_interactions <- function(task, design, tick) {
  free <- replace(task$recipe$main_scout, "eta", 0.6 * task$recipe$main_scout$eta)
  free$interaction_constraints <- joinable_sets(design, task_constraints(task, task$matrix$state$schema))
  task <- on_design(task, design)
  folds <- utils::tail(task$folds, ceiling(2 * task$recipe$trial_rows / length(task$folds[[1]]$test)))
  members <- try_members(new_members(list(task$recipe$main_scout, free), task), folds, task$recipe$rounds, tick)
  gains <- gains_by_run(task$matrix$state, folds, members[[2]]$margins, members[[1]]$margins, members[[1]]$params)
  isTRUE(mean(gains) > standard_error(gains) / 2)
}

# The sets of a design's columns, counted from 0, within which the user's `constraints` would allow any pair.
joinable_sets <- function(design, constraints) {
  features <- axis_features(design$axes) - 1L
  monotone <- which(constraints$monotone_constraints != 0) - 1L
  sets <- if (length(constraints$interaction_constraints) > 0) constraints$interaction_constraints else list(features)
  sets <- lapply(sets, function(set) which(features %in% setdiff(set, monotone)) - 1L)
  c(as.list(seq_along(features) - 1L), Filter(length, sets))
}

# The fields of the core's PairSearch for a sample of the `rows`, with the `pairs` that its candidates stand for.
pair_search <- function(design, scouts, task) {
  dataset <- task$matrix$state
  joined <- function(part) do.call(cbind, lapply(scouts, `[[`, part))
  gradients <- joined("grad")
  effects <- do.call(Map, c(cbind, lapply(scouts, `[[`, "effects")))
  weights <- lapply(seq_along(effects), cell_weights, design = design)
  constraints <- task_constraints(task, dataset$schema)
  pairs <- candidate_pairs(unlist(Map(term_size, effects, weights)), max(80 / sqrt(ncol(gradients)), 20), constraints)
  rows <- draw_rows(rows_with_weight(dataset), max(20000, 5e7 / max(ncol(pairs), 100) / ncol(gradients)))
  columns <- sort(unique(c(pairs)))
  cells_of <- function(f) search_cells(design$axes[[f]], effects[[f]][, 1], weights[[f]])[design$cells[[f]][rows] + 1L]
  list(
    pairs = pairs, rows = rows, columns = lapply(columns, cells_of), candidates = match(pairs, columns),
    gradients = gradients[rows, ], hessians = joined("hess")[rows, ],
    units = dense_ranks(dataset$info[["units"]][rows] %||% rows) - 1L, most = min(task$interactions, ncol(pairs))
  )
}

# Weak pairs may show only together, so the folds' `rankings` are taken a run of places at a time: the shortest run that
# the held-out rows agree with by over 2.3 standard errors. Once a few pairs have proved real, the next is likely to be
# too, so the bar falls. Each fold's test rows are the others' training rows, which doubles the variance of their total.
count_real_pairs <- function(rankings) {
  places <- seq_len(max(lengths(lapply(rankings, `[[`, "candidate"))))
  total <- function(part) Reduce(`+`, lapply(rankings, function(own) data.table::fcoalesce(own[[part]][places], 0)))
  agreements <- total("agreement")
  variances <- 2 * total("variance")
  count <- 0
  repeat {
    rest <- places > count
    ratios <- signif(cumsum(agreements[rest]) / sqrt(cumsum(variances[rest])), 9)
    run <- match(TRUE, ratios > if (count < 3) 2.3 else 4 / count, 0)
    if (run == 0) return(count)
    count <- count + run
  }
}

# The main `effects` from one member on one fold, and all the rows' `grad` and `hess` under them.
scout_main_effects <- function(task, design, tick) {
  task <- on_design(task, design)
  members <- new_members(list(task$recipe$main_scout), task)
  folds <- keeping_models(utils::tail(task$folds, 1))
  fields <- merge_members(try_members(members, folds, task$recipe$rounds, tick), 1, task$matrix)
  margins <- margins_in_fold(new_booster(fields), task$matrix, folds[[1]])
  derivatives <- of_margins(core_gradients, task$matrix$state, seq_len(nrow(margins)), scoring_params(fields))(margins)
  learnt <- lapply(derivatives, function(values) values[, seq_len(task$recipe$outputs), drop = FALSE])
  c(learnt, list(effects = tabulate_forest(fields, design)))
}

# The pairs that the constraints allow, among the `count` columns whose main effects have the largest `sizes`. A column
# with a monotone constraint is in none, so that its curve is all that it does.
candidate_pairs <- function(sizes, count, constraints) {
  columns <- sort(utils::head(order(-signif(sizes, 9)), count))
  pairs <- utils::combn(columns, 2)
  pairs[, apply(pairs, 2, is_allowed, constraints), drop = FALSE]
}

# For each cell of an axis, one of the 16 that the search has. It merges neighbours, so levels are put in the order of
# their `effects`.
search_cells <- function(axis, effects, weights) {
  ranked <- if (axis$is_categorical) order(effects[-1]) else seq_along(axis$values)
  c(0L, replace(ranked, ranked, runs_of_cells(weights[-1][ranked], 16)))
}
