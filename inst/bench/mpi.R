# Single-threaded ranks against one, from raw values to a model, with what they send.
# Usage: Rscript mpi.R [ranks,ranks,...] [workload] [row|col] [repeats] [scale]
# Columns: ranks, the quickest fit in seconds and its binning and boosting, the speed-up over the first line, and for
#          the rank that sends most its exchanges a tree, its kB a tree and its kB for binning.
script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
for (file in list.files(file.path(dirname(script), "lib"), full.names = TRUE)) source(file)

# The time and traffic of some work, from when all the ranks are ready until all are done.
measure <- function(work) {
  traffic <- function() {
    session <- histboost:::ranks$session
    counts <- if (is.null(session)) c(0, 0) else histboost:::core_mpi_traffic(session)
    stats::setNames(counts, c("exchanges", "bytes_sent"))
  }
  meet <- function() histboost:::gather("timing", NULL)
  gc()
  meet()
  before <- traffic()
  start <- Sys.time()
  force(work)
  sent <- traffic() - before
  meet()
  c(seconds = as.numeric(Sys.time() - start, units = "secs"), sent)
}

fit_share <- function(w, mode) {
  is_own <- function(count) ceiling(seq_len(count) / count * mpi_size()) == mpi_rank() + 1
  x <- if (mode == "row") w$x[is_own(nrow(w$x)), , drop = FALSE] else w$x[, is_own(ncol(w$x)), drop = FALSE]
  y <- if (mode == "row") w$y[is_own(nrow(w$x))] else w$y
  # With the columns split, binning is part of training.
  binning <- measure(data <- switch(mode,
    row = xgb.QuantileDMatrix(x, label = y, nthread = 1), col = xgb.DMatrix(x, label = y, data_split_mode = "col")
  ))
  boosting <- measure(model <- xgb.train(c(w$params, nthread = 1, seed = 1), data, w$nrounds))
  own <- c(binning = binning, boosting = boosting, trees = length(model$state$forest$size))
  c(as.list(do.call(pmax, histboost:::gather("reporting", own))), forest = rlang::hash(model$state$forest))
}

if (given(1, "") == "--rank") {
  library(histboost)
  with_mpi({
    result <- fit_share(readRDS(given(2)), given(3))
    if (mpi_rank() == 0) saveRDS(result, given(4))
  })
  quit()
}

w <- make_workload(given(2, "tall"), as.numeric(given(5, 1)))
w[c("x", "y")] <- list(w$x[training_rows(w), ], w$y[training_rows(w)])
files <- tempfile(c("workload", "result"))
saveRDS(w, files[[1]], compress = FALSE)
launch <- function(ranks) {
  rscript <- file.path(R.home("bin"), "Rscript")
  run("mpirun", "-n", ranks, rscript, script, "--rank", files[[1]], given(3, "row"), files[[2]])
  data.frame(ranks = as.integer(ranks), readRDS(files[[2]]))
}
runs <- do.call(rbind, lapply(rep(given_list(1, 1:2), as.integer(given(4, 3))), launch))
if (length(unique(runs$forest)) > 1) stop("The models differ.", call. = FALSE)

runs$fit <- runs$binning.seconds + runs$boosting.seconds
best <- runs[order(runs$ranks, runs$fit), ]
best <- best[!duplicated(best$ranks), ]
cat("ranks,fit_s,binning_s,boosting_s,speed_up,exchanges_a_tree,kb_a_tree,kb_for_binning\n")
cat(sep = "", with(best, sprintf(
  "%d,%.2f,%.2f,%.2f,%.2f,%.1f,%.0f,%.0f\n", ranks, fit, binning.seconds, boosting.seconds, fit[[1]] / fit,
  boosting.exchanges / trees, boosting.bytes_sent / trees / 1000, binning.bytes_sent / 1000
)))
