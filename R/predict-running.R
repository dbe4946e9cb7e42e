# Predictions for a model that is in training. A callback that predicts the same data each round would walk all the
# trees each time, at a cost that grows as the square of the rounds. So the run keeps the margins of the last few
# data, and only the newer trees are added, which gives the same bits.

current <- new.env(parent = emptyenv()) # its `run` is the one whose rounds are being made, if any

# A matrix of rows x outputs, or NULL if this is not such a case.
predict_running <- function(model, newdata, missing, range, is_raw) {
  run <- current$run
  fold <- match(TRUE, vapply(run$models, function(own) identical(own$state, model), NA))
  is_fixed <- length(boosters[[run$settings$booster]]$overwrites) == 0
  if (is.na(fold) || !is_fixed || is_file_name(newdata) || inherits(newdata, "xgb.DataIter")) return(NULL)
  rounds <- choose_rounds(model, range)
  is_matrix <- inherits(newdata, "histboost_matrix")
  key <- list(fold, missing, if (is_matrix) list(newdata$state, newdata$state$info, newdata$state$schema) else newdata)
  place <- match(TRUE, vapply(run$predicted, function(kept) identical(kept$key, key), NA), nomatch = 0)
  kept <- if (place > 0) run$predicted[[place]]
  if (rounds[[1]] != 1 || rounds[[2]] < max(run$first_rounds, kept$rounds)) return(NULL)

  part <- model
  if (!is.null(kept)) {
    part <- rlang::env(params = model$params, schema = model$schema, start = model$start, missing = model[["missing"]])
    part$rounds <- rounds[[2]] - kept$rounds
    part$forest <- run$followers[[fold]]$trees_of(kept$rounds - run$first_rounds + seq_len(part$rounds))
  }
  job <- prediction_job(part, "all", list(kind = "outputmargin", approximate = FALSE, drops_trees = FALSE))
  if (is.null(kept)) job <- check_offset(`[[<-`(job, c("request", "rounds"), rounds), newdata, NULL)
  predict_part <- function(kind) {
    job$request$kind <- kind
    if (!is_matrix || is.null(kept)) return(predict_any(newdata, missing, kept$margins, job))
    predict_matrix(replace(as.list(newdata$state), "info", list(list(base_margin = kept$margins))), job)
  }
  margins <- predict_part("outputmargin")
  if (is.data.frame(newdata)) key <- kept$key %||% data.table::copy(key) # which a change in place then does not match
  others <- if (place > 0) run$predicted[-place] else utils::head(run$predicted, 4 * length(run$models))
  run$predicted <- c(list(list(key = key, rounds = rounds[[2]], margins = margins)), others)
  if (is_raw) margins + 0 else with_verbosity(0, predict_part("values"))
}
