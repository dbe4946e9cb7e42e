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
