#' Train a model
#'
#' Grows `nrounds` rounds of trees. The same rows, parameters and seed give the same model, bit for bit, on any number
#' of threads, on the CPU or a GPU, and from dense or sparse data.
#'
#' @param params A list of parameters: see [xgb.params()].
#' @param data A matrix with labels, from [xgb.QuantileDMatrix()] or [xgb.DMatrix()].
#' @param nrounds The most rounds. A round adds `num_parallel_tree` trees for each class or target.
#' @param evals A named list of matrices with labels, which are scored after each round. Make a quantile matrix for
#'   this with `ref = data`.
#' @param objective The name of the objective, if it is not in `params`.
#' @param verbose Whether to print the scores.
#' @param print_every_n The rounds from one printed line to the next. The first and last are always printed.
#' @param early_stopping_rounds Stop once the last metric on the last of `evals` has gone this many rounds without
#'   improving. [predict()] then uses the rounds up to the best one.
#' @param maximize Whether higher is better, for early stopping. By default it follows the metric.
#' @param xgb_model A model to go on from, which is left as it is. Its parameters hold unless `params` changes them, so
#'   five rounds and five more on the same data are the same as ten. `data` must have the model's columns.
#' @param custom_metric,save_period,save_name,callbacks Not supported.
#' @param ... Must be empty.
#' @return A model of class `xgb.Booster`, which survives [saveRDS()]. Its attributes hold the `call`, the `params`,
#'   with `evals` the `evaluation_log`, and with early stopping `early_stop`: a list of `best_iteration`, counted from
#'   1, `best_score` and `stopped_by_max_rounds`, which as in XGBoost is `TRUE` if `early_stopping_rounds` ran out.
#' @examples
#' flights <- readRDS(system.file("extdata", "flights.rds", package = "histboost"))
#' is_train <- seq_len(nrow(flights)) %% 5 != 0
#' train <- xgb.QuantileDMatrix(flights[is_train, -1], label = flights$late[is_train])
#' test <- xgb.QuantileDMatrix(flights[!is_train, -1], label = flights$late[!is_train], ref = train)
#'
#' params <- xgb.params(objective = "binary:logistic", learning_rate = 0.1, eval_metric = "auc")
#' model <- xgb.train(params, train, 500, evals = list(test = test), early_stopping_rounds = 10, print_every_n = 20)
#' attr(model, "early_stop")$best_score
#' @export
xgb.train <- function(params = xgb.params(), data, nrounds, evals = list(), objective = NULL, custom_metric = NULL,
                      verbose = 1, print_every_n = 1L, early_stopping_rounds = NULL, maximize = NULL,
                      save_period = NULL, save_name = "xgboost.model", xgb_model = NULL, callbacks = list(), ...) {
  refuse_dots(...)
  refuse_unsupported(
    custom_metric = custom_metric, save_period = save_period, save_name = !missing(save_name), callbacks = callbacks
  )
  earlier <- if (!is.null(xgb_model)) check_booster(xgb_model, "xgb_model")$state
  given <- if (is_plain_list(params)) c(params, list(objective = objective)) else params
  settings <- resolve_params(given, earlier$params)
  check_matrix(data, "data")
  check_evals(evals)
  nrounds <- check_number(nrounds, "nrounds", from = 0, whole = TRUE)

  run <- with_verbosity(settings$verbosity, start_run(settings, data, evals, earlier))
  on.exit(end_run(run))
  model <- run$models[[1]]
  state <- model$state
  last <- state$rounds + nrounds
  monitor <- new_monitor(
    names(evals), settings$eval_metric, startsWith(settings$eval_metric, "auc"), state$rounds,
    new_printer(verbose, print_every_n, state$rounds + 1, last), early_stopping_rounds, maximize
  )
  while (state$rounds < last && !monitor$has_stopped()) {
    boost_round(run)
    if (length(evals) > 0) monitor$record(run_scores(run))
  }

  history <- monitor$finish(attr(xgb_model, "evaluation_log"))
  state$attributes$best_score <- unname(history$early_stop$best_score)
  state$best_round <- history$early_stop$best_iteration
  attributes(model) <- c(attributes(model), list(call = match.call(), params = with_seed(params, settings)), history)
  model
}

with_seed <- function(params, settings) replace(params, "seed", list(settings$seed))

with_verbosity <- function(verbosity, work) {
  if (verbosity == 0) suppressWarnings(work, classes = "histboost_warning") else work
}

check_evals <- function(evals) {
  if (length(evals) == 0) return(invisible())
  if (!is.list(evals) || is.object(evals) || !rlang::is_named(evals) || anyDuplicated(names(evals))) {
    fail("{.arg evals} must be a list of matrices, each with a name of its own, such as {.code list(test = matrix)}.")
  }
  for (name in names(evals)) check_matrix(evals[[name]], paste0("evals$", name))
}
