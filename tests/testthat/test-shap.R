withr::local_seed(1)
x <- few_valued_frame(400)[c("real", "gappy", "gappy_trio", "dozen", "grade")]
y <- target_for(x)
new_x <- data.frame(lapply(x, function(column) replace(sample(column, 9), sample(9, 2), NA)))

plain <- fit(x, y, nrounds = 2)
classes <- fit(x, findInterval(y, stats::quantile(y, 1:2 / 3)), objective = "multi:softprob", num_class = 3,
               max_depth = 3, nrounds = 2, num_parallel_tree = 2, subsample = 0.7)
dart <- fit(x, y, booster = "dart", rate_drop = 0.5, one_drop = TRUE, max_depth = 3, nrounds = 4)

margins_of <- function(model, ...) unname(predict(model, ..., outputmargin = TRUE, strict_shape = TRUE))

expect_brute_force <- function(model, x) {
  expect_equal(explain(model, x)[1:2], brute_force_shap(model, x), tolerance = 1e-12)
}

expect_additive <- function(model, x, ...) {
  found <- explain(model, x, ...)
  margins <- margins_of(model, x, ...)
  for (values in found) expect_equal(rowSums(values, dims = 2), margins, tolerance = 1e-11)
  expect_equal(rowSums(found$interactions, dims = 3), found$contributions, tolerance = 1e-11)
}

test_that("values and interactions are those of the definition", {
  expect_false(all(forest_of(dart)$weight == 1))
  stumps <- fit(x, y, max_depth = 1)
  for (model in list(plain, classes, dart, stumps, with_vector_leaves(dart))) expect_brute_force(model, new_x)
})

test_that("they are also for paths with more features than one walk has points for", {
  rows <- as.data.frame(matrix(c(runif(35), runif(10, 0, 0.2)), 5, byrow = TRUE))
  expect_brute_force(chain_model(width = 9, depth = 14), rows)
})

test_that("a branch that no training row took has no share", {
  model <- chain_model(width = 3, depth = 7)
  model$state$forest$cover[c(2, 8, 15)] <- 0
  expect_brute_force(model, as.data.frame(matrix(runif(60, 0, 0.5), 20)))
  model$state$forest$cover[] <- 0
  expect_additive(model, matrix(runif(60, 0, 0.5), 20))
})

test_that("they sum to the margin in deep trees", {
  for (size in list(c(30, 30), c(7, 30), c(60, 300))) {
    expect_additive(chain_model(size[[1]], size[[2]]), matrix(runif(70 * size[[1]]), 70))
  }
  frame <- mixed_frame(1500)
  expect_additive(memorise(xgb.DMatrix(frame, label = target_for(frame))), frame[1:70, ])
})

test_that("the approximation credits each split with its change to the mean", {
  tree <- trees_of(plain)[[1]]
  mean_of <- function(node) {
    if (is.null(node$left)) return(node$value)
    children <- tree[c(node$left, node$right)]
    stats::weighted.mean(vapply(children, mean_of, 0), vapply(children, `[[`, 0, "cover"))
  }
  credit <- function(row) {
    sums <- c(numeric(5), plain$state$start + mean_of(node <- tree[[1]]))
    while (!is.null(node$left)) {
      child <- tree[[if (goes_left(node, row[[node$feature]])) node$left else node$right]]
      sums[[node$feature]] <- sums[[node$feature]] + mean_of(child) - mean_of(node)
      node <- child
    }
    sums
  }
  expected <- t(apply(sapply(new_x, plain_values), 1, credit))
  expect_equal(unname(predict(plain[1], new_x, predcontrib = TRUE, approxcontrib = TRUE)), expected)
  pairs <- predict(plain[1], new_x, predinteraction = TRUE, approxcontrib = TRUE)
  expect_equal(unname(pairs[3, , ]), diag(expected[3, ]))
})

test_that("base_margin, iterationrange and training apply to them", {
  expect_additive(classes, new_x, base_margin = matrix(1:27, 9))
  expect_additive(classes, new_x, iterationrange = c(2, 2))
  expect_additive(dart, new_x, training = TRUE)
  expect_refusal(predict(classes, new_x, predcontrib = TRUE, base_margin = 1:9), "base_margin")
})

test_that("a model with no split gives only an intercept", {
  allow_constant_models()
  bare <- fit(x, y, gamma = 1e9)
  expect_equal(unname(predict(bare, new_x, predcontrib = TRUE)), cbind(matrix(0, 9, 5), margins_of(bare, new_x)))
})

test_that("the bits are the same on any threads and instructions, and in any company", {
  expected <- explain(model_with(classes, params = list(nthread = 1)), x)
  expect_identical(explain(model_with(classes, params = list(nthread = 7)), x), expected)
  expect_identical(explain(classes, x[130, ])$interactions, expected$interactions[130, , , , drop = FALSE])
  withr::local_options(histboost.simd = FALSE)
  expect_identical(explain(classes, x), expected)
})

