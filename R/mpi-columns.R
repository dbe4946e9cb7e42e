# A run's sets, where each rank has some of the columns. To the rest of the run each looks like a quantile matrix of all
# the columns, but its bins are only this rank's.

share_columns <- function(sets, settings, machine) {
  for (arg in names(Filter(Negate(has_raw_values), sets))) {
    fail("With the columns split between ranks, {.arg {arg}} needs its values, but a quantile matrix keeps only bins.")
  }
  data <- rlang::env_clone(sets$data)
  all <- gather("comparing columns", list(
    schema = data$schema, feature_weights = data$info[["feature_weights"]], has_absent_zeros = has_absent_zeros(data)
  ))
  schema <- join_columns(lapply(all, `[[`, "schema"))
  weights <- lapply(all, `[[`, "feature_weights")
  check_alike(lapply(weights, function(own) list(feature_weights = if (!is.null(own)) "given")))
  rlang::env_bind(data, binned = NULL, other_columns = schema$width - data$schema$width)
  bins <- own_bins(list(state = data), settings$max_bin, machine, "data")

  view <- function(state, arg) {
    info <- state$info[names(state$info) != "feature_weights"]
    digests <- gather("comparing labels and weights", c(list(nrow = as.double(state$rows)), lapply(info, digest)))
    check_alike(digests, paste0(" of `", arg, "`, whose rows must be the same on all"))
    info$feature_weights <- unlist(weights)
    rlang::env(
      rows = state$rows, schema = schema, info = info, missing = NA_real_, splits_columns = TRUE,
      binned = if (arg == "data") bins else bin_raw(state, data$schema, machine, arg, like = bins),
      from_sparse = any(vapply(all, `[[`, NA, "has_absent_zeros"))
    )
  }
  Map(view, sets, names(sets))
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

# No rank can predict with the earlier model alone, so its trees are added to the margins as new ones are.
catch_up <- function(run) {
  state <- run$models[[1]]$state
  if (!splits_columns(run$sets$data) || state$rounds == 0) return(invisible())
  fields <- c("width", "names", "kinds", "levels", "imported")
  add <- function(set) from_core(core_add_trees(run$pointer, set - 1L, 0L, state$forest, TRUE))
  if (!identical(state$schema[fields], run$sets$data$schema[fields]) || !all(vapply(seq_along(run$sets), add, NA))) {
    fail("With the columns split between ranks, {.arg xgb_model} must have been trained on the same {.arg data},
          with the same {.arg max_bin}.")
  }
}
