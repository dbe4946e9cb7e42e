#' Plot SHAP values against the values of features
#'
#' Each feature gets a panel, with a point for each row: its value of the feature, and what that adds to its margin. A
#' factor's levels are set side by side, and free text is placed by its length.
#'
#' @param data A matrix, sparse matrix or data frame. It is matched to the model as in [predict()].
#' @param shap_contrib What `predict(model, data, predcontrib = TRUE)` gives. By default it is computed.
#' @param features The names or numbers of the columns of `data` to plot. By default the first `top_n` features of
#'   [xgb.importance()].
#' @param top_n How many features to choose, from 1 to 100.
#' @param model A model from [histboost()] or [xgb.train()]. It is needed unless `shap_contrib` and `features` are both
#'   given, and for features that a formula computes.
#' @param trees The trees by which to rank features, as in [xgb.importance()].
#' @param target_class For a model with several classes or targets, the one to show: its number from 0, or its name
#'   in [histboost()]'s response. By default the absolute values for all of them are added up.
#' @param approxcontrib Whether to compute approximate contributions, as in [predict()].
#' @param subsample The share of the rows to draw at random, the same ones each time. By default all, up to 100,000.
#' @param n_col The number of panels in a row.
#' @param col,pch The colour and symbol of the points.
#' @param discrete_n_uniq,discrete_jitter The points of a feature with no more than `discrete_n_uniq` values are moved
#'   sideways at random, by up to `discrete_jitter` of its range.
#' @param ylab The label of the vertical axis.
#' @param plot_NA,col_NA,pch_NA Whether to show rows whose value is missing, and their colour and symbol.
#' @param pos_NA Where to show them: 0 is at the feature's least value, and 1 at its greatest.
#' @param plot_loess,col_loess,span_loess Whether to draw a curve from [stats::loess()] for numeric features with more
#'   than five values, and its colour and span. It is fitted to the mean at each value, rounded to three digits.
#' @param which Only `"1d"` is supported, as in XGBoost.
#' @param plot Whether to draw.
#' @param ... Arguments to [plot()].
#' @return Invisibly, a list of `data` and `shap_contrib`, with only the rows and features that are shown.
#' @seealso [xgb.plot.shap.summary()]
#' @examples
#' ozone <- airquality[!is.na(airquality$Ozone), ]
#' model <- xgb.train(list(max_depth = 3), xgb.DMatrix(ozone[-1], label = ozone$Ozone), 20)
#' xgb.plot.shap(ozone, model = model, top_n = 4, n_col = 2, pch = 16, pch_NA = 17)
#' @export
xgb.plot.shap <- function(data, shap_contrib = NULL, features = NULL, top_n = 1, model = NULL, trees = NULL,
                          target_class = NULL, approxcontrib = FALSE, subsample = NULL, n_col = 1,
                          col = grDevices::rgb(0, 0, 1, 0.2), pch = ".", discrete_n_uniq = 5, discrete_jitter = 0.01,
                          # nolint start: object_name_linter.
                          ylab = "SHAP", plot_NA = TRUE, col_NA = grDevices::rgb(0.7, 0, 1, 0.6), pch_NA = ".",
                          pos_NA = 1.07, plot_loess = TRUE, col_loess = 2, span_loess = 0.5,
                          # nolint end
                          which = c("1d", "2d"), plot = TRUE, ...) {
  which <- check_option(which, "which", c("1d", "2d"))
  if (which == "2d") fail("2D plots are not implemented: {.arg which} must be {.val 1d}.")
  n_col <- check_number(n_col, "n_col", from = 1, whole = TRUE)
  style <- list(
    points = list(col = col, pch = pch), ylab = ylab, arguments = list(...),
    few = check_number(discrete_n_uniq, "discrete_n_uniq", from = 0),
    jitter = check_number(discrete_jitter, "discrete_jitter", from = 0),
    missing = if (check_flag(plot_NA, "plot_NA")) list(col = col_NA, pch = pch_NA, at = check_number(pos_NA, "pos_NA")),
    curve = if (check_flag(plot_loess, "plot_loess")) {
      list(col = col_loess, span = check_number(span_loess, "span_loess", above = 0))
    }
  )
  shown <- shap_data(data, shap_contrib, features, top_n, model, trees, target_class, approxcontrib, subsample)
  if (check_flag(plot, "plot")) {
    names <- colnames(shown$shap_contrib)
    layout <- list(mar = c(3.5, 3.5, if (is.null(style$arguments[["main"]])) 1 else 3, 1), mgp = c(2.2, 0.7, 0))
    # A single panel leaves the device's own layout alone.
    if (length(names) > 1) layout$mfrow <- c(ceiling(length(names) / n_col), min(n_col, length(names)))
    with_par(layout, for (j in seq_along(names)) {
      along <- dependence_column(shown$data, j, model$state$schema)
      draw_dependence(along$values, shown$shap_contrib[, j], along$name, style)
    })
  }
  invisible(shown)
}

