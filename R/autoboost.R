#' Fit the best model that one call can
#'
#' `autoboost()` needs no tuning. It derives features, tries several unlike kinds of trees on a few folds, and weights
#' them by their held-out predictions. It then fits those that have earned a weight to all the rows. The result is one
#' ordinary model, which is the same on any threads and on the GPU. `vignette("autoboost", package = "histboost")` gives
#' the recipe.
#'
#' The response and the formula are read as by [histboost()].
#'
#' @section Folds:
#' The held-out score is honest only if the held-out rows are as new to the model as future rows will be.
#'
#' | `folds` | Holds out |
#' |---|---|
#' | `NULL`, or a number of folds | Rows at random, with each class spread evenly, and copies or one `id` together |
#' | A group for each row, such as its customer | Whole groups. Up to ten groups are a fold each |
#' | A date or time for each row, or `"time"` if rows are in order | Each of the last four tenths, after all before it |
#' | A list | Each element's row numbers; or its `test` rows, after training on its `train` rows |
#' | Resamples from rsample | Each one's assessment rows |
#'
#' Dates and times may be written as text, such as `"2024-01-31"`. To hold out whole days at random, give a factor.
#'
#' Row numbers are those of the whole table, before `subset` or `na.action` leaves any out.
#'
#' Copies, as from upsampling or a join, are rows that agree in their features and response more often than chance
#' explains. They count as one row with their total weight. Rows that agree by nature, as people do in sex and class,
#' are dealt out like any others. Where a class is nearly all in one group, the trees are chosen with its rows dealt
#' among the folds, and the score still comes from whole groups.
#'
#' A contingency table has a row for each response in each combination of the features, and counts as `weights`. It is
#' fitted as the cases that it counts would be, and random folds hold out some of the cases in every row. So are up to
#' 50 rows of binomial successes and failures, whose trials count for less if rows with the same features differ by
#' more than chance. If there are over 20 combinations and new rows will seldom have the same ones, as when a feature is
#' a measurement, each combination is held out whole. So it is under `quasibinomial`, if each has only one row. But a
#' long tail of counts of 1 shows that single cases were counted, and such a table is always fitted as its cases.
#'
#' A held-out row is one draw of the error, however large its weight. So in choosing the model, and in its held-out
#' score and intervals, no weight counts for more than the root of the number of rows times the mean weight. Weights
#' that are related to the response, as when most zeros were left out, may be as large as the third largest. The
#' trees still learn from the whole weights.
#'
#' Beyond 100,000 rows, fewer folds are fitted unless you give their number, and some rows are never held out.
#'
#' @section Derived features:
#' A factor with many levels is replaced by its target statistics and counts, as with `target_statistics` in
#' [xgb.params()]. Each fold also gains the sums, differences, products and ratios of two or three numeric columns,
#' and the statistics of two or three factors together, that help it most. A numeric column whose values recur may get
#' a statistic too, of what sets each value apart from its neighbours. A row's statistics do not give its own label
#' away, and no held-out label has any part in its fold's features. A sparse table gets none.
#'
#' A level with one row counts as missing, and the model keeps no trace of it, or of a combination of levels with one
#' row. So an identifier does no harm, however many values it has.
#'
#' Importance and SHAP values are by your own columns: a derived feature's credit goes to its inputs, by what each does
#' to it. Dumps and plots of trees show the derived features themselves.
#'
#' Constraints hold. No feature is derived from a column with a monotone constraint, or from columns that may not
#' interact.
#'
#' @section Dates and times:
#' The trees are given a date's weekday, month, and day of the month and of the year, and a time's hour and minute of
#' the day too. Times are read by the clock of the training column's zone, whatever zone later data is in. A character
#' column of dates such as `"2024-01-31"`, or of times such as `"2024-01-31 09:30"`, is read as such, with a message.
#'
#' From about three years of dates it also learns holidays: fixed days, weekdays such as the fourth Thursday of
#' November, and days that move with Easter, on which the response is unusual.
#'
#' With folds in time, the model may also have a trend: a straight line in the date, on the margin's scale, which goes
#' on past the last date. It is kept only if the response moves too steadily for a random walk, and the folds are
#' predicted better with it. `print()` shows its slope. With `for_xgboost` there is no calendar and no trend.
#'
#' @section Free text:
#' A character column is read as free text if it has many different values, of several words each, and its words recur.
#' Labels, names, addresses and codes are not. A message names such columns, and `text` overrules the choice.
#'
#' The trees are given a text's lengths in words and in characters, flags for the words and pairs of words that tell
#' most, and a target statistic that is learnt from all of them. Any script is read, without regard to case. In those
#' that have no spaces, each character counts as a word. The model keeps no whole text, and no word or pair that only
#' one row has. [histboost_sql()] cannot read text.
#'
#' @section The response:
#' * Each of several targets is fitted by itself, with its own features, rounds and blend.
#' * A distribution's mean is fitted first, and then its spread, to the held-out errors. Above the quick effort, both
#'   are fitted again if the spread varies much, with more weight on the rows that are more precise.
#' * An ordered factor with no `objective` is fitted both as `ordinal:logistic` and as `multi:softprob`. The better is
#'   kept, by any `eval_metric` and otherwise by `rps`. With an offset or monotone constraints, which are for one
#'   score, it is fitted only as `ordinal:logistic`.
#' * `scale_pos_weight` is a weight on the events in stopping and in the score too.
#' * Counts and costs are predicted so that they add up to the held-out rows' total. If only some periods, a few
#'   groups or some listed rows are held out, they add up to that of all the rows.
#' * With labels above 20 and no offset, `reg:squaredlogerror` is fitted as `reg:rmsle`, whose margins are logs.
#' * If a few labels are over 100 times as far from the median as any other, a model of the mean, other than gamma or
#'   Tweedie, learns them as the nearer end of the others' range, with a warning.
#'
#' @param effort `"quick"` takes about a fifth of the time of `"normal"`. `"thorough"` takes up to ten times as long,
#'   and tries further members for as long as they help. A number asks for a draft: one member on one fold, with no
#'   derived arithmetic, and about that many rounds at most.
#' @param time_limit Seconds, or `NULL` for no limit. Drafts and then higher efforts are fitted in turn, up to `effort`,
#'   and the last that was finished in time is returned. A first draft of four rounds is always finished. The model's
#'   call has the effort that was reached, so [update()] makes the same model on any machine.
#' @param eval_metric The metric by which rounds and the blend are chosen, or of several the last. By default it is the
#'   objective's own loss, which also decides wherever this one is undefined or tied.
#' @param weights A weight for each row. Only their ratios matter, unless they are a contingency table's counts.
#' @param folds How rows are held out; see below. With a formula, it is looked for in `data` first.
#' @param for_xgboost Whether to derive only what XGBoost can compute, so that it can read the file from [xgb.save()].
#'   Otherwise saving warns, and XGBoost refuses the file.
#' @param interactions A number asks for an [additive model][additive_models]: a curve for each column, and tables for
#'   at most so many pairs of them. `NULL` lets trees join any columns.
#' @param text The names of all the columns to read as free text, which may be factors; `FALSE` for none; or `NULL` to
#'   have them found. With `for_xgboost` there are none.
#' @param max_trees The most trees that the model may have, counting those of every class, target and quantile. A blend
#'   with more is fitted in fewer and larger steps, and its held-out score and intervals are those of the smaller model.
#'   This limits the number of trees and not their depth. `NULL` sets no limit.
#' @param seed The seed for folds and sampling, or `NULL` to draw one from R's generator. The model's call then has the
#'   one that was drawn, so that [update()] makes the same model.
#' @param verbosity 0 silences messages, warnings and the progress bar.
#' @param ... `formula` and `data`; `missing`, as in [xgb.DMatrix()]; and parameters of [xgb.params()], such as an
#'   objective's own. One that the recipe sets is overruled for every member. Unless it is given, `huber_slope` is a
#'   tenth of the distance between the labels' first and last deciles.
#' @inheritParams histboost
#' @return A model as from [histboost()], with the further class `autoboost`. Its rounds are those of all the blended
#'   models, taken in turn. So the first half of them has the first half of each one's trees, and is a smaller model.
#' @references
#' Caruana, Niculescu-Mizil, Crew and Ksikes (2004). Ensemble selection from libraries of models. *ICML*. This is how
#' the members are picked.
#'
#' Breiman (1996). Stacked regressions. *Machine Learning* 24. This is how their weights are refined.
#'
#' Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. *Machine Learning* 63. These are the random
#' thresholds.
#'
#' Prokhorenkova, Gusev, Vorobev, Dorogush and Gulin (2018). CatBoost: unbiased boosting with categorical features.
#' *NeurIPS*. These are the target statistics.
#' @examples
#' model <- autoboost(mpg ~ ., mtcars, effort = "quick", nthreads = 2)
#' model
#' predict(model, mtcars[1:3, ])
#' fitted(model, held_out = TRUE)[1:3]
#' @export
autoboost <- function(x, y, effort = c("normal", "quick", "thorough"), objective = NULL, eval_metric = NULL,
                      weights = NULL, base_margin = NULL, folds = NULL, monotone_constraints = NULL,
                      interaction_constraints = NULL, for_xgboost = FALSE, nthreads = NULL, device = NULL, seed = 0L,
                      verbosity = 1L, ..., interactions = NULL, text = NULL, time_limit = NULL, max_trees = NULL,
                      family = NULL, offset = NULL, subset = NULL, id = NULL,
                      na.action = NULL) { # nolint: object_name_linter.
  started <- seconds_now()
  call <- lasting_call(match.call(), "autoboost")
  effort <- check_effort(effort)
  if (!is.null(time_limit)) check_number(time_limit, "time_limit", from = 0)
  for_xgboost <- check_flag(for_xgboost, "for_xgboost")
  if (!is.null(interactions)) check_additive(interactions, text, max_trees)
  extras <- rlang::enquos(
    weights = weights, base_margin = base_margin, folds = folds, offset = offset, subset = subset, id = id
  )
  dots <- named_dots(...)
  given <- c(mget(intersect(names(call), c("x", "y"))), dots)
  if (has_formula(given)) call <- with_formula_names(call, given)
  rows <- read_rows(given, extras, na.action)
  params <- c(
    mget(intersect(names(formals(autoboost)), names(parameter_names))), list(nthread = nthreads),
    check_recipe_params(dots[!names(dots) %in% c("formula", "data", "missing")])
  )
  is_open <- is.null(objective) && is.null(family)
  if (is_open && !for_xgboost && needs_one_score(rows, params)) params$objective <- "ordinal:logistic"
  model <- with_verbosity(check_parameter(verbosity, "verbosity"), {
    reread <- function(task) with_dates_read(task, text, for_xgboost)
    task <- new_task(rows, drop_nulls(params), NULL, dots[["missing"]] %||% NA, family, reread)
    task <- if (is.null(interactions)) with_text(task, text, for_xgboost) else c(task, interactions = interactions)
    tick <- new_share_bar(task$params$verbosity)
    task$params$seed <- suppressWarnings(resolve_params(task$params))$seed
    fit <- function(effort, tick) fit_candidates(task, is_open, effort, for_xgboost, max_trees, tick)
    if (is.null(time_limit)) fit(effort, tick) else fit_in_time(fit, effort, started, time_limit, tick)
  })
  # The call that is kept makes this model again, on a machine of any speed.
  if (!is.null(time_limit)) call$effort <- model$state$blend$effort
  call$time_limit <- NULL
  as_histboost(model, with_drawn_seed(call, seed, task$params$seed), "autoboost")
}

