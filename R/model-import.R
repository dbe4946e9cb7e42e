# The fields of a model's state from a document in XGBoost's terms. Nothing in it is trusted.

import_model <- function(document) {
  learner <- learner_of(document)
  shape <- object_at(learner, "learner_model_param")
  width <- count_at(shape, "num_feature", 1, most_features)
  classes <- count_at(shape, "num_class", 0, most_outputs)
  outputs <- max(classes, count_at(shape, "num_target", 1, most_outputs, default = 1L))
  scores <- setting_numbers(string_at(shape, "base_score"), "base_score")
  objective <- object_at(learner, "objective")
  booster <- import_booster(object_at(learner, "gradient_booster"), width, outputs)

  params <- c(import_objective(objective), booster$params, seed = 0)
  params$num_class <- params$num_class %||% classes
  if (params$num_class != classes) fail_part("num_class", "has two values")
  if (identical(shape[["boost_from_average"]], "0")) params$base_score <- as_typed(scores)
  fields <- c(
    list(params = import_params(params), start = import_start(scores, params$objective, outputs)),
    booster$fields, import_attributes(learner, booster$fields$rounds)
  )
  if (params$booster == "gblinear") fields$start[] <- fields$start[[1]] # XGBoost ignores the others
  fields$position_bias <- import_position_bias(objective)
  fields$schema <- import_schema(learner, width, fields$forest, booster$labels)
  if (!is.null(fields$forest)) fields$forest <- flip_sets(fields$forest, code_counts(fields$schema))
  fields
}

learner_of <- function(document) {
  # What XGBoost's R objects and Python's pickles hold: the model beside its configuration.
  document <- part_at(document, "Model") %||% document
  if (is.null(part_at(document, "learner"))) fail("It holds no model: it has no {.field learner}.")
  object_at(document, "learner")
}

import_params <- function(params) {
  # Classes under the default objective are what a custom objective leaves in a file.
  if (params$num_class <= 1 || params$objective != "reg:squarederror") return(resolve_params(params))
  resolved <- resolve_params(replace(params, "objective", "multi:softprob"))
  replace(resolved, c("objective", "eval_metric"), list("custom", character()))
}

import_attributes <- function(learner, rounds) {
  attributes <- as.list(stats::setNames(strings_at(learner, "attributes"), names(learner[["attributes"]])))
  if (length(attributes) > 0 && !(rlang::is_named(attributes) && all(validUTF8(names(attributes))))) {
    fail_part("attributes", "does not name each attribute")
  }
  number <- function(name) suppressWarnings(as.double(attributes[[name]] %||% NA))
  # A slice can have kept a best round that it does not have.
  best <- match(number("best_iteration") + 1, seq_len(rounds))
  attributes$best_score <- if (!is.na(number("best_score"))) number("best_score")
  attributes <- attributes[!names(attributes) %in% c("best_iteration", exact_attributes)]
  c(list(attributes = if (length(attributes) > 0) attributes else list()), if (!is.na(best)) list(best_round = best))
}

# The booster's `params`, its `fields` of the state, and any `labels` of its features.
import_booster <- function(node, width, outputs) {
  name <- check_choice(string_at(node, "name"), "booster", c("gbtree", "dart", "gblinear"))
  model <- object_at(part_at(node, "gbtree") %||% node, "model")
  if (name == "gblinear") return(import_linear(model, width, outputs))

  shape <- object_at(model, "gbtree_model_param")
  count <- count_at(shape, "num_trees", 0, Inf)
  parallel <- count_at(shape, "num_parallel_tree", 1, 65535, default = 1L)
  trees <- model[["trees"]]
  if (length(trees) != count || !all(vapply(trees, is.list, NA))) fail_part("trees", "is not as long as stated")
  leaf_width <- import_leaf_width(trees, outputs)
  forest <- import_trees(unname(trees), leaf_width, width)
  forest$output <- as_indices(numbers_at(model, "tree_info", count), "tree_info")
  # From 3.3 on, dropout is a setting of the tree booster.
  weighed <- if (name == "dart") node else model
  if (!is.null(weighed[["weight_drop"]])) name <- "dart"
  if (name == "dart") forest$weight <- core_float32(numbers_at(weighed, "weight_drop", count))
  strategy <- if (leaf_width > 1) "multi_output_tree" else "one_output_per_tree"
  list(
    params = list(booster = name, num_parallel_tree = parallel, multi_strategy = strategy),
    fields = list(forest = forest, rounds = count_rounds(forest$output, outputs %/% leaf_width, parallel)),
    labels = import_labels(part_at(model[["cats"]], "enc"), width)
  )
}

