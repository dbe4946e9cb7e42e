# The arguments that histboost() shares with glm(): `offset`, `subset` and `na.action`.

# The rows to learn from, as formula_rows() gives them. `extras` has the arguments that are looked for in the data.
# Each row keeps its place among the `given_count` rows of the whole table, in `numbers`.
read_rows <- function(given, extras, na_action) {
  rows <- with_numbers(if (has_formula(given)) formula_rows(given, extras) else table_rows(given, extras))
  rows$folds <- folds_from_text(unpack_resamples(rows$folds, rows$given_count))
  if (!is.null(rows$subset)) rows <- keep_rows(rows, subset_rows(rows$subset, rows$given_count, rows$row_names))
  if (!is.null(na_action)) rows <- apply_na_action(rows, na_action)
  complete_rows(rows)
}

with_numbers <- function(rows) c(rows, list(numbers = seq_len(NROW(rows$x)), given_count = NROW(rows$x)))

table_rows <- function(given, extras) {
  if (!all(c("x", "y") %in% names(given))) fail("Give a formula, or a table {.arg x} and a response {.arg y}.")
  with_offset(c(given[c("x", "y")], list(row_names = rownames(given$x)), lapply(extras, rlang::eval_tidy)))
}

# An offset that is only a vector is a base margin with an intercept beside it. Prediction must be given it again.
with_offset <- function(rows) {
  if (is.null(rows[["offset"]])) return(rows)
  rows$fits_intercept <- is.null(rows$base_margin) || isTRUE(rows$fits_intercept)
  rows$base_margin <- add_margins(read_row_field(rows$offset, "offset", NROW(rows$x)), rows$base_margin)
  replace(rows, "has_offset", TRUE)
}

subset_rows <- function(subset, count, names) {
  if (is.character(subset)) subset <- match(subset, names)
  are_rows <- is.numeric(subset) && all(abs(subset) %in% 0:count) && (all(subset >= 0) || all(subset <= 0))
  if (!are_rows && !(is.logical(subset) && length(subset) %in% c(1, count))) {
    fail("{.arg subset} must be a logical for each of the {count} row{?s}, or row numbers or names.")
  }
  kept <- if (are_rows) seq_len(count)[subset] else which(rep_len(subset, count))
  if (length(kept) == 0) fail("{.arg subset} leaves no rows.")
  kept
}

row_parts <- function(rows) {
  fields <- c(
    "x", "y", "weights", "base_margin", "own_margin", "strata", "stratum", "has_stratum", "inputs", "numbers", "id",
    if (!rlang::is_bare_list(rows$folds)) "folds"
  )
  count <- NROW(rows$x)
  fields[vapply(fields, function(field) NROW(rows[[field]]) == count, NA, USE.NAMES = FALSE)]
}

keep_rows <- function(rows, kept) {
  # Listed folds number the rows as they were given. A number that is no row stays, to be refused.
  renumber <- function(at) if (is.numeric(at)) c(which(kept %in% at), setdiff(at, seq_len(NROW(rows$x)))) else at
  if (rlang::is_bare_list(rows$folds)) rows$folds <- rapply(rows$folds, renumber, how = "replace")
  for (field in row_parts(rows)) rows[[field]] <- take_rows(rows[[field]], kept)
  if (is.factor(rows$y)) rows$y <- droplevels(rows$y)
  rows
}

# The function is given a data frame of the features, response, weights, offset and strata, as in model.frame().
apply_na_action <- function(rows, na_action) {
  if (rlang::is_string(na_action)) na_action <- get0(na_action, globalenv(), mode = "function", ifnotfound = na_action)
  check_function(na_action, "na.action")
  if (!is.null(rows[["formula"]])) rows$formula$omits_missing <- omits_missing(na_action)
  others <- scored_parts(rows)
  features <- if (is.data.frame(rows$x)) as.list(rows$x) else list(x = rows$x)
  if (inherits(rows$x, "Matrix")) features <- list(x = Matrix::rowSums(rows$x))
  frame <- new_frame(c(features, stats::setNames(rows[others], sprintf("(%s)", others))), NROW(rows$x))
  blame <- function(fault) fail("{.arg na.action} failed.", parent = fault)
  frame <- withCallingHandlers(na_action(frame), error = blame)
  rows <- keep_rows(rows, as.integer(rownames(frame)))
  if (is.data.frame(rows$x)) rows$x <- frame[seq_along(features)] # which it may have filled in
  replace(rows, "omitted", list(attr(frame, "na.action")))
}

