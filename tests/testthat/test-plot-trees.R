for_recorded("depths of leaves are XGBoost's", "leaves", function(model, case, data) {
  for (given in list(model, xgb.model.dt.tree(model), xgb.model.dt.tree(model, use_int_id = TRUE))) {
    expect_table(xgb.plot.deepness(given, plot = FALSE), case$leaves)
  }
  calls <- drawn(expect_invisible(xgb.plot.deepness(model)))
  expect_equal(lapply(drawn_by(calls, "C_rect", 4), as.vector), unname(case$depths[c("N", "Cover")]), tolerance = 1e-4)
})

test_that("depths and weights are summarised by tree", {
  model <- fit(mtcars[-1], mtcars$mpg, nrounds = 4)
  leaves <- xgb.plot.deepness(model, plot = FALSE)
  expected <- list(
    max.depth = tapply(leaves$Depth, leaves$Tree, max), med.depth = tapply(leaves$Depth, leaves$Tree, stats::median),
    med.weight = tapply(abs(leaves$Weight), leaves$Tree, stats::median)
  )
  for (which in names(expected)) {
    points <- drawn_by(drawn(xgb.plot.deepness(model, which, pch = 1)), "C_plotXY", 1)[[1]]
    expect_equal(points[c("x", "y")], list(x = 0:3, y = as.vector(expected[[which]])))
  }
  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(xgb.ggplot.deepness(model, "med.weight"))$y, as.vector(expected$med.weight))
  withr::local_pdf(NULL)
  plots <- expect_invisible(xgb.ggplot.deepness(model))
  expect_equal(ggplot2::layer_data(plots[[1]])$y, as.vector(table(leaves$Depth)))
  expect_equal(ggplot2::layer_data(plots[[2]])$y, as.vector(tapply(leaves$Cover, leaves$Depth, mean)))
})

test_that("bad arguments to the plots of trees are refused", {
  model <- fit(mtcars[-1], mtcars$mpg)
  expect_refusal(xgb.plot.deepness(model, "min.depth"), "`which` must be")
  expect_refusal(xgb.plot.deepness(xgb.importance(model)), "lacks the columns")
  expect_refusal(xgb.plot.deepness(as.data.frame(xgb.model.dt.tree(model))[-1, ]), "must hold whole trees")
  expect_refusal(xgb.plot.tree(model, 4), "`tree_idx` must be a whole number from 1 to 3")
  expect_refusal(xgb.plot.tree(model, plot_width = -1), "`plot_width` must be")
  expect_refusal(xgb.plot.multi.trees(model, features_keep = 0), "`features_keep` must be")
})

test_that("a tree is drawn with its questions in words", {
  labels_for <- function(x, ...) {
    model <- memorise(xgb.DMatrix(data.frame(x), label = c(0, 0, 3)))
    drawn_by(drawn(expect_invisible(xgb.plot.tree(model, ..., graphviz = FALSE))), "C_text", 2)
  }
  expect_identical(labels_for(c(0.1, 0.1, 0.2)), list(c("yes, missing", "no"), c("x < 0.2", "-1", "2")))
  expect_identical(labels_for(1:3, with_stats = TRUE)[[2]], c("x < 3\ngain 6, cover 3", "-1\ncover 2", "2\ncover 1"))
  question <- function(x) labels_for(x)[[2]][[1]]
  expect_identical(question(c(-1, -1, 0)), "x < 0")
  expect_identical(question(c(1, 1, NA)), "x is missing")
  expect_identical(question(c(FALSE, FALSE, TRUE)), "x is FALSE")
  expect_identical(question(c("a", "b", "c")), "x in {c}")
  expect_identical(question(ordered(c("low", "mid", "high"), c("low", "mid", "high"))), "x in {low, mid}")
  expect_identical(question(as.Date("2024-02-01") + 1:3), "x < 2024-02-04")
  expect_identical(brief_list(month.name), "January, February, March and 9 more")
})

