#' Make a matrix from batches
#'
#' These read an iterator, and never hold more than one of its batches. They all give the model that one table of all
#' the rows would, on the CPU and on a GPU. They differ in what they keep:
#'
#' | Function | Keeps | Where |
#' |---|---|---|
#' | `xgb.QuantileDMatrix.from_iterator()` | bins, about a byte a cell | in memory |
#' | `xgb.ExtMemQuantileDMatrix()` | bins | on disk |
#' | `xgb.ExtMemDMatrix()` | values, and bins made from them when needed | on disk |
#'
#' Only `xgb.ExtMemDMatrix()` can be trained with another `max_bin` or with `tree_method = "approx"`. Labels, weights
#' and margins always stay in memory.
#'
#' A cache is a private folder with checksummed files. It is removed when R collects the matrix, or ends. A forked child
#' or a copy from [saveRDS()] can use it until then, and does not remove it. While it trains on the CPU, a matrix on
#' disk needs room beside its cache for a second copy of its bins.
#'
#' @param data_iterator An iterator from [xgb.DataIter()].
#' @param cache_prefix A folder to make the cache in, or the start of the cache's path.
#' @param on_host Whether to keep the bins in memory after all. A GPU holds as many pages as it has room for, and the
#'   rest are pinned, so that they can be copied to it at full speed.
#' @inheritParams xgb.DMatrix
#' @return An object of class `xgb.DMatrix`, with the function's name as a further class.
#' @examples
#' paths <- file.path(tempdir(), c("first.csv", "second.csv"))
#' write.csv(mtcars[1:16, ], paths[[1]], row.names = FALSE)
#' write.csv(mtcars[17:32, ], paths[[2]], row.names = FALSE)
#'
#' on_disk <- xgb.ExtMemQuantileDMatrix(batches_from_files(paths, label = "mpg"))
#' in_memory <- xgb.QuantileDMatrix(mtcars[-1], label = mtcars$mpg)
#' identical(
#'   predict(xgb.train(list(), on_disk, 5), mtcars), predict(xgb.train(list(), in_memory, 5), mtcars)
#' )
#'
#' with_values <- xgb.ExtMemDMatrix(batches_from_files(paths, label = "mpg"))
#' model <- xgb.train(list(tree_method = "approx", max_bin = 16), with_values, 5)
#' @export
xgb.ExtMemDMatrix <- function(data_iterator, cache_prefix = tempdir(), missing = NA, nthread = NULL) {
  missing <- check_missing(missing)
  machine <- machine_for(check_parameter(nthread, "nthread"))
  cache <- new_cache(cache_prefix)
  read <- function(feed) cache_raw(feed, cache, machine)
  fields <- undo_on_error(with_iterator(data_iterator, "data_iterator", read), discard(cache))
  new_matrix(c(fields, list(missing = missing, cache = cache)), "xgb.ExtMemDMatrix")
}

cache_raw <- function(feed, cache, machine) {
  feed <- with_info(feed, "data_iterator")
  learner <- new_schema_learner("data_iterator")
  rows <- 0
  pages <- map_parts(feed, function(part) {
    table <- if (is_frame(part$table)) take_columns(part$table, seq_len(part$table$width)) else part$table
    learn_table(learner, table)
    as_batch(table, learner$schema, NA, "data_iterator") # only for its checks
    rows <<- check_row_count(rows + table$rows, "data_iterator")
    write_raw_page(table, cache, machine)
  })
  check_some_rows(rows, "data_iterator")
  list(
    rows = rows, schema = settle_levels(learner)$schema, raw_pages = pages, info = feed$info(),
    blanks = learner$is_blank
  )
}

#' @rdname xgb.ExtMemDMatrix
#' @export
xgb.ExtMemQuantileDMatrix <- function(data_iterator, cache_prefix = tempdir(), missing = NA, nthread = NULL, ref = NULL,
                                      max_bin = NULL, on_host = FALSE) {
  cache <- if (!check_flag(on_host, "on_host")) new_cache(cache_prefix)
  fields <- undo_on_error(bin_iterator(data_iterator, missing, nthread, ref, max_bin, cache), discard(cache))
  new_matrix(fields, c("xgb.QuantileDMatrix", "xgb.ExtMemQuantileDMatrix"))
}

#' @rdname xgb.ExtMemDMatrix
#' @export
xgb.QuantileDMatrix.from_iterator <- function(data_iterator, missing = NA, nthread = NULL, ref = NULL, max_bin = NULL) {
  new_matrix(bin_iterator(data_iterator, missing, nthread, ref, max_bin, NULL), "xgb.QuantileDMatrix")
}

bin_iterator <- function(iterator, missing, nthread, ref, max_bin, cache) {
  with_iterator(iterator, "data_iterator", function(feed) {
    feed <- with_info(feed, "data_iterator")
    fields <- bin_feed(feed, missing, nthread, ref, max_bin, "data_iterator", cache = cache)
    c(fields, list(info = feed$info()))
  })
}
