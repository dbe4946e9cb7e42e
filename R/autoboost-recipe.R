# What autoboost() fits. Its rules look only at the effort, the table's size, the objective and the labels' scale.

# Of an effort:
#   folds         how many there are
#   trial_rows    all the members are tried on as many folds as hold out this many rows
#   pace          multiplies the learning rates
#   rounds        the most for a member on the folds
#   features      the most derived features for a member
#   scout_rows    the rows of a fold on which scouts choose those features, unless the table is very long
#   scout_rounds  for each of those scouts
#   waves         the most times that variations on the best members are tried
#   copies        how many models of each member are fitted to all the rows
#   fine_rounds   see refit_members()
efforts <- list(
  normal = list(
    folds = 5, trial_rows = 2500, pace = 1.2, rounds = 800, features = 100, waves = 0, copies = 2, fine_rounds = 200,
    scout_rows = 6000, scout_rounds = 20,
    members = c("rich", "smooth", "greedy", "random", "shallow", "additive", "fine")
  ),
  quick = list(
    folds = 3, trial_rows = 1000, pace = 2.5, rounds = 250, features = 16, waves = 0, copies = 1, fine_rounds = 200,
    scout_rows = 6000, scout_rounds = 10, members = c("random", "shallow", "additive")
  ),
  thorough = list(
    folds = 8, trial_rows = 10000, pace = 0.8, rounds = 2000, features = 100, waves = 3, copies = 4, fine_rounds = 600,
    scout_rows = 15000, scout_rounds = 40,
    members = c(
      "rich", "smooth", "greedy", "random", "shallow", "additive", "fine", "narrow", "encoded", "deep", "sharp",
      "intricate"
    )
  )
)

# One member on one fold, with steps large enough for so few `rounds`.
draft_effort <- function(rounds) {
  list(
    folds = 1, trial_rows = 1, pace = min(max(150 / rounds, 1), 7), rounds = rounds, features = 0, waves = 0,
    copies = 1, fine_rounds = 0, scout_rows = 6000, scout_rounds = 10, members = "greedy"
  )
}

few_features <- 24

# The members make unlike errors, which is why their blend beats each. They see the table in three ways, and those that
# see it alike are trained together: with many derived features in coarse bins, with a few in fine bins, or as it is.
member_entries <- local({
  with_many <- function(...) list(features = 100, max_bin = 64, max_cat_to_onehot = 18, max_thresholds = 1, ...)
  with_few <- function(...) list(features = few_features, max_bin = 256, max_cat_to_onehot = 10, ...)
  as_it_is <- function(...) list(features = 0, max_bin = 256, target_statistics = FALSE, ...)
  list(
    rich = with_many(eta = 0.06, max_depth = 6, min_child_weight = 3, colsample_bytree = 0.4),
    smooth = with_many(eta = 0.1, max_depth = 3, lambda = 5, colsample_bytree = 0.3),
    intricate = with_many(eta = 0.08, max_depth = 10, min_child_weight = 0.5, lambda = 5, colsample_bytree = 0.2),
    greedy = with_few(eta = 0.07, max_depth = 6, subsample = 0.8, colsample_bytree = 0.5),
    random = with_few(eta = 0.08, max_depth = 8, max_thresholds = 1, lambda = 3, colsample_bytree = 0.6),
    shallow = as_it_is(eta = 0.06, max_depth = 4, min_child_weight = 3, subsample = 0.8, colsample_bytree = 0.6),
    additive = as_it_is(eta = 0.2, max_depth = 1, max_thresholds = 1, colsample_bytree = 0.5, max_cat_to_onehot = 100),
    fine = as_it_is(
      eta = 0.12, max_depth = 6, max_thresholds = 1, min_child_weight = 0.1, colsample_bytree = 0.7,
      max_cat_to_onehot = 100
    ),
    narrow = as_it_is(
      eta = 0.12, max_depth = 8, max_thresholds = 1, lambda = 5, colsample_bytree = 0.15, max_cat_to_onehot = 100
    ),
    deep = as_it_is(eta = 0.07, max_depth = 12, max_thresholds = 1, colsample_bynode = 0.3, max_cat_to_onehot = 100),
    sharp = list(
      features = 0, max_bin = 1024, max_cat_to_onehot = 10, eta = 0.08, max_depth = 6, subsample = 0.8,
      colsample_bytree = 0.5
    ),
    # Every factor is replaced by its target statistics.
    encoded = list(
      features = 0, max_bin = 256, max_cat_to_onehot = 3, eta = 0.06, max_depth = 6, max_thresholds = 4,
      colsample_bynode = 0.5
    )
  )
})

