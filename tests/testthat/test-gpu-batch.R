# Models that share the GPU's launches must have the bits that the CPU gives each of them.

# A GPU with too little shared memory takes every model the general way.
has_room <- !nzchar(Sys.getenv("EMULATED_GPU_SHARED_KB"))

# A callback that leaves in `seen` whether the run ended as a batch.
watch_batch <- function(seen) {
  new_callback("watch", list(), finish = function(...) {
    seen$is_batch <- core_is_batch(current$run$pointer)
    NULL
  })
}

# Returns all that a cross-validation gives, and whether it ended as a batch.
cross_validate <- function(data, params, device, nrounds = 3, folds = 2, callbacks = list(), ...) {
  seen <- new.env()
  rows <- seq_len(nrow(data)) # which come in thirteens, as the cases' queries do
  cv <- suppressWarnings(xgb.cv(
    c(params, device = device), data, nrounds, folds = split(rows, rows %/% 13 %% folds),
    verbose = FALSE, callbacks = c(callbacks, list(xgb.cb.cv.predict(save_models = TRUE), watch_batch(seen))), ...
  ))
  results <- list(lapply(cv$cv_predict$models, forest_of), as.list(cv$evaluation_log), cv$early_stop)
  list(results = results, is_batch = seen$is_batch)
}

expect_batch <- function(data, params, ..., is_batch = TRUE, label = NULL) {
  expected <- list(results = cross_validate(data, params, "cpu", ...)$results, is_batch = is_batch && has_room)
  expect_identical(cross_validate(data, params, "cuda", ...), expected, label = label)
}

batched_cases <- c(
  "defaults", "logistic", "classes", "sampling", "penalties", "clipped", "deep", "huge_labels", "huge_weights",
  "forest", "constraints", "positives", "hinge", "encoded", "random_thresholds", "huber", "log_error", "poisson",
  "gamma", "tweedie", "log_link_error", "expectiles", "aft_normal", "aft_standard", "two_targets",
  "balanced", "by_gradient", "absolute", "quantiles", "ndcg", "map", "pairwise", "cox"
)

expect_batched_cases <- function(x, names, feature_types = NULL) {
  y <- target_for(x)
  for (name in names) {
    case <- same_bits_cases[[name]]
    data <- rlang::exec(xgb.DMatrix, x, !!!case_info(case, y), feature_types = feature_types)
    params <- case_params(case, getinfo(data, "feature_type") == "c")
    expect_batch(data, params, nrounds = min(case$nrounds, 2), label = name)
  }
}

test_that("folds in a batch have the CPU's bits under sampling, constraints and extreme labels", {
  skip_without_gpu()
  withr::local_seed(1)
  expect_batched_cases(mixed_frame(500), c("classes", "sampling", "huge_weights", "forest", "constraints", "encoded"))
})

test_that("so they do where the host works out gradients, or refits leaves", {
  skip_without_gpu()
  withr::local_seed(7)
  x <- mixed_frame(260)[1:7]
  expect_batched_cases(x, c("balanced", "by_gradient", "absolute", "quantiles", "cox"))
  medians <- list(objective = "reg:absoluteerror", sampling_method = "gradient_based", subsample = 0.5, seed = 1)
  expect_batch(xgb.DMatrix(x, label = rnorm(260)), c(medians, max_depth = 2))
  pull <- function(margins, data) list(grad = tanh(margins - getinfo(data, "label")), hess = 1 + margins^2)
  expect_batch(xgb.DMatrix(x, label = rnorm(260)), list(max_depth = 2, seed = 1), objective = pull)
})

test_that("so they do in every case that a batch takes, on small and large tables", {
  skip_without_gpu(is_slow = TRUE)
  withr::local_seed(2)
  for (rows in c(300, if (is_emulated_gpu()) 9000 else c(9000, 150000))) {
    expect_batched_cases(mixed_frame(rows), batched_cases)
    some <- c("defaults", "sampling", "constraints", "huge_labels")
    expect_batched_cases(mostly_zero_matrix(rows), some, mostly_zero_types)
  }
})

