# A tree of labelled boxes in base graphics. It grows from left to right, since lines of text stack better than they
# stand side by side.

# Each argument but `pixels` has an entry for each node, and the root is the first.
#   upper, lower      its children, or NA
#   answer, is_bold   what to write on the line that leads to it, and whether to stress that line
#   shade             a number that tints it, by sign and size
new_diagram <- function(upper, lower, label, pixels, answer = "", is_bold = FALSE, shade = 0) {
  nodes <- data.frame(node = seq_along(label) - 1L, left = upper, right = lower, label, answer, is_bold, shade)
  nodes$depth <- node_depths(nodes)
  structure(list(nodes = nodes, pixels = pixels), class = "histboost_diagram")
}

#' @export
print.histboost_diagram <- function(x, ...) plot(x, ...)

#' @export
plot.histboost_diagram <- function(x, ...) {
  refuse_dots(...)
  with_par(list(mar = rep(0.5, 4), xpd = NA), {
    graphics::plot.new()
    inches <- graphics::par("pin")
    graphics::plot.window(c(-1, 1) * inches[[1]] / 2, c(-1, 1) * inches[[2]] / 2, xaxs = "i", yaxs = "i")
    room <- pmin(inches, x$pixels * graphics::par("cin") / graphics::par("cra"))
    wide <- fit_boxes(x$nodes, room, overlap = FALSE)
    narrow <- fit_boxes(x$nodes, room, overlap = TRUE)
    draw_boxes(if (narrow$cex > 1.2 * wide$cex) narrow else wide)
  })
  invisible(x)
}

answer_size <- 0.8

# Places the boxes around the origin, in inches, with the largest text at which they fit the room. Columns that
# `overlap` make for a narrower and taller drawing, which suits long labels and deep trees.
fit_boxes <- function(nodes, room, overlap) {
  nodes$row <- diagram_rows(nodes, overlap)
  cex <- 1
  # Text does not shrink quite in proportion, since devices round its size.
  for (attempt in 1:5) {
    boxes <- measure_boxes(nodes, cex, overlap)
    scale <- min(room / boxes$extent)
    if (scale >= 1) break
    cex <- cex * scale * 0.99
  }
  stretch <- pmin(room / boxes$extent, c(max(1.25, 6 * overlap * boxes$em / boxes$gap), 2))
  nodes$x <- boxes$x * stretch[[1]]
  nodes$x <- nodes$x - max(nodes$x + boxes$width, na.rm = TRUE) / 2
  nodes$y <- (mean(range(nodes$row, na.rm = TRUE)) - nodes$row) * boxes$pitch * stretch[[2]]
  c(nodes, boxes[c("width", "height", "em")], list(gap = boxes$gap * stretch[[1]], cex = cex))
}

# Each leaf has a row to itself. A split is midway between its children, or if columns overlap, in the gap between their
# subtrees, where there is no other box.
diagram_rows <- function(nodes, overlap) {
  walk <- walk_order(nodes)
  is_leaf <- is.na(nodes$left)
  leaves_so_far <- cumsum(in_order(is_leaf, walk$first))
  row <- ifelse(is_leaf, leaves_so_far[walk$first], leaves_so_far[walk$last[nodes$left]] + 0.5)
  if (!overlap) for (at in rev(splits_by_depth(nodes))) row[at] <- (row[nodes$left[at]] + row[nodes$right[at]]) / 2
  row
}

# `x` is each box's left side, `pitch` the distance between rows, and `gap` that between columns.
measure_boxes <- function(nodes, cex, overlap) {
  em <- graphics::par("csi") * cex / 1.2
  width <- graphics::strwidth(nodes$label, "inches", cex) + em
  height <- graphics::strheight(nodes$label, "inches", cex) + 0.8 * em
  gap <- max(graphics::strwidth(nodes$answer, "inches", answer_size * cex)) + 1.6 * em
  x <- cumsum(c(0, as.vector(tapply(width, nodes$depth, max)) * (!overlap) + gap))[nodes$depth + 1]
  # Neighbours in a column must clear each other.
  column <- nodes$depth * !overlap
  sorted <- order(column, nodes$row, na.last = NA)
  above <- utils::head(sorted, -1)
  below <- sorted[-1]
  needed <- ((height[above] + height[below]) / 2 + 0.3 * em) / (nodes$row[below] - nodes$row[above])
  pitch <- max(0, needed[column[above] == column[below]])
  extent <- c(max((x + width)[sorted]), (max(nodes$row[sorted]) - 1) * pitch + max(height) + em)
  list(x = x, width = width, height = height, pitch = pitch, gap = gap, em = em, extent = extent)
}

draw_boxes <- function(boxes) {
  splits <- which(!is.na(boxes$left))
  if (length(splits) > 0) draw_branches(boxes, splits)
  strength <- abs(boxes$shade) / max(abs(boxes$shade), .Machine$double.xmin)
  hue <- grDevices::col2rgb(plot_colours[ifelse(boxes$shade < 0, "against", "main")]) / 255
  fill <- replace(grDevices::rgb(1 - 0.55 * strength * t(1 - hue)), splits, "grey95")
  graphics::rect(boxes$x, boxes$y - boxes$height / 2, boxes$x + boxes$width, boxes$y + boxes$height / 2,
                 col = fill, border = plot_colours[["line"]], lwd = boxes$cex)
  graphics::text(boxes$x + boxes$width / 2, boxes$y, boxes$label, cex = boxes$cex)
}

# A line leaves each split, forks in the gap before the next column, and runs on to each child beneath the answer.
draw_branches <- function(boxes, splits) {
  parent <- rep(splits, 2)
  child <- c(boxes$left[splits], boxes$right[splits])
  fork <- boxes$x[child] - boxes$gap + 0.6 * boxes$em
  line <- function(..., is_bold = boxes$is_bold[child]) {
    graphics::segments(..., col = plot_colours[["line"]], lwd = ifelse(is_bold, 2.5, 1) * sqrt(boxes$cex))
  }
  line(boxes$x[parent] + boxes$width[parent], boxes$y[parent], fork, is_bold = FALSE)
  line(fork, boxes$y[parent], fork, boxes$y[child])
  line(fork, boxes$y[child], boxes$x[child])
  graphics::text(boxes$x[child] - 0.4 * boxes$em, boxes$y[child] + 0.35 * boxes$em, boxes$answer[child], adj = c(1, 0),
                 cex = answer_size * boxes$cex, col = "grey25")
}
