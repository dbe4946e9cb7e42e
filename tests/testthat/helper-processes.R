# Runs lines of R in a process whose files cannot pass 500 blocks, after a shell's `setup`. The dots are for system().
run_with_file_limit <- function(lines, argument, setup, ...) {
  script <- withr::local_tempfile(lines = lines)
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"))
  rscript <- shQuote(c(file.path(R.home("bin"), "Rscript"), script, argument))
  system(paste(c(setup, "; ulimit -f 500;", rscript), collapse = " "), ...)
}
