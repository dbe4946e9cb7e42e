set.seed(1)
claims <- data.frame(x = runif(600), g = sample(c("a", "b"), 600, TRUE), years = runif(600, 10, 90))
claims$count <- rpois(600, claims$years * 0.02 * (1 + 2 * claims$x))
few <- function(...) histboost(..., nrounds = 5, max_depth = 2)

test_that("offset, subset and family mean what they do to glm()", {
  some <- claims[claims$x > 0.2, ]
  expected <- predict(few(count ~ x + offset(log(years)), some, objective = "count:poisson"), claims)
  for (family in list(poisson, poisson(), "poisson", quasipoisson)) {
    model <- histboost(
      count ~ x, claims, offset = log(years), subset = x > 0.2, family = family, nrounds = 5, max_depth = 2
    )
    expect_identical(predict(model, claims), expected)
  }
  from_table <- few(claims["x"], claims$count, offset = log(claims$years), subset = claims$x > 0.2, family = poisson)
  expect_identical(predict(from_table, claims, base_margin = log(claims$years)), expected)
  automatic <- autoboost(count ~ x, claims, offset = log(years), subset = -(1:100), family = poisson, effort = "quick")
  expect_equal(sum(fitted(automatic)), sum(claims$count[-(1:100)]), tolerance = 0.03)
  expect_identical(few(Species ~ ., iris, subset = 51:150)$state$response$levels, c("versicolor", "virginica"))
  expect_refusal(histboost(count ~ x, claims, subset = c(TRUE, FALSE)), "`subset`")
})

test_that("the binomial family takes outcomes, shares, or successes and failures", {
  d <- data.frame(g = c("a", "b"), won = c(10, 60), lost = c(90, 40))
  counted <- histboost(cbind(won, lost) ~ g, d, family = binomial, nrounds = 100)
  expect_equal(unname(predict(counted, d)), c(0.1, 0.6), tolerance = 1e-3)
  shares <- histboost(won / 100 ~ g, d, weights = won + lost, family = binomial, nrounds = 100)
  expect_identical(predict(shares, d), predict(counted, d))
  expect_lt(diff(summary(counted, d)$newdata_scores[2:1, 1]), 0)
  outcomes <- few(am ~ wt, mtcars, family = binomial)
  expect_identical(predict(outcomes, mtcars), predict(few(factor(am) ~ wt, mtcars), mtcars))
  expect_identical(predict(outcomes, mtcars, type = "prob")[, "1"], predict(outcomes, mtcars))
  expect_true("auc" %in% colnames(summary(outcomes, mtcars)$newdata_scores))
})

test_that("Gamma has the log link in place of its default", {
  expect_caution(model <- few(mpg ~ wt, mtcars, family = Gamma), "log link")
  expect_identical(model$state$params$objective, "reg:gamma")
  expect_silent(few(mpg ~ wt, mtcars, family = Gamma("log")))
  expect_refusal(predict(model, mtcars, type = "prob"), "classes")
})

test_that("na.action leaves out rows, and na.exclude pads the held-out predictions", {
  expect_refusal(few(Ozone ~ ., airquality), "missing in row 5")
  omitted <- few(Ozone ~ ., airquality, na.action = na.omit)
  expect_identical(predict(omitted, airquality), predict(few(Ozone ~ ., na.omit(airquality)), airquality))
  from_table <- few(as.matrix(airquality[-1]), airquality$Ozone, na.action = "na.omit")
  expect_identical(from_table$state$forest, omitted$state$forest)
  expect_refusal(few(Ozone ~ ., airquality, na.action = na.fail), "na.action")
  padded <- fitted(histboost_cv(Ozone ~ ., airquality, na.action = na.exclude, nrounds = 3))
  expect_identical(is.na(padded), !complete.cases(airquality))
})

