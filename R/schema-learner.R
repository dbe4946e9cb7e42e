# Learns one schema from tables that may each show only some of a column's levels, or none of its values.
# Levels are only ever added at the end, so that the codes of earlier tables hold.
new_schema_learner <- function(arg) {
  schema <- NULL
  is_blank <- NULL # for each feature: whether it has been missing throughout, so that its kind is still open
  is_sorted <- NULL # whether every table has listed its levels in order
  is_merged <- NULL # whether they have listed different ones

  start <- function(own, blanks) {
    schema <<- own
    is_blank <<- blanks
    is_sorted <<- rep(TRUE, own$width)
    is_merged <<- rep(FALSE, own$width)
  }

  learn_feature <- function(f, own, j) {
    labels <- own$levels[j][[1]]
    if (is_blank[[f]] && own$kinds[[j]] != schema$kinds[[f]]) {
      schema$kinds[[f]] <<- own$kinds[[j]]
      schema <<- set_levels(schema, f, labels)
    }
    if (is.null(labels) || !has_labels(schema$kinds[[f]])) return(invisible())
    known <- schema$levels[[f]]
    is_sorted[[f]] <<- is_sorted[[f]] && identical(labels, sort(labels, method = "radix"))
    is_merged[[f]] <<- is_merged[[f]] || !identical(labels, known)
    merged <- union(known, labels)
    if (schema$kinds[[f]] == "ordered") check_order(known, labels, merged, column_labels(schema, f), arg)
    schema$levels[[f]] <<- merged
  }

  # Returns whether the schema has changed.
  learn <- function(table) {
    before <- schema
    if (is_frame(table)) table <- take_columns(table, seq_len(table$width))
    own <- learn_schema(table, arg)
    blanks <- if (is_frame(table)) vapply(table$cells, is_all_missing, NA, USE.NAMES = FALSE) else logical(own$width)
    if (is.null(schema)) start(own, blanks)
    columns <- match_columns(own, schema, arg)
    if (own$width > schema$width) fail("A batch of {.arg {arg}} has the extra column{?s} {.var {own$names[-columns]}}.")
    for (f in which(!blanks[columns] & (is_blank | has_labels(schema$kinds)))) learn_feature(f, own, columns[[f]])
    schema$types <<- merge_types(schema$types, own$types[columns], is_blank, blanks[columns])
    is_blank <<- is_blank & blanks[columns]
    !identical(check_level_counts(schema), before)
  }

  # The factors whose levels one table of all the rows would have had in sorted order, and that may not be.
  unsorted <- function() which(is_sorted & is_merged & schema$kinds == "factor")

  list(learn = learn, schema = function() schema, unsorted = unsorted)
}

is_all_missing <- function(column) length(column) == 0 || is.na(column[[1]]) && all(is.na(column))

set_levels <- function(schema, f, labels) {
  length(schema$levels) <- schema$width
  schema$levels[f] <- list(labels)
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

# Sorts some factors' levels, and renumbers the codes in the cuts to suit. Bins follow labels, and so stay as they are.
sort_levels <- function(schema, cuts, features) {
  ends <- cumsum(cuts$bins)
  for (f in features) {
    sorted <- sort(schema$levels[[f]], method = "radix", na.last = TRUE)
    codes <- match(schema$levels[[f]], sorted) - 1
    schema$levels[[f]] <- sorted
    if (is.null(cuts)) next
    at <- ends[[f]] - cuts$bins[[f]] + seq_len(cuts$bins[[f]])
    cuts$values[at] <- codes[cuts$values[at] + 1]
    if (!is.na(cuts$usual[[f]])) cuts$usual[[f]] <- codes[[cuts$usual[[f]] + 1]]
  }
  list(schema = schema, cuts = cuts)
}
