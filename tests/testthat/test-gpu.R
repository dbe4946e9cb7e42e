skip_without_gpu <- function() skip_if(length(histboost_info()$gpus) == 0, "There is no GPU")

expect_same_on_gpu <- function(...) expect_identical(run_case(..., device = "cuda"), run_case(..., device = "cpu"))

for (name in names(same_bits_cases)) {
  test_that(paste("the GPU gives the CPU's bits:", name), {
    skip_without_gpu()
    withr::local_seed(1)
    case <- same_bits_cases[[name]]
    x <- mixed_frame(70000)
    expect_same_on_gpu(case, x, target_for(x))
    x <- mostly_zero_matrix(6000)
    y <- target_for(x)
    for (missing in c(NA, 0)) {
      expect_same_on_gpu(case, Matrix::Matrix(x, sparse = TRUE), y, feature_types = mostly_zero_types, missing = missing)
    }
  })
}

test_that("the GPU gives the CPU's bits on the smallest tables", {
  skip_without_gpu()
  withr::local_seed(2)
  for (rows in c(2, 3, 33, 1025)) {
    x <- mixed_frame(rows)
    for (case in same_bits_cases[c("defaults", "sampling")]) expect_same_on_gpu(case, x, target_for(x))
  }
})

test_that("the GPU carries what overflows its 32-bit counters", {
  skip_without_gpu()
  withr::local_seed(3)
  # Two bins for millions of rows whose gradients have one sign in each, so that every block wraps both ways.
  x <- cbind(as.integer(runif(4e6) < 0.5), as.integer(runif(4e6) < 0.01))
  expect_same_on_gpu(list(nrounds = 2), x, 1.9 * x[, 1] + 0.01 * x[, 2])
})

test_that("the GPU grows the same tree when it is short of histograms", {
  skip_without_gpu()
  withr::local_seed(4)
  x <- matrix(runif(30000 * 100), ncol = 100)
  expect_same_on_gpu(list(max_bin = 65536, max_depth = 8, nrounds = 1), x, target_for(x))
})

test_that("a GPU that is not there is refused by number", {
  skip_without_gpu()
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  expect_error(xgb.train(list(device = "cuda:99"), data, 1), "cuda:99", class = "histboost_error")
})

test_that("a model trained on the GPU predicts there after saveRDS, on no rows too", {
  skip_without_gpu()
  model <- xgb.train(list(device = "cuda:0"), xgb.DMatrix(iris[-1], label = iris[[1]]), 5)
  restored <- unserialize(serialize(model, NULL))
  expect_identical(expect_silent(predict(restored, iris)), predict(model, iris))
  expect_length(predict(restored, iris[0, ]), 0)
})
