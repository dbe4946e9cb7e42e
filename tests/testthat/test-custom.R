withr::local_seed(1)
x <- few_valued_frame(300)
y <- target_for(x)
class <- findInterval(y, stats::quantile(y, c(0.2, 0.7)))
data <- xgb.DMatrix(x, label = y)

squared <- function(margins, data) list(grad = margins - getinfo(data, "label"), hess = margins * 0 + 1)
worst <- function(margins, data) list(metric = "worst", value = max(abs(margins - getinfo(data, "label"))))
returning <- function(...) function(margins, data) list(...)
log_of <- function(...) attr(xgb.train(..., verbose = 0), "evaluation_log")

test_that("a custom objective gives the model of the built-in one", {
  for (label in list(y, cbind(y, -y))) {
    targets <- xgb.QuantileDMatrix(x, label = label)
    expected <- predict(fit_matrix(targets, base_score = 0.5), x)
    expect_identical(predict(fit_matrix(targets, objective = squared), x), expected)
    expect_identical(predict(xgb.train(list(), targets, 3, objective = squared), x), expected)
  }
})

test_that("with classes it gets a matrix, and is scored by log loss", {
  softmax <- function(margins, data) {
    p <- exp(margins) / rowSums(exp(margins))
    list(grad = p - outer(getinfo(data, "label"), 0:2, "=="), hess = 2 * p * (1 - p))
  }
  classes <- xgb.DMatrix(x, label = class)
  log_for <- function(...) log_of(list(num_class = 3, base_score = 0.5, ...), classes, 3, list(own = classes))
  expect_equal(log_for(objective = softmax), log_for(objective = "multi:softprob"), tolerance = 1e-6)

  flat <- function(margins, data) lapply(softmax(margins, data), as.vector)
  expect_caution(model <- fit_matrix(classes, num_class = 3, objective = flat), "column-major")
  expect_same_model(model, fit_matrix(classes, num_class = 3, objective = softmax))
  expect_equal(unname(predict(model, x)), max.col(predict(model, x, outputmargin = TRUE), "first") - 1)
})

test_that("it needs no labels, and applies any weights itself", {
  own_labels <- function(margins, data) list(grad = margins - y, hess = rep(1L, 300))
  expected <- fit_matrix(data, objective = squared)
  expect_same_model(fit_matrix(xgb.DMatrix(x), objective = own_labels), expected)
  expect_same_model(fit(x, y, weight = runif(300), objective = squared), expected)
})

test_that("training goes on with a custom objective, which must be given again", {
  first <- fit_matrix(data, objective = squared, nrounds = 1)
  more <- xgb.train(list(), data, 2, objective = squared, xgb_model = first)
  expect_same_model(more, fit_matrix(data, objective = squared))
  expect_refusal(xgb.train(list(), data, 2, xgb_model = first), "custom objective")

  flags <- xgb.DMatrix(x, label = y > 0)
  logistic <- function(margins, data) list(grad = plogis(margins) - (y > 0), hess = dlogis(margins))
  first <- fit_matrix(flags, objective = "binary:logistic", nrounds = 1)
  more <- xgb.train(list(), flags, 2, objective = logistic, xgb_model = first)
  expect_equal(predict(more, x), predict(fit_matrix(flags, objective = "binary:logistic"), x), tolerance = 1e-5)
})

test_that("a negative hessian counts as zero, with one warning", {
  with_hessians <- function(hess) function(margins, data) list(grad = margins - y, hess = rep_len(hess, 300))
  warnings <- capture_warnings(model <- fit_matrix(data, objective = with_hessians(c(1, -3))))
  expect_length(warnings, 1)
  expect_match(warnings, "negative")
  expect_same_model(model, fit_matrix(data, objective = with_hessians(c(1, 0))))
})

test_that("what an objective returns is checked", {
  expect_refusal(fit_matrix(data, objective = returning(y, y)), "list of grad and hess")
  expect_refusal(fit_matrix(data, objective = returning(grad = y, hess = 1)), "hess.*300 rows.*has 1")
  expect_refusal(fit_matrix(data, objective = returning(grad = format(y), hess = y)), "grad.*character")
  expect_refusal(fit_matrix(data, objective = returning(grad = replace(y, 7, NA), hess = y)), "grad.*row 7 has NA")
  expect_refusal(fit_matrix(data, objective = returning(grad = y, hess = replace(y, 9, Inf))), "hess.*row 9 has Inf")
  transposed <- returning(grad = rbind(y, y), hess = rbind(y, y))
  expect_refusal(fit(x, cbind(y, y), objective = transposed), "2 outputs.*2 x 300")
  expect_refusal(xgb.train(list(objective = squared), data, 1, objective = squared), "at the same time")
})

test_that("a custom metric gets each set's margins, and replaces the default", {
  flags <- xgb.DMatrix(x, label = y > 0)
  evals <- list(all = flags, some = flags[1:50, ])
  model <- xgb.train(list(objective = "binary:logistic"), flags, 2, evals, custom_metric = worst, verbose = 0)
  expected <- vapply(evals, function(set) worst(predict(model, set, outputmargin = TRUE), set)$value, 0)
  last <- unlist(utils::tail(attr(model, "evaluation_log"), 1))
  expect_identical(last, c(iter = 2, all_worst = expected[["all"]], some_worst = expected[["some"]]))
  expect_named(log_of(list(), flags, 1, evals[1], xgb_model = model), c(names(last), "all_logloss"))
})

test_that("custom metrics may be listed with built-in ones", {
  evals <- list(a = data, b = data[1:50, ])
  log <- log_of(list(eval_metric = list(worst, "mae")), data, 2, evals)
  expect_named(log, c("iter", "a_mae", "a_worst", "b_mae", "b_worst"))
  expect_identical(log$b_mae, log_of(list(eval_metric = "mae"), data, 2, evals)$b_mae)
  expect_identical(log$b_worst, log_of(list(eval_metric = worst), data, 2, evals)$b_worst)
})

test_that("early stopping on a custom metric must be told the direction", {
  stop_early <- function(...) log_of(list(eval_metric = worst), data, 6, list(a = data), early_stopping_rounds = 2, ...)
  expect_identical(stop_early(maximize = TRUE)$iter, 1:3)
  expect_identical(stop_early(maximize = FALSE)$iter, 1:6)
  expect_refusal(stop_early(), "maximize")
})

test_that("what a metric returns is checked", {
  score <- function(metric, params = list()) log_of(params, data, 1, list(a = data), custom_metric = metric)
  expect_refusal(score(function(margins, data) 1), "metric.*value")
  expect_refusal(score(returning(metric = "two", value = 1:2)), "two.*one number")
  expect_identical(score(returning(metric = "none", value = NA))$a_none, NA_real_)
  expect_refusal(score("rmse"), "custom_metric.*function")
  expect_refusal(score(worst, list(eval_metric = "mae")), "at the same time")
})
