skip_if_not_installed("parsnip", "1.3.0")
made <- framework_data()

test_that("boost_tree's arguments, engine arguments and case weights reach the model", {
  spec <- boost_spec(
    "regression", trees = 7, tree_depth = 3, learn_rate = 0.2, min_n = 4, loss_reduction = 0.5, sample_size = 0.8,
    mtry = 2, engine = list(reg_lambda = 3, alpha = 1, seed = 5)
  )
  expect_no_warning(fit <- parsnip::fit_xy(spec, made$x, made$y, hardhat::importance_weights(made$weights)))
  expect_identical(predict(fit, made$x)$.pred, fitted_directly(
    made$x, made$y, nrounds = 7, max_depth = 3, learning_rate = 0.2, min_child_weight = 4, min_split_loss = 0.5,
    subsample = 0.8, colsample_bynode = 0.5, reg_lambda = 3, reg_alpha = 1, seed = 5, weights = made$weights
  ))
  shap <- predict(fit, made$x, type = "raw", opts = list(type = "contrib"))
  expect_identical(colnames(shap), c(names(made$x), "(Intercept)"))
})

test_that("a formula leaves factors whole, and classes keep their order", {
  fit <- parsnip::fit(boost_spec("classification", trees = 4), Species ~ ., transform(iris, size = gl(5, 1, 150)))
  expect_identical(fit$fit$state$schema$kinds, c(rep("number", 4), "factor"))
  fit <- parsnip::fit_xy(boost_spec("classification", trees = 4), made$x, made$three)
  chances <- predict(fit, made$x, type = "prob")
  expect_named(chances, c(".pred_low", ".pred_mid", ".pred_high"))
  expect_identical(unname(as.matrix(chances)), fitted_directly(made$x, made$three, nrounds = 4))
  expect_identical(as.integer(predict(fit, made$x)$.pred_class), max.col(chances, "first"))
  expect_identical(predict(fit, made$x[1, ], type = "prob"), chances[1, ])
})

test_that("the event is the first class unless event_level says otherwise", {
  chances <- function(...) {
    spec <- boost_spec("classification", trees = 4, engine = list(scale_pos_weight = 5, ...))
    predict(parsnip::fit_xy(spec, made$x, made$two), made$x, type = "prob")
  }
  direct <- function(event) fitted_directly(made$x, made$two == event, nrounds = 4, scale_pos_weight = 5)
  expect_named(first <- chances(), c(".pred_yes", ".pred_no"))
  expect_identical(first$.pred_yes, direct("yes"))
  expect_identical(chances(event_level = "second")$.pred_no, direct("no"))
})

test_that("sparse data stay sparse", {
  x <- agaricus.test$data[1:200, 1:40]
  y <- agaricus.test$label[1:200]
  expect_s4_class(restore_sparse(sparsevctrs::coerce_to_sparse_data_frame(x)), "dgCMatrix")
  fit <- parsnip::fit_xy(boost_spec("regression", trees = 3), x, y)
  expect_identical(predict(fit, x)$.pred, fitted_directly(x, y, nrounds = 3))
  expect_identical(parsnip::multi_predict(fit, x)$.pred[[9]]$.pred, predict(fit, x)$.pred[[9]])
})

test_that("a submodel predicts as a shorter fit does, with early stopping too", {
  fit_with <- function(trees, ...) {
    spec <- boost_spec("classification", trees = !!trees, sample_size = 0.7, learn_rate = 0.6, ...)
    withr::with_seed(2, parsnip::fit_xy(spec, made$x, made$two))
  }
  expect_submodels <- function(counts, ...) {
    expect_silent(fit <- fit_with(max(counts), ...))
    both <- parsnip::multi_predict(fit, made$x, type = "prob", trees = rev(counts))$.pred
    expect_identical(both[[1]]$trees, counts)
    for (i in seq_along(counts)) {
      shorter <- predict(fit_with(counts[[i]], ...), made$x, type = "prob")
      expect_identical(vapply(both, function(row) row$.pred_yes[[i]], 0), shorter$.pred_yes)
    }
    fit
  }
  fit <- expect_submodels(c(2, 6))
  expect_error(parsnip::multi_predict(fit, made$x, trees = 7), "`trees` must be a whole number from 1 to 6")
  expect_named(parsnip::multi_predict(fit, made$x[1, ], trees = 1:2)$.pred[[1]], c("trees", ".pred_class"))
  fit <- expect_submodels(c(2, 9, 200), stop_iter = 8, engine = list(validation = 0.3))
  expect_lt(xgb.get.num.boosted.rounds(fit$fit), 200)
})

