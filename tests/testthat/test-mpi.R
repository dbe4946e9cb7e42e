test_that("outside mpirun there is one rank, and with_mpi() only evaluates its code", {
  expect_identical(with_mpi(c(mpi_rank(), mpi_size())), 0:1)
  expect_invisible(with_mpi(assigned <- 1))
  expect_identical(assigned, 1)
  expect_error(with_mpi(rlang::abort("No.", "own_error")), class = "own_error")
  expect_false(core_mpi()$is_running)
  expect_same_model(small_run(data = small_columns(2:11)), small_run())
  expect_refusal(small_share(data_split_mode = "diagonal"), "data_split_mode")
})

test_that("a build without MPI refuses to be one of several ranks", {
  skip_if(histboost_info()$mpi, "histboost was built with MPI")
  withr::local_envvar(OMPI_COMM_WORLD_SIZE = "4")
  expect_refusal(with_mpi(1), "one of 4 ranks, but histboost was built without MPI")
})

# One process's models, which no test draws on before it knows that there will be ranks.
delayedAssign("alone", withr::with_preserve_seed(c(run_shared_cases(), run_shared_scenes())))

test_that("three ranks grow one process's model, by rows and by columns, in every case", {
  skip_without_mpi()
  expect_on_every_rank(values_on_ranks(3, c(run_shared_cases(), run_shared_scenes())), alone)
  for (case in alone[names(rank_cases())]) {
    expect_identical(case$by_columns, case$by_rows)
    expect_gt(length(case$by_rows$forest$left), length(case$by_rows$forest$size))
  }
})

for (size in c(1, 2, 4)) {
  test_that(paste("so do", size, "ranks, with any number of threads"), {
    skip_without_mpi()
    cases <- c("logistic", "sampling", "loss_guided", "huge_labels", "vector_classes", "absolute", "ndcg")
    values <- values_on_ranks(size, c(
      run_shared_cases(!!cases, nthread = 1 + launched_rank()), run_shared_scenes("tall", nthread = 2)
    ))
    expect_on_every_rank(values, alone[c(cases, "tall")])
  })
}

test_that("ranks know their places, only rank 0 prints and saves, any may stop, and Rmpi can be there first", {
  skip_without_mpi()
  is_open_mpi <- any(grepl("Open(RTE| MPI)", system2("mpirun", "--version", stdout = TRUE))) # as Debian's Rmpi needs
  has_rmpi <- is_open_mpi && nzchar(system.file(package = "Rmpi"))
  folder <- withr::local_tempdir()
  values <- values_on_ranks(2, {
    if (!!has_rmpi) loadNamespace("Rmpi")
    count <- function() if (!!has_rmpi) Rmpi::mpi.allreduce(1L, type = 1, comm = 0) else 2L
    own <- with_mpi(list(
      place = with_mpi(c(mpi_rank(), mpi_size())), inside = count(),
      forked = parallel::mccollect(parallel::mcparallel(c(mpi_size(), small_run()$state$rounds)))[[1]],
      printed = utils::capture.output(model <- xgb.train(
        list(), small_share(), 9, list(all = small_share()), early_stopping_rounds = 5,
        callbacks = in_round(2, function(model) mpi_rank() == 1), save_period = 1,
        save_name = file.path(!!folder, paste0("from-", mpi_rank()))
      )),
      rounds = model$state$rounds
    ))
    own <- c(own, list(outside = c(mpi_rank(), mpi_size(), count()), local = small_run(seed = 1)$state$forest))
    if (!!has_rmpi) Rmpi::mpi.finalize()
    own
  })
  for (rank in 0:1) {
    own <- values[[rank + 1]]
    expected <- list(place = c(rank, 2L), inside = 2L, forked = c(1L, 3L), rounds = 2L, outside = 0:2)
    expect_identical(own[names(expected)], expected)
    expect_identical(own$local, forest_of(small_run(seed = 1)))
    expect_identical(sum(grepl("all-rmse", own$printed)), if (rank == 0) 2L else 0L)
  }
  expect_length(values[[2]]$printed, 0)
  expect_identical(dir(folder), "from-0")
})

test_that("ranks find one process's rare levels, scale of times and totals", {
  skip_without_mpi()
  fit_share <- quote({
    set.seed(1)
    x <- data.frame(a = runif(600), f = sprintf("f%d", rpois(600, 30)))
    time <- round(exp(2 * x$a + rnorm(600, 0, 0.7)))
    y <- cbind(time = time, status = x$a < 0.8)
    own <- ceiling(seq_len(600) / 600 * mpi_size()) == mpi_rank() + 1
    lapply(list(
      aft = histboost(x[own, ], structure(y[own, ], type = "right", class = "Surv"), nrounds = 3),
      costs = histboost(x[own, ], time[own], objective = "reg:tweedie", nrounds = 3, target_statistics = TRUE)
    ), function(model) mget(c("forest", "schema", "start"), model$state))
  })
  expect_on_every_rank(values_on_ranks(2, !!fit_share), withr::with_preserve_seed(eval(fit_share)))
})

test_that("ranks find one process's spread and cut points, beside an offset", {
  skip_without_mpi()
  fit_share <- quote({
    set.seed(1)
    rows <- data.frame(a = runif(600), years = runif(600, 1, 3))
    rows$count <- rnbinom(600, size = 2, mu = rows$years * exp(rows$a))
    rows$grade <- ordered(pmin(rows$count, 2))
    own <- rows[ceiling(seq_len(600) / 600 * mpi_size()) == mpi_rank() + 1, ]
    fit <- function(formula, objective) {
      model <- histboost(formula, own, objective, nrounds = 3, eval_set = own, verbosity = 0)
      mget(c("forest", "start", "intercept"), model$state)
    }
    list(
      counts = fit(count ~ a + offset(log(years)), "dist:negbin"),
      grades = fit(grade ~ a + offset(log(years)), "ordinal:logistic")
    )
  })
  expect_on_every_rank(values_on_ranks(2, !!fit_share), withr::with_preserve_seed(eval(fit_share)))
})
