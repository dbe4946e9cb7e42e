d <- withr::with_seed(1, {
  d <- data.frame(a = runif(240), b = sample(6, 240, TRUE), f = factor(sample(30, 240, TRUE)), years = runif(240, 1, 3))
  transform(d, y = sin(5 * a) + b / 4 + rnorm(240, 0, 0.4), count = rpois(240, years * exp(2 * a - 1)))
})
tune <- function(formula, grid, ..., data = d) {
  histboost_tune(formula, data, grid, folds = 3, nrounds = 25, early_stopping_rounds = 3, nthreads = 1, ...)
}
results_of <- function(model) as.data.frame(tidy.histboost_tuned(model))

local_scoring <- function(stand_in, frame = parent.frame()) {
  real <- asNamespace("histboost")$score_settings
  utils::assignInNamespace("score_settings", stand_in, "histboost")
  withr::defer(utils::assignInNamespace("score_settings", real, "histboost"), frame)
}

# `rows` has the arguments of histboost_cv() that each row of the grid stands for.
expect_as_alone <- function(formula, grid, ..., rows = grid, folds = 3, data = d) {
  shared <- list(formula, data, folds = folds, nrounds = 25, early_stopping_rounds = 3, nthreads = 1, ...)
  tuned <- do.call(histboost_tune, c(shared, list(grid = grid)))
  alone <- lapply(seq_len(nrow(grid)), function(i) do.call(histboost_cv, c(shared, lapply(rows, `[[`, i))))
  results <- results_of(tuned)
  expect_identical(results$score, vapply(alone, function(cv) cv$state$held_out$score, 0))
  expect_equal(results$std_error, vapply(alone, function(cv) cv$state$held_out$error, 0))
  expect_identical(results$rounds, vapply(alone, function(cv) as.integer(cv$early_stop$best_iteration), 0L))
  expect_identical(tuned$state$held_out, alone[[tuned$state$tuning$best]]$state$held_out)
  invisible(tuned)
}

test_that("scores, errors and the choice are those of a loop over folds and settings", {
  # Every fold has every value of every column, so its own cuts are those from all the rows.
  table <- withr::with_seed(2, {
    table <- data.frame(u = sample(4, 300, TRUE), v = sample(4, 300, TRUE))
    transform(table, y = round(64 * (u * (v > 2) + rnorm(300))) / 64)
  })
  grid <- expand.grid(max_depth = c(1, 4), learning_rate = c(0.1, 0.6), nrounds = c(3, 12))
  once <- split(1:300, 1:3)
  for (folds in list(once, c(once, split(1:300, rep(1:2, each = 150))))) {
    tuned <- histboost_tune(y ~ ., table, grid, folds, early_stopping_rounds = NULL, nthreads = 1)
    fit <- function(i, rows) do.call(histboost, c(list(y ~ ., table[rows, ], nthreads = 1), grid[i, ]))
    squares <- lapply(1:8, function(i) lapply(folds, \(at) (predict(fit(i, -at), table[at, ]) - table$y[at])^2))
    scores <- vapply(squares, function(each) sqrt(mean(unlist(each))), 0)
    errors <- vapply(squares, function(each) sd(sqrt(vapply(each, mean, 0))) / sqrt(length(folds)), 0)
    expected <- data.frame(grid, rounds = grid$nrounds, score = scores, std_error = errors)
    expect_equal(results_of(tuned), expected, tolerance = 1e-6)
    expect_same_model(tuned, fit(which.min(scores), 1:300))
    cv <- histboost_cv(y ~ ., table, folds, nrounds = 3, max_depth = 1, learning_rate = 0.1, nthreads = 1)
    expect_equal(cv$state$held_out$score, scores[[1]], tolerance = 1e-6)
  }
})

