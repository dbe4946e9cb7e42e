# Recorded tests/testthat/fixtures/format-2.rds: the models of format-1.rds, as the first release of format 2 saved
# them. It shows how the fixture was made, and refuses to make it again.
# Usage: Rscript tools/record/format-2.R   (in the repository's root)
library(histboost)
path <- "tests/testthat/fixtures/format-2.rds"
stopifnot(!file.exists(path))

record <- function(case) suppressWarnings(lapply(c(ubj = "ubj", json = "json"), xgb.save.raw, model = case$model))
saveRDS(lapply(readRDS("tests/testthat/fixtures/format-1.rds"), record), path, compress = "xz")
