# Real ranks on this machine. Starting them is slow, so each launch runs many cases.

skip_without_mpi <- function() {
  skip_on_cran()
  skip_if_not_installed("callr")
  skip_if(!histboost_info()$mpi, "histboost was built without MPI")
  skip_if(!nzchar(Sys.which("mpirun")), "There is no mpirun")
}

# Lets Open MPI run as root with more ranks than cores, and keeps it to shared memory and the loopback interface.
mpi_settings <- c(
  OMPI_ALLOW_RUN_AS_ROOT = "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = "1", OMPI_MCA_rmaps_base_oversubscribe = "1",
  PRTE_MCA_rmaps_default_mapping_policy = ":oversubscribe", OMPI_MCA_hwloc_base_binding_policy = "none",
  OMPI_MCA_mpi_yield_when_idle = "1", OMPI_MCA_pml = "ob1", OMPI_MCA_btl = "self,vader",
  OMPI_MCA_btl_vader_single_copy_mechanism = "none", OMPI_MCA_oob_tcp_if_include = "lo", OMPI_MCA_plm = "isolated",
  OMPI_MCA_odls_base_sigkill_timeout = "0", R_DEFAULT_PACKAGES = "datasets,stats"
)

# Evaluates `code` on each rank, beside the tests' helpers. Returns the job's exit `status`, its `output`, and the
# `values` of the ranks that got to the end.
launch_ranks <- function(size, code) {
  folder <- withr::local_tempdir()
  helpers <- normalizePath(test_path(paste0("helper-", c("tables", "batches", "mpi", "mpi-cases", "mpi-faults"), ".R")))
  script <- rlang::expr({
    env <- new.env(parent = asNamespace("histboost"))
    for (path in !!helpers) sys.source(path, env)
    value <- eval(quote(!!rlang::enexpr(code)), env)
    saveRDS(value, file.path(!!folder, paste0("rank-", env$launched_rank())))
  })
  writeLines(deparse(script), file.path(folder, "job.R"))
  job <- callr::run(
    "mpirun", c("-n", size, file.path(R.home("bin"), "Rscript"), "--vanilla", file.path(folder, "job.R")),
    env = c("current", mpi_settings, R_LIBS = paste(.libPaths(), collapse = ":")),
    error_on_status = FALSE, stderr_to_stdout = TRUE, cleanup_tree = TRUE, timeout = 600 # only a hang comes near this
  )
  list(status = job$status, output = job$stdout, values = lapply(dir(folder, "^rank-", full.names = TRUE), readRDS))
}

# Outside with_mpi() too.
launched_rank <- function() as.integer(Sys.getenv("OMPI_COMM_WORLD_RANK", Sys.getenv("PMI_RANK", "0")))

values_on_ranks <- function(size, code) {
  job <- rlang::inject(launch_ranks(size, !!rlang::enexpr(code)))
  if (!identical(job$status, 0L) || length(job$values) != size) stop("The job failed:\n", job$output, call. = FALSE)
  job$values
}

# Each rank's named list must be the `expected` one.
expect_on_every_rank <- function(values, expected) {
  for (rank in seq_along(values) - 1) {
    own <- values[[rank + 1]]
    expect_named(own, names(expected))
    for (name in names(own)) expect_identical(own[[name]], expected[[name]], label = paste(name, "on rank", rank))
  }
}
