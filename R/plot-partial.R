# Partial dependence, for plot(type = "partial").

plot_partial <- function(model, newdata, features, output, theirs) {
  rows <- unlabelled_rows(model$state, newdata, c("weights", "base_margin"))
  table <- as_plotted_table(rows$x, model$state)
  matrices <- if (is.data.frame(table)) names(Filter(function(column) NCOL(column) > 1, table))
  features <- features %||% utils::head(setdiff(columns_by_importance(model, table), matrices), 4)
  check_features(features, table)
  if (any(features %in% matrices)) fail("Column {.var {intersect(features, matrices)}} holds several columns.")

  weights <- rows$weights %||% rep(1, nrow(table))
  if (isTRUE(model$state$formula$omits_missing)) weights[is.na(weights)] <- 0
  check_row_field(weights, "weights", nrow(table))
  averaged <- averaged_rows(predict_output(model, table, output, base_margin = rows$base_margin), weights)
  some <- take_rows(table, averaged$rows)
  base_margin <- take_rows(rows$base_margin, averaged$rows)
  singles <- utils::head(order(-log(core_uniforms(nrow(some), 1)) / averaged$weights), 40)
  curves <- lapply(rlang::set_names(features), function(name) {
    column <- values_in_column(table, name)
    grid <- partial_grid(column, weights, name)
    cycles <- frequent_cycles(column[weights > 0])
    predict_at <- function(row) {
      made_up <- with_values_from(some, name, table, rep(row, nrow(some)))
      if (length(cycles) > 0) made_up[[name]] <- moved_near(some[[name]], made_up[[name]], cycles)
      # The rows as they are have given any warnings.
      suppressWarnings(predict_output(model, made_up, output, base_margin = base_margin))
    }
    values <- unname(do.call(rbind, lapply(grid$rows, predict_at)))
    list(
      grid = column[grid$rows], deciles = grid$deciles, singles = values[, singles, drop = FALSE],
      means = drop(values %*% proportions(averaged$weights))
    )
  })
  draw_partials(curves, output_title(model, output), theirs)
  as_rows <- function(curve, name) data.frame(feature = name, value = format(curve$grid), mean = curve$means)
  do.call(rbind, unname(Map(as_rows, curves, features)))
}

# The `rows` to average over, with their `weights`. A sample is drawn across the range of the predictions, which keeps
# its mean close to that of all the rows even if a few are very large.
averaged_rows <- function(predictions, weights, most = 1000) {
  rows <- weighted_rows(weights, is.finite(predictions))
  if (length(rows) <= most) return(list(rows = rows, weights = weights[rows]))
  rows <- rows[order(predictions[rows])]
  drawn <- rle(rows[draw_by_weight(weights[rows], most, 0)])
  list(rows = drawn$values, weights = drawn$lengths)
}

# The `rows` whose values are tried: the commonest levels, or else values spread over the quantiles, with the `deciles`.
partial_grid <- function(column, weights, name) {
  has_levels <- is_text(column) || is.logical(column)
  known <- which(weights > 0 & if (has_levels) !is.na(column) else is.finite(column))
  if (length(known) == 0) fail("Column {.var {name}} of {.arg newdata} has no values.")
  if (has_levels) {
    totals <- rowsum(weights[known], known[match(column[known], column[known])])
    rows <- as.integer(rownames(totals))[utils::head(order(-totals), 15)]
    return(list(rows = rows[order(column[rows])]))
  }
  values <- as.double(column)
  quantiles <- function(rows, shares) if (length(rows) > 0) weighted_quantiles(values[rows], weights[rows], shares)
  shares <- seq(0.01, 0.99, length.out = 40)
  # Zero is set apart, or else it would be every quantile of a sparse column.
  grid <- c(intersect(0, quantiles(known, shares)), quantiles(known[values[known] != 0], shares))
  list(rows = known[match(sort(unique(grid)), values[known])], deciles = quantiles(known, 1:9 / 10))
}

# The lengths in days of those cycles, among years, weeks and days, that a column of dates or times goes through in
# several steps, and too often for a grid to follow.
frequent_cycles <- function(column) {
  if (!inherits(column, c("Date", "POSIXct"))) return(NULL)
  steps <- diff(sort(unique(in_days(column[is.finite(column)]))))
  cycles <- c(year = 365.2425, week = 7, day = 1)
  cycles[which(cycles > 1.5 * stats::median(steps) & 8 * cycles < sum(steps))]
}

in_days <- function(dates) as.double(dates) / if (inherits(dates, "Date")) 1 else 86400

# A grid falls on arbitrary parts of such `cycles`, and its curve would zigzag. So each of the `own` dates keeps its
# place in them, and is moved by whole ones to be near its `target`. That goes by the calendar, in which a day is not
# always 24 hours.
moved_near <- function(own, target, cycles) {
  known <- is.finite(own)
  moved <- as.POSIXlt(own[known])
  days <- in_days(target[known]) - in_days(own[known])
  if ("year" %in% names(cycles)) {
    in_year <- moved
    in_year$year <- in_year$year + as.integer(round(days / cycles[["year"]]))
    days <- as.double(as.Date(in_year)) - as.double(as.Date(moved))
  }
  step <- if ("week" %in% names(cycles)) 7 else 1
  moved$mday <- moved$mday + as.integer(step * round(days / step))
  moved$isdst[] <- -1L
  if (!is.null(moved$gmtoff)) moved$gmtoff[] <- NA_integer_
  replace(target, known, if (inherits(own, "Date")) as.Date(moved) else as.POSIXct(moved))
}

draw_partials <- function(curves, title, theirs) {
  extent <- function(curve) c(stats::quantile(curve$singles, c(0.02, 0.98), na.rm = TRUE), curve$means)
  ours <- list(ylim = range(lapply(curves, extent), finite = TRUE), ylab = title)
  layout <- list(mar = c(4.1, 4.1, 1.1, 1.1), mgp = c(2.4, 0.7, 0))
  if (length(curves) > 1) layout$mfrow <- rev(grDevices::n2mfrow(length(curves)))
  with_par(layout, for (name in names(curves)) draw_partial(curves[[name]], name, ours, theirs))
}

draw_partial <- function(curve, name, ours, theirs) {
  means <- curve$means
  singles <- curve$singles
  faint <- grDevices::adjustcolor(plot_colours[["line"]], 0.25)
  ours <- c(list(type = "n", bty = "l"), ours)
  if (!is.null(curve$deciles)) {
    draw_with(graphics::plot, c(list(curve$grid, means, xlab = shorten(name, 50)), ours), theirs)
    graphics::matlines(as.double(curve$grid), singles, col = faint, lty = 1)
    graphics::lines(curve$grid, means, col = plot_colours[["main"]], lwd = 3)
    return(graphics::rug(curve$deciles, quiet = TRUE))
  }
  with_level_axis(shorten(as.character(curve$grid), 14), shorten(name, 50), function(frame) {
    x <- seq_along(means)
    draw_with(graphics::plot, c(list(x, means), frame, ours), theirs)
    places <- row(singles) + 0.5 * (col(singles) / ncol(singles) - 0.5)
    graphics::points(places, singles, col = faint, pch = 16, cex = 0.6)
    graphics::segments(x - 0.35, means, x + 0.35, col = plot_colours[["main"]], lwd = 3)
  })
}
