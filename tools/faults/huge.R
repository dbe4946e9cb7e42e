# Trains and predicts on a matrix of more than 2^31 cells, which takes about 16 GB. Only the last column, all of which
# lies past that many, bears on the label.
library(histboost)
set.seed(1)
rows <- 2e7
x <- rep_len(sample.int(200L, 1000003, replace = TRUE), rows * 110)
dim(x) <- c(rows, 110)
x[, 110] <- sample.int(50L, rows, replace = TRUE)
y <- as.double(x[, 110] > 20)

model <- xgb.train(list(max_depth = 2, learning_rate = 1, reg_lambda = 0), xgb.QuantileDMatrix(x, label = y), 1)
stopifnot(length(x) - rows > 2^31, max(abs(predict(model, x) - y)) < 1e-4)
cat("1 passed, 0 failed, 0 skipped\n")
