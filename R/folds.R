# Draws and checks folds. They come out as a list in which each has the numbers of its `train` rows and of its
# `test` rows.

# The rows are cut into `parts`, of which the first `count` are held out in turn. Where they are drawn at random, each
# of the `strata` is spread evenly, and each of the `units` stays whole. Either may be NULL.
make_folds <- function(folds, rows, parts, count, seed, strata = NULL, units = NULL) {
  if (are_listed(folds)) return(listed_folds(folds, rows))
  if (identical(folds, "time")) folds <- .Date(seq_len(rows))
  if (length(folds) == 1) parts <- count <- check_number(folds, "folds", from = 2, to = rows, whole = TRUE)
  if (length(folds) > 1) check_fold_column(folds, rows)
  periods <- if (count == parts) 4 else min(count, 4)
  if (inherits(folds, c("Date", "POSIXt"))) return(folds_in_time(as.double(folds), periods, units))
  group <- number_groups(if (length(folds) > 1) folds else units)
  is_fold_each <- length(folds) > 1 && max(group) <= 10
  part <- if (is_fold_each) group else deal_groups(group, rows, strata, seed) %% as.integer(parts) + 1L
  if (is_fold_each && count == parts) count <- Inf
  held <- utils::head(places_by_part(part), count)
  lapply(held, function(test) list(train = seq_len(rows)[-test], test = test))
}

# In the order in which they first appear.
number_groups <- function(groups) if (!is.null(groups)) match(groups, unique(groups))

# As an unnamed split(seq_along(part), part), for parts that are numbered from 1.
places_by_part <- function(part) Filter(length, core_places_by_part(part, max(part, 0L)))

are_listed <- function(folds) is.list(folds) && !inherits(folds, "POSIXlt")

are_groups <- function(folds) !are_listed(folds) && length(folds) > 1 && !inherits(folds, c("Date", "POSIXt"))

# Each row's group, which its target statistics leave out; or NULL if the groups are so few that little would be left.
statistic_units <- function(folds) if (are_groups(folds) && length(unique(folds)) > 10) as.double(match(folds, folds))

# Each row's place when the groups are lined up by the stratum of their first rows, and within that from the largest.
# With no `group`, each row is its own.
deal_groups <- function(group, rows, strata, seed) {
  if (is.null(group)) return(places_in(random_order(rows, seed, strata)))
  sizes <- tabulate(group)
  places_in(random_order(length(sizes), seed, dense_ranks(drop_nulls(list(strata[!duplicated(group)], -sizes)))))[group]
}

# Each item's place in an order of them all.
places_in <- function(order) replace(order, order, seq_along(order))

# The numbers up to `count` in a random order, but in that of any `strata` first. R's generator is left alone.
random_order <- function(count, seed, strata = NULL) core_order_draws(core_uniforms(count, seed), as_strata(strata))

# Whole numbers in the same order as some `values`, from 0 up to how many there are.
as_strata <- function(values) {
  if (is.null(values)) return(NULL)
  are_codes <- is.numeric(values) && isTRUE(min(values) >= 0 && max(values) <= length(values))
  if (are_codes && rlang::is_integerish(values)) as.integer(values) else dense_ranks(values)
}

# What folds spread evenly: the classes, or else the events among censored times; and the rows that have no weight.
fold_strata <- function(state, response) {
  info <- state$info
  kinds <- if (!is.null(response$levels)) {
    info$label
  } else if (is_cox(response$objective)) {
    # A subject is dealt out by its first row, and its event is in its last.
    if (is.null(info[["subjects"]])) info$label > 0 else info$subjects %in% info$subjects[info$label > 0]
  } else {
    info[["label_upper_bound"]] == Inf
  }
  columns <- Filter(length, list(info[["weight"]] == 0, kinds))
  if (length(columns) > 0) dense_ranks(columns)
}

