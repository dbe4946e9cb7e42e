# What is known of a table besides its cells: a list of double vectors and matrices, without the fields not given.
# Always read it with `[[`, since `$label` would match `label_lower_bound`.

row_fields <- c("label", "weight", "base_margin", "label_lower_bound", "label_upper_bound")
info_fields <- c(row_fields, "group", "qid", "feature_weights")

# Checks the fields among `given` against a table's shape. Queries come back as the sizes of a `group`, with the `ids`
# that `qid` gave them.
read_info <- function(given, shape) {
  given <- drop_nulls(given[among(info_fields, names(given))])
  if (all(c("group", "qid") %in% names(given))) fail("Give {.arg group} or {.arg qid}, not both.")
  info <- list()
  if (!is.null(given[["qid"]])) info$group <- groups_of(check_row_field(given[["qid"]], "qid", shape$rows))
  if (!is.null(given[["group"]])) info$group <- check_group(given[["group"]], shape$rows)
  for (field in among(row_fields, names(given))) {
    is_by_group <- field == "weight" && length(info[["group"]]) > 0 && length(given[[field]]) == length(info$group)
    info[[field]] <- check_row_field(given[[field]], field, if (is_by_group) length(info$group) else shape$rows)
  }
  info$feature_weights <- read_feature_weights(given[["feature_weights"]], shape)
  info
}

# They are named for their columns until align_feature_weights() puts them in the order of a schema.
read_feature_weights <- function(weights, shape) {
  if (is.null(weights)) return(NULL)
  values <- check_row_field(weights, "feature_weights", shape$width, "column")
  stats::setNames(values, names(weights) %||% shape$names)
}

align_feature_weights <- function(weights, schema, names = base::names(weights)) {
  if (is.null(weights)) return(NULL)
  unname(weights[match_columns(list(names = names, width = length(weights)), schema, "feature_weights")])
}

# A matrix with groups may have a weight for each group, in place of each row.
with_row_weights <- function(info, rows) {
  is_by_group <- length(info[["weight"]]) == length(info[["group"]]) && !length(info[["weight"]]) %in% c(0, rows)
  if (is_by_group) info$weight <- rep(info[["weight"]], info[["group"]])
  info
}

check_row_field <- function(values, field, count, unit = "row") {
  values <- read_row_field(values, field, count, unit)
  most <- if (endsWith(field, "_bound")) Inf else .Machine$double.xmax
  least <- if (field %in% c("weight", "weights", "feature_weights", "group")) 0 else -most
  bad <- core_first_outside(values, least, most)
  if (bad == 0) return(values)
  wanted <- if (least == 0) "finite and not negative" else if (most == Inf) "given" else "finite"
  fail(paste0("{.arg {field}} must be ", wanted, ", but ", describe_cell(values, bad, count, unit), "."))
}

# One of some `values` that have `count` rows.
describe_cell <- function(values, place, count, unit = "row") {
  sprintf("%s %d has %s", unit, (place - 1) %% count + 1, values[[place]])
}

# Checks only the type and the shape. That is enough for the offsets of a prediction, which may be missing or infinite.
read_row_field <- function(values, field, count, unit = "row") {
  if (is.data.frame(values)) values <- do.call(cbind, lapply(values, read_row_field, field, count, unit))
  need_methods_for(values)
  check_argument(
    values, field, is_number_like(values), "numeric",
    i = if (is.factor(values)) "To number the levels from 0, use {.code as.integer(x) - 1}."
  )
  columns <- count_field_columns(values, field, count, unit)
  # Always a copy, since data.table can reorder a column in place, under a matrix that has borrowed it.
  values <- as.double(values) + 0
  if (columns > 1) dim(values) <- c(count, columns)
  values
}

