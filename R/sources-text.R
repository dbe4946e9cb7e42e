# From a file to a data frame, whole and as it was meant, or else an error that names the file.

read_frame <- function(path, read, ...) {
  check_file(path)
  naming_file(path, {
    result <- hold_warnings(read(path, ...))
    for (raised in Filter(Negate(is_about_last_fread), result$warnings)) {
      if (is_from_fread(raised)) fail("{conditionMessage(raised)}") else warning(raised)
    }
    if (!is.data.frame(result$value)) fail("{.arg read} must return a data frame, not {describe(result$value)}.")
    list2DF(lapply(result$value, empty_to_missing), nrow(result$value))
  })
}

# fread() only warns when it drops rows or shifts columns.
is_from_fread <- function(condition) "fread" %in% all.names(conditionCall(condition)[[1]])

# It also warns if its last call ended in an error or an interrupt, which says nothing of this file.
is_about_last_fread <- function(condition) {
  text <- "Previous fread() session was not cleaned up properly. Cleaned up ok at the beginning of this fread() call.\n"
  startsWith(conditionMessage(condition), trimws(gettext(text, domain = "data.table")))
}

empty_to_missing <- function(column) {
  if (is.character(column)) column[!nzchar(column)] <- NA
  if (is.factor(column) && "" %in% levels(column)) levels(column)[levels(column) == ""] <- NA
  column
}

# `...` is for fread().
read_delimited <- function(path, ..., delimiter = NULL) {
  # Even as `file`, fread() would take such a path for the data itself.
  if (grepl("[\r\n]", path)) fail("Its name has a line break in it.", i = "Rename it.")
  layout <- find_layout(path, delimiter)
  frame <- data.table::fread(
    file = path, sep = layout$delimiter, dec = layout$decimal, skip = layout$skip, blank.lines.skip = layout$width > 1,
    na.strings = c("", "NA"), integer64 = "double", encoding = "UTF-8", data.table = FALSE, showProgress = FALSE, ...
  )
  check_utf8(names(frame))
  for (j in which(vapply(frame, is.character, NA))) check_truly_text(frame[[j]], names(frame)[[j]])
  drop_trailing_blank(frame)
}

# A delimiter at the end of every line makes an empty column, for which fread() makes up a name.
drop_trailing_blank <- function(frame) {
  last <- length(frame)
  is_made_up <- names(frame) == paste0("V", seq_len(last))
  if (is_made_up[[last]] && !all(is_made_up) && all(is.na(frame[[last]]))) frame[[last]] <- NULL
  frame
}

check_utf8 <- function(text) {
  if (!all(validUTF8(text))) fail("It is not text in UTF-8.", i = "Save it as {.val CSV UTF-8}.")
  text
}

# How a text file is laid out: its delimiter, its decimal mark, and where its table starts.

