# What the ranks must agree on to train together.

# These cannot change a model, and so are each rank's own.
local_parameters <- c("device", "nthread", "verbosity")

# A run's settings, once all the ranks are known to have the same.
joint_settings <- function(settings, custom, data, evals, nrounds, earlier) {
  if (mpi_size() == 1) return(settings)
  by_columns <- splits_columns(data$state)
  is_data <- vapply(evals, function(matrix) identical(matrix$state, data$state), NA)
  own <- c(settings[setdiff(names(settings), local_parameters)], list(
    nrounds = nrounds, data_split_mode = if (by_columns) "col" else "row", custom_metric = length(custom$metrics) > 0,
    evals = if (length(evals) > 0) paste0(names(evals), ifelse(is_data, " = data", "")),
    xgb_model = if (!is.null(earlier)) digest(list(earlier$rounds, earlier$start, earlier$forest))
  ))
  own$objective <- if (is.null(custom$objective)) own$objective else "a function"
  own$seed <- if (!is.null(earlier) || "seed" %in% canonical_names(names(custom$params))) own$seed
  all <- gather("starting to train", list(settings = own, seed = settings$seed))
  check_alike(lapply(all, `[[`, "settings"))
  refuse_unshared(unshared_uses(settings, custom, by_columns), by_columns)
  replace(settings, "seed", all[[1]]$seed)
}

unshared_uses <- function(settings, custom, by_columns) {
  c(
    stats::setNames(!has_trees(settings), sprintf("booster = \"%s\"", settings$booster)),
    "tree_method = \"exact\"" = identical(settings$tree_method, "exact"),
    "updater = \"refresh\"" = "refresh" %in% settings$updater,
    "tree_method = \"approx\"" = by_columns && identical(settings$tree_method, "approx"),
    "process_type = \"update\"" = by_columns && identical(settings$process_type, "update"),
    stats::setNames(!by_columns && is_cox(settings$objective), sprintf("objective = \"%s\"", settings$objective)),
    target_statistics = by_columns && isTRUE(settings$target_statistics),
    custom_metric = !by_columns && length(custom$metrics) > 0
  )
}

# `uses` says of some things, by name, whether they were asked for.
refuse_unshared <- function(uses, by_columns = FALSE) {
  if (mpi_size() == 1 || !any(uses)) return(invisible())
  fail("{.code {names(which(uses))}} cannot be used with the {if (by_columns) 'columns' else 'rows'} split
        between ranks.")
}

# Makes a stage of callbacks collective: one rank that asks to stop stops them all, and none may change a parameter
# alone.
in_step <- function(stage, run) {
  if (mpi_size() == 1) return(stage)
  state <- run$models[[1]]$state
  shared <- parameters_that_change("each_round")
  function(...) {
    stops <- stage(...)
    all <- gather("hearing the callbacks", list(stops = stops, params = state$params[shared]))
    check_alike(lapply(all, `[[`, "params"), ", after the callbacks")
    any(vapply(all, `[[`, NA, "stops"))
  }
}

# What histboost() learns from its arguments before it trains must not depend on the share.
check_task_shared <- function(task, eval_set) {
  if (mpi_size() == 1) return(invisible())
  refuse_unshared(c(formula = !is.null(task$rows$formula), eval_set = !is.null(eval_set)))
  check_alike(gather("starting histboost()", task$response), " of `y`")
}
