# Texts of filler words, among which a `good` word raises the response and a `bad` one lowers it.
draw_reviews <- function(rows, good = c("tasty", "fresh"), bad = c("stale", "awful"),
                         filler = outer(letters, letters[1:4], paste0), gap = " ") {
  is_good <- stats::runif(rows) < 0.5
  draw_words <- function(is) sample(c(sample(filler, sample(8:14, 1), TRUE), sample(if (is) good else bad, 1)))
  review <- vapply(lapply(is_good, draw_words), paste, "", collapse = gap)
  data.frame(review, size = stats::runif(rows), y = 4 * is_good + stats::rnorm(rows, 0, 0.5))
}

fit_text <- function(formula, data, ...) {
  autoboost(formula, data, effort = "quick", nthreads = 1, verbosity = 0, learning_rate = 0.4, ...)
}

matrix_with_text <- function(...) {
  with_text(list(matrix = xgb.DMatrix(...), params = list(verbosity = 0)), "review", FALSE)$matrix
}

# The state of one model that has learnt from these rows of a table, with the others held out.
fit_fold <- function(x, y, train = seq_along(y), ..., weight = NULL, units = NULL, nrounds = 1) {
  data <- matrix_with_text(x, label = y, weight = weight)
  data$state$info$units <- units
  fit_rounds(data, list(list(train = train)), resolve_params(list(seed = 1, nthread = 1, ...)), nrounds)[[1]]
}

words_in <- function(texts) core_learn_vocabulary(text_alphabet(), rep(texts, 2), 1000, machine_for())$words
rmse_of <- function(model, data) sqrt(mean((predict(model, data) - data$y)^2))

set.seed(1)
reviews <- draw_reviews(400)
new <- draw_reviews(100)
model <- fit_text(y ~ ., reviews)

test_that("text is read, and a message says so", {
  expect_lt(rmse_of(model, new), 0.65)
  quick <- function(...) autoboost(reviews[1:2], reviews$y, effort = "quick", nthreads = 1, learning_rate = 0.4, ...)
  expect_message(from_table <- quick(), "Reading `review` as free text")
  expect_identical(predict(from_table, new), predict(model, new))
  expect_silent(quick(verbosity = 0))
  expect_silent(suppressWarnings(quick(text = FALSE)))
  expect_identical(suppressWarnings(quick(for_xgboost = TRUE))$state$schema$kinds, c("factor", "number"))
  expect_error(quick(text = "review", for_xgboost = TRUE), "`text` cannot be used with `for_xgboost`")
  expect_error(quick(text = "size"), "`size`, which must be character or a factor")
  expect_error(quick(text = "other"), "no such column")
  expect_error(quick(text = 1), "`text` must be")
  expect_error(quick(verbosity = 0, monotone_constraints = c(review = 1)), "cannot apply to `review`")
})

test_that("a factor is text only if the user says so", {
  as_factor <- transform(reviews, review = factor(review))
  expect_identical(fit_text(y ~ ., as_factor)$state$schema$kinds[[1]], "factor")
  expect_identical(predict(fit_text(y ~ ., as_factor, text = "review"), new), predict(model, new))
  expect_identical(predict(model, as_factor), predict(model, reviews))
})

test_that("labels and identifiers are not text", {
  set.seed(2)
  pick <- function(values) sample(values, 600, TRUE)
  name <- function() paste0(pick(LETTERS[1:9]), pick(c("ann", "ob", "eth", "ita", "ove")))
  code <- function(size, symbols) vapply(1:600, function(i) paste(sample(symbols, size, TRUE), collapse = ""), "")
  hex <- function(size) code(size, c(0:9, letters[1:6]))
  others <- list(
    names = paste(name(), name()), small_names = tolower(paste(name(), name())),
    titled = paste0(name(), ", Mr. ", name(), " ", name()), chinese_names = code(3, intToUtf8(0x4e00 + 0:50, TRUE)),
    mail = tolower(paste0(name(), ".", name(), "@mail.example.com")),
    uuids = paste(hex(8), hex(4), hex(4), hex(4), hex(12), sep = "-"),
    codes = do.call(paste, replicate(6, code(4, LETTERS), simplify = FALSE)),
    paths = paste("https://example.com/a/b/c", name(), name(), hex(4), sep = "/"),
    times = format(.POSIXct(1e9 + 1e5 * 1:600, "UTC"), "%a %b %d %H:%M:%S UTC %Y"),
    streets = paste0(pick(900), " ", name(), " Street, ", name()), labels = pick(reviews$review[1:30]),
    blank = pick(c("", " ", NA))
  )
  expect_identical(names(Filter(is_free_text, others)), character())
  review <- reviews$review
  texts <- list(review, toupper(review), review[1:30], rep(review, 5), c(review[1:60], rep(c("", NA), 500)))
  expect_true(all(vapply(texts, is_free_text, NA)))
})

