# Predictions for a model that is in training. A callback that predicts the same data each round would walk all the
# trees each time, at a cost that grows as the square of the rounds. So the run keeps the margins of the last few
# data, and only the newer trees are added, which gives the same bits.

current <- new.env(parent = emptyenv()) # its `run` is the one whose rounds are being made, if any

# Which of the run's models this is, or NA if its margins cannot be kept.
running_fold <- function(run, state, newdata) {
  is_fixed <- length(boosters[[run$settings$booster]]$overwrites) == 0
  if (!is_fixed || is_file_name(newdata) || inherits(newdata, "xgb.DataIter")) return(NA)
  match(TRUE, vapply(run$models, function(own) identical(own$state, state), NA))
}

# A matrix of rows x outputs, or NULL if this is not such a case.
predict_running <- function(state, newdata, options) {
  run <- current$run
  asked <- unname(options[c("base_margin", "predleaf", "predcontrib", "predinteraction")])
  fold <- if (identical(asked, list(NULL, FALSE, FALSE, FALSE))) running_fold(run, state, newdata) else NA
  if (is.na(fold)) return(NULL)
  missing <- check_missing(options$missing)
  rounds <- choose_rounds(state, options$iterationrange)
  is_matrix <- inherits(newdata, "histboost_matrix")
  key <- list(fold, missing, if (is_matrix) list(newdata$state, newdata$state$info, newdata$state$schema) else newdata)
  place <- match(TRUE, vapply(run$predicted, function(kept) identical(kept$key, key), NA), nomatch = 0)
  kept <- if (place > 0) run$predicted[[place]]
  if (rounds[[1]] != 1 || rounds[[2]] < max(run$first_rounds, kept$rounds)) return(NULL)

  part <- if (is.null(kept)) state else rounds_between(run, fold, kept$rounds, rounds[[2]])
  predict_part <- function(kind) predict_onto(kept$margins, part, rounds, newdata, missing, kind)
  margins <- predict_part("outputmargin")
  if (is.data.frame(newdata)) key <- kept$key %||% data.table::copy(key) # which a change in place then does not match
  others <- if (place > 0) run$predicted[-place] else utils::head(run$predicted, 4 * length(run$models))
  run$predicted <- c(list(list(key = key, rounds = rounds[[2]], margins = margins)), others)
  if (check_flag(options$outputmargin, "outputmargin")) margins + 0 else with_verbosity(0, predict_part("values"))
}

# A model of a fold's rounds after `done`, up to `last`.
rounds_between <- function(run, fold, done, last) {
  shared <- c("params", "schema", "start", "missing", "response", "sorts_quantiles")
  part <- list2env(mget(shared, run$models[[fold]]$state, ifnotfound = list(NULL)))
  part$rounds <- last - done
  part$forest <- run$followers[[fold]]$trees_of(done - run$first_rounds + seq_len(part$rounds))
  part
}

# Adds all of a model's trees to `margins`, or if there are none yet, predicts with these `rounds`.
predict_onto <- function(margins, state, rounds, newdata, missing, kind) {
  prediction <- new_prediction(state, "all", list(kind = kind, approximate = FALSE, drops_trees = FALSE))
  if (is.null(margins)) {
    prediction$request$rounds <- rounds
    return(predict_any(newdata, missing, NULL, check_offset(prediction, newdata, NULL)))
  }
  if (!inherits(newdata, "histboost_matrix")) return(predict_any(newdata, missing, margins, prediction))
  predict_matrix(replace(as.list(newdata$state), "info", list(list(base_margin = margins))), prediction)
}
