# Simple tables on which a recipe for ordinary ones can go wrong.
quick <- function(...) autoboost(..., effort = "quick", nthreads = 2)
rmse <- function(a, b) sqrt(mean((a - b)^2))
pairs <- function(n) data.frame(a = runif(n), b = runif(n))

set.seed(1)
x <- pairs(2000)
new <- pairs(3000)

test_that("two or three columns can interact", {
  checks <- function(x) Reduce(`*`, lapply(x, function(column) sign(column - 0.4)))
  for (extra in list(NULL, "c")) {
    x[extra] <- runif(2000)
    new[extra] <- runif(3000)
    expect_lt(rmse(predict(quick(x, checks(x) + rnorm(2000, 0, 0.1)), new), checks(new)), 0.3)
  }
})

test_that("a number with few values is never looked up as a level", {
  d <- data.frame(shop = factor(sample(20, 3000, TRUE)), year = sample(2019:2024, 3000, TRUE))
  d$y <- rnorm(20, 0, 3)[d$shop] * (d$year - 2018) + rnorm(3000)
  model <- quick(y ~ ., d)
  at <- function(year) predict(model, data.frame(shop = factor(1:20), year = year))
  expect_lt(rmse(at(2021 + 1e-9), at(2021)), 0.1)
  expect_lt(rmse(at(2025), at(2024)), 0.2 * sd(at(2024)))
})

test_that("wild labels stop no fit", {
  y <- replace(10 * x$a + rnorm(2000), c(5, 50), c(1e9, -1e8))
  for (objective in c("reg:absoluteerror", "reg:pseudohubererror")) {
    expect_lt(rmse(predict(quick(x, y, objective = objective), new), 10 * new$a), 0.4)
  }
  expect_caution(model <- quick(x, y), "rows 5 and 50")
  expect_lt(rmse(predict(model, new), 10 * new$a), 0.4)
  expect_caution(quick(y ~ ., cbind(x, y), subset = 41:2000), "row 50,")
  expect_refusal(quick(y ~ ., cbind(x, y), subset = 51:2000, folds = replace(1:2000 %% 3, 70, NA)), "row 70")
  counts <- replace(rpois(2000, 4 * x$b), 1:9, 999999)
  expect_caution(model <- quick(x, counts, objective = "count:poisson", offset = log(x$b)), "999999")
  expect_equal(mean(predict(model, new, base_margin = numeric(3000))), 4, tolerance = 0.1)
  long_tail <- capture_warnings(quick(x, exp(x$a + rnorm(2000, 0, 3)))) # which has no such gap
  expect_false(any(grepl("far outside", long_tail)))
})

test_that("a metric that is undefined, or flat, leaves the choice to the objective's loss", {
  y <- round(pmax(0, 100 * sin(5 * x$a)))
  expect_caution(model <- quick(x, y, eval_metric = "mape"), "not defined")
  expect_identical(predict(model, new), predict(quick(x, y), new))

  rare <- runif(2000) < 0.2 * x$a^3
  expect_equal(predict(quick(x, rare, eval_metric = "error@0.9"), new), predict(quick(x, rare), new), tolerance = 0.1)
})

test_that("each target is fitted as if it were alone", {
  y <- cbind(cost = 1e4 * (x$b + rnorm(2000)), share = sin(6 * x$a) + rnorm(2000, 0, 0.1))
  both <- quick(x, y, offset = x$a)
  for (name in colnames(y)) {
    alone <- quick(x, y[, name], offset = x$a)
    together <- predict(both, new, base_margin = cbind(new$a, new$a))
    expect_equal(together[, name], predict(alone, new, base_margin = new$a))
    expect_equal(fitted(both)[, name], fitted(alone))
  }
  shap <- predict(both, new[1:5, ], type = "contrib", base_margin = matrix(0, 5, 2))
  expect_equal(rowSums(shap, dims = 2), predict(both, new[1:5, ], base_margin = matrix(0, 5, 2)))
  expect_output(print(both), "of share.(greedy|random) trees")
})

test_that("scale_pos_weight is a weight on the events throughout", {
  y <- runif(2000) < 0.1 * x$a
  by_scale <- quick(x, y, scale_pos_weight = 12)
  by_weights <- quick(x, y, weights = ifelse(y, 12, 1))
  expect_identical(predict(by_scale, new), predict(by_weights, new))
  expect_identical(by_scale$state$held_out, by_weights$state$held_out)
})

test_that("a class or a count that only one group has keeps its rate", {
  site <- rep(1:5, 400)
  event <- site == 1 & runif(2000) < 0.5 * x$a
  classes <- factor(ifelse(event, "rare", sample(c("p", "q"), 2000, TRUE)))
  fit <- function(y, ...) suppressWarnings(quick(x, y, folds = site, ...))
  rates <- c(
    mean(predict(fit(event), new)), mean(predict(fit(classes), new)[, "rare"]),
    mean(predict(fit(event + 0, objective = "count:poisson", offset = 0 * site), new, base_margin = numeric(3000)))
  )
  expect_equal(rates, rep(mean(event), 3), tolerance = 0.12)
  expect_gt(fit(event)$state$held_out$score, 0.3) # since no other site tells of it
})

