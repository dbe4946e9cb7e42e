# How ranks that each hold the whole table share out a search. In one process, that one gets all the settings.

check_same_search <- function(task, plan) {
  if (mpi_size() == 1) return(invisible())
  state <- task$matrix$state
  tables <- gather("comparing tables to tune on", digest(list(state$schema, host_table(state$table)$cells, state$info)))
  other <- match(FALSE, vapply(tables, identical, NA, tables[[1]]))
  if (!is.na(other)) {
    fail(
      "Rank {other - 1} and rank 0 have different {.arg data}.",
      i = "In {.fn histboost_tune} the ranks share out the settings, so each needs the whole table."
    )
  }
  own <- c(
    task$params[!meanings_of(names(task$params)) %in% local_parameters],
    list(grid = digest(plan$grid), nrounds = plan$nrounds, early_stopping_rounds = plan$patience),
    list(folds = digest(task$parts))
  )
  check_alike(gather("comparing settings to tune", own))
}

# The numbers of this rank's settings. They are dealt in a rough order of cost, since a grid's own order may give every
# other rank all the deep trees.
settings_of_rank <- function(plan) {
  value_of <- function(name) vapply(plan$settings, `[[`, 0, name)
  by_cost <- order(value_of("max_depth"), -value_of("eta"), plan$nrounds)
  sort(by_cost[(seq_along(by_cost) - 1) %% mpi_size() == mpi_rank()])
}

# What all the ranks have found; see run_search().
found_by_ranks <- function(found) {
  all <- gather("comparing the settings' scores", found)
  for (other in all) {
    is_done <- !is.na(other$results[, "rounds"])
    found$results[is_done, ] <- other$results[is_done, ]
  }
  list(results = found$results, best = best_of_settings(lapply(all, `[[`, "best")))
}
