# Recorded tests/testthat/fixtures/format-1.rds: models of every kind, as the last release of format 1 (commit 6a12ea7)
# held and saved them, with what they predicted. It shows how the fixture was made, and refuses to make it again.
# Usage: Rscript tools/record/format-1.R   (in the repository's root, with that release installed)
library(histboost)
path <- "tests/testthat/fixtures/format-1.rds"
stopifnot(!file.exists(path))

set.seed(1)
rows <- 120
x <- data.frame(
  real = rnorm(rows), gappy = replace(runif(rows), runif(rows) < 0.2, NA), day = as.Date("2024-01-01") + 1:rows,
  town = factor(sample(c("Z\u00fcrich", "Oslo", "Lima", "Pune", "Kano", NA), rows, replace = TRUE)),
  grade = ordered(sample(c("low", "mid", "high"), rows, replace = TRUE), c("low", "mid", "high")),
  fine = 20240100 + sample(9, rows, replace = TRUE), exposure = runif(rows, 1, 3)
)
y <- x$real + is.na(x$gappy) + (x$town %in% c("Oslo", "Kano")) + as.integer(x$grade) / 2 + x$fine %% 2
classes <- cut(y, 3, c("a", "b", "c"))
frame <- cbind(x, y = y, count = rpois(rows, exp(y / 3)))
numbers <- data.matrix(x[c("real", "gappy", "exposure")])
codes <- cbind(numbers, town = as.integer(x$town) - 1)
sparse <- Matrix::Matrix(numbers * (numbers > 0.5), sparse = TRUE)

train <- function(table, params = list(), ..., label = y, nrounds = 3, more = list()) {
  data <- do.call(xgb.DMatrix, c(list(table, label = label), more))
  list(model = xgb.train(c(params, max_depth = 3, seed = 1), data, nrounds, verbose = 0, ...), x = table)
}
from_formula <- function(formula, ...) list(model = histboost(formula, frame, nrounds = 3, max_depth = 3, ...), x = x)
from_xgboost <- function() {
  trained <- train(codes, more = list(feature_types = c("q", "q", "q", "c")))
  text <- gsub("histboost_", "other_", rawToChar(xgb.save.raw(trained$model, "json")), fixed = TRUE)
  model <- xgb.load.raw(charToRaw(text))
  xgb.attributes(model) <- list(other_state = NULL, other_checksum = NULL)
  list(model = model, x = codes)
}
cases <- list(
  formula = from_formula(y ~ real + log(exposure) + town + grade + day),
  offset = from_formula(count ~ real + town + offset(log(exposure)), objective = "count:poisson"),
  classes = list(model = histboost(x, classes, nrounds = 3, max_depth = 3), x = x),
  binary = list(model = histboost(x, y > 2, nrounds = 3, max_depth = 3), x = x),
  quantiles = from_formula(y ~ real + town, objective = "reg:quantileerror", quantile_alpha = c(0.9, 0.1)),
  expectiles = train(x, list(objective = "reg:expectileerror", expectile_alpha = c(0.2, 0.8))),
  dart = train(x, list(booster = "dart", rate_drop = 0.5, one_drop = TRUE), nrounds = 4),
  linear = suppressWarnings(train(numbers, list(booster = "gblinear"), label = cbind(y, -y))),
  vector_leaves = train(x, list(multi_strategy = "multi_output_tree"), label = cbind(y, abs(y - 2))),
  early_stop = train(x, evals = list(other = xgb.DMatrix(x, label = rev(y))), early_stopping_rounds = 2, nrounds = 9),
  fine_thresholds = train(x["fine"]),
  constraints = train(x, list(monotone_constraints = c(real = 1), interaction_constraints = list(c("real", "town")))),
  ranking = train(x, list(objective = "rank:ndcg", lambdarank_unbiased = TRUE), label = as.integer(classes),
                  more = list(group = rep(10, 12))),
  custom = train(x, objective = function(margins, data) list(grad = tanh(margins - y), hess = 1 + 0 * y)),
  codes = train(codes, more = list(feature_types = c("q", "q", "q", "c"))),
  sparse = train(sparse),
  imported = from_xgboost()
)
xgb.attr(cases$early_stop$model, "note") <- "caf\u00e9"

record <- function(case) {
  attr(case$model, "call") <- NULL
  save <- function(format) suppressWarnings(xgb.save.raw(case$model, format))
  ask <- function(...) histboost:::predict.histboost_booster(case$model, case$x, ...)
  results <- list(ubj = save("ubj"), json = save("json"), predictions = ask(), contributions = ask(predcontrib = TRUE))
  case$model$state$compiled <- NULL
  c(case, results)
}
saveRDS(lapply(cases, record), path, compress = "xz")
