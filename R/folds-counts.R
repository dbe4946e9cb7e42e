# Folds for a contingency table, whose rows are cells and whose weights are counts. Call the features of a cell its
# *pattern*. A fold that held out one cell would learn that its response never occurs with that pattern. One that held
# out whole patterns could learn little from a table that has few. So folds hold out some of the cases in every cell.
#
# The table is not expanded to a row for each case. Its cases are dealt at random into some smaller tables of the same
# cells, the *slices*, and folds hold out whole slices.

# Up to this many patterns are too few to be held out whole.
few_patterns <- 20

# Returns a task whose rows are the cells of all the slices, or else the task as it is. Weights that are no counts, such
# as the chances of each class, have only their patterns kept together. So have rows whose patterns will not recur, such
# as matched pairs or households with a survey's weights. Folds that the user describes are left alone.
with_counts_dealt <- function(task) {
  dataset <- task$matrix$state
  if (!are_random(task$rows$folds) || !is.null(dataset$info[["subjects"]])) return(task)
  outcomes <- if (isTRUE(task$rows$are_shares)) counted_outcomes(dataset, task$rows$is_quasi)
  if (!is.null(outcomes)) return(in_slices(task, outcomes, labels = rep(c(1, 0), each = dataset$rows)))
  patterns <- table_patterns(dataset, task$response)
  if (is.null(patterns)) return(task)
  counts <- whole_counts(dataset$info$weight, patterns)
  can_deal <- !is.null(counts) && (do_patterns_recur(dataset, max(patterns)) || has_single_cases(counts, patterns))
  if (can_deal) return(in_slices(task, counts))
  replace(task, "matrix", list(with_row_fields(task$matrix, subjects = as.double(patterns))))
}

are_random <- function(folds) length(folds) < 2 && !are_listed(folds) && !identical(folds, "time")

# `counts` has one for each of the task's rows. Or it has several runs of those, with new `labels`. A count that
# is not whole is dealt as the nearest number of equal cases.
in_slices <- function(task, counts, labels = task$matrix$state$info$label) {
  cases <- pmax(round(counts), counts > 0)
  pieces <- deal_counts(cases, min(max(5000 %/% length(counts), 12), 120))
  rows <- (pieces$cell - 1L) %% nrow(task$matrix) + 1L
  task$rows <- keep_rows(task$rows, rows)
  task$rows$omitted <- structure(list(cells = rows, earlier = task$rows$omitted), class = "histboost_cells")
  task$matrix <- with_row_fields(
    task$matrix[rows, ], label = take_rows(labels, pieces$cell),
    weight = pieces$count * (counts / pmax(cases, 1))[pieces$cell], subjects = as.double(pieces$slice)
  )
  task$matrix$state$has_counts <- TRUE
  task
}

# The rows' successes and then their failures, if they are a table too short for whole rows to be held out; or NULL. The
# rows of a longer one are held out whole, which also allows for any variation between them beyond the binomial's.
#
# In a short one, that variation would be learnt by heart. So its counts are divided by their dispersion, as in
# quasi-likelihood. If the family `is_quasi` and no two rows show how much that is, rows are held out whole if they can.
counted_outcomes <- function(dataset, is_quasi) {
  trials <- dataset$info[["weight"]]
  if (is.null(trials) || dataset$rows > 50 || !do_patterns_recur(dataset, dataset$rows)) return(NULL)
  counts <- c(dataset$info$label, 1 - dataset$info$label) * trials
  if (any(abs(counts - round(counts)) > 1e-9 * trials)) return(NULL)
  dispersion <- dispersion_in_patterns(dataset, if (is_quasi) 0.5 else 0.99)
  if (all(is.null(dispersion), is_quasi, dataset$rows > few_patterns)) return(NULL)
  round(counts) / (dispersion %||% 1)
}

# How many times the binomial's variance there is among the shares of rows that have one pattern, or NULL if no two do.
# It is 1 unless Pearson's test shows more, with this `confidence`.
dispersion_in_patterns <- function(dataset, confidence) {
  rows <- rows_with_weight(dataset)
  patterns <- dense_ranks(match_rows(telling_columns(dataset), dataset$rows)[rows])
  trials <- dataset$info$weight[rows]
  shares <- c(dataset$info$label)[rows]
  pooled <- (rowsum(trials * shares, patterns) / rowsum(trials, patterns))[patterns]
  is_mixed <- pooled > 0 & pooled < 1
  freedom <- sum(duplicated(patterns[is_mixed]))
  if (freedom == 0) return(NULL)
  statistic <- sum((trials * (shares - pooled)^2 / (pooled * (1 - pooled)))[is_mixed])
  if (statistic > stats::qchisq(confidence, freedom)) max(signif(statistic / freedom, 3), 1) else 1
}