test_that("boxes fit the plot and never overlap", {
  allow_constant_models()
  withr::local_seed(1)
  x <- few_valued_frame(300)
  model <- fit(x, target_for(x), max_depth = 5)
  expect_tidy <- function(plot, inches) {
    calls <- drawn(plot, width = 10, height = 10)
    sides <- lapply(1:4, function(side) drawn_by(calls, "C_rect", side)[[1]])
    overlaps <- function(low, high) outer(low, high, `<`) & outer(high, low, `>`)
    expect_identical(sum(overlaps(sides[[1]], sides[[3]]) & overlaps(sides[[2]], sides[[4]])), length(sides[[1]]))
    expect_lte(max(abs(unlist(sides))), inches / 2)
  }
  expect_tidy(xgb.plot.tree(model, with_stats = TRUE, graphviz = FALSE), 10)
  expect_tidy(xgb.plot.multi.trees(model, graphviz = FALSE), 10)
  expect_tidy(xgb.plot.tree(memorise(xgb.DMatrix(diag(15), label = 4^(1:15))), graphviz = FALSE), 10)
  expect_tidy(xgb.plot.tree(model, plot_width = 432, plot_height = 432, graphviz = FALSE), 6.001)
  expect_tidy(xgb.plot.tree(fit(cbind(x = c(1, 1)), c(2, 2)), graphviz = FALSE), 10)
})

# Each label as named numbers. XGBoost lists them in the order in which it meets them.
parsed_labels <- function(labels) {
  lapply(strsplit(labels, "\n"), function(lines) {
    sort(stats::setNames(as.double(sub(".*\\((.*)\\)$", "\\1", lines)), sub(" \\(.*", "", lines)))
  })
}

for_recorded("merged trees are XGBoost's", "merged", function(model, case, data) {
  diagram <- xgb.plot.multi.trees(model, render = FALSE, graphviz = FALSE)
  labels <- drawn_by(drawn(print(diagram)), "C_text", 2)[[2]]
  expect_equal(parsed_labels(labels), parsed_labels(case$merged), tolerance = 1e-3)
})

test_that("a merged node keeps the features that gain most there", {
  model <- fit(mtcars[-1], mtcars$mpg, nrounds = 20)
  roots <- subset(as.data.frame(xgb.model.dt.tree(model)), Node == 0)
  diagram <- xgb.plot.multi.trees(model, features_keep = 3, render = FALSE, graphviz = FALSE)
  best <- utils::tail(sort(c(tapply(roots$Gain, roots$Feature, sum))), 3)
  expect_equal(parsed_labels(diagram$nodes$label)[[1]], best, tolerance = 1e-4)
})

test_that("names are intact in drawings", {
  diagram <- xgb.plot.multi.trees(awkward_model(), render = FALSE, graphviz = FALSE)
  expect_setequal(sub(" \\([-.0-9]+\\)$", "", diagram$nodes$label), c(awkward_names, "Leaf"))
})

test_that("with DiagrammeR the plots are its widgets", {
  skip_if_not_installed("DiagrammeR")
  model <- fit(mtcars[-1], mtcars$mpg)
  widget <- xgb.plot.tree(model, 2, plot_width = 300, with_stats = TRUE)
  expect_s3_class(widget, "grViz")
  expect_identical(widget$x$diagram, xgb.dump(model, with_stats = TRUE, dump_format = "dot")[[2]])
  expect_identical(widget$width, 300)
  expect_s3_class(xgb.plot.multi.trees(model), "grViz")
  graph <- expect_invisible(xgb.plot.multi.trees(model, render = FALSE))
  expect_identical(graph$nodes_df$label, xgb.plot.multi.trees(model, render = FALSE, graphviz = FALSE)$nodes$label)
  for (plot in list(xgb.plot.tree, xgb.plot.multi.trees)) {
    expect_match(plot(awkward_model())$x$diagram, "it&#39;s &#64;&#64;1 &amp;amp;", fixed = TRUE)
  }
})
