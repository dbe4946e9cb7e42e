#' Stop training once a score no longer improves
#'
#' `early_stopping_rounds` adds this callback. It marks the best round on the model, and [predict()] then uses the
#' rounds up to that one. In [xgb.cv()] it follows the mean over the folds, and marks the same round on every fold's
#' model. A run that goes on from `xgb_model` picks the best among its own rounds.
#'
#' A linear model has one set of coefficients, and is left with the best round's, where XGBoost leaves the last's.
#' Dart's later rounds change the weights of its earlier trees, so it too is left as it was at the best round, without
#' the rounds after it.
#'
#' @param stopping_rounds How many rounds in a row may fail to improve on the best.
#' @param maximize Whether higher is better, or `NULL` to go by the name of the metric.
#' @param metric_name The score to follow, such as `"test-auc"` or `"test_auc"`. By default it is the last.
#' @param verbose Whether to print what is followed, and the best round when training stops.
#' @param save_best Whether to drop the rounds after the best one. It is not for [xgb.cv()].
#' @return A callback that leaves `early_stop`: a list of `best_iteration`, counted from 1, `best_score`, and
#'   `stopped_by_max_rounds`, which is `TRUE` if `stopping_rounds` ran out. [xgb.attr()] gives the first two as well,
#'   with `best_iteration` counted from 0.
#' @family callbacks
#' @examples
#' train <- xgb.DMatrix(mtcars[1:20, -1], label = mtcars$mpg[1:20])
#' test <- xgb.DMatrix(mtcars[21:32, -1], label = mtcars$mpg[21:32])
#' stopper <- xgb.cb.early.stop(3, metric_name = "test_rmse", save_best = TRUE)
#' model <- xgb.train(
#'   list(), train, 100, list(test = test, train = train), verbose = 0, callbacks = list(stopper)
#' )
#' xgb.get.num.boosted.rounds(model)
#' @export
xgb.cb.early.stop <- function(stopping_rounds, maximize = FALSE, metric_name = NULL, verbose = TRUE,
                              save_best = FALSE) {
  if (!is.null(metric_name) && !rlang::is_string(metric_name)) {
    fail("{.arg metric_name} must be one string, not {describe(metric_name)}.")
  }
  settings <- list(
    stopping_rounds = check_number(stopping_rounds, "stopping_rounds", from = 1, whole = TRUE),
    maximize = if (!is.null(maximize)) check_flag(maximize, "maximize"), metric_name = metric_name,
    verbose = check_verbose(verbose), save_best = check_flag(save_best, "save_best")
  )
  after <- reads_only_scores(follow_score, rounds_until_stop)
  new_callback("early_stop", settings, start = start_stopping, after = after, finish = finish_stopping)
}

start_stopping <- function(env, model, data, evals, begin_iteration, end_iteration) {
  if (!is_folds(model) && length(evals) == 0) {
    fail("For early stopping, as by {.arg early_stopping_rounds}, {.arg evals} must have at least one matrix.")
  }
  if (env$save_best && is_folds(model)) fail("{.arg save_best} must be FALSE in {.fn xgb.cv}.")
  env$best_iteration <- NULL
  env$stopped_by_max_rounds <- FALSE
}

# The fewest rounds after which training could stop. A model that later rounds overwrite is seen after each.
rounds_until_stop <- function(env, done) {
  if (is.null(env$best_iteration) || length(env$best_parts[[1]]) > 0) return(1)
  env$best_iteration + env$stopping_rounds - done
}

follow_score <- function(env, model, data, evals, iteration, iter_feval) {
  scores <- mean_scores(iter_feval)
  is_first <- is.null(env$best_iteration)
  if (is_first) choose_score(env, names(scores))
  score <- scores[env$place]
  if (is.na(score)) {
    fail("Early stopping cannot follow {.val {names(score)}}, which is NaN.", i = "An AUC needs rows of every class.")
  }
  rule <- list(patience = env$stopping_rounds, patience_share = 0, least_shares = 0)
  env$record <- core_record_loss(if (!is_first) env$record, rule, iteration, -env$direction * score)
  if (env$record$round == iteration) note_best(env, boosters_of(model), iteration, score, iter_feval)
  env$stopped_by_max_rounds <- env$record$is_over
  if (env$stopped_by_max_rounds && env$verbose && is_first_rank()) {
    cat("Stopping. Best iteration:\n", format_scores(env$best_iteration, env$best_scores), "\n\n", sep = "")
  }
  env$stopped_by_max_rounds
}

note_best <- function(env, boosters, round, score, all_scores) {
  if (is.null(env$best_iteration) || length(env$best_parts[[1]]) > 0) {
    env$best_parts <- lapply(boosters, function(booster) changing_parts(booster$state))
  }
  list2env(list(best_iteration = round, best_score = score, best_scores = all_scores), env)
  for (booster in boosters) mark_best(booster$state, round, score[[1]])
}

# A custom metric tells its name only with its first value, so this waits for the first round.
choose_score <- function(env, labels) {
  if (length(labels) == 0) fail("Early stopping needs a metric to follow. Set {.arg eval_metric}.")
  names <- column_name(labels)
  env$place <- if (is.null(env$metric_name)) length(names) else match(column_name(env$metric_name), names)
  if (is.na(env$place)) fail("{.arg metric_name} must be one of {.val {names}}, not {.val {env$metric_name}}.")
  env$direction <- if (env$maximize %||% is_higher_better(labels[[env$place]])) 1 else -1
  if (!env$verbose || !is_first_rank()) return(invisible())
  name <- names[[env$place]]
  if (is.null(env$metric_name) && length(names) > 1) {
    cat("Multiple eval metrics are present. Will use ", name, " for early stopping.\n", sep = "")
  }
  cat(sprintf("Will train until %s hasn't improved in %d rounds.\n\n", name, env$stopping_rounds))
}

# The label is a set's name, a dash and a metric's name.
is_higher_better <- function(label) {
  rising <- names(Filter(function(spec) spec$higher_is_better, metric_specs))
  grepl(sprintf("-(%s)(@[^-]*)?-?$", paste(rising, collapse = "|")), label)
}

mark_best <- function(state, round, score) {
  state$best_round <- round
  state$attributes$best_score <- score
}

finish_stopping <- function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
  if (is.null(env$best_iteration)) return(NULL)
  Map(function(booster, parts) list2env(parts, booster$state), boosters_of(model), env$best_parts)
  if (env$save_best) keep_rounds(model$state, seq_len(env$best_iteration))
  mget(c("best_iteration", "best_score", "stopped_by_max_rounds"), env)
}

# The fields of a model that later rounds overwrite, so that marking a round is not enough to get back to it.
changing_parts <- function(state) mget(boosters[[state$params$booster]]$overwrites, state)
