# A model is plain data in an environment in a list. The environment lets it be changed in place, as XGBoost's models
# can be, and the list lets other packages add fields. See docs/formats.md.
new_booster <- function(fields) {
  state <- list2env(replace(fields, "format", format_version), parent = emptyenv())
  structure(list(state = state), class = c("histboost_booster", "xgb.Booster"))
}

check_booster <- function(x, arg) {
  if (!inherits(x, "histboost_booster")) fail("{.arg {arg}} must be a model made by histboost, not {describe(x)}.")
  check_format(x, arg)
}

#' @export
print.histboost_booster <- function(x, ...) {
  state <- check_format(x, "x")$state
  score <- state$attributes[["best_score"]]
  metric <- names(attr(x, "early_stop")$best_score) %||% "score"
  writeLines(c(
    "<xgb.Booster>",
    paste("  objective:", state$params$objective),
    paste("  features: ", state$schema$width),
    paste("  rounds:   ", state$rounds),
    sprintf("  best:      round %d%s", state$best_round, toString(sprintf(", with %s %f", metric, score)))
  ))
  invisible(x)
}
