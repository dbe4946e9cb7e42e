# Chooses derived features for each fold, from its training rows alone. A quick fit shows which columns matter and which
# work together. That suggests a hundred or so candidates, and a second quick fit keeps those that it gains most from.
#
# Trees gain something even from noise, and a feature made from a useful column and a useless one looks nearly as good
# as the useful one. So both fits are given *decoys*, which are columns of random numbers, and a candidate must gain
# more than those. If one of its inputs did no better than a decoy, it must also gain more than each of its inputs.

# The folds, each with its ranked `features`, and with those that are `derived` for every model.
with_features <- function(data, folds, params, recipe, tick) {
  is_wanted <- recipe$derives && recipe$features > 0
  chosen <- if (is_wanted) choose_features(data, folds, params, recipe, tick) else list(NULL)
  Map(function(fold, features) c(fold, list(features = features, derived = recipe$standing)), folds, chosen)
}

choose_features <- function(data, folds, params, recipe, tick = invisible) {
  constraints <- resolve_constraints(params, data$state$schema)
  params[c("monotone_constraints", "interaction_constraints")] <- list(NULL)
  # One sample serves all the folds. It is large enough for each to find `scout_rows` of its own training rows in it.
  least_share <- min(vapply(folds, function(fold) length(fold$train), 0)) / nrow(data)
  rows <- draw_rows(rows_with_weight(data$state), ceiling(recipe$scout_rows / max(min(least_share, 1), 0.1)))
  sample <- with_decoys(data[rows, ])
  folds <- lapply(folds, function(fold) list(train = which(rows %in% fold$train), trend = fold[["trend"]]))
  if (min(lengths(lapply(folds, `[[`, "train"))) == 0) return(vector("list", length(folds)))

  with_standing <- function(fold) replace(fold, "derived", list(c(fold[["derived"]], recipe$standing)))
  scout <- function(folds, from, to) {
    fit_rounds(sample, lapply(folds, with_standing), params, recipe$scout_rounds, tick_between(tick, from, to))
  }
  first_scouts <- scout(folds, 0, 0.3)
  facts_of <- column_facts(sample$state)
  propose <- function(fold, scout) {
    candidates <- propose_features(facts_of, scout, recipe$outputs, recipe$features)
    c(fold, list(derived = Filter(function(feature) is_allowed(feature$inputs, constraints), candidates)))
  }
  folds <- Map(propose, folds, first_scouts)
  Map(keep_best, folds, first_scouts, scout(folds, 0.3, 1), recipe$features)
}

# Up to `most` of a fold's candidates, given the scouts that were fitted `without` and `with` them.
keep_best <- function(fold, without, with, most) {
  count <- length(fold$derived)
  gains <- gains_by(with$forest$feature + 1L - with$schema$width, with$forest$gain, count)
  plain_gains <- column_gains(without)
  is_doubtful <- plain_gains <= 1.5 * decoy_gain(plain_gains)
  own_gains <- column_gains(with, count)
  bar <- function(feature) max(decoy_gain(own_gains), if (any(is_doubtful[feature$inputs])) own_gains[feature$inputs])
  passes <- gains > vapply(fold$derived, bar, 0)
  fold$derived[utils::head(intersect(order(-gains), which(passes)), most)]
}

decoy_count <- 3

with_decoys <- function(matrix) {
  state <- matrix$state
  table <- state$table
  cells <- if (is_frame(table)) table$cells else lapply(seq_len(table$width), function(j) table$cells[, j])
  width <- table$width + decoy_count
  # Any column that is the same throughout a group lets trees learn the groups by heart, so a decoy must be too.
  units <- dense_ranks(state$info[["units"]] %||% seq_len(table$rows))
  decoys <- lapply(seq_len(decoy_count), function(seed) core_uniforms(table$rows, seed)[units])
  state$table <- list(cells = c(cells, decoys), rows = table$rows, width = width)
  schema <- state$schema
  kinds <- c(schema$kinds, rep("number", decoy_count))
  state$schema <- list(width = width, kinds = kinds, levels = schema$levels[seq_len(width)])
  state$schema$data_codes <- schema[["data_codes"]]
  state$schema$vocabularies <- schema[["vocabularies"]][seq_len(width)]
  state$schema$units <- schema[["units"]][seq_len(width)]
  state$binned <- NULL
  matrix
}

# A model's gain from each column. A factor's own statistics count for it, but the first so many derived features do
# not.
column_gains <- function(state, candidates = 0) {
  gains_by(feature_columns(state$schema, candidates)[state$forest$feature + 1L], state$forest$gain, state$schema$width)
}

feature_columns <- function(schema, candidates = 0) {
  inputs <- vapply(schema[["derived"]], function(feature) feature$inputs[[1]], 0L)
  c(seq_len(schema$width), replace(inputs, seq_len(candidates), 0L))
}

