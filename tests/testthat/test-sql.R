skip_if_not_installed("DBI")
withr::local_timezone("UTC")
set.seed(1)
rows <- 300
with_gaps <- function(x) replace(x, runif(rows) < 0.1, NA)
d <- data.frame(
  `the "size"` = with_gaps(round(rnorm(rows), 3)), town = sample(c("O'Hare", "a;--", "Bern", "007", NA), rows, TRUE),
  count = rpois(rows, 3), flag = with_gaps(runif(rows) < 0.5), years = round(runif(rows, 1, 9), 2),
  day = with_gaps(as.Date("2024-01-01") + sample(99, rows, TRUE)), at = .POSIXct(1.7e9 + sample(1e5, rows), "UTC"),
  check.names = FALSE
)
y <- target_for(transform(d, town = factor(town), day = as.double(day) / 50, at = as.double(at) / 5e4))
new <- cbind(transform(d, town = replace(town, 1:5, "unseen")), id = seq_len(rows))
names(new)[[1]] <- names(d)[[1]]
fit_plain <- function(label, ..., nrounds = 3) xgb.train(list(...), xgb.DMatrix(d, label = label), nrounds)

models <- list(
  many = histboost(d, y, nrounds = 300, max_depth = 2, learning_rate = 0.01),
  deep = histboost(cbind(id = 1:rows), 1.5^(1:rows %% 150), nrounds = 1, max_depth = 0, reg_lambda = 0, max_bin = 512),
  classes = histboost(d, cut(y, 3), nrounds = 3),
  vector_leaves = histboost(d, cut(y, 3), nrounds = 3, multi_strategy = "multi_output_tree"),
  binary = histboost(d, y > 0, nrounds = 3, booster = "dart", one_drop = TRUE),
  quantiles = histboost(d, y, nrounds = 9, objective = "reg:quantileerror", quantile_alpha = c(0.5, 0.45, 0.55, 0.4)),
  expectiles = fit_plain(y, objective = "reg:expectileerror", expectile_alpha = c(0.2, 0.5, 0.9)),
  likeliest = fit_plain(as.integer(cut(y, 3)) - 1, objective = "multi:softmax", num_class = 3),
  missing_code = suppressWarnings(histboost(d, y, nrounds = 3, missing = 3)),
  linear = histboost(d[c(1, 3)], y, nrounds = 3, booster = "gblinear"),
  automatic = autoboost(d, y + d$count / d$years, effort = "quick", folds = 2),
  formula = histboost(
    count ~ log(years) + I(`the "size"`^2) + scale(years) + cut(years, 3) + factor(count %in% 1:2) + I(town == "Bern") +
      ifelse(flag, years / count, -1) + pmin(sqrt(`the "size"`), 1) + is.na(day) + offset(log(years)),
    d, family = poisson, nrounds = 20, colsample_bytree = 0.3
  ) |> suppressWarnings()
)

for (name in names(databases)) {
  test_that(paste("a query gives R's predictions in", name), {
    con <- databases[[name]](environment())
    if (name == "PostgreSQL") DBI::dbExecute(con, "SET TIME ZONE UTC") # RPostgreSQL writes times without their zone
    DBI::dbWriteTable(con, "new rows", new, row.names = FALSE)
    for (kind in names(models)) {
      for (type in c("response", "raw")) {
        found <- DBI::dbGetQuery(con, histboost_sql(models[[kind]], con, "new rows", type, keep = "id"))
        found <- unname(as.matrix(found[order(found$id), -ncol(found), drop = FALSE]))
        expected <- suppressWarnings(predict(models[[kind]], new, type = type))
        expect_equal(found, unname(as.matrix(expected)), tolerance = 1e-9, label = paste(kind, type))
      }
    }
    expect_named(DBI::dbGetQuery(con, histboost_sql(models$classes, con, "new rows")), levels(cut(y, 3)))
    partly_named <- histboost(d, cbind(2 * y, y, -y), nrounds = 1)
    expect_named(DBI::dbGetQuery(con, histboost_sql(partly_named, con, "new rows")), c("0", "y", "2"))

    DBI::dbWriteTable(con, "text", data.frame(day = format(d$day), at = format(d$at, "%F %T")), row.names = FALSE)
    timed <- histboost(d[c("day", "at")], y, nrounds = 5)
    expect_equal(DBI::dbGetQuery(con, histboost_sql(timed, con, "text"))$prediction, unname(predict(timed, d)))
  })
}

ratios <- data.frame(a = (sample(999, 900) - 500.5) / 256, b = sample(0:4, 900, TRUE), c = sample(99, 900, TRUE) / 64)
ratios$r <- replace(ratios$a / ratios$b, 1:90, NA)
ratios$y <- with(ratios, ifelse(is.na(r), 3, c * tanh(r) + is.infinite(r)) + c * log(b + 0.2))
with_infinities <- list(
  exact = histboost(y ~ r, ratios, tree_method = "exact", nrounds = 10),
  derived = autoboost(y ~ a + c + r, ratios, folds = 2, effort = "quick"),
  by_value = fit_derived(
    ratios[c("r", "c")], ratios$y, lapply(1:2, new_derived, kind = "statistic"), nrounds = 20, colsample_bytree = 0.3
  ),
  triples = fit_derived(ratios[c("a", "r", "b")], ratios$y, triples(), nrounds = 20, colsample_bytree = 0.3)
)

