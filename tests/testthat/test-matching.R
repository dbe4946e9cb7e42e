withr::local_seed(1)
x <- few_valued_frame(300)
y <- target_for(x)
train <- xgb.QuantileDMatrix(x, label = y)
model <- fit_matrix(train)
expected <- predict(model, x)

# Every way in which a later table meets the training data.
expect_matched <- function(table) {
  expect_identical(predict(model, table), expected)
  for (data in list(xgb.DMatrix(table, label = y), xgb.QuantileDMatrix(table, label = y, ref = train))) {
    expect_identical(predict(model, data), unname(expected))
    log <- attr(xgb.train(list(), train, 3, evals = list(own = train, later = data), verbose = 0), "evaluation_log")
    expect_identical(log$later_rmse, log$own_rmse)
  }
}

reverse_levels <- function(column) factor(column, levels = rev(levels(column)))

test_that("columns are matched by name, and extra ones are ignored", {
  expect_matched(rev(x))
  expect_matched(cbind(extra = 1, x, extra = "twice"))
  expect_identical(predict(model, cbind(x, unreadable = 1i)), expected)
})

test_that("the columns of dense and sparse matrices are matched by name", {
  skip_if_not_installed("Matrix")
  cars <- as.matrix(mtcars)
  model <- fit(mtcars[-1], mtcars$mpg)
  sparse <- Matrix::Matrix(cars[, 11:1], sparse = TRUE)
  for (table in list(cars[, 11:1], sparse, methods::as(sparse, "RsparseMatrix"))) {
    expect_identical(predict(model, table), predict(model, mtcars))
  }
})

test_that("columns are matched by position unless both sides have names", {
  expect_matched(unname(x))
  expect_identical(predict(fit(unname(x), y), x), expected)
  expect_refusal(predict(model, unname(x[-1])), "8 columns.*had 9")
})

test_that("absent columns are named", {
  expect_refusal(predict(model, x[-(1:2)]), "real.*count")
  expect_refusal(xgb.QuantileDMatrix(x[-1], ref = train), "real")
  expect_refusal(xgb.train(list(), train, 1, evals = list(test = xgb.DMatrix(x[-1], label = y))), "test.*real")
})

test_that("repeated names match only in the same order", {
  expect_refusal(predict(model, cbind(x, real = 0)), "real.*not unique")
  twins <- stats::setNames(x[1:3], c("a", "a", "b"))
  model <- fit(twins, y)
  expect_identical(predict(model, twins), predict(fit(x[1:3], y), x))
  expect_refusal(predict(model, stats::setNames(twins, c("b", "a", "a"))), "not unique")
})

test_that("levels are matched by label", {
  expect_matched(rapply(x, reverse_levels, c("factor", "ordered"), how = "replace"))
  expect_matched(rapply(x, as.character, c("factor", "ordered"), how = "replace"))
  expect_identical(predict(model, droplevels(x[1:2, ])), expected[1:2])
})

test_that("the order of a factor's levels does not change what is learnt", {
  reordered <- transform(x, trio = reverse_levels(trio), dozen = reverse_levels(dozen))
  expect_identical(predict(fit(reordered, y), x), expected)
})

test_that("an ordered factor is split in its order", {
  grade <- ordered(rep(c("low", "mid", "high"), 5), levels = c("low", "mid", "high"))
  stump <- function(grade) {
    model <- fit(data.frame(grade), c(0, 9, 1)[grade], max_depth = 1, eta = 1, lambda = 0, nrounds = 1)
    unname(predict(model, data.frame(grade = levels(grade))))
  }
  expect_equal(stump(grade), c(0, 5, 5), tolerance = 1e-4)
  expect_equal(stump(factor(grade, ordered = FALSE)), c(0.5, 9, 0.5), tolerance = 1e-4)
})

test_that("an unseen level is missing, with a warning that names it", {
  for (name in c("dozen", "gappy_seven", "grade")) {
    expect_caution(predictions <- predict(model, replace(x, name, "novel")), paste0(name, ".*novel"))
    expect_identical(predictions, predict(model, replace(x, name, NA)))
  }
})

