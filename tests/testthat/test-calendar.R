# A model whose prediction is a part of the calendar. Its one tree is grown on the part's possible values.
model_of_part <- function(part, zone = NULL) {
  x <- data.frame(at = if (is.null(zone)) .Date(0) else .POSIXct(0, zone), part = 0:1439)
  params <- list(eta = 1, lambda = 0, max_depth = 0, max_bin = 2048, base_score = 0)
  model <- xgb.train(params, xgb.DMatrix(x, label = x$part), 1)
  offsets <- if (!is.null(zone)) zone_offsets(zone)
  model$state$schema <- xgb.DMatrix(x["at"])$state$schema
  model$state$schema$derived <- list(replace(new_derived(part, 1), names(offsets), offsets))
  model
}

r_part <- function(part, at, zone = NULL) {
  read <- function(code) as.double(format(at, code, tz = zone %||% "UTC"))
  switch(part,
    weekday = read("%u"), month = read("%m"), day_of_month = read("%d"), hour = read("%H"),
    minute_of_day = 60 * read("%H") + read("%M"),
    day_of_year = as.double(format(as.Date(format(at, "2000-%m-%d", tz = zone %||% "UTC")), "%j"))
  )
}

kinds_for <- function(x, ...) {
  features <- calendar_features(xgb.DMatrix(x)$state, list(...))
  vapply(features, function(feature) derived_name(feature, names(x)[feature$inputs], FALSE), "")
}