test_that("words are split and spelt alike in any case, script and locale", {
  withr::local_locale(LC_CTYPE = "C")
  rm(list = ls(alphabet_cache), envir = alphabet_cache)
  expect_identical(words_in("It's GOOD\u2014good, x2!"), c("!", "good", "it", "s", "x2"))
  spellings <- list(
    c("cafe\u0301", "caf\u00e9", "CAF\u00c9", "CAFE\u0301"), c("\u0438\u0306", "\u0439", "\u0419"),
    c("vie\u0323\u0302t", "VI\u1ec6T", "vi\u1eb9\u0302t"), c("\u304b\u3099", "\u304c"),
    c("strasse", "Stra\u00dfe", "STRA\u1e9eE"), c("iyi", "\u0130Y\u0130", "\u0131y\u0131"),
    c("\u0436\u0443\u043a", "\u0416\u0423\u041a"), c("\u03c6\u03c9\u03c3", "\u03a6\u03a9\u03a3", "\u03c6\u03ce\u03c2"),
    c("\U00010428", "\U00010400"), "\u0939\u093f\u0902\u0926\u0940"
  )
  for (own in spellings) expect_identical(words_in(own), own[[1]])
  expect_setequal(words_in("\u597d\u5403abc\u3002\U0001f600"), c("\u597d", "\u5403", "abc", "\U0001f600"))
  expect_setequal(words_in("\u0e14\u0e35\u0e21"), c("\u0e14\u0e35", "\u0e21"))
  expect_identical(words_in("ab\xffcd\xe2\x82"), c("ab", "cd"))
  unmarked <- rawToChar(charToRaw("CAF\u00c9"))
  expect_identical(words_in(utf8_texts(c(unmarked, iconv("Caf\u00e9", "UTF-8", "latin1")))), "cafe\u0301")
})

test_that("other scripts are found and learnt, also in capitals that training never saw", {
  set.seed(3)
  words_of <- function(codes) unique(replicate(60, intToUtf8(sample(codes, 3))))
  scripts <- list(cyrillic = 0x430:0x44f, chinese = 0x4e00 + 0:40, thai = 0xe01:0xe23)
  for (script in names(scripts)) {
    words <- words_of(scripts[[script]])
    data <- draw_reviews(500, words[1:2], words[3:4], words[-(1:4)], if (script == "cyrillic") " " else "")
    own <- fit_text(y ~ review, data[1:400, ])
    expect_lt(rmse_of(own, data[401:500, ]), 0.9)
    if (script != "cyrillic") next
    capitals <- vapply(lapply(data$review, utf8ToInt), function(codes) intToUtf8(codes - 32 * (codes > 32)), "")
    expect_identical(predict(own, data.frame(review = capitals)), predict(own, data["review"]))
  }
})

# A model keeps only the features that its trees use, so this one's response depends on every kind.
word_counts <- lengths(strsplit(reviews$review, " "))
of_all_kinds <- fit_text(y ~ ., transform(reviews, y = y + 2 * size + word_counts %% 2 + nchar(review) %% 3))

