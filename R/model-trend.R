# A model of trees may have a trend: a linear term in one `column` of dates or times. For each output it adds one of the
# `biases`, and one of the `slopes` times the distance from the `centre`. A date that is missing, or is not within the
# trend's `reach` of the centre, counts as the centre. Here a trend is a list of those five. A model has it as the
# core's `coefficients` and `centres`.

has_trend <- function(state) !is.null(state[["centres"]])

# NULL if the model has none.
trend_of <- function(state) {
  if (!has_trend(state)) return(NULL)
  width <- state$schema$width
  column <- which(!is.na(state$centres))[[1]]
  list(
    column = column, centre = state$centres[[column]], slopes = state$coefficients[column, ],
    biases = state$coefficients[width + 1, ], reach = state$centres[[width + column]]
  )
}

with_trend <- function(fields, trend) {
  if (is.null(trend)) return(fields)
  width <- fields$schema$width
  fields$coefficients <- rbind(matrix(0, width, length(trend$slopes)), trend$biases)
  fields$coefficients[trend$column, ] <- trend$slopes
  fields$centres <- replace(rep(NA_real_, 2 * width), trend$column + c(0, width), c(trend$centre, trend$reach))
  fields
}

# Rows x outputs: what a trend adds to the margins of a dense matrix.
trend_terms <- function(trend, dataset) {
  distances <- data.table::fcoalesce(column_values(dataset, trend$column)[[1]] - trend$centre, 0)
  add_intercept(outer(distances * (abs(distances) < trend$reach), trend$slopes), trend$biases)
}

units_in_year <- function(schema, column) 365.25 * if (schema$kinds[[column]] == "time") seconds_in_day else 1

# A line for print(), or NULL.
describe_trend <- function(state) {
  trend <- trend_of(state)
  if (is.null(trend)) return(NULL)
  slopes <- toString(sprintf("%+.3g", trend$slopes * units_in_year(state$schema, trend$column)))
  scale <- if (link_of(state$params$objective) == "identity") "" else ", in the margin"
  sprintf("Trend in %s: %s a year%s", shown_names(state$schema)[[trend$column]], slopes, scale)
}

# The `totals` of gain, cover and splits by column, with the trend's share of the gain added for its column.
with_trend_gain <- function(totals, state) {
  if (!has_trend(state)) return(totals)
  gain <- sum(totals[, 1])
  totals[, 1] <- totals[, 1] * if (gain > 0) (1 - state$trend_share) / gain else 0
  rowsum(rbind(totals, c(state$trend_share, 0, 0)), c(as.integer(rownames(totals)), trend_of(state)$column))
}
