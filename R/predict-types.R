#' Predict with a model from histboost()
#'
#' Columns are matched to the training data by name and levels by label, as [predict.xgb.Booster()] describes. A
#' formula's transformations and offsets are computed from `newdata`.
#'
#' @param object A model from [histboost()].
#' @param newdata A data frame, a matrix, a sparse matrix or vector, or an iterator from [xgb.DataIter()].
#' @param type What to predict:
#'   - `"response"`: values on the scale of the response. For two classes, the probability of the second. The quantiles
#'     of each row are sorted, so that they never cross.
#'   - `"raw"`: the margins, such as log-odds.
#'   - `"class"`: the likeliest class, as a factor.
#'   - `"leaf"`: the number of the leaf that each row reaches in each tree.
#'   - `"contrib"`, `"interaction"`: SHAP values and SHAP interaction values, which add up to the margins.
#' @param base_margin The margins to start from in place of the model's own. They are added to a formula's offset.
#' @param iteration_range The first and last rounds to use, counted from 1, or `"all"`. By default all of them, or after
#'   early stopping those up to the best.
#' @param validate_features Columns are matched and checked whatever this is.
#' @param ... Arguments of [predict.xgb.Booster()], such as `missing` and `approxcontrib`.
#' @return A factor for `"class"`, and otherwise numbers with the dimensions below. An output is a class, a target or a
#'   quantile, and is named for it. Those in brackets are left out if their length is one.
#'
#'   | `type` | Dimensions |
#'   |---|---|
#'   | `"response"`, `"raw"` | rows x (outputs) |
#'   | `"leaf"` | rows x rounds x (outputs) x (parallel trees) |
#'   | `"contrib"` | rows x (outputs) x features and intercept |
#'   | `"interaction"` | rows x (outputs) x features and intercept x features and intercept |
#' @examples
#' model <- histboost(
#'   mpg ~ wt + hp, mtcars, objective = "reg:quantileerror", quantile_alpha = c(0.1, 0.5, 0.9)
#' )
#' predict(model, mtcars[1:3, ])
#' predict(model, mtcars[1, ], type = "contrib")[1, , ]
#' @aliases predict.xgboost
#' @export
predict.histboost <- function(object, newdata, type = "response", base_margin = NULL, iteration_range = NULL,
                              validate_features = TRUE, ...) {
  if (missing(newdata)) fail_without_newdata()
  # What is written for any model goes on working.
  if (...length() > 0) {
    return(predict.histboost_booster(
      object, newdata,
      base_margin = base_margin, type = if (!missing(type)) type, iteration_range = iteration_range, ...
    ))
  }
  if (inherits(newdata, "xgb.DMatrix")) {
    fail("{.arg newdata} must be a table. An {.cls xgb.DMatrix} is not supported for a model from {.fn histboost}.")
  }
  predict_type(object, newdata, type, base_margin, iteration_range, validate_features = validate_features)
}

prediction_types <- c("response", "raw", "class", "leaf", "contrib", "interaction")

predict_type <- function(object, newdata, type, base_margin, range, ...) {
  type <- check_choice(if (is.character(type)) type[1] else type, "type", prediction_types)
  predict_with <- function(...) {
    predict.histboost_booster(object, newdata, base_margin = base_margin, iterationrange = range, ...)
  }
  switch(type,
    response = predict_with(...),
    raw = predict_with(outputmargin = TRUE, ...),
    class = likeliest_class(predict_with(...), object$state$response$levels),
    leaf = drop_single(predict_with(predleaf = TRUE, strict_shape = TRUE, ...), 3:4),
    contrib = predict_with(predcontrib = TRUE, ...),
    interaction = predict_with(predinteraction = TRUE, ...)
  )
}

likeliest_class <- function(chances, levels) {
  if (is.null(levels)) fail("{.code type = \"class\"} is only for a classification model from {.fn histboost}.")
  codes <- if (NCOL(chances) > 1) max.col(chances, ties.method = "first") else 1L + as.vector(chances >= 0.5)
  structure(codes, levels = levels, class = "factor")
}

# Drops those of some dimensions that have length one.
drop_single <- function(values, dimensions) {
  kept <- setdiff(seq_along(dim(values)), intersect(dimensions, which(dim(values) == 1)))
  array(values, dim(values)[kept], or_nothing(dimnames(values)[kept]))
}
