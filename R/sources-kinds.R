# Decides the kind of each column of some files, and reads each file by those kinds.
#
# A reader such as fread() types a column by one file alone, and one odd cell turns it to text. So every file is first
# surveyed. A column's kind is then the one that the user stated, or else the one that it had in training, or else the
# one that it would have if the files were one.

# Returns a function that reads the i-th file as a data frame. `wanted` is a list of any of:
#   kinds    the stated kinds, by column
#   zone     the stated time zone
#   schema   that of the model or matrix that the rows are for
#   fields   the names or numbers of the columns that are not features
new_file_reader <- function(paths, read, wanted, ...) {
  is_text_file <- identical(read, read_delimited)
  frame <- NULL
  surveys <- lapply(paths, function(path) {
    frame <<- NULL # so that it can be collected before the next is read
    frame <<- read_frame(path, read, ...)
    totals <- attr(frame, "totals")
    if (!is.null(totals)) caution("{.file {path}} ends in totals or averages, so is read up to row {totals - 1}.")
    survey_file(frame, path, wanted, is_text_file)
  })
  plans <- plan_files(data.table::rbindlist(surveys, idcol = "file"), paths, wanted)
  has_warned <- logical(length(paths))

  function(i) {
    plan <- plans[[i]]
    # Converting afterwards would not do: 007 has by then become 7, and a time with no zone has been put in UTC.
    as_text <- which(plan$kind == "factor" & !plan$read_as %in% c("text", "blank") |
                       is_text_file & plan$kind == "time" & plan$read_as == "time" & plan$zone != "UTC")
    own <- if (length(paths) == 1 && length(as_text) == 0) frame
    frame <<- NULL
    own <- own %||% read_with_text(paths[[i]], read, plan$name[as_text], as_text, ...)
    own <- in_source(function() file_label(paths[[i]]), convert_columns(own, plan, quiet = has_warned[[i]]))
    has_warned[[i]] <<- TRUE
    own
  }
}

# A row for each column, with the kind and zone that are `known` for it, if any, and what survey_cells() finds.
survey_file <- function(frame, path, wanted, is_text_file) {
  names <- names(frame) %||% character(length(frame))
  is_feature <- !(if (is.character(wanted$fields)) names else seq_along(frame)) %in% wanted$fields
  features <- schema_features(names, is_feature, wanted$schema)
  stated <- as.character(wanted$kinds)[match(names, names(wanted$kinds))]
  trained <- as.character(kinds_to_read(wanted$schema))[features]
  known <- data.table::fcoalesce(stated, trained)
  zones <- wanted$zone %||% data.table::fcoalesce(as.character(wanted$schema[["units"]])[features], "UTC")
  is_used <- is_feature & (is.null(wanted$schema) | !is.na(features))

  survey <- function(j) {
    found <- survey_cells(frame[[j]], known[[j]], is_text_file, attr(frame, "decimal") %||% ".")
    is_foreign <- is.na(stated[[j]]) && trained[[j]] %in% "number" && found$words > 0 && found$values == 0
    if (is_used[[j]] && (found$is_styled || is_foreign)) refuse_cell(names[[j]], found, trained[[j]])
    found
  }
  found <- naming_file(path, data.table::rbindlist(lapply(seq_along(frame), survey)))
  c(list(name = names, key = make.unique(names), known = known, zone = rep_len(zones, length(names))),
    list(is_used = is_used), found)
}

# For each column, the schema's feature that it holds, or NA. As in match_columns(), places count if names cannot.
schema_features <- function(names, is_feature, schema) {
  features <- match(make.unique(names_for(schema, names)), make.unique(as.character(schema$names)))
  is_unnamed <- is.null(schema$names) || has_made_up_names(names) && !all(schema$names %in% names)
  if (is_unnamed && isTRUE(sum(is_feature) == schema$width)) features[is_feature] <- seq_len(schema$width)
  replace(features, !is_feature, NA)
}

# A model from XGBoost does not say what its numbers stood for.
kinds_to_read <- function(schema) {
  kinds <- replace(schema$kinds, schema$kinds %in% c("ordered", "text"), "factor")
  kinds[schema[["lightgbm"]]$unplaced$features] <- "code" # which may be labels or numbers
  replace(kinds, kinds == "code" | is_imported(schema) & kinds != "factor", NA)
}

