# Cross-validates each of the `settings`, which are lists from resolve_params(), on the matrix `data`. `parts` has each
# fold's `train` and `test` rows. `nrounds` and `patience` have a number for each setting. Early stopping follows the
# folds' mean of the last metric, as in xgb.cv(), and a patience of Inf turns it off.
#
# It calls tick(share) with the share of all the work that is done, and finished(i, result) once for each setting, in
# any order, as soon as it is done. A result has:
#   rounds        the best round, or the last without early stopping
#   fold_scores   each fold's last metric on its test rows at that round
#   margins       the held-out margins then: the folds' test rows in turn x outputs
#   starts        folds x outputs: the `start` of each fold's model
score_settings <- function(settings, data, parts, nrounds, patience, finished, tick) {
  done <- 0
  for (wave in settings_waves(settings, nrow(data) * length(parts))) {
    first <- settings[[wave[[1]]]]
    plan <- plan_training(first, data, folds = parts)
    for_core <- lapply(settings[wave], core_params, plan$fields$schema)
    training <- c(plan$training, list(settings = for_core, kept_models = 0L))
    pass_on <- function(i, fit) {
      fit[c("margins", "starts")] <- lapply(fit[c("margins", "starts")], do.call, what = rbind)
      finished(wave[[i]], fit)
    }
    report <- function(share) tick((done + share * length(wave)) / length(settings))
    with_group(training, plan$machine, function(pointer) {
      core_score_settings(pointer, nrounds[wave], patience[wave], loss_direction(first), pass_on, report)
    })
    done <- done + length(wave)
  }
}

with_group <- function(training, machine, work) {
  pointer <- from_core(core_start_booster(training, machine))$pointer
  on.exit(core_end_booster(pointer))
  from_core(work(pointer))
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
  outputs <- max(1, first$num_class, length(first$quantile_alpha), length(first$expectile_alpha))
  most <- max(1, 2^27 %/% (rows * outputs))
  keys <- vapply(shared, rlang::hash, "")
  in_waves <- function(members) unname(split(members, (seq_along(members) - 1) %/% most))
  unlist(lapply(unname(split(seq_along(settings), match(keys, keys))), in_waves), recursive = FALSE)
}
