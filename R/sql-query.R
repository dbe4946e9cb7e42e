# A query is a chain of steps, each of which selects from the one before. A value that is needed more than once is given
# a column, called v1, v2 and so on, so that its expression is neither written nor computed twice. Each column goes in
# the first step that can compute it, and is passed on for as long as a later one needs it.
#
# The `query` that most functions here take is an environment of:
#   con, table   the connection, and the table's quoted name
#   dialect      the entry of `sql_dialects` for its database
#   names, types those of the table's columns
#   columns      by name, each column's `sql`, its `step`, and the columns that it `uses`
#   named        a hash table of their names, by their SQL

new_sql_query <- function(con, table) {
  dialect <- sql_dialect(con)
  check_argument(table, "table", rlang::is_string(table) || methods::is(table, "Id"), "one name")
  table <- as.character(DBI::dbQuoteIdentifier(con, table))
  query <- rlang::env(con = con, table = table, dialect = dialect, columns = rlang::env(), named = utils::hashtab())
  query$names <- dialect$names(query)
  query
}

# One row of NULL with the table's columns, since some drivers give no columns for no rows.
sql_blank_row <- function(query) {
  sprintf("(SELECT 1) AS one LEFT JOIN (SELECT * FROM %s LIMIT 0) AS empty ON 1 = 1", query$table)
}

# RPostgreSQL's dbGetQuery() only prints an error.
sql_fetch <- function(query, sql) {
  refuse <- function(fault) fail("Cannot read {.arg table}.", parent = fault)
  result <- withCallingHandlers(DBI::dbSendQuery(query$con, sql), error = refuse)
  on.exit(DBI::dbClearResult(result))
  withCallingHandlers(DBI::dbFetch(result, n = -1), error = refuse)
}

# The name of a column for an expression, which reads either other such columns or else the table's own.
sql_let <- function(query, sql, reads_table = FALSE) {
  sql <- unname(sql)
  known <- query$named[[sql]]
  if (!is.null(known)) return(known)
  # A label that looks like a column's name can only make that column be passed on needlessly.
  words <- if (!reads_table) regmatches(sql, gregexpr("\\bv[0-9]+\\b", sql, perl = TRUE, useBytes = TRUE))[[1]]
  uses <- drop_nulls(mget(unique(as.character(words)), query$columns, ifnotfound = list(NULL)))
  name <- paste0("v", utils::numhash(query$named) + 1L)
  query$columns[[name]] <- list(sql = sql, step = max(0, vapply(uses, `[[`, 0, "step")) + 1, uses = names(uses))
  query$named[[sql]] <- name
  name
}

# As sprintf(), for a pattern in which INF, NAN and LN stand for what the database calls them.
sql_format <- function(query, pattern, ...) {
  for (word in names(query$dialect$words)) pattern <- gsub(word, query$dialect$words[[word]], pattern, fixed = TRUE)
  sprintf(pattern, ...)
}

sql_compute <- function(query, pattern, ...) sql_let(query, sql_format(query, pattern, ...))

# PostgreSQL allows 1,664.
most_sql_columns <- 1600

# The SELECT that gives some columns under these `titles`.
sql_select <- function(query, columns, titles) {
  wanted <- unique(columns)
  steps <- character(max(vapply(mget(wanted, query$columns), `[[`, 0, "step")))
  tables <- c(query$table, sprintf("histboost_%d", seq_along(steps)))
  for (step in rev(seq_along(steps))) {
    if (length(wanted) > most_sql_columns) fail("The model uses more features or classes than a query can hold.")
    own <- Filter(function(column) column$step == step, mget(wanted, query$columns))
    passed <- setdiff(wanted, names(own))
    items <- c(passed, sprintf("%s AS %s", vapply(own, `[[`, "", "sql"), names(own)))
    steps[[step]] <- paste("SELECT", paste(items, collapse = ",\n"), "FROM", tables[[step]], query$dialect$fence)
    wanted <- union(passed, unlist(lapply(own, `[[`, "uses")))
  }
  paste(
    "WITH", paste0(tables[-1], " AS (", steps, ")", collapse = ",\n"), "\nSELECT",
    toString(paste(columns, "AS", DBI::dbQuoteIdentifier(query$con, titles))), "FROM", tables[[length(tables)]]
  )
}

