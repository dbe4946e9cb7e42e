#' Train across processes and machines
#'
#' Start a script with `mpirun` or `srun`, and wrap the work that its ranks are to share in `with_mpi()`. Inside it,
#' binning a matrix, training and scoring `evals` are collective: every rank must make the same calls in the same order,
#' each with its own share of the data. Every rank gets the same model. Everything else, such as [predict()], stays
#' local, as does everything outside `with_mpi()`.
#'
#' It can be entered any number of times. It starts MPI if need be and ends it with R, unless Rmpi has started it
#' first. Outside `mpirun` there is one rank, so the same script runs there too. See `vignette("mpi", "histboost")`.
#'
#' @section Splitting by rows:
#' Each rank has some rows, and all the columns. The model is, bit for bit, the one that a single process would train on
#' rank 0's rows, then rank 1's, and so on. Shares may be uneven or empty, in memory or on disk, with up to 2^31 - 1
#' rows in all. Factors may have other levels on each rank. An iterator gets one more pass, to count its rows. The rows
#' of a ranking query must be on one rank. A custom objective is given its own rank's rows, if there are any.
#'
#' The metrics that sort all rows (`auc` and `aucpr` without groups, `ams` and `cox-nloglik`) send them to rank 0.
#' Absolute and quantile error send each leaf's residuals to one rank, and at the start all the labels, unless
#' `base_score` is given.
#'
#' Refused are `survival:cox`, a `rank:` objective without groups, and custom metrics.
#' @section Splitting by columns:
#' Each rank has all the rows, with the same labels and weights, and some columns, in an [xgb.DMatrix()] with
#' `data_split_mode = "col"`. The model is the one for rank 0's columns, then rank 1's, and so on, and it needs them all
#' to predict. Constraints refer to them all too.
#'
#' Refused are `tree_method = "approx"`, `process_type = "update"`, and an `xgb_model` that was trained on other cuts.
#' @section Either way:
#' `device` and `nthread` may differ between ranks, and CPU and GPU ranks can mix. With `device = "cuda"`, a machine's
#' ranks take its GPUs in turn. Ranks that may run on the same processors divide them, unless `nthread` is given.
#' Without a `seed`, rank 0 draws it. Only rank 0 prints scores and writes checkpoints. A callback that asks to stop on
#' any rank stops them all.
#'
#' Refused are `gblinear`, `tree_method = "exact"`, the `refresh` updater and [xgb.cv()], and in [histboost()] a formula
#' or an `eval_set`. Without `nrounds`, `histboost()` fits 100 rounds and draws no folds.
#' @section Tuning:
#' Each rank gives [histboost_tune()] the whole table, and cross-validates a share of the settings. Nothing above is
#' then refused.
#' @section Faults:
#' If `code` fails on any rank, or the ranks disagree on columns or parameters, or make different calls, then
#' `with_mpi()` raises an error on all of them, which names the rank and the cause. A rank that has failed waits for
#' the others to reach their next collective step. If that takes more than `getOption("histboost.mpi_patience", 60)`
#' seconds, it prints its error and ends the job.
#'
#' @param code The work to share, which is evaluated where it is written.
#' @return `with_mpi()` returns the value of `code`. Inside it, `mpi_rank()` is this process's number, from 0, and
#'   `mpi_size()` is the number of ranks. Outside it they are 0 and 1.
#' @examples
#' # Run this with: mpirun -n 4 Rscript train.R
#' model <- with_mpi({
#'   is_mine <- ceiling(seq_len(nrow(mtcars)) / nrow(mtcars) * mpi_size()) == mpi_rank() + 1
#'   data <- xgb.QuantileDMatrix(mtcars[is_mine, -1], label = mtcars$mpg[is_mine])
#'   xgb.train(list(max_depth = 3), data, 5, evals = list(train = data))
#' })
#' head(predict(model, mtcars))
#' @export
with_mpi <- function(code) {
  if (!is.null(ranks$info) || !needs_mpi()) return(code)
  patience <- check_number(getOption("histboost.mpi_patience", 60), "histboost.mpi_patience", from = 0)
  on.exit(leave_ranks())
  tryCatch(
    {
      enter_ranks()
      code
    },
    error = function(fault) leave_ranks(conditionMessage(fault), patience, fault),
    interrupt = function(fault) leave_ranks("It was interrupted.", patience, fault)
  )
}

#' @rdname with_mpi
#' @export
mpi_rank <- function() own_rank_info()$rank

#' @rdname with_mpi
#' @export
mpi_size <- function() own_rank_info()$size

# Evaluates `code` as if there were no other ranks, though still on this one's share of the processors and GPUs.
on_this_rank <- function(code) {
  info <- ranks$info
  if (!is.null(info)) ranks$info[c("rank", "size")] <- single_rank[c("rank", "size")]
  on.exit(ranks$info <- info)
  code
}

# Of several ranks, only this one prints and writes checkpoints.
is_first_rank <- function() mpi_rank() == 0

# The `process` that joined MPI, if one has, its `session` in the core, and inside with_mpi() this rank's `info`.
ranks <- new.env(parent = emptyenv())

