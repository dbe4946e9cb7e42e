# How the ranks' shares of the data come to be read as one. Each joint_ function is called by all the ranks together,
# and in one process returns what it was given, so the code that calls them need not know of ranks.

splits_columns <- function(state) mpi_size() > 1 && isTRUE(state$splits_columns)

# A machine whose work is shared with the other ranks, in the way that a matrix is.
joint_machine <- function(machine, state = NULL) {
  if (mpi_size() > 1) machine[[if (splits_columns(state)) "across_columns" else "across_rows"]] <- ranks$session
  machine
}

# One rank's share may be empty.
check_some_rows <- function(rows, arg) if (rows == 0 && mpi_size() == 1) fail("{.arg {arg}} has no rows.")

# A feed that is to be binned with the others. It has their `schema`, and its number of `rows`, which takes a pass.
joint_feed <- function(feed, settings, arg) {
  if (mpi_size() == 1) return(feed)
  learner <- new_schema_learner(arg)
  rows <- sum(unlist(map_parts(feed, function(part) {
    if (part$table$rows > 0) learn_table(learner, part$table)
    as.double(part$table$rows)
  })))
  survey <- list(rows = rows, schema = settle_levels(learner)$schema, blanks = learner$is_blank)
  if (rows == 0) feed <- page_feed(list())
  replace(feed, c("schema", "rows"), list(join_surveys(survey, settings, arg), rows))
}

# A matrix of up to `most` of all the ranks' rows, which is the same on each. Its attribute `rows` has their numbers.
joint_sample <- function(matrix, most) {
  counts <- unlist(gather("counting rows to sample", nrow(matrix)))
  rows <- draw_rows(seq_len(sum(counts)), most)
  own <- matrix[intersect(rows - sum(counts[seq_len(mpi_rank())]), seq_len(nrow(matrix))), ]
  if (mpi_size() == 1) return(structure(own, rows = rows))
  table <- own$state$table
  x <- if (is_frame(table)) new_frame(table$cells, table$rows) else table$cells
  if (is_sparse(table)) x <- sparse_matrix(table)
  info <- own$state$info[intersect(row_fields, names(own$state$info))]
  all <- gather("sharing a sample of rows", list(x = x, info = info))
  info <- do.call(Map, c(list(c), lapply(all, `[[`, "info")))
  structure(raw_matrix(as_table(do.call(rbind, lapply(all, `[[`, "x")), "x"), info, own$state$missing), rows = rows)
}

# A matrix that is to lend its schema and cuts. One with raw values is copied, and has yet to be binned with the others.
joint_matrix <- function(dataset, arg) {
  if (splits_columns(dataset)) fail("{.arg {arg}} has its columns split. Make this matrix with {.fn xgb.DMatrix} too.")
  if (mpi_size() == 1 || !has_raw_values(dataset)) return(dataset)
  blanks <- if (is.null(dataset$table)) dataset$blanks else find_blanks(dataset$table)
  survey <- list(rows = dataset$rows, schema = dataset$schema, blanks = blanks, is_open = dataset$table$is_open)
  schema <- join_surveys(survey, list(missing = dataset$missing), arg)
  joint <- copy_share(dataset, schema)
  if (dataset$rows > 0) {
    joint$info$feature_weights <- align_feature_weights(dataset$info[["feature_weights"]], schema, dataset$schema$names)
  }
  rlang::env_bind(joint, schema = schema, binned = NULL)
  joint
}

# A copy to change. An empty share's own columns count for nothing: they may be of any kinds, or absent.
copy_share <- function(dataset, schema) {
  if (dataset$rows > 0 || !has_raw_values(dataset)) return(changed_copy(dataset))
  changed_copy(dataset, schema = schema, table = NULL, raw_pages = list())
}

# The schema of all the shares, which are merged as an iterator's batches are. A survey of one has its `rows`, its
# `schema`, and which columns are `blanks`, with nothing but missing values. They must have the same `settings`.
join_surveys <- function(own, settings, arg) {
  all <- gather("starting to bin a matrix", list(survey = own, settings = settings))
  check_alike(lapply(all, `[[`, "settings"))
  surveys <- lapply(all, `[[`, "survey")
  holders <- ranks_with_rows(surveys, arg)
  if (all(vapply(surveys[holders + 1], function(survey) isTRUE(survey$is_open), NA))) {
    schemas <- lapply(surveys[holders + 1], `[[`, "schema")
    return(schemas[[which.max(vapply(schemas, `[[`, 0, "width"))]])
  }
  learner <- new_schema_learner(arg)
  for (rank in holders) {
    own <- surveys[[rank + 1]]$schema
    blanks <- surveys[[rank + 1]]$blanks %||% logical(own$width)
    withCallingHandlers(
      {
        learn_part(learner, own, blanks)
        check_kinds(own, match_columns(own, learner$schema, arg), learner$schema, arg, function(j) blanks[[j]])
      },
      histboost_error = function(fault) {
        fail("The columns of {.arg {arg}} on rank {rank} do not match those of lower ranks.", parent = fault)
      }
    )
  }
  settle_levels(learner)$schema
}

ranks_with_rows <- function(surveys, arg) {
  rows <- vapply(surveys, function(survey) as.double(survey$rows), 0)
  if (check_row_count(sum(rows), arg) == 0) fail("{.arg {arg}} has no rows on any rank.")
  which(rows > 0) - 1
}

