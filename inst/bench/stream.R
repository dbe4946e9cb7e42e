# Time and peak memory when the data comes from an iterator, for each kind of matrix and number of rows.
# Usage: Rscript stream.R [millions,millions,...] [rounds] [kind,kind,...]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)

kinds <- list(
  memory = c("histboost", "xgb.QuantileDMatrix.from_iterator"), binned = c("histboost", "xgb.ExtMemQuantileDMatrix"),
  raw = c("histboost", "xgb.ExtMemDMatrix"), xgboost = c("xgboost", "xgb.ExtMemDMatrix")
)
cat("kind,millions,matrix_s,train_s,peak_mb,loss\n")
for (millions in given_list(1, "2,10")) {
  for (kind in given_list(3, paste(names(kinds), collapse = ","))) {
    cat(kind, millions, run_r(file.path(here, "stream_one.R"), kinds[[kind]], millions, given(2, 20)), sep = ",")
    cat("\n")
  }
}
