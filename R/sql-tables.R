# An additive model in SQL, which looks each term up in its table.

# For each output, the expressions to add up.
sql_table_terms <- function(query, state) {
  terms <- Filter(function(term) any(term$effects != 0), state$tables)
  axes <- do.call(c, lapply(terms, `[[`, "axes"))
  features <- sql_features(query, state, sort(unique(axis_features(axes))))
  # What a cell of an axis has among some numbers or texts.
  by_cell <- function(axis, values) {
    edges <- c(axis$values, if (axis$is_categorical) axis$values + 1)
    missing <- if (is.character(values)) sql_string(query, values[[1]]) else sql_number(query, values[[1]])
    steps <- sql_steps(query, features[[axis$feature]], edges, function(x) values[cells_on(axis, x) + 1L])
    sprintf("COALESCE(%s, %s)", steps, missing)
  }
  look_up <- function(term, k) {
    if (length(term$axes) == 1) return(by_cell(term$axes[[1]], term$effects[, k]))
    labels <- lapply(term$axes, function(axis) as.character(seq_len(cell_count(axis))))
    cells <- vapply(Map(by_cell, term$axes, labels), sql_let, "", query = query)
    key <- sql_compute(query, "%s || ',' || %s", cells[[1]], cells[[2]])
    sql_look_up(query, key, as.vector(outer(labels[[1]], labels[[2]], paste, sep = ",")), term$effects[, k])
  }
  constants <- sql_number(query, first_leaves(state))
  lapply(seq_along(constants), function(k) c(constants[[k]], vapply(terms, look_up, "", k)))
}
