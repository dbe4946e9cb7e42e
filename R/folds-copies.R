# Finds the rows of a table that are copies of one another, as after upsampling or a join. A model that is scored on
# copies of its training rows only has to remember them, so folds keep them together.
#
# Rows can also agree by nature, as the passengers of the Titanic do in class, sex and age. New rows will repeat those
# too, so they are dealt out like any others. Call the rows that have the same features *twins*. They are natural if:
#   - their columns' values are so common that chance alone would repeat them; or
#   - twins of about the same rarity often differ in their responses, which copies never do; or
#   - nearly every row has many twins, and they are told apart by a factor or two, as products are by their names.
# Natural twins can have been copied too, which shows in a response that they share more often than chance explains.

# Returns NULL if there are no copies and no subjects with several rows. Otherwise it has two numbers for each row: its
# `unit`, which a fold must hold out whole, and its `original`, which is the first row that it is a copy of, or itself.
find_copies <- function(state) with_subjects(if (!has_counts(state)) find_copied_rows(state), state$info[["subjects"]])

find_copied_rows <- function(state) {
  columns <- telling_columns(state)
  twins <- match_rows(columns, state$rows)
  size <- tabulate(twins)
  if (length(size) == state$rows || length(size) <= 20) return(NULL)
  response <- dense_ranks(as.data.frame(state$info[intersect(response_fields, names(state$info))]))
  same <- dense_ranks(list(twins, response))
  if (max(same) == state$rows) return(NULL)

  by_chance <- expected_twins(columns, twins)
  differ <- responses_differ(twins, response, same, by_chance)
  are_copies <- (!differ & by_chance < pmin(size, 5) - 1e-6 & !are_told_by_factors(columns, twins))[twins]
  are_repeats <- differ[twins] & has_repeated_response(twins, response, same) | is_upsampled(twins, response, same)
  rows <- seq_len(state$rows)
  original <- ifelse(are_copies | are_repeats, match(same, same), rows)
  if (any(original != rows)) list(unit = ifelse(are_copies, match(twins, twins), original), original = original)
}

# Whether each row has weight and is no copy of an earlier one that has.
are_originals <- function(dataset, copies) {
  rows <- rows_with_weight(dataset)
  if (!is.null(copies)) rows <- rows[!duplicated(copies$original[rows])]
  replace(logical(dataset$rows), rows, TRUE)
}

response_fields <- c("label", "label_lower_bound", "label_upper_bound", "entries")

dense_ranks <- function(columns) data.table::frankv(columns, ties.method = "dense")

# What tells one row from another: the features and the offset, but no identifier, which a copy may have been given
# afresh. Each is a function that gives its values in some rows, and has the `cells` and their `column` that it reads.
# A sparse table is one column, of a hash of each row.
telling_columns <- function(dataset) {
  table <- host_table(dataset$table)
  of_vector <- function(values) structure(function(rows) values[rows], cells = values, column = 1L)
  of_matrix <- function(values) {
    lapply(seq_len(NCOL(values)), function(j) structure(function(rows) values[rows, j], cells = values, column = j))
  }
  columns <- if (is_frame(table)) {
    cells <- ready_table(table)$cells
    # Free text is like a measurement: it is no identifier though every row has its own, and it seldom recurs by chance.
    for (f in text_features(dataset$schema)) cells[[f]] <- as.integer(cells[[f]]) + 0.5
    lapply(cells, of_vector)
  } else if (is_sparse(table)) {
    cells <- sparse_matrix(table)
    cells@x[!is.finite(cells@x)] <- -pi
    list(structure(of_vector(as.vector(cells %*% core_uniforms(table$width, 0))), sparse = cells))
  } else {
    of_matrix(table$cells)
  }
  columns <- Filter(function(column) !is_identifier(column, table$rows), columns)
  c(columns, if (has_offset(dataset)) of_matrix(as.matrix(dataset$info$base_margin)))
}

# A label that differs in every row; or a whole number that does, and is in order or has few gaps.
is_identifier <- function(column, count) {
  could_be <- function(values) {
    numbers <- unclass(values)
    !anyNA(values) && !anyDuplicated(numbers) && all(numbers == round(numbers)) && !inherits(values, "integer64")
  }
  if (!could_be(column(seq_len(min(count, 100))))) return(FALSE)
  values <- column(seq_len(count))
  could_be(values) && (is.factor(values) || !is.unsorted(values) || diff(range(as.double(values))) < 2 * count)
}

