# Training that goes on from an earlier model. The new rounds start from that model's margins, and its schema gains any
# new levels.

# The parameters that say what a model's trees mean.
check_same_meaning <- function(params, before) {
  for (name in parameters_that_change("never")) {
    if (!identical(params[[name]], before[[name]])) fail("{.arg {name}} cannot change once a model has been trained.")
  }
  if (boosters[[params$booster]]$has_trees != boosters[[before$booster]]$has_trees) {
    fail("{.arg booster} cannot change from {.val {before$booster}} to {.val {params$booster}}.")
  }
  if (link_of(params$objective) != link_of(before$objective)) {
    fail("{.arg objective} cannot change from {.val {before$objective}} to {.val {params$objective}},
          whose margins are on another scale.")
  }
}

# The earlier model's parameters that still hold beside the `given` ones. An update is not repeated unasked, since it
# would take away rounds where more were meant. An earlier updater would overrule a tree method that is given now.
lasting_params <- function(before, given) {
  if (!isTRUE(boosters[[before$booster %||% ""]]$has_trees) || identical(given[["process_type"]], "update")) {
    return(before)
  }
  changes_method <- "tree_method" %in% names(given) && !identical(given[["tree_method"]], before$tree_method)
  if (before$process_type == "default" && !changes_method) return(before)
  replace(before, c("process_type", "updater"), list("default", NULL))
}

# The earlier model's schema with the data's new levels.
extend_schema <- function(schema, own) {
  columns <- match_columns(own, schema, "data")
  if (own$width > schema$width) {
    fail("{.arg data} has the column{?s} {.var {own$names[-columns]}}, which {.arg xgb_model} was not trained with.")
  }
  changed <- which(own$kinds[columns] != schema$kinds)
  if (is_imported(schema)) changed <- setdiff(changed, read_alike(own$kinds[columns], schema$kinds))
  for (f in setdiff(which(has_labels(schema$kinds)), changed)) {
    labels <- own$levels[[columns[[f]]]]
    schema$levels[[f]] <- union(schema$levels[[f]], labels)
    renumbered <- match(labels, schema$levels[[f]]) - 1L
    if (schema$kinds[[f]] == "ordered" && !identical(renumbered, seq_along(labels) - 1L)) changed <- c(changed, f)
  }
  if (length(changed) > 0) {
    fail("{.var {column_labels(schema, changed)}} of {.arg data} {?is/are} of another kind or order than in the model.")
  }
  schema
}
