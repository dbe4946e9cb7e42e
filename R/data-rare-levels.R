# A target statistic of a level with one row would be that row's label, and the level's own label may name a person. So
# autoboost() and `target_statistics` leave such levels out of the model's schema, and read them as missing, like any
# level that training has not seen. For a factor that has lost levels, the schema's `data_codes` has the code in the
# training data of each that is left.

# `schema` is the one that the matrix is read by. Only the rows that are `counted` keep a level. The levels of an
# `earlier` schema are all kept, since there are trees that use them.
without_rare_levels <- function(schema, state, counted = state$info[["weight"]] > 0, earlier = NULL) {
  factors <- which(schema$kinds == "factor")
  if (length(factors) == 0 || !has_raw_values(state)) return(schema)
  counts <- count_levels(state, schema, factors, counted)
  for (i in seq_along(factors)) {
    f <- factors[[i]]
    labels <- schema$levels[[f]]
    count <- replace(counts[[i]][-1], seq_along(labels) <= length(earlier$levels[f][[1]]), Inf)
    kept <- sort(utils::head(order(-count), min(sum(count > 1), most_levels - 1)))
    if (length(kept) == length(labels)) next
    # To have no value may mean something else than to have a rare one, so NA becomes a level.
    if (counts[[i]][[1]] > 1 && any(count == 1) && !anyNA(labels)) kept <- c(kept, NA)
    codes <- data.table::fcoalesce(kept - 1L, -1L)
    schema$data_codes <- replace(schema[["data_codes"]] %||% vector("list", schema$width), f, list(codes))
    schema$levels[[f]] <- labels[kept]
  }
  schema
}

has_lost_levels <- function(schema, f) !is.null(schema[["data_codes"]][f][[1]])

# A matrix that is to be binned by a model's `schema`. Bins that are already there cannot be merged, and a tree that
# split a level that the model lacks could not be written down.
with_levels_of <- function(schema, state) {
  own <- state$schema
  if (identical(own, schema)) return(state)
  if (has_raw_values(state)) return(list2env(list(schema = schema, binned = NULL), rlang::env_clone(state)))
  columns <- match_columns(own, schema, "data")
  has_others <- function(f) has_lost_levels(schema, f) && !all(own$levels[[columns[[f]]]] %in% schema$levels[[f]])
  lost <- Filter(has_others, seq_len(schema$width))
  if (length(lost) == 0) return(state)
  fail(
    "{.arg data} has bins for levels of {.var {column_labels(schema, lost)}} that {.arg xgb_model} reads as missing.",
    i = "Make it with {.fn xgb.DMatrix}, which keeps the values and can bin them again."
  )
}

# For each of the `factors`, how many rows have none of its levels and how many have each, on all the ranks. An empty
# `counted` is every row.
count_levels <- function(dataset, schema, factors, counted) {
  done <- 0
  count_part <- function(part) {
    batch <- as_batch(part$table, schema, dataset$missing, "data", quiet = TRUE)
    rows <- if (!isTRUE(all(counted))) counted[done + seq_len(batch$rows)]
    done <<- done + batch$rows
    lapply(factors, function(f) {
      cells <- batch$cells[[batch$columns[[f]]]]
      if (!is.factor(cells)) cells <- integer()
      if (!is.null(rows) && length(cells) > 0) cells <- unclass(cells)[rows]
      codes <- batch$codes[f][[1]]
      counts <- as.double(tabulate(cells, length(codes)))
      c(length(cells) - sum(counts), core_group_totals(codes + 1L, counts, length(schema$levels[[f]])))
    })
  }
  none <- lapply(1 + lengths(schema$levels[factors]), numeric)
  add_up <- function(parts) Reduce(function(a, b) Map(`+`, a, b), parts, none)
  own <- add_up(map_parts(raw_feed(dataset, machine_for(), on_host = TRUE), count_part))
  add_up(gather("counting levels", own))
}
