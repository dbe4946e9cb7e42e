#' Make a matrix to train on
#'
#' Both functions pair a table with its labels, and keep its schema: the names and kinds of its columns and the labels
#' of their levels. `xgb.QuantileDMatrix()` bins the table at once and keeps only the bins, about a byte a cell.
#' `xgb.DMatrix()` keeps a reference to the table and bins it when it is needed, so it can be used with any `max_bin`.
#' They give the same model.
#'
#' Tables are read where they lie, with no copy to doubles. The exception is a data.table given to `xgb.DMatrix()`,
#' which is copied because it could be changed in place later. Matrices survive [saveRDS()].
#'
#' @param data A data frame, tibble or data.table; a double, integer or logical matrix; a `dgCMatrix` or `dgRMatrix`;
#'   or a sparse vector, which is one row. Columns may be numbers, logicals, dates, times, factors of up to 65,535
#'   levels, or text, which is read as a factor. An ordered factor is split in its order. What a sparse matrix leaves
#'   out is zero.
#' @param label The values to learn: a vector, or a matrix with a column for each target. Classes count from 0.
#' @param weight A weight for each row.
#' @param base_margin The margin that each row starts from in place of the model's own, such as an offset: a vector, or
#'   a matrix with a column for each class or target.
#' @param missing A number that means a missing value, as `NA` and `NaN` always do. It does not apply to factors.
#' @param silent Has no effect on a table.
#' @param feature_names The names of the columns.
#' @param feature_types For each column, `"c"` for categorical, or `"q"`, `"int"` or `"i"` for numeric. Numbers in a
#'   categorical column are codes that count from 0. By default, the factors are categorical.
#' @param nthread The number of threads to bin with. See [histboost_info()] for the default.
#' @param group,qid,label_lower_bound,label_upper_bound,feature_weights,data_split_mode Not supported.
#' @param ... Must be empty.
#' @param ref The training matrix, when this one is for evaluation or prediction. Its schema and cuts are used.
#' @param max_bin The most bins for a numeric column, from 2 to 65,536; by default 256. At 256 and at 65,536 that
#'   includes the bin for missing values.
#' @return An object of class `xgb.DMatrix`, and from `xgb.QuantileDMatrix()` also of class `xgb.QuantileDMatrix`.
#' @examples
#' train <- xgb.QuantileDMatrix(iris[1:100, -1], label = iris$Sepal.Length[1:100])
#' test <- xgb.QuantileDMatrix(iris[101:150, -1], label = iris$Sepal.Length[101:150], ref = train)
#' train
#' @export
xgb.DMatrix <- function(data, label = NULL, weight = NULL, base_margin = NULL, missing = NA, silent = FALSE,
                        feature_names = colnames(data), feature_types = NULL, nthread = NULL, group = NULL, qid = NULL,
                        label_lower_bound = NULL, label_upper_bound = NULL, feature_weights = NULL,
                        data_split_mode = "row", ...) {
  refuse_dots(...)
  refuse_unsupported(
    group = group, qid = qid, label_lower_bound = label_lower_bound, label_upper_bound = label_upper_bound,
    feature_weights = feature_weights
  )
  check_choice(data_split_mode, "data_split_mode", "row")
  check_parameter(nthread, "nthread")
  if (data.table::is.data.table(data)) data <- data.table::copy(data)
  table <- as_table(data, "data", feature_names, feature_types)
  new_matrix(
    rows = table$rows, schema = learn_schema(table, "data"), table = table, missing = check_missing(missing),
    info = row_info(table$rows, label = label, weight = weight, base_margin = base_margin)
  )
}

#' @rdname xgb.DMatrix
#' @export
xgb.QuantileDMatrix <- function(data, label = NULL, weight = NULL, base_margin = NULL, missing = NA,
                                feature_names = colnames(data), feature_types = NULL, nthread = NULL, group = NULL,
                                qid = NULL, label_lower_bound = NULL, label_upper_bound = NULL, feature_weights = NULL,
                                ref = NULL, max_bin = NULL) {
  refuse_unsupported(
    group = group, qid = qid, label_lower_bound = label_lower_bound, label_upper_bound = label_upper_bound,
    feature_weights = feature_weights
  )
  machine <- machine_for(check_parameter(nthread, "nthread"))
  max_bin <- check_parameter(max_bin, "max_bin")
  table <- as_table(data, "data", feature_names, feature_types)
  info <- row_info(table$rows, label = label, weight = weight, base_margin = base_margin)
  like <- if (!is.null(ref)) own_bins(check_matrix(ref, "ref"), max_bin, machine, "ref")
  schema <- ref$state$schema %||% learn_schema(table, "data")
  binned <- bin_table(table, schema, check_missing(missing), machine, like$max_bin %||% max_bin %||% default_max_bin, like)
  new_matrix(rows = table$rows, schema = schema, binned = binned, info = info, class = "xgb.QuantileDMatrix")
}

# The fields sit in an environment, so that a matrix can be changed in place, as XGBoost's can.
new_matrix <- function(..., class = NULL) {
  state <- list2env(list(format = format_version, ...), parent = emptyenv())
  structure(list(state = state), class = c("histboost_matrix", "xgb.DMatrix", class))
}

check_matrix <- function(x, arg) {
  if (!inherits(x, "histboost_matrix")) {
    fail("{.arg {arg}} must be made by histboost's {.fn xgb.DMatrix} or {.fn xgb.QuantileDMatrix}, not {describe(x)}.")
  }
  check_format(x, arg)
}

check_format <- function(x, arg) {
  if (!is.environment(x$state) || !is.numeric(x$state$format)) fail("{.arg {arg}} is damaged: its state is absent.")
  if (x$state$format > format_version) fail("{.arg {arg}} was saved by a later version of histboost. Please upgrade.")
  x
}

check_missing <- function(missing) {
  if (!is_number_like(missing) || length(missing) != 1) {
    fail("{.arg missing} must be one number or NA, not {describe(missing)}.")
  }
  as.double(missing)
}

#' @export
dim.histboost_matrix <- function(x) as.integer(c(x$state$rows, x$state$schema$width))

#' @export
dimnames.histboost_matrix <- function(x) if (!is.null(x$state$schema$names)) list(NULL, x$state$schema$names)

#' @export
print.histboost_matrix <- function(x, ...) {
  fields <- names(x$state$info)
  cat(sprintf(
    "%s  dim: %d x %d  info: %s  colnames: %s\n", class(x)[[length(class(x))]], nrow(x), ncol(x),
    if (length(fields) > 0) toString(sort(fields)) else "NA", if (is.null(colnames(x))) "no" else "yes"
  ))
  invisible(x)
}
