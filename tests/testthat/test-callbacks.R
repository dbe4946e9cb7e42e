withr::local_seed(1)
x <- few_valued_frame(400)
y <- target_for(x) + rnorm(400, sd = 3)
train <- xgb.DMatrix(x[1:200, ], label = y[1:200])
test <- xgb.DMatrix(x[201:400, ], label = y[201:400])

call_back <- function(..., params = list(), nrounds = 4, evals = list(), xgb_model = NULL) {
  xgb.train(params, train, nrounds, evals, verbose = 0, xgb_model = xgb_model, callbacks = list(...))
}

after_round <- function(round, action) {
  xgb.Callback(f_after_iter = function(env, model, data, evals, iteration, ...) if (iteration == round) action(model))
}

set_params <- function(params) {
  function(model) {
    xgb.model.parameters(model) <- params
    FALSE
  }
}

test_that("logs, folds, predictions and printed lines are XGBoost's", {
  expected <- readRDS(test_path("fixtures", "control.rds"))$cases
  expect_equal(withr::with_preserve_seed(control_cases(asNamespace("histboost"))), expected, tolerance = 1e-4)
})

test_that("each hook is called in its turn, with the model as it is then", {
  note <- function(hook) {
    function(env, model, data, evals, iteration, ...) {
      expect_identical(list(data, evals), list(train, list(test = test)))
      env$seen <- c(env$seen, paste(hook, iteration, length(model)))
    }
  }
  spy <- xgb.Callback("spy", new.env(), note("start"), note("before"), note("after"), note("finish"))
  model <- call_back(spy, nrounds = 2, evals = list(test = test), xgb_model = call_back(nrounds = 1))
  expected <- c("start 2 1", "before 2 1", "after 2 2", "before 3 2", "after 3 3", "finish 3 3")
  expect_identical(attr(model, "spy"), expected)
})

test_that("a callback gets the scores of the model that it is given, and its own earlier result", {
  counter <- xgb.Callback(
    "runs",
    f_after_iter = function(env, model, data, evals, iteration, scores) {
      expect_equal(scores, c("test-rmse" = sqrt(mean((predict(model, test) - y[201:400])^2))))
      FALSE
    },
    f_after_training = function(env, model, data, evals, iteration, scores, before) c(before, iteration)
  )
  run <- function(earlier) call_back(counter, nrounds = 2, evals = list(test = test), xgb_model = earlier)
  expect_equal(attr(run(run(NULL)), "runs"), c(2, 4))
  expect_equal(attr(call_back(xgb_model = run(NULL)), "runs"), 2)
})

test_that("a copy made in mid-run stays as it was", {
  keep <- function(env, model, data, evals, round, ...) {
    if (round == 2) env$copy <- xgb.copy.Booster(model)
    FALSE
  }
  keeper <- xgb.Callback(f_after_iter = keep)
  call_back(keeper)
  expect_same_model(keeper$env$copy, call_back(nrounds = 2))
})

test_that("a callback can end training before or after a round", {
  expect_same_model(call_back(after_round(2, function(model) TRUE)), call_back(nrounds = 2))
  early <- xgb.Callback(f_before_iter = function(env, model, data, evals, iteration) iteration == 2)
  expect_same_model(call_back(early), call_back(nrounds = 1))
})

test_that("a parameter that a callback sets holds from the next round", {
  changes <- list(
    eta = 0.9, gamma = 50, max_depth = 1, min_child_weight = 30, max_delta_step = 0.1, subsample = 0.5, lambda = 50,
    colsample_bytree = 0.2, colsample_bylevel = 0.2, colsample_bynode = 0.2,
    alpha = 20, grow_policy = "lossguide", max_leaves = 3, monotone_constraints = c(real = -1, count = -1), seed = 7,
    interaction_constraints = list("real", "dozen"), max_cat_to_onehot = 20, max_cat_threshold = 2
  )
  params <- list(subsample = 0.8, max_leaves = 12, seed = 1)
  first <- call_back(params = params, nrounds = 2)
  unchanged <- call_back(params = params)
  for (name in names(changes)) {
    model <- call_back(after_round(2, set_params(changes[name])), params = params)
    expect_same_model(model, call_back(params = changes[name], nrounds = 2, xgb_model = first))
    expect_false(identical(forest_of(model), forest_of(unchanged)), label = name)
  }
})

