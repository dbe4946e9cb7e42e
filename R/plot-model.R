#' Draw a model
#'
#' | `type` | Shows | `newdata` needs its response |
#' |---|---|---|
#' | `"learning"` | Each metric by round, with the best round marked | Needs none |
#' | `"partial"` | The mean prediction as one column varies, over the curves of some single rows (ICE) | No |
#' | `"waterfall"` | How the SHAP values of one `row` lead from the mean margin to its own | No |
#' | `"calibration"` | Actual against expected, in ten groups by prediction, with two standard errors | Yes |
#' | `"permutation"` | How much worse the score gets when a column is shuffled | Yes |
#'
#' Partial dependence and permutation make up rows that may never occur, so they mislead for columns that depend closely
#' on one another. Use held-out rows for the last two types.
#'
#' @param x A model; or for learning curves a cross-validation, whose spread across folds is shaded.
#' @param type The picture.
#' @param newdata,data The rows, under either name. With a response, they are as for [summary()][print.histboost].
#' @param features The columns to show, by name. By default the four most important for `"partial"`, and all for
#'   `"permutation"`, which draws the first twenty.
#' @param row The row's number.
#' @param output For a model with several classes, targets or quantiles, the one to show, by name or number.
#' @param ... Graphical parameters.
#' @return For `"learning"`, `x`, and otherwise a data frame of what was drawn, invisibly.
#' @examples
#' rows <- na.omit(airquality)
#' model <- histboost(Ozone ~ ., rows[1:80, ], nrounds = 20, max_depth = 3)
#' plot(model, type = "partial", newdata = rows, features = c("Temp", "Wind"))
#' plot(model, type = "waterfall", newdata = rows, row = 100)
#' plot(model, type = "calibration", newdata = rows[-(1:80), ])
#' plot(model, type = "permutation", newdata = rows[-(1:80), ])
#' @export
plot.histboost_booster <- function(x, type = "learning", newdata = data, features = NULL, row = 1, output = 1, ...,
                                   data = NULL) {
  state <- check_format(x, "x")$state
  is_of_line <- is.character(type) && all(nchar(type) == 1) # for matplot()
  if (is_of_line || identical(type, "learning")) {
    plot_log(attr(x, "evaluation_log"), state$best_round, FALSE, c(if (is_of_line) list(type = type), list(...)))
    return(invisible(x))
  }
  check_choice(type, "type", c("learning", "partial", "waterfall", "calibration", "permutation"))
  if (NROW(newdata) == 0) fail("{.code type = \"{type}\"} needs some rows, as {.arg newdata}.")
  if (is.character(output)) output <- match(check_choice(output, "output", output_labels(x)), output_labels(x))
  output <- check_number(output, "output", from = 1, to = length(state$start), whole = TRUE)
  invisible(switch(type,
    partial = plot_partial(x, as_plain_frame(newdata, state), features, output, list(...)),
    waterfall = plot_waterfall(x, as_plain_frame(newdata, state), row, output, list(...)),
    calibration = plot_calibration(x, newdata, output, list(...)),
    permutation = plot_permutation(x, newdata, features, list(...))
  ))
}

as_plain_frame <- function(table, state) {
  if (rlang::is_bare_list(table)) table <- listed_rows(table)$x
  table <- check_plotted_data(table)
  if (is.data.frame(table)) return(as.data.frame(if (is.null(state$formula)) with_flat_columns(table) else table))
  stats::setNames(as.data.frame(as.matrix(table)), colnames(table) %||% shown_names(state$schema))
}

# The user's own columns, the most important first. A formula's term counts for each column that it reads.
columns_by_importance <- function(model) {
  names <- names(importance_of(model))
  formula <- model$state$formula
  if (is.null(formula)) return(names)
  # A term that gives a matrix has features such as `poly(x, 2).1`.
  labels <- names(formula$features)
  terms_of <- function(name) if (name %in% labels) name else labels[startsWith(name, paste0(labels, "."))]
  terms <- formula$features[unlist(lapply(names, terms_of))]
  intersect(c(all.vars(str2expression(terms)), names), formula$inputs)
}

check_features <- function(features, table) {
  if (!is.character(features) || length(features) == 0 || !all(features %in% names(table))) {
    fail("{.arg features} must name columns of {.arg newdata}, not {.val {setdiff(features, names(table))}}.")
  }
  features
}

predict_output <- function(model, table, output, ...) {
  predict.histboost_booster(model, table, strict_shape = TRUE, ...)[, output]
}

