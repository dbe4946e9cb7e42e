# A cache is a private folder that holds one matrix's pages. It, and each file in it, is an environment with a `path`
# that is removed when R collects the environment, or ends. Only the original does that, and only in the process that
# made it: a forked child or a restored copy merely reads.

new_cache <- function(prefix) {
  if (!rlang::is_string(prefix) || !nzchar(prefix)) fail("{.arg cache_prefix} must be a path, not {describe(prefix)}.")
  is_folder <- dir.exists(prefix)
  folder <- if (is_folder) prefix else dirname(prefix)
  if (!dir.exists(folder)) fail("The folder of {.arg cache_prefix}, {.file {folder}}, does not exist.")
  path <- tempfile(paste0(if (is_folder) "histboost" else basename(prefix), "-"), normalizePath(folder))
  if (!suppressWarnings(dir.create(path, mode = "0700"))) {
    fail("Cannot make a cache in {.file {folder}}: it is not writable.")
  }
  owned_path(path)
}

# The file holds on to its cache, which therefore outlives it.
new_cache_file <- function(cache) owned_path(tempfile("pages-", cache$path), within = cache)

owned_path <- function(path, within = NULL) {
  owned <- list2env(list(path = path, process = Sys.getpid(), within = within), parent = emptyenv())
  reg.finalizer(owned, discard, onexit = TRUE)
  owned
}

discard <- function(owned) {
  if (identical(owned$process, Sys.getpid())) unlink(owned$path, recursive = TRUE, expand = FALSE)
}

check_cache <- function(state, arg) {
  if (!is.null(state$cache) && !dir.exists(state$cache$path)) {
    fail(
      "The cache of {.arg {arg}} is gone from {.file {state$cache$path}}.",
      i = "It lasts only as long as the matrix that first made it. Make the matrix again from its iterator."
    )
  }
  state
}
