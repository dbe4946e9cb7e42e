#' Read and change what a matrix knows besides its cells
#'
#' `setinfo()` and `colnames<-` change a matrix in place: every variable that refers to it sees the change.
#'
#' @param object,x A matrix from [xgb.DMatrix()] or one of its kin.
#' @param name One of `"label"`, `"weight"`, `"base_margin"`, `"label_lower_bound"`, `"label_upper_bound"`, `"group"`,
#'   `"feature_weights"`, `"feature_name"` and `"feature_type"`. `getinfo()` also takes `"nrow"`, and
#'   `setinfo()` also takes `"qid"`.
#' @param info For `setinfo()`, the new value as [xgb.DMatrix()] takes it, or `NULL` to remove the field. For
#'   `xgb.DMatrix.hasinfo()`, the name of a field.
#' @param value A list of two, whose second element is the names of the columns.
#' @param verbose Whether to print the names of the columns.
#' @param ... Not used.
#' @return `getinfo()` gives the field, or `NULL` if the matrix lacks it. It gives `"group"` as XGBoost does: the number
#'   of rows before each group, and then of them all. `setinfo()` gives `TRUE`.
#' @examples
#' data <- xgb.DMatrix(mtcars[-1])
#' xgb.DMatrix.hasinfo(data, "label")
#' setinfo(data, "label", mtcars$mpg)
#' head(getinfo(data, "label"))
#' print(data, verbose = TRUE)
#' @export
getinfo <- function(object, name) UseMethod("getinfo")

#' @rdname getinfo
#' @export
setinfo <- function(object, name, info) UseMethod("setinfo")

schema_fields <- c("feature_name", "feature_type")

#' @export
getinfo.histboost_matrix <- function(object, name) {
  dataset <- check_matrix(object, "object")$state
  switch(check_choice(name, "name", c(setdiff(info_fields, "qid"), schema_fields, "nrow")),
    nrow = nrow(object),
    feature_name = dataset$schema$names,
    feature_type = dataset$schema$types,
    group = if (!is.null(dataset$info[["group"]])) as.integer(cumsum(c(0, dataset$info[["group"]]))),
    dataset$info[[name]]
  )
}

#' @export
setinfo.histboost_matrix <- function(object, name, info) {
  dataset <- check_matrix(object, "object")$state
  check_choice(name, "name", c(info_fields, schema_fields))
  if (name %in% schema_fields) {
    (if (name == "feature_name") set_feature_names else set_feature_types)(dataset, info)
    return(TRUE)
  }
  # Weights are checked against the groups, and so go with them.
  given <- c(rlang::set_names(list(info), name), if (name == "weight") list(group = dataset$info[["group"]]))
  field <- if (name == "qid") "group" else name
  changed <- dataset$info
  changed[[field]] <- read_info(given, list(rows = dataset$rows, width = ncol(object)))[[field]]
  if (!length(changed[["weight"]]) %in% c(0, dataset$rows, length(changed[["group"]]))) {
    fail("The matrix has a {.arg weight} for each of its present groups.", i = "Set it to NULL first.")
  }
  changed$feature_weights <- align_feature_weights(changed[["feature_weights"]], dataset$schema)
  dataset$info <- changed
  TRUE
}

set_feature_names <- function(dataset, names) {
  if (!is.null(dataset$raw_pages)) {
    fail("The columns of an {.fn xgb.ExtMemDMatrix} keep the names that its batches gave them.")
  }
  names <- check_names(names, dataset$schema$width)
  dataset$schema["names"] <- list(names)
  if (!is.null(dataset$table)) dataset$table["names"] <- list(names)
}

set_feature_types <- function(dataset, types) {
  types <- check_types(types, dataset$schema$width)
  if (!is.null(dataset$table)) {
    dataset$table["types"] <- list(types)
    dataset$schema <- learn_schema(dataset$table, "object")
    dataset$binned <- NULL
  } else if (identical(which(types == "c"), which(is_categorical(dataset$schema$kinds)))) {
    dataset$schema$types <- types
  } else {
    fail("Which columns are categorical cannot change once they are binned or cached.", i = "Make the matrix again.")
  }
}

#' @rdname getinfo
#' @export
xgb.DMatrix.hasinfo <- function(object, info) {
  check_matrix(object, "object")
  check_choice(info, "info", c(info_fields, schema_fields))
  !is.null(getinfo(object, if (info == "qid") "group" else info))
}

#' @rdname getinfo
#' @export
dim.histboost_matrix <- function(x) as.integer(c(x$state$rows, x$state$schema$width))

#' @rdname getinfo
#' @export
dimnames.histboost_matrix <- function(x) if (!is.null(x$state$schema$names)) list(NULL, x$state$schema$names)

#' @rdname getinfo
#' @export
`dimnames<-.histboost_matrix` <- function(x, value) {
  if (!is.null(value) && !(is.list(value) && length(value) == 2 && is.null(value[[1]]))) {
    fail("A matrix has only column names: {.arg value} must be {.code list(NULL, names)}.")
  }
  set_feature_names(x$state, value[[2]])
  x
}

#' @rdname getinfo
#' @export
print.histboost_matrix <- function(x, verbose = FALSE, ...) {
  fields <- c(names(x$state$info), if (!is.null(x$state$schema$types)) "feature_type")
  names <- colnames(x)
  shown_names <- if (verbose) paste0("\n'", paste(names, collapse = "','"), "'") else "yes"
  cat(sprintf(
    "%s  dim: %d x %d  info: %s  colnames: %s\n", class(x)[[length(class(x))]], nrow(x), ncol(x),
    if (length(fields) > 0) toString(sort(fields)) else "NA", if (is.null(names)) "no" else shown_names
  ))
  invisible(x)
}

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
  dataset <- check_cache(check_matrix(dmat, "dmat")$state, "dmat")
  feed <- raw_feed(dataset, machine_for(), on_host = TRUE)
  if (is.null(feed)) return(list(binned = dataset$binned))
  list(source = new_source(feed, dataset$schema, dataset$missing, "dmat"))
}

#' @rdname xgb.get.DMatrix.data
#' @export
xgb.get.DMatrix.qcut <- function(dmat, output = c("list", "arrays")) {
  output <- if (missing(output)) "list" else check_choice(output, "output", c("list", "arrays"))
  cuts <- own_bins(check_matrix(dmat, "dmat")$state, dmat$state$binned$max_bin, machine_for(), "dmat")$cuts
  features <- seq_along(cuts$bins)
  # factor() would first make text of every entry.
  owners <- structure(rep(features, cuts$bins), levels = as.character(features), class = "factor")
  by_feature <- split(core_nominal(cuts$values), owners)
  edges_of <- function(values, is_code) if (is_code) sort(values) else c(-Inf, values[-1], Inf)
  edges <- Map(edges_of, by_feature, cuts$categorical)
  names(edges) <- colnames(dmat)
  if (output == "list") return(edges)
  list(indptr = c(0L, cumsum(lengths(edges, use.names = FALSE))), data = unlist(edges, use.names = FALSE))
}
