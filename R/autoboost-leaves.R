# Moves the leaves of a blend that `max_trees` has cut down towards the whole blend, which is its *teacher*.
#
# No split changes, so the smaller blend keeps its interaction constraints. Moving the leaves changes which rows have
# the larger errors, and what the predictions add up to. So each fold's model is moved too, for the held-out margins.

# Leaves that move could break a monotone constraint. Quantiles, times, spreads and cut points are placed for the
# smaller members, and the teacher's would need other shifts.
may_move_leaves <- function(params) {
  is_mean <- predicts(params$objective, "mean", "probability") && !has_later_outputs(params$objective)
  is_mean && all(params$monotone_constraints == 0)
}

# Changes the `model`, which is the merged `blend`. The teacher is fitted to the `copies` of all the rows.
follow_teacher <- function(model, blend, copies, task, tick) {
  teacher <- blend[["teacher"]]
  if (is.null(teacher)) return(invisible())
  members <- refit_members(teacher$members, teacher$weights, blend$folds, copies, task$recipe$fine_rounds, tick)
  move_leaves(model, merged_model(members, teacher$weights, task$matrix), task$matrix, copies[[1]]$train, tick)
}

# The `blend`'s held-out margins after each fold's model has followed that fold's teacher, on its own training rows.
taught_margins <- function(blend, teacher, folds, data, tick) {
  changes <- lapply(seq_along(folds), function(k) {
    model <- merged_model(members_of_fold(blend$members, k), blend$weights, data)
    whole <- merged_model(members_of_fold(teacher$members, k), teacher$weights, data)
    held <- xgb.slice.DMatrix(data, folds[[k]]$test)
    before <- margins_of(model, held)
    move_leaves(model, whole, data, folds[[k]]$train, tick)
    margins_of(model, held) - before
  })
  blend$margins + do.call(rbind, changes)
}

# Moves the `model` towards the `whole` blend. Both were fitted to the rows of `data` that are numbered in `train`.
move_leaves <- function(model, whole, data, train, tick) {
  params <- whole$state$params
  rows <- teaching_rows(data, train, params$seed)
  wanted <- margins_of(whole, rows)
  weights <- of_margins(core_gradients, rows$state, seq_len(nrow(wanted)), params)(wanted)$hess
  weights <- matrix(pmax(weights / mean(weights), 1e-30), nrow(wanted))
  gaps <- wanted - margins_of(model, rows)
  # The softmax ignores what all of a row's margins share. With one output, centre_blend() sets the level.
  total <- if (ncol(gaps) > 1) rowSums else sum
  gaps <- gaps - total(weights * gaps) / total(weights)
  model$state$forest$value <- moved_leaves(model, rows, gaps, weights, tick)
  model$state$compiled <- NULL
}

# A matrix of up to 100,000 of the `train` rows that have weight.
teaching_rows <- function(data, train, seed) {
  rows <- train[have_weight(data$state, train)]
  xgb.slice.DMatrix(data, sort(utils::head(rows[order(core_uniforms(length(rows), seed))], 1e5)))
}

# The forest's values after one pass of boosting over its own trees. Each leaf takes a fifth of the weighted mean of
# what is left of the `gaps` in its rows, or less if it has few.
moved_leaves <- function(model, rows, gaps, weights, tick = invisible) {
  forest <- model$state$forest
  leaf_size <- length(forest$value) / length(forest$left)
  values <- matrix(forest$value, leaf_size)
  firsts <- cumsum(forest$size) - forest$size
  rounds <- seq_len(model$state$rounds)
  tree <- 0
  # About a hundred trees at a time, since all their leaves might not fit in memory.
  for (some in split(rounds, ceiling(rounds * ncol(gaps) / leaf_size / 100))) {
    tick(tree / length(firsts))
    leaves <- matrix(suppressWarnings(predict(model, rows, predleaf = TRUE, iterationrange = range(some))), nrow(gaps))
    for (column in seq_len(ncol(leaves))) {
      tree <- tree + 1
      leaf <- as.integer(leaves[, column]) + 1L
      nodes <- firsts[[tree]] + seq_len(forest$size[[tree]])
      for (k in seq_len(leaf_size)) {
        output <- forest$output[[tree]] + k
        weight <- weights[, output]
        totals <- function(x) core_group_totals(leaf, x, length(nodes))
        steps <- core_float32(0.2 * totals(weight * gaps[, output]) / (totals(weight) + 3))
        values[k, nodes] <- values[k, nodes] + steps
        gaps[, output] <- gaps[, output] - steps[leaf]
      }
    }
  }
  c(values)
}
