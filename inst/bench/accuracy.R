# Prints the held-out loss of histboost and of XGBoost with the same parameters, and their ratio.
# Usage: Rscript accuracy.R [workload,workload,...] [seeds, where the fit samples] [scale] [threads]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
suppressMessages(library(Matrix))

# The mean loss over the seeds, on all held-out rows and on the ordinary ones if the workload marks them.
held_out_loss <- function(package, w, seeds) {
  suppressMessages(library(package, character.only = TRUE))
  is_train <- training_rows(w)
  y <- w$y[!is_train]
  ordinary <- w$ordinary[!is_train]
  rowMeans(vapply(seeds, function(seed) {
    set.seed(seed)
    score <- fit_xgb(w$x[is_train, ], w$y[is_train], w$params, w$nrounds, as.integer(given(4, 2)))
    p <- score(w$x[!is_train, ])
    c(all = loss(p, y), ordinary = if (is.null(ordinary)) NA else loss(p[ordinary], y[ordinary]))
  }, numeric(2)))
}

compare <- function(workload) {
  w <- make_workload(workload, as.numeric(given(3, 1)))
  seeds <- if (samples_at_random(w)) seq_len(as.integer(given(2, 10))) else 1
  # The two packages register methods for the same classes, so each gets a process of its own.
  ours <- in_child(held_out_loss("histboost", w, seeds))
  theirs <- in_child(held_out_loss("xgboost", w, seeds))
  rows <- data.frame(workload, rows = names(ours), seeds = length(seeds), histboost = sprintf("%.6g", ours),
                     xgboost = sprintf("%.6g", theirs), ratio = round(ours / theirs, 4))
  rows[c(TRUE, !is.null(w$ordinary)), ]
}

chosen <- given_list(1, paste(names(workloads), collapse = ","))
print(do.call(rbind, lapply(chosen, compare)), row.names = FALSE)