# What the predictions of an output are of.
output_title <- function(model, output) {
  state <- model$state
  levels <- state$response$levels
  response <- state$formula$response %||% "response"
  if (!is.null(levels)) return(shorten(sprintf("P(%s = %s)", response, levels[[max(output, 4 - length(levels))]]), 50))
  if (state$params$objective == "survival:cox") return("Hazard ratio")
  if (state$params$objective == "survival:aft") return("Time")
  shorten(paste(c(response, if (length(state$start) > 1) output_labels(model)[[output]]), collapse = ", "), 50)
}

plot_partial <- function(model, table, features, output, theirs) {
  matrices <- names(Filter(function(column) NCOL(column) > 1, table))
  features <- check_features(features %||% utils::head(setdiff(columns_by_importance(model), matrices), 4), table)
  if (any(features %in% matrices)) fail("Column {.var {intersect(features, matrices)}} holds several columns.")
  some <- table[evenly(nrow(table), 300), , drop = FALSE]
  curves <- lapply(rlang::set_names(features), function(name) {
    grid <- partial_grid(table[[name]], name)
    made_up <- some[rep(seq_len(nrow(some)), each = length(grid)), , drop = FALSE]
    made_up[[name]] <- rep(grid, nrow(some))
    list(grid = grid, values = matrix(predict_output(model, made_up, output), length(grid)))
  })
  limits <- range(unlist(lapply(curves, function(curve) {
    c(stats::quantile(curve$values, c(0.02, 0.98)), rowMeans(curve$values))
  })))
  layout <- list(mar = c(4.1, 4.1, 1.1, 1.1), mgp = c(2.4, 0.7, 0))
  if (length(features) > 1) layout$mfrow <- rev(grDevices::n2mfrow(length(features)))
  ours <- list(ylim = limits, ylab = output_title(model, output))
  with_par(layout, for (name in features) draw_partial(curves[[name]], table[[name]], name, ours, theirs))
  as_rows <- function(curve, name) data.frame(feature = name, value = format(curve$grid), mean = rowMeans(curve$values))
  do.call(rbind, unname(Map(as_rows, curves, features)))
}

# The commonest levels, or values spread over the quantiles.
partial_grid <- function(column, name) {
  known <- column[!is.na(column)]
  if (length(known) == 0) fail("Column {.var {name}} of {.arg newdata} has no values.")
  if (is_text(known) || is.logical(known)) {
    distinct <- unique(known)
    return(sort(distinct[utils::head(order(-tabulate(match(known, distinct))), 15)]))
  }
  unique(sort(known[is.finite(known)])[ceiling(sum(is.finite(known)) * seq(0.01, 0.99, length.out = 40))])
}

draw_partial <- function(curve, column, name, ours, theirs) {
  has_levels <- is_text(column) || is.logical(column)
  x <- if (has_levels) seq_along(curve$grid) else curve$grid
  labels <- shorten(as.character(curve$grid), 14)
  is_upright <- has_levels && sum(nchar(labels) + 1) > 36
  margins <- graphics::par("mar")
  if (is_upright) graphics::par(mar = replace(margins, 1, 2.6 + 0.4 * max(nchar(labels))))
  on.exit(graphics::par(mar = margins))
  means <- rowMeans(curve$values)
  ours <- c(list(x, means, type = "n", xlab = if (is_upright) "" else shorten(name, 50), bty = "l"), ours)
  draw_with(graphics::plot, c(ours, if (has_levels) list(xaxt = "n", xlim = range(x) + c(-0.5, 0.5))), theirs)
  singles <- curve$values[, evenly(ncol(curve$values), 40), drop = FALSE]
  faint <- grDevices::adjustcolor(plot_colours[["line"]], 0.25)
  if (!has_levels) {
    graphics::matlines(as.double(x), singles, col = faint, lty = 1)
    graphics::lines(x, means, col = plot_colours[["main"]], lwd = 3)
    return(graphics::rug(stats::quantile(as.double(column), 1:9 / 10, na.rm = TRUE), quiet = TRUE))
  }
  graphics::points(row(singles) + 0.5 * (col(singles) / ncol(singles) - 0.5), singles, col = faint, pch = 16, cex = 0.6)
  graphics::segments(x - 0.35, means, x + 0.35, col = plot_colours[["main"]], lwd = 3)
  graphics::axis(1, x, labels, las = if (is_upright) 2 else 1, cex.axis = 0.8, gap.axis = 0.1)
  if (is_upright) graphics::title(xlab = shorten(name, 50), line = graphics::par("mar")[[1]] - 1.3)
}

