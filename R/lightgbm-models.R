# Reads LightGBM's text models. Such a file has a head of `key=value` lines, then the trees, which the core reads, and
# then the `settings` of training.

is_lightgbm <- function(bytes) {
  identical(bytes[1:4], charToRaw("tree")) && as.integer(bytes[5]) %in% utf8ToInt("\n\r\t ")
}

read_lightgbm <- function(bytes) {
  first_tree <- grepRaw("\nTree=", bytes, fixed = TRUE)
  if (length(first_tree) == 0) {
    if (length(grepRaw("\rTree=", bytes, fixed = TRUE)) > 0) fail("Its lines end in carriage returns alone.")
    fail("It is cut short or damaged: it has no trees.")
  }
  lines <- text_lines(bytes[seq_len(first_tree)])
  head <- as.list(stats::setNames(sub("^[^=]*=?", "", lines), sub("=.*", "", lines)))
  count <- function(key, from, to) check_number(suppressWarnings(as.double(head[[key]])), key, from, to, whole = TRUE)
  outputs <- count("num_tree_per_iteration", 1, most_outputs)
  features <- count("max_feature_idx", 0, most_features) + 1
  trees <- from_core(core_lightgbm_trees(bytes, features, outputs, machine_for()))
  settings <- text_lines(bytes[trees$end + seq_len(length(bytes) - trees$end)])
  objective <- lightgbm_objective(head[["objective"]], outputs, settings)

  fields <- with_large_codes_as_levels(list(
    params = resolve_params(c(objective$params, seed = 0)), schema = lightgbm_schema(head, trees, settings),
    start = numeric(outputs), rounds = as.integer(length(trees$forest$size) / outputs), forest = trees$forest,
    attributes = list()
  ))
  if ("average_output" %in% names(head)) fields$averaged_rounds <- fields$rounds
  fields$forest$value <- fields$forest$value * objective$scale / (fields[["averaged_rounds"]] %||% 1)
  from_core(core_known_params(fields)) # which checks the trees
  new_booster(fields)
}

text_lines <- function(bytes) {
  if (any(bytes == 0) || !validUTF8(rawToChar(bytes))) fail("It is damaged: it is not text in UTF-8.")
  lines <- strsplit(rawToChar(bytes), "\n", fixed = TRUE, useBytes = TRUE)[[1]]
  sub("[ \t\r]+$", "", `Encoding<-`(lines, "UTF-8"), perl = TRUE)
}

# The text of one of the `settings`, or none.
lightgbm_setting <- function(settings, name) {
  start <- paste0("[", name, ": ")
  lines <- settings[startsWith(settings, start)]
  substr(lines, nchar(start) + 1, nchar(lines) - 1)
}

lightgbm_objectives <- c(
  regression = "reg:squarederror", mape = "reg:absoluteerror", regression_l1 = "reg:absoluteerror",
  huber = "reg:pseudohubererror", fair = "reg:pseudohubererror", quantile = "reg:quantileerror",
  poisson = "count:poisson", gamma = "reg:gamma", tweedie = "reg:tweedie", binary = "binary:logistic",
  cross_entropy = "reg:logistic", multiclass = "multi:softprob", multiclassova = "binary:logistic",
  lambdarank = "rank:ndcg", rank_xendcg = "rank:ndcg", custom = "reg:squarederror"
)

# The `params` of the nearest objective that has the same link, and the `scale` that its sigmoid gives the margins.
lightgbm_objective <- function(line, outputs, settings) {
  words <- strsplit(line %||% "custom", " ", fixed = TRUE)[[1]]
  if (!words[1] %in% names(lightgbm_objectives) || "sqrt" %in% words) {
    fail("Its objective {.val {line}} has a link that histboost lacks.")
  }
  number_or <- function(default, texts) c(suppressWarnings(as.double(texts)), default)[[1]]
  params <- list(objective = lightgbm_objectives[[words[[1]]]])
  if (words[[1]] == "multiclass") params$num_class <- outputs
  if (words[[1]] == "quantile") params$quantile_alpha <- number_or(0.9, lightgbm_setting(settings, "alpha"))
  if (words[[1]] == "tweedie") {
    params$tweedie_variance_power <- number_or(1.5, lightgbm_setting(settings, "tweedie_variance_power"))
  }
  slope <- number_or(1, sub("sigmoid:", "", words[startsWith(words, "sigmoid:")], fixed = TRUE))
  list(params = params, scale = check_number(slope, "sigmoid"))
}

# R/data-match-lightgbm.R describes the schema.
lightgbm_schema <- function(head, trees, settings) {
  width <- length(trees$is_split)
  words <- function(key) {
    words <- strsplit(head[[key]] %||% "", " ", fixed = TRUE)[[1]]
    if (length(words) != width) fail("It is damaged: {.field {key}} is absent or cut short.")
    words
  }
  names <- words("feature_names")
  # A numeric column is described by its range, in brackets, a categorical one by its codes, and a constant as "none".
  infos <- words("feature_infos")
  declared <- unlist(strsplit(lightgbm_setting(settings, "categorical_feature"), ",", fixed = TRUE))
  is_code <- grepl("^-?[0-9]", infos) | trees$has_sets | infos == "none" & (seq_len(width) - 1L) %in% declared
  if (any(trees$needs_zero_missing & trees$needs_zero_present)) {
    fail("It takes zero as missing ({.code zero_as_missing}) in only some of a column's splits.")
  }
  none <- logical(width)
  schema <- list(
    width = width, names = if (!identical(names, paste0("Column_", seq_len(width) - 1L))) names,
    kinds = ifelse(is_code, "code", "number"), levels = list(),
    lightgbm = list(
      zero_is_missing = any(trees$needs_zero_missing) & !trees$needs_zero_present & !is_code,
      has_number_labels = none, has_large_codes = none
    )
  )
  with_pandas_labels(schema, read_pandas_labels(settings), infos, trees)
}

# LightGBM's codes, such as postcodes, may be higher than ours can be. Such a feature becomes a factor whose labels are
# the codes that its splits name. The first is always 0, so that the zeros of a sparse matrix stay as they are.
with_large_codes_as_levels <- function(fields) {
  codes <- fields$forest$categories
  if (all(codes < most_levels)) return(fields)
  features <- fields$forest$feature[nodes_of_codes(fields$forest)] + 1L
  for (f in unique(features[codes >= most_levels])) {
    own <- sort(unique(c(0L, codes[features == f])))
    fields$forest$categories[features == f] <- match(codes[features == f], own) - 1L
    fields$schema <- check_level_counts(with_labels(fields$schema, f, list(own)))
    fields$schema$lightgbm$has_large_codes[[f]] <- TRUE
  }
  fields
}

# A random forest's leaves are divided by its `averaged_rounds`, which come before any that were boosted later. This
# makes a `state` that has just been cut down to some of its `rounds` the mean of those.
average_again <- function(state, rounds) {
  is_averaged <- rounds <= state$averaged_rounds
  factors <- ifelse(is_averaged, state$averaged_rounds / sum(is_averaged), 1)
  state$forest$value <- state$forest$value * rep(rep(factors, each = trees_per_round(state)), state$forest$size)
  state$averaged_rounds <- sum(is_averaged)
}