scored_parts <- function(rows) intersect(c("y", "weights", "base_margin", "has_stratum"), row_parts(rows))

# If so, other tables also lose their rows that cannot be scored.
omits_missing <- function(na_action) identical(na_action, stats::na.omit) || identical(na_action, stats::na.exclude)

# The rows of a table that a model is scored on, in the form that its training rows took.
rows_to_score <- function(rows, response, formula) {
  rows <- with_numbers(c(rows, list(formula = formula)))
  if (isTRUE(formula$omits_missing)) {
    rows <- keep_rows(rows, which(do.call(stats::complete.cases, lapply(unname(rows[scored_parts(rows)]), unclass))))
  }
  rows <- complete_rows(rows)
  if (is.null(response)) return(rows)
  if (link_of(response$objective) == "logit" && response$kind != "targets") rows <- counts_as_shares(rows)
  without_certain_rows(rows, response)
}

# A row must have all that it is scored by, unless it has no weight: the rate for no exposure is 0 / 0.
complete_rows <- function(rows) {
  parts <- row_parts(rows)
  if (all(is.numeric(rows$weights), is.atomic(rows$y), c("y", "weights") %in% parts) && anyNA(rows$y)) {
    rows <- drop_idle_rows(rows, which(rows$weights == 0 & !stats::complete.cases(unclass(rows$y))), NA)
  }
  if (!is.null(rows[["formula"]]) && is.atomic(rows$y)) {
    # lm() would drop such rows, so its users need to be told.
    hint <- "Leave out the rows that have no response, as {.code subset = !is.na({rows$formula$response})} does."
    check_given(rows, "y", "The response {.code {rows$formula$response}}", hint)
  }
  names <- c(weights = "`weights`", base_margin = if (isTRUE(rows$has_offset)) "The offset" else "`base_margin`")
  hint <- "To leave out such rows, fit with {.code na.action = na.omit}."
  for (field in among(names(names), parts)) {
    if (is_number_like(rows[[field]])) check_given(rows, field, names[[field]], hint)
  }
  if ("folds" %in% parts && anyNA(rows$folds)) {
    fail("{.arg folds} is missing in row {rows$numbers[is.na(rows$folds)][[1]]}.")
  }
  rows
}

check_given <- function(rows, field, subject, hint) {
  if (!anyNA(rows[[field]])) return(invisible())
  fail(paste(subject, "is missing in row {rows$numbers[!stats::complete.cases(unclass(rows[[field]]))][1]}."), i = hint)
}

# An infinite offset settles a row's prediction. If its response agrees, as when no exposure has no claims, its loss is
# 0 under any model, so it is left out. If not, no model can fit it.
without_certain_rows <- function(rows, response) {
  offset <- rows$base_margin
  if (!is.numeric(offset) || length(offset) != NROW(rows$x) || !any(is.infinite(offset))) return(rows)
  label <- c(response_info(rows$y, response, length(offset), "eval_set")[["label"]], NA)[seq_along(offset)]
  agrees <- switch(if (is_cox(response$objective)) "cox" else link_of(response$objective),
    cox = offset < 0 & label < 0, log = offset < 0 & label == 0, logit = label == (offset > 0), FALSE
  )
  is_idle <- agrees %in% TRUE | (rows$weights %||% 1) == 0
  for (row in utils::head(which(is.infinite(offset) & !is_idle), 1)) {
    fail(
      "The {if (isTRUE(rows$has_offset)) 'offset' else '`base_margin`'} is {offset[[row]]} in row
       {rows$numbers[[row]]}, so no model can give that row's response.",
      i = "Only a row with no events can have no exposure. Correct the row, or leave it out."
    )
  }
  drop_idle_rows(rows, which(is.infinite(offset)), offset[is.infinite(offset)])
}

# Leaves out rows that have nothing to teach. Held-out predictions still have a place for them, with these `margins`.
drop_idle_rows <- function(rows, idle, margins) {
  if (length(idle) == 0) return(rows)
  omitted <- list(rows = unname(idle), margins = unname(margins), earlier = rows$omitted)
  rows$omitted <- structure(omitted, class = "histboost_idle")
  keep_rows(rows, seq_len(NROW(rows$x))[-idle])
}

#' @export
napredict.histboost_idle <- function(omit, x, ...) {
  margins <- matrix(NA_real_, nrow(x) + length(omit$rows), ncol(x))
  margins[omit$rows, ] <- omit$margins
  margins[-omit$rows, ] <- x
  stats::napredict(omit$earlier, margins)
}
