withr::local_seed(1)
predict <- predict_by_codes
x <- few_valued_frame(300)
y <- target_for(x)
model <- fit(x, y)

for (name in names(model_kinds)) {
  test_that(paste("a model comes back bit for bit, and XGBoost's fields alone predict alike:", name), {
    case <- model_case(name)
    model <- xgb.train(case$params, case$make(xgb.DMatrix), 3)
    for (format in c("ubj", "json")) {
      expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(model, format))), lasting_state(model))
    }
    expect_close(predict(through_plain_file(model), case$new_x), predict(model, case$new_x))
  })
}

test_that("a file's ending chooses its format, and either is read under any name", {
  folder <- withr::local_tempdir()
  starts <- c(a.json = '{"', b.JSON = '{"', c.ubj = "{L", d.model = "{L")
  for (name in names(starts)) {
    expect_true(expect_invisible(xgb.save(model, file.path(folder, name))))
    expect_identical(readBin(file.path(folder, name), "raw", 2), charToRaw(starts[[name]]))
    file.rename(file.path(folder, name), file.path(folder, "other"))
    expect_identical(lasting_state(xgb.load(file.path(folder, "other"))), lasting_state(model))
  }
  expect_identical(list.files(folder, all.files = TRUE, no.. = TRUE), "other")
  expect_identical(lasting_state(xgb.load(xgb.save.raw(model))), lasting_state(model))
})

test_that("a loaded model goes on training as the first would", {
  data <- xgb.DMatrix(x, label = y)
  first <- fit_matrix(data, subsample = 0.5, max_depth = 2, monotone_constraints = c(real = 1))
  go_on <- function(model) xgb.train(list(), data, 2, xgb_model = model)
  expect_same_model(go_on(xgb.load.raw(xgb.save.raw(first))), go_on(first))
})

test_that("awkward text, other fields and a model with no rounds survive", {
  awkward <- c("a \"b\" \\ [c] {d}", "caf\u00e9 \u4e2d", "</x>\n\tNaN", "", "NA")
  frame <- stats::setNames(data.frame(factor(c(awkward, NA), exclude = NULL), 1:6, Sys.Date() + 1:6), awkward[1:3])
  for (rounds in c(0, 2)) {
    model <- fit(frame, 1:6, nrounds = rounds)
    xgb.attributes(model) <- list(z = awkward[[1]], a = awkward[[3]], absent = NA, best_score = 1 / 3)
    xgb.attributes(model) <- stats::setNames(list("named in Latin-1"), iconv("\u00e9", "UTF-8", "latin1"))
    model$state$classes <- factor(c("no", "yes"))
    for (format in c("ubj", "json")) {
      expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(model, format))), lasting_state(model))
    }
    expect_identical(through_plain_file(model)$state$schema$names, awkward[1:3])
  }
})

test_that("the exact state is ignored once the trees have changed, but not for a new attribute", {
  json <- xgb.save.raw(model, "json")
  changed <- xgb.load.raw(edit_json(json, '"sum_hessian":[[][^,]*', '"sum_hessian":[1e0'))
  expect_identical(changed$state$forest$cover[[1]], 1)
  expect_identical(changed$state$schema$levels, list())
  expect_identical(xgb.attributes(changed), list())

  noted <- xgb.load.raw(edit_json(json, '"attributes":[{]', '"attributes":{"best_iteration":"1","note":"new",'))
  expect_same_model(noted, model)
  expect_identical(xgb.attributes(noted), list(best_iteration = 1, note = "new"))
})

test_that("bare codes that training never saw go with missing values in XGBoost's fields too", {
  codes <- cbind(sample(c(0:6, NA), 300, replace = TRUE), sample(0:2, 300, replace = TRUE))
  label <- c(5, 1, 4, 0, 6, 2, 7, 6)[match(codes[, 1], c(0:6, NA))] + (codes[, 2] == 0)
  coded <- fit_matrix(xgb.DMatrix(codes, label = label, feature_types = c("c", "c")))
  expect_true(with(forest_of(coded), any(category_count > 0 & !missing_left)))
  grid <- unname(as.matrix(expand.grid(c(0:9, NA), c(0:4, NA))))
  expect_close(predict(through_plain_file(coded), grid), predict(coded, grid))
  expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(coded))), lasting_state(coded))
})

