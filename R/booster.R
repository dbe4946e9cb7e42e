# A model is plain data in an environment in a list. The environment lets it be changed in place, as XGBoost's models
# can be, and the list lets other packages add fields. See docs/formats.md.
new_booster <- function(result, params, schema, rounds, best_round) {
  state <- list(
    format = format_version, params = params, schema = schema, start = result$start, forest = result$forest,
    rounds = rounds, best_round = best_round
  )
  structure(list(state = list2env(state, parent = emptyenv())), class = c("histboost_booster", "xgb.Booster"))
}

#' @export
print.histboost_booster <- function(x, ...) {
  state <- check_format(x, "x")$state
  best <- attr(x, "early_stop")$best_score
  writeLines(c(
    "<xgb.Booster>",
    paste("  objective:", state$params$objective),
    paste("  features: ", state$schema$width),
    paste("  rounds:   ", state$rounds),
    if (!is.null(best)) sprintf("  best:      round %d, with %s %f", state$best_round, names(best), best)
  ))
  invisible(x)
}
