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
#' @param objective A custom objective, or the name of a built-in one, if `params` has neither.
#' @param custom_metric A custom metric, which takes the place of the objective's own. To have it beside built-in ones,
#'   list them all as `eval_metric` in `params`.
#' @param verbose Whether to print the scores. An interactive run that prints none shows a progress bar if it is long,
#'   unless `verbosity` is 0.
#' @param print_every_n The rounds from one printed line to the next. The first and last are always printed.
#' @param early_stopping_rounds Stop once the last metric on the last of `evals` has gone this many rounds without
#'   improving. [predict()] then uses the rounds up to the best one.
#' @param maximize Whether higher is better, for early stopping. By default it follows the metric. With a custom
#'   metric it must be given.
#' @param save_period,save_name When and where to save the model as it trains: see [xgb.cb.save.model()].
#' @param xgb_model A model to go on from, which is left as it is, or a file or raw vector that holds one. Its
#'   parameters hold unless `params` changes them, so five rounds and five more on the same data are the same as ten.
#'   `process_type = "update"` holds for one run only. `data` must have the model's columns.
#' @param callbacks A list of callbacks: see [xgb.Callback()]. One that is given replaces the one of its kind that
#'   another argument would add.
#' @param ... The arguments of earlier versions of XGBoost: see [xgboost-options].
#' @section Custom objectives and metrics:
#' Each is a `function(margins, data)`. The margins are the model's sums before any transformation, such as log-odds: a
#' vector, or a matrix with a column for each class or target. `data` is the matrix that they are for.
#'
#' An objective returns `list(grad = , hess = )`, the first and second derivatives of the loss, in the shape of the
#' margins. It must apply any weights itself. The values must be finite, and a negative `hess` counts as zero, with a
#' warning. The model starts from 0.5 unless `base_score` is given, and predicts margins. Its default metric is `rmse`.
#' With `num_class` it is treated as `multi:softmax`: the metric is `mlogloss`, and it predicts classes unless
#' `outputmargin` is set.
#'
#' A metric returns `list(metric = , value = )`: its name and one number.
#' @return A model of class `xgb.Booster`, which survives [saveRDS()]. Its attributes hold the `call`, the `params`, and
#'   what the callbacks leave: with `evals` the [`evaluation_log`][xgb.cb.evaluation.log], and with early stopping
#'   [`early_stop`][xgb.cb.early.stop]. After an interrupt or an error, [histboost_unfinished()] has the rounds that
#'   were completed.
#' @references
#' Chen and Guestrin (2016). XGBoost: a scalable tree boosting system. *KDD*. This gives the gain and the leaves.
#'
#' Burges (2010). From RankNet to LambdaRank to LambdaMART: an overview. Microsoft Research. These are the `rank:`
#' objectives.
#'
#' Rashmi and Gilad-Bachrach (2015). DART: dropouts meet multiple additive regression trees. *AISTATS*.
#' @examples
#' flights <- readRDS(system.file("extdata", "flights.rds", package = "histboost"))
#' is_train <- seq_len(nrow(flights)) %% 5 != 0
#' train <- xgb.QuantileDMatrix(flights[is_train, -1], label = flights$late[is_train])
#' test <- xgb.QuantileDMatrix(flights[!is_train, -1], label = flights$late[!is_train], ref = train)
#'
#' params <- xgb.params(objective = "binary:logistic", learning_rate = 0.1, eval_metric = "auc")
#' model <- xgb.train(
#'   params, train, 500, evals = list(test = test), early_stopping_rounds = 10, print_every_n = 20
#' )
#' attr(model, "early_stop")$best_score
#'
#' log_cosh <- function(margins, data) {
#'   slope <- tanh(margins - getinfo(data, "label"))
#'   list(grad = slope, hess = 1 - slope^2)
#' }
#' worst <- function(margins, data) {
#'   list(metric = "worst", value = max(abs(margins - getinfo(data, "label"))))
#' }
#' model <- xgb.train(list(), train, 3, list(test = test), objective = log_cosh, custom_metric = worst)
#' @export
xgb.train <- function(params = xgb.params(), data, nrounds, evals = list(), objective = NULL, custom_metric = NULL,
                      verbose = 1, print_every_n = 1L, early_stopping_rounds = NULL, maximize = NULL,
                      save_period = NULL, save_name = "xgboost.model", xgb_model = NULL, callbacks = list(), ...) {
  call <- lasting_call(match.call(), "xgb.train")
  if (...length() > 0) return(structure(call_again(present_training_call(this_call(...))), call = call))
  custom <- split_custom(params, objective, custom_metric)
  check_direction_known(custom, early_stopping_rounds, maximize)
  earlier <- earlier_model(xgb_model)
  settings <- custom_settings(custom, lasting_params(chosen_params(earlier$state), custom$params), length(evals) > 0)
  check_matrix(data, "data")
  check_evals(evals)
  nrounds <- check_number(nrounds, "nrounds", from = 0, whole = TRUE)
  implied <- scoring_callbacks(verbose, print_every_n, early_stopping_rounds, maximize, has_scores = length(evals) > 0)
  if (!is.null(save_period)) implied$saver <- xgb.cb.save.model(save_period, save_name)
  callbacks <- gather_callbacks(callbacks, implied, refused = "cv_predict")

  settings <- joint_settings(settings, custom, data, evals, nrounds, earlier$state)
  gradients_of <- gradient_function(custom$objective)
  objective <- if (!is.null(custom$objective)) function(fold, margins) gradients_of(margins, data)
  run <- with_verbosity(settings$verbosity, start_run(settings, data, evals, earlier$state, objective = objective))
  on.exit(end_run(run))
  note_choices(run$models[[1]]$state, custom$params)
  # The earlier best round does not carry over, since the new rounds count.
  previous <- extra_attributes(earlier)
  kept <- c(
    list(call = call, params = recorded_params(custom$params, settings)),
    previous[names(previous) != "early_stop"]
  )
  job <- training_job(run, data, evals, custom)
  job$previous <- previous
  job$result <- function(left, round) {
    `attributes<-`(job$model, c(attributes(job$model), replace(kept, names(left), left)))
  }
  with_verbosity(settings$verbosity, run_rounds(run, job, nrounds, callbacks))
}

