set.seed(1)
x <- mixed_frame(1500)
y <- target_for(x)
data <- xgb.DMatrix(x, label = y)
tests <- unname(split(1:1500, rep_len(1:5, 1500)))

cross_validate <- function(..., folds = tests, train_folds = NULL, matrix = data) {
  callbacks <- list(xgb.cb.cv.predict(save_models = TRUE))
  xgb.cv(list(seed = 1, subsample = 0.8, ...), matrix, 4, folds = folds, train_folds = train_folds, verbose = FALSE,
         callbacks = callbacks)
}
forests_of <- function(result) lapply(result$cv_predict$models, function(model) model$state$forest)

test_that("however threads divide a group, and whatever else is in it, a model has the same bits", {
  for (statistics in c(FALSE, TRUE)) {
    alone <- cross_validate(nthread = 1, target_statistics = statistics)
    for (threads in c(2, 3, 11)) {
      again <- cross_validate(nthread = threads, target_statistics = statistics)
      expect_identical(forests_of(again), forests_of(alone))
      expect_identical(again$evaluation_log, alone$evaluation_log)
    }
    trains <- lapply(1:2, function(k) unlist(tests[-k]))
    fewer <- cross_validate(target_statistics = statistics, folds = tests[1:2], train_folds = trains)
    expect_identical(forests_of(fewer), forests_of(alone)[1:2])
  }
})

test_that("a fold's statistics are its own, and its held-out rows are predicted as new ones", {
  for (method in c("hist", "approx")) {
    result <- cross_validate(target_statistics = TRUE, tree_method = method)
    for (k in 1:5) {
      model <- result$cv_predict$models[[k]]
      expect_equal(unname(suppressWarnings(predict(model, x[tests[[k]], ]))), c(result$cv_predict$pred[tests[[k]], ]))
    }
    spoilt <- xgb.DMatrix(x, label = replace(y, tests[[1]], 100))
    expect_identical(forests_of(cross_validate(target_statistics = TRUE, tree_method = method, matrix = spoilt))[[1]],
                     forests_of(result)[[1]])
  }
})

test_that("so they are for batches on disk, and for sparse columns", {
  wide <- cbind(x["hundreds"], as.data.frame(mostly_zero_matrix(1500)[, 41:90]))
  parts <- lapply(list(1:900, 901:1500), function(rows) xgb.DataBatch(wide[rows, ], label = y[rows]))
  step <- function(env) if ((env$i <- env$i + 1) <= 2) parts[[env$i]]
  on_disk <- xgb.ExtMemDMatrix(xgb.DataIter(f_reset = function(env) env$i <- 0, f_next = step))
  in_memory <- cross_validate(target_statistics = TRUE, matrix = xgb.DMatrix(wide, label = y))
  expect_identical(forests_of(cross_validate(target_statistics = TRUE, matrix = on_disk)), forests_of(in_memory))
  expected <- suppressWarnings(predict(in_memory$cv_predict$models[[2]], wide[tests[[2]], ]))
  expect_equal(c(in_memory$cv_predict$pred[tests[[2]], ]), unname(expected))
})

test_that("histboost_cv() gains from target statistics where levels are many", {
  d <- data.frame(shop = factor(sample(300, 3000, TRUE)), noise = factor(sample(300, 3000, TRUE)))
  d$y <- rnorm(300)[d$shop] + rnorm(3000)
  score <- function(...) histboost_cv(y ~ ., d, nrounds = 15, ...)$state$held_out$score
  expect_lt(score(target_statistics = TRUE), score())
})

test_that("a round's trees have the same bits however many are grown side by side", {
  classes <- list(objective = "multi:softprob", num_class = 3)
  cases <- list(
    classes, c(classes, tree_method = "exact"), c(classes, booster = "dart", one_drop = TRUE),
    list(num_parallel_tree = 5, subsample = 0.5), list(num_parallel_tree = 2, tree_method = "exact"),
    list(objective = "reg:quantileerror", quantile_alpha = 1:3 / 4, num_parallel_tree = 2, subsample = 0.7)
  )
  numbers <- xgb.DMatrix(mostly_zero_matrix(1500)[, 1:20], label = findInterval(y, stats::quantile(y, 1:2 / 3)))
  for (case in cases) {
    on <- function(threads) forest_of(xgb.train(c(case, seed = 1, nthread = threads), numbers, 3))
    for (threads in c(2, 7)) expect_identical(on(threads), on(1))
  }
})

test_that("rounds that are done together are logged and stop as they do one by one", {
  each_round <- xgb.Callback("each_round")
  evals <- list(other = xgb.DMatrix(x[1:200, ], label = y[1:200] + rnorm(200, sd = 3)))
  outcome <- function(callbacks) {
    params <- list(seed = 1, max_depth = 2, subsample = 0.5, eta = 0.9)
    cv <- xgb.cv(params, data, 200, folds = tests, early_stopping_rounds = 7, verbose = FALSE, callbacks = callbacks)
    model <- xgb.train(params, data, 200, evals, early_stopping_rounds = 7, verbose = 0, callbacks = callbacks)
    list(cv[c("niter", "early_stop")], as.list(cv$evaluation_log), forest_of(model), attr(model, "early_stop"))
  }
  expect_identical(outcome(list()), outcome(list(each_round)))
  expect_lt(outcome(list())[[1]]$niter, 200)
})

test_that("tuning stops on the other folds where one has no score", {
  d <- data.frame(a = runif(600), b = runif(600), site = rep(1:4, 150))
  d$late <- factor(d$site > 1 & d$a + d$b + rnorm(600, sd = 0.2) > 1)
  tuned <- histboost_tune(late ~ a + b, d, data.frame(max_depth = 1), folds = site, eval_metric = "auc")
  expect_gt(tuned$state$tuning$results[, "rounds"], 3)
})
