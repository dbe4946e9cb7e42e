# A model's features and offset in SQL, as columns of doubles that are NULL where missing. A factor's are its codes.

# The column for each of the `used` features, own or derived, in that feature's place.
sql_features <- function(query, state, used) {
  is_text <- function(name) name %in% query$names && sql_column(query, name)$kind == "text"
  schema <- place_labels(state$schema, vapply(state$schema$names, is_text, NA), "table")
  derived <- used[used > schema$width]
  specs <- schema[["derived"]][derived - schema$width]
  inputs <- unique(unlist(lapply(specs, `[[`, "inputs")))
  columns <- character(schema$width + length(schema[["derived"]]))
  columns[inputs] <- vapply(inputs, sql_feature, "", query, state, schema, is_input = TRUE)
  columns[derived] <- vapply(specs, sql_derived, "", query, columns, schema)
  needs_column <- function(f) !f %in% inputs || !is.null(sql_feature_value(query, state, f)[["logarithm"]])
  own <- Filter(needs_column, setdiff(used, derived))
  replace(columns, own, vapply(own, sql_feature, "", query, state, schema))
}

sql_term_of <- function(query, state, text, title, has_integers = TRUE) {
  if (title %in% state$formula$relative) refuse_term(title, "It depends on other rows than its own.")
  env <- state$formula_env %||% formula_functions()
  sql_term(str2lang(text), list(query = query, title = title, env = env, has_integers = has_integers))
}

sql_feature_value <- function(query, state, f) {
  name <- state$schema$names[[f]]
  terms <- state$formula$features
  if (is.null(terms)) return(sql_column(query, name))
  # A term that gives a matrix is several features, whose names start with its own.
  if (!name %in% names(terms)) refuse_term(c(names(terms)[startsWith(name, paste0(names(terms), "."))], name)[[1]])
  value <- sql_term_of(query, state, terms[[name]], name)
  # If training had doubles where the table has integers, then the term does not overflow.
  if (value$kind != "integer" || !identical(state$schema$types[f], "float")) return(value)
  sql_term_of(query, state, terms[[name]], name, has_integers = FALSE)
}

# A feature as splits read it, or else as it `is_input` to a derived one.
sql_feature <- function(f, query, state, schema, is_input = FALSE) {
  if (schema$kinds[[f]] == "text") {
    fail(
      "{.var {schema$names[[f]]}} is read as free text, which SQL cannot split into words as the model does.",
      i = "Score the rows with {.fn predict} or the C library, or give {.fn autoboost} {.code text = FALSE}."
    )
  }
  value <- sql_feature_value(query, state, f)
  if (is_from_lightgbm(schema)) return(sql_lightgbm_feature(query, value, schema, f))
  if (is_imported(schema) && any(grepl("\ufffd$", schema$levels[f][[1]]))) {
    fail("The model's file has lost the ends of some labels of {.var {schema$names[[f]]}}, so no query can match them.")
  }
  if (has_labels(schema$kinds[[f]])) return(sql_codes(query, value, schema$levels[[f]], schema$names[[f]]))
  number <- if (!is_input) sql_split_logarithm(query, value, state, f)
  number <- number %||% sql_feature_numbers(query, value, schema, f)
  if (!is.null(state[["missing"]])) {
    number <- sql_compute(query, "NULLIF(%s, %s)", number, sql_number(query, state$missing))
  }
  last <- schema[["last_codes"]][f] %||% NA
  if (is.na(last)) number else sql_compute(query, "CASE WHEN %1$s > %2$d THEN %2$d ELSE %1$s END", number, last)
}

# A threshold may be at the very value of a training row. So for splits, an inexact logarithm is replaced by one of R's
# own that is between the same thresholds. NULL for any other feature.
sql_split_logarithm <- function(query, value, state, f) {
  if (is.null(value[["logarithm"]]) || is_linear(state)) return(NULL)
  thresholds <- state$forest$threshold[state$forest$left >= 0L & state$forest$feature == f - 1L]
  sql_steps_of(query, value, c(thresholds, edges_around(as.double(state[["missing"]]))), identity)
}

