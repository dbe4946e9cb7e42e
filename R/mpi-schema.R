# One schema for the rows of all the ranks. Their shares are merged as an iterator's batches are.

# A survey of a share has its `rows`, its `schema`, and which columns are `blanks`, with nothing but missing values.
survey_feed <- function(feed, arg) {
  learner <- new_schema_learner(arg)
  rows <- map_parts(feed, function(part) {
    if (part$table$rows > 0) learn_table(learner, part$table)
    as.double(part$table$rows)
  })
  list(rows = sum(unlist(rows)), schema = settle_levels(learner)$schema, blanks = learner$is_blank)
}

survey_raw <- function(state) {
  blanks <- if (is.null(state$table)) state$blanks else find_blanks(state$table)
  list(rows = state$rows, schema = state$schema, blanks = blanks, is_open = state$table$is_open)
}

# The `schema` of all the shares, and this one's `row_share`. They must have the same `settings`.
join_surveys <- function(own, settings, arg) {
  all <- gather("starting to bin a matrix", list(survey = own, settings = settings))
  check_alike(lapply(all, `[[`, "settings"))
  surveys <- lapply(all, `[[`, "survey")
  rows <- vapply(surveys, function(survey) as.double(survey$rows), 0)
  share <- row_share(rows, arg)
  list(schema = merge_schemas(surveys[rows > 0], which(rows > 0) - 1, arg), row_share = share)
}

# See RowShare, in the core.
row_share <- function(rows, arg) {
  if (check_row_count(sum(rows), arg) == 0) fail("{.arg {arg}} has no rows on any rank.")
  list(first_row = sum(rows[seq_len(mpi_rank())]), is_stand_in = rows[[mpi_rank() + 1]] == 0)
}

merge_schemas <- function(surveys, numbers, arg) {
  if (all(vapply(surveys, function(survey) isTRUE(survey$is_open), NA))) {
    schemas <- lapply(surveys, `[[`, "schema")
    return(schemas[[which.max(vapply(schemas, `[[`, 0, "width"))]])
  }
  learner <- new_schema_learner(arg)
  for (i in seq_along(surveys)) {
    own <- surveys[[i]]$schema
    withCallingHandlers(
      {
        learn_part(learner, own, surveys[[i]]$blanks %||% logical(own$width))
        columns <- match_columns(own, learner$schema, arg)
        check_kinds(own, columns, learner$schema, arg, function(j) isTRUE(surveys[[i]]$blanks[j]))
      },
      histboost_error = function(fault) {
        fail("The columns of {.arg {arg}} on rank {numbers[[i]]} do not match those of lower ranks.", parent = fault)
      }
    )
  }
  settle_levels(learner)$schema
}

# A table of missing values that fits a schema.
blank_table <- function(schema, rows) {
  cells <- if (all(schema$kinds == "number")) matrix(NA, rows, schema$width) else rep(list(rep(NA, rows)), schema$width)
  list(cells = cells, rows = rows, width = schema$width, names = schema$names)
}

# As bin_feed(), for this rank's share of the rows. The cuts' sample goes by the rows' numbers among all, so a first
# pass counts them.
bin_share <- function(feed, missing, max_bin, machine, arg, cache) {
  own <- survey_feed(feed, arg)
  joint <- join_surveys(own, list(max_bin = max_bin, missing = missing), arg)
  source_of <- function(blank_rows) {
    read <- if (own$rows > 0) feed else table_feed(blank_table(joint$schema, blank_rows))
    c(new_source(read, joint$schema, missing, arg), joint["row_share"])
  }
  source <- source_of(1L)
  like <- list(max_bin = max_bin, cuts = from_core(core_find_cuts(source, max_bin, NULL, machine)))
  if (own$rows == 0) source <- source_of(0L) else if (source$rows() != own$rows) fail_changed(arg, "rows")
  binned <- bin_source(source, machine, arg, like = like, rows = own$rows, cache = cache)
  binned_fields(source, binned, joint$schema, missing, cache)
}

# A copy of a matrix with raw values, which has the ranks' schema and will be binned together with their shares.
share_raw <- function(state, arg) {
  joint <- join_surveys(survey_raw(state), list(missing = state$missing), arg)
  shared <- rlang::env_clone(state)
  if (state$rows == 0) {
    rlang::env_bind(shared, rows = 1L, table = blank_table(joint$schema, 1L), raw_pages = NULL, cache = NULL)
  } else if (!is.null(state$info[["feature_weights"]])) {
    shared$info$feature_weights <- state$info$feature_weights[match_columns(state$schema, joint$schema, arg)]
  }
  rlang::env_bind(shared, schema = joint$schema, binned = NULL)
  shared$info$row_share <- joint$row_share
  shared
}

# The matrix that lends its schema and cuts to another.
share_reference <- function(ref) {
  if (splits_columns(ref$state)) fail("{.arg ref} has its columns split. Make this matrix with {.fn xgb.DMatrix} too.")
  if (mpi_size() > 1 && has_raw_values(ref$state)) list(state = share_raw(ref$state, "ref")) else ref
}