test_that("a forest that is large enough for threads to share its compiling gives the same bits", {
  large <- fit(x, y, nrounds = 250, max_depth = 8, eta = 0.01, min_child_weight = 0, lambda = 0)
  expect_gt(length(forest_of(large)$left), 3 * 8192)
  expected <- explain(model_with(large, params = list(nthread = 1)), new_x)
  expect_identical(explain(model_with(large, params = list(nthread = 3)), new_x), expected)
})

test_that("every container gives the same bits", {
  batches <- list(list(data = x[1:70, ]), list(data = x[71:400, ]))
  for (data in list(xgb.DMatrix(x), xgb.QuantileDMatrix(x), iterate(batches), cbind(extra = 1, rev(x)))) {
    expect_identical(explain(plain, data), explain(plain, x))
    expect_identical(unname(predict(plain, data, predleaf = TRUE)), unname(predict(plain, x, predleaf = TRUE)))
  }
  expect_identical(colnames(predict(plain, rev(x), predcontrib = TRUE)), c(names(x), "(Intercept)"))

  skip_if_not_installed("Matrix")
  dense <- mostly_zero_matrix(200)[, 31:60]
  model <- fit(dense, target_for(dense))
  for (missing in c(NA, 0)) {
    sparse <- Matrix::Matrix(dense, sparse = TRUE)
    expect_identical(explain(model, sparse, missing = missing), explain(model, dense, missing = missing))
  }
})

test_that("rows beyond the first page are explained", {
  many <- x[rep(1:400, 165), ]
  shap <- unname(predict(plain, many, predcontrib = TRUE))
  expect_identical(shap[65601:66000, ], shap[1:400, ])
})

test_that("no rows give an empty array", {
  for (none in list(x[0, ], xgb.DMatrix(x[0, ]), iterate(list()))) {
    expect_identical(dim(predict(classes, none, predinteraction = TRUE)), c(0L, 3L, 6L, 6L))
    expect_identical(dim(predict(plain, none, predcontrib = TRUE)), c(0L, 6L))
    expect_identical(dim(predict(classes, none, predleaf = TRUE)), c(0L, 12L))
  }
})

test_that("an interactive session is shown the progress", {
  withr::local_options(rlang_interactive = TRUE, cli.progress_show_after = 0, cli.progress_handlers_only = "logger")
  shown <- utils::capture.output(shap <- predict(plain, x, predcontrib = TRUE))
  expect_match(shown[[length(shown)]], "400/400")
  expect_identical(dim(shap), c(400L, 6L))
})

test_that("an interrupt ends an explanation and leaves R usable", {
  skip_on_cran()
  skip_on_os("windows")
  skip_if_not_installed("callr")
  model <- chain_model(width = 400, depth = 2000)
  model <- model_with(model, forest = lapply(forest_of(model), rep, 20), rounds = 20L, params = list(nthread = 2))
  rows <- matrix(0.5, 20000, 400)
  # Not in a fork, since parallel and callr each take over the signal that says a child has ended.
  result <- callr::r(timeout = 120, args = list(model, rows, plain, new_x), function(model, rows, plain, new_x) {
    loadNamespace("histboost")
    outcome <- tryCatch({
      system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
      predict(model, rows, predcontrib = TRUE)
    }, interrupt = function(condition) "interrupted")
    list(outcome, predict(plain, new_x, predcontrib = TRUE))
  })
  expect_identical(result, list("interrupted", predict(plain, new_x, predcontrib = TRUE)))
})

# Made by tools/record/prediction.R.
record <- readRDS(test_path("fixtures", "prediction.rds"))

for (name in names(record$models)) {
  test_that(paste("shapes, names and values are XGBoost's:", name), {
    case <- record$models[[name]]
    model <- xgb.train(case$params, xgb.DMatrix(record$x, label = case$label), 2)
    for (i in seq_along(record$calls)) {
      ours <- do.call(predict, c(list(model, record$x[record$rows, ]), record$calls[[i]]))
      theirs <- case$results[[i]]
      expect_identical(attributes(ours), attributes(theirs))
      expect_lt(max(abs(ours - theirs)), 1e-4)
    }
  })
}

test_that("the SHAP values of quantiles that cross are sorted along with them", {
  set.seed(1)
  data <- data.frame(x = runif(200), z = runif(200), y = rnorm(200))
  model <- histboost(y ~ ., data, nrounds = 20, objective = "reg:quantileerror", quantile_alpha = c(0.5, 0.4, 0.6))
  sorted <- predict(model, data)
  expect_true(any(sorted != predict(model, data, type = "raw")))
  expect_equal(rowSums(predict(model, data, type = "contrib"), dims = 2), sorted)
  expect_equal(rowSums(predict(model, data, type = "interaction"), dims = 2), sorted)
})
