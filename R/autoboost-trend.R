# Decides whether autoboost()'s model has a trend, and estimates it. Trees predict the last level for ever, so only a
# linear term can go on rising. A wrong one does more harm with each day, so it must pass two tests:
#   - The response must move steadily, which a random walk or one shift of level does not.
#   - Quick trees must predict the folds' later rows better with it than without.
#
# The rows are cut into ten periods, and each has a *level*: the constant that the objective would add to its margins.
# The slope is that of a line through the levels. So it is on the margin's scale, whatever the objective.

# A trend for each of the `folds`, from its training rows alone, and last one from all the rows. NULL if there is to be
# none. `params` are the scouts'.
choose_trends <- function(data, folds, params, recipe) {
  column <- if (recipe$derives) column_of_time(data$state, folds)
  if (is.null(column)) return(NULL)
  rows <- rows_to_judge_time(data$state, recipe)
  sample <- data[rows, ]
  as_sampled <- function(fold) {
    list(train = structure(which(rows %in% fold$train), shifts = fold_shifts(fold)), test = which(rows %in% fold$test))
  }
  folds <- lapply(folds, as_sampled)
  times <- true_times(data$state, column)
  is_dated <- function(own) !all(is.na(times[rows[own]]))
  if (!all(vapply(do.call(c, folds), is_dated, NA))) return(NULL)

  fit_on <- trend_fitter(sample, column, times[rows], attr(times, "reach"), params, recipe)
  whole <- fit_on(seq_along(rows))
  if (!whole$is_steady) return(NULL)
  trends <- lapply(folds, function(fold) fit_on(fold$train)$trend)
  if (do_trends_help(sample, times[rows], folds, trends, params, recipe)) c(trends, list(whole$trend))
}

with_trends <- function(folds, trends) lapply(seq_along(folds), function(k) c(folds[[k]], trend = trends[k]))

# The column of dates or times by which the folds hold out later rows than they train on, or NULL.
column_of_time <- function(dataset, folds) {
  columns <- which(dataset$schema$kinds %in% c("date", "time"))
  if (length(columns) == 0) return(NULL)
  share_later <- function(fold, times) {
    last <- stats::quantile(times[fold$train], 0.99, type = 1, na.rm = TRUE) # a few dates may be wrong
    mean((times[fold$test] > last) %in% TRUE)
  }
  shares <- vapply(columns, function(column) min(vapply(folds, share_later, 0, true_times(dataset, column))), 0)
  if (max(shares) > 0.5) columns[[which.max(shares)]]
}

# Returns a function that gives the `trend` of some rows, and whether it `is_steady`. Seasons and other columns move the
# levels too. So scouts that cannot see the time learn those from what the line leaves, and the line is fitted again.
trend_fitter <- function(data, column, times, reach, params, recipe) {
  dataset <- data$state
  direction <- resolve_directions(params$monotone_constraints, dataset$schema)[column]
  blind <- blind_to_time(data, times)
  standing <- timeless_features(recipe$standing, dataset)
  offsets <- matrix(dataset$info[["base_margin"]] %||% 0, dataset$rows, recipe$margins)
  levels_of <- level_finder(dataset, params)
  level_of <- function(rows, margins) c(levels_of(list(rows), margins))

  function(rows) {
    dated <- rows[!is.na(times[rows])]
    periods <- unname(split(dated, ceiling(10 * rank(times[dated], ties.method = "max") / length(dated))))
    middle_of <- function(at) stats::weighted.mean(times[at], (dataset$info[["weight"]] %||% (1 + 0 * times))[at])
    middles <- vapply(periods, middle_of, 0)
    centre <- middle_of(dated)
    start <- level_of(rows, offsets)
    margins <- add_intercept(offsets, start)
    slopes <- 0 * start
    for (pass in 1:3) {
      if (pass > 1) {
        fold <- list(train = rows, derived = standing, trend = trend)
        scout <- fit_rounds(blind, list(fold), params, recipe$scout_rounds)[[1]]
        margins <- margins_of(new_booster(scout), data)
      }
      levels <- comparable_levels(levels_of(periods, margins), params$objective) + outer(middles - centre, slopes)
      slopes <- apply(levels, 2, median_slope, middles)
      # A trend goes back to its centre beyond its reach, which no monotone constraint allows.
      slopes[which(slopes * direction < 0 | direction != 0 & reach < Inf)] <- 0
      if (has_later_outputs(params$objective)) slopes[-1] <- 0
      trend <- list(column = column, centre = centre, slopes = slopes, biases = 0 * start, reach = reach)
      trend$biases <- level_of(rows, offsets + trend_terms(trend, dataset)) - start
    }
    # The folds' margins are scored together, so for Cox's model each fold's line must be zero at the same time.
    if (is_cox(params$objective)) trend$biases <- slopes * (centre - middle_of(which(!is.na(times))))
    list(trend = trend, is_steady = any(slopes != 0 & apply(levels, 2, is_steady, middles)))
  }
}

# Returns a function that gives periods x outputs: the best constant to add to the margins of each period's rows.
level_finder <- function(dataset, params) {
  params[c("base_score", "monotone_constraints", "interaction_constraints")] <- NULL
  if (is_cox(params$objective)) return(function(periods, margins) cox_levels(dataset, periods, margins, params))
  level_of <- function(rows, margins) {
    info <- replace(take_info_rows(dataset$info, rows), "base_margin", list(margins[rows, , drop = FALSE]))
    fit_intercept(params, info, length(rows), "x")
  }
  function(periods, margins) do.call(rbind, lapply(periods, level_of, margins))
}

