quick <- function(...) autoboost(..., effort = "quick", nthreads = 1)
count_trees <- function(model) length(unique(xgb.model.dt.tree(model)$Tree))
rmse <- function(a, b) sqrt(mean((a - b)^2))
columns <- function(n) data.frame(a = runif(n), b = runif(n), c = runif(n))
signal <- function(x) 4 * sin(4 * x$a * x$b) + 3 * x$c

set.seed(1)
x <- columns(600)
y <- signal(x) + rnorm(600, 0, 0.5)
new <- columns(4000)
new_y <- signal(new) + rnorm(4000, 0, 0.5)
classes <- factor(ceiling(8 * rank(y) / 600))

test_that("a blend within its budget is left alone, and any smaller budget is kept", {
  whole <- autoboost(x, y, nthreads = 1)
  trees <- count_trees(whole)
  expect_same_model(autoboost(x, y, max_trees = trees, nthreads = 1), whole)
  for (budget in c(trees - 1, trees %/% 2 - 1, 200)) {
    small <- autoboost(x, y, max_trees = budget, nthreads = 1)
    expect_lte(count_trees(small), budget)
    expect_lt(rmse(predict(small, new), new_y), 1.05 * rmse(predict(whole, new), new_y))
  }
})

test_that("the held-out score and the intervals are those of the smaller model", {
  for (budget in c(1, 3, 20)) {
    model <- quick(x, y, max_trees = budget)
    expect_lte(count_trees(model), budget)
    error <- rmse(predict(model, new), new_y)
    expect_lt(error, 0.7 * sd(new_y))
    expect_equal(rmse(fitted(model), y), error, tolerance = 0.2)
    band <- predict(model, new, interval = "prediction", level = 0.8)
    expect_equal(mean(new_y >= band[, "lwr"] & new_y <= band[, "upr"]), 0.8, tolerance = 0.12)
  }
})

test_that("the trees of every target count, and those that make up for a short one", {
  targets <- cbind(hard = y, easy = x$a > 0.5, idle = rnorm(600))
  model <- quick(x, targets, max_trees = 100)
  expect_lte(count_trees(model), 100)
  expect_lt(rmse(predict(model, new)[, "hard"], new_y), 0.7)
})

test_that("a budget is refused if it is no count, or below one tree for each output", {
  for (budget in list(0, 2.5, NA, "9", c(5, 6))) expect_refusal(quick(x, y, max_trees = budget), "`max_trees` must be")
  expect_refusal(quick(x, classes, max_trees = 7), "`max_trees` must be at least 8")
  expect_refusal(quick(x, cbind(y, y), max_trees = 1), "`max_trees` must be at least 2")
  expect_refusal(quick(x, y, objective = "reg:quantileerror", quantile_alpha = 1:3 / 4, max_trees = 2), "at least 3")
})

test_that("many classes may share their trees, and the model is still an ordinary one", {
  set.seed(4)
  x$side <- factor(sample(letters, 600, TRUE))
  model <- quick(x, classes, max_trees = 16)
  expect_identical(model$state$params$multi_strategy, "multi_output_tree")
  expect_lte(count_trees(model), 16)
  expect_gt(cor(as.integer(predict(model, cbind(new, side = "a"), type = "class")), signal(new)), 0.85)
  expect_same_model(autoboost(x, classes, effort = "quick", max_trees = 16, nthreads = 2), model)

  margins <- predict(model, x, type = "raw")
  expect_equal(apply(predict(model, x, type = "contrib"), 1:2, sum), margins, ignore_attr = TRUE, tolerance = 1e-6)
  expect_identical(predict(xgb.load.raw(suppressWarnings(xgb.save.raw(model))), x, type = "raw"), margins)

  for (own in list(list(for_xgboost = TRUE), list(monotone_constraints = c(c = 1)))) {
    model <- rlang::exec(quick, x, classes, max_trees = 16, !!!own)
    expect_identical(model$state$params$multi_strategy, "one_output_per_tree")
    expect_lte(count_trees(model), 16)
  }
})

test_that("SQL restates a small model of many classes", {
  con <- databases$SQLite(environment())
  model <- quick(x, classes, max_trees = 16)
  DBI::dbWriteTable(con, "t", cbind(id = 1:600, x))
  expect_equal(predict_in_sql(model, con), predict(model, x), ignore_attr = TRUE, tolerance = 1e-6)
})

