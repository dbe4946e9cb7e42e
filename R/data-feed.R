# A feed is any data as a sequence of tables, that can be read again. It is a list of:
#   reset()       goes back to the start
#   next_part()   returns a list of a `table` and perhaps its rows' `info`, or NULL after the last
#   rows          their number, if it is known
#   schema        the one to read them by, if it is known
#   can_change    TRUE if the tables come from the user's code, which may not give the same ones twice

table_feed <- function(table) {
  pending <- TRUE
  delayedAssign("checked", check_unchanged(table)) # once, and only if it is read
  next_part <- function() {
    on.exit(pending <<- FALSE)
    if (pending) list(table = checked, is_last = TRUE)
  }
  list(reset = function() pending <<- TRUE, next_part = next_part, rows = table$rows, can_change = FALSE)
}

has_raw_values <- function(state) !is.null(state$table) || !is.null(state$raw_pages)

# The raw values of a matrix, or NULL if it has only bins.
raw_feed <- function(state, machine, on_host = FALSE) {
  if (!is.null(state$table)) return(table_feed(if (on_host) host_table(state$table) else state$table))
  if (!is.null(state$raw_pages)) c(page_feed(state$raw_pages, machine), list(rows = state$rows))
}

map_parts <- function(feed, transform) {
  results <- list()
  feed$reset()
  while (!is.null(part <- feed$next_part())) {
    results[length(results) + 1] <- list(transform(part))
    part <- NULL # so that it can be collected before the next is made
  }
  results
}

# Left alone, R would let several large batches pile up before it collected any. The function that this returns is told
# the size of each, before the next is made. Most die young, so most collections can be the quick kind.
new_collector <- function() {
  total <- 0
  function(bytes) {
    crosses <- function(step) (total + bytes) %/% step > total %/% step
    if (crosses(2^26)) gc(full = crosses(2^30))
    total <<- total + bytes
  }
}

# What the core reads: a feed's tables as batches of one schema. With no schema, the first pass learns one.
new_source <- function(feed, schema, missing, arg) {
  learner <- if (is.null(schema)) new_schema_learner(arg)
  passes <- 0
  is_learning <- FALSE
  rows <- 0
  fingerprint <- NULL
  has_sparse <- FALSE
  index <- learner$index %||% new_level_index()

  reset <- function() {
    passes <<- passes + 1
    is_learning <<- passes == 1 & !is.null(learner)
    rows <<- 0
    feed$reset()
  }
  end_pass <- function() {
    if (feed$can_change && isTRUE(rows != feed$rows)) fail_changed(arg, "rows")
    if (is_learning) schema <<- learnt_schema(learner)
    NULL
  }
  next_batch <- function() {
    part <- feed$next_part()
    if (is.null(part)) return(end_pass())
    if (is_learning) schema <<- learn_table(learner, part$table)
    rows <<- check_row_count(rows + part$table$rows, arg)
    has_sparse <<- has_sparse | is_sparse(part$table)
    batch <- as_batch(part$table, schema, missing, arg, passes > 1, index, is_training = TRUE)
    # The core needs the labels only after the last batch, so it is spared a copy of them each time that they grow.
    told <- if (is_learning && !isTRUE(part$is_last)) replace(schema, "levels", list(list())) else schema
    c(batch, list(schema = told, last = isTRUE(part$is_last)))
  }
  saw <- function(seen) {
    fingerprint <<- fingerprint %||% seen
    if (seen != fingerprint) fail_changed(arg, "values")
  }
  list(
    reset = reset, next_batch = next_batch, saw = if (feed$can_change) saw, rows = function() rows,
    has_sparse = function() has_sparse, learner = learner, schema = schema, known_rows = feed$rows,
    last_schema = function() schema
  )
}

fail_changed <- function(arg, what) {
  fail(
    "{.arg {arg}} gave other {what} on its second pass than on its first.",
    i = "After {.code f_reset}, it must give the same rows in the same order."
  )
}

# A raw page is one table, with the contents of its vectors in a file. The rest of it, which is small, stays in memory.

write_raw_page <- function(table, cache, machine) {
  table <- host_table(table)
  vectors <- table_vectors(table)
  kept_attributes <- function(column) {
    if (!inherits(column, "ts")) attributes(column)[names(attributes(column)) %in% c("levels", "class", "units")]
  }
  path <- tempfile("raw-", cache$path)
  list(
    kind = "cache file", path = path, offset = 0, checksum = from_core(core_write_vectors(path, vectors, machine)),
    lengths = as.double(lengths(vectors)), types = vapply(vectors, typeof, ""),
    attributes = if (is_frame(table)) lapply(vectors, kept_attributes),
    table = with_vectors(table, lapply(vectors, function(vector) NA))
  )
}

read_raw_page <- function(page, next_page, machine) {
  with_vectors(page$table, from_core(core_read_vectors(page, next_page$path, machine)))
}

sparse_vectors <- c("starts", "indices", "values")

table_vectors <- function(table) {
  if (is_sparse(table)) table$cells[sparse_vectors] else if (is_frame(table)) table$cells else list(table$cells)
}

with_vectors <- function(table, vectors) {
  if (is_sparse(table)) vectors <- replace(table$cells, sparse_vectors, vectors)
  replace(table, "cells", if (is.list(table$cells)) list(vectors) else vectors)
}

page_feed <- function(pages, machine) {
  done <- 0
  collect <- new_collector()
  next_part <- function() {
    if (done == length(pages)) return(NULL)
    done <<- done + 1
    collect(8 * sum(pages[[done]]$lengths))
    list(table = read_raw_page(pages[[done]], pages[done + 1][[1]], machine), is_last = done == length(pages))
  }
  list(reset = function() done <<- 0, next_part = next_part, can_change = FALSE)
}
