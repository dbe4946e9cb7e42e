#' Edible and poisonous mushrooms
#'
#' 8,124 hypothetical specimens of gilled mushrooms, split into 6,513 for training and 1,611 for testing. The cells,
#' names, labels and split are those of the `xgboost` package's data sets of the same names, so its tutorials run as
#' they are.
#'
#' @format Each is a list of:
#' * `data`: a `dgCMatrix` with a row for each specimen. Its 126 columns are indicators for the values of 22 traits,
#'   with names such as `odor=almond`.
#' * `label`: 1 for a mushroom that is poisonous or not known to be safe, and 0 for an edible one.
#' @source The Mushroom data set of the UCI Machine Learning Repository,
#'   <https://archive.ics.uci.edu/ml/datasets/Mushroom>. Jeff Schlimmer donated it in 1987, and drew its records from
#'   *The Audubon Society Field Guide to North American Mushrooms* (1981).
#' @examples
#' data(agaricus.train)
#' train <- xgb.DMatrix(agaricus.train$data, label = agaricus.train$label)
#' model <- xgb.train(list(objective = "binary:logistic", max_depth = 3), train, 5)
#' table(predicted = predict(model, agaricus.test$data) > 0.5, poisonous = agaricus.test$label)
#' @usage
#' agaricus.train
#' agaricus.test
#' @docType data
#' @keywords datasets
#' @name agaricus.train
#' @aliases agaricus.test
NULL
