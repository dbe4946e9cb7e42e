# Writes models with some rows and what R predicts for them, as cases for the C library. tests/c-library/support.h
# describes their files. Run it in the repository's root. Models from LightGBM are left out if that is not installed.
# Usage: Rscript tools/record/c-library.R                     records tests/c-library/recorded.tar.xz, for ctest
#        Rscript tools/record/c-library.R FOLDER SEED COUNT   writes COUNT random models, and one for each kind of term
library(histboost)
given <- commandArgs(TRUE)
is_recording <- length(given) == 0
folder <- if (is_recording) tempfile() else given[[1]]
dir.create(folder)
set.seed(if (is_recording) 1 else as.integer(given[[2]]))
helpers <- new.env(parent = asNamespace("histboost"))
invisible(lapply(c("sweep-cases", "lightgbm"), function(name) {
  sys.source(sprintf("tests/testthat/helper-%s.R", name), helpers)
}))
one_of <- helpers$one_of
fixture <- function(name) readRDS(sprintf("tests/testthat/fixtures/%s.rds", name))

line_of <- function(key, name, values) {
  text <- if (is.character(values)) enc2utf8(values) else sprintf("%a", as.double(values))
  paste(c(key, enc2utf8(name), replace(text, is.na(values), "\\N")), collapse = "\t")
}

column_line <- function(column, name, prefix = "") {
  if (inherits(column, "difftime")) column <- as.double(column, units = "secs")
  if (is.factor(column)) column <- as.character(column)
  line_of(paste0(prefix, if (is.character(column)) "labels" else "numbers"), name, column)
}

# `supplied` has the columns for terms that only R can compute, and `columns` is the table as the library is given it.
write_case <- function(name, model, new, offsets = NULL, supplied = NULL, bytes = NULL, columns = new) {
  by_row <- function(values) if (is.null(dim(values))) values else aperm(values)
  result <- function(key, ...) {
    line_of(key, "-", by_row(suppressWarnings(predict(model, new, base_margin = offsets, ...))))
  }
  columns <- as.data.frame(columns)
  response <- model$state$response
  listed <- list(features = model$state$schema$names, classes = response$levels, outputs = response$names)
  listed <- listed[lengths(listed) > 0]
  lines <- c(
    unlist(Map(column_line, columns, names(columns))), unlist(Map(column_line, supplied, names(supplied), "term ")),
    if (!is.null(offsets)) line_of("offsets", "-", by_row(offsets)), unlist(Map(line_of, names(listed), "-", listed)),
    result("response", type = if (startsWith(model$state$params$objective, "dist:")) "parameters" else "response"),
    result("margin", outputmargin = TRUE), result("shap", predcontrib = TRUE)
  )
  path <- file.path(folder, gsub("[^a-z0-9.]+", "-", name))
  writeLines(lines, paste0(path, ".txt"), useBytes = TRUE)
  writeBin(if (is.null(bytes)) suppressWarnings(xgb.save.raw(model)) else bytes, paste0(path, ".ubj"))
}

draw_table <- function(rows, gaps = 0.08) {
  d <- data.frame(
    a = stats::rnorm(rows), b = stats::runif(rows, 1, 9), count = sample(c(-999, 0:6), rows, TRUE),
    flag = stats::runif(rows) < 0.4, shop = sample(c(letters[1:6], "Z\u00fcrich", "a \"b\"", ""), rows, TRUE),
    kind = addNA(factor(sample(c("x", "y", "NA", NA), rows, TRUE))),
    size = ordered(sample(c("S", "M", "L"), rows, TRUE), c("S", "M", "L", "XL")),
    day = as.Date("2023-12-01") + sample(120, rows, TRUE), wait = as.difftime(sample(500, rows, TRUE), units = "mins"),
    at = .POSIXct(1.7e9 + sample(1e7, rows, TRUE) + 0.25, one_of(c("UTC", "Asia/Tokyo"))),
    "my x" = round(stats::rnorm(rows), 1), check.names = FALSE
  )
  signal <- rowSums(vapply(d, function(x) stats::rnorm(4)[cut(rank(xtfrm(x)), 4)], numeric(rows))) / 3 + d$a * d$b / 4
  for (name in setdiff(names(d), "kind")) d[[name]][stats::runif(rows) < gaps] <- NA
  d$shop[[1]] <- "only once"
  cbind(
    d, years = stats::runif(rows, 0.5, 3), y = signal + stats::rnorm(rows), is_high = factor(signal > 0),
    claims = stats::rpois(rows, exp(signal / 3)), class = cut(rank(signal), 3, c("low", "m\u00e9dium", "high"))
  )
}

