# A schema travels with data and models, and says what their features are:
#   width, names   as in a table
#   kinds          one of names(kind_nouns) for each feature
#   levels         for each feature its labels in UTF-8, or NULL; an empty list if no feature has any
#   types          XGBoost's name for each feature's type, if the data told; they are only for show
#   units          for each feature its numbers' unit, its date-times' zone, or NA; absent if all are NA
#   vocabularies   for each feature that autoboost() reads as free text, its words, or NULL; absent if there is none

kind_nouns <- c(
  number = "a number", factor = "a factor or text", ordered = "an ordered factor", code = "a category code",
  date = "a date", time = "a date-time", duration = "a time difference", text = "free text"
)

# The table must have been through ready_table() or take_columns().
schema_of <- function(table) {
  kinds <- rep("number", table$width)
  levels <- list()
  units <- NULL
  if (is_frame(table)) {
    classed <- which(vapply(table$cells, is.object, NA, USE.NAMES = FALSE))
    kinds[classed] <- vapply(table$cells[classed], kind_of, "")
    labelled <- which(has_labels(kinds))
    if (length(labelled) > 0) levels <- vector("list", table$width)
    for (j in labelled) levels[[j]] <- c(enc2utf8(as.character(attr(table$cells[[j]], "levels"))))
    measured <- classed[kinds[classed] %in% c("number", "time")]
    units <- with_units(NULL, table$width, measured, vapply(table$cells[measured], unit_or_zone, ""))
  }
  if (!is.null(table$types)) {
    is_code <- table$types == "c"
    kinds[is_code & kinds == "number"] <- "code"
    kinds[is_code & kinds == "ordered"] <- "factor"
    kinds[!is_code & kinds == "factor"] <- "ordered"
  }
  schema <- list(width = table$width, names = table$names, kinds = kinds, levels = levels)
  schema$units <- units
  schema
}

# A zone says only how to read later times that are text, and by default they are in UTC.
unit_or_zone <- function(column) {
  if (!inherits(column, "POSIXct")) return(unit_of(column))
  zone <- attr(column, "tzone")[1] %||% ""
  if (zone %in% c("", "UTC")) NA_character_ else zone
}

# A schema's `units`, with those of some features replaced.
with_units <- function(units, width, features, own) {
  if (is.null(units) && all(is.na(own))) return(NULL)
  units <- replace(units %||% rep(NA_character_, width), features, own)
  if (!all(is.na(units))) units
}

# The unit of each feature that is a number, or NA; NULL if none has one.
number_units <- function(schema) {
  if (!is.null(schema[["units"]])) with_units(schema$units, schema$width, schema$kinds != "number", NA)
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
  table <- ready_table(table)
  schema <- schema_of(table)
  schema$types <- table$types %||% if (is_frame(table)) types_of(table$cells, schema$kinds)
  schema[c(except(names(schema), "units"), among("units", names(schema)))] # as a model's file orders them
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
  identical(one[fields], other[fields]) && identical(number_units(one), number_units(other))
}

# Learns one schema from tables that may each show only some of a column's levels, or none of its values.
# Levels are only ever added at the end, so that the codes of earlier tables hold.
# A learner is an environment of the `schema` so far, and for each feature:
#   is_blank    whether it has been missing throughout, so that its kind is still open
#   is_sorted   whether every table has listed its levels in order
#   is_merged   whether they have listed different ones
#   has_gaps    whether an earlier table had missing values in it
new_schema_learner <- function(arg) rlang::env(arg = arg, schema = NULL, index = new_level_index())

# Returns the learner's `schema`.
learn_table <- function(learner, table) {
  table <- ready_table(table)
  gaps <- if (is_frame(table)) vapply(table$cells, function(column) is.factor(column) && anyNA(column), NA) else FALSE
  learn_part(learner, learn_schema(table, learner$arg), find_blanks(table), gaps)
}

find_blanks <- function(table) {
  if (is_frame(table)) vapply(table$cells, is_all_missing, NA, USE.NAMES = FALSE) else logical(table$width)
}

