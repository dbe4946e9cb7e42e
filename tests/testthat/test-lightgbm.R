# Values up to 0.5 go left, as do missing ones. The others go to 2 if their code is 1 or 33, and otherwise to 3.
small_file <- c(
  "tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "max_feature_idx=1", "objective=regression",
  "feature_names=a g", "feature_infos=[0:1] 0:1:33", "", "Tree=0", "num_leaves=3", "num_cat=1", "split_feature=0 1",
  "split_gain=9 4", "threshold=0.5 0", "decision_type=10 9", "left_child=-1 -2", "right_child=1 -3",
  "leaf_value=1 2 3", "leaf_count=5 3 2", "internal_value=0 0", "internal_count=10 5", "cat_boundaries=0 2",
  "cat_threshold=2 2", "is_linear=0", "", "end of trees"
)
load_lines <- function(lines, end = "\n") xgb.load.raw(charToRaw(paste0(lines, end, collapse = "")))

test_that("LightGBM's thresholds, sets and missing values are read as it means them", {
  x <- cbind(a = c(0.5, NA, 0.5 + 2^-53, 1, 1, 1), g = c(1, 1, 1, 33, 2, NA))
  for (end in c("\n", "\r\n")) expect_identical(predict(load_lines(small_file, end), x), c(1, 1, 2, 2, 3, 3))
  labelled <- load_lines(c(small_file, 'pandas_categorical:[["u", "v"]]'))
  expect_identical(unname(predict(labelled, data.frame(a = 1, g = c("v", "u")))), c(2, 3))
})

test_that("what cannot be represented, or is damaged, is refused by name", {
  with_line <- function(line) load_lines(replace(small_file, startsWith(small_file, sub("=.*", "=", line)), line))
  expect_refusal(with_line("is_linear=1"), "linear_tree")
  expect_refusal(with_line("objective=regression sqrt"), "sqrt")
  expect_refusal(with_line("leaf_value=1 2"), "leaf_value")
  for (line in c("left_child=0 -2", "split_feature=0 2", "threshold=0.5 1", "cat_boundaries=2 0", "num_leaves=1e9")) {
    expect_refusal(with_line(line), "damaged")
  }
  expect_refusal(load_lines(small_file[1:20]), "cut short")
})

test_that("LightGBM's own models predict and are explained as it does", {
  skip_if_not_installed("lightgbm")
  set.seed(1)
  x <- cbind(a = replace(rnorm(900), 1:90, NA), g = sample(0:39, 900, TRUE), z = rbinom(900, 1, 0.3) * runif(900))
  y <- x[, "g"] %% 3 + is.na(x[, "a"]) + x[, "z"] + runif(900)
  new <- rbind(x, c(0, 77, NA), c(0, NA, 0))
  for (params in list(
    list(objective = "regression"), list(objective = "binary", sigmoid = 0.5),
    list(objective = "quantile", alpha = 0.2),
    list(objective = "multiclass", num_class = 5), list(objective = "multiclassova", num_class = 5),
    list(objective = "tweedie"), list(objective = "regression", min_gain_to_split = 1e9),
    list(objective = "regression", boosting = "rf", bagging_freq = 1, bagging_fraction = 0.5)
  )) {
    label <- switch(params$objective, binary = +(y > 2), multiclass = , multiclassova = floor(y), y)
    data <- lightgbm::lgb.Dataset(x, label = label, categorical_feature = "g")
    theirs <- lightgbm::lgb.train(c(params, num_threads = 1, min_data_per_group = 5), data, 5, verbose = -1)
    ours <- xgb.load.raw(charToRaw(theirs$save_model_to_string()))
    expect_equal(unname(predict(ours, new)), predict(theirs, new), tolerance = 1e-12)
    expect_identical(predict(xgb.load.raw(suppressWarnings(xgb.save.raw(ours))), new), predict(ours, new))
    if (length(params) == 1) {
      expect_equal(unname(predict(ours, new, predcontrib = TRUE)), unname(predict(theirs, new, type = "contrib")))
    }
  }
  zeros <- lightgbm::lgb.Dataset(x[, -2], label = y, params = list(zero_as_missing = TRUE))
  theirs <- lightgbm::lgb.train(list(objective = "regression", num_threads = 1), zeros, 5, verbose = -1)
  expect_equal(predict(xgb.load.raw(charToRaw(theirs$save_model_to_string())), new[, -2]), predict(theirs, new[, -2]))
  expect_refusal(xgb.importance(theirs), "save_model_to_string")
})

test_that("LightGBM's parameters work where they mean what ours do, and otherwise name the nearest", {
  fit <- function(...) histboost(mpg ~ ., mtcars, nrounds = 3, ...)$state$forest
  expect_identical(
    expect_silent(fit(num_leaves = 5, feature_fraction = 0.5, lambda_l2 = 3, bagging_fraction = 0.9, bagging_freq = 1)),
    fit(
      max_leaves = 5, grow_policy = "lossguide", max_depth = 0, colsample_bytree = 0.5, reg_lambda = 3, subsample = 0.9
    )
  )
  expect_caution(fit(min_data_in_leaf = 5), "nearest is `min_child_weight`")
})

test_that("an object of XGBoost's own is refused with the way to convert it", {
  expect_refusal(xgb.dump(structure(list(), class = "xgb.Booster")), "xgboost::xgb.save.raw\\(model\\)")
  expect_refusal(xgb.train(list(), structure(list(), class = "xgb.DMatrix"), 1), "histboost::xgb.DMatrix")
})
