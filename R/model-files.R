#' Save and load models in XGBoost's formats
#'
#' XGBoost reads what these functions write, and they read the JSON and UBJSON models of XGBoost 1.7 to 3.4, from any of
#' its languages. A file that is cut short or inconsistent is refused. If writing fails, any earlier file of that name
#' is left whole.
#'
#' A model that histboost saved comes back bit for bit, with its parameters and its factors' labels. The call, the
#' evaluation log and other R attributes are not saved; [saveRDS()] keeps those too. A formula from a file can call only
#' common functions, so saving warns of any term that needs another.
#'
#' @section In XGBoost:
#' XGBoost matches columns by position and levels by code, so give it the training data's columns and levels in their
#' order. Saving warns of the cases in which it would predict otherwise than histboost:
#'
#' * A split lies between values that are the same in float32, as dates like 20240103 and date-times can be.
#' * The model was trained on sparse data and tells zeros from `NA`. XGBoost takes an absent entry as missing, so it
#'   must be given dense input.
#' * The model was trained with a number for `missing`, which XGBoost must be given again.
#' * `quantile_alpha` is not in rising order, which is the order that the file has the quantiles in.
#'
#' From 3.4 on XGBoost sorts each row's quantiles, as [histboost()] does, and [xgb.train()] does not.
#'
#' @section Models from XGBoost:
#' These read data as XGBoost does. An entry that is absent from a sparse matrix is missing, and a factor counts by
#' its codes, unless the file has its labels, as those from Python's XGBoost 3.1 and later do. Their files hold only the
#' objective's parameters, so give the others again to go on training. A model that XGBoost has trained further counts
#' as XGBoost's.
#'
#' XGBoost 3.1 to 3.3 lose the ends of a factor's last labels if any label is outside ASCII. To match those, give a
#' factor with all of the training data's levels, in their order.
#'
#' @section Models from LightGBM:
#' `xgb.load()` also reads LightGBM's text files. Such a model reads data as LightGBM does, `zero_as_missing` included,
#' and its predictions are LightGBM's. Margins and SHAP values include a sigmoid's slope and a random forest's
#' averaging, which is over the rounds in use. Further training uses our nearest objective. Linear leaves, `reg_sqrt`
#' and `cross_entropy_lambda` are refused.
#'
#' A categorical column takes the codes that it was trained on. If the model was trained on a pandas frame, a data frame
#' gives the labels instead, as factors, text, numbers or logicals; a matrix still gives the codes. The file does not
#' always show which columns were ordered categories. Then give just those as factors or text.
#'
#' Saved again, the model can be read by XGBoost, which takes the codes in a dense matrix. With `zero_as_missing` its
#' trees there are larger. If they would be far larger, or a code is above 65,534, saving warns that XGBoost will refuse
#' the file. XGBoost adds up a random forest's rounds, so there it must use them all.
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
  local_decimal_point()
  state <- check_booster(model, "model")$state
  for_json <- check_choice(raw_format, "raw_format", c("ubj", "json")) == "json"
  fields <- surviving_fields(state, "saving")
  fields$masked_functions <- masked_functions(state)
  fields <- fields[vapply(fields, is_plain_data, NA)]
  for_core <- in_core_terms(fields)
  host <- encode_value(without_known(fields, from_core(core_known_fields(for_core))))
  warn_of_unsaved_terms(state)
  from_core(core_save_model(for_core, host, for_xgboost(for_core), for_json, count_threads(state$params$nthread)))
}

#' @rdname xgb.save
#' @export
xgb.load <- function(modelfile) {
  if (is.raw(modelfile)) return(xgb.load.raw(modelfile))
  path <- check_file(check_file_name(modelfile, "modelfile"))
  naming_file(path, read_any_model(read_bytes(path)))
}

#' @rdname xgb.save
#' @export
xgb.load.raw <- function(buffer) {
  check_argument(buffer, "buffer", is.raw(buffer), "a raw vector")
  naming_source("`buffer`", read_any_model(buffer))
}

byte_order_mark <- as.raw(c(0xef, 0xbb, 0xbf))

read_any_model <- function(bytes) {
  local_decimal_point()
  if (identical(bytes[1:3], byte_order_mark)) bytes <- bytes[-(1:3)]
  if (is_lightgbm(bytes)) return(read_lightgbm(bytes))
  bytes <- check_document(bytes)
  file <- from_core(core_load_model(bytes, count_threads(NULL)))
  if (!is.null(file)) return(model_of_file(file))
  document <- read_document(bytes)
  fields <- read_format_1(document)
  if (is.null(fields)) read_model(document) else model_of_fields(fields)
}

read_document <- function(bytes) from_core(core_read_document(bytes))

read_model <- function(document) model_of_file(from_core(core_load_model(document, count_threads(NULL))))

model_of_file <- function(file) {
  if (is.null(file$host)) return(new_booster(file$known))
  fields <- with_known(decode_value(file$host), file$known)
  fields$attributes <- drop_nulls(fields$attributes) # XGBoost may have removed some
  model_of_fields(fields)
}

model_of_fields <- function(fields) {
  # This checks what the core has not seen, and adds any parameters that are newer than the file.
  fields$params <- with_known(fields$params, from_core(core_known_params(in_core_terms(fields))))
  masked <- as.character(fields[["masked_functions"]])
  if (length(masked) > 0) fields$formula_env <- list2env(rlang::rep_named(masked, list(NULL)), formula_functions())
  new_booster(fields[names(fields) != "unfolded"]) # which has been put back, if an early file had it
}

