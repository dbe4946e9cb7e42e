#' Predict with a model
#'
#' Columns are matched to the training data by name, if both have names, and factor levels by label. Extra columns are
#' ignored. A level that the training data did not have counts as missing, with a warning. Prediction runs on the
#' model's `device` with its `nthread`, and gives the same bits on all of them.
#'
#' @param object A model from [xgb.train()].
#' @param newdata Any table that [xgb.DMatrix()] takes, or a matrix made by it or by [xgb.QuantileDMatrix()].
#' @param missing A number that means a missing value in a table, as `NA` always does.
#' @param outputmargin Whether to return the sums of the trees, such as log-odds, without transforming them.
#' @param iterationrange The first and last rounds to use, counted from 1, or `"all"`. By default all of them, or after
#'   early stopping those up to the best.
#' @param strict_shape Whether to return a matrix even when there is one value a row.
#' @param avoid_transpose Whether to return a matrix with a column, not a row, for each row of `newdata`.
#' @param validate_features Columns are matched and checked whatever this is.
#' @param base_margin The margins to start from in place of the model's own. An `xgb.DMatrix` brings its own.
#' @param training Makes no difference to these models.
#' @param predleaf,predcontrib,approxcontrib,predinteraction Not supported.
#' @param ... Must be empty.
#' @return A vector with a value for each row, or a matrix with a column for each class or target. `multi:softmax` gives
#'   the number of the likeliest class, counted from 0.
#' @examples
#' data <- xgb.QuantileDMatrix(iris[1:4], label = as.integer(iris$Species) - 1)
#' model <- xgb.train(list(objective = "multi:softprob", num_class = 3), data, 10)
#' predict(model, iris[c(1, 51, 101), ])
#' @aliases predict.xgb.Booster
#' @export
predict.histboost_booster <- function(object, newdata, missing = NA, outputmargin = FALSE, predleaf = FALSE,
                                      predcontrib = FALSE, approxcontrib = FALSE, predinteraction = FALSE,
                                      training = FALSE, iterationrange = NULL, strict_shape = FALSE,
                                      avoid_transpose = FALSE, validate_features = FALSE, base_margin = NULL, ...) {
  refuse_dots(...)
  refuse_unsupported(
    predleaf = predleaf, predcontrib = predcontrib, approxcontrib = approxcontrib, predinteraction = predinteraction
  )
  model <- check_format(object, "object")$state
  outputmargin <- check_flag(outputmargin, "outputmargin")
  picks_class <- !outputmargin && model$params$objective == "multi:softmax"
  rows <- prediction_rows(newdata, check_missing(missing), base_margin)
  request <- list(
    forest = model$forest, start = model$start, features = model$schema$width, params = model$params,
    rounds = choose_rounds(model, iterationrange), outputmargin = outputmargin || picks_class,
    base_margin = rows$info$base_margin
  )
  machine <- machine_for(model$params$nthread, model$params$device)
  values <- (if (is.null(rows$table)) predict_binned else predict_table)(model, rows, request, machine)
  if (picks_class) values <- matrix(max.col(values, ties.method = "first") - 1)

  names <- if (!inherits(newdata, "histboost_matrix")) rownames(newdata)
  if (ncol(values) == 1 && !check_flag(strict_shape, "strict_shape")) return(`names<-`(`dim<-`(values, NULL), names))
  rownames(values) <- names
  if (check_flag(avoid_transpose, "avoid_transpose")) t(values) else values
}

# The rows to predict, with the fields of a matrix's state.
prediction_rows <- function(newdata, missing, base_margin) {
  if (!inherits(newdata, "xgb.DMatrix")) {
    table <- as_table(newdata, "newdata")
    info <- if (!is.null(base_margin)) row_info(table$rows, base_margin = base_margin)
    return(list(table = table, missing = missing, info = info))
  }
  if (!is.null(base_margin) || !is.na(missing)) {
    fail("{.arg base_margin} and {.arg missing} are for tables. Give them to the function that made {.arg newdata}.")
  }
  check_matrix(newdata, "newdata")$state
}

choose_rounds <- function(model, range) {
  if (is.null(range)) return(c(1L, model$best_round %||% model$rounds))
  if (identical(range, "all")) return(c(1L, model$rounds))
  if (!is.numeric(range) || length(range) != 2 || !all(range %in% seq_len(model$rounds)) || range[[1]] > range[[2]]) {
    fail("{.arg iterationrange} must be {.val all}, or a first and a last round from 1 to {model$rounds}.")
  }
  as.integer(range)
}

predict_table <- function(model, rows, request, machine) {
  batch <- as_batch(rows$table, model$schema, rows$missing, "newdata")
  density <- if (!is_sparse(rows$table)) 0L else if (identical(rows$missing, 0)) 2L else 1L
  model$compiled <- from_core(core_compile(model$compiled, request, density))
  from_core(core_predict_table(model$compiled, batch, request, machine))
}

predict_binned <- function(model, rows, request, machine) {
  matches <- match_binned(rows$schema, model$schema, "newdata")
  result <- from_core(core_predict_binned(rows$binned, matches, request, machine))
  if (!result$exact) warn_of_other_cuts("newdata")
  result$values
}
