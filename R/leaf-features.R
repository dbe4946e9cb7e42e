#' Add the leaves that rows reach as new features
#'
#' Each leaf is a rule on several features, which a later model, such as a linear one, can use as a feature of its own.
#'
#' There is a column of 0s and 1s for each leaf of the trees that [predict()] uses. As in XGBoost, each tree after the
#' first does without its first leaf, which the other columns imply. The columns depend only on the model, so they are
#' the same for any data. The column for node 5 of the second tree is `V25`, or if there is only one tree,
#' `pred_with_leaf5`. A name that would be repeated gets a suffix.
#'
#' @param model A tree model from [xgb.train()].
#' @param data A matrix, a sparse matrix, or a data frame of numeric and logical columns.
#' @return A `dgCMatrix` with the columns of `data` and then the new ones. It needs the package Matrix.
#' @examples
#' x <- as.matrix(mtcars[-1])
#' model <- xgb.train(list(max_depth = 2), xgb.DMatrix(x, label = mtcars$mpg), 3)
#' if (requireNamespace("Matrix", quietly = TRUE)) xgb.create.features(model, x)[1:4, ]
#' @export
xgb.create.features <- function(model, data) {
  state <- check_tree_model(model)
  trees <- trees_in_use(state)
  if (length(trees) == 0) fail("{.arg model} has no trees.")
  original <- as_sparse_columns(data)
  reached <- matrix(predict(model, data, predleaf = TRUE), nrow(data), length(trees))

  nodes <- tree_nodes(state, trees)
  leaves <- which(nodes$is_leaf & !is.na(nodes$depth))
  leaves <- leaves[nodes$tree[leaves] == 0L | duplicated(nodes$tree[leaves])]
  prefixes <- if (length(trees) == 1) "pred_with_leaf" else paste0("V", nodes$tree[leaves] + 1L)
  names <- utils::tail(make.unique(c(colnames(data), paste0(prefixes, nodes$node[leaves]))), length(leaves))

  column <- match(reached + which(nodes$node == 0L)[col(reached)], leaves)
  indicators <- Matrix::sparseMatrix(
    row(reached)[!is.na(column)], column[!is.na(column)], x = 1, dims = c(nrow(data), length(leaves)),
    dimnames = list(rownames(data) %||% as.character(seq_len(nrow(data))), names)
  )
  cbind(original, indicators)
}

as_sparse_columns <- function(data) {
  rlang::check_installed("Matrix")
  if (is.data.frame(data)) {
    others <- names(data)[!vapply(data, function(x) is.numeric(x) && !is.object(x) || is.logical(x), NA)]
    if (length(others) > 0) fail("A sparse matrix cannot hold the column{?s} {.var {others}} of {.arg data}.")
    data <- data.matrix(data)
  }
  if (!(is.matrix(data) && (is.numeric(data) || is.logical(data)) || inherits(data, "Matrix"))) {
    fail("{.arg data} must be a numeric matrix, a sparse matrix or a data frame, not {describe(data)}.")
  }
  Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), data)
}
