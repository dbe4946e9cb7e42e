# A saved matrix is, with numbers little-endian:
#   8 bytes    saved_magic
#   4 bytes    the version of this layout, an integer
#   8 bytes    the length of the payload, a double
#   16 bytes   the payload's checksum, in hexadecimal digits
#   payload    R's serialisation of a list of the matrix's `class` and `state`

saved_magic <- c(as.raw(0x89), charToRaw("HBMATRX"))
saved_version <- 1L
saved_header_bytes <- 36

#' Save a matrix to a file
#'
#' Writes a matrix with its labels and schema, for [xgb.DMatrix()] or `predict()` to read from the file's name. A
#' quantile matrix comes back as one. The format is histboost's own, which XGBoost does not read. It has a version and
#' a checksum, so a damaged file is refused. As with [readRDS()], open only files from a source that you trust.
#'
#' If writing fails, any earlier file of that name is left whole.
#'
#' @param dmatrix A matrix that is held in the host's memory, not on disk or on the GPU.
#' @param fname The name of the file to write.
#' @return `TRUE`, invisibly.
#' @examples
#' file <- tempfile()
#' xgb.DMatrix.save(xgb.DMatrix(mtcars[-1], label = mtcars$mpg), file)
#' xgb.DMatrix(file)
#' unlink(file)
#' @export
xgb.DMatrix.save <- function(dmatrix, fname) {
  check_matrix(dmatrix, "dmatrix")
  check_file_name(fname, "fname")
  payload <- serialize(list(class = class(dmatrix), state = state_to_save(dmatrix)), NULL, version = 3)
  header <- c(
    saved_magic, writeBin(saved_version, raw(), endian = "little"),
    writeBin(as.double(length(payload)), raw(), endian = "little"), charToRaw(core_checksum(payload))
  )
  replace_file(fname, list(header, payload))
  invisible(TRUE)
}

state_to_save <- function(dmatrix) {
  state <- as.list(dmatrix$state, sorted = TRUE)
  if (!is.null(state[["cache"]])) {
    fail(
      "{.arg dmatrix} cannot be saved, since its pages are in a cache that is removed with it.",
      i = "Make it again from its iterator, or save one from {.fn xgb.QuantileDMatrix.from_iterator}."
    )
  }
  if (!is.null(state$table$device)) {
    fail("{.arg dmatrix} cannot be saved, since its data is on the GPU.", i = "Make it without {.fn to_gpu}.")
  }
  # Bins can be made again from a table.
  if (!is.null(state$table)) state$binned <- NULL
  state
}

# The file is known to start with saved_magic.
read_saved_matrix <- function(path) {
  present <- file.size(path) - saved_header_bytes
  if (present < 0) fail("It is cut short.")
  input <- file(path, "rb")
  on.exit(close(input))
  readBin(input, "raw", length(saved_magic))
  version <- readBin(input, "integer", endian = "little")
  if (isTRUE(version > saved_version)) fail("It was saved by a later version of histboost. Please upgrade.")
  stated <- readBin(input, "double", endian = "little")
  if (isTRUE(stated > present)) fail("It is cut short.")
  if (!identical(version, saved_version) || !identical(stated, present)) fail("It is damaged: its header is wrong.")
  checksum <- readBin(input, "raw", 16)
  payload <- readBin(input, "raw", present)
  if (!identical(charToRaw(core_checksum(payload)), checksum)) fail("It is damaged: its checksum does not match.")

  saved <- unserialize(payload)
  restored <- new_matrix(saved$state)
  class(restored) <- saved$class
  check_matrix(restored, "data")
}
