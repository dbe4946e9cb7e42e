cases <- c("logistic", "sampling", "loss_guided", "huge_labels", "vector_classes", "dart", "absolute", "fine_bins")
scenes <- c("tall", "sparse", "pages", "continued")

# For ranks 0 and 1. The last has no room to spare, so that every page but the first comes and goes.
pairs <- list(
  "sharing a GPU" = list(devices = c("cuda", "cuda:0")), "of which one has a GPU" = list(devices = c("cpu", "cuda")),
  "of which one pages to a GPU" = list(devices = c("cuda", "cpu"), gpu_bytes = 0)
)

delayedAssign("alone", withr::with_preserve_seed(c(run_shared_cases(cases), run_shared_scenes(scenes))))

for (name in names(pairs)) {
  test_that(paste("two ranks", name, "grow the model of one process on the CPU"), {
    skip_without_gpu()
    skip_without_mpi()
    values <- values_on_ranks(2, {
      options(histboost.gpu_bytes = !!pairs[[name]]$gpu_bytes)
      device <- (!!pairs[[name]]$devices)[[launched_rank() + 1]]
      c(run_shared_cases(!!cases, device = device), run_shared_scenes(!!scenes, device = device))
    })
    expect_on_every_rank(values, alone)
  })
}
