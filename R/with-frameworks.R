# What parsnip, caret and mlr3 share. Each of them takes the first of two classes as the event, where histboost() takes
# the second, and each expects set.seed() to govern a fit.

# `offsets` names the columns of `x` that are offsets, not features. With two classes an offset adds to the log-odds of
# the second, as in glm(), whichever is the event. `engine` is "histboost" or "autoboost".
fit_for_framework <- function(x, y, weights, arguments, event_level = "first", offsets = NULL, engine = "histboost") {
  is_reversed <- nlevels(y) == 2 && event_level == "first"
  if (is_reversed) y <- with_event_second(y)
  arguments <- drop_nulls(arguments)
  if (is_reversed && is.numeric(arguments[["offset"]])) arguments$offset <- -arguments$offset
  is_short <- names(arguments) %in% names(framework_spellings)
  names(arguments)[is_short] <- framework_spellings[names(arguments)[is_short]]
  # The frameworks resample and tune by themselves, so histboost() is not to choose the rounds with folds of its own.
  if (engine == "histboost") arguments$nrounds <- arguments[["nrounds"]] %||% formals(histboost)$nrounds
  if (is.null(arguments[["seed"]])) arguments$seed <- sample.int(.Machine$integer.max, 1)
  # The data go in by name, so that the model's call does not hold them.
  is_data <- names(arguments) %in% c("offset", "id") |
    names(arguments) %in% c("eval_set", "folds") & lengths(arguments) > 1
  data <- list2env(arguments[is_data])
  arguments[names(data)] <- lapply(names(data), as.name)
  arguments$weights <- weights_code(x, offsets)
  fit <- function() eval(rlang::expr((!!as.name(engine))(x, y, !!!arguments)), data)
  if (length(offsets) > 0) {
    x <- as.data.frame(x)
    x$.outcome <- y
    columns <- vapply(lapply(offsets, as.name), code_text, "")
    terms <- sprintf("- %1$s + offset(%2$s%1$s)", columns, if (is_reversed) "-" else "")
    formula <- stats::as.formula(paste(".outcome ~ .", paste(terms, collapse = " ")))
    fit <- function() eval(rlang::expr((!!as.name(engine))(formula, x, !!!arguments)), data)
  }
  if (is.null(arguments[["eval_set"]]) || !is.null(arguments[["verbosity"]])) return(fit())
  # histboost() prints the scores of an `eval_set`, and `verbosity = 0` would hide its warnings along with them.
  arguments$monitor_training <- arguments[["monitor_training"]] %||% FALSE
  utils::capture.output(model <- suppressMessages(fit(), classes = "histboost_message"))
  model
}

# With a formula, a column that is called `weights` must not be taken for them.
weights_code <- function(x, offsets) str2lang(if (length(offsets) > 0 || is_formula(x)) ".env$weights" else "weights")

with_event_second <- function(y) if (nlevels(y) == 2) factor(y, rev(levels(y))) else y

# The frameworks' own XGBoost models use these names, which histboost() takes only with a warning.
framework_spellings <- renamed_arguments[c("eta", "gamma", "lambda", "alpha", "nthread")]

# The columns of by_class() in another order.
class_chances <- function(chances, model, levels = model$state$response$levels) {
  `rownames<-`(by_class(chances, model$state)[, as.character(levels), drop = FALSE], NULL)
}

# The range of rounds that predicts as a fit of only `rounds` would, so that one fit serves a whole grid of them.
submodel_range <- function(model, rounds, arg) {
  state <- model$state
  has_stopped <- isTRUE(attr(model, "early_stop")$stopped_by_max_rounds)
  rounds <- check_number(rounds, arg, from = 1, to = if (has_stopped) Inf else state$rounds, whole = TRUE)
  if (rounds >= state$rounds) return(NULL)
  if (state$params$booster == "dart") {
    caution("Later rounds of {.val dart} reweight earlier trees, so its first rounds differ from a shorter fit.")
  }
  if (is.null(state$best_round)) return(c(1, rounds))
  log <- attr(model, "evaluation_log")
  scores <- log[[ncol(log)]]
  if (scores[[state$best_round]] < max(scores)) scores <- -scores
  c(1, which.max(scores[seq_len(rounds)]))
}

# A named score for every feature, highest first. A linear model's is the size of its coefficients, whatever `measure`.
importance_of <- function(model, measure = "Gain", trees = NULL) {
  state <- check_booster(model, "model")$state
  scores <- stats::setNames(numeric(state$schema$width), shown_names(state$schema))
  found <- feature_scores(state, trees)
  scores[sort(unique(found$Feature))] <- rowsum(found[[measure]] %||% abs(found$Weight), found$Feature)
  sort(scores, decreasing = TRUE)
}
