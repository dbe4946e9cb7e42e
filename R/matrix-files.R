# The files that xgb.DMatrix() and predict() take in place of data, named as in XGBoost: path?option=value&option=value

# Returns a matrix that xgb.DMatrix.save() wrote, or a list of `data` and any of `label`, `weight` and `qid`.
# A CSV file is read by the kinds of `schema`, if there is one.
read_matrix_file <- function(uri, silent, schema = NULL) {
  local_decimal_point()
  silent <- check_flag(silent, "silent")
  uri <- parse_uri(uri)
  path <- check_file(uri$path)
  format <- file_format(path, uri$options$format)
  options <- check_file_options(uri$options, format)
  loaded <- switch(format,
    saved = naming_file(path, read_saved_matrix(path)),
    libsvm = naming_file(path, read_libsvm(path, options)),
    csv = read_csv(path, options, schema)
  )
  if (!silent && is_first_rank()) report_reading(if (format == "saved") loaded else loaded$data, path)
  loaded
}

# Without cli, which would take longer than reading most files does.
report_reading <- function(data, path) {
  count <- function(size, noun) sprintf("%.0f %s%s", size, noun, if (size == 1) "" else "s")
  message(sprintf("Read %s and %s from '%s'.", count(nrow(data), "row"), count(ncol(data), "column"), path))
}

parse_uri <- function(uri) {
  if (!rlang::is_string(uri)) fail("A file must be named by one string, not {describe(uri)}.")
  if (file.exists(uri) || !grepl("?", uri, fixed = TRUE)) return(list(path = uri, options = list()))
  query <- sub(".*[?]", "", uri)
  if (grepl("[^=]#", query)) {
    fail("A cache cannot be asked for with {.code #}.", i = "Give {.fn batches_from_files} to {.fn xgb.ExtMemDMatrix}.")
  }
  pairs <- strsplit(query, "&", fixed = TRUE)[[1]]
  names <- sub("=.*", "", pairs)
  if (!all(grepl("^[^=]+=.", pairs)) || anyDuplicated(names) > 0) {
    fail("The options of {.val {uri}} must be given once each, as in {.code ?format=csv&label_column=0}.")
  }
  list(path = sub("[?][^?]*$", "", uri), options = as.list(rlang::set_names(sub("^[^=]+=", "", pairs), names)))
}

file_format <- function(path, stated) {
  start <- naming_file(path, readBin(path, "raw", length(saved_magic)))
  if (identical(start, saved_magic)) return("saved")
  if (identical(start[1:4], as.raw(c(0x01, 0xab, 0xff, 0xff)))) {
    fail(
      "{.file {path}} is in XGBoost's binary matrix format, which histboost does not read.",
      i = "Make it again from its data, which XGBoost's {.fn xgb.get.DMatrix.data} and {.fn getinfo} recover."
    )
  }
  if (!is.null(stated)) return(check_choice(stated, "format", c("libsvm", "csv")))
  if (grepl("[.](lib)?svm$", path, ignore.case = TRUE)) return("libsvm")
  if (grepl("[.]csv([.](gz|bz2|xz))?$", path, ignore.case = TRUE)) return("csv")
  fail(
    "The format of {.file {path}} is not stated, and it does not start as a file from {.fn xgb.DMatrix.save} does.",
    i = "For text, add {.code ?format=libsvm} or {.code ?format=csv&label_column=0} to the path."
  )
}

check_file_options <- function(options, format) {
  known <- c("format", switch(format, libsvm = "indexing_mode", csv = c("label_column", "weight_column", "delimiter")))
  unknown <- setdiff(names(options), known)
  if (length(unknown) > 0) fail("Unknown option{?s}: {.arg {unknown}}.", i = "This format takes {.arg {known}}.")
  for (name in setdiff(names(options), c("format", "delimiter"))) {
    value <- utils::type.convert(options[[name]], as.is = TRUE)
    options[[name]] <- check_number(value, name, from = -1, whole = TRUE)
  }
  check_argument(options$delimiter, "delimiter", all(nchar(options$delimiter, "bytes") == 1), "one character")
  options
}

read_libsvm <- function(path, options) {
  rlang::check_installed("Matrix")
  rows <- from_core(core_parse_libsvm(read_bytes(path), options$indexing_mode %||% 0))
  if (length(rows$label) == 0) fail("It has no rows.")
  size <- c(length(rows$label), rows$width)
  data <- methods::new("dgRMatrix", p = rows$starts, j = rows$columns, x = rows$values, Dim = size)
  c(list(data = data), Filter(length, rows[c("label", "weight", "qid")]))
}

