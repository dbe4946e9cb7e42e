# All the terms of an additive model have had the same rounds. That is too few for a strong term and too many for one
# that is only noise. So each is multiplied by a *scale* of its own, which the held-out rows choose.

# `purified` is from purify(), for the final model and then for each fold of the `scored` blend. Returns it scaled.
#
# The scales are one Newton step from 1, with a prior whose standard deviation is 0.3. Only the 100 largest terms take
# it. It needs a loss that curves, and folds from which every class can be learnt.
scale_terms <- function(purified, scored, task, design, params) {
  if (predicts(params$objective, "median", "quantile", "centre") || !is.null(task$evened_folds)) return(purified)
  outputs <- seq_len(ncol(scored$margins))
  held <- held_rows(scored$folds)
  places <- draw_rows(which(held %in% rows_with_weight(task$matrix$state)), 1e5 %/% length(outputs))
  derivatives <- derivatives_at(scored$margins, take_info_rows(task$matrix$state$info, held), params)
  gradients <- derivatives$grad[places, , drop = FALSE]
  hessians <- derivatives$hess[places, , drop = FALSE]
  sizes <- vapply(purified$terms, function(term) term_size(term$effects[, outputs, drop = FALSE], term$weights), 0)
  chosen <- utils::head(order(-signif(sizes, 9)), 100)

  # What each term adds to each held-out margin, in the model of its fold. A term is measured from its mean under the
  # hessians, so that to scale it leaves the total of the predictions as it was.
  models <- outer(length(outputs) * folds_of_held_rows(scored$folds)[places], outputs, `+`)
  effects <- lapply(purified$terms[chosen], function(term) {
    cells <- place_in_table(design$axes[term$places], lapply(design$cells[term$places], `[`, held[places]))
    matrix(term$effects[cbind(cells, c(models))], length(places))
  })
  means <- lapply(effects, function(own) colSums(own * hessians) / pmax(colSums(hessians), .Machine$double.xmin))
  columns <- do.call(cbind, Map(function(own, mean) c(add_intercept(own, -mean)), effects, means))
  changes <- newton_changes(columns, c(gradients), c(hessians), 0.3)

  scale <- function(term, change) replace(term, "effects", list((1 + change) * term$effects))
  purified$terms[chosen] <- Map(scale, purified$terms[chosen], changes)
  purified$constant[outputs] <- purified$constant[outputs] - Reduce(`+`, Map(`*`, means, changes))
  purified
}

# How much of each of the `columns` to add to the margins, from -1 up. These are rounded, so that the last bits of a
# library for linear algebra cannot change a model.
newton_changes <- function(columns, gradients, hessians, prior) {
  dispersion <- sum(gradients^2) / sum(hessians)
  information <- crossprod(columns * sqrt(hessians)) / dispersion + diag(1 / prior^2, ncol(columns))
  if (!all(is.finite(information)) || rcond(information) < 1e-12) return(numeric(ncol(columns)))
  pmax(round(-c(solve(information, crossprod(columns, gradients) / dispersion)), 2), -1)
}