# What one file has in a column:
#   read_as                        "blank", "text", or the kind that the reader gave it
#   number, date, time, duration   how many cells are of each kind, and `values`, their sum
#   words                          how many are other text, apart from gaps such as n/a
#   is_numeric                     whether it looks more like numbers or dates than like categories
#   is_styled                      whether it has only numbers or dates, but some are written in a way that is not read
#   row, cell                      the first of the words, if any
survey_cells <- function(column, known, is_text_file, decimal) {
  found <- list(
    read_as = "blank", number = 0, date = 0, time = 0, duration = 0, values = 0, words = 0, is_numeric = FALSE,
    is_styled = FALSE, row = NA_integer_, cell = NA_character_
  )
  if (!is.atomic(column) || is_all_missing(column)) return(found)
  if (!is_text(column)) {
    found$read_as <- kind_of(convert_class(column))
    found[c(found$read_as, "values")] <- as.double(sum(!is.na(column)))
    return(replace(found, "is_numeric", !is.logical(column)))
  }
  found$read_as <- "text"
  if (known %in% "factor") return(found)
  cells <- setdiff(as.character(unique(column)), NA)
  counts <- as.double(tabulate(match(column, cells), length(cells)))
  text <- trimws(cells)
  # The text that another reader returns is taken to be meant as text.
  kinds <- cell_kinds(text, decimal, is_text_file || !is.na(known), known %in% "number")
  for (kind in parsed_kinds) found[[kind]] <- sum(counts[kinds == kind])
  is_word <- kinds == "word"
  found$values <- sum(counts[kinds %in% parsed_kinds])
  found$words <- sum(counts[is_word])
  if (is_text_file) found[c("is_numeric", "is_styled")] <- judge_text(text, kinds, counts)
  if (!any(is_word)) return(found)
  cell <- cells[is_word][[match(FALSE, is_number_text(text[is_word]), 1L)]]
  replace(found, c("row", "cell"), list(match(cell, column), cell))
}

# For each cell one of parsed_kinds, "gap" or "word".
cell_kinds <- function(text, decimal, may_parse, must_be_number) {
  kinds <- ifelse(is_gap_text(text), "gap", "word")
  if (!may_parse) return(kinds)
  # Unless they must be numbers, true and false are left as text, as are identifiers too long for a double.
  is_number <- !is.na(parse_numbers(text, decimal))
  kinds[is_number & (must_be_number | is.na(as.logical(text)) & !is_code_number(text, "[0-9]{19}"))] <- "number"
  timed <- grep("^[0-9]+[-/.:][0-9]+([-/.:]|$| ?[APap])", text)
  timed <- timed[!is_number[timed]]
  if (length(timed) == 0) return(kinds)
  is_time <- !is.na(parse_times(text[timed]))
  kinds[timed[is_time]] <- ifelse(grepl(":", text[timed[is_time]], fixed = TRUE), "time", "date")
  kinds[timed[!is.na(parse_clock_times(text[timed]))]] <- "duration"
  replace(kinds, is_doubtful_gap(text) & any(kinds[timed] != "word"), "gap")
}

is_code_number <- function(text, start) grepl(paste0("^", start, "[0-9]*$"), text)

# Whether a column of text `is_numeric` and whether it `is_styled`.
judge_text <- function(text, kinds, counts) {
  words <- text[kinds == "word"]
  is_like <- kinds %in% parsed_kinds
  is_like[kinds == "word"] <- resembles_value(words)
  is_like <- (is_like & !is_code_number(text, "(0[0-9]|[0-9]{19})"))[kinds != "gap"]
  counts <- counts[kinds != "gap"]
  odd <- words[!is_number_text(words)]
  list(
    isTRUE(mean(is_like) > 0.5 || sum(counts[is_like]) > sum(counts) / 2),
    length(odd) > 0 && all(is_styled(odd) | is_doubtful_gap(odd)) && any(is_like) && !"duration" %in% kinds
  )
}

refuse_cell <- function(name, found, trained) {
  fail(
    if (is.na(trained)) {
      "Column {.var {name}} seems to hold numbers or dates, but row {found$row} has {.val {found$cell}}."
    } else {
      "Column {.var {name}} is {kind_nouns[[trained]]} in the training data, but row {found$row} has the text
       {.val {found$cell}}."
    },
    i = "Write numbers plainly and dates as 2024-01-31, and leave missing cells empty. Or give {.fn batches_from_files}
         a {.arg read} of your own, or {.arg kinds} if the column is text."
  )
}

