# What autoboost() does to its task before any tree: it checks the parameters once and for all, draws the folds, and
# gives the matrix levels, weights, labels and an intercept that suit the recipe.

ready_task <- function(task, effort, for_xgboost, max_trees) {
  if (mpi_size() > 1) fail("{.fn autoboost} runs in one process, not within {.fn with_mpi}.")
  task$matrix$state <- dataset <- rlang::env_clone(task$matrix$state)
  if (dataset$rows < 4) fail("{.arg x} has {dataset$rows} row{?s}, and at least 4 are needed to hold some out.")
  if (length(rows_with_weight(dataset)) < 2) fail("{.arg weights} must be above zero in at least two rows.")
  dataset$table <- ready_table(host_table(dataset$table))
  settings <- resolve_params(task$params)
  if (find_device(task$params$device %||% "cpu") < 0) task$params$device <- NULL # which has had its warning

  outputs <- if (task$response$kind == "targets") 1 else max(1, length(task$response$names))
  learnt <- if (is_ordinal(settings$objective)) 1 else outputs
  has_classes <- link_of(settings$objective) == "softmax"
  task$recipe <- choose_recipe(effort, dataset$rows, dataset$schema, learnt, has_classes, outputs)
  if (!is.null(task$params[["eta"]])) task$recipe$fine_rounds <- 0
  task$recipe$derives <- !for_xgboost && !is_sparse(dataset$table)
  if (!is.null(task$interactions)) task$recipe <- additive_recipe(task)
  task <- with_folds(with_budget(task, max_trees, for_xgboost))
  # Every model gets these derived features, the scouts too.
  task$recipe$standing <- if (task$recipe$derives) calendar_features(dataset, settings)
  task$params$objective <- best_form_of(settings$objective, dataset)
  without_wild_labels(task, settings)
}

# Draws the folds. Copies of a row stay together in them, and count as one row from here on.
with_folds <- function(task) {
  dataset <- task$matrix$state
  given <- task$rows$folds
  copies <- find_copies(dataset)
  strata <- fold_strata(dataset, task$response)
  recipe <- task$recipe
  task$folds <- make_folds(given, dataset$rows, recipe$parts, recipe$folds, task$params$seed, strata, copies$unit)
  task$skips_rows <- !are_complete(task$folds, dataset$rows)
  if (!task$skips_rows && length(given) > 1) task$evened_folds <- evened_folds(task$folds, dataset, task$response)

  dataset$info$units <- statistic_units(given) %||% statistic_units(dataset$info[["subjects"]])
  dataset$schema <- without_rare_levels(dataset$schema, dataset, are_originals(dataset, copies))
  if (!is.null(copies) && !are_listed(given)) merge_copies(dataset, copies, task$folds)
  task
}

# Gives the weight of a row's copies to the first of them, so that they are one row to a target statistic too.
merge_copies <- function(dataset, copies, folds) {
  merged <- dense_ranks(list(copies$original, fold_numbers(folds, dataset$rows)))
  totals <- rowsum(dataset$info[["weight"]] %||% rep(1, dataset$rows), merged)
  dataset$info$weight <- ifelse(duplicated(merged), 0, totals[merged])
}

# If nearly all the rows of a class are in one group, the fold that holds it out cannot learn the class, and the others
# are scored best by denying it. So trees cannot be chosen by such folds. This returns others, in which those rows are
# dealt among all the folds, or NULL if there is no need. Counts and costs above zero are taken as a class. A class is
# short in a fold whose training rows have under a quarter of their expected count of it.
evened_folds <- function(folds, dataset, response) {
  label <- dataset$info[["label"]]
  is_count <- response$kind == "number" && link_of(response$objective) %in% c("log", "logit")
  if (is.null(response$levels) && !is_count || !identical(sort(held_rows(folds)), seq_len(dataset$rows))) return(NULL)
  class <- 1 + if (is_count) label > 0 else label
  part <- fold_numbers(folds, dataset$rows)
  counts <- table(part, class)
  expected <- outer(dataset$rows - rowSums(counts), colSums(counts) / dataset$rows)
  is_short <- rep(colSums(counts), each = nrow(counts)) - counts < expected / 4 & counts >= 5
  moved <- which(is_short[cbind(part, dense_ranks(class))])
  if (length(moved) == 0) return(NULL)
  part[moved] <- seq_along(moved) %% length(folds) + 1
  listed_folds(split(seq_along(part), part), dataset$rows)
}

