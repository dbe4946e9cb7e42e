# The `folds` of autoboost(), as a list in which each has the numbers of its `train` rows and of its `test` rows.

# The rows are cut into `parts`, of which the first `count` are held out in turn. `classes` may be NULL.
make_folds <- function(folds, rows, classes, parts, count, seed) {
  if (is.list(folds) && !inherits(folds, "POSIXlt")) return(listed_folds(folds, rows))
  if (identical(folds, "time")) folds <- .Date(seq_len(rows))
  if (length(folds) == 1) parts <- count <- check_number(folds, "folds", from = 2, to = rows, whole = TRUE)
  if (length(folds) > 1) check_fold_column(folds, rows)
  if (inherits(folds, c("Date", "POSIXt"))) return(folds_in_time(as.double(folds), min(count, 4)))
  part <- if (length(folds) > 1) {
    deal_groups(folds, parts, seed)
  } else {
    order(order(classes %||% numeric(rows), core_uniforms(rows, seed))) %% parts
  }
  if (length(folds) > 1 && count == parts) count <- Inf
  held <- utils::head(unname(split(seq_len(rows), part)), count)
  lapply(held, function(test) list(train = seq_len(rows)[-test], test = test))
}

check_fold_column <- function(folds, rows) {
  if (length(folds) != rows) fail("{.arg folds} has {length(folds)} values, for {rows} row{?s}.")
  if (anyNA(folds)) fail("{.arg folds} is missing in row {match(TRUE, is.na(folds))}.")
  if (length(unique(folds)) < 2) fail("{.arg folds} is the same in every row, so none can be held out.")
}

# Up to ten groups are a fold each. More are dealt out in turn, the largest first.
deal_groups <- function(groups, parts, seed) {
  group <- match(groups, unique(groups))
  sizes <- tabulate(group)
  if (length(sizes) <= 10) return(group)
  (order(order(-sizes, core_uniforms(length(sizes), seed))) %% parts)[group]
}

# Each of the last few tenths of the rows is predicted from all that came before it. Rows of one time stay together.
folds_in_time <- function(times, count) {
  starts <- stats::quantile(times, 1 - count:1 / 10, type = 1, names = FALSE)
  starts <- unique(pmax(starts, min(times[times > min(times)])))
  period <- findInterval(times, starts)
  lapply(seq_along(starts), function(k) list(train = which(period < k), test = which(period == k)))
}

listed_folds <- function(folds, rows) {
  if (length(folds) == 0) fail("{.arg folds} is an empty list.")
  folds <- lapply(unname(folds), function(fold) {
    if (!is.list(fold)) fold <- list(train = setdiff(seq_len(rows), fold), test = fold)
    are_rows <- function(x) is.numeric(x) && length(x) > 0 && all(x %in% seq_len(rows))
    if (!are_rows(fold[["train"]]) || !are_rows(fold[["test"]]) || any(fold$test %in% fold$train)) {
      fail("Each of {.arg folds} must hold out some of the rows from 1 to {rows}, and train on others.")
    }
    lapply(fold[c("train", "test")], as.integer)
  })
  if (anyDuplicated(held_rows(folds))) fail("{.arg folds} must not hold out any row twice.")
  folds
}

held_rows <- function(folds) unlist(lapply(folds, `[[`, "test"))

# Whether each fold learns from all that it does not hold out. Those in time order do not.
are_complete <- function(folds, rows) all(vapply(folds, function(fold) sum(lengths(fold)) >= rows, NA))
