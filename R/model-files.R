#' Save and load models in XGBoost's formats
#'
#' XGBoost reads what these functions write, and they read the JSON and UBJSON models of XGBoost 1.7 to 3.4, from any of
#' its languages. A file that is cut short or inconsistent is refused. If writing fails, any earlier file of that name
#' is left whole.
#'
#' A model that histboost saved comes back bit for bit, with its parameters and its factors' labels. The call, the
#' evaluation log and other R attributes are not saved; [saveRDS()] keeps those too.
#'
#' @section In XGBoost:
#' XGBoost matches columns by position and levels by code, so give it the training data's columns and levels in their
#' order. Saving warns of the two cases in which it would predict otherwise than histboost:
#'
#' * A split lies between values that are the same in float32, as dates like 20240103 and date-times can be.
#' * The model was trained on sparse data and tells zeros from `NA`. XGBoost takes an absent entry as missing, so it
#'   must be given dense input.
#'
#' @section Models from XGBoost:
#' These read data as XGBoost does. An entry that is absent from a sparse matrix is missing, and a factor counts by
#' its codes, unless the file has its labels, as those from Python's XGBoost 3.1 and later do. Their files hold only the
#' objective's parameters, so give the others again to go on training. A model that XGBoost has trained further counts
#' as XGBoost's.
#'
#' @param model A model from [xgb.train()].
#' @param fname The name of the file to write: JSON if it ends in `.json`, and otherwise UBJSON, which is smaller and
#'   faster.
#' @param raw_format `"ubj"` or `"json"`.
#' @param modelfile The name of a file in either format, whatever its ending.
#' @param buffer A raw vector in either format.
#' @return `xgb.save()` gives `TRUE`, invisibly, `xgb.save.raw()` a raw vector, and the others a model.
#' @examples
#' model <- xgb.train(list(), xgb.DMatrix(iris[-1], label = iris$Sepal.Length), 5)
#' file <- tempfile(fileext = ".ubj")
#' xgb.save(model, file)
#' identical(predict(xgb.load(file), iris), predict(model, iris))
#' unlink(file)
#'
#' xgb.load.raw(xgb.save.raw(model, "json"))
#' @export
xgb.save <- function(model, fname) {
  check_file_name(fname, "fname")
  replace_file(fname, list(xgb.save.raw(model, if (endsWith(tolower(fname), ".json")) "json" else "ubj")))
  invisible(TRUE)
}

#' @rdname xgb.save
#' @export
xgb.save.raw <- function(model, raw_format = "ubj") {
  state <- check_trees(check_booster(model, "model")$state)
  check_choice(raw_format, "raw_format", c("ubj", "json"))
  warn_of_differences(state)
  document <- with_exact_state(export_model(state), state)
  if (raw_format == "json") write_json(document) else write_ubjson(document)
}

#' @rdname xgb.save
#' @export
xgb.load <- function(modelfile) {
  if (is.raw(modelfile)) return(xgb.load.raw(modelfile))
  path <- check_file(check_file_name(modelfile, "modelfile"))
  naming_file(path, read_model(readBin(path, "raw", file.size(path))))
}

#' @rdname xgb.save
#' @export
xgb.load.raw <- function(buffer) {
  if (!is.raw(buffer)) fail("{.arg buffer} must be a raw vector, not {describe(buffer)}.")
  naming_source("`buffer`", read_model(buffer))
}

read_model <- function(bytes) {
  document <- read_document(bytes)
  new_booster(check_trees(restore_exact_state(import_model(document), document)))
}

check_trees <- function(state) {
  from_core(core_check_model(state))
  state
}

warn_of_differences <- function(state) {
  forest <- state$forest
  if (is.null(forest)) return(invisible())
  splits <- which(forest$left >= 0 & forest$category_count < 0)
  columns <- function(chosen) column_labels(state$schema, sort(unique(forest$feature[splits[chosen]])) + 1L)
  thresholds <- forest$threshold[splits]

  finer <- columns(core_float32_boundary(thresholds) != thresholds)
  if (length(finer) > 0) {
    caution(
      "XGBoost will round the splits of {.var {finer}} to float32, and may send some rows the other way.",
      i = "histboost reads them back exactly."
    )
  }
  mixed <- if (isTRUE(state$from_sparse)) columns((thresholds > 0) != forest$missing_left[splits])
  if (length(mixed) > 0) {
    caution(
      "XGBoost must be given dense input for this model.",
      i = "It takes an absent entry as missing, but the model tells zeros from NA in {.var {mixed}}."
    )
  }
}
