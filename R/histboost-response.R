# What histboost() has learnt of a response. A model keeps it in its state, as a list of:
#   kind          one of names(response_kinds)
#   objective
#   levels        the labels of the classes, and `is_ordered` if they have an order
#   other_levels  the labels that the binomial family has merged into the second class, if there were several
#   first_time  for AFT, the time before which an event at zero is taken to have come
#   names         those of the model's outputs, if it has several

response_kinds <- c(
  number = "numeric", targets = "several columns of numbers", binary = "two classes",
  classes = "more than two classes", right = "right-censored", left = "left-censored", interval = "interval-censored",
  counting = "periods with a start and a stop"
)

learn_response <- function(y, params, are_shares = FALSE) {
  y <- response_for(y, params[["objective"]])
  kind <- kind_for(y, params[["objective"]])
  if (is.factor(y) && nlevels(y) < 2) fail("{.arg y} must have at least 2 levels, but it has only {.val {levels(y)}}.")
  if (nlevels(y) > most_outputs) fail("{.arg y} has {nlevels(y)} classes, and the most is {most_outputs}.")
  objective <- if (are_shares) params$objective else choose_objective(params[["objective"]], kind)
  levels <- if (is.factor(y)) enc2utf8(levels(y))
  names <- switch(kind, classes = levels, targets = colnames(y), number = level_names(objective, params))
  is_ordered <- if (is.ordered(y)) TRUE
  first_time <- if (is_aft(objective)) first_positive_time(y)
  drop_nulls(list(
    kind = kind, objective = objective, levels = levels, is_ordered = is_ordered, names = names, first_time = first_time
  ))
}

# The plain response, as an objective reads it. That is NULL if it is yet to be chosen.
response_for <- function(y, objective) {
  if (has_amounts(mean_objective(objective), "counts")) y <- logical_as_number(y)
  if (is_ordinal(objective) && is.character(y)) {
    fail("{.arg y} is text, which has no order.", i = "Make it a factor with its levels in order.")
  }
  y <- plain_response(y)
  if ("binary" %in% spec_of(objective)$responses) two_classes(y) else y
}

# Ordered classes have a probability each, even if there are only two.
kind_for <- function(y, objective) if (is.factor(y) && is_ordinal(objective)) "classes" else kind_of_response(y)

# The least time above zero. Where many events are at zero it is later, at the quantile of half their share, since they
# would otherwise be taken for a long tail of tiny times.
first_positive_time <- function(y) {
  times <- unclass(y)[, 1]
  at_zero <- sum(times == 0 & unclass(y)[, "status"] > 0, na.rm = TRUE)
  counts <- Reduce(`+`, gather("counting times", c(at_zero, length(times))))
  times <- times[which(times > 0)]
  times <- unlist(gather("comparing times", if (counts[[1]] > 0) times else min(times, Inf)))
  if (length(times) > 0) stats::quantile(times, counts[[1]] / counts[[2]] / 2, names = FALSE, type = 1)
}

# Where two classes are wanted, levels that have no rows do not count.
two_classes <- function(y) if (nlevels(y) > 2) droplevels(y) else y

# A factor, a Surv, or numbers in a vector or in a matrix of several columns.
plain_response <- function(y) {
  if (length(y) == 0 || NROW(y) == 0) fail("{.arg y} is empty.")
  if (inherits(y, "Surv")) return(y)
  if (NCOL(y) > 1) return(plain_targets(y))
  if (is.data.frame(y)) return(plain_response(y[[1]]))
  y <- without_value_labels(y)
  if (is.logical(y)) return(factor(y, c(FALSE, TRUE)))
  if (is.character(y)) return(factor(y))
  check_argument(y, "y", is.factor(y) || is.numeric(y), "numeric, logical, a factor, text or a {.cls Surv}")
}

plain_targets <- function(y) {
  if (!all(vapply(if (is.data.frame(y)) y else list(y), is.numeric, NA))) {
    fail("A {.arg y} of several columns must be numeric.")
  }
  `colnames<-`(check_row_field(y, "y", nrow(y)), colnames(y))
}

kind_of_response <- function(y) {
  if (is.factor(y)) return(if (nlevels(y) > 2) "classes" else "binary")
  if (!inherits(y, "Surv")) return(if (NCOL(y) > 1) "targets" else "number")
  type <- attr(y, "type")
  if (!isTRUE(type %in% c("right", "left", "interval", "counting"))) {
    fail(
      "A {.cls Surv} must be of type {.val right}, {.val left}, {.val interval} or {.val counting}, not {.val {type}}.",
      i = "For competing risks, fit one kind of event to the rows and weights that {.fn survival::finegray} gives."
    )
  }
  type
}

choose_objective <- function(objective, kind) {
  responses <- lapply(objectives, `[[`, "responses")
  suited <- rep(names(objectives), lengths(responses))[unlist(responses, use.names = FALSE) == kind]
  if (is.null(objective)) return(suited[[1]])
  hint <- "{.fn xgb.train} takes functions."
  check_argument(objective, "objective", rlang::is_string(objective), "one string", i = hint)
  if (objective %in% suited) return(objective)
  check_parameter(objective, "objective")
  if (length(objectives[[objective]]$responses) == 0) {
    fail("The objective {.val {objective}} is not supported here. Use {.fn xgb.train}.")
  }
  fail(
    "{.arg objective} is {.val {objective}}, but {.arg y} is {response_kinds[[kind]]}.",
    i = "The supported objective{?s} for it {?is/are} {.val {suited}}.",
    i = if (kind == "number" && is_for(objective, "classification")) "To classify, make {.arg y} a factor."
  )
}

