#' Predict with a model
#'
#' Columns are matched to the training data by name, if both have names, and factor levels by label. Extra columns are
#' ignored. A level that the training data did not have counts as missing, with a warning. Prediction runs on the
#' model's `device` with its `nthread`, and gives the same bits on all of them.
#'
#' @section Explanations:
#' `predcontrib` splits each margin into a SHAP value for each feature and an intercept, which is the margin expected
#' when no feature is known. A split on an unknown feature sends a row both ways, in proportion to the covers of its
#' children (Lundberg, Erion and Lee, 2018). `predinteraction` splits each SHAP value further, into half of the
#' feature's interaction with each other feature and, on the diagonal, the rest. Both are exact at any depth.
#'
#' The features are in the order of the training data, and are named if `newdata` has names. A row's interactions take
#' `8 * (features + 1)^2` bytes for each output. An interactive session shows a progress bar.
#'
#' @section Speed:
#' The first call prepares the trees, or the second if the first is for few rows. The model keeps them for later calls,
#' including those for other ranges of its rounds.
#'
#' For up to 512 rows, a call is much faster if it has the same arguments as the one before, apart from the values of a
#' `base_margin`, and a table with the same names, column types and levels. Such calls run on one core of the CPU.
#'
#' @param object A model from [xgb.train()].
#' @param newdata Any table that [xgb.DMatrix()] takes, a matrix made by it or one of its kin, the name of a file
#'   that it reads, or an iterator from [xgb.DataIter()].
#' @param missing A number that means a missing value in a table, as `NA` always does. By default, it is the one that
#'   the model was trained with.
#' @param outputmargin Whether to return the sums of the trees, such as log-odds, without transforming them.
#' @param iterationrange The first and last rounds to use, counted from 1, or `"all"`. By default all of them, or after
#'   early stopping those up to the best.
#' @param strict_shape Whether to keep the dimension for outputs even when there is only one.
#' @param avoid_transpose Whether to reverse the dimensions, so that the rows of `newdata` are last.
#' @param validate_features Columns are matched and checked whatever this is.
#' @param base_margin The margins to start from in place of the model's own. An `xgb.DMatrix` brings its own. A row
#'   whose margin is `NA` is predicted as `NA`, and an infinite one gives the limit of the link.
#' @param training For dart, whether to leave out the trees that a further round would drop. They depend on the model's
#'   seed, so every call leaves out the same ones.
#' @param predleaf Whether to return the number of the leaf that each row reaches in each tree, counted from 0 among
#'   the tree's nodes.
#' @param predcontrib,predinteraction Whether to return SHAP values, or SHAP interaction values.
#' @param approxcontrib Whether those are to be Saabas's quick approximation, which credits each split on a row's path
#'   with the change that it makes to the expected margin. It finds no interactions.
#' @param ... The arguments of earlier versions: see [xgboost-options].
#' @param type,iteration_range,interval,level,times,id,threshold,p As in [predict.histboost()].
#' @return An array of doubles. An output is a class, a target or a quantile.
#'
#'   | | One output | Several, or `strict_shape` |
#'   |---|---|---|
#'   | Predictions and margins | rows | rows x outputs |
#'   | `predcontrib` | rows x (features + 1) | rows x outputs x (features + 1) |
#'   | `predinteraction` | rows x (features + 1) x (features + 1) | rows x outputs x (features + 1) x (features + 1) |
#'
#'   `multi:softmax` predicts one value, the number of the likeliest class, counted from 0. `predleaf` gives rows x
#'   trees, a vector for one tree, or with `strict_shape` rows x rounds x outputs x parallel trees. Trees with vector
#'   leaves count there as one output.
#' @references
#' Lundberg, Erion and Lee (2018). Consistent individualized feature attribution for tree ensembles. arXiv:1802.03888.
#' @examples
#' data <- xgb.QuantileDMatrix(iris[1:4], label = as.integer(iris$Species) - 1)
#' model <- xgb.train(list(objective = "multi:softprob", num_class = 3), data, 10)
#' predict(model, iris[c(1, 51, 101), ])
#'
#' shap <- predict(model, iris[51, ], predcontrib = TRUE)
#' shap[1, , ]
#' all.equal(rowSums(shap, dims = 2), predict(model, iris[51, ], outputmargin = TRUE))
#' @aliases predict.xgb.Booster
#' @export
predict.histboost_booster <- function(object, newdata, missing = NA, outputmargin = FALSE, predleaf = FALSE,
                                      predcontrib = FALSE, approxcontrib = FALSE, predinteraction = FALSE,
                                      training = FALSE, iterationrange = NULL, strict_shape = FALSE,
                                      avoid_transpose = FALSE, validate_features = FALSE, base_margin = NULL, ...,
                                      type = NULL, iteration_range = NULL, interval = "none", level = 0.9,
                                      times = NULL, id = NULL, threshold = NULL, p = NULL) {
  state <- .subset2(check_format(object, "object"), "state")
  if (base::missing(newdata)) fail_without_newdata()
  if (...length() > 0) return(predict_as_of_old(this_call(...)))
  if (base::missing(missing) && !inherits(newdata, "xgb.DMatrix")) missing <- missing_for(state, NA)
  if (!is.null(iteration_range)) iterationrange <- one_range(iteration_range, iterationrange)
  options <- list(
    missing = missing, outputmargin = outputmargin, predleaf = predleaf, predcontrib = predcontrib,
    approxcontrib = approxcontrib, predinteraction = predinteraction, training = training,
    iterationrange = iterationrange, strict_shape = strict_shape, avoid_transpose = avoid_transpose,
    validate_features = validate_features, base_margin = base_margin
  )
  type <- check_type(type, state)
  if (type == "survival") options$id <- rlang::enquo(id)
  if (!is.null(threshold)) options$threshold <- check_use_of_threshold(threshold, type)
  if (!is.null(p)) options[["p"]] <- check_use_of_p(p, type)
  predict_by_type(object, newdata, type, options, interval, level, times)
}

