#' Draw a model
#'
#' | `type` | Shows | `newdata` needs its response |
#' |---|---|---|
#' | `"learning"` | Each metric by round, with the best round marked | Needs none |
#' | `"terms"` | The terms of an [additive model][additive_models], for which it is the default | Needs none |
#' | `"partial"` | The mean prediction as one column varies, over the curves of some single rows (ICE) | No |
#' | `"waterfall"` | How the SHAP values of one `row` lead from the mean margin to its own | No |
#' | `"calibration"` | Actual against expected, in ten groups by prediction, with two standard errors | Yes |
#' | `"lift"` | Actual and expected over the overall mean, in ten groups from the highest prediction | Yes |
#' | `"permutation"` | How much worse the score gets when a column is shuffled | Yes |
#'
#' Partial dependence and permutation make up rows that may never occur, so they mislead for columns that depend closely
#' on one another. Use held-out rows for the last three types.
#'
#' Rows count by their weights, which are found as by [summary()][print.histboost]. Calibration's groups have equal
#' weights. Partial dependence averages over all the rows, or over a random 1,000 of more. No plot uses R's generator.
#'
#' If a column of dates or times spans over eight weeks, each row keeps its own weekday in partial dependence, so that
#' the curve does not zigzag. It likewise keeps its time of day over eight days, and its season over eight years. To see
#' such a cycle itself, give the rows of a shorter period.
#'
#' For a distribution, calibration shows the share of the rows that lie below each of their predicted quantiles. A curve
#' that is flatter than the diagonal in the middle means too narrow a spread.
#'
#' A survival model's calibration is of the chance of the event by each of `times`, against Kaplan and Meier's estimate
#' in up to ten groups. With starts and stops, a subject counts in a group for as long as its row there lasts.
#'
#' Under a log link, a lift chart takes an offset as the log of an exposure: rows are ranked by their expected rates,
#' and the groups have equal exposures. Its table has each group's `lift`, and the `gain`, which is the share of the
#' total response that is in the `share` of the rows so far.
#'
#' A waterfall starts from the mean margin at an offset of zero, and a row's offset or base margin is its last step.
#'
#' @param x A model; or for learning curves a cross-validation, whose spread across folds is shaded.
#' @param type The picture.
#' @param newdata,data The rows, under either name. With a response, they are as for [summary()][print.histboost].
#' @param features The columns to show, by name. By default the four most important for `"partial"`, and all for
#'   `"permutation"`, which draws the first twenty. For `"terms"`, the terms to show, such as `"age:region"`.
#' @param row The row's number.
#' @param output For a model with several classes, targets, quantiles or parameters, the one to show, by name or
#'   number. Of two classes it is the second, unless the first is named for `"partial"`, `"calibration"` or `"lift"`.
#' @param times For the calibration of a survival model. By default, the median time of the events in `newdata`.
#' @param ... Graphical parameters.
#' @return For `"learning"`, `x`; for `"terms"`, their tables; and otherwise a data frame of what was drawn. All are
#'   invisible.
#' @references
#' Friedman (2001). Greedy function approximation: a gradient boosting machine. *Annals of Statistics* 29. This is
#' partial dependence.
#'
#' Goldstein, Kapelner, Bleich and Pitkin (2015). Peeking inside the black box. *Journal of Computational and Graphical
#' Statistics* 24. These are the curves of single rows.
#'
#' Breiman (2001). Random forests. *Machine Learning* 45. This is permutation importance.
#' @examples
#' rows <- na.omit(airquality)
#' model <- histboost(Ozone ~ ., rows[1:80, ], nrounds = 20, max_depth = 3)
#' plot(model, type = "partial", newdata = rows, features = c("Temp", "Wind"))
#' plot(model, type = "waterfall", newdata = rows, row = 100)
#' plot(model, type = "calibration", newdata = rows[-(1:80), ])
#' plot(model, type = "lift", newdata = rows[-(1:80), ])
#' plot(model, type = "permutation", newdata = rows[-(1:80), ])
#' @export
plot.histboost_booster <- function(x, type = "learning", newdata = data, features = NULL, row = 1, output = 1, ...,
                                   times = NULL, data = NULL) {
  state <- check_format(x, "x")$state
  if (all(missing(type), is_additive(state))) type <- "terms"
  is_of_line <- is.character(type) && all(nchar(type) == 1) # for matplot()
  if (is_of_line || identical(type, "learning")) {
    plot_log(attr(x, "evaluation_log"), state$best_round, FALSE, c(if (is_of_line) list(type = type), list(...)))
    return(invisible(x))
  }
  check_choice(type, "type", c("learning", "terms", "partial", "waterfall", "calibration", "lift", "permutation"))
  if (all(type != "terms", NROW(newdata) == 0)) fail("{.code type = \"{type}\"} needs some rows, as {.arg newdata}.")
  output <- check_output(output, x, type)
  if (type == "calibration" && is_for(state$params$objective, "survival")) type <- "survival"
  invisible(switch(type,
    terms = plot_terms(x, features, output, list(...)),
    partial = plot_partial(x, newdata, features, output, list(...)),
    waterfall = plot_waterfall(x, newdata, row, output, list(...)),
    calibration = plot_calibration(x, newdata, output, list(...)),
    survival = plot_survival_calibration(x, newdata, times, list(...)),
    lift = plot_lift(x, newdata, output, list(...)),
    permutation = plot_permutation(x, newdata, features, list(...))
  ))
}

