# All that is made of a model as text, and all that is read back from text.
as_text <- function() {
  data <- data.frame(x = seq(0.25, 50, 0.25), y = rep(c(1.5, 2.25, 4.125, 8), each = 50))
  model <- histboost(y ~ I(x * 1.5) + cut(x, 3), data, nrounds = 2, objective = "reg:tweedie", eval_set = 1:9,
                     verbosity = 0)
  quantiles <- histboost(y ~ x, data, nrounds = 2, objective = "reg:quantileerror", quantile_alpha = c(0.25, 0.5))
  xgb.attr(model, "note") <- 0.5
  libsvm <- withr::local_tempfile(lines = c("0.5 0:1.25", "1.5 0:2.5"), fileext = ".libsvm")
  csv <- withr::local_tempfile(lines = c("x,y", "1.25,0.5", "2.5,1.5"), fileext = ".csv")
  json <- xgb.save.raw(model, "json")
  xgb.config(model) <- xgb.config(model)
  list(
    lapply(c("text", "json", "dot"), function(format) xgb.dump(model, with_stats = TRUE, dump_format = format)),
    xgb.config(model), xgb.attr(model, "note"), json, predict(xgb.load.raw(json), data), predict(quantiles, data),
    names(attr(model, "evaluation_log")), getinfo(xgb.DMatrix(libsvm, silent = TRUE), "label"),
    getinfo(xgb.QuantileDMatrix.from_iterator(batches_from_files(csv, "y")), "label")
  )
}

test_that("OutDec changes no dump, file, name or prediction", {
  found <- withr::with_options(list(OutDec = ","), list(as_text(), getOption("OutDec")))
  expect_identical(found, list(as_text(), ","))
})

test_that("nor does a locale with a decimal comma", {
  in_german <- function() {
    withr::defer(Sys.setlocale("LC_NUMERIC", "C"))
    skip_if(suppressWarnings(Sys.setlocale("LC_NUMERIC", "de_DE.UTF-8")) == "", "There is no German locale")
    list(as_text(), Sys.getlocale("LC_NUMERIC"))
  }
  found <- in_german()
  expect_identical(found, list(as_text(), "de_DE.UTF-8"))
})
