# Faults that other boosters let pass without a word, each on every way in.

steps <- rep(c(0, 10), each = 20)

test_that("every kind of column is learnt from, in training, evaluation, continuing, folds and the front door", {
  labelled <- function(values, ...) structure(values, ..., class = c("haven_labelled", "vctrs_vctr", typeof(values)))
  columns <- list(
    text = ifelse(steps > 0, "\u00e9", "e"), ordered = ordered(steps), date = as.Date("2024-01-01") + steps,
    time = .POSIXct(1.7e9 + steps / 10), duration = as.difftime(steps, units = "mins"), close = 20240103 + steps / 10,
    infinite = ifelse(steps > 0, Inf, 1e300), haven = labelled(steps, labels = c(none = 0)),
    haven_text = labelled(as.character(steps)), hmisc = structure(steps, label = "Steps", class = "labelled"),
    matrix = cbind(flat = 1, steps)
  )
  params <- list(eta = 1, lambda = 0)
  for (column in columns) {
    x <- new_frame(list(v = column, blank = rep(NA, 40)), 40)
    data <- xgb.DMatrix(x, label = steps)
    model <- xgb.train(params, data, 1, list(turned = xgb.DMatrix(x[2:1], label = steps)), verbose = 0)
    expect_equal(model$evaluation_log$turned_rmse, 0)
    for (again in 1:2) expect_equal(unname(predict(model, x[2:1])), steps)
    model <- xgb.train(params, xgb.DMatrix(x[2:1], label = -steps), 1, xgb_model = model)
    expect_equal(unname(predict(model, x)), -steps)
    scores <- xgb.cv(params, data, 1, folds = list(c(1, 40), c(2, 39)), verbose = 0)$evaluation_log
    expect_lt(scores$test_rmse_mean, 1e-3)
    model <- histboost(steps ~ ., x, nrounds = 1, learning_rate = 1, reg_lambda = 0)
    expect_equal(unname(predict(model, x)), steps)
  }
})

test_that("SPSS's missing codes are missing, and odd columns are named", {
  classes <- c("haven_labelled_spss", "haven_labelled")
  column <- structure(c(1, 9, 97), na_values = 9, na_range = c(90, 99), class = classes)
  expect_identical(c(ready_column(column, "v")), c(1, NA, NA))
  for (odd in list(list(1, 2), c(1i, 2i), as.raw(1:2), data.frame(a = 1:2, b = 1:2), array(0, c(2, 1, 2)))) {
    expect_refusal(histboost(new_frame(list(odd = odd), 2), 1:2), "`odd`")
  }
})

test_that("a forgotten offset warns every time, on every way in", {
  allow_constant_models()
  x <- data.frame(v = steps)
  with_offset <- xgb.DMatrix(x, label = steps, base_margin = steps)
  without <- xgb.DMatrix(x, label = steps)
  model <- xgb.train(list(), with_offset, 1)
  for (newdata in list(x, x, without, xgb.QuantileDMatrix(x))) expect_caution(predict(model, newdata), "base_margin")
  expect_caution(predict(xgb.load.raw(xgb.save.raw(model)), x), "base_margin")
  expect_caution(xgb.train(list(), with_offset, 1, list(test = without), verbose = 0), "evals.test")
  expect_caution(xgb.train(list(), without, 1, xgb_model = model), "base_margin")
  expect_silent(predict(model, with_offset))
  expect_silent(predict(model, x, base_margin = steps))
  expect_silent(predict(model, x, predleaf = TRUE))
})