# The matrices of a run, the first of which is `data`.
joint_sets <- function(sets, settings, earlier, machine) {
  if (mpi_size() == 1) return(sets)
  by_columns <- vapply(sets, splits_columns, NA)
  for (arg in names(which(by_columns != by_columns[[1]]))) {
    fail("{.arg {arg}} must have the same {.arg data_split_mode} as {.arg data}.")
  }
  if (by_columns[[1]]) return(share_columns(sets, settings, earlier, machine))
  if (!has_raw_values(sets$data)) check_binned_together(sets$data)
  sets$data <- joint_matrix(sets$data, "data")
  sets <- Map(share_rows, sets, list(sets$data$schema), names(sets))
  if (is_for(settings$objective, "ranking") && is.null(sets$data$info[["group"]])) {
    fail("With the rows split between ranks, {.val {settings$objective}} needs the {.arg group} or {.arg qid} of each.")
  }
  sets
}

check_binned_together <- function(dataset) {
  all <- gather("comparing cuts", digest(list(dataset$schema, dataset$binned$cuts)))
  other <- match(FALSE, vapply(all, identical, NA, all[[1]]))
  if (!is.na(other)) {
    fail(
      "{.arg data} has other columns or cuts on rank {other - 1} than on rank 0.",
      i = "Make it inside {.fn with_mpi}, or with {.fn xgb.DMatrix}."
    )
  }
}

# Checks that the ranks have the same kinds of labels and weights. One with no rows takes on the others' kinds.
share_rows <- function(dataset, schema, arg) {
  info <- dataset$info[intersect(info_fields, names(dataset$info))]
  shapes <- lapply(info[names(info) != "feature_weights"], function(values) as.double(NCOL(values)))
  all <- gather("comparing labels and weights", list(
    rows = dataset$rows, shapes = c(shapes, list(feature_weights = digest(info[["feature_weights"]]))),
    ids = attr(info[["group"]], "ids"), has_absent_zeros = has_absent_zeros(dataset),
    no_info = lapply(rlang::set_names(names(info)), \(key) if (key == "feature_weights") info[[key]] else double())
  ))
  holders <- ranks_with_rows(all, arg)
  all <- all[holders + 1]
  check_alike(lapply(all, `[[`, "shapes"), paste0(" of `", arg, "`"), holders)
  check_queries_whole(lapply(all, `[[`, "ids"), holders, arg)
  shared <- copy_share(dataset, schema)
  if (dataset$rows == 0) shared$info <- all[[1]]$no_info
  shared$from_sparse <- any(vapply(all, `[[`, NA, "has_absent_zeros"))
  shared
}

check_queries_whole <- function(ids, numbers, arg) {
  all <- unlist(ids)
  again <- anyDuplicated(all)
  if (again == 0) return(invisible())
  fail("The rows of each {.arg qid} must be on one rank, but in {.arg {arg}} those of {all[[again]]} are on ranks
        {as.character(rep(numbers, lengths(ids))[all == all[[again]]])}.")
}

# Each matrix gets the `schema` of all the ranks' columns, and is read by the `own_schema` of this rank's.
share_columns <- function(datasets, settings, earlier, machine) {
  for (arg in names(Filter(Negate(has_raw_values), datasets))) {
    fail("With the columns split between ranks, {.arg {arg}} needs its values, but a quantile matrix keeps only bins.")
  }
  data <- datasets$data
  all <- gather("comparing columns", list(
    schema = data$schema, feature_weights = data$info[["feature_weights"]], has_absent_zeros = has_absent_zeros(data)
  ))
  schema <- join_columns(lapply(all, `[[`, "schema"))
  if (!is.null(earlier) && !is_same_schema(schema, earlier$schema)) {
    fail("With the columns split between ranks, {.arg xgb_model} must have been trained on the same {.arg data}.")
  }
  weights <- lapply(all, `[[`, "feature_weights")
  check_alike(lapply(weights, function(own) list(feature_weights = if (!is.null(own)) "given")))
  share <- function(dataset, arg) {
    info <- dataset$info[names(dataset$info) != "feature_weights"]
    digests <- gather("comparing labels and weights", c(list(nrow = as.double(dataset$rows)), lapply(info, digest)))
    check_alike(digests, paste0(" of `", arg, "`, whose rows must be the same on all"))
    info$feature_weights <- unlist(weights)
    sparse <- any(vapply(all, `[[`, NA, "has_absent_zeros"))
    changed_copy(dataset, schema = schema, own_schema = data$schema, info = info, from_sparse = sparse, binned = NULL)
  }
  datasets <- Map(share, datasets, names(datasets))
  datasets$data$binned <- bin_raw(data, settings$max_bin %||% default_max_bin, machine, "data")
  datasets
}

join_columns <- function(schemas) {
  check_alike(lapply(schemas, function(own) list(feature_names = if (!is.null(own$names)) "given")))
  # A field that no rank has stays absent.
  join <- function(field, filler) {
    parts <- lapply(schemas, `[[`, field)
    if (all(lengths(parts) == 0)) return(parts[[1]])
    do.call(c, Map(function(part, own) if (length(part) == 0) rep(filler, own$width) else part, parts, schemas))
  }
  names <- lapply(schemas, function(own) unique(own$names))
  again <- unlist(names)[anyDuplicated(unlist(names))]
  if (length(again) > 0) {
    fail("With the columns split, each must be on one rank, but {.var {again}} is on ranks
          {as.character(which(vapply(names, function(own) again %in% own, NA)) - 1)}.")
  }
  schema <- list(
    width = sum(unlist(lapply(schemas, `[[`, "width"))), names = join("names"), kinds = join("kinds"),
    levels = join("levels", list(NULL))
  )
  schema$types <- join("types", "float")
  schema
}
