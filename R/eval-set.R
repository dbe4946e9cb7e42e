# The `eval_set` of histboost(). Returns the matrices to `train` on and, if there is one, to `eval`.
split_for_evaluation <- function(task, eval_set) {
  all <- task$matrix
  if (length(eval_set) == 0) return(list(train = all))
  if (!is.atomic(eval_set) || is.matrix(eval_set)) {
    rows <- evaluation_rows(eval_set, task$rows)
    return(list(train = all, eval = labelled_matrix(rows, task$response, task$missing, "eval_set")))
  }
  classes <- if (!is.null(task$response$levels)) all$state$info[["label"]]
  held <- if (length(eval_set) == 1) draw_held_rows(eval_set, nrow(all), classes) else check_held(eval_set, nrow(all))
  if (length(held) == 0) return(list(train = all))
  if (!all(classes %in% classes[-held])) caution("{.arg eval_set} leaves some classes of {.arg y} out of training.")
  list(train = xgb.slice.DMatrix(all, seq_len(nrow(all))[-held]), eval = xgb.slice.DMatrix(all, held))
}

evaluation_rows <- function(eval_set, training) {
  if (is.data.frame(eval_set) && !is.null(training$formula)) return(training$rows_of(eval_set))
  if (rlang::is_bare_list(eval_set, 2) && is.null(names(eval_set))) names(eval_set) <- c("x", "y")
  is_pair <- rlang::is_bare_list(eval_set) && all(c("x", "y") %in% names(eval_set))
  if (!is_pair || !all(names(eval_set) %in% c("x", "y", "weights", "base_margin"))) {
    fail(
      "{.arg eval_set} must be a share of the rows, their numbers, or a table with its response.",
      i = "Give a table as {.code list(x = , y = )}, or after a formula as a data frame."
    )
  }
  eval_set
}

draw_held_rows <- function(share, rows, classes) {
  if (!is.numeric(share) || !isTRUE(share >= 0 && share < 1)) {
    fail("As one value, {.arg eval_set} must be a fraction between zero and one, not {describe(share)}.")
  }
  count <- round(share * rows)
  if (count == 0) {
    if (share > 0) caution("An {.arg eval_set} of {share} is none of the {rows} row{?s}, so there is none.")
    return(integer())
  }
  shuffled <- sample.int(rows)
  spare <- if (is.null(classes)) shuffled else shuffled[duplicated(classes[shuffled], fromLast = TRUE)]
  if (count > min(length(spare), rows - 2)) {
    fail("An {.arg eval_set} of {share} leaves too few rows. Training needs two, and one of each class.")
  }
  sort(spare[seq_len(count)])
}

check_held <- function(held, rows) {
  if (!is.numeric(held) || !all(held %in% seq_len(rows))) {
    fail(
      "The indices in {.arg eval_set} must be integers from 1 to {rows}.",
      i = if (is.logical(held)) "Use {.fn which} on a logical vector."
    )
  }
  if (length(unique(held)) == rows) fail("{.arg eval_set} leaves no rows to train on.")
  held
}
