# The plot of calibration, which sets a model against labelled rows.

plot_calibration <- function(model, newdata, output, theirs) {
  state <- model$state
  if (predicts(state$params$objective, "distribution")) return(plot_quantile_calibration(model, newdata, theirs))
  if (!predicts(scored_objective(state$params), "mean", "probability", "median", "centre")) {
    fail("Calibration is for a model of means or probabilities, not of {.val {state$params$objective}}.")
  }
  rows <- actual_and_expected(model, newdata, output)
  counted <- weighted_rows(rows$weight, is.finite(rows$expected))
  summarise <- function(at) {
    share <- proportions(rows$weight[at])
    actual <- sum(share * rows$actual[at])
    error <- sqrt(sum(share^2 * (rows$actual[at] - actual)^2))
    expected <- sum(share * rows$expected[at])
    data.frame(rows = length(at), expected, actual, error, weight = sum(rows$weight[at]))
  }
  groups <- equal_groups(rows$expected, rows$weight, counted, min(10, length(counted) %/% 5))
  groups <- do.call(rbind, lapply(groups, summarise))
  draw_calibration(groups, paste("Expected", output_title(model, output)), plot_colours[["main"]], theirs)
  groups
}

# A data frame of each row's `expected` and `actual` value of one output, with its `weight` and any `offset`.
actual_and_expected <- function(model, newdata, output) {
  rows <- labelled_rows(model$state, newdata)
  expected <- predict_output(model, rows$x, output, base_margin = rows$base_margin)
  label <- as.matrix(rows$info[["label"]] %||% fail("{.arg newdata} has no response."))
  actual <- if (model$state$params$num_class > 1) label[, 1] == output - 1 else label[, max(output, 1)]
  if (output == 0) actual <- 1 - actual
  offset <- rows$info[["base_margin"]]
  if (!is.null(offset)) offset <- cbind(offset)[, min(max(output, 1), NCOL(offset))]
  data.frame(drop_nulls(list(expected = unname(expected), actual = actual, offset = offset)),
             weight = rows$info[["weight"]] %||% 1)
}

# A list of up to `count` groups of the `counted` rows, by rising value. Their weights are as equal as ties allow.
equal_groups <- function(values, weights, counted, count) {
  cuts <- weighted_quantiles(values[counted], weights[counted], seq_len(max(count - 1, 0)) / count)
  unname(split(counted, findInterval(values[counted], cuts, left.open = TRUE)))
}

# The bars of two standard errors stay within the `limits`.
draw_calibration <- function(groups, title, colours, theirs, limits = c(-Inf, Inf)) {
  ends <- pmin(pmax(groups$actual + outer(groups$error, c(-2, 2)), limits[[1]]), limits[[2]])
  ours <- list(
    groups$expected, groups$actual, xlim = range(ends, groups$expected), ylim = range(ends, groups$expected), pch = 16,
    col = colours, xlab = title, ylab = "Actual", bty = "l"
  )
  draw_with(graphics::plot, ours, theirs)
  graphics::abline(0, 1, col = plot_colours[["line"]], lty = 2)
  graphics::segments(groups$expected, ends[, 1], y1 = ends[, 2], col = colours, lwd = 2)
}
