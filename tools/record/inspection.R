# Records XGBoost's dumps, tables and the data of its plots, for the tests of those to compare with.
# Usage: Rscript tools/record/inspection.R
# Start it in the repository's root, with XGBoost 3.2, ggplot2, igraph, Ckmeans.1d.dp and DiagrammeR installed.
stopifnot(startsWith(format(packageVersion("xgboost")), "3.2."))
grDevices::pdf(NULL)
set.seed(1)

# Every column has gaps, since the two packages send missing values different ways where training had none.
rows <- 400
draw <- function(values) replace(sample(values, rows, replace = TRUE), runif(rows) < 0.25, NA)
x <- data.frame(
  real = draw(-5:6 / 10), count = draw(1:6), flag = draw(c(FALSE, TRUE)), trio = factor(draw(letters[1:3])),
  six = factor(draw(letters[1:6]))
)
y <- 3 * (x$real %in% (2:6 / 10)) + 2 * (x$count %in% c(NA, 4:6)) + 2.5 * (x$flag %in% TRUE) + (x$trio %in% "b") * 3 +
  2 * (x$six %in% c(NA, "b", "e")) + round(rnorm(rows), 2)
numbers <- data.matrix(x[1:3])
tables <- list(factors = x[-3], logical = x[1:3], matrix = numbers, unnamed = unname(numbers))
labels <- list(real = y, class = findInterval(y, c(3, 6)), reals = cbind(y, round(y^2 / 8, 2), -y, deparse.level = 0))

plain <- function(table) as.list(as.data.frame(table))

record_case <- function(table, label, ...) {
  params <- list(...)
  data <- tables[[table]]
  model <- xgboost::xgb.train(c(params, nthread = 1), xgboost::xgb.DMatrix(data, label = labels[[label]]), 2)
  is_linear <- identical(params$booster, "gblinear")
  is_plain <- !is_linear && is.null(params$multi_strategy)
  dump <- function(format, with_stats) unname(xgboost::xgb.dump(model, dump_format = format, with_stats = with_stats))
  dumps <- function(with_stats) {
    # XGBoost's dot calls FALSE "yes", and gives the statistics of a categorical split even when they are not wanted.
    has_dot <- !is_linear && table != "logical" && (with_stats || table != "factors")
    sapply(c("text", "json", if (has_dot) "dot"), dump, with_stats, simplify = FALSE)
  }
  case <- list(
    table = table, label = label, params = params, file = xgboost::xgb.save.raw(model),
    dumps = dumps(FALSE), stats_dumps = if (is_plain) dumps(TRUE),
    importance = plain(xgboost::xgb.importance(model)),
    bars = plain(xgboost::xgb.plot.importance(xgboost::xgb.importance(model), rel_to_first = TRUE, top_n = 2))
  )
  if (is_plain && is.matrix(data)) c(case, record_trees(model, data)) else case
}

record_trees <- function(model, data) {
  shap <- function(...) xgboost::xgb.plot.shap(data[1:30, ], model = model, top_n = 2, plot = FALSE, ...)
  list(
    nodes = plain(xgboost::xgb.model.dt.tree(model)),
    second_tree = plain(xgboost::xgb.model.dt.tree(model, trees = 2, use_int_id = TRUE)),
    leaves = plain(xgboost::xgb.plot.deepness(model)), depths = plain(xgboost::xgb.ggplot.deepness(model)[[1]]$data),
    merged = xgboost::xgb.plot.multi.trees(model, render = FALSE)$nodes_df$label,
    features = as.matrix(xgboost::xgb.create.features(model, data)),
    shap = shap(), first_class_shap = shap(target_class = 0, approxcontrib = TRUE),
    summary = plain(xgboost::xgb.ggplot.shap.summary(data[1:30, ], model = model)$data)
  )
}

linear <- function(...) record_case("matrix", ..., booster = "gblinear", updater = "coord_descent")
cases <- list(
  "factors" = record_case("factors", "real", max_depth = 3),
  "a logical" = record_case("logical", "real", max_depth = 2),
  "a matrix" = record_case("matrix", "real", max_depth = 3, gamma = 15),
  "no names" = record_case("unnamed", "real", max_depth = 2),
  "classes" = record_case("matrix", "class", max_depth = 2, objective = "multi:softprob", num_class = 3),
  "dart" = record_case("matrix", "real", max_depth = 2, booster = "dart", rate_drop = 1),
  "vector leaves" = record_case("matrix", "reals", max_depth = 2, multi_strategy = "multi_output_tree"),
  "linear" = linear("real"),
  "linear classes" = linear("class", objective = "multi:softprob", num_class = 3, base_score = 0.5)
)

clusters <- lapply(c(2, 3, 5, 8, 13, 21, 34, 55), function(count) {
  importance <- data.table::data.table(Feature = paste0("x", seq_len(count)), Gain = round(rexp(count)^2, 2))
  plain(xgboost::xgb.ggplot.importance(importance)$data)
})

record <- list(
  version = format(packageVersion("xgboost")), tables = tables, labels = labels, cases = cases, clusters = clusters
)
saveRDS(record, "tests/testthat/fixtures/inspection.rds", compress = "xz")
