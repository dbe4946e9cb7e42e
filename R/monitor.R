# Follows the scores of a training run: logs them, prints them, and says when to stop.
new_monitor <- function(sets, metrics, higher_is_better, printer, patience, maximize) {
  name_scores <- function(joint) paste0(rep(sets, each = length(metrics)), joint, metrics, recycle0 = TRUE)
  labels <- name_scores("-")
  stopper <- if (!is.null(patience)) new_stopper(labels, patience, maximize %||% utils::tail(higher_is_better, 1))
  log <- list()

  has_stopped <- function() !is.null(stopper) && stopper$has_stopped()

  record <- function(scores) {
    if (length(scores) == 0) return(invisible())
    round <- length(log) + 1L
    log[[round]] <<- stats::setNames(scores, labels)
    if (!is.null(stopper)) stopper$record(round, scores[[length(scores)]])
    printer(round, log[[round]], always = has_stopped())
  }

  # The attributes that the model gets.
  finish <- function() {
    if (length(log) == 0) return(list())
    early_stop <- if (!is.null(stopper)) stopper$result()
    best <- early_stop$best_iteration
    if (has_stopped()) printer(best, log[[best]], always = TRUE, heading = "Stopped early. The best round was:\n")
    scores <- matrix(unlist(log), ncol = length(labels), byrow = TRUE, dimnames = list(NULL, name_scores("_")))
    list(evaluation_log = data.table::data.table(iter = seq_along(log), scores), early_stop = early_stop)
  }

  list(record = record, has_stopped = has_stopped, finish = finish)
}

new_printer <- function(verbose, every, nrounds) {
  is_verbose <- check_number(if (is.logical(verbose)) as.integer(verbose) else verbose, "verbose", from = 0) > 0
  every <- check_number(every, "print_every_n", from = 1, whole = TRUE)
  function(round, scores, always, heading = "") {
    if (!is_verbose || !any(always, (round - 1) %% every == 0, round == nrounds)) return(invisible())
    cat(heading, "[", round, "]", paste0("\t", names(scores), ":", sprintf("%f", scores)), "\n", sep = "")
  }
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
