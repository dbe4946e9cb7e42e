# Cross-validates each of the `settings`, which are lists from resolve_params(), on the matrix `data`. `parts` has each
# fold's `train` and `test` rows. `nrounds` and `patience` have a number for each setting. Early stopping follows the
# folds' mean of the last metric, as in xgb.cv(), and a patience of Inf turns it off.
#
# It calls tick(share) with the share of all the work that is done, and finished(i, result) once for each setting, in
# any order, as soon as it is done. A result has:
#   rounds        the best round, or the last without early stopping
#   fold_scores   each fold's last metric on its test rows at that round
#   margins       the held-out margins then: the folds' test rows in turn x outputs
#   starts        folds x outputs: the `start` of each fold's model
score_settings <- function(settings, data, parts, nrounds, patience, finished, tick) {
  for (i in seq_along(settings)) {
    scores <- list()
    note_scores <- function(env, model, data, evals, iteration, iter_feval) {
      scores[[iteration]] <<- unname(iter_feval[nrow(iter_feval), ])
      FALSE
    }
    # The warnings are of parameters that the model does not read, of which a resolved list has many.
    cv <- suppressWarnings(xgb.cv(
      settings[[i]], data, nrounds[[i]], folds = lapply(parts, `[[`, "test"),
      train_folds = lapply(parts, `[[`, "train"), verbose = FALSE,
      early_stopping_rounds = if (is.finite(patience[[i]])) patience[[i]],
      callbacks = list(xgb.Callback("scores", f_after_iter = note_scores), xgb.cb.cv.predict(save_models = TRUE))
    ))
    models <- cv$cv_predict$models
    rounds <- cv[["early_stop"]]$best_iteration %||% cv$niter
    margins <- Map(function(model, part) margins_of(model, data)[part$test, , drop = FALSE], models, parts)
    finished(i, list(
      rounds = rounds, fold_scores = scores[[rounds]], margins = do.call(rbind, margins),
      starts = do.call(rbind, lapply(models, function(model) model$state$start))
    ))
    tick(i / length(settings))
  }
  invisible()
}
