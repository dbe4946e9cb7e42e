logistic <- list(objective = "binary:logistic", tree_method = "approx", max_bin = 16, seed = 1)

test_that("approx is hist while the hessians are all equal", {
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  expect_identical(learn_from(data, list(max_bin = 4, tree_method = "approx")), learn_from(data, list(max_bin = 4)))
})

test_that("approx puts its cuts at the quantiles of the hessians", {
  x <- cbind(v = -500:499)
  weight <- ifelse(x[, 1] >= 400, 27, 1) # three quarters of the weight is in the top tenth
  model <- xgb.train(list(tree_method = "approx", max_bin = 4), xgb.DMatrix(x, label = x[, 1], weight = weight), 1)
  forest <- model$state$forest
  expect_equal(sort(forest$threshold[forest$left >= 0]), c(400, 433, 467), tolerance = 0.004)
})

test_that("approx follows the hessians from round to round", {
  withr::local_seed(1)
  x <- cbind(v = runif(5000))
  data <- xgb.DMatrix(x, label = x[, 1] + rnorm(5000, sd = 0.02) > 0.4)
  count_thresholds <- function(params) length(unique(xgb.train(params, data, 20)$state$forest$threshold))
  expect_lte(count_thresholds(replace(logistic, "tree_method", "hist")), 16)
  expect_gt(count_thresholds(logistic), 32)
})

test_that("approx gives one model from memory and from pages, and scores evaluation sets exactly", {
  skip_if_not_installed("Matrix")
  withr::local_seed(2)
  folder <- withr::local_tempdir()
  for (x in list(mixed_frame(140000)[1:6], mostly_zero_matrix(3000))) {
    y <- target_for(x)
    y <- y > stats::median(y)
    whole <- xgb.DMatrix(x, label = y)
    paged <- xgb.ExtMemDMatrix(iterate(uneven_batches(x, label = y)), folder)
    expected <- learn_from(whole, logistic, nthread = 1)
    expect_identical(learn_from(paged, logistic, other = whole), expected)
    files <- list.files(folder, recursive = TRUE)
    expect_identical(learn_from(whole, logistic, other = paged), expected)
    expect_true(all(list.files(folder, recursive = TRUE) %in% files))
    p <- expected$predictions
    expect_equal(expected$log$other_logloss[[2]], -mean(log(ifelse(y, p, 1 - p))), tolerance = 1e-12)
  }
})
