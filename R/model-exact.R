# What XGBoost's format has no field for travels in two of its attributes:
#   histboost_state      the state, with the forest as corrections to what an import gives; UBJSON in base64
#   histboost_checksum   of that text and of the imported model, so that both are ignored once the model has changed
# R's own serialisation is not used, since reading it can run code, and model files come from anywhere.

exact_attributes <- c("histboost_state", "histboost_checksum")

with_exact_state <- function(document, state) {
  taken <- intersect(names(state$attributes), exact_attributes)
  if (length(taken) > 0) fail("The attribute {.val {taken[[1]]}} cannot be saved, since its name is histboost's own.")
  imported <- import_model(without_tables(document))
  fields <- as.list(state, sorted = TRUE)
  fields <- fields[names(fields) != "compiled" & vapply(fields, is_plain_data, NA)]
  if (!is.null(fields$forest)) fields$forest <- Map(correction, fields$forest, imported$forest[names(fields$forest)])
  text <- jsonlite::base64_enc(core_write_ubjson(encode_value(fields)))
  document$learner$attributes[exact_attributes] <- list(text, exact_checksum(imported, text))
  document
}

restore_exact_state <- function(imported, document) {
  held <- learner_of(document)[["attributes"]]
  text <- held[["histboost_state"]]
  if (is.null(text) || !identical(held[["histboost_checksum"]], exact_checksum(imported, text))) return(imported)
  fields <- decode_value(from_core(core_read_ubjson(jsonlite::base64_dec(text))))
  check_format(list(state = list2env(fields)), "model")
  if (!is.null(fields$forest)) fields$forest <- Map(corrected, fields$forest, imported$forest[names(fields$forest)])
  # Parameters that are newer than the file.
  fields$params <- c(fields$params, imported$params[setdiff(names(imported$params), names(fields$params))])

  # XGBoost can change attributes and leave the rest as it is.
  in_order <- function(attributes) attributes[order(names(attributes), method = "radix")]
  if (!identical(in_order(export_attributes(fields)), in_order(export_attributes(imported)))) {
    fields[c("attributes", "best_round")] <- list(imported$attributes, imported$best_round)
  }
  fields
}

exact_checksum <- function(imported, text) {
  # Adding zero drops the sign of a zero, which JSON may not keep.
  as_bytes <- function(values) writeBin(if (is.double(values)) values + 0 else values, raw(), endian = "little")
  words <- c(text, imported$params$objective, imported$schema$names)
  numbers <- c(imported$forest, list(imported$start, as.double(imported$coefficients), imported$schema$width))
  parts <- c(lapply(words, charToRaw), lapply(numbers, as_bytes))
  core_checksum(charToRaw(paste(vapply(parts, core_checksum, ""), collapse = "")))
}

# The places where `exact` differs from `rough` and its values there, or else all of it, if that is as short.
correction <- function(exact, rough) {
  if (length(exact) != length(rough)) return(list(values = exact))
  places <- which(exact != rough)
  patch <- list(places = places, values = exact[places])
  if (length(places) < 0.6 * length(exact) && identical(corrected(patch, rough), exact)) patch else list(values = exact)
}

corrected <- function(correction, rough) {
  if (is.null(correction$places)) return(correction$values)
  if (any(correction$places < 1 | correction$places > length(rough))) fail_part("histboost_state", "is out of range")
  replace(rough, correction$places, correction$values)
}

plain_types <- c("NULL", "logical", "integer", "double", "character", "list")

is_plain_data <- function(x) typeof(x) %in% plain_types && (!is.list(x) || all(vapply(x, is_plain_data, NA)))

# R data as a document, with its types and attributes.
encode_value <- function(x) {
  if (is.null(x)) return(NULL)
  bare <- `attributes<-`(x, NULL)
  values <- switch(typeof(x),
    list = lapply(bare, encode_value),
    character = I(enc2utf8(bare)),
    double = packed(bare, "D"),
    packed(bare, "l")
  )
  node <- list(type = typeof(x), values = values)
  if (!is.null(attributes(x))) node$with <- lapply(attributes(x), encode_value)
  node
}

decode_value <- function(node) {
  if (is.null(node)) return(NULL)
  values <- node[["values"]]
  x <- switch(check_choice(node[["type"]], "type", plain_types),
    list = lapply(values, decode_value),
    character = as.character(unlist(replace(values, lengths(values) == 0, NA))),
    as.vector(values, node[["type"]])
  )
  `attributes<-`(x, if (!is.null(node[["with"]])) lapply(node[["with"]], decode_value))
}
