# Scores a model on labelled rows, beside a constant.

# Returns a matrix with a column for each metric, and the rows "model" and "constant". That is the margin that suits
# these rows best, on top of any offset. `newdata` is as for summary().
score_model <- function(model, newdata) {
  state <- model$state
  rows <- labelled_rows(state, newdata)
  margins <- predict.histboost_booster(
    model, rows$x, base_margin = rows$base_margin, outputmargin = TRUE, strict_shape = TRUE
  )
  if (nrow(margins) == 0) fail("{.arg newdata} has no rows.")
  params <- scoring_params(state)
  if (sorts_quantiles(state)) margins <- from_core(core_finish_rows(state, margins))
  intercept <- fit_intercept(params, rows$info, nrow(margins), "newdata")
  constant <- add_intercept(rows$info[["base_margin"]] %||% array(0, dim(margins)), intercept)
  labelled <- list(name = "`newdata`", rows = nrow(margins), info = rows$info)
  score <- function(margins) {
    stats::setNames(from_core(core_score(params, labelled, margins, machine_for(params$nthread))), params$eval_metric)
  }
  rbind(model = score(margins), constant = score(constant))
}

# The model's parameters, with its own metrics and then the usual ones for its kind of response.
scoring_params <- function(state) {
  params <- state$params
  params[c("base_score", "monotone_constraints", "interaction_constraints")] <- NULL
  params$objective <- scored_objective(params)
  usual <- usual_metrics(params)
  if (!isTRUE(state$response$kind %in% c("right", "counting"))) usual <- setdiff(usual, "concordance")
  replace(params, "eval_metric", list(unique(c(params$eval_metric, usual))))
}

rows_with_response <- function(state, newdata) {
  rows <- if (rlang::is_bare_list(newdata)) listed_rows(newdata)
  if (!is.null(rows)) return(rows)
  if (is.null(state$formula$response)) {
    fail("{.arg newdata} has no response.", i = "Give {.code list(x = , y = )}, or an {.cls xgb.DMatrix} with labels.")
  }
  table <- formula_data(newdata, "newdata")
  c(list(x = table), evaluate_labels(state$formula, state$formula_env, table, "newdata"))
}

# The `x` and `base_margin` to predict from, and the `info` to score against, whose base margin includes any offset.
# Rows are left out as from an `eval_set`.
labelled_rows <- function(state, newdata) {
  if (inherits(newdata, "xgb.DMatrix")) {
    dataset <- check_matrix(newdata, "newdata")$state
    info <- with_row_weights(dataset$info, dataset$rows)
    info$base_margin <- whole_margins(info[["base_margin"]], state)
    return(list(x = newdata, info = info))
  }
  rows <- rows_with_response(state, newdata)
  rows$own_margin <- rows[["base_margin"]]
  rows$has_offset <- length(state$formula$offsets) > 0
  if (rows$has_offset) rows$base_margin <- apply_formula(state, rows$x, rows$own_margin)$base_margin
  rows <- rows_to_score(rows, state$response, state[["formula"]])
  count <- NROW(rows$x)
  labels <- list(label = rows$y)
  if (!is.null(state$response)) labels <- response_info(rows$y, state$response, count, "newdata")
  info <- read_info(c(labels, list(weight = rows$weights, base_margin = rows$base_margin)), list(rows = count))
  info$base_margin <- whole_margins(info[["base_margin"]], state)
  info$strata <- rows[["strata"]]
  info$entries <- labels[["entries"]]
  list(x = rows$x, base_margin = rows$own_margin, info = info, y = rows$y, id = rows[["id"]])
}
