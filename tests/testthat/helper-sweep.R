# Trains a random case on the plainest back end and on some drawn at random, and checks what must hold of any model.
# tools/sweeps/training.R runs it at length.

# Returns the case's `faults` in words, its `shape`, and a `digest` of all its results by which to compare two builds.
sweep_one <- function(seed, most_cells) {
  case <- draw_sweep_case(seed, most_cells)
  withr::local_seed(seed)
  plain <- list(form = "table", container = "as it is", nthread = 1, simd = FALSE, device = "cpu")
  first <- train_sweep_case(case, plain)
  differences <- function(back_end) {
    results <- train_sweep_case(case, back_end)$results
    parts <- names(results)[!mapply(identical, results, first$results)]
    if (length(parts) > 0) sprintf("%s: other %s", toString(paste(names(back_end), back_end)), toString(parts))
  }
  holds <- vapply(sweep_properties, function(property) isTRUE(property(first$model, first$results, case)), NA)
  list(
    faults = c(sprintf("untrue that %s", names(which(!holds))), unlist(lapply(draw_back_ends(case), differences))),
    shape = sprintf("%d x %d, %s, %s", nrow(case$x), ncol(case$x), case$params$objective, case$method),
    digest = core_checksum(serialize(first$results, NULL, version = 2)[-(1:14)]) # the header has R's version
  )
}

draw_back_ends <- function(case) {
  forms <- switch(case$method,
    hist = c("table", "bins", "batches", "binned pages", "raw pages"), approx = c("table", "raw pages"), "table"
  )
  containers <- c("as it is", if (is.matrix(case$x)) c("by column", "by row", "data frame"))
  draw <- function(device, simd = TRUE, nthread = one_of(c(2, 3, 8)), ...) {
    list(form = one_of(forms), container = one_of(containers), nthread = nthread, simd = simd, device = device, ...)
  }
  on_cpu <- list(draw("cpu", nthread = 1), draw("cpu"), draw("cpu", simd = if (runif(1) < 0.5) "AVX2" else "none"))
  has_gpu <- length(histboost_info()$gpus) > 0 && case$method %in% c("hist", "approx")
  c(on_cpu, if (has_gpu) list(draw("cuda"), draw("cuda", gpu_bytes = 0)))
}

in_container <- function(x, container) {
  by_column <- function() methods::as(Matrix::Matrix(x, sparse = TRUE, doDiag = FALSE), "generalMatrix")
  switch(container,
    "by column" = by_column(), "by row" = methods::as(by_column(), "RsparseMatrix"), "data frame" = as.data.frame(x), x
  )
}

sweep_matrix <- function(case, form, x, nthread) {
  make <- function(kind, ...) kind(..., missing = case$missing, nthread = nthread)
  whole <- function(kind, ...) rlang::exec(make, kind, x, !!!case$info, feature_types = case$types, ...)
  batches <- function() iterate(rlang::exec(uneven_batches, case$x, !!!case$info, feature_types = case$types))
  switch(form,
    table = whole(xgb.DMatrix),
    bins = whole(xgb.QuantileDMatrix, max_bin = case$params$max_bin),
    batches = make(xgb.QuantileDMatrix.from_iterator, batches(), max_bin = case$params$max_bin),
    "binned pages" = make(xgb.ExtMemQuantileDMatrix, batches(), max_bin = case$params$max_bin),
    "raw pages" = make(xgb.ExtMemDMatrix, batches())
  )
}

first_rows <- function(x, count) x[seq_len(min(nrow(x), count)), , drop = FALSE]

train_sweep_case <- function(case, back_end) {
  withr::local_options(histboost.simd = back_end$simd, histboost.gpu_bytes = back_end$gpu_bytes)
  x <- in_container(case$x, back_end$container)
  data <- sweep_matrix(case, back_end$form, x, back_end$nthread)
  evals <- list(own = data, other = sweep_matrix(case, "table", x, back_end$nthread))
  model <- xgb.train(c(case$params, back_end[c("nthread", "device")]), data, case$nrounds, evals, verbose = 0)
  ask <- function(rows, ...) unname(predict(model, first_rows(x, rows), case$missing, strict_shape = TRUE, ...))
  log <- unname(as.matrix(attr(model, "evaluation_log"))[, -1, drop = FALSE])
  list(model = model, results = list(
    trees = mget(c("start", "forest", "coefficients"), model$state, ifnotfound = list(NULL)),
    scores = matrix(log, ncol = 2), margins = ask(Inf, outputmargin = TRUE),
    own_margins = unname(predict(model, data, outputmargin = TRUE, strict_shape = TRUE)),
    # The second of two like calls takes the shortcut.
    few_margins = replicate(2, ask(3, outputmargin = TRUE), simplify = FALSE)[[2]],
    leaves = if (case$method != "gblinear") ask(300, predleaf = TRUE),
    shap = ask(70, predcontrib = TRUE), interactions = if (ncol(x) < 40) ask(9, predinteraction = TRUE)
  ))
}

