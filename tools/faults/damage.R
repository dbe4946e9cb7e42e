# Spoils each field of some models and matrices in many ways, as editing by hand might, and then uses them. A use may
# work or be an R error, but must not crash or hang. It is for Linux.
# Usage: Rscript tools/faults/damage.R [share of the trials to run = 1] [seed = 1]
arguments <- as.double(commandArgs(TRUE))
arguments <- replace(c(1, 1), seq_along(arguments), arguments)
library(histboost)
helpers <- source("tools/faults/helpers.R")$value
options(rlang_trace_top_env = globalenv(), warn = -1)

set.seed(1)
x <- helpers$few_valued_frame(60)
y <- helpers$target_for(x)
numbers <- Matrix::Matrix(as.matrix(x[1:4]) * (runif(240) < 0.2), sparse = TRUE)
batches <- helpers$iterate(list(list(data = x, label = y)))
train <- function(data, ..., from = NULL) {
  xgb.train(list(nthread = 1, ...), data, 2, list(own = data), verbose = 0, xgb_model = from)
}

model_uses <- function(table, label) {
  data <- xgb.DMatrix(table, label = label)
  binned <- xgb.QuantileDMatrix(table)
  list(
    predict = function(model) for (i in 1:2) predict(model, table),
    binned = function(model) predict(model, binned),
    explain = function(model) predict(model, table, predinteraction = TRUE),
    leaves = function(model) predict(model, table, predleaf = TRUE, strict_shape = TRUE),
    continue = function(model) train(data, from = model),
    refresh = function(model) train(data, from = model, process_type = "update", updater = "refresh,prune"),
    save = function(model) xgb.save.raw(model),
    inspect = function(model) list(xgb.dump(model), xgb.importance(model[1]))
  )
}

matrix_uses <- function(data) {
  model <- train(data)
  list(
    train = function(data) train(data, objective = model$params$objective),
    exact = function(data) train(data, tree_method = "exact"),
    linear = function(data) train(data, booster = "gblinear"),
    folds = function(data) xgb.cv(list(nthread = 1), data, 1, 2, verbose = FALSE),
    predict = function(data) predict(model, data, predcontrib = TRUE),
    slice = function(data) xgb.get.DMatrix.data(data[3:1, ]),
    values = function(data) list(xgb.get.DMatrix.data(data), xgb.get.DMatrix.qcut(data))
  )
}

model_case <- function(table, label, ..., reload = identity) {
  list(object = reload(train(xgb.DMatrix(table, label = label), ...)), uses = model_uses(table, label))
}
matrix_case <- function(data) list(uses = matrix_uses(data), object = data)
cases <- list(
  trees = model_case(x, y > 0, objective = "binary:logistic", booster = "dart", one_drop = TRUE),
  vectors = model_case(x, cbind(y, abs(y)), multi_strategy = "multi_output_tree", reload = helpers$through_plain_file),
  linear = model_case(numbers, y > 0, booster = "gblinear", objective = "rank:ndcg", lambdarank_unbiased = TRUE),
  frame = matrix_case(xgb.DMatrix(x, label = y, weight = abs(y), base_margin = y, feature_weights = 1:9)),
  sparse = matrix_case(xgb.DMatrix(numbers, label = y > 0, group = c(20, 40))),
  bins = matrix_case(xgb.QuantileDMatrix(numbers, label = y)),
  binned_pages = matrix_case(xgb.ExtMemQuantileDMatrix(batches)),
  raw_pages = matrix_case(xgb.ExtMemDMatrix(batches))
)

in_place <- function(change) function(x) if (is.numeric(x)) `[<-`(x, value = change(unclass(x))) else rev(x)
damages <- list(
  removed = function(x) NULL, emptied = function(x) x[0], shortened = function(x) x[-1], doubled = function(x) c(x, x),
  text = function(x) rep("a", length(x)), absent = in_place(function(x) x + NA), zero = in_place(function(x) 0L * x),
  negative = in_place(function(x) -2L - x), higher = in_place(function(x) x + 1L),
  huge = in_place(function(x) x + 2000000000L)
)

# Every place in nested lists, as a path of numbers, but only the ends of a long list without names.
places_in <- function(x, path = integer()) {
  inner <- if (is.list(x) && length(x) > 0) if (is.null(names(x))) unique(c(1, length(x))) else seq_along(x)
  c(if (length(path) > 0) list(path), unlist(lapply(inner, function(i) places_in(x[[i]], c(path, i))), FALSE))
}

spoil <- function(x, path, damage) {
  replace(x, path[[1]], list(if (length(path) == 1) damage(x[[path]]) else spoil(x[[path[[1]]]], path[-1], damage)))
}

# Counts the uses that work, that histboost refuses, and that end in another error. It notes each before it starts.
try_place <- function(case, fields, path, trials, note) {
  outcome_of <- function(damage, use) {
    writeLines(paste(damage, use), note)
    state <- try(list2env(spoil(fields, path, damages[[damage]]), parent = emptyenv()), silent = TRUE)
    result <- tryCatch(case$uses[[use]](replace(case$object, "state", list(state))), error = identity)
    if (inherits(result, "histboost_error")) 2L else if (inherits(result, "error")) 3L else 1L
  }
  tabulate(mapply(outcome_of, trials$damage, trials$use), 3)
}

# In a forked child with a cap on its memory and on its processor time.
try_apart <- function(name, path) {
  case <- cases[[name]]
  fields <- as.list(case$object$state, sorted = TRUE)
  trials <- expand.grid(damage = names(damages), use = names(case$uses), stringsAsFactors = FALSE)
  trials <- trials[runif(nrow(trials)) < arguments[[1]], ]
  if (nrow(trials) == 0) return(integer(4))
  note <- tempfile(tmpdir = dirname(tempdir())) # R removes its own folder when it crashes
  on.exit(unlink(note))
  counts <- parallel::mccollect(parallel::mcparallel({
    system(sprintf("prlimit --pid %d --as=2000000000 --cpu=30", Sys.getpid()))
    try_place(case, fields, path, trials, note)
  }))[[1]]
  if (is.integer(counts)) return(c(counts, 0L))
  steps <- vapply(seq_along(path), function(k) toString(names(Reduce(`[[`, path[seq_len(k - 1)], fields))[path[k]]), "")
  cat("FAULT:", name, paste(steps, collapse = "$"), readLines(note), "\n")
  c(0L, 0L, 0L, 1L)
}

set.seed(arguments[[2]])
counts <- rowSums(do.call(cbind, lapply(names(cases), function(name) {
  vapply(places_in(as.list(cases[[name]]$object$state, sorted = TRUE)), try_apart, integer(4), name = name)
})))
cat(sprintf("%d worked, %d were refused, %d ended in R's own errors\n", counts[[1]], counts[[2]], counts[[3]]))
cat(sprintf("%d passed, %d failed, 0 skipped\n", sum(counts[1:3]), counts[[4]]))
quit(status = as.integer(counts[[4]] > 0))
