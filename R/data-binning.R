# From a source of batches to bins: a list of `max_bin`, `cuts`, `rows`, and where the pages are.

default_max_bin <- 256

# Two passes: one for the cuts, unless `like` is a binned matrix that lends its own, and one for the pages.
# With a `cache`, the pages go to a file in it.
bin_source <- function(source, machine, arg, max_bin = like$max_bin, like = NULL, rows = NULL, cache = NULL) {
  source <- with_progress(source, rows, passes = if (is.null(like)) 2 else 1)
  cuts <- like$cuts %||% from_core(core_find_cuts(source, max_bin, machine))
  if (!is.null(like) && is.null(rows)) from_core(core_skim(source, machine))
  rows <- rows %||% source$rows()
  if (is.null(like)) check_some_rows(rows, arg)
  c(list(max_bin = max_bin, cuts = cuts, rows = as.double(rows)), write_pages(cache, function(path) {
    from_core(core_bin(source, rows, cuts, path, machine))
  }))
}

# A source that moves a progress bar, which ends with `env`. The core reports nothing from inside a batch, so a large
# one brings the bar up before it is read.
with_progress <- function(source, rows, passes, env = parent.frame()) {
  advance <- if (global_config$verbosity > 0) new_progress_bar("Binning", passes * (rows %||% NA), env)
  if (is.null(advance)) return(source)
  next_batch <- source$next_batch
  in_hand <- 0
  source$next_batch <- function() {
    batch <- next_batch()
    advance(in_hand, force = prod(batch$rows, batch$width) > 1e8)
    in_hand <<- batch$rows %||% 0
    batch
  }
  source
}

# Has write(path) make pages, in memory if the path is NULL.
write_pages <- function(cache, write) {
  if (is.null(cache)) return(write(NULL))
  file <- owned_path(tempfile("pages-", cache$path), within = cache)
  c(undo_on_error(write(file$path), discard(file)), list(file = file))
}

bin_raw <- function(dataset, max_bin, machine, arg) {
  check_level_counts(dataset$schema)
  if (length(dataset$hidden) > 0) { # see hide_columns()
    dataset <- rlang::env_clone(dataset)
    dataset$table$cells[dataset$hidden] <- list(rep(NA, dataset$rows))
  }
  source <- new_source(raw_feed(dataset, machine), dataset$schema, dataset$missing, arg)
  bin_source(source, machine, arg, max_bin, rows = dataset$rows, cache = dataset$cache)
}

# A matrix's own bins, for training. NULL for `max_bin` asks for no number in particular.
own_bins <- function(state, max_bin, machine, arg) {
  check_cache(state, arg)
  if (has_raw_values(state)) {
    max_bin <- max_bin %||% default_max_bin
    # A restored copy's pages are gone once the original has been binned again.
    if (!identical(state$binned$max_bin, max_bin) || !all(file.exists(as.character(state$binned$path)))) {
      state$binned <- bin_raw(state, max_bin, machine, arg)
    }
  } else if (!is.null(max_bin) && max_bin != state$binned$max_bin) {
    fail(
      "{.arg max_bin} is {max_bin}, but {.arg {arg}} was binned with {state$binned$max_bin}.",
      i = "Make it with the same {.arg max_bin}, or with {.fn xgb.DMatrix} or {.fn xgb.ExtMemDMatrix}, which keep the
           values and can bin them again."
    )
  }
  state$binned
}

# The fields of a matrix that keeps only the bins of a feed.
bin_feed <- function(feed, missing, nthread, ref, max_bin, arg, cache = NULL) {
  machine <- joint_machine(machine_for(check_parameter(nthread, "nthread")))
  max_bin <- check_parameter(max_bin, "max_bin")
  missing <- check_missing(missing)
  like <- NULL
  if (is.null(ref)) {
    max_bin <- max_bin %||% default_max_bin
    feed <- joint_feed(feed, list(max_bin = max_bin, missing = missing), arg)
  } else {
    ref <- joint_matrix(check_matrix(ref, "ref")$state, "ref")
    like <- own_bins(ref, max_bin %||% ref$binned$max_bin, machine, "ref")
    feed$schema <- ref$schema
    missing <- missing_for(ref, missing)
  }
  source <- new_source(feed, feed$schema, missing, arg)
  binned <- bin_source(source, machine, arg, like$max_bin %||% max_bin, like, feed$rows, cache)
  settled <- if (is.null(feed$schema)) settle_levels(source$learner, binned$cuts) else list(schema = feed$schema)
  binned$cuts <- settled$cuts %||% binned$cuts
  fields <- list(rows = binned$rows, schema = settled$schema, missing = missing, binned = binned, cache = cache)
  c(fields, if (source$has_sparse()) list(from_sparse = TRUE))
}
