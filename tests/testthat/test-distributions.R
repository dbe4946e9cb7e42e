two_columns <- function(rows) data.frame(x = runif(rows), z = runif(rows))
corners <- expand.grid(x = c(0.2, 0.8), z = c(0.2, 0.8))
parameters_of <- function(model, rows = corners, ...) predict(model, rows, type = "parameters", ...)
quick <- function(...) autoboost(..., effort = "quick", nthreads = 1)

set.seed(1)
noisy <- transform(two_columns(3000), y = rnorm(3000, 5 * x, 0.2 + z))
normal <- quick(y ~ ., noisy, objective = "dist:normal")
claims <- transform(two_columns(4000), years = runif(4000, 0.5, 3))
claims$y <- rnbinom(4000, size = 1.5, mu = claims$years * exp(1 + claims$x))
counts <- histboost(y ~ x + z + offset(log(years)), claims, objective = "dist:negbin", nthreads = 1)

test_that("the mean and the spread each follow their own column", {
  found <- parameters_of(normal)
  expect_identical(colnames(found), c("mean", "sd"))
  expect_lt(max(abs(found[, "mean"] - 5 * corners$x)), 0.25)
  expect_lt(max(abs(log(found[, "sd"] / (0.2 + corners$z)))), 0.15)
  expect_identical(predict(normal, corners), found[, "mean"])
  expect_equal(predict(normal, corners, type = "raw"), cbind(mean = found[, 1], sd = log(found[, 2])))
  expect_equal(predict(normal, corners, type = "quantile", p = 0.9), qnorm(0.9, found[, 1], found[, 2]))
  held <- fitted(normal, type = "parameters")
  expect_equal(normal$state$held_out$score, -mean(dnorm(noisy$y, held[, 1], held[, 2], log = TRUE)))
})

test_that("a gamma's shape is learnt, with its quantiles", {
  set.seed(2)
  costs <- transform(two_columns(3000), y = exp(10 + x) * rgamma(3000, 2 + 8 * (z > 0.5), 2 + 8 * (z > 0.5)))
  model <- quick(y ~ ., costs, objective = "dist:gamma")
  found <- parameters_of(model)
  expect_lt(max(abs(log(found / cbind(exp(10 + corners$x), c(2, 2, 10, 10))))), 0.25)
  quantiles <- predict(model, corners, type = "quantile", p = c(0.1, 0.7))
  expect_equal(c(pgamma(quantiles, found[, "shape"], found[, "shape"] / found[, "mean"])), rep(c(0.1, 0.7), each = 4))
})

test_that("a spread that does not vary is constant, and an offset is for the mean", {
  found <- parameters_of(counts, cbind(corners, years = c(1, 10)))
  expect_length(unique(found[, "size"]), 1)
  expect_lt(max(abs(log(found / cbind(c(1, 10) * exp(1 + corners$x), 1.5)))), 0.2)
  unexposed <- cbind(corners[1:2, ], years = c(0, NA))
  expect_identical(unname(predict(counts, unexposed, type = "quantile", p = 0.9)), c(0, NA))
})

test_that("boosting both parameters together reaches the maximum of the likelihood", {
  skip_if_not_installed("MASS")
  school <- transform(MASS::quine, weight = rep(1:2, 73), terms = rep(c(1, 1, 3), length.out = 146))
  formula <- Days ~ Eth + offset(log(terms))
  # With the training rows as the eval_set, the two parameters are boosted together to their likeliest values.
  fit <- function(...) {
    histboost(formula, school, weights = weight, nrounds = 150, reg_lambda = 0, eval_set = school, verbosity = 0, ...)
  }
  theirs <- MASS::glm.nb(formula, school, weights = weight)
  ours <- fit(objective = "dist:negbin")
  expect_equal(parameters_of(ours, school), cbind(fitted(theirs), theirs$theta), tolerance = 1e-4, ignore_attr = TRUE)
  expect_equal(summary(ours, school)$newdata_scores[["model", 1]], -c(logLik(theirs)) / sum(school$weight))

  known <- MASS::negative.binomial(0.4)
  expect_equal(parameters_of(fit(family = known), school),
               cbind(fitted(glm(formula, known, school, weights = weight)), 0.4), tolerance = 1e-4, ignore_attr = TRUE)

  school$Days <- school$Days + 1
  theirs <- glm(Days ~ Eth, Gamma("log"), school)
  ours <- histboost(
    Days ~ Eth, school, objective = "dist:gamma", nrounds = 150, reg_lambda = 0, eval_set = school, verbosity = 0
  )
  expect_equal(parameters_of(ours, school), cbind(fitted(theirs), MASS::gamma.shape(theirs)$alpha), tolerance = 1e-4,
               ignore_attr = TRUE)
})