for (name in names(databases)) {
  test_that(paste("infinities, and features that are derived from them, are as in R in", name), {
    con <- databases[[name]](environment())
    # Some drivers write no infinity, so the database makes them.
    DBI::dbWriteTable(con, "parts", cbind(ratios[1:3], id = 1:900), row.names = FALSE)
    infinity <- if (name == "SQLite") "9e999" else "CAST('Infinity' AS DOUBLE PRECISION)"
    r <- sprintf("CASE WHEN id <= 90 THEN NULL WHEN b > 0 THEN a / b WHEN a > 0 THEN %1$s ELSE -%1$s END", infinity)
    table <- DBI::SQL(sprintf("(SELECT *, %s AS r FROM parts) AS whole", r))
    for (kind in names(with_infinities)) {
      found <- DBI::dbGetQuery(con, histboost_sql(with_infinities[[kind]], con, table, keep = "id"))
      expected <- unname(predict(with_infinities[[kind]], ratios))
      expect_equal(found$prediction[order(found$id)], expected, tolerance = 1e-9, label = kind)
    }
  })
}

prices <- data.frame(price = sample(round(exp(runif(80, -3, 5)), 3), 1000, TRUE), id = 1:1000)
prices$y <- rnorm(1000)[match(prices$price, prices$price)] + rnorm(1000, sd = 0.3)
by_logarithm <- lapply(c("log2(price)", "log10(price)", "log1p(price)"), function(term) {
  x <- stats::setNames(data.frame(eval(str2lang(term), prices)), term)
  model <- fit_derived(x, prices$y, list(new_derived("statistic", 1)), nrounds = 20, colsample_bytree = 0.5)
  model$state$formula <- histboost(reformulate(term, "y"), prices, nrounds = 1)$state$formula
  model
})

for (name in names(databases)) {
  test_that(paste("a number's statistic is found though its last digits differ in", name), {
    con <- databases[[name]](environment())
    DBI::dbWriteTable(con, "t", prices, row.names = FALSE)
    for (model in by_logarithm) {
      expect_match(xgb.dump(model), "statistic(", fixed = TRUE, all = FALSE)
      expect_equal(predict_in_sql(model, con), unname(predict(model, prices)), tolerance = 1e-9)
    }
  })
}

mixed <- data.frame(
  shop = sample(c("1", "01", "2", "3"), rows, TRUE), day = as.Date("2024-01-01") + sample(4, rows, TRUE), id = 1:rows
)
mixed$y <- with(mixed, (shop == "1") + 2 * (shop == "3") + as.double(day) %% 3)

for (name in names(databases)) {
  test_that(paste("text meets numbers and dates as in R in", name), {
    con <- databases[[name]](environment())
    DBI::dbWriteTable(con, "mixed", mixed, row.names = FALSE)
    for (term in c("I(shop == 1)", "I(shop %in% 2:3)", "ifelse(id > 9, shop, 3)", "factor(day)", "as.numeric(day)")) {
      model <- histboost(reformulate(term, "y"), mixed, nrounds = 3)
      found <- DBI::dbGetQuery(con, histboost_sql(model, con, "mixed", keep = "id"))
      expect_equal(found$prediction[order(found$id)], unname(predict(model, mixed)), label = term)
    }
    for (term in c("I(shop < '2')", "I(shop == id)", "I(id %in% c('1', '2'))")) {
      model <- histboost(reformulate(term, "y"), mixed, nrounds = 3, min_child_weight = 0)
      expect_refusal(histboost_sql(model, con, "mixed"), "has no SQL")
    }

    query_as <- function(...) histboost_sql(histboost(data.frame(...), mixed$y, nrounds = 3), con, "mixed")
    expect_refusal(query_as(id = paste0("x", mixed$shop)), "`id` is not text")
    if (name == "SQLite") {
      expect_caution(query_as(id = as.difftime(mixed$id, units = "mins")), "seconds")
    } else {
      expect_refusal(query_as(day = as.POSIXct(mixed$day)), "`day` of `table` is a date, but .* a date-time")
      expect_refusal(query_as(id = mixed$day), "`id` of `table` is a number, but .* a date")
    }
  })
}

test_that("what has no SQL is refused by name", {
  con <- databases$SQLite(environment())
  DBI::dbWriteTable(con, "new", new)
  query_of <- function(...) histboost_sql(histboost(..., nrounds = 3), con, "new")
  expect_refusal(query_of(y ~ weekdays(day), cbind(d, y)), "`weekdays\\(day\\)` has no SQL")
  expect_refusal(query_of(mpg ~ wt, mtcars), "lacks the column `wt`")
  expect_refusal(query_of(data.frame(town = y), y), "`town` of `table` is text")
  expect_refusal(query_of(matrix(y), y), "no names")
  expect_refusal(histboost_sql(models$binary, con, "absent"), "`table`")
  expect_refusal(histboost_sql(models$binary, "con", "new"), "`con`")
  expect_refusal(histboost_sql(models$binary, DBI::ANSI(), "new"), "`con` must be a connection to SQLite, DuckDB")

  refuse <- function(formula, pattern) {
    model <- suppressWarnings(histboost(formula, cbind(d, y), nrounds = 2))
    expect_refusal(histboost_sql(model, con, "new"), pattern)
  }
  refuse(y ~ poly(years, 2), "`poly\\(years, 2\\)` has no SQL")
  refuse(y ~ rank(years), "depends on other rows")
  refuse(y ~ factor(0 / (count - 3)), "level NaN")
  sqrt <- function(x) -x
  refuse(y ~ sqrt(years), "`sqrt\\(years\\)` has no SQL")
})
