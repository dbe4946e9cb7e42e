additive <- function(..., interactions = 2, effort = "quick", nthreads = 1) {
  autoboost(..., interactions = interactions, effort = effort, nthreads = nthreads)
}
pairs_of <- function(model) grep(":", names(coef(model)), value = TRUE)

mixed_columns <- function(n) {
  data.frame(
    x = replace(runif(n), seq_len(n) %% 20 == 0, NA), z = runif(n), g = factor(sample(letters[1:4], n, TRUE)),
    flag = runif(n) < 0.4, count = sample(0:9, n, TRUE), grade = ordered(sample(1:3, n, TRUE), 0:3),
    day = as.Date("2020-01-01") + sample(900, n, TRUE)
  )
}
mixed_signal <- function(x) {
  sin(5 * replace(x$x, is.na(x$x), 1)) + 2 * x$z * (x$g == "a") + x$flag * x$count / 5 + as.integer(x$grade) / 3
}

# A row's line in a table from coef(), found as a person would find it.
look_up <- function(table, rows) {
  columns <- setdiff(names(table), c("effect", "sd", "share"))
  key_of <- function(column) {
    listed <- unique(table[[column]])
    values <- rows[[column]]
    known <- listed[!is.na(listed)]
    at <- if (is.factor(listed) || is.logical(listed)) match(values, known) else findInterval(values, known)
    list(rows = replace(at, is.na(at), length(listed)), lines = match(table[[column]], listed))
  }
  keys <- lapply(columns, key_of)
  joined <- function(part) do.call(paste, lapply(keys, `[[`, part))
  as.matrix(table$effect)[match(joined("rows"), joined("lines")), , drop = FALSE]
}

expect_is_its_tables <- function(model, rows, offset = 0) {
  margins <- unname(as.matrix(predict(model, rows, type = "raw")))
  tables <- coef(model)
  totals <- Reduce(`+`, lapply(tables[-1], look_up, rows)) + rep(tables[[1]], each = nrow(rows))
  expect_equal(unname(totals) + offset, margins, tolerance = 1e-12)
  terms <- predict(model, rows, type = "terms")
  totals <- as.matrix(rowSums(terms, dims = length(dim(terms)) - 1)) + rep(attr(terms, "constant"), each = nrow(rows))
  expect_equal(unname(totals) + offset, margins, tolerance = 1e-12)
}

set.seed(1)
x <- mixed_columns(1500)
y <- mixed_signal(x) + rnorm(1500, 0, 0.3)
weights <- sample(0:3, 1500, TRUE)
model <- additive(x, y, weights = weights, interactions = 5)
new <- mixed_columns(300)
for (j in seq_along(new)) new[10 * j + 1:5, j] <- NA
new$z[1:2] <- c(-Inf, 7)

test_that("the true pairs are found, and no others", {
  expect_setequal(pairs_of(model), c("z:g", "flag:count"))
  expect_lt(sd(predict(model, new[-(1:80), ]) - mixed_signal(new[-(1:80), ])), 0.15)
  expect_length(pairs_of(additive(x, y, interactions = 1)), 1)
  expect_length(pairs_of(additive(x, sin(5 * x$z) + x$flag + rnorm(1500, 0, 0.3), interactions = 10)), 0)
  expect_equal(pairs_of(additive(x, y, interaction_constraints = list(c("flag", "count")))), "flag:count")
  expect_output(print(model), "7 main effects and 2 pairs")
})

test_that("many weak pairs are taken together", {
  set.seed(2)
  rows <- as.data.frame(matrix(rnorm(6 * 2600), ncol = 6))
  signal <- rowSums(rows) + 0.06 * (rowSums(rows)^2 - rowSums(rows^2))
  labels <- signal + rnorm(2600)
  error_with <- function(interactions) {
    fit <- additive(rows[1:600, ], labels[1:600], interactions = interactions)
    sd((predict(fit, rows) - signal)[-(1:600)])
  }
  expect_lt(error_with(15), 0.97 * error_with(0))
})

test_that("the held-out rows scale each term as a regression would", {
  set.seed(3)
  columns <- matrix(rnorm(3 * 20000), ncol = 3)
  errors <- drop(columns %*% c(0.3, -0.5, -1.4)) + rnorm(20000)
  expected <- unname(coef(lm(errors ~ 0 + columns)))
  expect_lt(max(abs(newton_changes(columns, -errors, rep(1, 20000), diag(0.1, 3)) - expected)), 0.01)
})

