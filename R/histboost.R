#' Fit a model to a table and a response
#'
#' The usual way to train. The response picks the objective, and the model remembers its classes, so that
#' [predict()][predict.histboost] answers in the same terms. Unless it is given `nrounds` or an `eval_set`, it chooses
#' its rounds by cross-validation. `xgboost()` is the same, but with all of XGBoost's defaults. For the best model
#' without tuning, use [autoboost()]; and for ranking, custom objectives, callbacks and data in batches, [xgb.train()].
#'
#' @section The response:
#' | `y` | Default objective | Others |
#' |---|---|---|
#' | Numbers | `reg:squarederror` | `count:poisson`, the `dist:` objectives, and any `reg:` one but `reg:logistic` |
#' | Logicals, or two levels, of which the second is the event | `binary:logistic` | `binary:hinge` |
#' | A factor or text with more levels | `multi:softprob` | `ordinal:logistic`, for levels in order |
#' | Numeric columns | `reg:squarederror` | `reg:squaredlogerror`, `reg:rmsle`, `reg:pseudohubererror`, `reg:gamma` |
#' | `Surv`, censored on the right, on the left or in intervals | `survival:aft` | `survival:cox`, for the right only |
#' | `Surv(start, stop, event)`, for late entry and covariates that change | `survival:cox` | |
#'
#' @section Distributions and ordered classes:
#' | Objective | Labels | Outputs | Variance |
#' |---|---|---|---|
#' | `dist:normal` | Any numbers | `mean`, `sd` | `sd^2` |
#' | `dist:gamma` | Above 0 | `mean`, `shape` | `mean^2 / shape` |
#' | `dist:negbin` | Counts | `mu`, `size` | `mu + mu^2 / size` |
#'
#' Each parameter has its own trees, whose margins are logs for all but the normal's mean. The second parameter is
#' called the spread. [predict()][predict.histboost] gives the mean, the parameters, quantiles and intervals, and
#' [simulate()][simulate.histboost_booster] draws. The metric `dist-nloglik` is minus the mean log-likelihood, and
#' others, such as `rmse`, score the mean.
#'
#' The mean is fitted first. The spread is then fitted to the errors that the mean makes on held-out folds, and is a
#' constant unless trees clearly beat one. So it is right for new rows even if the mean overfits. Given `nrounds`, the
#' mean has that many and the spread at most that many.
#'
#' With an `eval_set`, both are boosted together, and the round with the best score predicts. They are also boosted
#' together with `target_statistics`, with other than ordinary trees, inside [with_mpi()], and in [xgb.train()] and
#' [xgb.cv()]. The spread then learns from the training errors, and is too small once the mean overfits, so stop early.
#'
#' `ordinal:logistic` is the model of [MASS::polr()], with trees for its score. The chance of a class up to the k-th is
#' `plogis(cut[k] - score)`, and the margins are the score and then the cut points. A level with no rows gets a small
#' chance. The metric `rps`, the ranked probability score, counts a near miss for less than a far one.
#'
#' Offsets, constraints, and a `base_margin` or `base_score` of one column, are for the mean or the score alone.
#' XGBoost has none of these objectives, and refuses their files.
#'
#' @section Rounds chosen by folds:
#' With neither `nrounds` nor an `eval_set`, `histboost()` boosts on five folds until their mean held-out score stops
#' improving, and then fits that many rounds to all the rows. The model has that score, the held-out predictions as
#' `fitted()`, prediction intervals, and survival curves that rest on held-out rows. Its quantiles and survival times
#' are shifted by what the held-out ones needed. If nothing beats a constant, the model is that constant, with no rounds
#' and a warning. Below 500 rows a gain may well be chance. So it must be over one standard error, and it gets all its
#' rounds only from two. Those limits rise below 120 rows, to two and three at 30 rows.
#'
#' The parameters that you do not give then have these defaults, and `attr(model, "params")` has those that were used:
#'
#' | Parameter | Default |
#' |---|---|
#' | `learning_rate` | 0.06, rising from 20,000 rows to at most 0.24; and twice that for more than two classes |
#' | `subsample` | 0.8 |
#' | `colsample_bynode` | Half of the columns, and at least four; or all, if you give another share of them |
#' | `max_depth` | 4 below 2,000 rows, unless you give `max_leaves`; and otherwise 6 |
#' | `max_thresholds` | 1 below 500 rows, with three or more columns and a `tree_method` other than `exact` |
#' | `min_child_weight` | 0.1 for more than two classes; for a quantile, enough to have two rows beyond it |
#' | `min_child_weight`, `reg_lambda` | Multiplied by the mean of the `weights`, if that is below 1 |
#' | `max_cat_to_onehot`, `max_cat_threshold` | 100 and 8 |
#' | `balance_totals` | `TRUE` for counts too |
#'
#' A level with one row counts as missing, so an identifier does no harm. `dart`, `gblinear` and parallel trees keep
#' XGBoost's defaults, and the folds choose only their rounds. There are at most 60 / `learning_rate` rounds, within 100
#' to 10,000; and for `dart`, 100.
#'
#' The last `eval_metric` that is not an R function chooses the round. The objective's own loss does if that one is
#' undefined, or no better than for a constant. `scale_pos_weight` counts in the score as a weight. Very large weights
#' are capped in the score and in the model's starting constant, as by [autoboost()], but not in the trees.
#'
#' The folds are drawn by `seed`, with each class spread evenly and copies of a row together. Above 20,000 rows only
#' some are held out, and above 100,000 one tenth is. If rows come in groups or in time order, random folds flatter the
#' model and choose too many rounds: give `id` or an `eval_set`, or `folds` to [histboost_tune()] or [autoboost()].
#'
#' A contingency table, with counts as `weights`, has some of each cell's cases held out, as in [autoboost()]. With
#' fewer than ten rows or cases, or inside [with_mpi()], there are no folds, and 100 rounds with XGBoost's defaults.
#'
#' @section Where xgboost() differs:
#' `histboost()` departs from XGBoost in four ways, where its defaults would give poor or wrong answers.
#'
#' * It chooses its rounds by folds, as above. Given `nrounds` or an `eval_set`, it has XGBoost's rate and sampling.
#' * The scale of `survival:aft` is estimated, unless you give `aft_loss_distribution_scale`. That takes a few quick
#'   fits to up to 12,000 rows. A scale of 1 puts censored times too early or too late.
#' * `reg:gamma` and `reg:tweedie` have `balance_totals = TRUE`, so predictions add up to the training labels.
#' * A share that is drawn for `eval_set` keeps copies of a row together, as the folds of [autoboost()] do.
#'
#' Under `survival:aft`, an event at time zero is taken to have come before the first times that are above zero.
#'
#' @section Formulas:
#' In `histboost(formula, data, ...)`, each variable that a term uses is a feature. Factors stay whole, and rows with
#' missing features are kept. `.`, `-` and transformations mean what they do in [lm()]. Trees find interactions by
#' themselves, so `a * b` is the same as `a + b`. `.` leaves out the geometry of an sf table. `weights` and
#' `base_margin` are looked for in `data` first, and then also in an `eval_set` and in the new data of
#' [summary()][print.histboost] and the plots. The data can also come first, as from a pipe.
#'
#' An `offset()` is added to the margin, in training and in prediction. As in [glm()], an intercept is estimated beside
#' it, unless the formula has `- 1` and no factor. A `base_score` sets that intercept, and a `base_margin` in training
#' takes its place. XGBoost predicts the same from the model's file, given the offset as its `base_margin`. A row
#' with no exposure, whose offset is `-Inf`, is left out if it has no events, and is otherwise an error.
#'
#' With a `Surv` response, `cluster()` stands for `id`, and `strata()` gives each stratum risk sets of its own under
#' `survival:cox`, which is then the default. `vignette("counts-and-survival", package = "histboost")` has examples,
#' with competing risks too.
#'
#' A constraint that names a column holds through the terms that use it. So `monotone_constraints = c(age = 1)` makes
#' the model rise with `log(age)` and fall with `I(1 / age)`. A term that both rises and falls over the column's range
#' in training is an error, unless its own name is given a constraint of 0. A set in `interaction_constraints` has the
#' terms that use only its columns.
#'
#' A term that reads other rows keeps what it found in training: the centre of `scale(x)`, the basis of `poly(x, 2)`,
#' the breaks of `cut(x, 3)`, the codes of a factor, and any summary, such as the mean in `x - mean(x)`. One that
#' cannot, such as `rank(x)`, is computed afresh for each table, with a warning. The model keeps a copy of your own
#' functions and variables that the formula uses, apart from large objects in the workspace.
#'
#' A model's file never runs arbitrary code. So after [xgb.load()], a formula can call only operators and the common
#' transformations of base R, such as `log()`, `cut()`, `scale()` and `poly()`. [saveRDS()] has no such limit.
#'
#' @param x The features, as any table that [xgb.DMatrix()] takes; or a formula.
#' @param y The response, which must have no missing values; or after a formula, the data frame, which can also be
#'   given as `data`.
#' @param objective The loss to minimise. It must suit the response.
#' @param nrounds The most rounds. `histboost()` uses the default only with an `eval_set`, and otherwise chooses them.
#' @param learning_rate,min_split_loss,reg_lambda,reg_alpha As in [xgb.params()].
#' @param weights A weight for each row.
#' @param verbosity From 1 up, scores are printed, with a note if the last round's is the best. In an interactive
#'   session, a progress bar takes the place of a line a round unless you give this or `print_every_n`. A 0 that is
#'   given, unlike the default one, also silences warnings and progress bars.
#' @param monitor_training Whether to score the training rows after each round.
#' @param eval_set Rows to score after each round and not to learn from: a share of the rows, drawn with R's generator
#'   so that every class stays in training; the numbers of two or more rows, counted before `subset` or `na.action`
#'   leaves any out; or other data. That is a data frame after a formula, and otherwise `list(x = , y = )`, with any
#'   `weights` and `base_margin`.
#' @param early_stopping_rounds Stop once the last metric on `eval_set` has gone this many rounds without improving.
#'   Predictions then use the rounds up to the best one. Where folds choose the rounds, it is how long they wait, and by
#'   default 2 / `learning_rate`, within 10 to 200.
#' @param nthreads The number of threads. See [histboost_info()] for the default.
#' @param seed The seed for folds and sampling, or `NULL` to draw one from R's generator.
#' @param base_margin The margin that each row starts from: a vector, or a column for each class, target or quantile.
#' @param interaction_constraints The sets of columns that may be split on together on one path through a tree: a list
#'   of vectors of names, or of numbers that count from 1.
#' @param feature_weights For each column, in order or by name, its relative chance of being drawn in sampling.
#' @param ... `formula` and `data`, and the parameters of [xgb.params()] that are not listed here. For the arguments of
#'   earlier versions of XGBoost, see [xgboost-options].
#' @param family In place of `objective`, a family as for [glm()]: `gaussian`, `binomial` with the logit link, or with
#'   the log link `poisson`, `Gamma`, or the Tweedie families of statmod and mgcv; or their quasi forms. `Gamma` and
#'   statmod's `tweedie` get the log link in place of their default, with a warning. mgcv's `gaulss`, `gammals`, `nb`
#'   and `ocat` stand for the `dist:` and `ordinal:` objectives, and so do its `negbin` and MASS's `negative.binomial`,
#'   whose theta is kept as the size. Any other family or link is an error. `binomial` also takes 0 and 1, shares of the
#'   `weights`, or two columns of successes and failures. Of a factor's levels that have rows, the first is a failure
#'   and the others are successes.
#' @param offset As `offset()` in the formula. One that is not made from the data's columns must be given to
#'   [predict()][predict.histboost] again, as `base_margin`.
#' @param subset The rows to use, as logicals, numbers or names. With a formula, it is looked for in `data` first.
#' @param id Each row's subject, which with a formula is looked for in `data` first. A subject's rows stay together in
#'   folds that are drawn, and in a share for `eval_set`. Without it, rows of `Surv(start, stop, event)` are taken to be
#'   one subject's where one starts as another stops. That is reliable if each subject's rows are listed in order.
#' @param na.action A function such as [na.omit()], for rows with missing values. By default rows with missing features
#'   are kept, since trees learn where to send them, and a missing response, weight or offset is an error. After
#'   `na.omit` or `na.exclude`, a data frame that the model is scored on also loses the rows that lack one of those.
#' @inheritParams xgb.params
#' @inheritParams xgb.train
#' @return A model as from [xgb.train()], with the further classes `histboost` and `xgboost`. Its attribute `metadata`
#'   has the number of outputs as `n_targets`, and any `y_levels` or `y_names`.
#' @references
#' Friedman (2001). Greedy function approximation: a gradient boosting machine. *Annals of Statistics* 29.
#'
#' Barnwal, Cho and Hocking (2022). Survival regression with accelerated failure time model in XGBoost. *Journal of
#' Computational and Graphical Statistics* 31.
#'
#' McCullagh (1980). Regression models for ordinal data. *Journal of the Royal Statistical Society B* 42.
#' @examples
#' model <- histboost(iris[1:4], iris$Species)
#' model
#' predict(model, iris[c(1, 51, 101), ], type = "class")
#'
#' flights <- readRDS(system.file("extdata", "flights.rds", package = "histboost"))
#' model <- histboost(
#'   factor(late) ~ ., flights, eval_set = 0.2, early_stopping_rounds = 5, print_every_n = 10
#' )
#' summary(model)
#' plot(model)
#' @export
histboost <- function(x, y, objective = NULL, nrounds = 100L, max_depth = NULL, learning_rate = NULL,
                      min_child_weight = NULL, min_split_loss = NULL, reg_lambda = NULL, weights = NULL,
                      verbosity = if (is.null(eval_set)) 0L else 1L, monitor_training = verbosity > 0, eval_set = NULL,
                      early_stopping_rounds = NULL, print_every_n = 1L, eval_metric = NULL, nthreads = NULL, seed = 0L,
                      base_margin = NULL, monotone_constraints = NULL, interaction_constraints = NULL, reg_alpha = NULL,
                      max_bin = NULL, max_leaves = NULL, booster = NULL, subsample = NULL, sampling_method = NULL,
                      feature_weights = NULL, colsample_bytree = NULL, colsample_bylevel = NULL,
                      colsample_bynode = NULL, tree_method = NULL, max_delta_step = NULL, scale_pos_weight = NULL,
                      updater = NULL, grow_policy = NULL, num_parallel_tree = NULL, multi_strategy = NULL,
                      base_score = NULL, seed_per_iteration = NULL, device = NULL, disable_default_eval_metric = NULL,
                      use_rmm = NULL, max_cached_hist_node = NULL, max_cat_to_onehot = NULL, max_cat_threshold = NULL,
                      sample_type = NULL, normalize_type = NULL, rate_drop = NULL, one_drop = NULL, skip_drop = NULL,
                      feature_selector = NULL, top_k = NULL, tweedie_variance_power = NULL, huber_slope = NULL,
                      quantile_alpha = NULL, aft_loss_distribution = NULL, ..., family = NULL, offset = NULL,
                      subset = NULL, id = NULL, na.action = NULL) { # nolint: object_name_linter.
  call <- lasting_call(match.call(), "xgboost")
  extras <- list( # which enquos() takes several times as long to make
    weights = rlang::enquo(weights), base_margin = rlang::enquo(base_margin), offset = rlang::enquo(offset),
    subset = rlang::enquo(subset), id = rlang::enquo(id)
  )
  dots <- named_dots(...)
  given <- c(mget(except(among(names(call), names(formals(histboost))), names(extras))), dots)
  if (has_formula(given)) {
    call <- with_formula_names(call, given)
  } else {
    extras <- c(list(weights = weights, base_margin = base_margin), as.list(extras)[c("offset", "subset", "id")])
  }
  from_old_call <- fit_old_call(sys.function(), given, extras, call)
  if (!is.null(from_old_call)) return(from_old_call)
  more <- further_front_arguments(dots)
  seed <- meant_seed(seed, missing(seed), dots)
  rows <- read_rows(if (has_formula(given)) given else list(x = x, y = y), extras, na.action)

  params <- c(mget(among(names(formals(histboost)), names(parameter_names))), list(nthread = nthreads), more$params)
  is_hushed <- check_parameter(verbosity, "verbosity") == 0 & !missing(verbosity)
  task <- new_task(rows, drop_nulls(params), feature_weights, more$missing, family)
  check_task_shared(task, eval_set)
  is_left_open <- all(has_own_defaults, missing(nrounds), is.null(eval_set))
  draws_rows <- any(is_left_open, all(has_own_defaults, is.numeric(eval_set), length(eval_set) == 1))
  if (all(draws_rows, mpi_size() == 1)) task <- with_counts_dealt(task)
  matrices <- split_for_evaluation(task, eval_set, keeps_copies = has_own_defaults)
  uses_folds <- chooses_rounds(task, is_left_open)
  if (uses_folds) task$params <- with_plain_params(task)
  if (all(is.null(matrices$eval), !uses_folds)) refuse_early_stopping(early_stopping_rounds)
  if (has_own_defaults) {
    forget_copied_levels(matrices$train$state, task$params)
    task$params <- with_own_defaults(task$params, matrices$train)
  }
  # Someone who is watching gets a progress bar, unless they have asked for a line a round.
  has_bar <- all(rlang::is_interactive(), missing(verbosity), missing(print_every_n))
  task$params$verbosity <- if (is_hushed) 0 else max(verbosity, 1)
  fit_for <- function(task, nrounds, sets = list(train = task$matrix), early_stopping_rounds = NULL) {
    evals <- if (check_flag(monitor_training, "monitor_training")) sets else sets[-1]
    xgb.train(
      task$params, sets$train, nrounds, evals, verbose = verbosity > 0 && !has_bar, print_every_n = print_every_n,
      early_stopping_rounds = early_stopping_rounds, maximize = more$maximize, callbacks = list(remember_task(task))
    )
  }
  model <- if (uses_folds) {
    fit_by_folds(task, early_stopping_rounds, fit_for)
  } else {
    fit_given_rounds(task, nrounds, matrices, early_stopping_rounds, fit_for)
  }
  if (verbosity > 0) report_fit(model, matrices, has_bar, more$maximize)
  attr(model, "params")$verbosity <- verbosity
  as_histboost(model, with_drawn_seed(call, seed, model$state$params$seed))
}

