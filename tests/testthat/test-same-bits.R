# More rows than one page holds, so that pages, shared pieces and packed counters all come into play.
rows <- 70000

for (name in names(same_bits_cases)) {
  test_that(paste("threads and vector instructions change no bit:", name), {
    withr::local_seed(1)
    x <- mixed_frame(rows)
    y <- target_for(x)
    case <- same_bits_cases[[name]]
    expected <- run_case(case, x, y, nthread = 1)
    expect_gt(length(expected$forest$left), 2 * length(expected$forest$size))
    expect_identical(expected$from_table, expected$from_bins)
    expect_identical(expected$log[["own_rmse"]], expected$log[["raw_rmse"]])

    withr::local_options(histboost.simd = "AVX2")
    expect_identical(run_case(case, x, y, nthread = 2), expected)
    withr::local_options(histboost.simd = FALSE)
    expect_identical(run_case(case, x, y, nthread = 7), expected)
  })
}

test_that("many threads change no bit, though their shares of the rows straddle pages", {
  withr::local_seed(6)
  x <- mixed_frame(150001)
  data <- xgb.QuantileDMatrix(x, label = target_for(x), weight = rexp(150001) * (runif(150001) > 0.1))
  grow <- function(nthread) xgb.train(list(max_depth = 8, seed = 1, nthread = nthread), data, 2)$state$forest
  expected <- grow(1)
  for (nthread in c(2, 7, 16)) expect_identical(grow(nthread), expected)
})

test_that("outputs whose roots are added up together get the trees that each gets alone", {
  allow_constant_models()
  withr::local_seed(8)
  x <- cbind(mixed_frame(rows), matrix(runif(12 * rows), rows), few = matrix(rpois(8 * rows, 0.4), rows))
  # Of the last three, one fills packed counters, one needs a second plane, and one is too small for a narrow format.
  y <- cbind(replicate(4, target_for(x) + rnorm(rows)), 50 + rnorm(rows), c(1e9, rnorm(rows - 1)), 1e-30 * rnorm(rows))
  weight <- rexp(rows) * (runif(rows) > 0.1)
  grow <- function(label, ...) {
    params <- list(max_depth = 2, base_score = 0, ...)
    xgb.train(params, xgb.QuantileDMatrix(x, label = label, weight = weight), 1)$state$forest[c("feature", "value")]
  }
  expected <- Reduce(function(a, b) Map(c, a, b), lapply(1:7, function(k) grow(y[, k])))
  expect_identical(grow(y, nthread = 1), expected)
  withr::local_options(histboost.simd = FALSE)
  expect_identical(grow(y, nthread = 2), expected)
})

test_that("sparse columns give the same trees whether or not their slots can be numbered in 16 bits", {
  skip_if_not_installed("Matrix")
  withr::local_seed(7)
  x <- Matrix::rsparsematrix(5000, 30, 0.03)
  y <- as.vector(x %*% rnorm(30))
  # These have too few rows to be split on.
  rare <- Matrix::sparseMatrix(sample(5000, 70000, TRUE), 1:70000, x = 1, dims = c(5000, 70000))
  grow <- function(table) xgb.train(list(min_child_weight = 2), xgb.DMatrix(table, label = y), 2)$state$forest
  expect_identical(grow(cbind(x, rare)), grow(x))
})

for (missing in c(NA, 0)) {
  test_that(paste("dense and sparse forms of a table give the same bits, with missing =", missing), {
    allow_constant_models()
    skip_if_not_installed("Matrix")
    withr::local_seed(2)
    x <- mostly_zero_matrix(6000)
    y <- target_for(x)
    by_column <- Matrix::Matrix(x, sparse = TRUE)
    by_row <- methods::as(by_column, "RsparseMatrix")
    for (case in same_bits_cases) {
      run <- function(table) run_case(case, table, y, feature_types = mostly_zero_types, missing = missing)
      expected <- run(x)
      expect_identical(expected$from_table, expected$from_bins)
      expect_identical(run(by_column), expected)
      expect_identical(run(by_row), expected)
    }
  })

  test_that(paste("how the bins are stored changes no bit, with missing =", missing), {
    withr::local_seed(3)
    x <- mostly_zero_matrix(rows)
    y <- target_for(x)
    make <- function(...) xgb.QuantileDMatrix(x, label = y, feature_types = mostly_zero_types, missing = missing, ...)
    sparse <- make()
    expect_identical(sum(sparse$state$binned$cuts$sparse), 60L)
    template <- make()
    template$state$binned$cuts$sparse[] <- FALSE
    dense <- make(ref = template)
    for (params in c(same_bits_cases[c("defaults", "sampling", "loss_guided")], list(list(max_depth = 11)))) {
      grow <- function(data) xgb.train(c(params, seed = 1), data, 2)
      expect_identical(grow(sparse)$state$forest, grow(dense)$state$forest)
    }
  })
}

test_that("sums are exact where one bin of a sparse or a 16-bit column has more rows than a packed counter holds", {
  withr::local_seed(5)
  count <- 60000
  # The counts of entries lie on both sides of the 4,095 rows that a packed counter is sure to hold.
  sparse <- vapply(c(9000, 4096, 4095, rep(50, 30)), function(n) as.double(sample(count) <= n), numeric(count))
  wide <- ifelse(stats::runif(count) < 0.5, 0, sample(400, count, TRUE))
  x <- cbind(sparse, wide)
  for (column in c(1, 2, 3, ncol(x))) {
    # These labels put the gradients at the top of their range, all with one sign.
    is_set <- x[, column] == if (column == ncol(x)) 0 else 1
    data <- xgb.QuantileDMatrix(x, label = is_set * (1 - 2^-19), max_bin = 1000)
    expect_identical(sum(data$state$binned$cuts$sparse), ncol(sparse))
    for (nthread in 1:2) {
      model <- xgb.train(list(max_depth = 1, eta = 1, lambda = 0, base_score = 0, nthread = nthread), data, 1)
      expect_equal(unname(predict(model, x)), is_set * (1 - 2^-19), tolerance = 1e-7)
    }
  }
})

test_that("a short table, whose columns the threads share, gives the same bits", {
  withr::local_seed(4)
  x <- matrix(stats::runif(15000 * 45), 15000)
  x[, 1:9] <- round(4 * x[, 1:9])
  y <- rowSums(x[, c(1, 9, 20, 45)]) + stats::rnorm(nrow(x))
  grow <- function(nthread) {
    forest_of(fit(x, y, nrounds = 3, subsample = 0.9, colsample_bytree = 0.7, seed = 1, nthread = nthread))
  }
  for (nthread in c(2, 3, 7)) expect_identical(grow(nthread), grow(1))
})

test_that("a grower short of histograms grows the same tree", {
  withr::local_seed(4)
  x <- matrix(runif(20000 * 20), ncol = 20)
  y <- target_for(x)
  # Empty columns with a reference's cuts offer no splits, but make each histogram 19 MB, so that only a dozen fit.
  padded <- xgb.QuantileDMatrix(cbind(x, x, x), max_bin = 65536)
  roomy <- xgb.QuantileDMatrix(x, label = y, max_bin = 65536)
  cramped <- xgb.QuantileDMatrix(cbind(x, NA * x, NA * x), label = y, ref = padded)
  grow <- function(data) xgb.train(list(max_depth = 6), data, 1)$state$forest
  expect_identical(grow(cramped), grow(roomy))
})
