x <- withr::with_seed(1, data.frame(
  a = runif(2000), b = replace(runif(2000), 1:400, NA), c = runif(2000), g = factor(sample(letters[1:6], 2000, TRUE)),
  o = ordered(sample(letters[1:6], 2000, TRUE), letters[6:1])
))
y <- withr::with_seed(2, with(x, sin(9 * a) * c + ifelse(is.na(b), 2, cos(9 * b)) + as.integer(o) %% 2 + rnorm(2000)))

# The steps in some rows' predictions as one column runs through its values.
steps_along <- function(model, column, values) {
  grid <- x[rep(381:420, each = length(values)), ]
  grid[[column]] <- rep(values, 40)
  diff(matrix(predict(model, grid), length(values)))
}

test_that("predictions move only the way that they are told to", {
  ways <- list(
    list(), list(alpha = 1, max_delta_step = 0.5), list(grow_policy = "lossguide", max_leaves = 30),
    # These set the leaves again once a tree is grown.
    list(objective = "reg:absoluteerror"), list(updater = "grow_quantile_histmaker,refresh", subsample = 0.5)
  )
  for (more in ways) {
    model <- do.call(fit, c(list(x, y, monotone_constraints = c(b = -1, a = 1, o = 1), nrounds = 20), more))
    expect_gte(min(steps_along(model, "a", 0:50 / 50)), 0)
    expect_lte(max(steps_along(model, "b", 0:50 / 50)), 0)
    expect_gte(min(steps_along(model, "o", sort(unique(x$o)))), 0)
    expect_gt(max(steps_along(model, "a", 0:50 / 50)), 0)
    expect_lt(min(steps_along(model, "c", 0:50 / 50)), 0)
  }
})

# The leaf of each of some `rows` in a tree for squared error, whose weights must stay within `bounds`.
monotone_leaves <- function(x, g, directions, rows = seq_along(g), depth = 5, bounds = c(-Inf, Inf)) {
  weight <- function(at) min(max(-sum(g[at]) / (length(at) + 1), bounds[[1]]), bounds[[2]])
  score <- function(at) -(2 * sum(g[at]) * weight(at) + (length(at) + 1) * weight(at)^2)
  splits <- expand.grid(threshold = 2:8, column = seq_along(directions))
  sides_of <- function(i) split(rows, factor(x[rows, splits$column[[i]]] >= splits$threshold[[i]], c(FALSE, TRUE)))
  gain_of <- function(i) {
    sides <- sides_of(i)
    is_allowed <- min(lengths(sides)) >= 10 && diff(vapply(sides, weight, 0)) * directions[[splits$column[[i]]]] >= 0
    if (is_allowed) sum(vapply(sides, score, 0)) - score(rows) else 0
  }
  gains <- if (depth > 0) vapply(seq_len(nrow(splits)), gain_of, 0) else 0
  if (max(gains) <= 1e-6) return(replace(0 * g, rows, weight(rows)))
  sides <- sides_of(which.max(gains))
  direction <- directions[[splits$column[[which.max(gains)]]]]
  within <- function(end) if (direction == 0) bounds else replace(bounds, end, mean(vapply(sides, weight, 0)))
  monotone_leaves(x, g, directions, sides[[1]], depth - 1, within(1 + (direction > 0))) +
    monotone_leaves(x, g, directions, sides[[2]], depth - 1, within(1 + (direction < 0)))
}

test_that("a node is split where that gains, though its bounds force on it a weight that is worse than zero", {
  withr::local_seed(3)
  directions <- c(1, -1, 0, 1)
  for (i in 1:5) {
    x <- matrix(as.double(sample(8, 4000, TRUE)), 1000)
    y <- x[, 1] / 4 + sin(2 * x[, 2]) + x[, 3] * x[, 4] / 16 + rnorm(1000)
    expected <- mean(y) + monotone_leaves(x, mean(y) - y, directions)
    for (method in c("hist", "exact")) {
      params <- list(monotone_constraints = directions, max_depth = 5, min_child_weight = 10, eta = 1)
      model <- xgb.train(c(params, tree_method = method), xgb.DMatrix(x, label = y), 1)
      expect_equal(predict(model, x), expected, tolerance = 1e-5)
    }
  }
})

test_that("a path through a tree keeps within one set of columns", {
  sets <- list(c("a", "c"), c("c", "g", "o"))
  forest <- forest_of(fit(x, y, interaction_constraints = sets, nrounds = 10))
  paths_from <- function(root, node, used) {
    at <- root + node
    if (forest$left[[at]] < 0) return(list(sort(unique(used))))
    used <- c(used, names(x)[[forest$feature[[at]] + 1]])
    c(paths_from(root, forest$left[[at]], used), paths_from(root, forest$right[[at]], used))
  }
  paths <- unique(do.call(c, lapply(cumsum(c(1, utils::head(forest$size, -1))), paths_from, 0, character())))
  is_allowed <- function(path) length(path) == 1 || all(path %in% sets[[1]]) || all(path %in% sets[[2]])
  expect_true(all(vapply(paths, is_allowed, NA)))
  expect_gt(max(lengths(paths)), 1)
})

test_that("constraints may be given by name, by position or as XGBoost's text", {
  constrained <- function(signs, sets) fit(x, y, monotone_constraints = signs, interaction_constraints = sets)
  expected <- constrained(c(c = -1, a = 1), list(c("a", "c"), "b"))
  expect_same_model(constrained(c(1, 0, -1, 0, 0), list(c(0, 2), 1)), expected)
  expect_same_model(constrained("(1,0,-1,0,0)", "[[0, 2], [1]]"), expected)
  expect_same_model(constrained(list(a = 0), list()), fit(x, y))
})

test_that("constraints that do not fit the data are refused", {
  expect_refusal(fit(x, y, monotone_constraints = c(z = 1)), "monotone_constraints.*z")
  expect_refusal(fit(x, y, monotone_constraints = c(1, 0)), "2 values.*5 columns")
  expect_refusal(fit(x, y, monotone_constraints = c(a = 2)), "monotone_constraints")
  expect_refusal(fit(x, y, monotone_constraints = c(a = 1, a = -1)), "twice")
  expect_refusal(fit(x, y, monotone_constraints = c(g = 1)), "`g`.*no order")
  expect_refusal(fit(x, y, interaction_constraints = list(4:5)), "count from 0")
  expect_refusal(fit(x, y, interaction_constraints = c("a", "b")), "list of vectors")
})

test_that("sets of names, sets of numbers and empty sets can be mixed", {
  schema <- list(names = c("a", "b", "c", "d"), width = 4)
  sets <- list(c("d", "a"), 1:2, character(), "c", 3)
  expect_identical(resolve_sets(sets, schema), list(c(3L, 0L), 1:2, integer(), 2L, 3L))
  expect_identical(resolve_sets(sets, schema, first = 1), list(c(3L, 0L), 0:1, integer(), 2L, 2L))
  expect_refusal(resolve_sets(list("a", 1, c("b", "e")), schema), "refers to \"e\"")
})
