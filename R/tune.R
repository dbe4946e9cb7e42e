#' Tune a model by cross-validation
#'
#' Cross-validates many settings on the same folds, and fits the best to all the rows. Each setting gets the score that
#' [histboost_cv()] would give it, on any threads and device. One that diverges, as it may with a large `learning_rate`,
#' is named in a warning and has no score.
#'
#' The best score flatters its setting, which was chosen by it, as were the rounds. For a fair one, score the model on
#' rows that tuning has not seen.
#'
#' For a distribution, the settings are those of the mean, and are compared by the mean's own loss. The spread is then
#' fitted to the best one's held-out errors, as by [histboost()]. Both are boosted together only if the grid varies the
#' kind of trees, `target_statistics`, `negbin_size`, `min_spread_gain`, `base_score` or `balance_totals`.
#'
#' @section A grid of your own:
#' Each row is a setting. The columns are parameters of [xgb.params()], `nrounds` or `early_stopping_rounds`, or have
#' the names that parsnip and dials give them:
#'
#' | Column | Stands for |
#' |---|---|
#' | `trees`, `stop_iter` | `nrounds`, `early_stopping_rounds` |
#' | `tree_depth`, `learn_rate` | `max_depth`, `learning_rate` |
#' | `min_n`, `loss_reduction` | `min_child_weight`, `min_split_loss` |
#' | `sample_size`, `sample_prop` | `subsample` |
#' | `mtry`, `mtry_prop` | `colsample_bynode`, as a number of columns or as a share |
#' | `penalty_L1`, `penalty_L2` | `reg_alpha`, `reg_lambda` |
#'
#' A factor is read by its labels. A list column holds longer values, such as constraints, and `NULL` for none. No
#' column may repeat an argument of the call.
#'
#' Scores must be comparable, so a grid cannot have the objective, the metric, the quantiles or the seed. It can vary
#' `tweedie_variance_power` or `huber_slope` only under an `eval_metric` that does not change with them.
#'
#' @section A grid that is drawn:
#' Given a number, it draws that many settings as a Latin hypercube, by `seed`. The ranges depend only on the table's
#' size and the objective. Trees vary in `max_depth`, `learning_rate`, `min_child_weight`, `reg_lambda`, `subsample`,
#' `max_thresholds` and, with more than four columns, `colsample_bytree`. A linear model varies in its two penalties. A
#' parameter that you give stays as it is, and a setting that is drawn twice is tried once.
#'
#' @section Interrupts and clusters:
#' After an interrupt or an error, [histboost_unfinished()] gives the result for the settings that had finished. It fits
#' their best when you first ask.
#'
#' Inside [with_mpi()], every rank must give the whole table and the same arguments. The ranks share out the settings,
#' and each gets the result that one process would.
#'
#' @inheritParams histboost_cv
#' @param grid A data frame of settings, or the number of settings to draw.
#' @param nrounds The most rounds for each setting.
#' @param early_stopping_rounds A setting stops once the folds' mean score has gone this many rounds without improving,
#'   and is scored at its best round. With `NULL`, each is scored after all of `nrounds`.
#' @param seed The seed for folds, sampling and a drawn grid, or `NULL` to draw one from R's generator.
#' @param ... Parameters of [xgb.params()] that all the settings share, such as `objective`, `eval_metric` and `device`.
#'   The last metric chooses.
#' @return A model as from [histboost()], with the best setting and its rounds, and the further class `histboost_tuned`.
#'   Its prediction intervals and survival curves come from that setting's held-out predictions. If `folds` has more
#'   than ten groups, its target statistics leave out each row's whole group, as in the folds. See
#'   [print.histboost_tuned()] for the other settings' scores.
#' @references
#' McKay, Beckman and Conover (1979). A comparison of three methods for selecting values of input variables in the
#' analysis of output from a computer code. *Technometrics* 21. This is the Latin hypercube.
#' @examples
#' tuned <- histboost_tune(mag ~ ., quakes, grid = 6, folds = 3)
#' tuned
#' predict(tuned, quakes[1:3, ])
#'
#' grid <- expand.grid(max_depth = 1:3, learning_rate = c(0.1, 0.3))
#' plot(histboost_tune(Species ~ ., iris, grid, subsample = 0.8))
#' @export
histboost_tune <- function(formula, data = NULL, grid = 20L, folds = 5L, nrounds = 2000L, early_stopping_rounds = 20L,
                           weights = NULL, family = NULL, offset = NULL, subset = NULL, id = NULL,
                           na.action = NULL, nthreads = NULL, seed = 0L, ...) { # nolint: object_name_linter.
  call <- lasting_call(match.call(), "histboost_tune")
  # After a pipe the data comes first, and update() goes by these names.
  if (is_formula(data)) names(call)[match(c("formula", "data"), names(call))] <- c("data", "formula")
  extras <- rlang::enquos(weights = weights, folds = folds, offset = offset, subset = subset, id = id)
  dots <- named_dots(...)
  seed <- meant_seed(seed, missing(seed), dots) %||% gather("drawing a seed", draw_seed())[[1]]
  params <- c(dots, list(nthread = nthreads, seed = seed))
  limits <- list(nrounds = nrounds, early_stopping_rounds = early_stopping_rounds)
  without_repeated_warnings({
    task <- on_this_rank(fold_task(formula, data, extras, na.action, params, family))
    if (on_this_rank(tunes_only_mean(task, grid))) task <- task_of_mean(task)
    if (!is.data.frame(grid)) grid <- draw_grid(grid, task)
    plan <- on_this_rank(plan_search(task, grid, limits, given = names(call)))
    check_same_search(task, plan)
    run_search(plan, call)
  })
}

