# Warnings of a fit that has learnt nothing, or has run away.

check_learnt <- function(state, data) {
  if (is_linear(state)) return(invisible())
  forest <- state$forest
  if (all(forest$size == 1)) {
    cause <- why_no_split(state, data)
    caution("No tree has a split, so the model is a constant.", i = cause, class = "histboost_poor_fit")
  }
  # Far from the labels this loss has next to no curvature, so a Newton step can land further away than it started.
  labels <- data$info[["label"]]
  if (state$params$objective != "reg:pseudohubererror" || length(labels) == 0 || has_offset(data)) return(invisible())
  if (max(abs(forest$value[forest$left < 0])) > 2 * diff(range(labels, state$start))) {
    caution(
      "The fit has overshot: some leaves are far larger than the whole range of the labels.",
      i = "Set {.arg huber_slope} near the size of a typical error, or limit steps with {.arg max_delta_step}.",
      class = "histboost_poor_fit"
    )
  }
}

fit_logs <- "Use {.code reg:rmsle}, which is the same loss with a log link"

why_no_split <- function(state, dataset) {
  params <- state$params
  info <- dataset$info
  labels <- info[["label"]]
  if (length(labels) > 0 && min(labels) == max(labels)) return("The labels are all the same.")
  if (max(state$forest$cover) < 2 * params$min_child_weight) {
    remedy <- if (!is.null(info[["weight"]]) && mean(info[["weight"]]) < 0.5) {
      "Scale each {.arg weight} up, to a mean of about 1"
    } else if (params$objective == "reg:pseudohubererror") {
      "Set {.arg huber_slope} near the size of a typical error"
    } else if (params$objective == "reg:squaredlogerror") {
      fit_logs
    } else {
      "Give more rows, or labels on another scale"
    }
    return(paste0("The hessians add up to less than twice {.arg min_child_weight}. ", remedy, ", or lower that."))
  }
  limits <- names(which(c(gamma = params$gamma > 0, alpha = params$alpha > 0, max_leaves = params$max_leaves == 1)))
  if (length(limits) > 0) return(paste0("No split gains enough under ", toString(sprintf("{.arg %s}", limits)), "."))
  "The columns may be constant, or each split may leave one side below {.arg min_child_weight}."
}
