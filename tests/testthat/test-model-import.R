withr::local_seed(1)
predict <- predict_by_codes
versions <- recorded_versions()

new_rows <- function(version, case) {
  x <- version$x[case$columns]
  if (case$sparse) Matrix::Matrix(replace(as.matrix(x), is.na(x), 0), sparse = TRUE) else x
}

load_recorded <- function(name, version = "3.2.0") xgb.load.raw(versions[[version]]$models[[name]]$files$ubj)

for (version in versions) {
  for (name in names(version$models)) {
    test_that(paste0("a model from XGBoost ", version$version, " predicts as it did there: ", name), {
      case <- version$models[[name]]
      if (case$sparse) skip_if_not_installed("Matrix")
      x <- new_rows(version, case)
      model <- xgb.load.raw(case$files$ubj)
      expect_identical(lasting_state(xgb.load.raw(case$files$json)), lasting_state(model))
      expect_close(predict(model, x, iterationrange = "all"), case$predictions)
      expect_close(predict(model, x, iterationrange = "all", outputmargin = TRUE), case$margins)
      if (is.null(case$leaves)) return()
      expect_close(predict(model, x, iterationrange = "all", predleaf = TRUE), case$leaves)
      expect_close(predict(model, x, iterationrange = "all", predcontrib = TRUE), case$contributions)
    })
  }
}

test_that("an imported model of any kind is saved as it came", {
  newest <- versions[[length(versions)]]
  for (case in newest$models) {
    model <- xgb.load.raw(case$files$ubj)
    expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(model))), lasting_state(model))
    x <- newest$x[case$columns]
    expect_close(predict(through_plain_file(model), x), predict(model, x))
  }
})

test_that("attributes, the best round, names and types are read", {
  for (version in names(versions)) {
    model <- load_recorded("stopped", version)
    expect_identical(xgb.attr(model, "note"), "a \"caf\u00e9\" at a/b")
    expect_identical(xgb.attr(model, "best_iteration"), 0)
    expect_type(xgb.attr(model, "best_score"), "double")
    expect_identical(model$state$schema$names, names(versions[[version]]$x))
    expect_identical(model$state$schema$types, c("float", "int", "float", "c", "c"))
    x <- versions[[version]]$x
    expect_identical(predict(model, x), predict(model, x, iterationrange = c(1, 1)))
  }
})

test_that("an objective's parameters are read as they were typed", {
  params <- function(name) load_recorded(name, "3.4.2")$state$params
  expect_identical(params("reg:logistic")$base_score, 0.3)
  expect_null(params("binary:logistic")$base_score)
  expect_identical(params("binary:logistic")$scale_pos_weight, 3)
  expect_identical(params("reg:pseudohubererror")$huber_slope, 2.5)
  expect_identical(params("reg:quantileerror")$quantile_alpha, c(0.1, 0.7))
  expect_identical(params("reg:expectileerror")$expectile_alpha, c(0.1, 0.7))
  expect_identical(params("reg:tweedie")$tweedie_variance_power, 1.2)
  expect_identical(params("count:poisson")$max_delta_step, 0.7)
  expect_identical(params("survival:aft")$aft_loss_distribution, "logistic")
  expect_identical(params("survival:aft")$aft_loss_distribution_scale, 0.8)
  expect_true(params("rank:ndcg")$lambdarank_unbiased)
  expect_identical(dim(load_recorded("rank:ndcg")$state$position_bias), c(4L, 2L))
})

test_that("labels from Python match a factor whatever the order of its levels", {
  x <- versions[["3.2.0"]]$x
  model <- load_recorded("factors")
  expect_identical(model$state$schema$levels[4:5], list(levels(x$word), c("5", "10", "200")))
  expect_identical(predict(model, transform(x, word = as.character(word), size = factor(size, c(200, 5, 10)))),
                   predict(model, x))
  expect_refusal(predict(model, transform(x, size = as.double(as.character(size)))), "`size` .* is a number")
})

test_that("the old binary format is refused as such", {
  for (version in c("1.7.4", "2.1.4")) {
    expect_refusal(xgb.load.raw(versions[[version]]$models$sparse$files$deprecated), "old binary format")
  }
})

