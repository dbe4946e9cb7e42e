# Ways to make the stages of stages.R fail, on Linux. They may bring R down, so give them their own.

# stages_in(folder) makes them. Returns a row for each trial: its `stage`, its `dose`, the `outcome`
# of strike(stage, dose), and any `harm` done.
try_fault <- function(strike, doses, stages_in, chosen = NULL) {
  folder <- withr::local_tempdir()
  stages <- stages_in(folder)
  try_stage <- function(name) {
    message(name) # in case of a crash
    expected <- stages[[name]]()
    before <- held_resources(folder)
    outcomes <- vapply(doses, strike, "", stage = stages[[name]])
    is_harmed <- c(result = !identical(stages[[name]](), expected), !mapply(identical, held_resources(folder), before))
    data.frame(stage = name, dose = doses, outcome = outcomes, harm = toString(names(which(is_harmed))))
  }
  do.call(rbind, lapply(chosen %||% names(stages), try_stage))
}

held_resources <- function(folder) {
  for (pass in 1:2) gc() # what one pass finalises may hold more
  list(
    files = list.files(folder, all.files = TRUE, recursive = TRUE, include.dirs = TRUE),
    descriptors = length(dir("/proc/self/fd")), threads = length(dir("/proc/self/task"))
  )
}

# Evaluates `code` with only so many more `bytes` of address space to be had.
with_memory_cap <- function(bytes, code) {
  limit <- function(to) sprintf("prlimit --pid %d --as=%s:", Sys.getpid(), to)
  # It starts now and waits for its input to end, since there may be no room to start it later.
  lifter <- pipe(paste("cat;", limit("unlimited")), "w")
  on.exit(close(lifter))
  in_use <- 1024 * as.double(gsub("\\D", "", grep("^VmSize", readLines("/proc/self/status"), value = TRUE)))
  system(limit(sprintf("%.0f", in_use + bytes)))
  code
}

# R's regular expressions crash where a small allocation fails. So the heap is left with holes, which serve only those.
# The stack cannot grow under the cap either, so it is grown beforehand.
starve <- function(stage, bytes) {
  descend <- function() descend()
  try(descend(), silent = TRUE)
  walls <- lapply(1:1500, function(i) raw(16000))[c(FALSE, FALSE, TRUE)]
  on.exit(rm(walls))
  gc()
  outcome <- with_memory_cap(bytes, tryCatch(suppressWarnings(stage()), error = identity))
  if (inherits(outcome, "error")) gsub("\\s+", " ", toString(conditionMessage(outcome))) else "finished"
}

interrupt_after <- function(stage, seconds) {
  tryCatch(interrupt = function(condition) "interrupted", error = conditionMessage, {
    system(sprintf("(sleep %f; kill -INT %d)", seconds, Sys.getpid()), wait = FALSE)
    started <- proc.time()[["user.self"]]
    while (proc.time()[["user.self"]] < started + seconds + 3) stage()
    "not interrupted"
  })
}