import_linear <- function(model, width, outputs) {
  weights <- core_float32(numbers_at(model, "weights", (width + 1) * outputs))
  rounds <- check_number(model[["boosted_rounds"]] %||% 1, "boosted_rounds", from = 0, whole = TRUE)
  fields <- list(coefficients = matrix(weights, ncol = outputs, byrow = TRUE), rounds = as.integer(rounds))
  list(params = list(booster = "gblinear"), fields = fields)
}

count_rounds <- function(tree_outputs, groups, parallel) {
  rounds <- length(tree_outputs) / groups / parallel
  if (rounds != round(rounds) || any(tree_outputs != (seq_along(tree_outputs) - 1L) %/% parallel %% groups)) {
    fail("Its trees do not fall into rounds that each have {parallel} for every output in turn.")
  }
  as.integer(rounds)
}

# A feature is categorical if it is split as one, or if it is never split and is declared as one.
import_schema <- function(learner, width, forest, labels) {
  texts <- lapply(c(names = "feature_names", types = "feature_types"), function(key) {
    strings <- strings_at(learner, key)
    if (!length(strings) %in% c(0, width)) fail_part(key, "does not have an entry for each feature")
    if (length(strings) > 0) strings
  })
  schema <- list(width = width, names = texts$names, kinds = rep("number", width), levels = list())
  schema <- c(schema, list(types = texts$types, imported = TRUE))
  if (is.null(forest)) return(schema)

  by_set <- unique(forest$feature[forest$category_count >= 0]) + 1L
  by_value <- unique(forest$feature[forest$left >= 0 & forest$category_count < 0]) + 1L
  if (any(by_set %in% by_value)) fail("It splits a feature both as a number and as a factor.")
  coded <- union(by_set, setdiff(which(texts$types == "c"), by_value))
  if (length(coded) == 0) return(schema)
  last_codes <- replace(rep(NA_integer_, width), coded, 0L)
  ascending <- order(forest$categories, method = "radix")
  last_codes[forest$feature[set_owners(forest)[ascending]] + 1L] <- forest$categories[ascending] + 1L
  with_codes(schema, last_codes, labels)
}

with_codes <- function(schema, last_codes, labels) {
  labelled <- which(!is.na(last_codes) & seq_len(schema$width) %in% which(lengths(labels) > 0))
  if (any(last_codes[labelled] > lengths(labels[labelled]))) fail_part("cats", "lacks a category that a split has")
  last_codes[labelled] <- NA
  schema$kinds[labelled] <- "factor"
  schema$kinds[!is.na(last_codes)] <- "code"
  if (length(labelled) > 0) schema$levels <- replace(vector("list", schema$width), labelled, labels[labelled])
  if (!all(is.na(last_codes))) schema$last_codes <- last_codes
  check_level_counts(schema)
}

# Each feature's labels, which are numbers, or the bytes of strings with their offsets.
import_labels <- function(encodings, width) {
  if (!length(encodings) %in% c(0, width)) fail_part("cats", "does not have an entry for each feature")
  lapply(unname(encodings), function(encoding) {
    values <- numbers_at(encoding, "values")
    offsets <- as_indices(numbers_at(encoding, "offsets"), "offsets")
    if (length(offsets) == 0) return(if (length(values) > 0) sprintf("%.15g", as.double(values)))
    bytes <- as.raw(as_indices(values, "values") %% 256L)
    if (is.unsorted(c(0L, offsets, length(bytes))) || any(bytes == 0)) fail_part("cats", "has a label out of place")
    labels <- substring(`Encoding<-`(rawToChar(bytes), "bytes"), offsets[-length(offsets)] + 1L, offsets[-1])
    if (all(validUTF8(labels))) `Encoding<-`(labels, "UTF-8")
  })
}
