# Follows the scores of a training run: logs them, prints them, and says when to stop. `done` rounds came before it.
new_monitor <- function(sets, metrics, higher_is_better, done, printer, patience, maximize) {
  force(done)
  force(printer)
  labels <- paste0(rep(sets, each = length(metrics)), "-", metrics, recycle0 = TRUE)
  stopper <- if (!is.null(patience)) new_stopper(labels, patience, maximize %||% utils::tail(higher_is_better, 1))
  log <- list()

  has_stopped <- function() !is.null(stopper) && stopper$has_stopped()

  record <- function(scores) {
    if (length(scores) == 0) return(invisible())
    scores <- log[[length(log) + 1]] <<- stats::setNames(scores, labels)
    round <- done + length(log)
    if (!is.null(stopper)) stopper$record(round, scores[[length(scores)]])
    printer(round, scores, always = has_stopped())
  }

  # The attributes that the model gets.
  finish <- function(earlier_log) {
    if (length(log) == 0) return(list())
    early_stop <- if (!is.null(stopper)) stopper$result()
    best <- early_stop$best_iteration
    if (has_stopped()) printer(best, log[[best - done]], always = TRUE, "Stopped early. The best round was:\n")
    scores <- `colnames<-`(do.call(rbind, log), chartr("-", "_", labels))
    logs <- list(earlier_log, data.table::data.table(iter = done + seq_along(log), scores))
    list(evaluation_log = data.table::rbindlist(logs, fill = TRUE), early_stop = early_stop)
  }

  list(record = record, has_stopped = has_stopped, finish = finish)
}

new_printer <- function(verbose, every, first, last) {
  is_verbose <- check_number(if (is.logical(verbose)) as.integer(verbose) else verbose, "verbose", from = 0) > 0
  every <- check_number(every, "print_every_n", from = 1, whole = TRUE)
  force(first)
  function(round, scores, always, heading = "") {
    if (!is_verbose || !any(always, (round - first) %% every == 0, round == last)) return(invisible())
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
