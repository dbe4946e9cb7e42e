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
  if (!is.environment(env)) fail("{.arg env} must be an environment, not {describe(env)}.")
  if (!is.function(f_next)) fail("{.arg f_next} must be a function, not {describe(f_next)}.")
  if (!is.function(f_reset)) fail("{.arg f_reset} must be a function, not {describe(f_reset)}.")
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

# Calls read(feed) with the iterator's batches as a feed, and leaves the iterator reset.
with_iterator <- function(iterator, arg, read) {
  if (!inherits(iterator, "xgb.DataIter")) {
    fail("{.arg {arg}} must be made by {.fn xgb.DataIter}, not {describe(iterator)}.")
  }
  collect <- new_collector()
  last_bytes <- 0
  next_part <- function() {
    repeat {
      collect(last_bytes)
      batch <- iterator$f_next(iterator$env)
      if (is.null(batch)) return(NULL)
      if (!inherits(batch, "xgb.DataBatch")) {
        fail("{.arg f_next} must return an {.fn xgb.DataBatch}, or NULL after the last, not {describe(batch)}.")
      }
      last_bytes <<- as.double(utils::object.size(batch$data))
      table <- as_table(batch$data, "data", batch$feature_names, batch$feature_types)
      if (table$rows > 0) return(list(table = table, info = read_info(batch, table)))
    }
  }
  reset <- function() iterator$f_reset(iterator$env)
  feed <- list(reset = reset, next_part = next_part, can_change = TRUE)
  # A fault in resetting must not hide the one that ended the pass.
  result <- undo_on_error(read(feed), try(reset(), silent = TRUE))
  reset()
  result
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
  list(reset = reset, next_part = next_part, can_change = feed$can_change, info = function() info)
}
