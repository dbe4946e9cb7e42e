set.seed(1)
x <- data.frame(
  f = factor(sample(c(letters[1:9], NA), 400, TRUE), letters[1:10]), g = factor(sample(3, 400, TRUE)),
  a = replace(runif(400), 1:9, NA), b = replace(runif(400), 10:19, 0)
)
y <- as.integer(addNA(x$f)) * (x$g == 1) + 9 * (x$b > 0.5) + ifelse(is.na(x$a), 0, 9 * (x$a > x$b)) + rnorm(400)
derived <- list(
  new_derived("statistic", 1:2), new_derived("count", 1:2), new_derived("sum", 3:4, values = c(2, -2)),
  new_derived("product", 3:4), new_derived("ratio", 3:4)
)
model <- fit_derived(x, y, derived, nrounds = 20, colsample_bytree = 0.6)

# The same forest, for a table that has the derived features as columns.
flat <- xgb.copy.Booster(model)
flat$state$schema <- schema_of_trees(model$state$schema)
cell <- interaction(addNA(x$f), x$g)
flat_x <- stats::setNames(cbind(
  x, core_float32(ave(y - mean(y), cell, FUN = function(r) sum(core_float32(r)) / (length(r) + 2))),
  ave(y, cell, FUN = length) - 1, 2 * x$a - 2 * x$b, x$a * x$b, replace(x$a / x$b, x$b == 0, NA)
), flat$state$schema$names)

test_that("derived features are what their names say, from any number of rows", {
  expect_identical(names(flat_x)[-(1:4)], c("statistic(f,g)", "count(f,g)", "2*a-2*b", "a*b", "a/b"))
  expect_setequal(xgb.importance(flat)$Feature, names(flat_x))
  expect_identical(predict(model, x), predict(flat, flat_x))
  expect_identical(predict(model, x, predleaf = TRUE), predict(flat, flat_x, predleaf = TRUE))
  for (row in c(1, 10, 20, 21)) expect_identical(unname(predict(model, x[row, ])), predict(model, x)[[row]])
  expect_identical(unname(predict(model, x[rep(1:400, 200), ])), rep(unname(predict(model, x)), 200))
  expect_length(predict(model, x[0, ]), 0)
})

test_that("arithmetic on three columns is what its name says, and survives a file", {
  three <- cbind(x[c("a", "b")], c = replace(rnorm(400), 15:25, 0))
  fitted <- fit_derived(three, y, triples(), nrounds = 30, colsample_bytree = 0.3)
  plain <- xgb.copy.Booster(fitted)
  plain$state$schema <- schema_of_trees(fitted$state$schema)
  names <- plain$state$schema$names
  expect_identical(names[-(1:3)], c("a*b*c", "a*b/c", "a-0.5*b+2*c", "(a-b)/c", "(2*a+b)*c"))
  expect_setequal(xgb.importance(plain)$Feature, names)
  columns <- sapply(names, function(name) eval(str2lang(name), three))
  expect_identical(unname(predict(fitted, three)), predict(plain, replace(columns, !is.finite(columns), NA)))
  expect_warning(saved <- xgb.save.raw(fitted), "refuse the file")
  expect_identical(predict(xgb.load.raw(saved), three), predict(fitted, three))
})

test_that("autoboost() finds a ratio of three columns, and credits no other", {
  draw <- function(n) {
    columns <- as.data.frame(matrix(exp(rnorm(5 * n)), n, dimnames = list(NULL, letters[1:5])))
    cbind(columns, y = with(columns, sin(log(a * b / c)) + log(a * b / c) / 2) + rnorm(n, 0, 0.1))
  }
  found <- autoboost(y ~ ., draw(700), nthreads = 2)
  new <- draw(2000)
  expect_true("a*b/c" %in% schema_of_trees(found$state$schema)$names)
  expect_lt(sqrt(mean((predict(found, new) - new$y)^2)), 0.15)
  expect_lt(sum(importance_of(found)[c("d", "e")], na.rm = TRUE), 0.02)
})

test_that("with no references, a derived feature's SHAP values and importance are divided equally", {
  shares <- rbind(diag(5)[1:4, ], matrix(c(1, 1, 0, 0, 0) / 2, 2, 5, TRUE), matrix(c(0, 0, 1, 1, 0) / 2, 3, 5, TRUE))
  shares <- rbind(shares, c(0, 0, 0, 0, 1))
  explain <- function(model, x, ...) unname(predict(model, x[1:30, ], base_margin = 1:30, ...))
  expect_equal(explain(model, x, predcontrib = TRUE), explain(flat, flat_x, predcontrib = TRUE) %*% shares)
  pairs <- explain(flat, flat_x, predinteraction = TRUE)[7, , ]
  expect_equal(explain(model, x, predinteraction = TRUE)[7, , ], t(shares) %*% pairs %*% shares)
  gains <- importance_of(flat)[names(flat_x)] %*% shares[1:9, 1:4]
  expect_equal(unname(importance_of(model)[names(x)]), c(gains))
})

