#' Change parameters from round to round
#'
#' See [xgb.Callback()] for the parameters that can change during a run. The model keeps the last round's values.
#'
#' @param new_params A named list. Each element is a vector or list with a value for each round, or a
#'   `function(iteration, nrounds)` that returns one. The function's two arguments, this round and the last, include the
#'   rounds of `xgb_model`. A vector may cover those too, or only the new ones.
#' @return A callback.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' schedule <- list(
#'   learning_rate = function(iteration, nrounds) 0.5 / sqrt(iteration), max_depth = c(1, 1, 2, 3)
#' )
#' model <- xgb.train(
#'   list(), data, 4, list(train = data), callbacks = list(xgb.cb.reset.parameters(schedule))
#' )
#' @export
xgb.cb.reset.parameters <- function(new_params) {
  is_named_list <- is_plain_list(new_params) && rlang::is_named(new_params)
  check_argument(new_params, "new_params", is_named_list, "a list with a name for each parameter")
  refuse_fixed(setdiff(canonical_names(names(new_params)), parameters_that_change("each_round")))
  new_callback(
    "reset_parameters", list(new_params = new_params),
    start = function(env, model, data, evals, begin_iteration, end_iteration) {
      env$schedules <- Map(as_schedule, env$new_params, names(env$new_params), begin_iteration, end_iteration)
    },
    before = function(env, model, data, evals, iteration) {
      values <- lapply(env$schedules, function(schedule) schedule(iteration))
      for (booster in boosters_of(model)) xgb.model.parameters(booster) <- values
      FALSE
    }
  )
}

# A function from a round to its value of a parameter.
as_schedule <- function(values, name, first, last) {
  if (is.function(values)) {
    arguments <- names(formals(args(values)))
    if (length(arguments) < 2 && !"..." %in% arguments) {
      fail("{.arg {name}} is a function, but not of two arguments: the round and the number of rounds.")
    }
    return(function(round) values(round, last))
  }
  if (!is.vector(values) || !length(values) %in% c(last, last - first + 1)) {
    fail("{.arg {name}} must be a function, or have a length equal to {.arg nrounds}, not be {describe(values)}.")
  }
  for (value in unique(values)) check_parameter(value, canonical_names(name), name)
  function(round) values[[length(values) - last + round]]
}

#' Save the model as it trains
#'
#' `save_period` adds this callback. Each save goes through [xgb.save()], and its file can be given to [xgb.train()] as
#' `xgb_model`. The finished model is always saved.
#'
#' @param save_period Save after the run's first round, and then whenever this many more are done. At 0, save only at
#'   the end.
#' @param save_name The file. A [sprintf()] field in it, as in `"model_%04d.ubj"`, stands for the round.
#' @return A callback, for [xgb.train()] only.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' checkpoints <- xgb.cb.save.model(2, file.path(tempdir(), "model_%02d.ubj"))
#' model <- xgb.train(list(), data, 4, callbacks = list(checkpoints))
#' dir(tempdir(), "^model_")
#' @export
xgb.cb.save.model <- function(save_period = 0, save_name = "xgboost.ubj") {
  save_period <- check_number(save_period, "save_period", from = 0, whole = TRUE)
  check_file_name(save_name, "save_name")
  save <- function(env, model, round) if (is_first_rank()) xgb.save(model, checkpoint_name(env$save_name, round))
  new_callback(
    "save_model", list(save_period = save_period, save_name = save_name),
    start = function(env, model, data, evals, begin_iteration, end_iteration) {
      # A missing folder should fail now, and not when training is over.
      folder <- dirname(checkpoint_name(env$save_name, begin_iteration))
      if (is_first_rank() && !dir.exists(folder)) {
        fail("The folder of {.arg save_name}, {.file {folder}}, does not exist.")
      }
      env$first <- begin_iteration
    },
    after = if (save_period > 0) {
      function(env, model, data, evals, iteration, iter_feval) {
        if ((iteration - env$first) %% env$save_period == 0) save(env, model, iteration)
        FALSE
      }
    },
    finish = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
      save(env, model, iteration)
      NULL
    }
  )
}

# Any other percent sign is part of the name.
checkpoint_name <- function(pattern, round) {
  fields <- gregexpr("%%|%[-+ 0]*[0-9]*[dis]", pattern)
  fill <- function(field) if (field == "%%") "%" else sprintf(field, as.integer(round))
  regmatches(pattern, fields) <- list(vapply(regmatches(pattern, fields)[[1]], fill, ""))
  pattern
}