# Cox's model has no intercept, so its periods have levels only against each other. Each is the log of its events over
# those that the margins lead one to expect. A row's gradient is its expected events less its own.
cox_levels <- function(dataset, periods, margins, params) {
  if (length(periods) == 1) return(matrix(0))
  rows <- unlist(periods)
  info <- take_info_rows(dataset$info, rows)
  events <- (info[["weight"]] %||% 1) * (info$label > 0)
  gradients <- of_margins(core_gradients, dataset, rows, params)(margins[rows, , drop = FALSE])$grad
  totals <- unname(rowsum(cbind(events, events + gradients), rep(seq_along(periods), lengths(periods))))
  matrix(log(totals[, 1] / pmax(totals[, 2], 0)))
}

# On a scale of logs, a period that lacks events or a class has no finite level, and gets NA.
comparable_levels <- function(levels, objective) {
  if (link_of(objective) == "softmax") levels <- levels - rowMeans(levels)
  if (link_of(objective) %in% c("log", "logit", "softmax")) levels[apply(abs(levels) > 10, 1, any), ] <- NA
  levels
}

# The median of the slopes between each two points (Theil and Sen), which a few odd periods cannot move.
median_slope <- function(levels, times) {
  data.table::fcoalesce(stats::median(outer(levels, levels, "-") / outer(times, times, "-"), na.rm = TRUE), 0)
}

# Student's test of the steps between levels, which a random walk passes one time in a hundred. The steps between a
# walk's means have two thirds of the variance of its own.
is_steady <- function(levels, times) {
  steps <- diff(levels[!is.na(levels)])
  gaps <- diff(times[!is.na(levels)])
  if (length(steps) < 3) return(FALSE)
  drift <- sum(steps) / sum(gaps)
  variance <- 1.5 * sum((steps - drift * gaps)^2 / gaps) / (length(steps) - 1)
  isTRUE(abs(drift) > stats::qt(0.995, length(steps) - 1) * sqrt(variance / sum(gaps)))
}

# They must help over all the held-out rows, and in most folds. A trend that has ended costs the last fold about what it
# gains the others, so there half of that is too much.
do_trends_help <- function(data, times, folds, trends, params, recipe) {
  params[c("max_bin", "eval_metric")] <- list(256, own_metric(params))
  gains <- if (is_cox(params$objective)) {
    gains_in_hazards(data$state, times, folds, trends, params)
  } else {
    gains_with_trees(data, folds, trends, params, recipe)
  }
  by_fold <- gains[-1]
  last <- which.max(vapply(folds, function(fold) stats::median(times[fold$test], na.rm = TRUE), 0))
  isTRUE(gains[[1]] > 0 && mean(by_fold > 0) > 0.5 && by_fold[[last]] > -stats::median(by_fold) / 2)
}

# What the trends gain quick trees in all the held-out rows, and then in each fold's.
gains_with_trees <- function(data, folds, trends, params, recipe) {
  folds <- lapply(folds, c, list(derived = recipe$standing))
  rows <- held_rows(folds)
  parts <- c(list(seq_along(rows)), split(seq_along(rows), folds_of_held_rows(folds)))
  losses_of <- function(folds) {
    margins <- try_params(data, folds, params, 3 * recipe$scout_rounds)$margins
    loss_of <- function(at) new_scorer(data$state, rows[at], params)(margins[at, , drop = FALSE])
    loss_direction(params) * vapply(parts, loss_of, 0)
  }
  losses_of(folds) - losses_of(with_trends(folds, trends))
}

# Cox's likelihood of the held-out rows alone does not notice their level. So they are scored together with as many of
# the latest training rows, by the trend alone.
gains_in_hazards <- function(dataset, times, folds, trends, params) {
  offsets <- matrix(dataset$info[["base_margin"]] %||% 0, dataset$rows)
  gain_in <- function(fold, trend) {
    rows <- c(utils::head(fold$train[order(-times[fold$train])], length(fold$test)), fold$test)
    score <- score_if_possible(dataset, rows, params)
    score(offsets[rows, , drop = FALSE]) - score((offsets + trend_terms(trend, dataset))[rows, , drop = FALSE])
  }
  gains <- unlist(Map(gain_in, folds, trends))
  c(mean(gains), gains)
}

# What the folds' trends add to the margins of their held-out rows.
held_out_trends <- function(dataset, folds) {
  if (is.null(folds[[1]][["trend"]])) return(0)
  do.call(rbind, lapply(folds, function(fold) trend_terms(fold$trend, dataset)[fold$test, , drop = FALSE]))
}

# The trend for a model with an output for each of these, of which any may have one.
merge_trends <- function(models) {
  trends <- lapply(models, trend_of)
  first <- Find(Negate(is.null), trends)
  if (is.null(first)) return(NULL)
  each <- function(name) vapply(trends, function(trend) trend[[name]] %||% 0, 0)
  slopes <- each("slopes")
  replace(first, c("slopes", "biases"), list(slopes, each("biases") + slopes * (first$centre - each("centre"))))
}

# A trend has no splits whose gains would give its importance. So the model keeps its share of the variance that it and
# the trees each give to the training rows' margins.
keep_trend_share <- function(model, data) {
  state <- model$state
  if (!has_trend(state)) return(invisible())
  data <- data[draw_rows(rows_with_weight(data$state), 2000), ]
  terms <- trend_terms(trend_of(state), data$state)
  variance <- function(margins) sum(diag(stats::var(margins)))
  of_trees <- variance(margins_of(model, data) - terms - (data$state$info[["base_margin"]] %||% 0))
  state$trend_share <- signif(variance(terms) / (variance(terms) + of_trees), 6)
}
