# The reader of format 1, which is frozen: files depend on each number that it works out, right or wrong.
#
# That format kept the state as UBJSON in base64, with the forest as corrections to a rough one that was read from
# XGBoost's fields. Its checksum is of that text and of the rough model.

# The fields of the state, or NULL unless the model in a document of format 1 is as histboost saved it.
read_format_1 <- function(document) {
  learner <- (document[["Model"]] %||% document)[["learner"]]
  text <- learner[["attributes"]][["histboost_state"]]
  rough <- tryCatch(suppressWarnings(rough_model(learner, text)), error = function(fault) NULL)
  if (is.null(rough) || !identical(rough$checksum, learner$attributes[["histboost_checksum"]])) return(NULL)

  fields <- decode_value(read_document(jsonlite::base64_dec(text)))
  correct <- function(fix, values) {
    if (!all(fix$places %in% seq_along(values))) fail("It is damaged: {.field histboost_state} is out of range.")
    if (is.null(fix$places)) fix$values else replace(values, fix$places, fix$values)
  }
  if (!is.null(fields$forest)) fields$forest <- Map(correct, fields$forest, rough$forest[names(fields$forest)])
  if (!is.null(fields$unfolded)) {
    own <- from_core(core_unfold_intercept(in_core_terms(fields), fields$unfolded$start, fields$unfolded$values))
    changed <- intersect(names(own), c("start", "forest", "coefficients"))
    fields[changed] <- own[changed]
  }
  with_held_attributes(fields, learner$attributes)
}

# XGBoost can change attributes and leave the rest as it is.
with_held_attributes <- function(fields, held) {
  held <- held[!names(held) %in% c("histboost_state", "histboost_checksum")]
  saved <- c(fields$attributes, if (!is.null(fields$best_round)) list(best_iteration = fields$best_round - 1))
  saved <- lapply(saved, function(value) if (is.numeric(value)) sprintf("%.17g", value) else value)
  if (length(held) == length(saved) && all(mapply(identical, saved, held[names(saved)]))) return(fields)
  number <- function(name) Find(Negate(is.na), suppressWarnings(as.double(held[[name]])))
  fields$attributes <- c(held[!names(held) %in% c("best_iteration", "best_score")], best_score = number("best_score"))
  fields$best_round <- Find(Negate(is.na), match(number("best_iteration") + 1, seq_len(fields$rounds)))
  fields
}

rough_model <- function(learner, text) {
  shape <- learner$learner_model_param
  classes <- as.integer(shape$num_class)
  outputs <- min(max(classes, as.integer(shape$num_target)), 65535)
  objective <- learner$objective$name
  if (classes > 1 && objective == "reg:squarederror") objective <- "custom"
  start <- core_float32(rep_len(as.double(strsplit(gsub("[][]", "", shape$base_score), ",")[[1]]), outputs))
  start <- core_float32(switch(objective,
    "binary:logistic" = , "reg:logistic" = stats::qlogis(start),
    "count:poisson" = , "reg:gamma" = , "reg:tweedie" = , "survival:cox" = , "survival:aft" = log(start),
    "reg:expectileerror" = c(start[[1]], -stats::qlogis(-pmax(diff(start) - 1e-6, 1e-6), log.p = TRUE)),
    start
  ))
  booster <- learner$gradient_booster
  is_linear <- booster$name == "gblinear"
  forest <- if (!is_linear) rough_forest(booster)
  coefficients <- if (is_linear) matrix(core_float32(unlist(booster$model$weights)), ncol = outputs, byrow = TRUE)
  if (is_linear) start[] <- start[[1]]

  # Adding zero drops the sign of a zero, which JSON may not keep.
  as_bytes <- function(values) writeBin(if (is.double(values)) values + 0 else values, raw(), endian = "little")
  numbers <- c(forest, list(start, as.double(coefficients), as.integer(shape$num_feature)))
  parts <- c(lapply(c(text, objective, learner$feature_names), charToRaw), lapply(numbers, as_bytes))
  list(forest = forest, checksum = core_checksum(charToRaw(paste(vapply(parts, core_checksum, ""), collapse = ""))))
}

rough_forest <- function(booster) {
  model <- (booster[["gbtree"]] %||% booster)$model
  flatten <- function(x) as.double(unlist(if (is.list(x)) replace(x, lengths(x) == 0, NaN) else x))
  numbers <- function(key) as.double(unlist(lapply(model$trees, function(tree) flatten(tree[[key]]))))
  indices <- function(key) as.integer(numbers(key))
  floats <- function(key) core_float32(numbers(key))
  size <- lengths(lapply(model$trees, `[[`, "left_children"))
  is_leaf <- indices("left_children") == -1L
  is_set <- indices("split_type") != 0 & !is_leaf
  value <- matrix(floats("base_weights"), ncol = length(is_leaf))
  value[, !is_leaf] <- value[, !is_leaf] * 0.3
  if (nrow(value) == 1) value[is_leaf] <- floats("split_conditions")[is_leaf]
  feature <- replace(indices("split_indices"), is_leaf, 0L)
  missing_left <- indices("default_left") != 0 & !is_leaf

  # Where missing values go right, a set becomes its complement among the codes up to one past the feature's highest.
  codes <- indices("categories")
  sizes <- numbers("categories_sizes")
  stopifnot(sum(sizes) == length(codes))
  sets <- unname(split(codes, rep(seq_along(sizes), sizes)))
  is_flipped <- !missing_left[is_set]
  last <- stats::ave(vapply(sets, max, 0L), feature[is_set], FUN = max)[is_flipped] + 1L
  stopifnot(sum(last + 1 - sizes[is_flipped]) <= 2^26)
  sets[is_flipped] <- Map(function(set, last) setdiff(0:last, set), sets[is_flipped], last)
  list(
    size = size, output = as.integer(flatten(model$tree_info)),
    weight = core_float32(flatten(booster[["weight_drop"]] %||% model[["weight_drop"]] %||% rep(1, length(size)))),
    left = indices("left_children"), right = replace(indices("right_children"), is_leaf, -1L), feature = feature,
    missing_left = missing_left,
    threshold = replace(core_float32_boundary(floats("split_conditions")), is_leaf | is_set, 0),
    value = as.vector(value), gain = floats("loss_changes"), cover = floats("sum_hessian"),
    category_count = replace(is_set - 1L, is_set, lengths(sets)), categories = as.integer(unlist(sets))
  )
}
