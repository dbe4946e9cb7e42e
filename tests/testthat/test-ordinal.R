rated <- function(rows, cuts = c(0, 1, 2.5, 4)) {
  x <- runif(rows)
  stars <- factor(findInterval(4 * x + rlogis(rows), cuts), 0:length(cuts), ordered = TRUE)
  data.frame(x = x, z = runif(rows), stars = stars)
}
ordinal <- function(...) histboost(..., objective = "ordinal:logistic", nthreads = 1)
ends <- data.frame(x = c(0.2, 0.8), z = 0.5)

test_that("the score and the cut points are those of polr(), with weights and an offset", {
  skip_if_not_installed("MASS")
  homes <- transform(MASS::housing, shift = as.integer(Type) / 5)
  formula <- Sat ~ Infl + offset(shift)
  theirs <- MASS::polr(formula, homes, weights = Freq, control = list(reltol = 1e-14))
  ours <- ordinal(formula, homes, weights = Freq, nrounds = 80, reg_lambda = 0)
  expect_equal(predict(ours, homes, type = "prob"), fitted(theirs), tolerance = 5e-4, ignore_attr = TRUE)
  margins <- predict(ours, homes, type = "raw")
  expect_identical(colnames(margins), c("score", names(theirs$zeta)))
  expect_equal(margins[, -1] - margins[, 1], outer(-theirs$lp, theirs$zeta, "+"), tolerance = 5e-4, ignore_attr = TRUE)
})

test_that("autoboost() takes one score for an ordered response, unless a class is unlike its neighbours", {
  set.seed(1)
  rows <- rated(1500)
  model <- autoboost(stars ~ ., rows, effort = "quick", nthreads = 1)
  expect_identical(model$state$params$objective, "ordinal:logistic")
  below <- t(apply(predict(model, ends, type = "prob"), 1, cumsum))[, 1:4]
  expect_lt(max(abs(below - plogis(outer(-4 * ends$x, c(0, 1, 2.5, 4), "+")))), 0.1)
  expect_identical(levels(predict(model, ends, type = "class")), levels(rows$stars))
  expect_s3_class(simulate(model, newdata = ends)[[1]], "ordered")

  rows$stars[rows$z > 0.7] <- ifelse(runif(sum(rows$z > 0.7)) < 0.5, "0", "4")
  expect_identical(autoboost(stars ~ ., rows, effort = 30, nthreads = 1)$state$params$objective, "multi:softprob")
})

test_that("an offset or a monotone constraint gives an ordered response one score", {
  set.seed(1)
  rows <- rated(600)
  fit <- function(formula, ...) autoboost(formula, rows, effort = 30, nthreads = 1, verbosity = 0, ...)
  scores <- predict(fit(stars ~ z + offset(4 * x)), data.frame(x = 0:1, z = 0.5), type = "raw")[, 1]
  expect_equal(diff(unname(scores)), 4, tolerance = 1e-5)

  rows$stars[rows$z > 0.7] <- ifelse(runif(sum(rows$z > 0.7)) < 0.5, "0", "4")
  model <- fit(stars ~ x + z, monotone_constraints = c(z = 1))
  expect_identical(model$state$params$objective, "ordinal:logistic")
  below <- apply(predict(model, data.frame(x = 0.5, z = 0:20 / 20), type = "prob"), 1, cumsum)
  expect_lt(max(diff(t(below))), 1e-6)
})

test_that("a level with no rows has a small chance, wherever it is", {
  set.seed(2)
  rows <- rated(400, c(-99, 1, 1, 3, 99))
  chances <- predict(ordinal(stars ~ ., rows, nrounds = 40, max_depth = 2), rows)
  expect_equal(rowSums(chances), rep(1, 400), ignore_attr = TRUE)
  expect_true(all(chances > 0))
  expect_lt(max(abs(colMeans(chances) - proportions(table(rows$stars)))), 0.015)
})

test_that("two levels give logistic regression", {
  cars <- transform(mtcars, am = factor(am), vs = factor(vs))
  model <- ordinal(am ~ vs, cars, nrounds = 60, reg_lambda = 0)
  expect_equal(predict(model, cars, type = "prob")[, "1"], fitted(glm(am ~ vs, binomial, cars)), tolerance = 5e-4)
})

test_that("each round has its own cut points, which files, SHAP values and SQL all read", {
  set.seed(3)
  rows <- rated(300)
  fit <- function(rounds) ordinal(stars ~ ., rows, nrounds = rounds, max_depth = 2, subsample = 0.5)
  model <- fit(8)
  expect_identical(predict(model, ends, iteration_range = c(1, 3)), predict(fit(3), ends))
  expect_warning(bytes <- xgb.save.raw(model), "XGBoost has no objective ordinal")
  expect_identical(predict(xgb.load.raw(bytes), ends), predict(model, ends))
  shap <- predict(model, ends, type = "contrib")
  expect_equal(rowSums(shap, dims = 2), predict(model, ends, type = "raw"))
  expect_true(all(shap[, -1, c("x", "z")] == 0))

  chances <- predict(model, rows)
  errors <- t(apply(chances, 1, cumsum)) - outer(as.integer(rows$stars), 1:5, "<=")
  expect_equal(summary(model, rows)$newdata_scores[["model", "rps"]], mean(errors[, 1:4]^2))

  skip_if_not_installed("RSQLite")
  con <- DBI::dbConnect(RSQLite::SQLite())
  on.exit(DBI::dbDisconnect(con))
  DBI::dbWriteTable(con, "ends", ends)
  found <- DBI::dbGetQuery(con, histboost_sql(model, con, "ends"))
  expect_equal(found, as.data.frame(predict(model, ends)), ignore_attr = "row.names")
})

test_that("cut points learn from all the rows when the score's trees are sampled by gradient", {
  set.seed(1)
  rows <- rated(300)
  data <- xgb.DMatrix(rows[1:2], label = as.integer(rows$stars) - 1)
  for (way in list(list(), list(num_parallel_tree = 2), list(tree_method = "exact"))) {
    cuts <- function(...) {
      params <- c(way, objective = "ordinal:logistic", num_class = 5, max_depth = 2, seed = 1, list(...))
      predict(xgb.train(params, data, 5), ends, outputmargin = TRUE)[, -1]
    }
    expect_equal(cuts(sampling_method = "gradient_based", subsample = 0.99999), cuts(), tolerance = 1e-4)
  }
})

test_that("what has no order or no trees is refused", {
  expect_error(ordinal(mtcars[1:2], as.character(mtcars$gear)), "no order")
  expect_error(ordinal(mtcars[1:2], factor(mtcars$gear), booster = "gblinear", nrounds = 1), "gblinear")
  expect_error(xgb.train(list(objective = "ordinal:logistic"), xgb.DMatrix(mtcars, label = mtcars$am), 1), "num_class")
})

test_that("autoboost() learns from a contingency table about what polr() does", {
  skip_if_not_installed("MASS")
  theirs <- MASS::polr(Sat ~ Infl + Type + Cont, MASS::housing, weights = Freq)
  ours <- autoboost(
    Sat ~ Infl + Type + Cont, MASS::housing, weights = Freq, objective = "ordinal:logistic", interactions = 0
  )
  expect_lt(max(abs(predict(ours, MASS::housing, type = "prob") - stats::fitted(theirs))), 0.03)
})
