# What a model from autoboost() tells of its fit. Its state has two fields for that:
#   blend      the `effort`, and each member's `weights` and `rounds`
#   held_out   the `margins` of the training rows, which are NA for any that were never held out; the number of `folds`;
#              and the `metric`, with its `score`, that score's `error`, and the score of a `constant`

# `is_as_cv` asks for the error across the folds, however few they are.
held_out_record <- function(state, folds, margins, starts, params, is_as_cv = FALSE) {
  rows <- held_rows(folds)
  part <- if (length(folds) < 3) equal_runs(length(rows), 5) else folds_of_held_rows(folds)
  score_of <- function(at, margins) score_if_possible(state, rows[at], params)(margins[at, , drop = FALSE])
  scores_of <- function(margins, parts = part) vapply(places_by_part(parts), score_of, 0, margins)
  error <- standard_error(scores_of(margins))
  # Three or four folds may agree by chance, so the error is at least what twenty random parts of the rows show.
  if (!is_as_cv && length(folds) %in% 3:4 && length(rows) >= 200) {
    at_random <- random_order(length(rows), 1) %% 20L + 1L
    error <- max(error, data.table::fcoalesce(standard_error(scores_of(margins, at_random)), 0))
  }
  # A metric such as AUC looks only at order, and the folds' unequal constants would have one if scored together.
  is_of_order <- loss_direction(params) < 0
  constant <- if (is_of_order) mean(scores_of(starts), na.rm = TRUE) else score_of(seq_along(rows), starts)
  by_row <- matrix(NA_real_, state$rows, ncol(margins))
  by_row[distinct_rows(rows), ] <- mean_by_row(margins, rows)
  list(
    margins = by_row, folds = length(folds),
    metric = utils::tail(params$eval_metric, 1), score = score_of(seq_along(rows), margins),
    error = error, constant = constant
  )
}

# As new_scorer(), but the score is NA if there can be none, as when no row has weight.
score_if_possible <- function(state, rows, params) {
  score <- new_scorer(state, rows, params)
  function(margins) tryCatch(score(margins), histboost_error = function(fault) NA_real_)
}

standard_error <- function(scores) stats::sd(scores, na.rm = TRUE) / sqrt(sum(!is.na(scores)))

# Repeated folds hold a row out more than once.
mean_by_row <- function(margins, rows) {
  if (max(tabulate(rows)) <= 1) return(as.matrix(margins)[order(rows), , drop = FALSE])
  rowsum(margins, rows) / c(rowsum(rep(1, length(rows)), rows))
}

# The members' learning curves, laid out as an evaluation log. All are scored after the same rounds, until they stop.
member_log <- function(curves, params) {
  rounds <- curves[[which.max(lengths(curves))]][, 1]
  scores <- lapply(curves, function(curve) curve[, 2][seq_along(rounds)])
  names(scores) <- column_name(paste0(names(curves), "-", utils::tail(params$eval_metric, 1)))
  data.table::as.data.table(c(list(iter = rounds), scores))
}

#' Look at a model from autoboost()
#'
#' `print()` gives the held-out score beside that of a constant, and the members of the blend. The score's error is its
#' standard error across the folds, or across twenty random parts if that is larger and there are only three or four
#' folds. The score tends to be a little worse than that on new rows, since the folds' models have fewer rows to learn
#' from than the final ones. But with `effort = "thorough"` on a small table it can be a few percent too good, since the
#' same rows have chosen among many members. `plot()` draws the members' held-out learning curves, or the terms of an
#' [additive model][additive_models].
#'
#' @param x,object A model from [autoboost()].
#' @param held_out Must be `TRUE`, since a model does not keep its training rows to predict them again.
#' @param type As in [predict()][predict.histboost]: `"response"`, `"raw"`, `"class"`, `"prob"` or
#'   `"parameters"`.
#' @param threshold For `type = "class"`, as in [predict()][predict.histboost].
#' @param ... Not used.
#' @return `fitted()` gives each training row's prediction by the models that did not learn from it, or `NA` if it was
#'   never held out.
#' @examples
#' model <- autoboost(Species ~ ., iris, effort = "quick", nthreads = 2)
#' table(iris$Species, fitted(model, held_out = TRUE, type = "class"))
#' @export
print.autoboost <- function(x, ...) {
  state <- check_format(x, "x")$state
  writeLines(c("autoboost model", describe_fit(x), describe_outputs(state), describe_blend(state)))
  invisible(x)
}

rounded <- function(x, digits) format(signif(x, digits))

describe_score <- function(held) {
  sprintf("Held-out %s: %s %s %s, against %s for a constant", held$metric, rounded(held$score, 4),
          if (l10n_info()[["UTF-8"]]) "\u00b1" else "+/-", rounded(held$error, 2), rounded(held$constant, 4))
}

describe_blend <- function(state) {
  blend <- state$blend
  kept <- blend$weights != 0
  weights <- trimws(rounded(blend$weights, 2))
  members <- sprintf("%s of %s trees (%d rounds)", weights, names(blend$rounds), blend$rounds)
  members <- toString(members[kept])
  features <- sprintf("Features: %d, and %d derived from them", state$schema$width, length(state$schema[["derived"]]))
  c(
    describe_score(state$held_out),
    paste(cli::format_inline("Blend, over {state$held_out$folds} fold{?s}:"), if (any(kept)) members else "no trees"),
    if (is_additive(state)) describe_terms(state) else features,
    describe_trend(state)
  )
}

#' @rdname print.autoboost
#' @export
fitted.histboost <- function(object, held_out = TRUE, type = "response", ..., threshold = NULL) {
  if (is.null(object$state[["held_out"]][["margins"]])) return(NextMethod())
  refuse_dots(...)
  if (!check_flag(held_out, "held_out")) return(NextMethod())
  held_out_predictions(check_format(object, "object")$state, type, threshold)
}

# What predict() would give for the held-out margins, of which some may be NA. So are rows that na.exclude() left out.
held_out_predictions <- function(state, type, threshold) {
  type <- check_choice(type, "type", c("response", "raw", "class", "prob", "parameters"))
  check_use_of_threshold(threshold, type)
  margins <- unname(stats::napredict(state$held_out$omitted, state$held_out$margins))
  if (type == "parameters") {
    distribution_of(state, "type = \"parameters\"")
    return(as_parameters(margins, state$params$objective))
  }
  is_known <- !is.na(margins[, 1])
  if (type != "raw") {
    margins[is_known, ] <- from_core(core_responses(scoring_params(state), margins[is_known, , drop = FALSE]))
    margins <- from_core(core_finish_rows(state, margins))
  }
  values <- shape_predictions(margins, NULL, state, FALSE, FALSE, type == "raw")
  switch(type, class = likeliest_class(values, state$response, threshold), prob = by_class(values, state), values)
}
