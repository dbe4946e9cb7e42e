# Checks of single arguments. Each returns the value in the form that the rest of the package uses.

is_plain_list <- function(x) is.list(x) && !inherits(x, c("xgb.DMatrix", "xgb.Booster"))

is_number_like <- function(x) is.numeric(x) || is.logical(x)

drop_nulls <- function(x) Filter(Negate(is.null), x)

# Up to `most` of the numbers from 1 to `count`, evenly spread.
evenly <- function(count, most) unique(round(seq(1, count, length.out = min(count, most))))

check_flag <- function(x, name) {
  if (!is_number_like(x) || length(x) != 1 || !x %in% 0:1) {
    fail("{.arg {name}} must be TRUE or FALSE, not {describe(x)}.")
  }
  as.logical(x)
}

# The range includes its ends, unless `above` stands in for `from`.
check_number <- function(x, name, from = -Inf, to = Inf, above = NULL, whole = FALSE) {
  if (whole && to == Inf) to <- .Machine$integer.max
  fits <- is.numeric(x) && length(x) == 1 && is.finite(x) && all(x >= from, x <= to, x > above, !whole || x == round(x))
  if (!fits) fail("{.arg {name}} must be {describe_range(from, to, above, whole)}, not {describe(x)}.")
  as.double(x)
}

describe_range <- function(from = -Inf, to = Inf, above = NULL, whole = FALSE) {
  has_top <- to < .Machine$integer.max
  range <- if (!is.null(above)) {
    paste0(" above ", with_commas(above), if (has_top) paste(" and at most", with_commas(to)))
  } else if (has_top) {
    paste(" from", with_commas(from), "to", with_commas(to))
  } else if (from > -.Machine$integer.max) {
    paste0(", ", with_commas(from), " or more")
  }
  paste0(if (whole) "a whole number" else "a number", range)
}

with_commas <- function(x) format(x, big.mark = ",", scientific = FALSE)

check_choice <- function(x, name, choices) {
  if (!rlang::is_string(x) || !x %in% choices) {
    choices <- cli::cli_vec(choices, list("vec-last" = " or ", "vec-sep2" = " or ", "vec-trunc" = Inf))
    fail("{.arg {name}} must be {.val {choices}}, not {describe(x)}.")
  }
  x
}

# As match.arg() does: the first choice by default, and any other by the start of its name.
check_option <- function(x, name, choices) {
  if (is.null(x) || identical(x, choices)) return(choices[[1]])
  found <- if (rlang::is_string(x)) pmatch(x, choices) else NA
  if (is.na(found)) check_choice(x, name, choices) else choices[[found]]
}

# NULL passes, as a function not given.
check_function <- function(x, name) {
  if (!is.null(x) && !is.function(x)) fail("{.arg {name}} must be a function, not {describe(x)}.")
  x
}

check_params_list <- function(params) {
  if (!is_plain_list(params) || length(params) > 0 && !rlang::is_named(params)) {
    fail("{.arg params} must be a list with a name for each parameter, not {describe(params)}.")
  }
  drop_nulls(params)
}

refuse_dots <- function(...) {
  names <- names(named_dots(...))
  if (length(names) > 0) fail("Unknown argument{?s}: {.arg {names}}.")
}

named_dots <- function(...) {
  dots <- list(...)
  if (!rlang::is_named2(dots)) fail("There are too many unnamed arguments.")
  dots
}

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