# Up to a thousand of the different texts that a column has for the table's present rows.
sql_distinct <- function(query, text) {
  cells <- sql_select(query, sql_compute(query, "%s COLLATE %s", text, query$dialect$bytewise), "cell")
  found <- sql_fetch(query, sprintf("SELECT DISTINCT cell FROM (%s) AS cells WHERE cell IS NOT NULL LIMIT 1000", cells))
  as.character(found$cell)
}

sql_name <- function(query, name) {
  if (!name %in% query$names) fail("{.arg table} lacks the column {.var {name}}.")
  as.character(DBI::dbQuoteIdentifier(query$con, name))
}

# Seventeen digits give back the same number. With an exponent, it is never read as an integer.
sql_number <- function(query, x) {
  x <- as.double(x)
  sql <- sprintf(query$dialect$number, x)
  infinite <- which(is.infinite(x))
  sql[infinite] <- sql_format(query, ifelse(x[infinite] > 0, "INF", "-INF"))
  replace(sql, is.na(x), sql_double("NULL"))
}

sql_double <- function(sql) sprintf("CAST(%s AS DOUBLE PRECISION)", sql)

sql_string <- function(query, x) {
  replace(query$dialect$string(gsub("'", "''", enc2utf8(x), fixed = TRUE)), is.na(x), "CAST(NULL AS TEXT)")
}

# An operand of one of very many comparisons.
sql_operand <- function(query, sql) sprintf(query$dialect$operand, sql)

# a + b + c nests once for each term. Databases limit nesting, and DuckDB's time to plan grows with it. So terms are
# added in groups.
sql_sum <- function(terms) {
  count <- length(terms)
  if (count <= 1) return(unname(terms))
  # The terms may be megabytes long, so all the brackets are counted first, and the text is copied only once.
  places <- seq_len(count)
  opening <- closing <- integer(count)
  size <- 1
  while (size < count) {
    size <- 8 * size
    opening <- opening + (places %% size == 1)
    closing <- closing + (places %% size == 0 | places == count)
  }
  joins <- c(rep("\n+ ", count - 1), "")
  paste(rbind(strrep("(", opening), terms, strrep(")", closing), joins), collapse = "")
}

# A column for sql_steps().
sql_step_function <- function(query, x, edges, at) sql_let(query, sql_steps(query, x, edges, at))

# An expression for the function `at`, whose numbers or text change only where `x` reaches one of the `edges`. It is
# found by a search that narrows eightfold at each level.
sql_steps <- function(query, x, edges, at) {
  starts <- sort(unique(c(-Inf, edges)))
  results <- at(starts)
  results <- if (is.character(results)) sql_string(query, results) else sql_number(query, results)
  is_change <- c(TRUE, results[-1] != results[-length(results)])
  starts <- starts[is_change]
  results <- results[is_change]
  while (length(results) > 1) {
    group <- (seq_along(results) - 1) %/% 8
    is_last <- !duplicated(group, fromLast = TRUE)
    tests <- paste("WHEN", x, "<", sql_operand(query, sql_number(query, c(starts[-1], Inf))), "THEN")
    cases <- vapply(split(paste(ifelse(is_last, "ELSE", tests), results), group), paste, "", collapse = " ")
    results <- ifelse(lengths(split(group, group)) == 1, results[is_last], paste("CASE", cases, "END"))
    starts <- starts[!duplicated(group)]
  }
  if (sum(is_change) > 64) results <- sprintf(query$dialect$long, results)
  sprintf("CASE WHEN %s IS NOT NULL THEN %s END", x, results)
}

# The edges for a function that may have a value of its own at each of some numbers.
edges_around <- function(x) {
  next_double <- x + pmax(0.6 * .Machine$double.eps * abs(x), 2^-1074)
  c(x, replace(next_double, x %in% -Inf, -.Machine$double.xmax))
}

# A column for the number that goes with the `text` among some distinct `keys`, byte for byte, or else NULL.
sql_look_up <- function(query, text, keys, values) {
  if (length(keys) == 0) return(sql_let(query, sql_double("NULL")))
  sql_let(query, query$dialect$look_up(query, text, enc2utf8(keys), as.double(values)))
}