test_that("constraints and the user's own parameters hold", {
  model <- quick(
    x, y, max_trees = 30, monotone_constraints = c(a = 1), interaction_constraints = list(c("a", "b"), "c"),
    eta = 0.2, max_depth = 3
  )
  expect_lte(count_trees(model), 30)
  expect_identical(model$state$params[c("eta", "max_depth")], list(eta = 0.2, max_depth = 3), ignore_attr = TRUE)
  expect_gte(min(predict(model, transform(new, a = a + 0.1)) - predict(model, new)), 0)
  effect_of_c <- predict(model, transform(new, c = 0.9)) - predict(model, transform(new, c = 0.1))
  expect_lt(sd(effect_of_c), 1e-6)
  expect_gt(mean(effect_of_c), 1.5)
})

test_that("quantiles still cover, and weighted counts with an offset still add up", {
  levels <- c(0.1, 0.5, 0.9)
  for (budget in c(6, 90)) {
    model <- quick(x, y, objective = "reg:quantileerror", quantile_alpha = levels, max_trees = budget)
    expect_lte(count_trees(model), budget)
    expect_lt(max(abs(colMeans(new_y < predict(model, new)) - levels)), 0.06)
  }
  set.seed(2)
  d <- transform(x, years = runif(600, 1, 5), w = runif(600))
  d$claims <- rpois(600, d$years * exp(signal(x) / 2))
  model <- quick(claims ~ a + b + c + offset(log(years)), d, weights = w, objective = "count:poisson", max_trees = 4)
  expect_lte(count_trees(model), 4)
  expect_equal(sum(d$w * predict(model, d)), sum(d$w * d$claims), tolerance = 0.04)
})

test_that("a small model keeps its trend and calendar", {
  set.seed(3)
  days <- data.frame(day = as.Date("2021-01-04") + 0:1099)
  units <- 0:1099 / 10 + 20 * (0:1099 %% 7 > 4)
  past <- days[1:1000, , drop = FALSE]
  model <- quick(past, units[1:1000] + rnorm(1000), folds = past$day, max_trees = 8)
  expect_lte(count_trees(model), 8)
  expect_lt(rmse(predict(model, days)[-(1:1000)], units[-(1:1000)]), 1)
})

test_that("a small model still reads text", {
  set.seed(5)
  phrase <- function(word) paste(sample(c(word, sample(tolower(month.name), 7))), collapse = " ")
  write <- function(is_good) data.frame(review = vapply(ifelse(is_good, "fine", "poor"), phrase, ""))
  is_good <- runif(300) < 0.5
  model <- quick(write(is_good), is_good + rnorm(300, 0, 0.1), text = "review", max_trees = 5, verbosity = 0)
  expect_lte(count_trees(model), 5)
  expect_lt(rmse(predict(model, write(is_good)), is_good), 0.1)
})

test_that("a small model's survival curves are right on average", {
  skip_if_not_installed("survival")
  set.seed(6)
  rate <- function(x) exp(signal(x) / 2 - 2)
  times <- rexp(600, rate(x))
  for (objective in c("survival:cox", "survival:aft")) {
    model <- quick(x, survival::Surv(pmin(times, 3), times < 3), objective = objective, max_trees = 6)
    expect_lte(count_trees(model), 6)
    errors <- predict(model, new, type = "survival", times = 1) - exp(-rate(new))
    expect_lt(abs(mean(errors)), 0.05)
    expect_lt(rmse(errors, 0), 0.15)
  }
})

test_that("a budget holds under a time limit, and in the call that is kept", {
  for (seconds in c(0, 100)) {
    model <- autoboost(x, y, effort = "quick", max_trees = 3, time_limit = seconds, nthreads = 1)
    expect_lte(count_trees(model), 3)
    expect_same_model(update(model), model)
  }
})

