set.seed(1)
who <- c(sprintf("single%03d", 1:300), rep(sprintf("regular%02d", 1:40), 15))
staff <- data.frame(who = who, grade = c("only_one", sample(c("low", "high"), 899, TRUE)), age = runif(900))
staff$pay <- rnorm(340, 0, 3)[factor(who)] + 2 * (staff$grade == "high") + staff$age + rnorm(900, 0, 0.3)

holds <- function(bytes, text) length(grepRaw(text, bytes, fixed = TRUE)) > 0

expect_no_trace <- function(model) {
  for (text in c("single", "only_one")) expect_false(holds(serialize(as.list(model$state), NULL), text))
  expect_true(holds(serialize(as.list(model$state), NULL), "regular40"))
  strangers <- transform(staff[1:300, ], who = "stranger", grade = c("other", staff$grade[2:300]))
  expect_identical(suppressWarnings(predict(model, staff[1:300, ])), suppressWarnings(predict(model, strangers)))
}

test_that("a level with one row leaves no trace, and training does not warn of it", {
  data <- xgb.DMatrix(staff[1:3], label = staff$pay)
  params <- list(target_statistics = TRUE, seed = 1)
  expect_silent(models <- list(
    autoboost(pay ~ ., staff, effort = "quick"), autoboost(pay ~ ., rbind(staff, staff), effort = "quick"),
    histboost(pay ~ ., staff, nrounds = 10, target_statistics = TRUE, eval_set = 2:100, verbosity = 0),
    histboost(pay ~ ., rbind(staff, staff), nrounds = 10, target_statistics = TRUE),
    xgb.train(params, data, 2, xgb_model = xgb.train(params, data, 3))
  ))
  for (model in models) expect_no_trace(model)
  expect_no_trace(xgb.load.raw(suppressWarnings(xgb.save.raw(models[[1]]))))
  expect_caution(predict(models[[1]], staff[2, ]), "or seen only once")
})

test_that("rows with no weight keep no level", {
  model <- histboost(pay ~ ., staff, weights = who != "regular07", nrounds = 2, target_statistics = TRUE)
  expect_setequal(model$state$schema$levels[[1]], sprintf("regular%02d", c(1:6, 8:40)))
})

test_that("a combination with one row has no entry in a table", {
  set.seed(2)
  x <- data.frame(f = factor(sample(20, 300, TRUE)), g = factor(sample(20, 300, TRUE)))
  derived <- list(new_derived("statistic", 1:2), new_derived("count", 1:2))
  data <- xgb.DMatrix(x, label = rnorm(300))
  folds <- list(list(train = 1:300, derived = derived))
  counts <- table(65536 * as.integer(x$f) + as.integer(x$g))
  for (feature in fit_rounds(data, folds, resolve_params(list(seed = 1)), 1)[[1]]$schema$derived) {
    expect_identical(feature$keys, as.double(names(which(counts > 1))))
  }
})

test_that("identifiers of any number are no obstacle", {
  set.seed(3)
  d <- data.frame(id = sprintf("C%06d", 1:66000), x = runif(66000))
  d$y <- d$x + rnorm(66000, 0, 0.1)
  models <- list(
    histboost(y ~ ., d, nrounds = 15, max_depth = 3, target_statistics = TRUE),
    xgb.train(list(target_statistics = TRUE, max_depth = 3), xgb.DMatrix(d[1:2], label = d$y), 15)
  )
  for (model in models) {
    expect_silent(predictions <- predict(model, data.frame(id = c("new", "C000001"), x = 0.5)))
    expect_equal(unname(predictions), c(0.5, 0.5), tolerance = 0.05)
  }
  expect_refusal(histboost(y ~ ., d, nrounds = 1), "`id` has 66000 levels")
})

test_that("XGBoost, which knows levels by their places in the training data, predicts the same", {
  skip_if_not_installed("xgboost")
  x <- transform(staff[1:3], who = factor(who, sample(unique(who))), grade = relevel(factor(grade), "only_one"))
  x$who[1:100] <- NA
  model <- autoboost(x, staff$pay + 9 * is.na(x$who), effort = "quick", for_xgboost = TRUE)
  theirs <- callr::r(function(raw, x) predict(xgboost::xgb.load.raw(raw), x), list(xgb.save.raw(model), x))
  expect_equal(unname(theirs), unname(suppressWarnings(predict(model, x))), tolerance = 1e-4)
  expect_equal(mean(theirs[1:100]) - mean(theirs[101:300]), 9, tolerance = 0.15) # since NA is no rare level
})

test_that("a model that has left out rare levels goes on training without them", {
  set.seed(3)
  x <- data.frame(u = runif(300), g = factor(c("A", "b1", "z", sample(c(letters[1:4], NA), 297, TRUE))))
  y <- x$u + x$g %in% c("a", "c") + is.na(x$g) + rnorm(300, 0, 0.2)
  model <- histboost(x, y)
  go_on <- function(data) suppressWarnings(xgb.train(list(seed = 1), data, 5, xgb_model = model))
  further <- go_on(xgb.DMatrix(x[2:1], label = y))
  expect_identical(further$state$schema$levels, model$state$schema$levels)
  error <- function(fit) mean((suppressWarnings(predict(fit, x)) - y)^2)
  expect_lt(error(further), error(model))
  expect_error(go_on(xgb.QuantileDMatrix(x, label = y)), "levels of `g` that `xgb_model` reads as missing")
})
