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
  if (!is_plain_list(new_params) || !rlang::is_named(new_params)) {
    fail("{.arg new_params} must be a list with a name for each parameter, not {describe(new_params)}.")
  }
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
      # Now, and not when the work is done.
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
