#' Summarise the SHAP values of several features
#'
#' Each feature gets a strip, with a point for each row at what the feature adds to its margin. The colour shows how
#' many standard deviations the row's value is from the feature's mean, and is grey if it is missing. The features
#' with the largest contributions come first.
#'
#' An unordered factor has no high or low values, so as in XGBoost it is left out, with a warning. [xgb.plot.shap()]
#' shows its levels.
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
  has_order <- !vapply(columns, function(x) is.factor(x) && !is.ordered(x), NA)
  if (!any(has_order)) fail("A summary needs a feature that is not categorical.", i = "Use {.fn xgb.plot.shap}.")
  if (!all(has_order)) {
    caution("Categorical features are ignored in a summary: {.var {names[!has_order]}}.",
            i = "Use {.fn xgb.plot.shap}.")
  }
  shap <- shown$shap_contrib[, has_order, drop = FALSE]
  names <- make.unique(names[has_order])
  data.table::data.table(
    id = rep(seq_len(nrow(shap)), each = ncol(shap)),
    feature = factor(rep(names, nrow(shap)), names[order(colMeans(abs(shap)))]),
    feature_value = as.vector(do.call(rbind, lapply(columns[has_order], standardise))), shap_value = as.vector(t(shap)),
    key = "id"
  )
}

standardise <- function(values) {
  x <- as.double(values)
  known <- x[is.finite(x)]
  (x - mean(known)) / if (length(unique(known)) > 1) stats::sd(known) else 1
}