test_that("arguments that cannot hold are refused by name", {
  fit_with <- function(...) histboost_parsnip(made$x, made$y, nrounds = 1, ...)
  expect_error(fit_with(mtry = 0.5), "`mtry` must be a whole number")
  expect_identical(fit_with(mtry = 0.5, counts = FALSE)$state$params$colsample_bynode, 0.5)
  expect_error(fit_with(mtry = 2, colsample_bynode = 1), "only one of `mtry`")
  expect_error(fit_with(early_stopping_rounds = 2, validation = 0), "`validation` must be above 0")
  expect_error(fit_with(event_level = "last"), "`event_level` must be")
  expect_error(fit_with(max_dept_h = 2), "max_dept_h")
})

test_that("tune finds ranges, and gets the same results on parallel workers", {
  for (package in c("tune", "mirai")) skip_if_not_installed(package)
  skip_on_cran()
  spec <- boost_spec(
    "classification", trees = tune::tune(), sample_size = tune::tune(), engine = list(reg_lambda = quote(tune::tune()))
  )
  expect_identical(
    vapply(hardhat::extract_parameter_set_dials(spec)$object, function(dial) names(dial$label), ""),
    c("trees", "sample_size", "penalty_L2")
  )
  flow <- workflows::workflow(two ~ ., spec)
  folds <- withr::with_seed(1, rsample::vfold_cv(cbind(made$x, two = made$two), 2))
  grid <- data.frame(trees = c(1, 10), sample_size = 0.7, reg_lambda = 2)
  search <- function() tune::collect_metrics(withr::with_seed(1, tune::tune_grid(flow, folds, grid = grid)))
  here <- search()
  expect_identical(here$n, rep(2L, 6))
  expect_gt(min(here$mean[here$.metric == "roc_auc"]), 0.7)
  expect_lt(diff(here$mean[here$.metric == "brier_class"]), 0)

  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  mirai::daemons(2)
  withr::defer(mirai::daemons(0))
  expect_identical(search(), here)
  expect_true(any(unlist(mirai::everywhere(isNamespaceLoaded("histboost"))[])))
})

test_that("an offset in a formula is an offset", {
  data <- transform(mtcars, weights = qsec)
  formula <- carb ~ hp + weights + offset(log(wt)) + offset(am / 2)
  spec <- boost_spec("regression", trees = 4, mtry = 1, engine = list(objective = "count:poisson", seed = 1))
  fit <- parsnip::fit(spec, formula, data, case_weights = hardhat::importance_weights(data$drat))
  wanted <- histboost(formula, data, "count:poisson", 4, weights = drat, colsample_bynode = 0.5, seed = 1)
  expect_identical(predict(fit, data)$.pred, unname(predict(wanted, data)))
})

test_that("autoboost() is an engine too", {
  spec <- parsnip::set_engine(parsnip::boost_tree("classification"), "autoboost", effort = "quick", nthreads = 1)
  fit <- parsnip::fit(spec, Species ~ ., iris)
  expect_identical(fit$fit$state$blend$effort, "quick")
  expect_gt(mean(predict(fit, iris)$.pred_class == iris$Species), 0.9)
  expect_named(predict(fit, iris, type = "prob"), paste0(".pred_", levels(iris$Species)))
})

test_that("with two classes an offset is for the second, as in glm(), whichever is the event", {
  rows <- rows_with_prior()
  for (event in c("first", "second")) {
    specs <- list(
      boost_spec("classification", trees = 1, learn_rate = 1e-6, engine = list(event_level = event)),
      parsnip::set_engine(
        parsnip::boost_tree("classification"), "autoboost", effort = 2, learning_rate = 1e-6, event_level = !!event
      )
    )
    for (spec in specs) {
      fit <- suppressWarnings(parsnip::fit(spec, y ~ noise + offset(prior), rows))
      expect_equal(predict(fit, rows, type = "prob")$.pred_yes, chances_by_glm(rows), tolerance = 0.05)
    }
  }
  by_vector <- histboost_parsnip(rows["noise"], rows$y, offset = rows$prior, nrounds = 1, learning_rate = 1e-6)
  expect_equal(1 - unname(predict(by_vector, rows, base_margin = -rows$prior)), chances_by_glm(rows), tolerance = 1e-4)
})