# The quick, coarse trees that choose the derived features.
scout_params <- list(eta = 0.25, max_depth = 4, max_bin = 32, colsample_bytree = 0.5, max_cat_to_onehot = 10)

# Of a row's `margins`, the first so many `outputs` have trees with splits.
choose_recipe <- function(effort, rows, schema, outputs, has_classes, margins = outputs) {
  columns <- schema$width
  recipe <- if (is.numeric(effort)) draft_effort(effort) else efforts[[effort]]
  recipe <- c(recipe, list(effort = effort, outputs = outputs, margins = margins))
  recipe$scout <- for_columns(scout_params, columns)
  recipe$scout_rows <- min(max(recipe$scout_rows, rows / 40), 50000)
  recipe$scout_rounds <- ceiling(recipe$scout_rounds / sqrt(outputs))

  # A small table has time for more members, folds and copies, and gains the most from them.
  if (effort == "normal" && rows * outputs <= 6000) {
    recipe[c("members", "folds", "copies")] <- list(c(recipe$members, "narrow", "encoded", "deep"), 8, 3)
  }
  # Blending gains less as rows grow. So a large table holds out tenths, and fewer of them.
  size <- rows * max(1, outputs / 4) / 1e5
  # Once a third of the rows is enough to try the members on, further folds add time and no accuracy.
  if (size <= 1 && rows >= 3 * recipe$trial_rows) recipe$folds <- min(recipe$folds, 3)
  recipe$parts <- if (size > 1) 10 else if (recipe$folds == 1) 5 else recipe$folds
  recipe[c("folds", "copies")] <- pmax(1, floor(c(recipe$folds, recipe$copies) / max(size, 1)))
  if (size > 5) recipe$members <- c("greedy", "random", "rich")[seq_len(ceiling(length(recipe$members) / 4))]
  # With one or two columns a member costs little, and a response that jumps at every value needs greedy trees.
  if (columns <= 2) recipe$members <- union(recipe$members, "greedy")

  recipe$members <- lapply(member_entries[recipe$members], function(entry) {
    entry[c("eta", "features")] <- list(entry$eta * recipe$pace, min(entry$features, recipe$features))
    entry <- for_size(entry, rows, max(0, lengths(schema$levels)))
    for_columns(if (has_classes) for_classes(entry) else entry, columns)
  })
  recipe$features <- max(vapply(recipe$members, `[[`, 0, "features"))
  if (has_classes) recipe[c("rounds", "fine_rounds")] <- list(ceiling(recipe$rounds / 2), recipe$fine_rounds / 2)
  recipe
}

for_size <- function(entry, rows, most_levels) {
  # Most of a small table's time would go on bins that are empty.
  entry$max_bin <- min(entry$max_bin, max(2^round(log2(rows / 10)), 64))
  if (rows > 1e5) entry$max_depth <- entry$max_depth + 2
  # Sets of very many levels are slow to find, and fill the model.
  if (most_levels > 500 && isFALSE(entry$target_statistics)) {
    entry[c("target_statistics", "max_cat_to_onehot")] <- list(TRUE, 100)
  }
  entry
}