# Every prediction passes through here.
predict_by_type <- function(object, newdata, type, options, interval, level, times) {
  if (!is.null(interval) && !identical(interval, "none") && type != "survival") {
    bounded <- interval_if_possible(object, newdata, type, options, interval, level)
    if (!is.null(bounded)) return(bounded)
  }
  state <- .subset2(object, "state")
  switch(type,
    response = predict_rows(state, newdata, options),
    raw = predict_rows(state, newdata, replace(options, "outputmargin", TRUE)),
    class = likeliest_class(predict_rows(state, newdata, options), state$response, options$threshold),
    prob = by_class(predict_rows(state, newdata, options), state),
    leaf = drop_single(predict_rows(state, newdata, replace(options, c("predleaf", "strict_shape"), TRUE)), 3:4),
    contrib = predict_rows(state, newdata, replace(options, "predcontrib", TRUE)),
    interaction = predict_rows(state, newdata, replace(options, "predinteraction", TRUE)),
    terms = predict_terms(state, newdata, options),
    parameters = , quantile = predict_distribution(state, newdata, type, options),
    survival = predict_survival(object, newdata, options, times)
  )
}

# The values that the core gives, in their shape. There are two shortcuts, which give the same bits: for a model that is
# in training, and for a few rows in a call like the last.
predict_rows <- function(state, newdata, options) {
  if (!is.null(state$formula)) {
    rows <- apply_formula(state, newdata, options$base_margin)
    newdata <- rows$newdata
    options["base_margin"] <- list(rows$base_margin)
  }
  # All that the result depends on, apart from `newdata` and the values of its base margins.
  asked <- options
  asked$base_margin <- is.null(options$base_margin)
  call <- list(
    state$forest, state$start, state$params, state$schema, state$rounds, state$best_round, state$coefficients,
    state$centres, state$intercept, asked
  )
  values <- if (!is.null(current$run)) predict_running(state, newdata, options)
  if (is.null(values)) values <- core_predict_again(state$compiled, call, newdata, options$base_margin)
  if (is.null(values)) return(predict_afresh(state, newdata, options, call))
  shape_predictions(values, newdata, state, options$strict_shape, options$avoid_transpose, options$outputmargin)
}

