#' Rank a model's features
#'
#' A feature of a tree model is measured by the splits on it, and one of a linear model by its coefficient. Coefficients
#' can be compared only if the features are on one scale.
#'
#' @param model A model from [histboost()] or [xgb.train()].
#' @param feature_names A name for each feature, to use in place of the model's own. Features with no name are called
#'   `f0`, `f1` and so on.
#' @param trees The trees to count, numbered from 1 by round, then class, then parallel tree. By default those that
#'   [predict()] uses: all of them, or after early stopping those up to the best round. A linear model has none.
#' @return A `data.table`. For trees it has a row for each `Feature` that is split on, with its shares of the splits'
#'   total `Gain`, of their total `Cover` (the sum of the hessians of the rows that reach them) and of their number
#'   (`Frequency`), by falling gain.
#'
#'   For a linear model it has each `Feature` and its `Weight`, by falling size. With several classes or targets it has
#'   those for each `Class` in turn: a factor of the labels that [histboost()] was given, or else a number from 0.
#' @seealso [xgb.plot.importance()]
#' @examples
#' data <- xgb.DMatrix(iris[1:4], label = as.integer(iris$Species) - 1)
#' model <- xgb.train(list(objective = "multi:softprob", num_class = 3), data, 5)
#' xgb.importance(model)
#' xgb.importance(model, trees = seq(2, 15, by = 3)) # the second class alone
#' @export
xgb.importance <- function(model = NULL, feature_names = NULL, trees = NULL) {
  state <- check_booster(model, "model")$state
  names <- check_names(feature_names, state$schema$width) %||% shown_names(state$schema)
  scores <- feature_scores(state, trees)
  scores$Feature <- names[scores$Feature]
  data.table::as.data.table(scores)
}

# The columns of xgb.importance(), with features as their numbers.
feature_scores <- function(state, trees) {
  if (is_linear(state)) return(linear_scores(state$coefficients, state$response$levels))
  if (length(trees) == 0) trees <- trees_in_use(state)
  forest <- take_trees(state, check_tree_numbers(trees, state))
  check_links(forest, state$schema$width)
  splits <- forest$left >= 0L
  feature <- forest$feature[splits] + 1L
  totals <- rowsum(cbind(forest$gain, forest$cover, rep(1, length(splits)))[splits, , drop = FALSE], feature)
  ranks <- order(-totals[, 1])
  share <- function(j) as.vector(totals[ranks, j]) / sum(totals[, j])
  list(Feature = sort(unique(feature))[ranks], Gain = share(1), Cover = share(2), Frequency = share(3))
}

linear_scores <- function(coefficients, labels) {
  weights <- coefficients[-nrow(coefficients), , drop = FALSE]
  ranks <- order(col(weights), -abs(weights))
  scores <- list(Feature = row(weights)[ranks], Weight = weights[ranks])
  output <- col(weights)[ranks]
  if (ncol(weights) > 1) scores$Class <- if (is.null(labels)) output - 1 else factor(labels, labels)[output]
  scores
}
