fit <- function(...) histboost(..., nrounds = 3)
features_of <- function(...) variable.names(fit(...))

claims <- withr::with_seed(1, {
  data <- data.frame(x = runif(400), g = factor(sample(letters[1:4], 400, TRUE)), years = runif(400, 10, 100))
  transform(
    data, count = rpois(400, years * (1 + x) / 50), cost = years * rexp(400), w = runif(400),
    day = as.Date("2024-01-01") + sample(300, 400, TRUE), gappy = replace(x, 5:9, NA),
    at = as.POSIXct("2024-01-01", "UTC") + 1e6 * x
  )
})

test_that("a formula has the variables that terms() finds, in the same order", {
  sides <- c(
    ".", "hp + .", ". - wt + log(wt)", "-hp + wt + hp", "hp - hp + wt", ".^2 - hp", ". * hp - wt", "hp * wt - hp",
    "hp * wt - hp - wt:hp", "hp / (wt + am) - am", "wt %in% am", ". - (hp + wt - am)", "(hp + wt)^2 + 0", "mpg + hp",
    "+hp + I(wt - am) - 1", "hp + offset(wt) + wt:am", "(. - hp):wt", "hp - 1 + 1", "hp - 0"
  )
  for (side in sides) {
    formula <- as.formula(paste("mpg ~", side))
    terms <- terms(formula, data = mtcars)
    ours <- formula_variables(formula, mtcars)
    used <- names(which(rowSums(attr(terms, "factors")) > 0))
    expect_identical(vapply(ours$features, deparse1, ""), setdiff(used, "mpg"), label = side)
    expect_identical(ours$has_intercept, attr(terms, "intercept") == 1, label = side)
  }
  expect_identical(features_of(log(mpg / wt) ~ ., mtcars[1:6]), c("cyl", "disp", "hp", "drat"))
})

test_that("a formula can be very wide", {
  data <- as.data.frame(matrix(as.double(1:60000), 3))
  model <- histboost(V1 ~ . - V2 + log(V3), data, nrounds = 1)
  expect_identical(variable.names(model), c(names(data)[-(1:2)], "log(V3)"))
  expect_identical(variable.names(update(model, V2 ~ . - V4)), c(names(data)[-c(1, 2, 4)], "log(V3)"))
  expect_identical(features_of(reformulate(names(data)[2:6000], "V1"), data), names(data)[2:6000])
})

test_that("a dot leaves out the geometry of an sf table", {
  data <- mtcars[1:3]
  data$geometry <- structure(rep(list(c(0, 1)), 32), class = c("sfc_POINT", "sfc"))
  expect_identical(predict(fit(mpg ~ ., data), data), predict(fit(mpg ~ ., mtcars[1:3]), mtcars))
})

test_that("the intercept beside an offset is that of glm()", {
  intercept_of <- function(...) histboost(..., data = claims, nrounds = 0)$state$intercept
  expect_glm <- function(response, objective, family) {
    formula <- reformulate("offset(log(years))", response)
    wanted <- suppressWarnings(glm(formula, family, claims, weights = w, control = list(epsilon = 1e-14)))
    found <- intercept_of(update(formula, ~ . + x), objective = objective, weights = claims$w)
    expect_equal(found, unname(coef(wanted)), tolerance = 1e-5)
  }
  expect_glm("count", "count:poisson", poisson)
  expect_glm("cost", "reg:gamma", Gamma("log"))
  expect_glm("cost", "reg:squarederror", gaussian)
  expect_glm("count > 1", "binary:logistic", binomial)

  residuals <- claims$cost - claims$years
  least <- function(loss) optimize(function(at) sum(loss(residuals - at)), c(-200, 200), tol = 1e-8)$minimum
  formula <- cost ~ x + offset(years)
  expect_equal(intercept_of(formula, objective = "reg:absoluteerror"), median(residuals))
  expect_equal(intercept_of(formula, objective = "reg:pseudohubererror"), least(\(r) sqrt(1 + r^2)), tolerance = 1e-5)
  expect_equal(
    intercept_of(formula, objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.9)),
    unname(quantile(residuals, c(0.2, 0.9), type = 6))
  )
  model <- histboost(formula, claims, "reg:expectileerror", 0, expectile_alpha = c(0.2, 0.9))
  expect_equal(
    unname(predict(model, claims)[1, ]) - claims$years[[1]],
    sapply(c(0.2, 0.9), function(alpha) least(\(r) abs(alpha - (r < 0)) * r^2)), tolerance = 1e-4
  )
  expect_equal(intercept_of(cbind(cost, cost + 1) ~ x + offset(years)), mean(residuals) + 0:1)
  model <- histboost(g ~ x + offset(cbind(x, 3 * w, 5, 0)), claims, nrounds = 0)
  expect_equal(unname(colSums(predict(model, claims))), tabulate(claims$g), tolerance = 1e-5)

  expect_identical(intercept_of(formula, base_score = 3), 3)
  expect_null(intercept_of(formula, base_margin = claims$x))
  expect_null(intercept_of(cost ~ x + offset(years) - 1))
  expect_equal(intercept_of(cost ~ 0 + g + offset(years)), mean(residuals))
  skip_if_not_installed("survival")
  wanted <- survival::survreg(survival::Surv(cost, w < 0.7) ~ offset(x), claims, dist = "lognormal", scale = 1)
  found <- intercept_of(survival::Surv(cost, w < 0.7) ~ g + offset(x), aft_loss_distribution_scale = 1)
  expect_equal(found, unname(coef(wanted)), tolerance = 1e-5)
})

