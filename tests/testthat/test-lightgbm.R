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
  for (end in c("\n", "\r\n", " \n")) expect_identical(predict(load_lines(small_file, end), x), c(1, 1, 2, 2, 3, 3))
  expect_identical(predict(load_lines(replace(small_file, 1, "\ufefftree")), x), c(1, 1, 2, 2, 3, 3))
  endless <- load_lines(sub("threshold=0.5", "threshold=inf", sub("type=10", "type=8", small_file)))
  expect_identical(predict(endless, cbind(a = c(-Inf, 0, Inf, NA), g = 1)), c(1, 1, 1, 2))
})

test_that("a code is rounded towards zero, however often a row is predicted", {
  model <- load_lines(small_file)
  by_row <- function(code) predict(model, cbind(a = 1, g = code))
  expect_identical(vapply(c(1, 1, 1.9, 0.5, -1.5, 33.2), by_row, 0), c(2, 2, 2, 3, 3, 2))
})

# The same tree, with a third column that no split uses. `g` has the codes 0 and 1.
load_pandas <- function(labels, infos = "[0:1] -1:0:1 none", declared = "1") {
  lines <- sub("max_feature_idx=1", "max_feature_idx=2", sub("names=a g", "names=a g k", small_file))
  lines[startsWith(lines, "feature_infos")] <- paste0("feature_infos=", infos)
  load_lines(c(lines, sprintf("[categorical_feature: %s]", declared), paste0("pandas_categorical:", labels)))
}

test_that("pandas' labels match text, numbers and logicals", {
  with_g <- function(labels, g) unname(predict(load_pandas(labels), data.frame(a = 1, g = g, k = 0)))
  expect_identical(with_g('[["u", "v"]]', c("v", "u", NA)), c(2, 3, 3))
  for (g in list(c(1e5, 4), c(100000L, 4L), factor(c(1e5, 4)), c("100000.0", "4.0"))) {
    expect_identical(with_g("[[4, 100000]]", g), c(2, 3))
  }
  for (g in list(c(TRUE, FALSE), c("True", "False"), 1:0)) expect_identical(with_g("[[false, true]]", g), c(2, 3))
  expect_identical(with_g("[[0.3, 0.30000000000000004]]", c(0.1 + 0.2, 0.3)), c(2, 3))
  expect_identical(with_g("[[0.5, Infinity]]", c(Inf, 0.5)), c(2, 3))
  expect_identical(with_g('[["01", "02"]]', 2:1), c(2, 3))
  expect_identical(with_g('[["a", 2]]', c("2", "a")), c(2, 3))
  expect_identical(with_g("[[9007199254740992, 9007199254740993]]", "9007199254740993"), 2)
  expect_caution(expect_identical(with_g('[["6", "7"]]', "007"), 3), "not seen")
  expect_caution(expect_identical(with_g("[[4, 6]]", 1), 3), "not seen")
  expect_refusal(with_g('[["u", "v"]]', 1), "`g` of `newdata` is a number")
  expect_identical(predict(load_pandas("[[4, 6]]"), cbind(a = 1, g = 1:0, k = 0)), c(2, 3))
  declared <- xgb.DMatrix(data.frame(a = 1, g = 1:0, k = 0), feature_types = c("q", "c", "q"))
  expect_identical(unname(predict(load_pandas("[[1, 2]]"), declared)), c(2, 3))
  expect_refusal(predict(load_pandas("[[4, 6]]"), cbind(a = 1, g = 6, k = 0)), "must hold their codes")
})

