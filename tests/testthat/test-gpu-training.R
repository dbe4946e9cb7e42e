# Runs that move margins or gradients between the host and the GPU. Each takes the parameters that name the device.
validated <- function(x, label, ...) {
  function(on) {
    folds <- split(seq_len(nrow(x)), seq_len(nrow(x)) %% 3)
    cv <- xgb.cv(c(on, ...), xgb.DMatrix(x, label = label), 3, folds = folds, prediction = TRUE, verbose = FALSE)
    list(as.list(cv$evaluation_log), cv$cv_predict)
  }
}

trained <- function(x, label, ..., objective = NULL, earlier = NULL) {
  function(on) {
    evals <- list(own = xgb.DMatrix(x, label = label), other = xgb.DMatrix(x[1:99, ], label = take_rows(label, 1:99)))
    model <- xgb.train(c(on, ...), evals$own, 3, evals, objective, verbose = 0, xgb_model = earlier)
    list(forest_of(model), as.list(attr(model, "evaluation_log")), predict(model, x))
  }
}

training_runs <- function(x, y) {
  vector <- list(multi_strategy = "multi_output_tree")
  dart <- list(booster = "dart", rate_drop = 0.5, one_drop = TRUE)
  earlier <- fit(x[1:500, ], -y[1:500])
  list(
    folds = validated(x, y, list(subsample = 0.8)),
    folds_of_vectors = validated(x, cbind(y, abs(y)), vector, dart),
    folds_of_medians = validated(x, y, list(objective = "reg:absoluteerror", tree_method = "approx", max_depth = 2)),
    custom = trained(x, y, objective = function(margins, data) list(grad = tanh(margins - y), hess = 1 + y^2)),
    vector_quantiles = trained(x, y, vector, list(objective = "reg:quantileerror", quantile_alpha = c(0.3, 0.6))),
    vector_fine_bins = trained(x, cbind(y, abs(y)), vector, list(max_bin = 1000, max_cat_threshold = 700)),
    dart_on_other_cuts = trained(x, y, dart, earlier = earlier),
    update = trained(x, y, list(process_type = "update", updater = "refresh,prune", gamma = 5), earlier = earlier)
  )
}

for (rows in c(600, 70000)) {
  test_that(paste("folds, custom gradients and revised trees have the CPU's bits on the GPU, with", rows, "rows"), {
    skip_without_gpu(is_slow = rows > 600)
    withr::local_seed(1)
    x <- mixed_frame(rows)[-9]
    runs <- training_runs(x, target_for(x))
    for (name in names(runs)) {
      on <- function(device) runs[[name]](list(device = device, seed = 1))
      expected <- on("cpu")
      expect_identical(on("cuda"), expected, label = name)
      # With no room to spare, every page but the first comes and goes.
      withr::with_options(list(histboost.gpu_bytes = 0), expect_identical(on("cuda"), expected, label = name))
    }
  })
}

test_that("autoboost() gives the same model on the GPU", {
  skip_without_gpu(is_slow = TRUE)
  withr::local_seed(1)
  x <- mixed_frame(3000)
  y <- target_for(x)
  for (response in list(y, cut(y, 3))) {
    fit <- function(device) {
      model <- autoboost(x, response, device = device, folds = 2)
      list(model$state$forest, fitted(model), predict(model, x), predict(model, x[1:70, ], type = "contrib"))
    }
    expect_identical(fit("cuda"), fit("cpu"))
  }
})