#' @rdname histboost
#' @export
xgboost <- histboost

# The two differ only in this, which says whether to improve on XGBoost's defaults.
has_own_defaults <- TRUE
environment(xgboost) <- list2env(list(has_own_defaults = FALSE))

fit_given_rounds <- function(task, nrounds, matrices, patience, fit_for) {
  if (is.null(matrices$eval) && needs_folds_for_spread(task, nrounds)) {
    return(fit_stages_by_folds(with_counts_dealt(task), NULL, fit_for, nrounds))
  }
  task$intercept <- start_task_at_intercept(task, matrices)
  model <- fit_for(task, nrounds, matrices, patience %||% patience_for_spread(task$params, matrices, nrounds))
  calibrate_on_eval_set(model, matrices)
  model
}

# What histboost() sets where XGBoost's defaults would give wrong times or totals. `groups` are the user's `folds`.
with_own_defaults <- function(params, matrix, groups = NULL) {
  is_cost <- has_amounts(params$objective, "costs")
  grows_trees <- !identical(params[["booster"]], "gblinear") && is.null(params[["updater"]])
  if (is_cost && grows_trees) params$balance_totals <- params[["balance_totals"]] %||% TRUE
  with_aft_scale(params, matrix, groups)
}

# Training leaves out the levels with one row, but does not know that a row's copies are the same row.
forget_copied_levels <- function(state, params) {
  copies <- if (isTRUE(params[["target_statistics"]]) && mpi_size() == 1) find_copies(state)
  if (is.null(copies)) return(invisible())
  state$schema <- without_rare_levels(state$schema, state, are_originals(state, copies))
  state$info$units <- as.double(copies$unit)
}

