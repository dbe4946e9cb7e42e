# Times one library on one workload, in a process of its own, and prints one CSV line.
# Usage: Rscript time_one.R LIBRARY WORKLOAD [threads] [scale] [seed] [device]
# Columns: library, workload, fit s (raw R object to model), predict s (all rows), one-row predict us,
#          SHAP ms per row (NA if the library has none), MB that the fit added at its peak, held-out loss,
#          1 if the fit samples at random.
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
if (nzchar(Sys.getenv("MORE_WORKLOADS"))) source(Sys.getenv("MORE_WORKLOADS"))

package <- given(1)
fit <- switch(package, lightgbm = fit_lightgbm, catboost = fit_catboost, fit_xgb)
suppressMessages(library(Matrix))
# Made in a child process, so that its freed memory cannot hide what the fit needs.
w <- in_child(make_workload(given(2), as.numeric(given(4, 1)), as.integer(given(5, 1))))
suppressMessages(library(package, character.only = TRUE))
task <- training_task(w)

set.seed(1)
invisible(gc())
cat("5", file = "/proc/self/clear_refs") # restart the peak
before <- memory_mb("VmRSS")
fit_s <- seconds(score <- fit(task, as.integer(given(3, 2)), given(6, "cpu")))
peak_mb <- memory_mb("VmHWM") - before
predict_s <- seconds(score(w$x))
one <- w$x[1, , drop = FALSE]
calls <- if (package == "catboost") 20 else 500 # each is very slow with loss-guided trees
one_us <- seconds(for (i in seq_len(calls)) score(one)) / calls * 1e6
few <- head(w$x, 1000)
shap_ms <- tryCatch(suppressMessages(seconds(score(few, shap = TRUE))), error = function(e) NA) * 1000 / nrow(few)
rest <- some_rows(w, !training_rows(w))
cat(sprintf("%s,%s,%.3f,%.5f,%.1f,%.5f,%.0f,%.5f,%d\n", package, given(2), fit_s, predict_s, one_us, shap_ms,
            peak_mb, loss(score(rest$x), rest$y, rest$qid), samples_at_random(w)))
