quick <- function(...) suppressWarnings(autoboost(..., effort = "quick", nthreads = 2))
uniform <- function(n, width = 3) as.data.frame(matrix(runif(n * width), n))
copies_in <- function(x, y) find_copies(xgb.DMatrix(x, label = y)$state)

# The share of the rows whose unit is just the rows that came from the same `source`.
share_found <- function(x, y, source) {
  unit <- copies_in(x, y)$unit %||% seq_along(y)
  mean(ave(unit, source, FUN = function(own) length(unique(own))) == 1)
}

test_that("copies are found in every container, however they were made", {
  set.seed(1)
  x <- uniform(400)
  y <- runif(400) < 0.1
  sources <- list(
    twice = rep(1:400, 2), bootstrap = sample(400, 400, TRUE), a_few = c(1:400, 1:10),
    upsampled = c(1:400, sample(which(y), 320, TRUE))
  )
  survey <- as.data.frame(replicate(7, factor(sample(4, 400, TRUE)), simplify = FALSE), col.names = letters[1:7])
  tables <- list(x, as.matrix(x), x[1], survey, replace(x, x < 0.3, NA))
  if (requireNamespace("Matrix", quietly = TRUE)) tables$sparse <- Matrix::rsparsematrix(400, 50, 0.2)
  for (rows in sources) {
    for (table in tables) expect_gt(share_found(table[rows, , drop = FALSE], y[rows], rows), 0.94)
    named <- cbind(x[rows, ], id = sprintf("r%d", seq_along(rows)))
    expect_identical(share_found(named, y[rows], rows), 1)
    expect_identical(share_found(cbind(x[rows, ], id = 1000 + sample(length(rows))), y[rows], rows), 1)
  }
})

test_that("twins are natural if their responses sometimes differ, though their features nearly decide them", {
  set.seed(5)
  x <- uniform(3000)[c(1:3000, 1:600), ]
  y <- xor(x$V1 > 0.5, runif(3600) < 0.08)
  expect_null(copies_in(x, y))
  expect_identical(copies_in(x, y[c(1:3000, 1:600)])$original[3001:3600], 1:600)
})

test_that("rows that agree by nature are no copies, but copies among them are", {
  set.seed(2)
  people <- as.data.frame(Titanic)[rep(1:32, c(Titanic)), ]
  expect_null(copies_in(people[1:3], people$Survived == "Yes"))
  expect_null(copies_in(people[1:3], people$Sex == "Female" & people$Class == "1st"))

  store <- sample(60, 2000, TRUE)
  of_stores <- uniform(60, 6)[store, ]
  expect_null(copies_in(of_stores, runif(2000) < 0.05))
  expect_null(copies_in(of_stores, rpois(2000, 3 * of_stores$V1)))
  expect_null(copies_in(data.frame(store = factor(store)), rnorm(60)[store]))
  products <- data.frame(name = factor(1:60), brand = factor(sample(9, 60, TRUE)), mass = runif(60))
  expect_null(copies_in(products[store, ], rnorm(60)[store]))
  expect_null(copies_in(uniform(500), rnorm(500)))

  rows <- rep(1:2000, 3)
  expect_identical(copies_in(of_stores[rows, ], rnorm(2000)[rows])$unit, rows)
})

test_that("upsampled noise is scored as noise, by each function that holds rows out", {
  set.seed(3)
  d <- cbind(uniform(600), y = runif(600) < 0.15)
  d <- d[c(1:600, sample(which(d$y), 420, TRUE)), ]
  expect_lt(quick(y ~ ., d, eval_metric = "auc")$state$held_out$score, 0.62)
  expect_lt(histboost_cv(y ~ ., d, nrounds = 30, eval_metric = "auc")$state$held_out$score, 0.62)
  held_auc <- function(fit) {
    model <- fit(y ~ ., d, nrounds = 30, eval_set = 0.4, eval_metric = "auc", verbosity = 0)
    attr(model, "evaluation_log")$eval_auc[[30]]
  }
  expect_lt(held_auc(histboost), 0.68)
  expect_gt(held_auc(xgboost), 0.9) # which draws rows as XGBoost does
})

test_that("so it is where the columns have few values, and in folds in time", {
  set.seed(6)
  d <- data.frame(age = sample(18:80, 2000, TRUE), area = factor(sample(16, 2000, TRUE)), y = runif(2000) < 0.05)
  d <- d[c(which(!d$y), sample(which(d$y), 1900, TRUE)), ]
  expect_lt(quick(y ~ ., d, eval_metric = "auc")$state$held_out$score, 0.62)
  thrice <- cbind(uniform(500), y = rnorm(500))[sample(rep(1:500, 3)), ]
  expect_gt(quick(y ~ ., thrice, folds = "time")$state$held_out$score, 0.85)
})

test_that("a table in triplicate gives the model and intervals of the table itself", {
  set.seed(4)
  make <- function(n) transform(uniform(n), g = factor(sample(30, n, TRUE), 1:30), y = 2 * V1 + rnorm(n))
  d <- make(600)
  new <- make(4000)
  thrice <- quick(y ~ ., d[rep(1:600, 3), ])
  band <- predict(thrice, new, interval = "prediction")
  expect_equal(mean(new$y > band[, "lwr"] & new$y < band[, "upr"]), 0.9, tolerance = 0.04)
  expect_gt(cor(band[, "fit"], predict(quick(y ~ ., d), new)), 0.95)
  expect_identical(fitted(thrice)[1:600], fitted(thrice)[601:1200])
})

test_that("rsample's resamples are folds, though they hold a row out twice", {
  skip_if_not_installed("rsample")
  set.seed(5)
  d <- transform(uniform(200), y = 3 * V1 + rnorm(200, 0, 0.3))
  for (folds in list(rsample::vfold_cv(d, 4), rsample::vfold_cv(d, 3, repeats = 2), rsample::bootstraps(d, 4))) {
    held <- sort(unique(unlist(lapply(folds$splits, rsample::complement))))
    for (fit in list(quick(y ~ ., d, folds = folds), histboost_cv(y ~ ., d, folds = folds, nrounds = 10))) {
      expect_identical(which(!is.na(fitted(fit))), held)
      expect_gt(cor(fitted(fit)[held], d$y[held]), 0.85)
    }
  }
  one <- rsample::initial_split(d)
  expect_identical(which(!is.na(fitted(quick(y ~ ., d, folds = one)))), rsample::complement(one))
  expect_refusal(autoboost(y ~ ., d[1:100, ], folds = one), "`folds` was made from 200 rows")
})
