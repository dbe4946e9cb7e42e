# Held-out loss, time, prediction speed and model size on real tables, as multiples of CatBoost's with its defaults.
# Usage: Rscript arena.R TABLES RESULTS [fit,fit]
#
# TABLES is a folder of .rds files, each a shuffled data frame whose response is `target`; arena-tables.csv lists ours.
# Each measurement is kept in the folder RESULTS, and is taken only if it is not there yet.
arguments <- commandArgs(TRUE)
results <- arguments[[2]]
dir.create(results, showWarnings = FALSE)
paths <- dir(arguments[[1]], "[.]rds$", full.names = TRUE)
names(paths) <- sub("[.]rds$", "", basename(paths))

by_task <- function(y, ...) c(...)[[if (!is.factor(y)) 1 else min(nlevels(y), 3)]]
codes <- function(y) if (is.factor(y)) as.integer(y) - 1L else y

# A fit returns a function that `predicts`, and one that `saves` the model to a file.
ours <- function(model) {
  force(model)
  list(predicts = function(x) predict(model, x), saves = function(path) saveRDS(model, path))
}
automatic <- function(...) function(x, y) ours(histboost::autoboost(x, y, nthreads = 1, ...))

# The normal effort, with one of the package's own objects changed.
with_changed <- function(name, change) {
  function(x, y) {
    original <- get(name, asNamespace("histboost"))
    utils::assignInNamespace(name, change(original), "histboost")
    on.exit(utils::assignInNamespace(name, original, "histboost"))
    automatic()(x, y)
  }
}
with_normal <- function(...) with_changed("efforts", function(efforts) modifyList(efforts, list(normal = list(...))))
without_members <- function(...) with_normal(members = setdiff(histboost:::efforts$normal$members, c(...)))
without_kinds <- function(kinds) {
  with_changed("propose_features", function(propose) {
    function(...) Filter(function(feature) !feature$kind %in% kinds, propose(...))
  })
}

fits <- list(
  catboost = function(x, y) {
    pool <- function(x, ...) {
      x[] <- lapply(x, function(v) if (is.factor(v)) factor(ifelse(is.na(v), "(none)", as.character(v))) else v)
      catboost::catboost.load_pool(x, ..., thread_count = 1)
    }
    model <- catboost::catboost.train(pool(x, label = codes(y)), params = list(
      loss_function = by_task(y, "RMSE", "Logloss", "MultiClass"), thread_count = 1, logging_level = "Silent",
      allow_writing_files = FALSE
    ))
    type <- if (is.factor(y)) "Probability" else "RawFormulaVal"
    list(
      predicts = function(x) catboost::catboost.predict(model, pool(x), prediction_type = type, thread_count = 1),
      saves = function(path) saveRDS(model, path)
    )
  },
  lightgbm = function(x, y) {
    factors <- unname(which(vapply(x, is.factor, NA)))
    data <- lightgbm::lgb.Dataset(data.matrix(x), label = codes(y), categorical_feature = if (length(factors)) factors)
    model <- lightgbm::lgb.train(verbose = -1, data = data, params = list(
      objective = by_task(y, "regression", "binary", "multiclass"), num_class = by_task(y, 1, 1, nlevels(y)),
      num_threads = 1
    ))
    list(
      predicts = function(x) predict(model, data.matrix(x), params = list(num_threads = 1)),
      saves = function(path) saveRDS(model, path)
    )
  },
  histboost = function(x, y) ours(histboost::histboost(x, y, nthreads = 1)),
  quick = automatic(effort = "quick"), normal = automatic(), thorough = automatic(effort = "thorough"),
  no_arithmetic = without_kinds(c("sum", "product", "ratio")), no_combinations = without_kinds(c("statistic", "count")),
  no_statistics = automatic(target_statistics = FALSE), for_xgboost = automatic(for_xgboost = TRUE),
  no_triples = with_changed("propose_triples", function(propose) function(...) list()),
  no_stacking = with_changed("stack_weights", function(stack) function(weights, ...) weights),
  no_rich = without_members("rich", "smooth"), no_few = without_members("greedy", "random"),
  no_plain = without_members("shallow", "additive", "fine"),
  no_copies = with_normal(copies = 1, fine_rounds = 0), few_trees = automatic(max_trees = 500)
)

# Root mean squared error, or log loss.
loss_of <- function(p, y) {
  if (!is.factor(y)) return(sqrt(mean((p - y)^2)))
  if (NCOL(p) == 1) p <- cbind(1 - c(p), c(p))
  -mean(log(pmax(p[cbind(seq_along(y), as.integer(y))], 1e-15)))
}

seconds_of <- function(work) sum(system.time(work)[c("user.self", "sys.self")])

# Small tables are scored on four folds. The others train on three quarters of their rows, and at most 15,000.
measure <- function(table, fit) {
  data <- readRDS(paths[[table]])
  x <- data[names(data) != "target"]
  rows <- seq_len(nrow(data))
  parts <- list(rows <= min(0.75 * nrow(data), 15000))
  if (nrow(data) < 3000) parts <- lapply(0:3, function(k) rows %% 4 != k)
  rowMeans(vapply(parts, function(trains) {
    fitting <- seconds_of(model <- fits[[fit]](x[trains, , drop = FALSE], data$target[trains]))
    loss <- loss_of(model$predicts(x[!trains, , drop = FALSE]), data$target[!trains])
    many <- x[rep_len(rows, 20000), , drop = FALSE]
    file <- tempfile()
    model$saves(file)
    c(loss = loss, fit = fitting, predict = seconds_of(model$predicts(many)), bytes = file.size(file))
  }, numeric(4)))
}

result_path <- function(table, fit) file.path(results, paste0(fit, "-", table, ".rds"))
wanted <- if (length(arguments) > 2) strsplit(arguments[[3]], ",")[[1]] else names(fits)
for (fit in union("catboost", wanted)) {
  tables <- Filter(function(table) !file.exists(result_path(table, fit)), names(paths))
  if (length(tables) > 0) suppressWarnings(fits[[fit]](mtcars[-1], mtcars$mpg)) # loading is no part of a fit's time
  keep <- function(table) saveRDS(suppressWarnings(measure(table, fit)), result_path(table, fit))
  outcomes <- parallel::mclapply(tables, keep, mc.cores = 2, mc.preschedule = FALSE)
  for (fault in Filter(is.character, outcomes)) stop(fault)
}

read_results <- function(fit) t(vapply(names(paths), function(table) readRDS(result_path(table, fit)), numeric(4)))
typical <- function(x) exp(colMeans(log(x)))
summarise <- function(fit) {
  ratios <- read_results(fit) / read_results("catboost")
  losses <- ratios[, "loss"]
  c(typical(ratios), median = median(losses), wins = mean(losses < 1), worst = max(losses))
}
print(round(t(vapply(wanted, summarise, numeric(7))), 3))
cat("\nCatBoost's own, with seconds to predict 20,000 rows:\n")
print(signif(typical(read_results("catboost"))[-1], 3))
