# Runs the stages of stages.R with R collecting garbage at every allocation that the glue makes,
# which shows an object that it has left unprotected.
# Usage: Rscript tools/faults/torture.R [stages = all]
namespace <- asNamespace("histboost")
helpers <- source("tools/faults/helpers.R")$value
stages <- helpers$make_stages(40, tempdir())
if (length(histboost::histboost_info()$gpus) > 0) {
  stages$gpu_table <- function() namespace$host_table(histboost::to_gpu(iris)$table)
}
if (length(commandArgs(TRUE)) > 0) stages <- stages[commandArgs(TRUE)]
expected <- lapply(stages, function(stage) stage())

with_torture <- function(is_on, code) {
  was_on <- gctorture(is_on)
  on.exit(gctorture(was_on))
  code
}

# R code that the glue calls back is spared, since it would take hours.
spared <- function(x) {
  if (is.function(x)) return(function(...) with_torture(FALSE, x(...)))
  if (rlang::is_bare_list(x)) rapply(x, spared, "function", how = "replace") else x
}

routines <- ls(namespace, pattern = "^core_")
routines <- Filter(function(name) ".Call" %in% all.names(body(namespace[[name]])), routines)
calls <- list2env(rlang::rep_named(routines, list(0)))
torture <- function(name) {
  routine <- namespace[[name]]
  utils::assignInNamespace(name, ns = namespace, function(...) {
    arguments <- lapply(list(...), spared)
    calls[[name]] <- calls[[name]] + 1
    with_torture(TRUE, do.call(routine, arguments, quote = TRUE))
  })
}
invisible(compiler::enableJIT(0))
for (name in routines) torture(name)

is_sound <- function(name) {
  cat(name, "") # first, in case of a crash
  is_same <- identical(stages[[name]](), expected[[name]])
  cat(if (is_same) "ok\n" else "FAULT: the result differs\n")
  is_same
}
sound <- vapply(names(stages), is_sound, NA)
counts <- unlist(as.list(calls))
cat(sum(counts), "calls of", sum(counts > 0), "routines. Not reached:", names(which(counts == 0)), "\n")
cat(sprintf("%d passed, %d failed, 0 skipped\n", sum(sound), sum(!sound)))
quit(status = as.integer(!all(sound)))
