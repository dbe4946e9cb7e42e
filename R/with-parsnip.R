#' histboost as an engine for parsnip
#'
#' `boost_tree() |> set_engine("histboost")` works in all of parsnip's modes once histboost is loaded. parsnip calls
#' this function to fit. Factors are split as they are, with no indicator columns; sparse matrices, sparse tibbles of
#' numbers and case weights work; and `multi_predict()` lets tune try many values of `trees` with one fit.
#'
#' | `boost_tree()` | [histboost()] | Default |
#' |---|---|---|
#' | `trees` | `nrounds` | 100 |
#' | `tree_depth` | `max_depth` | 6 |
#' | `learn_rate` | `learning_rate` | 0.3 |
#' | `min_n` | `min_child_weight` | 1 |
#' | `loss_reduction` | `min_split_loss` | 0 |
#' | `sample_size` | `subsample` | 1 |
#' | `mtry` | `colsample_bynode`, as a number of columns | all |
#' | `stop_iter` | `early_stopping_rounds` | none |
#'
#' `set_engine()` takes `counts`, `validation`, `event_level` and the other arguments of [histboost()]. Of those, dials
#' has ranges for `reg_lambda`, `reg_alpha` (or `lambda` and `alpha`), `scale_pos_weight` and `max_leaves`.
#'
#' `set_engine("autoboost")` fits by [autoboost()] instead. It takes that function's arguments, such as `effort`, and
#' none of `boost_tree()`'s, since it has nothing to tune. For it to read free text after a recipe, give `recipe()`
#' `strings_as_factors = FALSE`.
#'
#' Except in censored regression, parsnip's `fit()` with a formula drops the rows that have missing values. `fit_xy()`
#' and workflows keep them. An `offset()` in the formula means what it does to [glm()]: with two classes, it adds to the
#' log-odds of the second, whatever the `event_level`.
#'
#' @section Modes:
#' | Mode | Types of prediction |
#' |---|---|
#' | `"regression"` | `"numeric"`, `"pred_int"` |
#' | `"classification"` | `"class"`, `"prob"` |
#' | `"quantile regression"` | `"quantile"`, at the `quantile_levels` of `set_mode()` |
#' | `"censored regression"` | `"time"`, `"survival"`, `"linear_pred"` |
#'
#' tune 2.0 refuses the mode `"quantile regression"`, whatever the engine. [histboost_tune()] tunes
#' `objective = "reg:quantileerror"`.
#'
#' Prediction intervals are those of [predict()][predict.histboost], and rest on held-out rows. So with the engine
#' `"histboost"` they need `validation` or `stop_iter`, which also make survival curves more trustworthy.
#'
#' Censored regression fits an accelerated failure time model, or Cox's with `objective = "survival:cox"` in
#' `set_engine()`, whose formula can have `strata()` and `cluster()`. Cox's `"time"` is the area under the curve up to
#' the last event in training. A `"linear_pred"` rises with the time to the event, unless `increasing = FALSE`. A
#' smaller model needs a baseline of its own, so `multi_predict()` fits it afresh, and in this mode the engine
#' `"histboost"` keeps its training data for that. [xgb.save()] leaves the data out.
#'
#' @param x,y,weights The predictors, outcome and case weights, which parsnip supplies. For censored regression the
#'   first two are a formula and its data.
#' @param quantile_levels For quantile regression, those of `set_mode()`, which parsnip supplies.
#' @param ... Arguments for [histboost()] or [autoboost()]. By default `seed` is drawn from R's generator.
#' @param mtry The columns to draw for each split.
#' @param counts Whether `mtry` is a number of columns, or else a share of them.
#' @param early_stopping_rounds The rounds without improvement on the validation rows after which to stop.
#' @param validation The share of the rows to hold out and score. By default a tenth with `stop_iter`, or else none.
#' @param event_level Which of two classes is the event, `"first"` or `"second"`: the one that `scale_pos_weight`,
#'   monotone constraints and SHAP values refer to.
#' @return A model from [histboost()].
#' @seealso `vignette("tidymodels", package = "histboost")`
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' model <- parsnip::boost_tree("regression", trees = 20, mtry = 2) |>
#'   parsnip::set_engine("histboost", reg_lambda = 2) |>
#'   parsnip::fit(Sepal.Length ~ ., iris)
#' predict(model, iris[1:3, ])
#' parsnip::multi_predict(model, iris[1, ], trees = c(5, 20))$.pred
#' @export
histboost_parsnip <- function(x, y, weights = NULL, ..., mtry = NULL, counts = TRUE, early_stopping_rounds = NULL,
                              validation = NULL, event_level = "first", quantile_levels = NULL) {
  arguments <- with_quantile_levels(list(...), quantile_levels)
  offsets <- offset_columns(x)
  if (!is.null(mtry)) {
    if ("colsample_bynode" %in% names(arguments)) fail("Give only one of {.arg mtry} and {.arg colsample_bynode}.")
    width <- if (is_formula(x)) count_features(x, y) else ncol(x) - length(offsets)
    arguments$colsample_bynode <- share_of_columns(mtry, counts, width)
  }
  arguments$eval_set <- validation_set(validation, arguments[["eval_set"]], stops = !is.null(early_stopping_rounds))
  arguments$early_stopping_rounds <- early_stopping_rounds
  event_level <- check_choice(event_level, "event_level", c("first", "second"))
  if (is_formula(x)) return(fit_censored(x, y, weights, arguments))
  fit_for_framework(if (length(offsets) == 0) restore_sparse(x) else x, y, weights, arguments, event_level, offsets)
}