# Free text has too many values to set side by side, so it is placed by its length.
dependence_column <- function(data, j, schema) {
  name <- colnames(data)[[j]]
  if (!name %in% schema$names[text_features(schema)]) return(list(values = plotted_column(data, j), name = name))
  list(values = nchar(utf8_texts(data[[j]]), allowNA = TRUE), name = sprintf("characters(%s)", name))
}

draw_dependence <- function(values, shap, name, style) {
  axis <- dependence_axis(values, style)
  is_missing <- is.na(axis$x)
  is_marked <- any(is_missing) && !is.null(style$missing)
  missing_at <- if (is_marked) axis$range[[1]] + diff(axis$range) * style$missing$at
  # The default symbol is one pixel, which suits only very many points.
  size_of <- function(pch) if (identical(pch, ".")) max(1, min(6, 200 / sqrt(length(shap)))) else 1
  scatter <- function(x, amount) x + amount * (2 * core_uniforms(length(x), 1) - 1)
  ours <- c(
    list(scatter(axis$x, axis$jitter), shap, xlim = range(axis$range + c(-1, 1) * axis$margin, missing_at)),
    list(xlab = name, ylab = style$ylab, xaxt = "n", bty = "l", cex = size_of(style$points$pch)), style$points
  )
  draw_with(graphics::plot, ours, style$arguments)
  graphics::abline(h = 0, col = plot_colours[["line"]], lty = 3)
  if (is.null(style$arguments[["xaxt"]])) axis$draw(missing_at)
  if (is_marked) {
    graphics::points(scatter(rep(missing_at, sum(is_missing)), style$jitter * diff(axis$range)), shap[is_missing],
                     col = style$missing$col, pch = style$missing$pch, cex = size_of(style$missing$pch))
    graphics::axis(1, missing_at, "NA", col.axis = grDevices::adjustcolor(style$missing$col[[1]], 10))
  }
  if (!is.null(style$curve) && !is.factor(values)) draw_loess(axis$x, shap, style$curve)
}

# Where a feature's values lie along the axis, their `range` and the `margin` around it, how far to `jitter` them, and
# how to `draw` the axis.
dependence_axis <- function(values, style) {
  x <- as.double(values)
  if (is.factor(values) || is.logical(values)) {
    labels <- levels(values) %||% c("FALSE", "TRUE")
    draw <- function(missing_at) {
      size <- max(0.5, min(1, 0.85 / max(graphics::strwidth(labels))))
      graphics::axis(1, seq_along(labels), labels, cex.axis = size, gap.axis = 0.1)
    }
    return(list(x = x + is.logical(values), range = c(0, length(labels)) + 0.5, margin = 0, jitter = 0.2, draw = draw))
  }
  distinct <- unique(x[is.finite(x)])
  range <- if (length(distinct) > 1) range(distinct) else sum(distinct) + c(-0.5, 0.5)
  is_few <- length(distinct) <= style$few
  draw <- function(missing_at) {
    ticks <- if (is_few) values[match(distinct, x)] else pretty(values[is.finite(x)])
    is_clear <- vapply(as.double(ticks), function(tick) all(abs(tick - missing_at) > 0.1 * diff(range)), NA)
    labels <- attr(ticks, "labels") %||% format(ticks, trim = TRUE, digits = 6)
    graphics::axis(1, as.double(ticks)[is_clear], labels[is_clear])
  }
  spare <- is_few * diff(range)
  list(x = x, range = range, margin = spare * (0.1 + style$jitter), jitter = spare * style$jitter, draw = draw)
}

draw_loess <- function(x, shap, curve) {
  shap <- shap[is.finite(x)]
  x <- x[is.finite(x)]
  # Dates and the like differ only in their later digits, so those are counted from the least.
  origin <- if (length(x) > 0 && diff(range(x)) < min(abs(x))) min(x) else 0
  x <- signif(x - origin, 3) + origin
  at <- sort(unique(x))
  if (length(at) <= 5) return(invisible())
  group <- match(x, at)
  counts <- tabulate(group, length(at))
  means <- data.frame(at, mean = as.vector(rowsum(shap, group)) / counts)
  # With few values each local fit is exact, which loess warns of, or is short of points, which a wider span mends.
  span <- max(curve$span, 5 / length(at))
  fit <- suppressWarnings(stats::loess(mean ~ at, means, weights = counts, span = span, statistics = "none"))
  graphics::lines(at, fit$fitted, col = curve$col, lwd = 2)
}

