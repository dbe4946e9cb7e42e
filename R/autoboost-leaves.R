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
  real <- teaching_rows(data, train, params$seed)
  rows <- with_made_up_rows(real, model, params$seed)
  wanted <- margins_of(whole, rows)
  weights <- of_margins(core_gradients, rows$state, seq_len(nrow(wanted)), params)(wanted)$hess
  weights <- matrix(pmax(weights / mean(weights), 1e-30), nrow(wanted))
  gaps <- wanted - margins_of(model, rows)
  # The softmax ignores what all of a row's margins share. With one output, centre_blend() sets the level.
  total <- if (ncol(gaps) > 1) rowSums else function(values) sum(values[seq_len(nrow(real))])
  gaps <- gaps - total(weights * gaps) / total(weights)
  model$state$forest$value <- moved_leaves(model, rows, gaps, weights, tick)
  model$state$compiled <- NULL
}

# A matrix of up to 100,000 of the `train` rows that have weight.
teaching_rows <- function(data, train, seed) {
  rows <- train[have_weight(data$state, train)]
  xgb.slice.DMatrix(data, sort(utils::head(rows[order(core_uniforms(length(rows), seed))], 1e5)))
}

# The `real` rows, and then made-up ones. Both blends have learnt the real rows' noise, so those alone would not show
# where the two differ on new rows. A made-up row takes each cell at random from one of two neighbours, which keeps it
# like a real one. It has the weight and offset of the first. A sparse table gets none.
with_made_up_rows <- function(real, model, seed) {
  table <- real$state$table
  if (is_sparse(table)) return(real)
  count <- floor(min(40000 / sqrt(length(model$state$start)), 25 * table$rows, 1e7 / table$width))
  pairs <- neighbouring_pairs(real, model, count, seed)
  all <- xgb.slice.DMatrix(real, c(seq_len(table$rows), pairs[, 1]))
  mix <- function(cells, j) {
    swapped <- which(core_uniforms(count, seed + j) < 0.5)
    take_rows(cells, c(seq_len(table$rows), replace(pairs[, 1], swapped, pairs[swapped, 2])))
  }
  columns <- seq_len(table$width)
  all$state$table$cells[] <- if (is_frame(table)) {
    Map(mix, table$cells, columns)
  } else {
    unlist(lapply(columns, function(j) mix(table$cells[, j], j)))
  }
  all
}

# A matrix of `count` pairs of the `rows`. Two rows are neighbours if they are side by side when all are sorted by their
# leaves in three of the model's first trees. Each pass over the rows draws another three.
neighbouring_pairs <- function(rows, model, count, seed) {
  leaves <- leaves_of(model, rows, seq_len(min(model$state$rounds, ceiling(100 / length(model$state$start)))))
  pairs <- lapply(seq_len(ceiling(count / nrow(rows))), function(pass) {
    trees <- utils::head(random_order(ncol(leaves), seed + pass), 3)
    sorted <- random_order(nrow(rows), seed + pass, dense_ranks(lapply(trees, function(tree) leaves[, tree])))
    cbind(sorted, c(sorted[-1], sorted[[1]]), deparse.level = 0)
  })
  pairs <- do.call(rbind, pairs)
  pairs[draw_rows(seq_len(nrow(pairs)), count), , drop = FALSE]
}

# Rows x the trees of some consecutive `rounds`.
leaves_of <- function(model, rows, rounds) {
  leaves <- suppressWarnings(predict(model, rows, predleaf = TRUE, iterationrange = range(rounds)))
  if (is.matrix(leaves)) leaves else cbind(leaves)
}

# The forest's values after one pass of boosting over its own trees, in which each leaf takes a step towards what is
# left of the `gaps` in its rows.
moved_leaves <- function(model, rows, gaps, weights, tick = invisible) {
  forest <- model$state$forest
  leaf_size <- length(forest$value) / length(forest$left)
  rounds <- seq_len(model$state$rounds)
  steps <- NULL
  done <- 0
  # About a hundred trees at a time, since all their leaves might not fit in memory.
  for (some in split(rounds, ceiling(rounds * trees_per_round(model$state) / 100))) {
    tick(done / length(forest$size))
    leaves <- leaves_of(model, rows, some)
    trees <- done + seq_len(ncol(leaves))
    moved <- from_core(core_step_leaves(leaves, forest$size[trees], forest$output[trees], leaf_size, gaps, weights))
    steps <- c(steps, moved$steps)
    gaps <- moved$gaps
    done <- max(trees)
  }
  forest$value + steps
}