# A code such as 999999 would be all that a mean depended on, and a leaf that held two would upset a median. So wild
# labels are brought in to the range of the rest. That changes no median, so there the `given_labels` are still scored.
# Costs are left alone, since a few large ones can truly be most of the total.
without_wild_labels <- function(task, settings) {
  dataset <- task$matrix$state
  objective <- mean_objective(settings$objective)
  is_robust <- predicts(objective, "median", "quantile", "centre") && link_of(objective) == "identity" &&
    all(abs(output_levels(objective, settings) - 0.5) < 0.48)
  if (!is_robust && (!predicts(objective, "mean") || has_amounts(objective, "costs"))) return(task)
  if (is_robust) task$given_labels <- dataset$info$label
  for (k in seq_len(NCOL(dataset$info$label))) {
    cap_wild_labels(dataset, k, link_of(objective), if (!is_robust) task$rows$numbers)
  }
  task
}

# For the k-th target. A label that its offset explains is not wild. It warns if given the rows' `numbers`.
cap_wild_labels <- function(dataset, k, link, numbers) {
  rows <- rows_with_weight(dataset)
  cells <- (k - 1) * dataset$rows + rows
  labels <- dataset$info$label[cells]
  offsets <- dataset$info[["base_margin"]][cells] %||% 0
  is_wild <- are_wild(labels)
  if (any(is_wild)) is_wild <- is_wild & are_wild(if (link == "log") labels / exp(offsets) else labels - offsets)
  if (!any(is_wild)) return(invisible())
  ends <- range(labels[!is_wild])
  dataset$info$label[cells] <- pmin(pmax(labels, ends[[1]]), ends[[2]])
  if (is.null(numbers)) return(invisible())
  caution(
    "The response is {.val {unique(labels[is_wild])}} in {cli::qty(sum(is_wild))}row{?s}
     {as.character(numbers[rows[is_wild]])}, which is far outside the range of the others, {signif(ends[[1]], 4)} to
     {signif(ends[[2]], 4)}.",
    i = "It is learnt and scored as the nearer end of that range. To fit it as it is, use {.fn histboost}."
  )
}

# Whether each is among a few values, up to 1% of them, that are over 100 times as far from the median as all the rest.
are_wild <- function(values) {
  distances <- abs(values - stats::median(values))
  most <- max(2, length(values) %/% 100)
  farthest <- sort(distances, decreasing = TRUE)[seq_len(most + 10)]
  if (length(values) < 50 || farthest[[most + 10]] == 0) return(FALSE)
  distances >= min(farthest[which(farthest[seq_len(most)] > 100 * farthest[seq_len(most) + 1])], Inf)
}

# A task for each of the response's targets, since each needs its own rounds, features and blend. Each has a matrix of
# its own, with any intercept, and with weights whose mean is 1 unless they are a table's counts. Each also has what its
# objective `needs`.
tasks_by_target <- function(task) {
  dataset <- task$matrix$state
  count <- if (task$response$kind == "targets") ncol(dataset$info$label) else 1
  lapply(seq_len(count), function(k) {
    task$matrix$state <- own <- rlang::env_clone(dataset)
    if (count > 1) {
      own$info$label <- own$info$label[, k]
      own$info$base_margin <- if (has_offset(own)) matrix(own$info$base_margin, own$rows, count)[, k]
      task$params$base_score <- if (!is.null(task$params$base_score)) rep_len(task$params$base_score, count)[[k]]
    }
    task <- with_positive_weights(task)
    weights <- own$info[["weight"]]
    if (any(weights > 0) && !has_counts(own)) change_weights(own, function(all) all / mean(weights[weights > 0]))
    task$params <- with_aft_scale(task$params, task$matrix, task$rows$folds)
    task$intercept <- start_task_at_intercept(task)
    task$needs <- c(objective_needs(suppressWarnings(resolve_params(task$params)), own$info), count_needs(own))
    with_fold_intercepts(task)
  })
}

# As weights, `scale_pos_weight` reaches the stopping, the blend and the score, and not only the trees.
with_positive_weights <- function(task) {
  factor <- task$params[["scale_pos_weight"]]
  if (is.null(factor) || !"scale_pos_weight" %in% objectives[[task$params$objective]]$params) return(task)
  dataset <- task$matrix$state
  change_weights(dataset, function(weights) weights * ifelse(dataset$info$label == 1, factor, 1))
  task$params$scale_pos_weight <- NULL
  task
}