test_that("a statistic is the weighted mean residual, shrunk by two rows of average weight", {
  weight <- rep_len(c(0, 1, 3), 400)
  fitted <- fit_derived(x["f"], y, NULL, target_statistics = TRUE, weight = weight)$state$schema$derived
  level <- factor(replace(as.integer(x$f), is.na(x$f), 0))
  sums <- function(values) as.vector(tapply(values, level, sum))
  expect_identical(fitted[[1]]$keys, as.double(levels(level)))
  expected <- sums(weight * (y - weighted.mean(y, weight))) / (sums(weight) + 2 * mean(weight[weight > 0]))
  expect_equal(fitted[[1]]$values, expected, tolerance = 1e-6)
  expect_equal(fitted[[2]]$values, sums(weight > 0) - 1)
})

test_that("a number's statistic is what sets each value apart from its neighbours", {
  set.seed(3)
  price <- sample(c(round(rnorm(40), 2), 0, -0, NA, Inf), 600, TRUE)
  label <- rnorm(600) + ifelse(is.finite(price), 3 * price + (100 * price) %% 3, 5)
  weight <- ifelse(price %in% price[is.finite(price)][[1]], 0, rep_len(c(0, 1, 3), 600))
  fitted <- fit_derived(data.frame(price), label, list(new_derived("statistic", 1)), nrounds = 20, weight = weight)
  feature <- fitted$state$schema$derived[[1]]
  counts <- is.finite(price) & weight > 0
  seen <- sort(unique(price[counts]))
  entry_of <- function(k) {
    near <- price %in% seen[-k][abs(seq_along(seen) - k)[-k] <= 2]
    own <- price %in% seen[[k]]
    total <- sum(weight[own] * (label[own] - weighted.mean(label[near], weight[near])))
    if (sum(own & counts) < 2) 0 else total / (sum(weight[own]) + 2 * mean(weight[weight > 0]))
  }
  statistic_at <- function(x) data.table::fcoalesce(value_from_keys(feature, seen)[match(x, seen)], 0)
  expected <- vapply(seq_along(seen), entry_of, 0)
  expect_equal(statistic_at(seen), expected, tolerance = 1e-5)

  new <- data.frame(price = c(price, seen + 0.004, -Inf, 99))
  plain <- xgb.copy.Booster(fitted)
  plain$state$schema <- schema_of_trees(fitted$state$schema)
  expect_setequal(xgb.importance(plain)$Feature, c("price", "statistic(price)"))
  columns <- cbind(new, "statistic(price)" = statistic_at(new$price))
  expect_identical(predict(fitted, new), predict(plain, columns))
  # The last digits of a number may change on its way to the model.
  for (beside in list(new$price * (1 - 2^-24), new$price * (1 + 2^-24), new$price + 1e-9, new$price - 9e-5)) {
    moved <- replace(columns, "price", beside)
    expect_identical(predict(fitted, moved["price"]), predict(plain, moved))
  }
  expect_warning(saved <- xgb.save.raw(fitted, "json"), "refuse the file")
  expect_match(rawToChar(saved), '"histboost_state":"3:', fixed = TRUE)
  expect_identical(predict(xgb.load.raw(saved), new), predict(fitted, new))
})

test_that("a number that recurs lends its statistic to its own rounding errors, and to no other number", {
  set.seed(5)
  columns <- list(
    few_keys = c(rep(c(250.1, 99999), 100), runif(400, 0, 500)),
    large = 1.7e9 + sample(300, 600, TRUE),
    fine = round(47.5 + sample(300, 600, TRUE) / 1e4, 4),
    computed = sample(30, 600, TRUE) / 10 + sample(30, 600, TRUE) / 10,
    extreme = sample(c(-1.7e308, -1, 0, 5e-324, 1e-323, 1e308), 600, TRUE)
  )
  for (name in names(columns)) {
    number <- columns[[name]]
    label <- rnorm(600) + match(signif(number, 12), signif(number, 12)) %% 7
    fitted <- fit_derived(data.frame(number), label, list(new_derived("statistic", 1)), nrounds = 5)
    feature <- fitted$state$schema$derived[[1]]
    expect_false(is.unsorted(feature$keys, strictly = TRUE))
    recurring <- unique(number[duplicated(number)])
    entries <- value_from_keys(feature, recurring)
    expect_identical(length(setdiff(entries, 0)), length(recurring))
    if (name %in% c("few_keys", "large", "fine")) {
      expect_identical(unique(value_from_keys(feature, setdiff(number, recurring))), 0)
    }
    if (name %in% c("few_keys", "fine")) expect_identical(value_from_keys(feature, core_float32(recurring)), entries)
    if (name == "computed") expect_false(any(value_from_keys(feature, core_float32(recurring)) == 0))

    new <- data.frame(number = c(number, feature$keys, NA, Inf))
    plain <- xgb.copy.Booster(fitted)
    plain$state$schema <- schema_of_trees(fitted$state$schema)
    statistic <- data.table::fcoalesce(value_from_keys(feature, new$number), 0)
    expect_identical(predict(fitted, new), predict(plain, cbind(new, "statistic(number)" = statistic)))
  }
  fitted$state$schema$derived[[1]]$keys[[1]] <- -.Machine$double.xmax
  expect_refusal(predict(fitted, new), "damaged")
})

