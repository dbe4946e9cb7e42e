# The table that an additive model's trees learn from. Its columns are those of the training data, but hold the numbers
# of *cells*: a bin of a number, or a level. Cell 0 is for missing values. An *axis* says what a column's cells are:
#   feature          the column of the training data
#   is_categorical   whether its cells are in no order
#   values           for each cell from 1 on, its level's code, or else its lower bound, of which the first is -Inf
#   range            for values in order, the least and the greatest that are finite in the training rows
#   is_whole         whether those values are all whole numbers
#
# A pair's table would be too large on such fine cells. So a column that is in a pair is given again, on a coarser axis,
# and only that copy may join another. A *design* is a list of:
#   axes, cells      for each column, and then for each such copy; `cells` has each row's
#   pairs            a matrix with a column for each, which has the places of its two axes
#   row_weights      those of the training rows

new_design <- function(task) {
  dataset <- task$matrix$state
  dataset <- changed_copy(dataset, info = list(weight = task$recipe$row_weights))
  if (is_sparse(dataset$table)) dataset$table <- as_table(as.matrix(task$rows$x), "x")
  binned <- bin_raw(dataset, task$recipe$max_bin, machine_for(task$params$nthread), "x")
  cuts <- binned$cuts
  features <- seq_along(cuts$bins)
  rows <- rows_with_weight(dataset)
  axis_of <- function(feature, values) {
    if (cuts$categorical[[feature]]) return(list(feature = feature, is_categorical = TRUE, values = values))
    known <- stats::na.omit(column_values(dataset, feature)[[1]][rows])
    ends <- if (length(known) > 0) range(known) else c(0, 0)
    list(
      feature = feature, is_categorical = FALSE, values = c(-Inf, values[-1]), range = ends,
      is_whole = all(known == round(known))
    )
  }
  list(
    axes = Map(axis_of, features, unname(split(cuts$values, factor(rep(features, cuts$bins), features)))),
    cells = from_core(core_bins_of_rows(binned)), pairs = matrix(0L, 2, 0), row_weights = dataset$info$weight
  )
}

axis_features <- function(axes) vapply(axes, `[[`, 0L, "feature")

cell_count <- function(axis) length(axis$values) + 1L

# Whether each of some axes is of many steps in order.
are_long <- function(axes) vapply(axes, function(axis) !axis$is_categorical && cell_count(axis) > 17, NA)

# The cell of each value, or of each code of a level.
cells_on <- function(axis, values) {
  if (axis$is_categorical) return(match(values, axis$values, 0L))
  data.table::fcoalesce(findInterval(values, axis$values), 0L)
}

# For each cell of an axis, the cell of a `coarse` one that holds it.
cells_within <- function(axis, coarse) c(0L, cells_on(coarse, axis$values))

# The weight of the training rows in each cell of the table for one or two of a design's columns.
cell_weights <- function(design, places) {
  count <- prod(vapply(design$axes[places], cell_count, 0L))
  rows <- place_in_table(design$axes[places], design$cells[places])
  as.vector(rowsum(c(numeric(count), design$row_weights), c(seq_len(count), rows), reorder = FALSE))
}

# The rows of a table that some cells are, given as a vector for each of its `axes`.
place_in_table <- function(axes, cells) {
  cells[[1]] + 1L + if (length(axes) == 1) 0L else cell_count(axes[[1]]) * cells[[2]]
}

# Divides cells with these weights into at most `count` runs, and gives each cell's. Half of a run's size is its weight
# and half its number of cells, so a heavy cell such as zero stands alone, and does not use up all the runs.
runs_of_cells <- function(weights, count) {
  if (length(weights) <= count) return(seq_along(weights))
  sizes <- 1 + length(weights) * weights / max(sum(weights), .Machine$double.xmin)
  runs <- floor(count * (cumsum(sizes) - sizes) / sum(sizes))
  match(runs, unique(runs))
}

# The axis of a column with at most `count` cells. A factor keeps its commonest levels, and the rest count as missing.
coarse_axis <- function(design, column, count) {
  axis <- design$axes[[column]]
  weights <- cell_weights(design, column)[-1]
  commonest <- sort(utils::head(order(-weights), count))
  kept <- if (axis$is_categorical) commonest else !duplicated(runs_of_cells(weights, count))
  replace(axis, "values", list(axis$values[kept]))
}

with_column <- function(design, axis) {
  cells <- cells_within(design$axes[[axis$feature]], axis)[design$cells[[axis$feature]] + 1L]
  replace(design, c("axes", "cells"), list(c(design$axes, list(axis)), c(design$cells, list(cells))))
}

# `pairs` are of the training data's columns. Each axis of their tables has at most `count` cells.
with_pairs <- function(design, pairs, count) {
  places <- seq_along(design$axes)
  for (column in sort(unique(c(pairs)))) {
    if (length(design$axes[[column]]$values) <= count) next
    design <- with_column(design, coarse_axis(design, column, count))
    places[[column]] <- length(design$axes)
  }
  design$pairs <- matrix(places[pairs], 2)
  design
}

# A task whose trees learn from a design's cells, and join no columns but its pairs.
on_design <- function(task, design) {
  as_column <- function(axis, cells) {
    cells[cells == 0L] <- NA
    if (!axis$is_categorical) return(cells)
    structure(cells, levels = sprintf("%05d", seq_along(axis$values)), class = "factor")
  }
  dataset <- task$matrix$state
  features <- axis_features(design$axes)
  table <- list(cells = Map(as_column, design$axes, design$cells), rows = dataset$rows, width = length(features))
  own <- changed_copy(dataset, table = table, schema = learn_schema(table, "x"), missing = NA, binned = NULL)
  # A tree that starts with the fine cells of a column cannot go on to its pairs, so those are drawn less often.
  own$info$feature_weights <- ifelse(duplicated(features, fromLast = TRUE), 0.15, 1)
  task$matrix$state <- own

  directions <- task_constraints(task, dataset$schema)$monotone_constraints
  task$params$monotone_constraints <- directions[features]
  task$params$interaction_constraints <- NULL
  held_to_pairs <- function(entry, name) {
    pairs <- pair_list(design$pairs - 1L)
    if (name == "strong") pairs <- utils::head(pairs, max(3, ceiling(length(pairs) / 3)))
    c(entry, list(interaction_constraints = c(as.list(seq_along(features) - 1L), pairs)))
  }
  task$recipe$members <- Map(held_to_pairs, task$recipe$members, names(task$recipe$members))
  task$recipe$main_scout <- held_to_pairs(task$recipe$main_scout, "scout")
  task
}

task_constraints <- function(task, schema) resolve_constraints(suppressWarnings(resolve_params(task$params)), schema)

pair_list <- function(pairs) unname(split(pairs, col(pairs)))
