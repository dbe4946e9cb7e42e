skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata

# Subjects enter late, and a `dose` that raises the hazard is drawn again at each visit.
draw_periods <- function(subjects, digits = 8) {
  rows <- data.frame(id = rep(seq_len(subjects), each = 4), dose = runif(4 * subjects))
  rows[c("age", "site", "w")] <- lapply(
    list(runif(subjects), sample(c("north", "south"), subjects, TRUE), runif(subjects, 0.5, 2)), `[`, rows$id
  )
  rows$start <- round(runif(subjects)[rows$id] + 0:3 / 2, digits)
  rows$rate <- exp(2 * rows$dose + rows$age - 2.5) * ifelse(rows$site == "north", 2, 1)
  life <- rexp(nrow(rows), rows$rate)
  rows$event <- life < 0.5
  rows$stop <- round(rows$start + pmin(ceiling(life * 10^digits) / 10^digits, 0.5), digits)
  rows[stats::ave(rows$event, rows$id, FUN = cumsum) == rows$event, ]
}

visits <- withr::with_seed(1, draw_periods(300, digits = 1))
by_site <- Surv(start, stop, event) ~ dose + age + strata(site)

at_margins <- function(model, rows, formula = Surv(start, stop, event) ~ margin + strata(site)) {
  rows$margin <- predict(model, rows, type = "raw")
  environment(formula) <- environment()
  survival::coxph(formula, rows, weights = rows$w, init = 1, ties = "breslow", robust = FALSE, iter.max = 0,
                  model = TRUE)
}

test_that("a linear model of periods is coxph()'s, with weights, strata, an offset, ties and times below zero", {
  formula <- Surv(start - 1, stop - 0.7 - 0.3, event) ~ dose + strata(site) + offset(age)
  wanted <- survival::coxph(formula, visits, weights = w, ties = "breslow")
  model <- histboost(formula, visits, nrounds = 200, booster = "gblinear", weights = w)
  expect_equal(coef(model)[-1], coef(wanted), tolerance = 1e-4)
  scores <- summary(model, visits)$newdata_scores
  expect_equal(unname(scores[, "cox-nloglik"]), -rev(wanted$loglik) / sum(visits$w * visits$event), tolerance = 1e-6)
})

test_that("the derivatives are exact, though an early hazard is far above the later ones", {
  starts <- c(0, 0, 1, 2, 2, 3, 2.5)
  times <- c(1, -2, 4, 4, -5, 5, 6)
  weights <- c(1, 2, 0.5, 1, 3, 1, 2)
  loss <- function(margins) {
    at_risk <- vapply(abs(times), function(t) sum((weights * exp(margins))[starts < t & t <= abs(times)]), 0)
    sum((weights * (log(at_risk) - margins))[times > 0])
  }
  for (early in c(-60, 0, 60)) {
    margins <- c(0.3 + early, -1.2 + early, 2, 0.1, -0.4, 0.9, 1.4)
    of_row <- function(row) {
      data <- xgb.DMatrix(cbind(seq_along(times) != row) + 0, label = times, weight = weights, base_margin = margins)
      data$state$info$entries <- starts
      params <- list(objective = "survival:cox", eta = 1, lambda = 0, min_child_weight = 0, max_depth = 1)
      forest <- forest_of(xgb.train(params, data, 1))
      c(-forest$value[[2]], 1) * forest$cover[[2]]
    }
    actual <- t(vapply(seq_along(times), of_row, c(0, 0)))
    expect_equal(actual, numerical_gradients(loss, margins, 1e-3), tolerance = 1e-3)
  }
})

