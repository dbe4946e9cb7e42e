columns <- function(n) data.frame(a = runif(n), b = runif(n), c = runif(n))
signal <- function(x) 4 * sin(4 * x$a * x$b) + 3 * x$c
respond <- function(x) signal(x) + rnorm(nrow(x), 0, 0.5 + x$a)
rmse <- function(a, b) sqrt(mean((a - b)^2))
fits <- list(
  blend = function(...) autoboost(..., effort = "quick", nthreads = 1),
  small = function(...) autoboost(..., effort = "quick", max_trees = 40, nthreads = 1),
  plain = function(...) histboost(..., nthreads = 1)
)

set.seed(1)
x <- columns(1000)
y <- respond(x)
new <- columns(4000)
new_y <- respond(new)
one_heavy <- c(1e6, rep(1, 999))
coverage <- function(model) {
  band <- predict(model, new, interval = "prediction")
  mean(new_y >= band[, "lwr"] & new_y <= band[, "upr"])
}

test_that("the cap is the root of the rows' number times the mean of the capped weights", {
  set.seed(2)
  for (rows in c(2, 4, 9, 100, 1000)) {
    weights <- c(0, 1e9, rlnorm(rows - 1, 0, 4))
    cap <- uniroot(function(cap) sum(pmin(weights, cap)) / sqrt(rows) - cap, c(1e-12, 1e9), tol = 1e-12)$root
    expect_equal(capped_weights(weights), pmin(weights, cap), tolerance = 1e-6)
  }
  for (weights in list(3, c(0, 0), rep(0.1, 7), rexp(500))) expect_identical(capped_weights(weights), weights)
})

test_that("weights that make up for a rare class are kept, but not one that is far above its class's", {
  is_rare <- seq_len(2000) <= 10
  weights <- ifelse(is_rare, 199, 1)
  expect_identical(capped_weights(weights, is_rare), weights)
  capped <- capped_weights(replace(weights, 11, 1e6), is_rare)
  expect_identical(capped[-11], weights[-11])
  expect_lt(capped[[11]], 100)
})

test_that("a new value that is drawn by weight is as likely to fall in each gap", {
  set.seed(3)
  inside <- replicate(2000, diff(weighted_sort(runif(199), rlnorm(199, 0, 1.5))[c(10, 190)]))
  expect_equal(mean(inside), 0.9, tolerance = 0.008)
  values <- rnorm(50)
  expect_identical(weighted_sort(values, rep(0.3, 50)), sort(values))
})

test_that("a few very large weights decide neither the model of the other rows, nor its score, nor its intervals", {
  for (fit in fits) {
    even <- rmse(predict(fit(x, y), new), signal(new))
    for (weights in list(one_heavy, rep(c(1000, 1), c(5, 995)))) {
      model <- fit(x, y, weights = weights)
      expect_lt(rmse(predict(model, new), signal(new)), 1.35 * even)
      expect_equal(model$state$held_out$score, rmse(predict(model, new), new_y), tolerance = 0.25)
      expect_lt(abs(coverage(model) - 0.9), 0.06)
    }
  }
  for (own in list(list(objective = "dist:normal"), list(nrounds = 20, eval_set = 1:500, verbosity = 0))) {
    expect_lt(abs(coverage(rlang::exec(fits$plain, x, y, weights = one_heavy, !!!own)) - 0.9), 0.04)
  }
  expect_lt(abs(coverage(fits$blend(x, y, weights = one_heavy, interactions = 1)) - 0.9), 0.04)
})

test_that("intervals cover under log-normal weights", {
  set.seed(4)
  for (fit in fits[c("blend", "plain")]) {
    covered <- replicate(10, coverage(fit(x, respond(x), weights = rlnorm(1000, 0, 2.5))))
    expect_lt(abs(mean(covered) - 0.9), 0.03)
  }
})

test_that("the trees still learn from the whole weight", {
  twice <- rbind(x[1, ], x)
  labels <- c(y[[1]] + 3, y)
  for (fit in fits[c("blend", "plain")]) {
    model <- fit(twice, labels, weights = c(1e6, 300, rep(1, 999)))
    expect_lt(abs(predict(model, x[1, ]) - labels[[1]]), 1) # with both weights capped, it would be 1.5
  }
})

test_that("one heavy row moves neither the total of counts, nor quantiles, nor the chances of a class", {
  set.seed(5)
  mean_of <- function(x) exp(signal(x) / 3)
  counts <- replace(rpois(1000, mean_of(x)), 1, 0)
  chance_of <- function(x) plogis(signal(x) - 3.5)
  events <- runif(1000) < chance_of(x)
  for (fit in fits[c("blend", "plain")]) {
    heavy <- function(...) predict(fit(x, ..., weights = one_heavy), new)
    expect_equal(sum(heavy(counts, objective = "count:poisson")), sum(mean_of(new)), tolerance = 0.1)
    expect_lt(abs(mean(new_y < heavy(y, objective = "reg:quantileerror", quantile_alpha = 0.8)) - 0.8), 0.05)
    expect_lt(rmse(heavy(events), chance_of(new)), 0.13)
  }
})

test_that("weights that make up for zeros that were left out still give the total and the score of all the rows", {
  set.seed(6)
  all <- columns(2e5)
  mean_of <- function(x) exp(signal(x) / 4 - 5)
  counts <- rpois(2e5, mean_of(all))
  kept <- c(which(counts > 0), sample(which(counts == 0), 25))
  weights <- ifelse(counts[kept] == 0, sum(counts == 0) / 25, 1)
  for (fit in fits[c("blend", "plain")]) {
    model <- fit(all[kept, ], counts[kept], weights = weights, objective = "count:poisson", verbosity = 0)
    expect_equal(sum(predict(model, all)), sum(counts), tolerance = 0.25)
    expect_equal(model$state$held_out$score / -mean(dpois(counts, predict(model, all), log = TRUE)), 1, tolerance = 0.2)
  }
})

test_that("weights are seldom taken to be related to a response that they have nothing to do with", {
  set.seed(7)
  expect_lt(mean(replicate(500, are_related(rlnorm(200, 0, 2), rexp(200)))), 0.02)
  expect_false(are_related(rep(c(1, 1000), c(994, 6)), 1:1000))
  expect_true(are_related(rep(c(1, 1000), c(993, 7)), 1:1000))
})

test_that("a wild weight is still capped among weights that are related to the response", {
  weights <- replace(exp(y / 4), 1, 1e6)
  expect_true(are_related(weights[-1], y[-1]))
  expect_identical(capped_weights(weights, outcomes = list(y)), capped_weights(weights))
})