# A distribution is boosted whole if the grid varies what stages cannot have, or what is not for the mean alone.
tunes_only_mean <- function(task, grid) {
  of_whole <- c(
    "booster", "num_parallel_tree", "target_statistics", "multi_strategy", "negbin_size", "min_spread_gain",
    "base_score", "balance_totals"
  )
  needs_folds_for_spread(task, 1) && !any(meanings_of(as.character(names(grid))) %in% of_whole)
}

# Each setting would otherwise give the same warnings as the last.
without_repeated_warnings <- function(code) {
  seen <- character()
  withCallingHandlers(code, histboost_warning = function(raised) {
    if (conditionMessage(raised) %in% seen) invokeRestart("muffleWarning")
    seen <<- c(seen, conditionMessage(raised))
  })
}

# What a search has found so far is a list of:
#   results   a matrix with each setting's `rounds`, `score` and `std_error`, whose rounds are NA until it has finished,
#             and 0 if it has diverged
#   best      the `number` and `loss` of the best of those, with its held-out `margins` and `starts`
run_search <- function(plan, call) {
  count <- length(plan$settings)
  columns <- c("rounds", "score", "std_error")
  found <- list(results = matrix(NA_real_, count, length(columns), dimnames = list(NULL, columns)))
  own <- settings_of_rank(plan)
  show_share <- new_share_bar(plan$settings[[1]]$verbosity)
  direction <- loss_direction(plan$settings[[1]])
  finish <- function() on_this_rank(fit_best(plan, found, call))

  record <- function(number, row, result = NULL) {
    rival <- c(list(number = number, loss = direction * row[["score"]]), result[c("margins", "starts")])
    results <- found$results
    results[number, ] <- row
    found <<- list(results = results, best = best_of_settings(list(found$best, rival)))
  }

  score_batch <- function(task, numbers) {
    done <- sum(!is.na(found$results[, "rounds"]))
    summarise <- new_summariser(task, plan$settings[[numbers[[1]]]])
    finished <- function(i, result) {
      row <- summarise(result)
      if (is.finite(plan$patience[[numbers[[i]]]])) check_followed(result, row[["score"]], plan$settings[[1]])
      record(numbers[[i]], row, result)
    }
    has_diverged <- diverges(score_settings(
      plan$settings[numbers], task$matrix, task$parts, plan$nrounds[numbers], plan$patience[numbers], finished,
      tick = function(share) show_share((done + share * length(numbers)) / length(own))
    ))
    if (!has_diverged) return(invisible())
    if (length(numbers) == 1) return(record(numbers, c(rounds = 0, score = NA, std_error = NA)))
    # A setting that diverges stops its whole group, so those that are left start again in halves until it is alone.
    left <- numbers[is.na(found$results[numbers, "rounds"])]
    for (half in split(left, seq_along(left) > length(left) / 2)) score_batch(task, half)
  }

  unfinished$result <- NULL
  undo_on_error(undo = keep_search(if (!is.null(found$best$margins)) finish), {
    for (numbers in split(own, plan$batch[own])) {
      task <- plan$tasks[[plan$batch[[numbers[[1]]]]]]
      on_this_rank(score_batch(task, numbers))
      # Otherwise every batch would hold its bins to the end.
      if (length(plan$tasks) > 1) task$matrix$state$binned <- NULL
    }
    found <- found_by_ranks(found)
    finish()
  })
}

