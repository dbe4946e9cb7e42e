skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata
cancer <- transform(survival::rotterdam, year = ceiling(dtime / 365), w = 1 + pid %% 3)
fit_cancer <- function(formula, ...) histboost(formula, cancer, nrounds = 10, max_depth = 2, verbosity = 0, ...)

kaplan_meier <- function(time, event, at) summary(survival::survfit(Surv(time, event) ~ 1), at, extend = TRUE)$surv

test_that("Cox's curves are survfit()'s for the same margins, by stratum", {
  model <- fit_cancer(Surv(dtime, death) ~ age + nodes + strata(size), objective = "survival:cox", weights = cancer$w)
  cancer$margin <- predict(model, cancer, type = "raw")
  reference <- survival::coxph(Surv(dtime, death) ~ margin + strata(size), cancer, weights = w, init = 1,
                               ties = "breslow", control = survival::coxph.control(iter.max = 0))
  times <- c(100, 400, 1500, 3500)
  for (row in match(levels(cancer$size), cancer$size)) {
    expected <- summary(survival::survfit(reference, cancer[row, ]), times = times)$surv
    new <- cancer[row, c("age", "nodes", "size")]
    expect_equal(c(predict(model, new, type = "survival", times = times)), expected, tolerance = 0.005)
  }
  expect_refusal(predict(model, transform(new, size = "vast"), type = "survival", times = 1), "vast")
})

test_that("with equal risks they are Kaplan and Meier's, however times are tied and whichever rows are held out", {
  for (held in list(NULL, 1:500, which(cancer$year < 3))) {
    model <- suppressWarnings(fit_cancer(Surv(year, death) ~ I(0 * age), objective = "survival:cox", eval_set = held))
    curve <- predict(model, cancer[1, ], type = "survival", times = 0:15)
    expect_equal(c(curve), kaplan_meier(cancer$year, cancer$death, 0:15))
  }
})

test_that("Cox's curves hold for an overfitted model, a stratum that is not held out, and folds in time", {
  set.seed(1)
  draw <- function(n) {
    d <- data.frame(a = runif(n), b = runif(n), entry = sort(runif(n)))
    d$unit <- sample(c("large", "small"), n, TRUE, c(30, 1))
    life <- rexp(n, exp(2 * d$a - 1) * ifelse(d$unit == "small", 3, 1))
    transform(d, time = pmin(life, 2 - 2 * entry), died = life < 2 - 2 * entry)
  }
  d <- draw(2500)
  formula <- Surv(time, died) ~ a + b + strata(unit)
  models <- list(
    histboost(formula, d, objective = "survival:cox", eval_set = sample(which(d$unit == "large"), 500), verbosity = 0),
    autoboost(formula, d, objective = "survival:cox", folds = "time", effort = "quick")
  )
  new <- draw(20000)
  times <- c(0.3, 1.4)
  truth <- exp(-outer(exp(2 * new$a - 1) * ifelse(new$unit == "small", 3, 1), times))
  for (model in models) {
    errors <- predict(model, new, type = "survival", times = times) - truth
    expect_lt(max(abs(colMeans(errors))), 0.025)
    expect_lt(max(abs(colMeans(errors[new$unit == "small", ]))), 0.1)
    expect_lt(mean(abs(errors)), 0.13)
  }
})

test_that("with coarse times they are right for high risks and for low ones", {
  set.seed(3)
  d <- data.frame(x = runif(4000))
  life <- rexp(4000, exp(3 * d$x - 1.5))
  y <- Surv(pmin(ceiling(life), 3), life <= 3)
  at <- data.frame(x = c(0.05, 0.1, 0.15, 0.85, 0.9, 0.95))
  models <- list(
    autoboost(d, y, objective = "survival:cox", effort = "quick"),
    histboost(d, y, objective = "survival:cox", max_depth = 2, nrounds = 15, eval_set = 1:1500, verbosity = 0)
  )
  for (model in models) {
    expect_lt(mean(abs(predict(model, at, type = "survival", times = 1) - exp(-exp(3 * at$x - 1.5)))), 0.06)
  }
})

test_that("AFT's scale is estimated, so times are right under heavy censoring; but not by xgboost()", {
  set.seed(2)
  for (scale in c(0.05, 0.3, 2)) {
    d <- data.frame(a = runif(3000), b = runif(3000))
    life <- exp(2 + 2 * d$a + scale * rnorm(3000))
    end <- rlnorm(3000, 2.7, 0.7)
    y <- Surv(pmin(life, end), life < end)
    models <- list(autoboost(d, y, effort = "quick"), histboost(d, y, max_depth = 2, nrounds = 60, learning_rate = 0.1))
    for (model in models) {
      expect_equal(model$state$params$aft_loss_distribution_scale, scale, tolerance = 0.2, ignore_attr = TRUE)
      expect_lt(abs(mean(log(predict(model, d)) - 2 - 2 * d$a)), 0.02 + 0.05 * scale)
    }
  }
  scale_of <- function(fit, ...) fit(d, y, nrounds = 1, ...)$state$params$aft_loss_distribution_scale
  expect_identical(c(scale_of(xgboost), scale_of(histboost, aft_loss_distribution_scale = 3)), c(1, 3))
})

