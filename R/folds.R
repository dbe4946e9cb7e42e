# A fold of a cross-validation is a list of its `train` and `test` rows. It learns from the whole matrix, in which
# every other row has a weight of zero.

# A row that the fold has twice counts twice.
weigh_for_fold <- function(info, fold) {
  info$weight <- tabulate(fold$train, info$rows) * (info[["weight"]] %||% 1)
  if (max(info$weight) == 0) fail("Every {.arg weight} of a fold's training rows is zero.")
  info
}

# The info of some rows alone, whose groups are the runs of them that were in one group.
info_of_rows <- function(info, rows) {
  groups <- info[["group"]]
  if (!is.null(groups)) info$group <- as.double(rle(rep(seq_along(groups), groups)[rows])$lengths)
  replace(take_info_rows(info, rows), "rows", length(rows))
}
