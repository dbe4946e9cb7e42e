# Made by tools/record-xgboost.R.
record <- readRDS(test_path("fixtures", "xgboost.rds"))

recorded_matrix <- function(case, ...) {
  x <- record$x[case$columns %||% names(record$x)]
  xgb.DMatrix(x, label = record$labels[[case$label]], weight = if (case$weighted) record$weight, ...)
}

largest_gap <- function(ours, theirs) max(abs(ours - theirs))

for (name in names(record$models)) {
  test_that(paste("predictions are XGBoost's:", name), {
    case <- record$models[[name]]
    model <- xgb.train(case$params, recorded_matrix(case), case$nrounds)
    expect_lt(largest_gap(model$state$start, case$start), 1e-4)

    theirs <- as.matrix(case$millionths / 1e6)
    trained_on <- seq_len(nrow(record$x))
    expect_lt(largest_gap(predict(model, record$x), theirs[trained_on, ]), 1e-4)
    # New rows also show how ties were broken between splits that divide the training rows alike.
    expect_lt(largest_gap(predict(model, record$new_x), theirs[-trained_on, ]), 1e-4)
  })
}

for (case in record$metrics) {
  name <- paste0(case$params$eval_metric, " of the ", case$label, " label", if (case$weighted) ", weighted")
  test_that(paste("the score is XGBoost's:", name), {
    data <- recorded_matrix(case, base_margin = record$margins[[case$label]])
    log <- attr(xgb.train(case$params, data, 1, evals = list(own = data), verbose = 0), "evaluation_log")
    expect_named(log, c("iter", case$column))
    expect_equal(log[[2]], case$value, tolerance = 1e-6)
  })
}
