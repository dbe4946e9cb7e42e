# Work that ranks share. Each function also runs in one process, where its share is everything, for the model to expect.

# This rank's stretch of `count` things. Shares are uneven, that of the `idle` rank is empty, and all start on a `step`.
own_stretch <- function(count, idle = -1, step = 1) {
  sizes <- c(3, 1, 5, 2)[seq_len(mpi_size())] * (mpi_size() == 1 | seq_len(mpi_size()) - 1 != idle)
  ends <- c(0, round(cumsum(sizes) / sum(sizes) * (count %/% step)) * step)
  ends[ends == max(ends)] <- count
  ends[[mpi_rank() + 1]] + seq_len(ends[[mpi_rank() + 2]] - ends[[mpi_rank() + 1]])
}

# Each share has only the levels that it uses.
own_rows <- function(x, info, idle = -1) {
  rows <- own_stretch(nrow(x), idle, step = 13)
  part <- x[rows, , drop = FALSE]
  c(list(data = if (is.data.frame(x)) droplevels(part) else part), lapply(drop_nulls(info), take_rows, rows))
}

own_columns <- function(x, info, types = NULL) {
  own <- if (ncol(x) == mpi_size()) mpi_rank() + 1 else own_stretch(ncol(x))
  info$feature_weights <- info$feature_weights[own]
  rlang::exec(xgb.DMatrix, x[, own, drop = FALSE], !!!info, feature_types = types[own], data_split_mode = "col")
}

learnt <- function(model) {
  fields <- mget(c("schema", "start", "forest", "position_bias", "from_sparse"), model$state, ifnotfound = list(NULL))
  c(fields, list(log = as.list(attr(model, "evaluation_log"))))
}

shared_table <- function(rows = 1300) {
  set.seed(1)
  x <- mixed_frame(rows)
  x[] <- lapply(x, function(column) if (is.factor(column)) text_to_factor(as.character(column)) else column)
  list(x = x, y = target_for(x))
}

rank_cases <- function() {
  c(same_bits_cases[setdiff(names(same_bits_cases), c("refreshed", "cox"))], list(
    pooled_metrics = list(objective = "binary:logistic", eval_metric = c("aucpr", "ams@0.15", "ndcg@5", "cox-nloglik")),
    class_areas = list(objective = "multi:softprob", num_class = 3, eval_metric = "auc", weighted = TRUE, nrounds = 1),
    pruned = list(updater = "grow_quantile_histmaker,prune", gamma = 30, max_depth = 3)
  ))
}

# One case, split both ways. Which rank has no rows goes round with the case's `number`.
run_shared_case <- function(case, number, table, ...) {
  info <- case_info(case, table$y)
  if (!is.null(info$qid)) info$qid <- (seq_along(table$y) - 1) %/% 13
  params <- case_params(case, vapply(table$x, is.factor, NA, USE.NAMES = FALSE), ...)
  train <- function(data, other) {
    learnt(xgb.train(params, data, case$nrounds %||% 2, list(own = data, other = other), verbose = 0))
  }
  share <- own_rows(table$x, info, idle = number %% 5)
  data <- do.call(xgb.DMatrix, share)
  # Target statistics need values, and every column.
  if (isTRUE(case$target_statistics)) return(list(by_rows = train(data, data), by_columns = train(data, data)))
  if (number %% 2 == 1) data <- do.call(xgb.QuantileDMatrix, c(share, list(max_bin = case$max_bin)))
  list(
    by_rows = train(data, do.call(xgb.DMatrix, own_rows(table$x, info, idle = (number + 1) %% 5))),
    by_columns = train(own_columns(table$x, info), own_columns(table$x, info))
  )
}

run_shared_cases <- function(names = NULL, ...) {
  table <- shared_table()
  cases <- rank_cases()
  run <- function(name) with_mpi(run_shared_case(cases[[name]], match(name, names(cases)), table, ...))
  lapply(rlang::set_names(names %||% names(cases)), run)
}

sampled <- list(seed = 3, subsample = 0.7, colsample_bytree = 0.8, max_depth = 4)