test_that("quantiles cover new rows however many rounds the mean has overfitted for", {
  set.seed(4)
  rows <- two_columns(4600)
  labels <- list(
    "dist:normal" = rnorm(4600, 3 * rows$x, 0.5 + rows$z), "dist:gamma" = rgamma(4600, 3, exp(-rows$x)),
    "dist:negbin" = rnbinom(4600, size = 3, mu = 50 * exp(rows$x))
  )
  for (objective in names(labels)) {
    y <- labels[[objective]]
    fit <- function(...) histboost(rows[1:600, ], y[1:600], objective = objective, nrounds = 100, verbosity = 0, ...)
    for (model in list(fit(), fit(eval_set = 0.25))) {
      ends <- predict(model, rows, type = "quantile", p = c(0.1, 0.9))
      expect_lt(abs(mean((y >= ends[, 1] & y <= ends[, 2])[-(1:600)]) - 0.8), 0.07)
      expect_equal(xgb.get.num.boosted.rounds(model), 100)
    }
  }
  expect_equal(predict(histboost(y ~ ., noisy, objective = "dist:normal", nrounds = 9), corners),
               predict(histboost(y ~ ., noisy, nrounds = 9), corners))
})

test_that("the labels' scale makes no difference", {
  at_scale <- function(scale) {
    model <- histboost(scale * y ~ ., noisy[1:500, ], objective = "dist:normal", nrounds = 15, max_depth = 2)
    list(parameters_of(model) / scale, xgb.importance(model)$Gain)
  }
  expect_equal(at_scale(1e-6), at_scale(1), tolerance = 1e-3)
  expect_equal(at_scale(1e9), at_scale(1), tolerance = 1e-3)
})

test_that("labels with no spread to speak of give finite parameters", {
  set.seed(3)
  rows <- two_columns(300)
  fit <- function(y, objective) {
    found <- parameters_of(suppressWarnings(histboost(rows, y, objective = objective, nrounds = 30, max_depth = 2)))
    expect_true(all(is.finite(found)))
    found
  }
  expect_gt(min(fit(rbinom(300, 6, 0.5), "dist:negbin")[, "size"]), 1000)
  expect_lt(max(fit(numeric(300), "dist:negbin")[, "mu"]), 1e-5)
  expect_lt(max(fit(rep(7, 300), "dist:normal")[, "sd"]), 1e-5)
  expect_gt(min(fit(rep(7, 300), "dist:gamma")[, "shape"]), 1e5)
})

test_that("constraints are for the mean alone", {
  rising <- c(x = 1, z = -1)
  models <- list(
    histboost(y ~ ., noisy, objective = "dist:normal", monotone_constraints = rising, nrounds = 20, max_depth = 2),
    quick(y ~ ., noisy[1:1000, ], objective = "dist:normal", monotone_constraints = rising)
  )
  for (model in models) {
    found <- parameters_of(model, data.frame(x = 0.5, z = 1:19 / 20))
    expect_true(all(diff(found[, "mean"]) <= 0))
    expect_gt(found[19, "sd"], 2 * found[1, "sd"])
  }
})

test_that("one column of base margins is for the mean, from every way in", {
  x <- claims[c("x", "z")]
  exposure <- log(claims$years)
  params <- list(objective = "dist:negbin", max_depth = 1)
  data <- xgb.DMatrix(x, label = claims$y, base_margin = exposure)
  trained <- xgb.train(params, data, 30)
  found <- parameters_of(trained, data)
  expect_lt(max(abs(log(found[, "size"] / 1.5))), 0.2)
  expect_identical(parameters_of(trained, x, base_margin = exposure), found, ignore_attr = TRUE)
  front <- function(...) {
    model <- histboost(x, claims$y, "dist:negbin", nrounds = 30, max_depth = 1, base_margin = exposure, ...)
    parameters_of(model, x, base_margin = exposure)
  }
  same_rows <- list(x = x, y = claims$y, base_margin = exposure)
  expect_identical(front(eval_set = same_rows, verbosity = 0), found, ignore_attr = TRUE)
  expect_equal(front(), found, ignore_attr = TRUE, tolerance = 0.05)
  expect_identical(parameters_of(normal, base_margin = 1:4)[, "sd"], parameters_of(normal)[, "sd"])
})

