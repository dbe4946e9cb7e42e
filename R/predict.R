#' Predict with a model
#'
#' Columns are matched to the training data by name, if both have names, and factor levels by label. Extra columns are
#' ignored. A level that the training data did not have counts as missing, with a warning. Prediction runs on the
#' model's `device` with its `nthread`, and gives the same bits on all of them.
#'
#' @param object A model from [xgb.train()].
#' @param newdata Any table that [xgb.DMatrix()] takes, a matrix made by it or one of its kin, the name of a file
#'   that it reads, or an iterator from [xgb.DataIter()].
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
  job <- prediction_job(model, iterationrange, outputmargin || picks_class)
  values <- predict_any(newdata, check_missing(missing), base_margin, job)
  if (picks_class) values <- matrix(max.col(values, ties.method = "first") - 1)

  names <- rownames(newdata)
  if (ncol(values) == 1 && !check_flag(strict_shape, "strict_shape")) return(`names<-`(`dim<-`(values, NULL), names))
  rownames(values) <- names
  if (check_flag(avoid_transpose, "avoid_transpose")) t(values) else values
}

prediction_job <- function(model, range, outputmargin, machine = NULL) {
  request <- list(
    forest = model$forest, start = model$start, features = model$schema$width, params = model$params,
    trees = (choose_rounds(model, range) - 1:0) * trees_per_round(model), outputmargin = outputmargin
  )
  list(model = model, request = request, machine = machine %||% machine_for(model$params$nthread, model$params$device))
}

# A matrix's `margins` with some trees added, which are in a model's terms but need not be its own.
add_forest <- function(model, forest, matrix, margins, machine) {
  lone <- rlang::env(forest = forest, start = model$start, schema = model$schema, params = model$params, rounds = 0L)
  job <- prediction_job(lone, "all", outputmargin = TRUE, machine)
  job$request$trees <- c(0L, length(forest$size))
  predict_matrix(replace(as.list(matrix), "info", list(list(base_margin = margins))), job)
}

# Returns a matrix of rows x outputs.
predict_any <- function(newdata, missing, base_margin, job) {
  if (is_file_name(newdata)) {
    return(predict_matrix(matrix_from_file(newdata, TRUE, list(base_margin = base_margin), missing)$state, job))
  }
  if (!inherits(newdata, c("xgb.DMatrix", "xgb.DataIter"))) {
    table <- as_table(newdata, "newdata")
    if (!is.null(base_margin)) base_margin <- check_row_field(base_margin, "base_margin", table$rows)
    return(predict_table(table, missing, base_margin, job))
  }
  is_iterator <- inherits(newdata, "xgb.DataIter")
  if (!is.null(base_margin) || !is_iterator && !is.na(missing)) {
    fail("{.arg base_margin} and {.arg missing} are for tables. Give them to the function that made {.arg newdata}.")
  }
  if (!is_iterator) return(predict_matrix(check_matrix(newdata, "newdata")$state, job))
  with_iterator(newdata, "newdata", function(feed) {
    predict_part <- function(part) predict_table(part$table, missing, part$info[["base_margin"]], job)
    predict_parts(with_info(feed, "newdata"), job, predict_part)
  })
}

predict_matrix <- function(state, job) {
  feed <- raw_feed(check_cache(state, "newdata"), job$machine)
  base_margin <- state$info[["base_margin"]]
  if (is.null(feed)) return(predict_binned(state, base_margin, job))
  done <- 0
  predict_parts(feed, job, function(part) {
    rows <- done + seq_len(part$table$rows)
    done <<- done + part$table$rows
    predict_table(part$table, state$missing, take_rows(base_margin, rows), job)
  })
}

predict_parts <- function(feed, job, predict_part) {
  values <- map_parts(feed, predict_part)
  if (length(values) == 1) values[[1]] else do.call(rbind, c(list(matrix(0, 0, length(job$model$start))), values))
}

choose_rounds <- function(model, range) {
  if (is.null(range)) return(c(1L, model$best_round %||% model$rounds))
  if (identical(range, "all")) return(c(1L, model$rounds))
  if (!is.numeric(range) || length(range) != 2 || !all(range %in% seq_len(model$rounds)) || range[[1]] > range[[2]]) {
    fail("{.arg iterationrange} must be {.val all}, or a first and a last round from 1 to {model$rounds}.")
  }
  as.integer(range)
}

predict_table <- function(table, missing, base_margin, job) {
  if (!is.null(table$device) && job$machine$device < 0) {
    caution("{.arg newdata} is on a GPU, but the model is for the CPU, so it is copied back.")
    table <- host_table(table)
  }
  model <- job$model
  request <- c(job$request, list(base_margin = base_margin))
  batch <- as_batch(table, model$schema, missing, "newdata")
  absent <- if (!is_sparse(table)) numeric() else if (identical(missing, 0)) NaN else 0
  model$compiled <- from_core(core_compile(model$compiled, request, absent))
  from_core(core_predict_table(model$compiled, batch, request, job$machine))
}

predict_binned <- function(state, base_margin, job) {
  matches <- match_binned(state$schema, job$model$schema, "newdata")
  request <- c(job$request, list(base_margin = base_margin))
  result <- from_core(core_predict_binned(state$binned, matches, request, job$machine))
  if (!result$exact) warn_of_other_cuts("newdata")
  result$values
}
