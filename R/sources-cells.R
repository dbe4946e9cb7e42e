# What the text in a cell stands for. Each parser gives NA for text that it cannot read.

# The values of a column of text, as one of the schema's kinds.
parse_cells <- function(column, kind, zone = "UTC", decimal = ".") {
  text <- unique(column)
  plain <- trimws(iconv(as.character(text), "latin1", "ASCII")) # no parser reads other bytes, which may be invalid
  values <- switch(kind,
    number = parse_numbers(plain, decimal), date = parse_dates(plain), time = parse_times(plain, zone),
    duration = parse_clock_times(plain)
  )
  values[match(column, text)]
}

parsed_kinds <- c("number", "date", "time", "duration")

is_number_text <- function(text) grepl("^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$", text)

parse_numbers <- function(text, decimal = ".") {
  if (decimal == ",") text <- chartr(",.", ".,", text)
  values <- as.double(as.logical(text))
  is_number <- is_number_text(text) | grepl("^[-+]?inf(inity)?$", text, ignore.case = TRUE)
  replace(values, is_number, as.double(text[is_number]))
}

# Hours, minutes, seconds, and AM or PM.
clock_pattern <- "([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:[.][0-9]+)?))? ?([AP]M)?"

# A year, a month and a day; then perhaps a clock time; then perhaps the sign, hours and minutes of an offset from UTC.
time_pattern <- paste0(
  "([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2})(?:[T ]+(", gsub("\\((?!\\?)", "(?:", clock_pattern, perl = TRUE), ")",
  " ?(Z|UTC|GMT|([-+])([0-9]{2}):?([0-5][0-9])?)?)?"
)

# A matrix with a column for each group of the pattern. Text that does not match has a row of NA.
capture_groups <- function(text, pattern) {
  found <- regexpr(paste0("^", pattern, "$"), text, perl = TRUE, ignore.case = TRUE)
  starts <- attr(found, "capture.start")
  text[which(found < 0)] <- NA
  array(substring(text, starts, starts + attr(found, "capture.length") - 1), dim(starts))
}

number_or_zero <- function(text) as.double(sub("^$", "0", text))

# As the time since midnight. Hours may pass 24, as those of a duration do.
parse_clock_times <- function(text) {
  parts <- capture_groups(text, clock_pattern)
  hours <- as.double(parts[, 1])
  half <- match(toupper(parts[, 4]), c("AM", "PM"))
  hours <- ifelse(is.na(half), hours, ifelse(hours <= 12, hours %% 12 + 12 * (half - 1), NA))
  .difftime(3600 * hours + 60 * as.double(parts[, 2]) + number_or_zero(parts[, 3]), "secs")
}

seconds_in_day <- 24 * 60 * 60

# `zone` is that of the times that do not state an offset.
parse_times <- function(text, zone = "UTC") {
  parts <- capture_groups(text, time_pattern)
  clock <- as.double(parse_clock_times(sub("^$", "0:00", parts[, 2])))
  clock[which(clock > seconds_in_day)] <- NA
  seconds <- as.double(as.Date(chartr("/.", "--", parts[, 1]), "%Y-%m-%d")) * seconds_in_day + clock
  offset <- ifelse(parts[, 4] == "-", -1, 1) * (3600 * number_or_zero(parts[, 5]) + 60 * number_or_zero(parts[, 6]))
  is_local <- parts[, 3] %in% ""
  seconds[is_local] <- from_wall_clock(seconds[is_local], zone)
  .POSIXct(seconds - offset, zone)
}

# The instants at which clocks in `zone` show what those in UTC do at `seconds`.
from_wall_clock <- function(seconds, zone) {
  if (zone == "UTC" || length(seconds) == 0) return(seconds)
  at <- as.POSIXlt(.POSIXct(seconds, "UTC"))
  as.double(ISOdatetime(at$year + 1900, at$mon + 1, at$mday, at$hour, at$min, 0, zone)) + at$sec
}

# Spreadsheets often write a date as its midnight.
parse_dates <- function(text) {
  days <- as.double(parse_times(text)) / seconds_in_day
  .Date(replace(days, which(days %% 1 != 0), NA))
}

# Words for a missing value. Among numbers, the doubtful ones may also mean zero.
is_gap_text <- function(text) tolower(text) %in% c("na", "n/a", "#n/a", "nan", "null", "?", ".")

is_doubtful_gap <- function(text) tolower(text) %in% c("none", "-", "--")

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

is_styled <- function(text) grepl(styled_number, text, perl = TRUE) | grepl(styled_date, text, perl = TRUE)

# Such as <5, >= 2.5 and 10+.
bounded_number <- "^([<>~\u2264\u2265]=? ?-?[0-9.,]+|[0-9.,]+[+])$"

# Such as 31.01.24, 2024-01, 20240131T1030, 31JAN2024, Wed, 31 January 2024 and 10:30 CET.
loose_date <- paste0(
  "^([0-9]{2,4}[-/.][0-9]{2}[-/.][0-9]{2,4}([T ,].*)?|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2,4}[T ,].*|",
  "(19|20)[0-9]{2}[-/][01][0-9]|[0-9]{8}T[0-9]+Z?|[0-9]+:[0-9]{2}([:. ].*)?|",
  "([a-z]+,? )?([0-9]{1,2}[a-z]{0,2}[-. ]*)?(", paste(month.abb, collapse = "|"), ")[a-z]*[-., ]*[0-9]{2,4}.*|",
  "([a-z]+,? )?(", paste(month.abb, collapse = "|"), ")[a-z]*[.]? [0-9].*[0-9]{4}.*)$"
)

# Whether text that no parser reads still has the look of a number or a date.
resembles_value <- function(text) {
  is_styled(text) | grepl(bounded_number, text, perl = TRUE) | grepl(loose_date, text, perl = TRUE, ignore.case = TRUE)
}

# Cells that are neither empty nor read by the parser become missing, which the user must hear of.
warn_of_unread <- function(column, values, name, kind) {
  rows <- which(is.na(values) & !is.na(column))
  if (length(rows) == 0) return(invisible())
  caution("Column {.var {name}} is read as {kind_nouns[[kind]]}, so {length(rows)} cell{?s} {?is/are} treated as
           missing, starting with {.val {as.character(column[[rows[[1]]]])}} in row {rows[[1]]}.")
}