# Functions of the parameters that name a device.
shared_scenes <- list(
  # Enough rows for several pages, for sums too large to pack, and for the cuts to come from a sample.
  tall = function(on) {
    set.seed(2)
    x <- cbind(rnorm(3e5), round(rexp(3e5), 1) * (runif(3e5) < 0.5), 1:3, 1:5)
    info <- list(label = sin(x[, 1]) * x[, 2] + x[, 4] / 9)
    sets <- list(do.call(xgb.QuantileDMatrix, own_rows(x, info)), own_columns(x, info))
    lapply(sets, function(data) learnt(xgb.train(c(on, sampled[-3]), data, 1)))
  },
  # With so many columns in all, the sample for the cuts is smaller than one rank's columns alone would make it.
  wide = function(on) {
    set.seed(3)
    x <- Matrix::sparseMatrix(c(1:9000, 1:4000), c(rep(1, 9000), 1:4000), x = rnorm(13000), dims = c(9000, 4000))
    learnt(xgb.train(c(on, max_depth = 2), own_columns(x, list(label = sin(x[, 1]))), 1))
  },
  sparse = function(on) {
    set.seed(4)
    x <- mostly_zero_matrix(1300)
    info <- list(label = target_for(x))
    x <- methods::as(Matrix::Matrix(x, sparse = TRUE), "generalMatrix")
    weighed <- list(feature_weights = 1:100)
    by_rows <- do.call(xgb.DMatrix, c(own_rows(x, info, idle = 0), weighed, list(feature_types = mostly_zero_types)))
    by_columns <- own_columns(x, c(info, weighed), mostly_zero_types)
    lapply(list(by_rows, by_columns), function(data) learnt(xgb.train(c(on, sampled), data, 2)))
  },
  pages = function(on) {
    table <- shared_table()
    table$x$dozen[1:1000] <- NA # so that on most ranks it has no kind
    table$x$dozen <- droplevels(table$x$dozen)
    share <- own_rows(table$x, list(label = table$y), idle = 1)
    if (all(is.na(share$data$dozen))) share$data$dozen <- rep(NA, nrow(share$data))
    batches <- function() iterate(if (nrow(share$data) > 0) uneven_batches(share$data, label = share$label))
    lapply(list(xgb.QuantileDMatrix.from_iterator, xgb.ExtMemQuantileDMatrix, xgb.ExtMemDMatrix), function(make) {
      data <- make(batches())
      other <- xgb.QuantileDMatrix.from_iterator(batches(), ref = data)
      learnt(xgb.train(c(on, sampled), data, 2, list(other = other), verbose = 0))
    })
  },
  approx = function(on) {
    table <- shared_table()
    data <- do.call(xgb.DMatrix, own_rows(table$x, list(label = table$y > 0), idle = 1))
    learnt(xgb.train(c(on, objective = "binary:logistic", tree_method = "approx", max_bin = 16), data, 3))
  },
  custom = function(on) {
    table <- shared_table()
    info <- list(label = table$y, base_margin = cos(table$y))
    slope <- function(margins, data) list(grad = tanh(margins - getinfo(data, "label")), hess = 1 + 0 * margins)
    sets <- list(do.call(xgb.DMatrix, own_rows(table$x, info, idle = 0)), own_columns(table$x, info))
    lapply(sets, function(data) learnt(xgb.train(on, data, 2, objective = slope)))
  },
  continued = function(on) {
    table <- shared_table()
    info <- list(label = table$y)
    lapply(list(do.call(xgb.DMatrix, own_rows(table$x, info, idle = 1)), own_columns(table$x, info)), function(data) {
      saved <- xgb.save.raw(xgb.train(c(on, sampled), data, 2))
      learnt(xgb.train(on, data, 2, list(own = data), xgb_model = saved, verbose = 0))
    })
  },
  stopped_early = function(on) {
    table <- shared_table()
    make <- function(label) do.call(xgb.DMatrix, own_rows(table$x, list(label = label)))
    learnt(xgb.train(on, make(table$y), 50, list(other = make(rev(table$y))), early_stopping_rounds = 2, verbose = 0))
  },
  drawn_seed = function(on) {
    table <- shared_table()
    data <- do.call(xgb.DMatrix, own_rows(table$x, list(label = table$y)))
    set.seed(mpi_rank())
    learnt(xgb.train(c(on, sampled[-1]), data, 1))
  },
  front_door = function(on) {
    table <- shared_table()
    share <- own_rows(table$x, list(y = factor(table$y > 0)))
    learnt(rlang::exec(histboost, share$data, share$y, nrounds = 2, !!!on))
  }
)

run_shared_scenes <- function(names = NULL, ...) {
  lapply(shared_scenes[names %||% TRUE], function(scene) with_mpi(scene(list(...))))
}
