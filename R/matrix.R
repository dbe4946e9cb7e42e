#' Make a matrix to train on
#'
#' Both functions pair a table with its labels, and keep its schema: the names and kinds of its columns and the labels
#' of their levels. `xgb.QuantileDMatrix()` bins the table at once and keeps only the bins, about a byte a cell.
#' `xgb.DMatrix()` keeps a reference to the table and bins it when it is needed, so it can be used with any `max_bin`.
#' They give the same model.
#'
#' Tables are read where they lie, with no copy to doubles. But data.table can change any data frame's columns in place,
#' so `xgb.DMatrix()` copies a data.table, and any other data frame of up to 8 million cells (the option
#' `histboost.cells_to_copy`). It borrows a larger one, and warns if it later finds that the columns have changed.
#' Matrices survive [saveRDS()].
#'
#' @param data A data frame, tibble or data.table; a double, integer or logical matrix; a `dgCMatrix` or `dgRMatrix`,
#'   or another of Matrix's classes, which is converted;
#'   or a sparse vector, which is one row. Columns may be numbers, logicals, dates, times, time differences,
#'   `integer64`, labelled vectors, numbers with a class or a unit, matrices, whose columns are features of their own,
#'   factors of up to 65,535 levels, or text, which is read as a factor. An ordered factor is split in its order. What a
#'   sparse matrix leaves out is zero.
#'   It may also be a table from [to_gpu()]. `xgb.DMatrix()` also takes the name of a file: one from
#'   [xgb.DMatrix.save()], `"path?format=libsvm"`, or `"path?format=csv&label_column=0"`.
#' @param label The values to learn: a vector, or a matrix with a column for each target. Classes count from 0.
#' @param weight A weight for each row.
#' @param base_margin The margin that each row starts from in place of the model's own, such as an offset: a vector, or
#'   a matrix with a column for each class or target.
#' @param missing A number that means a missing value, as `NA` and `NaN` always do. It does not apply to factors.
#'   If it is `NA`, that of `ref` or of the model that reads the matrix holds.
#' @param silent Whether to read a file without saying so.
#' @param feature_names The names of the columns.
#' @param feature_types For each column, `"c"` for categorical, or `"q"`, `"int"` or `"i"` for numeric. Numbers in a
#'   categorical column are codes that count from 0. By default, the factors are categorical.
#' @param nthread The number of threads to bin with. See [histboost_info()] for the default.
#' @param group,qid The number of rows in each query, or each row's query, whose rows must be together. They are for
#'   the `rank:` objectives and their metrics.
#' @param label_lower_bound,label_upper_bound The bounds of censored labels. They are for `survival:aft`.
#' @param feature_weights For each column, its relative chance of being drawn when columns are sampled.
#' @param data_split_mode Inside [with_mpi()], whether each rank has some of the rows, `"row"`, or some of the columns,
#'   `"col"`.
#' @param ... The arguments of earlier versions of XGBoost: see [xgboost-options].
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
  if (...length() > 0) return(call_again(present_matrix_call(this_call(...))))
  check_choice(data_split_mode, "data_split_mode", c("row", "col"))
  check_parameter(nthread, "nthread")
  given <- mget(info_fields)
  matrix <- if (is_file_name(data)) {
    matrix_from_file(data, silent, given, missing, feature_names, feature_types)
  } else {
    raw_matrix(keep_table(data, feature_names, feature_types), given, missing)
  }
  if (data_split_mode == "col" || !is.null(matrix$state$splits_columns)) {
    matrix$state$splits_columns <- data_split_mode == "col"
  }
  matrix
}

# data.table and a few other packages change a column in place, whichever data frames share it. So a matrix that is kept
# copies its columns, unless they take much memory. Those it borrows, with a checksum to tell if they have changed.
keep_table <- function(data, feature_names, feature_types) {
  is_large <- is.data.frame(data) && prod(dim(data)) > getOption("histboost.cells_to_copy", 2^23)
  is_borrowed <- is_large && !inherits(data, "data.table")
  if (is.data.frame(data) && !is_borrowed) data <- rlang::duplicate(data)
  table <- as_table(data, "data", feature_names, feature_types)
  if (is_borrowed) table$checksum <- checksum_of_columns(table$cells)
  table
}

checksum_of_columns <- function(columns) {
  is_text <- !vapply(columns, typeof, "") %in% c("double", "integer", "logical")
  c(core_checksum_vectors(columns[!is_text], machine_for()), digest(unname(columns[is_text])))
}

