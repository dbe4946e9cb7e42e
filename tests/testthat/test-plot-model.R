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
  expect_silent(plot(histboost(mpg ~ ., mtcars, monitor_training = TRUE), type = "b"))
})
