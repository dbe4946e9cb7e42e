#' What histboost can use on this machine
#'
#' @return A list, which prints as a short report:
#' * `cuda`: whether histboost was built for GPUs, with CUDA or with AMD's HIP.
#' * `mpi`: whether it was built with MPI, for [with_mpi()].
#' * `gpus`: the names of the GPUs that it can use, in the order of `device = "cuda:0"`, `"cuda:1"` and so on.
#' * `simd`: the vector instructions in use, `"AVX-512"`, `"AVX2"`, `"NEON"` or `"none"`.
#' * `threads`: the number of threads used when `nthread` is not given. It is the number of processors, unless a
#'   container's quota of them or the environment variable `OMP_NUM_THREADS` or `OMP_THREAD_LIMIT` is lower, or
#'   [xgb.set.config()] has set it. Trees on a small table are grown with fewer, where more would only slow them.
#' @examples
#' histboost_info()
#' @export
histboost_info <- function() {
  gpus <- if (is_forked_from_gpu_user()) list(cuda = TRUE, names = character()) else find_gpus()
  machine <- machine_for()
  info <- list(
    cuda = gpus$cuda, mpi = core_mpi()$is_built, gpus = gpus$names,
    simd = utils::tail(utils::head(core_simd_names(), machine$simd + 1), 1), threads = machine$threads
  )
  structure(info, class = "histboost_info")
}

#' @export
print.histboost_info <- function(x, ...) {
  writeLines(c(
    paste("histboost", utils::packageVersion("histboost")),
    paste("  CUDA build:         ", if (x$cuda) "yes" else "no"),
    paste("  MPI build:          ", if (x$mpi) "yes" else "no"),
    paste("  GPUs:               ", if (length(x$gpus) > 0) toString(x$gpus) else "none"),
    paste("  Vector instructions:", x$simd),
    paste("  Threads:            ", x$threads)
  ))
  invisible(x)
}

# How the core is to run one piece of work.
machine_for <- function(nthread = NULL, device = "cpu") {
  gpu_bytes <- getOption("histboost.gpu_bytes")
  list(
    threads = count_threads(nthread), simd = widest_simd(), device = find_device(device),
    gpu_bytes = if (is.null(gpu_bytes)) Inf else check_number(gpu_bytes, "histboost.gpu_bytes", from = 0),
    warn = function(message) caution("{message}")
  )
}

simd_levels <- c(none = 0L, AVX2 = 1L, NEON = 1L, `AVX-512` = 2L) # as `Simd` in the core

# The widest vector instructions that are allowed, counted from 0.
widest_simd <- function() {
  option <- getOption("histboost.simd", TRUE)
  if (isTRUE(option)) return(max(simd_levels))
  if (isFALSE(option)) return(0L)
  names <- names(simd_levels)
  if (!rlang::is_string(option, names)) {
    fail("The option {.code histboost.simd} must be TRUE, FALSE or {.or {.val {names}}}, not {describe(option)}.")
  }
  simd_levels[[option]]
}

count_threads <- function(nthread) {
  settings <- Sys.getenv(c("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "_R_CHECK_LIMIT_CORES_"), names = FALSE)
  # OMP_NUM_THREADS may list a number for each level of nesting, the outermost first.
  counts <- rep(NA_integer_, 2)
  if (any(nzchar(settings))) counts <- strtoi(trimws(c(sub(",.*", "", settings[[1]]), settings[[2]])), 10L)
  counts[counts < 1L] <- NA
  if (is.null(nthread) || nthread < 1) nthread <- global_config$nthread
  wanted <- if (nthread < 1) min(own_processors(), counts[[1]], na.rm = TRUE) else nthread
  is_checking <- nzchar(settings[[3]]) && tolower(settings[[3]]) != "false"
  as.integer(min(wanted, counts[[2]], if (is_checking) 2L, na.rm = TRUE))
}

own_processors <- function() max(1L, core_processors() %/% own_rank_info()$cpu_sharers)

# A GPU's ordinal, or -1 for the CPU.
find_device <- function(device) {
  if (device == "cpu") return(-1L)
  gpus <- find_gpus()
  if (length(gpus$names) == 0) {
    caution("There is no GPU for {.code device = \"{device}\"}, so the CPU is used.", i = "{gpus$why_none}.")
    return(-1L)
  }
  if (!grepl(":", device, fixed = TRUE)) return(own_rank_info()$local_rank %% length(gpus$names))
  ordinal <- as.integer(sub(".*:", "", device))
  if (ordinal >= length(gpus$names)) {
    fail("{.arg device} is {.val {device}}, but there {?is/are} only {length(gpus$names)} GPU{?s}, counted from 0.")
  }
  ordinal
}

# The `process` that started CUDA, which even counting the GPUs does. A child that is forked after that cannot use it.
gpu_user <- new.env(parent = emptyenv())

is_forked_from_gpu_user <- function() !is.null(gpu_user$process) && gpu_user$process != Sys.getpid()

refuse_forked_gpu <- function() {
  if (!is_forked_from_gpu_user()) return(invisible())
  fail(
    "A GPU cannot be used in a process that was forked from one that had used it.",
    i = "Start workers afresh, as {.fn parallel::makeCluster} and {.pkg mirai} do, or set {.code device = \"cpu\"}."
  )
}

find_gpus <- function() {
  refuse_forked_gpu()
  gpus <- core_gpus()
  if (length(gpus$names) > 0) gpu_user$process <- Sys.getpid()
  gpus
}

#' Settings for the whole of this R process
#'
#' @param ... Settings by name:
#' * `verbosity`: from 0 to 3. At 0, histboost gives no warnings and shows no progress bars. The default is 1.
#' * `nthread`: the number of threads wherever a call or a model does not give one. The default, 0, leaves it to the
#'   machine: see [histboost_info()].
#' * `use_rmm`, `use_cuda_async_pool`: they tune XGBoost's internals, and have no effect here.
#' @return `xgb.get.config()` gives a list of all the settings, and `xgb.set.config()` gives `TRUE`.
#' @examples
#' before <- xgb.get.config()
#' xgb.set.config(nthread = 1)
#' histboost_info()$threads
#' do.call(xgb.set.config, before)
#' @aliases xgbConfig
#' @export
xgb.set.config <- function(...) {
  given <- list(...)
  if (!rlang::is_named2(given)) fail("Every setting must have a name.")
  unknown <- setdiff(names(given), names(global_config))
  if (length(unknown) > 0) fail("Unknown global parameter{?s}: {.arg {unknown}}.")
  check <- function(value, name) {
    if (is.logical(global_config[[name]])) return(check_flag(value, name))
    as.integer(check_parameter(value %||% NA, name))
  }
  list2env(Map(check, given, names(given)), global_config)
  TRUE
}

#' @rdname xgb.set.config
#' @export
xgb.get.config <- function() as.list(global_config, sorted = TRUE)

global_config <- list2env(
  list(nthread = 0L, use_cuda_async_pool = FALSE, use_rmm = FALSE, verbosity = 1L),
  parent = emptyenv()
)
