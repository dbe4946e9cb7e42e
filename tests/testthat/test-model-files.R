withr::local_seed(1)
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
