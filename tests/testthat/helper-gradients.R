# Ways to see an objective's gradients and a metric's value through training, which is all that the package exports.

# The gradient and hessian of each row, as a matrix of rows x 2. Each comes from a stump that sets the row apart, in a
# leaf whose cover is the hessian and whose value is the Newton step. `...` is the rows' info.
gradients_at <- function(params, margins, ...) {
  stump <- list(eta = 1, lambda = 0, min_child_weight = 0, max_depth = 1)
  of_row <- function(row) {
    data <- xgb.DMatrix(cbind(seq_along(margins) != row) + 0, base_margin = margins, ...)
    forest <- forest_of(xgb.train(c(params, stump), data, 1))
    leaf <- max(forest$left[[1]], 0) + 1
    c(-forest$value[[leaf]], 1) * forest$cover[[leaf]]
  }
  t(vapply(seq_along(margins), of_row, c(0, 0)))
}

# The same of a function of all the margins, by central differences.
numerical_gradients <- function(loss, margins, step = 1e-4) {
  of_row <- function(row) {
    near <- vapply(c(-step, 0, step), function(move) loss(replace(margins, row, margins[[row]] + move)), 0)
    c((near[[3]] - near[[1]]) / (2 * step), sum(near * c(1, -2, 1)) / step^2)
  }
  t(vapply(seq_along(margins), of_row, c(0, 0)))
}

scores_at <- function(params, margins, ...) {
  data <- xgb.DMatrix(cbind(numeric(NROW(margins))), base_margin = margins, ...)
  model <- xgb.train(c(params, eta = 0), data, 1, evals = list(own = data), verbose = 0)
  unlist(attr(model, "evaluation_log"), use.names = FALSE)[-1]
}
