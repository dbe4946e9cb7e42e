# All the terms of an additive model have had the same rounds. That is too few for a strong term and too many for one
# that is only noise. So the held-out rows choose how much more or less to have of each term. They do the same for its
# *detail*, which is what smoothing would take from it.

# `purified` is from purify(), for the final model and then for each fold of the `scored` blend. Returns it scaled.
#
# The changes are one Newton step, which only the 100 largest terms take. It needs a loss that curves, and folds from
# which every class can be learnt.
scale_terms <- function(purified, scored, task, design, params) {
  if (predicts(params$objective, "median", "quantile", "centre") || !is.null(task$evened_folds)) return(purified)
  outputs <- seq_len(ncol(scored$margins))
  held <- held_rows(scored$folds)
  places <- draw_rows(which(held %in% rows_with_weight(task$matrix$state)), 6e4 %/% length(outputs))
  derivatives <- of_margins(core_gradients, task$matrix$state, held, params)(scored$margins)
  gradients <- derivatives$grad[places, , drop = FALSE]
  hessians <- derivatives$hess[places, , drop = FALSE]
  sizes <- vapply(purified$terms, function(term) term_size(term$effects[, outputs, drop = FALSE], term$weights), 0)
  chosen <- utils::head(order(-signif(sizes, 9)), 100)
  terms <- purified$terms[chosen]
  parts <- c(terms, lapply(terms, detail_of, design, task$params$monotone_constraints))

  # What each part adds to each held-out margin, in the model of its fold. A part is measured from its mean under the
  # hessians, so that to add it leaves the total of the predictions as it was.
  models <- outer(length(outputs) * folds_of_held_rows(scored$folds)[places], outputs, `+`)
  effects <- lapply(parts, function(part) {
    cells <- place_in_table(design$axes[part$places], lapply(design$cells[part$places], `[`, held[places]))
    matrix(part$effects[cbind(cells, c(models))], length(places))
  })
  means <- lapply(effects, function(own) colSums(own * hessians) / pmax(colSums(hessians), .Machine$double.xmin))
  columns <- do.call(cbind, Map(function(own, mean) c(add_intercept(own, -mean)), effects, means))
  changes <- matrix(newton_changes(columns, c(gradients), c(hessians), prior_of_changes(terms)), ncol = 2)
  changes[changes[, 1] <= -1, ] <- rep(c(-1, 0), each = sum(changes[, 1] <= -1)) # no term is turned over

  tables <- lapply(purified$terms, `[[`, "effects")
  change <- function(term, detail, own, of_detail) (1 + own) * term$effects + of_detail * detail$effects
  tables[chosen] <- Map(change, terms, parts[-seq_along(terms)], changes[, 1], changes[, 2])
  again <- purify_again(tables, design)
  again$constant <- again$constant + purified$constant
  again$constant[outputs] <- again$constant[outputs] - Reduce(`+`, Map(`*`, means, changes))
  again
}

# As purify(), for `tables` that have none for the coarse copies of columns.
purify_again <- function(tables, design) {
  is_copy <- duplicated(axis_features(design$axes))
  zeros <- lapply(design$axes[is_copy], function(axis) matrix(0, cell_count(axis), ncol(tables[[1]])))
  purify(append(tables, zeros, sum(!is_copy)), design)
}

# A term less its running mean, over a fifth of the cells of each axis that has an order. A curve with a monotone
# constraint has no detail, since more of that could break it.
detail_of <- function(term, design, directions) {
  axes <- design$axes[term$places]
  counts <- c(vapply(axes, cell_count, 0L), 1L)[1:2]
  has_order <- !vapply(axes, `[[`, NA, "is_categorical") & all(directions[term$places] == 0)
  reaches <- c(has_order, FALSE)[1:2] * (counts %/% 10)
  pool <- function(values) {
    dim(values) <- c(counts, NCOL(values))
    for (reach in reaches) {
      values[] <- pool_neighbours(matrix(values, nrow(values)), reach)
      values <- aperm(values, c(2, 1, 3))
    }
    matrix(values, prod(counts))
  }
  weights <- term$weights + mean(term$weights) / 5 # since many cells of a pair are empty
  smooth <- if (any(reaches > 0)) pool(term$effects * weights) / c(pool(weights)) else term$effects
  replace(term, "effects", list(term$effects - smooth))
}

# The covariance of the changes, for the `terms` and then for their details. Curves change somewhat alike, as do pairs.
prior_of_changes <- function(terms) {
  widths <- lengths(lapply(terms, `[[`, "places"))
  kinds <- c(widths, -widths)
  diag(ifelse(kinds > 0, 0.3, 0.4)^2) + 0.15^2 * outer(kinds, kinds, "==")
}

# How much of each of the `columns` to add to the margins, given the covariance of a `prior` around zero. These are
# rounded, so that the last bits of a library for linear algebra cannot change a model.
newton_changes <- function(columns, gradients, hessians, prior) {
  loss <- list(
    slope = c(crossprod(columns, gradients)), curvature = crossprod(columns * sqrt(hessians)),
    noise = sum(gradients^2) / sum(hessians)
  )
  step <- newton_equations(loss, solve(prior))
  if (is.null(step)) numeric(ncol(columns)) else round(solve(step$precision, step$target), 2)
}