test_that("intervals cover even where the distribution has the wrong shape", {
  set.seed(4)
  draw <- function(rows) transform(two_columns(rows), y = 3 * x + rexp(rows) * (0.3 + z))
  model <- histboost(y ~ ., draw(2000), objective = "dist:normal", nthreads = 1)
  new <- draw(10000)
  band <- predict(model, new, interval = "prediction", level = 0.8)
  expect_lt(max(abs(c(mean(new$y < band[, "lwr"]), mean(new$y > band[, "upr"])) - 0.1)), 0.025)
  band <- predict(counts, claims, interval = "prediction", level = 0.8)
  expect_gt(mean(claims$y >= band[, "lwr"] & claims$y <= band[, "upr"]), 0.8)
})

test_that("simulate() draws from each row's distribution, and leaves the generator as it was", {
  set.seed(5)
  before <- .Random.seed
  draws <- simulate(counts, nsim = 5, seed = 7, newdata = claims)
  expect_identical(.Random.seed, before)
  expect_identical(draws, simulate(counts, nsim = 5, seed = 7, newdata = claims))
  expect_named(draws, paste0("sim_", 1:5))
  expect_lt(abs(mean(draws == 0) - mean(claims$y == 0)), 0.02)
  found <- parameters_of(normal, noisy)
  expect_equal(sd((simulate(normal, newdata = noisy)[[1]] - found[, 1]) / found[, 2]), 1, tolerance = 0.05)
})

test_that("the calibration plot is on the diagonal for a right model, of counts too", {
  pdf(NULL)
  on.exit(dev.off())
  for (levels in list(plot(normal, "calibration", noisy), plot(counts, "calibration", claims))) {
    expect_lt(max(abs(levels$actual - levels$expected)), 0.03)
  }
})

test_that("a model is the same after saving, and its SHAP values add up", {
  for (model in list(normal, counts)) {
    expect_warning(bytes <- xgb.save.raw(model), "XGBoost has no objective dist:")
    for (asked in list(list(type = "quantile"), list(interval = "prediction"))) {
      expect_identical(do.call(predict, c(list(xgb.load.raw(bytes), claims[1:5, ]), asked)),
                       do.call(predict, c(list(model, claims[1:5, ]), asked)))
    }
    shap <- predict(model, claims[1:5, ], type = "contrib")
    expect_equal(rowSums(shap, dims = 2), predict(model, claims[1:5, ], type = "raw"))
  }
})

test_that("SQL gives the mean or the parameters", {
  skip_if_not_installed("RSQLite")
  con <- DBI::dbConnect(RSQLite::SQLite())
  on.exit(DBI::dbDisconnect(con))
  DBI::dbWriteTable(con, "claims", claims[1:9, ])
  for (type in c("response", "parameters")) {
    found <- DBI::dbGetQuery(con, histboost_sql(counts, con, "claims", type))
    expect_equal(drop(as.matrix(found)), predict(counts, claims[1:9, ], type = type), ignore_attr = TRUE)
  }
})

test_that("folds in time, cross-validation and tuning give held-out parameters", {
  rows <- noisy[1:800, ]
  fits <- list(
    quick(y ~ ., rows, objective = "dist:normal", folds = "time"),
    histboost_cv(y ~ ., rows, objective = "dist:normal", folds = 3, nrounds = 15, max_depth = 2),
    histboost_tune(y ~ ., rows, data.frame(max_depth = 1:2), objective = "dist:normal", folds = 3, nrounds = 20)
  )
  for (fit in fits) {
    held <- fitted(fit, type = "parameters")
    expect_equal(sd((rows$y - held[, 1]) / held[, 2], na.rm = TRUE), 1, tolerance = 0.2)
  }
})

test_that("cross-validation scores the distribution that histboost() fits, however far the mean overfits", {
  formula <- y ~ x + z + offset(log(years))
  rows <- transform(claims[1:600, ], y = y + 1, w = rep(1:3, 200))
  for (objective in names(distributions)) {
    folds <- histboost_cv(formula, rows, weights = w, objective = objective)
    model <- histboost(formula, rows, weights = w, objective = objective, nrounds = 100)
    expect_equal(fitted(folds, type = "parameters"), fitted(model, type = "parameters"))
  }
  expect_output(print(folds), "dist:negbin.*dist-nloglik")
})

