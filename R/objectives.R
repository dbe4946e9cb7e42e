# The objectives and metrics, as every booster uses them.

# The objectives, with their default metrics.
default_metrics <- c(
  "reg:squarederror" = "rmse", "reg:squaredlogerror" = "rmsle", "reg:pseudohubererror" = "mphe",
  "reg:logistic" = "rmse", "reg:gamma" = "gamma-deviance", "reg:tweedie" = "tweedie-nloglik",
  "count:poisson" = "poisson-nloglik", "binary:logistic" = "logloss", "binary:logitraw" = "logloss",
  "binary:hinge" = "error", "multi:softprob" = "mlogloss", "multi:softmax" = "mlogloss",
  "reg:absoluteerror" = "mae", "reg:quantileerror" = "quantile", "reg:expectileerror" = "expectile",
  "rank:ndcg" = "ndcg", "rank:map" = "map", "rank:pairwise" = "ndcg",
  "survival:cox" = "cox-nloglik", "survival:aft" = "aft-nloglik"
)

default_metric <- function(params) {
  if (params$disable_default_eval_metric || params$objective == "custom") return(character())
  metric <- default_metrics[[params$objective]]
  if (params$objective == "reg:tweedie") return(paste0(metric, "@", params$tweedie_variance_power))
  if (!startsWith(params$objective, "rank:") || params$lambdarank_pair_method != "topk") return(metric)
  sprintf("%s@%.0f", metric, params$lambdarank_num_pair_per_sample %||% 32)
}

# What a margin means. Training can go on with another objective only if this stays the same.
link_of <- function(objective) {
  if (startsWith(objective, "multi:")) return("softmax")
  if (grepl("logi", objective, fixed = TRUE)) return("logit")
  if (objective == "reg:expectileerror") return("expectile")
  is_log <- objective %in% c("count:poisson", "reg:gamma", "reg:tweedie") || startsWith(objective, "survival:")
  if (is_log) "log" else "identity"
}

# The link of several expectiles, both ways, as in expectile_error.h: all margins but the first stand for gaps.
expectiles_of <- function(margins) cumsum(c(margins[[1]], 1e-6 - stats::plogis(-margins[-1], log.p = TRUE)))

expectile_margins <- function(expectiles) {
  c(expectiles[[1]], -stats::qlogis(-pmax(diff(expectiles) - 1e-6, 1e-6), log.p = TRUE))
}

# A run's parameters, with what its objective learnt in the rounds before.
objective_params <- function(run) c(run$settings, list(position_bias = run$earlier$position_bias))

keep_position_bias <- function(state, bias) if (!is.null(bias %||% state$position_bias)) state$position_bias <- bias

# A matrix's info as the core takes it: checked, with a weight for each row if any, and with its `rows` and `outputs`.
objective_info <- function(state, settings, machine, arg) {
  info <- c(state$info, list(rows = state$rows))
  if (state$rows == 0) fail("{.arg {arg}} has no rows.")
  is_by_group <- length(info[["weight"]]) == length(info[["group"]]) && !length(info[["weight"]]) %in% c(0, state$rows)
  if (is_by_group) info$weight <- rep(info[["weight"]], info[["group"]])
  is_weightless <- is.null(info[["row_share"]]) && max(info[["weight"]] %||% 1) == 0 # a share of the rows may be
  if (is_weightless) fail_weightless(arg)
  c(info, list(outputs = from_core(core_count_outputs(settings, info, paste0("`", arg, "`"), machine))))
}

fail_weightless <- function(arg) fail("Every {.arg weight} of {.arg {arg}} is zero.")

# The starting margin of each output.
estimate_start <- function(settings, info, machine) {
  scores <- settings$base_score
  if (!length(scores) %in% c(0, 1, info$outputs)) {
    fail("{.arg base_score} must have one value, or one for each of the {info$outputs} outputs, not {length(scores)}.")
  }
  # Each is learnt as a gap above the one before, and a gap that starts closed has no gradient to open it.
  is_gapped <- settings$objective == "reg:expectileerror" && length(scores) > 0
  if (is_gapped && is.unsorted(rep_len(scores, info$outputs), strictly = TRUE)) {
    fail("{.arg base_score} must have a value for each {.arg expectile_alpha}, each above the one before.")
  }
  start <- from_core(core_start(settings, info, if (length(scores) > 0) rep_len(scores, info$outputs), machine))
  # XGBoost starts every output of a linear model at the first one's estimate, and its coefficients depend on that.
  is_shared <- settings$booster == "gblinear" && length(scores) == 0 && settings$objective != "reg:expectileerror"
  if (is_shared) rep(start[[1]], length(start)) else start
}