# Numbers the distinct rows from 1. The core first rules out nearly all those that no other matches.
match_rows <- function(columns, count) {
  cells <- lapply(columns, attr, "cells")
  rows <- from_core(core_rows_that_may_match(cells, vapply(columns, attr, 0L, "column"), count))
  twins <- rep(1L, length(rows))
  for (column in columns) {
    if (length(rows) == 0) break
    twins <- dense_ranks(list(twins, column(rows)))
    is_matched <- tabulate(twins)[twins] > 1
    rows <- rows[is_matched]
    twins <- twins[is_matched]
  }
  if (length(rows) == 0) seq_len(count) else dense_ranks(replace(seq_len(count), rows, count + twins))
}

# For each set of twins, how many rows would have its features if the columns were independent.
expected_twins <- function(columns, twins) {
  count <- length(twins)
  size <- tabulate(twins)
  firsts <- match(seq_along(size), twins)
  log_share <- function(column) {
    if (!is.null(attr(column, "sparse"))) return(log_sparse_shares(attr(column, "sparse"))[firsts])
    values <- column(seq_len(count))
    ranks <- dense_ranks(values)
    # A measurement is no likelier to recur for being in the set itself.
    own <- if (!is.factor(values) && max(ranks) > 32) size else 0
    log((tabulate(ranks)[ranks[firsts]] - own) / count)
  }
  signif(count * exp(Reduce(function(total, column) total + log_share(column), columns, 0)), 9)
}

# Columns that follow from others, as a product's brand does, make twins look rarer than they are.
are_told_by_factors <- function(columns, twins) {
  if (stats::median(tabulate(twins)) < 5) return(FALSE)
  firsts <- which(!duplicated(twins))
  factors <- Filter(is.factor, lapply(columns, function(column) column(firsts)))
  counts <- vapply(factors, function(values) length(unique(values)), 0)
  key <- utils::head(order(-counts), if (max(counts, 0) == length(firsts)) 1 else 2)
  length(key) > 0 && max(dense_ranks(factors[key])) == length(firsts) && length(twins) / prod(counts[key]) >= 4
}

# For each row of a sparse matrix, the log of the product of its values' shares of their columns.
log_sparse_shares <- function(cells) {
  filled <- diff(cells@p)
  column <- rep(seq_along(filled), filled)
  ranks <- dense_ranks(list(column, cells@x))
  if_zero <- log(pmax(nrow(cells) - filled, 1) / nrow(cells))
  cells@x <- log(tabulate(ranks)[ranks] / nrow(cells)) - if_zero[column]
  Matrix::rowSums(cells) + sum(if_zero)
}

# For each set of twins, whether those of about its rarity hold different responses at least a tenth as often as rows
# drawn at random would. Natural twins agree far more often than those, since their features tell of their response. If
# most rows have twins the whole table may have been copied, and then it takes a quarter. The sets are judged in up to
# four bands, since a table can have both common rows and copied rare ones.
responses_differ <- function(twins, response, same, by_chance) {
  size <- tabulate(twins)
  sets <- which(size > 1)
  is_mixed <- tabulate(twins[!duplicated(same)])[sets] > 1
  responses_by_count <- tabulate(tabulate(response))
  counts <- which(responses_by_count > 0)
  sizes <- unique(size[sets])
  all_alike <- vapply(sizes, function(m) sum(responses_by_count[counts] * (counts / length(twins))^m), 0)
  bands <- min(4, ceiling(length(sets) / 60))
  band <- ceiling(bands * data.table::frankv(by_chance[sets], ties.method = "max") / length(sets))
  total <- function(values) signif(stats::ave(size[sets] * values, band, FUN = sum), 9)
  least_share <- if (sum(size[sets]) > 0.6 * length(twins)) 1 / 4 else 1 / 10
  replace(size < 0, sets, total(is_mixed) >= least_share * total(1 - all_alike[match(size[sets], sizes)]))
}

# Whether each row is a copy among natural twins. That shows when most of the distinct rows occur more than once, with a
# response that too few other rows have for chance to explain it.
has_repeated_response <- function(twins, response, same) {
  repeats <- tabulate(same)
  share <- (tabulate(response)[response] - repeats[same]) / length(same)
  is_unlikely <- 4 * tabulate(twins)[twins] * share < repeats[same] - 1
  is_unlikely & stats::median(repeats) >= 2 & mean(is_unlikely) > 0.8
}

# Whether each row is of a class that has been upsampled. Such a class has few of the sets of twins, and yet repeats
# each far more often than the other classes do theirs, with hardly any that is single.
is_upsampled <- function(twins, response, same) {
  if (max(response) > 100) return(FALSE)
  repeats <- tabulate(same)
  class <- response[match(seq_along(repeats), same)]
  stands_out <- function(own) {
    sum(own) >= 10 && sum(own) < max(twins) / 2 && mean(repeats[own]) > 2 * mean(repeats[!own]) &&
      mean(repeats[own] == 1) < mean(repeats[!own] == 1) / 3
  }
  vapply(seq_len(max(response)), function(k) isTRUE(stands_out(class == k)), NA)[response]
}
