# A schema travels with data and models, and says what their features are:
#   width, names   as in a table
#   kinds          one of names(kind_nouns) for each feature
#   levels         for each feature its labels in UTF-8, or NULL; an empty list if no feature has any
#   types          XGBoost's name for each feature's type, if the data told; they are only for show

kind_nouns <- c(
  number = "a number", factor = "a factor or text", ordered = "an ordered factor", code = "a category code",
  date = "a date", time = "a date-time", duration = "a time difference"
)

# The table must have been through take_columns(), if it is a data frame.
schema_of <- function(table) {
  kinds <- rep("number", table$width)
  levels <- list()
  if (is_frame(table)) {
    classed <- which(vapply(table$cells, is.object, NA, USE.NAMES = FALSE))
    kinds[classed] <- vapply(table$cells[classed], kind_of, "")
    labelled <- which(has_labels(kinds))
    if (length(labelled) > 0) levels <- vector("list", table$width)
    for (j in labelled) levels[[j]] <- c(enc2utf8(as.character(attr(table$cells[[j]], "levels"))))
  }
  if (!is.null(table$types)) {
    is_code <- table$types == "c"
    kinds[is_code & kinds == "number"] <- "code"
    kinds[is_code & kinds == "ordered"] <- "factor"
    kinds[!is_code & kinds == "factor"] <- "ordered"
  }
  list(width = table$width, names = table$names, kinds = kinds, levels = levels)
}

kind_of <- function(column) {
  found <- inherits(column, c("ordered", "factor", "Date", "POSIXct", "difftime"), which = TRUE) > 0
  c("ordered", "factor", "date", "time", "duration", "number")[[match(TRUE, found, 6L)]]
}

has_labels <- function(kinds) kinds == "factor" | kinds == "ordered"

is_categorical <- function(kinds) kinds == "factor" | kinds == "code"

# The schema of data to train on.
learn_schema <- function(table, arg) {
  if (table$width == 0) fail("{.arg {arg}} has no columns.")
  if (is_frame(table)) table <- take_columns(table, seq_len(table$width))
  schema <- schema_of(table)
  schema$types <- table$types %||% if (is_frame(table)) types_of(table$cells, schema$kinds)
  check_level_counts(schema)
}

types_of <- function(columns, kinds) {
  types <- c(double = "float", integer = "int", logical = "i")[vapply(columns, typeof, "")]
  unname(replace(types, kinds == "factor", "c"))
}

