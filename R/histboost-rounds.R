# What histboost() does with neither `nrounds` nor an `eval_set`: it cross-validates one setting to choose the rounds,
# and then fits that many to all the rows.

# Small steps, on samples of the rows and columns. A free split of a factor's levels fits their noise much sooner than
# the other columns are learnt, so a split takes one level, or a few of very many.
plain_params <- list(
  eta = 0.06, subsample = 0.8, colsample_bynode = 0.5, max_cat_to_onehot = 100, max_cat_threshold = 8
)

# Under MPI each rank has only its share of the rows, and folds need them all.
chooses_rounds <- function(task, is_left_open) {
  is_left_open && mpi_size() == 1 && length(rows_with_weight(task$matrix$state)) >= 10
}

# The task's parameters, with our own where none are given, and with one seed for the folds and the model.
with_plain_params <- function(task) {
  settings <- quiet_settings(task$params)
  task$params$seed <- settings$seed
  # These suit ordinary boosting, and not dropout, random forests or a linear model.
  if (settings$booster != "gbtree" || settings$num_parallel_tree > 1) return(task$params)

  dataset <- task$matrix$state
  own <- utils::modifyList(plain_params, as.list(count_needs(dataset)))
  # A large table has less noise to average out, and would take too many small steps.
  own$eta <- own$eta * signif(min(max(dataset$rows / 2e4, 1)^0.4, 4), 2)
  own$colsample_bynode <- max(own$colsample_bynode, min(1, 4 / dataset$schema$width))
  if (dataset$rows < 2000 && settings$max_leaves == 0) own$max_depth <- 4
  if (suits_random_thresholds(dataset, settings)) own$max_thresholds <- 1
  # The softmax takes half steps, and each class's trees have less weight to learn from.
  if (link_of(settings$objective) == "softmax") own[c("eta", "min_child_weight")] <- list(2 * own$eta, 0.1)
  if (can_balance(settings)) own$balance_totals <- TRUE
  if (predicts(settings$objective, "median", "quantile")) own <- c(own, objective_needs(settings, dataset$info))
  own <- for_small_weights(own, settings, dataset$info[["weight"]])

  given <- canonical_names(names(suppressWarnings(current_params(task$params))))
  # Shares of the columns multiply, so one that is given stands alone.
  if (any(startsWith(given, "colsample_"))) own$colsample_bynode <- NULL
  c(task$params, own[!names(own) %in% given])
}

# The limits on a leaf count rows of weight 1. Weights that are shares of a total would otherwise allow no split.
for_small_weights <- function(own, settings, weights) {
  unit <- if (is.null(weights)) 1 else mean(weights[weights > 0])
  if (unit >= 1) return(own)
  limits <- c("min_child_weight", "lambda")
  replace(own, limits, lapply(utils::modifyList(settings, own)[limits], `*`, unit))
}

# The best of all thresholds fits the noise of a few rows. But with one or two columns, the response may jump at each.
suits_random_thresholds <- function(dataset, settings) {
  is_small_table(dataset) && dataset$schema$width > 2 && settings$tree_method != "exact"
}

# Resolves the parameters for the core, which cannot call a metric that is an R function. The final fit gives the
# warnings.
quiet_settings <- function(params) suppressWarnings(resolve_params(split_custom(params, NULL, NULL)$params))

# Gives the task its folds, as `parts`.
with_parts_drawn <- function(task) {
  dataset <- task$matrix$state
  copies <- find_copies(dataset)
  # A large table need not have every row held out.
  task$parts <- draw_parts(task, if (dataset$rows > 1e5) 10 else 5, min(max(1e5 %/% dataset$rows, 1), 5), copies)
  # Trees would learn a level with one row by heart. As missing values, such levels teach them what to do with new ones.
  dataset$schema <- without_rare_levels(dataset$schema, dataset, are_originals(dataset, copies))
  task
}

