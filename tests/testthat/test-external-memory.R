x <- withr::with_seed(1, mixed_frame(3000))
y <- withr::with_seed(2, target_for(x))
batches <- function() iterate(lapply(list(1:1000, 1001:3000), function(rows) list(data = x[rows, ], label = y[rows])))
makers <- list(xgb.ExtMemQuantileDMatrix, xgb.ExtMemDMatrix)
files_in <- function(folder) list.files(folder, recursive = TRUE, full.names = TRUE)
learn <- function(data, ...) learn_from(data, list(seed = 1), ...)

test_that("raw pages are binned again for another max_bin, and binned ones say why they cannot be", {
  raw <- xgb.ExtMemDMatrix(batches())
  whole <- xgb.DMatrix(x, label = y)
  for (max_bin in c(16, 300, 16)) expect_identical(learn(raw, max_bin = max_bin), learn(whole, max_bin = max_bin))
  binned <- xgb.ExtMemQuantileDMatrix(batches(), max_bin = 16)
  expect_refusal(learn(binned, max_bin = 32), "max_bin.*xgb.ExtMemDMatrix")
  expect_refusal(learn(binned, tree_method = "approx"), "approx.*xgb.ExtMemDMatrix")
})

test_that("a cache is private, and goes with its matrix", {
  for (make in makers) {
    folder <- withr::local_tempdir()
    data <- make(batches(), file.path(folder, "my cache"))
    learn(data, other = make(batches(), folder))
    gc()
    expect_match(list.files(folder), "^my cache-", all = TRUE)
    expect_identical(unique(as.character(file.mode(files_in(folder)))), "600")
    expect_identical(as.character(file.mode(list.dirs(folder)[[2]])), "700")
    rm(data)
    gc()
    expect_length(list.files(folder), 0)
  }
})

test_that("a forked child trains from a cache, and leaves it when it drops the matrix", {
  skip_on_os("windows")
  for (make in makers) {
    held <- rlang::env(data = make(batches()))
    in_child <- parallel::mccollect(parallel::mcparallel({
      learnt <- learn(held$data)
      rm("data", envir = held)
      gc()
      learnt
    }))[[1]]
    expect_identical(in_child, learn(held$data))
  }
})

test_that("a restored matrix works while the original lives, and then says why not", {
  for (make in makers) {
    data <- make(batches())
    saved <- serialize(data, NULL)
    expected <- learn(data)
    expect_identical(learn(unserialize(saved)), expected)
    gc()
    expect_identical(learn(data), expected)
    rm(data)
    gc()
    expect_refusal(learn(unserialize(saved)), "cache.*is gone")
  }
})

test_that("a damaged or deleted page is an error that names the file", {
  rewrite <- function(change) function(path) writeBin(change(readBin(path, "raw", file.size(path))), path)
  damages <- list(
    rewrite(function(bytes) replace(bytes, 999, xor(bytes[[999]], as.raw(1)))), rewrite(function(bytes) bytes[1:999]),
    rewrite(function(bytes) raw()), unlink
  )
  for (make in makers) {
    for (damage in damages) {
      folder <- withr::local_tempdir()
      data <- make(batches(), folder)
      damage(files_in(folder)[[1]])
      expect_refusal(learn(data), "cache\\s+file")
    }
  }
})

test_that("a page that is cut short during training is an error, not a crash", {
  data <- xgb.ExtMemQuantileDMatrix(batches())
  run <- start_run(resolve_params(list()), data, list())
  withr::defer(end_run(run))
  boost_round(run)
  writeBin(raw(), data$state$binned$path)
  expect_refusal(boost_round(run), "changed\\s+while\\s+in\\s+use")
})

test_that("a disk with no room is an error, and leaves no files", {
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  script <- c(
    "library(histboost)",
    "batch <- function(env) if ((env$done <- env$done + 1) < 3) xgb.DataBatch(matrix(seq_len(1e6), ncol = 10))",
    "batches <- xgb.DataIter(f_next = batch, f_reset = function(env) env$done <- 0)",
    "report <- function(fault) cat(conditionMessage(fault), length(dir(commandArgs(TRUE))), 'left\\n')",
    "tryCatch(xgb.ExtMemDMatrix(batches, commandArgs(TRUE)), histboost_error = report)",
    "tryCatch(xgb.ExtMemQuantileDMatrix(batches, commandArgs(TRUE)), histboost_error = report)"
  )
  # A limit on the size of files fails a write just as a full disk does.
  said <- paste(run_with_file_limit(script, folder, "trap '' XFSZ", intern = TRUE), collapse = " ")
  expect_match(said, "(Could not write the cache file.*0 left.*){2}")
})

test_that("a cache_prefix that cannot be used is refused", {
  expect_refusal(xgb.ExtMemDMatrix(batches(), file.path(tempfile(), "x")), "does not\\s+exist")
  expect_refusal(xgb.ExtMemQuantileDMatrix(batches(), 1), "cache_prefix")
})

test_that("tiles too many to map at once give the model of those in memory", {
  withr::local_seed(3)
  # 140 MB of bins, from one batch that is given again and again with new labels.
  wide <- matrix(sample.int(200L, 20000 * 500, replace = TRUE), ncol = 500)
  parts <- lapply(1:14, function(i) list(data = wide, label = wide[, i] + rnorm(20000)))
  on_disk <- xgb.ExtMemQuantileDMatrix(iterate(parts))
  in_memory <- xgb.QuantileDMatrix.from_iterator(iterate(parts))
  expect_identical(learn(on_disk, max_depth = 4), learn(in_memory, max_depth = 4))
})

test_that("a restored matrix outlives the original's old bins", {
  data <- xgb.ExtMemDMatrix(batches())
  expected <- learn(data)
  copy <- unserialize(serialize(data, NULL))
  learn(data, max_bin = 16)
  gc()
  expect_identical(learn(copy), expected)
})
