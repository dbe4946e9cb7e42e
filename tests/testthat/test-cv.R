withr::local_seed(1)
x <- few_valued_frame(600)[c("real", "count", "flag", "trio")]
y <- x$real * x$count + (x$trio == "a") + rnorm(600)
weight <- sample(4, 600, replace = TRUE) / 2
data <- xgb.DMatrix(x, label = y, weight = weight)
thirds <- unname(split(1:600, 1:3))

validate <- function(data, ..., params = list(max_depth = 2), nrounds = 3, folds = thirds) {
  xgb.cv(params, data, nrounds, folds = folds, verbose = FALSE, ...)
}

weighted_squares <- function(margins, data) {
  list(grad = getinfo(data, "weight") * (margins - getinfo(data, "label")), hess = getinfo(data, "weight"))
}

# The naive way, with a model trained on a copy of each fold's rows.
expect_as_separate_runs <- function(data, params, train_folds = NULL) {
  params$max_depth <- 2
  cv <- validate(data, params = params, train_folds = train_folds, prediction = TRUE)
  logs <- lapply(1:3, function(k) {
    evals <- list(train = data[train_folds[[k]] %||% -thirds[[k]], ], test = data[thirds[[k]], ])
    model <- xgb.train(params, evals$train, 3, evals, verbose = 0)
    expect_equal(drop(cv$cv_predict$pred[thirds[[k]], ]), predict(model, evals$test), tolerance = 1e-4)
    as.matrix(attr(model, "evaluation_log"))[, -1]
  })
  for (name in colnames(logs[[1]])) {
    scores <- vapply(logs, function(log) log[, name], double(3))
    expect_equal(cv$evaluation_log[[paste0(name, "_mean")]], rowMeans(scores), tolerance = 1e-4)
    expect_equal(cv$evaluation_log[[paste0(name, "_std")]], apply(scores, 1, stats::sd), tolerance = 1e-3)
  }
}

test_that("each fold learns and scores what a run on its rows would", {
  expect_as_separate_runs(data, list(eval_metric = c("rmse", "mae")))
  expect_as_separate_runs(xgb.DMatrix(x, label = y > 0, base_margin = x$real), list(objective = "binary:logistic"))
  expect_as_separate_runs(xgb.DMatrix(x, label = x$count %% 3), list(objective = "multi:softprob", num_class = 3))
  expect_as_separate_runs(xgb.DMatrix(x, label = cbind(y, -y)), list())
  expect_as_separate_runs(data, list(objective = weighted_squares))
})

test_that("so it is with every booster and tree method", {
  numbers <- xgb.DMatrix(x[1:3], label = y)
  expect_as_separate_runs(numbers, list(booster = "dart", rate_drop = 0.5, seed = 1))
  expect_as_separate_runs(numbers, list(booster = "gblinear", lambda = 0.1, verbosity = 0))
  for (method in c("approx", "exact")) expect_as_separate_runs(numbers, list(tree_method = method))
})

test_that("so it is with censored times", {
  time <- exp(y / 8)
  bounded <- xgb.DMatrix(x, label_lower_bound = time, label_upper_bound = ifelse(x$flag, Inf, 2 * time))
  expect_as_separate_runs(bounded, list(objective = "survival:aft"))
  expect_as_separate_runs(xgb.DMatrix(x, label = ifelse(x$flag, -time, time)), list(objective = "survival:cox"))
})

test_that("a fold ranks within its own queries", {
  query <- rep(1:20, rep(c(20, 40), 10))
  queries <- function(rows) xgb.DMatrix(x[rows, ], label = findInterval(y[rows], c(0, 3)), qid = query[rows])
  params <- list(objective = "rank:ndcg", max_depth = 2)
  cv <- validate(queries(1:600), params = params, folds = NULL, nfold = 2)
  held_out <- function(k) {
    model <- xgb.train(params, queries(cv$folds[[3 - k]]), 3, list(test = queries(cv$folds[[k]])), verbose = 0)
    attr(model, "evaluation_log")[[2]]
  }
  expect_equal(cv$evaluation_log[["test_ndcg@32_mean"]], (held_out(1) + held_out(2)) / 2)
})