# fread() would find the layout itself, but it takes a title for the header if a spreadsheet has padded it, and drops
# without a word the rows above a change of width in its first 100 lines.
find_layout <- function(path, delimiter) {
  lines <- check_utf8(readLines(path, n = 200, warn = FALSE, encoding = "UTF-8", skipNul = TRUE))
  lines <- sub("^\ufeff", "", lines)
  if (!any(grepl("\\S", lines))) fail("It is empty.")
  delimiter <- delimiter %||% likeliest_delimiter(lines)
  rows <- split_rows(lines, delimiter)

  widths <- lengths(rows$cells)
  filled <- vapply(rows$cells, function(cells) sum(nzchar(cells)), 0)
  has_number <- vapply(rows$cells, function(cells) any(is_number_text(chartr(",", ".", cells))), NA)
  is_title <- filled <= max(filled) / 2 & !has_number
  first <- match(FALSE, is_title, nomatch = 1L)
  uneven <- match(TRUE, seq_along(widths) > first & widths != widths[[first]])
  if (!is.na(uneven)) {
    fail("Line {rows$line[[uneven]]} has {widths[[uneven]]} cell{?s}, but line {rows$line[[first]]} has
          {widths[[first]]}.")
  }

  # With semicolons the mark is a comma, unless the numbers show otherwise.
  uses <- function(mark) any(grepl(sprintf("^[-+]?[0-9]*[%s][0-9]+([eE][-+]?[0-9]+)?$", mark), unlist(rows$cells)))
  decimal <- if (delimiter == ";" && (uses(",") || !uses("."))) "," else "."
  list(delimiter = delimiter, decimal = decimal, skip = rows$line[[first]] - 1, width = widths[[first]])
}

# The one that divides the most lines alike. The comma loses ties, since it may be a decimal mark.
likeliest_delimiter <- function(lines) {
  delimiters <- c("\t", ";", "|", ",")
  lines <- without_quoted_text(lines)$text
  count <- function(delimiter) nchar(lines) - nchar(gsub(delimiter, "", lines, fixed = TRUE))
  agreement <- vapply(delimiters, function(delimiter) max(tabulate(count(delimiter))), 0)
  if (max(agreement) == 0) "," else delimiters[[which.max(agreement)]]
}

# The `cells` of each row that is not an empty line, and the `line` on which it starts.
split_rows <- function(lines, delimiter) {
  rows <- without_quoted_text(lines)
  kept <- grepl("\\S", rows$text)
  cells <- strsplit(paste0(rows$text[kept], delimiter), delimiter, fixed = TRUE)
  list(cells = lapply(cells, trimws), line = rows$line[kept])
}

# Gives the `text` of each row, with nothing left inside quotes that could divide it, and its first `line`.
without_quoted_text <- function(lines) {
  text <- paste0(lines, "\n", collapse = "")
  # A quote opens only at the start of a cell, and the last may not close within these lines.
  quoted <- gregexpr("(?<![^\n\t;|, ])\"(?:[^\"]++|\"\")*+(?:\"|\\z)", text, perl = TRUE)
  is_cut_short <- any(grepl("\n$", regmatches(text, quoted)[[1]]))
  regmatches(text, quoted) <- lapply(regmatches(text, quoted), function(cells) {
    chartr("\n\t;|,", "\r___.", gsub("\"", "", cells, fixed = TRUE))
  })
  rows <- strsplit(text, "\n", fixed = TRUE)[[1]]
  if (is_cut_short && length(rows) > 1) rows <- rows[-length(rows)]
  spans <- 1 + nchar(gsub("[^\r]", "", rows))
  list(text = rows, line = cumsum(spans) - spans + 1)
}

# What the text in a cell seems to be.

is_number_text <- function(text) grepl("^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$", text)

is_gap_text <- function(text) tolower(text) %in% c("na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", ".")

# One cell that fread() cannot parse turns a column of numbers or dates to text, which would be learnt as categories.
check_truly_text <- function(column, name) {
  values <- setdiff(check_utf8(unique(column)), c(NA, ""))
  is_number <- is_number_text(values)
  is_plain <- is_number | grepl("^[0-9]{4}-[0-9]{2}-[0-9]{2}", values)
  is_gap <- is_gap_text(values)
  if (all(is_plain) || all(is_gap)) return(invisible())
  is_styled <- grepl(styled_number, values, perl = TRUE) | grepl(styled_date, values, perl = TRUE)
  # Whole numbers among words may well be codes, but fractions are hardly ever.
  is_measurement <- mean(is_number) > 0.5 && any(grepl(".", values[is_number], fixed = TRUE))
  if (!is_measurement && !all(is_plain | is_gap | is_styled)) return(invisible())
  refuse_cell(column, name, row = match(values[!is_plain][[1]], column))
}

refuse_cell <- function(column, name, row) {
  fail(
    "Column {.var {name}} seems to hold numbers or dates, but row {row} has {.val {column[[row]]}}.",
    i = "Write numbers plainly and dates as 2024-01-31, and leave missing cells empty. Or read the file with a function
         of your own, which {.fn batches_from_files} takes as {.arg read}."
  )
}

# Such as 1,234.5, 1 234,5, $5, 5% and (5).
styled_number <- paste0(
  "^[-+(\u2212]?[$\u00a3\u20ac]?\\h?-?",
  "([0-9]{1,3}([,.'\u2019\\h][0-9]{3})+|[0-9]+)([.,][0-9]+)?([eE][-+]?[0-9]+)?",
  "\\h?[-%\u20ac)]?$"
)

# Such as 01/02/2024, 1.2.2024 10:30 and 1-Feb-24.
styled_date <- paste0(
  "^([0-9]{1,4}/[0-9]{1,2}/[0-9]{1,4}|[0-9]{1,2}[-.][0-9]{1,2}[-.][0-9]{4}|",
  "[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})( [0-9:]+( [AP]M)?)?$"
)
