# Adds up the trees of an additive model into tables. A table is a matrix with a row for each cell of its one or two
# axes, of which the first varies fastest, and a column for each output.
#
# The model's state has its terms as `tables`, in the order of its rounds after the first, which is the constant:
#   axes      as in R/additive-design.R
#   weights   of the training rows in each cell
#   effects   its table
#   spreads   the same for the standard deviation of the folds' effects

# A table for each of a design's columns, and then for each of its pairs.
tabulate_forest <- function(fields, design) {
  own_values <- function(axis) c(NA, seq_along(axis$values) - as.double(axis$is_categorical))
  derived <- fields$schema[["derived"]]
  statistic_values <- function(feature) {
    cells <- seq_len(cell_count(design$axes[[feature$inputs]])) - 1
    data.table::fcoalesce(feature$values[match(cells, feature$keys)], 0)
  }
  values <- c(lapply(design$axes, own_values), lapply(derived, statistic_values))
  from_core(core_tabulate(fields, feature_columns(fields$schema), values, design$pairs))
}

# Gives a blend its `terms` and `constant`.
as_tables <- function(blend, task, design) {
  scored <- blend$scored
  fold_model <- function(k) merge_members(members_of_fold(scored$members, k), scored$weights, task$matrix)
  # The tables of all the models are side by side, with those of the final one first.
  models <- c(list(blend$fields), lapply(seq_along(scored$folds), fold_model))
  purified <- purify(do.call(Map, c(cbind, lapply(models, tabulate_forest, design))), design)
  purified <- scale_terms(purified, scored, task, design, scoring_params(blend$fields))
  outputs <- seq_along(blend$fields$start)
  blend$constant <- purified$constant[outputs]
  # The folds' tables cost nothing more, and average out some of the trees' randomness. Those of folds in time, or of
  # only one or two, would leave out too many rows.
  bagged <- if (length(scored$folds) < 3 || task$skips_rows || !is.null(task$evened_folds)) 0 else 0.5
  blend$terms <- lapply(purified$terms, function(term) {
    of_folds <- matrix(term$effects[, -outputs], ncol = length(scored$folds))
    means <- rowMeans(of_folds)
    variances <- rowSums((of_folds - means)^2) / if (ncol(of_folds) > 1) ncol(of_folds) - 1 else NA
    term$effects <- (1 - bagged) * term$effects[, outputs, drop = FALSE] + bagged * means
    spreads <- matrix(sqrt(variances), ncol = length(outputs))
    list(axes = design$axes[term$places], weights = term$weights, effects = term$effects, spreads = spreads)
  })
  blend
}

# Moves all that main effects can hold out of the pairs' `tables`, and centres every term on the training rows. Returns
# the `terms`, each with the `places` of its axes in the design, and the `constant` that is left over.
purify <- function(tables, design) {
  features <- axis_features(design$axes)
  new_term <- function(places, effects) list(places = places, weights = cell_weights(design, places), effects = effects)
  pairs <- Map(new_term, pair_list(design$pairs), tables[-seq_along(features)])
  for (p in seq_along(pairs)) {
    places <- pairs[[p]]$places
    parts <- split_pair(pairs[[p]]$effects, pairs[[p]]$weights, design$axes[places], sum(design$row_weights > 0))
    pairs[[p]]$effects <- parts$rest
    tables[places] <- Map(`+`, tables[places], parts$mains)
  }
  for (copy in which(duplicated(features))) {
    f <- features[[copy]]
    rows <- cells_within(design$axes[[f]], design$axes[[copy]]) + 1L
    tables[[f]] <- tables[[f]] + tables[[copy]][rows, , drop = FALSE]
  }
  terms <- c(Map(new_term, unique(features), tables[unique(features)]), pairs)
  # Measured from one of its cells, a table that is constant has a mean that is exact.
  mean_of <- function(term) {
    term$effects[1, ] + colSums(add_intercept(term$effects, -term$effects[1, ]) * term$weights) / sum(term$weights)
  }
  means <- lapply(terms, mean_of)
  centre <- function(term, mean) {
    term$effects <- add_intercept(term$effects, -mean)
    term$effects[are_unseen(design$axes[term$places], term$weights), ] <- 0
    term
  }
  list(terms = Map(centre, terms, means), constant = Reduce(`+`, means))
}

