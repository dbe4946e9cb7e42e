withr::local_seed(1)
x <- few_valued_frame(300)
y <- target_for(x)
model <- fit(x, y)
expected <- predict(model, x)

# Also a deep copy, which can be damaged without harm to the original.
save_and_read <- function(object) {
  file <- withr::local_tempfile()
  saveRDS(object, file, compress = FALSE)
  readRDS(file)
}

test_that("a model survives saveRDS, with its log and its best round", {
  expect_identical(predict(save_and_read(model), x), expected)
  evals <- list(opposite = xgb.DMatrix(x, label = -y))
  stopped <- xgb.train(list(), xgb.DMatrix(x, label = y), 9, evals, early_stopping_rounds = 2, verbose = 0)
  restored <- save_and_read(stopped)
  expect_identical(predict(restored, x), predict(model, x, iterationrange = c(1, 1)))
  expect_equal(attr(restored, "evaluation_log"), attr(stopped, "evaluation_log"))
})

test_that("a model does not carry its training data", {
  bytes <- function(rows) length(serialize(fit(x[rows, ], y[rows], max_depth = 1), NULL))
  expect_lt(bytes(rep(1:300, 30)), 1.1 * bytes(1:300))
})

test_that("matrices survive saveRDS, before and after use", {
  for (data in list(xgb.DMatrix(x, label = y), xgb.QuantileDMatrix(x, label = y))) {
    expect_same_model(fit_matrix(save_and_read(data)), model)
    expect_same_model(fit_matrix(data), model)
    expect_same_model(fit_matrix(save_and_read(data)), model)
  }
})

test_that("other packages can add fields to a model", {
  model$xNames <- names(x)
  model$tuneValue <- data.frame(eta = 0.3)
  restored <- save_and_read(model)
  expect_identical(restored$xNames, names(x))
  expect_identical(predict(restored, x), expected)
  expect_output(print(restored), "reg:squarederror")
})

test_that("prediction follows a change to the trees", {
  edited <- save_and_read(model)
  expect_identical(predict(edited, x), expected)
  edited$state$forest$value[] <- 0
  expect_equal(unname(predict(edited, x)), rep(mean(y), 300))
})

test_that("an object from a later version, or with no state, is refused", {
  later <- save_and_read(model)
  later$state$format <- later$state$format + 1L
  expect_refusal(predict(later, x), "later version")
  expect_refusal(predict(replace(model, "state", list(NULL)), x), "damaged")
  expect_refusal(fit_matrix(replace(xgb.DMatrix(x), "state", list(NULL))), "damaged")
})

# Each of these spoils any vector.
damages <- list(shortened = function(values) values[-1], retyped = as.character)

# Each of these spoils any vector of positions or counts.
wild_numbers <- list(
  too_high = function(values) values + 100000L, negative = function(values) -2L - values,
  absent = function(values) values + NA
)

damaged <- function(object, path, damage) {
  object <- save_and_read(object)
  fields <- as.list(object$state)
  fields[[path]] <- damage(fields[[path]])
  object$state[[path[[1]]]] <- fields[[path[[1]]]]
  object
}

test_that("a damaged model is refused", {
  binned <- xgb.QuantileDMatrix(x)
  expect_caught <- function(path, ...) {
    for (damage in c(...)) {
      expect_refusal(predict(damaged(model, path, damage), x), "damaged")
      expect_refusal(predict(damaged(model, path, damage), binned), "damaged")
    }
  }
  for (field in names(forest_of(model))) expect_caught(c("forest", field), damages)
  for (field in c("size", "output", "right", "feature", "categories")) expect_caught(c("forest", field), wild_numbers)
  expect_caught("start", damages)
  expect_caught("rounds", wild_numbers)
  expect_caught(c("forest", "left"), function(left) pmin(left, 0L))
  expect_caught(c("forest", "threshold"), function(thresholds) thresholds + NaN)
  expect_caught(c("forest", "category_count"), wild_numbers$too_high)
})

test_that("a damaged matrix is refused", {
  data <- xgb.QuantileDMatrix(x, label = y, weight = abs(y))
  expect_caught <- function(path, damage) expect_refusal(fit_matrix(damaged(data, path, damage)), "damaged")
  for (field in names(data$state$binned$cuts)) for (damage in damages) expect_caught(c("binned", "cuts", field), damage)
  for (damage in wild_numbers) {
    expect_caught(c("binned", "cuts", "bins"), damage)
    expect_caught(c("binned", "rows"), damage)
  }
  for (damage in c(damages, function(block) !block)) {
    expect_caught(c("binned", "blocks"), function(blocks) lapply(blocks, damage))
  }
  for (field in c("label", "weight")) expect_caught(c("info", field), damages$shortened)
  expect_caught(c("binned", "blocks"), damages$shortened)
  expect_caught(c("binned", "cuts", "values"), rev)
})

test_that("a matrix that claims a vast width is refused before room is made for it", {
  vast <- damaged(xgb.DMatrix(x), c("schema", "width"), function(width) .Machine$integer.max)
  expect_refusal(xgb.get.DMatrix.data(vast), "wrong width")
})

test_that("a model or matrix that lacks a field is refused", {
  drop <- function(values) NULL
  expect_refusal(predict(damaged(model, c("forest", "left"), drop), x), "damaged")
  expect_refusal(fit_matrix(damaged(xgb.QuantileDMatrix(x, label = y), c("binned", "cuts", "bins"), drop)), "damaged")
})

test_that("a model whose schema names no columns is refused", {
  skip_if_not_installed("callr")
  nameless <- damaged(model, c("schema", "names"), function(names) names[0])
  # In another process, so that a crash fails this test alone.
  outcome <- callr::r(args = list(nameless, x), function(model, x) {
    loadNamespace("histboost")
    tryCatch(stats::predict(model, x), histboost_error = function(fault) "refused")
  })
  expect_identical(outcome, "refused")
})

test_that("a model and a matrix that saveRDS() wrote in format 1 still predict and train", {
  saved <- readRDS(test_path("fixtures", "objects-1.rds"))
  expect_identical(predict(saved$model, saved$x), saved$predictions)
  expect_identical(predict(saved$model, saved$data), unname(saved$predictions))
  more <- xgb.train(list(), saved$data, 1, xgb_model = saved$model)
  expect_identical(predict(more, saved$x, iterationrange = c(1, 3)), saved$predictions)
})
