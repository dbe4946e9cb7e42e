#' Fit the best model that one call can
#'
#' `autoboost()` needs no tuning. It derives features, boosts a few unlike kinds of trees on each of several folds until
#' they stop improving, and blends them by their held-out predictions. The result is one ordinary model, which is the
#' same on any threads and on the GPU. `vignette("autoboost", package = "histboost")` gives the recipe.
#'
#' The response and the formula are read as by [histboost()].
#'
#' @section Folds:
#' The held-out score is honest only if the held-out rows are as new to the model as future rows will be.
#'
#' | `folds` | Holds out |
#' |---|---|
#' | `NULL`, or a number of folds | Rows at random, with each class spread evenly |
#' | A group for each row, such as its customer | Whole groups. Up to ten groups are a fold each |
#' | A date or time for each row, or `"time"` if rows are in order | Each of the last four tenths, after all before it |
#' | A list | Each element's row numbers; or its `test` rows, after training on its `train` rows |
#'
#' Row numbers are those of the whole table, before `subset` or `na.action` leaves any out.
#'
#' If some fold does not train on all its other rows, as with times, the members are then fitted again to all the rows.
#' Beyond 100,000 rows, fewer folds are fitted unless you give their number, and some rows are never held out.
#'
#' @section Derived features:
#' A factor with many levels is replaced by its target statistics and counts, as with `target_statistics` in
#' [xgb.params()]. Each fold also gains the sums, differences, products and ratios of two numeric columns, and the
#' statistics of two or three factors together, that help it most. No row's own label is among its statistics, and no
#' held-out label has any part in its fold's features. A sparse table gets none.
#'
#' Importance and SHAP values are by your own columns: a derived feature's share is divided equally among the columns
#' that it is made from. Dumps and plots of trees show the derived features themselves.
#'
#' Constraints hold. No feature is derived from a column with a monotone constraint, or from columns that may not
#' interact.
#'
#' @param effort `"quick"` takes about a quarter of the time of `"normal"`, and `"thorough"` about five times as long.
#' @param eval_metric The metric by which rounds and the blend are chosen, or of several the last. By default it is the
#'   objective's own loss.
#' @param weights A weight for each row. Only their ratios matter.
#' @param folds How rows are held out; see below. With a formula, it is looked for in `data` first.
#' @param for_xgboost Whether to derive only what XGBoost can compute, so that it can read the file from [xgb.save()].
#'   Otherwise saving warns, and XGBoost refuses the file.
#' @param seed The seed for folds and sampling, or `NULL` to draw one from R's generator.
#' @param verbosity 0 silences warnings and the progress bar.
#' @param ... `formula` and `data`; `missing`, as in [xgb.DMatrix()]; and parameters of [xgb.params()], such as an
#'   objective's own. One that the recipe sets is overruled for every member. Unless it is given, `huber_slope` is a
#'   tenth of the distance between the labels' first and last deciles.
#' @inheritParams histboost
#' @return A model as from [histboost()], with the further class `autoboost`. Its rounds are those of all its bagged
#'   models, one after another, so only all of them together predict well.
#' @examples
#' model <- autoboost(mpg ~ ., mtcars, effort = "quick", nthreads = 2)
#' model
#' predict(model, mtcars[1:3, ])
#' fitted(model, held_out = TRUE)[1:3]
#' @export
autoboost <- function(x, y, effort = c("normal", "quick", "thorough"), objective = NULL, eval_metric = NULL,
                      weights = NULL, base_margin = NULL, folds = NULL, monotone_constraints = NULL,
                      interaction_constraints = NULL, for_xgboost = FALSE, nthreads = NULL, device = NULL, seed = 0L,
                      verbosity = 1L, ..., family = NULL, offset = NULL, subset = NULL,
                      na.action = NULL) { # nolint: object_name_linter.
  call <- lasting_call(match.call(), "autoboost")
  effort <- check_option(effort, "effort", names(efforts))
  extras <- rlang::enquos(weights = weights, base_margin = base_margin, folds = folds, offset = offset, subset = subset)
  dots <- named_dots(...)
  given <- c(mget(intersect(names(call), c("x", "y"))), dots)
  if (has_formula(given)) call <- with_formula_names(call, given)
  rows <- read_rows(given, extras, na.action)
  params <- c(
    mget(intersect(names(formals(autoboost)), names(parameter_names))), list(nthread = nthreads),
    check_recipe_params(dots[!names(dots) %in% c("formula", "data", "missing")])
  )
  model <- with_verbosity(check_parameter(verbosity, "verbosity"), {
    task <- new_task(rows, drop_nulls(params), NULL, dots[["missing"]] %||% NA, family)
    fit_blend(ready_task(task), effort, check_flag(for_xgboost, "for_xgboost"))
  })
  classes <- c("autoboost", "histboost", "histboost_booster", "xgboost", "xgb.Booster")
  structure(model, call = call, metadata = metadata_of(model$state), class = classes)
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

# Checks the task's parameters once and for all, and gives its matrix an intercept and weights that suit the recipe.
ready_task <- function(task) {
  if (mpi_size() > 1) fail("{.fn autoboost} runs in one process, not within {.fn with_mpi}.")
  state <- task$matrix$state
  if (state$rows < 4) fail("{.arg x} has {state$rows} row{?s}, and at least 4 are needed to hold some out.")
  state$table <- host_table(state$table)
  weights <- state$info[["weight"]]
  if (any(weights > 0)) state$info$weight <- weights / mean(weights[weights > 0])
  task$params$seed <- resolve_params(task$params)$seed
  if (find_device(task$params$device %||% "cpu") < 0) task$params$device <- NULL # which has had its warning
  if (isTRUE(task$rows$fits_intercept)) task$intercept <- start_at_intercept(list(train = task$matrix), task$params)
  task
}

fit_blend <- function(task, effort, for_xgboost) {
  all <- task$matrix
  outputs <- max(1, length(task$response$names), NCOL(all$state$info[["label"]]))
  recipe <- choose_recipe(effort, nrow(all), outputs, task$response$kind == "classes")
  classes <- if (!is.null(task$response$levels)) all$state$info[["label"]]
  folds <- make_folds(task$rows$folds, nrow(all), classes, recipe$parts, recipe$folds, task$params$seed)
  needs <- objective_needs(suppressWarnings(resolve_params(task$params)), all$state$info)
  settings_for <- function(own, number) {
    params <- Reduce(utils::modifyList, list(own, needs, list(target_statistics = TRUE), task$params))
    suppressWarnings(resolve_params(replace(params, "seed", task$params$seed %% 2^31 + 1000 * number)))
  }
  settings <- Map(settings_for, recipe$members, seq_along(recipe$members))
  with_features <- function(sets) {
    if (for_xgboost || is_sparse(all$state$table)) return(sets)
    derived <- choose_features(sets, settings_for(scout_params, 0), recipe, outputs)
    Map(function(set, derived) c(set, list(derived = derived)), sets, derived)
  }

  tick <- new_member_bar(length(settings), task$params$verbosity)
  sets <- with_features(lapply(folds, lapply, xgb.slice.DMatrix, object = all))
  members <- Map(function(params, j) fit_member(sets, params, recipe$rounds, function(share) tick(j - 1 + share)),
                 settings, seq_along(settings))
  starts <- held_out_starts(sets, members[[1]]$states)
  held <- held_rows(folds)
  weights <- choose_weights(starts, members, all$state, held, settings[[1]])
  if (!are_complete(folds, nrow(all))) {
    whole <- with_features(list(list(train = all)))
    for (j in seq_along(members)) members[[j]]$states <- fit_rounds(whole, settings[[j]], members[[j]]$rounds)
  }

  model <- new_booster(replace(merge_members(members, weights, all), "params", settings[1]))
  keep_task(model$state, task)
  model$state$blend <- list(effort = effort, weights = weights, rounds = vapply(members, `[[`, 0, "rounds"))
  margins <- blend_margins(starts, members, weights)
  if (settings[[1]]$objective == "reg:quantileerror" && any(weights > 0)) {
    margins <- shift_quantiles(model, all$state, held, margins)
  }
  model$state$held_out <- held_out_record(all$state, folds, margins, starts, settings[[1]])
  model$state$held_out$omitted <- task$rows$omitted
  calibrate(model$state, all, held, margins)
  if (all(weights == 0)) caution_of_constant(members[[1]]$states[[1]], all$state)
  structure(model, params = task$params, evaluation_log = member_log(members, settings[[1]]))
}

caution_of_constant <- function(state, data) {
  cause <- if (all(state$forest$size == 1)) why_no_split(state, data)
  caution("No trees beat a constant on the held-out rows, so the model is that constant.", i = cause)
}

# Returns a function that is told how many members are done. The bar ends with `env`.
new_member_bar <- function(members, verbosity, env = parent.frame()) {
  if (!rlang::is_interactive() || min(verbosity, global_config$verbosity) == 0) return(invisible)
  bar <- cli::cli_progress_bar("Boosting", total = 100 * members, auto_terminate = FALSE, .envir = env)
  function(done) cli::cli_progress_update(set = round(100 * done), id = bar, .envir = env)
}
