# The tables and the plot of report.R. Each is made from a part's results: a data frame with a row for each library and
# workload, and a column for each figure.

library_names <- c(histboost = "histboost", xgboost = "XGBoost", lightgbm = "LightGBM", catboost = "CatBoost")
timing_names <- c(fit = "Fit", predict = "Predict all rows", one_row = "Predict one row", shap = "SHAP")

markdown <- function(title, table, digits = 3, corner = "Workload") {
  cells <- ifelse(is.na(table), "", trimws(formatC(signif(table, digits), digits, format = "fg", big.mark = ",")))
  labels <- ifelse(rownames(table) %in% names(workloads), sprintf("`%s`", rownames(table)), rownames(table))
  line <- function(cells) paste("|", paste(cells, collapse = " | "), "|")
  c(paste("##", title), "", line(c(corner, colnames(table))), paste0("|---|", strrep("--:|", ncol(table))),
    apply(cbind(labels, cells), 1, line), "")
}

# One figure, as workloads x libraries.
spread <- function(results, figure) {
  rows <- factor(results$workload, intersect(names(workloads), results$workload))
  tapply(results[[figure]], list(rows, factor(results$library, names(library_names), library_names)), identity)
}

# How many times faster histboost is than the faster of its two rivals, as workloads x timings.
speedups <- function(results) {
  ratios <- lapply(timings, function(timing) {
    times <- spread(results, timing)
    cbind(pmin(times[, "XGBoost"], times[, "LightGBM"], na.rm = TRUE) / times[, "histboost"])
  })
  `dimnames<-`(do.call(cbind, ratios), list(rownames(spread(results, "fit")), timing_names))
}

race_tables <- function(results) {
  ratios <- speedups(results)
  six <- head(names(workloads), 6)
  means <- rbind("Geometric mean of the first six" = if (all(six %in% rownames(ratios))) geometric_means(ratios[six, ]),
                 "Geometric mean" = geometric_means(ratios))
  losses <- spread(results, "loss")
  c(markdown("Speed, as a multiple of the faster of XGBoost and LightGBM", rbind(ratios, means), 2),
    markdown("Seconds to fit", spread(results, "fit")),
    markdown("Milliseconds to predict all rows", 1000 * spread(results, "predict")),
    markdown("Microseconds to predict one row", spread(results, "one_row")),
    markdown("Microseconds a row for SHAP values", 1000 * spread(results, "shap")),
    markdown("Megabytes that the fit adds at its peak", spread(results, "mb")),
    markdown("Held-out loss, as a multiple of XGBoost's", (losses / losses[, "XGBoost"])[, -2, drop = FALSE], 4))
}

# Two of histboost's times, which `figures` names, and their ratio.
ratio_table <- function(title, results, figures) {
  times <- do.call(cbind, lapply(figures, function(figure) spread(results, figure)[, "histboost", drop = FALSE]))
  colnames(times) <- names(figures)
  markdown(title, cbind(times, Ratio = times[, 2] / times[, 1]))
}

histogram_table <- function(results) {
  table <- cbind("Nanoseconds an update" = results$ns, "Updates a cycle" = 1 / results$cycles)
  markdown("Histogram updates, on one thread", `rownames<-`(table, library_names[results$library]), 2, "Library")
}

plot_speeds <- function(results, path) {
  points <- do.call(rbind, lapply(timings, function(timing) {
    times <- spread(results, timing)
    cbind(as.data.frame.table(times[, "XGBoost"] / times), timing = factor(timing, timings, timing_names))
  }))
  names(points) <- c("workload", "library", "speed", "timing")
  plot <- ggplot2::ggplot(points[is.finite(points$speed), ]) +
    do.call(ggplot2::aes, lapply(c(x = "speed", y = "workload", colour = "library", shape = "library"), as.name)) +
    ggplot2::geom_point(size = 2.2) +
    ggplot2::facet_wrap("timing", nrow = 1, scales = "free_x") +
    ggplot2::scale_x_log10(labels = function(x) format(x, drop0trailing = TRUE, trim = TRUE)) +
    ggplot2::scale_y_discrete(limits = rev) +
    ggplot2::scale_colour_manual(values = setNames(c("#d55e00", "grey30", "#0072b2", "#009e73"), library_names)) +
    ggplot2::scale_shape_manual(values = setNames(c(16, 3, 2, 0), library_names)) +
    ggplot2::labs(x = "Speed on 2 threads, as a multiple of XGBoost's", y = NULL, colour = NULL, shape = NULL) +
    ggplot2::theme_bw() +
    ggplot2::theme(legend.position = "top", panel.grid.minor = ggplot2::element_blank())
  ggplot2::ggsave(path, plot, width = 10, height = 1.6 + 0.22 * nlevels(points$workload), dpi = 120)
}