test_that("pandas' labels find their columns beside ordered and constant ones", {
  rows <- data.frame(a = c(10, 20), g = "v", k = "only")
  model <- load_pandas('[[10, 20], ["u", "v"], ["only"]]', declared = "1,2")
  expect_identical(model$state$schema$kinds, c("ordered", "factor", "factor"))
  expect_identical(unname(predict(model, rows)), c(1, 2))
  # The codes of `g` are too high for these labels, so it was a column of integers that the user declared.
  model <- load_pandas("[[10, 20]]", infos = "[0:1] -1:1:33 [0.5:2]")
  expect_identical(unname(predict(model, data.frame(a = c(10, 20), g = 33, k = 1))), c(1, 2))
  expect_refusal(load_pandas("[[1], [2], [3], [4]]"), "pandas_categorical")

  unsure <- load_pandas("[[10, 20]]", infos = "[0:1] -1:1:33 [0:1]")
  expect_identical(unname(predict(unsure, data.frame(a = factor(c(10, 20)), g = 33, k = 1))), c(1, 2))
  expect_identical(unname(predict(unsure, data.frame(a = 0:1, g = 33, k = "20"))), c(1, 2))
  file <- withr::local_tempfile(fileext = ".csv", lines = c("a,g,k", "low,33,1", "high,33,1"))
  expect_identical(predict(load_pandas('[["low", "high"]]', infos = "[0:1] -1:1:33 [0:1]"), file), c(1, 2))
  expect_refusal(predict(unsure, data.frame(a = 10, g = 33, k = 1)), "1 of `a` and `k` had categories")
})

test_that("the places that labels can have are those of all the assignments that fit", {
  withr::local_seed(1)
  for (trial in 1:200) {
    lists <- sample(4, 1)
    fits <- matrix(runif(6 * lists) < 0.7, 6)
    is_needed <- runif(6) < 0.2
    want <- fits & FALSE
    for (features in utils::combn(6, lists, simplify = FALSE)) {
      cells <- cbind(features, seq_len(lists))
      if (all(fits[cells], which(is_needed) %in% features)) want[cells] <- TRUE
    }
    expect_identical(possible_places(fits, is_needed), want)
  }
})

test_that("what cannot be represented, or is damaged, is refused by name", {
  with_line <- function(line) load_lines(replace(small_file, startsWith(small_file, sub("=.*", "=", line)), line))
  expect_refusal(with_line("is_linear=1"), "linear_tree")
  expect_refusal(with_line("objective=regression sqrt"), "sqrt")
  expect_refusal(with_line("leaf_value=1 2"), "leaf_value")
  for (line in c("left_child=0 -2", "split_feature=0 2", "threshold=0.5 1", "cat_boundaries=2 0", "num_leaves=1e9")) {
    expect_refusal(with_line(line), "damaged")
  }
  expect_refusal(load_lines(small_file[1:20]), "cut short.*end of trees")
  expect_refusal(load_lines(small_file, "\r"), "carriage returns")
})

test_that("many trees keep their order, and all that any of them shows of a column, on any threads", {
  trees <- lapply(1:1500, function(i) sub("leaf_value=1", paste0("leaf_value=", i), small_file[10:26]))
  trees[[1400]] <- sub("threshold=0.5", "threshold=-0.5", sub("type=10", "type=6", trees[[1400]]))
  load_on <- function(threads) {
    before <- xgb.get.config()
    withr::defer(do.call(xgb.set.config, before))
    xgb.set.config(nthread = threads)
    load_lines(c(small_file[1:9], unlist(trees), "end of trees"))$state
  }
  shared <- load_on(2)
  expect_identical(shared$forest$value[5 * (1:1500) - 2], as.double(1:1500))
  expect_identical(shared$schema$lightgbm$zero_is_missing, c(TRUE, FALSE))
  expect_identical(mget(c("forest", "schema"), shared), mget(c("forest", "schema"), load_on(1)))
})

for (seed in 1:25) {
  test_that(paste("a random model predicts the same in LightGBM, here and in XGBoost, with seed", seed), {
    skip_if_not_installed("lightgbm")
    skip_if_not_installed("Matrix")
    expect_identical(sweep_lightgbm(seed)$faults, character())
  })
}

