# What the ready sources share: each reads data frames, in which the label is named by column.

check_label_columns <- function(label) {
  if (is.null(label)) return(NULL)
  if (!is.character(label) || length(label) == 0 || anyNA(label) || anyDuplicated(label) > 0) {
    fail("{.arg label} must be NULL or the names of one or more distinct columns, not {describe(label)}.")
  }
  label
}

# `origin` is what to call the frame in messages.
labelled_batch <- function(frame, label, origin) {
  if (is.null(label)) return(xgb.DataBatch(data = frame))
  check_has_label(frame, label, origin)
  targets <- lapply(label, function(name) field_values(frame[[name]], "label", name, origin))
  features <- list2DF(as.list(frame)[!names(frame) %in% label], nrow(frame))
  xgb.DataBatch(data = features, label = if (length(targets) == 1) targets[[1]] else do.call(cbind, targets))
}

check_has_label <- function(frame, label, origin) {
  absent <- setdiff(label, names(frame))
  if (length(absent) > 0) {
    fail("The label {.var {absent[[1]]}} is not in {origin}.", i = "It has {.var {names(frame)}}.")
  }
  repeated <- intersect(label, names(frame)[duplicated(names(frame))])
  if (length(repeated) > 0) fail("The label {.var {repeated[[1]]}} names more than one column of {origin}.")
}

# The numbers in the column called `name`, which is to be the label or some other `field`.
field_values <- function(column, field, name, origin) {
  if (anyNA(column)) {
    fail("The {field} {.var {name}} is missing in row {match(TRUE, is.na(column))} of {origin}.",
         i = "Fill it in, or leave out the row.")
  }
  if (is_number_like(column) || length(column) == 0) return(as.double(column))
  if (!is.character(column) && !is.factor(column)) {
    fail("The {field} {.var {name}} of {origin} must be numeric, not {describe(column)}.")
  }
  refuse_text_field(as.character(column), field, name, origin)
}

refuse_text_field <- function(text, field, name, origin, row = match(FALSE, is_number_text(text), nomatch = 1L)) {
  fail(
    "The {field} {.var {name}} must be numeric, but row {row} of {origin} has the text {.val {text[[row]]}}.",
    i = if (field == "label") {
      "Number the classes from 0, alike in every batch: in the data, in the query, or in {.arg read} with
       {.code match(x, classes) - 1}."
    }
  )
}
