# Chooses derived features for each fold, from its training rows alone. A quick fit shows which columns matter and which
# work together. That suggests a hundred or so candidates, and a second quick fit keeps those that it gains most from.

choose_features <- function(sets, params, recipe, outputs) {
  samples <- lapply(sets, function(set) list(train = set$train[evenly(nrow(set$train), recipe$scout_rows), ]))
  constraints <- resolve_constraints(params, sets[[1]]$train$state$schema)
  propose <- function(sample, scout) {
    candidates <- propose_features(sample$train$state, scout, outputs, recipe$features)
    c(sample, list(derived = Filter(function(feature) is_allowed(feature$inputs, constraints), candidates)))
  }
  samples <- Map(propose, samples, fit_rounds(samples, params, recipe$scout_rounds))
  keep_best <- function(sample, scout) {
    gains <- gains_by(scout$forest$feature + 1L - scout$schema$width, scout$forest$gain, length(sample$derived))
    sample$derived[utils::head(order(-gains), min(recipe$features, sum(gains > 0)))]
  }
  Map(keep_best, samples, fit_rounds(samples, params, recipe$scout_rounds))
}

# A feature made from a column with a monotone constraint could break it, so there are none.
is_allowed <- function(inputs, constraints) {
  sets <- constraints$interaction_constraints
  has_all <- function(set) all((inputs - 1L) %in% set)
  all(constraints$monotone_constraints[inputs] == 0) && (length(sets) == 0 || any(vapply(sets, has_all, NA)))
}

# The total gain for each of the groups from 1 to `count`. Any other group is left out.
gains_by <- function(groups, gains, count) {
  totals <- rowsum(c(gains, numeric(count)), c(groups, seq_len(count)))
  signif(totals[match(seq_len(count), as.integer(rownames(totals)))], 9) # so that no rounding decides an order
}

propose_features <- function(matrix, scout, outputs, wanted) {
  usage <- column_usage(scout, most = 100)
  values <- column_values(matrix, usage$columns)
  distinct <- vapply(values, function(x) length(unique(x[!is.na(x)])), 0)
  is_factor <- is_categorical(matrix$schema$kinds[usage$columns])
  is_whole <- vapply(values, function(x) all(x == round(x) & x >= 0 & x < most_levels, na.rm = TRUE), NA)
  is_number <- !is_factor & distinct > 2
  has_levels <- (is_factor | is_whole & distinct <= 32) & distinct > 1

  pairs_among <- function(is_chosen, count) utils::head(Filter(function(pair) all(is_chosen[pair]), usage$pairs), count)
  spreads <- vapply(values, spread_of, 0)
  compare <- function(pair) list(new_derived("sum", pair, values = c(1, -1)), new_derived("ratio", pair))
  combine <- function(pair) {
    slanted <- function(sign) new_derived("sum", pair, values = c(1, sign) / spreads[pair])
    c(compare(pair), list(new_derived("product", pair), slanted(1), slanted(-1)))
  }
  encode <- function(set) {
    c(lapply(seq_len(outputs), new_derived, kind = "statistic", inputs = set), list(new_derived("count", set)))
  }
  level_sets <- c(
    pairs_among(has_levels, ceiling(0.6 * wanted / sqrt(outputs))),
    best_triples(which(has_levels & usage$gains > 0), usage$gains, ceiling(0.4 * wanted / outputs))
  )
  candidates <- c(
    lapply(pairs_among(is_number, ceiling(0.6 * wanted)), combine),
    lapply(correlated_pairs(values, which(is_number), usage$gains, wanted), compare),
    lapply(level_sets, encode)
  )
  renumber <- function(feature) replace(feature, "inputs", list(usage$columns[feature$inputs]))
  lapply(unique(unlist(candidates, recursive = FALSE)), renumber)
}

# The `most` useful `columns` of a model, with their `gains`, and the `pairs` of them that its trees split one below the
# other, the best first. Pairs count by place among those columns.
column_usage <- function(state, most) {
  forest <- state$forest
  schema <- state$schema
  column_of <- c(seq_len(schema$width), vapply(schema$derived, function(feature) feature$inputs[[1]], 0L))
  splits <- which(forest$left >= 0L)
  gains <- gains_by(column_of[forest$feature[splits] + 1L], forest$gain[splits], schema$width)
  columns <- utils::head(order(-gains), most)
  place <- match(column_of[forest$feature + 1L], columns)

  roots <- rep(cumsum(forest$size) - forest$size + 1L, forest$size)[splits]
  parent <- replace(NA * place, c(roots + forest$left[splits], roots + forest$right[splits]), c(splits, splits))
  below <- place[c(splits, splits)]
  above <- place[c(parent[splits], parent[parent[splits]])] # a grandparent counts for half
  cell <- data.table::fcoalesce((pmax(below, above) - 1L) * length(columns) + pmin(below, above), 0L)
  together <- matrix(gains_by(cell, forest$gain[splits] * rep(c(1, 0.5), each = length(splits)), length(columns)^2),
                     length(columns))
  list(columns = columns, gains = gains[columns], pairs = best_pairs(together))
}

# The places of the positive scores above a matrix's diagonal, the highest first.
best_pairs <- function(scores) {
  cells <- which(upper.tri(scores) & scores > 0)
  places <- arrayInd(cells[order(-scores[cells])], dim(scores))
  unname(split(places, row(places)))
}

best_triples <- function(places, gains, count) {
  if (length(places) < 3) return(list())
  triples <- utils::combn(utils::head(places, 8), 3, simplify = FALSE)
  utils::head(triples[order(-vapply(triples, function(set) signif(prod(gains[set]), 9), 0))], count)
}

# Two columns that nearly agree look the same to a tree, which then cannot see the little that tells them apart.
correlated_pairs <- function(values, places, gains, count) {
  if (length(places) < 2) return(list())
  ranks <- vapply(values[places], function(x) {
    ranks <- data.table::frank(utils::head(x, 2000), na.last = "keep")
    replace(ranks, is.na(ranks), (sum(!is.na(ranks)) + 1) / 2)
  }, numeric(min(length(values[[1]]), 2000)))
  likeness <- round(abs(suppressWarnings(stats::cor(ranks))), 9) # a column may be constant in those rows
  scores <- (likeness > 0.5 & likeness < 1) * sqrt(outer(gains[places], gains[places], "+")) / (1.02 - likeness)
  lapply(utils::head(best_pairs(scores), count), function(pair) places[pair])
}

# Some columns of a dense matrix's table as numbers, with NA for whatever is missing or infinite.
column_values <- function(matrix, columns) {
  table <- matrix$table
  cells <- if (is_frame(table)) take_columns(table, columns)$cells else lapply(columns, function(j) table$cells[, j])
  lapply(unname(cells), function(column) {
    values <- as.double(column)
    replace(values, !is.finite(values) | !is.factor(column) & values %in% matrix$missing, NA)
  })
}

spread_of <- function(x) {
  ends <- stats::quantile(x, c(0.1, 0.9, 0, 1), na.rm = TRUE, names = FALSE, type = 1)
  Find(function(spread) isTRUE(spread > 0), c(ends[[2]] - ends[[1]], (ends[[4]] - ends[[3]]) / 2), nomatch = 1)
}
