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
  state <- check_matrix(object, "object")$state
  switch(check_choice(name, "name", c(setdiff(info_fields, "qid"), schema_fields, "nrow")),
    nrow = nrow(object),
    feature_name = state$schema$names,
    feature_type = state$schema$types,
    group = if (!is.null(state$info[["group"]])) as.integer(cumsum(c(0, state$info[["group"]]))),
    state$info[[name]]
  )
}

#' @export
setinfo.histboost_matrix <- function(object, name, info) {
  state <- check_matrix(object, "object")$state
  check_choice(name, "name", c(info_fields, schema_fields))
  if (name %in% schema_fields) {
    (if (name == "feature_name") set_feature_names else set_feature_types)(state, info)
    return(TRUE)
  }
  # Weights are checked against the groups, and so go with them.
  given <- c(rlang::set_names(list(info), name), if (name == "weight") list(group = state$info[["group"]]))
  field <- if (name == "qid") "group" else name
  changed <- state$info
  changed[[field]] <- read_info(given, list(rows = state$rows, width = ncol(object)))[[field]]
  if (!length(changed[["weight"]]) %in% c(0, state$rows, length(changed[["group"]]))) {
    fail("The matrix has a {.arg weight} for each of its present groups.", i = "Set it to NULL first.")
  }
  state$info <- align_feature_weights(changed, state$schema)
  TRUE
}

set_feature_names <- function(state, names) {
  if (!is.null(state$raw_pages)) {
    fail("The columns of an {.fn xgb.ExtMemDMatrix} keep the names that its batches gave them.")
  }
  names <- check_names(names, state$schema$width)
  state$schema["names"] <- list(names)
  if (!is.null(state$table)) state$table["names"] <- list(names)
}

set_feature_types <- function(state, types) {
  types <- check_types(types, state$schema$width)
  if (!is.null(state$table)) {
    state$table["types"] <- list(types)
    state$schema <- learn_schema(state$table, "object")
    state$binned <- NULL
  } else if (identical(which(types == "c"), which(is_categorical(state$schema$kinds)))) {
    state$schema$types <- types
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
