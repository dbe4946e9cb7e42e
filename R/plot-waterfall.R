# One row's SHAP values, for plot(type = "waterfall").

plot_waterfall <- function(model, newdata, row, output, theirs) {
  state <- model$state
  rows <- unlabelled_rows(state, newdata, "base_margin")
  if (is_ordinal(state$params$objective)) output <- 1 # one score explains every class
  row <- check_number(row, "row", from = 1, to = nrow(rows$x), whole = TRUE)
  table <- as_plotted_table(take_rows(rows$x, row), state)
  parts <- without_offset(model, table, take_rows(rows$base_margin, row))
  offset <- parts$offset[1, output]
  if (!all(is.finite(offset))) fail("Row {row} of {.arg newdata} has an offset of {offset}, which cannot be drawn.")
  shap <- unname(parts$predict(predcontrib = TRUE)[1, output, ])

  steps <- feature_steps(utils::head(shap, -1), with_flat_columns(parts$features), state$schema)
  if (!is.null(offset)) steps <- rbind(data.frame(label = "Offset", shap = offset), steps)
  upwards <- steps[rev(seq_len(nrow(steps))), ]
  objective <- state$params$objective
  link <- if (predicts(objective, "distribution")) output_links(objective, 2)[[output]] else link_of(objective)
  scale <- if (link != "identity") switch(link, logit = "log-odds", log = "its log", "a margin")
  title <- paste(c(output_title(model, output), scale), collapse = ", as ")
  if (is_ordinal(objective)) title <- paste(c("Score", state$formula$response), collapse = " for ")
  draw_waterfall(upwards, shap[[length(shap)]] + cumsum(c(0, upwards$shap)), title, theirs)
  steps
}

# The largest of one row's SHAP values, each with a label that gives the feature's value, and the sum of the rest.
feature_steps <- function(shap, features, schema) {
  shown <- utils::head(order(-abs(shap)), if (length(shap) > 11) 10 else 11)
  places <- places_of_features(schema, features, "newdata")[shown]
  values <- vapply(places, function(j) format(values_in_column(features, j), digits = 3)[[1]], "")
  labels <- paste(shorten(colnames(features)[places], 24), "=", shorten(values, 18))
  steps <- data.frame(label = labels, shap = shap[shown])
  others <- shap[-shown]
  if (length(others) > 0) steps[nrow(steps) + 1, ] <- list(paste(length(others), "other columns"), sum(others))
  steps
}

draw_waterfall <- function(steps, ends, title, theirs) {
  at <- seq_len(nrow(steps))
  left <- max(graphics::strwidth(steps$label, "inches", cex = 0.9)) / graphics::par("csi") + 1.5
  with_par(list(mar = c(4.1, left, 2.1, 1.1)), {
    limits <- range(ends) + c(-0.15, 0.15) * diff(range(ends))
    ours <- list(NA, xlim = limits, ylim = range(at) + c(-0.7, 0.7), xlab = title, ylab = "", yaxt = "n", bty = "n")
    draw_with(graphics::plot, ours, theirs)
    graphics::abline(v = ends[c(1, length(ends))], col = plot_colours[["line"]], lty = c(3, 2))
    graphics::segments(ends[at + 1], at, y1 = at + 1, col = plot_colours[["line"]])
    colours <- plot_colours[ifelse(steps$shap < 0, "against", "main")]
    graphics::rect(ends[at], at - 0.35, ends[at + 1], at + 0.35, col = colours, border = NA)
    graphics::text(pmax(ends[at], ends[at + 1]), at, sprintf("%+.3g", steps$shap), pos = 4, cex = 0.8, xpd = NA)
    graphics::axis(2, at, steps$label, las = 1, tick = FALSE, cex.axis = 0.9)
    graphics::mtext(sprintf("This row: %.3g", ends[[length(ends)]]), 3, at = ends[[length(ends)]], cex = 0.9)
    graphics::text(ends[[1]], 0.35, sprintf("Mean: %.3g", ends[[1]]), cex = 0.9, xpd = NA)
  })
}
