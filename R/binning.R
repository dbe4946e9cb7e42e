# From batches to bins. A source is a list of functions that the core calls:
#   reset()        goes back to the first batch
#   next_batch()   returns a batch with its `features` and whether it is known to be the `last`, or NULL after the last

table_source <- function(table, schema, missing, arg) {
  batch <- c(as_batch(table, schema, missing, arg), list(features = core_features(schema), last = TRUE))
  pending <- TRUE
  next_batch <- function() {
    on.exit(pending <<- FALSE)
    if (pending) batch
  }
  list(reset = function() pending <<- TRUE, next_batch = next_batch)
}

# Bins a table with the cuts of `like`, another binned matrix, or failing that with its own.
bin_table <- function(table, schema, missing, machine, max_bin = like$max_bin, like = NULL, arg = "data") {
  source <- table_source(table, schema, missing, arg)
  if (is.null(like) && table$rows == 0) fail("{.arg {arg}} has no rows.")
  cuts <- like$cuts %||% from_core(core_find_cuts(source, max_bin, machine))
  list(max_bin = max_bin, cuts = cuts, rows = table$rows, blocks = from_core(core_bin(source, table$rows, cuts, machine)))
}

# A matrix's own bins, for training. NULL for `max_bin` asks for no number in particular.
own_bins <- function(matrix, max_bin, machine, arg) {
  state <- matrix$state
  if (!is.null(state$table)) {
    max_bin <- max_bin %||% default_max_bin
    if (!identical(state$binned$max_bin, max_bin)) {
      state$binned <- bin_table(state$table, state$schema, state$missing, machine, max_bin, arg = arg)
    }
  } else if (!is.null(max_bin) && max_bin != state$binned$max_bin) {
    fail(
      "{.arg max_bin} is {max_bin}, but {.arg {arg}} was binned with {state$binned$max_bin}.",
      i = "Give {.fn xgb.QuantileDMatrix} the same {.arg max_bin}, or use {.fn xgb.DMatrix}, which can be binned again."
    )
  }
  state$binned
}

default_max_bin <- 256
