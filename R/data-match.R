# The one place where data is matched to a schema: columns by name, and levels by label.

# A batch for the core, which reads the schema's features from the table in place.
# A source of many batches keeps an `index` of the levels. Data that `is_training` has the rare levels that its model
# leaves out, which is no cause for a warning.
as_batch <- function(table, schema, missing, arg, quiet = FALSE, index = NULL, is_training = FALSE) {
  if (isTRUE(table$is_open)) table$width <- max(table$width, schema$width)
  columns <- match_columns(table, schema, arg)
  cells <- if (is_frame(table)) table$cells[columns]
  if (is_frame(table)) {
    if (!quiet) warn_of_doubtful_codes(cells, schema, arg)
    table <- conform_columns(take_columns(table, columns), schema, quiet)
    columns <- seq_along(columns)
    schema <- place_labels(schema, vapply(table$cells, is.factor, NA), arg)
  }
  if (has_number_rules(schema)) table <- host_table(table)
  if (is_from_lightgbm(schema)) table <- recode_for_lightgbm(table, columns, schema, missing, arg)
  own <- schema_of(table)
  # A column with nothing in it has no kind to speak of: R reads one as logical.
  # To XGBoost and LightGBM a matrix can hold codes.
  takes_codes <- is_imported(schema) || is_from_lightgbm(schema)
  is_excused <- function(j) if (is_frame(table)) is_all_missing(table$cells[[j]]) else takes_codes
  check_kinds(own, columns, schema, arg, is_excused, quiet)
  silent <- if (quiet) columns else if (is_training) columns[which(!vapply(schema[["data_codes"]], is.null, NA))]
  is_used <- function(j) if (j %in% silent) FALSE else tabulate(table$cells[[j]], length(own$levels[[j]])) > 0
  list(
    cells = table$device$pointer %||% table$cells, rows = table$rows, width = table$width, missing = missing,
    columns = table$device$columns[columns] %||% columns, codes = match_levels(own, columns, schema, is_used, index),
    is_recoded = isTRUE(table$is_recoded), texts = texts_for_core(cells, schema)
  )
}

# Whether the core's Recoder may have to change the numbers in a table for a model from XGBoost or LightGBM.
has_number_rules <- function(schema) {
  if (!is_from_lightgbm(schema)) return(!all(is.na(schema[["last_codes"]])))
  any(is_categorical(schema$kinds), schema$lightgbm$zero_is_missing)
}

# A data frame that has a column for each feature, with those converted that the core could not read in place.
conform_columns <- function(table, schema, quiet) {
  units <- number_units(schema)
  has_na_level <- if (anyNA(schema$levels, recursive = TRUE)) vapply(schema$levels, anyNA, NA) else FALSE
  is_timed <- schema$kinds %in% c("date", "time", "duration")
  for (f in which(has_na_level | is_timed | !is.na(units %||% NA))) {
    conform <- conformer(table$cells[[f]], schema, f, quiet)
    if (is.null(conform)) next
    table <- host_table(table)
    table$cells[[f]] <- conform(table$cells[[f]])
  }
  table
}

# The function that converts a column for feature f, or NULL if there is no need or no way.
conformer <- function(column, schema, f, quiet) {
  kind <- schema$kinds[[f]]
  unit <- schema[["units"]][f] %||% NA
  if (has_labels(kind)) {
    if (is_all_missing(column) || is.factor(column) && anyNA(column)) with_na_level
  } else if (kind == "number") {
    if (inherits(column, "units") && unit_of(column) != unit) function(column) in_unit(column, unit)
  } else if (is.factor(column)) {
    function(column) times_from_text(column, kind, if (is.na(unit)) "UTC" else unit, column_labels(schema, f), quiet)
  }
}

with_na_level <- function(column) {
  labels <- union(levels(column), NA_character_)
  codes <- if (is.factor(column)) match(levels(column), labels)[unclass(column)] else rep(NA_integer_, length(column))
  structure(replace(codes, is.na(codes), match(NA, labels)), levels = labels, class = "factor")
}

