# The settings that histboost_tune() draws. Their ranges depend only on the table's size and the objective.

# A Latin hypercube: each parameter's range is cut into `count` equal parts, and each part is used once.
draw_grid <- function(count, task) {
  if (!is.numeric(count) || length(count) != 1) {
    fail(
      "{.arg grid} must be a data frame of settings or a number of them, not {describe(count)}.",
      i = if (is.list(count)) "{.fn expand.grid} makes a data frame of every combination."
    )
  }
  count <- check_number(count, "grid", from = 1, to = 1e5, whole = TRUE)
  fixed <- current_params(task$params)
  space <- if (identical(fixed[["booster"]], "gblinear")) linear_space() else tree_space(task$matrix, fixed)
  draws <- matrix(core_uniforms(count * length(space), check_parameter(fixed$seed, "seed")), count)
  columns <- Map(function(value_at, j) value_at((order(draws[, j]) - 0.5) / count), space, seq_along(space))
  columns <- columns[!meanings_of(names(space)) %in% meanings_of(names(fixed))]
  if (length(columns) == 0) {
    fail("There is no {.arg grid} to draw, since the call sets all of {.arg {names(space)}}.")
  }
  unique(new_frame(columns, count))
}

# Each range is a function from shares, between 0 and 1, to values. They are rounded, so that they are easy to copy and
# the same on every platform.
even_range <- function(from, to) function(shares) round(from + shares * (to - from), 2)

log_range <- function(from, to) function(shares) signif(from * (to / from)^shares, 2)

range_among <- function(values) function(shares) values[ceiling(shares * length(values))]

linear_space <- function() list(reg_lambda = log_range(1e-5, 1), reg_alpha = log_range(1e-6, 0.1))

tree_space <- function(matrix, fixed) {
  rows <- nrow(matrix)
  # These limits are on sums of hessians. A row's is 1 for squared error, and under most other losses far less.
  hessian <- if (link_of(fixed$objective) == "identity") 1 else 0.1
  is_exact <- identical(fixed[["tree_method"]], "exact") || any(grepl("grow_colmaker", fixed[["updater"]]))
  drop_nulls(list(
    max_depth = range_among(2:min(max(round(log2(rows)) - 3, 4), 10)),
    # A large table needs more trees, and each costs more.
    learning_rate = if (rows > 5e4) log_range(0.05, 0.3) else log_range(0.02, 0.2),
    min_child_weight = log_range(hessian, hessian * min(max(rows / 50, 4), 100)),
    reg_lambda = log_range(0.3, 30),
    subsample = even_range(0.5, 1),
    max_thresholds = if (!is_exact) range_among(c(0, 0, 8, 2)),
    # A tree can join only the columns that it is given, so it gets at least four.
    colsample_bytree = if (ncol(matrix) > 4) even_range(max(4 / ncol(matrix), 0.3), 1)
  ))
}