test_that("derived features are what their names say", {
  model <- of_all_kinds
  schema <- model$state$schema
  vocabulary <- schema$vocabularies[[1]]
  terms <- vapply(seq_along(vocabulary$counts) - 1, term_text, "", vocabulary = vocabulary)
  has_terms <- function(texts) {
    own <- lapply(strsplit(texts, " "), function(words) c(words, paste(words[-length(words)], words[-1])))
    t(vapply(own, function(found) terms %in% found, logical(length(terms))))
  }
  expect_equal(colSums(has_terms(reviews$review)), vocabulary$counts)

  x <- data.frame(review = c(new$review, "", "unknown words", NA), size = 0.5)
  has <- has_terms(x$review)
  norms <- sqrt(pmax(has %*% (1 + log(400 / vocabulary$counts))^2, 1))
  value_of <- function(feature) {
    values <- switch(feature$kind,
      statistic = core_float32(has %*% feature$values / norms), has = has[, feature$keys + 1],
      words = lengths(strsplit(x$review, " ")), characters = nchar(x$review)
    )
    replace(as.double(values), is.na(x$review), NA)
  }
  flat <- new_booster(replace(as.list(model$state), c("formula", "compiled"), NULL))
  flat$state$schema <- schema_of_trees(replace(schema, "kinds", list(c("number", "number"))))
  flat_x <- stats::setNames(data.frame(NA_real_, x$size, lapply(schema$derived, value_of)), flat$state$schema$names)
  wanted <- c("statistic(review)", "words(review)", "characters(review)", "has(review,tasty)")
  expect_identical(setdiff(wanted, names(flat_x)), character())
  expect_identical(unname(predict(model, x)), unname(predict(flat, flat_x)))
  one_by_one <- vapply(c(1, 2, 101, 103, 3), function(row) predict(model, x[row, ]), 0)
  expect_identical(one_by_one, unname(predict(model, x))[c(1, 2, 101, 103, 3)])
  accented <- data.frame(review = "tasty\u00e9 awful", size = 0.5)
  in_latin1 <- transform(accented, review = iconv(review, "UTF-8", "latin1"))
  expect_identical(predict(model, accented), predict(model, in_latin1))
  expect_identical(unname(predict(model, data.frame(review = NA, size = 0.5))), predict(model, x)[[103]])
  expect_length(predict(model, x[0, ]), 0)
  expect_error(predict(model, transform(x, review = 1)), "is a number, but in the training data it is free text")
})

test_that("a text's statistic is close to a weighted ridge regression", {
  weight <- rep_len(c(0.5, 1.5), 400)
  state <- fit_fold(reviews[1], reviews$y, weight = weight)
  vocabulary <- state$schema$vocabularies[[1]]
  terms <- vapply(seq_along(vocabulary$counts) - 1, term_text, "", vocabulary = vocabulary)
  has <- vapply(paste("", terms, ""), grepl, logical(400), paste("", reviews$review, ""), fixed = TRUE)
  rarities <- 1 + log(400 / vocabulary$counts)
  norms <- sqrt(c(has %*% rarities^2))
  vectors <- t(t(has) * rarities) / norms
  residuals <- reviews$y - weighted.mean(reviews$y, weight)
  penalised <- crossprod(vectors, weight * vectors) + diag(1.5, length(terms))
  ridge <- vectors %*% solve(penalised, crossprod(vectors, weight * residuals))
  ours <- has %*% state$schema$derived[[1]]$values / norms
  expect_lt(sqrt(mean((ours - ridge)^2)), sd(ridge) / 3)
})

test_that("no row's own label, no label of its group and no held-out label is in its statistic", {
  set.seed(4)
  noise <- rnorm(400)
  root_share <- function(state) state$forest$gain[[1]] / 400
  expect_lt(root_share(fit_fold(reviews[1], noise, nrounds = 1, max_depth = 1)), 0.04)
  # Each of 200 texts is written twice, so the second is told its label by the first, unless they are one group.
  rows <- rep(1:200, 2)
  twice <- function(...) fit_fold(reviews[rows, 1, drop = FALSE], noise[rows] + 1:400 / 1e6, max_depth = 1, ...)
  expect_gt(root_share(twice()), 0.15)
  expect_lt(root_share(twice(units = as.double(rows))), 0.08)
  learnt <- function(y) as.list(fit_fold(reviews[1], y, 1:300, nrounds = 3))[c("schema", "forest")]
  expect_identical(learnt(replace(reviews$y, 301:400, noise[1:100])), learnt(reviews$y))
})

test_that("a model keeps no text, and no word of one row or of its copies", {
  data <- reviews
  data$review[1:4] <- paste(data$review[1:4], c("Secretone secretone", "secrettwo", "secretthree", "secretthree"))
  data <- data[c(1:400, rep(2, 6)), ]
  weights <- replace(rep(1, 406), 4, 0)
  own <- autoboost(y ~ review, data, weights = weights, effort = "quick", nthreads = 1, verbosity = 0)
  contents <- suppressWarnings(list(serialize(own, NULL), xgb.save.raw(own, "ubj"), xgb.save.raw(own, "json")))
  contents <- c(contents[1], lapply(contents[-1], function(bytes) serialize(xgb.load.raw(bytes), NULL)))
  for (bytes in contents) {
    has <- function(text) length(grepRaw(text, bytes, fixed = TRUE)) > 0
    expect_identical(vapply(c("tasty", "ecret", data$review[[9]]), has, NA, USE.NAMES = FALSE), c(TRUE, FALSE, FALSE))
  }
})

