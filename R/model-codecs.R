# A document is what a model file holds, as R data:
#   an object    a named list
#   an array     an unnamed list, or a vector that is packed() or I()
#   a table      a data frame, which is written as an array of objects and keeps work on many trees vectorised
# Doubles are written as float32. What is read has no tables, and may have an array of numbers as a list.

# XGBoost needs some arrays to state a type in UBJSON: "U" for bytes, "l" and "L" for integers of 32 and 64 bits, and
# "d" and "D" for floats.
packed <- function(values, type) `attr<-`(values, "packed_as", type)

write_ubjson <- function(document) core_write_ubjson(without_tables(document))

without_tables <- function(node) {
  if (!is.list(node) || is.null(names(node))) return(node)
  if (is.data.frame(node)) .mapply(list, lapply(node, without_tables), NULL) else lapply(node, without_tables)
}

write_json <- function(document) {
  text <- jsonlite::toJSON(with_arrays_as_text(document), auto_unbox = TRUE, json_verbatim = TRUE)
  # XGBoost does not know this escape, which jsonlite makes for the sake of HTML.
  charToRaw(gsub("<\\/", "</", text, fixed = TRUE, useBytes = TRUE))
}

with_arrays_as_text <- function(node) {
  as_text <- function(vectors) `class<-`(core_json_arrays(vectors), "json")
  if (is.numeric(node) && !is.null(attributes(node))) return(as_text(list(node)))
  if (!is.list(node) || length(node) == 0) return(node)
  if (is.null(names(node))) return(as_text(node)) # a table's column of arrays
  `attributes<-`(lapply(node, with_arrays_as_text), attributes(node))
}

# The format is told by the bytes, since files are often misnamed. In UBJSON a marker of a length follows the brace.
read_document <- function(bytes) {
  if (length(bytes) == 0) fail("It is empty.")
  if (identical(bytes[1:3], as.raw(c(0xef, 0xbb, 0xbf)))) bytes <- bytes[-(1:3)]
  start <- utils::head(bytes, 1024)
  start <- c(start[!start %in% charToRaw(" \t\r\n")], raw(2))
  if (start[[1]] != charToRaw("{")) refuse_other_format(bytes)
  if (start[[2]] %in% charToRaw("iUIlL#")) return(from_core(core_read_ubjson(bytes)))
  json <- from_core(core_standard_json(bytes))
  outline <- tryCatch(jsonlite::parse_json(json$text), error = function(fault) {
    fail("It is not valid JSON: {sub('\n.*', '', conditionMessage(fault), useBytes = TRUE)}")
  })
  from_core(core_restore_arrays(outline, json$arrays))
}

refuse_other_format <- function(bytes) {
  starts_with <- function(start) identical(bytes[seq_along(start)], start)
  if (starts_with(as.raw(c(0x1f, 0x8b))) || starts_with(charToRaw("X\n"))) {
    fail("It is compressed, or holds an R object.", i = "If {.fn saveRDS} wrote it, use {.fn readRDS}.")
  }
  # The old header ends in reserved words, which are zero.
  is_old <- starts_with(charToRaw("binf")) || length(bytes) > 136 && all(bytes[101:136] == 0)
  if (is_old || starts_with(charToRaw("CONFIG-offset"))) {
    fail(
      "It is in XGBoost's old binary format, which histboost does not read.",
      i = "Load it in XGBoost 3.0 or earlier, and save it under a name that ends in {.file .ubj} or {.file .json}."
    )
  }
  fail("It is not a model in XGBoost's JSON or UBJSON format.")
}

# These take a part of a document that has been read, and check what it is.

fail_part <- function(key, fault) fail("It is damaged: {.field {key}} {fault}.")

part_at <- function(node, key) if (is.list(node)) node[[key]]

object_at <- function(node, key) {
  part <- part_at(node, key)
  if (!is.list(part) || length(part) > 0 && is.null(names(part))) fail_part(key, "is absent or is not an object")
  part
}

strings_at <- function(node, key) {
  part <- part_at(node, key)
  strings <- as.character(unlist(part))
  if (length(strings) != length(part) || !all(vapply(part, is.character, NA), validUTF8(strings))) {
    fail_part(key, "is not text")
  }
  strings
}

string_at <- function(node, key) {
  string <- strings_at(node, key)
  if (length(string) != 1) fail_part(key, "is absent")
  string
}

# XGBoost writes its settings as text.
count_at <- function(node, key, from, to, default = NULL) {
  if (is.null(part_at(node, key)) && !is.null(default)) return(default)
  as.integer(check_number(suppressWarnings(as.double(string_at(node, key))), key, from, to, whole = TRUE))
}

numbers_at <- function(node, key, count = NULL) join_numbers(list(part_at(node, key)), key, count)

# Some arrays end to end, if they have these `lengths`.
join_numbers <- function(arrays, key, lengths = NULL) {
  if (any(base::lengths(arrays) != lengths)) fail_part(key, "is absent or has the wrong length")
  items <- unlist(arrays, recursive = FALSE, use.names = FALSE)
  numbers <- unlist(items, recursive = FALSE, use.names = FALSE)
  if (length(numbers) < length(items)) numbers <- unlist(replace(items, base::lengths(items) == 0, NaN), FALSE, FALSE)
  if (length(numbers) != length(items) || is.list(numbers) || is.character(numbers)) {
    fail_part(key, "is not an array of numbers")
  }
  numbers %||% integer()
}

as_indices <- function(numbers, key) {
  indices <- suppressWarnings(as.integer(numbers))
  if (anyNA(indices) || is.double(numbers) && any(indices != numbers)) fail_part(key, "has a number that is no index")
  indices
}
