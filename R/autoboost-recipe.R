# What autoboost() fits. Its rules look only at the effort, the table's size, the objective and the labels' scale.

# `folds` is how many models of each member are bagged, `pace` multiplies the learning rates, `rounds` is the most for
# one model, and `features` is how many derived features a fold keeps.
efforts <- list(
  normal = list(folds = 6, pace = 1, rounds = 500, features = 24, members = c("greedy", "random")),
  quick = list(folds = 4, pace = 1.6, rounds = 300, features = 10, members = "middling"),
  thorough = list(folds = 10, pace = 0.6, rounds = 1500, features = 32, members = c("greedy", "random", "shallow"))
)

# The members make unlike errors, which is why their blend beats each. Greedy trees find sharp edges; deep ones with
# random thresholds follow smooth surfaces; and shallow ones suit tables that are mostly noise. A bag's models share
# their bins, so averaging them cannot mend a coarse one, and each effort has a member with fine bins.
member_params <- list(
  greedy = list(
    eta = 0.08, max_depth = 6, max_bin = 256, subsample = 0.8, colsample_bytree = 0.5, max_cat_to_onehot = 10
  ),
  random = list(
    eta = 0.1, max_depth = 8, max_bin = 128, max_thresholds = 1, lambda = 3, colsample_bytree = 0.6,
    max_cat_to_onehot = 32
  ),
  shallow = list(eta = 0.12, max_depth = 4, subsample = 0.7, colsample_bynode = 0.4, max_cat_to_onehot = 10),
  middling = list(
    eta = 0.08, max_depth = 6, max_bin = 256, max_thresholds = 6, lambda = 2, colsample_bytree = 0.5,
    max_cat_to_onehot = 10
  )
)

# The quick, coarse trees that choose the derived features.
scout_params <- list(eta = 0.25, max_depth = 4, max_bin = 32, colsample_bytree = 0.5, max_cat_to_onehot = 10)

choose_recipe <- function(effort, rows, columns, outputs, has_classes) {
  recipe <- c(efforts[[effort]], list(effort = effort, outputs = outputs, scout = for_columns(scout_params, columns)))
  recipe$scout_rows <- min(max(6000, rows / 40), 50000)
  recipe$scout_rounds <- ceiling((if (effort == "quick") 10 else 20) / sqrt(outputs))

  # With one or two columns, a second member costs little, and a response that jumps at every value needs greedy trees.
  if (columns <= 2) recipe$members <- union(c("greedy", "random"), setdiff(recipe$members, "middling"))

  # Bagging and blending gain less as rows grow. So a large table holds out tenths, and fewer of them.
  size <- rows * max(1, outputs / 4) / 1e5
  recipe$parts <- if (size > 1) 10 else recipe$folds
  recipe$folds <- max(1, floor(recipe$folds / max(size, 1)))
  if (size > 5) recipe$members <- utils::head(recipe$members, if (effort == "thorough") 2 else 1)

  recipe$members <- lapply(member_params[recipe$members], function(params) {
    params$eta <- params$eta * recipe$pace
    if (rows > 1e5) params[c("max_depth", "max_bin")] <- list(params$max_depth + 2, 256)
    if (!has_classes) return(for_columns(params, columns))
    # The softmax takes half steps, and each class's trees have less to learn and less weight to learn it from.
    changes <- list(eta = 2 * params$eta, max_depth = params$max_depth - 1, min_child_weight = 0.1)
    if (identical(params$max_thresholds, 1)) changes$max_bin <- 64
    for_columns(utils::modifyList(params, c(changes, lambda = 1)), columns)
  })
  if (has_classes) recipe$rounds <- recipe$rounds / 2
  recipe
}

# A tree can join only the columns that it is given, so it gets at least four. With so few, each matters in finer
# detail.
for_columns <- function(params, columns) {
  shares <- intersect(names(params), c("colsample_bytree", "colsample_bynode"))
  params[shares] <- lapply(params[shares], max, min(1, 4 / columns))
  if (columns <= 4 && params$max_depth > 4) params$max_bin <- 256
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
