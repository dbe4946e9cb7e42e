cars <- xgb.DMatrix(mtcars[c("wt", "hp", "qsec")], label = mtcars$mpg)

tree_config <- function(model) xgb.config(model)$learner$gradient_booster$tree_train_param

test_that("a model's length is its rounds, and it is still a list", {
  for (rounds in c(0L, 5L)) {
    model <- fit_matrix(cars, nrounds = rounds)
    model$first <- 1
    model[["second"]] <- 2
    model <- utils::modifyList(unserialize(serialize(model, NULL)), list(third = 3))
    expect_identical(length(model), rounds)
    expect_identical(vapply(model, class, "")[-2:-3], c(state = "environment", third = "numeric"))
    expect_output(utils::str(model), "third *: num 3")
    expect_identical(summary(model)$rounds, length(model))
    expect_true(all.equal(model, model))
  }
  expect_length(xgb.slice.Booster(model, 2, 0), 4)
})

test_that("a model prints what it has", {
  model <- xgb.train(list(), cars, 20, list(own = cars), verbose = 0, early_stopping_rounds = 30)
  parts <- c(
    "^##### xgb.Booster\ncall:\n  xgb.train\\(", "# of features: 3 \n# of rounds:  20 \n",
    "best: round 20, with own-rmse", "xgb.attributes:\n   best_iteration, best_score \n",
    "callbacks:\n   early_stop, evaluation_log \nevaluation_log:", "---"
  )
  expect_output(expect_invisible(print(model)), paste(parts, collapse = ".*"))
  expect_output(print(model[2:3]), "^##### xgb.Booster\n# of features: 3 \n# of rounds:  2 \n[^\n]*$")
})

test_that("attributes are kept as XGBoost keeps them", {
  model <- fit_matrix(cars)
  xgb.attributes(model) <- list(a = 1 / 3, b = 4:6, c = TRUE, d = factor("z"), e = NA)
  xgb.attributes(model) <- c(f = "text")
  expected <- list(a = "0.33333333333333331", b = "4", c = "TRUE", d = "z", e = "NA", f = "text")
  expect_identical(xgb.attributes(model), expected)
  expect_refusal(xgb.attr(model, ""), "name")
  expect_refusal(xgb.attr(model, "g") <- mean, "g.*value")
  expect_refusal(xgb.attributes(model) <- list(1), "name")
})

test_that("a model's features can be renamed in place", {
  model <- fit_matrix(cars)
  expected <- predict(model, mtcars)
  expect_identical(variable.names(model), c("wt", "hp", "qsec"))
  setinfo(model, "feature_name", c("a", "b", "c"))
  expect_identical(predict(model, transform(mtcars, c = qsec, b = hp, a = wt)), expected)
  setinfo(model, "feature_name", NULL)
  expect_null(variable.names(model))
  setinfo(model, "feature_type", c("q", "int", "q"))
  expect_identical(getinfo(model, "feature_type"), c("q", "int", "q"))
  expect_refusal(setinfo(model, "feature_type", c("q", "c", "q")), "categorical")
  expect_refusal(setinfo(model, "feature_name", "a"), "3 strings")
  expect_refusal(getinfo(model, "label"), "feature_name")
})

test_that("the configuration has the parameters in force, as text", {
  constraints <- list(monotone_constraints = c(hp = -1), interaction_constraints = list(c("wt", "hp"), "qsec"))
  model <- xgb.train(c(constraints, learning_rate = 0.1, seed = 1e5), cars, 2)
  expected <- list(
    eta = "0.1", learning_rate = "0.1", max_bin = "256", refresh_leaf = "1", monotone_constraints = "(0,-1,0)",
    interaction_constraints = "[[0,1],[2]]"
  )
  expect_identical(tree_config(model)[names(expected)], expected)
  learner <- xgb.config(model)$learner
  expect_identical(learner$generic_param$seed, "100000")
  expect_identical(learner$objective, list(name = "reg:squarederror", reg_loss_param = list(scale_pos_weight = "1")))
  expect_equal(numbers_in(learner$learner_model_param$base_score), mean(mtcars$mpg))
})

test_that("the configuration is laid out as XGBoost's, and XGBoost's can be assigned", {
  allow_constant_models()
  data <- xgb.DMatrix(mtcars[c("wt", "hp", "qsec")], label = mtcars$am)
  entries <- function(config) {
    all <- unlist(config)
    all[!grepl(paste0("[.](", paste(not_parameters[-1], collapse = "|"), ")[0-9]*$"), names(all))]
  }
  for (case in readRDS(test_path("fixtures", "control.rds"))$configs) {
    expected <- entries(case$config)
    expect_mapequal(entries(xgb.config(xgb.train(case$params, data, 2))), expected)
    model <- xgb.train(case$params[names(case$params) %in% c("booster", "objective", "num_class")], data, 2)
    xgb.config(model) <- case$config
    expect_mapequal(entries(xgb.config(model)), expected)
  }
})

test_that("one model's configuration makes another train as it does", {
  params <- list(
    eta = 1 / 3, subsample = 0.7, monotone_constraints = c(hp = -1), interaction_constraints = list(0:1, 2),
    tree_method = "approx", eval_metric = c("mae", "rmse"), refresh_leaf = FALSE, booster = "dart", rate_drop = 0.5
  )
  source <- xgb.train(params, cars, 0)
  model <- fit_matrix(cars, nrounds = 0)
  plain <- xgb.config(model)
  xgb.config(model) <- xgb.config(source)
  expect_identical(xgb.config(model), xgb.config(source))
  expect_same_model(xgb.train(list(), cars, 3, xgb_model = model), xgb.train(list(), cars, 3, xgb_model = source))
  xgb.config(model) <- plain
  expect_identical(xgb.config(model), plain)
})

test_that("a configuration is changed under any name, and checked", {
  model <- fit_matrix(cars)
  change <- function(...) {
    trees <- list(gradient_booster = list(tree_train_param = list(...)))
    xgb.config(model) <- utils::modifyList(xgb.config(model), list(learner = trees))
  }
  change(eta = "0.5", reg_lambda = 2)
  expect_identical(tree_config(model)[c("learning_rate", "lambda")], list(learning_rate = "0.5", lambda = "2"))
  expect_refusal(change(max_depth = "-1"), "max_depth")
  expect_refusal(change(max_dpeth = "1"), "max_dpeth")
  expect_refusal(xgb.config(model) <- "{}", "value")
})

test_that("global settings take effect, all or none", {
  before <- xgb.get.config()
  withr::defer(do.call(xgb.set.config, before))
  expect_identical(before, list(nthread = 0L, use_cuda_async_pool = FALSE, use_rmm = FALSE, verbosity = 1L))
  expect_refusal(xgb.set.config(nthread = 1, verbosity = 7), "verbosity")
  expect_refusal(xgb.set.config(threads = 1), "threads")
  expect_refusal(xgb.set.config(1), "name")
  expect_identical(xgb.get.config(), before)

  expect_true(xgb.set.config(nthread = 1, verbosity = 0, use_rmm = TRUE))
  expect_true(xgb.get.config()$use_rmm)
  expect_identical(histboost_info()$threads, 1L)
  expect_silent(fit_matrix(cars, eta = 0.1, learning_rate = 0.9))
})
