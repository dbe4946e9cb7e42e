test_that("rows are put in the order of their strata and draws, with ties as they were", {
  set.seed(1)
  for (count in c(0, 1, 2, 7, 500, 5000)) {
    draws <- sample(c(0, 1, runif(count)), count, replace = TRUE)
    expect_identical(order_by_draws(draws), order(draws))
    if (count == 0) next
    for (values in list(0:1, seq_len(count), c(-3, 0.5, 1e9), c(2, NA))) {
      strata <- values[sample.int(length(values), count, replace = TRUE)]
      expect_identical(order_by_draws(draws, strata), order(strata, draws))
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