test_that("a fold's held-out rows read a number's statistic as new rows do, and have no part in it", {
  set.seed(6)
  price <- c(sample(50, 400, TRUE), sample(50, 200, TRUE) + c(1e-4, 0.4))
  label <- rnorm(50)[round(price)] + rnorm(600, sd = 0.1)
  features <- list(new_derived("statistic", 1))
  data <- xgb.DMatrix(data.frame(price), label = label)
  fold <- list(train = 1:400, test = 401:600, derived = features, keeps_model = TRUE)
  member <- list(params = resolve_params(list(nthread = 1)), data = data, features = 0, rounds = 10)
  found <- fit_members(list(member), list(fold))[[1]]
  expect_equal(c(found$margins), unname(predict(new_booster(found$states[[1]]), data.frame(price = price[401:600]))))
  alone <- fit_derived(data.frame(price = price[1:400]), label[1:400], features, nrounds = 1)
  expect_identical(found$states[[1]]$schema$derived[[1]]$keys, alone$state$schema$derived[[1]]$keys)
})

test_that("autoboost() learns values that mean something of their own, and takes a new one to be like its neighbours", {
  set.seed(4)
  effects <- rnorm(600)
  d <- data.frame(price = sample(600, 4000, TRUE), size = runif(4000))
  truth <- function(d) d$price / 50 + d$size + effects[d$price]
  found <- autoboost(d, truth(d) + rnorm(4000, sd = 0.5), nthreads = 2)
  new <- data.frame(price = 1:600, size = 0.5)
  expect_lt(sqrt(mean((predict(found, new) - truth(new))^2)), 0.5)
  expect_lt(mean(abs(predict(found, transform(new, price = price + 1e-6)) - predict(found, new))), 0.01)
  between <- predict(found, transform(new, price = price + 0.5))
  expect_equal(unname(coef(lm(between ~ new$price))[[2]]), 1 / 50, tolerance = 0.05)
  expect_equal(rowSums(predict(found, new[1:20, ], type = "contrib")), predict(found, new[1:20, ]))
})

test_that("no row's own label is in its statistics", {
  allow_constant_models()
  ids <- data.frame(id = factor(1:2000))
  noise <- rnorm(2000)
  expect_identical(unique(histboost(ids, noise, nrounds = 3, target_statistics = TRUE)$state$forest$size), 1L)
  expect_gt(cor(predict(histboost(ids, noise, nrounds = 100), ids), noise), 0.5)
})

test_that("a file holds derived features, and XGBoost is given sets or nothing", {
  for (format in c("ubj", "json")) {
    expect_warning(saved <- xgb.save.raw(model, format), "refuse the file")
    expect_identical(lasting_state(xgb.load.raw(saved)), lasting_state(model))
  }
  encoded <- xgb.train(list(target_statistics = TRUE), xgb.DMatrix(x, label = y), 10)
  expect_silent(exported <- xgb.save.raw(encoded, "json"))
  as_sets <- xgb.load.raw(edit_json(exported, '"histboost_checksum":"', '"histboost_checksum":"0'))
  new <- transform(x, f = replace(f, 1:5, "j"))
  expect_null(as_sets$state$schema[["derived"]])
  expect_caution(ours <- predict(encoded, new), "not seen")
  expect_equal(suppressWarnings(predict(as_sets, new)), ours, tolerance = 1e-6)

  skip_if_not_installed("xgboost")
  theirs <- callr::r(function(exported, saved, new) {
    list(predict(xgboost::xgb.load.raw(exported), new), try(xgboost::xgb.load.raw(saved), silent = TRUE))
  }, list(exported, saved, new))
  expect_equal(unname(theirs[[1]]), unname(ours), tolerance = 1e-5)
  expect_match(theirs[[2]], "histboost_derived_features")
})

