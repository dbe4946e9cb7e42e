# The values and contributions that the SHAP plots show.

most_plotted_rows <- 100000

# A list of `data` and `shap_contrib`, with the same rows and a column for each chosen feature.
shap_data <- function(data, shap_contrib, features, top_n, model, trees, target_class, approxcontrib, subsample) {
  data <- check_plotted_data(data)
  if (is.null(model) && (is.null(shap_contrib) || is.null(features))) {
    fail("{.arg model} is needed unless {.arg shap_contrib} and {.arg features} are both given.")
  }
  state <- if (!is.null(model)) check_booster(model, "model")$state
  data <- with_formula_features(data, state)
  schema <- explained_features(shap_contrib, state$schema, data)
  columns <- match_columns(list(names = colnames(data), width = ncol(data)), schema, "data")
  names <- colnames(data) %||% schema$names %||% paste0("X", columns)
  chosen <- if (is.null(features)) top_features(state, trees, top_n) else chosen_features(features, names, columns)

  rows <- plotted_rows(nrow(data), subsample)
  if (length(rows) < nrow(data)) data <- data[rows, , drop = FALSE]
  if (is.null(shap_contrib)) {
    shap_contrib <- predict(model, data, predcontrib = TRUE, approxcontrib = approxcontrib)
    rows <- seq_along(rows)
  }
  shown <- list(
    data = data[, columns[chosen], drop = FALSE], shap_contrib = one_output(shap_contrib, rows, chosen, target_class)
  )
  lapply(shown, `colnames<-`, names[columns[chosen]])
}

check_plotted_data <- function(data) {
  if (!is.matrix(data) && !inherits(data, c("data.frame", "Matrix"))) {
    fail("{.arg data} must be a matrix, a sparse matrix or a data frame, not {describe(data)}.")
  }
  if (nrow(data) == 0) fail("{.arg data} has no rows.")
  if (data.table::is.data.table(data)) as.data.frame(data) else data
}

# Adds the features that a formula computes, such as `log(x)`. They go last, so that columns keep their numbers.
with_formula_features <- function(data, state) {
  if (is.null(state[["formula"]])) return(data)
  features <- apply_formula(state, data, NULL)$newdata
  added <- setdiff(colnames(features), colnames(data))
  if (length(added) == 0) return(data)
  features <- as.list(features)[added]
  new_frame(c(as.data.frame(data), features), row_names = rownames(data) %||% seq_len(nrow(data)))
}

# The `names` and `width` of the features that have contributions: the model's, or else those of `shap_contrib`.
explained_features <- function(shap_contrib, schema, data) {
  if (is.null(shap_contrib)) return(schema)
  shape <- dim(shap_contrib)
  names <- utils::head(rev(dimnames(shap_contrib))[[1]], -1)
  width <- schema$width %||% if (is.null(names)) ncol(data) else length(names)
  fits <- length(shape) %in% 2:3 && all(shape[c(1, length(shape))] == c(nrow(data), width + 1))
  if (!fits || !is.numeric(shap_contrib)) {
    fail("{.arg shap_contrib} is not compatible with {.arg data}: it must have {nrow(data)} row{?s}, and {width + 1}
          columns for the features and the intercept.")
  }
  schema %||% list(names = names, width = width)
}

top_features <- function(state, trees, top_n) {
  top_n <- check_number(top_n, "top_n", from = 1, to = 100, whole = TRUE)
  scores <- feature_scores(state, trees)
  ranked <- if (is_linear(state)) unique(scores$Feature[order(-abs(scores$Weight))]) else scores$Feature
  if (length(ranked) == 0) fail("The trees have no splits to rank features by, so {.arg features} must be given.")
  utils::head(ranked, top_n)
}

# The features that the user chose, by the names or numbers of the data's columns. Feature f is in columns[f].
chosen_features <- function(features, names, columns) {
  if (length(features) == 0 || !(is.character(features) || is.numeric(features))) {
    fail("{.arg features} must be names or numbers of columns, not {describe(features)}.")
  }
  found <- match(features, if (is.character(features)) names[columns] else columns)
  if (anyNA(found)) fail("{.arg features} has {.val {features[is.na(found)]}}, which the model does not.")
  found
}

plotted_rows <- function(rows, subsample) {
  count <- if (is.null(subsample)) {
    min(rows, most_plotted_rows)
  } else {
    max(1, floor(rows * check_number(subsample, "subsample", above = 0, to = 1)))
  }
  if (count == rows) seq_len(rows) else sample.int(rows, count)
}

# Contributions are rows x features, or with several outputs rows x outputs x features.
one_output <- function(shap_contrib, rows, features, target_class) {
  if (is.matrix(shap_contrib)) return(shap_contrib[rows, features, drop = FALSE])
  names <- list(rownames(shap_contrib)[rows], NULL)
  output <- function(k) matrix(shap_contrib[rows, k, features], length(rows), dimnames = names)
  outputs <- ncol(shap_contrib)
  if (outputs == 1) return(output(1))
  if (is.null(target_class)) return(Reduce(`+`, lapply(seq_len(outputs), function(k) abs(output(k)))))
  labels <- colnames(shap_contrib)
  if (is.character(target_class) && !is.null(labels)) return(output(check_choice(target_class, "target_class", labels)))
  output(check_number(target_class, "target_class", from = 0, to = outputs - 1, whole = TRUE) + 1)
}

plotted_column <- function(data, j) if (is.data.frame(data)) ready_column(data[[j]], names(data)[[j]]) else data[, j]
