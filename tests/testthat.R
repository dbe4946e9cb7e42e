library(testthat)
library(histboost)

tests <- as.data.frame(test_check("histboost")) # which stops if any fails
cat(sprintf("%d passed, 0 failed, %d skipped\n", sum(!tests$skipped), sum(tests$skipped)))