test_that("deviances are glm()'s", {
  model <- few(count ~ x + offset(log(years)), claims, family = poisson)
  scores <- summary(model, claims)$newdata_scores[, "poisson-deviance"]
  expect_equal(scores[["model"]], mean(poisson()$dev.resids(claims$count, predict(model, claims), 1)))
  expect_equal(scores[["constant"]], deviance(glm(count ~ offset(log(years)), poisson, claims)) / 600)
  tweedie <- few(count ~ x, claims, objective = "reg:tweedie", tweedie_variance_power = 1.4)
  mu <- predict(tweedie, claims)
  expected <- with(claims, 2 * mean(count^0.6 / (-0.4 * 0.6) - count * mu^-0.4 / -0.4 + mu^0.6 / 0.6))
  expect_equal(summary(tweedie, claims)$newdata_scores[["model", "tweedie-deviance@1.4"]], expected)
})

test_that("histboost_cv() predicts each row by the model that did not see it", {
  # Every fold has every value, so it has the bins that it would have alone.
  d <- data.frame(a = rep(1:5, 60), b = rep(1:4, each = 75), years = claims$years[1:300], count = claims$count[1:300])
  folds <- split(1:300, 1:3)
  cv <- histboost_cv(count ~ a + b, d, folds, nrounds = 9, family = poisson, max_depth = 3)
  alone <- histboost(count ~ a + b, d[-folds[[2]], ], nrounds = 9, family = poisson, max_depth = 3)
  expect_equal(fitted(cv)[folds[[2]]], unname(predict(alone, d[folds[[2]], ])))
  expect_output(print(cv), "3 folds.*Held-out poisson-nloglik")
  exposed <- histboost_cv(count ~ a, d, offset = log(years), family = poisson, early_stopping_rounds = 3)
  expect_equal(sum(fitted(exposed)), sum(d$count), tolerance = 0.03)
  expect_lt(exposed$niter, 100)

  classes <- histboost_cv(Species ~ ., iris, nrounds = 5)
  expect_gt(mean(fitted(classes, type = "class") == iris$Species), 0.9)
  by_species <- histboost_cv(Petal.Length ~ . - Species, iris, folds = Species, nrounds = 20)
  expect_gt(by_species$state$held_out$score, 1)
  expect_identical(which(!is.na(fitted(histboost_cv(count ~ a, d, folds = "time", nrounds = 2)))), 180:300)
})

test_that("tidy(), glance() and augment() describe a model", {
  skip_if_not_installed("generics")
  model <- few(mpg ~ wt + hp, mtcars, eval_set = 1:12, verbosity = 0)
  expect_named(generics::tidy(model), c("term", "gain", "cover", "frequency"))
  expect_identical(generics::glance(model)$score, attr(model, "evaluation_log")$eval_rmse[[5]])
  rows <- generics::augment(model, mtcars)
  expect_equal(rows$.fitted + rows$.resid, mtcars$mpg)
  expect_named(generics::augment(model, mtcars[c("wt", "hp")], interval = "prediction", level = 0.5),
               c("wt", "hp", ".fitted", ".lower", ".upper"))
  classes <- generics::augment(few(Species ~ ., iris), data = iris)
  expect_named(classes[-(1:5)], paste0(".pred_", c("class", levels(iris$Species))))
  cv <- histboost_cv(mpg ~ ., mtcars, nrounds = 3)
  expect_identical(generics::glance(cv)$score, cv$state$held_out$score)
  expect_identical(generics::tidy(cv)$iter, 1:3)
  rows <- generics::augment(cv, mtcars)
  expect_identical(rows$.fitted, fitted(cv))
  expect_equal(rows$.fitted + rows$.resid, mtcars$mpg)
  expect_refusal(generics::augment(cv, mtcars[1:3, ]), "the 32 rows")
  in_time <- histboost_cv(Species ~ ., iris[order(iris$Sepal.Width), ], folds = "time", nrounds = 3)
  expect_identical(generics::augment(in_time, iris)$.pred_class, fitted(in_time, type = "class"))
})

