# Keeps autoboost() within a time limit. It fits one whole model after another, each at a higher effort, and gives up
# the one in hand when the time is over. So the clock decides only which effort is reached, and no bit of its model.

seconds_now <- function() proc.time()[["elapsed"]]

# fit(effort, tick) returns a model. The first, of four rounds, is always finished, and shows how many more there is
# time for. The warnings and messages are those of the model that is returned.
fit_in_time <- function(fit, effort, started, seconds, tick) {
  time_left <- function() started + 0.95 * seconds - seconds_now() # a model takes a little longer than its last tick
  fit_quietly <- function(effort, can_give_up = TRUE) {
    began <- seconds_now()
    check_clock <- function(share) {
      tick(min(1 - time_left() / seconds, 1))
      if (can_give_up && time_left() < 0) invokeRestart("give_up")
    }
    fitted <- withRestarts(holding_conditions(fit(effort, check_clock)), give_up = function() NULL)
    if (!is.null(fitted)) c(fitted, list(effort = effort, seconds = max(seconds_now() - began, 1e-3)))
  }

  best <- longest_draft(fit_quietly, if (is.numeric(effort)) effort else 100, time_left)
  # Each effort takes at least this many times as long as the one before it.
  least_factors <- c(quick = 1, normal = 2, thorough = 3)
  for (name in names(least_factors)[seq_len(match(effort, names(least_factors), 0))]) {
    if (time_left() < least_factors[[name]] * best$seconds) break
    best <- fit_quietly(name) %||% best
  }
  release_conditions(best)
}

# Fits drafts of ever more rounds, up to the `most`, and returns the last that was finished.
longest_draft <- function(fit_quietly, most, time_left) {
  best <- fit_quietly(min(most, 4), can_give_up = FALSE)
  before <- list(effort = 0, seconds = 0)
  while (best$effort < most && time_left() > best$seconds) {
    longer <- fit_quietly(min(rounds_in_time(before, best, time_left()), most))
    if (is.null(longer)) break
    before <- best
    best <- longer
  }
  best
}

# The rounds for the next draft, given the `effort` and `seconds` of the last two. Much of a short draft's time does not
# grow with its rounds, which only the second can show. Fewer than twice as many would hardly be better.
rounds_in_time <- function(before, last, seconds) {
  per_round <- max((last$seconds - before$seconds) / (last$effort - before$effort), last$seconds / last$effort / 5)
  max(floor(last$effort + (0.8 * seconds - last$seconds) / per_round), 2 * last$effort)
}

# The `value` of some work, and the `conditions` that it would have shown.
holding_conditions <- function(work) {
  conditions <- list()
  hold <- function(condition) {
    conditions <<- c(conditions, list(condition))
    rlang::cnd_muffle(condition)
  }
  list(value = withCallingHandlers(work, warning = hold, rlang_message = hold), conditions = conditions)
}

# Shows them after all, and returns the value.
release_conditions <- function(held) {
  for (condition in held$conditions) if (inherits(condition, "warning")) warning(condition) else message(condition)
  held$value
}
