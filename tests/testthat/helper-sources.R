# Short ways to make files and to read iterators.

# A file of exactly these lines, which lasts as long as the calling test.
file_of <- function(..., name = "table.csv", eol = "\n", env = parent.frame()) {
  path <- file.path(withr::local_tempdir(.local_envir = env), name)
  writeBin(charToRaw(paste0(c(...), eol, collapse = "")), path)
  path
}

# The batches of one pass.
batches_of <- function(iterator) {
  iterator$f_reset(iterator$env)
  batches <- list()
  while (!is.null(batch <- iterator$f_next(iterator$env))) batches <- c(batches, list(batch))
  batches
}

column_of <- function(batches, name) do.call(c, lapply(batches, function(batch) batch$data[[name]]))

labels_of <- function(batches) unlist(lapply(batches, `[[`, "label"))

# Its first 40 rows hold only whole numbers, gaps, or text that looks like numbers, unlike its last 40.
deceptive_frame <- function() {
  halves <- function(first, last) c(sample(first, 40, replace = TRUE), sample(last, 40, replace = TRUE))
  frame <- data.frame(
    real = halves(1:5, 1:9 / 4), late = halves(c(NA, NA), 1:9 / 2), code = halves(c("007", "12"), c("007", "7", "A1")),
    word = halves(c(NA, NA), c("yes", "no", NA)), big = halves(1:3, 3e9 + 1:3)
  )
  frame$y <- round(frame$real + (frame$code == "007") + frame$word %in% "yes" + frame$big %% 2 + rnorm(80), 3)
  frame
}

expect_model_of_frame <- function(iterator, frame) {
  expected <- fit(frame[names(frame) != "y"], frame$y)
  model <- fit_matrix(xgb.QuantileDMatrix.from_iterator(iterator))
  expect_identical(predict(model, frame), predict(expected, frame))
}
