# A raw page is one table, with the contents of its vectors in a file. The rest of it, which is small, stays in memory.

write_raw_page <- function(table, cache, machine) {
  table <- host_table(table)
  vectors <- table_vectors(table)
  kept_attributes <- function(column) {
    if (!inherits(column, "ts")) attributes(column)[names(attributes(column)) %in% c("levels", "class", "units")]
  }
  path <- tempfile("raw-", cache$path)
  list(
    path = path, checksum = from_core(core_write_vectors(path, vectors, machine)),
    lengths = as.double(lengths(vectors)), is_double = vapply(vectors, is.double, NA),
    attributes = if (is_frame(table)) lapply(vectors, kept_attributes),
    table = with_vectors(table, lapply(vectors, function(vector) NA))
  )
}

read_raw_page <- function(page, next_page, machine) {
  vectors <- from_core(core_read_vectors(page, next_page$path, machine))
  for (j in which(lengths(page$attributes) > 0)) attributes(vectors[[j]]) <- page$attributes[[j]]
  with_vectors(page$table, vectors)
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