test_that("each leaf takes a step towards what the trees before it have left of the gaps", {
  set.seed(7)
  rows <- xgb.DMatrix(x, label = as.integer(classes) %% 3)
  for (strategy in c("one_output_per_tree", "multi_output_tree")) {
    params <- list(objective = "multi:softprob", num_class = 3, max_depth = 3, multi_strategy = strategy, nthread = 1)
    model <- xgb.train(params, rows, if (strategy == "multi_output_tree") 101 else 35)
    gaps <- left <- matrix(rnorm(1800), 600) + x$a
    weights <- matrix(runif(1800), 600)
    leaves <- predict(model, x, predleaf = TRUE)
    for (tree in seq_len(ncol(leaves))) {
      in_leaf <- function(values) ave(values, leaves[, tree], FUN = sum)
      for (k in if (strategy == "multi_output_tree") 1:3 else (tree - 1) %% 3 + 1) {
        left[, k] <- left[, k] - in_leaf(weights[, k] * left[, k]) / (in_leaf(weights[, k]) + 3) / 3
      }
    }
    before <- predict(model, x, outputmargin = TRUE)
    model$state$forest$value <- moved_leaves(model, rows, gaps, weights)
    expect_equal(predict(model, x, outputmargin = TRUE) - before, gaps - left, tolerance = 1e-6, ignore_attr = TRUE)
  }
})

test_that("the rows that teach have weight, and a long table's are a sample from all of it", {
  rows <- seq_len(3e5)
  data <- xgb.DMatrix(cbind(rows), label = rows, weight = rows %% 2)
  taught <- getinfo(teaching_rows(data, rows, 1), "label")
  expect_length(unique(taught), 1e5)
  expect_true(all(taught %% 2 == 1))
  expect_equal(mean(taught), 1.5e5, tolerance = 0.01)
})

test_that("a made-up row has the cells of two near rows, and the weight and offset of one of them", {
  for (table in list(cbind(x, side = factor(x$a > 0.5)), as.matrix(x))) {
    real <- xgb.DMatrix(table, label = y, weight = 1:600, base_margin = 1:600 / 1000)
    all <- with_made_up_rows(real, xgb.train(list(max_depth = 4, nthread = 1), real, 20), 1)$state
    cells <- as.data.frame(all$table$cells)
    sources <- mapply(match, cells[1:3], x)
    own <- all$info$weight
    expect_equal(sources[1:600, ], matrix(1:600, 600, 3), ignore_attr = TRUE)
    expect_equal(c(all$info$base_margin), own / 1000)
    made_up <- seq_len(all$rows)[-(1:600)]
    expect_length(made_up, 15000)
    expect_lte(max(apply(cbind(own, sources), 1, data.table::uniqueN)), 2)
    expect_equal(mean(sources[made_up, ] == own[made_up]), 0.5, tolerance = 0.03)
    expect_lt(rmse(signal(cells), signal(x)[own]), 0.7 * sd(signal(x))) # two rows at random would give about 1
  }
})

test_that("the folds keep their models only for a tight budget, and those that are fitted again are the same", {
  package <- asNamespace("histboost")
  on_entry <- function(name, action, code) {
    suppressMessages(trace(name, action, print = FALSE, where = package))
    withr::defer(suppressMessages(untrace(name, where = package)))
    code
  }
  kept <- NULL
  note <- function(blend) kept <<- c(kept, length(blend$members[[1]]$states))
  tight <- on_entry("shrink_blend", bquote(.(note)(blend)), quick(x, y, max_trees = 25))
  on_entry("shrink_blend", bquote(.(note)(blend)), quick(x, y, max_trees = 5000))
  expect_identical(kept, c(3L, 0L))
  loose <- on_entry("is_tight", quote(recipe$rounds <- 0), quick(x, y, max_trees = 25))
  expect_identical(fitted(loose), fitted(tight))
  expect_identical(predict(loose, new, interval = "prediction"), predict(tight, new, interval = "prediction"))
})

