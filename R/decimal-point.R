# Numbers in dumps, files and formulas have a decimal point, whatever `OutDec` and LC_NUMERIC say. This sets both until
# the calling function returns.
local_decimal_point <- function(frame = parent.frame()) {
  if (!identical(getOption("OutDec"), ".")) rlang::local_options(OutDec = ".", .frame = frame)
  locale <- Sys.getlocale("LC_NUMERIC")
  if (locale == "C") return(invisible())
  restore <- function() suppressWarnings(Sys.setlocale("LC_NUMERIC", locale)) # R warns of any other than "C"
  do.call(on.exit, list(as.call(list(restore)), add = TRUE), envir = frame)
  Sys.setlocale("LC_NUMERIC", "C")
  invisible()
}
