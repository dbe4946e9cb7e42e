# What test-fuzz.R and tools/fuzz give damaged input to. A target is a list of:
#   objects   each with `data` to edit, and something `x` to use it with
#   read      takes the edited data, and the object, through a reader
#   uses      functions of whatever the reader accepts, and of `x`
#   allowed   the class of errors that a use may end in
# Nothing may crash, hang or upset a sanitizer, and what is accepted must pass check_round_trip().

fuzz_train <- function(data, ...) xgb.train(list(nthread = 1, seed = 1, ...), data, 2, verbose = 0)

fuzz_table <- function() {
  withr::with_seed(1, data.frame(
    real = rnorm(300), count = rpois(300, 2), gappy = replace(runif(300), 1:40, NA), word = gl(5, 1, 300, letters[1:5]),
    rare = rbinom(300, 3, 0.02)
  ))
}

uses_of_model <- list(
  function(model, x) predict(model, x),
  function(model, x) predict(model, x[rep(1:8, 10), , drop = FALSE], predleaf = TRUE),
  function(model, x) predict(model, x, predcontrib = TRUE),
  function(model, x) predict(model, x, predinteraction = TRUE),
  function(model, x) xgb.save.raw(model, "json"),
  function(model, x) xgb.dump(model, with_stats = TRUE),
  function(model, x) xgb.importance(model),
  function(model, x) xgb.train(list(nthread = 1), xgb.DMatrix(x, rep(0:1, 4)), 1, xgb_model = model)
)

uses_of_matrix <- list(
  function(matrix, model) fuzz_train(matrix, max_depth = 3, colsample_bynode = 0.7),
  function(matrix, model) fuzz_train(matrix, objective = "rank:ndcg", max_depth = 2),
  function(matrix, model) fuzz_train(matrix, tree_method = "exact", max_depth = 2),
  function(matrix, model) fuzz_train(matrix, booster = "gblinear"),
  function(matrix, model) predict(model, matrix),
  function(matrix, model) predict(model, matrix, predcontrib = TRUE),
  function(matrix, model) fuzz_train(xgb.slice.DMatrix(matrix, c(1:9, 300)), max_depth = 2),
  function(matrix, model) list(xgb.get.DMatrix.data(matrix), xgb.get.DMatrix.qcut(matrix))
)

# Files that XGBoost wrote, each as the `data` that open(files) gives.
recorded_for_fuzzing <- function(open) {
  versions <- readRDS(testthat::test_path("fixtures", "xgboost-models.rds"))
  kinds <- c("factors", "stopped", "pruned", "forest", "dart", "linear")
  newer <- c(kinds, "rank:ndcg", "vector leaves", "reg:quantileerror", "survival:aft")
  lapply(c(versions[["3.4.2"]]$models[newer], versions[["1.7.4"]]$models[kinds]), function(case) {
    list(data = open(case$files), x = versions[[1]]$x[1:8, case$columns])
  })
}

fuzz_targets <- list()

# XGBoost's own fields. A model that loads must work, or refuse in histboost's words.
fuzz_targets$model <- function() {
  read <- function(document, object) read_model(document)
  objects <- recorded_for_fuzzing(function(files) read_document(files$ubj))
  list(objects = objects, read = read, uses = uses_of_model, allowed = "histboost_error")
}

fuzz_targets$model_bytes <- function() {
  objects <- unlist(lapply(c("ubj", "json"), function(kind) recorded_for_fuzzing(function(files) files[kind])), FALSE)
  read <- function(files, object) xgb.load.raw(files[[1]])
  list(objects = objects, read = read, uses = uses_of_model, allowed = "histboost_error")
}

# R's part of the exact state in a file that histboost wrote, which can overrule any field of the core's part.
fuzz_targets$model_state <- function() {
  table <- fuzz_table()
  describe_model <- function(x, ...) {
    model <- fuzz_train(xgb.DMatrix(x, table$count %% 3), ...)
    fields <- as.list(model$state, sorted = TRUE)
    list(data = fields[names(fields) != "compiled"], x = x[1:8, ], state = model$state)
  }
  with_classes <- function(...) describe_model(..., objective = "multi:softprob", num_class = 3)
  objects <- list(
    describe_model(table, max_depth = 3), describe_model(table, booster = "dart", max_depth = 2),
    with_classes(table, max_depth = 2), with_classes(data.matrix(table), booster = "gblinear"),
    with_classes(data.matrix(table), multi_strategy = "multi_output_tree", max_depth = 2)
  )
  read <- function(fields, object) {
    xgb.load.raw(core_save_model(object$state, encode_value(fields), object$state, FALSE, 1))
  }
  list(objects = objects, read = read, uses = uses_of_model, allowed = "error")
}

# A saved matrix's state, with its pages, under a checksum that is made to match.
fuzz_targets$matrix <- function() {
  table <- fuzz_table()
  label <- table$count %% 3
  numbers <- data.matrix(table)
  sparse <- Matrix::Matrix(replace(numbers, is.na(numbers), 0), sparse = TRUE)
  matrices <- list(
    xgb.DMatrix(table, label, weight = label + 1), xgb.DMatrix(numbers, label, base_margin = label),
    xgb.DMatrix(sparse, label, group = c(100, 200)), xgb.QuantileDMatrix(table, label),
    xgb.QuantileDMatrix(sparse, label, feature_weights = 1:5, max_bin = 400)
  )
  objects <- lapply(matrices, function(matrix) {
    list(data = state_to_save(matrix), x = fuzz_train(matrix, max_depth = 3), class = class(matrix))
  })
  read <- function(state, object) {
    path <- withr::local_tempfile()
    xgb.DMatrix.save(structure(list(state = list2env(state)), class = object$class), path)
    xgb.DMatrix(path, silent = TRUE)
  }
  list(objects = objects, read = read, uses = uses_of_matrix, allowed = "error")
}

fuzz_targets$libsvm_bytes <- function() {
  texts <- c("1 0:1.5 3:-2e3\n0 2:NA # note\r\n", "1:0.5 qid:7 2:0x1p3 9:4\n0:2 qid:7 1:1\n")
  read <- function(text, object) {
    path <- withr::local_tempfile()
    writeBin(text[[1]], path)
    xgb.DMatrix(paste0(path, "?format=libsvm"), silent = TRUE)
  }
  objects <- lapply(texts, function(text) list(data = list(charToRaw(text))))
  list(objects = objects, read = read, uses = uses_of_matrix[1:4], allowed = "histboost_error")
}

new_fuzz_target <- function(name) {
  target <- fuzz_targets[[name]]()
  target$objects <- lapply(target$objects, function(object) c(object, list(paths = paths_in(object$data))))
  target
}

# The first byte chooses the object and the use, and the rest are edits. Returns how far the case got.
run_fuzz_case <- function(target, input, show = FALSE) {
  first <- as.integer(input[1])
  object <- pick_by(target$objects, first)
  edited <- apply_edits(object$data, object$paths, input[-1])
  if (show) writeLines(format(waldo::compare(object$data, edited)))
  # Loading turns any error into one that names the file.
  accepted <- tryCatch(suppressWarnings(target$read(edited, object)), error = function(fault) NULL)
  if (is.null(accepted)) return("refused")
  check_round_trip(accepted, target$allowed)
  use <- pick_by(target$uses, first %/% length(target$objects))
  tryCatch(
    {
      suppressWarnings(use(accepted, object$x))
      "used"
    },
    error = function(fault) if (inherits(fault, target$allowed)) "read" else stop(fault)
  )
}
