# An iterator over something that is opened for each pass, and held no longer than the pass lasts. open() is given the
# most rows in a batch, and returns a cursor, which is a list of:
#   fetch()   returns the next data frame, or NULL after the last
#   close()   releases it

cursor_batches <- function(open, label, batch_rows, noun) {
  label <- check_label_columns(label)
  batch_rows <- check_number(batch_rows, "batch_rows", from = 1, whole = TRUE)
  release <- function(env) {
    cursor <- env$cursor
    env$cursor <- NULL
    if (!is.null(cursor)) cursor$close()
  }
  reset <- function(env) {
    env$done <- 0L
    env$ended <- FALSE
    release(env)
  }
  next_batch <- function(env) {
    if (env$ended) return(NULL)
    # Holds unless a batch is made, so that an error or an interrupt ends the pass as the last batch does.
    env$ended <- TRUE
    on.exit(if (env$ended) release(env))
    env$cursor <- env$cursor %||% open(batch_rows)
    frame <- env$cursor$fetch()
    if (is.null(frame)) return(NULL)
    env$done <- env$done + 1L
    batch <- labelled_batch(frame, label, paste("batch", env$done, "of", noun))
    env$ended <- FALSE
    batch
  }
  xgb.DataIter(rlang::env(done = 0L, ended = FALSE), f_next = next_batch, f_reset = reset)
}

#' @rdname batches_from_files
#' @section Databases:
#' The query runs again for each pass, and must give the same rows in the same order, so end it with `ORDER BY` on a
#' unique key. Its result is cleared after each pass, and the connection is left open. Where a column mixes types, as
#' SQLite allows, and the driver would have to alter values, reading stops: `CAST` that column in the query.
#'
#' DuckDB's driver would fetch the whole result at once, so DuckDB is asked to write it to a Parquet file in [tempdir()]
#' for each pass, and the batches are read from that. DuckDB's `memory_limit` bounds what it uses to sort or join.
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
  check_argument(connection, "connection", inherits(connection, "DBIConnection"), "made by {.fn DBI::dbConnect}")
  check_argument(query, "query", rlang::is_string(query), "one string")
  new_cursor <- if (inherits(connection, "duckdb_connection")) duckdb_cursor else dbi_cursor
  cursor_batches(function(rows) new_cursor(connection, query, rows), label, batch_rows, "the query")
}

dbi_cursor <- function(connection, query, rows) {
  result <- DBI::dbSendQuery(connection, query)
  list(
    fetch = function() if (!DBI::dbHasCompleted(result)) fetch_unaltered(result, rows),
    close = function() if (DBI::dbIsValid(result)) DBI::dbClearResult(result)
  )
}

# DuckDB's driver holds a whole result in memory, even as Arrow batches, and so does a temporary table. But DuckDB
# streams to a file. That fails if the connection is barred from files, or the query has several statements.
duckdb_cursor <- function(connection, query, rows) {
  path <- tempfile(fileext = ".parquet")
  file <- DBI::dbQuoteString(connection, path)
  select <- paste0("(", sub("[;[:space:]]+$", "", query), "\n)") # the line break ends any comment
  intervals <- character()
  # Parquet would round an interval to milliseconds, so there it is text.
  with_intervals_as <- function(type) {
    if (length(intervals) > 0) sprintf("REPLACE (%s)", toString(sprintf("CAST(%1$s AS %2$s) AS %1$s", intervals, type)))
  }
  write <- function() {
    columns <- DBI::dbGetQuery(connection, paste("DESCRIBE SELECT * FROM", select))
    intervals <<- DBI::dbQuoteIdentifier(connection, columns$column_name[columns$column_type == "INTERVAL"])
    # A batch takes about one row group, and the others are skipped.
    DBI::dbExecute(connection, paste(
      "COPY (SELECT *", with_intervals_as("TEXT"), "FROM", select, ") TO", file,
      sprintf("(FORMAT PARQUET, ROW_GROUP_SIZE %.0f)", max(rows, 2048))
    ))
  }
  total <- undo_on_error(tryCatch(write(), error = identity), unlink(path))
  if (inherits(total, "error")) {
    unlink(path)
    cursor <- dbi_cursor(connection, query, rows) # which raises any fault of the query's own
    caution("DuckDB cannot write the result to a file, so it is held in memory.", x = "{conditionMessage(total)}")
    return(cursor)
  }
  done <- 0
  fetch <- function() {
    if (done >= total) return(NULL)
    done <<- done + rows
    DBI::dbGetQuery(connection, paste("SELECT * EXCLUDE (file_row_number)", with_intervals_as("INTERVAL"), sprintf(
      "FROM read_parquet(%s, file_row_number = true, hive_partitioning = false)
       WHERE file_row_number >= %.0f AND file_row_number < %.0f ORDER BY file_row_number", file, done - rows, done
    )))
  }
  list(fetch = fetch, close = function() unlink(path))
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

#' @rdname batches_from_files
#' @section Arrow datasets:
#' Rows come in the order of the dataset's files, and partition columns are features like any other. Arrow reads some
#' dozens of batches ahead and has a few files' row groups open, so memory depends on `batch_rows` and on the size of a
#' row group, but not on the size of the dataset.
#'
#' @param dataset A dataset from `arrow::open_dataset()`, or an Arrow table.
#' @examplesIf rlang::is_installed("arrow") && arrow::arrow_with_dataset() && arrow::arrow_with_parquet()
#' folder <- tempfile()
#' dir.create(folder)
#' arrow::write_parquet(mtcars, file.path(folder, "cars.parquet"))
#' xgb.QuantileDMatrix.from_iterator(batches_from_arrow(arrow::open_dataset(folder), label = "mpg"))
#' unlink(folder, recursive = TRUE)
#' @export
batches_from_arrow <- function(dataset, label = NULL, batch_rows = 10000) {
  rlang::check_installed("arrow")
  hint <- if (inherits(dataset, "arrow_dplyr_query")) {
    "A query's rows have no fixed order: save them with {.fn arrow::write_dataset} and open that."
  }
  is_arrow <- inherits(dataset, c("Dataset", "ArrowTabular"))
  check_argument(dataset, "dataset", is_arrow, "made by {.fn arrow::open_dataset} or be an Arrow table", i = hint)
  cursor_batches(function(rows) arrow_cursor(dataset, rows), label, batch_rows, "the dataset")
}

# A scanner keeps the order of the files, which as_record_batch_reader() does not.
arrow_cursor <- function(dataset, rows) {
  is_parquet <- inherits(dataset, "FileSystemDataset") && dataset$format$type == "parquet"
  # Buffering would hold whole files in memory.
  options <- if (is_parquet) arrow::FragmentScanOptions$create("parquet", pre_buffer = FALSE)
  scanner <- arrow::Scanner$create(dataset, use_threads = FALSE, batch_size = rows, fragment_scan_options = options)
  reader <- scanner$ToRecordBatchReader()
  fetch <- function() {
    batch <- reader$read_next_batch()
    # R's collector does not see Arrow's memory, so copying the columns is what prompts it to free spent batches.
    if (!is.null(batch)) rlang::with_options(as.data.frame(batch), arrow.use_altrep = FALSE)
  }
  list(fetch = fetch, close = reader$Close)
}
