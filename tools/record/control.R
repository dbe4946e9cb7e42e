# Records XGBoost's folds, logs, printed lines and configurations, for test-callbacks.R and test-model-interface.R.
# Usage: Rscript tools/record/control.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-control.R")

config_of <- function(params) {
  data <- xgboost::xgb.DMatrix(mtcars[c("wt", "hp", "qsec")], label = mtcars$am)
  list(params = params, config = xgboost::xgb.config(xgboost::xgb.train(params, data, 2)))
}
common <- list(seed = 5, nthread = 1, eta = 0.25, eval_metric = "mae")
configs <- lapply(list(
  list(objective = "binary:logistic", monotone_constraints = c(1, 0, -1), interaction_constraints = list(0:1, 2)),
  list(objective = "multi:softprob", num_class = 2, tree_method = "approx", eval_metric = "merror"),
  list(objective = "reg:tweedie", booster = "dart", one_drop = TRUE, tree_method = "exact"),
  list(objective = "rank:ndcg", lambdarank_pair_method = "mean"),
  list(booster = "gblinear", updater = "coord_descent", eta = 0.5) # whose report has the defaults, whatever is set
), function(params) config_of(utils::modifyList(common, params)))

recorded <- list(cases = control_cases(asNamespace("xgboost")), configs = configs)
saveRDS(recorded, "tests/testthat/fixtures/control.rds", compress = "xz")