read_csv <- function(path, options, schema) {
  # In XGBoost's options, columns count from 0 and -1 is none.
  columns <- c(label = options$label_column %||% -1, weight = options$weight_column %||% -1) + 1
  columns <- columns[columns > 0]
  wanted <- list(schema = schema, fields = columns)
  frame <- new_file_reader(path, read_delimited, wanted, delimiter = options$delimiter)(1)
  if (any(columns > length(frame))) {
    fail("{.file {path}} has {length(frame)} column{?s}, which count from 0, so it has no column {max(columns) - 1}.")
  }
  if (anyDuplicated(columns) > 0) fail("{.arg label_column} and {.arg weight_column} must differ.")
  if (length(columns) > 0) frame <- drop_empty_rows(frame)

  delayedAssign("origin", file_label(path)) # for errors alone
  fields <- Map(function(j, field) field_values(frame[[j]], field, names(frame)[[j]], origin), columns, names(columns))
  data <- list2DF(as.list(frame)[!seq_along(frame) %in% columns], nrow(frame))
  # The names that fread() makes up count the label's column too, so they would not match a file without one.
  if (has_made_up_names(names(frame))) names(data) <- NULL
  c(list(data = data), fields)
}

# A saved matrix is, with numbers little-endian:
#   8 bytes    saved_magic
#   4 bytes    the version of this layout, an integer
#   8 bytes    the length of the payload, a double
#   16 bytes   the payload's checksum, in hexadecimal digits
#   payload    R's serialisation of a list of the matrix's `class` and `state`, and of what describes its `vectors`
#   the rest   the contents of the state's long vectors, which R would take several times as long to serialise
# Version 1 has them all in the payload.

saved_magic <- c(as.raw(0x89), charToRaw("HBMATRX"))
saved_version <- 2L
saved_header_bytes <- 36
bytes_by_type <- c(double = 8, integer = 4, logical = 4, raw = 1)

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
  parts <- set_vectors_aside(state_to_save(dmatrix))
  saved <- list(class = class(dmatrix), state = parts$rest, vectors = describe_vectors(parts$vectors))
  payload <- serialize(saved, NULL, version = 3)
  header <- c(
    saved_magic, writeBin(saved_version, raw(), endian = "little"),
    writeBin(as.double(length(payload)), raw(), endian = "little"), charToRaw(core_checksum(payload))
  )
  replace_file(fname, c(list(header, payload), parts$vectors))
  invisible(TRUE)
}

state_to_save <- function(dmatrix) {
  dataset <- as.list(dmatrix$state, sorted = TRUE)
  if (!is.null(dataset[["cache"]])) {
    fail(
      "{.arg dmatrix} cannot be saved, since its pages are in a cache that is removed with it.",
      i = "Make it again from its iterator, or save one from {.fn xgb.QuantileDMatrix.from_iterator}."
    )
  }
  if (!is.null(dataset$table$device)) {
    fail("{.arg dmatrix} cannot be saved, since its data is on the GPU.", i = "Make it without {.fn to_gpu}.")
  }
  # Bins can be made again from a table.
  if (!is.null(dataset$table)) dataset$binned <- NULL
  dataset
}

# Takes the long vectors out of a nested list. Each leaves a stub.
set_vectors_aside <- function(fields) {
  vectors <- list()
  rest <- rapply(fields, how = "replace", function(field) {
    if (!typeof(field) %in% names(bytes_by_type) || isS4(field) || length(unclass(field)) < 256) return(field)
    vectors[[length(vectors) + 1]] <<- field
    structure(logical(), class = "histboost_stub")
  })
  list(rest = rest, vectors = vectors)
}

describe_vectors <- function(vectors) {
  if (length(vectors) == 0) return(NULL)
  list(
    types = vapply(vectors, typeof, ""), lengths = vapply(vectors, function(vector) length(unclass(vector)), 0),
    attributes = lapply(vectors, attributes), endian = .Platform$endian,
    checksum = from_core(core_checksum_vectors(vectors, machine_for(1)))
  )
}

# `described` is from describe_vectors(), and they start at `offset` in the file.
restore_vectors <- function(rest, described, path, offset) {
  if (described$endian != .Platform$endian) fail("It was saved on a machine with another byte order.")
  from <- c(described, list(kind = "file", path = native_path(path), offset = offset))
  vectors <- from_core(core_read_vectors(from, NULL, machine_for(1)))
  done <- 0
  rapply(rest, function(stub) vectors[[done <<- done + 1]], classes = "histboost_stub", how = "replace")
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
  if (!isTRUE(version >= 1 && stated >= 0 && stated %% 1 == 0)) fail("It is damaged: its header is wrong.")
  checksum <- readBin(input, "raw", 16)
  payload <- read_bytes(path, saved_header_bytes, stated)
  if (!identical(charToRaw(core_checksum(payload)), checksum)) fail("It is damaged: its checksum does not match.")

  saved <- unserialize(payload)
  expected <- stated + sum(saved$vectors$lengths * bytes_by_type[saved$vectors$types])
  if (present != expected) fail(if (present < expected) "It is cut short." else "It is damaged: it is too long.")
  state <- saved$state
  if (!is.null(saved$vectors)) state <- restore_vectors(state, saved$vectors, path, saved_header_bytes + stated)
  check_matrix(structure(new_matrix(state), class = saved$class), "data")
}
