# Reads LightGBM's text models. Such a file has a head of `key=value` lines, and then a block of them for each tree.

is_lightgbm <- function(bytes) {
  identical(bytes[1:4], charToRaw("tree")) && as.integer(bytes[5]) %in% c(10, 13)
}

read_lightgbm <- function(bytes) {
  if (any(bytes == 0)) fail("It is damaged: it is not text.")
  lines <- strsplit(`Encoding<-`(rawToChar(bytes), "UTF-8"), "\r?\n", useBytes = TRUE)[[1]]
  Encoding(lines) <- "UTF-8"
  end <- match("end of trees", lines)
  if (is.na(end) || !all(validUTF8(lines))) fail("It is cut short or damaged.")
  body <- lines[seq_len(end - 1)]
  as_block <- function(lines) as.list(stats::setNames(sub("^[^=]*=?", "", lines), sub("=.*", "", lines)))
  blocks <- lapply(split(body, cumsum(startsWith(body, "Tree="))), as_block)
  head <- blocks[[1]]
  outputs <- check_number(block_numbers(head, "num_tree_per_iteration", 1), "num_tree_per_iteration", 1, most_outputs)
  objective <- lightgbm_objective(head[["objective"]], outputs, lines[-seq_len(end)])
  trees <- lapply(unname(blocks[-1]), lightgbm_tree)
  if (length(trees) == 0 || length(trees) %% outputs != 0) fail("It is damaged: its trees do not match its classes.")

  forest <- join_forests(trees, NULL)
  rounds <- as.integer(length(trees) / outputs)
  forest$output <- rep_len(seq_len(outputs) - 1L, length(trees))
  forest$value <- forest$value * objective$scale / if ("average_output" %in% names(head)) rounds else 1
  fields <- list(
    params = resolve_params(c(objective$params, seed = 0)), schema = lightgbm_schema(head, forest, lines),
    start = numeric(outputs), rounds = rounds, forest = forest[names(forest) != "zero_is_missing"], attributes = list()
  )
  are_missing <- unique(forest$zero_is_missing[forest$left >= 0])
  if (TRUE %in% are_missing) fields$missing <- 0
  if (length(are_missing) > 1) fail("It takes zero as missing ({.code zero_as_missing}) in only some of its splits.")
  from_core(core_known_fields(fields)) # which checks the trees
  new_booster(fields)
}

block_numbers <- function(block, key, count) {
  values <- suppressWarnings(as.double(strsplit(block[[key]] %||% "", " ", fixed = TRUE)[[1]]))
  if (!isTRUE(length(values) == count) || anyNA(values)) fail("It is damaged: {.field {key}} is absent or cut short.")
  values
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
  number_in <- function(pattern, texts) {
    suppressWarnings(as.double(sub(pattern, "\\1", grep(pattern, texts, value = TRUE))))
  }
  params <- list(objective = lightgbm_objectives[[words[[1]]]])
  if (words[[1]] == "multiclass") params$num_class <- outputs
  if (words[[1]] == "quantile") params$quantile_alpha <- c(number_in("^\\[alpha: (.*)\\]$", settings), 0.9)[[1]]
  if (words[[1]] == "tweedie") {
    params$tweedie_variance_power <- c(number_in("^\\[tweedie_variance_power: (.*)\\]$", settings), 1.5)[[1]]
  }
  list(params = params, scale = check_number(c(number_in("^sigmoid:(.*)", words), 1)[[1]], "sigmoid"))
}