test_that("train_folds may leave rows out and repeat them", {
  draws <- lapply(thirds, function(test) sample(setdiff(1:600, test), 500, replace = TRUE))
  expect_as_separate_runs(data, list(), draws)
  expect_as_separate_runs(data, list(objective = weighted_squares), draws)
})

test_that("a fold never learns from the labels of its test rows, even if folds overlap", {
  folds <- list(1:300, 201:500, 401:600)
  first_model <- function(label) {
    cv <- validate(xgb.DMatrix(x, label = label), folds = folds, callbacks = list(xgb.cb.cv.predict(TRUE)))
    cv$cv_predict$models[[1]]
  }
  expect_same_model(first_model(replace(y, 1:300, 1e6)), first_model(y))
})

test_that("every kind of matrix gives the same result, and its folds can be read", {
  batches <- function() iterate(uneven_batches(x, label = y, weight = weight))
  folder <- withr::local_tempdir()
  kinds <- list(
    xgb.QuantileDMatrix(x, label = y, weight = weight), xgb.ExtMemDMatrix(batches(), folder),
    xgb.ExtMemQuantileDMatrix(batches(), folder)
  )
  read <- function(env, folds, ...) predict(folds[[2]]$bst, folds[[2]]$evals$test)
  reader <- xgb.Callback("read", f_after_training = read)
  result_for <- function(data) validate(data, prediction = TRUE, callbacks = list(reader))[-(1:2)]
  expected <- result_for(data)
  expect_identical(expected$read, expected$cv_predict$pred[thirds[[2]]])
  for (kind in kinds) expect_equal(result_for(kind), expected, tolerance = 0)
})

test_that("a fold's matrix has its info without a copy of its cells", {
  sizes <- rep(c(20, 40), 10)
  queries <- xgb.QuantileDMatrix(x, label = y, group = sizes, weight = 1:20)
  fold <- fold_matrix(c(21:60, 121:140), queries, list())
  expect_identical(getinfo(fold, "label"), y[c(21:60, 121:140)])
  expect_identical(getinfo(fold, "group"), c(0L, 40L, 60L))
  expect_identical(getinfo(fold, "weight"), c(2, 5))
  expect_identical(dim(fold), c(60L, 4L))
  expect_true(rlang::env_binding_are_lazy(fold$state, "binned"))
})

test_that("drawn folds hold each row once, and keep classes even and groups whole", {
  draw <- function(data, nfold, ...) validate(data, nrounds = 0, folds = NULL, nfold = nfold, ...)$folds
  rare <- seq_len(600) %% 40 == 0
  folds <- draw(xgb.DMatrix(x, label = rare), 5, params = list(objective = "binary:logistic"))
  expect_identical(sort(unlist(folds)), 1:600)
  expect_identical(vapply(folds, function(rows) sum(rare[rows]), 0L), rep(3L, 5))
  expect_identical(lengths(draw(xgb.DMatrix(x[1:8, ], label = rep(0:1, 4)), 8, stratified = TRUE)), rep(1L, 8))
  top <- rank(y) > 480
  expect_identical(vapply(draw(data, 4, stratified = TRUE), function(rows) sum(top[rows]), 0L), rep(30L, 4))

  query <- rep(1:20, rep(c(20, 40), 10))
  queries <- xgb.DMatrix(x, label = y, qid = query)
  expect_caution(folds <- draw(queries, 3, stratified = TRUE), "unstratified.*group")
  expect_identical(sort(unlist(lapply(folds, function(rows) unique(query[rows])))), 1:20)
  expect_identical(validate(queries, folds = folds)$folds, folds)
  attr(folds[[1]], "group_test") <- length(folds[[1]])
  expect_refusal(validate(queries, folds = folds), "group_test")
  expect_refusal(validate(queries, train_folds = thirds), "train_folds.*groups")
  expect_refusal(draw(queries, 21), "fewer groups")
})