test_that("a pair is found that has no main effects", {
  crossed <- xor(x$z > 0.5, x$count > 4) + rnorm(1500, 0, 0.3)
  fit <- additive(x, crossed)
  expect_equal(pairs_of(fit), "z:count")
  expect_lt(fit$state$held_out$score, 0.37)
})

test_that("the tables and the terms are the whole model", {
  expect_is_its_tables(model, new)
  expect_s3_class(coef(model)$day$day, "Date")
  expect_equal(coef(model)$grade$share, c(tapply(weights, x$grade, sum, default = 0), 0) / sum(weights),
               ignore_attr = TRUE)
  unseen <- transform(new[100, ], g = "other", z = NA)
  expect_warning(terms <- predict(model, unseen, type = "terms"), "not seen")
  expect_equal(unname(terms[1, c("g", "z", "z:g")]), c(0, 0, 0))
})

test_that("terms are centred on the weighted rows, and pairs hold no main effect", {
  terms <- predict(model, x, type = "terms")
  expect_lt(max(abs(colSums(weights * terms))), 1e-8)
  expect_lt(max(abs(rowsum(weights * terms[, "z:g"], x$g))), 1e-8)
  for (column in c("flag", "count")) expect_lt(max(abs(rowsum(weights * terms[, "flag:count"], +x[[column]]))), 1e-8)
  expect_lt(sd(terms[, "z"] - x$z / 2), 0.08)
  shap <- predict(model, new, type = "contrib")
  expect_equal(shap[, "x"], predict(model, new, type = "terms")[, "x"], tolerance = 1e-8)
  expect_equal(rowSums(shap), predict(model, new), tolerance = 1e-8)
})

test_that("counts with an offset agree with glm(), and curves with mgcv", {
  rows <- transform(mixed_columns(4000), years = runif(4000, 0.5, 4))
  rows$claims <- rpois(4000, rows$years * exp(0.3 * as.integer(rows$g) - 0.5 * rows$flag))
  formula <- claims ~ g + flag + offset(log(years))
  fit <- additive(formula, rows, family = poisson, interactions = 0)
  theirs <- predict(glm(formula, poisson, rows), rows, type = "terms")
  ours <- predict(fit, rows, type = "terms")
  expect_lt(max(abs(ours - theirs), abs(attr(ours, "constant") - attr(theirs, "constant"))), 0.02)
  expect_is_its_tables(fit, rows, log(rows$years))

  skip_if_not_installed("mgcv")
  rows$y <- cos(6 * rows$z) + log(rows$years) + rnorm(4000, 0, 0.3)
  theirs <- predict(mgcv::gam(y ~ s(z) + s(log(years)), data = rows), type = "terms")
  ours <- predict(additive(y ~ z + log(years), rows), rows, type = "terms")
  expect_equal(colnames(ours), c("z", "log(years)"))
  expect_lt(sqrt(mean((ours - theirs)^2)), 0.06)
})

test_that("other objectives, several outputs and other folds give additive models", {
  some <- x[1:500, ]
  z <- y[1:500]
  fits <- list(
    additive(some, cut(z, 3)), additive(some, factor(z > 1), folds = some$day),
    additive(some, cbind(a = z, b = some$z), folds = rep(1:50, 10)),
    additive(some, z, objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.8), effort = 20)
  )
  if (rlang::is_installed("survival")) {
    fits <- c(fits, list(additive(some, survival::Surv(rexp(500, exp(z)), runif(500) < 0.8))))
  }
  for (fit in fits) {
    expect_is_its_tables(fit, new)
    expect_lt(fit$state$held_out$score, fit$state$held_out$constant)
  }
})

test_that("a distribution has terms for its spread too, and ordered classes only for their score", {
  rows <- transform(x, y = rnorm(1500, 3 * z * (g == "a"), 0.3 * exp(flag)))
  fit <- additive(y ~ z + g + flag, rows, objective = "dist:normal", effort = "normal")
  expect_is_its_tables(fit, new)
  expect_equal(pairs_of(fit)[[1]], "z:g")
  expect_equal(diff(coef(fit)$flag$effect[1:2, 2]), 1, tolerance = 0.15)
  expect_lt(max(abs(colMeans(predict(fit, rows, type = "terms")))), 1e-8)

  fit <- additive(x, cut(y, 4, ordered_result = TRUE), objective = "ordinal:logistic")
  expect_is_its_tables(fit, new)
  expect_true(all(coef(fit)$g$effect[, -1] == 0))
})

test_that("a factor with very many levels gets an effect for each", {
  rows <- data.frame(shop = factor(rep(1:600, 5)), z = runif(3000))
  truth <- rnorm(600)
  fit <- additive(rows, truth[rows$shop] + rnorm(3000, 0, 0.3))
  expect_is_its_tables(fit, rows)
  expect_gt(cor(coef(fit)$shop$effect[1:600], truth), 0.95)
})

