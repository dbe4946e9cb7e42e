# Jobs made of many models, from an R matrix, and how many times faster histboost does them than XGBoost.
# Usage: Rscript many.R [device] [threads] [job,job]
#
# XGBoost fits one model after another. So its time is that of one fit for each depth, times the number of such fits,
# and leaves out the scoring of held-out rows. On the CPU it is also timed as one process for each thread.
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
library(histboost)
options(warn = 2) # falling back to the CPU is only a warning, and would be timed as the GPU
device <- given(1, "cuda")
threads <- as.integer(given(2, parallel::detectCores()))

job <- function(rows, columns, nrounds, ..., folds = 1, factors = NULL, grid = NULL) {
  params <- modifyList(list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.1), list(...))
  list(rows = rows, columns = columns, nrounds = nrounds, folds = folds, factors = factors, grid = grid,
       params = params)
}
jobs <- list(
  folds_small = job(5e3, 20, 500, learning_rate = 0.03, folds = 10),
  folds_medium = job(5e4, 40, 300, objective = "binary:logistic", folds = 10),
  folds_large = job(5e5, 28, 100, objective = "binary:logistic", max_depth = 8, folds = 5),
  classes = job(3e4, 30, 100, objective = "multi:softprob", num_class = 20),
  forest = job(5e4, 30, 1, num_parallel_tree = 500, subsample = 0.63, colsample_bynode = 0.33, max_depth = 8),
  grid = job(2e4, 20, 200, folds = 5, grid = expand.grid(
    max_depth = 3:8, learning_rate = c(0.03, 0.1), min_child_weight = c(1, 20), subsample = c(0.7, 1),
    colsample_bytree = c(0.6, 1)
  )),
  factors = job(3e4, 8, 200, folds = 10, factors = c(3, 12, 30, 200, 1000)),
  monotone = job(3e4, 8, 200, objective = "count:poisson", monotone_constraints = "(1,0,0,-1,0,0,0,0)", folds = 10),
  medians = job(3e4, 20, 200, objective = "reg:absoluteerror", folds = 10),
  leaves = job(3e4, 20, 100, grow_policy = "lossguide", max_depth = 0, max_leaves = 31, folds = 10)
)

make_table <- function(job) {
  set.seed(3)
  x <- dense_features(job$rows, job$columns)
  score <- signal(x) + rnorm(job$rows)
  if (!is.null(job$factors)) x <- data.frame(x, lapply(setNames(job$factors, job$factors), skewed_factor, n = job$rows))
  for (column in Filter(is.factor, as.data.frame(x))) score <- score + rnorm(nlevels(column))[column] / 2
  y <- switch(job$params$objective,
    "binary:logistic" = , "multi:softprob" = as.numeric(cut(rank(score), max(2, job$params$num_class))) - 1,
    "count:poisson" = rpois(job$rows, exp(score / 4)),
    score
  )
  list(x = x, y = y)
}

fit_all <- function(job, table, nrounds) {
  if (!is.null(job$grid)) {
    return(histboost_tune(table$x, table$y, job$grid, job$folds, nrounds, NULL, device = device, nthreads = threads))
  }
  params <- c(job$params, device = device, nthread = threads)
  data <- xgb.QuantileDMatrix(table$x, label = table$y, nthread = threads)
  if (job$folds > 1) xgb.cv(params, data, nrounds, job$folds, verbose = FALSE) else xgb.train(params, data, nrounds)
}

race <- function(job) {
  table <- make_table(job)
  fit_all(job, table, 1) # starts the device
  ours <- seconds(fit_all(job, table, job$nrounds))

  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  sizes <- c(all = job$rows - if (job$folds > 1) job$rows / job$folds else 0, few = 100)
  for (name in names(sizes)) {
    write_table(head(table$x, sizes[[name]]), head(table$y, sizes[[name]]), file.path(folder, name))
  }
  depths <- unique(c(job$grid$max_depth, if (is.null(job$grid)) job$params$max_depth))
  one_fit <- function(depth, nthread) {
    params <- modifyList(job$params, list(max_depth = depth, device = device, nthread = nthread))
    sum(time_xgboost(here, folder, params, job$nrounds, explain = FALSE)[c("quantise", "boost")])
  }
  fits <- job$folds * max(1, NROW(job$grid))
  in_turn <- fits * mean(vapply(depths, one_fit, 0, threads))
  side_by_side <- function(depth) mean(unlist(in_children(min(threads, fits), function(i) one_fit(depth, 1))))
  by_core <- if (device == "cpu" && fits > 1) ceiling(fits / threads) * mean(vapply(depths, side_by_side, 0)) else NA
  c(seconds = ours, xgboost = in_turn / ours, a_process_a_core = by_core / ours)
}

results <- t(vapply(jobs[given_list(3, names(jobs))], race, numeric(3)))
print(round(rbind(results, mean = geometric_means(results)), 3))
