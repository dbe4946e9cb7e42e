# Times the calls that are neither a plain fit nor a plain prediction, and prints how many times faster histboost is
# than XGBoost, or for LightGBM's files than LightGBM. Each library has a process of its own, and 2 threads.
# Usage: Rscript calls.R [shape,shape,...] [call,call,...] [repeats]
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)

shape <- function(rows, columns, nrounds, ..., levels = NULL) {
  list(rows = rows, columns = columns, nrounds = nrounds, levels = levels, params = list(...))
}
shapes <- list(
  long = shape(1e4, 30, 1500),
  deep = shape(2e4, 30, 10, max_depth = 20),
  classes = shape(3e3, 20, 30, max_depth = 4, objective = "multi:softprob", num_class = 30),
  factors = shape(1e4, 6, 200, levels = c(12, 200)),
  columns = shape(200, 2e4, 20, max_depth = 3),
  small = shape(300, 8, 10, max_depth = 3)
)

make_table <- function(shape) {
  set.seed(1)
  x <- dense_features(shape$rows, shape$columns)
  colnames(x) <- paste0("c", seq_len(ncol(x)))
  y <- signal(x) + rnorm(nrow(x))
  for (count in shape$levels) {
    column <- skewed_factor(nrow(x), count)
    x <- `[[<-`(as.data.frame(x), paste0("f", count), value = column)
    y <- y + rnorm(count)[column]
  }
  if (!is.null(shape$params$num_class)) y <- as.numeric(cut(rank(y), shape$params$num_class)) - 1
  list(x = x, y = y)
}

# Each is evaluated among the names that prepare() makes, with the library attached.
calls <- alist(
  importance = xgb.importance(model),
  node_table = xgb.model.dt.tree(model),
  dump_text = xgb.dump(model, with_stats = TRUE),
  dump_json = xgb.dump(model, with_stats = TRUE, dump_format = "json"),
  dump_dot = xgb.dump(model, dump_format = "dot"),
  ubj = first_rows(xgb.load.raw(xgb.save.raw(model, "ubj"))),
  json = first_rows(xgb.load.raw(xgb.save.raw(model, "json"))),
  file = first_rows(through_file(model, xgb.save, xgb.load)),
  serialize = first_rows(unserialize(serialize(model, NULL))),
  slice = xgb.slice.Booster(model, 1, length(model) %/% 2),
  config = xgb.config(model),
  lightgbm = read_lightgbm(),
  hundred_rows = for (i in 1:20) predict(model, x[i + 0:99, ]),
  ranges = for (last in unique(ceiling(1:10 * length(model) / 10))) predict(model, x, iterationrange = c(1, last)),
  leaves = predict(model, x, predleaf = TRUE),
  leaf_features = if (is.matrix(x)) xgb.create.features(model, x[1:200, ]),
  matrix_file = through_file(whole, xgb.DMatrix.save, function(file) xgb.DMatrix(file, silent = TRUE)),
  matrix_slice = xgb.slice.DMatrix(whole, seq(1L, nrow(x), 2L)),
  matrix_data = xgb.get.DMatrix.data(whole),
  shap_plot = if (is.matrix(x)) xgb.plot.shap(x[1:200, ], model = model, top_n = 4),
  interactions = if (ncol(x) <= 100) predict(model, x[1:4, ], predinteraction = TRUE),
  tiny_fits = for (i in 1:30) xgboost(x[1:150, 1:5], y[1:150] + 0.5, nrounds = 20, max_depth = 3, nthreads = 2),
  tiny_trains = for (i in 1:30) train(20, data = dataset(1:150, 1:5)),
  watched = train(evals = list(first = dataset(1:150))),
  folds = xgb.cv(params, dataset(), nrounds, nfold = 4, verbose = FALSE),
  custom = xgb.train(list(nthread = 2), dataset(), nrounds, objective = squared_error),
  monotone = train(more = list(monotone_constraints = replace(integer(ncol(x)), 1:4, c(1, -1)))),
  exact = if (is.matrix(x)) train(more = list(tree_method = "exact")),
  approx = train(more = list(tree_method = "approx")),
  dart = train(more = list(booster = "dart", rate_drop = 0.1)),
  linear = if (is.matrix(x)) xgb.train(list(booster = "gblinear", nthread = 2), dataset(), nrounds)
)

prepare <- function(shape, table, library, lightgbm_file) {
  x <- table$x
  y <- table$y
  params <- c(shape$params, nthread = 2, learning_rate = 0.05)
  nrounds <- min(shape$nrounds, 60)
  dataset <- function(rows = seq_along(y), columns = seq_len(ncol(x))) {
    xgb.DMatrix(x[rows, columns], label = y[rows], nthread = 2)
  }
  train <- function(rounds = nrounds, more = NULL, data = dataset(), ...) {
    xgb.train(c(params, more), data, rounds, verbose = 0, ...)
  }
  read_lightgbm <- function() if (library == "histboost") xgb.load(lightgbm_file) else lightgbm::lgb.load(lightgbm_file)
  list(
    x = x, y = y, params = params, nrounds = nrounds, dataset = dataset, train = train, model = train(shape$nrounds),
    whole = dataset(), read_lightgbm = read_lightgbm, first_rows = function(model) predict(model, x[1:2, ]),
    squared_error = function(margins, data) list(grad = margins - y, hess = rep(1, length(y))),
    through_file = function(object, save, load, file = tempfile(fileext = ".ubj")) {
      on.exit(unlink(file))
      save(object, file)
      load(file)
    }
  )
}

write_lightgbm <- function(shape, table, file) {
  classes <- shape$params$num_class
  params <- list(num_threads = 2, verbose = -1, learning_rate = 0.05)
  if (!is.null(classes)) params <- c(params, objective = "multiclass", num_class = classes)
  codes <- if (!is.null(shape$levels)) shape$columns + seq_along(shape$levels)
  data <- lightgbm::lgb.Dataset(data.matrix(table$x), label = table$y, categorical_feature = codes)
  lightgbm::lgb.save(lightgbm::lgb.train(params, data, 2 * shape$nrounds), file)
  file
}

chosen <- calls[given_list(2, names(calls))]
repeats <- as.integer(given(3, 3))

# A call that does not suit a shape is NA.
time_call <- function(call, names) {
  if (identical(call[[1]], quote(`if`)) && !eval(call[[2]], names)) return(NA)
  min(replicate(repeats, seconds(suppressWarnings(eval(call, names, globalenv())))))
}

compare <- function(shape) {
  table <- make_table(shape)
  file <- tempfile(fileext = ".txt")
  if ("lightgbm" %in% names(chosen)) in_child(write_lightgbm(shape, table, file))
  times <- lapply(c(histboost = "histboost", peer = "xgboost"), function(name) {
    in_child({
      suppressMessages(library(name, character.only = TRUE))
      grDevices::pdf(NULL)
      vapply(chosen, time_call, 0, prepare(shape, table, name, file))
    })
  })
  cbind(ms = 1000 * times$histboost, peer_ms = 1000 * times$peer, ratio = times$peer / times$histboost)
}

for (name in given_list(1, "long")) {
  result <- compare(shapes[[name]])
  cat("\n", name, "\n", sep = "")
  print(round(result, 2))
  cat(sprintf("mean=%.2f slowest=%.2f\n", geometric_means(result)[["ratio"]], min(result[, "ratio"], na.rm = TRUE)))
}