# Up to `most` of some `rows`, drawn without disturbing R's generator, and kept in their order.
draw_rows <- function(rows, most) {
  if (length(rows) <= most) return(rows)
  # The least draws are taken, so only those that are not far above the last of them need be put in order.
  draws <- core_uniforms(length(rows), 0)
  low <- which(draws < (most + 6 * sqrt(most) + 10) / length(rows))
  if (length(low) < most) low <- seq_along(draws)
  draws <- draws[low]
  rows[low[places_in(core_order_draws(draws / max(draws), NULL)) <= most]]
}

rows_with_weight <- function(state) {
  weights <- state$info[["weight"]]
  if (is.null(weights)) seq_len(state$rows) else which(rep_len(weights, state$rows) > 0)
}

have_weight <- function(state, rows) {
  weights <- state$info[["weight"]]
  if (is.null(weights)) rep(TRUE, length(rows)) else weights[rows] > 0
}

# As `rows %in% others`, for the numbers of some of `count` rows.
are_among <- function(rows, others, count = max(rows, others, 0)) replace(logical(count), others, TRUE)[rows]

check_fold_column <- function(folds, rows) {
  if (length(folds) != rows) fail("{.arg folds} has {length(folds)} values, for {rows} row{?s}.")
  if (length(unique(folds)) < 2) fail("{.arg folds} is the same in every row, so none can be held out.")
}

# Each of the last few tenths of the rows is predicted from all that came before it. Rows of one time stay together, and
# a copy goes with the first of its unit.
folds_in_time <- function(times, count, units) {
  firsts <- if (!is.null(units)) stats::ave(times, units, FUN = min)
  if (length(unique(firsts)) > 1) times <- firsts
  starts <- stats::quantile(times, 1 - count:1 / 10, type = 1, names = FALSE)
  starts <- unique(pmax(starts, min(times[times > min(times)])))
  period <- findInterval(times, starts)
  lapply(seq_along(starts), function(k) list(train = which(period < k), test = which(period == k)))
}

listed_folds <- function(folds, rows) {
  if (length(folds) == 0) fail("{.arg folds} is an empty list.")
  lapply(unname(folds), function(fold) {
    if (!is.list(fold)) fold <- list(train = setdiff(seq_len(rows), fold), test = fold)
    are_rows <- function(x) is.numeric(x) && length(x) > 0 && all(x %in% seq_len(rows))
    if (!are_rows(fold[["train"]]) || !are_rows(fold[["test"]]) || any(fold$test %in% fold$train)) {
      fail("Each of {.arg folds} must hold out some of the rows from 1 to {rows}, and train on others.")
    }
    lapply(fold[c("train", "test")], as.integer)
  })
}

# rsample's resamples as a list, and any other `folds` as they are.
unpack_resamples <- function(folds, rows) {
  if (!inherits(folds, c("rset", "rsplit"))) return(folds)
  rlang::check_installed("rsample")
  splits <- if (inherits(folds, "rset")) folds$splits else list(folds)
  count <- nrow(splits[[1]]$data)
  if (count != rows) fail("{.arg folds} was made from {count} row{?s}, but the data has {rows}.")
  lapply(splits, function(split) list(train = as.integer(split, "analysis"), test = as.integer(split, "assessment")))
}

# Dates that are written as text are still an order in time. As groups they would let a model see the future.
folds_from_text <- function(folds) {
  if (is.na(dated_kind_of(folds))) return(folds)
  times_from_text(text_to_factor(folds), "time", "UTC", "folds", quiet = FALSE)
}

held_rows <- function(folds) unlist(lapply(folds, `[[`, "test"))

# As sort(unique(rows)).
distinct_rows <- function(rows) which(tabulate(rows) > 0L)

folds_of_held_rows <- function(folds) rep(seq_along(folds), lengths(lapply(folds, `[[`, "test")))

# For each of some `rows` in order, which of `count` equal runs it is in.
equal_runs <- function(rows, count) as.integer(ceiling(count * seq_len(rows) / rows))

# For each row, the fold that holds it out, or 0.
fold_numbers <- function(folds, rows) replace(integer(rows), held_rows(folds), folds_of_held_rows(folds))

# Whether each fold learns from all that it does not hold out. Those in time order do not.
are_complete <- function(folds, rows) all(vapply(folds, function(fold) sum(lengths(fold)) >= rows, NA))