# A tree as a forest. Its splits keep their numbers, and its leaves follow them.
lightgbm_tree <- function(block) {
  if (identical(block[["is_linear"]], "1")) fail("It has linear leaves ({.code linear_tree}), which histboost lacks.")
  leaves <- check_number(block_numbers(block, "num_leaves", 1), "num_leaves", from = 1, whole = TRUE)
  splits <- leaves - 1
  of_splits <- function(key) block_numbers(block, key, splits)
  with_leaves <- function(values, filler) c(values, rep(filler, leaves))
  value <- c(of_splits("internal_value"), block_numbers(block, "leaf_value", leaves))
  as_index <- function(x) as.integer(pmin(pmax(x, -1), 2^30))
  children <- function(key) {
    with_leaves(as_index(ifelse(of_splits(key) < 0, splits - 1 - of_splits(key), of_splits(key))), -1L)
  }

  # A split's type has a bit for sets, a bit for missing values going left, and two for what is missing: none, 0 or NaN.
  type <- of_splits("decision_type")
  is_set <- type %% 2 == 1
  threshold <- of_splits("threshold")
  sets <- lightgbm_sets(block, threshold[is_set])
  list(
    size = as.integer(splits + leaves), output = 0L, weight = 1, left = children("left_child"),
    right = children("right_child"), feature = with_leaves(as_index(of_splits("split_feature")), 0L),
    missing_left = with_leaves(!is_set & ifelse(type %/% 4 == 0, threshold >= 0, type %/% 2 %% 2 == 1), FALSE),
    # There a value goes left if it is at most the threshold, and here if it is below it.
    threshold = with_leaves(ifelse(is_set, 0, next_double(threshold)), 0), value = value,
    gain = with_leaves(of_splits("split_gain"), 0),
    cover = if (splits > 0) c(of_splits("internal_count"), block_numbers(block, "leaf_count", leaves)) else 1,
    category_count = with_leaves(replace(rep(-1L, splits), is_set, lengths(sets)), -1L),
    categories = as.integer(unlist(sets)), zero_is_missing = with_leaves(type %/% 4 == 1, NA)
  )
}

next_double <- function(x) ifelse(is.finite(x), x + pmax(abs(x) * 0.6 * 2^-52, 2^-1074), x)

# The codes that go left at some splits, from their numbers among the tree's runs of 32-bit words.
lightgbm_sets <- function(block, numbers) {
  if (length(numbers) == 0) return(list())
  starts <- block_numbers(block, "cat_boundaries", block_numbers(block, "num_cat", 1) + 1)
  words <- block_numbers(block, "cat_threshold", starts[[length(starts)]])
  if (!all(numbers %in% (seq_along(starts[-1]) - 1)) || is.unsorted(c(0, starts))) {
    fail("It is damaged: a set is absent.")
  }
  lapply(numbers + 1, function(set) {
    own <- words[starts[[set]] + seq_len(starts[[set + 1]] - starts[[set]])]
    codes <- which(outer(2^(0:31), own, function(bit, word) word %/% bit %% 2 == 1)) - 1L
    if (any(codes >= most_levels)) fail("It has a category of {max(codes)}, and the most is {most_levels - 1}.")
    codes
  })
}

lightgbm_schema <- function(head, forest, lines) {
  last <- block_numbers(head, "max_feature_idx", 1)
  width <- check_number(last, "max_feature_idx", 0, most_features, whole = TRUE) + 1
  words <- function(key) strsplit(head[[key]] %||% "", " ", fixed = TRUE)[[1]]
  names <- words("feature_names")
  if (length(names) != width) fail("It is damaged: {.field feature_names} is absent or cut short.")
  # A numeric column is described by its range, in brackets, and a categorical one by its codes.
  is_code <- grepl("^-?[0-9]", words("feature_infos")[seq_len(width)]) |
    seq_len(width) %in% (forest$feature[forest$category_count >= 0] + 1)
  schema <- list(
    width = as.integer(width), names = if (!identical(names, paste0("Column_", seq_len(width) - 1))) names,
    kinds = ifelse(is_code, "code", "number"), levels = list()
  )
  # From a pandas frame, the labels of each categorical column in turn.
  listed <- sub("^pandas_categorical:", "", grep("^pandas_categorical:\\[", lines, value = TRUE))
  labels <- if (length(listed) == 1) attempt(lapply(jsonlite::parse_json(listed), function(x) as.character(unlist(x))))
  if (length(labels) == 0 || length(labels) != sum(is_code)) return(schema)
  schema$kinds[is_code] <- "factor"
  schema$levels <- replace(vector("list", width), is_code, labels)
  schema
}
