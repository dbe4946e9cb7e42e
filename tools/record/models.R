# Records model files from several versions of XGBoost with their predictions, for tests/testthat/test-model-import.R.
# Usage: Rscript tools/record/models.R PYTHON...   (in the repository's root; each PYTHON has pandas and one XGBoost)
# The fixture is from Debian's python3-xgboost 1.7.4, and conda-forge's py-xgboost 2.1.4, 3.2.0 and 3.4.2.

record_version <- function(python) {
  record <- jsonlite::fromJSON(system2(python, "tools/record/models.py", stdout = TRUE))
  for (name in names(record$levels)) record$x[[name]] <- factor(record$x[[name]], record$levels[[name]])
  record$models <- lapply(record$models, function(model) {
    replace(model, "files", list(lapply(model$files, jsonlite::base64_dec)))
  })
  record[c("version", "x", "models")]
}

records <- lapply(commandArgs(TRUE), record_version)
names(records) <- vapply(records, `[[`, "", "version")
saveRDS(records, "tests/testthat/fixtures/xgboost-models.rds", compress = "xz")