earlier_model <- function(model) {
  if (is.null(model)) return(NULL)
  if (!is.raw(model) && !is_file_name(model)) return(check_booster(model, "xgb_model"))
  blame <- function(fault) fail("Cannot read {.arg xgb_model}.", parent = fault)
  withCallingHandlers(xgb.load(model), histboost_error = blame)
}

# See train-rounds.R.
training_job <- function(run, data, evals, custom) {
  scores_of <- score_function(
    run$settings$eval_metric, names(evals), custom$metrics,
    margins_of = function(set, fold) run_margins(run, set), matrix_of = function(set, fold) evals[[set]]
  )
  round <- function(most) {
    scores <- boost_round(run, most)
    lapply(seq_len(dim(scores)[[3]]), function(i) scores_of(scores[, 1, i], 1L))
  }
  list(model = run$models[[1]], data = data, evals = evals, round = round, is_custom = is_custom(custom))
}

# With the seed, so that the same model can be trained again.
recorded_params <- function(params, settings) {
  replace(params, c("validate_parameters", "seed"), list(settings$validate_parameters, settings$seed))
}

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

# Training that goes on from an earlier model. The new rounds start from that model's margins, and its schema gains any
# new levels.

# The parameters that say what a model's trees mean.
check_same_meaning <- function(params, before) {
  for (name in parameters_that_change("never")) {
    value_in <- function(params) params[[name]] %||% parameters[[name]]$default # an older model may lack it
    if (!identical(value_in(params), value_in(before))) {
      fail("{.arg {name}} cannot change once a model has been trained.")
    }
  }
  if (has_trees(params) != has_trees(before)) {
    fail("{.arg booster} cannot change from {.val {before$booster}} to {.val {params$booster}}.")
  }
  if (link_of(params$objective) != link_of(before$objective)) {
    fail("{.arg objective} cannot change from {.val {before$objective}} to {.val {params$objective}},
          whose margins are on another scale.")
  }
}

# The earlier model's parameters that still hold beside the `given` ones. An update is not repeated unasked, since it
# would take away rounds where more were meant. An earlier updater would overrule a tree method that is given now.
lasting_params <- function(before, given) {
  if (is.null(before) || !has_trees(before) || identical(given[["process_type"]], "update")) return(before)
  changes_method <- "tree_method" %in% names(given) && !identical(given[["tree_method"]], before$tree_method)
  if (before$process_type == "default" && !changes_method) return(before)
  replace(before, c("process_type", "updater"), list("default", NULL))
}

# The earlier model's schema with the data's new levels.
extend_schema <- function(schema, own) {
  columns <- match_columns(own, schema, "data")
  if (own$width > schema$width) {
    fail("{.arg data} has the column{?s} {.var {own$names[-columns]}}, which {.arg xgb_model} was not trained with.")
  }
  changed <- setdiff(which(own$kinds[columns] != schema$kinds), text_features(schema))
  if (is_imported(schema)) changed <- setdiff(changed, read_alike(own$kinds[columns], schema$kinds))
  for (f in setdiff(which(has_labels(schema$kinds)), changed)) {
    if (has_lost_levels(schema, f)) next # which must not come back
    labels <- own$levels[[columns[[f]]]]
    new <- labels[match_labels(labels, schema, f) < 0L]
    if (length(new) > 0) {
      caution("Column {.var {column_labels(schema, f)}} has {length(new)} level{?s} not seen in training, which the
               earlier trees treat as missing: {.val {new}}.")
    }
    schema$levels[[f]] <- c(schema$levels[[f]], new)
    renumbered <- match_labels(labels, schema, f)
    if (schema$kinds[[f]] == "ordered" && !identical(renumbered, seq_along(labels) - 1L)) changed <- c(changed, f)
  }
  if (length(changed) > 0) {
    fail("{.var {column_labels(schema, changed)}} of {.arg data} {?is/are} of another kind or order than in the model.")
  }
  schema
}