test_that("zeros are missing beside a code of 0, and bins that cannot say so are refused", {
  skip_if_not_installed("lightgbm")
  withr::local_seed(1)
  x <- cbind(`my amount` = sample(-2:2, 400, TRUE), g = sample(0:3, 400, TRUE))
  theirs <- train_lightgbm(x, 5 * x[, 1] %in% c(0, 2) + (x[, 2] == 0), zero_as_missing = TRUE, categorical = 2)
  ours <- load_lightgbm(theirs)
  file <- withr::local_tempfile(fileext = ".csv")
  utils::write.csv(x, file, row.names = FALSE)
  expect_equal(predict(ours, file), predict(theirs, x))
  expect_refusal(predict(ours, xgb.QuantileDMatrix(x, feature_types = c("q", "c"))), "reads its zeros")
  expect_refusal(xgb.importance(theirs), "save_model_to_string")
  skip_if_not_installed("shapviz")
  expect_named(shapviz::shapviz(ours, x)$X, c("my_amount", "g"))
})

test_that("trees that would grow without bound for XGBoost are saved in a file that it refuses", {
  # A chain of 40 splits, each of which sends zeros right although they are below its threshold.
  numbers <- function(key, values) paste0(key, "=", paste(values, collapse = " "))
  model <- load_lines(c(
    small_file[1:7], "feature_infos=[0:50] none", "Tree=0", "num_leaves=41", "num_cat=0", numbers("threshold", 1:40),
    mapply(numbers, c("split_feature", "split_gain", "internal_value"), list(numeric(40))),
    numbers("decision_type", rep(4, 40)), numbers("left_child", -(1:40)), numbers("right_child", c(1:39, -41)),
    numbers("leaf_value", 1:41), numbers("leaf_count", rep(1, 41)), numbers("internal_count", 41:2), "end of trees"
  ))
  expect_caution(bytes <- xgb.save.raw(model), "will refuse the file")
  expect_identical(predict(xgb.load.raw(bytes), cbind(a = c(0, 2), g = 0)), c(41, 2))
  expect_identical(read_document(bytes)$learner$gradient_booster, list(name = "histboost_only"))
})

test_that("LightGBM's parameters work where they mean what ours do, and otherwise name the nearest", {
  fit <- function(...) histboost(mpg ~ ., mtcars, nrounds = 3, seed = 1, ...)$state$forest
  expect_identical(
    expect_silent(fit(num_leaves = 5, feature_fraction = 0.5, lambda_l2 = 3, bagging_fraction = 0.9, bagging_freq = 1)),
    fit(
      max_leaves = 5, grow_policy = "lossguide", max_depth = 0, colsample_bytree = 0.5, reg_lambda = 3, subsample = 0.9
    )
  )
  expect_caution(fit(min_data_in_leaf = 5), "nearest is `min_child_weight`")
  expect_identical(fit(num_leaf = 4, min_split_gain = 2), fit(num_leaves = 4, min_split_loss = 2))
})

test_that("as in LightGBM, rows are drawn only if there is a bagging_freq", {
  fit <- function(...) histboost(mpg ~ ., mtcars, nrounds = 3, seed = 1, ...)$state$forest
  expect_caution(expect_identical(fit(bagging_fraction = 0.5), fit()), "without `bagging_freq`")
  expect_identical(expect_silent(fit(bagging_fraction = 0.5, bagging_freq = 0)), fit())
  expect_identical(expect_silent(fit(subsample = 0.5, subsample_freq = 0)), fit())
  expect_identical(expect_silent(fit(sub_row = 0.5, subsample_freq = 1)), fit(subsample = 0.5))
  expect_caution(expect_identical(fit(bagging = 0.5, bagging_freq = 5), fit(subsample = 0.5)), "every tree")
  expect_refusal(fit(bagging_fraction = 2), "bagging_fraction")
})

test_that("an object of XGBoost's own is refused with the way to convert it", {
  expect_refusal(xgb.dump(structure(list(), class = "xgb.Booster")), "xgboost::xgb.save.raw\\(model\\)")
  expect_refusal(xgb.train(list(), structure(list(), class = "xgb.DMatrix"), 1), "histboost::xgb.DMatrix")
})
