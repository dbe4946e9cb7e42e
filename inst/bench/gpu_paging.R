# What it costs to train on a GPU when the bins do not fit, beside the speed at which the host can feed the device.
# Usage: Rscript gpu_paging.R CACHE_FOLDER [workload] [scale] [rounds]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
library(histboost)
options(warn = 2)

w <- cached_workload(given(1), given(2, "tall"), given(3, 10))
rounds <- as.integer(given(4, 20))
once <- function(env) if ((env$calls <- env$calls + 1) == 1) xgb.DataBatch(w$x, label = w$y)
iterator <- xgb.DataIter(f_next = once, f_reset = function(env) env$calls <- 0)
matrices <- list(host = xgb.ExtMemQuantileDMatrix(iterator, on_host = TRUE), disk = xgb.ExtMemQuantileDMatrix(iterator))

# The difference between two runs leaves out the set-up.
ms_a_round <- function(data, gpu_bytes) {
  options(histboost.gpu_bytes = gpu_bytes)
  train <- function(n) seconds(xgb.train(c(w$params, device = "cuda"), data, n))
  train(1)
  1000 * (train(rounds + 1) - train(1)) / rounds
}

# A page takes its bins and 32-column tiles of them on the device, but only the bins are copied. Two berths of an eighth
# of the room each are for the pages that come and go, once for each level and once more to add the tree.
bin_bytes <- length(w$x) + 0
device_bytes <- bin_bytes + nrow(w$x) * 32 * ceiling(ncol(w$x) / 32)
cat(sprintf("%.0f MB of bins; all on the device: %.1f ms a round\n", bin_bytes / 1e6, ms_a_round(matrices$host, NULL)))
for (room in c(2 / 3, 1 / 3)) {
  copied <- (1 - 0.75 * room) * bin_bytes * (w$params$max_depth + 1)
  for (place in names(matrices)) {
    ms <- ms_a_round(matrices[[place]], room * device_bytes)
    cat(sprintf("%2.0f%% stay, others from %s: %.1f ms a round, %.1f GB/s\n", 75 * room, place, ms, copied / ms / 1e6))
  }
}
program <- tempfile()
invisible(run("nvcc", "-o", program, file.path(here, "bandwidth.cu")))
cat("The link, from pinned memory:", run(program), "GB/s\n")
