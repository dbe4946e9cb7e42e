# Workloads kept on disk, since making a large one takes up to a minute, in files that xgboost_peer.py reads too.

# One writeBin() takes at most 2 GB.
write_numbers <- function(values, path) {
  connection <- file(path, "wb")
  on.exit(close(connection))
  for (first in seq(1, length(values), 1e7)) writeBin(values[first:min(first + 1e7 - 1, length(values))], connection)
}

# NAME.json describes a table. NAME.x holds its doubles by column, with a factor's codes counted from 0, and a sparse
# table also has NAME.p and NAME.i, as a dgCMatrix does. NAME.y has the labels, and NAME.q any queries.
write_table <- function(x, y, name, qid = NULL) {
  is_sparse <- inherits(x, "sparseMatrix")
  types <- if (is.data.frame(x)) ifelse(vapply(x, is.factor, NA), "c", "q") else rep("q", ncol(x))
  jsonlite::write_json(list(rows = nrow(x), types = I(unname(types)), sparse = is_sparse), paste0(name, ".json"),
                       auto_unbox = TRUE)
  if (is.data.frame(x)) x <- data.matrix(x) - rep(as.numeric(types == "c"), each = nrow(x))
  parts <- if (is_sparse) list(x = x@x, p = x@p, i = x@i) else list(x = x)
  parts <- c(parts, list(y = as.double(y)), if (!is.null(qid)) list(q = as.double(qid)))
  for (part in names(parts)) write_numbers(parts[[part]], paste0(name, ".", part))
}

# The rows to explain: as many as have 50 million SHAP values, up to 100,000.
few_rows <- function(w) head(w$x, min(1e5, 5e7 %/% (ncol(w$x) * max(1, w$params$num_class))))

cached_workload <- function(cache, workload, scale) {
  folder <- file.path(cache, paste0(workload, "-", scale))
  whole <- file.path(folder, "workload.rds")
  if (file.exists(whole)) return(c(readRDS(whole), folder = folder))
  w <- make_workload(workload, as.numeric(scale))
  if (is.matrix(w$y) || any(c("qid", "watch", "nfold") %in% names(w))) {
    stop("The ", workload, " workload needs more than a table and a label.", call. = FALSE)
  }
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  write_table(w$x, w$y, file.path(folder, "all"))
  write_table(few_rows(w), head(w$y, nrow(few_rows(w))), file.path(folder, "few"))
  # Put in place last, so that it marks a complete folder.
  saveRDS(w, file.path(folder, "partial"), compress = FALSE)
  file.rename(file.path(folder, "partial"), whole)
  c(w, folder = folder)
}

# `scripts` is the folder of the benchmarks.
time_xgboost <- function(scripts, folder, params, nrounds, explain) {
  if (!file.exists(Sys.getenv("XGBOOST_LIBRARY"))) stop("Set XGBOOST_LIBRARY to a libxgboost.so.", call. = FALSE)
  json <- jsonlite::toJSON(params, auto_unbox = TRUE, digits = NA)
  line <- run("python3", file.path(scripts, "xgboost_peer.py"), folder, nrounds, json, if (explain) "--explain")
  unlist(jsonlite::fromJSON(line))[c("quantise", "boost", "predict", "shap", "loss")]
}
