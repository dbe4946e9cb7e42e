skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata
cancer <- transform(survival::rotterdam, year = ceiling(dtime / 365), w = 1 + pid %% 3)
fit_cancer <- function(formula, ...) histboost(formula, cancer, nrounds = 10, max_depth = 2, verbosity = 0, ...)

test_that("Cox's curves are survfit()'s for the same margins, by stratum and from the held-out rows", {
  held <- which(cancer$pid %% 2 == 0)
  model <- fit_cancer(Surv(year, death) ~ age + nodes + strata(size), objective = "survival:cox", eval_set = held,
                      weights = cancer$w)
  cancer$margin <- predict(model, cancer, type = "raw")
  reference <- survival::coxph(Surv(year, death) ~ margin + strata(size), cancer[held, ], weights = w, init = 1,
                               ties = "breslow", control = survival::coxph.control(iter.max = 0))
  times <- c(0.5, 1, 4.5, 10)
  for (row in match(levels(cancer$size), cancer$size)) {
    expected <- summary(survival::survfit(reference, cancer[row, ]), times = times)$surv
    new <- cancer[row, c("age", "nodes", "size")]
    expect_equal(c(predict(model, new, type = "survival", times = times)), expected)
  }
  expect_refusal(predict(model, transform(new, size = "vast"), type = "survival", times = 1), "vast")
})

test_that("AFT's curves are survreg()'s for the same margins", {
  for (noise in c("normal", "logistic", "extreme")) {
    model <- fit_cancer(Surv(dtime, death) ~ age + nodes, aft_loss_distribution = noise)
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
  expect_refusal(predict(histboost(mpg ~ ., mtcars), mtcars, type = "survival", times = 1), "Surv")
})

test_that("concordance is the survival package's, with ties, weights and strata", {
  for (objective in c("survival:cox", "survival:aft")) {
    is_cox <- objective == "survival:cox"
    formula <- if (is_cox) Surv(year, death) ~ nodes + strata(meno) else Surv(year, death) ~ nodes
    model <- fit_cancer(formula, objective = objective, weights = cancer$w, eval_metric = "concordance",
                        monitor_training = TRUE)
    scored <- transform(cancer, nodes = predict(model, cancer))
    expected <- survival::concordance(formula, scored, weights = w, reverse = is_cox)$concordance
    expect_equal(attr(model, "evaluation_log")$train_concordance[[10]], expected)
  }
  expect_gt(summary(fit_cancer(Surv(year, death) ~ nodes), cancer)$newdata_scores[["model", "concordance"]], 0.6)
})