# Whether the held-out rows may have a level of their own. They may if they are only some of the `rows`, and the user
# has listed them, or they are too few of the `given` groups for the groups' levels to average out.
may_be_unlike_rest <- function(folds, given, rows) {
  held <- held_rows(folds)
  if (are_listed(given)) return(data.table::uniqueN(held) < rows)
  are_groups(given) && data.table::uniqueN(given[held]) < min(data.table::uniqueN(given), 30)
}

# The folds of xgb.cv() follow XGBoost's rules, and are drawn with R's generator.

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
  if (!is.null(strata)) return(from_core(core_deal_by_strata(as_strata(strata), nfold, machine_of(custom$params))))
  # As XGBoost cuts them, so that set.seed() gives the same folds. The last takes what is left over.
  size <- as.integer(units %/% nfold)
  shuffled <- sample.int(units)
  lapply(seq_len(nfold), function(k) shuffled[((k - 1) * size + 1):if (k < nfold) k * size else units])
}

# For parameters that have yet to be resolved, since that would draw their seed. A bad count is refused only then.
machine_of <- function(params) {
  spellings <- c(names(which(parameter_names == "nthread")), lightgbm_names_for("nthread"))
  given <- unlist(params[names(params) %in% spellings])
  if (is.null(given)) return(machine_for())
  machine_for(if (is.numeric(given) && isTRUE(all(abs(given) < 1e4))) min(given) else 1)
}

group_folds <- function(sizes, nfold) {
  piles <- places_by_part((places_in(sample.int(length(sizes))) - 1L) %% nfold + 1L)
  lapply(seq_along(piles), function(k) {
    structure(run_places(sizes, piles[[k]]), group_test = sizes[piles[[k]]], group_train = sizes[unlist(piles[-k])])
  })
}

# Each row's stratum, or NULL for folds that ignore the labels.
strata_of <- function(info, stratified, custom) {
  classifies <- is_for(custom$params[["objective"]], "classification")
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
  is_by_value <- classifies && rlang::is_integerish(label) || length(unique(label)) <= 5
  if (is_by_value) label else findInterval(label, stats::quantile(label, 1:4 / 5), left.open = TRUE)
}

# The `train` and `test` rows of each fold.
fold_parts <- function(folds, train_folds, state) {
  tests <- check_folds(folds, "folds", state$rows)
  groups <- state$info[["group"]]
  if (!is.null(train_folds) && !is.null(groups)) fail("{.arg train_folds} is not supported for data with groups.")
  trains <- if (!is.null(train_folds)) check_folds(train_folds, "train_folds", state$rows)
  trains <- trains %||% rows_of_others(tests, state$rows)
  if (length(trains) != length(tests)) {
    fail("{.arg train_folds} must have an element for each of the {length(tests)} folds, not {length(trains)}.")
  }
  for (k in seq_along(train_folds)) attr(trains[[k]], "shifts") <- attr(train_folds[[k]], "shifts")
  parts <- Map(list, train = trains, test = tests)
  if (is.null(groups)) parts else Map(in_groups, parts, unname(folds), list(rep(seq_along(groups), groups)))
}

# For each of some folds, the rows that only the others have. Folds that share no rows need no hashing.
rows_of_others <- function(tests, rows) {
  if (max(tabulate(unlist(tests), rows)) == 1) return(lapply(seq_along(tests), function(k) unlist(tests[-k])))
  check_folds(lapply(seq_along(tests), function(k) setdiff(unlist(tests[-k]), tests[[k]])), "train_folds", rows)
}

check_folds <- function(folds, arg, count) {
  is_several <- is.list(folds) && length(folds) >= 2
  check_argument(folds, arg, is_several, "a list with 2 or more elements, each a vector of rows")
  lapply(seq_along(folds), function(k) {
    rows <- folds[[k]]
    if (length(rows) == 0) fail("Fold {k} has no rows to {if (arg == 'folds') 'test' else 'train'} on.")
    if (!is.numeric(rows) || !isTRUE(min(rows) >= 1 && max(rows) <= count && rlang::is_integerish(rows))) {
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