# The number of an output. Of two classes the second is the one output, and the first has the number 0.
check_output <- function(output, model, type) {
  state <- model$state
  if (is.character(output) && identical(state$response$kind, "binary")) {
    is_of_margin <- type %in% c("terms", "waterfall")
    classes <- state$response$levels
    return(match(check_choice(output, "output", if (is_of_margin) classes[[2]] else classes), classes) - 1)
  }
  labels <- if (type == "terms") margin_labels(model) else output_labels(model)
  if (is.character(output)) output <- match(check_choice(output, "output", labels), labels)
  check_number(output, "output", from = 1, to = length(state$start), whole = TRUE)
}

# The `x` of some rows that need no response, with those of their `fields`, `weights` and `base_margin`, that they have.
unlabelled_rows <- function(state, newdata, fields) {
  rows <- if (rlang::is_bare_list(newdata)) listed_rows(newdata) else list(x = newdata)
  x <- check_plotted_data(rows$x)
  if (!rlang::is_bare_list(newdata) && !is.null(state$formula) && !inherits(x, "Matrix")) {
    rows <- evaluate_arguments(state$formula, state$formula_env, as.data.frame(x), "newdata", fields)
  }
  read <- function(field) if (!is.null(rows[[field]])) read_row_field(rows[[field]], field, nrow(x))
  c(list(x = x), lapply(rlang::set_names(fields), read))
}

# A data frame, or a sparse matrix with names. That is never made dense, which could take far more memory, and would
# make zeros of the cells that a model from XGBoost takes as missing.
as_plotted_table <- function(table, state) {
  table <- check_plotted_data(table)
  if (is.data.frame(table)) return(as.data.frame(if (is.null(state$formula)) with_flat_columns(table) else table))
  if (is.null(colnames(table))) {
    places_of_features(state$schema, table, "newdata")
    colnames(table) <- shown_names(state$schema)
  }
  if (is.matrix(table)) stats::setNames(as.data.frame(table), colnames(table)) else as_sparse_columns(table)
}

values_in_column <- function(table, name) if (is.data.frame(table)) table[[name]] else unname(table[, name])

# The table, with one column's values replaced by those in some `rows` of the table `from`.
with_values_from <- function(table, name, from, rows) {
  if (is.data.frame(table)) return(`[[<-`(table, name, value = take_rows(from[[name]], rows)))
  j <- match(name, colnames(table))
  cbind(table[, seq_len(j - 1), drop = FALSE], from[rows, j, drop = FALSE], table[, -seq_len(j), drop = FALSE])
}

# The columns of the user's table that some of a model's features are, or that a formula computes them from.
columns_behind <- function(state, table, features) {
  formula <- state$formula
  if (is.null(formula)) return(colnames(table)[places_of_features(state$schema, table, "newdata")[features]])
  names <- state$schema$names[features]
  terms <- unlist(terms_behind(formula, names))
  intersect(c(all.vars(str2expression(formula$features[terms])), names), formula$inputs)
}

# For each of some features' names, the places of the formula's terms that it may come from. A term that gives a matrix
# has features such as `poly(x, 2).1`.
terms_behind <- function(formula, names) {
  labels <- names(formula$features)
  terms <- as.list(match(names, labels))
  terms[is.na(terms)] <- lapply(names[is.na(terms)], function(name) which(startsWith(name, paste0(labels, "."))))
  terms
}

columns_by_importance <- function(model, table) {
  columns_behind(model$state, table, match(names(importance_of(model)), shown_names(model$state$schema)))
}

check_features <- function(features, table) {
  if (!is.character(features) || length(features) == 0 || !all(features %in% colnames(table))) {
    fail("{.arg features} must name columns of {.arg newdata}, not {.val {setdiff(features, colnames(table))}}.")
  }
  features
}

predict_output <- function(model, table, output, ...) {
  if (output == 0) return(1 - predict_output(model, table, 1, ...))
  type <- if (predicts(model$state$params$objective, "distribution")) "parameters"
  predict.histboost_booster(model, table, strict_shape = TRUE, type = type, ...)[, output]
}

# What the predictions of an output are of.
output_title <- function(model, output) {
  state <- model$state
  levels <- state$response$levels
  response <- state$formula$response %||% "response"
  class <- levels[output + (length(state$start) == 1)]
  if (!is.null(class)) return(shorten(sprintf("P(%s = %s)", response, class), 50))
  if (is_cox(state$params$objective)) return("Hazard ratio")
  if (is_aft(state$params$objective)) return("Time")
  shorten(paste(c(response, if (length(state$start) > 1) output_labels(model)[output]), collapse = ", "), 50)
}

# Places are drawn in proportion to their weights: one at random from each of `count` equal parts of the total. So
# they follow no cycle that the rows may have, and `count` equal weights give each place once.
draw_by_weight <- function(weights, count, seed) {
  places_at_shares(weights, (seq_len(count) - core_uniforms(count, seed)) / count)
}

# The first place at which the weights add up to each share of their total.
places_at_shares <- function(weights, shares) {
  totals <- cumsum(weights)
  findInterval(shares * totals[[length(totals)]], totals, left.open = TRUE) + 1L
}

weighted_quantiles <- function(values, weights, shares) {
  sorted <- order(values)
  values[sorted[places_at_shares(weights[sorted], shares)]]
}

# The numbers of the rows that count in a mean.
weighted_rows <- function(weights, is_known = TRUE) {
  rows <- which(weights > 0 & is_known)
  if (length(rows) == 0) fail("No row of {.arg newdata} has both a weight above 0 and a finite prediction.")
  rows
}