check_level_counts <- function(schema) {
  crowded <- match(TRUE, lengths(schema$levels) > most_levels)
  if (!is.na(crowded)) {
    fail("Column {.var {column_labels(schema, crowded)}} has {length(schema$levels[[crowded]])} levels,
          and the most is {most_levels}.")
  }
  schema
}

# Whether data of one has its features just as the other does.
is_same_schema <- function(one, other) {
  fields <- c("width", "names", "kinds", "levels", "imported")
  identical(one[fields], other[fields])
}

# Learns one schema from tables that may each show only some of a column's levels, or none of its values.
# Levels are only ever added at the end, so that the codes of earlier tables hold.
# A learner is an environment of the `schema` so far, and for each feature:
#   is_blank    whether it has been missing throughout, so that its kind is still open
#   is_sorted   whether every table has listed its levels in order
#   is_merged   whether they have listed different ones
new_schema_learner <- function(arg) rlang::env(arg = arg, schema = NULL)

# Returns whether the schema has changed.
learn_table <- function(learner, table) {
  if (is_frame(table)) table <- take_columns(table, seq_len(table$width))
  learn_part(learner, learn_schema(table, learner$arg), find_blanks(table))
}

find_blanks <- function(table) {
  if (is_frame(table)) vapply(table$cells, is_all_missing, NA, USE.NAMES = FALSE) else logical(table$width)
}

# The same, from the schema of some rows and which of their columns are blank.
learn_part <- function(learner, own, blanks) {
  before <- learner$schema
  if (is.null(before)) {
    none <- logical(own$width)
    rlang::env_bind(learner, schema = own, is_blank = blanks, is_sorted = !none, is_merged = none)
  }
  columns <- learn_columns(learner, own)
  blanks <- blanks[columns]
  for (f in which(!blanks & (learner$is_blank | has_labels(learner$schema$kinds)))) {
    learn_feature(learner, f, own$kinds[[columns[[f]]]], own$levels[columns[[f]]][[1]])
  }
  learner$schema$types <- merge_types(learner$schema$types, own$types[columns], learner$is_blank, blanks)
  learner$is_blank <- learner$is_blank & blanks
  !identical(check_level_counts(learner$schema), before)
}

# The first table that has names gives them to the features.
learn_columns <- function(learner, own) {
  if (own$width == learner$schema$width) learner$schema["names"] <- list(learner$schema$names %||% own$names)
  columns <- match_columns(own, learner$schema, learner$arg)
  if (own$width > length(columns)) {
    fail("A batch of {.arg {learner$arg}} has the extra column{?s} {.var {own$names[-columns]}}.")
  }
  columns
}

learn_feature <- function(learner, f, kind, labels) {
  if (learner$is_blank[[f]]) learner$schema <- adopt_kind(learner$schema, f, kind, labels)
  if (!has_labels(learner$schema$kinds[[f]])) return(invisible())
  column <- column_labels(learner$schema, f)
  if (kind == "code") fail("{.var {column}} of {.arg {learner$arg}} has labels in one batch and codes in another.")
  if (is.null(labels)) return(invisible())

  known <- learner$schema$levels[[f]]
  learner$is_sorted[[f]] <- learner$is_sorted[[f]] && identical(labels, sort(labels, method = "radix"))
  learner$is_merged[[f]] <- learner$is_merged[[f]] || !identical(labels, known)
  merged <- union(known, labels)
  if (learner$schema$kinds[[f]] == "ordered") check_order(known, labels, merged, column, learner$arg)
  learner$schema$levels[[f]] <- merged
}

is_all_missing <- function(column) length(column) == 0 || is.na(column[[1]]) && all(is.na(column))

adopt_kind <- function(schema, f, kind, labels) {
  if (kind == schema$kinds[[f]]) return(schema)
  schema$kinds[[f]] <- kind
  length(schema$levels) <- schema$width
  schema$levels[f] <- list(labels)
  if (!any(has_labels(schema$kinds))) schema$levels <- list()
  schema
}

merge_types <- function(known, own, was_blank, is_blank) {
  if (is.null(known) || is.null(own)) return(known)
  known[was_blank & !is_blank] <- own[was_blank & !is_blank]
  replace(known, !is_blank & known != own & known != "c", "float")
}

# A new level of an ordered factor has a known place only if it comes after the highest so far.
check_order <- function(known, labels, merged, column, arg) {
  is_placed <- length(merged) == length(known) || length(known) == 0 || known[[length(known)]] %in% labels
  if (!is_placed || is.unsorted(match(labels, merged))) {
    fail(
      "The batches of {.arg {arg}} do not settle the order of the levels of {.var {column}}.",
      i = "Give this ordered factor the same levels in every batch."
    )
  }
}

# Sorts the levels that one table of all the rows would have had in order, and renumbers the codes in the cuts to suit.
# Bins follow labels, and so stay as they are.
settle_levels <- function(learner, cuts = NULL) {
  schema <- learner$schema
  ends <- cumsum(cuts$bins)
  for (f in which(learner$is_sorted & learner$is_merged & schema$kinds == "factor")) {
    sorted <- sort(schema$levels[[f]], method = "radix", na.last = TRUE)
    codes <- match(schema$levels[[f]], sorted) - 1
    schema$levels[[f]] <- sorted
    if (is.null(cuts)) next
    at <- ends[[f]] - cuts$bins[[f]] + seq_len(cuts$bins[[f]])
    cuts$values[at] <- codes[cuts$values[at] + 1]
  }
  list(schema = schema, cuts = cuts)
}
