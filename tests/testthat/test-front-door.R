cars <- mtcars[c("cyl", "disp", "hp")]
gears <- factor(mtcars$gear, c(5, 3, 4))
manual <- mtcars$am == 1
fit <- function(...) histboost(..., nrounds = 3)
by_hand <- function(params, x = cars, ...) predict(xgb.train(params, xgb.DMatrix(x, ...), 3), x)

test_that("the response picks the objective, and the model is that of xgb.train()", {
  expect_identical(body(xgboost), body(histboost))
  expect_identical(predict(fit(cars, mtcars$mpg), cars), by_hand(list(), label = mtcars$mpg))
  chances <- by_hand(list(objective = "binary:logistic"), label = manual, weight = mtcars$wt)
  for (y in list(manual, factor(manual, labels = c("z", "a")), c("no", "yes")[manual + 1], data.frame(manual))) {
    expect_identical(predict(fit(cars, y, weights = mtcars$wt), cars), chances)
  }
  chances <- by_hand(list(objective = "multi:softprob", num_class = 3), label = as.integer(gears) - 1)
  expect_identical(predict(fit(cars, gears), cars), `colnames<-`(chances, c(5, 3, 4)))
  model <- fit(cars, mtcars[c("mpg", "wt")])
  expect_s3_class(model, c("histboost", "histboost_booster", "xgboost", "xgb.Booster"), exact = TRUE)
  expect_identical(attr(model, "metadata"), list(n_targets = 2L, y_names = c("mpg", "wt")))
  expect_output(print(model), "Number of iterations: 3\nNumber of features: 3\nPrediction targets: mpg, wt")
})

test_that("each kind of Surv becomes the right bounds", {
  skip_if_not_installed("survival")
  time <- mtcars$mpg
  aft <- function(lower, upper) {
    by_hand(list(objective = "survival:aft"), label_lower_bound = lower, label_upper_bound = upper)
  }
  of <- function(y, ...) predict(xgboost(cars, y, nrounds = 3, ...), cars)
  expect_identical(of(survival::Surv(time, manual)), aft(time, ifelse(manual, time, Inf)))
  expect_identical(of(survival::Surv(time, manual, type = "left")), aft(ifelse(manual, time, 0), time))
  lower <- time * c(1, 1, NA, 1)
  upper <- time * c(1, 2, 1, NA)
  expect_identical(
    of(survival::Surv(lower, upper, type = "interval2")),
    aft(replace(lower, is.na(lower), 0), replace(upper, is.na(upper), Inf))
  )
  hazards <- by_hand(list(objective = "survival:cox"), label = ifelse(manual, time, -time))
  expect_identical(of(survival::Surv(time - 20, manual), objective = "survival:cox"), hazards)
  expect_refusal(of(survival::Surv(time, factor(manual))), "finegray")
})

test_that("each type of prediction has XGBoost's shape", {
  model <- fit(cars, gears, num_parallel_tree = 2)
  rows <- rownames(cars)[1:2]
  terms <- c(names(cars), "(Intercept)")
  names_of <- function(type) dimnames(predict(model, cars[1:2, ], type = type))
  expect_identical(names_of("raw"), list(rows, levels(gears)))
  expect_identical(names_of("leaf"), list(rows, NULL, levels(gears), NULL))
  expect_identical(names_of("contrib"), list(rows, levels(gears), terms))
  expect_identical(names_of("interaction"), list(rows, levels(gears), terms, terms))
  likeliest <- factor(levels(gears)[apply(predict(model, cars), 1, which.max)], levels(gears))
  expect_identical(predict(model, cars, type = "class"), likeliest)
  expect_identical(predict(model, cars[0, ], type = "class"), likeliest[0])
  expect_identical(predict(model, cars, outputmargin = TRUE), predict(model, cars, type = "raw"))
  early <- predict(model, cars, type = "raw", iterationrange = c(1, 2))
  expect_identical(early, predict(model, cars, type = "raw", iteration_range = c(1, 2)))
  expect_refusal(predict(model, xgb.DMatrix(cars)), "must be a table")
  expect_refusal(predict(model, cars, type = "odds"), "type")

  model <- fit(cars, mtcars$mpg)
  expect_identical(dim(predict(model, cars, type = "leaf", iteration_range = c(1, 1))), c(32L, 1L))
  expect_refusal(predict(model, cars, type = "class"), "classification")
})