test_that("saving warns of splits that float32 cannot hold, which still come back", {
  days <- data.frame(day = 20240101 + 0:7, small = 1)
  dated <- memorise(xgb.DMatrix(days, label = rep(0:1, 4)))
  expect_caution(bytes <- xgb.save.raw(dated), "round the splits of `day` to float32")
  expect_identical(predict(xgb.load.raw(bytes), days), predict(dated, days))
  expect_silent(xgb.save.raw(model))
})

test_that("saving warns if sparse data held both zeros and NA", {
  skip_if_not_installed("Matrix")
  dense <- cbind(both = rep(c(0, NA, 1), 10), plain = rep(0:1, 15))
  label <- rep(c(0, 5, 1), 10) + dense[, "plain"]
  sparse <- Matrix::Matrix(dense, sparse = TRUE)
  for (make in c(xgb.DMatrix, xgb.QuantileDMatrix)) {
    expect_caution(xgb.save.raw(fit_matrix(make(sparse, label = label))), "dense input.* in `both`[.]")
  }
  expect_silent(xgb.save.raw(fit(dense, label)))
  expect_silent(xgb.save.raw(fit(sparse[, "plain", drop = FALSE], label)))
  expect_silent(xgb.save.raw(fit_matrix(xgb.DMatrix(sparse, label = label, missing = 0))))
})

test_that("a failed save leaves the earlier file whole", {
  file <- withr::local_tempfile()
  xgb.save(model, file)
  broken <- xgb.copy.Booster(model)
  broken$state$forest$left[[1]] <- 0L
  expect_refusal(xgb.save(broken, file), "damaged")
  expect_same_model(xgb.load(file), model)
  expect_refusal(xgb.save(model, file.path(file, "within")), "Cannot write")
})

test_that("bad arguments are refused", {
  expect_refusal(xgb.save(model, NULL), "`fname` must be a file's name")
  expect_refusal(xgb.save(x, tempfile()), "`model` must be a model")
  expect_refusal(xgb.save.raw(model, "deprecated"), "`raw_format` must be")
  expect_refusal(xgb.load(1), "`modelfile` must be a file's name")
  expect_refusal(xgb.load(tempfile()), "does not exist")
  expect_refusal(xgb.load.raw("model.json"), "`buffer` must be a raw vector")
})

test_that("what is not a model is refused for what it is", {
  file <- withr::local_tempfile()
  saveRDS(model, file)
  expect_refusal(xgb.load(file), "readRDS")
  expect_refusal(xgb.load.raw(raw()), "empty")
  expect_refusal(xgb.load.raw(charToRaw("a,b\n1,2")), "not a model in XGBoost's")
  expect_refusal(xgb.load.raw(charToRaw('{"a": 1}')), "holds no model")
  expect_refusal(xgb.load.raw(charToRaw('{"learner": tru}')), "not valid JSON")
})

test_that("JSON may be indented, and have a byte order mark and Windows line ends", {
  text <- gsub("\n", "\r\n", jsonlite::prettify(rawToChar(xgb.save.raw(model, "json"))), fixed = TRUE)
  expect_same_model(xgb.load.raw(c(as.raw(c(0xef, 0xbb, 0xbf)), charToRaw(text))), model)
})

test_that("a file that is cut short anywhere is refused", {
  for (format in c("ubj", "json")) {
    bytes <- xgb.save.raw(model, format)
    for (size in c(2, sample(length(bytes) - 1, 4), length(bytes) - 1)) {
      expect_refusal(xgb.load.raw(bytes[seq_len(size)]), "cut short")
    }
  }
})