# `options` are the arguments of predict(). The core remembers how it matched the data for the next such `call`.
predict_afresh <- function(state, newdata, options, call) {
  kind <- choose_kind(options[c("outputmargin", "predleaf", "predcontrib", "predinteraction")])
  flag <- function(name) check_flag(options[[name]], name)
  flag("validate_features")
  is_strict <- flag("strict_shape")
  avoid_transpose <- flag("avoid_transpose")
  ways <- match(kind, c("predcontrib", "predinteraction"), 0L)

  prediction <- new_prediction(state, options$iterationrange, list(
    kind = kind, approximate = flag("approxcontrib"), drops_trees = flag("training"),
    advance = if (ways > 0) new_progress_bar("Explaining", nrow(newdata) %||% NA)
  ))
  # A linear model must go on warning of a range that has no effect.
  may_warn <- is_linear(state) && !is.null(options$iterationrange)
  if (kind %in% c("values", "outputmargin") && !may_warn) prediction$call <- call
  prediction <- check_offset(prediction, newdata, options$base_margin)
  values <- predict_any(newdata, check_missing(options$missing), options$base_margin, prediction)
  if (ways > 0) return(shape_contributions(values, newdata, state, ways, is_strict, avoid_transpose))
  if (kind == "predleaf") return(shape_leaves(values, newdata, state, is_strict, avoid_transpose))
  shape_predictions(values, newdata, state, is_strict, avoid_transpose, kind == "outputmargin")
}

one_range <- function(range, other) {
  if (!is.null(range) && !is.null(other)) fail("The rounds to use are given twice, under two names.")
  range %||% other
}

# Intervals and curves rest on held-out predictions, and so hold only for the model's own rounds.
check_own_rounds <- function(options) {
  if (!is.null(options$iterationrange)) fail("{.arg iteration_range} cannot be used for this.")
}

fail_without_newdata <- function() fail("{.arg newdata} must be given, since a model does not keep its training data.")

# "values", or the name of the flag that asks for something else.
choose_kind <- function(flags) {
  chosen <- names(flags)[unlist(Map(check_flag, flags, names(flags)))]
  if (length(chosen) > 1) fail("Only one of {.arg {chosen}} can be TRUE.")
  if (length(chosen) == 0) "values" else chosen
}

# A prediction that is yet to be made: the state of its `model`, the `request` as the core takes it, and the `machine`.
new_prediction <- function(state, range, request) {
  request$rounds <- choose_rounds(state, range)
  if (is.numeric(range) && is_linear(state)) check_linear_range(state, range)
  list(model = state, request = request, machine = machine_for(state$params$nthread, state$params$device))
}

predictor_fields <- c(
  "params", "schema", "start", "intercept", "rounds", "averaged_rounds", "forest", "coefficients", "response",
  "sorts_quantiles", "centres"
)

# The core's predictor for a model, which is kept until the model changes.
predictor_of <- function(state) {
  fields <- mget(predictor_fields, state, ifnotfound = list(NULL))
  state$compiled <- from_core(core_predictor(state$compiled, fields))
}

# Returns a matrix with a row for each of the data's. See R/predict-shapes.R.
predict_any <- function(newdata, missing, base_margin, prediction) {
  if (is_file_name(newdata)) return(predict_file(newdata, missing, base_margin, prediction))
  if (!inherits(newdata, c("xgb.DMatrix", "xgb.DataIter"))) {
    table <- as_table(newdata, "newdata")
    if (!is.null(base_margin)) base_margin <- read_row_field(base_margin, "base_margin", table$rows)
    return(predict_table(table, missing, base_margin, prediction, original = newdata))
  }
  is_iterator <- inherits(newdata, "xgb.DataIter")
  if (!is.null(base_margin) || !is_iterator && !is.na(missing)) {
    fail("{.arg base_margin} and {.arg missing} are for tables. Give them to the function that made {.arg newdata}.")
  }
  if (!is_iterator) return(predict_matrix(check_matrix(newdata, "newdata")$state, prediction))
  with_iterator(newdata, "newdata", schema = prediction$model$schema, info_of = read_prediction_info, function(feed) {
    predict_parts(feed, prediction, function(part) {
      prediction <<- check_offset(prediction, NULL, part$info[["base_margin"]])
      predict_table(part$table, missing, part$info[["base_margin"]], prediction)
    })
  })
}

read_prediction_info <- function(batch, table) {
  info <- read_info(batch[names(batch) != "base_margin"], table)
  if (!is.null(batch$base_margin)) info$base_margin <- read_row_field(batch$base_margin, "base_margin", table$rows)
  info
}

