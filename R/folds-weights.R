# How much each held-out row counts, if the weights are very uneven.
#
# A held-out row is one draw of the error, whatever its weight. If one row had most of the weight, it alone would choose
# the rounds and the blend, and place the intervals. So held-out rows are judged with weights that are capped at the
# root of their number times their mean, as in truncated importance sampling (Ionides, 2008). That leaves ordinary
# weights alone. The trees still learn from the whole weights.
#
# A cap adds no bias if the weights are unrelated to the response. But a survey's may be related to it, and so are those
# that make up for zeros that were left out. Of such weights only the two largest are capped, since they may be wild.

# The task with capped weights. If any has changed, its matrix keeps the whole ones as `learning_weight`, with which the
# core grows its trees. A contingency table's weights are counts of cases, each of which is a draw.
with_capped_weights <- function(task) {
  dataset <- task$matrix$state
  weights <- dataset$info[["weight"]]
  if (is.null(weights) || has_counts(dataset)) return(task)
  capped <- capped_weights(weights, fold_strata(dataset, task$response), outcomes_of(dataset, task$response))
  if (any(capped < weights)) task$matrix <- with_row_fields(task$matrix, weight = capped, learning_weight = weights)
  task
}

# Changes both kinds of weights in a matrix's state.
change_weights <- function(dataset, change) {
  dataset$info$weight <- change(dataset$info[["weight"]] %||% 1)
  if (!is.null(dataset$info[["learning_weight"]])) dataset$info$learning_weight <- change(dataset$info$learning_weight)
}

# The response as a list of columns: a flag for each class, or each target, or the times and whether they are censored.
outcomes_of <- function(dataset, response) {
  info <- dataset$info
  if (is_aft(response$objective)) return(list(info$label_lower_bound, info$label_upper_bound == Inf))
  if (is.null(response$levels)) asplit(as.matrix(info$label), 2) else lapply(unique(info$label), `==`, info$label)
}

# Weights often make up for a rare class, so a row keeps any weight that is ordinary in its own of the `strata`.
capped_weights <- function(weights, strata = NULL, outcomes = list()) {
  if (is.null(weights)) return(NULL)
  cap <- weight_cap(weights)
  if (cap == Inf) return(weights)
  is_used <- weights > 0
  is_related <- function(outcome) are_related(pmin(weights[is_used], cap), outcome[is_used])
  if (any(vapply(outcomes, is_related, NA))) cap <- max(cap, sort(weights, decreasing = TRUE)[[3]])
  if (!is.null(strata)) cap <- pmax(cap, stats::ave(weights, strata, FUN = weight_cap))
  pmin(weights, cap)
}

# Whether the weights move the outcome's mean rank by over 2.5 standard errors. The error is the larger of the usual one
# and the sandwich's, so it takes seven heavy rows to show this, however extreme their outcomes are.
are_related <- function(weights, outcome) {
  weights <- weights / mean(weights) - 1
  ranks <- data.table::frank(c(outcome)) - (length(outcome) + 1) / 2
  sum(weights * ranks)^2 > 2.5^2 * max(sum(weights^2) * mean(ranks^2), sum((weights * ranks)^2))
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