#' Summarise the SHAP values of several features
#'
#' Each feature gets a strip, with a point for each row at what the feature adds to its margin. The colour shows how
#' many standard deviations the row's value is from the feature's mean, and is grey if it is missing. The features
#' with the largest contributions come first.
#'
#' An unordered factor has no high or low values, so it is grey too. [xgb.plot.shap()] shows its levels.
#'
#' @inheritParams xgb.plot.shap
#' @return A ggplot. The two functions are the same, and both need ggplot2.
#' @examples
#' model <- xgb.train(list(max_depth = 3), xgb.DMatrix(quakes[-4], label = quakes$mag), 20)
#' if (requireNamespace("ggplot2", quietly = TRUE)) xgb.plot.shap.summary(quakes, model = model)
#' @export
xgb.plot.shap.summary <- function(data, shap_contrib = NULL, features = NULL, top_n = 10, model = NULL, trees = NULL,
                                  target_class = NULL, approxcontrib = FALSE, subsample = NULL) {
  rlang::check_installed("ggplot2")
  shown <- shap_data(data, shap_contrib, features, top_n, model, trees, target_class, approxcontrib, subsample)
  # A few outlying values would otherwise leave all the rest one colour.
  clamp <- function(x, range) pmin(pmax(x, range[[1]]), range[[2]])
  ggplot_of(shap_points(shown), ggplot2::aes(.data$feature, .data$shap_value, colour = .data$feature_value)) +
    ggplot2::geom_hline(yintercept = 0, colour = plot_colours[["line"]]) +
    ggplot2::geom_point(position = ggplot2::position_jitter(0.25, 0, seed = 1), alpha = 0.6, size = 1.2, shape = 16) +
    ggplot2::scale_colour_viridis_c(limits = c(-2, 2), oob = clamp, option = "plasma", end = 0.9, na.value = "grey65") +
    ggplot2::coord_flip() +
    ggplot2::labs(x = NULL, y = "SHAP value", colour = "Feature value\n(standardised)")
}

#' @rdname xgb.plot.shap.summary
#' @export
xgb.ggplot.shap.summary <- xgb.plot.shap.summary

# A row for each feature of each row.
shap_points <- function(shown) {
  names <- colnames(shown$shap_contrib)
  columns <- lapply(seq_along(names), plotted_column, data = shown$data)
  shap <- shown$shap_contrib
  names <- make.unique(shorten(names, 36))
  data.table::data.table(
    id = rep(seq_len(nrow(shap)), each = ncol(shap)),
    feature = rep(factor(names, names[order(colMeans(abs(shap)))]), nrow(shap)),
    feature_value = as.vector(do.call(rbind, lapply(columns, standardise))), shap_value = as.vector(t(shap)),
    key = "id"
  )
}

# A factor's levels have no order to colour them by, so they are grey, as missing values are.
standardise <- function(values) {
  if (is.factor(values) && !is.ordered(values)) return(rep(NA_real_, length(values)))
  x <- as.double(values)
  known <- x[is.finite(x)]
  (x - mean(known)) / if (any(known != known[1])) stats::sd(known) else 1
}

most_plotted_rows <- 100000

# What the SHAP plots show: a list of `data` and `shap_contrib`, with the same rows and only the chosen features.
shap_data <- function(data, shap_contrib, features, top_n, model, trees, target_class, approxcontrib, subsample) {
  data <- check_plotted_data(data)
  if (is.null(model) && (is.null(shap_contrib) || is.null(features))) {
    fail("{.arg model} is needed unless {.arg shap_contrib} and {.arg features} are both given.")
  }
  state <- if (!is.null(model)) check_booster(model, "model")$state
  data <- with_formula_features(data, state)
  schema <- explained_features(shap_contrib, state$schema, data)
  columns <- places_of_features(schema, data, "data")
  names <- colnames(data) %||% schema$names %||% paste0("X", columns)
  chosen <- if (is.null(features)) top_features(state, trees, top_n) else chosen_features(features, names, columns)

  rows <- plotted_rows(nrow(data), subsample)
  if (length(rows) < nrow(data)) data <- data[rows, , drop = FALSE]
  explain <- function(part) {
    values <- predict(model, part, predcontrib = TRUE, approxcontrib = approxcontrib)
    one_output(values, seq_len(nrow(part)), chosen, target_class)
  }
  shap <- if (is.null(shap_contrib)) in_blocks(data, explain) else one_output(shap_contrib, rows, chosen, target_class)
  lapply(list(data = data[, columns[chosen], drop = FALSE], shap_contrib = shap), `colnames<-`, names[columns[chosen]])
}

