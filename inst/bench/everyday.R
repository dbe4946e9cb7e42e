# Ten everyday jobs, from an R matrix to the model, and how many times faster histboost does them than XGBoost.
# Usage: Rscript everyday.R [device] [job,job]
# A further job, `monotone`, is run only if it is named.
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
library(histboost)
options(warn = 2) # falling back to the CPU is only a warning, and would be timed as the GPU

job <- function(rows, columns, nrounds, objective, max_depth = 6, ...) {
  params <- list(objective = objective, max_depth = max_depth, learning_rate = 0.1, device = given(1, "cuda"), ...)
  list(rows = rows, columns = columns, nrounds = nrounds, params = params)
}
jobs <- list(
  small = job(5e3, 20, 1000, "reg:squarederror"),
  medium = job(5e4, 40, 500, "binary:logistic"),
  tall = job(1e6, 28, 100, "binary:logistic", 8),
  wide = job(5e4, 500, 100, "reg:squarederror"),
  deep = job(5e5, 50, 50, "reg:squarederror", 12),
  watch_loss = job(1e6, 28, 100, "binary:logistic", eval_metric = "logloss"),
  watch_auc = job(1e6, 28, 100, "binary:logistic", eval_metric = "auc"),
  ranking = job(1e6, 50, 50, "rank:ndcg"),
  quantile = job(1e6, 28, 50, "reg:quantileerror", quantile_alpha = 0.9),
  gradient_based = job(1e6, 28, 100, "binary:logistic", subsample = 0.2, sampling_method = "gradient_based")
)
usual <- names(jobs)
jobs$monotone <- job(2e5, 12, 300, "count:poisson", monotone_constraints = "(1,0,0,-1,0,0,1,0,0,0,0,0)")

# A job with a metric has a quarter as many rows again, which are `held` out and scored every round.
make_sets <- function(job) {
  set.seed(3)
  is_watched <- !is.null(job$params$eval_metric)
  x <- dense_features(job$rows * (1 + is_watched / 4), job$columns)
  y <- switch(job$params$objective,
    "binary:logistic" = as.numeric(signal(x) + rlogis(nrow(x)) > 0),
    "count:poisson" = rpois(nrow(x), exp(signal(x) / 4)),
    "rank:ndcg" = findInterval(signal(x) + rnorm(nrow(x)), 0:3),
    signal(x) + rnorm(nrow(x))
  )
  take <- function(rows) list(x = x[rows, ], y = y[rows], qid = if (job$params$objective == "rank:ndcg") rows %/% 100)
  c(list(all = take(seq_len(job$rows)), few = take(1:2000)), if (is_watched) list(held = take(-seq_len(job$rows))))
}

race <- function(job) {
  sets <- make_sets(job)
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  for (name in names(sets)) write_table(sets[[name]]$x, sets[[name]]$y, file.path(folder, name), sets[[name]]$qid)
  fit <- function(nrounds) {
    bin <- function(set, ...) xgb.QuantileDMatrix(set$x, label = set$y, qid = set$qid, ...)
    data <- bin(sets$all)
    xgb.train(job$params, data, nrounds, lapply(sets[-(1:2)], bin, ref = data), verbose = 0)
  }
  predict(fit(2), sets$few$x, predcontrib = TRUE) # starts the device
  ours <- c(fit = seconds(model <- fit(job$nrounds)), predict = seconds(predict(model, sets$all$x)),
            shap = seconds(predict(model, sets$few$x, predcontrib = TRUE)))
  theirs <- time_xgboost(here, folder, job$params, job$nrounds, explain = TRUE)
  c(seconds = ours[["fit"]], c(fit = sum(theirs[c("quantise", "boost")]), theirs[c("predict", "shap")]) / ours)
}

results <- t(vapply(jobs[given_list(2, usual)], race, numeric(4)))
print(round(rbind(results, mean = geometric_means(results)), 3))
