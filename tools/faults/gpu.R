# On a GPU that nothing else is using: fills its memory in steps, works at each, and then forks.
library(histboost)
options(warn = 2) # falling back to the CPU is only a warning
set.seed(1)
x <- matrix(runif(2e6 * 20), ncol = 20)
data <- xgb.QuantileDMatrix(x, label = x[, 1] + x[, 2]^2)

work <- function(device) {
  model <- xgb.train(list(device = device, seed = 1), data, 3, evals = list(own = data), verbose = 0)
  list(predict(model, x), predict(model, x[1:5000, ], predcontrib = TRUE))
}
expected <- work("cpu")

outcome <- function(result) {
  tryCatch(if (identical(result, expected)) "right" else "wrong", histboost_error = function(fault) {
    if (grepl("GPU has run out of memory|was forked", conditionMessage(fault))) "refused" else conditionMessage(fault)
  })
}

# Takes tables of each size until no more fit, but for one, so that ever less is left.
held <- list()
outcomes <- c(empty = outcome(work("cuda")))
for (megabytes in c(4096, 1024, 256, 128, 64, 16, 4, 1)) {
  filler <- matrix(0, megabytes * 2^17)
  before <- length(held)
  stopifnot(outcome(repeat held <- c(held, list(to_gpu(filler)))) == "refused")
  if (length(held) > before) held[[length(held)]] <- NULL
  gc()
  outcomes[[paste(megabytes, "MB")]] <- outcome(work("cuda"))
}
held <- NULL
invisible(gc())
outcomes[["freed"]] <- outcome(work("cuda"))

in_fork <- function(device) parallel::mccollect(parallel::mcparallel(outcome(work(device))))[[1]]
outcomes <- c(outcomes, fork = in_fork("cuda"), fork_on_cpu = in_fork("cpu"), after_fork = outcome(work("cuda")))

print(outcomes)
stopifnot(
  outcomes %in% c("right", "refused"),
  outcomes[c("empty", "freed", "fork_on_cpu", "after_fork")] == "right", outcomes[c("1 MB", "fork")] == "refused"
)
cat(length(outcomes), "passed, 0 failed, 0 skipped\n")
