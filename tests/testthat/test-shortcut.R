withr::local_seed(1)
x <- mixed_frame(600)
y <- target_for(x)
regression <- fit(x, y, nrounds = 11)

# Predicts twice, and says whether the second call needed the general way.
predict_again <- function(model, first, second, ...) {
  predict(model, first, ...)
  general <- FALSE
  # Only the general way asks how many threads there are.
  suppressMessages(trace("machine_for", function() general <<- TRUE, print = FALSE, where = asNamespace("histboost")))
  withr::defer(suppressMessages(untrace("machine_for", where = asNamespace("histboost"))))
  list(values = predict(model, second, ...), general = general)
}

predict_afresh <- function(model, ...) predict(model_with(model, compiled = NULL), ...)

expect_shortcut <- function(model, table, ..., rows = 2:40) {
  second <- table[rows, , drop = FALSE]
  again <- predict_again(model, table[1, , drop = FALSE], second, ...)
  expect_identical(again, list(values = predict_afresh(model, second, ...), general = FALSE))
}

test_that("the shortcut gives the general way's bits for data frames", {
  allow_constant_models()
  class <- findInterval(y, stats::quantile(y, 1:2 / 3))
  models <- list(
    regression, with_vector_leaves(regression), fit(x, y, gamma = 1e9), fit(x, y > 0, objective = "binary:logistic"),
    fit(x, y, booster = "dart", rate_drop = 0.5, one_drop = TRUE),
    fit(x, class, objective = "multi:softprob", num_class = 3),
    fit(x, class, objective = "multi:softmax", num_class = 3)
  )
  for (model in models) expect_shortcut(model, x)
  expect_shortcut(models[[6]], x, outputmargin = TRUE, avoid_transpose = TRUE, iterationrange = 2:3)
  expect_shortcut(regression, x, missing = 3, strict_shape = TRUE, rows = 7)
  expect_shortcut(regression, cbind(extra = "a", rev(x)))
  expect_shortcut(regression, transform(x, dozen = as.character(dozen), trio = factor(trio, rev(levels(trio)))))
})

test_that("and for hundreds of rows, linear terms and base margins", {
  expect_shortcut(regression, x, rows = 2:500)
  numbers <- x[c("smooth", "count", "gappy")]
  linear <- fit(numbers, y, booster = "gblinear")
  expect_shortcut(linear, numbers)
  before <- predict(linear, numbers[1:2, ])
  linear$state$coefficients <- 0 * linear$state$coefficients
  expect_false(identical(predict(linear, numbers[1:2, ]), before))

  two <- fit(x, cbind(y, -y))
  for (margins in list(matrix(rnorm(6), 3), matrix(1:6, 3), matrix(c(NA, Inf, 1:4), 3))) {
    predict(two, x[1, ], base_margin = cbind(0, 0))
    expected <- predict_afresh(two, x[2:4, ], base_margin = margins)
    expect_identical(predict(two, x[2:4, ], base_margin = margins), expected)
  }
  expect_refusal(predict(two, x[2:4, ], base_margin = rnorm(6)), "a value for each of the 3 rows")
  expect_identical(predict(two, x[2:4, ]), predict_afresh(two, x[2:4, ]))

  counts <- histboost(count ~ smooth + log(skewed) + offset(abs(smooth)), x, objective = "count:poisson", nrounds = 5)
  expect_shortcut(counts, x)
})

test_that("and for dense and sparse matrices", {
  skip_if_not_installed("Matrix")
  dense <- mostly_zero_matrix(300)
  colnames(dense) <- paste0("v", 1:100)
  model <- fit_matrix(xgb.DMatrix(dense, label = target_for(dense), feature_types = mostly_zero_types), nrounds = 9)
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  tables <- list(dense, `storage.mode<-`(dense, "integer"), sparse[, 100:1], methods::as(sparse, "RsparseMatrix"))
  for (missing in c(NA, 0, 1)) {
    for (table in tables[1:3]) expect_shortcut(model, table, missing = missing)
    by_row <- lapply(list(1:2, 3:40), function(rows) methods::as(sparse[rows, ], "RsparseMatrix"))
    again <- predict_again(model, by_row[[1]], by_row[[2]], missing = missing)
    expect_identical(again, list(values = predict(model, dense[3:40, ], missing = missing), general = FALSE))
  }
  broken <- sparse[1:2, ]
  predict(model, broken)
  broken@i[[1]] <- 5L
  expect_refusal(predict(model, broken), "sparse matrix is invalid")
})

test_that("a table that differs in more than its values is checked and matched again", {
  after_first <- function(second, first = x[1, ], ...) {
    predict(regression, first)
    predict(regression, second, ...)
  }
  row <- x[2, ]
  expected <- predict_afresh(regression, row)
  expect_identical(after_first(rev(row)), expected)
  expect_identical(after_first(droplevels(row)), expected)
  expect_refusal(after_first(row[-1]), "lacks the column")
  expect_refusal(after_first(transform(row, dozen = 3L)), "dozen.* is a number")
  expect_refusal(after_first(transform(row, smooth = Sys.Date())), "smooth.* is a date")
  expect_refusal(after_first(transform(row, dozen = TRUE), first = transform(row, dozen = NA)), "dozen.* is a number")
  expect_refusal(after_first(row, type = "terms"), "type")
  expect_identical(after_first(row, type = "link"), predict_afresh(regression, row, type = "raw"))
  expect_refusal(after_first(row, strict_shape = NA), "strict_shape")
  expect_caution(after_first(transform(row, dozen = "new"), first = transform(row, dozen = "L1")), "not seen")
  wider <- transform(x[1:2, ], dozen = factor(c("L1", "new")))
  expect_caution(after_first(wider[2, ], first = wider[1, ]), "not seen")
  expect_equal(after_first(row, base_margin = 1), expected - regression$state$start + 1)
})

test_that("so is one whose columns have been moved in place", {
  table <- data.table::as.data.table(x[1:3, ])
  before <- predict(regression, table)
  data.table::setcolorder(table, c("skewed", "smooth"))
  expect_identical(predict(regression, table), before)
})

test_that("a factor's missing value takes the shortcut, though the model has NA as a level", {
  own <- transform(x, dozen = addNA(replace(dozen, 3:200, NA)))
  model <- fit(own, y + 9 * (as.integer(own$dozen) == nlevels(own$dozen)), nrounds = 5)
  labels <- as.character(own$dozen)
  for (column in list(own$dozen, labels, factor(labels), factor(labels, rev(levels(own$dozen)), exclude = NULL))) {
    expect_shortcut(model, transform(x, dozen = column))
    expect_shortcut(model, transform(x, dozen = column)[c(3, 1:40), ])
  }
})

test_that("a change to the model is noticed", {
  model <- xgb.copy.Booster(regression)
  changes <- expression(
    model$state$forest$value[[1 + predict(regression, x[1, ], predleaf = TRUE)[[1]]]] <- 9, model$state$start <- 4,
    model$state$best_round <- 3L, model$state$params$objective <- "reg:gamma"
  )
  for (change in changes) {
    before <- predict(model, x[1, ])
    eval(change)
    expect_identical(predict(model, x[1, ]), predict_afresh(model, x[1, ]))
    expect_false(predict(model, x[1, ]) == before)
  }
  expect_identical(predict(unserialize(serialize(model, NULL)), x[1, ]), predict(model, x[1, ]))
})
