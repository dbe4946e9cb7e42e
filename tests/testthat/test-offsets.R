policies <- withr::with_seed(1, {
  data <- data.frame(x = runif(300), years = runif(300, 1, 9))
  transform(data, count = rpois(300, years * x / 2), cost = years * rgamma(300, 2))
})
small <- function(...) histboost(..., nrounds = 4, max_depth = 2, nthreads = 1, verbosity = 0)
odd <- data.frame(x = 0.5, years = c(2, 0, NA, Inf))

test_that("a missing or infinite offset predicts what it does in glm()", {
  fits <- list(count = poisson(), cost = Gamma("log"), cost = gaussian(), `count > 0` = binomial())
  for (i in seq_along(fits)) {
    formula <- reformulate(c("x", "offset(log(years))"), str2lang(names(fits)[[i]]))
    theirs <- glm(formula, fits[[i]], policies)
    for (booster in c("gbtree", "gblinear")) {
      model <- histboost(formula, policies, family = fits[[i]], nrounds = 3, booster = booster, nthreads = 1)
      for (type in c("response", "link")) {
        together <- unname(predict(model, odd, type = type))
        expect_equal(together[-1], unname(predict(theirs, odd, type = type))[-1])
        expect_identical(vapply(1:4, function(row) unname(predict(model, odd[row, ], type = type)), 0), together)
        expect_identical(unname(predict(model, odd[rep(1:4, 50), ], type = type)), rep(together, 50))
      }
      expect_equal(rowSums(predict(model, odd, type = "contrib")), predict(model, odd, type = "link"))
    }
  }
})

test_that("such offsets reach every type of prediction", {
  for (objective in c("binary:logistic", "binary:hinge")) {
    model <- small(count > 0 ~ x + offset(log(years)), policies, objective)
    expect_identical(as.character(predict(model, odd, type = "class"))[-1], c("FALSE", NA, "TRUE"))
    expect_identical(unname(predict(model, odd, type = "prob")[-1, 1]), c(1, NA, 0))
  }
  expect_identical(nrow(unique(predict(model, odd, type = "leaf"))), 1L)
  expect_equal(rowSums(predict(model, odd, type = "interaction")), predict(model, odd, type = "link"))

  for (levels in list(list("reg:quantileerror", quantile_alpha = 1:2 / 3),
                      list("reg:expectileerror", expectile_alpha = 1:2 / 3))) {
    model <- rlang::inject(small(cost ~ x + offset(log(years)), policies, !!!levels))
    expect_identical(unname(predict(model, odd)[-1, ]), matrix(c(-Inf, NA, Inf), 3, 2))
    expect_equal(rowSums(predict(model, odd, type = "contrib")[, 1, ]), predict(model, odd, type = "link")[, 1])
  }

  model <- small(iris[1:4], iris$Species, base_margin = matrix(0, 150, 3))
  margins <- rbind(c(-Inf, 0, 0), c(0, NA, 0))
  chances <- unname(predict(model, iris[1:2, ], base_margin = margins))
  expect_identical(chances[, 1], c(0, NA))
  expect_identical(chances[2, ], rep(NA_real_, 3))
  expect_identical(is.na(predict(model, iris[1:2, ], type = "class", base_margin = margins)), c(FALSE, TRUE))

  model <- small(count ~ x + offset(log(years)), policies, family = poisson, eval_set = 1:100)
  expect_identical(unname(predict(model, odd[2:3, ], interval = "prediction")), matrix(c(0, NA), 2, 3))
  batches <- xgb.DataIter(
    rlang::env(is_done = FALSE), f_reset = function(env) env$is_done <- FALSE,
    f_next = function(env) if (!env$is_done && (env$is_done <- TRUE)) xgb.DataBatch(odd)
  )
  expect_identical(predict(model, batches), unname(predict(model, odd)))

  skip_if_not_installed("survival")
  model <- small(survival::Surv(cost, count > 0) ~ x + offset(log(years)), policies, "survival:cox")
  expect_identical(unname(predict(model, odd, type = "survival", times = 10)[-1, 1]), c(1, NA, 0))
})

test_that("rows with no exposure and no events teach nothing, and are predicted as 0", {
  idle <- c(3, 50:55)
  with_idle <- transform(policies, years = replace(years, idle, 0), count = replace(count, idle, 0))
  for (formula in c(count ~ x + offset(log(years)), count > 0 ~ x + offset(log(years)))) {
    family <- if (is.name(formula[[2]])) poisson else binomial
    model <- small(formula, with_idle, family = family, eval_set = 41:100)
    expect_same_model(model, small(formula, policies[-idle, ], family = family, eval_set = 40:93))
    expect_equal(summary(model, with_idle)$newdata_scores, summary(model, policies[-idle, ])$newdata_scores)
  }
  rates <- small(count / years ~ x, with_idle, weights = years, family = poisson, eval_set = with_idle)
  expect_same_model(rates, small(count / years ~ x, policies[-idle, ], weights = years, family = poisson))

  with_idle$x[[10]] <- NA
  formula <- count ~ x + offset(log(years))
  held_out <- function(data, ...) fitted(histboost_cv(formula, data, family = poisson, nrounds = 3, nthreads = 1, ...))
  padded <- held_out(with_idle, na.action = na.exclude)
  expect_identical(padded[c(idle, 10)], c(rep(0, 7), NA))
  expect_identical(padded[-c(idle, 10)], held_out(policies[-c(idle, 10), ]))
  automatic <- autoboost(formula, with_idle, family = poisson, effort = "quick", nthreads = 1, for_xgboost = TRUE)
  expect_equal(which(fitted(automatic) == 0), idle)

  with_idle$count[[52]] <- 1
  expect_refusal(small(formula, with_idle, family = poisson, subset = -1), "offset is -Inf in row 52")
  expect_refusal(small(formula, with_idle), "offset is -Inf in row 3")
})

