#' Read batches from files, a database or an Arrow dataset
#'
#' Each function returns an iterator that holds one batch at a time, for [xgb.QuantileDMatrix.from_iterator()],
#' [xgb.ExtMemDMatrix()] or `predict()`. Every column but the label is a feature. Nothing is read until the iterator is
#' used.
#'
#' @section Files:
#' Each file is a batch. A column has the kind that it would have if the files were one, so if it is text in one file,
#' another in which it holds only `007` and `12` keeps those spellings. Learning this takes one extra reading of the
#' files. Files that are read for `predict()`, or with a `ref`, take the kinds and time zones of the training data.
#' Empty text is missing, and when there is a label, rows with nothing in them are left out.
#'
#' The default reader takes UTF-8 text divided by commas, tabs, bars or semicolons (the last with decimal commas or
#' points), which may be compressed as `.gz`, `.bz2` or `.xz`. It passes over titles above the header, blank lines,
#' and spaces around a cell, even no-break ones. It leaves out closing rows of totals or averages, with a warning, and
#' stops at a row of the wrong length.
#'
#' | A column of | Is read as |
#' |---|---|
#' | `2024-01-31` or `2024/01/31` | dates |
#' | `2024-01-31 10:30`, perhaps with seconds and an offset such as `Z` or `+01:00` | date-times |
#' | `10:30`, `10:30:15` or `2:15 PM` | time differences, from midnight |
#' | any of those, or numbers, and some such as `n/a` or `NULL` | the same, with those cells missing and a warning |
#' | mostly dates or date-times, and some such as `2024-02-30` | the same, with those cells missing and a warning |
#' | mostly numbers, and some such as `<5` or `V58.6` | text, with a warning unless `kinds` names it |
#' | `1,234`, `5%` or `01/02/2024` | an error: give a `read` that says what they mean |
#'
#' @param paths The files, in the order to read them.
#' @param label The name of the column to learn, or several names for several targets, or `NULL` for prediction. Labels
#'   must be numbers or logicals, with none missing. Classes count from 0.
#' @param read A function from a path to a data frame. If it reads a column as numbers that must be text, it is called
#'   again with `colClasses`, provided that it takes that argument or `...`.
#' @param kinds What some columns are, by name, as in `c(code = "text", dose = "number")`. Each is `"number"`,
#'   `"text"`, `"date"`, `"datetime"` or `"duration"`. A cell of another kind is missing, with a warning.
#' @param tz The time zone of date-times that state none, one of [OlsonNames()]. By default it is that of the training
#'   data, or else UTC.
#' @return An [xgb.DataIter()].
#' @examples
#' paths <- tempfile(c("first", "second"), fileext = ".csv")
#' write.csv(iris[1:75, ], paths[[1]], row.names = FALSE)
#' write.csv(iris[76:150, ], paths[[2]], row.names = FALSE)
#' xgb.QuantileDMatrix.from_iterator(batches_from_files(paths, label = "Sepal.Length"))
#' unlink(paths)
#' @export
batches_from_files <- function(paths, label = NULL, read = data.table::fread, kinds = NULL, tz = NULL) {
  if (!is.character(paths) || length(paths) == 0 || anyNA(paths)) {
    fail("{.arg paths} must name one or more files, not {describe(paths)}.")
  }
  label <- check_label_columns(label)
  check_argument(read, "read", is.function(read), "a function")
  if (identical(read, data.table::fread)) read <- read_delimited
  # Absolute, since the working directory may change before they are read.
  paths <- normalizePath(vapply(paths, check_file, "", USE.NAMES = FALSE))
  wanted <- list(kinds = check_stated_kinds(kinds), zone = check_zone(tz), fields = label)

  next_batch <- function(env) {
    if (env$done == length(paths)) return(NULL)
    if (is.null(env$read) || !identical(env$schema, env$planned_for)) {
      env$read <- new_file_reader(paths, read, c(wanted, list(schema = env$schema)))
      env$planned_for <- env$schema
    }
    env$done <- env$done + 1L
    frame <- env$read(env$done)
    labelled_batch(if (is.null(label)) frame else drop_empty_rows(frame), label, file_label(paths[[env$done]]))
  }
  # with_iterator() sets `schema` in an environment of this class.
  state <- structure(rlang::env(done = 0L), class = "histboost_files")
  xgb.DataIter(state, f_next = next_batch, f_reset = function(env) env$done <- 0L)
}