test_that("each setting scores as it does alone, whatever it changes", {
  expect_as_alone(y ~ a + b + f, data.frame(subsample = c(0.5, 1, 1), max_bin = c(8, 256, 8)), folds = 2)
  expect_as_alone(y ~ a + b, data.frame(booster = c("gbtree", "dart", "gblinear"), alpha = 0.01), folds = "time")
  expect_as_alone(y ~ a + f, data.frame(target_statistics = c(TRUE, FALSE)), data = d[c(1:240, 1:90), ])
  expect_as_alone(y ~ a + b, data.frame(num_leaves = c(3, 9), feature_fraction = 0.5))
  expect_as_alone(y ~ log(a) + b, list2DF(list(monotone_constraints = list(c(a = -1), NULL, c(b = 1)))))
  expect_as_alone(y ~ a + b, list2DF(list(interaction_constraints = list(list("a", "b"), list(1:2)))))
  expect_as_alone(cbind(y, count) ~ a, data.frame(multi_strategy = c("multi_output_tree", "one_output_per_tree")))
  expect_as_alone(Species ~ ., data.frame(max_depth = 1:2), data = iris)
  expect_as_alone(
    count ~ a + offset(log(years)), data.frame(tweedie_variance_power = c(1.1, 1.8), eta = 0.4),
    objective = "reg:tweedie", eval_metric = "tweedie-nloglik@1.5"
  )
  ranked <- expect_as_alone(y > 1 ~ a + b, data.frame(max_depth = 1:3, scale_pos_weight = 3:1), eval_metric = "auc")
  expect_identical(ranked$state$held_out$score, max(results_of(ranked)$score))
})

test_that("survival models can be tuned, and give curves", {
  skip_if_not_installed("survival")
  formula <- survival::Surv(exp(y), count > 0) ~ a + b
  aft <- expect_as_alone(formula, data.frame(aft_loss_distribution = c("normal", "logistic")))
  cox <- expect_as_alone(formula, data.frame(max_depth = 1:2), objective = "survival:cox")
  alive <- summary(survival::survfit(update(formula, . ~ 1), d), times = 2)$surv
  for (model in list(aft, cox)) {
    expect_equal(mean(predict(model, d, type = "survival", times = 2)), alive, tolerance = 0.1)
  }
})

test_that("dials' names and factors are read, and come back as they were given", {
  grid <- expand.grid(
    tree_depth = factor(3:2), learn_rate = 0.2, mtry = 1, min_n = 5, sample_size = 0.8, loss_reduction = 0.1,
    penalty_L2 = 3, grow_policy = c("lossguide", "depthwise")
  )
  rows <- data.frame(
    max_depth = 3:2, eta = 0.2, colsample_bynode = 0.5, min_child_weight = 5, subsample = 0.8, gamma = 0.1, lambda = 3,
    grow_policy = as.character(grid$grow_policy)
  )
  tuned <- expect_as_alone(y ~ a + b, grid, rows = rows, max_leaves = 3)
  expect_identical(c(results_of(tuned)[names(grid)]), c(grid))

  limits <- list2DF(list(trees = c(2, 60, 60), stop_iter = list(5, 1, NULL)))
  stopped <- histboost_cv(y ~ a, d, nrounds = 60, early_stopping_rounds = 1)$early_stop$best_iteration
  expect_equal(results_of(histboost_tune(y ~ a, d, limits, nthreads = 1))$rounds, c(2, stopped, 60))
})

test_that("a bad grid is refused by name, before any training", {
  local_scoring(function(...) stop("It has started."))
  refused <- function(grid, words, ...) expect_refusal(tune(count ~ a, grid, ...), words)
  for (name in c("objective", "eval_metric", "quantile_alpha", "seed", "folds", "nthreads", "device")) {
    refused(`names<-`(data.frame(1), name), paste0("cannot have `", name))
  }
  refused(data.frame(max_dept = 1), "Did you mean `max_depth`")
  refused(data.frame(.config = "a"), "no parameter called `[.]config`")
  refused(data.frame(eta = 0.1, learn_rate = 0.1), "`eta` and `learn_rate`, which are the same")
  refused(data.frame(learn_rate = 0.1), "`learn_rate`, which the call sets too", eta = 0.2)
  refused(data.frame(trees = 5), "`trees`, which the call sets too")
  refused(data.frame(tree_depth = c(2, NA)), "`tree_depth` must be a whole number")
  refused(data.frame(mtry = 0.5), "`mtry` must be a whole number")
  refused(data.frame(tweedie_variance_power = c(1.2, 1.4)), "changes the metric", objective = "reg:tweedie")
  refused(data.frame(huber_slope = 1:2), "`huber_slope` in `grid` changes", objective = "reg:pseudohubererror")
  refused(data.frame(eta = 0.1), "needs a metric", disable_default_eval_metric = TRUE)
  refused(data.frame(eta = numeric()), "at least one row")
  refused(list(eta = 1:2), "expand.grid")
  refused(2.5, "`grid` must be a whole number")
})

