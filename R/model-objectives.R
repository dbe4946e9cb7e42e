# Objectives and starting scores as XGBoost's files state them.

# The blocks of settings that a file can have: the objectives that need each, and its parameters.
objective_blocks <- list(
  reg_loss_param = list(of = "^(reg:(squarederror|logistic|gamma)|binary:logi)", holds = "scale_pos_weight"),
  pseudo_huber_param = list(of = "^reg:pseudohuber", holds = "huber_slope"),
  quantile_loss_param = list(of = "^reg:quantile", holds = "quantile_alpha"),
  expectile_loss_param = list(of = "^reg:expectile", holds = "expectile_alpha"),
  tweedie_regression_param = list(of = "^reg:tweedie", holds = "tweedie_variance_power"),
  poisson_regression_param = list(of = "^count:", holds = "max_delta_step"),
  softmax_multiclass_param = list(of = "^multi:", holds = "num_class"),
  aft_loss_param = list(of = "^survival:aft", holds = c("aft_loss_distribution", "aft_loss_distribution_scale")),
  lambdarank_param = list(of = "^rank:", holds = c(
    "lambdarank_bias_norm", "lambdarank_normalization", "lambdarank_num_pair_per_sample", "lambdarank_pair_method",
    "lambdarank_score_normalization", "lambdarank_unbiased", "ndcg_exp_gain"
  ))
)

blocks_of <- function(objective) Filter(function(block) grepl(block$of, objective), objective_blocks)

# How XGBoost writes a count that was not given.
unset_count <- "4294967295"

export_objective <- function(state) {
  # XGBoost too leaves the default's name on a model that had a custom objective.
  name <- if (state$params$objective == "custom") "reg:squarederror" else state$params$objective
  blocks <- lapply(blocks_of(name), function(block) lapply(state$params[block$holds], setting_text))
  if (startsWith(name, "rank:") && state$params$lambdarank_unbiased) {
    bias <- state$position_bias %||% matrix(0, 0, 2)
    blocks[c("ti+", "tj-")] <- list(packed(unname(bias[, 1]), "d"), packed(unname(bias[, 2]), "d"))
  }
  c(list(name = name), blocks)
}

setting_text <- function(value) {
  if (is.null(value)) return(unset_count)
  if (is.character(value)) return(value)
  text <- sprintf("%.9g", as.double(value))
  if (length(text) == 1) text else paste0("[", paste(text, collapse = ","), "]")
}

# The numbers in "0.5" or "[5E-1,2E0]".
setting_numbers <- function(text, key) {
  numbers <- numbers_in(text)
  if (length(numbers) == 0 || !all(is.finite(numbers))) fail_part(key, "is not a number")
  numbers
}

# The parameters that an objective's part of a file gives.
import_objective <- function(node) {
  params <- list(objective = string_at(node, "name"))
  if (params$objective == "reg:linear") params$objective <- "reg:squarederror"
  blocks <- blocks_of(params$objective)
  for (name in intersect(names(blocks), names(node))) {
    for (key in intersect(blocks[[name]]$holds, names(node[[name]]))) {
      params[[key]] <- import_setting(string_at(node[[name]], key), key)
    }
  }
  params
}

import_setting <- function(text, key) {
  if (text == unset_count) return(NULL)
  if (is.character(parameters[[key]]$default)) text else as_typed(setting_numbers(text, key))
}

# Settings have passed through float32, which made 0.699999988 of the user's 0.7.
as_typed <- function(numbers) as.double(sprintf("%.7g", numbers))

import_position_bias <- function(node) {
  clicked <- numbers_at(node, "ti+")
  if (length(clicked) > 0) matrix(core_float32(c(clicked, numbers_at(node, "tj-", length(clicked)))), ncol = 2)
}

# A file's `base_score` is on the scale of the predictions, except that it is margins for classes.
score_link <- function(objective) if (objective == "binary:logitraw") "identity" else link_of(objective)

export_start <- function(start, objective) {
  scores <- switch(score_link(objective),
    logit = pmin(pmax(stats::plogis(start), 2^-126), 1 - 2^-24),
    log = pmax(exp(start), 2^-126),
    expectile = expectiles_of(start),
    start
  )
  # Before 3.1, XGBoost reads only a single number.
  setting_text(core_float32(if (all(scores == scores[[1]])) scores[[1]] else scores))
}

import_start <- function(scores, objective, outputs) {
  if (!length(scores) %in% c(1, outputs)) fail_part("base_score", "does not have a value for each output")
  scores <- core_float32(rep_len(scores, outputs))
  to_margins <- switch(score_link(objective), logit = stats::qlogis, log = log, expectile = expectile_margins, identity)
  start <- suppressWarnings(to_margins(scores))
  if (!all(is.finite(start))) fail_part("base_score", "is out of its objective's range")
  core_float32(start) # as in XGBoost, and so that the last digit of the machine's log() has no say
}

# The link of several expectiles, both ways, as in expectile_error.h: all margins but the first stand for gaps.
expectiles_of <- function(margins) cumsum(c(margins[[1]], 1e-6 - stats::plogis(-margins[-1], log.p = TRUE)))

expectile_margins <- function(expectiles) {
  c(expectiles[[1]], -stats::qlogis(-pmax(diff(expectiles) - 1e-6, 1e-6), log.p = TRUE))
}
