# Against the real XGBoost, in the same R.
skip_if_not_installed("xgboost", "3.2.0")
withr::local_seed(1)

expect_same_results <- function(ours, theirs, x, explains = TRUE) {
  expect_alike <- function(...) {
    # The factors' levels are shuffled, which draws a warning from a model without labels.
    own <- suppressWarnings(predict(ours, x, ...), classes = "histboost_doubtful_codes")
    expect_close(own, predict(theirs, x, ...), toString(...names()))
  }
  expect_alike()
  expect_alike(outputmargin = TRUE)
  if (!explains) return(invisible())
  expect_alike(predcontrib = TRUE)
  if (ours$state$params$booster != "gblinear") expect_alike(predleaf = TRUE)
}

for (name in names(model_kinds)) {
  case <- model_case(name)
  # XGBoost 3.2 has no SHAP values for vector leaves.
  explains <- is.null(case$params$multi_strategy)

  test_that(paste("XGBoost predicts and explains our model as we do:", name), {
    ours <- xgb.train(case$params, case$make(xgb.DMatrix), 3)
    for (format in c("ubj", "json")) {
      theirs <- xgboost::xgb.load.raw(xgb.save.raw(ours, format))
      expect_same_results(ours, theirs, case$new_x, explains && format == "ubj")
      # A pass through XGBoost loses nothing.
      expect_identical(lasting_state(xgb.load.raw(xgboost::xgb.save.raw(theirs, format))), lasting_state(ours))
    }
  })

  test_that(paste("we predict and explain XGBoost's model as it does:", name), {
    theirs <- xgboost::xgb.train(case$params, case$make(xgboost::xgb.DMatrix), 3)
    ours <- xgb.load.raw(xgboost::xgb.save.raw(theirs))
    expect_same_results(ours, theirs, case$new_x, explains)
    train_on <- function() xgb.train(case$params, case$make(xgb.DMatrix), 1, xgb_model = ours)
    more <- suppressWarnings(train_on(), classes = "histboost_doubtful_codes") # the levels are not in sorted order
    expect_same_results(more, xgboost::xgb.load.raw(xgb.save.raw(more)), case$new_x, explains = FALSE)
  })
}

case <- model_case("factors")
ours <- xgb.train(case$params, case$make(xgb.DMatrix), 3)

test_that("a model that XGBoost has trained further is read as XGBoost's", {
  file <- withr::local_tempfile(fileext = ".ubj")
  xgb.save(ours, file)
  theirs <- xgboost::xgb.train(case$params, case$make(xgboost::xgb.DMatrix), 2, xgb_model = file)
  xgboost::xgb.save(theirs, file)
  expect_identical(xgb.get.num.boosted.rounds(xgb.load(file)), 5L)
  expect_same_results(xgb.load(file), theirs, case$new_x)
})

test_that("XGBoost reads our vector leaves with factors, and our updated trees", {
  x <- few_valued_frame(200)
  y <- target_for(x)
  vectors <- fit(x, cbind(y, x$real), multi_strategy = "multi_output_tree")
  expect_same_results(vectors, xgboost::xgb.load.raw(xgb.save.raw(vectors)), x, explains = FALSE)
  update <- list(process_type = "update", updater = "refresh,prune", gamma = 10)
  pruned <- xgb.train(update, xgb.DMatrix(x, label = y), 3, xgb_model = fit(x, y))
  expect_same_results(pruned, xgboost::xgb.load.raw(xgb.save.raw(pruned)), x)
})

test_that("sparse data is read alike in both directions", {
  skip_if_not_installed("Matrix")
  x <- Matrix::rsparsematrix(300, 6, 0.4)
  x@x[1:20] <- 0
  y <- x[, 1] + (x[, 2] == 0) - x[, 3]^2
  ours <- fit(x, y)
  expect_same_results(ours, xgboost::xgb.load.raw(xgb.save.raw(ours)), x)
  theirs <- xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix(x, label = y), 3)
  expect_same_results(xgb.load.raw(xgboost::xgb.save.raw(theirs)), theirs, x)
})

