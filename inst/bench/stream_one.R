# Streams a table of 100 columns into one kind of matrix and trains on it, in a process of its own. Prints one CSV
# line: seconds to make the matrix, seconds to train, the process's peak memory in MB, and the loss on a fresh batch.
# Usage: Rscript stream_one.R LIBRARY CONSTRUCTOR MILLIONS_OF_ROWS ROUNDS
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)
suppressMessages(library(given(1), character.only = TRUE))

# Each batch is a new matrix: the columns of one block, shuffled among those of the same shape, with labels of its own.
# That costs little enough to leave the timings to the library.
batch_rows <- 50000
set.seed(1)
block <- dense_features(batch_rows, 100)
make_batch <- function(number) {
  set.seed(number)
  x <- block[, as.vector(t(apply(matrix(1:100, nrow = 4), 1, sample)))]
  score <- sin(6 * x[, 1]) * (x[, 2] > 0.1) + x[, 3] * x[, 5] - 0.2 * x[, 4] + x[, 50] + x[, 97] * x[, 99]
  list(data = x, label = as.numeric(score + rlogis(batch_rows, scale = 0.5) > 0))
}
batches <- as.numeric(given(3)) * 1e6 / batch_rows
iterator <- xgb.DataIter(
  f_reset = function(env) env$done <- 0,
  f_next = function(env) if (env$done < batches) do.call(xgb.DataBatch, make_batch(env$done <- env$done + 1)),
  env = list2env(list(done = 0))
)

make_s <- seconds(data <- get(given(2))(iterator, nthread = 2))
params <- list(objective = "binary:logistic", max_depth = 6, nthread = 2)
train_s <- seconds(model <- xgb.train(params, data, as.integer(given(4)), verbose = 0))
fresh <- make_batch(0)
held_out <- loss(predict(model, fresh$data), fresh$label)
cat(sprintf("%.2f,%.2f,%.0f,%.5f\n", make_s, train_s, memory_mb("VmHWM"), held_out))
