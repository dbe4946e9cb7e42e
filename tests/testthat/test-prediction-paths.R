# The CPU takes rows down trees in several ways, by the size of the table and the shape of the forest.

withr::local_seed(1)
x <- mixed_frame(2500)
noisy <- target_for(x) + rnorm(nrow(x))

margins_of <- function(model, ...) unname(predict(model, ..., outputmargin = TRUE, strict_shape = TRUE))

# Some rows of a long table must get the bits that the naive walker gives, and so must short tables of them.
expect_walked <- function(model, data) {
  rows <- c(sample(nrow(data), 12), nrow(data))
  some <- data[rows, , drop = FALSE]
  walked <- walk_model(model, if (is.data.frame(some)) some else as.data.frame(as.matrix(some)))
  whole <- margins_of(model, data)
  expect_identical(whole[rows, , drop = FALSE], walked)
  for (count in c(3, 13, 13)) expect_identical(margins_of(model, some[1:count, ]), walked[1:count, , drop = FALSE])
  model$state$compiled <- NULL
  expect_identical(margins_of(model, some), walked) # as a first call, which compiles nothing
  model$state$compiled <- NULL
  withr::with_options(list(histboost.simd = FALSE), expect_identical(margins_of(model, data), whole))
}

test_that("trees of every depth give the naive walker's margins", {
  for (depth in c(1:10, 13)) expect_walked(fit(x, noisy, max_depth = depth, min_child_weight = 0, nrounds = 2), x)
  expect_walked(fit(x, noisy, max_depth = 0, max_leaves = 90, grow_policy = "lossguide", nrounds = 11), x)
})

test_that("so do large trees among small ones, with many thresholds for each column", {
  numbers <- x[c("smooth", "skewed", "gappy")]
  data <- xgb.DMatrix(numbers, label = noisy)
  model <- xgb.train(list(max_depth = 3, tree_method = "exact", eta = 0.02), data, 5)
  model <- xgb.train(list(max_depth = 0, lambda = 0, min_child_weight = 0), data, 9, xgb_model = model)
  model <- xgb.train(list(max_depth = 4), data, 60, xgb_model = model)
  expect_gt(max(forest_of(model)$size), 4000)
  expect_walked(model, numbers)
  leaves <- predict(model, numbers, predleaf = TRUE)
  expect_identical(unname(leaves[1:5, ]), unname(predict(model, numbers[1:5, ], predleaf = TRUE)))
})

test_that("so do large trees with categories, several outputs, or very many columns", {
  expect_walked(fit(x, cbind(noisy, rev(noisy)), max_depth = 0, min_child_weight = 0, lambda = 0, nrounds = 2), x)
  wide <- matrix(round(rnorm(1500 * 200), 1) * (runif(1500 * 200) < 0.2), 1500)
  data <- xgb.DMatrix(wide, label = rnorm(1500))
  skip_if_not_installed("Matrix")
  for (rounds in c(1, 5)) {
    model <- fit_matrix(data, max_depth = 0, min_child_weight = 0, lambda = 0, nrounds = rounds)
    expect_walked(model, wide)
    expect_identical(margins_of(model, Matrix::Matrix(wide, sparse = TRUE)), margins_of(model, wide))
  }
})

test_that("so do sets of levels that many trees share, and more sets than one stage has masks for", {
  factors <- as.data.frame(lapply(c(a = 3, b = 31, c = 32, d = 63, e = 64, f = 300), function(count) {
    factor(sample(c(seq_len(count), NA), 1100, TRUE))
  }))
  label <- rnorm(1100)
  expect_walked(fit(factors, label, max_depth = 4, max_cat_to_onehot = 1000, nrounds = 530), factors)
  model <- fit(factors, label, max_depth = 9, min_child_weight = 0, max_cat_to_onehot = 1, eta = 0.02, nrounds = 200)
  expect_gt(sum(forest_of(model)$left >= 0), 35000)
  expect_walked(model, factors)
})

