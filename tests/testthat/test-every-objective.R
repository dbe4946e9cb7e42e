# What must hold for every objective, with every metric that suits it.
set.seed(1)
rows <- 240
x <- data.frame(a = sample(1:4, rows, replace = TRUE), b = sample(1:3, rows, replace = TRUE), c = rep(0:1, rows / 2))
y <- round(4 * (sin(x$a) + x$b * x$c / 2 + rnorm(rows, sd = 0.5))) / 4
size <- exp(y / 2)
qid <- rep(1:20, each = 12)

case <- function(info, objective, ...) list(info = info, params = list(objective = objective, ...))
clicks <- list(label = y > 0.5, qid = qid)
click_metrics <- c("ndcg", "map@3", "pre@2", "auc", "aucpr")
bounds <- list(label_lower_bound = size * c(1, 0, 0.5), label_upper_bound = size * c(1, 2, 3, Inf))
cases <- list(
  case(list(label = y), "reg:squarederror", eval_metric = c("rmse", "mape")),
  case(list(label = size), "reg:squaredlogerror"),
  case(list(label = y), "reg:pseudohubererror"),
  case(list(label = cbind(y, size)), "reg:absoluteerror"),
  case(list(label = y), "reg:quantileerror", quantile_alpha = c(0.2, 0.7)),
  case(list(label = y), "reg:expectileerror", expectile_alpha = c(0.2, 0.7)),
  case(list(label = size), "reg:gamma"),
  case(list(label = size), "reg:tweedie"),
  case(list(label = round(size)), "count:poisson"),
  case(list(label = y), "dist:normal", min_spread_gain = 0, eval_metric = c("dist-nloglik", "rmse")),
  case(list(label = size), "dist:gamma", min_spread_gain = 0),
  case(list(label = round(size^2)), "dist:negbin", min_spread_gain = 0),
  case(list(label = (y > 0) + 2 * (y > 1)), "ordinal:logistic", num_class = 4, eval_metric = c("mlogloss", "rps")),
  case(list(label = y > 0), "binary:logistic", eval_metric = c("logloss", "auc", "aucpr", "ams@0", "ams@0.3")),
  case(list(label = y > 0), "binary:hinge"),
  case(list(label = (y > 0) + (y > 1)), "multi:softprob", num_class = 3, eval_metric = c("mlogloss", "auc")),
  case(clicks, "rank:ndcg", lambdarank_unbiased = TRUE, eval_metric = click_metrics),
  case(clicks, "rank:map", lambdarank_num_pair_per_sample = 3),
  case(clicks, "rank:pairwise", lambdarank_pair_method = "mean", lambdarank_unbiased = TRUE),
  case(list(label = size * c(1, 1, -1)), "survival:cox"),
  case(bounds, "survival:aft", eval_metric = c("aft-nloglik", "interval-regression-accuracy"))
)

train <- function(case, nrounds, kept = seq_len(rows), weight = NULL, ...) {
  data <- do.call(xgb.DMatrix, c(list(x[kept, ], weight = weight), lapply(case$info, take_rows, kept)))
  params <- c(case$params, min_child_weight = 0, max_depth = 3, seed = 1)
  xgb.train(params, data, nrounds, evals = list(own = data), verbose = 0, ...)
}

learnt <- function(model) {
  c(as.list(model$state)[c("start", "forest", "position_bias")], as.list(attr(model, "evaluation_log")))
}

for (case in cases) {
  test_that(paste("rows of weight zero might as well be absent:", case$params$objective), {
    is_kept <- !qid %in% c(1, 7) & seq_len(rows) %% 5 != 0
    expect_identical(learnt(train(case, 3, weight = as.double(is_kept))), learnt(train(case, 3, which(is_kept))))
    weight <- is_kept * (1 + qid %% 3 / 2)
    expect_identical(learnt(train(case, 3, weight = weight)), learnt(train(case, 3, which(is_kept), weight[is_kept])))
  })

  test_that(paste("5 + 5 rounds equal 10:", case$params$objective), {
    expect_identical(learnt(train(case, 5, xgb_model = train(case, 5))), learnt(train(case, 10)))
  })
}

test_that("a row of weight zero may overflow", {
  data <- xgb.DMatrix(cbind(1:3), label = 1:3, weight = c(1, 1, 0), base_margin = c(0, 0, 800))
  model <- xgb.train(list(objective = "count:poisson"), data, 1, evals = list(own = data), verbose = 0)
  expect_true(all(is.finite(c(forest_of(model)$value, attr(model, "evaluation_log")[[2]]))))
})
