# Checks of single arguments. Each returns the value in the form that the rest of the package uses.

is_plain_list <- function(x) is.list(x) && !inherits(x, c("xgb.DMatrix", "xgb.Booster"))

is_number_like <- function(x) is.numeric(x) || is.logical(x)

are_counts <- function(x) rlang::is_integerish(x, finite = TRUE) && all(x >= 1)

are_columns <- function(x) length(x) > 0 && (is.numeric(x) || is.character(x))

drop_nulls <- function(x) x[!vapply(x, is.null, NA, USE.NAMES = FALSE)]

# As intersect() and setdiff() for names with no repeats. Those take several times as long, which a small fit feels.
among <- function(names, others) names[match(names, others, 0L) > 0L]
except <- function(names, others) names[match(names, others, 0L) == 0L]

# Up to `most` of the numbers from 1 to `count`, evenly spread.
evenly <- function(count, most) unique(round(seq(1, count, length.out = min(count, most))))

# Returns `x` if it `passes`, and otherwise says what was `wanted` and what came. That and any further lines are
# templates, as for fail().
check_argument <- function(x, name, passes, wanted, ..., env = parent.frame()) {
  if (passes) return(x)
  message <- paste0("{.arg {wrong_name}} must be ", wanted, ", not {describe(wrong_value)}.")
  fail(message, ..., env = rlang::env(env, wrong_name = name, wrong_value = x))
}

check_string <- function(x, name, wanted) check_argument(x, name, rlang::is_string(x) && nzchar(x), wanted)

check_flag <- function(x, name) {
  as.logical(check_argument(x, name, is_number_like(x) && length(x) == 1 && x %in% 0:1, "TRUE or FALSE"))
}

# The range includes its ends, unless `above` stands in for `from`.
check_number <- function(x, name, from = -Inf, to = Inf, above = NULL, whole = FALSE) {
  if (whole && to == Inf) to <- .Machine$integer.max
  fits <- is.numeric(x) && length(x) == 1 && is.finite(x) && all(x >= from, x <= to, x > above, !whole || x == round(x))
  as.double(check_argument(x, name, fits, describe_range(from, to, above, whole)))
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
  is_choice <- is.character(x) && length(x) == 1 && !is.na(x) && x %in% choices
  check_argument(x, name, is_choice, "{.val {alternatives(choices)}}")
}

alternatives <- function(x) cli::cli_vec(x, list("vec-last" = " or ", "vec-sep2" = " or ", "vec-trunc" = Inf))

# As match.arg() does: the first choice by default, and any other by the start of its name.
check_option <- function(x, name, choices) {
  if (is.null(x) || identical(x, choices)) return(choices[[1]])
  found <- if (rlang::is_string(x)) pmatch(x, choices) else NA
  if (is.na(found)) check_choice(x, name, choices) else choices[[found]]
}

# NULL passes, as a function not given.
check_function <- function(x, name) check_argument(x, name, is.null(x) || is.function(x), "a function")

check_params_list <- function(params) {
  is_named_list <- is_plain_list(params) && rlang::is_named2(params)
  drop_nulls(check_argument(params, "params", is_named_list, "a list with a name for each parameter"))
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