# XGBoost also takes the base margins of several outputs as one long vector, by row, which is too easy to misread.
count_field_columns <- function(values, field, count, unit) {
  most <- if (field %in% c("label", "y", "base_margin", "offset")) Inf else 1
  if (!all(NROW(values) == count, length(dim(values)) <= 2, NCOL(values) >= 1, NCOL(values) <= most)) {
    fail("{.arg {field}} must have a value for each of the {as.integer(count)} {unit}s,
          but it {describe_size(values)}.")
  }
  check_width(NCOL(values), field, most_outputs)
  NCOL(values)
}

describe_size <- function(x) if (is.array(x)) paste("is", paste(dim(x), collapse = " x ")) else paste("has", length(x))

check_group <- function(sizes, rows) {
  sizes <- check_row_field(sizes, "group", NROW(sizes), "group")
  if (any(sizes != round(sizes)) || sum(sizes) != rows) {
    fail("{.arg group} must be whole numbers that add up to the {as.integer(rows)} rows, not to {sum(sizes)}.")
  }
  sizes
}

# The size of each query, given the `ids` of some rows, or of some stretches of rows that have these `ends`.
groups_of <- function(ids, ends = seq_along(ids)) {
  runs <- rle(ids)
  again <- anyDuplicated(runs$values)
  if (again > 0) fail("The rows of each {.arg qid} must be together, but those of {runs$values[[again]]} are not.")
  structure(diff(c(0, ends[cumsum(runs$lengths)])), ids = runs$values)
}

take_info_rows <- function(info, rows) {
  fields <- intersect(c(row_fields, "strata", "entries", "subjects", "units", "learning_weight"), names(info))
  for (field in fields) info[[field]] <- take_rows(info[[field]], rows)
  info
}

take_rows <- function(x, rows) {
  need_methods_for(x)
  if (is.null(dim(x))) x[rows] else x[rows, , drop = FALSE]
}

# Without bit64 loaded, as after readRDS(), R takes an integer64's bits for a double's.
need_methods_for <- function(x) if (inherits(x, "integer64")) rlang::check_installed("bit64")

# Joins the info of consecutive batches.
new_info_joiner <- function(arg) {
  parts <- list()
  feature_weights <- NULL

  add <- function(info) {
    feature_weights <<- join_feature_weights(feature_weights, info[["feature_weights"]], arg)
    info$feature_weights <- NULL
    parts[[length(parts) + 1]] <<- info
    shapes <- lapply(parts[c(1, length(parts))], function(part) vapply(part, NCOL, 0L))
    if (!identical(shapes[[1]], shapes[[2]])) {
      fail("Batch {length(parts)} of {.arg {arg}} has {describe_fields(shapes[[2]])},
            but the first has {describe_fields(shapes[[1]])}.")
    }
  }

  finish <- function() {
    join <- function(field) {
      values <- lapply(parts, `[[`, field)
      if (field == "group") join_groups(values) else do.call(if (is.matrix(values[[1]])) rbind else c, values)
    }
    info <- lapply(rlang::set_names(as.character(names(parts[1][[1]]))), join)
    parts <<- list()
    info$feature_weights <- feature_weights
    info
  }

  list(add = add, finish = finish)
}

join_feature_weights <- function(known, given, arg) {
  by_name <- function(weights) weights[order(names(weights) %||% seq_along(weights))]
  if (!is.null(known) && !is.null(given) && !identical(by_name(known), by_name(given))) {
    fail("The batches of {.arg {arg}} give different {.arg feature_weights}.")
  }
  known %||% given
}

describe_fields <- function(columns) {
  if (length(columns) == 0) return("no labels or the like")
  toString(paste0(names(columns), ifelse(columns > 1, paste0(" (", columns, " columns)"), "")))
}

# A query may run on from one batch into the next.
join_groups <- function(groups) {
  sizes <- unlist(groups)
  ids <- unlist(lapply(groups, attr, "ids"))
  if (length(ids) == length(sizes)) groups_of(ids, cumsum(sizes)) else sizes
}
