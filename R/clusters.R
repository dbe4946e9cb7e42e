# Exact k-means in one dimension, for colouring bars.

# Each value's cluster, numbered from the lowest. Of the counts from `fewest` to `most`, it takes the best by BIC.
cluster_values <- function(x, fewest, most) {
  most <- min(most, length(unique(x)))
  if (most == 1) return(rep(1L, length(x)))
  sorted <- sort(x)
  candidates <- best_divisions(sorted, most)[min(fewest, most):most]
  best <- candidates[[which.max(vapply(candidates, mixture_bic, 0, x = sorted))]]
  best[match(x, sorted)]
}

# For each count up to `most`, the clusters of sorted values that have the least sum of squares.
best_divisions <- function(x, most) {
  n <- length(x)
  x <- x - stats::median(x)
  sums <- cumsum(c(0, x))
  squares <- cumsum(c(0, x^2))
  spread <- function(from, to) squares[to + 1] - squares[from] - (sums[to + 1] - sums[from])^2 / (to - from + 1)
  # For the first i values in k clusters, cost[i, k] is the least sum, and start[i, k] is where the last cluster begins.
  cost <- matrix(spread(1, seq_len(n)), n, most)
  start <- matrix(1L, n, most)
  for (k in seq_len(most)[-1]) {
    for (i in k:n) {
      costs <- cost[k:i - 1, k - 1] + spread(k:i, i)
      start[i, k] <- k - 1L + which.min(costs)
      cost[i, k] <- min(costs)
    }
  }
  lapply(seq_len(most), function(count) {
    starts <- Reduce(function(k, later) c(start[later[[1]] - 1, k], later), seq_len(count), n + 1, right = TRUE)
    rep(seq_len(count), diff(starts))
  })
}

# The BIC of a mixture with a Gaussian for each cluster of sorted values. Higher is better.
mixture_bic <- function(cluster, x) {
  density_of <- function(members) {
    own <- x[members]
    sd <- if (length(own) > 1) stats::sd(own) else 0
    # A cluster with no spread takes one from the gap to its nearest neighbour.
    if (sd == 0) sd <- min(abs(x[x != own[[1]]] - own[[1]])) / if (length(own) > 1) 6 else 1
    length(own) / length(x) * stats::dnorm(x, mean(own), sd)
  }
  density <- Reduce(`+`, lapply(split(seq_along(x), cluster), density_of))
  2 * sum(log(density)) - (3 * max(cluster) - 1) * log(length(x))
}