# With unseen levels, levels in another order, missing and infinite offsets, and perhaps times as text.
draw_new <- function(rows) {
  new <- draw_table(rows)
  new$shop[2:3] <- c("unseen", NA)
  new$size <- factor(replace(as.character(new$size), 4:5, c("XL", "XXL")))
  new$years[6:7] <- c(NA, 0)
  new$kind <- factor(new$kind)
  if (stats::runif(1) < 0.5) new$day <- format(new$day)
  if (stats::runif(1) < 0.5) new$at <- format(new$at, "%Y-%m-%dT%H:%M:%OS2%z", tz = "America/St_Johns")
  if (stats::runif(1) < 0.5) new$wait <- ifelse(is.na(new$wait), NA, sprintf("%d:30:07", as.integer(new$wait) %/% 60L))
  new[sample(names(new))]
}

columns <- c("a", "b", "count", "flag", "shop", "kind", "size", "day", "wait", "at", "`my x`")
number_terms <- c(
  "I(a + b * 0.1 - count / 3)", "I(-a^2)", "I(b^a)", "I(b^-1.5)", "I(a^3)", "I(b^count)", "I(a %% 0.3)",
  "I(count %% b)", "I(a %/% 0.07)", "I(count %/% -4L)", "log(b)", "log(b, 3)", "log(base = 10, b)", "log(b, base = 2)",
  "log2(b)", "log10(b)", "log1p(b)", "exp(a)", "expm1(a)", "sqrt(b)", "abs(a)", "sign(a)", "sin(2 * pi * b)", "cos(a)",
  "tan(a)", "floor(a)", "ceiling(a)", "round(`my x` * 5)", "as.integer(a * 3)", "as.numeric(flag)", "pmin(a, 0.5, b)",
  "pmax(a, count)", "I(a > 0 & flag)", "I(a <= 0 | !flag)", "I(count != 2)", "I((a < b) == (count >= 3))",
  "is.na(shop)", "ifelse(flag, a, 1e-05)", "I(shop == 'a \"b\"')", "I(shop %in% c('Z\u00fcrich', 'b', NA))",
  "I(count %in% 2:4)", "scale(b)", "scale(a, scale = FALSE)", "I(a - mean(a, na.rm = TRUE))", "as.integer(size)",
  "as.logical(count)"
)
factor_terms <- c(
  "factor(count)", "as.factor(flag)", "as.character(shop)", "factor(`my x` / 3)", "ifelse(a > 0, 'up', shop)",
  "factor(count, levels = c(0, 1, 2), labels = c('none', 'some', 'some'))", "ordered(shop, levels = c('c', 'a', 'b'))"
)
quantiles <- list(objective = "reg:quantileerror", quantile_alpha = c(0.55, 0.45, 0.5))
tasks <- list(
  list("y"), list("class"), list("is_high"), list("claims", family = "poisson"), list("cbind(y, claims)"),
  c("y", quantiles), list("y", objective = "reg:expectileerror", expectile_alpha = c(0.2, 0.7)),
  list("is_high", objective = "binary:hinge"), list("cbind(y, claims)", multi_strategy = "multi_output_tree")
)
settings <- list(
  list(), list(booster = "dart", rate_drop = 0.3), list(num_parallel_tree = 2, subsample = 0.7),
  list(target_statistics = TRUE), list(eval_set = 0.3, early_stopping_rounds = 1, learning_rate = 1.5)
)
quietly <- function(code) suppressWarnings(suppressMessages(code))
fit <- function(response, terms, d, ...) {
  formula <- stats::reformulate(terms, str2lang(response), env = globalenv())
  quietly(do.call(histboost, list(formula, d, verbosity = 0, nthreads = 1, ...)))
}

write_random <- function(i, rows) {
  task <- tasks[[i %% length(tasks) + 1]]
  has_offset <- task[[1]] != "class" && stats::runif(1) < 0.5
  terms <- c(sample(columns, 6), sample(number_terms, 2), sample(factor_terms, 1), if (has_offset) "offset(log(years))")
  arguments <- c(task[-1], settings[[i %% length(settings) + 1]], nrounds = 3, max_depth = one_of(c(2, 3, 5)))
  model <- do.call(fit, c(list(task[[1]], terms, draw_table(200)), arguments))
  offsets <- if (i %% 4 == 0) drop(matrix(stats::rnorm(rows * length(model$state$start)), rows))
  write_case(paste("random", i), model, draw_new(rows), offsets)
}

