# An environment inside the installed package, with the tests' helpers and those of this folder.
local({
  helpers <- new.env(parent = asNamespace("histboost"))
  files <- c(Sys.glob("tests/testthat/helper-*.R"), "tools/faults/stages.R", "tools/faults/strikes.R")
  for (file in files) sys.source(file, helpers)
  helpers
})
