# Takes the measurements that a folder lacks, and makes report.md and speed.png there from all that it holds.
# Usage: Rscript report.R FOLDER [part,part,... or none] [workload,workload,...] [repeats] [scale]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)

folder <- given(1)
chosen <- given_list(3, raced_workloads())
scale <- as.numeric(given(5, 1))

part <- function(libraries, measure, workloads = chosen) {
  list(libraries = libraries, measure = measure, workloads = workloads)
}
time_all <- function(library, workload, scale) time_one(library, workload, here, scale = scale)
parts <- list(
  race = part(c("histboost", "xgboost", "lightgbm"), time_all),
  catboost = part("catboost", time_all),
  rows = part("histboost", time_rows),
  together = part("histboost", time_together),
  histograms = part(c("histboost", "xgboost"), function(library, root, scale) time_histograms(library, scale), "root")
)

# The libraries take turns, so that a slow spell of the machine falls on all of them.
measure <- function(name, turn) {
  part <- parts[[name]]
  for (workload in part$workloads) {
    for (library in entrants(part$libraries, workload)) {
      path <- file.path(folder, sprintf("%s-%s-%s-%d.csv", name, workload, library, turn))
      if (file.exists(path)) next
      message("Measuring ", basename(path))
      write.csv(data.frame(library, workload, t(part$measure(library, workload, scale))), path, row.names = FALSE)
    }
  }
}

# The least of each figure over the turns, or NULL if the parts have not been run.
results_of <- function(...) {
  runs <- do.call(rbind, lapply(Sys.glob(file.path(folder, paste0(c(...), "-*.csv"))), read.csv))
  if (!is.null(runs)) aggregate(runs[-(1:2)], runs[1:2], min)
}

asked <- setdiff(given_list(2, names(parts)), "none")
if (!all(asked %in% names(parts))) stop("The parts are ", toString(names(parts)), ".", call. = FALSE)
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
for (turn in seq_len(as.integer(given(4, 1)))) for (name in asked) measure(name, turn)

race <- results_of("race", "catboost")
rows <- results_of("rows")
together <- results_of("together")
histograms <- results_of("histograms")
versions <- vapply(names(library_names), function(name) format(packageDescription(name, fields = "Version")), "")
report <- c(
  "# Benchmark results", "",
  sprintf("%s, R %s, %s.", processor("model name"), getRversion(), toString(paste(library_names, versions))), "",
  if (!is.null(race)) c("![Speed as a multiple of XGBoost's](speed.png)", "", race_tables(race)),
  if (!is.null(rows)) ratio_table("Seconds to fit more rows", rows, c(Once = "once", "Ten times" = "tenfold")),
  if (!is.null(together)) ratio_table("Seconds for two fits at once", together, c(One = "alone", Two = "together")),
  if (!is.null(histograms)) histogram_table(histograms)
)
writeLines(report, file.path(folder, "report.md"))
writeLines(report)
if (!is.null(race)) plot_speeds(race, file.path(folder, "speed.png"))