test_that("an intercept holds in scores, slices, SHAP values and further training", {
  train <- claims[-(1:100), ]
  formula <- count ~ x + offset(log(years))
  for (settings in list(list(), list(booster = "dart", rate_drop = 0.5), list(booster = "gblinear"))) {
    grow <- function(...) rlang::inject(histboost(formula, ..., objective = "count:poisson", !!!settings))
    model <- grow(claims, nrounds = 6, eval_set = 1:100, verbosity = 0)
    expect_equal(model$state$intercept, log(sum(train$count) / sum(train$years)), tolerance = 1e-6)
    means <- predict(model, claims[1:100, ])
    expect_equal(sum(predict(model, train)), sum(train$count), tolerance = 0.1)
    expect_equal(model$evaluation_log[[2]][[6]], -mean(dpois(claims$count[1:100], means, log = TRUE)), tolerance = 1e-6)
    expect_equal(rowSums(predict(model, claims[1:100, ], type = "contrib")), log(means))
    data <- xgb.DMatrix(train["x"], label = train$count, base_margin = log(train$years))
    further <- xgb.train(list(), data, 3, xgb_model = grow(train, nrounds = 3))
    expect_equal(predict(further, claims[1:100, ]), means)
  }
  expect_equal(unname(log(means)), drop(cbind(1, claims$x) %*% coef(model) + log(claims$years))[1:100])
  model <- histboost(formula, claims, "count:poisson", 4)
  expect_equal(sum(predict(model[3:4], claims)), sum(claims$count), tolerance = 0.05)
})

test_that("a file has the intercept in its trees, and gives back the same model", {
  pair <- cbind(cost, count) ~ x + offset(log(years))
  models <- list(
    fit(count ~ x + offset(log(years)), claims, "count:poisson", booster = "dart", one_drop = TRUE),
    fit(pair, claims, num_parallel_tree = 2), fit(pair, claims, multi_strategy = "multi_output_tree"),
    fit(pair, claims, booster = "gblinear")
  )
  for (model in models) {
    for (format in c("ubj", "json")) {
      loaded <- xgb.load.raw(xgb.save.raw(model, format))
      expect_identical(predict(loaded, claims), predict(model, claims))
      expect_setequal(names(loaded$state), names(model$state))
    }
  }
  skip_if_not_installed("xgboost", "3.0.0")
  for (model in models) {
    theirs <- xgboost::xgb.load.raw(xgb.save.raw(model))
    margins <- drop(matrix(log(claims$years), 400, length(model$state$start)))
    data <- xgboost::xgb.DMatrix(as.matrix(claims["x"]), base_margin = margins, nthread = 1)
    expect_equal(c(predict(theirs, data)), unname(c(predict(model, claims))), tolerance = 1e-5)
  }
})

test_that("strata() and cluster() mean what they do to coxph()", {
  skip_if_not_installed("survival")
  strata <- survival::strata
  data <- transform(claims, time = cost * as.integer(g)^2 * exp(x), died = w < 0.8, id = 1:400, old = years > 50)
  formula <- survival::Surv(time, died) ~ x + strata(g, old) + survival::cluster(id) + offset(w)
  wanted <- survival::coxph(survival::Surv(time, died) ~ x + strata(g, old) + offset(w), data)
  model <- histboost(formula, data, "survival:cox", 200, booster = "gblinear", eval_set = data, verbosity = 0)
  expect_equal(coef(model)[-1], coef(wanted), tolerance = 1e-4)
  expect_equal(model$evaluation_log[[2]][[200]], -wanted$loglik[[2]] / wanted$nevent, tolerance = 1e-6)
  expect_equal(unname(summary(model, data)$newdata_scores[, 1]), -rev(wanted$loglik) / wanted$nevent, tolerance = 1e-6)
  expect_same_model(
    fit(formula, data, "survival:cox", eval_set = 1:50, verbosity = 0), fit(formula, data[-(1:50), ], "survival:cox")
  )
  expect_identical(features_of(survival::Surv(time, died) ~ x * strata(g), data, "survival:cox"), c("x", "strata(g)"))
  expect_identical(fit(formula, data)$state$forest, fit(formula, data, "survival:cox")$state$forest)
  expect_caution(expect_identical(features_of(formula, data, "survival:aft"), "x"), "only for Cox")
  expect_caution(fit(time ~ x + strata(g), data), "taken as a feature")
  cluster <- function(x) x > 0.5
  expect_identical(features_of(survival::Surv(time, died) ~ w + cluster(x), data), c("w", "cluster(x)"))
})

