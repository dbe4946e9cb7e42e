withr::local_seed(1)
x <- mixed_frame(1500)
y <- target_for(x)
class <- findInterval(y, stats::quantile(y, 1:2 / 3))
few <- `rownames<-`(x[1:4, ], letters[1:4])

regression <- fit(x, y, nrounds = 4)
logistic <- fit(x, y > stats::median(y), objective = "binary:logistic")
softprob <- fit(x, class, objective = "multi:softprob", num_class = 3)
softmax_model <- fit(x, class, objective = "multi:softmax", num_class = 3)

margins_of <- function(model, ...) unname(predict(model, ..., outputmargin = TRUE, strict_shape = TRUE))

test_that("margins are the naive walker's, on any number of rows", {
  deep <- fit(x, cbind(y, -y), max_depth = 0, max_bin = 1024, nrounds = 1)
  new_x <- data.frame(lapply(x, function(column) replace(sample(column, 150), sample(150, 15), NA)))
  new_x$smooth[1:4] <- c(-Inf, Inf, NaN, 0)
  for (model in list(regression, logistic, softprob, deep)) {
    walked <- walk_model(model, new_x)
    for (rows in c(1, 7, 33, 150)) expect_equal(margins_of(model, new_x[1:rows, ]), walked[1:rows, , drop = FALSE])
  }
})

test_that("many rows, which are swept through small trees, get the bits that a few at a time do", {
  expect_same_in_parts <- function(model, data) {
    parts <- split(seq_len(nrow(data)), (seq_len(nrow(data)) - 1) %/% 250)
    in_parts <- lapply(unname(parts), function(rows) margins_of(model, data[rows, , drop = FALSE]))
    expect_identical(margins_of(model, data), do.call(rbind, in_parts))
  }
  numbers <- x[1:5]
  by_gaps <- y + 3 * is.na(x$gappy)
  expect_same_in_parts(fit(numbers, by_gaps, max_depth = 8, min_child_weight = 0, nrounds = 12), numbers)
  expect_same_in_parts(fit(x["smooth"], y, max_depth = 9, max_bin = 1024, eta = 1, nrounds = 20), x["smooth"])
  expect_same_in_parts(with_vector_leaves(fit(numbers, by_gaps)), numbers)
  for (depth in c(1, 2, 5)) expect_same_in_parts(fit(x, y, max_depth = depth, nrounds = 12), x)
  expect_same_in_parts(softprob, x)

  skip_if_not_installed("Matrix")
  sparse <- Matrix::Matrix(mostly_zero_matrix(1500)[, 41:100], sparse = TRUE)
  data <- xgb.DMatrix(sparse, label = target_for(as.matrix(sparse)), feature_types = mostly_zero_types[41:100])
  expect_same_in_parts(fit_matrix(data, nrounds = 6), sparse)
})

test_that("a value at a threshold goes right, and one just below it left", {
  model <- fit(x["smooth"], y, nrounds = 10)
  at <- unique(forest_of(model)$threshold)
  edges <- data.frame(smooth = c(at, at - abs(at) * .Machine$double.eps))
  expect_equal(margins_of(model, edges), walk_model(model, edges))
})

test_that("predictions are the transformed margins", {
  expect_equal(unname(predict(logistic, x)), stats::plogis(drop(margins_of(logistic, x))))
  expect_equal(unname(predict(softprob, x)), softmax(margins_of(softprob, x)))
  expect_identical(margins_of(softmax_model, x), margins_of(softprob, x))
  expect_equal(unname(predict(softmax_model, x)), apply(margins_of(softprob, x), 1, which.max) - 1)
})

test_that("huge margins give sure probabilities", {
  expect_equal(unname(predict(logistic, few, base_margin = c(-1e300, -800, 800, 1e300))), c(0, 0, 1, 1))
  expect_equal(unname(predict(softprob, few[1:3, ], base_margin = 1e4 * diag(3) - 5000)), diag(3))
})

test_that("one output is a vector and several are a matrix, named by row", {
  expect_named(predict(regression, few), letters[1:4])
  expect_named(predict(softmax_model, few), letters[1:4])
  expect_identical(predict(regression, few, strict_shape = TRUE), as.matrix(predict(regression, few)))
  expect_identical(dimnames(predict(softprob, few)), list(letters[1:4], NULL))
  expect_identical(dim(predict(softprob, few[1, ])), c(1L, 3L))
  expect_identical(predict(softprob, few, avoid_transpose = TRUE), t(predict(softprob, few)))
})

test_that("no rows give no predictions", {
  for (none in list(x[0, ], xgb.DMatrix(x[0, ]), xgb.QuantileDMatrix(x[0, ], ref = xgb.DMatrix(x)))) {
    expect_identical(unname(predict(regression, none)), numeric())
    expect_identical(unname(predict(softmax_model, none)), numeric())
    expect_identical(dim(predict(softprob, none)), c(0L, 3L))
  }
})

