# Races a package against XGBoost and LightGBM, taking turns, and prints how many times faster it is
# than the faster of the two. All three must be installed in the R that runs this.
# Usage: Rscript race.R [package] [workload,workload,...] [repeats] [seed]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)

package <- given(1, "histboost")
chosen <- given_list(2, raced_workloads())

race <- function(workload) {
  libraries <- entrants(c(package, "xgboost", "lightgbm"), workload)
  turn <- function() vapply(libraries, time_one, numeric(7), workload, here, given(4, 1))
  runs <- replicate(as.integer(given(3, 3)), turn(), simplify = "array")
  best <- apply(runs, 1:2, min)
  c(apply(best[timings, -1, drop = FALSE], 1, min) / best[timings, 1],
    mb = best[["mb", 1]], xgboost_mb = best[["mb", 2]], loss_over_xgboost = best[["loss", 1]] / best[["loss", 2]],
    sampled = best[["sampled", 1]])
}

result <- t(vapply(chosen, race, numeric(8)))
print(round(result, 3))
means <- geometric_means(result[, timings, drop = FALSE])
# With sampling, the seed alone moves the loss by several per cent, so those workloads are summed up apart.
losses <- function(sampled) max(0, result[result[, "sampled"] == sampled, "loss_over_xgboost"])
summary <- c(means, slowest_fit = min(result[, "fit"]), memory = max(result[, "mb"] / result[, "xgboost_mb"]),
             worst_loss = losses(0), worst_sampled_loss = losses(1))
cat(sprintf("%s=%.3f", names(summary), summary), "\n")
