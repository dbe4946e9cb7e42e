# The parts of the calendar in SQL, by the same arithmetic as calendar_part() in the core. The databases' own functions
# would depend on their tables of zones and on the session's settings.

sql_calendar_part <- function(query, feature, x) {
  compute <- function(...) sql_compute(query, ...)
  # RSQLite's FLOOR gives an integer, which would make later divisions round towards zero.
  quotient <- function(sql, by) compute(sql_double("FLOOR((%s) / %.0f)"), sql, by)
  seconds <- sql_wall_clock(query, feature, x)
  days <- quotient(seconds, seconds_in_day)
  if (feature$kind == "hour") return(compute("%s - 24 * %s", quotient(seconds, 3600), days))
  if (feature$kind == "minute_of_day") return(compute("%s - 1440 * %s", quotient(seconds, 60), days))
  if (feature$kind == "weekday") return(compute("%s + 4 - 7 * %s", days, quotient(paste(days, "+ 3"), 7)))
  within <- function(day, in_four) {
    compute("%s - %s", day, quotient(paste(in_four, "*", quotient(paste("4 *", day, "+ 3"), in_four)), 4))
  }
  day <- within(within(compute("%s + 719468", days), 146097L), 1461L)
  if (feature$kind == "day_of_year") return(compute("CASE WHEN %1$s < 306 THEN %1$s + 61 ELSE %1$s - 305 END", day))
  month <- quotient(paste("5 *", day, "+ 2"), 153)
  if (feature$kind == "month") return(compute("CASE WHEN %1$s < 10 THEN %1$s + 3 ELSE %1$s - 9 END", month))
  compute("%s + 1 - %s", day, quotient(paste("153 *", month, "+ 2"), 5))
}

# The whole seconds since 1970 by the clock of the feature's zone, or NULL for a time that has no calendar.
sql_wall_clock <- function(query, feature, x) {
  whole <- sql_compute(query, paste("CASE WHEN ABS(%1$s) < 1e15 THEN", sql_double("FLOOR(%1$s)"), "END"), x)
  seconds <- if (length(feature$keys) == 0) {
    sql_compute(query, "%s * 86400", whole)
  } else {
    sql_compute(query, "%s + %s", whole, sql_value_from_keys(query, feature, whole))
  }
  sql_compute(query, "CASE WHEN ABS(%1$s) < 1e14 THEN %1$s END", seconds)
}

sql_holiday <- function(query, feature, x) {
  sql_value_from_keys(query, feature, sql_compute(query, "CASE WHEN ABS(%1$s) < INF THEN %1$s END", x))
}

sql_value_from_keys <- function(query, feature, x) {
  sql_step_function(query, x, feature$keys, function(starts) value_from_keys(feature, starts))
}