test_that("attributes, the best round and names cross in both formats", {
  awkward <- c("caf\u00e9 \"x\" \\ [1]", "a</b\n\tc")
  model <- fit(stats::setNames(data.frame(1:9, 9:1), awkward), 1:9)
  xgb.attributes(model) <- list(note = awkward[[2]], best_iteration = 1, best_score = 0.1)
  for (format in c("ubj", "json")) {
    theirs <- xgboost::xgb.load.raw(xgb.save.raw(model, format))
    expect_identical(xgboost::xgb.attributes(theirs)[names(xgb.attributes(model))], xgb.attributes(model))
    expect_identical(lapply(xgboost::getinfo(theirs, "feature_name"), charToRaw), lapply(awkward, charToRaw))
    xgboost::xgb.attr(theirs, "note") <- "changed"
    back <- xgb.load.raw(xgboost::xgb.save.raw(theirs, format))
    expect_same_model(back, model)
    expect_identical(xgb.attributes(back), replace(xgb.attributes(model), "note", "changed"))
  }
})

# Runs in a fresh R, so that a crash fails one test. With `cross`, it first hands each package's model or matrix to each
# function of the other's that starts with one.
use_both <- function(packages, cross) {
  notes <- utils::capture.output(type = "message", for (package in packages) loadNamespace(package))
  grDevices::pdf(NULL)
  withr::local_dir(withr::local_tempdir())
  x <- as.matrix(datasets::mtcars[-1])
  made <- lapply(stats::setNames(nm = packages), function(package) {
    data <- asNamespace(package)$xgb.DMatrix(x, label = datasets::mtcars$mpg, nthread = 1)
    list(data = data, model = asNamespace(package)$xgb.train(list(nthread = 1), data, 3))
  })
  attempt <- function(code) try(utils::capture.output(suppressWarnings(code)), silent = TRUE)
  takes <- list(model = "model", object = c("model", "data"), dmat = "data", dmatrix = "data", data = "data")
  for (package in packages[cross]) {
    own <- made[[package]]
    other <- made[[setdiff(packages, package)]]
    for (use in mget(getNamespaceExports(package), asNamespace(package), mode = "function", inherits = TRUE)) {
      for (object in other[unlist(takes[names(formals(use))[1]])]) attempt(use(object))
    }
    attempt(stats::predict(own$model, other$data))
    train <- asNamespace(package)$xgb.train
    attempt(train(list(), other$data, 1))
    attempt(train(list(), own$data, 1, evals = list(other = other$data)))
    attempt(train(list(), own$data, 1, xgb_model = other$model))
  }
  list(notes = notes, results = lapply(made[sort(packages)], function(own) {
    list(
      length(own$model), stats::variable.names(own$model), dim(own$data[1:2, ]), dimnames(own$data),
      stats::predict(own$model, x), class(own$model[1:2]), utils::capture.output(own$data)
    )
  }))
}

test_that("both packages can be loaded, in either order, and given each other's objects", {
  skip_if_not_installed("callr")
  first <- callr::r(use_both, list(c("histboost", "xgboost"), cross = TRUE))
  expect_identical(callr::r(use_both, list(c("xgboost", "histboost"), cross = FALSE)), first)
  expect_identical(first$notes, character())
  expect_identical(first$results$histboost[1:4], first$results$xgboost[1:4])
})

test_that("we have a method of our own wherever XGBoost has one for a class that we inherit", {
  methods <- function(package) getNamespaceInfo(asNamespace(package), "S3methods")
  generics <- function(package, class) methods(package)[methods(package)[, 2] == class, 1]
  expect_identical(setdiff(generics("xgboost", "xgb.Booster"), generics("histboost", "histboost_booster")), character())
  expect_identical(setdiff(generics("xgboost", "xgb.DMatrix"), generics("histboost", "histboost_matrix")), character())
  expect_identical(intersect(methods("xgboost")[, 2], methods("histboost")[, 2]), character())
})