#' Keep the held-out predictions of a cross-validation
#'
#' `prediction = TRUE` adds this callback. After early stopping, the predictions are those of the best round.
#'
#' @param save_models Whether to keep the folds' models too.
#' @param outputmargin Whether to keep margins, as [predict()] gives them with this argument.
#' @return A callback for [xgb.cv()] only. It leaves `cv_predict`, a list of `pred` and perhaps `models`. `pred` is a
#'   matrix with a row for each row of the data. A row that no fold tests has `NA`, and one that several test has the
#'   prediction of the last.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' keep <- xgb.cb.cv.predict(save_models = TRUE)
#' cv <- xgb.cv(list(), data, 10, nfold = 4, verbose = FALSE, callbacks = list(keep))
#' plot(mtcars$mpg, cv$cv_predict$pred)
#' cv$cv_predict$models[[1]]
#' @export
xgb.cb.cv.predict <- function(save_models = FALSE, outputmargin = FALSE) {
  settings <- list(
    save_models = check_flag(save_models, "save_models"), outputmargin = check_flag(outputmargin, "outputmargin")
  )
  new_callback("cv_predict", settings, finish = function(env, model, data, ...) {
    pred <- NULL
    for (fold in model) {
      # All the rows are predicted where they lie, which costs less than the fold's training did, and copies none.
      # Any warning of them is one that training has given, or is of the rare levels that it left out.
      values <- suppressWarnings(predict(fold$bst, data, outputmargin = env$outputmargin, strict_shape = TRUE))
      pred <- pred %||% array(NA_real_, dim(values))
      pred[fold$index, ] <- values[fold$index, ]
    }
    c(list(pred = pred), if (env$save_models) list(models = boosters_of(model)))
  })
}

#' Follow a linear model's coefficients from round to round
#'
#' `xgb.cb.gblinear.history()` is a callback that records the coefficients after each round, and
#' `xgb.gblinear.history()` gets them from the result. They are an R attribute, which [saveRDS()] keeps and [xgb.save()]
#' does not.
#'
#' @param sparse Whether to keep them as a `dgCMatrix`, which saves memory if most are zero.
#' @param model The result of [xgb.train()] or [xgb.cv()] with the callback.
#' @param class_index The one class or target to take, counted from 0, if the model has several.
#' @return `xgb.gblinear.history()` gives a matrix with a row for each round and a column for each coefficient, the
#'   intercept first; for a cross-validation, a list with a matrix for each fold. With several classes, the columns of
#'   one follow those of another, and their names end in `:0`, `:1` and so on.
#' @family callbacks
#' @examples
#' data <- xgb.DMatrix(scale(mtcars[c("wt", "hp", "qsec")]), label = mtcars$mpg)
#' model <- xgb.train(
#'   list(booster = "gblinear"), data, 20, callbacks = list(xgb.cb.gblinear.history())
#' )
#' matplot(xgb.gblinear.history(model)[, -1], type = "l")
#' @export
xgb.cb.gblinear.history <- function(sparse = FALSE) {
  if (check_flag(sparse, "sparse")) rlang::check_installed("Matrix")
  new_callback(
    "gblinear_history", list(sparse = sparse),
    start = function(env, model, ...) {
      if (!is_linear(boosters_of(model)[[1]]$state)) {
        fail("{.fn xgb.cb.gblinear.history} is only for {.code booster = \"gblinear\"}.")
      }
      env$rounds <- growing_list()
    },
    after = function(env, model, ...) {
      env$rounds$add(lapply(boosters_of(model), nonzero_coefficients))
      FALSE
    },
    finish = function(env, model, data, evals, iteration, final_feval, prev_cb_res) {
      boosters <- boosters_of(model)
      names <- history_names(as.matrix(stats::coef(boosters[[1]])))
      history_of <- function(fold) history_matrix(lapply(env$rounds$all(), `[[`, fold), names, env$sparse)
      if (is_folds(model)) return(lapply(seq_along(boosters), history_of))
      rbind(prev_cb_res, history_of(1))
    }
  )
}

# Their `places` are among the history's columns, where each output's intercept comes first.
nonzero_coefficients <- function(model) {
  coefficients <- unname(stats::coef(model))
  places <- which(coefficients != 0)
  list(places = places, values = coefficients[places])
}

history_names <- function(coefficients) {
  names <- rownames(coefficients)
  if (ncol(coefficients) == 1) names else paste0(names, ":", col(coefficients) - 1)
}

history_matrix <- function(rounds, names, sparse) {
  places <- lapply(rounds, `[[`, "places")
  cells <- cbind(rep(seq_along(rounds), lengths(places)), as.integer(unlist(places)))
  values <- as.double(unlist(lapply(rounds, `[[`, "values")))
  shape <- c(length(rounds), length(names))
  if (!sparse) return(replace(array(0, shape, list(NULL, names)), cells, values))
  Matrix::sparseMatrix(cells[, 1], cells[, 2], x = values, dims = shape, dimnames = list(NULL, names))
}

#' @rdname xgb.cb.gblinear.history
#' @export
xgb.gblinear.history <- function(model, class_index = NULL) {
  is_cv <- inherits(model, "xgb.cv.synchronous")
  history <- if (is_cv) model[["gblinear_history"]] else attr(check_booster(model, "model"), "gblinear_history")
  if (is.null(history)) fail("{.arg model} was not trained with the callback {.fn xgb.cb.gblinear.history}.")
  if (is.null(class_index)) return(history)
  width <- 1 + if (is_cv) model$nfeatures else model$state$schema$width
  take_class <- function(path) {
    if (ncol(path) == width) return(path)
    class <- check_number(class_index, "class_index", from = 0, to = ncol(path) / width - 1, whole = TRUE)
    path[, class * width + seq_len(width), drop = FALSE]
  }
  if (is_cv) lapply(history, take_class) else take_class(history)
}
