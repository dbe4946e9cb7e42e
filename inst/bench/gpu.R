# Times histboost and XGBoost's CUDA build on dense workloads, and prints how many times faster histboost is.
# Usage: Rscript gpu.R CACHE_FOLDER [workload,workload,...] [scale,scale,...] [device]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
library(histboost)
options(warn = 2) # falling back to the CPU is only a warning, and would be timed as the GPU

if (!file.exists(Sys.getenv("XGBOOST_LIBRARY"))) {
  stop("Set XGBOOST_LIBRARY to the libxgboost.so of a CUDA build of XGBoost.", call. = FALSE)
}

read_doubles <- function(path, dim) {
  values <- readBin(path, "double", prod(dim))
  if (length(dim) > 1) dim(values) <- dim
  values
}

time_histboost <- function(x, y, params, nrounds) {
  c(quantise = seconds(data <- xgb.QuantileDMatrix(x, label = y)),
    boost = seconds(model <- xgb.train(params, data, nrounds, verbose = 0)),
    predict = seconds(p <- predict(model, x)),
    loss = loss(p, y))
}

time_xgboost <- function(folder, params, nrounds) {
  json <- jsonlite::toJSON(params, auto_unbox = TRUE, digits = NA)
  report <- jsonlite::fromJSON(run("python3", file.path(here, "xgboost_peer.py"), folder, nrounds, json))
  c(unlist(report[c("quantise", "boost", "predict")]), loss = as.numeric(sub(".*:", "", report$metric)))
}

compare <- function(workload, scale) {
  folder <- file.path(given(1), paste0(workload, "-", scale))
  settings_file <- file.path(folder, "settings.rds")
  if (!file.exists(settings_file)) run_r(file.path(here, "write_workload.R"), workload, scale, folder)
  settings <- readRDS(settings_file)
  params <- c(settings$params, device = given(4, "cuda"))
  x <- read_doubles(file.path(folder, "x.bin"), settings$dim)
  y <- read_doubles(file.path(folder, "y.bin"), nrow(x))

  time_histboost(head(x, 1000), head(y, 1000), params, 2) # starts the device
  ours <- time_histboost(x, y, params, settings$nrounds)
  theirs <- time_xgboost(folder, params, settings$nrounds)
  cat(sprintf("\n%s: %d rows, %d columns, %d rounds (seconds, and training loss)\n",
              workload, nrow(x), ncol(x), settings$nrounds))
  print(round(rbind(histboost = ours, xgboost = theirs, "xgboost / histboost" = theirs / ours), 4))
}

for (workload in given_list(2, "tall")) {
  for (scale in given_list(3, "1,10")) compare(workload, scale)
}
