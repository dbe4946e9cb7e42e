# Calls that both XGBoost and histboost answer. `api` is either one's namespace.
control_cases <- function(api) {
  # Every fold has every value of every column, so cuts from all the rows are those from a fold's.
  set.seed(1)
  x <- matrix(sample(4, 1200, replace = TRUE) + 0, ncol = 3, dimnames = list(NULL, c("a", "b", "c")))
  y <- round(64 * (x[, 1] * (x[, 2] > 2) + stats::rnorm(400))) / 64
  make <- function(label, rows = 1:400) api$xgb.DMatrix(x[rows, ], label = label[rows], nthread = 1)
  params <- list(max_depth = 2, nthread = 1)
  logistic <- c(params, objective = "binary:logistic")
  squared <- function(margins, data) list(grad = margins - api$getinfo(data, "label"), hess = rep(1, length(margins)))
  mae <- function(margins, data) list(metric = "my-mae", value = mean(abs(margins - api$getinfo(data, "label"))))

  cv <- function(params, data, ...) {
    set.seed(2)
    result <- api$xgb.cv(params, data, 4, 3, prediction = TRUE, verbose = FALSE, ...)
    list(
      fields = names(result), folds = result$folds, log = as.list(result$evaluation_log), pred = result$cv_predict$pred
    )
  }
  train <- function(params, ...) {
    evals <- list(train = make(y, 1:200), test = make(y, 201:400))
    lines <- utils::capture.output(model <- api$xgb.train(params, evals$train, 5, evals, ...))
    list(
      lines = gsub("[0-9]\\.[0-9]{6}", "#", lines), log = as.list(attr(model, "evaluation_log")),
      params = names(attr(model, "params")), early_stop = attr(model, "early_stop")
    )
  }
  schedule <- api$xgb.cb.reset.parameters(list(eta = 5:1 / 10, max_depth = function(round, last) 1 + round %% 2))
  list(
    cv = list(
      plain = cv(params, make(y)),
      classes = cv(logistic, make(y > 1), metrics = list("auc", "logloss"), stratified = FALSE),
      custom = cv(params, make(y), objective = squared, custom_metric = mae),
      partial = cv(params, make(y), folds = list(1:150, 201:380))
    ),
    train = list(
      every_third = train(params, print_every_n = 3), patient = train(params, early_stopping_rounds = 9),
      scheduled = train(params, callbacks = list(schedule)), objective = train(c(params, objective = squared)),
      metric = train(c(params, eval_metric = mae))
    )
  )
}