test_that("absurd nesting and lengths are refused", {
  ubjson <- function(...) c(charToRaw("{i\001a"), ...)
  huge <- as.raw(c(0x7f, rep(0xff, 7)))
  expect_refusal(xgb.load.raw(charToRaw(paste0('{"a":', strrep("[", 1e6), strrep("]", 1e6), "}"))), "nested too deeply")
  expect_refusal(xgb.load.raw(ubjson(rep(charToRaw("["), 1e6))), "nested too deeply")
  for (start in c("SL", "[#L", "[$d#L", "{#L")) {
    expect_refusal(xgb.load.raw(ubjson(charToRaw(start), huge)), "cut short")
  }
  expect_refusal(xgb.load.raw(ubjson(charToRaw("[#L"), rev(huge))), "not a count")
  expect_refusal(xgb.load.raw(ubjson(charToRaw("[$Z#i\001}"))), "no type")
  expect_refusal(xgb.load.raw(c(xgb.save.raw(model), raw(1))), "more follows")
})

test_that("a file with a byte changed at random is refused or still predicts", {
  version <- recorded_versions()[["3.2.0"]]
  outcome <- function(bytes) {
    bytes[[sample(length(bytes), 1)]] <- sample(c(charToRaw("019-"), as.raw(c(0, 1, 127, 255))), 1)
    predict_all <- function() length(suppressWarnings(predict(xgb.load.raw(bytes), version$x), "histboost_warning"))
    tryCatch(predict_all(), histboost_error = function(fault) 0L)
  }
  expect_setequal(vapply(rep(version$models$factors$files, 12), outcome, 0L), c(0, nrow(version$x)))
})

test_that("a model that is warned of is still written to its file", {
  days <- data.frame(day = 20240101 + 0:7)
  dated <- memorise(xgb.DMatrix(days, label = rep(0:1, 4)))
  file <- withr::local_tempfile()
  expect_caution(xgb.save(dated, file), "float32")
  expect_same_model(xgb.load(file), dated)
})

test_that("a file does not grow as its splits times their levels", {
  id <- sample(rep_len(1:5000, 1e4))
  many <- data.frame(id = factor(id), grade = ordered(sample(id)))
  many$id[1:300] <- NA
  crowded <- fit(many, replace(rnorm(5000)[id], 1:300, 9) + sin(as.integer(many$grade) / 300), nrounds = 10)
  expect_true(with(forest_of(crowded), any(category_count > 0 & !missing_left) && any(feature == 1)))
  for (format in c("ubj", "json")) {
    bytes <- xgb.save.raw(crowded, format)
    expect_lt(length(bytes), 2 * length(serialize(lasting_state(crowded), NULL)))
    expect_identical(lasting_state(xgb.load.raw(bytes)), lasting_state(crowded))
  }
  expect_close(predict(through_plain_file(crowded), many), predict(crowded, many))
})

test_that("a file has quantiles in rising order, which XGBoost 3.4 insists on", {
  numbers <- x[1:4]
  kinds <- list(list(num_parallel_tree = 2), list(multi_strategy = "multi_output_tree"), list(booster = "gblinear"))
  for (kind in kinds) {
    params <- c(kind, list(objective = "reg:quantileerror", quantile_alpha = c(0.9, 0.1, 0.5)))
    unordered <- xgb.train(params, xgb.DMatrix(numbers, label = y), 3)
    expect_caution(plain <- through_plain_file(unordered), "rising order")
    expect_identical(plain$state$params$quantile_alpha, c(0.1, 0.5, 0.9))
    expect_close(predict(plain, numbers), predict(unordered, numbers)[, c(2, 3, 1)])
  }
})