test_that("labels and formulas survive slices, copies and files", {
  model <- fit(Species ~ log(Petal.Length) + scale(Sepal.Width), iris)
  copies <- list(model[1:3], xgb.copy.Booster(model), unserialize(serialize(model, NULL)))
  for (copy in c(copies, list(xgb.load.raw(xgb.save.raw(model))))) {
    expect_identical(predict(copy, iris), predict(model, iris))
    expect_identical(predict(copy, iris, type = "class"), predict(model, iris, type = "class"))
  }
  own <- function(x) -x
  model <- fit(mpg ~ own(hp), mtcars)
  expect_identical(predict(unserialize(serialize(model, NULL)), mtcars), predict(model, mtcars))
  expect_caution(bytes <- xgb.save.raw(model), "cannot compute")
  expect_refusal(predict(xgb.load.raw(bytes), mtcars), "only common functions")
})

test_that("quantiles follow the order of their levels", {
  set.seed(1)
  x <- cbind(a = runif(200))
  model <- histboost(x, rnorm(200), "reg:quantileerror", 20, quantile_alpha = c(0.5, 0.55, 0.45))
  raw <- predict(model, x, type = "raw")
  expect_true(any(raw[, 1] > raw[, 2]))
  expect_identical(unname(predict(model, x)[, c("q0.45", "q0.5", "q0.55")]), t(apply(unname(raw), 1, sort)))
})

test_that("a formula keeps factors whole and rows with gaps", {
  data <- transform(mtcars[1:6], cyl = factor(cyl), hp = replace(hp, 1:5, NA))
  x <- data.frame(data[c("cyl", "hp", "drat")], log(data$disp))
  model <- fit(mpg ~ . - wt - disp + log(disp) + offset(2 * wt), data = data, weights = drat)
  expect_identical(model$feature_names, c("cyl", "hp", "drat", "log(disp)"))
  margins <- 2 * data$wt + model$state$intercept
  plain <- fit(x, data$mpg, weights = data$drat, base_margin = margins)
  expect_identical(predict(model, data[6:2]), predict(plain, x, base_margin = margins))
  disp <- data$disp # which must not stand in for the column
  expect_refusal(predict(model, data[-3]), "lacks the column `disp`")

  degree <- 2
  model <- fit(formula = mpg ~ poly(disp, degree) + scale(wt) * cyl, data = data)
  degree <- 3
  expect_identical(predict(model, data[7, ]), predict(model, data)[7])
  expect_null(model$state$formula_env)
  expect_refusal(fit(mpg ~ 1, data), "no features")
  expect_refusal(fit(mpg ~ absent, data), "absent")
})

test_that("an evaluation set is rows, a share or a table", {
  log_of <- function(...) attr(fit(..., verbosity = 0), "evaluation_log")
  by_rows <- log_of(cars, gears, eval_set = 1:8)
  expect_named(by_rows, c("iter", "eval_mlogloss"))
  held <- list(x = cars[1:8, 3:1], y = as.character(gears[1:8]))
  expect_identical(log_of(cars[-(1:8), ], gears[-(1:8)], eval_set = held), by_rows)
  data <- cbind(cars, gears)
  expect_identical(log_of(gears ~ ., data[-(1:8), ], eval_set = data[1:8, ]), by_rows)
  set.seed(1)
  expect_setequal(gears[-draw_held_rows(0.9, 32, gears)], gears)
  expect_output(model <- histboost(cars, gears, eval_set = 1:8, early_stopping_rounds = 2), "Stopping")
  expect_identical(model$best_iteration, which.min(model$evaluation_log$eval_mlogloss))

  expect_identical(dimnames(summary(model)$scores), list(c("train", "eval"), "mlogloss"))
  expect_identical(summary(model)$scores[["eval", 1]], model$best_score)
  expect_output(print(summary(model)), "Most important features")
  withr::local_pdf(NULL)
  expect_identical(plot(model), model)
  expect_refusal(plot(fit(cars, gears)), "nothing was scored")
})

