# The GPU's kernels on tables small enough for compute-sanitizer's racecheck, which is too slow for the tests' own.
# Usage: Rscript tools/faults/races.R [case...]
options(warn = 2) # falling back to the CPU is only a warning
helpers <- source("tools/faults/helpers.R")$value
set.seed(1)

mixed <- helpers$mixed_frame(2500)
zeros <- helpers$mostly_zero_matrix(600)
levels <- data.frame(many = factor(sample(1500, 5000, replace = TRUE)))
case_on <- function(x, case = list(), y = helpers$target_for(x)) {
  # A model with target statistics warns of the levels that have only one row.
  pass_rare <- function(said) if (grepl("seen only once", conditionMessage(said))) invokeRestart("muffleWarning")
  function(device) {
    withCallingHandlers(helpers$run_case(replace(case, "nrounds", 1), x, y, device = device), warning = pass_rare)
  }
}
batch_on <- function(x, ...) {
  data <- histboost::xgb.DMatrix(x, label = helpers$target_for(x))
  folds <- split(seq_len(nrow(x)), seq_len(nrow(x)) %% 2)
  function(device) {
    params <- list(device = device, max_depth = 3, seed = 1, ...)
    as.list(histboost::xgb.cv(params, data, 1, folds = folds, verbose = FALSE)$evaluation_log)
  }
}

cases <- c(lapply(helpers$same_bits_cases, function(case) case_on(mixed, case)), list(
  sparse = case_on(Matrix::Matrix(zeros, sparse = TRUE), y = helpers$target_for(zeros)),
  many_levels = case_on(levels, list(max_cat_threshold = 300, max_depth = 2), sin(as.integer(levels$many))),
  batch = batch_on(mixed),
  sampled_batch = batch_on(mixed, colsample_bytree = 0.8, colsample_bylevel = 0.8, max_thresholds = 2),
  shared_batch = batch_on(matrix(runif(12000 * 9), 12000)),
  gpu_table = function(device) {
    table <- if (device == "cuda") histboost::to_gpu(mixed) else mixed
    data <- histboost::xgb.QuantileDMatrix(table, label = seq_len(nrow(mixed)) %% 7)
    model <- histboost::xgb.train(list(device = device, max_depth = 3), data, 1)
    lapply(c(FALSE, TRUE), function(explain) unname(predict(model, table, predcontrib = explain)))
  }
))

is_same <- function(name) {
  same <- identical(cases[[name]]("cuda"), cases[[name]]("cpu"))
  cat(name, if (same) "ok\n" else "FAULT: the result differs\n")
  same
}
same <- vapply(if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE) else names(cases), is_same, NA)
cat(sprintf("%d passed, %d failed, 0 skipped\n", sum(same), sum(!same)))
quit(status = as.integer(!all(same)))
