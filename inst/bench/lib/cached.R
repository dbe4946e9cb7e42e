# A dense workload from a folder of its own in `cache`, which write_workload.R fills the first time.
cached_workload <- function(cache, workload, scale, here) {
  folder <- file.path(cache, paste0(workload, "-", scale))
  settings_file <- file.path(folder, "settings.rds")
  if (!file.exists(settings_file)) run_r(file.path(here, "write_workload.R"), workload, scale, folder)
  settings <- readRDS(settings_file)
  x <- readBin(file.path(folder, "x.bin"), "double", prod(settings$dim))
  dim(x) <- settings$dim
  c(settings, list(x = x, y = readBin(file.path(folder, "y.bin"), "double", nrow(x)), folder = folder))
}
