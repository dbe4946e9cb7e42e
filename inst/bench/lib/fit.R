# Each fit returns the model's predict function. All grow trees to the same depth with about 256 bins.

# For whichever of histboost and xgboost is attached.
fit_xgb <- function(x, y, params, nrounds, threads, device = "cpu") {
  data <- if (inherits(x, "sparseMatrix")) xgb.DMatrix else xgb.QuantileDMatrix
  model <- xgb.train(c(params, nthread = threads, device = device), data(x, label = y, nthread = threads), nrounds,
                     verbose = 0)
  function(rows, shap = FALSE) if (shap) predict(model, rows, predcontrib = TRUE) else predict(model, rows)
}

fit_lightgbm <- function(x, y, params, nrounds, threads, ...) {
  plain <- function(rows) if (is.data.frame(rows)) data.matrix(rows) else rows
  p <- modifyList(list(num_class = 1, max_leaves = 2^params$max_depth, subsample = 1, colsample_bytree = 1), params)
  objective <- c("binary:logistic" = "binary", "reg:squarederror" = "regression", "multi:softprob" = "multiclass")
  params <- list(objective = objective[[p$objective]], num_class = p$num_class, max_depth = p$max_depth,
                 num_leaves = p$max_leaves, learning_rate = p$learning_rate, min_data_in_leaf = 1,
                 min_sum_hessian_in_leaf = 1, lambda_l2 = 1, bagging_fraction = p$subsample, bagging_freq = 1,
                 feature_fraction = p$colsample_bytree, num_threads = threads, verbose = -1)
  factors <- if (is.data.frame(x)) unname(which(vapply(x, is.factor, NA)))
  data <- lightgbm::lgb.Dataset(plain(x), label = y, categorical_feature = factors)
  model <- lightgbm::lgb.train(params, data, nrounds, verbose = -1)
  function(rows, shap = FALSE) {
    predict(model, plain(rows), type = if (shap) "contrib" else "response", params = list(num_threads = threads))
  }
}

# Symmetric trees are another kind of model: a reference point, not a like-for-like rival.
fit_catboost <- function(x, y, params, nrounds, threads, ...) {
  pool <- function(rows, ...) {
    if (is.data.frame(rows)) rows[] <- lapply(rows, function(v) if (is.factor(v)) v else as.numeric(v))
    catboost::catboost.load_pool(rows, ..., thread_count = threads)
  }
  kind <- match(params$objective, c("binary:logistic", "reg:squarederror", "multi:softprob"))
  model <- catboost::catboost.train(pool(x, label = y), params = list(
    loss_function = c("Logloss", "RMSE", "MultiClass")[kind], iterations = nrounds, depth = params$max_depth,
    learning_rate = params$learning_rate, thread_count = threads, logging_level = "Silent", allow_writing_files = FALSE
  ))
  function(rows, shap = FALSE) {
    if (shap) return(catboost::catboost.get_feature_importance(model, pool(rows), "ShapValues", thread_count = threads))
    type <- if (kind == 2) "RawFormulaVal" else "Probability"
    catboost::catboost.predict(model, pool(rows), prediction_type = type, thread_count = threads)
  }
}
