# Tables for linear models, and a naive linear booster.

# Columns that are full, gappy, mostly zero, and both.
linear_table <- function(rows) {
  column <- function(share, gaps) {
    replace(round(16 * rnorm(rows)) / 16 * (runif(rows) < share), runif(rows) < gaps, NA)
  }
  cbind(
    a = column(1, 0), b = column(1, 0.2), c = column(0.25, 0), d = column(0.3, 0.1), e = column(0.6, 0),
    f = column(1, 0)
  )
}

zero_filled <- function(x) replace(x, is.na(x), 0)

linear_target <- function(x) drop(zero_filled(x) %*% rnorm(ncol(x))) + rnorm(nrow(x), mean = 1)

fit_linear <- function(...) fit(..., booster = "gblinear")

# `derive(margins)` gives one output's weighted `g` and `h`. Returns what coef() would.
naive_linear <- function(x, derive, start, nrounds, eta, lambda, alpha, feature_selector, top_k) {
  x <- zero_filled(x)
  intercept <- start
  b <- numeric(ncol(x))
  for (round in seq_len(nrounds)) {
    began <- intercept + drop(x %*% b)
    at <- derive(began)
    slopes <- function() at$g + at$h * (intercept + drop(x %*% b) - began)
    step <- function(j) {
      g <- sum(slopes() * x[, j]) + lambda * b[[j]]
      h <- sum(at$h * x[, j]^2) + lambda
      if (b[[j]] >= g / h) max(-(g + alpha) / h, -b[[j]]) else min(-(g - alpha) / h, -b[[j]])
    }
    by_size <- function() order(-abs(vapply(seq_along(b), step, 0)))
    intercept <- intercept - eta * sum(slopes()) / sum(at$h)
    sorted <- by_size()
    for (i in seq_len(top_k)) {
      j <- switch(feature_selector, cyclic = i, thrifty = sorted[[i]], greedy = by_size()[[1]])
      b[[j]] <- b[[j]] + eta * step(j)
    }
  }
  stats::setNames(c(intercept, b), c("(Intercept)", colnames(x)))
}
