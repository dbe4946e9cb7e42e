two_by_two <- data.frame(x = gl(2, 1, 4), y = gl(2, 2), n = c(300, 100, 120, 280))
rates <- c(120 / 420, 280 / 380)

test_that("a table of two by two gives its rates, however it is fitted and whatever its total", {
  for (scale in c(1, 1e9, 1 / 800)) {
    cells <- transform(two_by_two, n = n * scale)
    models <- list(
      autoboost(y ~ x, cells, weights = n, effort = "quick"), autoboost(y ~ x, cells, weights = n, interactions = 0),
      histboost(y ~ x, cells, weights = n)
    )
    for (model in models) {
      expect_lt(max(abs(predict(model, cells)[1:2] - rates)), 0.02)
      expect_lt(max(abs(fitted(model) - rep(rates, 2))), 0.03)
    }
  }
  set.seed(1)
  stopped <- histboost(y ~ x, two_by_two, weights = n, eval_set = 0.3, early_stopping_rounds = 5, verbosity = 0)
  expect_lt(max(abs(predict(stopped, two_by_two)[1:2] - rates)), 0.06)
})

test_that("a table is fitted and scored as its cases are", {
  cells <- as.data.frame(Titanic)
  people <- cells[rep(seq_len(nrow(cells)), cells$Freq), ]
  formula <- Survived ~ Class + Sex + Age
  counted <- histboost(formula, cells, weights = Freq)
  expanded <- histboost(formula, people)
  expect_lt(mean(abs(predict(counted, people) - predict(expanded, people))), 0.01)
  expect_equal(counted$state$held_out$score, expanded$state$held_out$score, tolerance = 0.01)

  folds <- histboost_cv(formula, cells, weights = Freq, nrounds = 20)
  expect_equal(folds$state$held_out$score, expanded$state$held_out$score, tolerance = 0.01)
  expect_length(fitted(folds), nrow(cells))
  expect_setequal(unlist(folds$folds), seq_len(nrow(cells)))
})

test_that("an additive model agrees with glm(), also if some of the table's columns are left out", {
  cells <- as.data.frame(UCBAdmissions)
  for (formula in c(Admit ~ Gender + Dept, Admit ~ Gender)) {
    ours <- autoboost(formula, cells, weights = Freq, interactions = 0)
    expect_lt(max(abs(predict(ours, cells) - fitted(stats::glm(formula, "binomial", cells, weights = Freq)))), 0.02)
  }
})

test_that("so does one of a few rows of successes and failures", {
  cells <- as.data.frame(UCBAdmissions[1, , ], responseName = "admitted")
  cells$rejected <- c(UCBAdmissions[2, , ])
  formula <- cbind(admitted, rejected) ~ Gender + Dept
  ours <- autoboost(formula, cells, family = binomial, interactions = 0)
  theirs <- fitted(stats::glm(formula, "binomial", cells))
  expect_lt(max(abs(predict(ours, cells) - theirs)), 0.02)
  expect_lt(max(abs(fitted(ours) - theirs)), 0.03)
})

test_that("counts that mean nothing are not learnt by heart", {
  set.seed(1)
  cells <- expand.grid(a = gl(6, 1), b = gl(6, 1), c = gl(4, 1), y = gl(2, 1))
  cells$n <- stats::rpois(nrow(cells), 100)
  model <- suppressWarnings(autoboost(y ~ a + b + c, cells, weights = n, effort = "quick"))
  expect_lt(stats::sd(predict(model, cells)), stats::sd(prop.table(stats::xtabs(n ~ ., cells), 1:3)) / 3)
})

test_that("many cells with large counts give nearly exact rates", {
  set.seed(1)
  cells <- expand.grid(a = 1:6, b = gl(10, 1), c = gl(4, 1), y = gl(2, 1))
  cells$n <- stats::rpois(nrow(cells), 1e7 * ifelse(cells$y == 1, cells$a / 3, 1))
  expect_lt(max(abs(predict(histboost(y ~ a + b + c, cells, weights = n), cells) - 3 / (3 + cells$a))), 0.002)
})

test_that("a table of numbers is read in the same way, and rows that are left out keep their places", {
  cells <- expand.grid(y = 0:12, x = gl(4, 1))
  cells$n <- round(1000 * stats::dpois(cells$y, as.integer(cells$x)))
  cells$y[[13]] <- NA
  model <- histboost(y ~ x, cells, weights = n, family = poisson, na.action = na.exclude)
  expect_equal(fitted(model), replace(as.double(cells$x), 13, NA), tolerance = 0.03)
})

test_that("the chances of each class are not taken for counts, nor are the weights of ordinary rows", {
  set.seed(1)
  chance <- stats::runif(200)
  soft <- data.frame(x = stats::rnorm(200), y = gl(2, 200), w = c(chance, 1 - chance))
  folds <- histboost_cv(y ~ x, soft, weights = w, nrounds = 2)$folds
  for (fold in folds) expect_setequal(fold[fold > 200] - 200, fold[fold <= 200])

  cases <- data.frame(x = gl(5, 40), y = stats::rnorm(200), z = gl(2, 1, 200)[sample(200)], w = sample(9, 200, TRUE))
  for (formula in c(y ~ x, z ~ x)) {
    expect_identical(sort(unlist(histboost_cv(formula, cases, weights = w, nrounds = 2)$folds)), 1:200)
  }
})

