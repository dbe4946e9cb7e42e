skip_if_not_installed("parsnip", "1.3.0")
made <- framework_data(300)

test_that("quantile regression predicts the levels of set_mode()", {
  in_mode <- function(spec, levels) parsnip::set_mode(spec, "quantile regression", quantile_levels = levels)
  spec <- parsnip::set_engine(parsnip::boost_tree(trees = 5), "histboost")
  for (levels in list(0.3, c(0.1, 0.5, 0.9))) {
    fit <- parsnip::fit_xy(in_mode(spec, levels), made$x, made$y)
    quantiles <- predict(fit, made$x)$.pred_quantile
    expect_identical(hardhat::extract_quantile_levels(quantiles), levels)
    wanted <- fitted_directly(made$x, made$y, "reg:quantileerror", 5, quantile_alpha = levels)
    expect_identical(c(as.matrix(quantiles)), c(wanted))
  }
  expect_identical(parsnip::multi_predict(fit, made$x, trees = c(2, 5))$.pred[[7]]$.pred_quantile[2], quantiles[7])
  spec <- in_mode(parsnip::set_engine(spec, "histboost", quantile_alpha = 0.2), 0.3)
  expect_error(parsnip::fit_xy(spec, made$x, made$y), "sets `quantile_alpha`")
})

test_that("prediction intervals are the model's own, and need held-out rows", {
  fit <- parsnip::fit_xy(boost_spec("regression", trees = 5, engine = list(validation = 0.3)), made$x, made$y)
  band <- predict(fit, made$x, type = "pred_int", level = 0.8)
  wanted <- predict(fit$fit, made$x, interval = "prediction", level = 0.8)
  expect_named(band, c(".pred_lower", ".pred_upper"))
  expect_identical(unname(as.matrix(band)), unname(wanted[, -1]))
  fit <- parsnip::fit_xy(boost_spec("regression", trees = 1), made$x, made$y)
  expect_error(suppressWarnings(predict(fit, made$x, type = "pred_int")), "validation")
})

test_that("after a formula, texts and levels that are new are predicted", {
  set.seed(1)
  write <- function(n) replicate(n, paste(sample(c("good", "bad", month.name), 7), collapse = " "))
  rows <- data.frame(note = write(200), group = gl(2, 100))
  rows$y <- grepl("good", rows$note) + rnorm(200, 0, 0.1)
  spec <- parsnip::set_engine(parsnip::boost_tree("regression"), "autoboost", effort = 20, verbosity = 0)
  fit <- parsnip::fit(spec, y ~ ., rows)
  new <- data.frame(note = write(20), group = "3")
  expect_warning(values <- predict(fit, new)$.pred, class = "histboost_warning")
  expect_identical(values, unname(suppressWarnings(predict(fit$fit, new))))
})

for (package in c("survival", "prodlim")) skip_if_not_installed(package)
lung <- transform(survival::lung, weights = 1 + inst %in% 1:5)

test_that("censored regression gives the model's curves, times and linear predictors", {
  strata <- survival::strata
  times <- c(1000 / 3, 100)
  for (objective in c("survival:aft", "survival:cox")) {
    formula <- survival::Surv(time, status) ~ age + wt.loss
    if (is_cox(objective)) formula <- update(formula, ~ . + strata(sex))
    spec <- boost_spec("censored regression", trees = 5, mtry = 1, engine = list(objective = objective, seed = 1))
    fit <- parsnip::fit(spec, formula, lung, case_weights = hardhat::importance_weights(lung$sex))
    model <- histboost(formula, lung, objective, 5, weights = sex, colsample_bynode = 0.5, seed = 1)
    curve <- predict(fit, lung, type = "survival", eval_time = times)$.pred[[3]]
    expect_identical(curve$.eval_time, times)
    expect_identical(curve$.pred_survival, unname(predict(model, lung, type = "survival", times = times)[3, ]))

    rising <- unname(predict(model, lung, type = "raw")) * if (is_cox(objective)) -1 else 1
    expect_identical(predict(fit, lung, type = "linear_pred")$.pred_linear_pred, rising)
    expect_identical(predict(fit, lung, type = "linear_pred", increasing = FALSE)$.pred_linear_pred, -rising)
    days <- seq(0, max(lung$time[lung$status == 2]) - 1)
    wanted <- if (is_cox(objective)) rowSums(predict(model, lung, type = "survival", times = days)) else exp(rising)
    expect_equal(predict(fit, lung)$.pred_time, unname(wanted))
  }
})

test_that("fewer trees have the curves of a shorter fit, so tune can try them", {
  for (package in c("tune", "yardstick")) skip_if_not_installed(package)
  rows <- data.frame(outcome = survival::Surv(lung$time, lung$status), lung[c("age", "sex", "ph.karno")])
  spec_for <- function(trees) {
    boost_spec("censored regression", trees = !!trees, engine = list(objective = "survival:cox", validation = 0.2))
  }
  fit_with <- function(trees) withr::with_seed(1, parsnip::fit_xy(spec_for(trees), rows[-1], rows$outcome))
  both <- parsnip::multi_predict(fit_with(9), rows[1:3, ], "survival", trees = c(9, 2), eval_time = c(200, 400))
  expect_identical(both$.pred[[3]]$trees, c(2, 2, 9, 9))
  shorter <- predict(fit_with(2), rows[1:3, ], "survival", eval_time = c(200, 400))
  expect_identical(both$.pred[[3]][1:2, -1], shorter$.pred[[3]])

  found <- withr::with_seed(1, tune::tune_grid(
    workflows::workflow(outcome ~ ., spec_for(quote(tune::tune()))), rsample::vfold_cv(rows, 2),
    grid = data.frame(trees = c(2, 9)), metrics = yardstick::metric_set(yardstick::concordance_survival)
  ))
  expect_gt(min(tune::collect_metrics(found)$mean), 0.5)
})