# The surveys of each file's columns, with the `kind` that all the files settle on.
plan_files <- function(surveys, paths, wanted) {
  data.table::setDF(surveys)
  absent <- setdiff(names(wanted$kinds), surveys$name)
  if (length(absent) > 0) fail("{.arg kinds} names {.var {absent}}, which no file has.")
  surveys$kind <- surveys$known
  open <- which(is.na(surveys$known))
  columns <- split(open, surveys$key[open])
  settle <- function(rows) settle_kind(lapply(surveys, `[`, rows), paths)
  surveys$kind[unlist(columns)] <- rep(vapply(columns, settle, ""), lengths(columns))
  split(surveys, factor(surveys$file, seq_along(paths)))
}

# The kind of a column, from its survey in each file. NA leaves it as each file has it.
settle_kind <- function(found, paths) {
  total <- vapply(found[c(parsed_kinds, "values", "words")], sum, 0)
  dated <- total[["date"]] + total[["time"]]
  # A date is hardly ever a category, so a few odd cells among dates are missing. Numbers among words may be codes.
  is_dated <- dated > (total[["values"]] + total[["words"]]) / 2 && !"number" %in% found$read_as
  if (is_dated) return(if (total[["time"]] > 0) "time" else "date")
  if (!"text" %in% found$read_as) return(NA_character_)
  seen <- parsed_kinds[total[parsed_kinds] > 0]
  if (total[["words"]] == 0 && length(seen) == 1) return(seen)
  if (any(found$is_numeric & found$is_used)) warn_of_text(found, paths)
  "factor"
}

warn_of_text <- function(found, paths) {
  odd <- match(TRUE, found$words > 0)
  caution(
    "Column {.var {found$name[[1]]}} seems to hold numbers or dates, but is read as text, and so as categories.",
    x = if (is.na(odd)) {
      "It has a mixture of numbers, dates or clock times, in {.file {paths[found$file[found$values > 0]]}}."
    } else {
      "Row {found$row[[odd]]} of {.file {paths[[found$file[[odd]]]]}} has {.val {found$cell[[odd]]}}."
    },
    i = "Say what it is with {.arg kinds} in {.fn batches_from_files}. Cells of another kind are then missing."
  )
}

# Reads a file with some columns as text. The default reader is told their places, since names may repeat.
read_with_text <- function(path, read, names, places, ...) {
  if (length(places) == 0) return(read_frame(path, read, ...))
  if (identical(read, read_delimited)) return(read_frame(path, read, colClasses = list(character = places), ...))
  if (any(c("colClasses", "...") %in% names(formals(read)))) {
    frame <- read_frame(path, read, colClasses = rlang::rep_named(names, "character"))
    names <- names[!vapply(frame[names], is_text, NA)]
    if (length(names) == 0) return(frame)
  }
  fail(
    "Column {.var {names[[1]]}} is text in some files, in training or in {.arg kinds}, but not in {.file {path}}.",
    i = "Have {.arg read} give it the same type in every file, as {.arg colClasses} does for {.fn read.csv}."
  )
}

convert_columns <- function(frame, plan, quiet) {
  if (length(frame) != nrow(plan)) fail("The file has changed since it was first read.")
  decimal <- attr(frame, "decimal") %||% "."
  columns <- lapply(frame, identity)
  for (j in which(plan$kind %in% parsed_kinds & plan$read_as != "blank")) {
    column <- columns[[j]]
    kind <- plan$kind[[j]]
    if (!is_text(column) && plan$read_as[[j]] == kind) next
    if (!is_text(column)) column <- as_text_of(column, kind, plan$name[[j]])
    columns[[j]] <- parse_cells(column, kind, plan$zone[[j]], decimal)
    if (plan$is_used[[j]] && !quiet) warn_of_unread(column, columns[[j]], plan$name[[j]], kind)
  }
  list2DF(columns, nrow(frame))
}

# A date can stand for its midnight, and a midnight for its date. No other kind stands for another.
as_text_of <- function(column, kind, name) {
  if (kind == "time" && inherits(column, "Date")) return(format(column))
  if (kind == "date" && inherits(column, "POSIXct")) {
    text <- format(column, "%Y-%m-%d %H:%M:%S")
    if (all(endsWith(text, " 00:00:00"), na.rm = TRUE)) return(text)
  }
  fail("Column {.var {name}} is {kind_nouns[[kind_of(column)]]}, but in other files, in training or in {.arg kinds} it
        is {kind_nouns[[kind]]}.")
}
