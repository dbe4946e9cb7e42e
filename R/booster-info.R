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
#' @importFrom stats variable.names
#' @export
variable.names.histboost_booster <- function(object, ...) getinfo(object, "feature_name")
