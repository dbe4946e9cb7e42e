# Pairs are fitted on fine steps, which the weaker ones do not need. Thirty tables of 128 by 128 cells would make a
# model of tens of megabytes for each output. So neighbouring steps are merged wherever that changes the margins far
# less than the folds disagree about them.

# About this share of the folds' variance may be lost, over all the pairs.
coarsening_loss <- 0.003

# `models` has a list of terms for each target, on the same axes. They are merged alike, so that they stay so.
coarsen_pairs <- function(models) {
  columns_of <- function(t, part) do.call(cbind, lapply(models, function(terms) terms[[t]][[part]]))
  terms <- lapply(seq_along(models[[1]]), function(t) {
    replace(models[[1]][[t]], c("effects", "spreads"), list(columns_of(t, "effects"), columns_of(t, "spreads")))
  })
  pairs <- which(vapply(terms, function(term) length(term$axes) == 2 && any(are_long(term$axes)), NA))
  if (length(pairs) == 0) return(models)
  target <- rep(seq_along(models), vapply(models, function(terms) ncol(terms[[1]]$effects), 0L))
  variances <- stats::ave(Reduce(`+`, lapply(terms, fold_variances)), target, FUN = sum)
  axes <- do.call(c, lapply(terms[pairs], `[[`, "axes"))
  cuts <- sum(vapply(axes[are_long(axes)], cell_count, 0L))
  # A merge loses about a third of the most that it may.
  limits <- pmax(3 * coarsening_loss * variances / cuts, .Machine$double.xmin)
  terms[pairs] <- lapply(terms[pairs], coarsen_pair, limits)
  for_target <- function(term, k) {
    replace(term, c("effects", "spreads"), lapply(term[c("effects", "spreads")], `[`, , target == k, drop = FALSE))
  }
  lapply(seq_along(models), function(k) lapply(terms, for_target, k))
}

# For each output, the variance of a term between the folds, as a mean over the training rows. With one fold, a
# hundredth of the term's own variance stands in for it.
fold_variances <- function(term) {
  colSums(proportions(term$weights) * if (anyNA(term$spreads)) term$effects^2 / 100 else term$spreads^2)
}

# Merges along each long axis in turn, until no merge would lose less than the `limits`, which are for each output.
coarsen_pair <- function(term, limits) {
  sides <- are_long(term$axes)
  repeat {
    cells <- length(term$weights)
    for (is_long in sides) term <- transpose_pair(if (is_long) merge_steps(term, limits) else term)
    if (length(term$weights) == cells) return(term)
  }
}

transpose_pair <- function(term) {
  rows <- t(matrix(seq_along(term$weights), cell_count(term$axes[[1]])))
  term[c("axes", "weights")] <- list(rev(term$axes), term$weights[rows])
  replace(term, c("effects", "spreads"), lapply(term[c("effects", "spreads")], `[`, c(rows), , drop = FALSE))
}

# Merges each two steps of the first axis that lose less by it than the limit, and than their neighbours would. The cell
# for missing values stays apart.
merge_steps <- function(term, limits) {
  count <- cell_count(term$axes[[1]])
  if (count < 3) return(term)
  upper <- seq(3, count)
  shares <- matrix(proportions(term$weights), count)
  squares <- 0
  for (k in seq_along(limits)) {
    effects <- matrix(term$effects[, k], count)
    squares <- squares + (effects[upper, , drop = FALSE] - effects[upper - 1, , drop = FALSE])^2 / limits[[k]]
  }
  # Ward's cost. Most cells are empty, so the rows of both steps are taken to be spread alike along the other axis.
  both <- shares[upper, , drop = FALSE] + shares[upper - 1, , drop = FALSE]
  part <- rowSums(shares)[upper] / pmax(rowSums(both), .Machine$double.xmin)
  costs <- signif(part * (1 - part) * rowSums(both * pmin(squares, 1e100)), 6)
  ranks <- order(order(costs, seq_along(costs) %% 2))
  is_merged <- costs < 1 & ranks < c(Inf, ranks[-length(ranks)]) & ranks < c(ranks[-1], Inf)
  with_steps(term, c(TRUE, TRUE, !is_merged))
}

# The term with only those cells of its first axis that `are_kept`, each of which takes in any others after it. A merged
# cell has the mean of its training rows, so the term stays centred.
with_steps <- function(term, are_kept) {
  merged <- c(outer(cumsum(are_kept), sum(are_kept) * (seq_len(cell_count(term$axes[[2]])) - 1), "+"))
  totals <- c(rowsum(term$weights, merged))
  shares <- ifelse(totals[merged] > 0, term$weights / totals[merged], 1 / tabulate(merged)[merged])
  mean_of <- function(table) unname(rowsum(shares * table, merged))
  term$axes[[1]]$values <- term$axes[[1]]$values[are_kept[-1]]
  replace(term, c("weights", "effects", "spreads"), list(totals, mean_of(term$effects), mean_of(term$spreads)))
}
