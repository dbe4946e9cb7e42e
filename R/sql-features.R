# A model's features in SQL, as numbers that are NULL where missing. A factor's are its codes.

# The steps that select the `used` features as f1, f2, ..., and any offset as `base`.
sql_feature_steps <- function(state, source, used, offset) {
  schema <- state$schema
  derived <- used[used > schema$width]
  specs <- schema[["derived"]][derived - schema$width]
  own <- sort(union(setdiff(used, derived), unlist(lapply(specs, `[[`, "inputs"))))
  if (length(own) + length(derived) > 1500) fail("The model uses more than the 1,500 features that a query can hold.")
  first <- c(base = offset %||% "0", stats::setNames(vapply(own, sql_feature, "", state, source), sprintf("f%d", own)))
  if (length(derived) == 0) return(list(first))
  list(first, c(rlang::set_names(names(first)), stats::setNames(vapply(specs, sql_derived, ""), paste0("f", derived))))
}

sql_feature <- function(f, state, source) {
  schema <- state$schema
  text <- state$formula$features[f]
  term <- if (is.null(text)) as.name(schema$names[[f]]) else str2lang(text)
  value <- sql_term(term, source, schema$names[[f]])
  if (has_labels(schema$kinds[[f]])) return(sql_codes(value, schema$levels[[f]], source, schema$names[[f]]))
  if (value$is_text && schema$kinds[[f]] %in% c("date", "time")) {
    pattern <- "EXTRACT(EPOCH FROM CAST(%s AS TIMESTAMP))"
    if (source$is_sqlite) pattern <- "ROUND((JULIANDAY(%s) - 2440587.5) * 86400, 3)"
    return(paste(sql_double(sprintf(pattern, value$sql)), if (schema$kinds[[f]] == "date") "/ 86400"))
  }
  check_sql_kind(value, schema, f, source)
  sql <- if (is.null(state[["missing"]])) value$sql else sprintf("NULLIF(%s, %s)", value$sql, sql_number(state$missing))
  last <- schema[["last_codes"]][f] %||% NA
  if (is.na(last)) sql else sprintf("CASE WHEN %1$s > %2$d THEN %2$d ELSE %1$s END", sql, last)
}

