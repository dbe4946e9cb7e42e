# The constraints of histboost(). They may name a column that a formula has only inside terms, or inside several.

# XGBoost records them so, in the form that xgb.train() takes, where columns count from 0.
constraints_as_text <- function(params, schema, rows) {
  delayedAssign("sources", feature_sources(rows, schema)) # since most fits have no constraints
  directions <- params[["monotone_constraints"]]
  params$monotone_constraints <- if (length(directions) > 0) {
    directions <- check_parameter(directions, "monotone_constraints")
    if (is.null(schema$names) && length(directions) == schema$width) names(directions) <- NULL
    directions <- directions_of_terms(directions, sources, schema, rows)
    directions_text(c(resolve_directions(directions, schema), integer(schema$width))[seq_len(schema$width)])
  }
  sets <- params[["interaction_constraints"]]
  params$interaction_constraints <- if (length(sets) > 0) {
    if (!is.list(sets) || !all(vapply(sets, are_columns, NA))) {
      fail("{.arg interaction_constraints} must be a list of vectors of columns, by name or counted from 1.")
    }
    sets_text(resolve_sets(lapply(sets, set_of_terms, sources, schema), schema, first = 1))
  }
  params
}

# For each feature that a formula computes, by name: the `text` of its term, which `column` of that term's value it is,
# and the `inputs` that the term reads.
feature_sources <- function(rows, schema) {
  formula <- rows[["formula"]]
  if (is.null(formula)) return(list())
  width_of <- function(j) if (is.null(dim(rows$x[[j]]))) 1 else as_table(rows$x[j], "x")$width
  widths <- vapply(seq_along(rows$x), width_of, 0)
  source <- function(text, column) {
    list(text = text, column = column, inputs = intersect(variable_names(str2lang(text)), formula$inputs))
  }
  is_computed <- !schema$names %in% formula$inputs
  sources <- Map(source, rep(formula$features, widths)[is_computed], sequence(widths)[is_computed])
  stats::setNames(sources, schema$names[is_computed])
}

terms_reading <- function(sources, column) names(Filter(function(source) column %in% source$inputs, sources))

# A prediction rises with a column if it rises with each term that does, and falls with each term that falls.
directions_of_terms <- function(given, sources, schema, rows) {
  columns <- intersect(names(given), unlist(lapply(sources, `[[`, "inputs")))
  if (length(columns) == 0) return(given)
  directions <- given[!names(given) %in% setdiff(columns, schema$names)]
  exempt <- names(which(given == 0))
  for (column in setdiff(columns, exempt)) {
    if (sum(names(given) == column) > 1) fail("{.arg monotone_constraints} names {.var {column}} twice.")
    for (term in setdiff(terms_reading(sources, column), exempt)) {
      direction <- given[[column]] * slope_of_term(term, sources[[term]], column, rows)
      if (isTRUE(directions[term] * direction < 0)) {
        fail("{.arg monotone_constraints} needs the model both to rise and to fall with {.code {term}}.")
      }
      if (direction != 0) directions[[term]] <- direction
    }
  }
  directions
}

# 1 if a term rises with a column over the range of the training rows, -1 if it falls, and 0 if it stays the same. Many
# values of the column are tried in a few rows, and a few values in every row.
slope_of_term <- function(term, source, column, rows) {
  refuse <- function(why, hint = NULL) {
    fail(
      "{.arg monotone_constraints} cannot hold for {.var {column}}, since {.code {term}} {why}.", i = hint,
      i = "To leave that term free, give it a constraint of 0 by its own name."
    )
  }
  table <- rows$inputs[source$inputs]
  if (!has_order(table[[column]])) refuse("reads it as values in no order")
  values <- values_to_try(table[[column]])
  if (length(values) < 2) return(0)
  steps <- function(value_count, row_count) {
    tried <- values[evenly(length(values), value_count)]
    chosen <- rep(evenly(nrow(table), row_count), each = length(tried))
    grid <- replace(lapply(table, take_rows, chosen), column, list(rep(tried, length.out = length(chosen))))
    value <- compute_feature(source, new_frame(grid, length(chosen)), rows)
    if (!has_order(value)) {
      refuse("has levels in no order", "Make it an ordered factor, as {.code cut(ordered_result = TRUE)} does.")
    }
    diff(matrix(as.double(value), length(tried)))
  }
  changes <- if (length(table) == 1) steps(1e6, 1) else c(steps(1000, 100), steps(3, 1e6))
  signs <- setdiff(sign(changes), c(0, NA, NaN))
  if (length(signs) > 1) refuse("both rises and falls with it")
  sum(signs)
}

has_order <- function(x) NCOL(x) == 1 && (is.ordered(x) || !is.factor(x) && !is.character(x))

# A column's values in rising order. New rows can fall between them, so plain numbers get an even grid too.
values_to_try <- function(x) {
  values <- sort(unique(x))
  if (!rlang::is_bare_double(x) || !any(is.finite(x))) return(values)
  ends <- range(x, finite = TRUE)
  sort(c(values, seq(ends[[1]], ends[[2]], length.out = 200)))
}

# The rows of `table` are made up, so warnings about them would mean nothing to the user.
compute_feature <- function(source, table, rows) {
  formula <- replace(rows$formula, "features", source$text)
  value <- suppressWarnings(evaluate_terms(formula, "features", source$inputs, rows$formula_env, table, "data"))
  value <- value$features[[1]]
  if (is.null(dim(value))) value else value[, source$column]
}

# A set of columns has the terms that read no others.
set_of_terms <- function(set, sources, schema) {
  if (!is.character(set)) return(set)
  sources_within <- Filter(function(source) length(source$inputs) > 0 && all(source$inputs %in% set), sources)
  read <- intersect(set, unlist(lapply(sources, `[[`, "inputs")))
  inside <- if (length(read) > 0) setdiff(read, schema$names)
  for (column in setdiff(inside, unlist(lapply(sources_within, `[[`, "inputs")))) {
    fail(
      "{.arg interaction_constraints} has {.var {column}} in a set without the other columns of
       {.code {terms_reading(sources, column)}}.",
      i = "Add those columns to the set, or name the term itself."
    )
  }
  union(setdiff(set, inside), names(sources_within))
}
