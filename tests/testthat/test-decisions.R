test_that("a threshold picks classes by their chances", {
  rows <- transform(mtcars, gears = factor(am, 0:1, c("auto", "manual")))
  model <- histboost(gears ~ wt + hp, rows)
  chances <- unname(predict(model, rows))
  is_manual <- function(threshold, ..., of = model) predict(of, rows, type = "class", threshold = threshold) == "manual"
  for (threshold in c(0, 0.2, chances[[1]], 1)) expect_identical(is_manual(threshold), chances > threshold)
  expect_identical(is_manual(c(auto = 0.8)), chances >= 0.2)
  expect_identical(is_manual(c(manual = 0.2, auto = 0.8)), chances > 0.2)
  expect_identical(is_manual(0.2, of = xgb.load.raw(xgb.save.raw(model))), chances > 0.2)
  expect_identical(fitted(model, type = "class", threshold = 0.2) == "manual", fitted(model) > 0.2)
  for (wrong in list(2, NA, "0.2", c(0.2, 0.3, 0.5))) expect_refusal(is_manual(wrong), "`threshold` must be")
  expect_refusal(predict(model, rows, threshold = 0.2), "`threshold` is only for")
  expect_refusal(is_manual(0.2, of = update(model, objective = "binary:hinge", nrounds = 1)), "probabilities")

  model <- histboost(Species ~ Sepal.Width, iris, nrounds = 3)
  scaled <- sweep(predict(model, iris), 2, c(0.6, 0.3, 0.1), "/")
  classes <- predict(model, iris, type = "class", threshold = c(virginica = 0.1, setosa = 0.6, versicolor = 0.3))
  expect_identical(as.integer(classes), unname(apply(scaled, 1, which.max)))
  expect_refusal(predict(model, iris, type = "class", threshold = 0.5), "each of the 3 classes")
})

test_that("a lift chart ranks by rates, and counts weights and exposures", {
  withr::local_pdf(NULL)
  set.seed(1)
  rows <- data.frame(risk = factor(sample(3, 900, TRUE)), years = runif(900, 0.1, 10), w = runif(900))
  rows$claims <- rpois(900, rows$years * as.integer(rows$risk))
  model <- histboost(claims ~ risk + offset(log(years)), rows, "count:poisson", 20, weights = w)
  groups <- plot(model, "lift", rows)
  totals <- unname(rowsum(rows$w * cbind(rows$claims, rows$years), rows$risk)[3:1, ])
  expect_equal(groups$actual, totals[, 1] / totals[, 2])
  expect_equal(groups$lift, proportions(totals[, 1]) / proportions(totals[, 2]))
  expect_equal(groups$gain, cumsum(proportions(totals[, 1])))
  expect_equal(groups$share, cumsum(proportions(totals[, 2])))

  model <- histboost(Species ~ ., iris, nrounds = 5)
  expect_equal(plot(model, "lift", iris, output = "setosa")$lift[[1]], 3)
  expect_refusal(plot(histboost(-mpg ~ ., mtcars, nrounds = 1), "lift", mtcars), "not above zero")
})

test_that("either of two classes can be named in a plot of its chance", {
  withr::local_pdf(NULL)
  cars <- transform(mtcars, gears = factor(am, 0:1, c("automatic", "manual")))
  model <- histboost(gears ~ wt + hp + offset(qsec / 20), cars, nrounds = 5)
  drawn <- function(type, class) plot(model, type, cars, output = class)
  expect_identical(drawn("lift", "manual"), drawn("lift", 1))
  lift <- drawn("lift", "automatic")
  top <- order(predict(model, cars))[seq_len(lift$rows[[1]])]
  expect_equal(lift$lift[[1]], mean(cars$am[top] == 0) / mean(cars$am == 0))
  groups <- drawn("calibration", "automatic")
  expect_equal(colSums(groups$rows * groups[c("expected", "actual")]),
               c(expected = sum(1 - predict(model, cars)), actual = sum(cars$am == 0)))
  expect_equal(drawn("partial", "automatic")$mean, 1 - drawn("partial", "manual")$mean)
  expect_refusal(drawn("waterfall", "automatic"), "`output` must be \"manual\"")
})
