withr::local_seed(1)
x <- few_valued_frame(400)
y <- target_for(x) + rnorm(400, sd = 3) > 0
train <- xgb.QuantileDMatrix(x[1:200, ], label = y[1:200])
test <- xgb.DMatrix(x[201:400, ], label = y[201:400])

watch <- function(..., params = list(), nrounds = 5, evals = list(train = train, test = test), verbose = 0) {
  xgb.train(c(params, objective = "binary:logistic"), train, nrounds, evals = evals, verbose = verbose, ...)
}

log_of <- function(model) attr(model, "evaluation_log")

test_that("the log has a row for each round and a column for each set and metric", {
  model <- watch(params = list(eval_metric = c("logloss", "error")))
  log <- log_of(model)
  expect_s3_class(log, "data.table")
  expect_named(log, c("iter", "train_logloss", "train_error", "test_logloss", "test_error"))
  expect_identical(log$iter, 1:5)
  for (round in 1:5) {
    p <- predict(model, test, iterationrange = c(1, round))
    expect_equal(log$test_logloss[[round]], -mean(stats::dbinom(y[201:400], 1, p, log = TRUE)))
    expect_equal(log$test_error[[round]], mean((p > 0.5) != y[201:400]))
  }
})

test_that("metrics may be a vector, a list or repeated entries", {
  expected <- log_of(watch(params = list(eval_metric = c("auc", "mae"))))
  expect_identical(log_of(watch(params = list(eval_metric = list("auc", "mae")))), expected)
  expect_identical(log_of(watch(params = list(eval_metric = "auc", eval_metric = "mae"))), expected)
})

test_that("with nothing to score there is no log and no output", {
  expect_null(log_of(expect_silent(watch(evals = list(), verbose = 1))))
  expect_null(log_of(expect_silent(watch(params = list(disable_default_eval_metric = TRUE), verbose = 1))))
})

test_that("watching does not change the model", {
  expect_same_model(watch(), watch(evals = list()))
})

test_that("the first, the last and every nth round are printed", {
  lines <- utils::capture.output(model <- watch(verbose = 1, nrounds = 6, print_every_n = 3))
  log <- log_of(model)
  all_lines <- sprintf("[%d]\ttrain-logloss:%f\ttest-logloss:%f ", log$iter, log$train_logloss, log$test_logloss)
  expect_identical(lines, all_lines[c(1, 4, 6)])
  expect_silent(watch(verbose = FALSE))
})

test_that("early stopping follows the last metric on the last set", {
  model <- watch(params = list(eval_metric = c("auc", "logloss")), nrounds = 200, early_stopping_rounds = 4)
  scores <- log_of(model)$test_logloss
  best <- which.min(scores)
  expect_length(scores, best + 4)
  expect_identical(attr(model, "early_stop")$best_iteration, best)
  expect_identical(attr(model, "early_stop")$best_score, c("test-logloss" = min(scores)))
  expect_identical(predict(model, x), predict(watch(nrounds = best), x))
  expect_identical(predict(model, x, iterationrange = "all"), predict(watch(nrounds = best + 4), x))
  expect_output(print(model), paste("round", best))
})

test_that("the metric says which way is better, unless maximize does", {
  for (metric in c("auc", "aucpr")) {
    model <- watch(params = list(eval_metric = metric), nrounds = 200, early_stopping_rounds = 4)
    expect_identical(attr(model, "early_stop")$best_iteration, which.max(log_of(model)[[3]]))
  }
  model <- watch(evals = list(train = train), early_stopping_rounds = 2, maximize = TRUE)
  expect_identical(attr(model, "early_stop")$best_iteration, 1L)
})

test_that("an equal score is no improvement", {
  expect_identical(log_of(watch(params = list(eta = 0), early_stopping_rounds = 2))$iter, 1:3)
})

test_that("a run that ends before it stalls keeps every round", {
  model <- watch(evals = list(train = train), early_stopping_rounds = 2)
  expect_identical(attr(model, "early_stop")$best_iteration, 5L)
  expect_false(attr(model, "early_stop")$stopped_by_max_rounds)
})

test_that("an AUC of one class is NaN, which early stopping refuses", {
  evals <- list(ones = xgb.DMatrix(x, label = rep(1, 400)))
  expect_identical(log_of(watch(params = list(eval_metric = "auc"), evals = evals))$ones_auc, rep(NaN, 5))
  expect_refusal(watch(params = list(eval_metric = "auc"), evals = evals, early_stopping_rounds = 2), "ones-auc")
})

test_that("the log loss of a sure mistake is finite", {
  sure <- xgb.DMatrix(x, label = y, base_margin = ifelse(y, -1000, 1000))
  expect_true(all(is.finite(log_of(watch(evals = list(sure = sure)))$sure_logloss)))
})

test_that("faulty evals and settings are refused", {
  expect_refusal(watch(evals = test), "evals.*list")
  expect_refusal(watch(evals = list(test)), "evals.*name")
  expect_refusal(watch(evals = list(a = test, a = train)), "evals.*name")
  expect_refusal(watch(evals = list(held = x)), "held.*xgb.DMatrix")
  expect_refusal(watch(evals = list(held = xgb.DMatrix(x))), "held.*no.*label")
  expect_refusal(watch(evals = list(held = xgb.DMatrix(x, label = y + 1))), "labels.*held")
  expect_refusal(watch(evals = list(held = xgb.DMatrix(x, label = cbind(y, y)))), "labels.*held")
  expect_refusal(watch(evals = list(), early_stopping_rounds = 2), "early_stopping_rounds.*evals")
  expect_refusal(watch(early_stopping_rounds = 0), "early_stopping_rounds")
  expect_refusal(watch(print_every_n = -1), "print_every_n")
})

test_that("a metric of events refuses labels that are not between 0 and 1, if it is to score them", {
  amounts <- xgb.DMatrix(x, label = replace(as.double(y), 300, 2))
  shares <- xgb.DMatrix(x, label = runif(400))
  for (metric in c("auc", "aucpr", "logloss", "error", "error@0.3")) {
    params <- list(eval_metric = metric)
    score <- function(data) log_of(xgb.train(params, data, 1, evals = list(own = data), verbose = 0))[[2]]
    words <- paste0("between 0 and 1 for ", metric, ", but row 300 has 2")
    expect_refusal(score(amounts), words)
    expect_refusal(xgb.cv(params, amounts, 1, nfold = 3, verbose = FALSE), words)
    expect_refusal(histboost_tune(x, getinfo(amounts, "label"), grid = 2, eval_metric = metric), words)
    expect_identical(predict(xgb.train(params, amounts, 1), x), predict(xgb.train(list(), amounts, 1), x))
    expect_true(score(shares) > 0 && score(shares) < 1)
  }
  expect_refusal(histboost(mpg ~ ., mtcars, objective = "dist:normal", eval_metric = "auc", eval_set = 1:5), "0 and 1")
})