test_that("concordance and curves are the survival package's, for fixed covariates and for changing ones", {
  model <- histboost(by_site, visits, nrounds = 10, max_depth = 2, weights = w)
  reference <- at_margins(model, visits)
  expect_equal(summary(model, visits)$newdata_scores[["model", "concordance"]], reference$concordance[["concordance"]])

  times <- c(0.4, 0.9, 1.5, 2)
  path <- data.frame(
    who = "a", start = c(0, 0.5, 1.2), stop = c(0.5, 1.2, 2), dose = c(0.1, 0.9, 0.4), age = 0.5,
    site = c("south", "south", "north")
  )
  known <- transform(path, event = 0, margin = predict(model, path, type = "raw"))
  # Ties are many here, and stype = 1 is the estimate that allows for them.
  fixed <- summary(survival::survfit(reference, known[2, ], stype = 1, se.fit = FALSE), times)$surv
  expect_equal(c(predict(model, path[2, ], type = "survival", times = times)), fixed, tolerance = 0.02)
  changing <- summary(survival::survfit(reference, known, id = who, stype = 1, se.fit = FALSE), times)$surv
  curves <- predict(model, path[3:1, ], type = "survival", times = c(times, 2.1), id = who)
  expect_equal(c(curves), c(changing, NA), tolerance = 0.02)
  expect_identical(rownames(curves), "a")
  restored <- xgb.load.raw(xgb.save.raw(model))
  expect_identical(predict(restored, path[3:1, ], type = "survival", times = c(times, 2.1), id = who), curves)

  expect_refusal(predict(model, path[c(1, 1), ], type = "survival", times = 1, id = who), "overlap")
  expect_refusal(predict(model, path[-2], type = "survival", times = 1, id = who), "start")
  expect_refusal(predict(model, path, type = "survival", times = 1, id = 1:2), "`id` must be")
  expect_refusal(histboost(by_site, visits, objective = "survival:aft"), "survival:cox")
})

test_that("a curve goes on after a time at which all who were at risk had the event", {
  early <- transform(visits[1, ], start = -1, stop = -0.5, event = TRUE)
  model <- histboost(by_site, rbind(early, visits), nrounds = 2)
  expect_gt(predict(model, early, type = "survival", times = 1), 0)
})

test_that("every way to fit finds the true curves of subjects whose covariates change", {
  set.seed(2)
  rows <- draw_periods(1500)
  new <- data.frame(id = rep(1:500, each = 2), start = c(0.5, 1), stop = c(1, 2), dose = runif(1000))
  new[c("age", "site")] <- list(runif(500)[new$id], c("north", "south")[1 + new$id %% 2])
  hazards <- with(new, exp(2 * dose + age - 2.5) * ifelse(site == "north", 2, 1) * (stop - start))
  models <- list(
    histboost(by_site, rows, weights = w), autoboost(by_site, rows, weights = w, effort = "quick"),
    histboost(by_site, rows, nrounds = 30, eval_set = 0.3, verbosity = 0),
    histboost_tune(by_site, rows, data.frame(max_depth = 1:2), folds = 3)
  )
  for (model in models) {
    errors <- predict(model, new, type = "survival", times = 2, id = id) - exp(-rowsum(hazards, new$id))
    expect_lt(abs(mean(errors)), 0.04)
    expect_lt(mean(abs(errors)), 0.09)
  }
})

test_that("through finegray() the curves are cumulative incidences", {
  rows <- transform(survival::mgus2[1:700, ], time = ifelse(pstat == 1, ptime, futime))
  rows$outcome <- factor(ifelse(rows$pstat == 1, 1, 2 * rows$death), 0:2, c("censored", "progression", "death"))
  weighted <- survival::finegray(Surv(time, outcome) ~ sex + age, rows, etype = "progression")
  formula <- Surv(fgstart, fgstop, fgstatus) ~ age
  model <- histboost(formula, weighted, nrounds = 5, max_depth = 2, weights = fgwt)
  reference <- at_margins(model, transform(weighted, w = fgwt), update(formula, ~ margin))
  expect_equal(summary(model, weighted)$newdata_scores[["model", 1]], -reference$loglik[[1]] / reference$nevent)

  flat <- suppressWarnings(histboost(update(formula, ~ I(0 * age)), weighted, nrounds = 1, weights = fgwt))
  incidence <- summary(survival::survfit(Surv(time, outcome) ~ 1, rows), c(100, 250))$pstate[, 2]
  expect_equal(1 - c(predict(flat, rows[1, ], type = "survival", times = c(100, 250))), incidence, tolerance = 0.01)
})

