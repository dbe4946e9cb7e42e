skip_if_not_installed("RSQLite")
withr::local_seed(1)

database_of <- function(frame, env = parent.frame()) {
  connection <- DBI::dbConnect(RSQLite::SQLite(), withr::local_tempfile(.local_envir = env))
  withr::defer(DBI::dbDisconnect(connection), env)
  DBI::dbWriteTable(connection, "t", frame)
  connection
}

# RSQLite warns when a new query has to close an earlier one.
expect_no_open_result <- function(connection) expect_silent(DBI::dbGetQuery(connection, "SELECT 1"))

test_that("a query gives the model of the whole table, though SQLite types each batch by its values", {
  frame <- deceptive_frame()
  connection <- database_of(frame)
  query <- "SELECT CAST(real || '' AS NUMERIC) AS real, late + 0 AS late, code, word || '' AS word,
            CAST(big AS INTEGER) AS big, y FROM t ORDER BY rowid"
  for (rows in c(7, 40, 1000)) expect_model_of_frame(batches_from_dbi(connection, query, "y", rows), frame)
  expect_model_of_frame(batches_from_dbi(connection, paste(query, "DESC"), "y", 40), frame[80:1, ])
  expect_no_open_result(connection)
})

test_that("batches have at most the rows asked for, on every pass", {
  iterator <- batches_from_dbi(database_of(data.frame(y = 1:5, a = 0)), "SELECT * FROM t", "y", batch_rows = 2)
  for (pass in 1:2) expect_identical(lapply(batches_of(iterator), `[[`, "label"), list(c(1, 2), c(3, 4), 5))
  expect_null(iterator$f_next(iterator$env))
})

test_that("the result is cleared at the end, on stopping early and on an error", {
  connection <- database_of(data.frame(y = c(1, 2, NA, 4, 5), a = 0))
  iterator <- batches_from_dbi(connection, "SELECT * FROM t", "y", batch_rows = 2)
  expect_no_open_result(connection)
  iterator$f_next(iterator$env)
  iterator$f_reset(iterator$env)
  expect_no_open_result(connection)
  expect_refusal(batches_of(iterator), "missing in row 1 of batch 2 of the query")
  expect_no_open_result(connection)
  batches_of(batches_from_dbi(connection, "SELECT * FROM t", NULL, batch_rows = 2))
  expect_no_open_result(connection)
})

test_that("values that the driver would alter are refused", {
  connection <- database_of(data.frame(y = 1:4))
  query <- "SELECT y, CASE WHEN y < 3 THEN 12 ELSE 'A' END AS a FROM t"
  for (rows in c(2, 4)) expect_refusal(batches_of(batches_from_dbi(connection, query, "y", rows)), "`a`.*CAST")
  expect_no_open_result(connection)
})

test_that("a label of 64-bit integers keeps its values", {
  connection <- database_of(data.frame(a = 1:2))
  iterator <- batches_from_dbi(connection, "SELECT a, a + 3000000000 AS y FROM t", "y")
  expect_identical(labels_of(batches_of(iterator)), 3e9 + 1:2)
})

test_that("arguments are checked at once", {
  connection <- database_of(data.frame(y = 1))
  expect_refusal(batches_from_dbi("t.db", "SELECT 1", "y"), "`connection` must be")
  expect_refusal(batches_from_dbi(connection, NULL, "y"), "`query` must be one string")
  expect_refusal(batches_from_dbi(connection, "SELECT 1", "y", 0), "`batch_rows` must be a whole number")
})