test_that("moving the leaves brings a small model nearer to the whole blend, and keeps its totals and constraints", {
  skip_if_not_installed("Matrix")
  set.seed(8)
  years <- runif(600, 1, 5)
  mean <- exp(signal(x) / 2)
  apart <- list(c("a", "b"), "c")
  without_teacher <- function(code) {
    package <- asNamespace("histboost")
    suppressMessages(trace("follow_teacher", quote(blend$teacher <- NULL), print = FALSE, where = package))
    withr::defer(suppressMessages(untrace("follow_teacher", where = package)))
    code
  }
  cases <- list(
    list(x = x, y = y), list(x = Matrix::Matrix(as.matrix(x), sparse = TRUE), y = y, folds = rep(1:6, 100)),
    list(x = x, y = rpois(600, 5 * years * mean), objective = "count:poisson", base_margin = log(years)),
    list(x = x, y = rgamma(600, 20) * mean, objective = "reg:gamma", weights = years)
  )
  for (case in cases) {
    fit <- function(...) rlang::exec(quick, !!!case, interaction_constraints = apart, ...)
    margins <- function(model, rows = new) predict(model, rows, type = "raw", base_margin = rep(0, nrow(rows)))
    whole <- fit()
    moved <- fit(max_trees = 25)
    plain <- without_teacher(fit(max_trees = 25))
    expect_lt(rmse(margins(moved), margins(whole)), 0.95 * rmse(margins(plain), margins(whole)))
    total <- function(model) sum(predict(model, new, base_margin = if (!is.null(case$base_margin)) numeric(4000)))
    expect_equal(total(moved), total(plain), tolerance = 0.02)
    expect_lt(sd(margins(moved, transform(new, c = 0.9)) - margins(moved, transform(new, c = 0.1))), 1e-6)
  }
  expect_same_model(rlang::exec(autoboost, !!!case, "quick", interaction_constraints = apart, max_trees = 25), moved)
})

test_that("counts and costs still add up after the leaves have moved, though a factor has many rare levels", {
  for (objective in c("count:poisson", "reg:gamma")) {
    set.seed(1)
    effects <- rnorm(1000)
    draw <- function(n) transform(columns(n), shop = factor(sample(1000, n, TRUE), 1:1000))
    mean_of <- function(x) exp(signal(x) / 2 + effects[x$shop] - 1.5)
    ratios <- replicate(4, {
      rows <- draw(2000)
      later <- draw(10000)
      labels <- if (objective == "reg:gamma") mean_of(rows) * rgamma(2000, 2, 2) else rpois(2000, mean_of(rows))
      total <- function(...) sum(suppressWarnings(predict(quick(rows, labels, objective = objective, ...), later)))
      total(max_trees = 10) / total()
    })
    expect_equal(mean(ratios), 1, tolerance = 0.04)
  }
})

test_that("after the leaves have moved, intervals still cover the rows whose errors are small", {
  set.seed(9)
  price <- function(x) exp(4 * x$a + x$b * x$c + rnorm(nrow(x), 0, 0.1))
  later <- columns(4000)
  prices <- price(later)
  coverage <- replicate(8, {
    rows <- columns(600)
    band <- predict(quick(rows, price(rows), max_trees = 25), later, interval = "prediction", level = 0.9)
    mean((prices >= band[, "lwr"] & prices <= band[, "upr"])[later$a < 0.2])
  })
  expect_gt(min(coverage), 0.87)
})

test_that("the clock is read while leaves move, so that a time limit can stop them", {
  rows <- xgb.DMatrix(x, label = y)
  model <- xgb.train(list(max_depth = 1, nthread = 1), rows, 250)
  shares <- NULL
  moved_leaves(model, rows, cbind(y), matrix(1, 600), function(share) shares <<- c(shares, share))
  expect_equal(shares, c(0, 0.4, 0.8))
})

test_that("a small model has the features that the folds agree on, which its held-out score does not see", {
  folds <- lapply(list(list("a", "b", "c"), list("d", "b", "a"), NULL, list("e", "b")), function(f) list(features = f))
  expect_identical(pooled_features(folds), list("b", "a", "d"))

  from_one_fold <- function(code) {
    package <- asNamespace("histboost")
    suppressMessages(trace("pooled_features", quote(folds <- folds[length(folds)]), print = FALSE, where = package))
    withr::defer(suppressMessages(untrace("pooled_features", where = package)))
    code
  }
  draw <- function(n) transform(as.data.frame(matrix(rnorm(n * 12), n)), V2 = V1 + rnorm(n, 0, 0.02))
  truth <- function(x) 50 * (x$V2 - x$V1) + x$V3
  set.seed(10)
  later <- draw(2000)
  ratios <- replicate(4, {
    rows <- draw(600)
    labels <- truth(rows) + rnorm(600, 0, 0.5)
    pooled <- quick(rows, labels, max_trees = 60)
    single <- from_one_fold(quick(rows, labels, max_trees = 60))
    expect_identical(fitted(pooled), fitted(single))
    rmse(predict(pooled, later), truth(later)) / rmse(predict(single, later), truth(later))
  })
  expect_lt(mean(ratios), 0.97)
})
