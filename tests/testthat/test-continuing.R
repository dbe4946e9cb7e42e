x <- withr::with_seed(1, few_valued_frame(400))
y <- withr::with_seed(2, target_for(x))
sampling <- list(subsample = 0.7, colsample_bynode = 0.7, learning_rate = 0.2, seed = 3)

test_that("five rounds and five more are ten", {
  classes <- c(sampling, objective = "multi:softprob", num_class = 3, num_parallel_tree = 2)
  cases <- list(
    list(sampling, xgb.DMatrix(x, label = y, base_margin = x$real)),
    list(classes, xgb.QuantileDMatrix(x, label = findInterval(y, quantile(y, 1:2 / 3)))),
    list(c(sampling, objective = "binary:logistic", tree_method = "approx", max_bin = 5), xgb.DMatrix(x, label = y > 0))
  )
  for (case in cases) {
    train <- function(params, ...) xgb.train(params, case[[2]], ..., evals = list(own = case[[2]]), verbose = 0)
    first <- train(case[[1]], 5)
    more <- train(list(), 5, xgb_model = first)
    expected <- train(case[[1]], 10)
    learnt <- c("schema", "start", "forest", "rounds")
    expect_identical(mget(learnt, more$state), mget(learnt, expected$state))
    expect_identical(as.list(attr(more, "evaluation_log")), as.list(attr(expected, "evaluation_log")))
    expect_identical(xgb.get.num.boosted.rounds(first), 5L)
  }
})

test_that("the new data's columns and levels may be in another order, and its levels may be new", {
  first <- fit(x, y)
  shuffled <- transform(rev(x), dozen = factor(dozen, rev(levels(dozen))))
  more <- function(table, label = y) xgb.train(list(), xgb.DMatrix(table, label = label), 3, xgb_model = first)
  expect_equal(predict(more(shuffled), x), predict(more(x), x))

  is_new <- x$dozen == "c"
  renamed <- transform(x, dozen = ifelse(is_new, "new", as.character(dozen)))
  expect_caution(longer <- more(renamed, y + 50 * is_new), "new")
  expect_gt(mean(expect_silent(predict(longer, renamed))[is_new]), 25)
  expect_identical(predict(longer, x, iterationrange = c(1, 3)), predict(first, x))
})

test_that("rounds added after an early stop count", {
  data <- xgb.DMatrix(x, label = y)
  stopped <- xgb.train(list(), data, 50, list(v = xgb.DMatrix(x, label = -y)), early_stopping_rounds = 2, verbose = 0)
  more <- xgb.train(list(), data, 4, xgb_model = stopped)
  expect_identical(predict(more, x), predict(fit_matrix(data, nrounds = 7), x))
  expect_identical(xgb.attributes(more), list())
  again <- xgb.train(list(), data, 4, list(v = data), early_stopping_rounds = 2, verbose = 0, xgb_model = stopped)
  expect_identical(xgb.attr(again, "best_iteration"), 6)
})

test_that("what cannot go on from a model is refused", {
  first <- fit(x, y)
  more <- function(table, ...) xgb.train(list(...), xgb.DMatrix(table, label = abs(y)), 1, xgb_model = first)
  expect_refusal(more(x[-1]), "lacks.*real")
  expect_refusal(more(cbind(x, extra = 1)), "extra")
  expect_refusal(more(transform(x, grade = ordered(grade, rev(levels(grade))))), "grade.*order")
  expect_refusal(more(x, objective = "count:poisson"), "objective")
  expect_refusal(more(x, num_parallel_tree = 2), "num_parallel_tree")
  expect_refusal(more(x, base_score = 2), "base_score")
  expect_refusal(xgb.train(list(), xgb.DMatrix(x, label = cbind(y, y)), 1, xgb_model = first), "label")
  expect_refusal(xgb.train(list(), xgb.DMatrix(x, label = y), 1, xgb_model = "model.json"), "xgb_model")
})

test_that("a slice holds just its rounds", {
  model <- fit(x, cbind(y, -y), num_parallel_tree = 2, subsample = 0.8, nrounds = 6)
  trees_of <- function(model, ...) sweep(predict(model, x, ...), 2, model$state$start)
  expect_identical(predict(model[2:4], x), predict(model, x, iterationrange = c(2, 4)))
  expect_equal(trees_of(xgb.slice.Booster(model, 1, step = 2)) + trees_of(model[c(6, 2, 4)]), trees_of(model))
  expect_refusal(model[7], "1 to 6")
  expect_refusal(xgb.slice.Booster(model, 3, 2), "end")
})

test_that("attributes and parameters change in place, but not in a copy", {
  model <- fit(x, y)
  alias <- model
  copy <- xgb.copy.Booster(model)
  xgb.attributes(model) <- list(size = 1.5, note = "mine", best_iteration = 1)
  xgb.attr(model, "size") <- NULL
  xgb.model.parameters(model) <- list(learning_rate = 0)
  expect_identical(xgb.attributes(alias), list(best_iteration = 1, note = "mine"))
  expect_identical(predict(alias, x), predict(copy, x, iterationrange = 1:2))
  expect_identical(predict(xgb.train(list(), xgb.DMatrix(x, label = y), 1, xgb_model = alias), x), predict(copy, x))
  expect_null(xgb.attr(copy, "note"))
  expect_identical(c(xgb.is.same.Booster(model, alias), xgb.is.same.Booster(model, copy)), c(TRUE, FALSE))
  expect_refusal(xgb.attr(model, "best_iteration") <- 3, "from 0 to 2")
  expect_refusal(xgb.model.parameters(model) <- list(objective = "reg:gamma"), "objective")
})

test_that("an earlier model's parameters are checked again, since they may have been edited", {
  data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
  model <- xgb.train(list(), data, 1)
  model$state$params$lambda <- NA_real_
  expect_refusal(xgb.train(list(), data, 1, xgb_model = model), "lambda")
})