# One split of a factor: code 1 and missing values go right, to 2, and every other code left, to 1.
stump <- charToRaw('{"learner": {
  "learner_model_param": {"base_score": "0", "num_class": "0", "num_feature": "2"},
  "objective": {"name": "reg:squarederror"}, "feature_names": ["f", "z"], "feature_types": ["c", "float"],
  "gradient_booster": {"name": "gbtree", "model": {"gbtree_model_param": {"num_trees": "1"}, "tree_info": [0],
  "trees": [{
    "left_children": [1, -1, -1], "right_children": [2, -1, -1], "split_indices": [0, 0, 0], "split_type": [1, 0, 0],
    "default_left": [0, 0, 0], "split_conditions": [NaN, 1.0, 2.0], "base_weights": [0.0, 1.0, 2.0],
    "categories": [1], "categories_nodes": [0], "categories_segments": [0], "categories_sizes": [1]
  }]}}}}')

# The stump with some of its arrays replaced.
stump_with <- function(...) {
  arrays <- vapply(list(...), toString, "")
  edit_json(stump, rbind(sprintf('"%s": [[][^]]*[]]', names(arrays)), sprintf('"%s": [%s]', names(arrays), arrays)))
}

# A quantile matrix with its own cuts always gets a warning.
on_any_bins <- function(code) suppressWarnings(code, classes = "histboost_warning")

test_that("a code that no split names goes left, from any container", {
  skip_if_not_installed("Matrix")
  model <- xgb.load.raw(stump)
  codes <- cbind(f = c(0, 1, 2, 3, 40, NA), z = 1)
  expected <- c(1, 2, 1, 1, 1, 2)
  frame <- data.frame(f = factor(codes[, 1], 0:40), z = 1)
  sparse <- Matrix::sparseMatrix(c(row(codes)), c(col(codes)), x = c(codes))
  inputs <- list(
    codes, as.data.frame(codes), frame, transform(frame, f = ordered(f, 0:40)), sparse,
    methods::as(sparse, "RsparseMatrix"), xgb.DMatrix(frame), xgb.QuantileDMatrix(frame),
    xgb.QuantileDMatrix(codes, feature_types = c("c", "q"))
  )
  # Twice, since a repeated call can take a shortcut.
  for (x in rep(inputs, each = 2)) expect_identical(unname(on_any_bins(predict(model, x))), expected)
  expect_identical(predict(model, codes, missing = 40), replace(expected, 5, 2))
})

test_that("codes that may not be those of training draw a warning, every time", {
  predict <- stats::predict
  model <- xgb.load.raw(stump)
  plain <- factor(c("a", "b", "c"))
  for (f in list(plain, factor(c(2, 10, 30)), ordered(plain, c("c", "a", "b")), 0:2, NA_character_)) {
    expect_silent(predict(model, data.frame(f = f, z = 1)))
  }
  for (f in rep(list("b", relevel(plain, "b"), factor("b")), each = 2)) {
    expect_warning(predict(model, data.frame(f = f, z = 1)), "no labels for `f`")
  }
})

test_that("an absent entry is missing, and a stored zero is not", {
  skip_if_not_installed("Matrix")
  model <- xgb.load.raw(stump_with(split_type = c(0, 0, 0), split_conditions = c(0.5, 1, 2)))
  sparse <- Matrix::sparseMatrix(1, 1, x = 0, dims = c(2, 2))
  for (repeated in 1:2) expect_identical(predict(model, sparse), c(1, 2))
  expect_identical(predict(model, xgb.DMatrix(sparse)), c(1, 2))
  expect_identical(predict(xgb.load.raw(xgb.save.raw(model)), sparse), c(1, 2))
  expect_refusal(predict(model, xgb.QuantileDMatrix(sparse)), "missing = 0")
})

test_that("a threshold routes doubles as their float32 would go", {
  model <- xgb.load.raw(stump_with(split_type = c(0, 0, 0), split_conditions = c(1, 1, 2)))
  expect_identical(predict(model, cbind(1 - c(2^-24, 2^-25 + 2^-50, 2^-25, 0), 0)), c(1, 1, 2, 2))
  lowest <- stump_with(split_type = c(0, 0, 0), split_conditions = c("-Infinity", 1, 2), default_left = c(1, 0, 0))
  expect_identical(predict(xgb.load.raw(lowest), cbind(c(NA, -1e300), 0)), c(1, 2))
})