test_that("a parameter that the run rests on is refused by name", {
  changes <- list(
    objective = "reg:pseudohubererror", max_bin = 4, tree_method = "approx", booster = "dart", eval_metric = "mae",
    nthread = 3, scale_pos_weight = 2
  )
  for (name in names(changes)) {
    expect_refusal(call_back(after_round(1, set_params(changes[name]))), paste0(name, ".*cannot be changed"))
    expect_refusal(xgb.cb.reset.parameters(changes[name]), paste0(name, ".*cannot be changed"))
  }
  expect_same_model(call_back(after_round(1, set_params(list(tree_method = "auto")))), call_back())
})

test_that("a schedule is a vector or a function, and goes on with the model", {
  rates <- c(0.5, 0.1, 0.4, 0.2)
  reset <- function(eta, ...) call_back(xgb.cb.reset.parameters(list(learning.rate = eta)), ...)
  one_more <- function(model, eta) call_back(params = list(eta = eta), nrounds = 1, xgb_model = model)
  expected <- Reduce(one_more, rates, NULL)
  expect_same_model(reset(rates), expected)
  half <- reset(rates[1:2], nrounds = 2)
  for (rest in list(rates, rates[3:4], function(round, last) rates[[round]] * last / 4)) {
    expect_same_model(reset(rest, nrounds = 2, xgb_model = half), expected)
  }
  expect_refusal(reset(rates[-1]), "learning.rate.*nrounds")
  expect_refusal(reset(-rates), "learning.rate")
  expect_refusal(reset(function(round) 1), "two arguments")
  expect_refusal(xgb.cb.reset.parameters(list(etta = 1)), "etta")
})

test_that("early stopping can follow any score, and drop the rounds after the best", {
  evals <- list("held-out" = test, train = train)
  stop_on <- function(...) call_back(xgb.cb.early.stop(3, verbose = FALSE, ...), nrounds = 50, evals = evals)
  model <- stop_on(metric_name = "held-out-rmse")
  best <- which.min(attr(model, "evaluation_log")$held_out_rmse)
  expect_length(model, best + 3)
  expect_identical(xgb.attr(model, "best_iteration"), best - 1)

  cut <- stop_on(metric_name = "held_out_rmse", save_best = TRUE)
  expect_same_model(cut, call_back(nrounds = best))
  expect_identical(attr(cut, "early_stop"), attr(model, "early_stop"))
  expect_identical(attr(call_back(evals = evals, xgb_model = cut), "evaluation_log")$iter, seq_len(best + 4))
  expect_refusal(stop_on(metric_name = "auc"), "metric_name.*train_rmse")
})

test_that("early stopping leaves dart with the weights of its best round", {
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  params <- list(booster = "dart", rate_drop = 0.5, seed = 1)
  reversed <- list(test = xgb.DMatrix(mtcars[-1], label = rev(mtcars$mpg)))
  model <- xgb.train(params, data, 30, reversed, verbose = 0, early_stopping_rounds = 3)
  best <- attr(model, "early_stop")$best_iteration
  expect_identical(nrow(attr(model, "evaluation_log")), best + 3L)
  expect_identical(predict(model, data), predict(xgb.train(params, data, best), data))

  halves <- list(1:16, 17:32)
  cv <- xgb.cv(
    params, data, 30, folds = halves, metrics = "mae", prediction = TRUE, early_stopping_rounds = 3, maximize = TRUE,
    verbose = FALSE
  )
  expect_equal(mean(abs(cv$cv_predict$pred - mtcars$mpg)), cv$early_stop$best_score[[1]], tolerance = 1e-6)
})