# With no intercept and no trees the margin is the offset, so every bit of a term shows.
write_term <- function(i) {
  d <- draw_table(30, gaps = 0)
  model <- fit("y", c("0", "years", sprintf("offset(1 * %s)", number_terms[[i]])), d, nrounds = 0)
  edges <- c(0, -0, 1, -1, 2, -3, 0.5, -2.5, 1e-300, 1e12, Inf, -Inf, NA)
  new <- draw_new(400)
  new[seq_len(length(edges)^2), c("a", "b", "count")] <- expand.grid(edges, edges)[c(1, 2, 1)]
  write_case(paste("term", i), model, new)
}

write_others <- function(rows) {
  d <- draw_table(200)
  new <- draw_new(rows)
  blend <- function(formula, ...) {
    quietly(autoboost(formula, d, max_depth = 2, learning_rate = 0.5, folds = 2, nthreads = 1, verbosity = 0, ...))
  }
  write_case("blend", blend(y ~ a + b + shop + kind + size + day), new)
  counts <- blend(claims ~ a + shop + offset(log(years)), family = "poisson", effort = "quick")
  write_case("blend of counts", counts, new)
  write_case("all columns", fit("class", c(columns, "log(b)"), d, nrounds = 2, max_depth = 3), new)
  write_case("linear", fit("y", c("a", "log(b)", "offset(years)"), d, booster = "gblinear", nrounds = 3), new)

  model <- fit("y", c("a", "poly(years, 2)", "nchar(shop)", "offset(cosh(years))"), d, nrounds = 3, max_depth = 3)
  values <- lapply(model$state$formula$features, function(text) eval(str2lang(text), new))
  supplied <- list(
    "poly(years, 2).1" = values[[2]][, 1], "poly(years, 2).2" = values[[2]][, 2], "nchar(shop)" = values[[3]],
    "offset(cosh(years))" = cosh(new$years)
  )
  write_case("terms of r", model, new, supplied = supplied)
  masked <- stats::as.formula("y ~ a + log(b)", list2env(list(log = function(x) -x)))
  own <- histboost(masked, d, nrounds = 2, verbosity = 0)
  write_case("masked function", own, new, supplied = list("log(b)" = -new$b))

  numbers <- function(table) unname(as.matrix(table[c("a", "b", "count")]))
  data <- xgb.DMatrix(numbers(d), label = as.integer(d$class) - 1, missing = -999)
  model <- xgb.train(list(objective = "multi:softmax", num_class = 3, max_depth = 3), data, 2)
  write_case("no names", model, numbers(new))
}

# In several scripts, with capitals and words that training has not seen.
write_text <- function(rows) {
  words <- c(
    "good", "not", "bad!", "caf\u00e9,", "stra\u00dfe", "\u0436\u0443\u043a", "\u597d\u5403", "\u0e14\u0e35",
    "\U0001f600"
  )
  write <- function(count, words) replicate(count, paste(sample(words, sample(0:6, 1), TRUE), collapse = " "))
  d <- data.frame(a = stats::rnorm(200), note = c(write(190, words), rep(NA, 10)))
  d$y <- d$a * grepl("not", d$note) + 3 * grepl("good|\u0436", d$note) + stats::rnorm(200, 0, 0.3)
  model <- quietly(autoboost(y ~ ., d, text = "note", max_depth = 2, learning_rate = 0.8, folds = 2, nthreads = 1))
  others <- c("GOOD", "CAF\u00c9\u2014", "STRASSE", "\u0416\u0423\u041a", "unseen")
  notes <- c(NA, "", write(rows - 2, c(words, others)))
  write_case("free text", model, data.frame(a = stats::rnorm(rows), note = notes))
}

write_calendar <- function(rows) {
  d <- transform(draw_table(400, 0), at = .POSIXct(sort(stats::runif(400, 1.6e9, 1.7e9)), "Europe/London"))
  clock <- as.POSIXlt(d$at)
  d$y <- d$a + (clock$hour > 11) + (clock$wday > 4) + (clock$mon > 5) + as.double(d$at) / 5e6 + as.double(d$day) %% 7
  model <- autoboost(y ~ a + day + at, d, folds = d$at, effort = "quick", learning_rate = 0.5, nthreads = 1)
  stopifnot(!is.null(model$state$centres))
  write_case("calendar and trend", model[1:8], draw_new(rows))
}

