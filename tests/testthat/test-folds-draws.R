test_that("rows are put in the order of their strata and draws, with ties as they were", {
  set.seed(1)
  for (count in c(0, 1, 2, 7, 500, 5000)) {
    draws <- sample(c(0, 1, runif(count)), count, replace = TRUE)
    expect_identical(core_order_draws(draws, NULL), order(draws))
    if (count == 0) next
    for (values in list(0:1, seq_len(count), c(-3, 0.5, 1e9), c(2, NA))) {
      strata <- values[sample.int(length(values), count, replace = TRUE)]
      expect_identical(core_order_draws(draws, as_strata(strata)), order(strata, draws))
    }
  }
})

test_that("a sample has the rows with the least draws", {
  rows <- seq(3, 9000, 3)
  least <- order(core_uniforms(length(rows), 0))
  for (most in c(1, 40, 40.7, 2990, 3000)) expect_identical(draw_rows(rows, most), rows[sort(least[seq_len(most)])])
})

test_that("groups are dealt out by stratum, then by size, and then at random", {
  set.seed(2)
  strata <- sample(3, 400, replace = TRUE)
  expect_identical(deal_groups(NULL, 400, strata, 5), order(order(strata, core_uniforms(400, 5))))
  group <- sample(90, 400, replace = TRUE)
  group <- match(group, unique(group))
  draws <- core_uniforms(max(group), 5)
  expected <- order(order(strata[!duplicated(group)], -tabulate(group), draws))[group]
  expect_identical(deal_groups(group, 400, strata, 5), expected)
  expect_identical(deal_groups(group, 400, NULL, 5), order(order(-tabulate(group), draws))[group])
})

test_that("xgb.cv() deals out the rows in the order of their labels and of runif(), on any threads", {
  set.seed(3)
  state <- list(rows = 70001, info = list(label = as.double(rbinom(70001, 2, 0.2))))
  set.seed(4)
  expected <- unname(split(order(state$info$label, runif(state$rows)), rep_len(1:7, state$rows)))
  after <- runif(1)
  for (nthread in 1:2) {
    set.seed(4)
    custom <- list(params = list(objective = "multi:softprob", nthread = nthread))
    expect_identical(draw_folds(state, 7, "auto", custom), lapply(expected, sort))
    expect_identical(runif(1), after)
  }
})

test_that("rows are matched just when all their cells are the same", {
  set.seed(5)
  for (width in c(1, 3, 6)) {
    x <- matrix(sample(c(-0, 0, NA, 1:3 / 3), 3000 * width, replace = TRUE), ncol = width)
    frame <- data.frame(x, count = sample(c(1:20, NA), 3000, replace = TRUE), kind = factor(sample(2, 3000, TRUE)))
    for (table in list(x, frame)) {
      twins <- match_rows(telling_columns(xgb.DMatrix(table)$state), 3000)
      texts <- do.call(paste, as.data.frame(table))
      expect_identical(match(twins, twins), match(texts, texts))
    }
  }
})
