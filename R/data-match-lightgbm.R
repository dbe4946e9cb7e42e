# A model that LightGBM trained reads data as LightGBM does. Its schema has `lightgbm`, a list that says by feature:
#   zero_is_missing     whether its zeros are missing values
#   has_number_labels   whether its labels stand for numbers or logicals, and so are matched by value
#   has_large_codes     whether its labels are LightGBM's own codes, which a matrix therefore holds
# It may also have `unplaced`: some of pandas' `labels`, the `features` that may have them, and whether each `is_used`.
# The labels are matched here. The core's Recoder rounds codes, and takes zeros as missing.

is_from_lightgbm <- function(schema) !is.null(schema[["lightgbm"]])

zero_missing_features <- function(schema) which(as.logical(schema[["lightgbm"]]$zero_is_missing))

# The names of some columns as the schema would have them. LightGBM writes a space in a name as an underscore.
names_for <- function(schema, names) {
  if (!is_from_lightgbm(schema) || is.null(names)) return(names)
  written <- gsub(" ", "_", names, fixed = TRUE)
  ifelse(names %in% schema$names | written %in% names, names, written)
}

# The table with any numbers in its `columns` that stand for labels matched to those. A data frame must have been
# through take_columns().
recode_for_lightgbm <- function(table, columns, schema, missing, arg) {
  is_number <- if (is_frame(table)) vapply(table$cells, is_number_like, NA) else TRUE
  is_declared <- (table$types[columns] %||% "") == "c" & schema$kinds == "factor" & !schema$lightgbm$has_large_codes
  read_labelled <- if (is_frame(table)) labelled_column else labelled_cells
  for (f in which(is_number & has_labels(schema$kinds) & !is_declared)) {
    convert <- function(values) read_labelled(without_missing(values, missing), schema, f, arg)
    table <- recode_columns(table, columns[[f]], convert)
  }
  if (!is.null(schema$lightgbm$unplaced)) table$is_recoded <- TRUE
  table
}

# The table with convert() applied to the values of some columns. It is copied only if they change, but is marked as
# `is_recoded` either way, so that a later table of the same form does not skip this.
recode_columns <- function(table, columns, convert) {
  table <- replace(host_table(table), "is_recoded", TRUE)
  if (is_frame(table)) {
    table$cells[columns] <- lapply(table$cells[columns], convert)
    return(table)
  }
  entries <- if (is_sparse(table)) entries_of(table$cells, columns)
  values <- if (is_sparse(table)) table$cells$values[entries] else c(table$cells[, columns])
  converted <- convert(values)
  if (identical(as.double(converted), as.double(values))) return(table)
  if (is_sparse(table)) table$cells$values[entries] <- converted else table$cells[, columns] <- converted
  table
}

entries_of <- function(lines, columns) {
  if (lines$by_row) return(which(lines$indices %in% (columns - 1L)))
  sequence(lines$starts[columns + 1] - lines$starts[columns], lines$starts[columns] + 1L)
}

without_missing <- function(values, missing) if (is.na(missing)) values else replace(values, values == missing, NA)

# LightGBM reads as zero any value that is no larger than this, which is 1e-35 in float32.
lightgbm_zero <- 1.0000000180025095e-35

large_code_places <- function(values, levels) match(trunc(as.double(values)), as.double(levels))

# A data frame's numbers for feature f, as a factor of the levels that they stand for. If its levels cannot be told by
# number, as when they are words, the column is left for check_kinds() to refuse.
labelled_column <- function(column, schema, f, arg) {
  levels <- schema$levels[[f]]
  as_factor <- function(places, labels) structure(places, levels = labels, class = "factor")
  if (schema$lightgbm$has_large_codes[[f]]) return(as_factor(large_code_places(column, levels), levels))
  if (inherits(column, "integer64")) return(text_to_factor(as.character(column)))
  known <- parse_numbers(levels)
  if (all(is.na(known)) || anyDuplicated(known, incomparables = NA)) return(column)
  values <- sort(unique(as.double(column)))
  labels <- data.table::fcoalesce(levels[match(values, known)], label_text(values))
  as_factor(match(labels, unique(labels))[match(as.double(column), values)], unique(labels))
}

# A matrix's cells for feature f, as its codes. As in LightGBM they must be codes already, which they would not be in a
# matrix that was made from a data frame.
labelled_cells <- function(values, schema, f, arg) {
  levels <- schema$levels[[f]]
  if (schema$lightgbm$has_large_codes[[f]]) return(large_code_places(values, levels) - 1L)
  labels <- intersect(setdiff(parse_numbers(levels), c(NA, seq_along(levels) - 1)), values)
  if (length(labels) > 0) {
    fail(
      "Column {.var {column_labels(schema, f)}} of {.arg {arg}} has {labels[[1]]}, which is a label of its categories in
       pandas, but a matrix must hold their codes.",
      i = "Give a data frame of the labels, or a matrix of codes from 0."
    )
  }
  values
}

# The `codes` of some labels, with those that were not found looked up by value: "4.0" is 4, and "True" is TRUE.
match_by_value <- function(codes, labels, levels) {
  key <- function(text) label_text(parse_numbers(text))
  lost <- which(codes < 0L)
  replace(codes, lost, match(key(labels[lost]), key(levels), 0L, incomparables = NA) - 1L)
}

# A matrix for such a model to go on training with. It takes the model's schema, with any new levels, so that its bins
# are those of the data as the model reads it.
read_as_lightgbm <- function(matrix, schema) {
  own <- matrix$schema
  if (!has_raw_values(matrix) || !is.null(matrix$own_schema)) return(check_binned_for_lightgbm(matrix, schema, "data"))
  if (own$width != schema$width) return(matrix) # for extend_schema() to refuse
  columns <- match_columns(own, schema, "data")
  for (f in which(schema$kinds == "factor" & has_labels(own$kinds[columns]))) {
    labels <- own$levels[[columns[[f]]]]
    schema$levels[[f]] <- c(schema$levels[[f]], labels[match_labels(labels, schema, f) < 0L])
  }
  matrix <- changed_copy(matrix, schema = schema, binned = NULL)
  matrix$info$feature_weights <- matrix$info[["feature_weights"]][columns]
  matrix
}

# Bins cannot be recoded, so they must have been made with zeros as the model takes them.
check_binned_for_lightgbm <- function(dataset, schema, arg) {
  zeros <- zero_missing_features(schema)
  is_alike <- length(zeros) == 0 || identical(dataset$missing, 0) && length(zeros) == schema$width
  if (is_alike && !any(schema$lightgbm$has_large_codes)) return(dataset)
  fail(
    "{.arg {arg}} was not binned as this model from LightGBM reads its zeros or categories.",
    i = "Make it with {.fn xgb.DMatrix}, which keeps the values."
  )
}
