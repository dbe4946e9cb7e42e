#' Read a matrix's values and cuts
#'
#' A quantile matrix has only bins, and gives each cell as the lower bound of its bin. A factor's cells are its codes,
#' which count from 0.
#'
#' @param dmat A matrix from [xgb.DMatrix()] or one of its kin.
#' @param output `"list"` for a vector of cuts for each column, or `"arrays"` for one vector of them all, `data`, with
#'   `indptr`: the number of cuts before each column's, and then of them all.
#' @return
#' * `xgb.get.DMatrix.data()`: a `dgRMatrix`. Zeros are left out and missing cells are `NA`, unless the matrix was made
#'   with `missing = 0`, when they are left out too.
#' * `xgb.get.DMatrix.num.non.missing()`: the number of cells that are not missing. It counts a sparse matrix's zeros.
#' * `xgb.get.DMatrix.qcut()`: for a numeric column, the edges of its bins from `-Inf` to `Inf`; for a categorical one,
#'   its codes. A matrix that keeps its values gives the cuts that it last trained with, or those for 256 bins.
#' @examples
#' data <- xgb.QuantileDMatrix(airquality, max_bin = 4)
#' xgb.get.DMatrix.qcut(data)$Temp
#' xgb.get.DMatrix.num.non.missing(data)
#' if (requireNamespace("Matrix", quietly = TRUE)) xgb.get.DMatrix.data(xgb.DMatrix(airquality[4:6, ]))
#' @export
xgb.get.DMatrix.data <- function(dmat) {
  cells <- cells_of(dmat)
  rlang::check_installed("Matrix")
  values <- from_core(core_values(cells, nrow(dmat), ncol(dmat), !identical(dmat$state$missing, 0), machine_for()))
  values@Dimnames <- list(NULL, colnames(dmat))
  values
}

#' @rdname xgb.get.DMatrix.data
#' @export
xgb.get.DMatrix.num.non.missing <- function(dmat) from_core(core_count_present(cells_of(dmat), machine_for()))

cells_of <- function(dmat) {
  state <- check_cache(check_matrix(dmat, "dmat")$state, "dmat")
  feed <- if (!is.null(state$table)) table_feed(host_table(state$table)) else raw_feed(state, machine_for())
  if (is.null(feed)) return(list(binned = state$binned))
  list(source = new_source(feed, state$schema, state$missing, "dmat"))
}

#' @rdname xgb.get.DMatrix.data
#' @export
xgb.get.DMatrix.qcut <- function(dmat, output = c("list", "arrays")) {
  output <- if (missing(output)) "list" else check_choice(output, "output", c("list", "arrays"))
  cuts <- own_bins(check_matrix(dmat, "dmat")$state, dmat$state$binned$max_bin, machine_for(), "dmat")$cuts
  features <- seq_along(cuts$bins)
  by_feature <- split(core_nominal(cuts$values), factor(rep(features, cuts$bins), features))
  edges_of <- function(values, is_code) if (is_code) sort(values) else c(-Inf, values[-1], Inf)
  edges <- Map(edges_of, by_feature, cuts$categorical)
  names(edges) <- colnames(dmat)
  if (output == "list") return(edges)
  list(indptr = c(0L, cumsum(lengths(edges, use.names = FALSE))), data = unlist(edges, use.names = FALSE))
}
