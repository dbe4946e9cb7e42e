# The one place where data is matched to a schema: columns by name, and levels by label.

# A batch for the core, which reads the schema's features from the table in place.
as_batch <- function(table, schema, missing, arg, quiet = FALSE) {
  if (isTRUE(table$is_open)) table$width <- max(table$width, schema$width)
  columns <- match_columns(table, schema, arg)
  if (is_frame(table)) {
    table <- take_columns(table, columns)
    columns <- seq_along(columns)
  }
  imported <- is_imported(schema)
  if (imported) table <- cap_codes(table, columns, schema, missing)
  own <- schema_of(table)
  # A column with nothing in it has no kind to speak of: R reads one as logical. To XGBoost a matrix can hold codes.
  is_excused <- function(j) if (is_frame(table)) is_all_missing(table$cells[[j]]) else imported
  check_kinds(own, columns, schema, arg, is_excused)
  is_used <- function(j) if (quiet) FALSE else tabulate(table$cells[[j]], length(own$levels[[j]])) > 0
  list(
    cells = table$device$pointer %||% table$cells, rows = table$rows, width = table$width, missing = missing,
    absent_missing = imported, columns = table$device$columns[columns] %||% columns,
    codes = match_levels(own, columns, schema, is_used)
  )
}

# Where a binned matrix keeps each of the schema's features, and its code for each of the schema's levels.
match_binned <- function(own, schema, arg) {
  columns <- match_columns(own, schema, arg)
  check_kinds(own, columns, schema, arg, excused = function(j) FALSE)
  codes <- match_levels(own, columns, schema, is_used = function(j) TRUE)
  is_other <- is_categorical(own$kinds[columns]) != is_categorical(schema$kinds)
  for (f in which(lengths(codes) > 0)) {
    # An ordered factor's bins are ranges of its codes, so they serve only as they are.
    if (schema$kinds[[f]] == "ordered" && !identical(codes[[f]], seq_along(codes[[f]]) - 1L)) is_other[[f]] <- TRUE
    codes[[f]] <- match(seq(0L, max(codes[[f]], 0L)), codes[[f]], 0L) - 1L
  }
  if (any(is_other)) {
    fail(
      "{.var {column_labels(schema, which(is_other))}} of {.arg {arg}} was binned in another order than in training.",
      i = "Make the matrix with {.code ref} set to the training data."
    )
  }
  list(columns = columns, codes = codes)
}

# For each of the schema's features, the column of `own` that holds it.
match_columns <- function(own, schema, arg) {
  if (is.null(own$names) || is.null(schema$names) || identical(own$names, schema$names)) {
    if (own$width != schema$width) {
      fail(
        "{.arg {arg}} has {own$width} column{?s}, but the training data had {schema$width}.",
        i = "Columns are matched by position unless both have names."
      )
    }
    return(seq_len(schema$width))
  }
  columns <- match(schema$names, own$names)
  if (anyNA(columns)) fail("{.arg {arg}} lacks the column{?s} {.var {schema$names[is.na(columns)]}}.")
  repeated <- union(schema$names[duplicated(schema$names)], intersect(own$names[duplicated(own$names)], schema$names))
  if (length(repeated) > 0) {
    fail("The columns of {.arg {arg}} cannot be matched by name, since {.var {repeated}} {?is/are} not unique.")
  }
  columns
}

check_kinds <- function(own, columns, schema, arg, excused) {
  for (f in which(own$kinds[columns] != schema$kinds)) {
    given <- own$kinds[[columns[[f]]]]
    wanted <- schema$kinds[[f]]
    compatible <- switch(wanted, factor = c("ordered", "code"), ordered = "factor", code = "number")
    if (is_imported(schema) && wanted != "factor") next # its file does not say what the numbers stood for
    if (given %in% compatible || excused(columns[[f]])) next
    fail("Column {.var {column_labels(schema, f)}} of {.arg {arg}} is {kind_nouns[[given]]},
          but in the training data it is {kind_nouns[[wanted]]}.")
  }
}

# For each feature that `own` has as a factor, the schema's code for each of its levels, or -1.
match_levels <- function(own, columns, schema, is_used) {
  if (length(own$levels) == 0) return(list())
  codes <- vector("list", schema$width)
  for (f in which(has_labels(own$kinds[columns]))) {
    labels <- own$levels[[columns[[f]]]]
    is_by_place <- is_imported(schema) && !has_labels(schema$kinds[[f]])
    codes[[f]] <- if (is_by_place) codes_by_place(labels, schema, f) else match(labels, schema$levels[f][[1]], 0L) - 1L
    unseen <- if (any(codes[[f]] < 0L)) labels[codes[[f]] < 0L & is_used(columns[[f]])]
    if (length(unseen) > 0) {
      caution("Column {.var {column_labels(schema, f)}} has {length(unseen)} level{?s} not seen in training,
               which {?is/are} treated as missing: {.val {unseen}}.")
    }
  }
  codes
}