predict_file <- function(path, missing, base_margin, prediction) {
  if (identical(missing, prediction$model[["missing"]])) missing <- NA # which a saved matrix would refuse
  matrix <- matrix_from_file(path, TRUE, list(base_margin = base_margin), missing, schema = prediction$model$schema)
  predict_matrix(matrix$state, prediction)
}

predict_matrix <- function(dataset, prediction) {
  feed <- raw_feed(check_cache(dataset, "newdata"), prediction$machine)
  base_margin <- dataset$info[["base_margin"]]
  if (is.null(feed)) return(predict_binned(dataset, base_margin, prediction))
  done <- 0
  predict_parts(feed, prediction, function(part) {
    rows <- done + seq_len(part$table$rows)
    done <<- done + part$table$rows
    predict_table(part$table, missing_for(prediction$model, dataset$missing), take_rows(base_margin, rows), prediction)
  })
}

predict_parts <- function(feed, prediction, predict_part) {
  values <- map_parts(feed, predict_part)
  if (length(values) > 0) return(if (length(values) == 1) values[[1]] else do.call(rbind, values))
  matrix(0, 0, from_core(core_count_columns(predictor_of(prediction$model), prediction$request)))
}

choose_rounds <- function(state, range) {
  if (is.null(range)) return(c(1L, state$best_round %||% state$rounds))
  if (identical(range, "all")) return(c(1L, state$rounds))
  if (!is.numeric(range) || length(range) != 2 || !all(range %in% seq_len(state$rounds)) || range[[1]] > range[[2]]) {
    fail("{.arg iterationrange} must be {.val all}, or a first and a last round from 1 to {state$rounds}.")
  }
  as.integer(range)
}

# `original` is the user's object, if the table is all of it.
predict_table <- function(table, missing, base_margin, prediction, original = NULL) {
  state <- prediction$model
  if (!is.null(table$device) && prediction$machine$device < 0) {
    if (!is_linear(state)) caution("{.arg newdata} is on a GPU, but the model is for the CPU, so it is copied back.")
    table <- host_table(table)
  }
  if (has_derived(state$schema) || has_trend(state)) table <- host_table(table)
  prediction$request$missing <- missing
  request <- c(prediction$request, list(base_margin = whole_margins(base_margin, state)))
  batch <- as_batch(table, state$schema, missing, "newdata")
  values <- from_core(core_predict_table(predictor_of(state), batch, request, prediction$machine))
  if (anyNA(base_margin) && request$kind == "values") values[is.na(values)] <- NA # and not NaN
  if (!is.null(original)) keep_match(original, table, batch, prediction)
  values
}

predict_binned <- function(dataset, base_margin, prediction) {
  state <- prediction$model
  if (is_imported(state$schema) && !is_linear(state)) state <- imported_for_bins(state, dataset)
  if (is_from_lightgbm(state$schema)) check_binned_for_lightgbm(dataset, state$schema, "newdata")
  matches <- match_binned(dataset$schema, state$schema, "newdata")
  request <- c(prediction$request, list(base_margin = whole_margins(base_margin, state)))
  from_core(core_predict_binned(predictor_of(state), dataset$binned, matches, request, prediction$machine))
}

# After a few rows have been predicted, a later call that differs only in its table's values can skip the checks and
# the matching, which take far longer than the trees. See KeptMatch in src/tables.h.
keep_match <- function(newdata, table, batch, prediction) {
  schema <- prediction$model$schema
  # A model that is for an absent GPU must go on warning of it.
  has_its_device <- prediction$machine$device >= 0 || prediction$model$params$device == "cpu"
  if (is.null(prediction$call) || !has_its_device || table$rows > 512) return()
  columns <- match_columns(table, schema, "newdata")
  if (!is_read_as_it_is(newdata, table, columns, batch, schema)) return()
  from_core(core_keep_match(
    prediction$model$compiled, prediction$call, prediction$request, newdata, batch, columns, as.list(schema$levels),
    prediction$machine
  ))
}

is_read_as_it_is <- function(newdata, table, columns, batch, schema) {
  if (batch$is_recoded) return(FALSE)
  if (is_sparse(table)) return(inherits(newdata, c("dgCMatrix", "dgRMatrix")))
  if (!is.data.frame(newdata)) return(!is.object(newdata))
  if (length(newdata) != table$width) return(FALSE) # it holds a matrix
  is_matched_by_form(table$cells[columns], schema)
}
