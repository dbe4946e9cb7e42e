for (seed in 1:12) {
  test_that(paste("memory, batches, raw pages and binned pages give one model, with seed", seed), {
    skip_if_not_installed("Matrix")
    problem <- random_problem(seed)
    expected <- learn_from(problem$whole, problem$params)
    matrices <- matrices_of(problem)
    for (i in seq_along(matrices)) {
      expect_identical(learn_from(matrices[[i]], problem$params, other = matrices[[i %% 4 + 1]]), expected)
    }
    pages <- c("cuts", "rows", "sizes", "checksums")
    expect_identical(matrices$raw_pages$state$binned[pages[1:2]], problem$whole$state$binned[pages[1:2]])
    expect_identical(matrices$binned_pages$state$binned[pages], matrices$raw_pages$state$binned[pages])
  })
}

halves <- function(x, y) {
  lapply(split(seq_along(y), seq_along(y) > length(y) / 2), function(rows) list(data = x[rows, ], label = y[rows]))
}
cars <- halves(mtcars[-1], mtcars$mpg)
makers <- list(xgb.QuantileDMatrix.from_iterator, xgb.ExtMemQuantileDMatrix, xgb.ExtMemDMatrix)

test_that("an iterator is read at most twice, and left reset", {
  for (make in makers) {
    iterator <- iterate(cars)
    xgb.train(list(), make(iterator), 2)
    expect_lte(iterator$env$passes, 2)
    expect_identical(iterator$env$resets, iterator$env$passes + 1)
  }
})

test_that("a column that starts out all missing takes the kind that it turns out to have", {
  x <- data.frame(text = c(NA, NA, NA, "b", "a", "b"), day = as.Date("2024-01-01") + c(NA, NA, NA, 1, 5, 9), n = 1:6)
  y <- c(1, 2, 3, 9, 5, 9)
  batches <- halves(x, y)
  batches[[1]]$data[1:2] <- NA
  batches[[1]]$data[1:2] <- lapply(batches[[1]]$data[1:2], as.logical)
  expected <- learn_from(xgb.DMatrix(x, label = y), list(seed = 1))
  for (make in makers) expect_identical(learn_from(make(iterate(batches)), list(seed = 1)), expected)
})

test_that("batches that disagree are refused, with the cause", {
  changed <- function(...) iterate(list(cars[[1]], utils::modifyList(cars[[2]], list(...))))
  graded <- function(...) {
    iterate(lapply(list(...), function(levels) list(data = data.frame(g = ordered(levels, levels)))))
  }
  for (make in makers) {
    expect_refusal(make(changed(data = list(cyl = NULL))), "lacks.*cyl.*in batch 2")
    expect_refusal(make(changed(data = list(more = 1:16))), "extra.*more")
    expect_refusal(make(changed(data = list(cyl = letters[1:16]))), "cyl.*text")
    expect_refusal(make(changed(weight = rep(1, 16))), "Batch 2.*weight")
    expect_refusal(make(graded(c("low", "high"), c("mid", "high"))), "order.*`g`")
    expect_identical(make(graded(c("low", "mid"), c("mid", "high")))$state$schema$levels, list(c("low", "mid", "high")))
    expect_refusal(make(iterate(list())), "no rows")
    expect_refusal(make(xgb.DataIter(f_next = function(env) mtcars, f_reset = identity)), "f_next")
    expect_refusal(make(mtcars), "xgb.DataIter")
  }
})

test_that("a second pass that differs in any way is an error, and leaves no files", {
  folder <- withr::local_tempdir()
  one_cell <- cars
  one_cell[[2]]$data$wt[[3]] <- 3.0001
  one_label <- cars
  one_label[[1]]$label[[1]] <- 0
  reference <- xgb.DMatrix(mtcars[-1])
  for (second in list(one_cell, one_label, cars[1], c(cars, cars[1]), rev(cars))) {
    for (ref in list(NULL, reference)) {
      fickle <- iterate(function(pass) if (pass == 1) cars else second)
      expect_refusal(xgb.ExtMemQuantileDMatrix(fickle, folder, ref = ref), "second pass|has changed")
    }
  }
  expect_length(list.files(folder), 0)
})

test_that("a second pass may batch the same rows otherwise", {
  whole <- list(list(data = as.matrix(mtcars[-1]), label = mtcars$mpg))
  regrouped <- iterate(function(pass) if (pass == 1) cars else whole)
  expect_identical(
    xgb.QuantileDMatrix.from_iterator(regrouped)$state$binned, xgb.QuantileDMatrix(mtcars[-1])$state$binned
  )
})

