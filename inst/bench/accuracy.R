# Prints the held-out loss of histboost and of XGBoost with the same parameters, and their ratio.
# Usage: Rscript accuracy.R [workload,workload,...] [seeds, where the loss is noisy] [scale] [threads]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
suppressMessages(library(Matrix))

# The mean loss over the seeds, on all held-out rows and on the ordinary ones if the workload marks them.
held_out_loss <- function(package, w, seeds) {
  suppressMessages(library(package, character.only = TRUE))
  task <- training_task(w)
  rest <- some_rows(w, !training_rows(w))
  ordinary <- rest$ordinary
  rowMeans(vapply(seeds, function(seed) {
    set.seed(seed)
    p <- fit_xgb(task, as.integer(given(4, 2)))(rest$x)
    c(all = loss(p, rest$y, rest$qid), ordinary = if (is.null(ordinary)) NA else loss(p[ordinary], rest$y[ordinary]))
  }, numeric(2)))
}

# These have so few positives or huge labels that one draw of the data says little, so each seed draws it anew.
few_events <- c("rare", "outliers")

compare <- function(workload) {
  draws <- if (workload %in% few_events) seq_len(as.integer(given(2, 10))) else 1
  seeds <- 1
  losses <- 0
  for (draw in draws) {
    w <- make_workload(workload, as.numeric(given(3, 1)), draw)
    if (samples_at_random(w)) seeds <- seq_len(as.integer(given(2, 10)))
    # The two packages register methods for the same classes, so each gets a process of its own.
    loss_with <- function(package) in_child(held_out_loss(package, w, seeds))
    losses <- losses + vapply(c("histboost", "xgboost"), loss_with, numeric(2))
  }
  rows <- data.frame(
    workload, rows = c("all", "ordinary"), seeds = length(seeds) * length(draws), signif(losses / length(draws), 6),
    ratio = round(losses[, 1] / losses[, 2], 4)
  )
  rows[c(TRUE, !is.null(w$ordinary)), ]
}

chosen <- given_list(1, names(workloads))
print(do.call(rbind, lapply(chosen, compare)), row.names = FALSE)
