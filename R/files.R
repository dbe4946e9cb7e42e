# Reading and writing any file, with errors that name it.

check_file_name <- function(x, name) check_string(x, name, "a file's name")

check_file <- function(path) {
  if (dir.exists(path)) fail("{.file {path}} is a folder, not a file.", i = "{.fn list.files} names the files in it.")
  if (!file.exists(path)) fail("The file {.file {path}} does not exist.")
  path
}

# Evaluates `code`, which reads `path`, and puts the file's name to any error.
naming_file <- function(path, code) naming_source(file_label(path), code)

file_label <- function(path) cli::format_inline("{.file {path}}")

naming_source <- function(source, code) {
  tryCatch(code, error = function(fault) {
    is_in_lines <- inherits(fault, "histboost_error") && inherits(fault, "rlang_error")
    if (!is_in_lines) fail("Cannot read {source}.", x = "{conditionMessage(fault)}")
    fault$message <- c(paste0("Cannot read ", source, "."), x = unname(fault$message))
    stop(fault)
  })
}

# Writes the contents of vectors beside the file and then renames, so that the file is never seen half written.
replace_file <- function(path, chunks) {
  force(chunks) # or a warning in making them would be taken for a failed write
  target <- normalizePath(path, mustWork = FALSE) # a link stays one
  # A pipe or a device would itself be replaced.
  if (core_is_special_file(native_path(path))) return(writing_file(path, write_chunks(chunks, path)))
  draft <- tempfile(".histboost", dirname(target))
  on.exit(unlink(draft, expand = FALSE))
  writing_file(path, {
    mode <- file.mode(target)
    if (!is.na(mode) && file.create(draft)) Sys.chmod(draft, mode | "200", use_umask = FALSE)
    core_write_bytes(native_path(draft), chunks)
    file.rename(draft, target)
  })
}

native_path <- function(path) enc2native(path.expand(path))

read_bytes <- function(path, skipped = 0, count = file.size(path) - skipped) {
  from_core(core_read_bytes(native_path(path), skipped, count))
}

# R gives the cause of most faults, such as a full disk, in a warning, which an error may or may not follow.
writing_file <- function(path, code) {
  faults <- hold_warnings(tryCatch(code, error = function(fault) warning(conditionMessage(fault))))$warnings
  if (length(faults) > 0) fail("Cannot write {.file {path}}.", x = "{conditionMessage(faults[[1]])}")
}

# R copes with a pipe that is closed, or that must be waited for.
write_chunks <- function(chunks, path) {
  output <- file(path, "wb", raw = TRUE)
  tryCatch(for (chunk in chunks) writeBin(`attributes<-`(chunk, NULL), output), finally = close(output))
}

# A cache is a private folder that holds one matrix's pages. It, and each file in it, is an environment with a `path`
# that is removed when R collects the environment, or ends. Only the original does that, and only in the process that
# made it: a forked child or a restored copy merely reads.

new_cache <- function(prefix) {
  check_string(prefix, "cache_prefix", "a path")
  is_folder <- dir.exists(prefix)
  folder <- if (is_folder) prefix else dirname(prefix)
  if (!dir.exists(folder)) fail("The folder of {.arg cache_prefix}, {.file {folder}}, does not exist.")
  path <- tempfile(paste0(if (is_folder) "histboost" else basename(prefix), "-"), normalizePath(folder))
  if (!suppressWarnings(dir.create(path, mode = "0700"))) {
    fail("Cannot make a cache in {.file {folder}}: it is not writable.")
  }
  owned_path(path)
}

# A file holds on to the cache that it is `within`, which therefore outlives it.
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
