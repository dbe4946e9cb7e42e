# Records XGBoost's files that are easy to misread, with their predictions, for tests/testthat/test-model-import.R.
# Usage: Rscript tools/record/awkward-models.R PYTHON...   (as for models.R)
# The fixture is from conda-forge's py-xgboost 3.2.0 and 3.4.2.

records <- lapply(commandArgs(TRUE), function(python) {
  record <- jsonlite::fromJSON(system2(python, "tools/record/awkward-models.py", stdout = TRUE))
  record$models <- lapply(record$models, function(model) {
    replace(model, "files", list(lapply(model$files, jsonlite::base64_dec)))
  })
  record
})
saveRDS(records, "tests/testthat/fixtures/xgboost-awkward.rds", compress = "xz")
