# Blends autoboost()'s members. A blend of margins is a sum of trees, so the result is one ordinary forest.

# Returns a function that scores margins for some rows of a matrix, by the last of the metrics.
new_scorer <- function(state, rows, params) {
  labelled <- list(name = "`x`", rows = length(rows), info = take_info_rows(state$info, rows))
  params[c("monotone_constraints", "interaction_constraints")] <- NULL
  params$eval_metric <- utils::tail(params$eval_metric, 1)
  machine <- machine_for(params$nthread)
  function(margins) from_core(core_score(params, labelled, margins, machine))
}

# The margins that the held-out rows had before any tree.
held_out_starts <- function(sets, states) {
  start_of <- function(set, state) {
    starts <- set$test$state$info[["base_margin"]] %||% rep(state$start, each = nrow(set$test))
    matrix(starts, nrow(set$test))
  }
  do.call(rbind, Map(start_of, sets, states))
}

blend_margins <- function(starts, members, weights) {
  Reduce(`+`, Map(function(member, weight) weight * (member$margins - starts), members, weights), starts)
}

# The members' weights. Their shares are chosen by the user's metric: ten times over, the member that helps most is
# added (Caruana et al., 2004). Their total is chosen by the objective's own loss, since a metric such as AUC would not
# notice it. A total of zero gives the constant, so on the held-out rows no blend is worse than that.
choose_weights <- function(starts, members, state, rows, params) {
  best_of <- function(options, params) {
    score <- new_scorer(state, rows, params)
    losses <- loss_direction(params) * vapply(options, function(w) score(blend_margins(starts, members, w)), 0)
    options[[c(which.min(losses), 2)[[1]]]]
  }
  shares <- as.double(seq_along(members) == 1)
  for (count in seq_len(if (length(members) > 1) 10 else 0)) {
    with_one_more <- function(j) (shares * (count - 1) + (seq_along(members) == j)) / count
    shares <- best_of(lapply(seq_along(members), with_one_more), params)
  }
  params$eval_metric <- from_core(core_default_metrics(params))
  totals <- c(0, 1, 0.95, 1.05, 0.9, 1.1, 0.8, 1.2, 0.6, 0.4, 0.2) # the first wins a tie
  best_of(lapply(totals, `*`, shares), params)
}

# Trees fit quantiles too closely, so a band between two holds too few new rows. This moves each of a model's quantiles
# until the right share of the held-out `rows` lie below it, and returns their `margins` moved alike. The shift goes in
# the first trees, since a base margin would replace the model's start.
shift_quantiles <- function(model, state, rows, margins) {
  info <- replace(take_info_rows(state$info, rows), "base_margin", list(margins))
  shifts <- fit_intercept(scoring_params(model$state), info, length(rows), "x")
  shift_cells(model$state, intercept_cells(model$state), shifts)
  add_intercept(margins, shifts)
}

# The fields of one model that predicts the weighted sum of the members' bags. Its target statistics are those of
# `all` the rows, which know rare levels better than a fold's do. Counts stay each fold's own, since they would grow.
merge_members <- function(members, weights, all) {
  first <- members[[1]]$states[[1]]
  fields <- as.list(first)
  fields$start <- Reduce(`+`, lapply(members[[1]]$states, `[[`, "start")) / length(members[[1]]$states)
  forests <- list(take_trees(first, integer()))
  derived <- list() # by their hashes, since members and folds have many in common
  for (j in which(weights > 0)) {
    for (state in members[[j]]$states) {
      forest <- take_trees(state, trees_of_rounds(state, seq_len(members[[j]]$rounds)))
      forest$value <- forest$value * weights[[j]] / length(members[[j]]$states)
      nodes <- which(forest$left >= 0L & forest$feature >= first$schema$width)
      own <- forest$feature[nodes] + 1L - first$schema$width
      hashes <- vapply(state$schema$derived, function(feature) rlang::hash(without_statistics(feature)), "")
      derived[hashes[unique(own)]] <- state$schema$derived[unique(own)]
      forest$feature[nodes] <- first$schema$width - 1L + match(hashes, names(derived))[own]
      forests[[length(forests) + 1]] <- forest
    }
  }
  fields$forest <- join_forests(forests, NULL)
  fields$rounds <- length(fields$forest$size) %/% trees_per_round(first)
  fields$schema$derived <- if (length(derived) > 0) fit_statistics(unname(derived), all, first$params)
  fields
}

is_statistic <- function(feature) feature$kind == "statistic"

without_statistics <- function(feature) if (is_statistic(feature)) feature[c("kind", "inputs", "output")] else feature

fit_statistics <- function(derived, data, params) {
  statistics <- which(vapply(derived, is_statistic, NA))
  if (length(statistics) == 0) return(derived)
  params[c("target_statistics", "device", "max_bin")] <- list(FALSE, "cpu", 2)
  run <- start_run(params, data, list(), derived = derived[statistics])
  end_run(run)
  replace(derived, statistics, states_of(list(run))[[1]]$schema$derived)
}