test_that("tuning fits the spread to the best mean's held-out errors, and leaves it constant if it is", {
  set.seed(1)
  rows <- transform(two_columns(1000), years = runif(1000, 1, 3), site = rep(1:50, 20))
  rows$y <- rnorm(1000, 10 * rows$x + rows$years, 2)
  grid <- data.frame(max_depth = c(2, 6))
  tune <- function(...) histboost_tune(y ~ x + z + offset(years), rows, ...)
  for (folds in list(rows$site, "time")) {
    tuned <- tune(grid, folds = folds, objective = "dist:normal")
    plain <- tune(grid, folds = folds)
    found <- parameters_of(tuned, rows)
    expect_equal(found[, "mean"], predict(plain, rows))
    expect_identical(tuned$state$tuning, plain$state$tuning)
    expect_equal(range(found[, "sd"]), rep(sqrt(mean((rows$y - fitted(plain))^2, na.rm = TRUE)), 2), tolerance = 1e-4)
  }
  expect_output(print(tuned), "for the mean, by its rmse")
  expect_identical(attr(tuned, "params")$max_depth, attr(plain, "params")$max_depth)

  varying <- parameters_of(histboost_tune(y ~ ., noisy, grid, objective = "dist:normal"))
  expect_lt(max(abs(log(varying[, "sd"] / (0.2 + corners$z)))), 0.2)
  whole <- tune(data.frame(min_spread_gain = c(0, 10)), objective = "dist:normal", nrounds = 5)
  expect_identical(whole$state$tuning$metric, "dist-nloglik")
})

test_that("the families of MASS and mgcv stand for the objectives", {
  skip_if_not_installed("mgcv")
  params_for <- function(family) {
    histboost(carb ~ wt, mtcars, family = family, nrounds = 1)$state$params[c("objective", "negbin_size")]
  }
  expect_identical(params_for(mgcv::gaulss())[[1]], "dist:normal")
  expect_identical(params_for(mgcv::gammals())[[1]], "dist:gamma")
  expect_identical(params_for(mgcv::ocat(R = 8))[[1]], "ordinal:logistic")
  expect_identical(unlist(params_for(mgcv::nb), use.names = FALSE), "dist:negbin")
  expect_identical(params_for(mgcv::nb(2))[[2]], 2)
  expect_identical(params_for(mgcv::negbin(3))[[2]], 3)
  expect_error(params_for(mgcv::nb(link = "sqrt")), "log link")
})

test_that("what a model cannot do is refused by name", {
  plain <- histboost(mpg ~ wt, mtcars, nrounds = 1)
  expect_error(predict(plain, mtcars, type = "quantile"), "dist:normal")
  expect_error(simulate(plain, newdata = mtcars), "dist:normal")
  expect_error(predict(normal, corners, p = 0.5), "`p`")
  expect_error(predict(normal, corners, type = "quantile", p = 2), "`p`")
  expect_error(quick(y ~ ., noisy, objective = "dist:normal", for_xgboost = TRUE), "for_xgboost")
  expect_error(histboost(y ~ ., noisy, objective = "dist:normal", multi_strategy = "multi_output_tree"),
               "multi_strategy")
  costs <- data.frame(x = 1:20, cost = replace(1:20, 15, 0))
  expect_refusal(histboost(cost ~ x, costs, objective = "dist:gamma", subset = x > 3), "`cost`.*above 0.*row 15")
  expect_refusal(quick(costs["x"], costs$cost - 1, objective = "dist:negbin"), "`y`.*0 or more.*row 15")
  expect_refusal(histboost(cbind(x, cost - 2) ~ x, costs, objective = "reg:squaredlogerror"), "above -1.*row 1 has -1")
})

test_that("each stage has the CPU's bits on a GPU", {
  skip_without_gpu()
  for (objective in c("dist:normal", "dist:gamma", "dist:negbin")) {
    forest_on <- function(device) {
      quick(I(y + 1) ~ x + z + years, claims, objective = objective, device = device)$state$forest
    }
    expect_identical(forest_on("cuda"), forest_on("cpu"))
  }
})

test_that("a distribution has no interval without held-out rows, since its spread fits the training rows too closely", {
  model <- histboost(mtcars[1:9, -1], mtcars$mpg[1:9], objective = "dist:gamma", nrounds = 50)
  expect_warning(values <- predict(model, mtcars, interval = "prediction"), "held out in training")
  expect_identical(values, predict(model, mtcars))
})

test_that("the mean of a distribution is balanced, unless the user says not to", {
  withr::local_seed(1)
  rows <- data.frame(x = runif(600))
  rows$y <- stats::rnbinom(600, size = 3, mu = exp(4 * rows$x))
  total <- function(...) sum(predict(histboost(y ~ x, rows, objective = "dist:negbin", nrounds = 3, ...), rows))
  expect_equal(total(), sum(rows$y), tolerance = 1e-6)
  counts <- histboost(y ~ x, rows, objective = "count:poisson", nrounds = 3)
  expect_equal(total(balance_totals = FALSE), sum(predict(counts, rows)))
})
