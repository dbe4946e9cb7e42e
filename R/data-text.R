# A feature of the kind "text" has no levels. The schema's `vocabularies` has what the core reads it by, and trees split
# only the features that the core derives from it.

text_features <- function(schema) which(schema$kinds == "text")

# For each feature, its texts if it is of that kind; or NULL if none is. `cells` has a column for each feature.
texts_for_core <- function(cells, schema) {
  features <- text_features(schema)
  if (length(features) == 0) return(NULL)
  replace(vector("list", schema$width), features, lapply(cells[features], utf8_texts))
}

# A C locale cannot say what the bytes above 127 stand for, and enc2utf8() would spell out their numbers.
utf8_texts <- function(column) {
  texts <- as.character(convert_class(column))
  if (!l10n_info()[["UTF-8"]]) {
    is_unread <- Encoding(texts) == "unknown" & is.na(iconv(texts, "", "UTF-8")) & validUTF8(texts)
    if (any(is_unread)) Encoding(texts[is_unread]) <- "UTF-8"
  }
  enc2utf8(texts)
}

# The word, or the two words, of a term that is counted from 0.
term_text <- function(vocabulary, term) {
  pair <- term + 1 - length(vocabulary$words)
  words <- if (pair < 1) term else c(vocabulary$firsts[[pair]], vocabulary$seconds[[pair]])
  paste(vocabulary$words[words + 1], collapse = " ")
}
