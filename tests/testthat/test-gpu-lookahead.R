# The device begins each tree before the host has read the last. With no room for a batch, even classes and folds go
# that way.
local_lone_trees <- function(frame = parent.frame()) {
  withr::local_options(list(histboost.gpu_bytes = 0), .local_envir = frame)
}

streak_cases <- function(x, y) {
  list(
    stumps = list(y = y, max_depth = 1),
    deep = list(y = y, max_depth = 9, min_child_weight = 20),
    draws = list(y = y, subsample = 0.6, colsample_bytree = 0.5, max_thresholds = 4),
    by_gradient = list(y = y, subsample = 0.4, sampling_method = "gradient_based"),
    classes = list(y = findInterval(y, quantile(y, 1:2 / 3)), objective = "multi:softprob", num_class = 3),
    forest = list(y = y, num_parallel_tree = 2, subsample = 0.7),
    counts = list(y = round(abs(y)), objective = "count:poisson", monotone_constraints = c(1, -1, rep(0, ncol(x) - 2))),
    ordinal = list(
      y = findInterval(y, quantile(y, 1:2 / 3)), objective = "ordinal:logistic", num_class = 3, num_parallel_tree = 2,
      subsample = 0.5, sampling_method = "gradient_based"
    ),
    dart = list(y = y, booster = "dart", rate_drop = 0.2),
    no_gain = list(y = y, gamma = 1e9),
    # The first trees need several digits, and the later ones do not.
    outliers = list(y = y + 1e8 * (x[[1]] > quantile(x[[1]], 0.98, na.rm = TRUE)) %in% TRUE, eta = 0.99, lambda = 0)
  )
}

test_that("trees that are begun ahead are those that the CPU grows in turn", {
  skip_without_gpu()
  allow_constant_models()
  local_lone_trees()
  withr::local_seed(1)
  x <- mixed_frame(400)[-9]
  cases <- streak_cases(x, target_for(x))
  for (name in names(cases)) {
    data <- xgb.DMatrix(x, label = cases[[name]]$y)
    on <- function(device) {
      params <- modifyList(list(max_depth = 3, device = device, seed = 1), cases[[name]][-1])
      model <- xgb.train(params, data, 12, list(own = data), verbose = 0)
      list(forest_of(model), as.list(attr(model, "evaluation_log")))
    }
    expect_identical(on("cuda"), on("cpu"), label = name)
  }
})

test_that("folds that take turns with one learner keep to their own trees", {
  skip_without_gpu()
  local_lone_trees()
  withr::local_seed(2)
  x <- mixed_frame(400)[-9]
  x$y <- target_for(x)
  on <- function(device) {
    withr::local_seed(3)
    grid <- data.frame(max_depth = 2:3, subsample = c(1, 0.7))
    tuned <- histboost_tune(y ~ ., x, grid, 2, nrounds = 10, early_stopping_rounds = NULL, device = device)
    list(tidy.histboost_tuned(tuned), forest_of(tuned))
  }
  expect_identical(on("cuda"), on("cpu"))
})

test_that("gradients that overflow in a tree that was begun ahead are an error", {
  skip_without_gpu()
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  expect_refusal(xgb.train(list(eta = 1e6, max_depth = 2, device = "cuda"), data, 40), "not finite")
})
