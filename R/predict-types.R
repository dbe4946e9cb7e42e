#' Predict with a model from histboost()
#'
#' Columns are matched to the training data by name and levels by label, as [predict.xgb.Booster()] describes. A
#' formula's transformations and offsets are computed from `newdata`.
#'
#' As in [glm()][stats::glm], a row whose offset is `NA` is predicted as `NA`. An infinite offset gives the limit, so a
#' row with no exposure has an expected count of 0. Leaves and the features' SHAP values do not depend on the offset,
#' which is part of the intercept's column.
#'
#' @param object A model from [histboost()].
#' @param newdata A data frame, a matrix, a sparse matrix or vector, or an iterator from [xgb.DataIter()].
#' @param type What to predict:
#'   - `"response"`: values on the scale of the response. For two classes, the probability of the second. The quantiles
#'     of each row are sorted, so that they never cross.
#'   - `"raw"`, or `"link"` as for [glm()][stats::glm]: the margins, such as log-odds. `"lp"`, and for a Cox
#'     model `"risk"`, are the survival package's names for the margins and their exponentials. They are not centred.
#'   - `"class"`: the likeliest class, or the one that `threshold` picks, as a factor. It is ordered if the response
#'     was.
#'   - `"prob"`: a column for each class, with its probability.
#'   - `"survival"`: for a `Surv` response, the chance of no event up to each of `times`.
#'   - `"parameters"`, `"quantile"`: for a `dist:` objective, whose `"response"` is the mean, both parameters of each
#'     row's distribution, or its quantiles at `p`.
#'   - `"leaf"`: the number of the leaf that each row reaches in each tree.
#'   - `"contrib"`, `"interaction"`: SHAP values and SHAP interaction values, which add up to the margins. Those of
#'     quantiles are sorted as `"response"` is, and so add up to that.
#'   - `"terms"`: for an [additive model][additive_models], the effect of each term, as for [glm()][stats::glm].
#' @param base_margin The margins to start from in place of the model's own. They are added to a formula's offset.
#' @param iteration_range The first and last rounds to use, counted from 1, or `"all"`. By default all of them, or after
#'   early stopping those up to the best.
#' @param validate_features Columns are matched and checked whatever this is.
#' @param ... Arguments of [predict.xgb.Booster()], such as `missing` and `approxcontrib`.
#' @param interval `"prediction"` for the columns `fit`, `lwr` and `upr`, of which the last two should hold a new row's
#'   response with the chance `level`.
#' @param level That chance.
#' @param times For `type = "survival"`.
#' @param id For `type = "survival"` from a model of `Surv(start, stop, event)`, each row's subject, which is looked for
#'   in `newdata` first. The result then has one curve for each subject, which follows its covariates from period to
#'   period. Without it, each row is a subject whose covariates never change.
#' @param threshold For `type = "class"`. Of two classes, the second is chosen where its chance is above this, or the
#'   first if the threshold is named for it. With one for each class, in order or by name, the class is chosen whose
#'   chance is the largest multiple of its threshold.
#' @param p For `type = "quantile"`, the chances. By default they are 0.1, 0.5 and 0.9.
#' @section Intervals:
#' They need a model of one number from [autoboost()], or from [histboost()] with an `eval_set` or with no `nrounds`.
#' Any other gives plain predictions, with a warning. A small second model learns from up to 6,000 held-out rows how
#' large the errors are in each region, and the interval is the quantiles of the errors over those sizes. So it is wider
#' where the data are noisier, and lopsided if the errors are.
#'
#' Errors of counts and costs are measured against a negative binomial or a gamma distribution, with a chance of zero
#' that follows the prediction. So an interval starts at zero wherever that is likely. For whole numbers it covers more
#' than `level`, since it cannot hold part of one.
#'
#' A model of a distribution needs no second model. Its interval lies between two of its own quantiles, whose levels are
#' moved until the held-out rows are covered. With no held-out rows they are not moved.
#'
#' Uneven weights make the held-out rows tell as little as fewer would, and the interval allows for that. No row counts
#' for more than the root of their number times their mean weight, so that a few rows cannot decide it.
#'
#' This assumes that new rows are drawn as the held-out ones were, in proportion to their weights. It fails if the data
#' drift, or if new rows come from new groups and the held-out ones did not: choose `folds` or `eval_set` to match. The
#' coverage is an average over rows, and only roughly holds for each region. It is a little low if the same rows chose
#' the round. From [autoboost()] it is a little high where there is little noise, since a held-out row is predicted by
#' models that had fewer rows to learn from.
#'
#' @section Survival curves:
#' A Cox model has a baseline hazard for each of any `strata()`, which is flat after its last event. All the rows give
#' the events, and with equal risks the curve is Kaplan and Meier's, however many times are tied. The risks come from
#' held-out predictions. With an `eval_set`, the margins are first multiplied by the factor that suits its rows best, so
#' the curves of a model that has overfitted differ less than its hazard ratios say.
#'
#' With `id`, `newdata` needs the columns of the starts and stops, or is `list(x = , y = )`. A subject's curve is 1
#' until its first start, level in any gap between its periods, and `NA` after its last stop.
#'
#' An AFT model has the shift and scale of its noise, and the factor for its margins, that are likeliest for the
#' held-out rows. For right-censored times, time is then stretched so that the curves follow the events of all the rows,
#' even if the noise is not of the assumed kind. So a curve's median can differ from `type = "response"`. A model that
#' was given its `aft_loss_distribution_scale` has only the shift and scale.
#'
#' From [histboost()] with `nrounds` and no `eval_set`, both kinds of curve rest on the training rows, which makes
#' them too sure of themselves if the trees have overfitted.
#' @return A factor for `"class"`, and otherwise numbers with the dimensions below. An output is a class, a target or a
#'   quantile, and is named for it. Those in brackets are left out if their length is one.
#'
#'   | `type` | Dimensions |
#'   |---|---|
#'   | `"response"`, `"raw"` | rows x (outputs) |
#'   | `"prob"`, `"survival"` | rows x classes, or rows x times |
#'   | `"parameters"`, `"quantile"` | rows x 2, or rows x (`p`) |
#'   | `"leaf"` | rows x rounds x (outputs) x (parallel trees) |
#'   | `"contrib"` | rows x (outputs) x features and intercept |
#'   | `"terms"` | rows x (outputs) x terms |
#'   | `"interaction"` | rows x (outputs) x features and intercept x features and intercept |
#' @references
#' Papadopoulos, Proedrou, Vovk and Gammerman (2002). Inductive confidence machines for regression. *ECML*. These are
#' the intervals.
#'
#' Dunn and Smyth (1996). Randomized quantile residuals. *Journal of Computational and Graphical Statistics* 5. This is
#' how errors of counts and costs are measured.
#'
#' Prentice and Gloeckler (1978). Regression analysis of grouped survival data. *Biometrics* 34. This is the likelihood
#' for coarse times.
#' @examples
#' model <- histboost(
#'   mpg ~ wt + hp, mtcars, objective = "reg:quantileerror", quantile_alpha = c(0.1, 0.5, 0.9)
#' )
#' predict(model, mtcars[1:3, ])
#' predict(model, mtcars[1, ], type = "contrib")[1, , ]
#' @aliases predict.xgboost
#' @export
predict.histboost <- function(object, newdata, type = "response", base_margin = NULL, iteration_range = NULL,
                              validate_features = TRUE, ..., interval = "none", level = 0.9, times = NULL,
                              id = NULL, threshold = NULL, p = NULL) {
  if (missing(newdata)) fail_without_newdata()
  # What is written for any model goes on working.
  if (inherits(newdata, "xgb.DMatrix") && ...length() == 0 && missing(interval) && !identical(type, "survival")) {
    fail("{.arg newdata} must be a table. An {.cls xgb.DMatrix} is not supported for a model from {.fn histboost}.")
  }
  predict.histboost_booster(
    object, newdata, ..., validate_features = validate_features, base_margin = base_margin, type = type,
    iteration_range = iteration_range, interval = interval, level = level, times = times, id = {{ id }},
    threshold = threshold, p = p
  )
}

