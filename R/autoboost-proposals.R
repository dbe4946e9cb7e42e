# Proposes candidates for autoboost()'s derived features, from how a scout has used the columns.

# Returns a function that lists what is known of some columns. Each column is read once, whichever folds ask for it.
column_facts <- function(dataset) {
  known <- vector("list", dataset$schema$width)
  rows <- draw_rows(seq_len(dataset$rows), 2000)
  learn <- function(values, column) {
    kind <- dataset$schema$kinds[[column]]
    ranked <- core_sort_and_rank(values, with_ranks = TRUE)
    distinct <- length(unique(ranked$sorted))
    # A statistic of several columns takes only those that can have no value between those of training.
    is_flag <- is.logical(dataset$table$cells[[column]])
    is_discrete <- is_categorical(kind) || is_flag || kind == "ordered" && distinct <= 32
    list(
      is_number = !is_categorical(kind) && distinct > 2, has_levels = is_discrete && distinct > 1,
      recurs = kind == "number" && distinct > 20 && distinct < 0.95 * length(ranked$sorted),
      spread = spread_of_sorted(ranked$sorted), ranks = ranked$ranks
    )
  }
  function(columns) {
    new <- columns[lengths(known[columns]) == 0]
    if (length(new) > 0) known[new] <<- Map(learn, column_values(dataset, new, rows), new)
    known[columns]
  }
}

propose_features <- function(usage, facts_of, outputs, wanted) {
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
  statistics_of <- function(set) lapply(seq_len(outputs), new_derived, kind = "statistic", inputs = set)
  encode <- function(set) c(statistics_of(set), list(new_derived("count", set)))
  recurring <- utils::head(which(vapply(facts, `[[`, NA, "recurs")), floor(0.12 * wanted / outputs))
  level_sets <- c(
    pairs_among(has_levels, ceiling(0.6 * wanted / sqrt(outputs))),
    best_triples(which(has_levels & usage$gains > 0), usage$gains, ceiling(0.4 * wanted / outputs))
  )
  candidates <- c(
    lapply(pairs_among(is_number, ceiling(0.6 * wanted)), combine),
    lapply(correlated_pairs(facts, which(is_number), usage$gains, wanted), compare),
    lapply(level_sets, encode), lapply(recurring, statistics_of)
  )
  renumber <- function(feature) `[[<-`(feature, "inputs", usage$columns[feature$inputs])
  lapply(unique(unlist(candidates, recursive = FALSE)), renumber)
}

# Joins each of the best arithmetic features that were `kept` to each of the most useful numbers, in every way that
# goes with its own: a * b / c from a product or a ratio, and a - b + c or (a - b) / c from a sum.
propose_triples <- function(usage, facts_of, kept) {
  pairs <- utils::head(Filter(function(feature) feature$kind %in% arithmetic_kinds, kept), 10)
  if (length(pairs) == 0) return(list())
  thirds <- utils::head(usage$columns[vapply(facts_of(usage$columns), `[[`, NA, "is_number")], 8)
  over <- function(factors, divisor) new_derived("ratio", c(min(factors), max(factors), divisor))
  join <- function(third, pair) {
    inputs <- c(pair$inputs, third)
    sorted <- c(min(inputs), sum(inputs) - min(inputs) - max(inputs), max(inputs)) # which sort() takes far longer over
    if (pair$kind == "product") return(list(new_derived("product", sorted), over(pair$inputs, third)))
    if (pair$kind == "ratio") return(list(over(inputs[-2], inputs[[2]]), over(inputs[-1], inputs[[1]])))
    weight <- if (all(abs(pair$values) == 1)) 1 else 1 / facts_of(third)[[1]]$spread
    adding <- function(direction) {
      weights <- c(pair$values, direction * weight)[match(sorted, inputs)]
      new_derived("sum", sorted, values = weights * sign(weights[[1]]))
    }
    list(adding(1), adding(-1), new_derived("ratio", inputs, values = pair$values))
  }
  join_all <- function(pair) unlist(lapply(setdiff(thirds, pair$inputs), join, pair), recursive = FALSE)
  unique(unlist(lapply(pairs, join_all), recursive = FALSE))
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
  # The ranks are centred, and are multiples of a half, so their products add up exactly in any order.
  products <- crossprod(do.call(cbind, lapply(facts[places], `[[`, "ranks")))
  likeness <- round(abs(products) / sqrt(outer(diag(products), diag(products))), 9) # NaN if a column is constant
  scores <- (likeness > 0.5 & likeness < 1) * sqrt(outer(gains[places], gains[places], "+")) / (1.02 - likeness)
  lapply(best_pairs(scores, count), function(pair) places[pair])
}

spread_of <- function(x) spread_of_sorted(sort_numbers(x))

spread_of_sorted <- function(sorted) {
  ends <- sorted[pmax(ceiling(length(sorted) * c(0.1, 0.9, 0, 1)), 1)]
  Find(function(spread) isTRUE(spread > 0), c(ends[[2]] - ends[[1]], (ends[[4]] - ends[[3]]) / 2), nomatch = 1)
}

# As sort(), but sooner.
sort_numbers <- function(x) core_sort_and_rank(as.double(x), with_ranks = FALSE)$sorted
