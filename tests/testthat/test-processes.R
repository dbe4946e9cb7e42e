# Only a hang comes near this.
patience <- 120

test_that("a forked child can train and predict after its parent has used threads", {
  skip_on_os("windows")
  skip_if_not_installed("callr")
  # In an R of its own, since parallel and callr each take over the signal that says a child has ended.
  results <- callr::r(timeout = patience, function() {
    x <- matrix(sin(1:200000), ncol = 4)
    work <- function(...) predict(histboost::xgb.train(list(nthread = 2), histboost::xgb.DMatrix(x, x[, 1]), 3), x)
    c(list(work()), parallel::mclapply(1:2, work, mc.cores = 2))
  })
  expect_identical(results[2:3], results[c(1, 1)])
})

test_that("an interrupt ends training, keeps its rounds and leaves R usable", {
  skip_on_cran()
  skip_on_os("windows")
  skip_if_not_installed("callr")
  child <- callr::r_bg(function() {
    x <- matrix(sin(1:400000), ncol = 4)
    data <- histboost::xgb.QuantileDMatrix(x, label = cos(1:100000)^3)
    train <- function(nrounds, ...) histboost::xgb.train(list(max_depth = 10, nthread = 2), data, nrounds, ...)
    before <- predict(train(1), x)
    outcome <- tryCatch(
      train(1e9, evals = list(own = data), print_every_n = 1e9),
      interrupt = function(condition) "interrupted"
    )
    kept <- histboost::histboost_unfinished()
    is_kept <- identical(predict(kept, x, iterationrange = c(1, 1)), before)
    list(outcome = outcome, is_kept = is_kept, is_usable = identical(predict(train(1), x), before))
  })
  withr::defer(child$kill())

  # Any other output, or none, would not show that training is under way.
  deadline <- Sys.time() + patience
  has_scored <- function() any(grepl("own-rmse", child$read_output_lines()))
  while (child$is_alive() && Sys.time() < deadline && !has_scored()) child$poll_io(100)
  child$interrupt()
  child$wait(1000 * patience)
  expect_identical(child$get_result(), list(outcome = "interrupted", is_kept = TRUE, is_usable = TRUE))
})

test_that("a kill in the middle of a save leaves the earlier file whole", {
  skip_on_os("windows")
  path <- file.path(withr::local_tempdir(), "model.ubj")
  xgb.save(fit(iris[2:4], iris[[1]]), path)
  before <- tools::md5sum(path)
  script <- c(
    "model <- histboost::xgb.load(commandArgs(TRUE))",
    "histboost::xgb.attr(model, 'padding') <- strrep('x', 2e6)",
    "histboost::xgb.save(model, commandArgs(TRUE))"
  )
  # The system kills a process whose file outgrows the limit.
  status <- run_with_file_limit(script, path, "exec 2>/dev/null; ulimit -c 0")
  expect_gt(status, 0)
  expect_gt(file.size(Sys.glob(file.path(dirname(path), ".histboost*"))), 0)
  expect_identical(tools::md5sum(path), before)
})
