# The text must be the same to the letter, but for the last digits of numbers.
expect_same_dump <- function(ours, theirs) {
  number <- "-?[0-9]+(\\.[0-9]+)?(e[-+][0-9]+)?"
  numbers <- function(text) as.double(unlist(regmatches(text, gregexpr(number, text))))
  expect_identical(gsub(number, "#", ours), gsub(number, "#", theirs))
  expect_lt(max(abs(numbers(ours) - numbers(theirs)) / pmax(1, abs(numbers(theirs)))), 1e-4)
}

for_recorded("dumps are XGBoost's", "dumps", function(model, case, data) {
  for (format in names(case$dumps)) expect_same_dump(xgb.dump(model, dump_format = format), case$dumps[[format]])
  for (format in names(case$stats_dumps)) {
    expect_same_dump(xgb.dump(model, with_stats = TRUE, dump_format = format), case$stats_dumps[[format]])
  }
})

parsed_dump <- function(model, ...) jsonlite::parse_json(xgb.dump(model, dump_format = "json", ...))

# The leaf that a row of codes and numbers reaches in a tree of a JSON dump.
dumped_leaf <- function(node, row) {
  if (is.null(node$children)) return(node$leaf)
  value <- row[[node$split]]
  condition <- node$split_condition
  is_yes <- if (is.numeric(condition)) value < condition else value %in% (condition %||% 1)
  way <- if (is.na(value)) node$missing %||% node$no else if (is_yes) node$yes else node$no
  dumped_leaf(Find(function(child) child$nodeid == way, node$children), row)
}

test_that("a dump routes rows as the model does, with factors or with codes", {
  withr::local_seed(1)
  x <- few_valued_frame(150)
  x$gappy_flag <- sample(c(FALSE, TRUE, NA), 150, replace = TRUE)
  x$other_flag <- sample(c(FALSE, TRUE, NA), 150, replace = TRUE)
  y <- target_for(x) + 5 * (x$gappy_flag %in% TRUE) + 5 * (x$other_flag %in% FALSE)
  is_factor <- vapply(x, is.factor, NA)
  codes <- sweep(data.matrix(x), 2, is_factor)
  coded <- xgb.DMatrix(codes, label = y, feature_types = ifelse(is_factor, "c", "q"))
  for (data in list(xgb.DMatrix(x, label = y), coded)) {
    model <- fit_matrix(data)
    sums <- Reduce(`+`, lapply(parsed_dump(model), function(tree) apply(codes, 1, dumped_leaf, node = tree)))
    expect_equal(model$state$start + sums, unname(predict(model, data)), tolerance = 1e-7)
  }
})

test_that("a threshold is shown as its float32, or exactly if it is finer", {
  first_split <- function(x) xgb.dump(memorise(xgb.DMatrix(data.frame(x), label = c(0, 1))))[[2]]
  expect_match(first_split(c(0.1, 0.2)), "[x<0.200000003]", fixed = TRUE)
  expect_match(first_split(c(-1, 0)), "[x<0]", fixed = TRUE)
  expect_match(first_split(c(-1L, 0L)), "[x<0]", fixed = TRUE)
  expect_match(first_split(c(20240102L, 20240103L)), "[x<20240103]", fixed = TRUE)
  bound <- as.double(sub(".*<(.*)].*", "\\1", first_split(1 + c(1, 2) * 1e-15)))
  expect_identical(1 + c(1, 2) * 1e-15 < bound, c(TRUE, FALSE))
})

test_that("a logical is shown as an indicator only if TRUE alone goes to yes", {
  first_split <- function(y) xgb.dump(memorise(xgb.DMatrix(data.frame(x = c(FALSE, TRUE, NA)), label = y)))[[2]]
  expect_identical(first_split(c(0, 1, 0)), "0:[x] yes=2,no=1")
  expect_identical(first_split(c(0, 1, 1)), "0:[x<1] yes=1,no=2,missing=2")
  expect_identical(first_split(c(0, 0, 1)), "0:[x<-Inf] yes=1,no=2,missing=1")
})

test_that("JSON stays valid with infinite thresholds", {
  x <- cbind(x = c(NA, 1, 2, Inf))
  model <- memorise(xgb.DMatrix(x, label = c(50, 1, 1, 9)))
  expect_setequal(stats::na.omit(xgb.model.dt.tree(model)$Split), c(-Inf, Inf))
  leaves <- apply(x, 1, dumped_leaf, node = parsed_dump(model)[[1]])
  expect_equal(model$state$start + leaves, c(50, 1, 1, 9))
})

test_that("long vector leaves are cut short in text but whole in JSON", {
  model <- fit(mtcars[1], as.matrix(mtcars[2:6]), multi_strategy = "multi_output_tree", max_depth = 1, nrounds = 1)
  expect_match(xgb.dump(model)[[3]], "^1:leaf=\\[[-.0-9]+, [-.0-9]+, [.]{3}, [-.0-9]+\\]$")
  leaf <- dumped_leaf(parsed_dump(model, with_stats = TRUE)[[1]], mtcars[1, ])
  expect_equal(model$state$start + unlist(leaf), as.vector(predict(model, mtcars[1, ])), tolerance = 1e-7)
})