# The same, from the schema of some rows, which of their columns are blank, and which are factors with `gaps`.
learn_part <- function(learner, own, blanks, gaps = FALSE) {
  if (is.null(learner$schema)) {
    none <- logical(own$width)
    rlang::env_bind(learner, schema = own, is_blank = blanks, is_sorted = !none, is_merged = none, has_gaps = none)
  }
  columns <- learn_columns(learner, own)
  gaps <- (gaps | blanks)[columns]
  blanks <- blanks[columns]
  kinds <- own$kinds[columns]
  levels <- if (length(own$levels) > 0) own$levels[columns] else vector("list", own$width)
  adopt_kinds(learner, which(learner$is_blank & !blanks), kinds, levels, own[["units"]][columns])
  learn_levels(learner, which(!blanks & has_labels(learner$schema$kinds)), kinds, levels)
  learner$schema$types <- merge_types(learner$schema$types, own$types[columns], learner$is_blank, blanks)
  learner$is_blank <- learner$is_blank & blanks
  learner$has_gaps <- learner$has_gaps | unname(gaps)
  check_level_counts(learner$schema)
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

# The `features` have their first values, which settle their kinds and units.
adopt_kinds <- function(learner, features, kinds, levels, units) {
  if (length(features) == 0) return(invisible())
  schema <- learner$schema
  schema$units <- with_units(schema[["units"]], schema$width, features, units[features] %||% NA)
  changed <- features[kinds[features] != schema$kinds[features]]
  schema$kinds[changed] <- kinds[changed]
  length(schema$levels) <- schema$width
  schema$levels[changed] <- lapply(levels[changed], function(labels) labels[0])
  if (!any(has_labels(schema$kinds))) schema$levels <- list()
  for (f in changed) utils::remhash(learner$index$places, f)
  learner$schema <- schema
}

# The loop changes local copies, since changing a field of the learner would copy all of it for each feature.
learn_levels <- function(learner, features, kinds, levels) {
  schema <- learner$schema
  is_sorted <- learner$is_sorted
  is_merged <- learner$is_merged
  all_levels <- schema$levels
  for (f in features[kinds[features] == "code"]) {
    fail("{.var {column_labels(schema, f)}} of {.arg {learner$arg}} has labels in one batch and codes in another.")
  }
  for (f in features[has_labels(kinds[features])]) {
    known <- all_levels[[f]]
    labels <- levels[[f]]
    # Missing values that have been read as such cannot become a level afterwards.
    if (learner$has_gaps[[f]] && !anyNA(known)) labels <- labels[!is.na(labels)]
    is_sorted[[f]] <- is_sorted[[f]] & identical(labels, sort(labels, method = "radix"))
    if (identical(labels, known)) next
    is_merged[[f]] <- is_merged[[f]] | length(known) > 0
    new <- unique(labels[is.na(find_levels(learner$index, f, labels, known))])
    is_ordered <- schema$kinds[[f]] == "ordered"
    if (length(new) > 0) all_levels[[f]] <- add_levels(learner$index, f, known, new, now = is_ordered | anyNA(new))
    if (is_ordered) check_order(known, labels, all_levels[[f]], column_labels(schema, f), learner$arg)
  }
  learner$schema$levels <- all_levels
  rlang::env_bind(learner, is_sorted = is_sorted, is_merged = is_merged)
}

# The learner's own `schema` may lack the latest levels, which its index holds back. This has them all.
learnt_schema <- function(learner) {
  if (is.null(learner$schema)) return(NULL)
  levels <- learner$schema$levels
  utils::maphash(learner$index$places, function(f, places) {
    levels[[f]] <<- add_levels(learner$index, f, levels[[f]], NULL, now = TRUE)
  })
  learner$schema$levels <- levels
  learner$schema
}

is_all_missing <- function(column) length(column) == 0 || is.na(column[[1]]) && all(is.na(column))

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
  schema <- learnt_schema(learner)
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