# All that is to be learnt: the `rows` as they came, their `matrix`, the `response`, and `params` for xgb.train().
# reread(task) may change the kinds of its columns, before constraints are checked against those.
new_task <- function(rows, params, feature_weights, missing, family, reread = identity) {
  if (inherits(rows$x, "xgb.DMatrix")) fail("{.arg x} must be a table. For an {.cls xgb.DMatrix}, use {.fn xgb.train}.")
  list2env(apply_family(family, rows, params), environment())
  if (!is.null(rows$strata) && identical(attr(rows$y, "type"), "right")) {
    params$objective <- params[["objective"]] %||% "survival:cox"
  }
  response <- learn_response(rows$y, params, isTRUE(rows$are_shares))
  response$other_levels <- rows$other_levels
  rows <- without_certain_rows(rows, response)
  params <- c(response["objective"], params[names(params) != "objective"])
  if (response$kind == "classes") params$num_class <- length(response$levels)
  if (!is.null(rows$strata) && !is_cox(response$objective)) {
    caution(
      "{.fn strata} is left out, since it is only for Cox's model.",
      i = "To have its variables as features, write them as terms of their own."
    )
  }
  if (is.list(feature_weights)) feature_weights <- unlist(feature_weights)
  matrix <- labelled_matrix(rows, response, missing, "x", feature_weights)
  if (nrow(matrix) == 0) fail("{.arg x} has no rows.")
  check_label_range(matrix$state$info[["label"]], response, rows)
  matrix$state$info$subjects <- find_subjects(matrix$state$info, rows[["id"]], telling_columns(matrix$state))
  task <- reread(list(rows = rows, matrix = matrix, response = response, params = params, missing = missing))
  replace(task, "params", list(constraints_as_text(params, task$matrix$state$schema, rows)))
}

