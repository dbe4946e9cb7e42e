# Moves the leaves of a blend that `max_trees` has cut down towards the whole blend, which is its *teacher*.
#
# No split changes, so the smaller blend keeps its interaction constraints. It keeps its held-out margins too. They
# understate it a little, since it is only ever moved towards a teacher that the folds found better.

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
  params <- members[[1]]$params
  whole <- new_booster(replace(merge_members(members, teacher$weights, task$matrix), "params", list(params)))
  rows <- teaching_rows(task$matrix, params$seed)
  wanted <- margins_of(whole, rows)
  weights <- of_margins(core_gradients, rows$state, seq_len(nrow(wanted)), params)(wanted)$hess
  weights <- matrix(pmax(weights / mean(weights), 1e-30), nrow(wanted))
  gaps <- wanted - margins_of(model, rows)
  # The softmax ignores what all of a row's margins share. With one output, the model's totals are to stay as they are.
  total <- if (ncol(gaps) > 1) rowSums else sum
  gaps <- gaps - total(weights * gaps) / total(weights)
  model$state$forest$value <- moved_leaves(model, rows, gaps, weights)
  model$state$compiled <- NULL
}

# A matrix of up to 100,000 of the training rows that have weight. Made-up rows would teach more, but also disturb the
# leaves of rows whose errors are small, so that their intervals would be too narrow.
teaching_rows <- function(data, seed) {
  rows <- rows_with_weight(data$state)
  xgb.slice.DMatrix(data, sort(utils::head(rows[order(core_uniforms(length(rows), seed))], 1e5)))
}

# The forest's values after one pass of boosting over its own trees. Each leaf takes a fifth of the weighted mean of
# what is left of the `gaps` in its rows, or less if it has few.
moved_leaves <- function(model, rows, gaps, weights) {
  forest <- model$state$forest
  leaf_size <- length(forest$value) / length(forest$left)
  values <- matrix(forest$value, leaf_size)
  firsts <- cumsum(forest$size) - forest$size
  rounds <- seq_len(model$state$rounds)
  tree <- 0
  # About a hundred trees at a time, since all their leaves might not fit in memory.
  for (some in split(rounds, ceiling(rounds * ncol(gaps) / leaf_size / 100))) {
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