# The schema's name for each kind that a user can state.
stated_kinds <- c(number = "number", text = "factor", date = "date", datetime = "time", duration = "duration")

check_stated_kinds <- function(kinds) {
  if (length(kinds) == 0) return(NULL)
  if (!rlang::is_named(kinds) || anyDuplicated(names(kinds)) > 0) {
    fail("{.arg kinds} must name each of its columns once, as in {.code c(code = \"text\")}.")
  }
  vapply(kinds, function(kind) stated_kinds[[check_choice(kind, "kinds", names(stated_kinds))]], "")
}

check_zone <- function(tz) {
  is_zone <- is.null(tz) || rlang::is_string(tz, OlsonNames())
  check_argument(tz, "tz", is_zone, "a time zone from {.fn OlsonNames}, such as {.val Europe/Paris}")
}

drop_empty_rows <- function(frame) {
  if (!all(vapply(frame, anyNA, NA))) return(frame)
  frame[rowSums(!is.na(frame)) > 0, , drop = FALSE]
}

# What the ready sources share: each reads data frames, in which the label is named by column.

check_label_columns <- function(label) {
  if (is.null(label)) return(NULL)
  are_names <- is.character(label) && length(label) > 0 && !anyNA(label) && !anyDuplicated(label)
  check_argument(label, "label", are_names, "NULL or the names of one or more distinct columns")
}

# `origin` is what to call the frame in messages.
labelled_batch <- function(frame, label, origin) {
  if (is.null(label)) return(structure(xgb.DataBatch(data = frame), origin = origin))
  check_has_label(frame, label, origin)
  targets <- lapply(label, function(name) field_values(frame[[name]], "label", name, origin))
  features <- list2DF(as.list(frame)[!names(frame) %in% label], nrow(frame))
  batch <- xgb.DataBatch(data = features, label = if (length(targets) == 1) targets[[1]] else do.call(cbind, targets))
  structure(batch, origin = origin)
}

check_has_label <- function(frame, label, origin) {
  absent <- setdiff(label, names(frame))
  if (length(absent) > 0) {
    fail("The label {.var {absent[[1]]}} is not in {origin}.", i = "It has {.var {names(frame)}}.")
  }
  repeated <- intersect(label, names(frame)[duplicated(names(frame))])
  if (length(repeated) > 0) fail("The label {.var {repeated[[1]]}} names more than one column of {origin}.")
}

# The numbers in the column called `name`, which is to be the label or some other `field`.
field_values <- function(column, field, name, origin) {
  if (anyNA(column)) {
    fail("The {field} {.var {name}} is missing in row {match(TRUE, is.na(column))} of {origin}.",
         i = "Fill it in, or leave out the row.")
  }
  if (is_number_like(column) || length(column) == 0) return(as.double(column))
  if (!is_text(column)) fail("The {field} {.var {name}} of {origin} must be numeric, not {describe(column)}.")
  text <- as.character(column)
  row <- match(FALSE, is_number_text(text), nomatch = 1L) # nolint: object_usage_linter. The message uses it.
  fail(
    "The {field} {.var {name}} must be numeric, but row {row} of {origin} has the text {.val {text[[row]]}}.",
    i = if (field == "label") {
      "Number the classes from 0, alike in every batch: in the data, in the query, or in {.arg read} with
       {.code match(x, classes) - 1}."
    }
  )
}
