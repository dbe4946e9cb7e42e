# Refines the weights of a blend by a ridge regression on its members' held-out margins (Breiman, 1996).
#
# A weight may come out below zero. Two members that are alike but for one thing, such as smooth thresholds against
# greedy ones, then take the blend further in that direction than either goes alone. That could break a monotone
# constraint or the order of cut points, so models with those have no such weights.

# One Newton step from the given `weights`, which are returned if it does not improve the held-out score.
stack_weights <- function(weights, starts, members, dataset, rows) {
  params <- members[[1]]$params
  margins <- blend_margins(starts, members, weights)
  loss <- loss_around(margins, lapply(members, function(member) member$margins - starts), dataset, rows, params)
  # Before the rows are seen, each weight is expected to be within about a quarter of where it is.
  step <- newton_equations(loss, diag(15, length(weights)))
  if (is.null(step)) return(weights)
  may_be_negative <- all(params$monotone_constraints == 0) && !has_later_outputs(params$objective)
  # Few rows can seldom tell members apart, and then it is best to keep more of them. Their trees also cost less.
  least_evidence <- if (length(rows) < 2500) 0.5 else 1
  target <- c(step$precision %*% weights) + step$target
  stacked <- solve_sparingly(step$precision, target, least_evidence, may_be_negative)
  if (sum(stacked) <= 0) return(weights)
  # The weights are rounded, since linear algebra differs between machines in its last digits.
  stacked <- round(stacked * min(1, max(blend_totals) / sum(stacked)), 4)

  metrics <- deciding_metrics(params)
  score <- new_scorer(dataset, rows, params, metrics)
  list(weights, stacked)[[best_of(list(margins, blend_margins(starts, members, stacked)), score, metrics)]]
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

# The `slope` and `curvature` of the objective's loss in the weights of some `steps`, around these margins. The
# curvature is taken from differences of gradients, since an objective's own hessians may be only a bound. Divided by
# its `noise`, the loss varies from one sample of rows to another as a negative log-likelihood does.
loss_around <- function(margins, steps, dataset, rows, params) {
  derivatives <- of_margins(core_gradients, dataset, rows, params)
  along_steps <- function(values) vapply(steps, function(step) sum(step * values), 0)
  gradients <- derivatives(margins)$grad
  bend <- function(step) along_steps(derivatives(margins + step / 32)$grad - gradients) * 32
  curvature <- vapply(steps, bend, numeric(length(steps)))

  middle <- Reduce(`+`, steps) / length(steps)
  units <- dataset$info[["units"]][rows]
  variance_of <- function(step) {
    slopes <- rowSums((step - middle) * gradients)
    sum((if (is.null(units)) slopes else rowsum(slopes, units))^2)
  }
  noise <- sum(vapply(steps, variance_of, 0)) / (sum(diag(curvature)) - sum(curvature) / length(steps))
  list(slope = along_steps(gradients), curvature = (curvature + t(curvature)) / 2, noise = noise)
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
