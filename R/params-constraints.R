# Constraints on trees. They are checked twice: for their form as parameters, and against the schema once it is known.

# XGBoost also takes them as text, such as "(1,0,-1)".
check_directions <- function(x, name) {
  if (rlang::is_string(x)) x <- numbers_in(x)
  if (is.list(x) && all(lengths(x) == 1)) x <- unlist(x)
  check_argument(x, name, is.numeric(x) && all(x %in% -1:1), "1 (rising), -1 (falling) or 0 for each column")
}

# As text, they are like "[[0, 1], [2, 3, 4]]".
check_interactions <- function(x, name) {
  if (rlang::is_string(x) && grepl("^\\s*\\[\\s*\\[", x)) {
    x <- lapply(regmatches(x, gregexpr("\\[[^][]*\\]", x))[[1]], numbers_in)
  }
  is_set <- function(set) (is.character(set) || is.numeric(set)) && !anyNA(set)
  are_sets <- is.list(x) && all(vapply(x, is_set, NA))
  check_argument(x, name, are_sets, "a list of vectors of columns, by name or counted from 0")
}

directions_text <- function(directions) paste0("(", paste(directions, collapse = ","), ")")

sets_text <- function(sets) if (length(sets) > 0) bracketed(vapply(sets, bracketed, "")) else ""

numbers_in <- function(text) suppressWarnings(as.double(strsplit(gsub("[][() ]", "", text), ",")[[1]]))

# The constraints as the core takes them: by the schema's features, counted from 0.
resolve_constraints <- function(params, schema) {
  directions <- resolve_directions(params$monotone_constraints, schema)
  params["monotone_constraints"] <- list(if (length(directions) > 0) directions)
  params["interaction_constraints"] <- list(resolve_sets(as.list(params$interaction_constraints), schema))
  params
}

# A wide table may have a set for each column, so all the names are looked up at once, and then all the numbers.
resolve_sets <- function(sets, schema, first = 0) {
  if (length(sets) == 0) return(sets)
  for (alike in split(seq_along(sets), vapply(sets, is.character, NA))) {
    features <- find_features(unlist(sets[alike]), schema, "interaction_constraints", first) - 1L
    sets[alike] <- split(features, factor(rep(alike, lengths(sets[alike])), alike))
  }
  sets
}

resolve_directions <- function(given, schema) {
  if (all(given == 0)) return(integer())
  if (is.null(names(given)) && length(given) != schema$width) {
    fail("{.arg monotone_constraints} has {length(given)} value{?s} and no names, for {schema$width} column{?s}.")
  }
  features <- find_features(names(given) %||% (seq_along(given) - 1), schema, "monotone_constraints")
  if (anyDuplicated(features)) {
    fail("{.arg monotone_constraints} names {.var {names(given)[duplicated(features)]}} twice.")
  }
  directions <- replace(integer(schema$width), features, as.integer(given))
  unordered <- which(directions != 0 & (is_categorical(schema$kinds) | schema$kinds == "text"))
  if (length(unordered) > 0) {
    fail(
      "{.arg monotone_constraints} cannot apply to {.var {column_labels(schema, unordered)}}, with levels in no order.",
      i = "Use an ordered factor."
    )
  }
  directions
}

find_features <- function(columns, schema, arg, first = 0) {
  features <- match(columns, if (is.character(columns)) schema$names else seq_len(schema$width) - 1 + first)
  if (anyNA(features)) {
    fail(
      "{.arg {arg}} refers to {.val {columns[is.na(features)]}}, but the data has no such column.",
      i = if (is.numeric(columns)) "Columns count from {first} here."
    )
  }
  features
}
