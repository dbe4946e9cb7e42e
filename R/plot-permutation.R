# Permutation importance: how much worse the score gets when a column is shuffled.

plot_permutation <- function(model, newdata, features, theirs) {
  state <- model$state
  rows <- labelled_rows(state, newdata)
  table <- as_plotted_table(rows$x, state)
  features <- check_features(features %||% columns_by_importance(model, table), table)
  params <- scoring_params(state)
  params$eval_metric <- utils::tail(c(params$eval_metric[[1]], state$params$eval_metric), 1)
  score <- new_scorer(rows, seq_len(nrow(table)), params)
  margins_of <- function(table) {
    predict.histboost_booster(model, table, base_margin = rows$base_margin, outputmargin = TRUE, strict_shape = TRUE)
  }
  loss_of <- function(margins) loss_direction(params) * score(margins)
  margins <- margins_of(table)
  loss <- loss_of(margins)
  # A row lends its values to others as often as its weight says.
  weights <- rows$info[["weight"]] %||% rep(1, nrow(table))
  shuffle <- function(seed) draw_by_weight(weights, nrow(table), 0)[order(core_uniforms(nrow(table), seed))]
  shuffles <- lapply(1:3, shuffle)
  used <- intersect(features, columns_in_use(state, table))
  # The rows as they are have given any warnings.
  losses <- suppressWarnings({
    quick <- losses_by_detours(state, table, used, shuffles, function(change) loss_of(margins + change))
    shuffled_loss <- function(lenders, name) loss_of(margins_of(with_values_from(table, name, table, lenders)))
    c(quick, vapply(setdiff(used, names(quick)), function(name) mean(vapply(shuffles, shuffled_loss, 0, name)), 0))
  })
  rises <- replace(unname(losses - loss)[match(features, names(losses))], !features %in% used, 0)
  bars <- data.frame(Feature = features, Importance = rises)[order(-rises), ]
  title <- sprintf("%s in %s when shuffled", if (loss_direction(params) > 0) "Rise" else "Fall", params$eval_metric)
  draw_importance(utils::head(bars, 20), title, NA, NULL, theirs)
  `rownames<-`(bars, NULL)
}

# Shuffling any other column changes no prediction. In a wide table most are like that.
columns_in_use <- function(state, table) {
  c(columns_behind(state, table, unique(feature_scores(state, NULL)$Feature)), columns_in_offsets(state))
}

columns_in_offsets <- function(state) all.vars(str2expression(as.character(state$formula$offsets)))

# For some of the `columns`, by name, the mean loss over the `shuffles`, where `loss_after()` takes a change in the
# margins. The core finds the changes for many columns in one pass. A few are quicker to predict one by one.
losses_by_detours <- function(state, table, columns, shuffles, loss_after) {
  if (length(columns) <= 40) return(NULL)
  sources <- sole_sources(state, table)
  columns <- intersect(columns, sources)
  if (!is_linear(state)) state <- take_rounds(state, seq_len(choose_rounds(state, NULL)[[2]]))$state
  if (!is.null(state$formula)) table <- apply_formula(state, table, NULL)$newdata
  missing <- check_missing(missing_for(state, NA))
  batch <- as_batch(as_table(table, "newdata"), state$schema, missing, "newdata", quiet = TRUE)
  machine <- machine_for(state$params$nthread)
  losses_of <- function(own) {
    places <- match(sources, own, 0L) - 1L
    changes <- from_core(core_shuffled_changes(state, batch, places, length(own), unlist(shuffles) - 1L, machine))
    losses <- vapply(seq_len(ncol(changes)), function(j) loss_after(changes[, j]), 0)
    stats::setNames(colMeans(matrix(losses, length(shuffles))), own)
  }
  # The changes for a part of the columns take up to 128 MB.
  most <- ceiling(2^24 / batch$rows / length(state$start) / length(shuffles))
  unlist(lapply(unname(split(columns, (seq_along(columns) - 1) %/% most)), losses_of))
}

# For each feature of the trees, the one column that it is made from, so that shuffling either is the same. It is NA if
# there are several, and for all the features of a column that also counts together with another, or outside the trees.
sole_sources <- function(state, table) {
  inputs <- if (is.null(state$formula)) {
    as.list(columns_behind(state, table, seq_len(state$schema$width)))
  } else {
    variables_of <- function(terms) all.vars(str2expression(state$formula$features[terms]))
    lapply(terms_behind(state$formula, state$schema$names), variables_of)
  }
  inputs <- c(inputs, lapply(state$schema[["derived"]], function(feature) unique(unlist(inputs[feature$inputs]))))
  is_sole <- lengths(inputs) == 1
  shared <- c(unlist(inputs[!is_sole]), unlist(inputs[trend_of(state)$column]), columns_in_offsets(state))
  sources <- replace(rep(NA_character_, length(inputs)), is_sole, unlist(inputs[is_sole]))
  replace(sources, sources %in% shared, NA)
}