decoy_gain <- function(gains) max(utils::tail(gains, decoy_count))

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

# Returns a function that lists what is known of some columns. Each column is read once, whichever folds ask for it.
column_facts <- function(dataset) {
  known <- vector("list", dataset$schema$width)
  rows <- draw_rows(seq_len(dataset$rows), 2000)
  learn <- function(values, column) {
    kind <- dataset$schema$kinds[[column]]
    distinct <- data.table::uniqueN(values, na.rm = TRUE)
    # A statistic looks its inputs up, so it takes only columns that can have no value between those of training.
    is_flag <- is.logical(dataset$table$cells[[column]])
    is_discrete <- is_categorical(kind) || is_flag || kind == "ordered" && distinct <= 32
    ranks <- rank(values, na.last = "keep")
    list(
      is_number = !is_categorical(kind) && distinct > 2, has_levels = is_discrete && distinct > 1,
      spread = spread_of(values), ranks = replace(ranks, is.na(ranks), (sum(!is.na(ranks)) + 1) / 2)
    )
  }
  function(columns) {
    new <- columns[lengths(known[columns]) == 0]
    known[new] <<- Map(learn, column_values(dataset, new, rows), new)
    known[columns]
  }
}

propose_features <- function(facts_of, scout, outputs, wanted) {
  usage <- column_usage(scout, most = 100)
  if (length(usage$columns) < 2) return(list())
  facts <- facts_of(usage$columns)
  is_number <- vapply(facts, `[[`, NA, "is_number")
  has_levels <- vapply(facts, `[[`, NA, "has_levels")
  spreads <- vapply(facts, `[[`, 0, "spread")

  pairs_among <- function(is_chosen, count) best_pairs(usage$together * outer(is_chosen, is_chosen), count)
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
    lapply(correlated_pairs(facts, which(is_number), usage$gains, wanted), compare),
    lapply(level_sets, encode)
  )
  renumber <- function(feature) replace(feature, "inputs", list(usage$columns[feature$inputs]))
  lapply(unique(unlist(candidates, recursive = FALSE)), renumber)
}

# The `most` useful `columns` of a model, with their `gains`. `together` has what each pair of them gains where trees
# split one below the other, by their places among those columns.
column_usage <- function(state, most) {
  forest <- state$forest
  splits <- which(forest$left >= 0L)
  gains <- utils::head(column_gains(state), -decoy_count)
  columns <- utils::head(order(-gains), most)
  place <- match(feature_columns(state$schema)[forest$feature + 1L], columns)

  roots <- rep(cumsum(forest$size) - forest$size + 1L, forest$size)[splits]
  parent <- replace(NA * place, c(roots + forest$left[splits], roots + forest$right[splits]), c(splits, splits))
  below <- place[c(splits, splits)]
  above <- place[c(parent[splits], parent[parent[splits]])] # a grandparent counts for half
  cell <- data.table::fcoalesce((pmax(below, above) - 1L) * length(columns) + pmin(below, above), 0L)
  together <- matrix(gains_by(cell, forest$gain[splits] * rep(c(1, 0.5), each = length(splits)), length(columns)^2),
                     length(columns))
  list(columns = columns, gains = gains[columns], together = together)
}

# The places of up to `count` positive scores above a matrix's diagonal, the highest first.
best_pairs <- function(scores, count) {
  cells <- which(upper.tri(scores) & scores > 0)
  places <- arrayInd(utils::head(cells[order(-scores[cells])], count), dim(scores))
  unname(split(places, row(places)))
}

best_triples <- function(places, gains, count) {
  if (length(places) < 3) return(list())
  triples <- utils::combn(utils::head(places, 8), 3, simplify = FALSE)
  utils::head(triples[order(-vapply(triples, function(set) signif(prod(gains[set]), 9), 0))], count)
}

# Two columns that nearly agree look the same to a tree, which then cannot see the little that tells them apart.
correlated_pairs <- function(facts, places, gains, count) {
  if (length(places) < 2) return(list())
  ranks <- do.call(cbind, lapply(facts[places], `[[`, "ranks"))
  likeness <- round(abs(suppressWarnings(stats::cor(ranks))), 9) # a column may be constant in those rows
  scores <- (likeness > 0.5 & likeness < 1) * sqrt(outer(gains[places], gains[places], "+")) / (1.02 - likeness)
  lapply(best_pairs(scores, count), function(pair) places[pair])
}

spread_of <- function(x) {
  ends <- stats::quantile(x, c(0.1, 0.9, 0, 1), na.rm = TRUE, names = FALSE, type = 1)
  Find(function(spread) isTRUE(spread > 0), c(ends[[2]] - ends[[1]], (ends[[4]] - ends[[3]]) / 2), nomatch = 1)
}
