# A table is a user's data in any container, described in one way and not copied:
#   cells   a list of columns, a matrix, or the arrays of a sparse matrix
#   rows, width
#   names   NULL if it has none
#   types   the user's `feature_types`, or NULL
#   device  for a table on a GPU, a `pointer` to it and the numbers of these `columns` in it; `cells` then only stand in
#   is_open TRUE if the table may have more columns, all zero, than it shows, as a LIBSVM file may

as_table <- function(data, arg, feature_names = colnames(data), feature_types = NULL) {
  table <- if (is.data.frame(data)) {
    cells <- spread_matrices(as.list(data))
    if (identical(feature_names, names(data))) feature_names <- names(cells)
    list(cells = cells, rows = nrow(data), width = length(cells))
  } else if (inherits(data, "histboost_gpu_table")) {
    data$table[c("cells", "rows", "width", "device")]
  } else if (is_number_matrix(data)) {
    list(cells = data, rows = nrow(data), width = ncol(data))
  } else if (isS4(data) && inherits(data, c("Matrix", "sparseVector"))) {
    sparse_table(data)
  } else {
    fail(
      "{.arg {arg}} must be a data frame, a numeric or logical matrix, or a sparse matrix or vector,
       not {describe(data)}.",
      i = if (is.numeric(data) && is.null(dim(data))) "For one row use {.code t(x)}; for one column, {.code cbind(x)}."
    )
  }
  check_width(table$width, arg)
  c(table, list(names = check_names(feature_names, table$width), types = check_types(feature_types, table$width)))
}

is_number_matrix <- function(x) is.matrix(x) && typeof(x) %in% c("double", "integer", "logical") && !is.factor(x)

# A matrix in a data frame, as from poly(), becomes columns that are named as as.matrix() would name them.
spread_matrices <- function(columns) {
  is_wide <- lengths(lapply(columns, attr, "dim")) == 2
  is_wide[is_wide] <- vapply(columns[is_wide], function(column) is.atomic(column) && ncol(column) > 1, NA)
  if (!any(is_wide)) return(columns)
  spread <- function(j) {
    if (!is_wide[[j]]) return(columns[j])
    matrix <- columns[[j]]
    if (is.null(names(columns)) || inherits(matrix, "Surv")) return(columns[j])
    parts <- lapply(seq_len(ncol(matrix)), function(k) unname(matrix[, k]))
    stats::setNames(parts, paste0(names(columns)[[j]], ".", colnames(matrix) %||% seq_along(parts)))
  }
  do.call(c, lapply(seq_along(columns), spread))
}

# A sparse vector is one row. Matrix's other classes are converted, which copies them.
sparse_table <- function(data) {
  lines <- function(by_row, starts, indices, values, size) {
    cells <- list(by_row = by_row, starts = starts, indices = indices, values = values)
    list(cells = `class<-`(cells, "sparse_lines"), rows = size[[1]], width = size[[2]])
  }
  if (inherits(data, "dgCMatrix")) return(lines(FALSE, data@p, data@i, data@x, data@Dim))
  if (inherits(data, "dgRMatrix")) return(lines(TRUE, data@p, data@j, data@x, data@Dim))
  if (inherits(data, "Matrix")) {
    return(sparse_table(Reduce(methods::as, c("dMatrix", "generalMatrix", "CsparseMatrix"), data)))
  }
  check_width(data@length, "data")
  values <- if (inherits(data, "nsparseVector")) rep(1, length(data@i)) else as.double(data@x)
  lines(TRUE, c(0L, length(values)), as.integer(data@i) - 1L, values, c(1L, as.integer(data@length)))
}

new_frame <- function(columns, rows, row_names = .set_row_names(rows)) {
  structure(columns, class = "data.frame", row.names = row_names)
}

is_sparse <- function(table) inherits(table$cells, "sparse_lines")

is_frame <- function(table) is.list(table$cells) && !is_sparse(table)

check_names <- function(names, width) {
  if (is.null(names)) return(NULL)
  is_one_each <- is.character(names) && length(names) == width
  check_argument(names, "feature_names", is_one_each, "{width} string{?s}, one for each column")
  c(enc2utf8(unname(names))) # a copy, since data.table renames in place
}

check_types <- function(types, width) {
  if (is.null(types)) return(NULL)
  if (!is.character(types) || length(types) != width || !all(types %in% c("c", "q", "float", "int", "i"))) {
    fail("{.arg feature_types} must be {.val c}, {.val q}, {.val int} or {.val i} for each of the {width} column{?s}.")
  }
  unname(types)
}

# What to call columns in messages.
column_labels <- function(x, columns = seq_len(x$width)) x$names[columns] %||% as.character(columns)

# Keeps some columns of a data frame, and readies them for the core. Other columns are never looked at.
take_columns <- function(table, columns) {
  table <- list(
    cells = table$cells[columns], rows = table$rows, width = length(columns), names = table$names[columns],
    types = table$types[columns], device = table$device
  )
  if (!is.null(table$device)) table$device$columns <- table$device$columns[columns]
  for (j in which(!are_plain_numbers(table$cells))) {
    table$cells[[j]] <- ready_column(table$cells[[j]], column_labels(table, j))
  }
  table
}

