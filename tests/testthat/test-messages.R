test_that("a message that quotes long values stays short", {
  essays <- paste(1:40, strrep("w\u00f6rd ", 2000), "end")
  size <- function(code) nchar(conditionMessage(tryCatch(code, histboost_error = identity, warning = identity)))
  model <- histboost(y ~ note, data.frame(note = c("a", "b"), y = 1:20), nrounds = 1)
  expect_lt(size(predict(model, data.frame(note = essays))), 1000)
  expect_caution(predict(model, data.frame(note = essays)), "40 levels not seen")
  expect_caution(predict(model, data.frame(note = paste0("n", 1001:4000))), "3000 levels.*n1001.*n4000")
  expect_caution(predict(model, data.frame(note = "{c}\n")), 'has 1 level not seen.* which is .*: "[{]c[}]\\\\n"[.]$')
  expect_lt(size(predict(model, data.frame(note = "a"), type = essays[[1]])), 1000)
  wide <- histboost(stats::setNames(as.data.frame(diag(40)), essays), 1:40, nrounds = 1)
  expect_lt(size(predict(wide, mtcars)), 1000)
  expect_refusal(fail("{.val {c(NA, essays)}}"), "NA, ")
  expect_lt(size(fail("{.val {strrep(rawToChar(as.raw(255)), 5000)}}")), 1000)
})

test_that("an error that a handler raises names the user's call", {
  call_of <- function(code) conditionCall(tryCatch(code, error = identity))[[1]]
  data <- xgb.DMatrix(matrix(c(1, 2, 3, 4)), label = 1:4)
  expect_identical(call_of(xgb.train(list(objective = "binary:logistic"), data, 1)), quote(xgb.train))
  expect_identical(call_of(identity(xgb.load.raw(as.raw(1:9)))), quote(xgb.load.raw))
  expect_identical(call_of(predict(xgb.load.raw(as.raw(1:9)), data)), quote(xgb.load.raw))
  expect_identical(call_of(histboost(mpg ~ ., mtcars, family = function(needed) needed)), quote(histboost))
})
