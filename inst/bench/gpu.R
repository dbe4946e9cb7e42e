# Times histboost and XGBoost's CUDA build on dense workloads, and prints how many times faster histboost is.
# Usage: Rscript gpu.R CACHE_FOLDER [workload,workload,...] [scale,scale,...] [device]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
library(histboost)
options(warn = 2) # falling back to the CPU is only a warning, and would be timed as the GPU

if (!file.exists(Sys.getenv("XGBOOST_LIBRARY"))) {
  stop("Set XGBOOST_LIBRARY to the libxgboost.so of a CUDA build of XGBoost.", call. = FALSE)
}

shap_rows <- 100000L

time_histboost <- function(x, y, params, nrounds) {
  explained <- head(x, shap_rows)
  c(quantise = seconds(data <- xgb.QuantileDMatrix(x, label = y)),
    boost = seconds(model <- xgb.train(params, data, nrounds, verbose = 0)),
    predict = seconds(p <- predict(model, x)),
    shap = seconds(predict(model, explained, predcontrib = TRUE)),
    loss = loss(p, y))
}

time_xgboost <- function(folder, params, nrounds) {
  json <- jsonlite::toJSON(params, auto_unbox = TRUE, digits = NA)
  report <- jsonlite::fromJSON(run("python3", file.path(here, "xgboost_peer.py"), folder, nrounds, json, shap_rows))
  c(unlist(report[c("quantise", "boost", "predict", "shap")]), loss = as.numeric(sub(".*:", "", report$metric)))
}

compare <- function(workload, scale) {
  w <- cached_workload(given(1), workload, scale, here)
  params <- c(w$params, device = given(4, "cuda"))

  time_histboost(head(w$x, 1000), head(w$y, 1000), params, 2) # starts the device
  ours <- time_histboost(w$x, w$y, params, w$nrounds)
  theirs <- time_xgboost(w$folder, params, w$nrounds)
  cat(sprintf("\n%s: %d rows, %d columns, %d rounds (seconds, and training loss; SHAP for up to %d rows)\n",
              workload, nrow(w$x), ncol(w$x), w$nrounds, shap_rows))
  print(round(rbind(histboost = ours, xgboost = theirs, "xgboost / histboost" = theirs / ours), 4))
}

for (workload in given_list(2, "tall")) {
  for (scale in given_list(3, "1,10")) compare(workload, scale)
}
