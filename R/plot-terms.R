# The terms of an additive model, for plot(type = "terms").

plot_terms <- function(model, features, output, theirs) {
  state <- check_is_additive(model$state)
  all <- named_terms(state)
  features <- features %||% names(all)
  if (!is.character(features) || length(features) == 0 || !all(features %in% names(all))) {
    fail("{.arg features} must name terms of the model, not {.val {setdiff(features, names(all))}}.")
  }
  terms <- lapply(all[features], function(term) {
    replace(term, c("effects", "spreads"), list(term$effects[, output], term$spreads[, output]))
  })
  curves <- Filter(function(term) length(term$axes) == 1, terms)
  reach <- function(term) c(term$effects + outer(term$spreads, c(-1, 1)), term$effects)[term$weights > 0]
  ours <- list(ylim = range(0, lapply(curves, reach), finite = TRUE), ylab = effect_title(model, output), bty = "l")
  layout <- list(mar = c(4.1, 4.1, 1.1, 1.1), mgp = c(2.4, 0.7, 0))
  if (length(terms) > 1) layout$mfrow <- rev(grDevices::n2mfrow(min(length(terms), 9)))
  asked <- grDevices::devAskNewPage(length(terms) > 9 && grDevices::dev.interactive(orNone = TRUE))
  on.exit(grDevices::devAskNewPage(asked))
  drawer <- function(axes) {
    if (length(axes) == 2) draw_pair else if (is_of_levels(axes[[1]], state$schema)) draw_levels else draw_curve
  }
  with_par(layout, for (term in terms) drawer(term$axes)(term, state$schema, ours, theirs))
  lapply(all[features], term_frame, state)
}

effect_title <- function(model, output) {
  objective <- model$state$params$objective
  link <- output_links(objective, length(model$state$start))[[output]]
  scale <- switch(link, log = "log", logit = "log-odds")
  if (is_for(objective, "survival")) scale <- if (is_cox(objective)) "log hazard" else "log time"
  about <- c(if (length(model$state$start) > 1) shorten(margin_labels(model)[[output]], 20), scale)
  if (length(about) == 0) "Effect" else sprintf("Effect (%s)", toString(about))
}

axis_title <- function(axis, schema) shorten(shown_names(schema)[[axis$feature]], 50)

band_colour <- function() grDevices::adjustcolor(plot_colours[["main"]], 0.25)

# Steps, with marks at the deciles. If training had missing values, their effect is a point at the right.
draw_curve <- function(term, schema, ours, theirs) {
  axis <- term$axes[[1]]
  edges <- pmin(pmax(c(axis$values, Inf), axis$range[[1]]), axis$range[[2]])
  # The last step may hold only the greatest value, and would then have no width.
  last <- length(edges)
  edges[[last]] <- max(edges[[last]], edges[[last - 1]] + 0.04 * diff(axis$range))
  has_missing <- term$weights[[1]] > 0
  place_of_missing <- edges[[last]] + 0.08 * diff(axis$range)
  ends <- as_kind_of(c(axis$range[[1]], if (has_missing) place_of_missing else edges[[last]]), schema, axis$feature)
  draw_with(graphics::plot, c(list(ends, c(0, 0), type = "n", xlab = axis_title(axis, schema)), ours), theirs)
  graphics::abline(h = 0, col = "grey85")
  x <- rep(edges, each = 2)[-c(1, 2 * length(edges))]
  y <- rep(term$effects[-1], each = 2)
  spreads <- rep(term$spreads[-1], each = 2)
  graphics::polygon(c(x, rev(x)), c(y - spreads, rev(y + spreads)), col = band_colour(), border = NA)
  graphics::lines(x, y, col = plot_colours[["main"]], lwd = 2)
  if (sum(term$weights[-1]) > 0) graphics::rug(edges[places_at_shares(term$weights[-1], 1:9 / 10)], quiet = TRUE)
  if (!has_missing) return(invisible())
  draw_effects(place_of_missing, term$effects[[1]], term$spreads[[1]])
  graphics::text(place_of_missing, term$effects[[1]], "NA", pos = 3, cex = 0.8, xpd = NA)
}

draw_effects <- function(x, effects, spreads) {
  graphics::segments(x, effects - spreads, x, effects + spreads, col = band_colour(), lwd = 6, lend = "butt")
  graphics::points(x, effects, col = plot_colours[["main"]], pch = 16)
}