labelled_matrix <- function(rows, response, missing, arg, feature_weights = NULL) {
  table <- as_table(rows$x, arg)
  info <- c(
    response_info(rows$y, response, table$rows, "eval_set"),
    list(base_margin = rows$base_margin, feature_weights = feature_weights),
    if (!is.null(rows$weights)) list(weight = check_row_field(rows$weights, "weights", table$rows))
  )
  if (isTRUE(rows$has_offset) || is_for_first_output(info$base_margin, response$objective)) {
    outputs <- max(1, ncol(info[["label"]]), length(response$names))
    info$base_margin <- spread_offset(info$base_margin, outputs, response$objective)
  }
  matrix <- raw_matrix(table, info, missing, arg)
  matrix$state$info$strata <- rows$strata
  matrix$state$info$entries <- info[["entries"]]
  # For the baseline hazard. As attributes, they follow the rows into any slice.
  if (is_cox(response$objective)) matrix <- structure(matrix, periods = surv_periods(rows$y), stratum = rows$stratum)
  matrix
}

# Before the first round, so that an interrupted model has its labels and formula too.
remember_task <- function(task) {
  keep <- function(env, model, ...) keep_task(model$state, task)
  xgb.Callback("task", f_before_training = keep, f_before_iter = NULL, f_after_iter = NULL)
}

train_task <- function(task, nrounds, params = task$params) {
  xgb.train(params, task$matrix, nrounds, verbose = 0, callbacks = list(remember_task(task)))
}

keep_task <- function(state, task) {
  fields <- list(
    response = task$response, formula = task$rows[["formula"]], formula_env = task$rows$formula_env,
    intercept = task$intercept
  )
  list2env(drop_nulls(fields), state)
}

# A trained model as histboost() returns it. Other ways to fit add a `subclass`.
as_histboost <- function(model, call, subclass = NULL) {
  response <- model$state$response
  names <- if (response$kind == "targets") response$names
  metadata <- drop_nulls(list(y_levels = response$levels, n_targets = length(model$state$start), y_names = names))
  classes <- c(subclass, "histboost", "histboost_booster", "xgboost", "xgb.Booster")
  structure(model, call = call, metadata = metadata, class = classes)
}
