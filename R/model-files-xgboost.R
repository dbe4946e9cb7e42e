# What XGBoost sees of a model that is saved. The core restates its trees, schema and intercept, and this does the rest.

# The fields of a model that predicts the same in XGBoost, or NULL if there is none, so that it must refuse the file.
for_xgboost <- function(fields) {
  refuse <- function(reason) {
    caution("XGBoost {reason}, so it will refuse the file. histboost reads it back.")
    NULL
  }
  objective <- fields$params$objective
  if (has_later_outputs(objective)) return(refuse(paste("has no objective", objective)))
  notes <- fields$schema[["lightgbm"]]
  if (any(notes$has_large_codes)) return(refuse(paste("cannot be given categories above", most_levels - 1L)))
  restated <- fields
  if (any(notes$zero_is_missing)) {
    restated$forest <- from_core(core_split_off_zeros(fields, notes$zero_is_missing))
    if (is.null(restated$forest)) return(refuse("would need far larger trees to take zero as missing"))
  }
  warn_of_differences(fields)
  restated
}

warn_of_differences <- function(state) {
  beyond <- c("derived features", "trend")[c(!suits_xgboost(state$schema), has_trend(state))]
  if (length(beyond) > 0) {
    return(caution(
      "XGBoost cannot compute this model's {beyond}, so it will refuse the file. histboost reads it back.",
      i = "For a model that XGBoost can read, give {.fn autoboost} {.code for_xgboost = TRUE}."
    ))
  }
  if (is.unsorted(state$params$quantile_alpha) && predicts(state$params$objective, "quantile")) {
    caution("XGBoost will give this model's quantiles in rising order, not in that of {.arg quantile_alpha}.")
  }
  found <- from_core(core_find_differences(state))
  columns <- function(features) column_labels(state$schema, features + 1L)
  finer <- columns(found$with_fine_splits)
  if (length(finer) > 0) {
    caution(
      "XGBoost will round the splits of {.var {finer}} to float32, and may send some rows the other way.",
      i = "histboost reads them back exactly."
    )
  }
  # xgb.train() is given a `missing` of 0 for sparse data, which XGBoost reads in just that way.
  missing <- state[["missing"]]
  is_lost <- !is.null(missing) && (missing != 0 || !is.null(state[["response"]]))
  astray <- if (is_lost) columns(found$with_missing_apart)
  if (length(astray) > 0) {
    caution(
      "XGBoost must be given {.code missing = {missing}} for this model, since its files have no field for that.",
      i = "Otherwise it would take {missing} for a number in {.var {astray}}."
    )
  }
  mixed <- if (isTRUE(state$from_sparse)) columns(found$with_zero_apart)
  if (length(mixed) > 0) {
    caution(
      "XGBoost must be given dense input for this model.",
      i = "It takes an absent entry as missing, but the model tells zeros from NA in {.var {mixed}}."
    )
  }
}
