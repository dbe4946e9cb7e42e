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
  state <- check_cache(check_matrix(object, "object")$state, "object")
  if (!is.null(state$raw_pages)) {
    fail("An {.fn xgb.ExtMemDMatrix} cannot be sliced.", i = "An {.fn xgb.ExtMemQuantileDMatrix} can.")
  }
  rows <- check_rows(idxset, state$rows)
  fields <- as.list(state)
  fields$rows <- length(rows)
  fields$info <- take_info_rows(without_groups(state$info, state$rows, check_flag(allow_groups, "allow_groups")), rows)
  if (is.null(state$table)) {
    pages <- write_pages(state$cache, function(path) {
      from_core(core_take_rows(state$binned, rows - 1L, path, machine_for()))
    })
    fields$binned <- c(state$binned[c("max_bin", "cuts")], list(rows = as.double(length(rows))), pages)
  } else {
    fields$table <- take_table_rows(host_table(state$table), rows)
    fields$binned <- NULL
  }
  new_matrix(fields, class(object)[-(1:2)])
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
  replace(table, c("cells", "rows"), list(cells, length(rows)))
}

sparse_matrix <- function(table) {
  cells <- table$cells
  lines <- stats::setNames(list(cells$indices), if (cells$by_row) "j" else "i")
  shape <- list(p = cells$starts, x = cells$values, dims = c(table$rows, table$width), index1 = FALSE)
  do.call(Matrix::sparseMatrix, c(lines, shape))
}
