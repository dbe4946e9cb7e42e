# Runs each stage of stages.R short of memory, or interrupts it, and checks that it then still
# gives its result and has left no file, descriptor or thread behind. It is for Linux.
# Usage: Rscript tools/faults/strike.R memory|interrupts [trials a stage = 10] [stages = all]
arguments <- commandArgs(TRUE)
fault <- match.arg(arguments[1], c("memory", "interrupts"))
trials <- if (length(arguments) > 1) as.integer(arguments[[2]]) else 10
stages <- if (length(arguments) > 2) arguments[-(1:2)]

# Otherwise glibc keeps freed memory, and serves a stage from that whatever the cap.
frugal_malloc <- c(MALLOC_MMAP_THRESHOLD_ = "65536", MALLOC_TRIM_THRESHOLD_ = "65536", MALLOC_ARENA_MAX = "1")

in_new_r <- function(code) {
  evaluate <- function(code) eval(code, source("tools/faults/helpers.R")$value)
  callr::r(evaluate, list(code), env = c(callr::rcmd_safe_env(), frugal_malloc), timeout = 3600, show = TRUE)
}

tour <- quote(function(folder) make_stages(70000, folder))
results <- in_new_r(switch(fault,
  memory = bquote(try_fault(starve, 2^seq(19, 25, length.out = .(trials)), .(tour), .(stages))),
  interrupts = bquote(try_fault(interrupt_after, seq(0.02, 0.2, length.out = .(trials)), .(tour), .(stages)))
))

outcomes <- table(substr(gsub("[0-9][0-9.]*", "N", results$outcome), 1, 110))
writeLines(sprintf("%5d %s", outcomes, names(outcomes)))
# R speaks of an unsupported conversion when it has no room to load one.
expected <- c(memory = "^finished$|allocate|memory|unsupported conversion", interrupts = "^interrupted$")[[fault]]
failed <- nzchar(results$harm) | !grepl(expected, results$outcome)
if (any(failed)) print(results[failed, ], row.names = FALSE)
cat(sprintf("%d passed, %d failed, 0 skipped\n", sum(!failed), sum(failed)))
quit(status = as.integer(any(failed)))