# `local_rank` is among the ranks of one machine, and `cpu_sharers` are those that may run on the same processors.
single_rank <- list(rank = 0L, size = 1L, local_rank = 0L, cpu_sharers = 1L)

# A forked child has a copy of the info, but is not a rank.
own_rank_info <- function() if (is.null(ranks$info) || ranks$process != Sys.getpid()) single_rank else ranks$info

# How many ranks a launcher says that it has started, or NA.
launched_ranks <- function() {
  counts <- strtoi(Sys.getenv(c("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")), 10L)
  counts[!is.na(counts)][1]
}

needs_mpi <- function() {
  if (!is.null(ranks$process)) return(ranks$process == Sys.getpid())
  mpi <- core_mpi()
  is_one_of_many <- isTRUE(launched_ranks() > 1)
  if (is_one_of_many && !mpi$is_built) {
    fail(
      "This is one of {launched_ranks()} ranks, but histboost was built without MPI.",
      i = "Install it again with {.code configure.args = \"--with-mpi\"}."
    )
  }
  is_one_of_many || mpi$is_running || mpi$is_built && nzchar(Sys.getenv("PMIX_RANK"))
}

enter_ranks <- function() {
  if (is.null(ranks$process)) reg.finalizer(ranks, function(ranks) end_mpi(), onexit = TRUE)
  ranks$process <- Sys.getpid()
  ranks$session <- ranks$session %||% from_core(core_mpi_open())
  place <- from_core(core_mpi_enter(ranks$session))
  ranks$info <- replace(single_rank, c("rank", "size"), place)
  if (mpi_size() == 1 && isTRUE(launched_ranks() > 1)) {
    fail(
      "{launched_ranks()} ranks were started, but MPI finds this one alone.",
      i = "Use the {.code mpirun} of the MPI that histboost was built with, or {.code srun --mpi=pmix}."
    )
  }
  own <- list(host = Sys.info()[["nodename"]], processors = allowed_processors())
  all <- gather("finding its neighbours", own)
  ranks$info$local_rank <- sum(vapply(all, `[[`, "", "host")[seq_len(mpi_rank())] == own$host)
  ranks$info$cpu_sharers <- sum(vapply(all, identical, NA, own))
}

allowed_processors <- function() {
  if (file.exists("/proc/self/status")) grep("^Cpus_allowed_list", readLines("/proc/self/status"), value = TRUE)
}

# Raises an error if any rank has had a fault. This one's is `failure`, the message of the condition `fault`.
leave_ranks <- function(failure = NULL, patience = Inf, fault = NULL) {
  rank <- mpi_rank()
  is_inside <- !is.null(ranks$info)
  ranks$info <- NULL
  if (!is_inside) return(if (!is.null(fault)) stop(fault))
  cause <- if (is.null(failure)) "" else if (nzchar(failure)) enc2utf8(cli::ansi_strip(failure)) else "(no message)"
  is_answered <- withCallingHandlers(core_mpi_leave(ranks$session, cause, patience), `histboost::Error` = \(report) {
    text <- `Encoding<-`(conditionMessage(report), "UTF-8")
    stop(errorCondition(text, cause = fault, class = "histboost_error", call = quote(with_mpi())))
  })
  if (is_answered) return(invisible())
  message("Rank ", rank, " failed: ", cause, "\nThe others did not answer in ", patience, " s, so the job is ended.")
  core_mpi_close(ranks$session, ends_job = TRUE)
}

end_mpi <- function() if (ranks$process == Sys.getpid() && !is.null(ranks$session)) core_mpi_close(ranks$session, FALSE)

# Every rank's `value`, as a list. The `activity` names the exchange, as base/communicator.h explains.
gather <- function(activity, value) {
  if (mpi_size() == 1) return(list(value))
  lapply(from_core(core_mpi_gather(ranks$session, activity, serialize(value, NULL, xdr = FALSE))), unserialize)
}

# Fails unless the ranks' lists, as gather() returns them, are alike in every field. `numbers` are the ranks'.
check_alike <- function(lists, subject = "", numbers = seq_along(lists) - 1) {
  for (i in which(!vapply(lists, identical, NA, lists[[1]]))) {
    for (name in union(names(lists[[1]]), names(lists[[i]]))) {
      values <- lapply(lists[c(1, i)], `[[`, name)
      if (identical(values[[1]], values[[2]])) next
      shown <- vapply(values, show_briefly, "")
      fail(
        "Rank {numbers[[i]]} and rank {numbers[[1]]} disagree on {.arg {name}}{subject}.",
        i = if (all(nzchar(shown))) "It is {shown[[2]]} on rank {numbers[[i]]}, and {shown[[1]]} on rank
                                     {numbers[[1]]}."
      )
    }
  }
}

show_briefly <- function(value) {
  if (is.null(value)) return("not given")
  is_short <- is.atomic(value) && !is.raw(value) && length(value) %in% 1:8
  if (is_short) paste(deparse(unname(value), control = NULL), collapse = "") else ""
}

# Stands for a large value in a comparison. This version of the format ignores how R holds a vector, and its first 14
# bytes say only which R wrote it.
digest <- function(value) if (!is.null(value)) charToRaw(core_checksum(serialize(value, NULL, version = 2)[-(1:14)]))
