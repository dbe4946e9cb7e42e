# For the tests of dumps, tables and plots.

# Made by tools/record/inspection.R.
inspection_record <- function() readRDS(test_path("fixtures", "inspection.rds"))

# Evaluates `check(model, case, data)` as a test, for each recorded case that has the field: once with a model
# trained here, and once with the one that XGBoost saved.
for_recorded <- function(title, field, check) {
  record <- inspection_record()
  for (name in names(record$cases)) {
    case <- record$cases[[name]]
    if (is.null(case[[field]])) next
    data <- record$tables[[case$table]]
    test_that(paste0(title, ": ", name), {
      check(xgb.train(case$params, xgb.DMatrix(data, label = record$labels[[case$label]]), 2), case, data)
    })
    test_that(paste0(title, ": ", name, ", from a file"), {
      check(xgb.load.raw(case$file), case, data)
    })
  }
}

expect_table <- function(table, columns) {
  expect_s3_class(table, "data.table")
  expect_identical(lapply(table, class), lapply(columns, class))
  expect_equal(as.list(as.data.frame(table)), columns, tolerance = 1e-4)
}

awkward_names <- c('say "a"', "b[1]<2", "c:\\n\\", "d\u00e9j\u00e0 \u4e2d", "it's @@1 &amp; {x} %s", "two\nlines\t")

# A model that splits on each of those names.
awkward_model <- function() {
  x <- as.matrix(expand.grid(rep(list(0:1), length(awkward_names))))
  colnames(x) <- awkward_names
  memorise(xgb.DMatrix(x, label = drop(x %*% 2^(6:1))))
}

# What evaluating `plot` asks of a device: for each call of the display list, its `name` and its `arguments`.
drawn <- function(plot, ...) {
  withr::local_pdf(NULL, ...)
  grDevices::dev.control("enable")
  force(plot)
  lapply(grDevices::recordPlot()[[1]], function(call) list(name = call[[2]][[1]]$name, arguments = call[[2]][-1]))
}

# One argument of each of those calls to a routine, such as "C_rect".
drawn_by <- function(calls, name, argument) {
  lapply(Filter(function(call) identical(call$name, name), calls), function(call) call$arguments[[argument]])
}
