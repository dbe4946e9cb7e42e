#' Read batches from files, a database or an Arrow dataset
#'
#' Each function returns an iterator that holds one batch at a time, for [xgb.QuantileDMatrix.from_iterator()],
#' [xgb.ExtMemDMatrix()] or `predict()`. Every column but the label is a feature. Nothing is read until the iterator is
#' used.
#'
#' @section Files:
#' Each file is a batch. A column has the kind that it would have if the files were one: it is text everywhere if it is
#' text anywhere, so a file in which it holds only `007` and `12` keeps those spellings. Learning this takes one extra
#' reading of the files, the first time that the iterator is used. Empty text is missing, and when there is a label,
#' rows with nothing in them are left out.
#'
#' The default reader takes UTF-8 text divided by commas, tabs, bars or semicolons (the last with decimal commas or
#' points), and passes over titles above the header and empty lines. It stops at a row of the wrong length, and at
#' numbers or dates that it could read only as text, such as `1,234`, `5%` or `01/02/2024`. For such files, give a
#' `read` that says what they mean.
#'
#' @param paths The files, in the order to read them.
#' @param label The name of the column to learn, or several names for several targets, or `NULL` for prediction. Labels
#'   must be numbers or logicals, with none missing. Classes count from 0.
#' @param read A function from a path to a data frame. If a column is text in one file and not in another, the latter
#'   is read with `colClasses` too, provided that the function takes that argument or `...`.
#' @return An [xgb.DataIter()].
#' @examples
#' paths <- tempfile(c("first", "second"), fileext = ".csv")
#' write.csv(iris[1:75, ], paths[[1]], row.names = FALSE)
#' write.csv(iris[76:150, ], paths[[2]], row.names = FALSE)
#' xgb.QuantileDMatrix.from_iterator(batches_from_files(paths, label = "Sepal.Length"))
#' unlink(paths)
#' @export
batches_from_files <- function(paths, label = NULL, read = data.table::fread) {
  if (!is.character(paths) || length(paths) == 0 || anyNA(paths)) {
    fail("{.arg paths} must name one or more files, not {describe(paths)}.")
  }
  label <- check_label_columns(label)
  if (!is.function(read)) fail("{.arg read} must be a function, not {describe(read)}.")
  if (identical(read, data.table::fread)) read <- read_delimited
  # Absolute, since the working directory may change before they are read.
  paths <- normalizePath(vapply(paths, check_file, "", USE.NAMES = FALSE))

  next_batch <- function(env) {
    env$plans <- env$plans %||% plan_files(paths, read)
    if (env$done == length(paths)) return(NULL)
    env$done <- env$done + 1L
    path <- paths[[env$done]]
    frame <- read_as_planned(path, read, env$plans[[env$done]])
    labelled_batch(if (is.null(label)) frame else drop_empty_rows(frame), label, cli::format_inline("{.file {path}}"))
  }
  xgb.DataIter(rlang::env(done = 0L), f_next = next_batch, f_reset = function(env) env$done <- 0L)
}

# For each file, the columns to read `as_text` and `as_time` so that it agrees with the others.
plan_files <- function(paths, read) {
  if (length(paths) == 1) return(list(NULL))
  by_file <- lapply(paths, function(path) vapply(read_frame(path, read), kind_as_read, ""))
  kinds <- unlist(by_file)
  kinds <- kinds[kinds != "blank"]
  by_column <- lapply(split(kinds, names(kinds)), unique)
  texts <- names(Filter(function(seen) "text" %in% seen, by_column))
  times <- names(Filter(function(seen) "time" %in% seen, by_column))
  numbers <- setdiff(names(Filter(function(seen) any(seen != "gaps"), by_column)), texts)
  plan <- function(own, path) {
    doubtful <- intersect(names(own)[own == "gaps"], numbers)
    if (length(doubtful) > 0) {
      fail(
        "Column {.var {doubtful[[1]]}} has numbers or dates elsewhere, but in {.file {path}} only text such as
         {.val n/a}.",
        i = "Leave missing cells empty, or give a {.arg read} that sets {.arg na.strings}."
      )
    }
    list(
      as_text = intersect(names(own)[!own %in% c("text", "gaps", "blank")], texts),
      as_time = setdiff(intersect(names(own)[own == "date"], times), texts)
    )
  }
  Map(plan, by_file, paths)
}

# As kind_of(), but with "blank" for nothing at all, "gaps" for only words that often mean missing, and "text".
kind_as_read <- function(column) {
  if (all(is.na(column))) return("blank")
  if (!is.character(column) && !is.factor(column)) return(kind_of(column))
  if (all(is_gap_text(setdiff(column, NA)))) "gaps" else "text"
}

read_as_planned <- function(path, read, plan) {
  frame <- if (length(plan$as_text) == 0) read_frame(path, read) else read_with_text(path, read, plan$as_text)
  for (name in plan$as_time) frame[[name]] <- .POSIXct(as.double(frame[[name]]) * 24 * 60 * 60, tz = "UTC")
  frame
}

# Converting afterwards would not do, since 007 has by then become 7.
read_with_text <- function(path, read, columns) {
  if (any(c("colClasses", "...") %in% names(formals(read)))) {
    frame <- read_frame(path, read, colClasses = rlang::rep_named(columns, "character"))
    columns <- columns[vapply(frame[columns], kind_as_read, "") != "text"]
    if (length(columns) == 0) return(frame)
  }
  fail(
    "Column {.var {columns[[1]]}} is text in some files, but not in {.file {path}}.",
    i = "Have {.arg read} give it the same type in every file, as {.arg colClasses} does for {.fn read.csv}."
  )
}

drop_empty_rows <- function(frame) {
  if (!all(vapply(frame, anyNA, NA))) return(frame)
  frame[rowSums(!is.na(frame)) > 0, , drop = FALSE]
}

# What the ready sources share: each reads data frames, in which the label is named by column.

check_label_columns <- function(label) {
  if (is.null(label)) return(NULL)
  if (!is.character(label) || length(label) == 0 || anyNA(label) || anyDuplicated(label) > 0) {
    fail("{.arg label} must be NULL or the names of one or more distinct columns, not {describe(label)}.")
  }
  label
}

# `origin` is what to call the frame in messages.
labelled_batch <- function(frame, label, origin) {
  if (is.null(label)) return(xgb.DataBatch(data = frame))
  check_has_label(frame, label, origin)
  targets <- lapply(label, function(name) field_values(frame[[name]], "label", name, origin))
  features <- list2DF(as.list(frame)[!names(frame) %in% label], nrow(frame))
  xgb.DataBatch(data = features, label = if (length(targets) == 1) targets[[1]] else do.call(cbind, targets))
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
  if (!is.character(column) && !is.factor(column)) {
    fail("The {field} {.var {name}} of {origin} must be numeric, not {describe(column)}.")
  }
  refuse_text_field(as.character(column), field, name, origin)
}

refuse_text_field <- function(text, field, name, origin, row = match(FALSE, is_number_text(text), nomatch = 1L)) {
  fail(
    "The {field} {.var {name}} must be numeric, but row {row} of {origin} has the text {.val {text[[row]]}}.",
    i = if (field == "label") {
      "Number the classes from 0, alike in every batch: in the data, in the query, or in {.arg read} with
       {.code match(x, classes) - 1}."
    }
  )
}
