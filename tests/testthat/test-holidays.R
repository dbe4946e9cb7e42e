set.seed(1)
read <- function(day, code) as.integer(format(day, code))
easters <- as.Date(c(
  "2014-04-20", "2015-04-05", "2016-03-27", "2017-04-16", "2018-04-01", "2019-04-21", "2020-04-12", "2021-04-04",
  "2022-04-17", "2023-04-09", "2024-03-31", "2025-04-20", "1818-03-22", "1954-04-18", "1981-04-19", "2038-04-25"
))
effect_of <- function(day) {
  is_weekday_in <- function(weekday, month, days) {
    read(day, "%u") == weekday & read(day, "%m") == month & read(day, "%d") %in% days
  }
  -8 * is_weekday_in(4, 11, 22:28) - 8 * is_weekday_in(1, 5, 25:31) + 9 * (format(day, "%m%d") == "0714") -
    7 * (day %in% (easters + 39))
}
truth <- function(day) 5 * (read(day, "%u") > 5) + effect_of(day)
days <- as.Date("2014-01-01") + 0:2190
later <- data.frame(day = as.Date("2020-01-01") + 0:2190)
sales <- data.frame(day = days, y = truth(days) + rnorm(length(days)))
model <- autoboost(y ~ day, sales, folds = day, effort = "quick", nthreads = 1)
holidays_in <- function(derived) Filter(function(feature) feature$kind == "holiday", derived)

# What with_dated_features() gives four folds in time.
dated_folds <- function(x, y, ...) {
  data <- xgb.DMatrix(x, label = y)
  params <- resolve_params(c(scout_params[1:3], seed = 1, nthread = 1, ...))
  recipe <- list(features = 1, outputs = 1, scout_rounds = 20, standing = calendar_features(data$state, params))
  folds <- with_dated_features(data, make_folds("time", length(y), 4, 4, 1), params, recipe)
  may_split <- function(fold) length(data$state$hidden) == 0 || "sum" %in% vapply(fold$derived, `[[`, "", "kind")
  lapply(folds, function(fold) list(holidays = holidays_in(fold$derived), may_split = may_split(fold)))
}

test_that("Easter falls on its recorded days", {
  expect_equal(as.Date(format(easters, "%Y-03-01")) + easter_in_march(read(easters, "%Y")) - 1, easters)
})

test_that("fixed days, weekdays of a month and days from Easter are predicted in later years", {
  errors <- predict(model, later) - truth(later$day)
  missed <- abs(errors / effect_of(later$day))[effect_of(later$day) != 0]
  expect_lt(max(missed), 0.4)
  expect_lt(mean(missed), 0.1)
  expect_lt(sqrt(mean(errors^2)), 0.4)
  expect_true("holiday(day)" %in% xgb.model.dt.tree(model)$Feature)
})

test_that("holidays are found for counts and for a median, and few in noise with wild days", {
  counts <- rpois(length(days), exp(4 + truth(days) / 8))
  for (found in list(
    dated_folds(sales[1], counts, objective = "count:poisson"),
    dated_folds(sales[1], sales$y, objective = "reg:absoluteerror")
  )) {
    expect_gt(stats::cor(value_from_keys(found[[4]]$holidays[[1]], later$day), effect_of(later$day)), 0.85)
  }
  marked <- lapply(dated_folds(sales[1], rt(length(days), 2)), function(fold) {
    vapply(fold$holidays, function(feature) mean(value_from_keys(feature, days) != 0), 0)
  })
  expect_lt(max(unlist(marked), 0), 0.015)
})

test_that("no held-out label decides a fold's holidays, or whether it may split the time", {
  before <- dated_folds(sales[1], sales$y)
  is_late <- seq_along(days) > 0.8 * length(days)
  after <- dated_folds(sales[1], sales$y + is_late * (3 + 20 * (read(days, "%d") == 9)))
  expect_identical(after[1:3], before[1:3])
  expect_false(any(vapply(before, `[[`, NA, "may_split")))
  expect_true(after[[4]]$may_split)
})

zone <- "America/Sao_Paulo"
at <- as.POSIXct("2014-01-01", zone) + 3600 * sample(24 * 2190, 6000)
local_day <- function(at) as.Date(format(at, tz = zone))
is_recent <- function(at) at > as.POSIXct("2019-08-01", zone)
hourly <- data.frame(at, y = effect_of(local_day(at)) + 3 * is_recent(at) + rnorm(6000, 0, 0.5))
timed <- autoboost(y ~ at, hourly, folds = at, effort = "quick", nthreads = 1)
edges <- data.frame(at = as.POSIXct(c("2024-11-28", "2024-11-29", NA), zone)[c(1, 1, 2, 2, 3)] - c(1, 0, 1, 0, 0))

test_that("a holiday runs from midnight to midnight in the training zone, and survives saving", {
  expect_lt(max(abs(predict(timed, edges)[1:4] - c(3, -5, -5, 3))), 2)
  expect_equal(rowSums(predict(timed, edges, predcontrib = TRUE)), predict(timed, edges))
  for (format in c("ubj", "json")) {
    expect_identical(predict(xgb.load.raw(suppressWarnings(xgb.save.raw(timed, format))), edges), predict(timed, edges))
  }
  damaged <- new_booster(replace(as.list(timed$state), "compiled", NULL))
  damaged$state$schema$derived[[1]] <- new_derived("holiday", 1)
  expect_refusal(predict(damaged, edges), "damaged")
})

for (name in names(databases)) {
  test_that(paste("a query has the holidays, and a time that only some folds split, in", name), {
    expect_true(all(c("sum", "holiday") %in% vapply(timed$state$schema$derived, `[[`, "", "kind")))
    con <- databases[[name]](environment())
    times <- .POSIXct(c(edges$at, at[1:200]), "UTC")
    declare_table(con, c(at = "TIMESTAMPTZ"), list(quoted(format(times, "%F %T+00"))))
    expect_equal(predict_in_sql(timed[1:20], con), unname(predict(timed[1:20], data.frame(at = times))))
  })
}