test_that("listed folds number the rows as they were given, whatever is left out", {
  held_out <- function(...) fitted(histboost_cv(mpg ~ wt, ..., nrounds = 3))
  folds <- list(1:10, list(train = 1:20, test = 25:32))
  alone <- held_out(mtcars[-(1:4), ], folds = list(1:6, list(train = 1:16, test = 21:28)))
  expect_identical(held_out(mtcars, folds = folds, subset = 5:32), alone)
  gappy <- transform(mtcars, wt = replace(wt, 1:4, NA))
  expect_identical(held_out(gappy, folds = folds, na.action = na.exclude), c(rep(NA, 4), alone))
  expect_refusal(held_out(mtcars, folds = list(1:10, 30:33), subset = 5:32), "`folds`")
})

test_that("the margin is also called the link", {
  model <- few(carb ~ wt, mtcars, family = poisson)
  expect_equal(predict(model, mtcars, type = "link"), log(predict(model, mtcars)))
})

test_that("eval_set numbers the rows as they were given, whatever is left out", {
  log_of <- function(...) attr(few(count ~ x, ..., verbosity = 0), "evaluation_log")
  wanted <- log_of(claims[c(101:200, 301:600), ], eval_set = claims[201:300, ])$eval_rmse
  gappy <- transform(claims, count = replace(count, 1:100, NA))
  expect_equal(log_of(gappy, eval_set = c(1:9, 201:300), na.action = na.omit)$eval_rmse, wanted, tolerance = 0.02)
  expect_identical(log_of(gappy, eval_set = 201:300, subset = -(1:100)), log_of(claims[-(1:100), ], eval_set = 101:200))
  drawn <- withr::with_seed(1, sample(600, replace = TRUE))
  expect_equal(log_of(claims, eval_set = 1:99, subset = drawn), log_of(claims[drawn, ], eval_set = which(drawn < 100)))
  expect_refusal(log_of(claims, eval_set = 1:9, subset = 10:600), "only rows that are left out")
  expect_refusal(log_of(claims, eval_set = 10:600, subset = 10:600), "no rows to train on")
  expect_refusal(log_of(gappy, subset = 50:600), "missing in row 50")
})

test_that("na.action sees offsets, weights and strata, and reaches the rows that are scored", {
  gappy <- transform(claims, years = replace(years, 3:9, NA))
  whole <- few(claims[-(3:9), "x", drop = FALSE], claims$count[-(3:9)], offset = claims$years[-(3:9)])
  expect_same_model(few(gappy["x"], gappy$count, offset = gappy$years, na.action = na.omit), whole)
  expect_refusal(few(count ~ x + offset(years), gappy, subset = -1), "offset is missing in row 3")
  expect_refusal(few(count ~ x, gappy, weights = years, subset = -1), "`weights` is missing in row 3")
  model <- few(count ~ x, gappy, weights = years, na.action = na.omit, eval_set = gappy, verbosity = 0)
  wanted <- sqrt(weighted.mean((predict(model, claims) - claims$count)[-(3:9)]^2, claims$years[-(3:9)]))
  expect_equal(c(model$evaluation_log$eval_rmse[[5]], summary(model, gappy)$newdata_scores[[1]]), c(wanted, wanted))

  skip_if_not_installed("survival")
  strata <- survival::strata
  gappy <- transform(claims, g = replace(g, 1:200, NA))
  for (term in c("strata(g)", "strata(g, na.group = TRUE)", "strata(g, count > 1)")) {
    formula <- reformulate(c("x", term), quote(survival::Surv(years, count > 0)))
    model <- histboost(formula, gappy, "survival:cox", 100, booster = "gblinear", na.action = na.omit)
    expect_equal(coef(model)[-1], coef(survival::coxph(formula, gappy)), tolerance = 1e-3)
  }
})