level_names <- function(objective, params) {
  if (predicts(objective, "distribution")) return(objectives[[objective]]$output_names)
  levels <- output_levels(objective, params)
  if (length(levels) > 1) paste0(substr(spec_of(objective)$predicts, 1, 1), levels_text(levels))
}

# Whatever the options for printing numbers are.
levels_text <- function(levels) {
  local_decimal_point()
  vapply(levels, format, "", digits = 15, scientific = 0L)
}

# The core would refuse the same labels, but it knows neither the response's name nor the rows' places in the user's
# table. Quantiles and expectiles take any.
check_label_range <- function(labels, response, rows) {
  objective <- response$objective
  if (!response$kind %in% c("number", "targets") || predicts(objective, "quantile", "expectile")) return(invisible())
  refused <- from_core(core_refused_label(list(objective = objective), labels))
  if (length(refused) == 0) return(invisible())
  row <- rows$numbers[[(refused$place - 1) %% NROW(labels) + 1]]
  subject <- if (is.null(rows[["formula"]])) "{.arg y}" else "The response {.code {rows$formula$response}}"
  fail(paste(subject, "must be {refused$wanted} for {.val {objective}}, but row", row, "has {labels[refused$place]}."))
}

# The labels of a matrix. `y` may be that of other data, `arg`, whose classes and targets are matched by name.
response_info <- function(y, response, rows, arg) {
  y <- plain_response(if (response$kind == "number" || has_numbered_classes(response)) logical_as_number(y) else y)
  if (are_chances(y, response)) return(list(label = check_row_field(y, "y", rows)))
  if (!is.null(response$other_levels)) levels(y)[levels(y) %in% response$other_levels] <- response$levels[[2]]
  is_alike <- if (is.factor(y)) !is.null(response$levels) else kind_of_response(y) == response$kind
  if (!is_alike) fail("The response of {.arg {arg}} must be {response_kinds[[response$kind]]}, as in training.")
  if (inherits(y, "Surv")) return(survival_info(y, response, rows))
  if (is.factor(y)) y <- class_codes(y, response$levels, arg)
  if (response$kind == "targets" && !is.null(response$names)) {
    y <- y[, places_of_features(list(names = response$names, width = length(response$names)), y, "y"), drop = FALSE]
  }
  list(label = check_row_field(y, "y", rows))
}

has_numbered_classes <- function(response) {
  identical(response$levels, c("0", "1")) || identical(response$levels, c("FALSE", "TRUE"))
}

# Such classes are scored on outcomes of 0 and 1, and on the shares that counts of them give.
are_chances <- function(y, response) {
  has_numbered_classes(response) && is.numeric(y) && NCOL(y) == 1 && all(y >= 0 & y <= 1, na.rm = TRUE)
}

class_codes <- function(y, levels, arg) {
  codes <- match(levels(y), levels)[y] - 1
  unseen <- unique(y[is.na(codes) & !is.na(y)])
  if (length(unseen) > 0) fail("{.arg {arg}} has classes that training does not: {.val {as.character(unseen)}}.")
  codes
}

survival_info <- function(y, response, rows) {
  type <- attr(y, "type")
  y <- unclass(with_near_ties(y))
  time <- check_row_field(y[, 1], "y", rows)
  status <- check_row_field(y[, "status"], "y", rows)
  if (is_cox(response$objective)) {
    if (type == "right") return(cox_info(time, status == 1))
    return(cox_info(check_row_field(y[, "stop"], "y", rows), status == 1, entries = time))
  }
  # An interval's status is 0 if it is censored on the right, 1 if exact, 2 if on the left, and 3 if on both sides.
  if (type == "left") status <- 2 - status
  if (any(time < 0)) {
    fail(
      "The time is {min(time)} in row {which.min(time)}, and {.val {response$objective}} needs times of zero or more.",
      i = "Cox's model takes any, since only their order matters to it."
    )
  }
  upper <- ifelse(status == 3, y[, 2], time)
  # Zero has no log. An event then is taken to have come some time before the first times that are above zero.
  upper[upper == 0] <- response[["first_time"]] %||% 0
  list(label_lower_bound = replace(time, status == 2, 0), label_upper_bound = replace(upper, status == 0, Inf))
}

# The sign of a label says which rows are censored, so times must be positive. Only their order matters.
cox_info <- function(stops, is_event, entries = NULL) {
  if (any(stops <= 0)) {
    ranks <- as.double(rank(c(stops, entries), ties.method = "min"))
    if (!is.null(entries)) entries <- ranks[-seq_along(stops)]
    stops <- ranks[seq_along(stops)]
  }
  drop_nulls(list(label = ifelse(is_event, stops, -stops), entries = entries))
}

# When each row's observation starts and stops, for a Surv that is right-censored or has periods.
surv_periods <- function(y) {
  times <- unname(unclass(with_near_ties(y)))
  data.frame(start = if (ncol(times) == 3) times[, 1] else rep(-Inf, nrow(times)), stop = times[, ncol(times) - 1])
}

# A start that missed the last stop by a rounding error would put its subject at risk twice.
with_near_ties <- function(y) if (attr(y, "type") == "counting") survival::aeqSurv(y) else y