test_that("an unseen level that no row has passes in silence", {
  levels(x$dozen) <- c(levels(x$dozen), "unused")
  expect_silent(expect_matched(x))
})

test_that("a level that no training row had is missing", {
  levels(x$dozen) <- c(levels(x$dozen), "unused")
  model <- fit(x, y)
  expect_identical(predict(model, replace(x, "dozen", "unused")), predict(model, replace(x, "dozen", NA)))
})

test_that("NA as a level is a level", {
  table <- data.frame(kind = addNA(factor(c("a", "b", NA))))
  expect_equal(predict(memorise(xgb.DMatrix(table, label = 1:3)), table), 1:3, ignore_attr = TRUE)
})

test_that("any NA takes the level NA, however often it is asked", {
  table <- data.frame(kind = addNA(factor(c("a", "b", NA))))
  data <- xgb.QuantileDMatrix(table, label = 1:3)
  model <- memorise(data)
  expect_value <- function(newdata, value) expect_equal(predict(model, newdata), value, ignore_attr = TRUE)
  for (as_column in list(identity, function(text) factor(text, c("b", "a")))) {
    for (rows in list(1:2, 1:2, 3:2, 3:2, 3)) expect_value(data.frame(kind = as_column(c("a", "b", NA)[rows])), rows)
  }
  expect_value(data.frame(kind = NA), 3)
  plain <- data.frame(kind = c(NA, "b"))
  for (matrix in list(xgb.DMatrix(plain), xgb.QuantileDMatrix(plain, ref = data))) expect_value(matrix, 3:2)
  expect_caution(predict(model, xgb.QuantileDMatrix(plain)), "NA as a level.*ref")
})

test_that("the level NA is missing to a model that does not have it", {
  table <- data.frame(kind = factor(c("a", "b", NA)))
  model <- memorise(xgb.DMatrix(table, label = 1:3))
  expect_equal(expect_silent(predict(model, transform(table, kind = addNA(kind)))), 1:3, ignore_attr = TRUE)
})

test_that("batches may disagree on whether NA is a level", {
  kinds <- list(factor(c("a", NA)), addNA(factor(c("b", NA))))
  for (order in list(1:2, 2:1)) {
    batches <- Map(function(kind, y) list(data = data.frame(kind), label = c(y, 3)), kinds, 1:2)[order]
    model <- memorise(xgb.QuantileDMatrix.from_iterator(iterate(batches)))
    expect_equal(predict(model, data.frame(kind = c("a", "b", NA))), 1:3, ignore_attr = TRUE)
  }
})

test_that("text is read as the dates or times that the model expects", {
  table <- data.frame(at = as.POSIXct("2024-07-01 10:00", "America/New_York") + 3600 * 0:2)
  model <- memorise(xgb.DMatrix(table, label = 1:3))
  text <- data.frame(at = c("2024-07-01 10:00", "2024-07-01T15:00:00Z", "2024-07-01 12:00:00"))
  for (again in 1:2) expect_equal(predict(model, text), 1:3, ignore_attr = TRUE)
  expect_caution(predict(model, data.frame(at = "2024-02-30")), "`at`.*missing.*2024-02-30")
  expect_refusal(predict(model, data.frame(at = "01/02/2024")), "`at`.*text.*date-time")
})

test_that("names and labels match across encodings", {
  words <- c("caf\u00e9", "th\u00e9", "eau")
  in_utf8 <- stats::setNames(data.frame(factor(words), 0), c("go\u00fbt", "zero"))
  in_latin1 <- data.frame(0, factor(iconv(words, "UTF-8", "latin1")))
  names(in_latin1) <- iconv(rev(names(in_utf8)), "UTF-8", "latin1")
  expect_equal(predict(memorise(xgb.DMatrix(in_utf8, label = 1:3)), in_latin1), 1:3, ignore_attr = TRUE)
  expect_equal(predict(memorise(xgb.DMatrix(in_latin1, label = 1:3)), in_utf8), 1:3, ignore_attr = TRUE)
})

