# Trains the installed package on the shipped flights, and fails unless the model beats the base rate.
library(histboost)

flights <- readRDS(system.file("extdata", "flights.rds", package = "histboost", mustWork = TRUE))
is_train <- seq_len(nrow(flights)) <= 0.8 * nrow(flights)
train <- flights[is_train, ]
test <- flights[!is_train, ]

seconds <- system.time({
  data <- xgb.QuantileDMatrix(train[-1], label = train$late)
  model <- xgb.train(list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.1), data, 200)
})[["elapsed"]]
risk <- predict(model, test[-1])

log_loss <- function(p) -mean(log(ifelse(test$late == 1, p, 1 - p)))
baseline <- log_loss(mean(train$late))
cat(sprintf("Trained 200 trees on %d flights in %.2f s.\n", nrow(train), seconds))
cat(sprintf("On %d held-out flights: log loss %.4f (the base rate scores %.4f), accuracy %.1f%%.\n",
            nrow(test), log_loss(risk), baseline, 100 * mean((risk > 0.5) == test$late)))
stopifnot(log_loss(risk) < baseline)