test_that("AFT's curves hold late, though the held-out rows were followed briefly and the noise is not normal", {
  set.seed(4)
  draw <- function(n) data.frame(a = runif(n), b = runif(n), entry = sort(runif(n)), dose = runif(n, -1, 1))
  d <- draw(2000)
  life <- rexp(2000, exp(1 - 1.5 * d$a - d$dose))
  d$y <- Surv(pmin(life, 1 - d$entry), life < 1 - d$entry)
  formula <- y ~ a + b + offset(dose)
  models <- list(
    autoboost(formula, d, folds = "time", effort = "quick"), histboost(formula, d, nrounds = 30),
    histboost(formula, d, eval_set = 1601:2000, verbosity = 0)
  )
  new <- draw(5000)
  times <- c(0.1, 0.4, 0.8)
  truth <- exp(-outer(exp(1 - 1.5 * new$a - new$dose), times))
  for (model in models) {
    errors <- predict(model, new, type = "survival", times = times) - truth
    expect_lt(max(abs(colMeans(errors))), 0.04)
    expect_lt(mean(abs(errors)), 0.11)
    curve <- predict(model, new[1, ], type = "survival", times = c(0, 10^seq(-4, 2, 0.01), Inf))
    expect_identical(c(curve), sort(c(curve), decreasing = TRUE))
    expect_identical(range(curve), c(0, 1))
  }
})

test_that("an event at time zero came before the first later time, and a negative time is refused", {
  months <- transform(cancer, month = dtime %/% 700)
  model <- autoboost(Surv(month, death) ~ age + nodes, months, effort = "quick")
  expect_gt(summary(model, months)$newdata_scores[["model", "concordance"]], 0.6)
  expected <- kaplan_meier(months$month, months$death, 4)
  expect_equal(mean(predict(model, months, type = "survival", times = 4.5)), expected, tolerance = 0.1)
  expect_equal(mean(predict(model, months, type = "survival", times = 0)), 1 - mean(months$death & months$month == 0),
               tolerance = 0.01)
  expect_refusal(histboost(Surv(month - 1, death) ~ age, months), "The time is -1 in row")
})

test_that("AFT's curves are survreg()'s for the same margins", {
  for (noise in c("normal", "logistic", "extreme")) {
    model <- fit_cancer(Surv(dtime, death) ~ age + nodes, aft_loss_distribution = noise,
                        aft_loss_distribution_scale = 1)
    cancer$margin <- predict(model, cancer, type = "raw")
    dist <- c(normal = "lognormal", logistic = "loglogistic", extreme = "weibull")[[noise]]
    reference <- survival::survreg(Surv(dtime, death) ~ offset(margin), cancer, dist = dist)
    expected <- 1 - survival::psurvreg(2000, cancer$margin + coef(reference), reference$scale, dist)
    curves <- predict(model, cancer, type = "survival", times = c(0, 2000))
    expect_equal(unname(curves), cbind(1, unname(expected)), tolerance = 1e-3)
  }
})

test_that("autoboost()'s curves average to Kaplan and Meier's, and are kept in its file", {
  times <- c(1000, 4000)
  expected <- summary(survival::survfit(Surv(dtime, death) ~ 1, cancer), times = times)$surv
  for (objective in c("survival:cox", "survival:aft")) {
    model <- autoboost(Surv(dtime, death) ~ age + nodes + size, cancer, objective = objective, effort = "quick")
    curves <- predict(model, cancer, type = "survival", times = times)
    expect_lt(max(abs(colMeans(curves) - expected)), 0.04)
    restored <- xgb.load.raw(suppressWarnings(xgb.save.raw(model)))
    expect_identical(predict(restored, cancer, type = "survival", times = times), curves)
  }
  expect_refusal(predict(model, cancer, type = "survival"), "`times`")
  expect_refusal(predict(histboost(mpg ~ ., mtcars, nrounds = 1), mtcars, type = "survival", times = 1), "Surv")
})

test_that("concordance is the survival package's, with ties, weights and strata", {
  for (objective in c("survival:cox", "survival:aft")) {
    formula <- if (is_cox(objective)) Surv(year, death) ~ nodes + strata(meno) else Surv(year, death) ~ nodes
    model <- fit_cancer(formula, objective = objective, weights = cancer$w, eval_metric = "concordance",
                        monitor_training = TRUE)
    scored <- transform(cancer, nodes = predict(model, cancer))
    expected <- survival::concordance(formula, scored, weights = w, reverse = is_cox(objective))$concordance
    expect_equal(attr(model, "evaluation_log")$train_concordance[[10]], expected)
  }
  expect_gt(summary(fit_cancer(Surv(year, death) ~ nodes), cancer)$newdata_scores[["model", "concordance"]], 0.6)
})
