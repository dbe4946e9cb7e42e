frame_of <- function(column) new_frame(list(a = column), NROW(column))

model_of <- function(column) memorise(xgb.DMatrix(frame_of(column), label = seq_along(unclass(column))))

expect_rows <- function(model, column, rows) {
  for (again in 1:2) expect_equal(predict(model, frame_of(column)), rows, ignore_attr = TRUE)
}

test_that("classes that only arrange or print numbers are read as those", {
  counts <- table(rep(letters[1:3], 1:3))
  columns <- list(counts, stats::xtabs(~ rep(1:3, 1:3)), utils::as.roman(1:3), as.hexmode(1:3), noquote(1:3),
                  structure(1:3, class = "score"))
  for (column in columns) {
    expect_rows(model_of(column), 1:3, 1:3)
    expect_rows(model_of(1:3), column, 1:3)
  }
  expect_rows(model_of(structure(c("b", "a"), class = "noquote")), c("a", "b"), 2:1)
})

test_that("a time of day is a time difference, and an IDate a date", {
  expect_rows(model_of(data.table::as.ITime(c("01:00", "02:00", "03:00"))), as.difftime(3:1, units = "hours"), 3:1)
  days <- as.Date("2024-01-31") + 1:3
  expect_rows(model_of(data.table::as.IDate(days)), days, 1:3)
})

test_that("a class whose numbers may mean something else is refused", {
  registerS3method("as.double", "histboost_cents", function(x, ...) unclass(x) / 100)
  for (column in list(structure(1:3, origin = 1900, class = "days"), structure(1:3, class = "histboost_cents"))) {
    expect_refusal(model_of(column), "`a` is of class")
  }
  celsius <- model_of(structure(1:3, class = "celsius"))
  expect_refusal(predict(celsius, frame_of(structure(1:3, class = "kelvin"))), "kelvin.*celsius")
  expect_identical(xgb.load.raw(xgb.save.raw(celsius))$state$schema, celsius$state$schema)
})

test_that("units are converted to those of training, or else named", {
  skip_if_not_installed("units")
  measure <- function(values, unit) units::set_units(values, unit, mode = "standard")
  metres <- measure(c(500, 2000, 9000), "m")
  model <- model_of(metres)
  expect_rows(model, metres, 1:3)
  expect_rows(model, measure(c(9, 2, 0.5), "km"), 3:1)
  expect_rows(model_of(measure(c(1, 10, 100), "m/s")), measure(c(360, 36, 3.6), "km/h"), 3:1)
  expect_refusal(predict(model, frame_of(measure(1, "kg"))), "`a`.* in kg.* in m")
  expect_refusal(predict(model, xgb.QuantileDMatrix(frame_of(measure(1:3, "km")))), "`a`.* in km.* in m")
  for (again in 1:2) expect_caution(predict(model, frame_of(1)), "`a`.*no unit.* in m")

  batches <- list(list(data = frame_of(metres[1:2]), label = 1:2), list(data = frame_of(measure(9, "km")), label = 3))
  for (make in list(xgb.QuantileDMatrix.from_iterator, xgb.ExtMemDMatrix)) {
    expect_rows(memorise(make(iterate(batches))), metres, 1:3)
  }
})
