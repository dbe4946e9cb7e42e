#' Additive models
#'
#' `autoboost(interactions = k)` fits a model whose margin is a constant, plus a curve for each column, plus at most `k`
#' tables for pairs of columns. Those *terms* are the whole model: `coef()` lists them, `plot()` draws them, and
#' `predict(type = "terms")` gives each row's. `vignette("pricing", package = "histboost")` makes a rating table.
#'
#' It is also an ordinary model, with a round for the constant and one for each term. So it has SHAP values, intervals
#' and files as any other does, and [histboost_sql()] writes one lookup for each term. A slice of it, or a model that is
#' trained further, has only the trees.
#'
#' @section The terms:
#' A number's curve has up to 255 steps. A pair has up to 64 along each column, or 128 above 4,000 rows, and a factor in
#' it keeps that many of its commonest levels. A pair's steps are merged wherever they hardly differ, but thirty pairs
#' can still take several megabytes for each class. A lower `max_bin` gives shorter tables. A formula's term, such as
#' `log(x)`, counts as a column.
#'
#' Boosting shrinks effects towards zero, as a penalty would, and in a small or noisy table it shrinks them much. Each
#' term is then stretched, shrunk or smoothed as far as the held-out rows support, except for medians, quantiles and
#' robust losses. The effects are for prediction, and are not unbiased estimates such as [glm()] gives.
#'
#' Every term has a weighted mean of zero over the training rows. A pair holds only what its columns' curves cannot: its
#' mean is zero at each level or step of either. For a number with many steps, that mean is over a few neighbouring
#' steps, so that chance does not make the curve jagged.
#'
#' Missing values have an effect of their own, which a level with one row or none shares. If training had no such row,
#' that effect is zero.
#'
#' @section The pairs:
#' Each fold ranks the pairs by what they add to the curves, and its held-out rows show how many of them are real. The
#' model has only that many, which may be none, unless trees that may join any columns still predict better. That shows
#' interactions that are too weak to prove one by one, so the model then takes up to `k` pairs, of which some may be
#' noise.
#'
#' A wide table's pairs come from the 80 columns with the largest curves, or with several outputs from fewer. Pairs keep
#' to `interaction_constraints`. A column with a monotone constraint is in no pair, so its curve is all that it does.
#'
#' @section Limits:
#' A distribution's spread has curves but no pairs, and the cut points of ordered classes are constants.
#'
#' No feature is derived. A date has one curve, with no calendar or trend, so give its weekday or month as a column if
#' they matter. `text` and `max_trees` are errors. A sparse table is made dense.
#'
#' @section What the methods give:
#' `coef()` gives a list of the `(Intercept)` and a data frame for each term. A pair is named as `"a:b"`.
#'
#' | Column | Holds |
#' |---|---|
#' | One named for each of the term's own | A level, or the least value of a step. The last, `NA`, is for all others |
#' | `effect` | What the term adds to the margin. With several outputs, this and `sd` have a column for each |
#' | `sd` | The standard deviation of that effect between the folds, or `NA` if there was one fold |
#' | `share` | The share of the training rows' weight |
#'
#' Folds share most of their rows, so `sd` shows where an effect is unsteady, and is less than its standard error.
#'
#' `predict(type = "terms")` gives rows x terms, or rows x outputs x terms. With its attribute `constant`, and any
#' offset, they add up to the margins.
#'
#' `plot()` draws each curve with a band of one `sd`, and marks the column's deciles. A pair is a heat map, which is
#' grey where training had no rows. Choose terms by `features`, and a class or target by `output`.
#' @examples
#' model <- autoboost(mag ~ ., quakes, interactions = 1, effort = "quick", max_bin = 32, nthreads = 2)
#' model
#' head(coef(model)$depth)
#' predict(model, quakes[1:3, ], type = "terms")
#' plot(model)
#' @name additive_models
NULL

is_additive <- function(state) !is.null(state[["tables"]])

check_is_additive <- function(state) {
  if (is_additive(state)) return(state)
  fail(
    "{.code type = \"terms\"} is only for an additive model, from {.fn autoboost} with {.arg interactions}.",
    i = "A model that has been sliced or trained further no longer counts as one.",
    i = "For any model, {.code type = \"contrib\"} in {.fn predict} divides a margin among the columns."
  )
}

term_names <- function(state) {
  names <- shown_names(state$schema)
  make.unique(vapply(state$tables, function(term) paste(names[axis_features(term$axes)], collapse = ":"), ""))
}

named_terms <- function(state) stats::setNames(state$tables, term_names(state))

# The first round has one leaf for each output.
first_leaves <- function(state) state$forest$value[seq_along(state$start)]

