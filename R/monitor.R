# Follows the scores of a training run: logs them, prints them, and says when to stop.
new_monitor <- function(sets, metrics, higher_is_better, nrounds, verbose, print_every_n, patience, maximize) {
  labels <- as.vector(outer(metrics, sets, function(metric, set) paste0(set, "-", metric, recycle0 = TRUE)))
  is_verbose <- check_number(if (is.logical(verbose)) as.integer(verbose) else verbose, "verbose", from = 0) > 0
  print_every_n <- check_number(print_every_n, "print_every_n", from = 1, whole = TRUE)
  stopper <- if (!is.null(patience)) new_stopper(labels, patience, maximize %||% utils::tail(higher_is_better, 1))
  log <- list()

  say <- function(...) if (is_verbose && length(labels) > 0) cat(..., "\n", sep = "")
  show <- function(round) say("[", round, "]\t", paste0(labels, ":", sprintf("%f", log[[round]]), collapse = "\t"))
  has_stopped <- function() !is.null(stopper) && stopper$has_stopped()

  record <- function(scores) {
    round <- length(log) + 1L
    log[[round]] <<- scores
    if (!is.null(stopper)) stopper$record(round, scores[[length(scores)]])
    if ((round - 1) %% print_every_n == 0 || round == nrounds || has_stopped()) show(round)
  }

  # The attributes that the model gets.
  finish <- function() {
    if (length(log) == 0 || length(labels) == 0) return(list())
    early_stop <- if (!is.null(stopper)) stopper$result()
    if (has_stopped()) {
      say("Stopped early. The best round was:")
      show(early_stop$best_iteration)
    }
    columns <- as.vector(outer(metrics, sets, function(metric, set) paste0(set, "_", metric)))
    scores <- matrix(unlist(log), ncol = length(labels), byrow = TRUE, dimnames = list(NULL, columns))
    list(evaluation_log = data.table::data.table(iter = seq_along(log), scores), early_stop = early_stop)
  }

  list(record = record, has_stopped = has_stopped, finish = finish)
}

new_stopper <- function(labels, patience, maximize) {
  patience <- check_number(patience, "early_stopping_rounds", from = 1, whole = TRUE)
  if (length(labels) == 0) fail("{.arg early_stopping_rounds} needs a matrix in {.arg evals} and a metric to watch.")
  label <- labels[[length(labels)]]
  direction <- if (check_flag(maximize, "maximize")) 1 else -1
  best_round <- 0L
  best_score <- NA_real_
  stopped <- FALSE

  record <- function(round, score) {
    if (is.na(score)) {
      fail("Early stopping cannot follow {.val {label}}, which is NaN.", i = "An AUC needs rows of every class.")
    }
    if (best_round == 0L || direction * score > direction * best_score) {
      best_round <<- round
      best_score <<- score
    }
    stopped <<- round - best_round >= patience
  }

  result <- function() {
    list(best_iteration = best_round, best_score = stats::setNames(best_score, label), stopped_by_max_rounds = stopped)
  }

  list(record = record, has_stopped = function() stopped, result = result)
}