test_that("constraints count from 1, or go by name", {
  model <- fit(cars, mtcars$mpg, monotone_constraints = list(hp = -1), interaction_constraints = list(1:2, "hp"))
  expect_identical(model$params$monotone_constraints, "(0,0,-1)")
  expect_identical(model$params$interaction_constraints, "[[0,1],[2]]")
  expect_refusal(fit(cars, mtcars$mpg, interaction_constraints = list(0:1)), "count from 1")
})

test_that("what does not fit is refused", {
  expect_refusal(fit(cars, mtcars$am, objective = "binary:logistic"), "make `y` a factor")
  expect_refusal(fit(cars, gears, objective = "multi:softmax"), "xgb.train")
  expect_refusal(fit(cars, rep("a", 32)), "2 levels")
  expect_refusal(fit(cars, replace(gears, 4, NA)), "`y` must be finite, but row 4")
  expect_refusal(fit(cars, gears[-1]), "`y` must have a value for each")
  expect_refusal(fit(cars, gears, base_margin = mtcars$wt), "base_margin")
  expect_refusal(fit(cars, gears, eval_set = 1), "fraction")
  expect_refusal(fit(cars, gears, eval_set = c(1, 33)), "from 1 to 32")
  expect_refusal(fit(cars, gears, early_stopping_rounds = 2), "eval_set")
  expect_refusal(fit(cars, gears, learning_rat3 = 2), "learning_rate")
  expect_caution(fit(cars, gears, rate_drop = 0.5), "not used")
})

test_that("the data can be piped in before a formula", {
  expect_same_model(mtcars |> histboost(mpg ~ ., nrounds = 2), histboost(mpg ~ ., mtcars, nrounds = 2))
})

test_that("a formula's missing response is refused by name", {
  expect_refusal(histboost(Ozone ~ ., airquality), "The response `Ozone` is missing in row 5")
  expect_refusal(histboost(cbind(Wind, Ozone) ~ Temp, airquality), "is missing in row 5")
})

test_that("predict() says that it needs data", {
  expect_refusal(predict(histboost(mpg ~ ., mtcars, nrounds = 1)), "`newdata` must be given")
  expect_refusal(predict(fit(mtcars[-1], mtcars$mpg)), "`newdata` must be given")
})

test_that("a formula's terms and offsets are computed for each batch of an iterator", {
  model <- histboost(mpg ~ log(wt) + scale(hp) + offset(qsec / 2), mtcars, nrounds = 3)
  batches <- lapply(list(1:9, integer(), 10:32), function(rows) list(data = mtcars[rows, ], base_margin = rows))
  expect_identical(predict(model, iterate(batches)), unname(predict(model, mtcars, base_margin = 1:32)))
})

test_that("update() repeats a model's call with changes", {
  rounds <- 2
  model <- histboost(mpg ~ ., mtcars[1:4], nrounds = rounds, max_depth = 1)
  expect_same_model(update(model, max_depth = NULL), histboost(mpg ~ ., mtcars[1:4], nrounds = 2))
  expect_same_model(
    update(model, . ~ . - cyl + wt, data = mtcars[1:20, ]),
    histboost(mpg ~ disp + hp + wt, mtcars[1:20, ], nrounds = 2, max_depth = 1)
  )
  piped <- histboost(mtcars, mpg ~ wt, nrounds = 1)
  expect_identical(variable.names(update(piped, ~ . + hp)), c("wt", "hp"))

  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  trained <- xgb.train(list(), data, 1)
  expect_same_model(update(trained, nrounds = 3), fit_matrix(data))
  expect_refusal(update(trained, . ~ wt), "not made from a formula")
  expect_refusal(update(xgb.load.raw(xgb.save.raw(trained))), "no call")
})

test_that("fitted() and residuals() say what to use instead", {
  model <- histboost(mpg ~ wt, mtcars, nrounds = 1)
  expect_refusal(fitted(model), "predict")
  expect_refusal(residuals(model), "predict")
})
