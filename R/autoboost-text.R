# Which columns autoboost() reads as free text, and their vocabularies. The core derives the features.

# `text` is the user's argument.
with_text <- function(task, text, for_xgboost) {
  dataset <- task$matrix$state
  columns <- if (!is.null(text)) named_text_columns(text, dataset) else if (!for_xgboost) find_text_columns(dataset)
  if (length(columns) == 0) return(task)
  if (for_xgboost) fail("XGBoost cannot read text, so {.arg text} cannot be used with {.arg for_xgboost}.")
  vocabularies <- vector("list", dataset$schema$width)
  for (f in columns) {
    texts <- utf8_texts(dataset$table$cells[[f]])
    dataset$table$cells[[f]] <- text_to_factor(texts)
    vocabularies[[f]] <- learn_vocabulary(texts, dataset, max(1, length(task$response$names)))
  }
  dataset$schema$kinds[columns] <- "text"
  dataset$schema$levels[columns] <- list(NULL)
  dataset$schema$vocabularies <- vocabularies
  inform_of_reading(
    task, "Reading {.var {column_labels(dataset$schema, columns)}} as free text.",
    if (is.null(text)) "To choose for yourself, name the columns in {.arg text}, or give {.code text = FALSE}."
  )
  task
}

inform_of_reading <- function(task, message, hint, env = parent.frame()) {
  if (min(task$params$verbosity, global_config$verbosity) == 0) return(invisible())
  cli::cli_inform(c(message, i = hint), class = "histboost_message", .envir = env)
}

named_text_columns <- function(text, dataset) {
  if (isFALSE(text)) return(integer())
  check_argument(text, "text", is.character(text) && !anyNA(text), "names of columns, FALSE or NULL")
  columns <- sort(unique(find_features(text, dataset$schema, "text")))
  others <- columns[!has_labels(dataset$schema$kinds[columns])]
  if (length(others) > 0) {
    fail("{.arg text} names {.var {column_labels(dataset$schema, others)}}, which must be character or a factor.")
  }
  columns
}

find_text_columns <- function(dataset) {
  if (!is_frame(dataset$table)) return(integer())
  rows <- rows_with_weight(dataset)
  is_found <- function(column) is.character(column) && is_free_text(utf8_texts(column)[rows])
  which(vapply(dataset$table$cells, is_found, NA, USE.NAMES = FALSE))
}

# Free text has many values, unlike labels; many words in each, unlike names and addresses; and words that recur, unlike
# codes.
is_free_text <- function(texts) {
  texts <- texts[!is.na(texts) & nzchar(texts)]
  distinct <- unique(texts)
  if (length(distinct) < max(10, min(length(texts) / 2, max(100, length(texts) / 20), 1000))) return(FALSE)
  sample <- distinct[draw_rows(seq_along(distinct), 500)]
  sample <- substr(iconv(sample, "UTF-8", "UTF-8", sub = " "), 1, 300)
  words <- regmatches(sample, gregexpr(plain_word_pattern(), sample, perl = TRUE))
  all <- unlist(words)
  if (length(all) == 0) return(FALSE)
  sizes <- c(rowsum(word_worth(all), rep(seq_along(words), lengths(words))))
  is_long <- sum(sizes) >= 5 * length(sample) - 1e-6 || sum(sizes >= 8) >= length(sample) / 10
  is_long && mean(all %in% all[duplicated(all)]) >= 0.2
}

# Letters with nothing but punctuation between them and the spaces on each side, which no part of a code, a path or an
# e-mail address has; or one character of a script that has no spaces.
plain_word_pattern <- function() {
  sprintf(
    "(?=\\p{L})[%s%s]|(?<!\\S)\\p{P}*+\\K\\p{L}[\\p{L}\\p{M}'\u2019]*+(?=\\p{P}*+(?!\\S))",
    syllabic_scripts, unspaced_alphabets
  )
}

# Names are capitalised, so three words in small letters count as five others. A character is only a part of a word.
word_worth <- function(words) {
  starts_with <- function(class) grepl(sprintf("^[%s]", class), words, perl = TRUE)
  data.table::fcase(
    starts_with("\\p{Ll}"), 5 / 3, starts_with(syllabic_scripts), 2 / 3, starts_with(unspaced_alphabets), 1 / 4,
    default = 1
  )
}

# A term must be in two rows. Copies of a row have its text and its response, so such rows count as one. Since each
# output has a number for every term, more outputs get fewer terms.
learn_vocabulary <- function(texts, dataset, outputs) {
  rows <- intersect(rows_with_weight(dataset), which(!is.na(texts)))
  response <- as.data.frame(dataset$info[intersect(response_fields, names(dataset$info))])
  alike <- dense_ranks(c(list(match(texts, texts)), response))
  rows <- draw_rows(rows[!duplicated(alike[rows])], 50000)
  from_core(core_learn_vocabulary(text_alphabet(), texts[rows], round(50000 / sqrt(outputs)), machine_for()))
}