test_that("rows that differ only in their text are no copies", {
  data <- data.frame(review = reviews$review, price = rep(runif(100), 4), y = rep(rnorm(100), 4))
  expect_null(find_copies(matrix_with_text(data[1:2], label = data$y)$state))
})

test_that("credit goes to the column, and dumps show the features", {
  model <- of_all_kinds
  expect_identical(xgb.importance(model)$Feature, c("review", "size"))
  shap <- predict(model, new, type = "contrib")
  expect_identical(colnames(shap), c("review", "size", "(Intercept)"))
  expect_equal(rowSums(shap), predict(model, new))
  expect_equal(rowSums(predict(model, new[1:5, ], type = "interaction"), dims = 2), shap[1:5, ])
  expect_match(xgb.dump(model), "statistic(review)", fixed = TRUE, all = FALSE)
  expect_true("has(review,tasty)" %in% xgb.model.dt.tree(model)$Feature)
})

test_that("a dependence plot places text by its length", {
  along <- dependence_column(new, 1, model$state$schema)
  expect_identical(along, list(values = nchar(new$review), name = "characters(review)"))
})

test_that("a model with text survives saving, and XGBoost and SQL refuse it", {
  for (format in c("ubj", "json")) {
    expect_warning(saved <- xgb.save.raw(model, format), "refuse the file")
    loaded <- xgb.load.raw(saved)
    expect_identical(loaded$state$schema, model$state$schema)
    expect_identical(predict(loaded, new, interval = "prediction"), predict(model, new, interval = "prediction"))
  }
  expect_match(rawToChar(saved), "histboost_derived_features", fixed = TRUE)
  expect_identical(predict(unserialize(serialize(model, NULL)), new), predict(model, new))
  constant <- suppressWarnings(xgb.save.raw(fit_text(y ~ ., transform(reviews, y = 1)), "json"))
  expect_match(rawToChar(constant), '"histboost_state":"3:', fixed = TRUE)

  damage <- function(field, value) {
    copy <- xgb.copy.Booster(model)
    copy$state$schema$vocabularies[[1]][[field]] <- value
    expect_error(predict(copy, new), "damaged")
  }
  damage("words", "one")
  damage("firsts", model$state$schema$vocabularies[[1]]$firsts + 1000L)
  damage("alphabet", replace(text_alphabet(), "roles", 1L))

  skip_if_not_installed("RSQLite")
  con <- withr::local_db_connection(DBI::dbConnect(RSQLite::SQLite()))
  DBI::dbWriteTable(con, "new", new)
  expect_error(histboost_sql(model, con, "new"), "`review` is read as free text")
})

test_that("text works with any threads, classes, offsets, groups and constraints", {
  on_two <- autoboost(y ~ ., reviews, effort = "quick", nthreads = 2, verbosity = 0, learning_rate = 0.4)
  expect_identical(on_two$state[["forest"]], model$state[["forest"]])
  expect_identical(on_two$state$schema, model$state$schema)

  set.seed(5)
  word_of <- function(data) factor(regmatches(data$review, regexpr("tasty|fresh|stale|awful", data$review)))
  classes <- fit_text(word ~ review, transform(reviews, word = word_of(reviews)))
  expect_identical(unname(predict(classes, new, type = "class")), word_of(new))

  claims <- transform(reviews, n = rpois(400, 20 * size * ifelse(y > 2, 3, 1)))
  counts <- autoboost(
    n ~ review + offset(log(size)), claims, family = "poisson", folds = rep(1:4, 100), nthreads = 1, verbosity = 0,
    effort = "quick"
  )
  expect_equal(unname(predict(counts, transform(new, size = 1))), ifelse(new$y > 2, 60, 20), tolerance = 0.1)

  slopes <- transform(reviews, y = (y - 2) * (size - 0.5))
  expect_lt(rmse_of(fit_text(y ~ ., slopes), transform(new, y = (y - 2) * (size - 0.5))), 0.3)
  slopes$y <- slopes$y + reviews$y + reviews$size
  apart <- fit_text(y ~ ., slopes, interaction_constraints = list("review", "size"))
  expect_lt(max(abs(predict(apart, new[1:9, ], type = "interaction")[, "review", "size"])), 1e-9)
})
