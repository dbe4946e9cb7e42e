for_recorded("importance is XGBoost's", "importance", function(model, case, data) {
  importance <- xgb.importance(model)
  expect_table(importance, case$importance)
  expect_table(xgb.plot.importance(importance, rel_to_first = TRUE, top_n = 2, plot = FALSE), case$bars)
  expect_identical(importance, xgb.importance(model))
})

test_that("importance is that of the chosen trees", {
  model <- fit(mtcars[-1], mtcars$mpg, nrounds = 4)
  expect_identical(xgb.importance(model, trees = 2), xgb.importance(model[2]))
  expect_identical(xgb.importance(model, trees = c(1, 4)), xgb.importance(model[c(1, 4)]))
  expect_refusal(xgb.importance(model, trees = 0:1), "`trees` must be whole numbers from 1 to 4")
})

test_that("importance stops at the best round, unless trees are chosen", {
  model <- fit(iris[1:4], as.integer(iris$Species) - 1, objective = "multi:softprob", num_class = 3, nrounds = 5)
  all <- xgb.importance(model)
  xgb.attr(model, "best_iteration") <- 1
  expect_identical(xgb.importance(model), xgb.importance(model[1:2]))
  expect_identical(xgb.importance(model, trees = 1:15), all)
})

test_that("features go by their own names, or by those given", {
  model <- awkward_model()
  expect_identical(xgb.importance(model)$Feature, awkward_names)
  expect_identical(xgb.importance(model, feature_names = letters[1:6])$Feature, letters[1:6])
  expect_refusal(xgb.importance(model, feature_names = "a"), "`feature_names` must be 6 strings")
})

test_that("a linear model's classes go by their labels", {
  species <- factor(iris$Species, rev(levels(iris$Species)))
  model <- histboost(iris[1:4], species, booster = "gblinear", nrounds = 2)
  importance <- xgb.importance(model)
  expect_identical(importance$Class, factor(rep(levels(species), each = 4), levels(species)))
  expect_identical(importance$Weight, coef(model)[cbind(importance$Feature, as.character(importance$Class))])
  expect_named(xgb.plot.importance(importance, plot = FALSE), c("Feature", "Weight", "Importance"))
})

test_that("old names of arguments still count, with a warning", {
  model <- fit(mtcars[-1], mtcars$mpg)
  expect_renamed <- function(old, new) {
    expect_caution(result <- old, "has been renamed")
    expect_identical(result, new)
  }
  merged <- function(...) xgb.plot.multi.trees(model, ..., render = FALSE, graphviz = FALSE)
  expect_renamed(xgb.dump(model, with.stats = TRUE), xgb.dump(model, with_stats = TRUE))
  expect_renamed(xgb.model.dt.tree(model, n_first_tree = 2), xgb.model.dt.tree(model, trees = 2))
  expect_renamed(merged(features.keep = 1), merged(features_keep = 1))
  expect_renamed(merged(plot.width = 300), merged(plot_width = 300))
  expect_renamed(merged(plot.height = 300), merged(plot_height = 300))
})

test_that("a model with no splits has an empty table", {
  allow_constant_models()
  importance <- xgb.importance(fit(cbind(x = c(1, 1)), c(2, 2)))
  expect_table(importance, list(Feature = character(), Gain = numeric(), Cover = numeric(), Frequency = numeric()))
  expect_refusal(xgb.plot.importance(importance), "no features to plot")
})

signed <- data.frame(Feature = c("a", "b", "c"), Weight = c(1, -4, 2), Other = 3:1)

test_that("bars are drawn from the largest down, with the user's arguments", {
  calls <- drawn({
    before <- graphics::par("mar")
    expect_invisible(xgb.plot.importance(signed, rel_to_first = TRUE, col = "red", xlab = "Size"))
    expect_identical(graphics::par("mar"), before)
  })
  expect_identical(drawn_by(calls, "C_axis", 3)[[1]], c("a", "c", "b"))
  expect_identical(drawn_by(calls, "C_rect", 3)[[1]], c(0.25, 0.5, -1))
  expect_identical(drawn_by(calls, "C_rect", "col")[[1]], "red")
  expect_identical(drawn_by(calls, "C_title", 3)[[1]], "Size")
  calls <- drawn(xgb.plot.importance(signed, measure = "Other", log = "x"))
  expect_identical(drawn_by(calls, "C_axis", 3)[[1]], c("c", "b", "a"))
})

test_that("bad arguments to the plots of importance are refused", {
  expect_refusal(xgb.plot.importance(), "must be a table from")
  expect_refusal(xgb.plot.importance(signed[c(1, 3)]), "must have a column `Gain` or `Weight`")
  expect_refusal(xgb.plot.importance(signed, measure = "Gain"), "`measure` must be")
  expect_refusal(xgb.plot.importance(signed, top_n = 0), "`top_n` must be")
  expect_refusal(xgb.ggplot.importance(signed, n_clusters = 0), "`n_clusters` must be")
})

test_that("the ggplot colours bars as XGBoost's does", {
  skip_if_not_installed("ggplot2")
  for (bars in inspection_record()$clusters) expect_table(xgb.ggplot.importance(data.frame(bars[1:2]))$data, bars)
  bars <- ggplot2::layer_data(xgb.ggplot.importance(signed, n_clusters = 2))
  expect_equal(as.double(bars$x), 3:1)
  expect_equal(bars$ymin + bars$ymax, c(-4, 2, 1))
  expect_identical(match(bars$fill, bars$fill), c(1L, 2L, 2L))
})

test_that("clusters have the least sum of squares", {
  withr::local_seed(1)
  spread <- function(x, cluster) sum((x - stats::ave(x, cluster))^2)
  for (count in 1:5) {
    x <- rexp(9)
    every <- utils::combn(sort(x)[-1], count - 1, function(starts) spread(x, findInterval(x, starts)))
    expect_equal(spread(x, cluster_values(x, count, count)), min(every))
  }
  expect_identical(cluster_values(c(2, 2, 2), 3, 5), c(1L, 1L, 1L))
})
