# A model from a pandas frame ends with a list of labels for each column of dtype category, in order, but does not say
# which columns those were. LightGBM trains on their codes, and takes those of an ordered one as numbers.

# A vector for each list, which is of numbers or logicals if all its labels are.
read_pandas_labels <- function(settings) {
  line <- utils::tail(settings[startsWith(settings, "pandas_categorical:[")], 1)
  if (length(line) == 0) return(list())
  lapply(read_document(charToRaw(sub("pandas_categorical:", "", line, fixed = TRUE))), function(labels) {
    if (length(unique(vapply(labels, mode, ""))) > 1) labels <- lapply(labels, label_text)
    unlist(labels, use.names = FALSE) %||% character()
  })
}

# Whole numbers are written in full, and others to 15 digits, as in the labels of a factor.
label_text <- function(values) {
  if (!is.double(values)) return(as.character(values))
  formats <- c("%.15g", "%.0f")[1 + (values == trunc(values) & is.finite(values))]
  replace(sprintf(formats, values + 0), is.na(values), NA) # adding zero takes away the sign of -0
}

# Gives each of some features its vector of `labels`.
with_labels <- function(schema, features, labels) {
  if (length(features) == 0) return(schema)
  as_levels <- function(values) {
    text <- label_text(values)
    repeats <- is.double(values) & duplicated(text)
    if (any(repeats)) replace(text, repeats, sprintf("%.17g", values[repeats])) else text
  }
  schema$kinds[features] <- ifelse(is_categorical(schema$kinds[features]), "factor", "ordered")
  length(schema$levels) <- schema$width
  schema$levels[features] <- lapply(labels, as_levels)
  schema$lightgbm$has_number_labels[features] <- !vapply(labels, is.character, NA)
  schema
}

# Labels that only one feature can have go to it. The others are kept as `unplaced`, for new data to settle.
with_pandas_labels <- function(schema, labels, infos, trees) {
  if (length(labels) == 0) return(schema)
  fits <- outer(highest_codes(infos, trees), lengths(labels), "<")
  # Unless the user names them, the categorical features are just the unordered columns of dtype category.
  possible <- possible_places(fits, is_needed = is_categorical(schema$kinds))
  if (!any(possible)) possible <- possible_places(fits, is_needed = logical(schema$width))
  if (!any(possible)) fail("It is damaged: {.field pandas_categorical} does not fit its columns.")
  is_placed <- colSums(possible) == 1
  schema <- with_labels(schema, which(rowSums(possible[, is_placed, drop = FALSE]) > 0), labels[is_placed])
  features <- which(rowSums(possible[, !is_placed, drop = FALSE]) > 0)
  if (length(features) == 0) return(schema)
  schema$lightgbm$unplaced <- list(labels = labels[!is_placed], features = features, is_used = trees$is_split[features])
  schema
}

# For each feature its highest value in training, if all its values can have been codes, and otherwise Inf.
highest_codes <- function(infos, trees) {
  can_be_codes <- grepl("^(\\[[0-9]+:[0-9]+\\]|-?[0-9]+(:-?[0-9]+)*)$", infos) & !trees$has_fractions
  highest <- ifelse(infos == "none", -1, Inf)
  numbers <- strsplit(gsub("[][]", "", infos[can_be_codes]), ":", fixed = TRUE)
  replace(highest, can_be_codes, vapply(numbers, function(texts) max(as.double(texts)), 0))
}

# `fits` says whether each feature (a row) could have each list of labels (a column). The result says whether it has it
# in any assignment that keeps the lists in order and leaves out no feature that `is_needed`. That is so if the lists
# before it can be assigned to earlier features, and those after it to later ones.
possible_places <- function(fits, is_needed) {
  reached_from_start <- function(fits, is_needed) {
    features <- seq_along(is_needed)
    last_needed <- c(0L, cummax(features * is_needed))[features]
    previous <- c(TRUE, logical(length(features))) # where the list before may be, from a place ahead of all features
    for (k in seq_len(ncol(fits))) {
      before <- c(0, cumsum(previous))
      fits[, k] <- fits[, k] & before[features + 1] > before[last_needed + 1]
      previous <- c(FALSE, fits[, k])
    }
    fits
  }
  reversed <- function(x) x[rev(seq_len(nrow(x))), rev(seq_len(ncol(x))), drop = FALSE]
  reached_from_start(fits, is_needed) & reversed(reached_from_start(reversed(fits), rev(is_needed)))
}

# The schema for a data frame, where `is_text` says which features it has as factors or text. As in LightGBM, those
# columns take the unplaced labels in turn.
place_labels <- function(schema, is_text, arg) {
  unplaced <- schema[["lightgbm"]]$unplaced
  if (is.null(unplaced)) return(schema)
  labels <- unplaced$labels
  features <- unplaced$features[is_text[unplaced$features]]
  if (length(features) == length(labels)) return(with_labels(schema, features, labels))
  if (!any(unplaced$is_used)) {
    return(with_labels(schema, features, rep(list(unique(unlist(lapply(labels, label_text)))), length(features))))
  }
  # A column of numbers is right as it is, unless they may be labels that are not their own codes.
  is_plain <- function(values) all(parse_numbers(label_text(values)) == seq_along(values) - 1, na.rm = TRUE)
  if (length(features) == 0 && all(vapply(labels, is_plain, NA))) return(schema)
  fail(
    "In pandas, {length(labels)} of {.var {column_labels(schema, unplaced$features)}} had categories, and the model's
     file does not say which.",
    i = "In {.arg {arg}}, give just {cli::qty(length(labels))}{?that column/those columns} as factors or text."
  )
}
