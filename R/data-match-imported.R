# A model that XGBoost trained reads data as XGBoost does. Its schema is marked as `imported`, and may have:
#   last_codes   for each feature of bare codes, the first code that no split names, and NA for the others.
# XGBoost sends all such codes left, whichever way missing values go. The core reads them all as that first one.

is_imported <- function(schema) isTRUE(schema[["imported"]])

# The codes of a factor's levels, for a feature that has no labels.
codes_by_place <- function(labels, schema, f) pmin(seq_along(labels) - 1L, schema[["last_codes"]][f], na.rm = TRUE)

# Bins cannot be capped, and new trees may name any of their codes. So for a binned matrix this gives the same model
# with its last codes above all of the matrix's.
cover_codes <- function(state, matrix, binned) {
  schema <- state$schema
  forest <- state$forest
  columns <- match_columns(matrix$schema, schema, "data")
  for (f in which(!is.na(schema[["last_codes"]]) & binned$cuts$categorical[columns])) {
    last <- schema$last_codes[[f]]
    codes <- binned$cuts$values[run_places(binned$cuts$bins, columns[[f]])]
    added <- max(last, as.integer(codes) + 1L) - last
    schema$last_codes[[f]] <- last + added
    # Each set that has the last code gains those that follow it.
    owners <- nodes_of_codes(forest)
    is_last <- forest$categories == last & forest$feature[owners] == f - 1L
    forest$categories <- sequence(1L + added * is_last, from = forest$categories)
    forest$category_count[owners[is_last]] <- forest$category_count[owners[is_last]] + added
  }
  changed_copy(state, schema = schema, forest = forest, compiled = NULL)
}

# Whether a matrix was made from sparse data whose absent entries it takes as zeros.
has_absent_zeros <- function(matrix) {
  tables <- c(list(matrix$table), lapply(matrix$raw_pages, `[[`, "table"))
  is_from_sparse <- isTRUE(matrix$from_sparse) || any(vapply(tables, is_sparse, NA))
  is_from_sparse && !identical(matrix$missing, 0) && !is_imported(matrix$schema)
}

# A matrix for an imported model to go on training with, whose bins will be those of the data as the model reads it.
read_as_imported <- function(matrix, schema, arg) {
  columns <- match_columns(matrix$schema, schema, arg)
  ordered <- columns[matrix$schema$kinds[columns] == "ordered" & is_categorical(schema$kinds)]
  if (length(ordered) == 0 && !has_absent_zeros(matrix)) return(matrix)
  if (!has_raw_values(matrix)) fail_binned_otherwise(arg)
  matrix <- changed_copy(matrix, binned = NULL)
  matrix$schema$kinds[ordered] <- "factor"
  matrix$schema$imported <- TRUE
  matrix
}

fail_binned_otherwise <- function(arg) {
  fail(
    "{.arg {arg}} was not binned as a model from XGBoost reads it, with absent entries missing and factors unordered.",
    i = "Make it with {.fn xgb.DMatrix}, or else with {.code missing = 0} or with unordered factors."
  )
}

# The features for which data of other `kinds` can train an imported model, since it has no labels to match.
read_alike <- function(kinds, model_kinds) {
  which(!has_labels(model_kinds) & is_categorical(kinds) == is_categorical(model_kinds))
}

# A model that can predict for a matrix that has only bins.
imported_for_bins <- function(state, dataset) {
  if (has_absent_zeros(dataset)) fail_binned_otherwise("newdata")
  cover_codes(state, dataset, dataset$binned)
}

# For each of a data frame's columns, whether the model has no labels for it and its codes may not be the training
# data's. Text has no codes of its own, and a factor's are in doubt if it has been reordered or has lost levels.
has_doubtful_codes <- function(columns, schema) {
  if (!is_imported(schema)) return(FALSE)
  is_doubtful <- function(column, last_code) {
    if (is.character(column)) return(!is_all_missing(column))
    if (!is.factor(column)) return(FALSE)
    isTRUE(nlevels(column) < last_code) || !is.ordered(column) && !has_default_order(levels(column))
  }
  last_codes <- schema[["last_codes"]] %||% rep(NA, schema$width)
  !has_labels(schema$kinds) & unlist(Map(is_doubtful, columns, last_codes), use.names = FALSE)
}

# As factor() gives for text, in this locale or in C's, or for numbers.
has_default_order <- function(labels) {
  labels <- labels[!is.na(labels)]
  numbers <- suppressWarnings(as.double(labels))
  !is.unsorted(labels) || identical(labels, sort(labels, method = "radix")) || isFALSE(is.unsorted(numbers))
}

warn_of_doubtful_codes <- function(columns, schema, arg) {
  doubtful <- which(has_doubtful_codes(columns, schema))
  if (length(doubtful) == 0) return(invisible())
  caution(
    "The model's file has no labels for {.var {column_labels(schema, doubtful)}}, so {.arg {arg}} is read by codes that
     may not be those of training.",
    i = "Give a factor with all of the training data's levels in their order, or the codes as numbers from 0.",
    class = "histboost_doubtful_codes"
  )
}