# Evaluates some `training`, and returns whether the core gave it up because its gradients overflowed.
diverges <- function(training) {
  is_overflow <- function(fault) grepl("gradients\\s+are\\s+(not|no\\s+longer)\\s+finite", conditionMessage(fault))
  rlang::try_fetch(histboost_error = function(fault) if (is_overflow(fault)) TRUE else rlang::zap(), {
    force(training)
    FALSE
  })
}

# Returns a function that gives the `rounds`, `score` and `std_error` of a result from score_settings(). They are those
# of held_out_record(), which costs several times as much, and is needed only where folds are too few to give an error.
new_summariser <- function(task, params) {
  score <- new_scorer(task$matrix$state, held_rows(task$parts), params)
  function(result) {
    held <- if (length(task$parts) < 3) {
      held_out_of_result(task, result, params)
    } else {
      list(score = score(result$margins), error = standard_error(result$fold_scores))
    }
    c(rounds = result$rounds, score = held$score, std_error = held$error)
  }
}

# The rows of all the folds may have a `score` together though no fold has one, and then the best round means nothing.
check_followed <- function(result, score, params) {
  if (all(is.na(result$fold_scores)) && !is.na(score)) {
    fail(
      "Early stopping cannot follow {.val {utils::tail(params$eval_metric, 1)}}, which is not defined in any one fold.",
      i = "Give other {.arg folds} or another {.arg eval_metric}, or set {.code early_stopping_rounds = NULL}."
    )
  }
}

# A tie goes to the earlier setting, so the order in which they finish does not matter. A loss of NaN comes last.
best_of_settings <- function(rivals) {
  rivals <- drop_nulls(rivals)
  rivals[[order(vapply(rivals, `[[`, 0, "loss"), vapply(rivals, `[[`, 0L, "number"))[[1]]]]
}

# Leaves `finish()` for histboost_unfinished() to call, since someone who interrupts does not want to wait for a fit.
# It is NULL if no setting has finished.
keep_search <- function(finish) {
  unfinished$result <- NULL
  if (is.null(finish)) return(invisible())
  # Fitting clears what is unfinished, and may itself be interrupted.
  delayedAssign("result", unfinished$result <- undo_on_error(finish(), keep_search(finish)), assign.env = unfinished)
  if (rlang::is_interactive()) {
    cli::cli_inform(c(i = "{.run histboost::histboost_unfinished()} has the settings that were completed."))
  }
}

fit_best <- function(plan, found, call) {
  best <- found$best
  task <- plan$tasks[[plan$batch[[best$number]]]]
  settings <- plan$settings[[best$number]]
  rounds <- found$results[, "rounds"]
  report_divergence(rounds, plan$grid)
  if (is.na(best$loss)) {
    fail("No setting is best, since the held-out {.val {utils::tail(settings$eval_metric, 1)}} is not defined.")
  }
  model <- train_task(task, rounds[[best$number]], plan$params[[best$number]])
  held_out <- model$state$held_out <- held_out_of_result(task, best, settings)
  if (!is.null(task[["whole"]])) {
    model <- with_spread(model, task)
    attr(model, "params") <- c(attr(model, "params"), plan$own[[best$number]])
  } else if (all(is.finite(best$margins))) {
    calibrate_on_folds(model, task$matrix, task$parts, best$margins, TRUE)
  }
  done <- which(!is.na(rounds))
  model$state$tuning <- list(
    grid = lapply(plan$grid, `[`, done), results = found$results[done, , drop = FALSE], best = match(best$number, done),
    metric = held_out$metric
  )
  as_histboost(model, call, "histboost_tuned")
}

report_divergence <- function(rounds, grid) {
  rows <- which(rounds == 0)
  if (length(rows) == 0) return(invisible())
  advice <- "The gradients overflowed. Lower {.arg learning_rate}, or scale the labels and weights down."
  if (length(rows) == length(rounds)) fail("Every setting of {.arg grid} diverged.", i = advice)
  caution(
    "{cli::qty(length(rows))}Row{?s} {as.character(rows)} of {.arg grid} diverged, and {?has/have} no score.",
    i = paste("Row {rows[[1]]} is {.code {describe_setting(grid, rows[[1]])}}.", advice)
  )
}