test_that("a drawn grid fills its ranges, follows only the seed, and leaves given parameters alone", {
  task <- function(...) list(matrix = matrix(0, 2000, 10), params = list(objective = "reg:squarederror", ...))
  before <- .Random.seed
  grid <- draw_grid(10, task(seed = 1))
  expect_identical(sort(findInterval(grid$subsample, 10:19 / 20)), 1:10)
  expect_identical(draw_grid(10, task(seed = 1, eta = 0.1)), grid[names(grid) != "learning_rate"])
  expect_false(identical(draw_grid(10, task(seed = 2)), grid))
  expect_named(draw_grid(3, task(seed = 1, booster = "gblinear")), c("reg_lambda", "reg_alpha"))

  tuned <- tune(y ~ a + b, 4, max_depth = 2, tree_method = "exact")
  expect_identical(.Random.seed, before)
  expect_identical(c(nrow(results_of(tuned)), tuned$state$params$max_depth), c(4, 2))
  drawn <- function() results_of(withr::with_seed(5, tune(y ~ a, 2, seed = NULL)))
  expect_identical(drawn(), drawn())
})

test_that("a seed counts under its other names", {
  for (fit in list(histboost, histboost_cv, function(...) histboost_tune(..., grid = 2))) {
    predictions <- function(...) {
      model <- fit(y ~ a + b, d, nrounds = 3, subsample = 0.5, nthreads = 1, ...)
      if (inherits(model, "histboost_folds")) fitted(model) else predict(model, d)
    }
    expected <- predictions(seed = 3)
    expect_false(identical(predictions(), expected))
    expect_identical(expect_silent(predictions(random_seed = 3)), expected)
    expect_identical(suppressWarnings(predictions(random_state = 3)), expected)
  }
})

test_that("early stopping refuses a metric that no fold has", {
  search <- function(...) {
    folds <- unname(split(1:240, list(d$count > 1, d$b > 3)))
    histboost_tune(count > 1 ~ a, d, data.frame(max_depth = 1), folds, 3, eval_metric = "auc", nthreads = 1, ...)
  }
  expect_error(search(), loosely("not defined in any one fold"))
  expect_identical(results_of(search(early_stopping_rounds = NULL))$rounds, 3L)
})

test_that("a fold that has no score is left out of the mean, in a search and in a cross-validation alike", {
  folds <- unname(split(1:240, d$b))
  grid <- data.frame(max_depth = c(1, 4))
  expect_as_alone(y > 1 & b > 1 ~ a, grid, folds = folds, eval_metric = "auc")
  expect_as_alone(y ~ a, grid, folds = folds, weights = as.numeric(d$b > 1))

  cv <- histboost_cv(y ~ a, d, folds, nrounds = 2, weights = as.numeric(b > 1), nthreads = 1)
  scores <- sqrt(tapply((fitted(cv) - d$y)^2, d$b, mean))[-1]
  expect_equal(unlist(cv$evaluation_log[2, ])[4:5], c(test_rmse_mean = mean(scores), test_rmse_std = sd(scores)))
})

test_that("settings that diverge are named, and the others are scored as without them", {
  withr::local_pdf(NULL)
  grid <- data.frame(learning_rate = c(1e9, 0.1, 0.3, 1e8, 0.5))
  for (booster in c("gbtree", "gblinear")) {
    search <- function(rows) {
      histboost_tune(y ~ a + b, d, grid[rows, , drop = FALSE], 3, 60, NULL, booster = booster, nthreads = 2)
    }
    expect_warning(tuned <- search(1:5), loosely("Rows 1 and 4 of `grid` diverged"))
    expected <- search(c(2, 3, 5))
    expect_identical(results_of(tuned)$score[c(2, 3, 5)], results_of(expected)$score)
    expect_identical(results_of(tuned)$score[c(1, 4)], c(NA_real_, NA_real_))
    expect_identical(predict(tuned, d), predict(expected, d))
    expect_identical(plot(tuned)$rounds, c(0L, 60L, 60L, 0L, 60L))
    expect_refusal(search(c(1, 4)), "Every setting of `grid` diverged")
  }
})