test_that("matched pairs and households with a survey's weights are held out whole", {
  set.seed(1)
  measured <- data.frame(a = stats::runif(100), b = stats::runif(100))
  answers <- as.data.frame(matrix(sample(9, 600, TRUE), 100))
  crossed <- expand.grid(a = gl(10, 1), b = gl(10, 1))
  own <- sample(500:3000, 200)
  for (case in list(list(measured, own), list(measured[1], own), list(answers, own), list(crossed, own[1:100]))) {
    pairs <- cbind(rbind(case[[1]], case[[1]]), y = gl(2, 100))
    weights <- rep_len(case[[2]], 200)
    folds <- suppressWarnings(histboost_cv(y ~ ., pairs, weights = weights, nrounds = 2))$folds
    expect_identical(sort(unlist(folds)), 1:200)
    for (fold in folds) expect_setequal(fold[fold > 100] - 100, fold[fold <= 100])
  }
})

test_that("a few of many classes that differ by chance are no table", {
  set.seed(1)
  rows <- data.frame(x = gl(30, 2), y = factor(c(replicate(30, sample(20, 2)))), w = sample(500:3000, 60))
  expect_identical(sort(unlist(histboost_cv(y ~ x, rows, weights = w, nrounds = 2)$folds)), 1:60)
})

test_that("successes and failures that vary between measured rows are not learnt by heart", {
  set.seed(1)
  sites <- data.frame(matrix(stats::runif(135), 45), s = stats::rbinom(45, 5000, stats::plogis(stats::rnorm(45))))
  model <- suppressWarnings(histboost(cbind(s, 5000 - s) ~ X1 + X2 + X3, sites, family = binomial))
  expect_lt(stats::sd(predict(model, sites)), stats::sd(sites$s / 5000) / 2)
})

test_that("overdispersed rows on a full grid are not learnt by heart", {
  set.seed(1)
  plots <- expand.grid(a = gl(6, 1), b = gl(4, 1), replicate = 1:2)
  errors <- replicate(5, {
    plots$s <- stats::rbinom(48, 5000, stats::plogis(stats::rnorm(48)))
    error_of <- function(rows, family) {
      model <- suppressWarnings(histboost(cbind(s, 5000 - s) ~ a + b, rows, family = family))
      stats::sd(predict(model, rows)) / stats::sd(stats::ave(rows$s / 5000, rows$a, rows$b))
    }
    c(error_of(plots, binomial), error_of(plots[1:24, ], quasibinomial))
  })
  expect_lt(max(rowMeans(errors)), 0.4)
})

test_that("but an effect that stands out from their dispersion is kept", {
  cells <- as.data.frame(UCBAdmissions[1, , ], responseName = "admitted")
  cells$rejected <- c(UCBAdmissions[2, , ])
  formula <- cbind(admitted, rejected) ~ Dept
  theirs <- stats::glm(formula, "quasibinomial", cells)
  ours <- autoboost(formula, cells, family = quasibinomial, interactions = 0)
  expect_lt(max(abs(predict(ours, cells) - fitted(theirs))), 0.04)
  shares <- xgb.DMatrix(cells["Dept"], label = theirs$y, weight = theirs$prior.weights)
  expect_equal(dispersion_in_patterns(shares$state, 0.99), summary(theirs)$dispersion, tolerance = 0.01)
})

test_that("a table with a long tail of single cases is fitted and scored as its cases are", {
  set.seed(1)
  for (share in c(0.03, 0.6)) {
    cases <- data.frame(group = gl(4, 1, 3000), debt = stats::rexp(3000) * (stats::runif(3000) < share))
    chances <- stats::plogis(as.integer(cases$group) - 3 + cases$debt)
    cases$y <- factor(stats::runif(3000) < chances)
    cells <- stats::aggregate(n ~ ., cbind(cases, n = 1), sum)
    for (fit in list(histboost, function(...) autoboost(..., effort = "quick"))) {
      counted <- fit(cells[1:2], cells$y, weights = cells$n)
      expect_lt(mean(abs(predict(counted, cases) - chances)), 0.04)
      expect_equal(counted$state$held_out$score, fit(cases[1:2], cases$y)$state$held_out$score, tolerance = 0.02)
    }
  }
})

test_that("distinct rows are no such table, if their whole weights balance the classes or few share their features", {
  set.seed(1)
  rows <- unique(data.frame(x = sample(1000, 600, TRUE) / 7, y = factor(stats::runif(600) < 0.3)))
  one_pair <- data.frame(x = c(1, 1:499) / 7, y = gl(2, 1, 500))
  for (case in list(cbind(rows, w = ifelse(rows$y == TRUE, 3, 1)), cbind(one_pair, w = 1 + stats::rgeom(500, 0.4)))) {
    folds <- histboost_cv(y ~ x, case, weights = w, nrounds = 2)$folds
    expect_identical(sort(unlist(folds)), seq_len(nrow(case)))
  }
})