set.seed(1)
zones <- c("UTC", "Europe/Zurich", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia")
near_changes <- function(zone) rep(zone_offsets(zone)$keys, each = 3) + c(-1, -0.25, 0)
draw_times <- function(count) .POSIXct(runif(count, -5e9, 4.1e9), "UTC")

test_that("each part of a time is R's own, over three centuries and at each change of the clocks", {
  for (zone in zones) {
    new <- c(draw_times(2000), .POSIXct(near_changes(zone), "UTC"))
    for (part in if (zone == zones[[2]]) calendar_parts else c("minute_of_day", "weekday")) {
      found <- predict(model_of_part(part, zone), data.frame(at = new))
      expect_equal(unname(found), r_part(part, new, zone), tolerance = 1e-6, label = paste(part, zone))
    }
  }
})

test_that("each part of a date is R's own, however the date is stored", {
  new <- .Date(c(sample(-300000:1000000, 3000), as.Date(c("1900-02-28", "2000-02-28", "2100-02-28")) + rep(0:2, 3)))
  for (part in setdiff(calendar_parts, c("hour", "minute_of_day"))) {
    model <- model_of_part(part)
    for (form in list(new, new + 0.75, data.table::as.IDate(new), format(new))) {
      expect_equal(unname(predict(model, data.frame(at = form))), r_part(part, new), tolerance = 1e-6, label = part)
    }
    expect_length(unique(predict(model, data.frame(at = .Date(c(NA, Inf, -Inf, 1e300))))), 1)
  }
})

test_that("a column is offered the parts that vary in it and come round again", {
  start <- as.POSIXct("2024-03-01", "Asia/Kolkata")
  x <- data.frame(number = 1:40, weeks = as.Date(start) + 7 * (1:40), days = start + 86400 * (1:40), never = .Date(NA))
  expect_identical(kinds_for(x), c("day_of_month(weeks)", "weekday(days)", "day_of_month(days)"))
  expect_identical(kinds_for(x, monotone_constraints = c(days = 1)), "day_of_month(weeks)")
  expect_identical(kinds_for(data.frame(at = start + 3600 * (1:40))), "hour(at)")
  expect_identical(kinds_for(data.frame(at = start + 60 * (1:40))), character())
  expect_identical(kinds_for(data.frame(at = start + 1e5 * (1:400))), paste0(calendar_parts, "(at)"))
})

at <- as.POSIXct("2021-01-01", "America/New_York") + 60 * sample(1e6, 1500)
rush <- function(at) 5 * (format(at, "%H", tz = "America/New_York") == "07") + 3 * (format(at, "%u") > "5")
trips <- data.frame(at, noise = runif(1500), y = rush(at) + rnorm(1500, 0, 0.3))
later <- data.frame(at = at[1:300] + 86400 * 3000, noise = 0.5)
model <- autoboost(y ~ ., trips, effort = "quick")

test_that("autoboost() learns the training zone's clock, and reads later times by it", {
  expected <- predict(model, later)
  expect_lt(sqrt(mean((expected - rush(later$at))^2)), 0.4)
  withr::local_timezone("Asia/Tokyo")
  forms <- list(.POSIXct(later$at, "UTC"), as.POSIXlt(later$at), format(later$at, "%FT%T%z"))
  for (form in forms) expect_identical(predict(model, `$<-`(later, "at", form)), expected)
  expect_identical(predict(model, later[7, ]), expected[7])
})

test_that("a time is split only if the response changes with it", {
  expect_false("at" %in% xgb.model.dt.tree(model)$Feature)
  is_recent <- at > stats::quantile(at, 0.97)
  shifted <- autoboost(y ~ ., transform(trips, y = y + 2 * is_recent), effort = "quick")
  expect_gt(mean(predict(shifted, later) - rush(later$at)), 1.5)
})

test_that("times with no zone are in that of the session that trained", {
  local <- transform(trips, at = .POSIXct(as.double(at)))
  own <- withr::with_timezone("America/New_York", autoboost(y ~ ., local, effort = "quick"))
  withr::local_timezone("Asia/Tokyo")
  expect_identical(predict(own, later), predict(model, later))
  expect_identical(predict(own, transform(later[1:9, ], at = format(at))), predict(model, later[1:9, ]))
})

test_that("dates as text are dates to folds and to constraints too", {
  set.seed(1)
  dated <- data.frame(day = as.Date("2020-01-01") + 0:199, y = cumsum(stats::rnorm(200, 0.3)))
  written <- transform(dated, day = format(day))
  fit <- function(data) {
    autoboost(y ~ day, data, folds = day, monotone_constraints = c(day = 1), effort = 20, verbosity = 0)
  }
  models <- list(fit(dated), fit(written))
  expect_identical(fitted(models[[2]], held_out = TRUE), fitted(models[[1]], held_out = TRUE))
  expect_identical(predict(models[[2]], written), predict(models[[1]], dated))
  expect_identical(getinfo(models[[2]], "feature_type"), getinfo(models[[1]], "feature_type"))

  held <- function(folds) unlist(histboost_cv(y ~ day, dated, folds = folds, nrounds = 1)$folds)
  expect_identical(held(written$day), held(dated$day))
  expect_setequal(held(factor(written$day)), 1:200)
})

test_that("a character column of dates or times is read as those, and a factor is not", {
  quick <- function(data, ...) autoboost(y ~ ., data, effort = 20, nthreads = 1, ...)
  in_utc <- function(data) transform(data, at = as.POSIXct(format(at), "UTC"))
  as_text <- function(data) transform(data, at = format(at))
  expect_message(from_text <- quick(as_text(trips)), "Reading `at` as times")
  expected <- predict(quick(in_utc(trips)), in_utc(later))
  expect_identical(predict(from_text, as_text(later)), expected)
  expect_identical(predict(xgb.load.raw(suppressWarnings(xgb.save.raw(from_text))), as_text(later)), expected)
  con <- databases$SQLite(environment())
  DBI::dbWriteTable(con, "t", cbind(id = 1:300, as_text(later)))
  expect_equal(predict_in_sql(from_text, con), unname(expected))

  days <- transform(trips, at = replace(format(at, "%Y/%m/%d"), 1:3, c("soon", "", NA)))
  kind_for <- function(data, ...) quick(data, verbosity = 0, ...)$state$schema$kinds[[1]]
  expect_warning(suppressMessages(quick(days)), "soon")
  expect_identical(kind_for(days), "date")
  expect_identical(kind_for(days, text = "at"), "text")
  expect_identical(kind_for(days, for_xgboost = TRUE), "factor")
  for (labels in list(factor(days$at), format(at, "%d/%m/%Y"), replace(days$at, 1:300, "never"), "caf\xe9")) {
    expect_identical(kind_for(transform(days, at = labels)), "factor")
  }
})

test_that("the calendar's credit goes to its column, and trees show its parts", {
  shap <- predict(model, later, predcontrib = TRUE)
  expect_identical(colnames(shap)[1:2], c("at", "noise"))
  expect_equal(rowSums(shap), predict(model, later))
  expect_gt(stats::cor(shap[, "at"], rush(later$at)), 0.95)
  expect_gt(importance_of(model)[["at"]], 0.95)
  expect_true("weekday(at)" %in% xgb.model.dt.tree(model)$Feature)
})

test_that("intervals are as wide as each day of the week needs", {
  draw_days <- function(days) {
    day <- as.Date("2020-01-06") + sample(days, 1500, TRUE)
    data.frame(day, y = 5 * (format(day, "%u") == "1") + rnorm(1500, 0, ifelse(format(day, "%u") > "5", 3, 0.5)))
  }
  own <- autoboost(y ~ day, draw_days(1:700), effort = "quick", nthreads = 1)
  new <- draw_days(701:900)
  bands <- predict(own, new, interval = "prediction")
  covered <- tapply(new$y > bands[, "lwr"] & new$y < bands[, "upr"], format(new$day, "%u") > "5", mean)
  expect_lt(max(abs(covered - 0.9)), 0.07)
  expect_identical(predict(xgb.load.raw(suppressWarnings(xgb.save.raw(own))), new, interval = "prediction"), bands)
})

test_that("the calendar survives saving, and is left out for XGBoost", {
  for (format in c("ubj", "json")) {
    expect_warning(saved <- xgb.save.raw(model, format), "refuse the file")
    expect_identical(predict(xgb.load.raw(saved), later), predict(model, later))
  }
  plain <- autoboost(y ~ ., transform(trips, y = noise), effort = "quick", for_xgboost = TRUE)
  expect_false(has_derived(plain$state$schema))
  damaged <- model_of_part("hour", "Europe/Zurich")
  damaged$state$schema$derived[[1]]$values <- 0
  expect_refusal(predict(damaged, later), "damaged")
})

for (name in names(databases)) {
  test_that(paste("a query has the calendar in", name), {
    con <- databases[[name]](environment())
    times <- .POSIXct(round(c(as.double(draw_times(100)), utils::tail(near_changes(zones[[3]]), 300), NA)), "UTC")
    expect_parts <- function(parts, zone, at, type, format) {
      declare_table(con, c(at = type), list(quoted(format(at, format))))
      for (part in parts) {
        own <- model_of_part(part, zone)
        expect_equal(predict_in_sql(own, con), unname(predict(own, data.frame(at))), label = part)
      }
    }
    expect_parts(calendar_parts, zones[[3]], times, "TIMESTAMPTZ", "%F %T+00")
    expect_parts(c("weekday", "day_of_month"), NULL, as.Date(times), "DATE", "%F")
  })
}
