# Parameters of earlier versions of XGBoost. See R/old-arguments.R.

# For each name, a function from its value to the parameters that stand for it now. Most only tuned XGBoost's internals.
old_parameters <- c(
  list(
    silent = function(value) list(verbosity = if (check_flag(value, "silent")) 0 else 1),
    gpu_id = function(value) {
      if (check_number(value, "gpu_id", from = -1, whole = TRUE) >= 0) list(device = paste0("cuda:", value))
    },
    n_jobs = function(value) list(nthread = value),
    random_state = function(value) list(seed = value)
  ),
  rlang::rep_named(
    c("predictor", "n_gpus", "sketch_eps", "single_precision_histogram", "deterministic_histogram"),
    list(function(value) NULL)
  )
)

current_params <- function(params) {
  old <- intersect(names(params), names(old_parameters))
  implied <- do.call(c, unname(Map(function(translate, value) translate(value), old_parameters[old], params[old])))
  params <- params[!names(params) %in% old]
  if (identical(params[["objective"]], "reg:linear")) {
    params$objective <- "reg:squarederror"
    old <- c(old, "reg:linear")
  }
  if (identical(params[["tree_method"]], "gpu_hist")) {
    params$tree_method <- "hist"
    implied$device <- implied$device %||% "cuda"
    old <- c(old, "gpu_hist")
  }
  params <- c(params, implied[!names(implied) %in% names(params)])
  if (length(old) > 0 && !isTRUE(params[["verbosity"]] == 0)) {
    caution("{.code {old}} {?is/are} deprecated. See {.topic histboost::xgboost-options} for the present meaning.")
  }
  params
}
