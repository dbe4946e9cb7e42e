# Drawing the folds of a cross-validation, checking those that are given, and showing one as a matrix.

# The test rows of each fold.
draw_folds <- function(state, nfold, stratified, custom) {
  groups <- state$info[["group"]]
  nfold <- check_number(nfold, "nfold", from = 2, whole = TRUE)
  units <- if (is.null(groups)) state$rows else length(groups)
  if (nfold > units) {
    fail("{.arg nfold} is {nfold}, but {.arg data} has fewer {if (is.null(groups)) 'rows' else 'groups'} than folds.")
  }
  strata <- strata_of(state$info, stratified, custom)
  if (!is.null(groups)) return(group_folds(as.integer(groups), nfold))
  if (!is.null(strata)) return(deal(order(strata, stats::runif(units)), nfold))
  # As XGBoost cuts them, so that set.seed() gives the same folds. The last takes what is left over.
  unname(split(sample.int(units), pmin((seq_len(units) - 1L) %/% (units %/% nfold), nfold - 1)))
}

# Hands out the items in turn, so that each pile gets its share of every stretch of them.
deal <- function(items, piles) unname(lapply(split(items, rep_len(seq_len(piles), length(items))), sort))

group_folds <- function(sizes, nfold) {
  piles <- deal(sample.int(length(sizes)), nfold)
  lapply(seq_along(piles), function(k) {
    structure(run_places(sizes, piles[[k]]), group_test = sizes[piles[[k]]], group_train = sizes[unlist(piles[-k])])
  })
}

# Each row's stratum, or NULL for folds that ignore the labels.
strata_of <- function(info, stratified, custom) {
  classifies <- any(grepl("^(binary|multi):", as.character(custom$params[["objective"]])))
  is_auto <- identical(stratified, "auto")
  if (!(if (is_auto) classifies else check_flag(stratified, "stratified"))) return(NULL)
  label <- info[["label"]]
  obstacles <- c(
    "the data has a group" = !is.null(info[["group"]]), "there are no labels" = is.null(label),
    "there are several columns of labels" = NCOL(label) > 1, "the objective is custom" = !is.null(custom$objective)
  )
  if (any(obstacles)) {
    if (!is_auto) caution("Will use unstratified splitting, since {names(which(obstacles))[[1]]}.")
    return(NULL)
  }
  # Otherwise, five ranges that hold about as many rows each.
  is_by_value <- classifies && all(label == round(label)) || length(unique(label)) <= 5
  if (is_by_value) label else findInterval(label, stats::quantile(label, 1:4 / 5), left.open = TRUE)
}

# The `train` and `test` rows of each fold.
fold_parts <- function(folds, train_folds, state) {
  tests <- check_folds(folds, "folds", state$rows)
  groups <- state$info[["group"]]
  if (!is.null(train_folds) && !is.null(groups)) fail("{.arg train_folds} is not supported for data with groups.")
  others <- function(k) setdiff(unlist(tests[-k]), tests[[k]])
  trains <- check_folds(train_folds %||% lapply(seq_along(tests), others), "train_folds", state$rows)
  if (length(trains) != length(tests)) {
    fail("{.arg train_folds} must have an element for each of the {length(tests)} folds, not {length(trains)}.")
  }
  parts <- Map(list, train = trains, test = tests)
  if (is.null(groups)) parts else Map(in_groups, parts, unname(folds), list(rep(seq_along(groups), groups)))
}

check_folds <- function(folds, arg, count) {
  if (!is.list(folds) || length(folds) < 2) {
    fail("{.arg {arg}} must be a list with 2 or more elements, each a vector of rows, not {describe(folds)}.")
  }
  lapply(seq_along(folds), function(k) {
    rows <- folds[[k]]
    if (length(rows) == 0) fail("Fold {k} has no rows to {if (arg == 'folds') 'test' else 'train'} on.")
    if (!is.numeric(rows) || !isTRUE(all(rows >= 1, rows <= count, rows == round(rows)))) {
      fail("Element {k} of {.arg {arg}} must be row numbers from 1 to {as.integer(count)}.")
    }
    as.integer(rows)
  })
}

# Puts each group's rows together. Sizes that come with the fold must be those of the data's own groups.
in_groups <- function(part, fold, group_of) {
  part <- lapply(part, sort)
  for (side in names(part)) {
    given <- attr(fold, paste0("group_", side))
    if (!is.null(given) && !identical(sort(as.integer(given)), sort(rle(group_of[part[[side]]])$lengths))) {
      fail("The {.field group_{side}} of a fold does not agree with the {.arg group} of {.arg data}.")
    }
  }
  part
}

# A matrix of some rows. Its info and its cells are each taken from `data` when they are first read, if ever.
fold_matrix <- function(rows, data, settings) {
  whole <- data$state
  kind <- if (is.null(whole$raw_pages)) class(data)[-(1:2)] else "xgb.QuantileDMatrix"
  matrix <- new_matrix(list(rows = length(rows), schema = whole$schema, missing = whole$missing), kind)
  state <- matrix$state
  state$cache <- whole$cache
  delayedAssign("slice", xgb.slice.DMatrix(sliceable(data, settings), rows, allow_groups = TRUE)$state)
  delayedAssign("table", slice$table, assign.env = state)
  delayedAssign("binned", slice$binned, assign.env = state)
  delayedAssign("info", fold_info(whole$info, rows, whole$rows), assign.env = state)
  matrix
}

# Raw pages cannot be sliced, but their bins can.
sliceable <- function(data, settings) {
  if (is.null(data$state$raw_pages)) return(data)
  own_bins(data$state, settings$max_bin, machine_for(settings$nthread), "data")
  new_matrix(replace(as.list(data$state), "raw_pages", list(NULL)))
}

fold_info <- function(info, rows, count) {
  groups <- info[["group"]]
  taken <- take_info_rows(info, rows)
  if (is.null(groups)) return(taken)
  runs <- rle(rep(seq_along(groups), groups)[rows])
  if (!length(info[["weight"]]) %in% c(0, count)) taken$weight <- info[["weight"]][runs$values]
  replace(taken, "group", list(as.double(runs$lengths)))
}
