# A model's margins in SQL.

# A column for each output.
sql_margins <- function(query, state) {
  outputs <- seq_along(state$start)
  write <- if (is_linear(state)) sql_linear_terms else if (is_additive(state)) sql_table_terms else sql_tree_terms
  terms <- write(query, state)
  if (has_trend(state)) terms <- Map(c, terms, sql_trend_terms(query, state))
  offset <- sql_offset(query, state)
  starts <- if (is.null(offset)) state$start else rep_len(state$intercept %||% 0, length(outputs))
  takes_offset <- rep_len(spread_offset(1, length(outputs), state$params$objective) == 1, length(outputs))
  vapply(outputs, function(k) {
    sum <- sprintf(query$dialect$long, sql_sum(c(sql_number(query, starts[[k]]), terms[[k]])))
    sum <- sql_compute(query, "NULLIF(%s, NAN)", sql_let(query, sum))
    if (!is.null(offset) && takes_offset[[k]]) sql_add(query, sum, offset) else sum
  }, "")
}

# For each output, the expressions to add up.
sql_linear_terms <- function(query, state) {
  features <- sql_features(query, state, seq_len(state$schema$width))
  lapply(seq_along(state$start), function(k) {
    weights <- sql_operand(query, sql_number(query, state$coefficients[, k]))
    paste0(weights, c(sprintf(" * COALESCE(%s, 0)", features), ""))
  })
}

sql_trend_terms <- function(query, state) {
  trend <- trend_of(state)
  distance <- sql_compute(
    query, "CASE WHEN ABS(%1$s - %2$s) < %3$s THEN %1$s - %2$s ELSE 0 END",
    sql_features(query, state, trend$column)[[trend$column]], sql_number(query, trend$centre),
    sql_number(query, trend$reach)
  )
  Map(c, paste(sql_number(query, trend$slopes), "*", distance), sql_number(query, trend$biases))
}

sql_tree_terms <- function(query, state) {
  trees <- trees_in_use(state)
  nodes <- tree_nodes(state, trees)
  splits <- which(!nodes$is_leaf & !is.na(nodes$depth))
  tests <- sql_tests(query, nodes, splits, sql_features(query, state, sort(unique(nodes$feature[splits]))))
  values <- nodes$value * state$forest$weight[nodes$tree + 1L]
  write <- function(k) sql_trees(nodes, tests, sql_number(query, values[nodes$is_leaf, k]))
  outputs <- seq_along(state$start)
  if (ncol(values) > 1) lapply(outputs, write) else split(write(1), factor(state$forest$output[trees] + 1L, outputs))
}

# For each of the `splits`, in its node's place, a test that is true of the rows that do not go the way of missing ones.
sql_tests <- function(query, nodes, splits, features) {
  tests <- character(length(nodes$node))
  is_set <- is.na(nodes$threshold[splits])
  at <- splits[!is_set]
  thresholds <- unique(nodes$threshold[at])
  tests[at] <- paste(
    features[nodes$feature[at]], c("<", ">=")[1 + (nodes$missing[at] == nodes$left[at])],
    sql_operand(query, sql_number(query, thresholds))[match(nodes$threshold[at], thresholds)]
  )
  for (at in split(splits[is_set], nodes$feature[splits[is_set]])) {
    tests[at] <- sql_set_tests(query, features[[nodes$feature[[at[[1]]]]]], nodes$codes[at])
  }
  tests
}

# Whether a code is in each of some sets. Sets of small codes are quickest as the bits of a few integers.
sql_set_tests <- function(query, feature, sets) {
  code <- sql_let(query, sql_category(feature))
  width <- .Machine$double.digits
  words <- seq(0L, max(0L, unlist(sets)) %/% width)
  if (length(words) > 4) {
    lists <- vapply(sets, function(codes) paste(c(codes, if (length(codes) == 0) -1L), collapse = ","), "")
    return(sprintf(query$dialect$is_among, code, lists))
  }
  shared <- lapply(words, function(word) {
    bit <- sql_compute(query, "CASE WHEN %1$s BETWEEN %2$d AND %3$d THEN CAST(1 AS BIGINT) << (%1$s - %2$d) ELSE 0 END",
                       code, word * width, (word + 1L) * width - 1L)
    masks <- vapply(sets, function(codes) sum(2^(codes[codes %/% width == word] %% width)), 0)
    sprintf("(%s & %s)", bit, sql_operand(query, sprintf("%.0f", masks)))
  })
  paste(do.call(paste, c(shared, sep = " + ")), "> 0")
}

# An expression for each tree. A split nests the side that passes its test, and its other side goes on as more branches
# of the same CASE. A database limits nesting, so in a deep tree it is the simpler side that is nested. The nesting then
# grows only with the logarithm of the number of leaves. `values` are those of the leaves.
sql_trees <- function(nodes, tests, values) {
  sides <- list(node = nodes$node, depth = nodes$depth, left = nodes$left, right = nodes$right) # the nested one is left
  nesting <- integer(length(tests))
  for (at in rev(splits_by_depth(nodes))) {
    failing <- nodes$missing[at]
    passing <- nodes$left[at] + nodes$right[at] - failing
    is_turned <- nesting[passing] > pmax(nesting[failing], 5L)
    sides$left[at] <- ifelse(is_turned, failing, passing)
    sides$right[at] <- ifelse(is_turned, passing, failing)
    tests[at[is_turned]] <- sprintf("(%s) IS NOT TRUE", tests[at[is_turned]])
    nesting[at] <- pmax(nesting[sides$left[at]] + 1L, nesting[sides$right[at]])
  }
  # Each node has its own text between two words, and a tree is those of its nodes in the order of a walk.
  goes_on <- replace(logical(length(tests)), sides$right[!nodes$is_leaf], TRUE)
  role <- 1 + goes_on + 2 * nodes$is_leaf
  own <- replace(tests, nodes$is_leaf, values)
  walk <- order(walk_order(sides)$first, na.last = NA)
  pieces <- rbind(c("CASE WHEN ", " WHEN ", "", " ELSE ")[role], own, c(" THEN ", " THEN ", "", " END")[role])[, walk]
  ends <- 3 * c(which(nodes$node[walk] == 0L)[-1] - 1, length(walk))
  starts <- c(0, ends) + 1
  vapply(seq_len(sum(nodes$node == 0L)), function(tree) paste(pieces[starts[[tree]]:ends[[tree]]], collapse = ""), "")
}
