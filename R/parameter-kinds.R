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

check_levels <- function(x, name) {
  if (rlang::is_string(x)) x <- numbers_in(x)
  if (is.list(x)) x <- unlist(x)
  if (!is.numeric(x) || length(x) == 0 || !isTRUE(all(x >= 0 & x <= 1))) {
    fail("{.arg {name}} must be numbers from 0 to 1, not {describe(x)}.")
  }
  if (length(x) > most_outputs) fail("{.arg {name}} can have up to {most_outputs} values, not {length(x)}.")
  as.double(x)
}

# The updaters that grow trees, with the methods that they stand for.
growers <- c(
  grow_quantile_histmaker = "hist", grow_gpu_hist = "hist", grow_histmaker = "approx", grow_gpu_approx = "approx",
  grow_colmaker = "exact"
)

check_updaters <- function(x, name) {
  if (!is.character(x) || length(x) == 0) fail("{.arg {name}} must be the names of updaters, not {describe(x)}.")
  choices <- c(names(growers), "refresh", "prune", "sync", "shotgun", "coord_descent")
  vapply(trimws(unlist(strsplit(x, ","))), check_choice, "", name, choices, USE.NAMES = FALSE)
}
