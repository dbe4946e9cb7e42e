#' Read and change a model's attributes and parameters
#'
#' Attributes are pieces of text that stay with a model. These functions change a model in place, so every variable that
#' refers to it sees the change; [xgb.copy.Booster()] makes one that does not.
#'
#' Early stopping sets two attributes, which are numbers: `best_score`, and `best_iteration`. As in XGBoost, that one
#' counts from 0. It is what [predict()] and `print()` go by, and removing it makes them use all the rounds.
#'
#' @param object A model from [xgb.train()].
#' @param name The name of an attribute.
#' @param value For `xgb.attr<-`, a value, of which the first element is kept as text, or `NULL` to remove the
#'   attribute. For `xgb.attributes<-`, a named list or vector of those. For `xgb.model.parameters<-`, one of
#'   parameters: `device` and `nthread` apply to predictions, and the others to any further training. Those that say
#'   what the trees mean cannot change. See [xgb.Callback()] for changes during training.
#' @return `xgb.attr()` gives the attribute or `NULL`, and `xgb.attributes()` a list of them all.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 5)
#' xgb.attr(model, "purpose") <- "fuel economy"
#' xgb.attributes(model)
#' xgb.model.parameters(model) <- list(nthread = 1)
#' @export
xgb.attr <- function(object, name) {
  xgb.attributes(object)[[check_attribute_name(name)]]
}

#' @rdname xgb.attr
#' @export
`xgb.attr<-` <- function(object, name, value) {
  `xgb.attributes<-`(object, stats::setNames(list(value), check_attribute_name(name)))
}

check_attribute_name <- function(name) check_string(name, "name", "one string that is not empty")

#' @rdname xgb.attr
#' @export
xgb.attributes <- function(object) {
  state <- check_booster(object, "object")$state
  all <- c(list(), state$attributes)
  if (!is.null(state$best_round)) all$best_iteration <- state$best_round - 1
  if (length(all) == 0) list() else all[order(names(all), method = "radix")]
}

#' @rdname xgb.attr
#' @export
`xgb.attributes<-` <- function(object, value) {
  state <- check_booster(object, "object")$state
  if (!rlang::is_named2(value)) fail("{.arg value} must be a list with a name for each attribute.")
  value <- Map(check_attribute, as.list(value), names(value), MoreArgs = list(rounds = state$rounds))
  for (name in setdiff(names(value), "best_iteration")) state$attributes[[name]] <- value[[name]]
  if ("best_iteration" %in% names(value)) state$best_round <- value[["best_iteration"]]
  object
}

# The value as the model keeps it.
check_attribute <- function(value, name, rounds) {
  local_decimal_point()
  if (is.null(value)) return(NULL)
  first <- if (rlang::is_vector(value) && length(value) > 0) value[[1]]
  if (!is.atomic(first) || length(first) != 1) fail("Attribute {.val {name}} must be a value, not {describe(value)}.")
  number <- if (is.character(first)) suppressWarnings(as.double(first)) else first
  switch(name,
    best_iteration = as.integer(check_number(number, name, from = 0, to = rounds - 1, whole = TRUE)) + 1L,
    best_score = check_number(number, name),
    # Seventeen digits give back the same number.
    enc2utf8(if (is.numeric(first)) format(first, digits = 17) else paste(first))
  )
}

#' @rdname xgb.attr
#' @export
`xgb.model.parameters<-` <- function(object, value) {
  state <- check_booster(object, "object")$state
  params <- resolve_params(if (is.atomic(value)) as.list(value) else value, chosen_params(state))
  check_same_meaning(params, state$params)
  state$params <- params
  note_choices(state, value)
  object
}

#' Read and change the names and types of a model's features
#'
#' `setinfo()` changes the model in place. Tables are matched to a model by these names, or by position if it has none.
#'
#' @param object A model from [xgb.train()].
#' @param name `"feature_name"` or `"feature_type"`.
#' @param info A string for each feature, as [xgb.DMatrix()] takes them, or `NULL`. Which features are categorical
#'   cannot change.
#' @param ... Not used.
#' @return `getinfo()` gives the field, or `NULL` if the model lacks it, and `variable.names()` gives the names.
#'   `setinfo()` gives `TRUE`.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(mtcars[c("wt", "hp")], label = mtcars$mpg), 5)
#' setinfo(model, "feature_name", c("weight", "power"))
#' variable.names(model)
#' predict(model, data.frame(power = 110, weight = 2.6))
#' @aliases getinfo.xgb.Booster setinfo.xgb.Booster variable.names.xgb.Booster
#' @export
getinfo.histboost_booster <- function(object, name) {
  schema <- check_format(object, "object")$state$schema
  if (check_choice(name, "name", schema_fields) == "feature_name") schema$names else schema$types
}

#' @rdname getinfo.histboost_booster
#' @export
setinfo.histboost_booster <- function(object, name, info) {
  state <- check_format(object, "object")$state
  if (check_choice(name, "name", schema_fields) == "feature_name") {
    state$schema["names"] <- list(check_names(info, state$schema$width))
    return(TRUE)
  }
  types <- check_types(info, state$schema$width)
  if (!is.null(types) && any((types == "c") != is_categorical(state$schema$kinds))) {
    fail("Which features are categorical cannot change once a model has been trained.")
  }
  state$schema["types"] <- list(types)
  TRUE
}

#' @rdname getinfo.histboost_booster
#' @export
variable.names.histboost_booster <- function(object, ...) getinfo(object, "feature_name")