# As recode_for_lightgbm() and match_levels() have it.
sql_lightgbm_feature <- function(query, value, schema, f) {
  as_codes <- function(x) sql_whole(query, sql_compute(query, "CASE WHEN %1$s > -1 THEN ABS(%1$s) END", x), "FLOOR")
  if (has_labels(schema$kinds[[f]])) {
    if (schema$lightgbm$has_large_codes[[f]] && !is.null(value[["number"]])) value$number <- as_codes(value$number)
    number <- sql_codes(query, value, schema$levels[[f]], schema$names[[f]])
    # Text may spell a number in any number of ways, so those that the table has are looked up too.
    if (schema$lightgbm$has_number_labels[[f]] && value$kind == "text") {
      spellings <- sql_distinct(query, sql_compute(query, "CASE WHEN %s IS NULL THEN %s END", number, value$text))
      codes <- match_labels(spellings, schema, f)
      spelt <- sql_look_up(query, value$text, spellings[codes >= 0], codes[codes >= 0])
      number <- sql_compute(query, "COALESCE(%s, %s)", number, spelt)
    }
  } else {
    number <- sql_feature_numbers(query, value, schema, f)
    if (schema$kinds[[f]] == "code") number <- as_codes(number)
  }
  if (!f %in% zero_missing_features(schema)) return(number)
  sql_compute(query, "CASE WHEN ABS(%1$s) > %2$s THEN %1$s END", number, sql_number(query, lightgbm_zero))
}

# As in R, numbers, dates, date-times and time differences do not stand for one another, but text is read as a date or a
# time.
sql_feature_numbers <- function(query, value, schema, f) {
  wanted <- schema$kinds[[f]]
  if (wanted %in% c("date", "time") && (value$kind == "text" || isTRUE(value$is_untyped))) {
    zone <- schema[["units"]][f] %||% NA
    return(sql_dated(query, value, wanted, if (is.na(zone)) "UTC" else zone))
  }
  check_sql_kind(value, schema, f)
  if (value$kind == "duration") sql_in_unit(query, value, "secs") else value$number
}

# R makes a logical of a column that has only NA, so that may be of any kind.
check_sql_kind <- function(value, schema, f) {
  wanted <- schema$kinds[[f]]
  found <- if (value$kind == "integer") "number" else value$kind
  is_open <- any(found == "logical", isTRUE(value$is_blank), found == "number" & may_be_dated(value))
  if (!is_open && (found == "text" || !can_stand_for(found, wanted, schema))) {
    fail("Column {.var {schema$names[[f]]}} of {.arg table} is {c(text = 'text', kind_nouns)[[found]]}, but in the
          training data it is {kind_nouns[[wanted]]}.")
  }
  if (wanted == "duration" && may_be_dated(value)) {
    caution("SQLite keeps no unit for {.var {schema$names[[f]]}}, so its numbers are taken as seconds.")
  }
}

# SQL for a category's code as an integer, or NULL for a number that is no such code.
sql_category <- function(x) {
  sprintf("CASE WHEN %1$s >= 0 AND %1$s < %2$d THEN CASE WHEN %1$s = FLOOR(%1$s) THEN CAST(%1$s AS INTEGER) END END",
          x, most_levels)
}

# As DerivedBlock in the core has it.
sql_derived <- function(feature, query, columns, schema) {
  inputs <- columns[feature$inputs]
  if (feature$kind %in% calendar_parts) return(sql_calendar_part(query, feature, inputs))
  if (feature$kind == "holiday") return(sql_holiday(query, feature, inputs))
  if (feature$kind == "statistic" && identical(schema$kinds[feature$inputs], "number")) {
    return(sql_compute(query, "COALESCE(%s, 0)", sql_value_from_keys(query, feature, inputs)))
  }
  if (feature$kind %in% c("statistic", "count")) {
    digits <- sprintf("CAST(COALESCE(%s + 1, 0) AS BIGINT)", sql_category(inputs))
    key <- paste(digits, "*", sprintf("%.0f", 65536^(rev(seq_along(inputs)) - 1)), collapse = " + ")
    key <- sql_compute(query, "CAST(%s AS TEXT)", key)
    entry <- sql_look_up(query, key, sprintf("%.0f", feature$keys), feature$values)
    return(sql_compute(query, "COALESCE(%s, 0)", entry))
  }
  weigh <- function(weight, x) sql_multiply(query, sql_let(query, sql_number(query, weight)), x)
  is_added <- seq_along(inputs) <= length(feature$values)
  total <- if (any(is_added)) sql_total(query, Map(weigh, feature$values, inputs[is_added]))
  factors <- c(total, inputs[!is_added])
  product_of <- function(factors) Reduce(function(x, y) sql_multiply(query, x, y), factors)
  last <- length(factors)
  result <- if (feature$kind != "ratio") {
    product_of(factors)
  } else {
    sql_divide(query, product_of(factors[-last]), factors[[last]])
  }
  sql_compute(query, "CASE WHEN ABS(%1$s) < INF THEN %1$s END", result)
}

# NULL if the model has none.
sql_offset <- function(query, state) {
  if (length(state$formula$offsets) == 0) {
    if (isTRUE(state$needs_offset)) caution("The model is trained with a {.arg base_margin}, which the query lacks.")
    return(NULL)
  }
  offsets <- lapply(state$formula$offsets, function(text) {
    value <- sql_term_of(query, state, text, text)
    if (is_plain_number(value)) value$number else refuse_term(text, "An offset must be a number.")
  })
  sql_total(query, offsets)
}