plot_waterfall <- function(model, table, row, output, theirs) {
  state <- model$state
  table <- table[check_number(row, "row", from = 1, to = nrow(table), whole = TRUE), , drop = FALSE]
  shap <- predict.histboost_booster(model, table, predcontrib = TRUE, strict_shape = TRUE)[1, output, ]
  names <- shown_names(state$schema)
  values <- vapply(with_formula_features(table, state)[names], function(value) format(value, digits = 3)[[1]], "")
  shown <- utils::head(order(-abs(shap[seq_along(names)])), if (length(names) > 11) 10 else 11)
  steps <- data.frame(label = paste(shorten(names, 24), "=", shorten(values, 18))[shown], shap = unname(shap[shown]))
  others <- setdiff(seq_along(names), shown)
  if (length(others) > 0) steps[nrow(steps) + 1, ] <- list(paste(length(others), "other columns"), sum(shap[others]))
  steps <- steps[rev(seq_len(nrow(steps))), ]
  ends <- shap[[length(shap)]] + cumsum(c(0, steps$shap))
  link <- link_of(state$params$objective)
  scale <- if (link != "identity") switch(link, logit = "log-odds", log = "its log", "a margin")
  draw_waterfall(steps, ends, paste(c(output_title(model, output), scale), collapse = ", as "), theirs)
  `rownames<-`(steps[rev(seq_len(nrow(steps))), ], NULL)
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

plot_calibration <- function(model, newdata, output, theirs) {
  state <- model$state
  if (grepl("^(survival|rank):|quantile|expectile|softmax|hinge|logitraw", state$params$objective)) {
    fail("Calibration is for a model of means or probabilities, not of {.val {state$params$objective}}.")
  }
  rows <- labelled_rows(state, newdata)
  expected <- predict_output(model, rows$x, output, base_margin = rows$base_margin)
  label <- as.matrix(rows$info[["label"]] %||% fail("{.arg newdata} has no response."))
  actual <- if (state$params$num_class > 1) label[, 1] == output - 1 else label[, output]
  weight <- rows$info[["weight"]] %||% rep(1, length(expected))
  count <- max(1, min(10, length(expected) %/% 5))
  group <- findInterval(expected, stats::quantile(expected, seq_len(count - 1) / count), left.open = TRUE)
  summarise <- function(at) {
    share <- weight[at] / sum(weight[at])
    mean <- sum(share * actual[at])
    error <- sqrt(sum(share^2 * (actual[at] - mean)^2))
    data.frame(rows = length(at), expected = sum(share * expected[at]), actual = mean, error = error)
  }
  groups <- do.call(rbind, unname(lapply(split(which(weight > 0), group[weight > 0]), summarise)))
  ends <- groups$actual + outer(groups$error, c(-2, 2))
  title <- output_title(model, output)
  ours <- list(
    groups$expected, groups$actual, xlim = range(ends, groups$expected), ylim = range(ends, groups$expected), pch = 16,
    col = plot_colours[["main"]], xlab = paste("Expected", title), ylab = "Actual", bty = "l"
  )
  draw_with(graphics::plot, ours, theirs)
  graphics::abline(0, 1, col = plot_colours[["line"]], lty = 2)
  graphics::segments(groups$expected, ends[, 1], y1 = ends[, 2], col = plot_colours[["main"]], lwd = 2)
  groups
}

plot_permutation <- function(model, newdata, features, theirs) {
  state <- model$state
  rows <- labelled_rows(state, newdata)
  table <- as_plain_frame(rows$x, state)
  features <- check_features(features %||% columns_by_importance(model), table)
  params <- scoring_params(state)
  params$eval_metric <- utils::tail(c(params$eval_metric[[1]], state$params$eval_metric), 1)
  score <- new_scorer(rows, seq_len(nrow(table)), params)
  loss_of <- function(table) {
    margins <- predict.histboost_booster(
      model, table, base_margin = rows$base_margin, outputmargin = TRUE, strict_shape = TRUE
    )
    loss_direction(params) * score(margins)
  }
  shuffled_loss <- function(seed, name) {
    table[[name]] <- take_rows(table[[name]], order(core_uniforms(nrow(table), seed)))
    suppressWarnings(loss_of(table)) # which the rows as they are have given
  }
  rises <- vapply(features, function(name) mean(vapply(1:3, shuffled_loss, 0, name)), 0) - loss_of(table)
  bars <- data.frame(Feature = features, Importance = unname(rises))[order(-rises), ]
  title <- sprintf("%s in %s when shuffled", if (loss_direction(params) > 0) "Rise" else "Fall", params$eval_metric)
  draw_importance(utils::head(bars, 20), title, NA, NULL, theirs)
  `rownames<-`(bars, NULL)
}
