# Finds the rows that belong to one subject. A model that is scored on one period of a subject whose other periods it
# has learnt from knows something of how that subject ends, so folds keep a subject's rows together.

# A number for each row's subject, or NULL if each row is one. The user's `id` settles it. Otherwise rows with entries
# are joined where one takes up from another. Folds give the `columns` of telling_columns(), by which rows in any
# order can be joined. Scores give none.
find_subjects <- function(info, id, columns = NULL) {
  rows <- max(NROW(info[["label"]]), NROW(info[["label_lower_bound"]]))
  if (!is.null(id)) {
    check_argument(id, "id", is.atomic(id) && length(id) == rows, paste("the subject of each of the", rows, "rows"))
    subjects <- ifelse(is.na(id), seq_len(rows), match(id, id))
    if (max(subjects) > 1) return(if (anyDuplicated(subjects)) as.double(subjects))
  }
  if (is.null(info[["entries"]])) return(NULL)
  subjects <- first_of_chains(previous_periods(info$entries, abs(info$label), columns))
  if (anyDuplicated(subjects) && max(tabulate(subjects)) <= rows / 2) as.double(subjects)
}

# For each row, the one that it takes up from, or else itself. tmerge(), survSplit() and finegray() all list a subject's
# periods in order, and the last may leave gaps between them. With late entry, a row often starts after the end of the
# row above it by chance. To join those does folds no harm, but it would a score.
previous_periods <- function(starts, stops, columns) {
  rows <- seq_along(starts)
  is_late <- starts > min(starts)
  gaps <- starts - c(Inf, stops[-length(stops)])
  if (!any(is_late) || mean(gaps[is_late] >= 0) > 0.9) return(rows - (gaps >= 0))
  if (is.null(columns)) return(rows - (gaps == 0))
  times <- dense_ranks(c(stops, starts))
  pairs <- count_pairs(times)
  is_shuffled <- sum(gaps == 0) < pairs / 2 && pairs > sum(gaps >= 0) / 2
  if (is_shuffled) matched_periods(times, columns) else rows - (gaps >= 0)
}

# `keys` has a number for each row's stop, and then one for each row's start. This is how many stops can each be given
# a start of their own with the same key.
count_pairs <- function(keys) {
  is_stop <- seq_along(keys) <= length(keys) / 2
  sum(pmin(tabulate(keys[is_stop], max(keys)), tabulate(keys[!is_stop], max(keys))))
}

# For rows in any order. A column that stays the same within a subject parts few of the stops and starts that could
# pair. They are paired by their time and all such columns, and those that are left by ever fewer columns.
matched_periods <- function(times, columns) {
  rows <- seq_len(length(times) / 2)
  keys_of <- function(values) dense_ranks(c(list(times), lapply(values, rep, 2)))
  values <- lapply(utils::head(columns, 50), function(column) dense_ranks(column(rows)))
  values <- Filter(function(own) count_pairs(keys_of(list(own))) >= 0.75 * count_pairs(times), values)
  values <- values[order(-vapply(values, max, 0))]
  previous <- rows
  for (count in rev(seq(0, length(values)))) {
    keys <- keys_of(values[seq_len(count)])
    stops <- setdiff(rows, previous[previous != rows])
    starts <- which(previous == rows)
    in_turn <- function(own) own + length(times) * as.double(data.table::rowid(own))
    found <- stops[match(in_turn(keys[length(rows) + starts]), in_turn(keys[stops]))]
    previous[starts] <- data.table::fcoalesce(found, starts)
  }
  previous
}

first_of_chains <- function(previous) {
  while (any(previous != previous[previous])) previous <- previous[previous]
  previous
}

# As find_copies(), with each unit made up of whole subjects. Subjects whose last rows are copies stay together too.
with_subjects <- function(copies, subjects) {
  if (is.null(subjects)) return(copies)
  rows <- seq_along(subjects)
  last <- length(rows) + 1L - match(subjects, rev(subjects))
  list(unit = (copies$unit %||% rows)[last], original = copies$original %||% rows)
}
