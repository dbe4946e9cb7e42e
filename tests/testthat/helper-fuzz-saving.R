# Whatever a reader accepts must come back the same when it is saved and read again. Saving may refuse, with an error of
# the `allowed` class, but what has been saved must load.
check_round_trip <- function(object, allowed) {
  path <- withr::local_tempfile()
  is_model <- inherits(object, "xgb.Booster")
  # Returns what is to be compared: a model's state, or a matrix's file, which is its state serialised.
  save <- function(x) {
    suppressWarnings(if (is_model) xgb.save(x, path) else xgb.DMatrix.save(x, path))
    if (is_model) as.list(x$state, sorted = TRUE) else readBin(path, "raw", file.size(path))
  }
  before <- tryCatch(save(object), error = function(fault) if (!inherits(fault, allowed)) stop(fault))
  if (is.null(before)) return(invisible())
  after <- save(suppressWarnings(if (is_model) xgb.load(path) else xgb.DMatrix(path, silent = TRUE)))
  if (!identical(before, after)) stop("It came back changed:\n", paste(waldo::compare(before, after), collapse = "\n"))
}
