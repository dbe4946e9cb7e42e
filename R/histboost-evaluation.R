# The `eval_set` of histboost(). Returns the matrices to `train` on and, if there is one, to `eval`. A share that
# `keeps_copies` together never has a row whose copy is trained on, and no share has part of a subject.
split_for_evaluation <- function(task, eval_set, keeps_copies) {
  all <- task$matrix
  if (length(eval_set) == 0) return(list(train = all))
  if (!is.atomic(eval_set) || is.matrix(eval_set)) {
    rows <- rows_to_score(evaluation_rows(eval_set, task$rows), task$response, task$rows[["formula"]])
    return(list(train = all, eval = labelled_matrix(rows, task$response, task$missing, "eval_set")))
  }
  classes <- if (!is.null(task$response$levels)) all$state$info[["label"]]
  held <- if (length(eval_set) == 1) {
    units <- if (keeps_copies) find_copies(all$state)$unit else all$state$info[["subjects"]]
    draw_held_rows(eval_set, nrow(all), classes, units)
  } else {
    check_held(eval_set, task$rows)
  }
  if (length(held) == 0) return(list(train = all))
  if (!all(classes %in% classes[-held])) caution("{.arg eval_set} leaves some classes of {.arg y} out of training.")
  list(train = xgb.slice.DMatrix(all, seq_len(nrow(all))[-held]), eval = xgb.slice.DMatrix(all, held))
}

evaluation_rows <- function(eval_set, training) {
  formula <- training[["formula"]]
  if (is.data.frame(eval_set) && !is.null(formula)) {
    labels <- evaluate_labels(formula, training$formula_env, eval_set, "eval_set")
    return(add_features(labels, formula, training$formula_env, eval_set, "eval_set"))
  }
  listed_rows(eval_set) %||% fail(
    "{.arg eval_set} must be a share of the rows, their numbers, or a table with its response.",
    i = "Give a table as {.code list(x = , y = )}, or after a formula as a data frame."
  )
}

# A list of `x` and `y`, with any `weights` and `base_margin`. Anything else gives NULL.
listed_rows <- function(rows) {
  if (rlang::is_bare_list(rows, 2) && is.null(names(rows))) names(rows) <- c("x", "y")
  is_pair <- rlang::is_bare_list(rows) && all(c("x", "y") %in% names(rows))
  if (is_pair && all(names(rows) %in% c("x", "y", "weights", "base_margin"))) rows
}

draw_held_rows <- function(share, rows, classes, units = NULL) {
  if (!is.numeric(share) || !isTRUE(share >= 0 && share < 1)) {
    fail("As one value, {.arg eval_set} must be a fraction between zero and one, not {describe(share)}.")
  }
  count <- round(share * rows)
  if (count == 0) {
    if (share > 0) caution("An {.arg eval_set} of {share} is none of the {rows} row{?s}, so there is none.")
    return(integer())
  }
  shuffled <- sample.int(rows)
  units <- units %||% seq_len(rows)
  shuffled <- shuffled[order(match(units[shuffled], intersect(shuffled, units)))] # a unit goes by its first row
  last_of_classes <- shuffled[!duplicated(classes[shuffled], fromLast = TRUE)]
  spare <- shuffled[!units[shuffled] %in% units[last_of_classes]]
  if (count > min(length(spare), rows - 2)) {
    fail("An {.arg eval_set} of {share} leaves too few rows. Training needs two, and one of each class.")
  }
  which(units %in% units[spare[seq_len(count)]])
}

# The numbers are those of the whole table. Returns the places of those rows among the ones that are left.
check_held <- function(held, rows) {
  if (!is.numeric(held) || !all(held %in% seq_len(rows$given_count))) {
    fail(
      "The indices in {.arg eval_set} must be integers from 1 to {rows$given_count}.",
      i = if (is.logical(held)) "Use {.fn which} on a logical vector."
    )
  }
  # `subset` may repeat a row, and then all its copies are held out.
  places <- match(held, rows$numbers)
  places <- c(places[!is.na(places)], which(duplicated(rows$numbers) & rows$numbers %in% held))
  if (length(places) == 0) fail("{.arg eval_set} has only rows that are left out, as by {.arg subset}.")
  if (length(unique(places)) == length(rows$numbers)) fail("{.arg eval_set} leaves no rows to train on.")
  places
}

refuse_early_stopping <- function(rounds) {
  if (is.null(rounds)) return(invisible())
  fail("{.arg early_stopping_rounds} needs an {.arg eval_set}, such as 0.2 for a fifth of the rows.")
}

# Gives the scores if none have been printed, and says if they were still improving.
report_fit <- function(model, matrices, shows_scores, maximize) {
  if (!is_first_rank() || global_config$verbosity == 0) return(invisible())
  if (!is.null(model$state[["held_out"]])) writeLines(describe_score(model$state$held_out))
  log <- attr(model, "evaluation_log")
  if (is.null(matrices$eval) || min(NROW(log), NCOL(log)) < 2) return(invisible())
  round <- model$state$best_round %||% model$state$rounds
  if (shows_scores) writeLines(format_scores(round, unlist(log[match(round, log$iter), ])[-1]))
  is_rising <- maximize %||% (loss_direction(model$state$params) < 0)
  if (!identical((if (is_rising) which.max else which.min)(log[[ncol(log)]]), nrow(log))) return(invisible())
  cli::cli_inform(class = "histboost_message", c(
    i = "The best round is the last one, so the model was still improving. Try more {.arg nrounds}, or {.fn autoboost}."
  ))
}
