# Gives the entries of the help page of xgb.params(), from the core's tables. roxygen runs it within the package.

describe_values <- function(spec) {
  metric <- function(name, spec) {
    if (nzchar(spec$argument)) sprintf("`%s@@x` (%s)", name, spec$argument) else paste0("`", name, "`")
  }
  switch(spec$kind,
    number = describe_range(spec$range[[1]], spec$range[[2]], if (spec$excludes_from) spec$range[[1]], spec$whole),
    flag = "`TRUE` or `FALSE`",
    choice = toString(paste0("`\"", spec$choices, "\"`")),
    updaters = paste("names with commas between them, from", toString(paste0("`", spec$choices, "`"))),
    device = "`\"cpu\"`, `\"cuda\"`, or `\"cuda:N\"` for the GPU with that number",
    metrics = paste("any of", toString(unlist(Map(metric, names(metric_specs), metric_specs)))),
    scores = "one number, or one for each output",
    levels = "one or more numbers from 0 to 1",
    directions = "1, -1 or 0 for every column in order, or for some by name",
    interactions = "a list of vectors of names, or of numbers that count from 0"
  )
}

document <- function(name, spec) {
  exception <- if (nzchar(spec$except_with)) sprintf(", but `%s` for `%s`", spec$exception, spec$except_with)
  default <- if (!is.null(spec$default)) paste0(" The default is `", deparse(spec$default), "`", exception, ".")
  spellings <- paste(names(which(parameter_names == name)), collapse = ",")
  paste0("@param ", spellings, " ", spec$help, " It takes ", describe_values(spec), ".", default)
}

unlist(Map(document, names(parameters), parameters), use.names = FALSE)