# As in R, numbers, dates, date-times and time differences do not stand for one another. But SQLite has only the first.
check_sql_kind <- function(value, schema, f, source) {
  wanted <- schema$kinds[[f]]
  refuse <- function(noun) {
    fail("Column {.var {schema$names[[f]]}} of {.arg table} is {noun}, but in the training data it is
          {kind_nouns[[wanted]]}.")
  }
  if (value$is_text) refuse("text")
  if (source$is_sqlite && wanted == "duration") {
    caution("SQLite keeps no unit for {.var {schema$names[[f]]}}, so its numbers are taken as seconds.")
  }
  found <- value[["kind"]] %||% wanted
  if (!can_stand_for(found, wanted, schema)) refuse(kind_nouns[[found]])
}

# A column of numbers or of dates is matched to the labels by value.
sql_codes <- function(value, labels, source, name) {
  known <- which(!is.na(labels))
  keys <- labels[known]
  if (!value$is_text) {
    days <- as.double(as.Date(replace(keys, nchar(keys) != 10, NA), "%F"))
    keys <- data.table::fcoalesce(parse_numbers(keys), days)
    if (length(keys) > 0 && all(is.na(keys))) {
      caution("{.var {name}} is not text in {.arg table}, so it matches none of its levels and counts as missing.")
    }
  }
  branches <- paste(sprintf("WHEN %s THEN %d", c("NULL", sql_literal(keys, source)), c(0L, known - 1L)), collapse = " ")
  sql <- paste("CASE", value$sql, branches, "END")
  if (!anyNA(labels)) return(sql)
  sprintf("CASE WHEN %s IS NULL THEN %d ELSE %s END", value$sql, match(NA, labels) - 1L, sql)
}

sql_derived <- function(feature) {
  inputs <- paste0("f", feature$inputs)
  if (feature$kind %in% c("statistic", "count")) {
    digits <- sprintf("CASE WHEN %1$s >= 0 AND %1$s < 65535 AND %1$s = FLOOR(%1$s) THEN %1$s + 1 ELSE 0 END", inputs)
    key <- paste(sql_double(digits), "*", sql_number(65536^(rev(seq_along(inputs)) - 1)), collapse = " + ")
    branches <- paste(sprintf("WHEN %.0f THEN %s", feature$keys, sql_number(feature$values)), collapse = " ")
    return(sql_double(paste("CASE", key, branches, "ELSE 0 END")))
  }
  # Arithmetic on an infinity has no finite result, and so is missing. Only dividing by one gives a number, which is 0.
  inputs <- sql_double(inputs)
  is_infinite <- sprintf("ABS(%s) >= 1.79e308", inputs)
  finite <- sprintf("CASE WHEN %s THEN NULL ELSE %s END", is_infinite, inputs)
  switch(feature$kind,
    sum = paste(sql_number(feature$values), "*", finite, collapse = " + "),
    product = paste(finite, collapse = " * "),
    ratio = sprintf(
      "CASE WHEN %1$s THEN 0 * %2$s ELSE %2$s / NULLIF(%3$s, 0) END", is_infinite[[2]], finite[[1]], inputs[[2]]
    )
  )
}

# NULL if the model has none.
sql_offset <- function(state, source) {
  offsets <- state$formula$offsets
  if (length(offsets) == 0) {
    if (isTRUE(state$needs_offset)) caution("The model is trained with a {.arg base_margin}, which the query lacks.")
    return(NULL)
  }
  paste(vapply(offsets, function(text) sql_term(str2lang(text), source, text)$sql, ""), collapse = " + ")
}

sql_name <- function(name, source) {
  if (!name %in% names(source$columns)) fail("{.arg table} lacks the column {.var {name}}.")
  as.character(DBI::dbQuoteIdentifier(source$con, name))
}

sql_literal <- function(x, source) {
  if (is.character(x)) as.character(DBI::dbQuoteString(source$con, x)) else sql_number(x)
}

# A column as R would have it: text, or else a number, which for a date is days and for a time is seconds. A number has
# its `kind`, if the database tells that.
sql_column <- function(name, source) {
  sql <- sql_name(name, source)
  column <- source$columns[[name]]
  if (is_text(column)) return(list(sql = sprintf("CAST(%s AS TEXT)", sql), is_text = TRUE))
  if (source$is_sqlite) return(list(sql = sql_double(sql), is_text = FALSE))
  if (is.logical(column)) sql <- sprintf("CAST(%s AS INTEGER)", sql)
  if (inherits(column, c("Date", "POSIXt", "difftime"))) sql <- sprintf("EXTRACT(EPOCH FROM %s)", sql)
  sql <- sprintf("NULLIF(%s, %s)", sql_double(sql), sql_double("'NaN'"))
  if (inherits(column, "Date")) sql <- sprintf("(%s / 86400)", sql)
  list(sql = sql, is_text = FALSE, kind = if (!is.logical(column)) kind_of(column))
}

# Patterns for functions of numbers, by name and number of arguments. Logicals are 0 and 1. Where R would give an
# infinity, SQL gives the largest number, which is on the same side of every threshold.
sql_patterns <- local({
  logarithm <- function(of, base = "") {
    sprintf("CASE WHEN %1$s > 0 THEN LN(%1$s)%2$s WHEN %1$s = 0 THEN -1.79e308 END", of, base)
  }
  flag <- function(test) sprintf("CAST(CAST((%s) AS INTEGER) AS DOUBLE PRECISION)", test)
  comparisons <- c("==" = "=", "!=" = "<>", "<" = "<", "<=" = "<=", ">" = ">", ">=" = ">=")
  c(
    stats::setNames(flag(paste("%1$s", comparisons, "%2$s")), paste(names(comparisons), 2)),
    "& 2" = flag("%1$s <> 0 AND %2$s <> 0"), "| 2" = flag("%1$s <> 0 OR %2$s <> 0"), "! 1" = flag("%1$s = 0"),
    "is.na 1" = flag("%1$s IS NULL"), "+ 1" = "%1$s", "- 1" = "(- %1$s)", "+ 2" = "(%1$s + %2$s)",
    "- 2" = "(%1$s - %2$s)", "* 2" = "(%1$s * %2$s)",
    "/ 2" = "CASE WHEN %2$s <> 0 THEN %1$s / %2$s WHEN %2$s = 0 THEN SIGN(NULLIF(%1$s, 0)) * 1.79e308 END",
    "^ 2" = "CASE WHEN %1$s >= 0 OR %2$s = FLOOR(%2$s) THEN POWER(%1$s, %2$s) END",
    "abs 1" = "ABS(%1$s)", "floor 1" = "FLOOR(%1$s)", "ceiling 1" = "CEIL(%1$s)", "exp 1" = "EXP(%1$s)",
    "sqrt 1" = "CASE WHEN %1$s >= 0 THEN SQRT(%1$s) END", "log 1" = logarithm("%1$s"),
    "log1p 1" = logarithm("(1 + %1$s)"), "log2 1" = logarithm("%1$s", " / LN(2e0)"),
    "log10 1" = logarithm("%1$s", " / LN(1e1)"),
    "pmin 2" = "CASE WHEN %1$s < %2$s THEN %1$s WHEN %1$s >= %2$s THEN %2$s END",
    "pmax 2" = "CASE WHEN %1$s > %2$s THEN %1$s WHEN %1$s <= %2$s THEN %2$s END",
    "ifelse 3" = "CASE WHEN %1$s <> 0 THEN %2$s WHEN %1$s = 0 THEN %3$s END"
  )
})

# Returns a term's `sql`, whether it `is_text`, and its `value` if it is constant. `title` names it in messages.
sql_term <- function(term, source, title) {
  refuse <- function() {
    fail("The term {.code {title}} has no SQL.", i = "Make it a column of the data and of the table.")
  }
  if (is.name(term)) return(sql_column(as.character(term), source))
  constant <- function(code) attempt(eval(code, formula_functions())) %||% refuse()
  if (length(all.vars(term)) == 0) {
    value <- constant(term)
    if (length(value) != 1) refuse()
    return(list(sql = sql_literal(value, source), is_text = is.character(value), value = value))
  }
  name <- if (is.name(term[[1]])) as.character(term[[1]]) else refuse()
  inner <- function(i) sql_term(term[[i + 1]], source, title)
  sql_special(name, term, inner, constant, source) %||% sql_call(name, term, inner, source) %||% refuse()
}

# A call that has a pattern, where `inner(i)` gives an argument. NULL for any other.
sql_call <- function(name, term, inner, source) {
  pattern <- gsub("LN(", source$ln, unname(sql_patterns[paste(name, length(term) - 1)]), fixed = TRUE)
  if (is.na(pattern) || any(nzchar(names(term)))) return(NULL)
  parts <- lapply(seq_along(term[-1]), inner)
  sql <- lapply(parts, `[[`, "sql")
  texts <- which(vapply(parts, `[[`, NA, "is_text"))
  # Text may be only in these arguments. R then makes text of the rest of them, which a database would spell otherwise.
  alike <- switch(name, "==" = , "!=" = 1:2, is.na = 1, ifelse = 2:3)
  if (!all(texts %in% alike)) return(NULL)
  for (i in if (length(texts) > 0) setdiff(alike, texts)) {
    if (is.null(parts[[i]][["value"]])) return(NULL)
    sql[[i]] <- sql_literal(as.character(parts[[i]]$value), source)
  }
  list(sql = do.call(sprintf, c(pattern, sql)), is_text = name == "ifelse" && length(texts) > 0)
}

# The functions that pass their argument through, or whose other arguments are constants. NULL for any other.
sql_special <- function(name, term, inner, constant, source) {
  number <- function(sql) list(sql = sql, is_text = FALSE)
  switch(name,
    "(" = , I = , as.factor = , as.character = inner(1),
    factor = , ordered = if (all(rlang::names2(term)[-(1:2)] == "levels")) inner(1),
    as.numeric = ,
    as.double = if (!inner(1)$is_text && !rlang::is_call(term[[2]], c("factor", "cut"))) number(inner(1)$sql),
    scale = number(sprintf(
      "((%s - %s) / %s)", inner(1)$sql, sql_number(constant(term$center)),
      sql_number(if (isFALSE(term$scale)) 1 else constant(term$scale))
    )),
    "%in%" = sql_in(inner(1), constant(term[[3]]), source),
    cut = sql_cut(match.call(cut.default, term), inner(1)$sql, constant, source)
  )
}

sql_in <- function(x, items, source) {
  if (!x$is_text && is_text(items)) return(NULL)
  listed <- toString(c("NULL", sql_literal(if (x$is_text) as.character(items) else items, source)))
  sql <- sprintf("CASE WHEN %1$s IN (%2$s) THEN 1 WHEN %1$s IS NULL THEN %3$d ELSE 0 END", x$sql, listed, anyNA(items))
  list(sql = sql, is_text = FALSE)
}

sql_cut <- function(call, x, constant, source) {
  breaks <- sort(constant(call$breaks))
  labels <- levels(constant(replace(call, "x", list(numeric()))))
  if (is.null(labels)) return(NULL)
  is_right <- !isFALSE(call$right)
  lower <- rep(if (is_right) ">" else ">=", length(labels))
  upper <- rep(if (is_right) "<=" else "<", length(labels))
  if (isTRUE(call$include.lowest)) lower[[1]] <- ">="
  if (isTRUE(call$include.lowest)) upper[[length(labels)]] <- "<="
  ends <- sql_number(breaks)
  tests <- paste(x, lower, utils::head(ends, -1), "AND", x, upper, ends[-1])
  branches <- paste("WHEN", tests, "THEN", sql_literal(labels, source), collapse = " ")
  list(sql = paste("CASE", branches, "END"), is_text = TRUE)
}
