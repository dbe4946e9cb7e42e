# Records XGBoost's folds, logs and printed lines, for tests/testthat/test-cv.R and test-callbacks.R to compare with.
# Usage: Rscript tools/record-control.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-control.R")
saveRDS(control_cases(asNamespace("xgboost")), "tests/testthat/fixtures/control.rds", compress = "xz")
