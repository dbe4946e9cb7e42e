# The core gives a matrix with a row for each row of the data. These give it the shape and names that XGBoost would.

# Of a distribution's parameters, the prediction is only the mean.
shape_predictions <- function(values, newdata, state, strict_shape, avoid_transpose, are_margins) {
  names <- state$response$names
  if (dim(values)[[2]] > 1 && has_later_outputs(state$params$objective)) {
    if (check_flag(are_margins, "outputmargin")) {
      names <- margin_names(state)
    } else if (predicts(state$params$objective, "distribution")) {
      values <- values[, 1, drop = FALSE]
    }
  }
  is_by_output <- dim(values)[[2]] == length(names) # as a class that is picked is not
  shape_values(values, newdata, if (is_by_output) names, strict_shape, avoid_transpose)
}

shape_values <- function(values, newdata, columns, strict_shape, avoid_transpose) {
  names <- rownames(newdata)
  if (dim(values)[[2]] == 1 && !strict_shape) return(`names<-`(`dim<-`(values, NULL), names))
  if (!is.null(names) || !is.null(columns)) dimnames(values) <- list(names, columns)
  if (avoid_transpose) t(values) else values
}

shape_leaves <- function(values, newdata, state, strict_shape, avoid_transpose) {
  if (!strict_shape) return(shape_values(values, newdata, NULL, FALSE, avoid_transpose))
  # A round's trees are in order of output, and within that of their parallel number.
  parallel <- state$params$num_parallel_tree
  per_round <- trees_per_round(state)
  size <- c(nrow(values), parallel, per_round %/% parallel, ncol(values) %/% per_round)
  outputs <- if (size[[3]] > 1) margin_names(state)
  core_reshape(values, as.integer(size), or_nothing(list(rownames(newdata), NULL, outputs, NULL)))
  aperm(values, if (avoid_transpose) c(2, 3, 4, 1) else c(1, 4, 3, 2))
}

# `ways` is 1 for contributions, and 2 for interactions.
shape_contributions <- function(values, newdata, state, ways, strict_shape, avoid_transpose) {
  outputs <- length(state$start)
  has_outputs <- outputs > 1 || strict_shape
  names <- if (is.null(dim(newdata))) state$schema$names else colnames(newdata)
  if (!is.null(names)) names <- c(state$schema$names %||% names, "(Intercept)")
  size <- c(nrow(values), if (has_outputs) outputs, rep(state$schema$width + 1, ways))
  names <- c(list(rownames(newdata)), if (has_outputs) list(margin_names(state)), rep(list(names), ways))
  core_reshape(values, as.integer(size), or_nothing(names))
  if (avoid_transpose) aperm(values) else values
}

or_nothing <- function(names) if (any(lengths(names) > 0)) names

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

  by_node <- replace(rep(NA_integer_, length(nodes$node)), leaves, seq_along(leaves))
  columns <- by_node[reached + rep(which(nodes$node == 0L), each = nrow(data))]
  cells <- order(columns, na.last = NA, method = "radix") # which keeps each column's rows in order
  indicators <- methods::new(
    "dgCMatrix", i = (cells - 1L) %% nrow(data), p = c(0L, cumsum(tabulate(columns, length(leaves)))),
    x = rep(1, length(cells)), Dim = c(nrow(data), length(leaves)),
    Dimnames = list(rownames(data) %||% as.character(seq_len(nrow(data))), names)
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
  is_matrix <- is.matrix(data) && is_number_like(data) || inherits(data, "Matrix")
  check_argument(data, "data", is_matrix, "a numeric matrix, a sparse matrix or a data frame")
  Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), data)
}