test_that("nodes that are shared among blocks, and counters that overflow, have the CPU's sums", {
  skip_without_gpu()
  withr::local_seed(3)
  x <- cbind(flag = runif(14000) < 0.02, fine = runif(14000), coarse = round(runif(14000), 1))
  data <- xgb.DMatrix(x, label = 30 * x[, "flag"] + x[, "fine"], feature_weights = 3:1)
  params <- list(max_depth = 2, max_bin = 600, colsample_bynode = 0.7, seed = 1)
  for (folds in c(2, 9)) expect_batch(data, params, nrounds = 1, folds = folds)
})

test_that("thresholds that tie, or that floats cannot tell apart, are chosen as on the CPU", {
  skip_without_gpu()
  withr::local_seed(8)
  settings <- list(
    list(), list(alpha = 3), list(lambda = 1e25, alpha = 1e-3), list(max_delta_step = 0.2, alpha = 1),
    list(monotone_constraints = rep(c(1, -1, 0), 4)), list(base_score = -3e4, lambda = 0), list(min_child_weight = 7)
  )
  for (params in settings) {
    x <- matrix(runif(3600), 300)
    x[, 1:4][runif(1200) < 0.3] <- NA
    x[, 5] <- -x[, 6]
    data <- xgb.DMatrix(x, label = round(2 * x[, 6] + is.na(x[, 1]) + rnorm(300)))
    params <- c(params, max_depth = 5, seed = 1)
    expect_batch(data, params, nrounds = 1)
    # Watching other data keeps a model out of a batch. On so many columns, a warp searches each in the lower levels.
    wide <- xgb.DMatrix(x[, rep(1:12, if (is_emulated_gpu()) 1 else 30)], label = getinfo(data, "label"))
    alone <- function(device) {
      own <- replace(params, "monotone_constraints", list(rep_len(params$monotone_constraints %||% 0, ncol(wide))))
      forest_of(suppressWarnings(xgb.train(c(own, device = device), wide, 1, list(few = wide[1:9, ]), verbose = 0)))
    }
    expect_identical(alone("cuda"), alone("cpu"))
  }
})

test_that("nodes whose monotone bounds force on them a weight worse than zero are split as on the CPU", {
  skip_without_gpu()
  withr::local_seed(3)
  x <- matrix(as.double(sample(8, 4000, TRUE)), 1000)
  data <- xgb.DMatrix(x, label = x[, 1] / 4 + sin(2 * x[, 2]) + x[, 3] * x[, 4] / 16 + rnorm(1000))
  params <- list(monotone_constraints = c(1, -1, 0, 1), max_depth = 5, seed = 1)
  expect_batch(data, params)
  # Watching other data keeps a model out of a batch.
  few <- list(few = data[1:9, ])
  alone <- function(device) forest_of(xgb.train(c(params, device = device), data, 3, few, verbose = 0))
  expect_identical(alone("cuda"), alone("cpu"))
})

test_that("one small model is a batch, unless its trees are uniform or the host has to score it", {
  skip_without_gpu()
  withr::local_seed(9)
  data <- xgb.DMatrix(matrix(runif(2400), 400), label = rnorm(400))
  train <- function(device, params, ...) {
    seen <- new.env()
    params <- c(params, device = device, max_depth = 3, seed = 1)
    model <- xgb.train(params, data, 3, callbacks = list(watch_batch(seen)), ...)
    list(forest_of(model), seen$is_batch)
  }
  settings <- list(list(colsample_bylevel = 0.5), list(interaction_constraints = list(1:3)))
  for (params in settings) expect_identical(train("cuda", params), list(train("cpu", params)[[1]], has_room))
  expect_identical(train("cuda", list()), list(train("cpu", list())[[1]], FALSE))
  expect_identical(train("cuda", settings[[1]], evals = list(own = data), verbose = 0)[[2]], has_room)
  expect_false(train("cuda", settings[[1]], evals = list(other = data[1:9, ]), verbose = 0)[[2]])
})

