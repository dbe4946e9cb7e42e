# The arguments of xgb.DMatrix() for one of the cases of tools/record/xgboost.R, which gives XGBoost the same.
recorded_rows <- function(record, case) {
  label <- record$labels[[case$label]]
  is_bounds <- case$label == "bounds"
  list(
    data = if (is.null(case$columns)) record$x else record$x[case$columns],
    label = if (!is_bounds) label,
    label_lower_bound = if (is_bounds) label[, 1], label_upper_bound = if (is_bounds) label[, 2],
    group = if (case$grouped) record$group,
    weight = if (case$weighted) utils::head(record$weight, if (case$grouped) length(record$group) else Inf),
    base_margin = if (!is.null(case$margin)) record$margins[[case$margin]]
  )
}
