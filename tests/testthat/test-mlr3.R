skip_if_not_installed("mlr3", "1.0.0")
made <- framework_data()

test_that("mlr3's regression learner uses its parameters and the task's weights", {
  task <- mlr3::as_task_regr(cbind(made$x, y = made$y, w = made$weights), "y", id = "made")
  task$set_col_roles("w", "weights_learner")
  learner <- mlr3::lrn("regr.histboost", nrounds = 5, max_depth = 3, objective = "reg:absoluteerror")
  expect_error(learner$importance(), "not been trained")
  expect_identical(learner$train(task)$predict(task)$response, fitted_directly(
    made$x[task$feature_names], made$y, nrounds = 5, max_depth = 3, objective = "reg:absoluteerror",
    weights = made$weights
  ))
  expect_identical(names(learner$importance())[c(1, 4)], c("a", "flat"))
  restored <- unserialize(serialize(learner$clone(deep = TRUE), NULL))
  expect_identical(restored$predict_newdata(made$x)$response, learner$predict(task)$response)
  expect_identical(mlr3::set_threads(learner, 2)$param_set$values$nthreads, 2L)
})

test_that("mlr3's classifier takes the positive class as the event", {
  task <- mlr3::as_task_classif(cbind(made$x, y = made$two), "y", id = "made", positive = "no")
  learner <- mlr3::lrn("classif.histboost", nrounds = 5, scale_pos_weight = 4, predict_type = "prob")
  expect_identical(
    learner$train(task)$predict(task)$prob[, "no"],
    fitted_directly(made$x[task$feature_names], made$two == "no", nrounds = 5, scale_pos_weight = 4)
  )
})

test_that("mlr3's classifier stops early among several classes", {
  withr::local_seed(1)
  task <- mlr3::tsk("penguins")
  learner <- mlr3::lrn("classif.histboost", nrounds = 500, early_stopping_rounds = 2, eval_set = 0.3)
  expect_lt(learner$train(task)$predict(task)$score(), 0.1)
  expect_lt(xgb.get.num.boosted.rounds(learner$model), 500)
})

test_that("mlr3's fast prediction agrees with its usual one", {
  skip_if_not_installed("mlr3", "1.2.0")
  for (task in mlr3::tsks(c("mtcars", "sonar", "iris"))) {
    learner <- mlr3::lrn(paste0(task$task_type, ".histboost"), nrounds = 3)$train(task)
    expect_identical(learner$predict_newdata_fast(task$data())$response, learner$predict(task)$response)
  }
})

test_that("the learners pass mlr3's own checks", {
  skip_if_not_installed("callr")
  helpers <- list.files(system.file("testthat", package = "mlr3"), "^helper.*[.]R$", full.names = TRUE)
  # Its helpers dispatch on methods that they define, and expect the workspace.
  result <- callr::r(function(helpers) {
    for (package in c("mlr3", "checkmate", "testthat", "histboost")) library(package, character.only = TRUE)
    for (helper in helpers) source(helper)
    set.seed(1)
    lapply(c("regr.histboost", "classif.histboost"), function(id) {
      result <- get("run_autotest")(mlr3::lrn(id, nrounds = 10))
      if (isTRUE(result)) result else result$error
    })
  }, list(helpers))
  expect_identical(result, list(TRUE, TRUE))
})

test_that("autoboost() has learners too", {
  task <- mlr3::tsk("penguins")
  learner <- mlr3::lrn("classif.autoboost", effort = "quick", predict_type = "prob")$train(task)
  expect_lt(learner$predict(task)$score(), 0.05)
  expect_setequal(names(learner$importance()), task$feature_names)
  small <- mlr3::lrn("regr.autoboost", effort = "quick", max_trees = 5, time_limit = 1e6, text = FALSE)
  expect_lte(length(small$train(mlr3::tsk("mtcars"))$model$state$forest$size), 5)
})

test_that("mlr3's validation sets stop training early, and its offsets count", {
  learner <- mlr3::lrn("classif.histboost", nrounds = 200, early_stopping_rounds = 3, validate = 0.3)
  learner$train(mlr3::tsk("sonar"))
  best <- learner$model$state$best_round
  expect_identical(learner$internal_tuned_values, list(nrounds = best))
  log <- attr(learner$model, "evaluation_log")
  expect_identical(learner$internal_valid_scores, list(logloss = log$eval_logloss[[best]]))

  claims <- data.frame(x = rep(1:2, 50), exposure = log(rep(c(10, 100), each = 50)))
  task <- mlr3::as_task_regr(transform(claims, count = x * exp(exposure)), "count", id = "claims")
  task$set_col_roles("exposure", "offset")
  learner <- mlr3::lrn("regr.histboost", objective = "count:poisson")$train(task)
  expect_equal(learner$predict(task)$response, task$truth(), tolerance = 1e-3)
})

test_that("a task's offset is for its positive class, or for the classes that it names", {
  rows <- rows_with_prior()
  learner <- mlr3::lrn("classif.histboost", nrounds = 1, learning_rate = 1e-6, predict_type = "prob")
  for (positive in c("yes", "no")) {
    signed <- transform(rows, prior = if (positive == "yes") prior else -prior)
    task <- mlr3::as_task_classif(signed, "y", positive = positive)$set_col_roles("prior", "offset")
    expect_equal(learner$train(task)$predict(task)$prob[, "yes"], chances_by_glm(rows), tolerance = 1e-4)
  }
  three <- data.frame(x = made$x$flat, y = made$three, offset_high = made$x$a, offset_low = -made$x$a)
  task <- mlr3::as_task_classif(three, "y")$set_col_roles(c("offset_high", "offset_low"), "offset")
  chances <- suppressWarnings(learner$train(task))$predict(task)$prob
  expect_equal(diff(log(chances[, "high"] / chances[, "mid"])), diff(made$x$a), tolerance = 1e-5)
})

test_that("validation rows have their weights", {
  task <- mlr3::as_task_regr(cbind(made$x, y = made$y, w = made$weights^4), "y", id = "made")
  task$set_col_roles("w", "weights_learner")
  task$internal_valid_task <- 81:120
  learner <- mlr3::lrn("regr.histboost", nrounds = 5, validate = "predefined")$train(task)
  squares <- (predict(learner$model, made$x) - made$y)^2
  wanted <- sqrt(weighted.mean(squares[81:120], made$weights[81:120]^4))
  expect_equal(learner$internal_valid_scores$rmse, wanted, tolerance = 1e-6)
})

test_that("a task's groups are held out whole", {
  # Each patient's level can be learnt from their other rows, but tells nothing of another patient's.
  withr::local_seed(1)
  patient <- rep(1:60, 8)
  rows <- data.frame(patient, mark = runif(60)[patient], noise = runif(480), y = rnorm(60)[patient])
  task <- mlr3::as_task_regr(rows, "y")$set_col_roles("patient", "group")
  score <- function(...) {
    model <- suppressWarnings(mlr3::lrn(...)$train(task))$model
    model$state$held_out$score %||% summary(model)$scores[["eval", "rmse"]]
  }
  expect_gt(score("regr.autoboost", effort = "quick"), 0.8 * sd(rows$y))
  expect_gt(score("regr.autoboost", effort = "quick", folds = 3), 0.8 * sd(rows$y))
  expect_gt(score("regr.histboost", eval_set = 0.3), 0.8 * sd(rows$y))
  expect_length(holding_out_groups(list(folds = 12), patient, "autoboost")$folds, 12)
  expect_length(holding_out_groups(list(eval_set = 0.3), patient, "histboost")$eval_set, 0.3 * 480)
})