test_that("a term keeps what it found in the other training rows", {
  terms <- c(
    "as.numeric(scale(x))", "base::scale(x, TRUE, FALSE)", "scale(log(x))[, 1]", "I(poly(x, 2)[, 1])", "cut(x, 3)",
    "I(x - mean(x))", "I((x - min(x)) / (max(x) - min(x)))", "cut(x, 4, labels = FALSE)", "I(x > median(x))",
    "cut(x, quantile(x), include.lowest = TRUE)", "ifelse(is.na(gappy), mean(gappy, na.rm = TRUE), gappy)",
    "pmin(x, quantile(x, 0.7))", "as.integer(g)", "as.numeric(factor(round(x, 1)))", "relevel(g, 'c')",
    "factor(x > 0.5, labels = c('low', 'high'))", "as.numeric(day - min(day))", "I(x / sum(x))",
    "as.numeric(at - min(at))"
  )
  for (term in terms) {
    expect_no_warning(model <- fit(reformulate(term, "x + as.integer(g)"), claims))
    loaded <- xgb.load.raw(suppressWarnings(xgb.save.raw(model)))
    alone <- sapply(1:12, function(row) predict(loaded, droplevels(claims[row, ])))
    by_hand <- data.frame(value = I(eval(str2lang(term), claims)))
    plain <- fit(by_hand, claims$x + as.integer(claims$g))
    expect_equal(unname(alone), unname(predict(plain, by_hand))[1:12], label = term)
  }
  model <- fit(x ~ cut(x, 3), claims)
  expect_identical(predict(model, data.frame(x = c(-5, 5))), predict(model, data.frame(x = c(0.1, 0.9))))
  model <- fit(scale(cost) ~ x, claims, eval_set = claims[1:9, ], verbosity = 0)
  expect_equal(model$evaluation_log[[2]][[3]], sqrt(mean((predict(model, claims) - scale(claims$cost))[1:9]^2)))
})

test_that("a term that cannot be computed for a row alone is named", {
  capped <- function(x) pmin(x, quantile(x, 0.99))
  for (term in c("rank(x)", "cumsum(x)", "ave(x, g)", "c(0, diff(x))", "capped(x)", "seq_along(x)")) {
    expect_caution(model <- fit(reformulate(c("w", term), "cost"), claims), "depends on other rows")
    expect_caution(predict(model, claims), "depends on other rows")
  }
  expect_no_warning(fit(cost ~ splines::ns(gappy, 3) + I(x + rep(1, length(x))) + sapply(x, \(x) mean(x)), claims))
})

test_that("the decimal mark changes neither formulas nor the names of outputs", {
  grow <- function() {
    formula <- cost ~ cut(x, c(0, 0.5, 1)) + I(w * 1.5 - mean(w)) + factor(round(w, 1))
    fit(formula, claims, "reg:quantileerror", quantile_alpha = c(0.25, 0.5))
  }
  model <- grow()
  wanted <- predict(model, claims)
  withr::local_options(OutDec = ",")
  expect_identical(predict(model, claims), wanted)
  expect_identical(grow()$state[["formula"]], model$state$formula)
  expect_identical(predict(grow(), claims), wanted)
})

test_that("summary() scores new data beside a constant", {
  scores_of <- function(...) summary(...)$newdata_scores
  test <- claims[1:100, ]
  model <- fit(cost ~ x + years, claims[-(1:100), ])
  errors <- cbind(model = predict(model, test), constant = mean(test$cost)) - test$cost
  wanted <- cbind(rmse = sqrt(colMeans(errors^2)), mae = colMeans(abs(errors)))
  expect_equal(scores_of(model, newdata = test), wanted)
  expect_equal(scores_of(xgb.load.raw(xgb.save.raw(model)), test), wanted)
  expect_equal(scores_of(model, list(x = test, y = test$cost)), wanted)
  plain <- xgb.train(list(), xgb.DMatrix(claims[-(1:100), c("x", "years")], label = claims$cost[-(1:100)]), 3)
  expect_equal(scores_of(plain, xgb.DMatrix(test[c("x", "years")], label = test$cost)), wanted)
  expect_output(print(summary(model, test)), "new data:\\s+rmse +mae\nmodel")

  model <- fit(count ~ x + offset(log(years)), claims, "count:poisson")
  means <- cbind(model = predict(model, test), constant = test$years * sum(test$count) / sum(test$years))
  expect_equal(scores_of(model, test)[, 1], apply(means, 2, \(mean) -mean(dpois(test$count, mean, TRUE))))
  model <- fit(g ~ x, claims)
  scores <- scores_of(model, transform(test, g = as.character(g)))
  expect_equal(scores[["model", "merror"]], mean(predict(model, test, type = "class") != test$g))
  expect_equal(scores[["constant", "mlogloss"]], -mean(log(tabulate(test$g)[test$g] / 100)), tolerance = 1e-6)
  expect_identical(scores_of(fit(count > 1 ~ x, claims), test)[["constant", "auc"]], 0.5)

  expect_caution(summary(model, test["x"]), "lacks the column `g`")
  expect_caution(summary(plain, test), "has no response")
})