is_near <- function(parts, totals) all(abs(rowSums(parts, dims = length(dim(totals))) - totals) <= slack_of(parts))

slack_of <- function(values) 1e-9 * max(abs(values))

# Each is a function of a model, its results and its case.
sweep_properties <- list(
  "all is finite" = function(model, results, case) {
    all(is.finite(c(results$margins, results$shap, unlist(forest_of(model)[c("value", "gain", "cover")]))))
  },
  "training and prediction agree" = function(model, results, case) {
    is_dart <- model$state$params$booster == "dart" # which takes trees out of its own margins, and so rounds them
    (is_dart || identical(results$scores[, 1], results$scores[, 2])) &&
      identical(results$margins, results$own_margins) &&
      identical(results$few_margins, first_rows(results$margins, 3))
  },
  "SHAP values add up" = function(model, results, case) {
    pairs <- results$interactions
    is_near(results$shap, first_rows(results$margins, 70)) &&
      (is.null(pairs) || is_near(pairs, results$shap[seq_len(nrow(pairs)), , , drop = FALSE]))
  },
  "the model survives its file" = function(model, results, case) {
    loaded <- xgb.load.raw(suppressWarnings(xgb.save.raw(model, one_of(c("ubj", "json")))))
    identical(lasting_state(loaded), lasting_state(model))
  },
  "trees keep to their limits" = function(model, results, case) is_linear(model$state) || keeps_limits(model$state),
  "paths keep to their sets" = function(model, results, case) keeps_interactions(model$state),
  "margins keep their directions" = function(model, results, case) keeps_directions(model, case)
)

# The trees of a spread or of cut points have limits of their own.
constrained_nodes <- function(state) {
  tree_nodes(state, which(state$forest$output == 0 | !has_later_outputs(state$params$objective)))
}

keeps_limits <- function(state) {
  nodes <- constrained_nodes(state)
  params <- state$params
  within <- function(counts, most) most == 0 || all(counts <= most)
  splits <- which(!nodes$is_leaf)
  children <- cbind(nodes$cover[nodes$left[splits]], nodes$cover[nodes$right[splits]])
  all(
    within(nodes$depth, params$max_depth), within(table(nodes$tree[nodes$is_leaf]), params$max_leaves),
    nodes$gain[splits] >= params$gamma | params$tree_method == "exact", # which keeps a split above a better one
    children >= params$min_child_weight | leaf_width(state) > 1, # as in XGBoost, a light vector leaf is only zeroed
    abs(rowSums(children) - nodes$cover[splits]) <= slack_of(nodes$cover)
  )
}

keeps_interactions <- function(state) {
  sets <- state$params$interaction_constraints
  if (is.null(sets)) return(TRUE)
  nodes <- constrained_nodes(state)
  paths <- vector("list", length(nodes$node))
  for (at in which(!nodes$is_leaf)) {
    paths[c(nodes$left[[at]], nodes$right[[at]])] <- list(union(paths[[at]], nodes$feature[[at]] - 1))
  }
  is_allowed <- function(path) length(path) < 2 || any(vapply(sets, function(set) all(path %in% set), NA))
  all(vapply(unique(paths), is_allowed, NA))
}

keeps_directions <- function(model, case) {
  directions <- case$params$monotone_constraints
  keeps <- function(j) {
    values <- sort(setdiff(c(sample(case$x[, j], 20, replace = TRUE), -Inf, Inf), case$missing))
    grid <- case$x[rep(sample.int(nrow(case$x), 10, replace = TRUE), each = length(values)), , drop = FALSE]
    grid[, j] <- rep(values, 10)
    margins <- predict(model, grid, case$missing, outputmargin = TRUE)
    if (has_later_outputs(case$params$objective)) margins <- margins[, 1]
    all(directions[[j]] * diff(matrix(margins, length(values))) >= 0)
  }
  all(vapply(utils::head(which(directions != 0), 8), keeps, NA))
}