test_that("iterationrange counts rounds from 1 and includes both ends", {
  shorter <- fit(x, class, objective = "multi:softprob", num_class = 3, nrounds = 2)
  for (data in list(x, xgb.QuantileDMatrix(x))) {
    expect_identical(predict(softprob, data, iterationrange = 1:2), predict(shorter, data))
    expect_identical(predict(softprob, data, iterationrange = "all"), predict(softprob, data))
    part <- function(from, to) margins_of(regression, data, iterationrange = c(from, to)) - mean(y)
    expect_equal(part(1, 1) + part(2, 4), part(1, 4))
  }
  for (range in list(0:1, c(1, 5), 3:2, 2, c(1, NA), c(1, 2.5), "best")) {
    expect_refusal(predict(regression, x, iterationrange = range), "iterationrange.*1 to 4")
  }
})

test_that("base_margin takes the place of the starting score", {
  expected <- margins_of(regression, few) - mean(y) + 1:4
  expect_equal(margins_of(regression, few, base_margin = 1:4), expected)
  expect_equal(margins_of(regression, xgb.DMatrix(few, base_margin = 1:4)), expected)
  expect_refusal(predict(regression, few, base_margin = 1:3), "base_margin")
  expect_refusal(predict(softprob, few, base_margin = 1:4), "base_margin")
  expect_refusal(predict(regression, xgb.DMatrix(few), base_margin = 1:4), "base_margin")
})

test_that("predleaf gives the nodes whose values make up the margin", {
  forest <- forest_of(softprob)
  leaves <- predict(softprob, x, predleaf = TRUE)
  nodes <- leaves + rep(cumsum(c(1, forest$size))[1:9], each = nrow(x))
  expect_true(all(forest$left[nodes] < 0))
  sums <- rowSums(array(forest$value[nodes], c(nrow(x), 3, 3)), dims = 2)
  expect_equal(sums + rep(softprob$state$start, each = nrow(x)), margins_of(softprob, x))
  expect_identical(predict(softprob, x, predleaf = TRUE, iterationrange = 2:3), leaves[, 4:9])

  vectors <- with_vector_leaves(regression)
  expect_identical(predict(vectors, x, predleaf = TRUE), predict(regression, x, predleaf = TRUE))
  expect_identical(dim(predict(vectors, few, predleaf = TRUE, strict_shape = TRUE)), c(4L, 4L, 1L, 1L))
})

test_that("training leaves out some of a dart model's trees, and only of those", {
  dart <- fit(x, y, booster = "dart", rate_drop = 0.5, one_drop = TRUE, subsample = 0.5, nrounds = 4)
  whole <- margins_of(dart, x)
  parts <- sapply(1:4, function(round) margins_of(dart, x, iterationrange = c(round, round)) - dart$state$start)
  shares <- qr.solve(parts, drop(margins_of(dart, x, training = TRUE)) - dart$state$start)
  expect_equal(shares, as.double(shares > 0.5))
  expect_lt(sum(shares), 3.5)
  expect_identical(margins_of(dart, x), whole)
  expect_identical(predict(regression, x, training = TRUE), predict(regression, x))
})

test_that("one model serves dense and sparse tables in turn", {
  skip_if_not_installed("Matrix")
  dense <- mostly_zero_matrix(300)
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  model <- fit(sparse, target_for(dense))
  for (missing in c(NA, 0, 0.1, NA)) {
    walked <- walk_model(model, as.data.frame(replace(dense, dense %in% missing, NA)))
    expect_equal(margins_of(model, sparse, missing = missing), walked)
    expect_equal(margins_of(model, dense, missing = missing), walked)
  }
})

test_that("faulty arguments are refused by name", {
  expect_refusal(predict(regression, 1:10), "newdata")
  expect_refusal(predict(regression, x, output_margin = TRUE), "outputmargin")
  expect_refusal(predict(regression, x, outputmargin = NA), "outputmargin")
  expect_refusal(predict(regression, x, predleaf = TRUE, predcontrib = TRUE), "one of .*predleaf.*predcontrib")
  for (flag in c("approxcontrib", "predinteraction", "training", "avoid_transpose", "validate_features")) {
    expect_refusal(do.call(predict, c(list(regression, x), stats::setNames(list("yes"), flag))), flag)
  }
})

test_that("a model may split one column in more places than a column can have bins", {
  model <- fit(cbind(v = 1:4), c(0, 0, 1, 1), max_depth = 1, nrounds = 1)
  count <- 140000L
  stump <- forest_of(model)
  forest <- lapply(stump, rep, count)
  forest$threshold[seq(1, by = 3, length.out = count)] <- seq_len(count)
  forest$value <- rep(c(0, 0, 1), count)
  rlang::env_bind(model$state, forest = forest, rounds = count, start = 0)
  values <- c(0, 65533:65536, 131067:131070, 2e5)
  expect_identical(predict(model, cbind(v = values)), pmin(values, count))
})