# What is added to the terms and to any offset.
additive_constant <- function(state) {
  start <- if (isTRUE(state$needs_offset)) state[["intercept"]] %||% 0 else state$start
  stats::setNames(start + first_leaves(state), if (length(state$start) > 1) margin_names(state))
}

# Each term is one round, so its effect is the value of the leaf that a row reaches there.
predict_terms <- function(state, newdata, options) {
  check_is_additive(state)
  check_own_rounds(options)
  options[c("predleaf", "strict_shape", "avoid_transpose")] <- list(TRUE, TRUE, FALSE)
  leaves <- predict_rows(state, newdata, options)
  size <- dim(leaves)[1:3] # rows x rounds x outputs
  roots <- t(matrix(cumsum(c(1L, state$forest$size))[seq_along(state$forest$size)], size[[3]]))
  effects <- aperm(array(state$forest$value[leaves + rep(roots, each = size[[1]])], size), c(1, 3, 2))
  effects <- effects[, , -1, drop = FALSE]
  dimnames(effects) <- list(dimnames(leaves)[[1]], if (size[[3]] > 1) margin_names(state), term_names(state))
  structure(drop_single(effects, 2), constant = additive_constant(state))
}

additive_coefficients <- function(state) {
  c(list("(Intercept)" = additive_constant(state)), lapply(named_terms(state), term_frame, state))
}

term_frame <- function(term, state) {
  keys <- lapply(term$axes, axis_key, state$schema)
  lines <- rev(expand.grid(lapply(rev(keys), function(key) seq_along(key$cells)))) # the first column varies slowest
  by_line <- function(part) Map(function(key, at) key[[part]][at], keys, lines)
  rows <- place_in_table(term$axes, by_line("cells"))
  by_output <- function(table) {
    if (ncol(table) == 1) table[rows] else `colnames<-`(table[rows, , drop = FALSE], margin_names(state))
  }
  shares <- proportions(term$weights)[rows] * Reduce(`&`, by_line("is_first"))
  columns <- c(by_line("values"), list(by_output(term$effects), by_output(term$spreads), shares))
  names(columns) <- make.unique(c(shown_names(state$schema)[axis_features(term$axes)], "effect", "sd", "share"))
  new_frame(columns, length(rows))
}

is_logical_feature <- function(schema, f) identical(schema$types[f], "i")

# Whether an axis is of levels or logicals, which are listed one by one, and not of numbers.
is_of_levels <- function(axis, schema) {
  axis$is_categorical || schema$kinds[[axis$feature]] == "ordered" || is_logical_feature(schema, axis$feature)
}

# The lines that an axis has in a table for people: their `values`, of the column's own class, and their `cells`. They
# are levels, or else the lower bounds of numbers, and the last is for missing values. Ordered levels may share a cell,
# and then the lowest that training had `is_first`.
axis_key <- function(axis, schema) {
  f <- axis$feature
  labels <- if (is_logical_feature(schema, f)) c(FALSE, TRUE) else schema$levels[f][[1]]
  if (!is_of_levels(axis, schema)) {
    values <- as_kind_of(c(whole_bounds(axis), NA), schema, f)
    return(list(values = values, cells = c(seq_along(axis$values), 0L), is_first = rep(TRUE, length(values))))
  }
  codes <- c(if (axis$is_categorical) sort(axis$values) else seq_along(labels) - 1, NA)
  values <- labels[codes + 1]
  if (is.character(labels)) values <- factor(values, labels, ordered = !axis$is_categorical)
  cells <- cells_on(axis, codes)
  is_known <- is.na(codes) | codes >= min(axis[["range"]] %||% 0)
  list(values = values, cells = cells, is_first = is_known & !duplicated(replace(cells, !is_known, NA)))
}

# A bin starts a hair below its first value. That would read badly for integers, and as the day before for dates.
whole_bounds <- function(axis) {
  bounds <- axis$values
  ifelse(axis$is_whole & ceiling(bounds) == core_nominal(bounds), ceiling(bounds), bounds)
}

# Numbers as the core reads them from a column, in the class that the column had.
as_kind_of <- function(numbers, schema, f) {
  switch(schema$kinds[[f]],
    date = .Date(numbers),
    time = .POSIXct(numbers, data.table::fcoalesce(schema[["units"]][f] %||% NA_character_, "UTC")),
    duration = .difftime(numbers, "secs"),
    numbers
  )
}

# A line for print().
describe_terms <- function(state) {
  is_pair <- lengths(lapply(state$tables, `[[`, "axes")) == 2
  pairs <- toString(term_names(state)[is_pair], width = 200)
  counts <- cli::format_inline("Terms: {sum(!is_pair)} main effect{?s} and {cli::no(sum(is_pair))} pair{?s}")
  if (any(is_pair)) sprintf("%s (%s)", counts, pairs) else counts
}