#' @rdname histboost_parsnip
#' @export
autoboost_parsnip <- function(x, y, weights = NULL, ..., event_level = "first", quantile_levels = NULL) {
  offsets <- offset_columns(x)
  event_level <- check_choice(event_level, "event_level", c("first", "second"))
  if (length(offsets) == 0) x <- restore_sparse(x)
  fit_for_framework(x, y, weights, with_quantile_levels(list(...), quantile_levels), event_level, offsets, "autoboost")
}

with_quantile_levels <- function(arguments, levels) {
  if (is.null(levels)) return(arguments)
  own <- list(objective = "reg:quantileerror", quantile_alpha = levels)
  for (name in intersect(names(own), names(arguments))) {
    if (!identical(arguments[[name]], own[[name]])) fail("In quantile regression, {.fn set_mode} sets {.arg {name}}.")
  }
  replace(arguments, names(own), own)
}

# As model.frame() names them.
offset_columns <- function(x) grep("^(stats::)?offset\\(.*\\)$", names(x), value = TRUE)

share_of_columns <- function(mtry, counts, width) {
  if (!check_flag(counts, "counts")) return(check_number(mtry, "mtry", above = 0, to = 1))
  min(check_number(mtry, "mtry", from = 1, whole = TRUE) / width, 1)
}

validation_set <- function(validation, eval_set, stops) {
  if (is.null(validation)) return(eval_set %||% if (stops) 0.1)
  if (!is.null(eval_set)) fail("Give only one of {.arg validation} and {.arg eval_set}.")
  if (check_number(validation, "validation", from = 0, to = 1) > 0) return(validation)
  if (stops) fail("{.arg stop_iter} needs rows to score, so {.arg validation} must be above 0.")
}

# parsnip hands a sparse matrix over as a data frame of sparse vectors, which reading in place would make dense.
restore_sparse <- function(x) {
  is_numbers <- is.data.frame(x) && all(vapply(x, is.numeric, NA))
  if (is_numbers && sparsevctrs::has_sparse_elements(x)) sparsevctrs::coerce_to_sparse_matrix(x) else x
}

# nolint start: object_name_linter. parsnip names the classes, which roxygen would leave unquoted.

# After a formula, parsnip would refuse any level or text that it has not seen. The model matches them by itself.
#' @rawNamespace S3method(predict,"_histboost")
predict._histboost <- function(object, new_data, ...) {
  if (!is.null(object$preproc[["terms"]])) {
    object$preproc["xlevels"] <- list(NULL)
    attr(object$preproc$terms, "dataClasses") <- NULL
  }
  parsnip::predict.model_fit(object, new_data, ...)
}

#' @rawNamespace S3method(predict,"_autoboost")
predict._autoboost <- predict._histboost

#' @rawNamespace S3method(parsnip::multi_predict,"_histboost")
multi_predict._histboost <- function(object, new_data, type = NULL, trees = NULL, ...) {
  is_censored <- object$spec$mode == "censored regression"
  if (!is_censored) refuse_dots(...)
  types <- parsnip_types[[object$spec$mode]]
  type <- check_choice(type %||% types[[1]], "type", types)
  if (inherits(object$fit, "autoboost")) fail("A model from {.fn autoboost} has no smaller models within it.")
  if (length(trees) == 0) trees <- object$fit$state$rounds
  trees <- sort(trees, na.last = TRUE)
  # Through parsnip's predict(), which prepares the data and names the columns.
  predict_with <- function(count) {
    if (is_censored) {
      object$fit <- with_fewer_trees(object$fit, count)
    } else {
      object$spec$method$pred[[type]]$args$iteration_range <- submodel_range(object$fit, count, "trees")
    }
    values <- predict(object, new_data, type = type, ...)
    tibble::tibble(trees = count, if (type == "survival") vctrs::list_unchop(values$.pred) else values)
  }
  all <- vctrs::vec_rbind(!!!lapply(unname(trees), predict_with))
  rows <- seq_len(nrow(new_data))
  row <- rep(rows, each = nrow(all) / length(trees) / max(rows, 1), times = length(trees))
  tibble::tibble(.pred = vctrs::vec_chop(all, indices = unname(split(seq_along(row), row))))
}