test_that("a subject's rows are held out together, whether it is named or not, and in any order", {
  set.seed(3)
  shares_subjects <- function(rows, formula = by_site, ...) {
    folds <- histboost_cv(formula, rows, nrounds = 1, ...)$folds
    mean(tapply(rep(seq_along(folds), lengths(folds)), rows$id[unlist(folds)], stats::var) > 0, na.rm = TRUE)
  }
  shuffled <- visits[sample(nrow(visits)), ]
  gapped <- transform(visits, start = start + 0.01)
  for (rows in list(visits, gapped, shuffled, visits[order(visits$start), ])) expect_identical(shares_subjects(rows), 0)
  expect_identical(shares_subjects(shuffled, Surv(start, stop, event) ~ dose, id = id), 0)
  expect_identical(shares_subjects(shuffled, Surv(stop, event) ~ dose + survival::cluster(id)), 0)
  expect_identical(shares_subjects(shuffled, dose ~ age, id = id), 0)
  expect_gt(shares_subjects(shuffled, Surv(stop, event) ~ dose), 0.5)

  task <- new_task(read_rows(list(x = by_site, y = visits), list(), NULL), list(), NULL, NA, NULL)
  for (keeps_copies in c(TRUE, FALSE)) {
    subjects <- lapply(split_for_evaluation(task, 0.3, keeps_copies), function(part) part$state$info$subjects)
    expect_length(intersect(subjects$train, subjects$eval), 0)
  }
  expect_refusal(histboost(by_site, visits, id = 1:3), "`id` must be")
})

test_that("the Brier score is weighted as by rttright(), and periods score as the subjects that they divide", {
  rows <- transform(survival::rotterdam, w = 1 + pid %% 3)
  times <- c(1000.5, 3000.5)
  for (objective in c("survival:aft", "survival:cox")) {
    model <- histboost(Surv(dtime, death) ~ age + nodes, rows, objective, 5, weights = w)
    curves <- predict(model, rows, type = "survival", times = times)
    weights <- survival::rttright(Surv(dtime, death) ~ 1, rows, weights = w, times = times)
    is_free <- outer(rows$dtime, times, ">")
    scores <- summary(model, rows, times = times)$newdata_scores[, c("brier@1000.5", "brier@3000.5")]
    expect_equal(unname(scores["model", ]), unname(colSums(weights * (is_free - curves)^2) / colSums(weights)))
    free <- unname(colSums(weights * is_free) / colSums(weights))
    expect_equal(unname(scores["constant", ]), free * (1 - free))
  }
  divided <- survival::survSplit(Surv(dtime, death) ~ ., rows, cut = c(500, 2000))
  model <- histboost(Surv(tstart, dtime, death) ~ age + nodes, divided, nrounds = 5, weights = w)
  divided$nodes[divided$tstart > 0] <- 30
  whole <- transform(rows, tstart = 0)
  expect_equal(summary(model, divided, times = times)$newdata_scores[, 3:4],
               summary(model, whole, times = times)$newdata_scores[, 3:4])
  expect_refusal(summary(model, whole, times = 1e5), "under observation")
  expect_refusal(summary(histboost(mpg ~ ., mtcars, nrounds = 1), mtcars, times = 1), "Surv")
})

test_that("the calibration plot has Kaplan and Meier's estimates, which a true model meets", {
  withr::local_pdf(NULL)
  model <- histboost(Surv(dtime, death) ~ size, survival::rotterdam, nrounds = 10)
  groups <- plot(model, "calibration", survival::rotterdam, times = c(1000, 3000))
  wanted <- summary(survival::survfit(Surv(dtime, death) ~ size, survival::rotterdam), c(1000, 3000))
  expect_equal(groups$actual, 1 - wanted$surv[order(wanted$time)])
  expect_equal(groups$error, wanted$std.err[order(wanted$time)])

  set.seed(4)
  model <- histboost(by_site, draw_periods(3000), nrounds = 30, booster = "gblinear", weights = w)
  groups <- plot(model, "calibration", draw_periods(3000), times = 1.5)
  expect_gt(diff(range(groups$actual)), 0.5)
  expect_lt(max(abs(groups$actual - groups$expected) / groups$error), 3.5)
})