# The softmax takes half steps, and each class's trees have less to learn and less weight to learn it from.
for_classes <- function(entry) {
  utils::modifyList(entry, list(
    eta = min(2 * entry$eta, 0.7), max_depth = max(entry$max_depth - 1, 2),
    min_child_weight = 0.1 * (entry$min_child_weight %||% 1), lambda = max((entry$lambda %||% 1) / 3, 1)
  ))
}

# Four variations on the entries with the most weight. Each has trees of another depth, and other limits on its leaves.
vary_entries <- function(entries, weights, wave) {
  best <- rep_len(utils::head(order(-weights), 3), 4)
  varied <- lapply(seq_along(best), function(k) {
    entry <- entries[[best[[k]]]]
    draws <- core_uniforms(4, 10 * wave + k)
    one_of <- function(options, draw) options[[1 + floor(draws[[draw]] * length(options))]]
    utils::modifyList(entry, list(
      max_depth = min(max(entry$max_depth + one_of(c(-2, -1, 1, 2, 3), 1), 2), 12),
      min_child_weight = (entry$min_child_weight %||% 1) * one_of(c(0.1, 1, 4), 2),
      lambda = (entry$lambda %||% 1) * one_of(c(0.2, 1, 5), 3), max_thresholds = one_of(c(0, 1, 1, 4), 4)
    ))
  })
  stats::setNames(varied, paste0(sub("[0-9]+$", "", names(entries)[best]), 4 * (wave - 1) + seq_along(best)))
}

# A tree can join only the columns that it is given, so it gets at least four. With so few, each matters in finer
# detail.
for_columns <- function(params, columns) {
  shares <- intersect(names(params), c("colsample_bytree", "colsample_bynode"))
  params[shares] <- lapply(params[shares], max, min(1, 4 / columns))
  if (columns <= 4 && params$max_bin > 32) params$max_bin <- max(params$max_bin, 256)
  params
}

# Squared log error's steps must be as large as the labels, and its hessians vanish, unless it has a log link. An offset
# is to be added to the prediction, which rules that link out.
best_form_of <- function(objective, dataset) {
  needs_log_link <- objective == "reg:squaredlogerror" && !has_offset(dataset) && max(dataset$info$label) > 20
  if (needs_log_link) "reg:rmsle" else objective
}

# What some objectives need of every member, given the user's `params` and the rows' `info`.
objective_needs <- function(params, info) {
  if (is_aft(params$objective)) return(list(aft_standardize = TRUE))
  labels <- info[["label"]][(info[["weight"]] %||% 1) > 0]
  if (length(labels) == 0) return(list())
  # A leaf needs about two rows beyond its quantile: 4 in all for the median, and 20 for the first decile.
  most <- max(1, length(labels) / 20)
  rows_for <- function(alpha) list(min_child_weight = min(2 / min(alpha, 1 - alpha, 0.5), most))
  switch(params$objective,
    "reg:absoluteerror" = rows_for(0.5),
    "reg:quantileerror" = rows_for(params$quantile_alpha),
    # Errors far beyond the slope have tiny hessians, so the slope follows the labels, and no step may leap past them.
    "reg:pseudohubererror" = list(huber_slope = spread_of(labels) / 10, max_delta_step = spread_of(labels) / 2),
    "reg:squaredlogerror" = squared_log_needs(labels),
    list()
  )
}

# Its hessians shrink with the square of the labels, so the limits on them must too.
squared_log_needs <- function(labels) {
  hessian <- 1 / (1 + max(stats::median(labels), 0))^2
  # The objective allows no hessian below 1e-6, and has next to none for a label far below its prediction. So steps fall
  # short of large labels, and overshoot those that are many times apart.
  if (hessian < 1e-6 || max(labels) > 20 && 1 + max(labels) > 20 * (1 + min(labels))) {
    caution(
      "With an offset, squared log error learns poorly from labels that are large or far apart.",
      i = paste0(fit_logs, ", and give it the log of the offset.")
    )
  }
  list(lambda = hessian, min_child_weight = hessian)
}
