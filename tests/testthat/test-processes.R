# Only a hang comes near this.
patience <- 120

test_that("a forked child can train and predict after its parent has used threads", {
  skip_on_os("windows")
  withr::local_seed(1)
  x <- matrix(runif(200000), ncol = 4)
  work <- function() predict(fit(x, x[, 1], nthread = 2), x)
  expected <- work()

  job <- parallel::mcparallel(work())
  result <- parallel::mccollect(job, wait = FALSE, timeout = patience)
  if (is.null(result)) tools::pskill(job$pid, tools::SIGKILL)
  expect_identical(unname(result), list(expected))
  skip_if(is.null(result), "mclapply() would hang too")
  expect_identical(parallel::mclapply(1:2, function(i) work(), mc.cores = 2), list(expected, expected))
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

  # The first round's score shows that training is under way.
  child$poll_io(1000 * patience)
  # On R 4.5 a single signal has been seen to go unanswered, for a cause not yet known, so it is repeated.
  for (attempt in 1:6) {
    if (!child$is_alive()) break
    child$interrupt()
    child$wait(1000 * patience / 6)
  }
  expect_identical(child$get_result(), list(outcome = "interrupted", is_kept = TRUE, is_usable = TRUE))
})