test_that("a tree whose children come before their parent is numbered again", {
  model <- xgb.load.raw(stump_with(
    left_children = c(3, -1, -1, 1, -1), right_children = c(4, -1, -1, 2, -1), split_indices = c(1, 0, 0, 0, 0),
    split_type = c(0, 0, 0, 1, 0), default_left = rep(0, 5), split_conditions = c(0, 1, 2, 0, 3), base_weights = 1:5,
    categories_nodes = 3
  ))
  expect_identical(predict(model, cbind(c(0, 1, 0), c(-1, -1, 1))), c(1, 2, 3))
})

test_that("an imported model goes on training", {
  codes <- sample(c(0:5, NA), 200, replace = TRUE)
  y <- c(4, -2, 7, 0, 3, 9, 5)[match(codes, c(0:5, NA))]
  z <- rep(1, 200)
  sets <- list(
    xgb.DMatrix(data.frame(f = factor(codes), z), label = y), xgb.DMatrix(data.frame(z, f = ordered(codes)), label = y),
    xgb.QuantileDMatrix(cbind(f = codes, z), label = y, feature_types = c("c", "q"))
  )
  model <- xgb.load.raw(stump)
  for (data in sets) {
    more <- on_any_bins(xgb.train(list(eta = 1, lambda = 0), data, 1, xgb_model = model))
    expect_equal(predict(more, cbind(f = codes, z)), y, tolerance = 1e-4)
    expect_identical(predict(more, cbind(0:9, 1), iterationrange = c(1, 1)), predict(model, cbind(0:9, 1)))
    expect_close(predict(through_plain_file(more), cbind(0:9, 1)), predict(more, cbind(0:9, 1)))
  }
})

test_that("an imported model goes on training on sparse data as it reads it", {
  skip_if_not_installed("Matrix")
  x <- new_rows(versions[["1.7.4"]], versions[["1.7.4"]]$models$sparse)
  y <- rnorm(nrow(x))
  go_on <- function(x) xgb.train(list(), xgb.DMatrix(x, label = y), 2, xgb_model = load_recorded("sparse", "1.7.4"))
  expect_same_model(go_on(x), go_on(replace(as.matrix(x), as.matrix(x) == 0, NA)))
})

test_that("an inconsistent tree is refused", {
  expect_fault <- function(words, ...) expect_refusal(xgb.load.raw(stump_with(...)), words)
  expect_fault("child is out of range", left_children = c(3, -1, -1))
  expect_fault("child is out of range", right_children = c(-1, -1, -1))
  expect_fault("is the root", left_children = c(1, 0, -1), right_children = c(2, 0, -1))
  expect_fault("two parents", right_children = c(1, -1, -1))
  expect_fault("cycle", left_children = c(-1, 1, -1), right_children = c(-1, 2, -1), split_type = c(0, 0, 0))
  expect_fault("split_indices has an index out of range", split_indices = c(2, 0, 0))
  expect_fault("no index", left_children = c(1.5, -1, -1))
  expect_fault("no index", split_indices = c(1e12, 0, 0))
  expect_fault("base_weights is absent or has the wrong length", base_weights = 1)
  expect_fault("not an array of numbers", base_weights = c(1, '"2"', 3))
  expect_fault("not an array of numbers", base_weights = c(1, "[2, 2]", 3))
  expect_fault("threshold is not a number", split_type = c(0, 0, 0))
  expect_fault("segments", categories_sizes = 2e9)
  expect_fault("segments", categories_nodes = 3)
  expect_fault("each categorical split once", categories_nodes = 1)
  expect_fault("from 0 to 65533", categories = 2e9)
  expect_fault("rounds", tree_info = 1)
  expect_fault("feature_names does not have an entry for each", feature_names = '"f"')
})

test_that("counts and settings are checked before they are used", {
  expect_fault <- function(words, key, value) {
    edited <- edit_json(stump, sprintf('"%s": "[^"]*"', key), sprintf('"%s": "%s"', key, value))
    expect_refusal(xgb.load.raw(edited), words)
  }
  expect_fault("num_feature", "num_feature", "2000000000")
  expect_fault("num_class", "num_class", "2000000000")
  expect_fault("not as long as stated", "num_trees", "2000000000")
  expect_fault("base_score is not a number", "base_score", "half")
  expect_fault("a value for each output", "base_score", "[1,2]")
  logistic <- edit_json(stump, "reg:squarederror", "binary:logistic", '"base_score": "0"', '"base_score": "1.5"')
  expect_refusal(xgb.load.raw(logistic), "out of its objective's range")
  expect_fault("reg:novel", "name", "reg:novel")
})