# Distributions and ordered classes, boosted together and in stages, and additive models of several kinds.
write_statistics <- function(rows) {
  d <- draw_table(300)
  d[c("cost", "grade")] <- list(exp(d$y / 2), as.ordered(d$class))
  is_flagged <- d$flag %in% TRUE
  d$y <- d$y + is_flagged * stats::rnorm(300, 0, 3) + 8 * xor(is_flagged, d$kind %in% c("x", "y"))
  responses <- c("dist:normal" = "y", "dist:gamma" = "cost", "dist:negbin" = "claims", "ordinal:logistic" = "grade")
  for (objective in names(responses)) {
    response <- responses[[objective]]
    terms <- c("a", "flag", "kind", "size", if (response != "y") "offset(log(years))")
    small <- function(...) fit(response, terms, d, objective = objective, nrounds = 3, max_depth = 2, ...)
    write_case(objective, small(), draw_new(rows))
    write_case(paste(objective, "with an eval_set"), small(eval_set = 0.3), draw_new(rows), stats::rnorm(rows))
  }
  additive <- function(response, ...) {
    formula <- stats::reformulate(c("a", "b", "flag", "kind", "shop", "day"), response, env = globalenv())
    quietly(autoboost(formula, d, interactions = 2, effort = "quick", max_bin = 8, nthreads = 1, ...))
  }
  with_pairs <- additive("y")
  stopifnot(any(grepl(":", names(stats::coef(with_pairs)))))
  write_case("additive", with_pairs, draw_new(rows))
  write_case("additive classes", additive("class"), draw_new(rows))
  write_case("additive distribution", additive("y", objective = "dist:normal"), draw_new(rows))
  write_case("additive ordinal", additive("grade", objective = "ordinal:logistic"), draw_new(rows))
}

write_released <- function() {
  cases <- fixture("format-1")
  files <- fixture("format-2")
  for (name in names(cases)) {
    new <- cases[[name]]$x[1:8, , drop = FALSE]
    if (isS4(new)) new <- as.matrix(new)
    write_case(paste("released", name), cases[[name]]$model, new, bytes = files[[name]]$ubj)
  }
  writeBin(cases$formula$ubj, file.path(folder, "format-1.ubj"))
  features <- fixture("format-2-features")
  for (name in names(features$cases)) {
    case <- features$cases[[name]]
    if (is_recording && length(case$ubj) > 50000) next # to keep the archive small
    write_case(paste("released", name), case$model, features$new[1:8, ], bytes = case$ubj)
  }
}

# A factor for which the file has no labels is given as its codes, some of which no split names.
write_xgboost <- function(version) {
  for (name in intersect(c("factors", "dart", "linear", "reg:quantileerror", "multi:softmax"), names(version$models))) {
    case <- version$models[[name]]
    model <- xgb.load.raw(case$files$ubj)
    new <- version$x[case$columns]
    is_bare <- vapply(new, is.factor, NA) & model$state$schema$kinds != "factor"
    new[is_bare] <- lapply(new[is_bare], function(x) replace(as.integer(x) - 1, 1, 500))
    write_case(paste("xgboost", version$version, name), model, new, bytes = case$files$ubj)
  }
}

write_lightgbm <- function(i, rows) {
  case <- helpers$draw_lightgbm_case()
  if (is_recording && length(case$ours$state$forest$left) > 150) return(write_lightgbm(i, rows))
  write_case(paste("lightgbm", i), case$ours, case$frame[sample(nrow(case$frame), rows), , drop = FALSE])
}

# For the programs in inst/examples, which have this row in their code.
write_example <- function() {
  flights <- readRDS(system.file("extdata", "flights.rds", package = "histboost"))
  formula <- late ~ carrier + dest + sched_dep_time + log(distance) + visib
  model <- histboost(formula, flights, nrounds = 5, max_depth = 4)
  xgb.save(model, file.path(folder, "example.ubj"))
  row <- data.frame(carrier = "UA", dest = "SFO", sched_dep_time = 1830, distance = 2565, visib = NA)
  cat(sprintf("%.17g", predict(model, row)), file = file.path(folder, "example.expected"))
}

count <- if (is_recording) length(tasks) else as.integer(given[[3]])
rows <- if (is_recording) 12 else 80
for (i in seq_len(count)) write_random(i, rows)
write_others(rows)
write_released()
invisible(lapply(fixture("xgboost-models"), write_xgboost))
if (requireNamespace("lightgbm", quietly = TRUE)) for (i in seq_len(count)) write_lightgbm(i, rows)
write_text(rows)
write_calendar(rows)
write_statistics(rows)
if (is_recording) {
  write_example()
  archive <- file.path(getwd(), "tests/c-library/recorded.tar.xz")
  setwd(folder)
  utils::tar(archive, list.files(), "xz", 9, tar = "internal")
} else {
  for (i in seq_along(number_terms)) write_term(i)
}