test_that("a few rows at a time get a long table's bits, through splits of every form", {
  expect_as_table <- function(model, data) {
    whole <- margins_of(model, data)
    in_sixes <- lapply(split(1:300, 0:299 %/% 6), function(rows) margins_of(model, data[rows, , drop = FALSE]))
    expect_identical(do.call(rbind, unname(in_sixes)), whole[1:300, , drop = FALSE])
  }
  levels <- cbind(x, few = factor(sample(c(1:3, NA), 2500, TRUE)), many = factor(sample(c(1:70, NA), 2500, TRUE)))
  for (most in c(1, 100)) {
    model <- fit(levels, noisy, max_depth = 5, max_cat_to_onehot = most, nrounds = 300)
    expect_as_table(model, levels)
    # Children out of order, and splits that only missing values go left of.
    model$state$forest[c("left", "right")] <- model$state$forest[c("right", "left")]
    expect_as_table(model, levels)
    model$state$forest[c("left", "right")] <- model$state$forest[c("right", "left")]
    model$state$forest$threshold[c(TRUE, FALSE, FALSE, FALSE, FALSE)] <- -Inf
    expect_as_table(model, levels)
    # Nodes that no row can reach.
    model$state$forest$left[[2]] <- model$state$forest$right[[2]] <- -1L
    expect_as_table(model, levels)
  }
  expect_as_table(fit(x, cbind(noisy, rev(noisy)), multi_strategy = "multi_output_tree", nrounds = 9), x)

  # Children that are far from their parents.
  grid <- as.matrix(expand.grid(rep(list(0:1), 17)))[sample(2^17), ]
  model <- fit_matrix(xgb.DMatrix(grid, label = grid %*% 1.1^(1:17)), max_depth = 17, lambda = 0, nrounds = 1)
  expect_gt(max(forest_of(model)$left - seq_along(forest_of(model)$left)), 2^16)
  expect_as_table(model, grid)
})

test_that("a range of rounds gives the same bits whichever ranges were asked for before", {
  class <- findInterval(noisy, stats::quantile(noisy, 1:2 / 3))
  models <- list(
    fit(x, class, objective = "multi:softprob", num_class = 3, nrounds = 12),
    fit(x, noisy, max_depth = 0, min_child_weight = 0, lambda = 0, eta = 0.05, nrounds = 12)
  )
  for (model in models) {
    for (i in 1:6) {
      range <- sort(sample(12, 2, replace = TRUE))
      some <- x[seq_len(c(2, 40, 700)[[i %% 3 + 1]]), ]
      expected <- margins_of(xgb.slice.Booster(model, range[[1]], range[[2]]), some)
      for (again in 1:2) expect_identical(margins_of(model, some, iterationrange = range), expected)
    }
    expect_identical(
      predict(model, x[1:2, ], predcontrib = TRUE, iterationrange = c(1, 1)),
      predict(xgb.slice.Booster(model, 1, 1), x[1:2, ], predcontrib = TRUE)
    )
  }
})

test_that("a first call gives the bits of later ones, at any length and on any threads", {
  class <- findInterval(noisy, stats::quantile(noisy, 1:2 / 3))
  models <- list(
    fit(x, class, objective = "multi:softprob", num_class = 3, max_depth = 8, min_child_weight = 0, nrounds = 30),
    fit(x, cbind(noisy, rev(noisy)), multi_strategy = "multi_output_tree", nrounds = 5),
    fit(x, noisy, booster = "dart", rate_drop = 0.3, nrounds = 8)
  )
  odd <- x[1:1100, ]
  odd$smooth[1:6] <- c(Inf, -Inf, NaN, 0, -0, NA)
  for (model in models) {
    margins_of(model, odd[1, ])
    expected <- margins_of(model, odd)
    for (rows in c(1, 9, 100, 513, 1100)) {
      model$state$params$nthread <- rows %% 2 + 1
      model$state$compiled <- NULL
      expect_identical(margins_of(model, odd[seq_len(rows), ]), expected[seq_len(rows), , drop = FALSE])
    }
  }
})

test_that("a first call reads sparse rows, and a `missing` value, as later ones do", {
  skip_if_not_installed("Matrix")
  wide <- matrix(round(rnorm(600 * 300)) * (runif(600 * 300) < 0.2), 600)
  model <- fit_matrix(xgb.DMatrix(wide, label = rnorm(600)), nrounds = 20)
  sparse <- Matrix::Matrix(wide[1:20, ], sparse = TRUE)
  for (missing in c(NA, 0, 1)) {
    expected <- margins_of(model, wide, missing = missing)[1:20, , drop = FALSE]
    for (some in list(wide[1:20, ], sparse, methods::as(sparse, "RsparseMatrix"))) {
      model$state$compiled <- NULL
      expect_identical(margins_of(model, some, missing = missing), expected)
    }
  }
})