prediction_types <- c(
  "response", "raw", "class", "prob", "leaf", "contrib", "interaction", "terms", "survival", "parameters", "quantile"
)

# One of those, for any of its names.
check_type <- function(type, state) {
  if (is.null(type) || identical(type, "response")) return("response")
  if (rlang::is_string(type, c("link", "lp"))) return("raw")
  if (identical(type, "risk") && is_cox(state$params$objective)) return("response")
  check_choice(if (is.character(type)) type[1] else type, "type", prediction_types)
}

likeliest_class <- function(chances, response, threshold = NULL) {
  levels <- response$levels
  if (is.null(levels)) fail("{.code type = \"class\"} is only for a classification model from {.fn histboost}.")
  codes <- if (NCOL(chances) > 1) max.col(chances, ties.method = "first") else 1L + as.vector(chances >= 0.5)
  if (!is.null(threshold)) codes <- classes_by_threshold(chances, response, threshold)
  structure(codes, levels = levels, class = c(if (isTRUE(response$is_ordered)) "ordered", "factor"))
}

# A matrix with a column for each class, named by its label.
by_class <- function(chances, state) {
  levels <- state$response$levels %||% fail("{.code type = \"prob\"} is only for a model of classes.")
  `colnames<-`(if (is.null(dim(chances))) cbind(1 - chances, chances) else chances, levels)
}

# Drops those of some dimensions that have length one.
drop_single <- function(values, dimensions) {
  kept <- setdiff(seq_along(dim(values)), intersect(dimensions, which(dim(values) == 1)))
  array(values, dim(values)[kept], or_nothing(dimnames(values)[kept]))
}
