# Reading and writing any file, with errors that name it.

check_file_name <- function(x, name) {
  if (!rlang::is_string(x) || !nzchar(x)) fail("{.arg {name}} must be a file's name, not {describe(x)}.")
  x
}

check_file <- function(path) {
  if (dir.exists(path)) fail("{.file {path}} is a folder, not a file.", i = "{.fn list.files} names the files in it.")
  if (!file.exists(path)) fail("The file {.file {path}} does not exist.")
  path
}

# Evaluates `code`, which reads `path`, and puts the file's name to any error.
naming_file <- function(path, code) {
  force(path)
  naming_source(cli::format_inline("{.file {path}}"), code)
}

naming_source <- function(source, code) {
  tryCatch(code, error = function(fault) {
    if (inherits(fault, "histboost_error")) {
      fault$message <- c(paste0("Cannot read ", source, "."), x = unname(fault$message))
      stop(fault)
    }
    fail("Cannot read {source}.", x = "{conditionMessage(fault)}")
  })
}

# Writes beside the file and then renames, so that the file is never seen half written.
replace_file <- function(path, chunks) {
  draft <- tempfile(".histboost", dirname(path))
  on.exit(unlink(draft))
  # R gives the cause of most faults, such as a full disk, in a warning, which an error may or may not follow.
  as_warning <- function(fault) warning(conditionMessage(fault))
  faults <- hold_warnings(tryCatch(write_chunks(chunks, draft), error = as_warning))$warnings
  if (length(faults) == 0) faults <- hold_warnings(file.rename(draft, path))$warnings
  if (length(faults) > 0) fail("Cannot write {.file {path}}.", x = "{conditionMessage(faults[[1]])}")
}

write_chunks <- function(chunks, path) {
  output <- file(path, "wb")
  tryCatch(for (chunk in chunks) writeBin(chunk, output), finally = close(output))
  if (file.size(path) != sum(as.double(lengths(chunks)))) fail("It was cut short. The disk may be full.")
}
