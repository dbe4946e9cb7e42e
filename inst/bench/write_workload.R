# Writes a dense workload to a folder: x.bin and y.bin (doubles, by column) and settings.rds.
# Usage: Rscript write_workload.R WORKLOAD SCALE FOLDER
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)

folder <- given(3)
w <- make_workload(given(1), as.numeric(given(2)))
if (!is.matrix(w$x)) stop("The ", given(1), " workload is not a dense matrix.", call. = FALSE)
dir.create(folder, showWarnings = FALSE, recursive = TRUE)

# By column, since one writeBin() takes at most 2 GB.
connection <- file(file.path(folder, "x.bin"), "wb")
for (j in seq_len(ncol(w$x))) writeBin(w$x[, j], connection)
close(connection)
writeBin(w$y, file.path(folder, "y.bin"))
# Written last, so that it marks a complete folder.
saveRDS(list(dim = dim(w$x), params = w$params, nrounds = w$nrounds), file.path(folder, "settings.rds"))
