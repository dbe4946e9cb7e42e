# Times the calls that XGBoost lacks, in milliseconds on one thread. Each size but the first has much more of one thing,
# so a call whose time grows faster than its input stands out.
# Usage: Rscript methods.R [size,size,...] [call,call,...]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
library(histboost)
invisible(xgb.set.config(nthread = 1, verbosity = 0))
grDevices::pdf(NULL)

size <- function(rows = 500, columns = 10, levels = 10, trees = 30) as.list(environment())
sizes <- list(
  small = size(), rows = size(rows = 1e5), columns = size(columns = 1500), levels = size(15000, levels = 5000),
  trees = size(trees = 2000)
)

# Each is evaluated among the names that prepare() makes.
calls <- alist(
  sql = histboost_sql(model, con, "rows"),
  summary = summary(model, table),
  augment = generics::augment(model, table),
  interval = predict(model, table, interval = "prediction"),
  partial = plot(model, "partial", table),
  waterfall = plot(model, "waterfall", table),
  calibration = plot(model, "calibration", table),
  lift = plot(model, "lift", table),
  permutation = plot(model, "permutation", table),
  curves = predict(cox, events, type = "survival", times = 1:10 / 5),
  brier = summary(cox, events),
  simulate = simulate(normal, 5, newdata = table),
  terms = predict(additive, table, type = "terms"),
  coef = coef(additive),
  term_plots = plot(additive)
)

prepare <- function(rows, columns, levels, trees) {
  set.seed(1)
  x <- data.frame(dense_features(rows, columns), level = skewed_factor(rows, levels))
  truth <- as.vector(scale(signal(as.matrix(x[seq_len(columns)])))) + rnorm(levels)[x$level]
  table <- cbind(x, y = 10 + truth + rnorm(rows))
  events <- cbind(x, time = rexp(rows, exp(truth / 2)), event = runif(rows) < 0.7)
  fit <- function(formula, data, ...) {
    histboost(formula, utils::head(data, 15000), nrounds = trees, max_depth = 4, learning_rate = 0.02, ...)
  }
  con <- DBI::dbConnect(RSQLite::SQLite())
  DBI::dbWriteTable(con, "rows", utils::head(x))
  list(
    con = con, table = table, events = events, model = fit(y ~ ., table, eval_set = 0.2, verbosity = 0),
    cox = fit(survival::Surv(time, event) ~ ., events, objective = "survival:cox", eval_set = 0.2, verbosity = 0),
    normal = fit(y ~ ., table, objective = "dist:normal"),
    additive = autoboost(y ~ ., utils::head(table, max(1000, levels)), "quick", interactions = 2, verbosity = 0)
  )
}

chosen <- calls[given_list(2, names(calls))]
time_calls <- function(size) {
  names <- do.call(prepare, size)
  on.exit(DBI::dbDisconnect(names$con))
  vapply(chosen, function(call) 1000 * min(replicate(2, seconds(eval(call, names, globalenv())))), 0)
}
print(round(do.call(cbind, lapply(sizes[given_list(1, names(sizes))], time_calls)), 1))
