# The core declares each parameter, objective, metric and booster once. R reads those tables as the package is loaded,
# and its checks, xgb.params() and that function's help page follow from them. See core_declarations() for their fields.
parameters <- NULL
parameter_names <- NULL # the parameter that each accepted name stands for
dependent_parameters <- NULL # those whose defaults depend on others, and so are left for complete_params()
parameter_defaults <- NULL
objectives <- NULL
metric_specs <- NULL
boosters <- NULL

load_declarations <- function() {
  declared <- core_declarations()
  objectives <<- declared$objectives
  metric_specs <<- declared$metrics
  boosters <<- declared$boosters
  is_offered <- function(spec) !spec$task %in% c("custom", "stage")
  declared$parameters$objective$choices <- names(Filter(is_offered, objectives))
  declared$parameters$booster$choices <- names(boosters)
  parameters <<- declared$parameters
  dependent_parameters <<- c(names(Filter(function(spec) nzchar(spec$except_with), parameters)), "eval_metric")
  parameter_defaults <<- replace(lapply(parameters, `[[`, "default"), dependent_parameters, list(NULL))
  spellings <- Map(function(name, spec) setdiff(c(name, spec$alias), ""), names(parameters), parameters)
  parameter_names <<- stats::setNames(rep(names(spellings), lengths(spellings)), unlist(spellings))
  formals(xgb.params) <<- c(lapply(parameter_names, function(name) NULL), formals(function(...) NULL))
}

parameters_that_change <- function(when) names(Filter(function(spec) spec$changes == when, parameters))

# The value as the core takes it. NULL passes, as a parameter not given.
check_parameter <- function(x, name, spelling = name) {
  if (is.null(x)) return(NULL)
  spec <- parameters[[name]]
  switch(spec$kind,
    number = check_number(
      from_text(x), spelling, spec$range[[1]], spec$range[[2]], if (spec$excludes_from) spec$range[[1]], spec$whole
    ),
    flag = check_flag(x, spelling),
    choice = if (name == "objective" && is_for(x, "stage")) x else check_choice(x, spelling, spec$choices),
    updaters = check_updaters(x, spelling, spec$choices),
    device = check_device(x, spelling),
    metrics = check_metrics(x, spelling),
    scores = as.double(check_argument(x, spelling, is.numeric(x) && all(is.finite(x)), "finite numbers")),
    levels = check_levels(x, spelling),
    directions = check_directions(x, spelling),
    interactions = check_interactions(x, spelling)
  )
}

# XGBoost's parameters are text underneath, so scripts do pass "0.1".
from_text <- function(x) {
  number <- if (is.character(x) && length(x) == 1) suppressWarnings(as.double(x)) else NA
  if (is.na(number)) x else number
}

check_device <- function(x, name) {
  is_device <- rlang::is_string(x) && grepl("^(cpu|(cuda|gpu)(:[0-9]{1,4})?)$", x)
  check_argument(x, name, is_device, "{.val cpu}, {.val cuda} or {.val cuda:N}")
}

check_metrics <- function(x, name) {
  if (is.list(x)) x <- unlist(x)
  unique(unname(check_argument(x, name, is.character(x) && !anyNA(x), "the names of metrics")))
}

check_levels <- function(x, name) {
  if (rlang::is_string(x)) x <- numbers_in(x)
  if (is.list(x)) x <- unlist(x)
  check_argument(x, name, is.numeric(x) && length(x) > 0 && isTRUE(all(x >= 0 & x <= 1)), "numbers from 0 to 1")
  if (length(x) > most_outputs) fail("{.arg {name}} can have up to {most_outputs} values, not {length(x)}.")
  as.double(x)
}

check_updaters <- function(x, name, choices) {
  check_argument(x, name, is.character(x) && length(x) > 0, "the names of updaters")
  vapply(trimws(unlist(strsplit(x, ","))), check_choice, "", name, choices, USE.NAMES = FALSE)
}