test_that("predicted costs add up to the real ones", {
  x <- as.data.frame(matrix(runif(36000), 6000))
  new <- as.data.frame(matrix(runif(60000), 10000))
  costs <- list(
    "reg:gamma" = rgamma(6000, 0.4, exp(-x$V1)), "reg:tweedie" = rpois(6000, 0.2 * exp(x$V1)) * rlnorm(6000)
  )
  for (objective in names(costs)) {
    y <- costs[[objective]]
    fit <- function(fit) fit(x, y, objective = objective, nrounds = 100, max_depth = 3, learning_rate = 0.05)
    expect_equal(mean(predict(quick(x, y, objective = objective), new)), mean(y), tolerance = 0.02)
    expect_equal(mean(predict(quick(x, y, objective = objective, folds = "time"), new)), mean(y), tolerance = 0.03)
    expect_equal(mean(predict(fit(histboost), new)), mean(y), tolerance = 0.02)
    expect_equal(mean(predict(fit(histboost)[1:30], x)), mean(y))
    expect_lt(mean(predict(fit(xgboost), x)), 0.97 * mean(y))
  }
  expect_refusal(histboost(x, y, balance_totals = TRUE), "`balance_totals`")
})

test_that("the level of the one group that is held out does not become the model's", {
  withr::local_seed(1)
  d <- data.frame(a = runif(3000), region = rep(1:5, 600))
  d$count <- rpois(3000, d$region * exp(3 * d$a))
  model <- autoboost(count ~ a, d, folds = region, family = poisson, effort = 50)
  expect_equal(sum(predict(model, d)), sum(d$count), tolerance = 1e-4)
  is_held <- !is.na(fitted(model))
  expect_gt(mean(fitted(model)[is_held]), 2 * mean(d$count[is_held])) # as the other regions suggest
  listed <- autoboost(count ~ a, d, folds = list(which(d$region == 5)), family = poisson, effort = "quick")
  expect_equal(sum(predict(listed, d)), sum(d$count), tolerance = 1e-4)

  d$y <- 20 * d$a + d$region + rnorm(3000)
  model <- autoboost(y ~ a, d, folds = region, objective = "reg:quantileerror", quantile_alpha = 0.5, effort = 50)
  expect_equal(mean(d$y < predict(model, d)), 0.5, tolerance = 0.05)
})

test_that("a statistic leaves out the labels of a row's own group", {
  person <- rep(1:300, each = 5)
  table <- data.frame(person = factor(person))
  fit <- function(units) {
    data <- xgb.DMatrix(table, label = rnorm(300)[person])
    data$state$info$units <- units
    xgb.train(list(target_statistics = TRUE, seed = 1, verbosity = 0), data, 2)$state$forest$size
  }
  expect_true(all(fit(NULL) > 1))
  expect_true(all(fit(as.double(person)) == 1))
})

test_that("the first part of a blend's rounds is a smaller model, which claims no score", {
  y <- sin(6 * x$a) + x$b + rnorm(2000, 0, 0.2)
  model <- autoboost(x, y, nthreads = 2)
  part <- function(share) model[seq_len(share * length(model))]
  errors <- vapply(c(0.1, 0.5, 1), function(share) rmse(predict(part(share), new), sin(6 * new$a) + new$b), 0)
  expect_false(is.unsorted(rev(errors)))
  expect_lt(errors[[2]], 0.2 * sd(y))
  expect_null(part(0.5)$state[["held_out"]])
})

test_that("the first rounds of several targets have a share of each one's trees", {
  model <- quick(x, cbind(rough = x$a + rnorm(2000, 0, 0.5), smooth = sin(9 * x$a * x$b)))
  half <- predict(model[seq_len(length(model) / 2)], new)
  expect_true(all(colSums(half != predict(model, new)) > 0))
})

test_that("a factor is learnt when its levels are shared by a few groups", {
  effects <- rnorm(40)
  table <- data.frame(f = factor(sample(40, 2000, TRUE)))
  for (sites in 2:3) {
    model <- quick(table, effects[table$f] + rnorm(2000, 0, 0.3), folds = rep_len(seq_len(sites), 2000))
    expect_lt(rmse(predict(model, table), effects[table$f]), 0.3 * sd(effects))
  }
})

test_that("held-out counts that are all zero leave the predictions finite", {
  counts <- rpois(2000, 5 * (x$a > 0.2))
  model <- quick(x, counts, objective = "count:poisson", folds = list(which(x$a < 0.15)[1:50]))
  expect_equal(mean(predict(model, new)), mean(counts), tolerance = 0.1)
})

test_that("cross-validated statistics also learn a factor that a few groups share", {
  table <- data.frame(f = factor(sample(40, 2000, TRUE)), site = rep_len(1:2, 2000))
  table$y <- rnorm(40)[table$f] + rnorm(2000, 0, 0.3)
  cv <- histboost_cv(y ~ f, table, folds = site, nrounds = 10, target_statistics = TRUE, nthreads = 2)
  expect_lt(rmse(fitted(cv), table$y), 0.6 * sd(table$y))
})

test_that("three folds that agree by chance do not make the score look exact", {
  noise <- rep(rnorm(300), 3)
  table <- data.frame(a = runif(900))
  held_out <- quick(table, 4 * table$a + noise, folds = split(1:900, rep(1:3, each = 300)))$state$held_out
  expect_gt(held_out$error, 0.5 * sd(noise) / sqrt(2 * 900))
})
