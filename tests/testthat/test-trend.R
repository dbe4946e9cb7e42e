withr::local_timezone("UTC")
set.seed(1)
on_days <- function(days) as.Date("2019-03-01") + days
fit_in_time <- function(data, ..., formula = y ~ .) autoboost(formula, data, folds = "time", effort = "quick", ...)
slopes_of <- function(model) trend_of(model$state)$slopes
rms <- function(x) sqrt(mean(x^2))

# What choose_trends() finds for a response on consecutive days.
trends_for <- function(y, ...) {
  data <- xgb.DMatrix(data.frame(day = on_days(seq_along(y))), label = y)
  params <- resolve_params(c(scout_params[1:3], seed = 1, ...))
  recipe <- list(derives = TRUE, margins = 1, scout_rounds = 20, standing = calendar_features(data$state, params))
  choose_trends(data, make_folds("time", length(y), 4, 4, 1), params, recipe)
}

truth <- function(d) as.double(d$day - on_days(0)) / 20 + 8 * (format(d$day, "%u") == "3") + 6 * d$price
draw_sales <- function(days) {
  d <- data.frame(price = runif(length(days)), day = on_days(days))
  transform(d, y = truth(d) + rnorm(length(days)))
}
sales <- draw_sales(1:600)
later <- draw_sales(601:900)
model <- fit_in_time(sales)

test_that("a trend goes on past the last date, with honest held-out rows and intervals", {
  expect_equal(slopes_of(model), coef(lm(y ~ day + price + format(day, "%u"), sales))[["day"]], tolerance = 0.02)
  expect_lt(rms(predict(model, later) - truth(later)), 1)
  expect_lt(rms(stats::na.omit(fitted(model) - truth(sales))), 1)
  expect_gt(model$state$held_out$constant, 10)
  bands <- predict(model, later, interval = "prediction")
  expect_gt(mean(later$y > bands[, "lwr"] & later$y < bands[, "upr"]), 0.75)
  expect_output(print(model), "Trend in day: +18", fixed = TRUE)
})

test_that("a walk, a shift, a season, a flat series or a trend that has ended gets none", {
  days <- 1:800
  for (draw in 1:8) expect_null(trends_for(cumsum(rnorm(800))))
  for (level in list(9 * (days > 400), 9 * (days > 700), 9 * sin(days / 58), 0, pmin(days, 700) / 9)) {
    expect_null(trends_for(level + rnorm(800)))
  }
  expect_false(has_trend(autoboost(y ~ ., sales[1:200, ], effort = "quick")$state))
  expect_false(has_trend(fit_in_time(sales[1:200, ], for_xgboost = TRUE)$state))
})

test_that("seasons do not bend the slope, and no held-out label reaches a fold's trend", {
  y <- (1:1100) / 30 + 15 * sin((1:1100) * 2 * pi / 365.25) + rnorm(1100)
  trends <- trends_for(y)
  expect_equal(trends[[5]]$slopes, 1 / 30, tolerance = 0.05)
  changed <- trends_for(y + (1:1100 >= 770) * 0.5)
  expect_identical(changed[1:2], trends[1:2])
  expect_false(identical(changed[[4]], trends[[4]]))
})

test_that("a slope is on the margin's scale, and heeds weights and offsets", {
  d <- data.frame(at = .POSIXct(1.6e9 + 3600 * (1:3000)), years = exp((1:3000) / 2000), w = rep(c(1, 1, 0), 1000))
  rate <- exp((1:3000) / 1500)
  d$y <- ifelse(d$w > 0, rpois(3000, 5 * d$years * rate), 7)
  counts <- autoboost(y ~ at + offset(log(years)), d, family = poisson, weights = w, folds = at, effort = "quick")
  expect_equal(slopes_of(counts), coef(glm(y ~ at + offset(log(years)), poisson, d, w))[["at"]], tolerance = 0.05)
  expect_equal(unname(predict(counts, data.frame(at = d$at[[3000]] + 3600 * 750, years = 2))), 10 * exp(2.5),
               tolerance = 0.12)

  events <- as.double(runif(12000) < stats::plogis((1:12000) / 2000 - 4))
  expect_equal(trends_for(events, objective = "binary:logistic")[[5]]$slopes * 2000, 1, tolerance = 0.15)
})

test_that("each target, quantile or class has its own slope", {
  both <- fit_in_time(transform(sales, z = 5 * price + rnorm(600)), formula = cbind(z, y) ~ price + day)
  expect_identical(slopes_of(both), c(0, slopes_of(model)))
  expect_equal(unname(predict(both, later)[, 2]), unname(predict(model, later)))

  fan <- data.frame(day = on_days(1:2000), y = (1:2000) * runif(2000, 1, 2))
  quantiles <- fit_in_time(fan, objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.8))
  expect_equal(slopes_of(quantiles), c(1.2, 1.8), tolerance = 0.05)

  utilities <- outer(seq(-2, 2, length.out = 6000), -1:1) - log(rexp(18000))
  classes <- fit_in_time(data.frame(day = on_days(1:6000), y = factor(max.col(utilities, "first"))))
  expect_equal(diff(slopes_of(classes)) * 1500, c(1, 1), tolerance = 0.2)
})

