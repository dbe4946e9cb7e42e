#' Keep the held-out predictions of a cross-validation
#'
#' `prediction = TRUE` adds this callback. After early stopping, the predictions are those of the best round.
#'
#' @param save_models Whether to keep the folds' models too.
#' @param outputmargin Whether to keep margins, as [predict()] gives them with this argument.
#' @return A callback for [xgb.cv()] only. It leaves `cv_predict`, a list of `pred` and perhaps `models`. `pred` is a
#'   matrix with a row for each row of the data. A row that no fold tests has `NA`, and one that several test has the
#'   prediction of the last.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' keep <- xgb.cb.cv.predict(save_models = TRUE)
#' cv <- xgb.cv(list(), data, 10, nfold = 4, verbose = FALSE, callbacks = list(keep))
#' plot(mtcars$mpg, cv$cv_predict$pred)
#' cv$cv_predict$models[[1]]
#' @export
xgb.cb.cv.predict <- function(save_models = FALSE, outputmargin = FALSE) {
  settings <- list(
    save_models = check_flag(save_models, "save_models"), outputmargin = check_flag(outputmargin, "outputmargin")
  )
  new_callback("cv_predict", settings, finish = function(env, model, data, ...) {
    pred <- NULL
    for (fold in model) {
      # All the rows are predicted where they lie, which costs less than the fold's training did, and copies none.
      values <- predict(fold$bst, data, outputmargin = env$outputmargin, strict_shape = TRUE)
      pred <- pred %||% array(NA_real_, dim(values))
      pred[fold$index, ] <- values[fold$index, ]
    }
    c(list(pred = pred), if (env$save_models) list(models = boosters_of(model)))
  })
}
