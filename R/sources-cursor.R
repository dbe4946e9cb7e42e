# An iterator over something that is opened for each pass, and held no longer than the pass lasts:
#   open()          returns a cursor
#   fetch(cursor)   returns the next data frame, or NULL after the last
#   close(cursor)   releases it

cursor_batches <- function(open, fetch, close, label, noun) {
  release <- function(env) {
    cursor <- env$cursor
    env$cursor <- NULL
    if (!is.null(cursor)) close(cursor)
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
    env$cursor <- env$cursor %||% open()
    frame <- fetch(env$cursor)
    if (is.null(frame)) return(NULL)
    env$done <- env$done + 1L
    batch <- labelled_batch(frame, label, paste("batch", env$done, "of", noun))
    env$ended <- FALSE
    batch
  }
  xgb.DataIter(rlang::env(done = 0L, ended = FALSE), f_next = next_batch, f_reset = reset)
}
