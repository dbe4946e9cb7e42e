withr::local_pdf(NULL)
set.seed(1)
d <- data.frame(
  size = runif(2000), town = sample(paste("A town with a very long name, number", 1:40), 2000, TRUE),
  day = as.Date("2024-01-01") + sample(300, 2000, TRUE), noise = replace(rnorm(2000), 1:50, NA)
)
d$y <- 10 * d$size + 2 * (d$day > "2024-06-01") + rnorm(2000)
model <- histboost(y ~ log(size) + town + day + noise, d[1:1000, ], nrounds = 30, max_depth = 2)
new <- d[-(1:1000), ]

test_that("partial dependence is the mean prediction with one of the user's columns held fixed", {
  drawn <- plot(model, type = "partial", newdata = new[1:200, ])
  expect_identical(unique(drawn$feature)[1:2], c("size", "day"))
  expect_length(drawn$mean[drawn$feature == "town"], 15)
  first <- drawn[drawn$feature == "day", ][1, ]
  expect_equal(first$mean, mean(predict(model, transform(new[1:200, ], day = as.Date(first$value)))))
  expect_refusal(plot(model, type = "partial", data = new, features = "absent"), "absent")
  expect_refusal(plot(model, type = "partial"), "`newdata`")
})

test_that("a waterfall adds up to the row's margin", {
  drawn <- plot(model, type = "waterfall", newdata = new, row = 3)
  shap <- predict(model, new[3, ], type = "contrib")
  expect_equal(sum(drawn$shap) + shap[[5]], unname(predict(model, new[3, ])))
  wide <- histboost(matrix(rnorm(3000), 100), rnorm(100), nrounds = 5)
  expect_identical(plot(wide, type = "waterfall", newdata = matrix(0, 1, 30))$label[[11]], "20 other columns")
})

test_that("a term or a column that is a matrix is drawn too", {
  table <- data.frame(x = runif(200), z = runif(200))
  table$pair <- cbind(p = runif(200), q = runif(200))
  table$y <- 9 * table$x + 3 * table$pair[, "p"] + table$z
  by_formula <- histboost(y ~ z + pair + poly(x, 2), table, nrounds = 30)
  expect_identical(plot(by_formula, type = "permutation", newdata = table)$Feature, c("x", "pair", "z"))
  expect_identical(unique(plot(by_formula, type = "partial", newdata = table)$feature), c("x", "z"))
  expect_refusal(plot(by_formula, type = "partial", newdata = table, features = "pair"), "`pair` holds several")
  by_table <- histboost(table[1:3], table$y, nrounds = 30)
  expect_identical(unique(plot(by_table, type = "partial", newdata = table)$feature)[1:2], c("x", "pair.p"))
  for (fit in list(by_formula, by_table)) {
    expect_match(plot(fit, type = "waterfall", newdata = table)$label, "^pair.p = ", all = FALSE)
    drawn <- xgb.plot.shap(table, model = fit, features = "pair.p", plot = FALSE)
    expect_equal(drawn$data[, "pair.p"], table$pair[, "p"], ignore_attr = TRUE)
  }
})

test_that("calibration sets actual against expected", {
  drawn <- plot(model, type = "calibration", newdata = new)
  expect_equal(weighted.mean(drawn$actual, drawn$rows), mean(new$y))
  expect_equal(weighted.mean(drawn$expected, drawn$rows), mean(predict(model, new)))
  classes <- histboost(iris[1:2], iris$Species, nrounds = 3)
  drawn <- plot(classes, type = "calibration", newdata = list(x = iris, y = iris$Species), output = "virginica")
  expect_equal(weighted.mean(drawn$actual, drawn$rows), 1 / 3)
})

test_that("permutation finds what matters on held-out rows, and leaves R's generator alone", {
  before <- .Random.seed
  drawn <- plot(model, type = "permutation", newdata = new)
  expect_identical(drawn$Feature[1:2], c("size", "day"))
  expect_lt(max(abs(drawn$Importance[3:4])), 0.05)
  expect_identical(.Random.seed, before)
})

test_that("long labels are shortened in the middle, and a line's type still goes to the learning curves", {
  expect_identical(shorten(c("short", "abcdefghijklmnop"), 9), c("short", "abc...nop"))
  expect_silent(plot(histboost(mpg ~ ., mtcars, nrounds = 5, monitor_training = TRUE), type = "b"))
})

# The "Mean" that a waterfall starts from, and the steps after it.
waterfall_of <- function(...) {
  path <- withr::local_tempfile()
  steps <- withr::with_pdf(path, plot(type = "waterfall", ...), compress = FALSE, useKerning = FALSE)
  text <- grep("Mean: ", readLines(path, warn = FALSE), value = TRUE, useBytes = TRUE)
  start <- as.double(sub(".*Mean: ([-0-9.e]+).*", "\\1", text))
  list(start = start, end = start + sum(steps$shap), steps = steps)
}

