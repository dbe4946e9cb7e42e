# The kinds of parameter. Each makes a list of its `default`, `aliases`, `help`, the `values` it takes in words, and
# `check(x, name)`, which returns the value as the core takes it.

parameter <- function(default, help, values, check, aliases = NULL) {
  list(default = default, help = help, values = values, check = check, aliases = aliases)
}

number_parameter <- function(default, help, ..., aliases = NULL) {
  check <- function(x, name) {
    # XGBoost's parameters are text underneath, so scripts do pass "0.1".
    number <- if (rlang::is_string(x)) suppressWarnings(as.double(x)) else NA
    check_number(if (is.na(number)) x else number, name, ...)
  }
  parameter(default, help, describe_range(...), check, aliases)
}

choice_parameter <- function(choices, help) {
  check <- function(x, name) check_choice(x, name, choices)
  parameter(choices[[1]], help, paste0("`\"", choices, "\"`", collapse = ", "), check)
}

flag_parameter <- function(default, help) parameter(default, help, "`TRUE` or `FALSE`", check_flag)

check_device <- function(x, name) {
  if (!rlang::is_string(x) || !grepl("^(cpu|(cuda|gpu)(:[0-9]{1,4})?)$", x)) {
    fail("{.arg {name}} must be {.val cpu}, {.val cuda} or {.val cuda:N}, not {describe(x)}.")
  }
  x
}

check_metrics <- function(x, name) {
  if (is.list(x)) x <- unlist(x)
  if (!is.character(x) || anyNA(x)) fail("{.arg {name}} must be the names of metrics, not {describe(x)}.")
  unique(unname(x))
}

check_scores <- function(x, name) {
  if (!is.numeric(x) || !all(is.finite(x))) fail("{.arg {name}} must be finite numbers, not {describe(x)}.")
  as.double(x)
}
