# What is known of rows besides their features: a list of double vectors and matrices, without the fields not given.

row_info <- function(rows, ...) {
  given <- Filter(Negate(is.null), list(...))
  Map(function(values, field) check_row_field(values, field, rows), given, names(given))
}

check_row_field <- function(values, field, rows) {
  if (is.data.frame(values) && all(vapply(values, is_number_like, NA))) values <- as.matrix(values)
  if (!is_number_like(values)) {
    fail(
      "{.arg {field}} must be numeric, not {describe(values)}.",
      i = if (is.factor(values)) "Classes count from 0: use {.code as.integer(x) - 1}."
    )
  }
  columns <- count_field_columns(values, field, rows)
  # Always a copy, since data.table can reorder a column in place, under a matrix that has borrowed it.
  values <- as.double(values) + 0
  check_field_values(values, field, rows)
  if (columns > 1) dim(values) <- c(rows, columns)
  values
}

is_number_like <- function(x) is.numeric(x) || is.logical(x)

count_field_columns <- function(values, field, rows) {
  # XGBoost also takes the base margins of several outputs as one long vector, by row, which is too easy to misread.
  if (NROW(values) != rows || length(dim(values)) > 2 || NCOL(values) == 0 || field == "weight" && NCOL(values) > 1) {
    given <- if (is.array(values)) paste("is", paste(dim(values), collapse = " x ")) else paste("has", length(values))
    fail("{.arg {field}} must have a value for each of the {rows} row{?s}, but it {given}.")
  }
  NCOL(values)
}

check_field_values <- function(values, field, rows) {
  least <- if (field == "weight") 0 else -.Machine$double.xmax
  if (length(values) == 0 || isTRUE(min(values) >= least && max(values) < Inf)) return(invisible())
  bad <- match(FALSE, is.finite(values) & values >= least)
  fail("{.arg {field}} must be finite{if (least == 0) ' and not negative' else ''},
        but row {as.integer((bad - 1) %% rows + 1)} has {values[[bad]]}.")
}
