# Made by tools/record/xgboost.R.
record <- readRDS(test_path("fixtures", "xgboost.rds"))

recorded_matrix <- function(case) do.call(xgb.DMatrix, recorded_rows(record, case))

largest_gap <- function(ours, theirs) max(abs(ours - theirs))

# Cox with ties departs on purpose: see test-scales.R.
for (name in setdiff(names(record$models), "survival:cox with ties")) {
  test_that(paste("predictions are XGBoost's:", name), {
    case <- record$models[[name]]
    # These two start elsewhere by default, where XGBoost's start is far from the labels.
    link <- switch(case$params$objective %||% "", "survival:aft" = exp, "reg:squaredlogerror" = identity)
    if (!is.null(link)) case$params$base_score <- link(case$start)
    model <- xgb.train(case$params, recorded_matrix(case), case$nrounds)
    expect_lt(largest_gap(model$state$start, case$start), 1e-4)

    theirs <- as.matrix(case$millionths / 1e6)
    trained_on <- seq_len(nrow(record$x))
    expect_lt(largest_gap(predict(model, record$x), theirs[trained_on, ]), 1e-4)
    # New rows also show how ties were broken between splits that divide the training rows alike.
    expect_lt(largest_gap(predict(model, record$new_x), theirs[-trained_on, ]), 1e-4)
    expect_equal(model$state$position_bias, case$position_bias, tolerance = 1e-4)
  })
}

for (case in record$metrics) {
  name <- paste0(case$column, " of the ", case$label, " label", if (case$weighted) ", weighted")
  test_that(paste("the score is XGBoost's:", name), {
    data <- recorded_matrix(case)
    log <- attr(xgb.train(case$params, data, 1, evals = list(own = data), verbose = 0), "evaluation_log")
    expect_named(log, c("iter", case$column))
    expect_equal(log[[2]], case$value, tolerance = 1e-6)
  })
}

# Made by tools/record/expectiles.py, since these came after XGBoost 3.2.
expectiles <- jsonlite::fromJSON(test_path("fixtures", "expectiles.json"), simplifyDataFrame = FALSE)

for (case in expectiles$cases) {
  name <- paste0(toString(case$params$expectile_alpha), if (case$weighted) ", weighted")
  test_that(paste("expectiles and their scores are XGBoost's:", name), {
    data <- xgb.DMatrix(expectiles$x, label = expectiles$label, weight = if (case$weighted) expectiles$weight)
    model <- xgb.train(case$params, data, length(case$scores), evals = list(own = data), verbose = 0)
    expect_lt(largest_gap(predict(model, data), case$predictions), 1e-4)
    expect_equal(attr(model, "evaluation_log")$own_expectile, case$scores, tolerance = 1e-6)
  })
}
