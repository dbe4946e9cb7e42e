skip_if_not_installed("Matrix")

test_that("the mushrooms load by data() and lazily", {
  loaded <- new.env()
  data(agaricus.train, agaricus.test, package = "histboost", envir = loaded)
  expect_identical(loaded$agaricus.train, histboost::agaricus.train)
  expect_identical(dim(loaded$agaricus.train$data), c(6513L, 126L))
  expect_identical(unique(Matrix::rowSums(loaded$agaricus.test$data)), 22)
  expect_identical(sum(loaded$agaricus.train$label, loaded$agaricus.test$label), 3916)
})

test_that("the mushrooms are those of XGBoost's tutorials", {
  skip_if(!nzchar(system.file(package = "xgboost")), "xgboost is not installed")
  theirs <- new.env()
  data(agaricus.train, agaricus.test, package = "xgboost", envir = theirs)
  expect_identical(list(agaricus.train, agaricus.test), list(theirs$agaricus.train, theirs$agaricus.test))
})