test_that("each fold has the intercept of its own training rows", {
  withr::local_seed(1)
  d <- data.frame(a = sample(4, 300, TRUE), region = rep(1:3, 100), time = runif(300, 1, 3), w = rexp(300))
  d$count <- rpois(300, d$time * d$region^2 * (1 + d$a / 4))
  d$grade <- cut(d$count, c(-1, 3, 12, Inf), ordered_result = TRUE)
  d$f <- factor(sample(12, 300, TRUE))
  counts <- count ~ a + offset(log(time))
  by_hand <- function(fit) unsplit(lapply(1:3, function(k) fit(d[d$region != k, ], d[d$region == k, ])), d$region)
  expect_as_by_hand <- function(formula, ...) {
    expected <- by_hand(function(train, test) {
      as.data.frame(unname(predict(histboost(formula, train, weights = w, nrounds = 2, max_depth = 1, ...), test)))[[1]]
    })
    folds <- histboost_cv(formula, d, region, 2, weights = w, max_depth = 1, ...)
    tuned <- histboost_tune(formula, d, data.frame(max_depth = 1), region, 2, NULL, weights = w, ...)
    expect_equal(unname(as.matrix(fitted(folds))[, 1]), expected)
    expect_equal(fitted(tuned), fitted(folds))
  }
  expect_as_by_hand(counts, objective = "count:poisson")
  expect_as_by_hand(counts, objective = "reg:tweedie", booster = "dart")
  expect_as_by_hand(counts, objective = "reg:absoluteerror")
  expect_as_by_hand(grade ~ a + offset(log(time)), objective = "ordinal:logistic")

  rates <- by_hand(function(train, test) {
    unname(predict(glm(count ~ offset(log(time)), poisson, train, weights = w), test, type = "response"))
  })
  constant_loss <- -weighted.mean(dpois(d$count, rates, log = TRUE), d$w)
  for (booster in c("gbtree", "gblinear")) {
    folds <- histboost_cv(counts, d, region, 1, weights = w, family = poisson, learning_rate = 1e-12, booster = booster)
    expect_equal(unname(fitted(folds)), rates, tolerance = 1e-6)
    expect_equal(folds$state$held_out$constant, constant_loss, tolerance = 1e-6)
  }
  for (interactions in list(NULL, 1)) {
    blend <- suppressWarnings(
      autoboost(counts, d, folds = region, weights = w, family = poisson, effort = "quick", interactions = interactions)
    )
    expect_equal(blend$state$held_out$constant, constant_loss, tolerance = 1e-6)
  }

  first_region <- function(d) {
    formula <- count ~ a + f + offset(log(time))
    fitted(histboost_cv(formula, d, region, 2, family = poisson, target_statistics = TRUE))[d$region == 1]
  }
  expect_equal(first_region(transform(d, count = count * ifelse(region == 1, 50, 1))), first_region(d))
})

test_that("so it has in the folds that choose the rounds, and for cut points beside a base margin", {
  withr::local_seed(2)
  d <- data.frame(a = runif(100), time = runif(100, 1, 3))
  d$count <- rpois(100, d$time * exp(3 * d$a))
  rates <- numeric(100)
  for (test in histboost_cv(count ~ a + offset(log(time)), d, nrounds = 1, family = poisson)$folds) {
    rates[test] <- d$time[test] * sum(d$count[-test]) / sum(d$time[-test])
  }
  model <- histboost(count ~ a + offset(log(time)), d, family = poisson, seed = 0)
  expect_equal(model$state$held_out$constant, -mean(dpois(d$count, rates, log = TRUE)), tolerance = 1e-6)

  grade <- cut(d$count, c(-1, 4, 15, Inf), ordered_result = TRUE)
  fold <- list(train = 1:60, test = 61:100)
  constant_loss <- function(grade) {
    blend <- suppressWarnings(autoboost(d["a"], grade, base_margin = 0 * d$time, folds = list(fold), effort = 1))
    blend$state$held_out$constant
  }
  expect_equal(constant_loss(grade), -mean(log(proportions(table(grade[1:60]))[grade[61:100]])), tolerance = 1e-5)
})
