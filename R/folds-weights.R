# How much each held-out row counts, if the weights are very uneven.
#
# A held-out row is one draw of the error, whatever its weight. If one row had most of the weight, it alone would choose
# the rounds and the blend, and place the intervals. So held-out rows are judged with weights that are capped at the
# root of their number times their mean, as in truncated importance sampling (Ionides, 2008). That leaves ordinary
# weights alone. The trees still learn from the whole weights.

# The task with capped weights. If any has changed, its matrix keeps the whole ones as `learning_weight`, with which the
# core grows its trees. A contingency table's weights are counts of cases, each of which is a draw.
with_capped_weights <- function(task) {
  dataset <- task$matrix$state
  weights <- dataset$info[["weight"]]
  if (is.null(weights) || has_counts(dataset)) return(task)
  capped <- capped_weights(weights, fold_strata(dataset, task$response))
  if (any(capped < weights)) task$matrix <- with_row_fields(task$matrix, weight = capped, learning_weight = weights)
  task
}

# Changes both kinds of weights in a matrix's state.
change_weights <- function(dataset, change) {
  dataset$info$weight <- change(dataset$info[["weight"]] %||% 1)
  if (!is.null(dataset$info[["learning_weight"]])) dataset$info$learning_weight <- change(dataset$info$learning_weight)
}

# Weights often make up for a rare class, so a row keeps any weight that is ordinary in its own of the `strata`.
capped_weights <- function(weights, strata = NULL) {
  if (is.null(weights)) return(NULL)
  cap <- weight_cap(weights)
  if (!is.null(strata) && cap < Inf) cap <- pmax(cap, stats::ave(weights, strata, FUN = weight_cap))
  pmin(weights, cap)
}

# The mean is that of the capped weights, since one weight could otherwise set its own cap. Inf if none is above it.
weight_cap <- function(weights) {
  root <- sqrt(sum(weights > 0))
  if (max(weights) * root <= sum(weights)) return(Inf)
  rising <- sort(weights[weights > 0])
  above <- rev(seq_along(rising)) - 1
  caps <- cumsum(rising) / (root - above)
  caps[[max(which(above < root & rising <= caps))]]
}

# How many rows of equal weight would tell as much (Kish, 1965).
effective_rows <- function(weights) 1 / sum(proportions(weights)^2)