test_that("training goes on with the data that the statistics came from, and no other", {
  data <- xgb.DMatrix(x, label = y)
  params <- list(target_statistics = TRUE, seed = 3, subsample = 0.8)
  half <- xgb.train(params, data, 3)
  expect_identical(xgb.train(list(), data, 3, xgb_model = half)$state$forest, xgb.train(params, data, 6)$state$forest)
  expect_refusal(xgb.train(list(), data[1:300, ], 3, xgb_model = half), "only with the `data`")
})

test_that("batches on disk give the same statistics and trees", {
  parts <- lapply(split(1:400, rep(1:3, c(7, 300, 93))), function(rows) xgb.DataBatch(x[rows, ], label = y[rows]))
  step <- function(env) if ((env$i <- env$i + 1) <= 3) parts[[env$i]]
  batches <- xgb.ExtMemDMatrix(xgb.DataIter(f_reset = function(env) env$i <- 0, f_next = step))
  fit <- function(data) xgb.train(list(target_statistics = TRUE, seed = 1), data, 3)$state
  expect_identical(fit(batches)$forest, fit(xgb.DMatrix(x, label = y))$forest)
})

test_that("what cannot have derived features is refused by name", {
  params <- list(target_statistics = TRUE)
  data <- xgb.DMatrix(x, label = y)
  expect_refusal(xgb.train(params, xgb.QuantileDMatrix(x, label = y), 1), "`target_statistics` needs the values")
  squared <- function(margins, data) list(grad = margins - y, hess = 1 + 0 * y)
  expect_refusal(xgb.train(params, data, 1, objective = squared), "custom")
  expect_refusal(predict(model, xgb.QuantileDMatrix(x)), "derived features needs the values")
  exact <- list(max_thresholds = 1, tree_method = "exact")
  expect_refusal(xgb.train(exact, xgb.DMatrix(x[3:4], label = y), 1), "`max_thresholds`")
})

test_that("damaged derived features are refused", {
  for (edit in list(list(inputs = c(1L, 5L)), list(inputs = 1:4), list(kind = "other"), list(values = 1))) {
    damaged <- xgb.copy.Booster(model)
    damaged$state$schema$derived[[1]][names(edit)] <- edit
    expect_refusal(predict(damaged, x), "damaged")
  }
})

test_that("max_thresholds tries evenly spaced thresholds, from a start that each node draws", {
  step <- xgb.DMatrix(cbind(v = 1:101), label = 1:101 > 50)
  roots <- function(most) {
    params <- list(max_thresholds = most, max_depth = 1, eta = 1e-9, seed = 1)
    round(xgb.train(params, step, 2000)$state$forest$threshold[c(TRUE, FALSE, FALSE)])
  }
  expect_setequal(roots(1), 2:101)
  expect_setequal(roots(20), 49:53)
  expect_setequal(roots(0), 51)
})

test_that("trees cannot tell a common level's rows apart by its statistic, unless they are of only a few units", {
  set.seed(11)
  shops <- data.frame(shop = factor(c(rep(0, 800), sample(40, 200, TRUE))))
  sales <- rlnorm(1000, 0, 1.5)
  covers_of_leaf <- function(...) {
    data <- xgb.DMatrix(shops, label = sales)
    data$state$info <- c(data$state$info, list(...))
    model <- xgb.train(list(target_statistics = TRUE, max_depth = 8, colsample_bytree = 0.5, nthread = 1), data, 10)
    leaves <- predict(model, shops[1, , drop = FALSE], predleaf = TRUE)
    nodes <- xgb.model.dt.tree(model)
    nodes$Cover[match(paste(0:9, leaves), paste(nodes$Tree, nodes$Node))]
  }
  expect_gte(min(covers_of_leaf()), 800)
  expect_gte(min(covers_of_leaf(units = as.double(1:1000 %/% 4))), 800)
  expect_lt(min(covers_of_leaf(units = as.double(1:1000 %/% 20))), 800)
})

test_that("a heavy-tailed target's predictions add up, though most rows have one level of a factor with many", {
  set.seed(12)
  draw <- function(n) {
    data.frame(a = runif(n), title = factor(ifelse(runif(n) < 0.85, 0, sample(600, n, TRUE)), 0:600))
  }
  later <- draw(5000)
  for (objective in c("reg:squarederror", "count:poisson")) {
    ratios <- replicate(12, {
      rows <- draw(2000)
      sales <- rlnorm(2000, 3 * rows$a + (as.integer(rows$title) %% 2), 1.3)
      model <- suppressWarnings(autoboost(rows, sales, objective = objective, effort = "quick", nthreads = 1))
      mean(suppressWarnings(predict(model, later))) / mean(sales)
    })
    expect_lt(sqrt(mean(log(ratios)^2)), 0.05)
  }
})
