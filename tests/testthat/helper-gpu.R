skip_without_gpu <- function() skip_if(length(histboost_info()$gpus) == 0, "There is no GPU")
