# An iterator over a list of lists of xgb.DataBatch()'s arguments, or over a function of the pass that returns one.
iterate <- function(batches) {
  xgb.DataIter(
    rlang::env(done = 0, passes = 0, resets = 0),
    f_reset = function(env) {
      env$done <- 0
      env$resets <- env$resets + 1
    },
    f_next = function(env) {
      if (env$done == 0) env$passes <- env$passes + 1
      all <- if (is.function(batches)) batches(env$passes) else batches
      if (env$done == length(all)) return(NULL)
      env$done <- env$done + 1
      do.call(xgb.DataBatch, all[[env$done]])
    }
  )
}

# Cuts rows into batches of uneven sizes, one of them empty, each in a form of its own.
uneven_batches <- function(x, ..., feature_types = NULL) {
  ends <- sort(c(0, sample.int(nrow(x), 4, replace = TRUE), nrow(x), nrow(x)))
  lapply(seq_along(ends[-1]), function(i) {
    rows <- ends[[i]] + seq_len(ends[[i + 1]] - ends[[i]])
    columns <- if (ends[[i]] == 0 || is.null(colnames(x))) seq_len(ncol(x)) else sample.int(ncol(x))
    part <- x[rows, columns, drop = FALSE]
    part <- if (is.data.frame(x)) droplevels(part) else in_any_container(part)
    c(list(data = part, feature_types = feature_types[columns]), lapply(list(...), take_rows, rows))
  })
}

in_any_container <- function(x) {
  by_column <- function() methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")
  loadNamespace("Matrix")
  switch(sample.int(3, 1), x, by_column(), methods::as(by_column(), "RsparseMatrix"))
}

# A random table with its labels and parameters. The seed picks the shape, sparsity, bins and number of targets.
random_problem <- function(seed) {
  withr::local_seed(seed)
  rows <- c(40, 3000, 66000, 140000)[[seed %% 4 + 1]]
  is_frame <- seed %% 3 != 0
  x <- if (is_frame) droplevels(mixed_frame(rows)) else mostly_zero_matrix(min(rows, 66000))
  if (is_frame) x[] <- lapply(x, function(v) if (is.factor(v)) text_to_factor(as.character(v)) else v)
  label <- drop(replicate(sample.int(2, 1), target_for(x)))
  weight <- if (runif(1) < 0.5) runif(nrow(x))
  types <- if (!is_frame) mostly_zero_types
  max_bin <- sample(c(2, 17, 256, 1000), 1)
  missing <- sample(c(NA, 0), 1)
  list(
    whole = xgb.DMatrix(x, label = label, weight = weight, feature_types = types, missing = missing),
    iterator = iterate(uneven_batches(x, label = label, weight = weight, feature_types = types)),
    params = list(max_bin = max_bin, subsample = 0.8, colsample_bynode = 0.8, max_depth = 5, seed = seed),
    max_bin = max_bin, missing = missing
  )
}

# The same rows by every other way in.
matrices_of <- function(problem) {
  bin <- function(make, ...) make(problem$iterator, missing = problem$missing, max_bin = problem$max_bin, ...)
  list(
    batches = bin(xgb.QuantileDMatrix.from_iterator), binned_pages = bin(xgb.ExtMemQuantileDMatrix),
    host_pages = bin(xgb.ExtMemQuantileDMatrix, on_host = TRUE),
    raw_pages = xgb.ExtMemDMatrix(problem$iterator, missing = problem$missing)
  )
}

# All of a model that is learnt, with its scores and predictions on the matrix and on another like it.
learn_from <- function(data, params, ..., other = data) {
  model <- xgb.train(c(params, ...), data, 2, evals = list(other = other), verbose = 0)
  list(
    model = mget(c("schema", "start", "forest"), model$state), log = as.list(attr(model, "evaluation_log")),
    predictions = predict(model, data)
  )
}
