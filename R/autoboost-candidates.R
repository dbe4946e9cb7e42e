# Which models autoboost() fits for a task, each of which is a whole blend.

# `is_open` says whether the user has left the objective to be chosen.
fit_candidates <- function(task, is_open, effort, for_xgboost, max_trees, tick) {
  objective <- task$params$objective
  if (for_xgboost && has_later_outputs(objective)) {
    fail("{.arg for_xgboost} cannot be TRUE with {.val {objective}}, which XGBoost lacks.")
  }
  task <- with_counts_dealt(task)
  ready <- function(task, most = max_trees) ready_task(task, effort, for_xgboost, most)
  if (has_stages(task$params)) {
    each <- if (!is.null(max_trees)) check_number(max_trees, "max_trees", from = 2, whole = TRUE) %/% 2
    reweights <- effort %in% c("normal", "thorough")
    return(fit_in_stages(task, function(stage) ready(stage, each), fit_autoboost, tick, reweights))
  }
  if (!is_open || for_xgboost || !may_be_ordinal(task)) return(fit_autoboost(ready(task), tick))
  choose_for_ordered(task, ready, tick)
}

# Whether ordered classes come with one offset for each row, or with a direction in which they must rise. Neither means
# anything if each class has a margin of its own, since margins that all rise together may leave any class likelier.
needs_one_score <- function(rows, params) {
  y <- if (is.data.frame(rows$y) && ncol(rows$y) == 1) rows$y[[1]] else rows$y
  if (!is.ordered(y) || nlevels(y) < 3 || !is.null(params[["base_score"]])) return(FALSE)
  if (is.null(rows$base_margin)) length(params[["monotone_constraints"]]) > 0 else NCOL(rows$base_margin) == 1
}

# Margins that the user gives are those of each class.
may_be_ordinal <- function(task) {
  isTRUE(task$response$is_ordered) && task$params$objective == "multi:softprob" && !has_offset(task$matrix$state) &&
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
