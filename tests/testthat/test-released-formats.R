# Models as earlier releases held and saved them. The fixtures are never made again.
released <- readRDS(test_path("fixtures", "format-1.rds"))

# All that a model file holds of a model.
lasting_state <- function(model) {
  state <- as.list(model$state, sorted = TRUE)
  state[setdiff(names(state), c("compiled", "formula_env", "format"))]
}

for (kind in names(released)) {
  test_that(paste("a model of format 1 opens whole, as an object and from its files:", kind), {
    case <- released[[kind]]
    if (kind == "sparse") skip_if_not_installed("Matrix")
    resaved <- suppressWarnings(lapply(c("ubj", "json"), xgb.save.raw, model = case$model))
    for (model in c(list(case$model), lapply(c(case[c("ubj", "json")], resaved), xgb.load.raw))) {
      expect_identical(predict.histboost_booster(model, case$x), case$predictions)
      expect_identical(predict.histboost_booster(model, case$x, predcontrib = TRUE), case$contributions)
      state <- lasting_state(model)
      state$params <- state$params[names(case$model$state$params)]
      expect_identical(state, lasting_state(case$model))
    }
  })
}
