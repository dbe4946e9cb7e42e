# `tools/emulate-gpu --quick` leaves out the tests that are slow to emulate.
skip_without_gpu <- function(is_slow = FALSE) {
  skip_if(length(histboost_info()$gpus) == 0, "There is no GPU")
  skip_if(is_slow && nzchar(Sys.getenv("HISTBOOST_QUICK_GPU")), "It is slow on an emulated GPU")
}

is_emulated_gpu <- function() identical(histboost_info()$gpus, "Emulated GPU")
