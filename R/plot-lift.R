# The lift chart: how far a model's order of the rows sets the high responses apart from the low ones.

plot_lift <- function(model, newdata, output, theirs) {
  state <- model$state
  if (predicts(state$params$objective, "distribution")) output <- 1 # the mean
  if (!predicts(mean_objective(scored_objective(state$params)), "mean", "probability", "median", "centre")) {
    fail("A lift chart is for a model of means or probabilities, not of {.val {state$params$objective}}.")
  }
  rows <- actual_and_expected(model, newdata, output)
  # A row with more exposure expects more without being a worse risk, so such rows are ranked by their rates.
  has_exposure <- !is.null(rows$offset) && identical(output_links(state$params$objective, output)[output], "log")
  exposure <- if (has_exposure) exp(rows$offset) else 1
  weight <- rows$weight * exposure
  rate <- signif(rows$expected / exposure, 10)
  counted <- weighted_rows(weight, is.finite(rate))
  total_of <- function(at) {
    totals <- colSums(rows$weight[at] * rows[at, c("expected", "actual")])
    data.frame(rows = length(at), weight = sum(weight[at]), as.list(totals / sum(weight[at])))
  }
  overall <- total_of(counted)$actual
  if (overall <= 0) fail("A lift is a ratio to the mean response of {.arg newdata}, which is not above zero.")
  groups <- do.call(rbind, lapply(equal_groups(-rate, weight, counted, min(10, length(counted) %/% 5)), total_of))
  groups$share <- cumsum(proportions(groups$weight))
  groups$lift <- groups$actual / overall
  groups$gain <- cumsum(proportions(groups$weight) * groups$lift)
  labels <- list(ylab = paste("Lift in", output_title(model, output)))
  draw_lift(groups, overall, has_exposure, utils::modifyList(labels, theirs))
  groups
}

draw_lift <- function(groups, overall, has_exposure, theirs) {
  edges <- 100 * c(0, groups$share)
  left <- edges[-length(edges)]
  expected <- groups$expected / overall
  ours <- list(
    NA, xlim = c(0, 100), ylim = range(0, 1.1 * c(groups$lift, expected)), bty = "l",
    xlab = sprintf("Percent of %s, from the highest prediction", if (has_exposure) "exposure" else "rows")
  )
  draw_with(graphics::plot, ours, theirs)
  colours <- c(grDevices::adjustcolor(plot_colours[["main"]], 0.35), plot_colours[["main"]], "black")
  graphics::rect(left, 0, edges[-1], groups$lift, col = colours[[1]], border = "white")
  graphics::abline(h = 1, col = plot_colours[["line"]], lty = 2)
  graphics::points((left + edges[-1]) / 2, expected, pch = 16, col = colours[[2]])
  graphics::lines(edges[-1], groups$gain / groups$share, lwd = 2, col = colours[[3]])
  # A common response has little lift, and then the line runs through the top right.
  is_high <- stats::approx(edges[-1], groups$gain / groups$share, 60, "constant", rule = 2)$y > 0.75 * ours$ylim[[2]]
  graphics::legend(
    if (is_high) "bottomleft" else "topright", c("Actual", "Expected", "Actual, of all so far"), col = colours,
    pch = c(15, 16, NA), pt.cex = c(2, 1, 1), lty = c(NA, NA, 1), lwd = 2, bty = if (is_high) "o" else "n",
    bg = "white", box.col = "white", inset = 0.05 * is_high
  )
}
