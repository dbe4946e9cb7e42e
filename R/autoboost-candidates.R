# Which models autoboost() fits for a task, each of which is a whole blend.

# `is_open` says whether the user has left the objective to be chosen.
fit_candidates <- function(task, is_open, effort, for_xgboost, max_trees, tick) {
  objective <- task$params$objective
  if (for_xgboost && has_later_outputs(objective)) {
    fail("{.arg for_xgboost} cannot be TRUE with {.val {objective}}, which XGBoost lacks.")
  }
  ready <- function(task, most = max_trees) ready_task(task, effort, for_xgboost, most)
  if (has_stages(task$params)) {
    each <- if (!is.null(max_trees)) check_number(max_trees, "max_trees", from = 2, whole = TRUE) %/% 2
    reweights <- effort %in% c("normal", "thorough")
    return(fit_in_stages(task, function(stage) ready(stage, each), fit_autoboost, tick, reweights))
  }
  if (!is_open || for_xgboost || !may_be_ordinal(task)) return(fit_autoboost(ready(task), tick))
  choose_for_ordered(task, ready, tick)
}

# Margins that the user gives are those of each class.
may_be_ordinal <- function(task) {
  isTRUE(task$response$is_ordered) && task$response$kind == "classes" && !has_offset(task$matrix$state) &&
    is.null(task$params[["base_score"]])
}

# One score learns from all the rows at once, and never puts a row in two classes that are far apart. But it cannot
# describe a class that is unlike both its neighbours. So both are fitted on the same folds, and the better is kept: by
# the user's metric, or else by one that knows the order.
choose_for_ordered <- function(task, ready, tick) {
  ordinal <- task
  ordinal$params$objective <- ordinal$response$objective <- "ordinal:logistic"
  tasks <- list(ready(task), with_verbosity(0, ready(ordinal)))
  fits <- Map(function(task, from, to) {
    holding_conditions(fit_autoboost(task, tick_between(tick, from, to)))
  }, tasks, c(0, 0.75), c(0.75, 1))
  rows <- sort(unique(held_rows(tasks[[1]]$folds)))
  metrics <- c(utils::tail(check_parameter(task$params[["eval_metric"]], "eval_metric"), 1), "rps")
  score <- function(fit) {
    state <- fit$value$state
    new_scorer(tasks[[1]]$matrix$state, rows, state$params, metrics)(state$held_out$margins[rows, , drop = FALSE])
  }
  release_conditions(fits[[best_of(fits, score, metrics)]])
}