# The `cells` of an axis that training had, with their `labels`. Many levels in no order are sorted by any `effects`.
drawn_cells <- function(axis, schema, weights, effects = NULL) {
  key <- axis_key(axis, schema)
  values <- key$values
  if (!is_of_levels(axis, schema)) values[1] <- as_kind_of(axis$range[[1]], schema, axis$feature)
  labels <- if (is.numeric(values)) short_numbers(values) else format(values, justify = "none")
  labels[is.na(values)] <- "NA"
  has_others <- length(axis$values) < length(schema$levels[axis$feature][[1]]) || has_lost_levels(schema, axis$feature)
  if (axis$is_categorical && has_others) labels[[length(labels)]] <- "(other)"
  at <- which(weights[key$cells + 1L] > 0 & key$is_first)
  if (axis$is_categorical && length(at) > 15 && !is.null(effects)) at <- at[order(effects[key$cells[at] + 1L])]
  list(cells = key$cells[at] + 1L, labels = shorten(labels[at], 14))
}

# With the fewest digits, from three on, that tell most of them apart.
short_numbers <- function(values) {
  digits <- Find(function(digits) mean(duplicated(signif(values, digits))) < 0.25, 3:9, nomatch = 10)
  vapply(values, format, "", digits = digits)
}

draw_levels <- function(term, schema, ours, theirs) {
  drawn <- drawn_cells(term$axes[[1]], schema, term$weights, term$effects)
  with_level_axis(drawn$labels, axis_title(term$axes[[1]], schema), function(frame) {
    draw_with(graphics::plot, c(list(1, 0, type = "n"), frame, ours), theirs)
    graphics::abline(h = 0, col = "grey85")
    draw_effects(seq_along(drawn$cells), term$effects[drawn$cells], term$spreads[drawn$cells])
  })
}

# A heat map in which every cell has the same size, so a number's axis follows its quantiles. A cell is grey if no
# training row was in it or, along a number's axis, near it.
draw_pair <- function(term, schema, ours, theirs) {
  weights <- matrix(term$weights, cell_count(term$axes[[1]]))
  x <- drawn_cells(term$axes[[1]], schema, rowSums(weights))
  y <- drawn_cells(term$axes[[2]], schema, colSums(weights))
  effects <- matrix(term$effects, nrow(weights))[x$cells, y$cells, drop = FALSE]
  weights <- weights[x$cells, y$cells, drop = FALSE]
  near <- function(axis, cells) {
    abs(outer(cells, cells, "-")) <= if (is_of_levels(axis, schema)) 0 else length(cells) / 16
  }
  effects[near(term$axes[[1]], x$cells) %*% weights %*% near(term$axes[[2]], y$cells) == 0] <- NA
  limit <- max(weighted_quantiles(abs(effects[weights > 0]), weights[weights > 0], 0.995), 1e-12)
  colours <- grDevices::hcl.colors(41, "Blue-Red 3")

  margins <- graphics::par(mar = c(4.1, 2.6 + 0.4 * max(nchar(y$labels), 3), 1.1, 4.1))
  on.exit(graphics::par(margins))
  marks <- function(axis, count) if (is_of_levels(axis, schema)) seq_len(count) else evenly(count, 6)
  at <- marks(term$axes[[1]], nrow(effects))
  with_level_axis(replace(x$labels, -at, NA), axis_title(term$axes[[1]], schema), function(frame) {
    grid <- list(0:nrow(effects) + 0.5, 0:ncol(effects) + 0.5)
    ground <- list(matrix(0, nrow(effects), ncol(effects)), col = "grey80", yaxt = "n", ylab = "", bty = "n")
    draw_with(graphics::image, c(grid, ground, frame), theirs[!names(theirs) %in% c("xlim", "ylim", "log", "col")])
    shown <- pmin(pmax(effects, -limit), limit)
    graphics::image(grid[[1]], grid[[2]], shown, zlim = c(-limit, limit), col = colours, add = TRUE)
    at <- marks(term$axes[[2]], ncol(effects))
    graphics::axis(2, at, y$labels[at], las = 1, cex.axis = 0.8)
    graphics::title(ylab = axis_title(term$axes[[2]], schema), line = graphics::par("mar")[[2]] - 1.3)
    draw_colour_bar(colours, limit)
  })
}

# In the right margin, for values from -limit to limit.
draw_colour_bar <- function(colours, limit) {
  corners <- graphics::par("usr")
  line <- diff(graphics::grconvertX(0:1, "lines"))
  heights <- seq(corners[[3]], corners[[4]], length.out = length(colours) + 1)
  sides <- corners[[2]] + c(0.4, 1) * line
  graphics::rect(sides[[1]], heights[-1], sides[[2]], utils::head(heights, -1), col = colours, border = NA, xpd = NA)
  values <- Filter(function(value) abs(value) <= limit, pretty(c(-limit, limit)))
  at <- mean(corners[3:4]) + values / limit * diff(corners[3:4]) / 2
  graphics::text(corners[[2]] + 1.2 * line, at, format(values, trim = TRUE), adj = 0, cex = 0.8, xpd = NA)
}
