# Whether a gain on the held-out rows of some `folds` is real, or may be chance.

is_small_table <- function(dataset) length(rows_with_weight(dataset)) < 500

# The share to keep of trees that took the held-out rows from their `starts` to these `margins`.
#
# The best of many models beats a constant on more than half of all small tables of pure noise. So a small table keeps
# nothing if its gain is under one standard error, and all from two. To fit noise costs more the fewer the rows, so both
# limits rise below 120 rows, to be one higher at 30. A few folds give only a rough error, so it is also found from runs
# of the rows, if the metric is a mean over rows.
share_to_trust <- function(dataset, folds, margins, starts, params) {
  if (predicts(params$objective, "spread") && !clearly_gains(gains_by_run(dataset, folds, margins, starts, params))) {
    return(0)
  }
  if (!is_small_table(dataset)) return(1)
  in_errors <- function(gains) mean(gains, na.rm = TRUE) / standard_error(gains)
  by_fold <- gains_by_part(dataset, folds, folds_of_held_rows(folds), margins, starts, params)
  is_by_row <- loss_direction(params) > 0 && !is_cox(params$objective)
  by_run <- if (is_by_row) gains_by_run(dataset, folds, margins, starts, params) else NA
  least <- min(max(sqrt(120 / length(rows_with_weight(dataset))), 1), 2)
  max(min(in_errors(by_fold) - least, in_errors(by_run) - least, 1, na.rm = TRUE), 0)
}

# A spread's trees are kept only if they pass this. The gain must be twice its standard error, or else nearly all the
# runs must gain. A few wild labels can spoil the first test, and not the second.
clearly_gains <- function(gains) isTRUE(mean(gains) > 2 * standard_error(gains) || mean(gains > 0) >= 0.85)

# What held-out `margins` gain over some `others`, in each of twenty runs of their rows that has a score.
gains_by_run <- function(dataset, folds, margins, others, params) {
  gains <- gains_by_part(dataset, folds, equal_runs(nrow(margins), 20), margins, others, params)
  gains[!is.na(gains)]
}

# The same in each of the `parts` that their rows are in, with NA for any that has no score.
gains_by_part <- function(dataset, folds, parts, margins, others, params) {
  rows <- held_rows(folds)
  gain_in <- function(at) {
    score <- score_if_possible(dataset, rows[at], params)
    loss_direction(params) * (score(others[at, , drop = FALSE]) - score(margins[at, , drop = FALSE]))
  }
  vapply(split(seq_along(rows), parts), gain_in, 0)
}
