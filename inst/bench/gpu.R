# Times histboost and XGBoost's CUDA build, and prints how many times faster histboost is.
# Usage: Rscript gpu.R CACHE_FOLDER [WORKLOAD:SCALE[:DEVICE],...]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
suppressMessages(library(Matrix))
library(histboost)
options(warn = 2) # falling back to the CPU is only a warning, and would be timed as the GPU

headline <- c("tall:1", "tall:10", "wide:8", "gaps:1")
cases <- given_list(2, c(headline, "lossguide:5", "multiclass:5", "factors:5", "sparse:1", "tall:1:cpu"))

time_histboost <- function(x, y, few, params, nrounds) {
  c(quantise = seconds(data <- xgb.QuantileDMatrix(x, label = y)),
    boost = seconds(model <- xgb.train(params, data, nrounds, verbose = 0)),
    predict = seconds(p <- predict(model, x)),
    shap = if (is.null(few)) NA else seconds(predict(model, few, predcontrib = TRUE)),
    loss = loss(p, y))
}

compare <- function(case) {
  words <- c(strsplit(case, ":")[[1]], "cuda")
  w <- cached_workload(given(1), words[[1]], words[[2]])
  params <- c(w$params, device = words[[3]])
  few <- few_rows(w)
  explain <- params$device != "cpu" || nrow(few) <= 5000 # or XGBoost would take minutes

  time_histboost(few, head(w$y, nrow(few)), few, params, 2) # starts the device
  times <- rbind(histboost = time_histboost(w$x, w$y, if (explain) few, params, w$nrounds),
                 xgboost = time_xgboost(here, w$folder, params, w$nrounds, explain))
  times <- cbind(fit = times[, "quantise"] + times[, "boost"], times)
  cat(sprintf("\n%s: %d rows, %d columns, %d rounds (seconds, and training loss; SHAP for %d rows)\n",
              case, nrow(w$x), ncol(w$x), w$nrounds, nrow(few)))
  print(round(times, 4))
  times["xgboost", ] / times["histboost", ]
}

ratios <- t(vapply(cases, compare, numeric(6)))
if (all(headline %in% cases)) ratios <- rbind(ratios, "mean of the first four" = geometric_means(ratios[headline, ]))
cat("\nXGBoost's over histboost's:\n")
print(round(ratios, 3))
