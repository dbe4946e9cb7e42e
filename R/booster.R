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

is_linear <- function(state) isFALSE(boosters[[state$params$booster]]$has_trees)

# The R attributes that callbacks and users have given a model.
extra_attributes <- function(model) {
  all <- as.list(attributes(model))
  all[!names(all) %in% c("names", "class", "call", "params")]
}

#' Print a model
#'
#' @param x A model from [xgb.train()].
#' @param ... Not used.
#' @return The model, invisibly.
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' print(xgb.train(list(), data, 10, list(train = data), verbose = 0))
#' @aliases print.xgb.Booster
#' @export
print.histboost_booster <- function(x, ...) {
  state <- check_format(x, "x")$state
  list_names <- function(title, items) {
    if (length(items) > 0) cat(title, "\n   ", toString(names(items)), " \n", sep = "")
  }
  cat("##### xgb.Booster\n")
  print_call(attr(x, "call"))
  cat("# of features:", state$schema$width, "\n")
  cat("# of rounds: ", state$rounds, "\n")
  cat("objective: ", state$params$objective, ", with ", state$params$booster, "\n", sep = "")
  cat(describe_best(state, attr(x, "early_stop")$best_score))
  list_names("xgb.attributes:", xgb.attributes(x))
  list_names("callbacks:", extra_attributes(x))
  log <- attr(x, "evaluation_log")
  if (!is.null(log)) {
    cat("evaluation_log:\n")
    print(log, row.names = FALSE, topn = 2)
  }
  invisible(x)
}

# A call from do.call() holds its arguments whole, so only the start is shown.
print_call <- function(call) {
  if (!is.null(call)) cat("call:\n  ", paste0(deparse(call, width.cutoff = 70, nlines = 8), "\n"), sep = "")
}

describe_best <- function(state, named_score) {
  score <- toString(sprintf(", with %s %f", names(named_score) %||% "score", state$attributes[["best_score"]]))
  sprintf("best: round %d%s\n", state$best_round, score)
}
