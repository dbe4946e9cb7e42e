# What autoboost() learns of each column of dates or times before it fits any member: whether trees may split the column
# itself, and its holidays. Each fold learns that from its own training rows.

# The `folds`, with those features among their `derived` ones. Folds share their bins, so a column that any of them
# hides is hidden in `data`, and the others get it back as a derived feature.
with_dated_features <- function(data, folds, params, recipe) {
  parts <- Filter(function(feature) feature$kind %in% calendar_parts, recipe$standing)
  columns <- unique(vapply(parts, `[[`, 0L, "inputs"))
  if (length(columns) == 0) return(folds)
  rows <- rows_to_judge_time(data$state, recipe)
  sampled <- folds_within(folds, rows)
  if (is.null(sampled)) return(folds)
  sample <- data[rows, ]
  params[c("monotone_constraints", "interaction_constraints")] <- list(NULL)
  params$max_bin <- 256
  holidays <- holiday_features(sample, sampled, columns, params, recipe)
  idle <- idle_times(with_decoys(sample), sampled, holidays, columns, params, recipe)
  hidden <- sort(unique(unlist(idle)))
  hide_columns(data$state, hidden)
  Map(function(fold, idle, holidays) {
    shown <- lapply(setdiff(hidden, idle), new_derived, kind = "sum", values = 1)
    features <- Filter(function(feature) !any(feature$inputs %in% idle), fold[["features"]])
    replace(fold, c("features", "derived"), list(features, c(fold$derived, shown, holidays)))
  }, folds, idle, holidays)
}

# For each fold, those of the `columns` that its trees are not to split. All later rows fall on the same side of every
# split on a time as the last few training rows do, and so inherit their noise. That is worth it only if the response
# changes with time, beyond its calendar, `holidays` and trend. So a scout is fitted, and a time is idle if it does
# hardly better than the decoys that `data` has, both in its total gain and in its best split.
idle_times <- function(data, folds, holidays, columns, params, recipe) {
  with_calendar <- function(fold, holidays) {
    c(fold, list(derived = c(timeless_features(recipe$standing, data$state, fold$train), holidays)))
  }
  lapply(fit_rounds(data, Map(with_calendar, folds, holidays), params, recipe$scout_rounds), function(scout) {
    forest <- scout$forest
    gains_of <- function(column) {
      gains <- forest$gain[forest$left >= 0L & forest$feature == column - 1L]
      c(sum(gains), max(gains, 0))
    }
    bars <- c(1.15, 1.4) * apply(vapply(ncol(data) + 1 - seq_len(decoy_count), gains_of, c(0, 0)), 1, max)
    Filter(function(column) all(gains_of(column) < bars), columns)
  })
}

# A sample of the rows. A draft has a smaller one, or these scouts would take far longer than its own trees.
rows_to_judge_time <- function(dataset, recipe) {
  draw_rows(rows_with_weight(dataset), if (is.numeric(recipe[["effort"]])) 5000 else 50000)
}

# Those of some derived features that do not give the time of some rows away, as the time of year does within two years.
timeless_features <- function(features, dataset, rows = seq_len(dataset$rows)) {
  is_timeless <- function(feature) {
    if (!feature$kind %in% c("month", "day_of_year")) return(TRUE)
    times <- stats::na.omit(true_times(dataset, feature$inputs)[rows])
    length(times) > 0 && diff(range(times)) > 1.9 * units_in_year(dataset$schema, feature$inputs)
  }
  Filter(is_timeless, features)
}

# A matrix's `hidden` columns are missing throughout in its bins.
hide_columns <- function(dataset, columns) {
  if (!setequal(columns, dataset$hidden)) rlang::env_bind(dataset, hidden = columns, binned = NULL)
}

# A copy of a matrix in which trees cannot split the `times`, or a column that nearly follows them, such as a year or a
# serial number.
blind_to_time <- function(data, times) {
  data$state <- dataset <- rlang::env_clone(data$state)
  rows <- draw_rows(seq_len(dataset$rows), 2000)
  follows_time <- function(values) {
    pairs <- stats::na.omit(cbind(values[rows], times[rows]))
    isTRUE(abs(suppressWarnings(stats::cor(rank(pairs[, 1]), rank(pairs[, 2])))) > 0.9) # it may be constant
  }
  columns <- which(!is_categorical(dataset$schema$kinds))
  hide_columns(dataset, columns[vapply(column_values(dataset, columns), follows_time, NA)])
  data
}