test_that("a batch stops early, and follows parameters that change, as the CPU does", {
  skip_without_gpu()
  withr::local_seed(4)
  data <- xgb.DMatrix(matrix(runif(600), 200), label = rnorm(200))
  params <- list(max_depth = 2, seed = 1, subsample = 0.9)
  expect_batch(data, params, nrounds = 40, early_stopping_rounds = 4)
  expect_batch(data, params, callbacks = list(xgb.cb.reset.parameters(list(eta = 3:1 / 9, max_depth = c(1, 4, 2)))))
  # A limit on leaves is beyond a batch, so the models leave it after their first round.
  leaves <- list(xgb.cb.reset.parameters(list(max_leaves = c(0, 3, 0))))
  expect_batch(data, params, callbacks = leaves, is_batch = FALSE)
})

test_that("trees that do not fit in memory together are grown in waves", {
  skip_without_gpu()
  withr::local_seed(5)
  data <- xgb.DMatrix(matrix(runif(6000), 2000), label = sample(0:2, 2000, TRUE))
  params <- list(objective = "multi:softprob", num_class = 3, num_parallel_tree = 2, max_depth = 2, seed = 1)
  params$subsample <- 0.5
  withr::local_options(histboost.gpu_bytes = 90000)
  expect_batch(data, params, nrounds = 2)
})

test_that("gradients that are not finite are refused in a batch", {
  skip_without_gpu()
  data <- xgb.DMatrix(matrix(1:20), label = c(1e300, 2:20))
  expect_refusal(xgb.cv(list(device = "cuda"), data, 3, nfold = 3, verbose = FALSE), "not\\s+finite")
})

test_that("tuning on the GPU gives the CPU's scores and model", {
  skip_without_gpu()
  withr::local_seed(6)
  d <- data.frame(a = runif(300), g = factor(sample(9, 300, TRUE)))
  d$y <- sin(6 * d$a) + (d$g == 1) + rnorm(300)
  grid <- data.frame(max_depth = c(1, 3, 2), eta = c(1, 0.5, 0.9), subsample = c(1, 1, 0.6), nrounds = c(9, 30, 3))
  for (statistics in c(FALSE, TRUE)) {
    on <- function(device) {
      tuned <- histboost_tune(
        y ~ ., d, grid, folds = 3, early_stopping_rounds = 3, target_statistics = statistics, device = device
      )
      list(tuned$state$tuning, forest_of(tuned), tuned$state$held_out)
    }
    expect_identical(on("cuda"), on("cpu"))
  }
})

test_that("folds with an offset start from their own intercepts, as on the CPU", {
  skip_without_gpu()
  withr::local_seed(10)
  d <- data.frame(a = runif(300), g = factor(sample(9, 300, TRUE)), region = rep(1:3, 100), time = runif(300, 1, 3))
  d$y <- rpois(300, d$time * d$region^2 * (1 + d$a))
  formula <- y ~ a + g + offset(log(time))
  grid <- data.frame(max_depth = 1:2)
  # The device does all of the first one's rounds, and the host refits the second one's leaves.
  for (objective in c("count:poisson", "reg:absoluteerror")) {
    on <- function(device) {
      folds <- histboost_cv(formula, d, region, 3, objective = objective, max_depth = 2, device = device)
      tuned <- histboost_tune(
        formula, d, grid, region, 3, objective = objective, target_statistics = TRUE, device = device
      )
      list(fitted(folds), as.list(folds$evaluation_log), tuned$state$tuning, tuned$state$held_out)
    }
    expect_identical(on("cuda"), on("cpu"))
  }
  data <- xgb.DMatrix(d["a"], label = d$y, base_margin = log(d$time))
  trains <- list(structure(1:150, shifts = 1.5), structure(151:300, shifts = 2))
  expect_batch(data, list(objective = "count:poisson", max_depth = 2, seed = 1), train_folds = trains)
})

test_that("hundreds of trees that draw columns by node share a batch, with a last tile of a few columns", {
  skip_without_gpu()
  set.seed(1)
  rows <- if (nzchar(Sys.getenv("HISTBOOST_QUICK_GPU"))) 130 else 3000
  data <- xgb.DMatrix(matrix(rbinom(rows * 36, 3, 0.5), rows), label = rep_len(0:11, rows))
  params <- list(objective = "multi:softprob", num_class = 12, max_depth = 4, colsample_bynode = 0.3, seed = 1)
  expect_batch(data, params, nrounds = if (rows > 130) 10 else 1, folds = if (rows > 130) 20 else 2)
})