test_that("a number is one stratum, whatever its type", {
  skip_if_not_installed("survival")
  forms <- list(as.integer, as.double, factor, as.character, function(x) factor(as.integer(x)))
  sites <- rep(c(1e5, 3e6), 300)
  for (form in forms) {
    model <- few(survival::Surv(years, count > 0) ~ x + survival::strata(site, g), cbind(claims, site = form(sites)),
                 "survival:cox")
    curves <- lapply(forms, function(form) {
      predict(model, cbind(claims[1:4, ], site = form(sites[1:4])), type = "survival", times = 50)
    })
    expect_length(unique(curves), 1)
  }
  expect_identical(stratum_labels(list(c(2^52 + 0:1, 0.5, NA))), c("4503599627370496", "4503599627370497", "0.5", "NA"))
})

test_that("formulas, data and subsets come in the forms that glm() takes", {
  model <- few(count ~ x + log(years), claims)
  expect_same_model(few("count ~ x + log(years)", as.list(claims), subset = TRUE), model)
  expect_same_model(update(histboost("count ~ .", claims, nrounds = 5, max_depth = 2), ~ x + log(years)), model)
  expect_identical(predict(model, list(x = 0.5, years = 20)), predict(model, data.frame(x = 0.5, years = 20)))
  expect_same_model(few(Freq ~ ., Titanic), few(Freq ~ ., as.data.frame(Titanic)))
  expect_same_model(few(mpg ~ wt, mtcars, subset = rownames(mtcars)[5:20]), few(mpg ~ wt, mtcars, subset = c(0, 5:20)))
  expect_identical(
    predict(few(count ~ x, claims, offset = log(claims$years)), claims[1:5, ]),
    predict(few(count ~ x + offset(log(years)), claims), claims[1:5, ])
  )
  expect_identical(predict(model, claims, type = "lp"), predict(model, claims, type = "raw"))
  expect_refusal(few(count ~ x, claims, subset = x > 2), "`subset` leaves no rows")
  expect_refusal(few(count ~ x + (1 | years), claims), "random effect")
  expect_refusal(few(count ~ x + (x | g), claims), "random effect")
  expect_length(variable.names(few(count ~ x + (x > 0.5 | years > 50), claims)), 2)
})

test_that("new data is scored with the weights that its columns give", {
  new <- claims[1:200, ]
  power <- 2
  halve <- function(x) x / 2
  cases <- list(
    list(quote(years), new$years), list(quote(claims$years), new$years), list(quote(1 / years^power), new$years^-2),
    list(quote(years / mean(years)), new$years), list(quote(c(a = 1, b = 9)[g]), ifelse(new$g == "a", 1, 9)),
    list(quote(halve(years)), new$years), list(quote(rep(1:2, 300)), rep(1, 200))
  )
  formula <- as.formula("count ~ x", globalenv())
  for (case in cases) {
    model <- rlang::inject(few(formula, claims, weights = !!case[[1]], eval_set = new, verbosity = 0))
    wanted <- sqrt(weighted.mean((predict(model, new) - new$count)^2, case[[2]]))
    expect_equal(model$evaluation_log$eval_rmse[[5]], wanted)
    copies <- list(model, unserialize(serialize(model, NULL)))
    if (!rlang::is_call(case[[1]], "halve")) copies <- c(copies, list(xgb.load.raw(xgb.save.raw(model))))
    for (copy in copies) expect_equal(summary(copy, new)$newdata_scores[["model", "rmse"]], wanted)
  }
  model <- few(count ~ x, claims, weights = years)
  expect_silent(predict(model, new["x"]))
  expect_caution(summary(model, new[c("x", "count")]), "`years` of the `weights`")
  model <- few(count ~ x, claims, base_margin = log(years), family = poisson, eval_set = new, verbosity = 0)
  expect_equal(summary(model, new)$newdata_scores[[1]], model$evaluation_log[[2]][[5]])
})
