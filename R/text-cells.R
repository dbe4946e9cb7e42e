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