# Divides a pair's table into its two `mains` and the `rest`, whose weighted mean is zero in each cell of either axis.
#
# A narrow cell of a number has few of the training `rows`, which fall among the other axis's cells partly by chance.
# That would make the main effect jagged. So its weights are pooled with its neighbours', up to about 500 rows.
split_pair <- function(effects, weights, axes, rows) {
  counts <- vapply(axes, cell_count, 0L)
  reaches <- are_long(axes) * floor(pmin(250 / rows, 1 / 8) * counts)
  pooled <- t(pool_neighbours(t(pool_neighbours(matrix(weights, counts[[1]]), reaches[[1]])), reaches[[2]]))
  mains <- core_main_effects(effects * c(pooled), pooled, counts[[1]], 300)
  cells <- arrayInd(seq_along(weights), counts)
  rest <- function() effects - mains[[1]][cells[, 1], , drop = FALSE] - mains[[2]][cells[, 2], , drop = FALSE]
  if (sum(reaches == 0) == 1) {
    exact <- which(reaches == 0)
    totals <- pmax(c(rowsum(weights, cells[, exact])), .Machine$double.xmin)
    mains[[exact]] <- mains[[exact]] + unname(rowsum(rest() * weights, cells[, exact])) / totals
  }
  list(mains = mains, rest = rest())
}

# Averages each row of a matrix with those within `reach` of it, apart from the first, which is for missing values.
pool_neighbours <- function(weights, reach) {
  known <- seq_len(nrow(weights))[-1]
  pool <- function(i) colMeans(weights[known[abs(known - i) <= reach], , drop = FALSE])
  if (reach > 0) weights[known, ] <- do.call(rbind, lapply(known, pool))
  weights
}

# Whether each cell of a table is for a level, or for a missing value, that no training row had. What trees give there
# is arbitrary, so such a cell gets the mean effect, which is zero.
are_unseen <- function(axes, weights) {
  weights <- matrix(weights, cell_count(axes[[1]]))
  is_unseen <- function(axis, totals) totals == 0 & (axis$is_categorical | seq_along(totals) == 1)
  second <- if (length(axes) > 1) is_unseen(axes[[2]], colSums(weights)) else FALSE
  as.vector(outer(is_unseen(axes[[1]], rowSums(weights)), second, "|"))
}

# The standard deviation of a term over the training rows, for all its outputs together.
term_size <- function(effects, weights) {
  shares <- weights / sum(weights)
  sqrt(sum(shares * add_intercept(effects, -colSums(effects * shares))^2))
}

# The fields of the model for one target's `blend` and its `terms`, which read the training data's own columns.
additive_fields <- function(blend, terms, task) {
  # The trees may have made no use of a pair.
  tables <- Filter(function(term) length(term$axes) == 1 || any(term$effects != 0), terms)
  constraints <- c("monotone_constraints", "interaction_constraints")
  params <- replace(blend$fields$params, constraints, suppressWarnings(resolve_params(task$params))[constraints])
  own <- first_fields(params, list(data = task$matrix$state), NULL, NULL)
  with_tables(replace(blend$fields, names(own), own), tables, blend$constant)
}

with_tables <- function(fields, tables, constant) {
  first <- list(axes = list(), weights = sum(tables[[1]]$weights), effects = constant)
  forest <- core_forest_of_terms(c(list(first), tables), fields$schema$width, length(constant))
  replace(fields, c("forest", "rounds", "tables"), list(forest, length(tables) + 1L, tables))
}

# One model with an output for each of some additive `models` on the same axes. One that lacks a pair has zeros there.
merge_tables <- function(models) {
  keys <- lapply(models, function(model) vapply(model$tables, function(term) toString(axis_features(term$axes)), ""))
  all <- do.call(c, lapply(models, `[[`, "tables"))
  is_new <- !duplicated(unlist(keys))
  join <- function(term, key) {
    part_of <- function(model, own, part) {
      if (key %in% own) model$tables[[match(key, own)]][[part]] else numeric(length(term$weights))
    }
    for (part in c("effects", "spreads")) term[[part]] <- do.call(cbind, Map(part_of, models, keys, part))
    term
  }
  fields <- replace(models[[1]], "start", list(vapply(models, `[[`, 0, "start")))
  with_tables(fields, Map(join, all[is_new], unlist(keys)[is_new]), vapply(models, first_leaves, 0))
}
