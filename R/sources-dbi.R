#' @rdname batches_from_files
#' @section Databases:
#' The query runs again for each pass, and must give the same rows in the same order, so end it with `ORDER BY` on a
#' unique key. Its result is cleared after each pass, and the connection is left open. Where a column mixes types, as
#' SQLite allows, and the driver would have to alter values, reading stops: `CAST` that column in the query.
#'
#' @param connection An open connection from `DBI::dbConnect()`.
#' @param query A `SELECT` statement.
#' @param batch_rows The most rows in a batch.
#' @examplesIf rlang::is_installed(c("DBI", "RSQLite"))
#' connection <- DBI::dbConnect(RSQLite::SQLite())
#' DBI::dbWriteTable(connection, "cars", mtcars)
#' batches <- batches_from_dbi(
#'   connection, "SELECT mpg, hp, wt FROM cars ORDER BY rowid", label = "mpg"
#' )
#' xgb.QuantileDMatrix.from_iterator(batches)
#' DBI::dbDisconnect(connection)
#' @export
batches_from_dbi <- function(connection, query, label = NULL, batch_rows = 50000) {
  rlang::check_installed("DBI")
  if (!inherits(connection, "DBIConnection")) {
    fail("{.arg connection} must be made by {.fn DBI::dbConnect}, not {describe(connection)}.")
  }
  if (!rlang::is_string(query)) fail("{.arg query} must be one string, not {describe(query)}.")
  label <- check_label_columns(label)
  batch_rows <- check_number(batch_rows, "batch_rows", from = 1, whole = TRUE)

  cursor_batches(
    open = function() DBI::dbSendQuery(connection, query),
    fetch = function(result) if (!DBI::dbHasCompleted(result)) fetch_unaltered(result, batch_rows),
    close = function(result) if (DBI::dbIsValid(result)) DBI::dbClearResult(result),
    label = label, noun = "the query"
  )
}

# RSQLite forces values into the type that it first saw in their column, so that "A" may become 0, and only warns.
fetch_unaltered <- function(result, rows) {
  fetched <- hold_warnings(DBI::dbFetch(result, n = rows))
  if (length(fetched$warnings) > 0) {
    fail(
      "The query's values may have been altered as they were fetched.",
      x = "{conditionMessage(fetched$warnings[[1]])}",
      i = "Give each column one type in the query, as in {.code CAST(x AS REAL)} or {.code CAST(x AS TEXT)}."
    )
  }
  fetched$value
}