check_unchanged <- function(table) {
  if (!is.null(table$checksum) && !identical(checksum_of_columns(table$cells), table$checksum)) {
    caution(
      "The columns of this matrix have been changed in place since it was made, and may no longer match its labels.",
      i = "Make the matrix again, after the change or from {.code data.table::copy()} of the data."
    )
  }
  table
}

raw_matrix <- function(table, given, missing, arg = "data") {
  new_matrix(list(
    rows = table$rows, schema = learn_schema(table, arg), table = table, missing = check_missing(missing),
    info = read_info(given, table)
  ))
}

is_file_name <- function(x) is.character(x) && length(x) == 1 && is.null(dim(x))

# Whatever is given as an argument takes the place of what the file has.
matrix_from_file <- function(uri, silent, given = list(), missing = NA, names = NULL, types = NULL, schema = NULL) {
  given <- drop_nulls(given)
  loaded <- read_matrix_file(uri, silent, schema)
  if (inherits(loaded, "histboost_matrix")) {
    if (!is.na(check_missing(missing))) fail("{.arg missing} does not apply to a saved matrix.")
    given <- c(given, drop_nulls(list(feature_name = names, feature_type = types)))
    for (field in names(given)) setinfo(loaded, field, given[[field]])
    return(loaded)
  }
  table <- as_table(loaded$data, "data", names %||% colnames(loaded$data), types)
  table$is_open <- is_sparse(table) && is.null(c(names, types))
  if (!is.null(given[["group"]])) loaded$qid <- NULL
  raw_matrix(table, utils::modifyList(loaded, given), missing)
}

#' @rdname xgb.DMatrix
#' @export
xgb.QuantileDMatrix <- function(data, label = NULL, weight = NULL, base_margin = NULL, missing = NA,
                                feature_names = colnames(data), feature_types = NULL, nthread = NULL, group = NULL,
                                qid = NULL, label_lower_bound = NULL, label_upper_bound = NULL, feature_weights = NULL,
                                ref = NULL, max_bin = NULL) {
  table <- as_table(data, "data", feature_names, feature_types)
  info <- read_info(mget(info_fields), table)
  fields <- bin_feed(table_feed(table), missing, nthread, ref, max_bin, "data")
  new_matrix(c(fields, list(info = info)), "xgb.QuantileDMatrix")
}

# The fields sit in an environment, so that a matrix can be changed in place, as XGBoost's can. See docs/formats.md.
new_matrix <- function(fields = list(), class = NULL) {
  weights <- fields$info[["feature_weights"]]
  if (!is.null(weights)) fields$info$feature_weights <- align_feature_weights(weights, fields$schema)
  state <- list2env(c(list(format = format_version), fields), parent = topenv()) # see new_booster()
  structure(list(state = state), class = c("histboost_matrix", "xgb.DMatrix", class))
}

check_matrix <- function(x, arg) {
  check_argument(
    x, arg, inherits(x, "histboost_matrix"), "made by histboost's {.fn xgb.DMatrix} or {.fn xgb.QuantileDMatrix}",
    i = if (inherits(x, "xgb.DMatrix")) "This one is xgboost's. Give its data to {.fn histboost::xgb.DMatrix}."
  )
  schema <- check_format(x, arg)$state$schema # there is none on a rank whose iterator had no batches
  if (!is.null(schema) && !(is.list(schema) && isTRUE(schema$width == length(schema$kinds)))) {
    fail("{.arg {arg}} is damaged: its schema has the wrong width.")
  }
  x
}

# A copy of a model's or a matrix's environment, with some fields set. The original stays as it is.
changed_copy <- function(original, ...) list2env(list(...), rlang::env_clone(original))

check_format <- function(x, arg) {
  state <- if (is.list(x)) .subset2(x, "state") # a model's `$` is a method, too slow for one-row prediction
  if (!is.environment(state) || !is.numeric(state$format)) fail("{.arg {arg}} is damaged: its state is absent.")
  if (state$format > format_version) fail("{.arg {arg}} was saved by a later version of histboost. Please upgrade.")
  x
}

check_missing <- function(missing) {
  if (is.null(missing)) return(NA_real_)
  as.double(check_argument(missing, "missing", is_number_like(missing) && length(missing) == 1, "one number or NA"))
}