check_effort <- function(effort) {
  if (!is.numeric(effort)) return(check_option(effort, "effort", names(efforts)))
  check_number(effort, "effort", from = 1, whole = TRUE)
}

check_recipe_params <- function(params) {
  params <- current_params(params)
  fixed <- c("booster", "tree_method", "updater", "process_type", "num_parallel_tree", "multi_strategy", "num_class")
  refused <- intersect(names(params), c(fixed, "nrounds", "early_stopping_rounds", "eval_set"))
  if (length(refused) > 0) {
    fail("{.fn autoboost} chooses {.arg {refused}} by itself.", i = "To choose for yourself, use {.fn histboost}.")
  }
  stats::setNames(params, canonical_names(names(params)))
}

fit_autoboost <- function(task, tick) {
  task <- with_capped_weights(task)
  tasks <- tasks_by_target(task)
  blends <- if (is.null(task$interactions)) fit_blends(tasks, tick) else fit_additive(task, tasks, tick)
  if (length(tasks) > 1) names(blends) <- task$response$names %||% seq_along(tasks)
  part <- function(name) unname(lapply(blends, `[[`, name))
  members <- do.call(c, lapply(blends, `[[`, "members"))
  weights <- stats::setNames(unlist(part("weights")), names(members))
  margins <- do.call(cbind, part("margins"))
  all <- if (length(tasks) > 1) task$matrix else tasks[[1]]$matrix

  model <- new_booster(if (length(tasks) > 1) merge_targets(part("fields")) else blends[[1]]$fields)
  state <- model$state
  if (length(task$params$base_score) > 1) state$params$base_score <- task$params$base_score
  keep_task(state, replace(task, "intercept", list(unlist(lapply(tasks, `[[`, "intercept")))))
  state$blend <- list(effort = task$recipe$effort, weights = weights, rounds = vapply(members, `[[`, 0, "rounds"))
  all$state$info$label <- task$given_labels %||% all$state$info[["label"]]
  state$held_out <- held_out_record(all$state, task$folds, margins, do.call(cbind, part("starts")), state$params)
  state$held_out$omitted <- task$rows$omitted
  caution_of_undefined(state$held_out, state$params)
  calibrate_on_folds(model, all, task$folds, margins, task$skips_rows)
  keep_trend_share(model, all)
  if (all(weights == 0) && !has_trend(state)) caution_of_constant(members[[1]]$states[[1]], all$state)
  curves <- do.call(c, lapply(blends, `[[`, "curves"))
  structure(model, params = task$params, evaluation_log = member_log(curves, state$params))
}

# A blend for each of the `tasks`, one a target.
fit_blends <- function(tasks, tick) {
  count <- length(tasks)
  lapply(seq_len(count), function(k) fit_blend(tasks[[k]], tick_between(tick, (k - 1) / count, k / count)))
}

caution_of_undefined <- function(held_out, params) {
  own <- own_metric(params)
  if (is.finite(held_out$score) || held_out$metric == own) return(invisible())
  caution("{.val {held_out$metric}} is not defined for the held-out rows, so the model was chosen by {.val {own}}.")
}

caution_of_constant <- function(state, dataset) {
  cause <- if (all(state$forest$size == 1)) why_no_split(state, dataset)
  caution("No trees beat a constant on the held-out rows, so the model is that constant.", i = cause)
}

# Returns a function that is told the share of the work that is done. The bar ends with `env`.
new_share_bar <- function(verbosity, env = parent.frame()) {
  advance <- if (min(verbosity, global_config$verbosity) > 0) new_progress_bar("Boosting", 100, env)
  function(share) if (!is.null(advance)) advance(set = round(100 * share))
}