test_that("arrays of numbers in JSON are read as vectors, and all else as it is", {
  text <- '{"a": [ 1, -2.5e1 ,3 ], "b": [[7], [], [0]], "c": "[1,2]\\"[3]", "d": [1, NaN], "e": {"f": 0}, "g": [true]}'
  expect_identical(read_document(charToRaw(text)), list(
    a = c(1, -25, 3), b = list(7, list(), 0), c = '[1,2]"[3]', d = list(1L, NULL), e = list(f = 0L), g = list(TRUE)
  ))
  for (array in c("[1,]", "[,1]", "[1 2]", "[1e]", "[-]")) {
    expect_refusal(read_document(charToRaw(sprintf('{"a": %s}', array))), "not valid JSON")
  }
})

for (version in readRDS(test_path("fixtures", "xgboost-awkward.rds"))) {
  for (name in names(version$models)) {
    test_that(paste0("an awkward file from XGBoost ", version$version, " predicts as it did there: ", name), {
      case <- version$models[[name]]
      x <- if (is.null(case$labels)) version$x else data.frame(c = factor(case$labels, case$labels))
      model <- xgb.load.raw(case$files$ubj)
      expect_identical(lasting_state(xgb.load.raw(case$files$json)), lasting_state(model))
      expect_close(expect_silent(predict(model, x)), case$predictions)
      expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(model))), lasting_state(model))
      if (is.null(case$labels)) expect_close(predict(through_plain_file(model), x), case$predictions)
      if (is.null(case$pruned)) return()
      pruning <- list(process_type = "update", updater = "prune", max_depth = 2)
      pruned <- xgb.train(pruning, xgb.DMatrix(x, label = x[, 1] > 0), length(model), xgb_model = model)
      expect_equal(predict(pruned, x), case$pruned, tolerance = 1e-4)
    })
  }

  test_that(paste("labels are matched though they are cut short or spelt otherwise:", version$version), {
    load <- function(name) xgb.load.raw(version$models[[name]]$files$ubj)
    expected <- function(name) version$models[[name]]$predictions
    expect_close(predict(load("umlaut"), data.frame(c = c("Roma", "M\u00fcnchen"))), expected("umlaut")[c(4, 2)])
    expect_caution(predict(load("umlaut"), data.frame(c = "Romans")), "not seen")
    expect_close(predict(load("round integers"), data.frame(c = factor(c(-1e5, 7, 3e6)))), expected("round integers"))

    towns <- version$models$chinese$labels
    x <- data.frame(c = factor(towns, towns))
    more <- xgb.train(list(eta = 0), xgb.DMatrix(x, label = 1:4), 1, xgb_model = load("chinese"))
    expect_close(predict(more, x), expected("chinese"))
  })
}

test_that("vector leaves may have been grown on fewer gradients than there are outputs", {
  model <- xgb.load.raw(edit_json(
    stump_with(split_type = c(0, 0, 0), split_conditions = c(0.5, 0, 0), right_children = c(2, 0, 1)),
    '"num_class": "0"', '"num_class": "0", "num_target": "2"', '"categories":',
    '"tree_param": {"size_leaf_vector": "2"}, "leaf_weights": [1, 2, 5, 6], "sum_hessian": [4, 3, 1], "categories":'
  ))
  expect_identical(predict(model, cbind(0:1, 0)), rbind(c(1, 2), c(5, 6)))
  expect_identical(forest_of(model)$value[1:2], c(2, 3))
})

test_that("the splits of a file that histboost wrote have their values without the exact state too", {
  x <- few_valued_frame(300)[1:4]
  y <- x$real + x$count + rnorm(300)
  for (strategy in c("one_output_per_tree", "multi_output_tree")) {
    model <- fit(x, cbind(y, -2 * y), eta = 0.1, lambda = 4, num_parallel_tree = 2, multi_strategy = strategy)
    expect_equal(forest_of(through_plain_file(model))$value, forest_of(model)$value, tolerance = 1e-3)
  }
})