test_that("a deep tree and a lone leaf are dumped", {
  allow_constant_models()
  chain <- memorise(xgb.DMatrix(diag(120), label = 1.1^(1:120)))
  expect_gt(max(xgb.plot.deepness(chain, plot = FALSE)$Depth), 10)
  expect_true(jsonlite::validate(xgb.dump(chain, dump_format = "json")))
  expect_length(xgb.dump(chain), 1 + forest_of(chain)$size)

  stump <- fit(cbind(x = c(1, 1)), c(2, 2), nrounds = 2)
  expect_match(xgb.dump(stump, with_stats = TRUE), "^(booster\\[[01]\\]|0:leaf=-?0,cover=2)$")
  expect_equal(parsed_dump(stump), rep(list(list(nodeid = 0, leaf = 0)), 2))
})

test_that("names come out intact", {
  model <- awkward_model()
  tree <- unlist(parsed_dump(model))
  expect_setequal(tree[endsWith(names(tree), "split")], awkward_names)
  text <- xgb.dump(model)
  expect_length(text, 128)
  expect_identical(sub("^[0-9]+:\\[(.*)<1\\] yes.*", "\\1", text[2:7]), c(awkward_names[1:5], "two\\nlines\\t"))
  dot <- xgb.dump(model, dump_format = "dot")
  for (label in c('say \\"a\\"', "c:\\\\n\\\\", awkward_names[c(2, 4)], "it's @@1 &amp;amp; {x} %s")) {
    expect_match(dot, paste0('[ label="', label, '<1" ]'), fixed = TRUE)
  }
})

test_that("a file holds the dump in UTF-8, with the text indented", {
  model <- awkward_model()
  file <- withr::local_tempfile()
  expect_true(xgb.dump(model, file))
  lines <- readLines(file, encoding = "UTF-8")
  expect_identical(sub("^\t*", "", lines), xgb.dump(model))
  expect_identical(nchar(sub("[^\t].*", "", lines[1:9])), c(0L, 0:6, 6L))
  for (format in c("json", "dot")) {
    xgb.dump(model, file, dump_format = format)
    expect_identical(paste(readLines(file, encoding = "UTF-8"), collapse = "\n"), xgb.dump(model, dump_format = format))
  }
})

test_that("a feature map gives names and types", {
  x <- cbind(rep(0:1, 4), rep(c(0.5, 2.5), each = 4))
  model <- fit(x, drop(x %*% c(9, 2)), nrounds = 1, lambda = 0)
  map <- withr::local_tempfile(lines = c("0\thas a tail\ti", "1 legs int", ""))
  expect_identical(xgb.dump(model, fmap = map)[2:3], c("0:[has a tail] yes=2,no=1", "1:[legs<3] yes=3,no=4,missing=3"))

  with_map <- function(...) xgb.dump(model, fmap = withr::local_tempfile(lines = as.character(c(...))))
  expect_refusal(with_map("0 a q"), "features from 0 to 1")
  expect_refusal(with_map(), "features from 0 to 1")
  expect_refusal(with_map("0 a q", "1 b what"), "Line 2 of `fmap`")
  expect_refusal(with_map("0 a q", "1 b c"), "whether `b` is categorical")
  expect_refusal(xgb.dump(model, fmap = tempfile()), "`fmap` must name a file that exists")
})

test_that("bad arguments to xgb.dump() are refused", {
  model <- fit(mtcars[-1], mtcars$mpg)
  expect_refusal(xgb.dump(1), "`model` must be a model")
  expect_refusal(xgb.dump(model, fname = 1), "`fname` must be a file's name")
  expect_refusal(xgb.dump(model, file.path(tempfile(), "dump")), "Cannot write")
  expect_refusal(xgb.dump(model, dump_format = "xml"), "`dump_format` must be")
  expect_refusal(xgb.dump(fit(mtcars[-1], mtcars$mpg, booster = "gblinear"), dump_format = "dot"), "has no trees")
  model$state$forest$left[[2]] <- 0L
  expect_refusal(xgb.dump(model), "damaged")
})

test_that("numbers are rounded as sprintf() rounds them", {
  withr::local_seed(1)
  wide <- rnorm(4000) * 10^sample(-15:12, 4000, TRUE)
  near_powers <- outer(10^(-13:10), 1 + c(0, -1, 1) %o% c(1e-16, 4e-10, 5e-10, 6e-10, 5e-7, 5e-5))
  halves <- sample(1e9, 1000) / 2^sample(20, 1000, TRUE)
  numbers <- c(wide, core_float32(wide), near_powers, halves, 0:200, -0, Inf, -Inf, NaN)
  for (digits in c(4, 6, 9, 12)) expect_identical(leaf_text(matrix(numbers), digits), sprintf("%.*g", digits, numbers))
})