test_that("the result is an ordinary model, which keeps its search only while that is true of it", {
  tuned <- tune(count ~ a + offset(log(years)), data.frame(max_depth = 1:2), family = poisson)
  best <- results_of(tuned)[tuned$state$tuning$best, ]
  plain <- histboost(count ~ a + offset(log(years)), d, family = poisson, max_depth = best[[1]], nrounds = best$rounds)
  expect_identical(predict(tuned, d), predict(plain, d))
  expect_identical(predict(tuned, d, type = "contrib"), predict(plain, d, type = "contrib"))
  ends <- predict(tuned, d, interval = "prediction", level = 0.8)
  expect_gt(mean(ends[, "lwr"] <= d$count & d$count <= ends[, "upr"]), 0.75)
  expect_length(fitted(tuned), 240)
  expect_output(print(tuned), "Best of 2 settings over 3 folds.*max_depth.*flatters")

  loaded <- xgb.load.raw(xgb.save.raw(tuned))
  expect_identical(predict(loaded, d), predict(tuned, d))
  expect_identical(glance.histboost_booster(loaded)$score, best$score)
  expect_null(loaded$state$tuning)
  expect_null(c(tuned[1]$state$tuning, tuned[1]$state$held_out))
  expect_identical(results_of(unserialize(serialize(tuned, NULL))), results_of(tuned))
})

test_that("update() tunes again, after a pipe too", {
  piped <- d |> histboost_tune(y ~ a + b, grid = 1, nrounds = 2, nthreads = 1)
  again <- update(piped, . ~ . - b, grid = 2)
  expect_identical(c(again$state$schema$width, nrow(results_of(again))), 1:2, ignore_attr = TRUE)
})

test_that("the plot takes any kind of column, and the other types of plot", {
  withr::local_pdf(NULL)
  grid <- expand.grid(eta = c(0.02, 0.3), grow_policy = "lossguide", monotone_constraints = list(NULL, c(b = 1)))
  tuned <- tune(y ~ a + b, grid)
  expect_identical(plot(tuned, main = "Scores"), tidy.histboost_tuned(tuned))
  expect_identical(par("mfrow"), c(1L, 1L))
  expect_identical(nrow(plot(tune(y ~ a, 1))), 1L)
  expect_named(plot(tuned, "permutation", d), c("Feature", "Importance"))
})

test_that("settings may finish in any order, and a warning comes once", {
  real <- score_settings
  local_scoring(function(settings, data, parts, nrounds, patience, finished, tick) {
    for (i in rev(seq_along(settings))) {
      real(settings[i], data, parts, nrounds[i], patience[i], function(one, result) finished(i, result), tick)
    }
  })
  held <- hold_warnings(tune(y ~ a, data.frame(rate_drop = 1:3 / 10)))
  expect_identical(held$value$state$tuning$best, 1L)
  expect_length(held$warnings, 1)
})

test_that("an interrupt keeps the settings that have finished", {
  grid <- data.frame(max_depth = 3:1)
  expected <- tune(y ~ a + b, grid[1:2, , drop = FALSE])
  real <- score_settings
  interrupted_after <- function(count) {
    local_scoring(function(settings, ...) {
      if (count > 0) real(settings[seq_len(count)], ...)
      rlang::interrupt()
    })
    tryCatch(tune(y ~ a + b, grid), interrupt = function(condition) histboost_unfinished())
  }
  expect_null(interrupted_after(0))
  kept <- interrupted_after(2)
  expect_identical(results_of(kept), results_of(expected))
  expect_same_model(kept, expected)
  expect_identical(histboost_unfinished(), kept)
})

test_that("ranks share out the settings, and each gets one process's result", {
  skip_without_mpi()
  search <- quote(function(grid, data = iris, ...) {
    tuned <- histboost_tune(Sepal.Length ~ ., data, grid, folds = 3, nrounds = 20, nthreads = 1, ...)
    mget(c("tuning", "held_out", "forest", "spread"), tuned$state)
  })
  values <- values_on_ranks(3, {
    search <- !!search
    fault <- function(code) tryCatch(with_mpi(code), error = conditionMessage)
    set.seed(launched_rank())
    list(
      results = with_mpi(list(many = search(5), few = search(2), unseeded = search(3, seed = NULL))),
      shares = with_mpi(settings_of_rank(list(settings = rep(list(list(max_depth = 1, eta = 1)), 5), nrounds = 1:5))),
      faults = c(fault(search(2, iris[-1 - mpi_rank(), ])), fault(search(2, seed = mpi_rank())))
    )
  })
  alone <- eval(search)
  expected <- list(many = alone(5), few = alone(2), unseeded = withr::with_seed(0, alone(3, seed = NULL)))
  expect_on_every_rank(lapply(values, `[[`, "results"), expected)
  expect_identical(lapply(values, `[[`, "shares"), list(c(1L, 4L), c(2L, 5L), 3L))
  expect_match(values[[1]]$faults[[1]], loosely("each needs the whole table"))
  expect_match(values[[1]]$faults[[2]], loosely("disagree on `seed`"))
})
