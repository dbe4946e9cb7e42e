# Runs the tests against the installed package. Start it in the repository's root.
# Usage: Rscript tools/run-tests.R [regular expression for the names of test files]
arguments <- commandArgs(TRUE)
Sys.setenv(NOT_CRAN = "true")

results <- testthat::test_dir(
  "tests/testthat", filter = if (length(arguments) > 0) arguments[[1]], package = "histboost",
  load_package = "installed", reporter = testthat::SummaryReporter$new(max_reports = 50), stop_on_failure = FALSE
)

has <- function(kinds) vapply(results, function(test) any(vapply(test$results, inherits, NA, kinds)), NA)
failed <- has(c("expectation_failure", "expectation_error"))
skipped <- has("expectation_skip") & !failed
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(!failed & !skipped), sum(failed), sum(skipped)))
quit(status = as.integer(any(failed)))
