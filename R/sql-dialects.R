# All that differs between the databases:
#   classes     those of their connections
#   words       what they write for INF, NAN and LN
#   number      the format of a double
#   string      quotes text whose apostrophes have been doubled
#   operand     the format of a constant in one of very many comparisons
#   fence       ends a step, so that the database does not copy its expressions into each place that uses them
#   bytewise    the collation under which only the same text is equal
#   is_among    the format of a test of whether an integer is in a list such as 3,70,500
#   look_up     see sql_look_up(); its time must hardly grow with the number of keys
#   long        the format of a very long expression, such as a sum of trees
#   names       gives the names of the table's columns
#   seconds     the format of a date, time or interval as seconds
#   type_of     the format that asks for a column's type; absent if it is values that have types
sql_dialects <- list(
  SQLite = list(
    classes = c("SQLiteConnection", "SQLite"),
    words = c(INF = "9e999", NAN = "NULL"),
    number = "%.16e",
    string = function(text) paste0("'", text, "'"),
    # SQLite compares each constant with all earlier ones, to share them, unless it is a function's result.
    operand = "IFNULL(%s, 0)",
    fence = "LIMIT -1 OFFSET 0",
    bytewise = "BINARY",
    is_among = "INSTR(IFNULL(',%2$s,', 0), ',' || %1$s || ',') > 0", # each IN would take 100 kB of memory
    look_up = function(query, text, keys, values) {
      rows <- paste0("(", sql_string(query, keys), ", ", sql_number(query, values), ")", collapse = ", ")
      # Older versions index the pairs only if they expect to search them more than once.
      sprintf("(WITH pairs (k, n) AS MATERIALIZED (VALUES %s) SELECT n FROM (SELECT 1 UNION ALL SELECT 1)
               CROSS JOIN pairs WHERE k = +%s COLLATE BINARY)", rows, text)
    },
    long = "%s",
    names = function(query) names(sql_fetch(query, paste("SELECT * FROM", query$table, "LIMIT 0")))
  ),
  DuckDB = list(
    classes = "duckdb_connection",
    words = c(INF = "CAST('Infinity' AS DOUBLE)", NAN = "CAST('NaN' AS DOUBLE)"),
    number = "%.16e",
    string = function(text) paste0("'", text, "'"),
    operand = "%s",
    fence = "",
    bytewise = "\"binary\"",
    is_among = "LIST_CONTAINS(CAST('[%2$s]' AS INTEGER[]), %1$s)", # it would make a join of each IN
    look_up = function(query, text, keys, values) {
      sprintf(
        "CAST('[%s]' AS DOUBLE[])[CAST(ENUM_CODE(TRY_CAST(%s AS ENUM(%s))) AS BIGINT) + 1]",
        toString(sprintf("%.17g", values)), text, toString(sql_string(query, keys))
      )
    },
    long = "%s",
    # The driver cannot fetch columns of some types, which the model may not need.
    names = function(query) sql_fetch(query, paste("DESCRIBE SELECT * FROM", query$table))$column_name,
    seconds = "EPOCH_US(%1$s) / 1e6", # EXTRACT would need an extension for time zones
    type_of = "TYPEOF(%s)"
  ),
  PostgreSQL = list(
    classes = c("PostgreSQLConnection", "PqConnection", "PostgreSQL"),
    words = c(INF = "FLOAT8 'Infinity'", NAN = "FLOAT8 'NaN'"),
    number = "FLOAT8 '%.17g'",
    # Without the E, a setting of the server decides what a backslash means.
    string = function(text) paste0("E'", gsub("\\", "\\\\", text, fixed = TRUE), "'"),
    operand = "%s",
    fence = "OFFSET 0",
    bytewise = "\"C\"",
    is_among = "%s IN (%s)",
    look_up = function(query, text, keys, values) {
      pairs <- sprintf("JSONB_OBJECT(ARRAY[%s], '{%s}')", toString(sql_string(query, keys)),
                       toString(sprintf("%.17g", values)))
      sql_double(paste(pairs, "->>", text))
    },
    # PostgreSQL compiles a costly expression to machine code, which for trees takes minutes. It never compiles a list
    # of VALUES. Without the subquery, it would prepare that list again for each row.
    long = "(SELECT result FROM (VALUES (CASE WHEN 0 IN (SELECT 0) THEN %s END), (NULL)) AS results (result) LIMIT 1)",
    names = function(query) names(sql_fetch(query, paste("SELECT empty.* FROM", sql_blank_row(query)))),
    seconds = "EXTRACT(EPOCH FROM %1$s)",
    # COALESCE gives the type that a domain is based on.
    type_of = "CAST(PG_TYPEOF(COALESCE(%s, NULL)) AS TEXT)"
  )
)

sql_dialect <- function(con) {
  check_argument(con, "con", methods::is(con, "DBIConnection"), "a DBI connection")
  is_any <- function(classes) any(vapply(classes, methods::is, NA, object = con))
  dialect <- Find(function(dialect) is_any(dialect$classes), sql_dialects)
  # Redshift's connections inherit from PostgreSQL's.
  check_argument(
    con, "con", !is.null(dialect) && !is_any("RedshiftConnection"), "a connection to {.or {names(sql_dialects)}}",
    i = "Queries have not been tested in other databases, whose arithmetic and comparisons differ."
  )
  # A SQLite without functions of its own gets them from RSQLite, where the natural logarithm is LOG.
  if (is.null(dialect$type_of) && is.null(attempt(DBI::dbGetQuery(con, "SELECT LN(1)")))) dialect$words[["LN"]] <- "LOG"
  dialect
}