test_that("numbers may change their type, but no column its kind", {
  expect_matched(transform(x, count = as.double(count), flag = as.integer(flag)))
  expect_refusal(predict(model, transform(x, count = factor(count))), "count.*is a factor.*is a number")
  expect_refusal(predict(model, transform(x, dozen = as.integer(dozen))), "dozen.*is a number.*is a factor")
  expect_refusal(predict(model, data.matrix(x)), "trio.*is a number")
  dated <- fit(data.frame(day = as.Date("2024-01-01") + 1:9), 1:9)
  expect_refusal(predict(dated, data.frame(day = as.POSIXct("2024-01-03"))), "day.*date-time")
})

test_that("a column of nothing but NA fits any kind", {
  for (blank in list(NA, NA_character_, factor(NA))) {
    expect_identical(predict(model, replace(x, "real", blank)), predict(model, replace(x, "real", NA_real_)))
  }
})

test_that("times match across zones and units", {
  midnight <- as.POSIXct("2024-01-03", tz = "UTC")
  times <- data.frame(at = midnight + 3600 * x$count, took = as.difftime(x$real, units = "hours"))
  model <- fit(times, y)
  moved <- times
  moved$at <- as.POSIXlt(times$at, tz = "Etc/GMT+5")
  units(moved$took) <- "mins"
  expect_identical(predict(model, moved), predict(model, times))
})

test_that("a quantile matrix with a schema of its own is matched too", {
  own <- rev(cbind(transform(x, trio = reverse_levels(trio), dozen = as.character(dozen)), extra = 1))
  expect_identical(predict(model, xgb.QuantileDMatrix(own)), unname(expected))
  expect_refusal(predict(model, xgb.QuantileDMatrix(x[-1])), "real")
  expect_refusal(predict(model, xgb.QuantileDMatrix(transform(x, grade = reverse_levels(grade)))), "grade.*order")
})

test_that("a quantile matrix with fewer and other levels is matched by label", {
  own <- transform(x, dozen = c("novel", "c", "k")[trio])
  expect_caution(from_bins <- predict(model, xgb.QuantileDMatrix(own)), "novel")
  expect_caution(from_table <- predict(model, own), "novel")
  expect_identical(from_bins, unname(from_table))
})

test_that("category codes are not confused with numbers that are binned, or with labels", {
  codes <- cbind(f = rep(0:3, 20))
  coded <- fit_matrix(xgb.DMatrix(codes, label = c(0, 10, 0, 10)[codes + 1], feature_types = "c"))
  expect_refusal(predict(coded, xgb.QuantileDMatrix(codes)), "`f`.*ref")
  expect_refusal(predict(coded, data.frame(f = factor(2))), "`f`.*factor.*code")
  sizes <- c("lo", "mid", "hi")
  graded <- fit(data.frame(f = ordered(rep(sizes, 9), sizes)), rep(1:3, 9))
  expect_refusal(predict(graded, xgb.QuantileDMatrix(data.frame(f = factor(sizes, sizes)))), "`f`.*ref")
})

test_that("a level that a matrix's `ref` had no bin for is not passed over in silence", {
  table <- data.frame(f = factor(rep(letters[1:3], 9)))
  lacking <- xgb.QuantileDMatrix(table[table$f != "c", , drop = FALSE])
  expect_caution(predict(fit(table, rep(c(0, 0, 10), 9)), xgb.QuantileDMatrix(table, ref = lacking)), "approximate")
})

test_that("feature weights follow their columns", {
  ref <- xgb.QuantileDMatrix(mtcars[1:2])
  weights_of <- function(...) getinfo(xgb.QuantileDMatrix(...), "feature_weights")
  expect_identical(weights_of(mtcars[2:1], ref = ref, feature_weights = c(1, 5)), c(5, 1))
  expect_identical(weights_of(mtcars[1:2], feature_weights = c(cyl = 1, mpg = 5)), c(5, 1))
})
