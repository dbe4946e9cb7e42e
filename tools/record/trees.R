# Records XGBoost's other ways of growing and revising trees, for tests/testthat/test-tree-methods.R to compare with.
# Usage: Rscript tools/record/trees.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-tables.R")
set.seed(1)

rows <- 200
draw <- function(values, gaps = 0) replace(sample(values, rows + 50, replace = TRUE), runif(rows + 50) < gaps, NA)
few <- cbind(draw(-5:6 / 4), draw(1:8), draw(0:1), draw(-2:4 / 2, gaps = 0.25))
tables <- list(few = few, many = cbind(few, draw(-999:999 / 64), draw(1:4096 / 16, gaps = 0.1)))
y <- round(256 * cbind(target_for(tables$many), target_for(few), target_for(few)))[seq_len(rows), ] / 256
labels <- list(
  real = y[, 1], other = y[, 2], reals = y, flag = as.double(y[, 1] > median(y[, 1])),
  class = findInterval(y[, 2], quantile(y[, 2], c(0.2, 0.7)))
)
weight <- sample(8:64, rows, replace = TRUE) / 32

# Each stage is a list of a `label` and parameters, and goes on from the model of the one before.
record <- function(table, ...) {
  model <- NULL
  for (stage in list(...)) {
    data <- xgboost::xgb.DMatrix(tables[[table]][seq_len(rows), ], label = labels[[stage$label]], weight = weight)
    params <- utils::modifyList(list(max_depth = 3, nthread = 1), stage[-1])
    model <- suppressWarnings(xgboost::xgb.train(params, data, 4, xgb_model = model))
  }
  predictions <- predict(model, tables[[table]], outputmargin = TRUE)
  list(table = table, stages = list(...), millionths = `storage.mode<-`(round(1e6 * predictions), "integer"))
}

vector <- function(label, ...) record("few", list(label = label, multi_strategy = "multi_output_tree", ...))
exact <- function(label, ...) record("many", list(label = label, tree_method = "exact", min_child_weight = 8, ...))
dart <- function(label, ...) record("few", list(label = label, booster = "dart", rate_drop = 1, ...))
update <- function(label, ...) record("few", list(label = "real"), list(label = label, process_type = "update", ...))

models <- list(
  "vector leaves" = vector("reals"),
  "vector leaves with penalties" = vector("reals", alpha = 2, lambda = 5, gamma = 9, min_child_weight = 25),
  "vector leaves, loss-guided" = vector("reals", grow_policy = "lossguide", max_leaves = 7, max_depth = 0),
  "vector leaves for classes" = vector("class", objective = "multi:softprob", num_class = 3, min_child_weight = 6),
  "exact" = exact("real"),
  "exact with gamma" = exact("real", gamma = 10, max_depth = 5),
  "exact, logistic" = exact("flag", objective = "binary:logistic", alpha = 0.5),
  "exact with constraints" = exact("real", monotone_constraints = c(1, -1, 0, 0, 1, 0)),
  "dart" = dart("real"),
  "dart as a forest" = dart("real", normalize_type = "forest"),
  "dart for classes" = dart("class", objective = "multi:softprob", num_class = 3),
  "dart that always skips" = dart("real", skip_drop = 1),
  "refresh" = update("other", updater = "refresh", eta = 0.5, lambda = 3),
  "refresh without leaves" = update("other", updater = "refresh", refresh_leaf = FALSE),
  "prune" = update("real", updater = "prune", gamma = 25),
  "prune to a depth" = update("real", updater = "prune", max_depth = 2),
  "refresh and prune" = update("other", updater = "refresh,prune", gamma = 5)
)
saveRDS(
  list(tables = tables, labels = labels, weight = weight, models = models), "tests/testthat/fixtures/tree-methods.rds",
  compress = "xz"
)