# A column that cannot be converted is left for check_kinds() to refuse.
in_unit <- function(column, unit) {
  tryCatch(units::set_units(column, unit, mode = "standard"), error = function(fault) column)
}

# So is one of numbers, or of dates such as 01/02/2024.
times_from_text <- function(column, kind, zone, name, quiet) {
  column <- empty_to_missing(column)
  values <- parse_cells(column, kind, zone)
  if (is_all_missing(values) && all(is_styled(levels(column)))) return(column)
  if (!quiet) warn_of_unread(column, values, name, kind)
  values
}

# Whether any later columns of the same types, classes and levels can be read as these are, with no conversion.
is_matched_by_form <- function(columns, schema) {
  special <- !are_plain_numbers(columns)
  kinds <- rep("number", length(columns))
  kinds[special] <- vapply(columns[special], function(one) if (is.character(one)) "factor" else kind_of(one), "")
  kinds[schema$kinds == "text" & vapply(columns, is.character, NA)] <- "text"
  is_converted <- function(column) inherits(column, names(column_converters)) || !is.null(attr(column, "units"))
  # A column of another kind may have been let through for having no values, or have been text that was parsed.
  is_unsure <- function(j) is_all_missing(columns[[j]]) || has_labels(kinds[[j]]) && !is_imported(schema)
  others <- which(kinds != schema$kinds & !(has_labels(kinds) & has_labels(schema$kinds)))
  is.null(number_units(schema)) &&
    !any(vapply(columns[special], is_converted, NA), vapply(others, is_unsure, NA), has_doubtful_codes(columns, schema))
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
  lacks_level <- function(f) anyNA(schema$levels[[f]]) && !anyNA(own$levels[columns[[f]]][[1]])
  for (f in Filter(lacks_level, seq_along(schema$levels))) {
    caution(
      "Column {.var {column_labels(schema, f)}} has NA as a level in the training data, but in the bins of {.arg {arg}}
       any NA is missing.",
      i = "Make the matrix with {.code ref} set to the training data, or use {.fn addNA}."
    )
  }
  list(columns = columns, codes = codes)
}