test_that("partial dependence follows no cycle in the rows, and weighs them", {
  withr::local_seed(2)
  for (period in c(2, 7, 24)) {
    rows <- data.frame(phase = seq_len(999 * period + 1) %% period)
    rows <- transform(rows, dose = sample(4, nrow(rows), TRUE), share = rexp(nrow(rows)) * (1 + 5 * (phase == 1)))
    rows$y <- rows$dose + 20 * (rows$phase == 1)
    fit <- histboost(y ~ phase + dose, rows, weights = share, nrounds = 15)
    wanted <- vapply(1:4, function(value) weighted.mean(predict(fit, transform(rows, dose = value)), rows$share), 0)
    expect_lt(max(abs(plot(fit, "partial", rows[names(rows) != "y"], "dose")$mean - wanted)), 0.05)
  }
})

test_that("partial dependence on a date or a time shows its trend, and not the cycles that the grid cannot follow", {
  withr::local_seed(4)
  spans <- list(
    days = as.POSIXct("2021-03-01", "America/Chicago") + 3600 * 0:959, weeks = as.Date("2020-01-06") + 0:699,
    years = as.Date("2001-01-01") + 0:4382, months = seq(as.Date("1990-01-01"), by = "month", length.out = 360)
  )
  parts <- c(days = "%H", weeks = "%u", years = "%m", months = "%m")
  for (span in names(spans)) {
    rows <- data.frame(when = spans[[span]])
    trend <- function(when) 10 * (as.double(when) - as.double(rows$when[[1]])) / diff(range(as.double(rows$when)))
    cycle <- 10 * (as.integer(format(rows$when, parts[[span]])) %in% 3:6)
    fit <- histboost(rows, trend(rows$when) + cycle, nrounds = 30, max_depth = 0, max_bin = 8192, reg_lambda = 0)
    drawn <- plot(fit, "partial", rbind(rows, NA))
    at <- rows$when[match(drawn$value, format(rows$when))]
    expect_lt(max(abs(drawn$mean - trend(at) - mean(cycle))[3:38]), 0.5, label = span)
    few <- rows[1:7, , drop = FALSE]
    expect_equal(plot(fit, "partial", few)$mean, unname(predict(fit, few)))
  }
})

test_that("a weight counts as that many copies of a row", {
  withr::local_seed(3)
  rows <- transform(new[1:150, ], copies = sample(0:4, 150, TRUE))
  rows$y[rows$copies == 0] <- 1000
  copied <- transform(rows[rep(1:150, rows$copies), ], copies = 1)
  fit <- histboost(y ~ size + town + noise, rows, weights = copies, nrounds = 10, max_depth = 2)
  for (weighted in list(rows, list(x = rows, y = rows$y, weights = rows$copies))) {
    expect_equal(plot(fit, "partial", weighted, c("size", "noise")), plot(fit, "partial", copied, c("size", "noise")))
    columns <- c("expected", "actual", "weight")
    expect_equal(plot(fit, "calibration", weighted)[columns], plot(fit, "calibration", copied)[columns])
    expect_equal(plot(fit, "permutation", weighted)[1, ], plot(fit, "permutation", copied)[1, ], tolerance = 0.15)
  }
})

test_that("a row's offset is a step of its waterfall, and no part of the mean", {
  withr::local_seed(4)
  rows <- data.frame(x = runif(300), years = rexp(300))
  rows$claims <- rpois(300, 3 * rows$x * rows$years)
  fit <- histboost(claims ~ x + years + offset(log(years)), rows, family = poisson, nrounds = 5)
  drawn <- lapply(1:3, function(row) waterfall_of(fit, newdata = rows, row = row))
  expect_equal(vapply(drawn, `[[`, 0, "end"), unname(predict(fit, rows[1:3, ], type = "raw")), tolerance = 0.01)
  expect_equal(drawn[[2]]$start, drawn[[1]]$start)
  expect_equal(waterfall_of(fit, newdata = rows[3, ]), drawn[[3]])
  expect_refusal(plot(fit, "waterfall", transform(rows, years = 0)), "offset of -Inf")

  listed <- list(x = rows["x"], y = rows$claims, base_margin = log(rows$years))
  fit <- histboost(listed$x, listed$y, family = poisson, offset = listed$base_margin, nrounds = 5)
  margins <- predict(fit, listed$x, type = "raw", base_margin = listed$base_margin)
  expect_equal(waterfall_of(fit, newdata = listed, row = 2)$end, margins[[2]], tolerance = 0.01)
  curve <- plot(fit, "partial", listed)
  least <- listed$x[rep(order(rows$x)[[3]], 300), , drop = FALSE]
  expect_equal(curve$mean[[1]], mean(predict(fit, least, base_margin = listed$base_margin)))
})

