skip_if_not_installed("arrow")
withr::local_seed(1)

# A Parquet file for each part, with several row groups in it.
dataset_of <- function(parts, env = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = env)
  for (i in seq_along(parts)) arrow::write_parquet(parts[[i]], file.path(folder, sprintf("%03d", i)), chunk_size = 16)
  arrow::open_dataset(folder)
}

test_that("Parquet files give the model of the whole table", {
  frame <- deceptive_frame()
  frame$day <- as.Date("2024-01-31") + round(frame$y)
  dataset <- dataset_of(list(frame[1:40, ], frame[0, ], frame[41:80, ]))
  expect_model_of_frame(batches_from_arrow(dataset, "y", batch_rows = 7), frame)
  expect_model_of_frame(batches_from_arrow(arrow::arrow_table(frame), "y", batch_rows = 7), frame)
})

test_that("rows come in the order of the files on every pass, in small batches", {
  frame <- data.frame(y = as.double(1:3000), a = 0)
  iterator <- batches_from_arrow(dataset_of(split(frame, sort(sample(30, 3000, TRUE, 30:1)))), "y", batch_rows = 10)
  iterator$f_next(iterator$env)
  for (pass in 1:2) {
    batches <- batches_of(iterator)
    expect_identical(labels_of(batches), frame$y)
    expect_lte(max(lengths(lapply(batches, `[[`, "label"))), 10)
  }
})

test_that("partition columns and 64-bit integers are read", {
  folder <- withr::local_tempdir()
  parts <- c(a = 1, b = 3e9)
  for (part in names(parts)) {
    dir.create(file.path(folder, paste0("site=", part)))
    table <- arrow::arrow_table(y = arrow::Array$create(parts[[part]])$cast(arrow::int64()))
    arrow::write_parquet(table, file.path(folder, paste0("site=", part), "rows.parquet"))
  }
  batches <- batches_of(batches_from_arrow(arrow::open_dataset(folder), "y"))
  expect_identical(column_of(batches, "site"), c("a", "b"))
  expect_identical(labels_of(batches), c(1, 3e9))
})

test_that("what cannot be read is refused", {
  expect_refusal(batches_from_arrow("folder", "y"), "open_dataset")
  iterator <- batches_from_arrow(dataset_of(list(iris)), "Species")
  expect_refusal(batches_of(iterator), "batch 1 of the dataset.*\"setosa\"")
})

test_that("a column of Arrow's null type is missing throughout", {
  frame <- data.frame(y = c(1, 2, 3), a = 1:3, none = NA)
  table <- arrow::arrow_table(y = frame$y, a = frame$a, none = arrow::Array$create(vctrs::unspecified(3)))
  expect_model_of_frame(batches_from_arrow(table, "y"), frame)
})