# For each of the schema's features, the column of `own` that holds it.
match_columns <- function(own, schema, arg) {
  own$names <- names_for(schema, own$names)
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

# The same for a user's matrix or data frame.
places_of_features <- function(schema, data, arg) {
  match_columns(list(names = colnames(data), width = ncol(data)), schema, arg)
}

# Whether a column of the kind that is `given` may serve where the schema has the kind that is `wanted`.
can_stand_for <- function(given, wanted, schema) {
  if (is_imported(schema) && wanted != "factor") return(TRUE) # its file does not say what the numbers stood for
  others <- list(factor = c("ordered", "code"), ordered = "factor", code = "number", text = c("factor", "ordered"))
  given %in% c(wanted, others[[wanted]])
}

check_kinds <- function(own, columns, schema, arg, excused, quiet = FALSE) {
  for (f in which(own$kinds[columns] != schema$kinds)) {
    given <- own$kinds[[columns[[f]]]]
    wanted <- schema$kinds[[f]]
    has_other_codes <- given == "code" && has_lost_levels(schema, f)
    if (can_stand_for(given, wanted, schema) && !has_other_codes || excused(columns[[f]])) next
    fail("Column {.var {column_labels(schema, f)}} of {.arg {arg}} is {kind_nouns[[given]]},
          but in the training data it is {kind_nouns[[wanted]]}.")
  }
  check_units(number_units(own)[columns], schema, arg, function(f) excused(columns[[f]]), quiet)
}

check_units <- function(given, schema, arg, excused, quiet) {
  wanted <- number_units(schema)
  if (is.null(c(given, wanted)) || is_imported(schema)) return(invisible())
  given <- rep_len(given %||% NA_character_, schema$width)
  wanted <- rep_len(wanted %||% NA_character_, schema$width)
  for (f in which(xor(is.na(given), is.na(wanted)) | given != wanted)) {
    if (!excused(f)) report_units(c(given[[f]], wanted[[f]]), column_labels(schema, f), arg, quiet)
  }
}

# Plain numbers may well be in the right unit, but nothing shows it. An unknown class is only compared with another.
report_units <- function(units, column, arg, quiet) {
  said <- ifelse(is.na(units), "has no unit", c("is in {units[[1]]}", "is in {units[[2]]}"))
  message <- sprintf("Column {.var {column}} of {.arg {arg}} %s, but in the training data it %s.", said[[1]], said[[2]])
  if (!anyNA(units)) fail(message)
  if (!quiet && !any(startsWith(units, "<"), na.rm = TRUE)) caution(message)
}

# For each feature that `own` has as a factor, the schema's code for each of its levels, or -1.
match_levels <- function(own, columns, schema, is_used, index = NULL) {
  if (length(own$levels) == 0) return(list())
  codes <- vector("list", schema$width)
  codes[text_features(schema)] <- list(integer()) # so that its cells are missing, and only its texts are read
  for (f in which(has_labels(own$kinds[columns]) & schema$kinds != "text")) {
    labels <- own$levels[[columns[[f]]]]
    is_by_place <- is_imported(schema) && !has_labels(schema$kinds[[f]])
    codes[[f]] <- if (is_by_place) codes_by_place(labels, schema, f) else match_labels(labels, schema, f, index)
    # To a schema that does not have NA as a level, it is simply missing.
    unseen <- if (any(codes[[f]] < 0L)) labels[codes[[f]] < 0L & !is.na(labels) & is_used(columns[[f]])]
    if (length(unseen) > 0) caution_of_unseen(unseen, schema, f)
    if (f %in% zero_missing_features(schema)) codes[[f]][codes[[f]] == 0L] <- -1L
  }
  codes
}

# This is an everyday warning, and cli would take longer to format it than the trees take for thousands of rows.
caution_of_unseen <- function(labels, schema, f) {
  has_lost <- has_lost_levels(schema, f)
  if (has_lost && all(is.na(schema$levels[[f]]))) return(invisible()) # it is an identifier, whose values are all new
  count <- length(labels)
  shown <- encodeString(elide(if (count > 6) labels[c(1:4, count)] else labels, 100), quote = '"')
  caution_as_it_is(sprintf(
    "Column `%s` has %d %s not seen in training%s, which %s treated as missing: %s.",
    encodeString(elide(column_labels(schema, f), 100)), count, if (count == 1) "level" else "levels",
    strrep(", or seen only once", has_lost), if (count == 1) "is" else "are",
    toString(append(shown, if (count > 6) "...", 4))
  ))
}

# The code of each label among a feature's levels, or -1.
match_labels <- function(labels, schema, f, index = NULL) {
  levels <- schema$levels[f][[1]]
  codes <- find_levels(index, f, labels, levels) - 1L
  codes[is.na(codes)] <- -1L
  if (isTRUE(schema[["lightgbm"]]$has_number_labels[f])) return(match_by_value(codes, labels, levels))
  if (!is_imported(schema) || all(codes >= 0L)) return(codes)
  # A file has an integer in full, where R's label for it may be 1e+05.
  short <- which(codes < 0L & grepl("^-?[0-9.]+e[+][0-9]+$", labels))
  codes[short] <- match(sprintf("%.0f", as.double(labels[short])), levels, 0L) - 1L
  # U+FFFD stands for each character that a file has lost from the end of a label.
  stems <- sub("\ufffd+$", "", levels)
  fits <- function(k) startsWith(labels, stems[k]) & nchar(labels, allowNA = TRUE) == nchar(levels[k])
  if (length(labels) == length(levels) && isTRUE(all(fits(seq_along(levels))))) return(seq_along(levels) - 1L)
  for (k in which(stems != levels & nzchar(stems))) {
    candidates <- which(codes < 0L & fits(k))
    if (length(candidates) == 1) codes[[candidates]] <- k - 1L
  }
  codes
}