test_that("early stopping follows the mean, and the predictions are those of the best round", {
  cv <- validate(data, params = list(eta = 0.8), nrounds = 100, early_stopping_rounds = 2, prediction = TRUE)
  best <- which.min(cv$evaluation_log$test_rmse_mean)
  expect_identical(c(cv$early_stop$best_iteration, cv$niter), c(best, best + 2L))
  shorter <- validate(data, params = list(eta = 0.8), nrounds = best, prediction = TRUE)
  expect_identical(cv$cv_predict, shorter$cv_predict)
  expect_output(print(cv), paste0("3-folds.*Best iteration:.*\n +", best, " [^\n]*$"))
  expect_output(print(cv, verbose = TRUE), paste0("call:.*eta = \"0.8\"\nbest_iteration: ", best, "\npred:"))
})

test_that("the mean is printed with or without its spread", {
  lines <- function(...) utils::capture.output(cv <- xgb.cv(list(), data, 1, folds = thirds, ...))
  log <- unlist(validate(data, params = list(), nrounds = 1)$evaluation_log)
  expect_identical(lines(showsd = FALSE), sprintf("[1]\ttrain-rmse:%f\ttest-rmse:%f ", log[[2]], log[[4]]))
  expect_match(lines(), sprintf("test-rmse:%f.+%f $", log[[4]], log[[5]]))
})

test_that("a schedule reaches every fold, and margins can be kept", {
  flags <- xgb.DMatrix(x, label = y > 0)
  pred <- function(..., nrounds = 3) {
    cv <- validate(flags, params = list(objective = "binary:logistic"), nrounds = nrounds, callbacks = list(...))
    cv$cv_predict$pred
  }
  margins <- pred(xgb.cb.reset.parameters(list(eta = c(0.3, 0, 0))), xgb.cb.cv.predict(outputmargin = TRUE))
  expect_equal(plogis(margins), pred(xgb.cb.cv.predict(), nrounds = 1))
})

test_that("the log of a cross-validation that fails is kept", {
  broken <- xgb.Callback(f_before_iter = function(env, model, data, evals, round) if (round == 3) stop("Broken."))
  expect_error(validate(data, callbacks = list(broken)), "Broken")
  kept <- histboost_unfinished()
  expect_equal(kept[-1], validate(data, nrounds = 2)[-1])
})

test_that("faulty folds and options are refused", {
  expect_refusal(validate(x), "data.*xgb.DMatrix")
  expect_refusal(validate(data, folds = NULL), "nfold.*folds")
  for (nfold in list(1, 2.5, NA, 601)) expect_refusal(validate(data, folds = NULL, nfold = nfold), "nfold")
  expect_refusal(validate(data, folds = NULL, nfold = 2, stratified = "yes"), "stratified")
  expect_refusal(validate(data, folds = thirds[1]), "folds.*2 or more")
  for (rows in list(0, 601, 1.5, NA_real_, "1")) expect_refusal(validate(data, folds = list(2:9, rows)), "2 of.*folds")
  expect_refusal(validate(data, folds = list(1:9, integer())), "Fold 2.*test")
  expect_refusal(validate(data, folds = list(1:9, 1:5)), "Fold 1.*train")
  expect_refusal(validate(data, train_folds = thirds[1:2]), "train_folds.*3 folds")
  expect_refusal(validate(data, metrics = list(1)), "metrics")
  expect_refusal(validate(data, callbacks = list(xgb.cb.save.model())), "save_model")
  expect_refusal(validate(data, callbacks = list(xgb.cb.early.stop(1, save_best = TRUE))), "save_best")
})