#' Take some rows of a matrix
#'
#' The rows keep their labels, weights and margins, and the matrix its schema. The rows of a quantile matrix also keep
#' their cuts, and stay on disk if they were there. An [xgb.ExtMemDMatrix()] cannot be sliced.
#'
#' @param object A matrix from [xgb.DMatrix()] or one of its kin.
#' @param idxset The rows, as for an R matrix: numbers in any order and with repeats, negative numbers, or logicals.
#' @param allow_groups Whether a matrix with groups may be sliced. The result has none.
#' @param colset Must be empty: columns cannot be chosen.
#' @return A matrix of the same kind.
#' @examples
#' data <- xgb.QuantileDMatrix(mtcars[-1], label = mtcars$mpg)
#' getinfo(data[c(3, 1), ], "label")
#' dim(xgb.slice.DMatrix(data, which(mtcars$am == 1)))
#' @export
xgb.slice.DMatrix <- function(object, idxset, allow_groups = FALSE) {
  dataset <- check_cache(check_matrix(object, "object")$state, "object")
  if (!is.null(dataset$raw_pages)) {
    fail("An {.fn xgb.ExtMemDMatrix} cannot be sliced.", i = "An {.fn xgb.ExtMemQuantileDMatrix} can.")
  }
  rows <- check_rows(idxset, dataset$rows)
  info <- without_groups(dataset$info, dataset$rows, check_flag(allow_groups, "allow_groups"))
  fields <- replace(as.list(dataset), c("rows", "info"), list(length(rows), take_info_rows(info, rows)))
  if (is.null(dataset$table)) {
    pages <- write_pages(dataset$cache, function(path) {
      from_core(core_take_rows(dataset$binned, rows - 1L, path, machine_for()))
    })
    fields$binned <- c(dataset$binned[c("max_bin", "cuts")], list(rows = as.double(length(rows))), pages)
  } else {
    fields$table <- take_table_rows(host_table(check_unchanged(dataset$table)), rows)
    fields$binned <- NULL
  }
  with_row_attributes(new_matrix(fields, class(object)[-(1:2)]), object, rows)
}

# Gives some rows of a matrix its R attributes, of which those with an entry for each row are cut to match.
with_row_attributes <- function(part, whole, rows) {
  for (name in setdiff(names(attributes(whole)), names(attributes(part)))) {
    value <- attr(whole, name)
    is_by_row <- (is.atomic(value) || is.list(value)) && length(dim(value)) %in% c(0, 2) && NROW(value) == nrow(whole)
    attr(part, name) <- if (is_by_row) take_rows(value, rows) else value
  }
  part
}

#' @rdname xgb.slice.DMatrix
#' @export
`[.histboost_matrix` <- function(object, idxset, colset = NULL) {
  if (!is.null(colset)) fail("The columns of a matrix cannot be chosen. Use {.code object[rows, ]}.")
  xgb.slice.DMatrix(object, if (missing(idxset)) seq_len(nrow(object)) else idxset)
}

check_rows <- function(rows, count) {
  is_valid <- !anyNA(rows) && if (is.logical(rows)) {
    length(rows) == count
  } else {
    is.numeric(rows) && all(rows == round(rows), abs(rows) <= count) && (all(rows > 0) || all(rows < 0))
  }
  if (!is_valid) {
    fail("{.arg idxset} must be row numbers from 1 to {as.integer(count)}, their negatives, or a logical for each row.")
  }
  seq_len(count)[rows]
}

without_groups <- function(info, rows, is_allowed) {
  if (is.null(info[["group"]])) return(info)
  if (!is_allowed) {
    fail("Slicing would break up the matrix's groups.", i = "To drop them, set {.code allow_groups = TRUE}.")
  }
  info <- with_row_weights(info, rows)
  info$group <- NULL
  info
}

take_table_rows <- function(table, rows) {
  if (is_sparse(table)) {
    taken <- sparse_matrix(table)[rows, , drop = FALSE]
    cells <- sparse_table(if (table$cells$by_row) methods::as(taken, "RsparseMatrix") else taken)$cells
  } else {
    cells <- if (is_frame(table)) lapply(table$cells, take_rows, rows) else take_rows(table$cells, rows)
  }
  table$checksum <- NULL
  replace(table, c("cells", "rows"), list(cells, length(rows)))
}

sparse_matrix <- function(table) {
  cells <- table$cells
  lines <- stats::setNames(list(cells$indices), if (cells$by_row) "j" else "i")
  shape <- list(p = cells$starts, x = cells$values, dims = c(table$rows, table$width), index1 = FALSE)
  do.call(Matrix::sparseMatrix, c(lines, shape))
}