# The core takes names in UTF-8, and constraints by the features' numbers. Those set after training may name no feature.
in_core_terms <- function(fields) {
  if (is_record(fields$attributes)) names(fields$attributes) <- enc2utf8(names(fields$attributes))
  constraints <- c("monotone_constraints", "interaction_constraints")
  if (is.null(unlist(fields$params[constraints]))) return(fields)
  fields$params <- tryCatch(
    resolve_constraints(fields$params, fields$schema),
    histboost_error = function(fault) replace(fields$params, constraints, NULL)
  )
  fields
}

# A file holds a formula as text, without the functions and objects that it found in its environment.
warn_of_unsaved_terms <- function(state) {
  formula <- state[["formula"]]
  if (is.null(formula)) return(invisible())
  terms <- unname(c(formula$features, formula$offsets))
  env <- state[["formula_env"]] %||% formula_functions()
  is_unsaved <- function(term) is.call(term) && !is_portable(list(term), formula$inputs, env)
  terms <- terms[vapply(lapply(terms, str2lang), is_unsaved, NA)]
  if (length(terms) == 0) return(invisible())
  caution(
    "A model that is loaded from this file cannot compute {.code {terms}}, since a file holds no R functions.",
    i = "Save it with {.fn saveRDS}, or compute a column for {cli::qty(length(terms))}{?the/each} term before training."
  )
}

# The common functions that a formula called in a version of the user's own, or NULL. A model from its file must fail
# for the lack of them, and not compute something else.
masked_functions <- function(state) {
  env <- state[["formula_env"]]
  if (is.null(env)) return(NULL)
  is_users <- function(name) {
    own <- get0(name, env, mode = "function")
    typeof(own) == "closure" && !isNamespace(environment(own))
  }
  called <- all.names(str2expression(c(state$formula$features, state$formula$offsets)))
  masked <- Filter(is_users, intersect(called, setdiff(names(formula_functions()), "::")))
  if (length(masked) > 0) masked else state[["masked_functions"]]
}

# The core carries what only R knows: the state with NULL for each entry that the core gives back just as it is, at any
# depth of named lists. So their names and order come back too, as does any field that the core has never heard of.
without_known <- function(x, known) {
  if (identical(x, known)) return(NULL)
  if (is_record(x) && is_record(known)) x[] <- Map(without_known, x, known[names(x)])
  x
}

with_known <- function(x, known) {
  if (!is_record(x) || !is_record(known)) return(x %||% known)
  is_absent <- vapply(x, is.null, NA, USE.NAMES = FALSE)
  x[is_absent] <- known[names(x)[is_absent]]
  for (i in which(!is_absent & vapply(x, is.list, NA, USE.NAMES = FALSE))) {
    x[[i]] <- with_known(x[[i]], known[[names(x)[[i]]]])
  }
  newer <- drop_nulls(known[except(names(known), names(x))])
  replace(x, names(newer), newer)
}

is_record <- function(x) is.list(x) && !is.null(names(x))

plain_types <- c("NULL", "logical", "integer", "double", "character", "list")

is_plain_data <- function(x) {
  if (!is.list(x)) return(typeof(x) %in% plain_types)
  # Most entries are numbers or text, which the primitives find without a call of this function for each.
  others <- unclass(x)[!(vapply(x, is.double, NA) | vapply(x, is.character, NA) | vapply(x, is.null, NA))]
  typeof(x) == "list" && all(vapply(others, is_plain_data, NA))
}

# R data as a document, with its types and attributes. R's own serialisation is not used, since reading it can run
# code, and model files come from anywhere.
encode_value <- function(x) {
  if (is.null(x)) return(NULL)
  bare <- `attributes<-`(x, NULL)
  values <- switch(typeof(x),
    list = lapply(bare, encode_value),
    character = as.list(enc2utf8(bare)),
    bare
  )
  node <- list(type = typeof(x), values = values)
  if (!is.null(attributes(x))) node$with <- lapply(attributes(x), encode_value)
  node
}

decode_value <- function(node) {
  if (is.null(node)) return(NULL)
  values <- node[["values"]]
  x <- switch(check_choice(node[["type"]], "type", plain_types),
    list = lapply(values, decode_value),
    character = as.character(unlist(replace(values, lengths(values) == 0, NA))),
    as.vector(values, node[["type"]])
  )
  `attributes<-`(x, if (!is.null(node[["with"]])) lapply(node[["with"]], decode_value))
}

# The bytes, if they start as JSON and UBJSON do.
check_document <- function(bytes) {
  if (length(bytes) == 0) fail("It is empty.")
  if (bytes[[1]] == charToRaw("{")) return(bytes)
  start <- as.integer(bytes[1:1024])
  if (start[!start %in% utf8ToInt(" \t\r\n")][1] %in% utf8ToInt("{")) bytes else refuse_other_format(bytes)
}

refuse_other_format <- function(bytes) {
  starts_with <- function(start) identical(bytes[seq_along(start)], start)
  if (starts_with(as.raw(c(0x1f, 0x8b))) || starts_with(charToRaw("X\n"))) {
    fail("It is compressed, or holds an R object.", i = "If {.fn saveRDS} wrote it, use {.fn readRDS}.")
  }
  # The old header ends in reserved words, which are zero.
  is_old <- starts_with(charToRaw("binf")) || length(bytes) > 136 && all(bytes[101:136] == 0)
  if (is_old || starts_with(charToRaw("CONFIG-offset"))) {
    fail(
      "It is in XGBoost's old binary format, which histboost does not read.",
      i = "Load it in XGBoost 3.0 or earlier, and save it under a name that ends in {.file .ubj} or {.file .json}."
    )
  }
  fail("It is not a model in XGBoost's JSON or UBJSON format.")
}
