# Refines the weights of a blend by a ridge regression on its members' held-out margins (Breiman, 1996).
#
# A weight may come out below zero. Two members that are alike but for one thing, such as smooth thresholds against
# greedy ones, then take the blend further in that direction than either goes alone. That could break a monotone
# constraint or the order of cut points, so models with those have no such weights.

# One Newton step from the given `weights`, which are returned if it does not improve the score of the `held` rows.
stack_weights <- function(weights, held) {
  params <- held$members[[1]]$params
  loss <- loss_around(weights, held)
  # Before the rows are seen, each weight is expected to be within about a quarter of where it is.
  step <- newton_equations(loss, diag(15, length(weights)))
  if (is.null(step)) return(weights)
  may_be_negative <- all(params$monotone_constraints == 0) && !has_later_outputs(params$objective)
  # Few rows can seldom tell members apart, and then it is best to keep more of them. Their trees also cost less.
  least_evidence <- if (held$rows$rows < 2500) 0.5 else 1
  target <- c(step$precision %*% weights) + step$target
  stacked <- solve_sparingly(step$precision, target, least_evidence, may_be_negative)
  if (sum(stacked) <= 0) return(weights)
  # The weights are rounded, since linear algebra differs between machines in its last digits.
  stacked <- round(stacked * min(1, max(blend_totals) / sum(stacked)), 4)
  list(weights, stacked)[[best_blend(held, cbind(weights, stacked), deciding_metrics(params))]]
}

# A Newton step solves `precision %*% step = target`, given a `loss` as from loss_around() and the precision of a normal
# `prior` around no step. NULL if there is no step to trust: a loss with kinks may have no least value in this form, and
# labels without noise leave too few digits to find it.
newton_equations <- function(loss, prior) {
  if (!isTRUE(all(is.finite(unlist(loss))) && loss$noise > 0)) return(NULL)
  precision <- loss$curvature / loss$noise + prior
  sizes_of <- function(matrix) eigen(matrix, symmetric = TRUE, only.values = TRUE)$values
  sizes <- sizes_of(precision)
  if (min(sizes) < max(min(sizes_of(prior)) / 15, 1e-9 * max(sizes))) return(NULL)
  list(precision = precision, target = -loss$slope / loss$noise)
}

# The `slope` and `curvature` of the objective's loss on the `held` rows, around these `weights`. Divided by its
# `noise`, the loss varies from one sample of rows to another as a negative log-likelihood does.
loss_around <- function(weights, held) {
  units <- held$rows$info[["units"]]
  loss <- from_core(core_loss_in_weights(held, weights, if (!is.null(units)) match(units, units)))
  curvature <- loss$curvature
  noise <- sum(loss$variances) / (sum(diag(curvature)) - sum(curvature) / length(weights))
  list(slope = loss$slope, curvature = (curvature + t(curvature)) / 2, noise = noise)
}

# Solves `precision %*% weights = target`, but gives no weight to a member whose own is fewer than `least_evidence`
# standard errors from zero. Such a member would not repay its trees.
solve_sparingly <- function(precision, target, least_evidence, may_be_negative) {
  kept <- seq_along(target)
  repeat {
    variances <- solve(precision[kept, kept, drop = FALSE])
    weights <- c(variances %*% target[kept])
    evidence <- round((if (may_be_negative) abs(weights) else weights) / sqrt(diag(variances)), 6)
    if (min(evidence) >= least_evidence || length(kept) == 1) return(replace(0 * target, kept, weights))
    kept <- kept[-which.min(evidence)]
  }
}
