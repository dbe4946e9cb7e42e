expect_same_on_gpu <- function(...) {
  allow_constant_models()
  expect_identical(run_case(..., device = "cuda"), run_case(..., device = "cpu"))
}

for (name in names(same_bits_cases)) {
  test_that(paste("the GPU gives the CPU's bits:", name), {
    skip_without_gpu(is_slow = name %in% c("deep", "fine_bins"))
    withr::local_seed(1)
    case <- same_bits_cases[[name]]
    x <- mixed_frame(70000)
    expect_same_on_gpu(case, x, target_for(x))
    x <- mostly_zero_matrix(6000)
    y <- target_for(x)
    x <- Matrix::Matrix(x, sparse = TRUE)
    for (missing in c(NA, 0)) {
      expect_same_on_gpu(case, x, y, feature_types = mostly_zero_types, missing = missing)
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

test_that("the GPU finds the CPU's sets among thousands of categories", {
  skip_without_gpu()
  withr::local_seed(6)
  x <- data.frame(lapply(c(a = 513, b = 1500, c = 20000), function(levels) factor(sample(levels, 60000, TRUE))))
  x$b[1:3000] <- NA
  # Levels 256 apart fall to one thread, which then holds far more than its share of the extremes.
  y <- rnorm(513)[x$a] + is.na(x$b) + 3 * sin(as.integer(x$c) %% 256) + rnorm(60000, sd = 0.1)
  for (most in c(1, 2, 64, 257, 258, 5000)) expect_same_on_gpu(list(max_cat_threshold = most, nrounds = 2), x, y)
})

test_that("the GPU grows the same tree when it is short of histograms", {
  skip_without_gpu(is_slow = TRUE)
  withr::local_seed(4)
  x <- matrix(runif(30000 * 100), ncol = 100)
  expect_same_on_gpu(list(max_bin = 65536, max_depth = 8, nrounds = 1), x, target_for(x))
})

test_that("a GPU that is not there is refused by number", {
  skip_without_gpu()
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  expect_refusal(xgb.train(list(device = "cuda:99"), data, 1), "cuda:99")
})

test_that("a model trained on the GPU predicts there after saveRDS, on no rows too", {
  skip_without_gpu()
  model <- xgb.train(list(device = "cuda:0"), xgb.DMatrix(iris[-1], label = iris[[1]]), 5)
  restored <- unserialize(serialize(model, NULL))
  expect_identical(expect_silent(predict(restored, iris)), predict(model, iris))
  expect_length(predict(restored, iris[0, ]), 0)
})

for (seed in 1:12) {
  test_that(paste("the GPU gives the CPU's model from memory, batches and pages, with seed", seed), {
    skip_without_gpu(is_slow = seed > 4)
    problem <- random_problem(seed)
    expected <- learn_from(problem$whole, problem$params)
    matrices <- c(list(problem$whole), matrices_of(problem))
    # With no room to spare, every page but the first comes and goes.
    for (bytes in list(NULL, 0)) {
      withr::local_options(histboost.gpu_bytes = bytes)
      for (data in matrices) {
        expect_identical(learn_from(data, problem$params, device = "cuda", other = matrices[[3]]), expected)
      }
    }
  })
}

test_that("the GPU gives the CPU's bits when it pages, however many pages stay", {
  skip_without_gpu(is_slow = TRUE)
  withr::local_seed(5)
  dense <- mixed_frame(40000)[rep(1:40000, 15), ]
  sparse <- mostly_zero_matrix(20000)[rep(1:20000, 15), ]
  for (x in list(dense, sparse)) {
    y <- target_for(x)
    for (bytes in c(0, 16e6)) {
      withr::local_options(histboost.gpu_bytes = bytes)
      for (case in same_bits_cases[c("classes", "loss_guided", "huge_labels")]) expect_same_on_gpu(case, x, y)
    }
  }
})

test_that("approx gives the CPU's model on the GPU", {
  skip_without_gpu()
  withr::local_seed(6)
  x <- mixed_frame(70000)
  y <- target_for(x) > 0
  params <- list(objective = "binary:logistic", tree_method = "approx", seed = 1)
  whole <- xgb.DMatrix(x, label = y)
  paged <- xgb.ExtMemDMatrix(iterate(list(list(data = x, label = y))))
  expected <- learn_from(whole, params)
  expect_identical(learn_from(whole, params, device = "cuda", other = paged), expected)
  expect_identical(learn_from(paged, params, device = "cuda", other = whole), expected)
  expect_identical(learn_from(xgb.DMatrix(to_gpu(x), label = y), params, device = "cuda"), expected)
})

test_that("a table on the GPU is binned and predicted as it is on the host", {
  skip_without_gpu()
  allow_constant_models()
  withr::local_seed(7)
  frame <- cbind(mixed_frame(150000), text = c("b", "a", NA), day = as.Date("2024-01-01") + 1:500, blank = NA)
  for (x in list(frame, mostly_zero_matrix(3000), frame[1, ])) {
    y <- rnorm(nrow(x))
    on_gpu <- to_gpu(x)
    expect_identical(dim(on_gpu), dim(x))
    for (missing in c(NA, 0)) {
      bin <- function(table) xgb.QuantileDMatrix(table, label = y, missing = missing, max_bin = 300)
      expect_identical(as.list(bin(on_gpu)$state, sorted = TRUE), as.list(bin(x)$state, sorted = TRUE))
      model <- xgb.train(list(device = "cuda"), bin(on_gpu), 5)
      expect_identical(expect_silent(predict(model, on_gpu, missing)), predict(model, x, missing))
    }
    on_cpu <- xgb.train(list(), xgb.DMatrix(on_gpu, label = y), 5)
    expect_length(capture_warnings(copied <- predict(on_cpu, on_gpu)), 1)
    expect_identical(copied, predict(on_cpu, x))
  }
})

test_that("a table on the GPU is matched by name and label, and may be one batch among others", {
  skip_without_gpu()
  model <- xgb.train(list(device = "cuda"), xgb.DMatrix(iris[-1], label = iris[[1]]), 5)
  shuffled <- transform(rev(iris), Species = factor(Species, rev(levels(Species))))
  expect_identical(predict(model, to_gpu(shuffled)), predict(model, iris))
  expect_warning(predict(model, to_gpu(transform(iris, Species = "new"))), "new", class = "histboost_warning")

  parts <- lapply(split(iris, iris$Species), function(part) list(data = droplevels(part[-1]), label = part[[1]]))
  on_gpu <- lapply(parts, function(part) replace(part, "data", list(to_gpu(part$data))))
  mixed <- function() iterate(function(pass) if (pass == 1) c(on_gpu[1], parts[2:3]) else c(parts[1], on_gpu[2:3]))
  expected <- learn_from(xgb.DMatrix(iris[-1], label = iris[[1]]), list())
  expect_identical(learn_from(xgb.QuantileDMatrix.from_iterator(mixed()), list()), expected)
  expect_identical(learn_from(xgb.ExtMemDMatrix(mixed()), list()), expected)
  expect_refusal(predict(model, unserialize(serialize(to_gpu(iris), NULL))), "no longer")
})

test_that("to_gpu() gives the table back, with a warning, where there is no GPU", {
  skip_if(length(histboost_info()$gpus) > 0, "There is a GPU")
  expect_warning(same <- to_gpu(iris), "no GPU", class = "histboost_warning")
  expect_identical(same, iris)
})

test_that("to_gpu() refuses what it cannot hold", {
  skip_if_not_installed("Matrix")
  expect_refusal(to_gpu(Matrix::rsparsematrix(5, 5, 0.5)), "sparse")
  expect_refusal(to_gpu(iris, "cpu"), "device")
})

test_that("histograms fit a GPU's shared memory, and a GPU that cannot serve is refused by name", {
  skip_if_not(is_emulated_gpu(), "Only an emulated GPU can be changed")
  set.seed(1)
  x <- matrix(runif(2100 * 3), ncol = 3)
  fit_on <- function(device) fit(x, sin(9 * x[, 1]) + x[, 2], max_depth = 3, device = device)
  withr::local_envvar(EMULATED_GPU_SHARED_KB = "48")
  expect_same_model(fit_on("cuda"), fit_on("cpu"))
  withr::local_envvar(EMULATED_GPU_SHARED_KB = "32")
  expect_refusal(fit_on("cuda"), "Emulated GPU has 32 KB of shared memory")
  withr::local_envvar(EMULATED_GPU_LACKS_CODE = "true")
  expect_refusal(fit_on("cuda"), "no code for the Emulated GPU .compute capability 1.0.*HISTBOOST_CUDA_ARCHS")
})
