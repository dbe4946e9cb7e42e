# Which columns autoboost() reads as dates or times, and the parts of the calendar that it offers its trees for each.

# read.csv() leaves dates as text. As labels they would tell nothing of later dates, so a character column is read as
# dates or times if it has that form. Prediction reads such text too, in R, in SQL and from C, but XGBoost does not.
with_dates_read <- function(task, text, for_xgboost) {
  dataset <- task$matrix$state
  if (for_xgboost || !is_frame(dataset$table)) return(task)
  kinds <- vapply(dataset$table$cells, dated_kind_of, "", USE.NAMES = FALSE)
  columns <- setdiff(which(!is.na(kinds)), if (!is.null(text)) named_text_columns(text, dataset))
  for (f in columns) {
    column <- text_to_factor(dataset$table$cells[[f]])
    name <- column_labels(dataset$schema, f)
    dataset$table$cells[[f]] <- times_from_text(column, kinds[[f]], "UTC", name, quiet = FALSE)
    dataset$schema$kinds[[f]] <- kinds[[f]]
    dataset$schema$levels[f] <- list(NULL)
    dataset$schema$types[[f]] <- types_of(dataset$table$cells[f], kinds[[f]])
    inform_of_reading(task, "Reading {.var {name}} as {kinds[[f]]}s.", "To keep it as labels, make it a factor.")
  }
  task
}

# "date" or "time" for a character column whose values nearly all have that form, and otherwise NA.
dated_kind_of <- function(column) {
  if (!is.character(column)) return(NA_character_)
  values <- column[!is.na(column) & nzchar(column)]
  share_read <- function(values) mean(!is.na(parse_cells(values, "time")))
  is_dated <- isTRUE(share_read(utils::head(values, 50)) > 0) && share_read(values) >= 0.95
  if (!is_dated) return(NA_character_)
  if (any(as.double(parse_cells(values, "time")) %% seconds_in_day != 0, na.rm = TRUE)) "time" else "date"
}

# The days that a column must span for each part to come round again. Within one turn of its cycle a part says nothing
# that the column itself does not, and would send later rows back to the start.
calendar_spans <- c(weekday = 6, month = 330, day_of_month = 30, day_of_year = 330, hour = 0.95, minute_of_day = 0.95)

# A feature made from a column with a monotone constraint could break it, so such a column has none.
calendar_features <- function(dataset, params) {
  schema <- dataset$schema
  constrained <- which(resolve_directions(params$monotone_constraints, schema) != 0)
  columns <- setdiff(which(schema$kinds %in% c("date", "time")), constrained)
  do.call(c, lapply(columns, calendar_features_of, dataset))
}

calendar_features_of <- function(column, dataset) {
  values <- true_times(dataset, column)[rows_with_weight(dataset)]
  values <- values[!is.na(values)]
  if (length(values) == 0) return(NULL)
  is_time <- dataset$schema$kinds[[column]] == "time"
  zone <- if (is_time) settle_zone(dataset, column) else "UTC"
  seconds <- values * if (is_time) 1 else seconds_in_day
  parts <- varying_parts(as.POSIXlt(.POSIXct(draw_rows(seconds, 20000), zone)), is_time)
  parts <- parts[calendar_spans[parts] * seconds_in_day <= diff(range(seconds))]
  offsets <- if (is_time) zone_offsets(zone)
  lapply(parts, function(part) replace(new_derived(part, column), names(offsets), offsets))
}

# A column of dates or times, with NA for those that only stand for an unknown one, as 9999-12-31 and 1900-01-01 do.
# They are a few values that are over ten times as far from the middle as all the others. The attribute `reach` is a
# distance from any of the others that takes in none of them.
true_times <- function(dataset, column) {
  times <- column_values(dataset, column)[[1]]
  distinct <- unique(stats::na.omit(times[rows_with_weight(dataset)]))
  if (length(distinct) < 12) return(structure(times, reach = Inf))
  middle <- stats::median(distinct)
  farthest <- sort(abs(distinct - middle), decreasing = TRUE)
  few <- seq_len(max(3, length(distinct) / 100))
  least <- min(farthest[few][farthest[few] > 10 * farthest[few + 1]], Inf)
  structure(replace(times, which(abs(times - middle) >= least), NA), reach = 0.8 * least)
}

# The names of the parts in which some clocks differ. Minutes must also differ within an hour.
varying_parts <- function(clocks, is_time) {
  count <- function(values) data.table::uniqueN(values, na.rm = TRUE)
  varies <- c(
    weekday = count(clocks$wday) > 1, month = count(clocks$mon) > 1, day_of_month = count(clocks$mday) > 1,
    day_of_year = count(clocks$mday) > 1, hour = is_time && count(clocks$hour) > 1,
    minute_of_day = is_time && count(60 * clocks$hour + clocks$min) > count(clocks$hour)
  )
  names(which(varies))
}

# The zone of a column of times. One that names none is in the session's. The schema is then given that zone's name, so
# that later times in text are read by the same clock as the model's hours.
settle_zone <- function(dataset, column) {
  schema <- dataset$schema
  named <- schema[["units"]][column] %||% NA
  zone <- if (is.na(named)) attr(dataset$table$cells[[column]], "tzone")[1] %||% "" else named
  if (zone == "" && any(zone_offsets(zone)$values != 0)) {
    dataset$schema$units <- with_units(schema[["units"]], schema$width, column, suppressWarnings(Sys.timezone()))
  }
  zone
}

# A zone's offsets from UTC in seconds, as `values`, and as `keys` the instant from which each holds. They are R's own
# up to 2100. No zone changed its offset before 1800, or twice within three days.
zone_offsets <- function(zone) {
  if (zone == "UTC") return(list(keys = 0, values = 0))
  offset_at <- function(seconds) {
    clock <- as.POSIXlt(.POSIXct(seconds, zone))
    as.double(as.Date(clock)) * seconds_in_day + 3600 * clock$hour + 60 * clock$min + clock$sec - seconds
  }
  instants <- seq(-170 * 365, 131 * 365.25, by = 3) * seconds_in_day
  offsets <- offset_at(instants)
  changes <- which(diff(offsets) != 0)
  is_unchanged <- function(seconds) offset_at(seconds) == offsets[changes]
  edges <- last_inside(instants[changes], instants[changes + 1], is_unchanged, floor) + 1
  list(keys = c(instants[[1]], edges), values = offsets[c(1, changes + 1)])
}
