# The loop over rounds that xgb.train() and xgb.cv() share. They describe their work as a `job`, a list of:
#   model, data, evals      what callbacks are given
#   previous                what callbacks left on the model that the run goes on from, by name
#   is_custom               whether each round calls the user's objective or metric
#   round(most)             adds from one to `most` rounds to each of the run's models, and lists each one's scores
#   result(left, round)     what the caller returns, given what the callbacks left and the last round done

run_rounds <- function(run, job, nrounds, callbacks) {
  unfinished$result <- NULL
  outer <- current$run
  current$run <- run
  on.exit(current$run <- outer)
  done <- first <- run$models[[1]]$state$rounds
  last <- done + nrounds
  scores <- NULL
  stage <- function(hook) callback_stage(callbacks, hook, job, run)
  before_round <- in_step(stage("f_before_iter"), run)
  after_round <- in_step(stage("f_after_iter"), run)
  finish <- function(callbacks) job$result(callback_results(callbacks, job, done, scores), done)

  stage("f_before_training")(done + 1L, last)
  bar <- if (shows_progress(run, callbacks)) cli::cli_progress_bar("Boosting", total = nrounds)
  undo_on_error(undo = keep_unfinished(run, function() finish(callbacks[names(callbacks) == "evaluation_log"])), {
    stops <- FALSE
    while (!stops && done < last && !before_round(done + 1L)) {
      most <- min(last - done, rounds_ahead(callbacks, job, done))
      # The models must not get ahead of the log. The core can still be interrupted, and then reports no round.
      (if (most > 1) suspendInterrupts else identity)(for (scores in job$round(most)) {
        done <- done + 1L
        stops <- after_round(done, scores)
      })
      if (!is.null(bar)) cli::cli_progress_update(set = done - first, id = bar)
    }
    if (done > first) check_learnt(run$models[[1]]$state, job$data$state)
    finish(callbacks)
  })
}

# Coming back to R can take longer than a round. So the core does as many rounds as it may before any callback needs to
# see the models or could stop them, and the callbacks are then told of each.
rounds_ahead <- function(callbacks, job, done) {
  if (job$is_custom || mpi_size() > 1) return(1)
  allowed_by <- function(callback) {
    if (is.null(callback$f_before_iter %||% callback$f_after_iter)) return(Inf)
    allow <- attr(callback$f_after_iter, "rounds_ahead")
    if (is.null(allow) || !is.null(callback$f_before_iter)) 1 else allow(callback$env, done)
  }
  min(vapply(callbacks, allowed_by, 0), Inf)
}

# Marks an `f_after_iter` that reads only scores. allow(env, done) says how many rounds may pass unseen.
reads_only_scores <- function(hook, allow = function(...) Inf) `attr<-`(hook, "rounds_ahead", allow)

shows_progress <- function(run, callbacks) {
  is_silenced <- min(run$settings$verbosity, global_config$verbosity) == 0 || !is_first_rank()
  rlang::is_interactive() && !is_silenced && !"print_evaluation" %in% names(callbacks)
}

# Returns a function that calls one hook of every callback, and says whether any asks to stop.
callback_stage <- function(callbacks, hook, job, run) {
  callbacks <- lapply(callbacks, unclass)
  callbacks <- callbacks[!vapply(callbacks, function(callback) is.null(callback[[hook]]), NA)]
  if (length(callbacks) == 0) return(function(...) FALSE)
  may_change <- any(vapply(callbacks, function(callback) is.null(attr(callback[[hook]], "rounds_ahead")), NA))
  states <- if (may_change) lapply(run$models, `[[`, "state")
  function(...) {
    stops <- FALSE
    for (callback in callbacks) {
      answer <- callback[[hook]](callback$env, job$model, job$data, job$evals, ...)
      stops <- stops || asks_to_stop(answer)
    }
    for (state in states) check_round_params(state, run$settings)
    stops
  }
}

asks_to_stop <- function(answer) is_number_like(answer) && any(answer != 0, na.rm = TRUE)

callback_results <- function(callbacks, job, round, scores) {
  result_of <- function(callback) {
    finish <- callback$f_after_training %||% function(...) NULL
    finish(callback$env, job$model, job$data, job$evals, round, scores, job$previous[[callback$cb_name]])
  }
  drop_nulls(lapply(callbacks, result_of))
}

check_round_params <- function(state, settings) {
  if (identical(state$params, settings)) return(invisible())
  # The objective keeps those that it was made with, as Poisson's does max_delta_step.
  fixed <- setdiff(names(settings), parameters_that_change("each_round"))
  fixed <- union(fixed, objectives[[settings$objective]]$params)
  if (identical(state$params[fixed], settings[fixed])) return(invisible())
  changed <- Filter(function(name) !identical(state$params[[name]], settings[[name]]), fixed)
  state$params[fixed] <- settings[fixed] # so that the unfinished model says how it was trained
  refuse_fixed(changed)
}

refuse_fixed <- function(names) {
  if (length(names) > 0) fail("{.arg {names}} cannot be changed during boosting.")
}

#' Get back the work of a run that did not finish
#'
#' When [xgb.train()] or [xgb.cv()] ends in an interrupt or an error, the rounds that it had completed are kept until
#' the next run starts. Quick rounds are done several at a time, so those of the last tenth of a second may be absent.
#'
#' The settings that [histboost_tune()] had completed are kept too. The best of them is fitted to all the rows when you
#' first ask for it.
#'
#' @return `NULL` if the last run finished. Otherwise what it would have returned had it been asked for only those
#'   rounds, with the evaluation log but no other callback's result. A model can be used as it is, or trained further as
#'   `xgb_model`.
#' @examples
#' data <- xgb.DMatrix(mtcars[-1], label = mtcars$mpg)
#' fails <- xgb.Callback(
#'   f_before_iter = function(env, model, data, evals, iteration) if (iteration == 4) stop("No.")
#' )
#' try(xgb.train(list(), data, 10, callbacks = list(fails)))
#' xgb.get.num.boosted.rounds(histboost_unfinished())
#' @export
histboost_unfinished <- function() unfinished$result

unfinished <- new.env(parent = emptyenv())

keep_unfinished <- function(run, result) {
  unfinished$result <- result()
  if (rlang::is_interactive() && run$models[[1]]$state$rounds > 0) {
    cli::cli_inform(c(i = "{.run histboost::histboost_unfinished()} has the rounds that were completed."))
  }
}