# Only primitives are called for each column, since there may be thousands of them and only one row.
are_plain_numbers <- function(columns) {
  is_plain <- lengths(lapply(columns, attributes), use.names = FALSE) == 0
  is_plain[is_plain] <- vapply(columns[is_plain], is.numeric, NA) | vapply(columns[is_plain], is.logical, NA)
  is_plain
}

# Any table, with all its columns ready for the core.
ready_table <- function(table) if (is_frame(table)) take_columns(table, seq_len(table$width)) else table

ready_column <- function(column, label) {
  if (prod(dim(column)[-1]) != 1 || is.data.frame(column)) {
    fail("Column {.var {label}} holds several columns.", i = "Give each a column of its own.")
  }
  column <- convert_class(column)
  if (is.character(column)) return(text_to_factor(column))
  need_methods_for(column)
  if (is_readable(column)) return(column)
  fail(
    "Column {.var {label}} is of class {.cls {class(column)}}, which histboost cannot read.",
    i = "Make it numeric, logical, a factor, text, a date or a time."
  )
}

is_text <- function(column) is.character(column) || is.factor(column)

labelled_classes <- c("haven_labelled", "labelled")

# Classes that say how numbers are arranged or printed, but not what they measure. Arrow's null type is the last.
wrapper_classes <- c(
  "table", "array", "zoo", "noquote", "impute", "pillar_num", "formattable", "roman", "hexmode", "octmode",
  "vctrs_unspecified"
)

# The classes whose values the core cannot read as they are, and how to convert each.
column_converters <- c(
  rlang::rep_named(labelled_classes, list(function(column) without_value_labels(column))),
  rlang::rep_named(wrapper_classes, list(function(column) without_wrapper(column))),
  # From data.table and lubridate.
  rlang::rep_named(c("ITime", "Duration", "Period"), list(function(column) .difftime(as.double(column), "secs"))),
  list(POSIXlt = function(column) as.POSIXct(column), difftime = function(column) `units<-`(column, "secs"))
)

convert_class <- function(column) {
  if (!inherits(column, names(column_converters))) return(column)
  for (class in names(column_converters)) if (inherits(column, class)) column <- column_converters[[class]](column)
  column
}

# zoo keeps the class of what it wraps in an attribute.
without_wrapper <- function(column) {
  classes <- attr(column, "oclass") %||% oldClass(column)
  if (any(classes %in% known_classes)) `oldClass<-`(column, setdiff(classes, wrapper_classes)) else c(unclass(column))
}

# A vector from haven or Hmisc counts as its values. SPSS's codes for kinds of missing value are missing.
without_value_labels <- function(column) {
  if (!inherits(column, labelled_classes)) return(column)
  codes <- attr(column, "na_values")
  range <- attr(column, "na_range")
  wrappers <- c(labelled_classes, "haven_labelled_spss", "vctrs_vctr", "numeric", typeof(column))
  oldClass(column) <- setdiff(oldClass(column), wrappers)
  if (!is.null(codes)) column[column %in% codes] <- NA
  if (!is.null(range)) column[which(column >= range[[1]] & column <= range[[2]])] <- NA
  column
}

known_classes <- c("factor", "Date", "POSIXct", "difftime", "integer64", "units")

# What is left of an object's classes without those that change nothing.
own_classes <- function(column) setdiff(oldClass(column), c("AsIs", "ts", "numeric", "double", "integer", "logical"))

is_readable <- function(column) {
  typeof(column) %in% c("double", "integer", "logical") &&
    (inherits(column, known_classes) || length(own_classes(column)) == 0 || holds_its_values(column))
}

# An unknown class is read if R counts it as numeric, if it stores the numbers that it stands for, and if it has no
# attribute that could change their meaning, such as an origin or a scale.
holds_its_values <- function(column) {
  harmless <- c("class", "names", "dim", "dimnames", "label", "comment", "format", "digits", "units")
  stored <- as.double(unclass(column))
  !isS4(column) && is_number_like(column) && all(names(attributes(column)) %in% harmless) &&
    identical(tryCatch(as.double(column), error = function(fault) stored), stored)
}

# What a classed column of numbers is measured in, or NA. An unknown class may be a unit too, and is given as <name>.
unit_of <- function(column) {
  classes <- setdiff(own_classes(column), "integer64")
  if (length(classes) == 0) return(NA_character_)
  unit <- unclass(attr(column, "units"))
  if (rlang::is_string(unit)) return(unit)
  if (!is.list(unit)) return(paste0("<", classes[[1]], ">"))
  above <- if (length(unit$numerator) > 0) paste(unit$numerator, collapse = "*") else "1"
  paste(c(above, unit$denominator), collapse = "/")
}

# The levels sort the same way in every locale.
text_to_factor <- function(text) {
  text <- enc2utf8(as.vector(text))
  levels <- sort(unique(text), method = "radix")
  structure(match(text, levels), levels = levels, class = "factor")
}
