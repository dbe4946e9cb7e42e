# The limits on data and models that are not a parameter's range. See docs/limits.md.

# A sparse table or a file can claim any width in a few bytes, and each column then costs memory.
most_features <- 2^24

most_levels <- 65535L

most_outputs <- 65535L

check_row_count <- function(rows, arg) {
  if (rows > .Machine$integer.max) fail("{.arg {arg}} has more than {(.Machine$integer.max)} rows.")
  rows
}

check_width <- function(width, arg, most = most_features) {
  if (width > most) fail("{.arg {arg}} has {with_commas(width)} columns, and the most is {with_commas(most)}.")
}
