# A tour of the package in stages, which between them reach every native routine that runs without a GPU. Each is a
# function that always gives the same result, and writes only in `folder`.

make_stages <- function(rows, folder) {
  withr::local_seed(1)
  x <- mixed_frame(rows)[1:7]
  y <- target_for(x)
  numbers <- as.matrix(x[1:5])
  tour <- list(x = x, y = y, numbers = numbers, folder = folder, model = fit(x, y, max_depth = 8, seed = 1))
  c(matrix_stages(tour), training_stages(tour), prediction_stages(tour), file_stages(tour))
}

matrix_stages <- function(tour) {
  halves <- split(seq_along(tour$y), seq_along(tour$y) > length(tour$y) / 2)
  batches <- iterate(lapply(halves, function(rows) list(data = tour$x[rows, ], label = tour$y[rows])))
  binned <- xgb.QuantileDMatrix(tour$x)
  learn <- function(data) forest_of(fit_matrix(data, nthread = 2, nrounds = 1))
  list(
    binning = function() xgb.get.DMatrix.qcut(xgb.QuantileDMatrix(tour$x, nthread = 2)),
    batches = function() xgb.get.DMatrix.num.non.missing(xgb.QuantileDMatrix.from_iterator(batches, ref = binned)),
    binned_pages = function() learn(xgb.ExtMemQuantileDMatrix(batches, tour$folder, nthread = 2)),
    raw_pages = function() learn(xgb.ExtMemDMatrix(batches, tour$folder, nthread = 2)),
    slicing = function() xgb.get.DMatrix.data(binned[rev(seq_along(tour$y)), ])
  )
}

training_stages <- function(tour) {
  data <- xgb.DMatrix(tour$numbers, label = tour$y > 0, qid = seq_along(tour$y) %/% 9)
  evals <- list(own = data, other = xgb.DMatrix(tour$numbers[1:9, ], label = 1:9 %% 2))
  training <- function(..., objective = NULL, metric = NULL) {
    function() {
      model <- xgb.train(list(..., nthread = 2, seed = 1), data, 2, evals, objective, metric, verbose = 0)
      list(lasting_state(model), as.list(attr(model, "evaluation_log")))
    }
  }
  folds <- split(seq_along(tour$y), seq_along(tour$y) %% 2)
  list(
    trees = training(objective = "binary:logistic", max_depth = 10, eval_metric = "auc"),
    approx = training(objective = "binary:logistic", tree_method = "approx"),
    exact = training(tree_method = "exact", max_depth = 3),
    dart = training(booster = "dart", one_drop = TRUE, updater = "grow_quantile_histmaker,refresh,prune"),
    medians = training(objective = "reg:absoluteerror"),
    ranking = training(objective = "rank:ndcg", lambdarank_unbiased = TRUE),
    custom = training(objective = function(margins, data) list(grad = margins - tour$y, hess = margins^0)),
    custom_metric = training(metric = function(margins, data) list(metric = "mean", value = mean(margins))),
    linear = training(booster = "gblinear"),
    continuing = function() {
      params <- list(booster = "dart", rate_drop = 1, max_bin = 7, nthread = 2)
      forest_of(xgb.train(params, xgb.DMatrix(tour$x, label = tour$y), 1, xgb_model = tour$model))
    },
    folds = function() {
      whole <- xgb.DMatrix(tour$x, label = tour$y)
      xgb.cv(list(nthread = 2, seed = 1), whole, 2, folds = folds, prediction = TRUE, verbose = FALSE)$cv_predict
    },
    blending = function() {
      some <- utils::head(seq_along(tour$y), 3000)
      forest_of(autoboost(tour$x[some, ], tour$y[some], effort = "quick", folds = 2, nthreads = 2, eta = 0.5))
    }
  )
}

prediction_stages <- function(tour) {
  binned <- xgb.QuantileDMatrix(tour$x)
  # A copy, so that the trees are compiled again.
  predicting <- function(newdata, ...) function() predict(tour$model[1:3], newdata, ...)
  list(
    prediction = predicting(tour$x), from_bins = predicting(binned), leaves = predicting(tour$x, predleaf = TRUE),
    shap = predicting(utils::head(tour$x, 5000), predcontrib = TRUE),
    interactions = predicting(utils::head(tour$x, 1000), predinteraction = TRUE),
    few_rows = function() lapply(1:2, function(row) predict(tour$model, tour$x[row, ])),
    machine = function() histboost_info()
  )
}

file_stages <- function(tour) {
  path <- function(name) file.path(tour$folder, name)
  through_file <- function(name) {
    function() {
      xgb.save(tour$model, path(name))
      forest_of(xgb.load(path(name)))
    }
  }
  read <- function(name) xgb.get.DMatrix.data(xgb.DMatrix(path(name), silent = TRUE))
  writeLines(sprintf("%.3f 1:%.3f 4:1", tour$y, tour$x$smooth), path("rows.libsvm"))
  data.table::fwrite(round(as.data.frame(tour$numbers), 3), path("rows.csv"))
  list(
    ubjson = through_file("model.ubj"), json = through_file("model.json"),
    saved_matrix = function() xgb.DMatrix.save(xgb.QuantileDMatrix(tour$x), path("matrix")) && nrow(read("matrix")) > 0,
    libsvm = function() read("rows.libsvm"), csv = function() read("rows.csv")
  )
}
