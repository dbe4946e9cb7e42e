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
    for (j in labelled) levels[[j]] <- enc2utf8(as.character(attr(table$cells[[j]], "levels")))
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
