# Records what XGBoost's predict() gives for each of its arguments, for tests/testthat/test-shap.R to compare with.
# Usage: Rscript tools/record/prediction.R   (in the repository's root, with XGBoost 3.2 installed)
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
source("tests/testthat/helper-tables.R")
set.seed(1)

draw <- function(values) sample(values, 300, replace = TRUE)
x <- data.frame(real = draw(-5:6 / 4), gappy = draw(c(-2:4, NA)), seven = factor(draw(letters[1:7])))
y <- round(256 * cbind(target_for(x), target_for(x))) / 256
class <- findInterval(y[, 1], quantile(y[, 1], c(0.3, 0.7)))
rows <- c(3, 20)

kinds <- list(
  list(), list(outputmargin = TRUE), list(predleaf = TRUE), list(predleaf = TRUE, iterationrange = c(1, 1)),
  list(predcontrib = TRUE), list(predcontrib = TRUE, approxcontrib = TRUE), list(predinteraction = TRUE),
  list(predinteraction = TRUE, approxcontrib = TRUE)
)
shapes <- .mapply(list, expand.grid(strict_shape = c(FALSE, TRUE), avoid_transpose = c(FALSE, TRUE)), NULL)
calls <- do.call(c, lapply(kinds, function(kind) lapply(shapes, c, kind)))

record_model <- function(label, ...) {
  params <- list(..., max_depth = 3, min_child_weight = 5)
  model <- xgboost::xgb.train(params, xgboost::xgb.DMatrix(x, label = label), 2)
  results <- lapply(calls, function(call) do.call(predict, c(list(model, x[rows, ]), call)))
  list(params = params, label = label, results = results)
}

models <- list(
  regression = record_model(y[, 1]),
  logistic = record_model(as.double(class > 0), objective = "binary:logistic"),
  targets = record_model(y),
  probabilities = record_model(class, objective = "multi:softprob", num_class = 3),
  "classes by forests" = record_model(class, objective = "multi:softmax", num_class = 3, num_parallel_tree = 2)
)
record <- list(x = x, rows = rows, calls = calls, models = models)
saveRDS(record, "tests/testthat/fixtures/prediction.rds", compress = "xz")
