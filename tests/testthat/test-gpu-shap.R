expect_same_explanations <- function(model, x, on_gpu = x, ...) {
  gpu_model <- model_with(model, params = list(device = "cuda"))
  expect_identical(explain(gpu_model, on_gpu, ...), explain(model, x, ...))
  leaves <- function(model, x) unname(predict(model, x, predleaf = TRUE, ...))
  expect_identical(leaves(gpu_model, on_gpu), leaves(model, x))
}

test_that("the GPU explains with the CPU's bits", {
  skip_without_gpu()
  allow_constant_models()
  withr::local_seed(1)
  x <- mixed_frame(1000)
  y <- target_for(x)
  model <- fit(x, y, max_depth = 8, nrounds = 2)
  for (rows in c(1, 33, 200)) expect_same_explanations(model, x[seq_len(rows), ])
  x <- x[1:130, ]
  expect_same_explanations(model, x, to_gpu(x))
  expect_same_explanations(with_vector_leaves(model), x, base_margin = cbind(1:130, 0))
  expect_same_explanations(fit(x, y[1:130], booster = "dart", rate_drop = 0.5, one_drop = TRUE), x)
  expect_same_explanations(fit(x, 1:130 %% 3, objective = "multi:softprob", num_class = 4, max_depth = 1), x)
  expect_same_explanations(fit(x, y[1:130], gamma = 1e9), x)
  expect_same_explanations(chain_model(width = 21, depth = 30), matrix(runif(70 * 21), 70))
})

test_that("and on sparse rows, and in stretches when its memory is short", {
  skip_without_gpu()
  withr::local_seed(2)
  dense <- mostly_zero_matrix(300)[, 31:60]
  model <- fit(dense, target_for(dense))
  expect_same_explanations(model, dense, Matrix::Matrix(dense, sparse = TRUE))
  withr::local_options(histboost.gpu_bytes = 1e5)
  gpu_model <- model_with(model, params = list(device = "cuda"))
  expect_identical(explain(gpu_model, dense), explain(model, dense))
})

test_that("and with enough rows to fill it, which walk the trees in turn", {
  skip_without_gpu(is_slow = TRUE)
  withr::local_seed(3)
  x <- mixed_frame(60000)
  model <- fit(x, target_for(x), max_depth = 4)
  on_gpu <- model_with(model, params = list(device = "cuda"))
  expect_identical(predict(on_gpu, x, predcontrib = TRUE), predict(model, x, predcontrib = TRUE))
})
