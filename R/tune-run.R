# Cross-validates each of the `settings`, which are lists from resolve_params(), on the matrix `data`. `parts` has each
# fold's `train` and `test` rows. `nrounds` and `patience` have a number for each setting. Early stopping follows the
# folds' mean of the last metric, as in xgb.cv(), and a patience of Inf turns it off.
#
# `finished` and `tick` are as for run_trials().
score_settings <- function(settings, data, parts, nrounds, patience, finished, tick) {
  done <- 0
  for (wave in settings_waves(settings, nrow(data) * length(parts))) {
    limits <- Map(stopping_limits, nrounds[wave], patience[wave])
    report <- tick_between(tick, done / length(settings), (done + length(wave)) / length(settings))
    view <- list(settings = settings[wave], data = data)
    run_trials(list(view), parts, limits, function(i, fit) finished(wave[[i]], fit), report, is_as_cv = TRUE)
    done <- done + length(wave)
  }
}

# The numbers of the settings that make each of the core's groups. They may differ only in what can change from round to
# round, and not in what target statistics depend on. Those that a GPU's batch cannot take are kept apart, so that they
# do not hold up the others. A group's margins take about a gigabyte at most.
settings_waves <- function(settings, rows) {
  free <- setdiff(parameters_that_change("each_round"), c("grow_policy", "sampling_method", "balance_totals"))
  shared_part <- function(params) {
    own <- if (isTRUE(params$target_statistics)) setdiff(free, c("seed", "max_cat_to_onehot")) else free
    c(params[!names(params) %in% own], params$max_leaves == 0 && params$max_depth > 0)
  }
  shared <- lapply(settings, shared_part)
  first <- settings[[1]]
  outputs <- max(1, first$num_class, length(first$quantile_alpha), length(first$expectile_alpha),
                 length(spec_of(first$objective)$output_names))
  most <- max(1, 2^27 %/% (rows * outputs))
  keys <- vapply(shared, rlang::hash, "")
  in_waves <- function(members) unname(split(members, (seq_along(members) - 1) %/% most))
  unlist(lapply(unname(split(seq_along(settings), match(keys, keys))), in_waves), recursive = FALSE)
}