test_that("Cox's model has a trend in its log hazard ratio", {
  skip_if_not_installed("survival")
  withr::local_seed(2)
  rate <- function(d) exp(d$x - as.double(d$day - on_days(0)) / 1500)
  d <- data.frame(day = on_days(1:3000), x = runif(3000))
  life <- rexp(3000, rate(d))
  end <- pmin(4, (3001 - 1:3000) / 100) # the last to enter are followed for the shortest time
  d$y <- survival::Surv(pmin(life, end), life < end)
  cox <- fit_in_time(d, objective = "survival:cox")
  expect_equal(slopes_of(cox) * 1500, coef(survival::coxph(y ~ day + x, d))[["day"]] * 1500, tolerance = 0.1)
  new <- data.frame(day = on_days(4000), x = runif(200))
  expect_lt(abs(mean(predict(cox, new, type = "survival", times = 3) - exp(-3 * rate(new)))), 0.04)
  expect_null(trends_for(rexp(800) * sample(c(-1, 1), 800, TRUE), objective = "survival:cox"))
})

test_that("a trend keeps to a monotone constraint", {
  rising <- fit_in_time(sales, monotone_constraints = c(day = 1))
  expect_gt(min(diff(predict(rising, data.frame(price = 0.5, day = on_days(-50:900))))), 0)
  expect_null(trends_for(sales$y, monotone_constraints = -1))
  expect_warning(xgb.save.raw(rising), "trend, so it will refuse the file")
})

gappy <- transform(later[1:6, ], day = day + c(NA, Inf, 0, 0, 0, -5000))

# Some of its dates only stand for unknown ones.
unknown <- as.Date(c("9999-12-31", "1900-01-01"))
muddled <- fit_in_time(transform(sales, day = replace(day, seq(10, 600, 20), unknown)))

test_that("dates that stand for unknown ones neither bend a trend nor follow it", {
  expect_equal(slopes_of(muddled), 1 / 20, tolerance = 0.03)
  expect_lt(rms(predict(muddled, later) - truth(later)), 2.5)
  undated <- predict(muddled, data.frame(price = 0.5, day = unknown))
  expect_true(all(undated > min(sales$y) & undated < max(sales$y)))
  expect_match(utils::tail(xgb.dump(muddled[1]), 1), ",reach=", fixed = TRUE)
})

test_that("the trend is added to the trees, in slices too, and its credit goes to its column", {
  trend <- trend_of(model$state)
  terms <- c(0, 0, trend$slopes * (as.double(gappy$day[3:6]) - trend$centre))
  without <- function(model) new_booster(replace(as.list(model$state), c("coefficients", "centres"), NULL))
  for (own in list(model, model[2:5])) {
    expect_equal(predict(own, gappy), predict(without(own), gappy) + terms + trend$biases)
  }
  added <- predict(model, gappy, predcontrib = TRUE) - predict(without(model), gappy, predcontrib = TRUE)
  expect_equal(unname(added), unname(cbind(0, terms, trend$biases)))
  expect_equal(apply(predict(model, gappy, predinteraction = TRUE), 1, sum), predict(model, gappy))
  expect_equal(importance_of(model)[["price"]], stats::var(6 * sales$price) / stats::var(truth(sales)), tolerance = 0.4)
  expect_identical(xgb.importance(model)$Feature, c("day", "price"))
})

test_that("a trend survives saving and further training, and is in dumps", {
  for (format in c("ubj", "json")) {
    loaded <- xgb.load.raw(suppressWarnings(xgb.save.raw(model, format)))
    expect_identical(predict(loaded, gappy), predict(model, gappy))
    expect_identical(xgb.importance(loaded), xgb.importance(model))
  }
  expect_match(rawToChar(suppressWarnings(xgb.save.raw(model, "json"))), '"name":"histboost_only"', fixed = TRUE)
  evals <- list(later = xgb.DMatrix(later[1:2], label = later$y))
  more <- xgb.train(list(), xgb.DMatrix(sales[1:2], label = sales$y), 3, evals, verbose = 0, xgb_model = model)
  expect_equal(utils::tail(attr(more, "evaluation_log")$later_rmse, 1), rms(predict(more, later[1:2]) - later$y))
  expect_lt(rms(predict(more, later[1:2]) - truth(later)), 1)

  dumped <- utils::tail(jsonlite::fromJSON(xgb.dump(model[1:2], dump_format = "json"), FALSE), 1)[[1]]
  expect_equal(unname(dumped), c("day", unname(trend_of(model$state)[2:4])))
  expect_match(utils::tail(xgb.dump(model[1]), 1), "trend:[day] centre=", fixed = TRUE)
})

for (name in names(databases)) {
  test_that(paste("a query has the trend in", name), {
    con <- databases[[name]](environment())
    new <- rbind(gappy[-2, ], data.frame(price = 0.5, day = unknown, y = 0))
    declare_table(con, c(price = "DOUBLE PRECISION", day = "DATE"), list(new$price, quoted(format(new$day))))
    for (own in list(model[1:20], muddled[1:20])) expect_equal(predict_in_sql(own, con), unname(predict(own, new)))
  })
}