test_that("a sparse table is drawn as the model reads it", {
  skip_if_not_installed("Matrix")
  withr::local_seed(5)
  x <- Matrix::rsparsematrix(300, 4, 0.3, rand.x = function(n) sample(3, n, TRUE), dimnames = list(NULL, letters[1:4]))
  y <- 5 * (x[, 1] == 0) + x[, 1] + 2 * x[, 4]
  gaps <- replace(as.matrix(x), as.matrix(x) == 0, NA)
  own <- histboost(x, y, nrounds = 10)
  # To a model from XGBoost's file, a cell that is not stored is missing.
  imported <- through_plain_file(histboost(gaps, y, nrounds = 10))
  for (sparse in list(x, methods::as(x, "RsparseMatrix"), `colnames<-`(x, NULL))) {
    for (type in c("partial", "waterfall", "permutation")) {
      expect_equal(plot(own, type, list(x = sparse, y = y)), plot(own, type, list(x = as.matrix(x), y = y)))
    }
    expect_equal(plot(imported, "permutation", list(sparse, y)), plot(imported, "permutation", list(gaps, y)))
    row <- match(0, x[, 1])
    expect_equal(plot(imported, "waterfall", sparse, row = row)$shap, plot(imported, "waterfall", gaps, row = row)$shap)
    at_zero <- mean(predict(imported, replace(gaps, col(gaps) == 1, NA)))
    expect_equal(plot(imported, "partial", sparse, "a")$mean[[1]], at_zero)
  }
})

test_that("a sparse table that could not be made dense is drawn", {
  skip_if_not_installed("Matrix")
  size <- c(1e6, 2e4)
  x <- Matrix::sparseMatrix(1:2000, rep(1:2, 1000), x = rep(1:4, 500), dims = size)
  fit <- xgb.train(list(max_depth = 2), xgb.DMatrix(x[1:3000, ], label = x[1:3000, 1]), 2)
  expect_identical(plot(fit, "waterfall", x)$label[[1]], "f0 = 1")
  expect_identical(as.double(plot(fit, "partial", x, "f0")$value), c(0, 1, 3))
  expect_identical(plot(fit, "permutation", list(x, x[, 1]))$Feature[[1]], "f0")
})

test_that("no plot uses R's generator", {
  before <- .Random.seed
  for (type in c("partial", "waterfall", "calibration")) plot(model, type, d)
  xgb.plot.shap(d, model = model, features = c("town", "noise"), subsample = 0.1)
  expect_identical(.Random.seed, before)
})

test_that("shuffling many columns at once gives what shuffling each in turn does", {
  withr::local_seed(1)
  x <- matrix(round(rnorm(120 * 50), 1) * (runif(120 * 50) < 0.7), 120, dimnames = list(NULL, paste0("x", 1:50)))
  x[sample(length(x), 200)] <- NA
  wide <- data.frame(x, g = sample(letters[1:8], 120, TRUE), y = rnorm(120), w = runif(120))
  fit <- function(...) histboost(..., nrounds = 25, max_depth = 4, colsample_bynode = 0.1)
  stopped <- xgb.copy.Booster(fit(wide[1:51], wide$y, booster = "dart", rate_drop = 0.2))
  xgb.attr(stopped, "best_iteration") <- 21
  cases <- list(
    list(fit(y ~ . - w + I(x1 * x2) + exp(x3) + offset(0 * w), wide, weights = w), wide),
    list(stopped, list(wide[1:51], wide$y)),
    list(fit(x, factor(wide$g), multi_strategy = "multi_output_tree"), list(x, factor(wide$g))),
    list(histboost(x, cbind(wide$y, wide$w), nrounds = 3, booster = "gblinear"), list(x, cbind(wide$y, wide$w)))
  )
  if (rlang::is_installed("Matrix")) {
    cases <- c(cases, list(list(through_plain_file(fit(x, wide$y)), list(Matrix::Matrix(x, sparse = TRUE), wide$y))))
  }
  for (case in cases) {
    together <- plot(case[[1]], "permutation", case[[2]])
    expect_gt(sum(together$Importance != 0), 40)
    some <- intersect(c("x1", "x2", "x3", "x4", "x50", "g"), together$Feature)
    apart <- plot(case[[1]], "permutation", case[[2]], features = some)
    expect_equal(together$Importance[match(apart$Feature, together$Feature)], apart$Importance)
  }
})
