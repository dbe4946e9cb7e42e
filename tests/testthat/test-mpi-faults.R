test_that("a fault on any rank is an error on all, which names the rank and the cause, and leaves them usable", {
  skip_without_mpi()
  values <- values_on_ranks(3, run_rank_faults())
  for (i in seq_along(rank_faults)) expect_match(values[[1]]$messages[[i]], loosely(rank_faults[[i]]$words))
  expect_identical(values[2:3], values[c(1, 1)])
  thrice <- mtcars[rep(1:32, 3), ]
  expect_identical(values[[1]]$after, forest_of(fit(thrice[-1], thrice$mpg)))
})

test_that("a rank that ends between two sessions is found out, and the job fails", {
  skip_without_mpi()
  job <- launch_ranks(2, {
    with_mpi(small_run())
    if (launched_rank() == 1) quit()
    try(with_mpi(small_run()), silent = TRUE)
    with_mpi(small_run())
  })
  expect_gt(job$status, 0)
  expect_match(job$output, loosely("Rank 1: ending its R session"))
})

test_that("a rank that has failed ends the job if the others never come to hear of it", {
  skip_without_mpi()
  job <- launch_ranks(2, {
    options(histboost.mpi_patience = 0.1)
    with_mpi(on_rank(1, stop("The disk is full."), Sys.sleep(3000)))
  })
  expect_gt(job$status, 0)
  expect_match(job$output, "Rank 1 failed: The disk is full")
})

test_that("after a rank is killed, a job of another size resumes from the checkpoint and reaches the same model", {
  skip_without_mpi()
  path <- withr::local_tempfile(fileext = ".ubj")
  killed <- launch_ranks(3, run_resumable(!!path, killed_in = 4))
  expect_gt(killed$status, 0)
  expect_length(killed$values, 0)
  whole <- withr::with_preserve_seed(run_resumable(withr::local_tempfile(fileext = ".ubj")))
  expect_on_every_rank(values_on_ranks(2, run_resumable(!!path)), list(done = 3L, forest = whole$forest))
})