# Whether new cases are likely to have the same patterns as these, of which there are `count`. They are if the patterns
# fill a good part of the grid of all the columns' values. A measurement can take any value, and so has no grid.
do_patterns_recur <- function(dataset, count) {
  places_in <- function(column) {
    values <- unclass(unique(column(seq_len(dataset$rows))))
    is_measured <- is.double(values) && is.null(attr(column, "sparse")) && any(values != round(values), na.rm = TRUE)
    if (is_measured && length(values) > few_patterns) Inf else length(values)
  }
  count <= few_patterns || prod(vapply(telling_columns(dataset), places_in, 0)) <= 20 * count
}

# Whether the weights count some common patterns and then a long tail of single cases, as when a measurement is mostly
# zero. Such a table fills no grid. A survey's weights are seldom 1, and those that balance classes have few values.
has_single_cases <- function(weights, patterns) {
  is_lone <- tabulate(patterns)[patterns] == 1
  has_tail <- mean(is_lone & weights == 1) > 0.2 && stats::weighted.mean(!is_lone, weights) > 0.1
  has_tail && all(weights == round(weights)) && length(unique(weights)) > 5
}

has_counts <- function(dataset) isTRUE(dataset[["has_counts"]])

# What such a matrix needs of every model. To sample its rows would add far more noise than to sample its cases.
count_needs <- function(dataset) if (has_counts(dataset)) list(subsample = 1)

# A number for each row's pattern, or NULL unless the rows are the cells of a table. In a table most rows share their
# pattern, unless it has a long tail, but never their response too. If some of its columns are not among the features,
# each pattern has every class equally often instead.
table_patterns <- function(dataset, response) {
  has_classes <- !is.null(response$levels)
  if (length(unique(dataset$info[["weight"]])) < 2 || !has_classes && response$kind != "number") return(NULL)
  patterns <- match_rows(telling_columns(dataset), dataset$rows)
  sizes <- tabulate(patterns)
  if (!any(mean(sizes[patterns] > 1) > 0.5, has_single_cases(dataset$info$weight, patterns))) return(NULL)
  labels <- dense_ranks(c(dataset$info$label))
  cells <- dense_ranks(list(patterns, labels))
  are_distinct <- max(cells) == dataset$rows && !may_differ_by_chance(sizes, labels, has_classes)
  are_even <- has_classes && mean(tabulate(cells)[cells] * max(labels) == sizes[patterns]) > 0.8
  if (are_distinct || are_even) patterns
}

# Single cases of patterns with these `sizes` may all have different `labels`, if those are numbers or a few of many
# classes. That is unlikely if many pairs of them would be expected to agree.
may_differ_by_chance <- function(sizes, labels, are_classes) {
  agreements <- sum(choose(sizes, 2)) * sum(choose(tabulate(labels), 2)) / choose(length(labels), 2)
  if (are_classes) agreements <= 5 && mean(sizes) <= max(labels) / 2 else agreements <= 10
}

# Shares do not tell how many cases there were. If the patterns are too few to be held out, the shares are taken to be
# nearly exact. Otherwise this gives NULL, as it does if each pattern has one weight, which is then a subject's own.
whole_counts <- function(weights, patterns) {
  are_whole <- all(weights == round(weights))
  if (max(patterns) <= few_patterns) return(if (are_whole) weights else round(1e6 * weights / sum(weights)))
  if (are_whole && max(dense_ranks(list(patterns, weights))) > max(patterns)) weights
}

# The `cell`, `slice` and `count` of each piece that has any cases. A cell with none keeps one empty piece. Within a
# slice they are shuffled, since a score's error may be found from runs of the rows.
deal_counts <- function(counts, slices) {
  left <- counts
  pieces <- lapply(seq_len(slices), function(slice) {
    taken <- stats::qbinom(core_uniforms(length(counts), slice), left, 1 / (slices - slice + 1))
    left <<- left - taken
    cells <- which(taken > 0 | counts == 0 & seq_along(counts) %% slices == slice - 1)
    cells <- cells[order(core_uniforms(length(cells), slices + slice))]
    list(cell = cells, slice = rep(slice, length(cells)), count = taken[cells])
  })
  as.list(data.table::rbindlist(pieces))
}

# For the numbers of some of a task's rows, those of the rows that it had before any counts were dealt.
undealt_rows <- function(task, rows) {
  if (has_counts(task$matrix$state)) sort(unique(task$rows$omitted$cells[rows])) else rows
}

# A cell's held-out margins are the mean of its pieces'.
#' @export
napredict.histboost_cells <- function(omit, x, ...) {
  is_held <- !is.na(x[, 1])
  margins <- matrix(NA_real_, max(omit$cells), ncol(x))
  margins[sort(unique(omit$cells[is_held])), ] <- mean_by_row(x[is_held, , drop = FALSE], omit$cells[is_held])
  stats::napredict(omit$earlier, margins)
}
