test_that("a column's ranks, spread and gains are those that base R gives", {
  set.seed(1)
  for (count in c(1, 30, 2000)) {
    values <- c(sample(c(NA, 0, rnorm(count)), count, replace = TRUE), 1)
    ranks <- rank(values, na.last = "keep")
    centred <- replace(ranks - mean(ranks, na.rm = TRUE), is.na(ranks), 0)
    expect_equal(core_sort_and_rank(values, TRUE), list(sorted = sort(values), ranks = centred))
  }
  for (count in 10:60) {
    values <- rnorm(count)
    expect_identical(spread_of(values), diff(quantile(values, c(0.1, 0.9), names = FALSE, type = 1)))
  }
  expect_identical(c(spread_of(c(rep(0, 50), 6)), spread_of(c(2, 2)), spread_of(NA)), c(3, 1, 1))
  groups <- sample(-2:12, 500, replace = TRUE)
  gains <- rexp(500)
  expect_equal(gains_by(groups, gains, 10), vapply(1:10, function(k) sum(gains[groups == k]), 0))
})

test_that("derived columns have the same bins whether they are shared, binned afresh, or read from disk in blocks", {
  set.seed(2)
  rows <- 1500
  rare <- function() rnorm(rows) * (runif(rows) < 0.1)
  x <- data.frame(
    a = rnorm(rows), b = replace(rexp(rows), 1:90, NA), c = sample(0:6, rows, TRUE), d = rare(),
    f = factor(sample(40, rows, TRUE)), g = factor(sample(c(1:200, NA), rows, TRUE))
  )
  y <- x$a * x$c + 3 * x$d * x$a + as.integer(x$f) %% 3 + rnorm(rows)
  # The products with the rare column are so many that they are kept sparse.
  sparse <- lapply(1:34, function(k) new_derived("product", c(1, 3, 4), values = c(1, k / 10)))
  derived <- c(sparse, list(
    new_derived("product", c(1, 3)), new_derived("ratio", c(1, 3)), new_derived("sum", 1:2, values = c(1, -1)),
    new_derived("sum", 1:2, values = c(1, 1)), new_derived("sum", c(3, 3), values = c(1, 1)),
    new_derived("statistic", 5:6), new_derived("count", 5:6), new_derived("statistic", 3)
  ))
  folds <- list(list(train = 1:1000, derived = derived), list(train = 501:rows, derived = rev(derived)[-7]))
  forests_of <- function(data, max_bin, nthread = 1) {
    params <- resolve_params(list(
      max_bin = max_bin, nthread = nthread, colsample_bytree = 0.3, max_cat_to_onehot = 10, target_statistics = TRUE,
      seed = 1
    ))
    lapply(fit_rounds(data, folds, params, 8), `[[`, "forest")
  }
  once <- xgb.DataIter(
    f_next = function(env) if (is.null(env$done)) (env$done <- xgb.DataBatch(x, label = y)),
    f_reset = function(env) env$done <- NULL
  )
  on_disk <- xgb.ExtMemDMatrix(once, cache_prefix = tempdir())
  data <- xgb.DMatrix(x, label = y)
  for (max_bin in c(16, 400)) {
    expected <- forests_of(on_disk, max_bin)
    expect_identical(forests_of(data, max_bin, 2), expected)
    expect_identical(forests_of(data, max_bin), expected)
  }
  # A slice must not inherit the columns of other rows.
  expect_identical(forests_of(data[rows:1, ], 400), forests_of(xgb.DMatrix(x[rows:1, ], label = rev(y)), 400))
})
