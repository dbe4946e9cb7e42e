# The measurements that race.R and report.R are made of. Each runs its library in a new process, and returns named
# numbers.

timings <- c("fit", "predict", "one_row", "shap")

time_one <- function(library, workload, here, seed = 1, scale = 1) {
  line <- run_r(file.path(here, "time_one.R"), library, workload, 2, scale, seed)
  columns <- c("library", "workload", timings, "mb", "loss", "sampled")
  unlist(read.csv(text = line, header = FALSE, col.names = columns)[-(1:2)])
}

# The seconds until the last of some fits that start together has ended.
time_fits <- function(library, workload, scale, fits = 1) {
  in_child({
    suppressMessages(lapply(c("Matrix", library), base::library, character.only = TRUE))
    task <- training_task(make_workload(workload, scale))
    max(unlist(in_children(fits, function(i) seconds(fit_xgb(task, 2)))))
  })
}

time_rows <- function(library, workload, scale) {
  c(once = time_fits(library, workload, scale), tenfold = time_fits(library, workload, 10 * scale))
}

time_together <- function(library, workload, scale) {
  c(alone = time_fits(library, workload, scale), together = time_fits(library, workload, scale, fits = 2))
}

# A tree that never splits builds one histogram, with an update for each cell of the table. The difference between two
# numbers of rounds leaves out the set-up, and that between two widths leaves out the gradients and margins.
time_histograms <- function(library, scale) {
  in_child({
    suppressMessages(base::library(library, character.only = TRUE))
    set.seed(1)
    x <- dense_features(2e5 * scale, 128)
    y <- noisy_flags(signal(x))
    params <- list(objective = "binary:logistic", min_split_loss = 1e30, nthread = 1)
    a_round <- function(width) {
      data <- xgb.QuantileDMatrix(x[, seq_len(width)], label = y, nthread = 1)
      train <- function(nrounds) min(replicate(3, seconds(xgb.train(params, data, nrounds, verbose = 0))))
      (train(42) - train(2)) / 40
    }
    ns <- 1e9 * (a_round(128) - a_round(32)) / (96 * nrow(x))
    c(ns = ns, cycles = ns * as.numeric(processor("cpu MHz")) / 1000)
  })
}

processor <- function(field) sub(".*: ", "", grep(field, readLines("/proc/cpuinfo"), value = TRUE)[1])