test_that("fields that the core does not know come back, and constraints as they were given", {
  odd <- fit(x, y, monotone_constraints = c(real = 1), interaction_constraints = list(c("real", "trio"), 1))
  odd$state$schema$sources <- list(real = "m", other = NULL)
  odd$state$notes <- list(when = as.Date("2024-01-01"), gaps = list(NA, NA_character_, NA_real_, character()))
  expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(odd))), lasting_state(odd))
  odd$state$params$monotone_constraints <- c(absent = 1)
  expect_identical(lasting_state(xgb.load.raw(xgb.save.raw(odd))), lasting_state(odd))
})

test_that("a later format is refused, and a parameter that is newer than the file takes its default", {
  later <- edit_json(xgb.save.raw(model, "json"), '"histboost_state":"2:', '"histboost_state":"4:')
  expect_refusal(xgb.load.raw(later), "later version")
  older <- xgb.copy.Booster(model)
  older$state$params$max_cat_threshold <- NULL
  expect_identical(xgb.load.raw(xgb.save.raw(older))$state$params$max_cat_threshold, 64)
})

test_that("an attribute that XGBoost has removed stays removed", {
  noted <- xgb.copy.Booster(model)
  xgb.attributes(noted) <- list(best_score = 1, note = "old", best_iteration = 1)
  loaded <- xgb.load.raw(edit_json(xgb.save.raw(noted, "json"), '"note":"old",', "", '"best_iteration":"1",', ""))
  expect_same_model(loaded, model)
  expect_identical(xgb.attributes(loaded), list(best_score = 1))
})

test_that("a decimal comma changes nothing in a file", {
  tweedie <- fit(x, abs(y), objective = "reg:tweedie", tweedie_variance_power = 1.2)
  xgb.attr(tweedie, "best_score") <- 0.5
  both_ways <- function() list(xgb.save.raw(tweedie, "json"), lasting_state(through_plain_file(tweedie)))
  expect_identical(withr::with_options(list(OutDec = ","), both_ways()), both_ways())
})

test_that("JSON's texts are read and written as a general library has them", {
  withr::local_seed(1)
  characters <- c(1:127, 0xe9, 0x2028, 0xffff, 0x1f600)
  note <- intToUtf8(sample(characters))
  noted <- xgb.copy.Booster(model)
  xgb.attr(noted, "note") <- note
  json <- xgb.save.raw(noted, "json")
  expect_identical(jsonlite::parse_json(`Encoding<-`(rawToChar(json), "UTF-8"))$learner$attributes$note, note)
  expect_identical(xgb.attr(xgb.load.raw(json), "note"), note)
  expect_identical(read_document(charToRaw('["\\u00e9\\ud83d\\ude00\\/\\u0041"]')), list("\u00e9\U0001f600/A"))
})

test_that("what is not JSON is refused", {
  faults <- c(
    '{"a": 01}', '{"a": 1.}', '{"a": .5}', '{"a": +1}', '{"a": 1,}', '{"a" 1}', "{a: 1}", '{"a": [1}}', '{"a": 1} 2',
    '{"a": "\\x"}', '{"a": "\\u12g4"}', '{"a": "\n", "b": 1}', '{"a": "\xc3(", "b": 1}', '{"a": /**/ 1}', '{"a": [nan]}'
  )
  for (text in faults) expect_refusal(xgb.load.raw(charToRaw(text)), "not valid JSON")
})

test_that("the exact state keeps runs of zeros of any length, on one thread or two", {
  withr::local_seed(1)
  large <- xgb.train(list(max_depth = 12, nthread = 2), xgb.DMatrix(matrix(runif(4000), 1000), label = rnorm(1000)), 40)
  lengths <- sample(c(0:80, 2000), 600, TRUE)
  large$state$runs <- unlist(lapply(lengths, function(zeros) c(integer(zeros), bitwShiftL(1L, sample(0:30, 1)))))
  bytes <- xgb.save.raw(large)
  expect_identical(lasting_state(xgb.load.raw(bytes)), lasting_state(large))
  withr::local_envvar(OMP_THREAD_LIMIT = "1")
  expect_identical(xgb.save.raw(large), bytes)
  expect_identical(lasting_state(xgb.load.raw(bytes)), lasting_state(large))
})