# nolint end

# For each mode, the types that a smaller model can predict too. The first is the default.
parsnip_types <- list(
  regression = "numeric", classification = c("class", "prob"), "quantile regression" = "quantile",
  "censored regression" = c("time", "survival", "linear_pred")
)

# The arguments of histboost() that those of boost_tree() stand for, apart from `mtry`.
parsnip_arguments <- c(
  tree_depth = "max_depth", trees = "nrounds", learn_rate = "learning_rate", min_n = "min_child_weight",
  loss_reduction = "min_split_loss", sample_size = "subsample", stop_iter = "early_stopping_rounds"
)

# The entries that tell parsnip of the engine in parsnip.R.

register_parsnip <- function() {
  for (engine in c("histboost", "autoboost")) {
    for (mode in names(parsnip_types)) register_parsnip_mode(mode, engine)
  }
  main <- function(name, fun = name, ..., original = parsnip_arguments[[name]]) {
    func <- list(pkg = "dials", fun = fun, ...)
    parsnip::set_model_arg("boost_tree", "histboost", name, original, func, has_submodel = name == "trees")
  }
  main("tree_depth")
  main("trees")
  main("learn_rate", range = c(-3, -0.5))
  main("mtry", original = "mtry")
  main("min_n")
  main("loss_reduction")
  main("sample_size", "sample_prop", range = c(0.5, 1))
  main("stop_iter")

  # tunable() finds ranges in the same table. set_engine() would drop an argument that is listed there as an original,
  # so these are listed under a name that no argument has.
  engine <- function(name, fun) main(name, fun, original = paste(name, "(engine)"))
  for (name in c("reg_lambda", "lambda")) engine(name, "penalty_L2")
  for (name in c("reg_alpha", "alpha")) engine(name, "penalty_L1")
  engine("scale_pos_weight", "scale_pos_weight")
  engine("max_leaves", "num_leaves")
}

register_parsnip_mode <- function(mode, engine) {
  parsnip::set_model_mode("boost_tree", mode)
  parsnip::set_model_engine("boost_tree", mode, engine)
  parsnip::set_dependency("boost_tree", engine, "histboost", mode)
  is_censored <- mode == "censored regression"
  parsnip::set_fit("boost_tree", mode, engine, drop_nulls(list(
    interface = if (is_censored) "formula" else "data.frame", protect = c("x", "y", "weights"),
    data = if (is_censored) c(formula = "x", data = "y", weights = "weights"),
    defaults = if (mode == "quantile regression") list(quantile_levels = quote(quantile_levels)) else list(),
    func = c(pkg = "histboost", fun = paste0(engine, "_parsnip"))
  )))
  parsnip::set_encoding("boost_tree", mode, engine, list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE, allow_sparse_x = TRUE
  ))
  prediction <- function(name, post = NULL, ..., fun = "predict") {
    args <- list(object = quote(object$fit), newdata = quote(new_data), ...)
    value <- list(pre = NULL, post = post, func = c(fun = fun), args = args)
    parsnip::set_pred("boost_tree", mode, engine, name, value)
  }
  prediction("raw")
  switch(mode,
    regression = {
      prediction("numeric")
      prediction("pred_int", parsnip_interval, interval = "prediction", level = quote(level))
    },
    classification = {
      prediction("class", type = "class")
      prediction("prob", parsnip_chances)
    },
    "quantile regression" = prediction("quantile", parsnip::matrix_to_quantile_pred),
    "censored regression" = register_censored_types(prediction)
  )
}

# predict() has warned of the cause, if it could give no interval.
parsnip_interval <- function(values, object) {
  if (!identical(colnames(values), c("fit", "lwr", "upr"))) {
    fail(
      "This model cannot predict {.code type = \"pred_int\"}.",
      i = "Intervals rest on held-out rows, as from {.code set_engine(\"histboost\", validation = 0.2)}."
    )
  }
  tibble::tibble(.pred_lower = unname(values[, "lwr"]), .pred_upper = unname(values[, "upr"]))
}

parsnip_chances <- function(chances, object) as.data.frame(class_chances(chances, object$fit, object$lvl))