# A sparse table's SHAP values are dense, so they are worked out for a block of rows at a time.
in_blocks <- function(data, explain) {
  if (!inherits(data, "sparseMatrix")) return(explain(data))
  blocks <- split(seq_len(nrow(data)), seq_len(nrow(data)) %/% ceiling(2^20 / ncol(data)))
  do.call(rbind, lapply(unname(blocks), function(rows) explain(take_rows(data, rows))))
}

check_plotted_data <- function(data) {
  is_table <- is.matrix(data) || inherits(data, c("data.frame", "Matrix"))
  check_argument(data, "data", is_table, "a matrix, a sparse matrix or a data frame")
  if (nrow(data) == 0) fail("{.arg data} has no rows.")
  if (data.table::is.data.table(data)) as.data.frame(data) else data
}

# Adds the features that a formula computes, such as `log(x)`. They go last, so that columns keep their numbers.
with_formula_features <- function(data, state) {
  if (is.null(state[["formula"]])) return(with_flat_columns(data))
  features <- with_flat_columns(apply_formula(state, data, NULL)$newdata)
  data <- with_flat_columns(data)
  added <- setdiff(colnames(features), colnames(data))
  if (length(added) == 0) return(data)
  features <- as.list(features)[added]
  new_frame(c(as.data.frame(data), features), row_names = rownames(data) %||% seq_len(nrow(data)))
}

# Makes each matrix in a data frame, as from poly(), into the columns that a model knows it by.
with_flat_columns <- function(data) {
  if (!is.data.frame(data) || !any(vapply(data, is.matrix, NA))) return(data)
  new_frame(spread_matrices(as.list(data)), row_names = rownames(data))
}

# The `names` and `width` of the features that have contributions: the model's, or else those of `shap_contrib`.
explained_features <- function(shap_contrib, schema, data) {
  if (is.null(shap_contrib)) return(schema)
  shape <- dim(shap_contrib)
  names <- utils::head(rev(dimnames(shap_contrib))[[1]], -1)
  width <- schema$width %||% if (is.null(names)) ncol(data) else length(names)
  fits <- length(shape) %in% 2:3 && all(shape[c(1, length(shape))] == c(nrow(data), width + 1))
  if (!fits || !is.numeric(shap_contrib)) {
    fail("{.arg shap_contrib} is not compatible with {.arg data}: it must have {nrow(data)} row{?s}, and {width + 1}
          columns for the features and the intercept.")
  }
  schema %||% list(names = names, width = width)
}

top_features <- function(state, trees, top_n) {
  top_n <- check_number(top_n, "top_n", from = 1, to = 100, whole = TRUE)
  scores <- feature_scores(state, trees)
  ranked <- if (is_linear(state)) unique(scores$Feature[order(-abs(scores$Weight))]) else scores$Feature
  if (length(ranked) == 0) fail("The trees have no splits to rank features by, so {.arg features} must be given.")
  utils::head(ranked, top_n)
}

# The features that the user chose, by the names or numbers of the data's columns. Feature f is in columns[f].
chosen_features <- function(features, names, columns) {
  check_argument(features, "features", are_columns(features), "names or numbers of columns")
  found <- match(features, if (is.character(features)) names[columns] else columns)
  if (anyNA(found)) fail("{.arg features} has {.val {features[is.na(found)]}}, which the model does not.")
  found
}

plotted_rows <- function(rows, subsample) {
  if (!is.null(subsample)) check_number(subsample, "subsample", above = 0, to = 1)
  count <- if (is.null(subsample)) min(rows, most_plotted_rows) else max(1, floor(rows * subsample))
  if (count == rows) seq_len(rows) else order(core_uniforms(rows, 0))[seq_len(count)]
}

# Contributions are rows x features, or with several outputs rows x outputs x features.
one_output <- function(shap_contrib, rows, features, target_class) {
  if (is.matrix(shap_contrib)) return(shap_contrib[rows, features, drop = FALSE])
  names <- list(rownames(shap_contrib)[rows], NULL)
  output <- function(k) matrix(shap_contrib[rows, k, features], length(rows), dimnames = names)
  outputs <- ncol(shap_contrib)
  if (outputs == 1) return(output(1))
  if (is.null(target_class)) return(Reduce(`+`, lapply(seq_len(outputs), function(k) abs(output(k)))))
  labels <- colnames(shap_contrib)
  if (is.character(target_class) && !is.null(labels)) return(output(check_choice(target_class, "target_class", labels)))
  output(check_number(target_class, "target_class", from = 0, to = outputs - 1, whole = TRUE) + 1)
}

plotted_column <- function(data, j) if (is.data.frame(data)) ready_column(data[[j]], names(data)[[j]]) else data[, j]
