# The files that xgb.DMatrix() and predict() take in place of data, named as in XGBoost: path?option=value&option=value

# Returns a matrix that xgb.DMatrix.save() wrote, or a list of `data` and any of `label`, `weight` and `qid`.
read_matrix_file <- function(uri, silent) {
  silent <- check_flag(silent, "silent")
  uri <- parse_uri(uri)
  path <- check_file(uri$path)
  format <- file_format(path, uri$options$format)
  options <- check_file_options(uri$options, format)
  loaded <- switch(format,
    saved = naming_file(path, read_saved_matrix(path)),
    libsvm = naming_file(path, read_libsvm(path, options)),
    csv = read_csv(path, options)
  )
  if (!silent && is_first_rank()) report_reading(if (format == "saved") loaded else loaded$data, path)
  loaded
}

report_reading <- function(data, path) {
  cli::cli_inform("Read {nrow(data)} row{?s} and {ncol(data)} column{?s} from {.file {path}}.")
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
  if (grepl("[.]csv$", path, ignore.case = TRUE)) return("csv")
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
  if (any(nchar(options$delimiter, "bytes") != 1)) {
    fail("{.arg delimiter} must be one character, not {describe(options$delimiter)}.")
  }
  options
}

read_libsvm <- function(path, options) {
  rlang::check_installed("Matrix")
  rows <- from_core(core_parse_libsvm(readBin(path, "raw", file.size(path)), options$indexing_mode %||% 0))
  if (length(rows$label) == 0) fail("It has no rows.")
  size <- c(length(rows$label), rows$width)
  data <- methods::new("dgRMatrix", p = rows$starts, j = rows$columns, x = rows$values, Dim = size)
  c(list(data = data), Filter(length, rows[c("label", "weight", "qid")]))
}

read_csv <- function(path, options) {
  frame <- read_frame(path, read_delimited, delimiter = options$delimiter)
  # In XGBoost's options, columns count from 0 and -1 is none.
  columns <- c(label = options$label_column %||% -1, weight = options$weight_column %||% -1) + 1
  columns <- columns[columns > 0]
  if (any(columns > length(frame))) {
    fail("{.file {path}} has {length(frame)} column{?s}, which count from 0, so it has no column {max(columns) - 1}.")
  }
  if (anyDuplicated(columns) > 0) fail("{.arg label_column} and {.arg weight_column} must differ.")
  if (length(columns) > 0) frame <- drop_empty_rows(frame)

  delayedAssign("origin", cli::format_inline("{.file {path}}")) # for errors alone
  fields <- Map(function(j, field) field_values(frame[[j]], field, names(frame)[[j]], origin), columns, names(columns))
  data <- list2DF(as.list(frame)[!seq_along(frame) %in% columns], nrow(frame))
  # The names that fread() makes up count the label's column too, so they would not match a file without one.
  if (identical(names(frame), paste0("V", seq_along(frame)))) names(data) <- NULL
  c(list(data = data), fields)
}