test_that("early stopping runs first, prints the best round, and can be used again", {
  stopper <- xgb.cb.early.stop(2)
  marked <- after_round(1, function(model) expect_identical(xgb.attr(model, "best_iteration"), 0) && FALSE)
  run <- function() call_back(marked, stopper, nrounds = 50, evals = list(test = test))
  lines <- utils::capture.output(model <- run())
  best <- attr(model, "early_stop")
  best_line <- sprintf("[%d]\ttest-rmse:%f", best$best_iteration, best$best_score)
  expect_identical(lines[3:4], c("Stopping. Best iteration:", best_line))
  expect_identical(utils::capture.output(again <- run()), lines)
})

test_that("the direction of a built-in metric follows from its name", {
  rising <- c("auc", "aucpr", "pre@3", "map", "map@2-", "ndcg-", "ams@0.15", "interval-regression-accuracy")
  expect_true(all(is_higher_better(paste0("test-", rising))))
  expect_false(any(is_higher_better(c("test-mape", "test-error@0.3", "my-auc-rmse", "pre-logloss"))))
})

test_that("checkpoints are saved on time, and training goes on from a file or from bytes", {
  folder <- withr::local_tempdir()
  save_as <- function(name, period) {
    xgb.train(list(), train, 4, save_period = period, save_name = file.path(folder, name))
  }
  whole <- save_as("100%_%02d.ubj", 2)
  save_as("last.json", 0)
  expect_identical(dir(folder), c("100%_01.ubj", "100%_03.ubj", "100%_04.ubj", "last.json"))
  expect_identical(predict(xgb.load(file.path(folder, "last.json")), x), predict(whole, x))
  expect_same_model(call_back(nrounds = 3, xgb_model = file.path(folder, "100%_01.ubj")), whole)
  expect_same_model(call_back(nrounds = 2, xgb_model = xgb.save.raw(whole[1:2])), whole)
  expect_refusal(call_back(xgb_model = as.raw(1:9)), "xgb_model")
})

test_that("a log goes on with other sets", {
  first <- call_back(nrounds = 1, evals = list(a = train))
  log <- attr(call_back(nrounds = 1, evals = list(b = test), xgb_model = first), "evaluation_log")
  expect_identical(is.na(as.matrix(log)), cbind(iter = FALSE, a_rmse = c(FALSE, TRUE), b_rmse = c(TRUE, FALSE)))
})

test_that("an error leaves the completed rounds to be had, until the next run", {
  broken <- after_round(3, function(model) stop("Broken."))
  expect_error(call_back(broken, nrounds = 9, evals = list(test = test)), "Broken")
  kept <- histboost_unfinished()
  expect_identical(attr(kept, "evaluation_log")$iter[1:2], 1:2)
  expect_same_model(call_back(nrounds = 1, xgb_model = kept), call_back())
  expect_null(histboost_unfinished())
})

test_that("an interactive run shows progress only if it prints nothing else", {
  withr::local_options(rlang_interactive = TRUE, cli.progress_show_after = 0, cli.progress_handlers_only = "logger")
  each_round <- list(xgb.Callback(f_after_iter = function(...) NULL)) # or so short a run would be one step
  progress <- function(...) {
    grep("cli-.* (added|updated)", utils::capture.output(model <- xgb.train(..., callbacks = each_round)), value = TRUE)
  }
  expect_gt(length(progress(list(), train, 3)), 0)
  expect_length(progress(list(), train, 3, list(test = test)), 0)
  expect_length(progress(list(verbosity = 0), train, 3), 0)
})

test_that("faulty callbacks are refused", {
  expect_refusal(call_back(function(...) NULL), "callbacks.*xgb.Callback")
  expect_refusal(call_back(xgb.Callback(), xgb.Callback()), "unique.*custom_callback")
  expect_refusal(call_back(xgb.cb.cv.predict()), "cv_predict")
  expect_refusal(call_back(xgb.cb.gblinear.history()), "only for.*gblinear")
  expect_refusal(xgb.Callback("params"), "reserved")
  expect_refusal(xgb.Callback(f_after_iter = 1), "f_after_iter")
  expect_refusal(xgb.Callback(env = 1), "env")
  expect_refusal(xgb.gblinear.history(call_back()), "not trained with")
  expect_refusal(call_back(xgb.cb.save.model(0, file.path(tempfile(), "model.ubj"))), "folder.*save_name")
})
