# Keeps autoboost()'s trees from splitting a column of dates or times, while its calendar is still derived from it.

# All later rows fall on the same side of every split on a time as the last few training rows do, and so inherit their
# noise. That is worth it only if the response changes with time. So a scout is fitted, and a time is hidden if it does
# hardly better than a decoy, both in its total gain and in its best split.
hide_idle_times <- function(data, params, recipe) {
  parts <- Filter(function(feature) feature$kind %in% calendar_parts, recipe$standing)
  columns <- unique(vapply(parts, `[[`, 0L, "inputs"))
  if (length(columns) == 0) return(invisible())
  sample <- with_decoys(data[rows_to_judge_time(data$state, recipe), ])
  params[c("monotone_constraints", "interaction_constraints")] <- list(NULL)
  params$max_bin <- 256
  fold <- list(train = seq_len(nrow(sample)), derived = timeless_features(recipe$standing, sample$state))
  forest <- fit_rounds(sample, list(fold), params, recipe$scout_rounds)[[1]]$forest
  gains_of <- function(column) {
    gains <- forest$gain[forest$left >= 0L & forest$feature == column - 1L]
    c(sum(gains), max(gains, 0))
  }
  bars <- c(1.15, 1.4) * apply(vapply(ncol(data) + seq_len(decoy_count), gains_of, c(0, 0)), 1, max)
  hide_columns(data$state, Filter(function(column) all(gains_of(column) < bars), columns))
}

# A sample of the rows. A draft has a smaller one, or these scouts would take far longer than its own trees.
rows_to_judge_time <- function(dataset, recipe) {
  draw_rows(rows_with_weight(dataset), if (is.numeric(recipe[["effort"]])) 5000 else 50000)
}

# Those of some derived features that do not give the time away, as the time of year does within two years.
timeless_features <- function(features, dataset) {
  is_timeless <- function(feature) {
    if (!feature$kind %in% c("month", "day_of_year")) return(TRUE)
    times <- stats::na.omit(true_times(dataset, feature$inputs))
    length(times) > 0 && diff(range(times)) > 1.9 * units_in_year(dataset$schema, feature$inputs)
  }
  Filter(is_timeless, features)
}

# A matrix's `hidden` columns are missing throughout in its bins.
hide_columns <- function(dataset, columns) rlang::env_bind(dataset, hidden = columns, binned = NULL)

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
