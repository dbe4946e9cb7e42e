# Each fit takes a training_task() and returns the model's predict function. All grow trees of the same size with about
# 256 bins, and cross-validate on the same folds.

# LightGBM fits one target at a time, and is over ten times slower than XGBoost on `sparse`. CatBoost's R package takes
# no sparse matrix.
sits_out <- list(lightgbm = c("sparse", "targets"), catboost = "sparse")

entrants <- function(libraries, workload) Filter(function(library) !workload %in% sits_out[[library]], libraries)

folds_of <- function(task) unname(split(seq_len(nrow(task$x)), seq_len(nrow(task$x)) %% task$nfold))

# For whichever of histboost and xgboost is attached.
fit_xgb <- function(task, threads, device = "cpu") {
  # Several metrics are given by repeating the name.
  metrics <- as.list(task$params$eval_metric)
  params <- c(modifyList(task$params, list(eval_metric = NULL)), setNames(metrics, rep("eval_metric", length(metrics))),
              nthread = threads, device = device)
  # XGBoost cannot cross-validate a quantised matrix.
  quantise <- is.null(task$nfold) && !inherits(task$x, "sparseMatrix")
  as_data <- function(part, ...) {
    (if (quantise) xgb.QuantileDMatrix else xgb.DMatrix)(part$x, label = part$y, qid = part$qid, nthread = threads, ...)
  }
  data <- as_data(task)
  evals <- if (is.null(task$held_out)) list() else list(train = data, test = as_data(task$held_out, ref = data))
  if (!is.null(task$nfold)) xgb.cv(params, data, task$nrounds, folds = folds_of(task), verbose = FALSE)
  model <- xgb.train(params, data, task$nrounds, evals, verbose = 0)
  function(rows, shap = FALSE) if (shap) predict(model, rows, predcontrib = TRUE) else predict(model, rows)
}

lightgbm_params <- function(params, threads) {
  p <- modifyList(list(num_class = 1, max_leaves = 2^params$max_depth, subsample = 1, colsample_bytree = 1), params)
  objective <- c("binary:logistic" = "binary", "reg:squarederror" = "regression", "multi:softprob" = "multiclass",
                 "rank:ndcg" = "lambdarank")
  metric <- unname(c(logloss = "binary_logloss", auc = "auc")[p$eval_metric])
  c(list(objective = objective[[p$objective]], num_class = p$num_class, max_depth = p$max_depth,
         num_leaves = p$max_leaves, learning_rate = p$learning_rate, min_data_in_leaf = 1,
         min_sum_hessian_in_leaf = 1, lambda_l2 = 1, bagging_fraction = p$subsample, bagging_freq = 1,
         feature_fraction = p$colsample_bytree, num_threads = threads, verbose = -1),
    if (length(metric) > 0) list(metric = as.list(metric)))
}

fit_lightgbm <- function(task, threads, ...) {
  plain <- function(rows) if (is.data.frame(rows)) data.matrix(rows) else rows
  params <- lightgbm_params(task$params, threads)
  as_data <- function(part, ...) {
    factors <- if (is.data.frame(part$x)) unname(which(vapply(part$x, is.factor, NA)))
    lightgbm::lgb.Dataset(plain(part$x), label = part$y, categorical_feature = factors,
                          group = if (!is.null(part$qid)) rle(part$qid)$lengths, ...)
  }
  data <- as_data(task)
  valids <- if (is.null(task$held_out)) list() else list(train = data, test = as_data(task$held_out, reference = data))
  if (!is.null(task$nfold)) lightgbm::lgb.cv(params, data, task$nrounds, folds = folds_of(task), verbose = -1)
  model <- lightgbm::lgb.train(params, data, task$nrounds, valids, verbose = -1)
  lightgbm::lgb.configure_fast_predict(model, params = list(num_threads = threads)) # its quick way for one row
  function(rows, shap = FALSE) {
    predict(model, plain(rows), type = if (shap) "contrib" else "response", params = list(num_threads = threads))
  }
}

catboost_params <- function(task, threads) {
  p <- task$params
  objective <- c("binary:logistic" = "Logloss", "reg:squarederror" = "RMSE", "multi:softprob" = "MultiClass",
                 "rank:ndcg" = "LambdaMart")
  c(list(loss_function = if (is.matrix(task$y)) "MultiRMSE" else objective[[p$objective]], iterations = task$nrounds,
         learning_rate = p$learning_rate, thread_count = threads, logging_level = "Silent",
         allow_writing_files = FALSE),
    list(depth = if (p$max_depth > 0) p$max_depth else 16),
    if (!is.null(p$max_leaves)) list(grow_policy = "Lossguide", max_leaves = p$max_leaves),
    if (samples_at_random(task)) list(bootstrap_type = "Bernoulli", subsample = p$subsample, rsm = p$colsample_bytree),
    if (!is.null(task$held_out)) list(custom_loss = "AUC:hints=skip_train~false", use_best_model = FALSE))
}

# Symmetric trees are another kind of model: a reference point, not a like-for-like rival. It draws its own folds.
fit_catboost <- function(task, threads, ...) {
  pool <- function(rows, ...) {
    if (is.data.frame(rows)) rows[] <- lapply(rows, function(v) if (is.factor(v)) v else as.numeric(v))
    catboost::catboost.load_pool(rows, ..., thread_count = threads)
  }
  params <- catboost_params(task, threads)
  data <- pool(task$x, label = task$y, group_id = task$qid)
  if (!is.null(task$nfold)) catboost::catboost.cv(data, params, fold_count = task$nfold)
  test <- if (!is.null(task$held_out)) pool(task$held_out$x, label = task$held_out$y)
  model <- catboost::catboost.train(data, test, params)
  type <- if (params$loss_function %in% c("Logloss", "MultiClass")) "Probability" else "RawFormulaVal"
  function(rows, shap = FALSE) {
    if (shap) return(catboost::catboost.get_feature_importance(model, pool(rows), "ShapValues", thread_count = threads))
    catboost::catboost.predict(model, pool(rows), prediction_type = type, thread_count = threads)
  }
}