test_that("an iterator's own error comes through, on either pass, and leaves no files", {
  folder <- withr::local_tempdir()
  failing <- function(when) {
    iterate(function(pass) if (pass == when) rlang::abort("no connection", class = "mine") else cars)
  }
  for (when in 1:2) {
    iterator <- failing(when)
    expect_error(xgb.ExtMemQuantileDMatrix(iterator, folder), class = "mine")
    expect_identical(iterator$env$resets, when + 1)
  }
  expect_error(xgb.ExtMemDMatrix(failing(1), folder), class = "mine")
  expect_length(list.files(folder), 0)
})

test_that("margins, queries and bounds come with the batches", {
  batch <- function(rows, qid) {
    list(
      data = mtcars[rows, ], base_margin = cbind(rows, -rows), qid = qid, label_lower_bound = rows,
      label_upper_bound = rows * Inf
    )
  }
  for (make in makers) {
    data <- make(iterate(list(batch(1:3, c(7, 2, 2)), batch(4:6, c(2, 9, 9)))))
    expect_identical(getinfo(data, "group"), c(0L, 1L, 4L, 6L))
    expect_identical(getinfo(data, "base_margin"), cbind(1:6, -(1:6)) + 0)
    expect_identical(getinfo(data, "label_upper_bound"), rep(Inf, 6))
    expect_null(getinfo(data, "label"))
    expect_refusal(make(iterate(list(batch(1:2, 1:2), batch(3:4, c(3, 1))))), "qid")
  }
})

test_that("`ref` lends its cuts and schema to an iterator", {
  train <- xgb.QuantileDMatrix(iris[-1], label = iris[[1]], max_bin = 8)
  model <- xgb.train(list(), train, 5)
  batches <- lapply(split(iris, iris$Species), function(part) list(data = droplevels(rev(part))))
  for (make in makers[1:2]) {
    expect_identical(expect_silent(predict(model, make(iterate(batches), ref = train))), predict(model, train))
  }
})

test_that("predict() takes an iterator, with its margins", {
  data <- xgb.DMatrix(mtcars[-10], label = mtcars$gear - 3)
  model <- xgb.train(list(objective = "multi:softprob", num_class = 3), data, 3)
  margins <- matrix(seq_len(96) / 96, 32)
  batches <- withr::with_seed(1, uneven_batches(mtcars, base_margin = margins))
  expected <- unname(predict(model, mtcars, base_margin = margins))
  expect_identical(predict(model, iterate(batches)), expected)
  expect_identical(predict(model, xgb.ExtMemDMatrix(iterate(batches))), expected)
  expect_identical(dim(predict(model, iterate(list()))), c(0L, 3L))
})

test_that("names count from the first batch that has them", {
  x <- as.matrix(mtcars[-1])
  batches <- list(list(data = unname(x[1:9, ])), list(data = x[10:20, ]), list(data = x[21:32, 10:1]))
  streamed <- xgb.QuantileDMatrix.from_iterator(iterate(batches))
  expect_identical(streamed$state$binned, xgb.QuantileDMatrix(x)$state$binned)
})

test_that("labels and codes, different feature weights, or margins for only some rows cannot be mixed", {
  both <- function(first, second) xgb.QuantileDMatrix.from_iterator(iterate(list(first, second)))
  labels <- list(data = data.frame(f = c("a", "b")))
  codes <- list(data = cbind(f = 7:8), feature_types = "c")
  expect_refusal(both(labels, codes), "labels in one batch")
  expect_refusal(both(codes, labels), "factor or text")
  expect_refusal(both(c(labels, feature_weights = 1), c(labels, feature_weights = 2)), "feature_weights")
  patchy <- iterate(list(cars[[1]], c(cars[[2]], list(base_margin = 1:16))))
  expect_refusal(predict(fit(mtcars[-1], mtcars$mpg), patchy), "base_margin")
})

test_that("pages do not depend on which level came first", {
  text <- function(label, rows) list(data = as.data.frame(matrix(label, rows, 32)), label = seq_len(rows))
  batches <- iterate(list(text("z", 90), text("a", 10)))
  raw <- xgb.ExtMemDMatrix(batches)
  fit_matrix(raw)
  expect_identical(xgb.ExtMemQuantileDMatrix(batches)$state$binned$checksums, raw$state$binned$checksums)
})

test_that("many small batches, each with some new levels, give the model of one table", {
  x <- withr::with_seed(1, data.frame(id = sprintf("u%04d", sample(1500, 2000, replace = TRUE))))
  y <- as.double(substring(x$id, 5))
  batches <- lapply(split(1:2000, rep(1:100, each = 20)), \(rows) list(data = x[rows, , drop = FALSE], label = y[rows]))
  expected <- learn_from(xgb.DMatrix(x, label = y), list(seed = 1))
  for (make in makers) expect_identical(learn_from(make(iterate(batches)), list(seed = 1)), expected)
})
