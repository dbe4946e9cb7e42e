# A run's sets, where each rank has some of the rows. Each becomes a copy whose info has a `row_share` for the core.

share_rows <- function(sets, settings, machine) {
  rows <- vapply(sets, function(state) as.double(state$rows), 0)
  sets$data <- if (has_raw_values(sets$data)) share_raw(sets$data, "data") else check_binned_together(sets$data)
  for (arg in names(sets)) sets[[arg]] <- share_set(sets[[arg]], rows[[arg]], sets$data$schema, machine, arg)
  if (startsWith(settings$objective, "rank:") && is.null(sets$data$info[["group"]])) {
    fail("With the rows split between ranks, {.val {settings$objective}} needs the {.arg group} or {.arg qid} of each.")
  }
  sets
}

check_binned_together <- function(state) {
  all <- gather("comparing cuts", digest(list(state$schema, state$binned$cuts)))
  other <- match(FALSE, vapply(all, identical, NA, all[[1]]))
  if (!is.na(other)) {
    fail(
      "{.arg data} has other columns or cuts on rank {other - 1} than on rank 0.",
      i = "Make it inside {.fn with_mpi}, or with {.fn xgb.DMatrix}."
    )
  }
  state
}

share_set <- function(state, rows, schema, machine, arg) {
  all <- gather("comparing labels and weights", c(list(rows = rows), if (rows > 0) survey_info(state)))
  counts <- vapply(all, `[[`, 0, "rows")
  share <- row_share(counts, arg)
  all <- all[counts > 0]
  numbers <- which(counts > 0) - 1
  check_alike(lapply(all, `[[`, "shapes"), paste0(" of `", arg, "`"), numbers)
  check_queries_whole(lapply(all, `[[`, "ids"), numbers, arg)
  any_has <- function(field) any(vapply(all, `[[`, NA, field))
  if (!any_has("has_weight")) fail_weightless(arg)

  shared <- if (rows > 0) rlang::env_clone(state) else blank_row(state, all[[1]]$first, schema, machine, arg)
  shared$info$row_share <- share
  shared$from_sparse <- any_has("has_absent_zeros")
  shared
}

survey_info <- function(state) {
  info <- state$info[intersect(info_fields, names(state$info))]
  shapes <- lapply(info[names(info) != "feature_weights"], function(values) as.double(NCOL(values)))
  list(
    shapes = c(shapes, list(feature_weights = digest(info[["feature_weights"]]))), first = first_info(info),
    ids = attr(info[["group"]], "ids"), has_weight = max(info[["weight"]] %||% 1) > 0,
    has_absent_zeros = has_absent_zeros(state)
  )
}

# The info for a stand-in, whose labels must be valid though they count for nothing.
first_info <- function(info) {
  if (!is.null(info[["group"]])) info$group <- 1
  replace(take_info_rows(info, 1), "weight", 0)
}

check_queries_whole <- function(ids, numbers, arg) {
  all <- unlist(ids)
  again <- anyDuplicated(all)
  if (again == 0) return(invisible())
  fail("The rows of each {.arg qid} must be on one rank, but in {.arg {arg}} those of {all[[again]]} are on ranks
        {as.character(rep(numbers, lengths(ids))[all == all[[again]]])}.")
}

# A stand-in for no rows: one with no values and no weight. Its info is another rank's `first`.
blank_row <- function(state, first, schema, machine, arg) {
  blank <- rlang::env(
    rows = 1L, schema = schema, table = blank_table(schema, 1L), missing = state$missing, info = first
  )
  if (arg == "data" && !has_raw_values(state)) {
    rlang::env_bind(blank, binned = bin_raw(blank, schema, machine, arg, like = state$binned), table = NULL)
  }
  blank
}

is_stand_in <- function(state) isTRUE(state$info[["row_share"]]$is_stand_in)

# A stand-in's custom objective.
no_gradients <- function(margins) list(grad = array(0, dim(margins)), hess = array(0, dim(margins)))

# Whether the approximate method's bins still suit the rows' weights, on every rank. At first they are for equal ones.
suits_weights <- function(weights, before, state) {
  own <- if (is.null(before)) range(weights) else identical(weights, before)
  all <- unlist(gather("comparing hessians", if (!is_stand_in(state)) own))
  if (is.null(before)) all(all == all[[1]]) else all(all)
}