test_that("a monotone column has a monotone curve and no pair", {
  fit <- additive(x, y, monotone_constraints = c(z = 1))
  expect_equal(pairs_of(fit), "flag:count")
  effects <- utils::head(coef(fit)$z$effect, -1)
  expect_false(is.unsorted(effects))
  expect_gt(diff(range(effects)), 0.2)
})

test_that("sparse tables, codes for missing values and threads change nothing", {
  cells <- cbind(count = x$count, z = x$z)
  dense <- additive(cells, y)
  expect_identical(coef(additive(cells, y, nthreads = 2)), coef(dense))
  coded <- additive(replace(cells, 1:50, -1), y, missing = -1)
  expect_identical(predict(coded, replace(cells, 1:50, -1)), predict(coded, replace(cells, 1:50, NA)))
  skip_if_not_installed("Matrix")
  expect_equal(predict(additive(Matrix::Matrix(cells, sparse = TRUE), y), cells), predict(dense, cells))
})

test_that("a file keeps the tables and their spread, and a slice does not", {
  expect_true(all(coef(model)$g$sd[1:4] > 0))
  for (format in c("ubj", "json")) {
    loaded <- xgb.load.raw(expect_no_warning(xgb.save.raw(model, format)))
    expect_identical(coef(loaded), coef(model))
    expect_identical(predict(loaded, new, type = "terms"), predict(model, new, type = "terms"))
  }
  expect_error(predict(model[1:3], new, type = "terms"), "only for an additive model")
})

for (name in names(databases)) {
  test_that(paste(name, "looks the terms up"), {
    con <- databases[[name]](environment())
    rows <- transform(new[-1, ], id = seq_len(299), grade = as.character(grade), g = replace(as.character(g), 3, "?"))
    DBI::dbWriteTable(con, "t", transform(rows, day = format(day)), row.names = FALSE)
    expect_equal(predict_in_sql(model, con), unname(suppressWarnings(predict(model, rows))), tolerance = 1e-12)
  })
}

test_that("the terms are drawn, and what cannot work is refused by name", {
  withr::local_pdf(NULL)
  expect_identical(plot(model), coef(model)[-1])
  expect_named(plot(model, features = "z:g", main = "A pair"), "z:g")
  expect_error(plot(model, features = "g:x"), "`features` must name terms")
  expect_error(additive(x, y, interactions = 1.5), "`interactions` must be")
  expect_error(additive(x, y, max_trees = 10), "`max_trees` cannot be used")
  expect_error(additive(x, y, text = "g"), "`text` cannot be used")
  expect_error(predict(model, new, type = "terms", iteration_range = c(1, 2)), "iteration_range")
})

test_that("a pair keeps only the steps that it needs, and each has the mean of its rows", {
  set.seed(1)
  axis <- function(feature) list(feature = feature, is_categorical = FALSE, values = c(-Inf, 2:60))
  cells <- expand.grid(a = 0:60, b = 0:60)
  truth <- with(cells, (a == 0) + (a > 20) * (b > 45) + 2 * (a > 33))
  term_of <- function(effects) {
    list(axes = list(axis(1L), axis(2L)), weights = weights, effects = cbind(effects), spreads = cbind(0 * effects + 1))
  }
  weights <- rpois(nrow(cells), 1)
  fine <- list(term_of(truth + rnorm(nrow(cells), 0, 1e-3)), term_of(as.double(cells$b > 7)))
  coarse <- lapply(coarsen_pairs(lapply(fine, list)), `[[`, 1)
  for (k in 1:2) {
    expect_identical(lapply(coarse[[k]]$axes, `[[`, "values"), list(c(-Inf, 21, 34), c(-Inf, 8, 46)))
    block <- with(cells, findInterval(a, c(1, 21, 34)) + 4 * findInterval(b, c(1, 8, 46)))
    totals <- c(rowsum(weights * fine[[k]]$effects, block))
    expect_equal(c(coarse[[k]]$effects) * coarse[[k]]$weights, totals)
  }

  rows <- data.frame(a = runif(5000), b = runif(5000), c = runif(5000))
  rows$y <- 6 * rows$a * rows$b + rnorm(5000)
  fit <- additive(cbind(y, z = 1000 * c * a + 100 * y) ~ a + b + c, rows)
  expect_is_its_tables(fit, rows)
  expect_lt(nrow(coef(additive(y ~ a + b + c, rows))$`a:b`), 129^2)
})