# `fit_for(task, rounds)` trains on all the rows. The model also learns what the held-out rows tell of new ones.
fit_by_folds <- function(task, patience, fit_for) {
  unfinished$result <- NULL
  if (can_fit_in_stages(task$params)) return(fit_stages_by_folds(task, patience, fit_for))
  task <- with_capped_weights(task)
  task$intercept <- start_task_at_intercept(task)
  if (is.null(task$parts)) task <- with_parts_drawn(task)
  chosen <- rounds_by_folds(with_fold_intercepts(task), patience)
  model <- fit_for(task, chosen$rounds)
  state <- model$state
  state$held_out <- chosen$held_out
  if (any(chosen$shifts != 0)) shift_margins(state, chosen$shifts)
  if (all(is.finite(chosen$margins))) calibrate_on_folds(model, task$matrix, task$parts, chosen$margins, TRUE)
  if (chosen$rounds == 0) with_verbosity(task$params[["verbosity"]] %||% 1, caution_of_no_rounds(task))
  model
}

# One round shows whether the parameters allow any split.
caution_of_no_rounds <- function(task) {
  state <- suppressWarnings(xgb.train(task$params, task$matrix, 1, verbose = 0))$state
  cause <- if (!is_linear(state) && all(state$forest$size == 1)) why_no_split(state, task$matrix$state)
  caution(
    "Nothing beat a constant on the held-out rows, so the model is that constant.",
    i = cause %||% "To fit the training rows regardless, give {.arg nrounds}.", class = "histboost_poor_fit"
  )
}

# Returns the `rounds`, which are 0 if no trees beat a constant; their `held_out` record; the held-out `margins`;
# and any `shifts` that those needed, as the model's will.
rounds_by_folds <- function(task, patience) {
  if (!is.null(task$params[["scale_pos_weight"]])) {
    task$matrix$state <- rlang::env_clone(task$matrix$state)
    task <- with_positive_weights(task)
  }
  settings <- quiet_settings(task$params)
  metrics <- deciding_metrics(settings)
  tick <- new_share_bar(settings$verbosity)
  for (metric in metrics) {
    found <- follow_metric(task, replace(settings, "eval_metric", metric), patience, tick)
    if (found$beats_constant) break
  }
  held <- held_rows(task$parts)
  if (!found$beats_constant) {
    found$rounds <- 0
    found$margins <- held_out_starts(task$matrix$state, task$parts, found$starts)
  } else if (has_trees(settings) && predicts(settings$objective, "quantile", "time")) {
    found$shifts <- find_shifts(task$matrix$state, held, found$margins, settings)
    found$margins <- add_intercept(found$margins, found$shifts)
  }
  held_out <- held_out_of_result(task, found, replace(settings, "eval_metric", metrics[[1]]))
  c(found, list(held_out = held_out))
}

# A result as from score_settings(), and whether it `beats_constant`. The limits on rounds grow as the steps shrink.
follow_metric <- function(task, settings, patience, tick) {
  rounds_for <- function(steps, least, most) min(max(round(steps / settings$eta), least), most)
  most <- if (settings$booster == "dart") 100 else rounds_for(60, 100, 10000) # whose rounds grow ever slower
  most <- task[["most_rounds"]] %||% most
  patience <- if (is.null(patience)) rounds_for(2, 10, 200) else check_limit(patience, "early_stopping_rounds")
  boost <- function(rounds, patience, tick) {
    found <- NULL
    keep <- function(i, result) found <<- result
    with_verbosity(0, score_settings(list(settings), task$matrix, task$parts, rounds, patience, keep, tick))
    held_out <- held_out_of_result(task, found, settings)
    gain <- loss_direction(settings) * (held_out$constant - held_out$score)
    c(found, beats_constant = isTRUE(gain > 0) && !all(is.na(found$fold_scores)))
  }
  found <- boost(most, patience, tick)
  if (!found$beats_constant) return(found)
  starts <- held_out_starts(task$matrix$state, task$parts, found$starts)
  rounds <- ceiling(found$rounds * share_to_trust(task$matrix$state, task$parts, found$margins, starts, settings))
  if (rounds == 0) return(replace(found, "beats_constant", FALSE))
  fewer <- if (rounds < found$rounds) boost(rounds, Inf, invisible)
  if (isTRUE(fewer$beats_constant)) fewer else found
}
