# Prints histboost's held-out loss over XGBoost's on real tables, for every objective, booster and tree method.
# Usage: Rscript real_tables.R [repeats of 5-fold cross-validation] [a further library with the tables] [pattern]
# `spread` is the standard deviation of XGBoost's loss from fold to fold, as a share of its mean.
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "lib"), full.names = TRUE)) source(file)

setting <- function(kind, objective, ...) list(kind = kind, params = list(objective = objective, ...))
for_each <- function(kind, objectives, ...) sapply(objectives, setting, kind = kind, ..., simplify = FALSE)
for_both <- function(name, ...) {
  both <- list(setting("amounts", "reg:squarederror", ...), setting("flags", "binary:logistic", ...))
  stats::setNames(both, c(name, name))
}

settings <- c(
  for_each("amounts", paste0("reg:", c("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror"))),
  for_each("amounts", "reg:gamma"),
  for_each("amounts", "reg:quantileerror", quantile_alpha = c(0.1, 0.5, 0.9)),
  for_each("counts", c("count:poisson", "reg:tweedie")),
  for_each("flags", c("binary:logistic", "reg:logistic", "binary:hinge")),
  for_each("flags", "binary:logitraw", eval_metric = "auc"),
  for_each("classes", c("multi:softprob", "multi:softmax")),
  for_each("times", c("survival:cox", "survival:aft")),
  for_each("queries", c("rank:ndcg", "rank:pairwise", "rank:map")),
  for_both("approx", tree_method = "approx"),
  for_both("exact", tree_method = "exact"),
  for_both("lossguide", grow_policy = "lossguide", max_leaves = 12, max_depth = 0),
  for_both("uniform sampling", subsample = 0.6, colsample_bynode = 0.6),
  for_both("gradient sampling", subsample = 0.3, sampling_method = "gradient_based"),
  for_both("forest", num_parallel_tree = 3, subsample = 0.7),
  for_both("dart", booster = "dart", rate_drop = 0.1, skip_drop = 0.5),
  for_both("gblinear", booster = "gblinear", updater = "coord_descent", lambda = 0.01),
  list(
    "tree per target" = setting("targets", "reg:squarederror"),
    "vector leaves" = setting("targets", "reg:squarederror", multi_strategy = "multi_output_tree"),
    "vector leaves" = setting("classes", "multi:softprob", multi_strategy = "multi_output_tree")
  )
)

# The task and parameters in a form that XGBoost takes too.
adapt <- function(task, params) {
  if (any(c("exact", "gblinear", "multi_output_tree") %in% unlist(params))) task$x <- scale(data.matrix(task$x))
  if (params$objective == "rank:map") task$label <- as.double(task$label > 1)
  if (startsWith(params$objective, "multi:")) params$num_class <- max(task$label) + 1
  if (!identical(params$booster, "gblinear")) params <- utils::modifyList(list(max_depth = 4, eta = 0.1), params)
  list(task = task, params = c(params, nthread = 1))
}

# The objective's own metric after 60 rounds, or what it lacks of 1 if higher is better.
fold_losses <- function(task, params, repeats) {
  units <- if (is.null(task$qid)) seq_len(nrow(task$x)) else match(task$qid, unique(task$qid))
  matrix_of <- function(rows) {
    take <- function(values) if (is.null(dim(values))) values[rows] else values[rows, , drop = FALSE]
    do.call(xgb.DMatrix, c(list(take(task$x), nthread = 1), lapply(task[-1], take)))
  }
  vapply(seq_len(5 * repeats) - 1, function(i) {
    set.seed(i %/% 5)
    is_test <- sample(rep_len(0:4, max(units)))[units] == i %% 5
    model <- xgb.train(c(params, seed = i), matrix_of(!is_test), 60, list(test = matrix_of(is_test)), verbose = 0)
    log <- attr(model, "evaluation_log")
    if (grepl("auc|ndcg|_map", names(log)[[2]])) 1 - log[[2]][[60]] else log[[2]][[60]]
  }, 0)
}

tasks <- real_tasks(given(2, NULL))
compare <- function(name, setting) {
  cases <- lapply(tasks[[setting$kind]], adapt, setting$params)
  # The two packages register methods for the same classes, so each gets a process of its own.
  losses_with <- function(package) {
    in_child({
      suppressMessages(library(package, character.only = TRUE))
      do.call(cbind, lapply(cases, function(case) fold_losses(case$task, case$params, as.integer(given(1, 2)))))
    })
  }
  ours <- colMeans(losses_with("histboost"))
  theirs <- losses_with("xgboost")
  data.frame(
    setting = name, table = names(cases), histboost = ours, xgboost = colMeans(theirs),
    ratio = ours / colMeans(theirs), spread = apply(theirs, 2, stats::sd) / colMeans(theirs)
  )
}

settings <- settings[grepl(given(3, ""), names(settings))]
results <- do.call(rbind, Map(compare, names(settings), settings))
print(results, digits = 4, row.names = FALSE)
print(round(sort(tapply(results$ratio, results$setting, mean)), 4))
cat(sprintf(
  "Mean ratio %.4f over %d cases, of which %d are worse by more than the spread.\n",
  mean(results$ratio), nrow(results), sum(results$ratio - 1 > results$spread)
))
