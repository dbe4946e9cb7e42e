#' Give data in batches
#'
#' An iterator lets histboost read data that is too large to hold at once. Pass it to
#' [xgb.QuantileDMatrix.from_iterator()], [xgb.ExtMemQuantileDMatrix()], [xgb.ExtMemDMatrix()] or [predict()]. The model
#' is the very one that all the rows in a single table would give. For files, databases and Arrow data sets there are
#' ready iterators, such as [batches_from_files()].
#'
#' Batches may differ in size, container, column order and factor levels, and may be empty. A column may be all `NA` in
#' some of them. An iterator is read at most twice, and must give the same rows each time; that is checked. `f_reset` is
#' called before each pass and after the last, even when that ends in an error.
#'
#' @param env An environment for the iterator's own state.
#' @param f_next A function of `env` that returns the next `xgb.DataBatch()`, or `NULL` after the last.
#' @param f_reset A function of `env` that goes back to the first batch.
#' @param data A table, as [xgb.DMatrix()] takes it, or one from [to_gpu()].
#' @inheritParams xgb.DMatrix
#' @return An object of class `xgb.DataIter`, or of class `xgb.DataBatch`.
#' @examples
#' batches <- split(mtcars, rep(1:4, each = 8))
#' iterator <- xgb.DataIter(
#'   f_reset = function(env) env$done <- 0,
#'   f_next = function(env) {
#'     if (env$done == length(batches)) return(NULL)
#'     env$done <- env$done + 1
#'     xgb.DataBatch(batches[[env$done]][-1], label = batches[[env$done]]$mpg)
#'   }
#' )
#' model <- xgb.train(list(), xgb.QuantileDMatrix.from_iterator(iterator), 10)
#' head(predict(model, iterator))
#' @export
xgb.DataIter <- function(env = new.env(), f_next, f_reset) {
  check_argument(env, "env", is.environment(env), "an environment")
  check_argument(f_next, "f_next", is.function(f_next), "a function")
  check_argument(f_reset, "f_reset", is.function(f_reset), "a function")
  structure(list(env = env, f_next = f_next, f_reset = f_reset), class = "xgb.DataIter")
}

#' @rdname xgb.DataIter
#' @export
xgb.DataBatch <- function(data, label = NULL, weight = NULL, base_margin = NULL, feature_names = colnames(data),
                          feature_types = NULL, group = NULL, qid = NULL, label_lower_bound = NULL,
                          label_upper_bound = NULL, feature_weights = NULL) {
  force(data)
  structure(mget(names(formals(xgb.DataBatch))), class = "xgb.DataBatch")
}

# Calls read(feed) with the iterator's batches as a feed with info(), and leaves the iterator reset. `schema` is the one
# that they will be matched to, if that is known. info_of(batch, table) checks what a batch has besides its cells.
with_iterator <- function(iterator, arg, read, schema = NULL, info_of = read_info) {
  check_argument(iterator, arg, inherits(iterator, "xgb.DataIter"), "made by {.fn xgb.DataIter}")
  if (inherits(iterator$env, "histboost_files")) rlang::local_bindings(schema = schema, .env = iterator$env)
  collect <- new_collector()
  last_bytes <- 0
  count <- 0L
  origin <- NULL # of the batch in hand
  next_part <- function() {
    repeat {
      origin <<- NULL
      collect(last_bytes)
      batch <- iterator$f_next(iterator$env)
      if (is.null(batch)) return(NULL)
      if (!inherits(batch, "xgb.DataBatch")) {
        fail("{.arg f_next} must return an {.fn xgb.DataBatch}, or NULL after the last, not {describe(batch)}.")
      }
      count <<- count + 1L
      origin <<- attr(batch, "origin") %||% paste("batch", count)
      last_bytes <<- as.double(utils::object.size(batch$data))
      table <- as_table(batch$data, "data", batch$feature_names, batch$feature_types)
      if (table$rows > 0) return(list(table = table, info = info_of(batch, table)))
    }
  }
  reset <- function() {
    count <<- 0L
    iterator$f_reset(iterator$env)
  }
  feed <- with_info(list(reset = reset, next_part = next_part), arg)
  # A fault in resetting must not hide the one that ended the pass.
  result <- undo_on_error(in_source(function() origin, read(feed)), try(reset(), silent = TRUE))
  reset()
  result
}

# Evaluates `code`, and ends histboost's errors and warnings with the file or batch that origin() names, if any.
in_source <- function(origin, code) {
  add_origin <- function(condition) {
    if (!inherits(condition, c("rlang_error", "rlang_warning")) || is.null(origin())) return()
    condition$body <- c(condition$body, i = paste0("This is in ", origin(), "."))
    rlang::cnd_signal(condition)
    invokeRestart("muffleWarning")
  }
  withCallingHandlers(code, histboost_error = add_origin, histboost_warning = add_origin)
}

# Adds `info()` to a feed: its rows' labels and the like, joined together. A second pass is checked against them.
with_info <- function(feed, arg) {
  joiner <- NULL
  info <- NULL
  next_part <- function() {
    part <- feed$next_part()
    if (!is.null(part)) {
      joiner$add(part$info)
    } else if (is.null(info)) {
      info <<- joiner$finish()
    } else if (!identical(joiner$finish(), info)) {
      fail_changed(arg, "labels, weights or the like")
    }
    part
  }
  reset <- function() {
    joiner <<- new_info_joiner(arg)
    feed$reset()
  }
  list(reset = reset, next_part = next_part, can_change = TRUE, info = function() info)
}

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
  learner <- new_schema_learner("data_iterator")
  rows <- 0
  pages <- map_parts(feed, function(part) {
    table <- ready_table(part$table)
    learn_table(learner, table)
    as_batch(table, learner$schema, NA, "data_iterator", index = learner$index) # only for its checks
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
  schema <- if (!is.null(ref)) check_matrix(ref, "ref")$state$schema
  with_iterator(iterator, "data_iterator", schema = schema, function(feed) {
    fields <- bin_feed(feed, missing, nthread, ref, max_bin, "data_iterator", cache = cache)
    c(fields, list(info = feed$info()))
  })
}
