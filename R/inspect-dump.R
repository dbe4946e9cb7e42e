#' Write out a model as text, JSON or dot
#'
#' A dump is for people and other programs to read. It has XGBoost's layout and all the model's rounds, and it cannot be
#' loaded.
#'
#' Nodes, features with no name and levels are numbered from 0. A split reads in one of three ways:
#'
#' | Split | A row goes to `yes` if |
#' |---|---|
#' | `x<2.5` | Its value is below the threshold |
#' | `x:{0,3}` | Its level is one of these. [xgb.model.dt.tree()] gives their labels |
#' | `x` | It is `TRUE`, or has the indicator. Missing values go to `no` |
#'
#' Numbers have nine digits, which is enough for a float32, but a threshold that is finer than that has all of its
#' digits. Coefficients have six. The leaves of a dart model are shown before their trees' weights are applied. Only
#' JSON has the whole of a leaf with more than three values.
#'
#' In text and JSON, a trend from [autoboost()] follows the trees. It adds `bias + slope * (x - centre)` to the margin,
#' where `x` is in days or seconds since 1970.
#'
#' @param model A model from [xgb.train()].
#' @param fname A file to write the dump to, in UTF-8.
#' @param fmap A file that names the features, with a line for each: its number from 0, its name and its type, with tabs
#'   or else spaces between them. The types are `q` or `float`, `int`, `i` for an indicator, and `c` for a category.
#' @param with_stats Whether to add each split's gain, and each node's cover: the sum of its training rows' hessians.
#' @param dump_format `"text"`, `"json"`, or `"dot"` for Graphviz. A linear model cannot be written as dot.
#' @param ... The arguments of earlier versions of XGBoost: see [xgboost-options].
#' @return `TRUE` if `fname` is given. Otherwise a character vector: the lines of the text, without their indentation;
#'   the JSON as one string; or a dot graph for each tree.
#' @examples
#' model <- xgb.train(list(max_depth = 2), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 2)
#' writeLines(xgb.dump(model, with_stats = TRUE))
#' cat(xgb.dump(model, dump_format = "json"))
#' @export
xgb.dump <- function(model, fname = NULL, fmap = "", with_stats = FALSE, dump_format = c("text", "json", "dot"), ...) {
  local_decimal_point()
  if (...length() > 0) return(call_again(with_present_names(this_call(...))))
  state <- check_booster(model, "model")$state
  with_stats <- check_flag(with_stats, "with_stats")
  format <- check_option(dump_format, "dump_format", c("text", "json", "dot"))
  schema <- schema_of_trees(mapped_schema(state$schema, fmap))
  layout <- if (format == "text" && is.null(fname)) "flush_text" else format
  text <- if (is_linear(state)) {
    dump_linear(state$coefficients, format)
  } else {
    dump_trees(state, schema, layout, with_stats)
  }
  text <- with_dumped_trend(text, trend_of(state), shown_names(schema), format)
  if (is.null(fname)) return(if (format == "json") paste(text, collapse = "\n") else text)
  bytes <- charToRaw(paste0(enc2utf8(text), "\n", collapse = "", recycle0 = TRUE))
  replace_file(check_file_name(fname, "fname"), list(bytes))
  TRUE
}

# The layout "flush_text" is text without its indentation, and has a string for each line. The others have one for each
# tree, and JSON has those between two brackets.
dump_trees <- function(state, schema, layout, with_stats, trees = seq_along(state$forest$size)) {
  escape <- switch(layout, json = escape_json, dot = escape_dot, escape_controls)
  style <- list(
    layout = layout, with_stats = with_stats, names = escape(shown_names(schema)), types = schema$types,
    level_counts = lengths(schema$levels), is_mapped = isTRUE(schema$is_mapped)
  )
  text <- from_core(core_dump_trees(state, as.integer(trees) - 1L, style))
  if (layout == "json") c("[", text, "]") else text
}

dump_linear <- function(coefficients, format) {
  if (format == "dot") fail("A linear model has no trees, so {.arg dump_format} cannot be {.val dot}.")
  last <- nrow(coefficients)
  as_text <- function(values) leaf_text(matrix(values), digits = 6, for_json = format == "json")
  bias <- as_text(coefficients[last, ])
  weights <- as_text(t(coefficients[-last, , drop = FALSE]))
  if (format == "text") return(c("booster[0]", "bias:", bias, "weight:", weights))
  items <- function(x) paste0("      ", x, collapse = ",\n")
  c("[", '  { "bias": [', items(bias), "    ],", '    "weight": [', items(weights), "    ]", "  }", "]")
}

# A dump's lines, with the trend after the trees.
with_dumped_trend <- function(lines, trend, names, format) {
  if (is.null(trend) || format == "dot") return(lines)
  numbers <- vapply(trend[c("centre", "slopes", "biases")], function(x) leaf_text(rbind(x), digits = 12), "")
  numbers <- c(stats::setNames(numbers, c("centre", "slope", "bias")), reach = sprintf("%.12g", trend$reach))
  numbers <- numbers[numbers != "Inf"]
  write <- function(layout) paste(sprintf(layout, names(numbers), numbers), collapse = ",")
  name <- names[[trend$column]]
  if (format == "text") return(c(lines, sprintf("trend:[%s] %s", escape_controls(name), write("%s=%s"))))
  item <- sprintf('{ "trend": "%s",%s }', escape_json(name), write(' "%s": %s'))
  c(utils::head(lines, -1), paste(if (length(lines) > 2) " ," else " ", item), "]")
}

# The schema with the names and types of a feature map, if there is one.
mapped_schema <- function(schema, fmap) {
  if (is.null(fmap) || identical(fmap, "")) return(schema)
  map <- read_feature_map(fmap)
  if (!identical(map[1, ], as.character(seq_len(schema$width) - 1L))) {
    fail("{.arg fmap} must have a line for each of the features from 0 to {schema$width - 1}, in that order.")
  }
  schema$names <- map[2, ]
  schema$types <- map[3, ]
  schema$is_mapped <- TRUE
  misfits <- schema$names[(schema$types == "c") != is_categorical(schema$kinds)]
  if (length(misfits) > 0) fail("{.arg fmap} and the model disagree on whether {.var {misfits}} {?is/are} categorical.")
  schema
}

# A matrix with a column for each line.
read_feature_map <- function(fmap) {
  if (!rlang::is_string(fmap) || !utils::file_test("-f", fmap)) {
    fail("{.arg fmap} must name a file that exists, not {describe(fmap)}.")
  }
  lines <- readLines(fmap, encoding = "UTF-8", warn = FALSE)
  if (!all(validUTF8(lines))) fail("{.arg fmap} must be text in UTF-8.")
  pattern <- "^\\s*([0-9]+)\\s+(\\S|\\S.*\\S)\\s+(q|float|int|i|c)\\s*$"
  fields <- regmatches(lines, regexec(pattern, lines, perl = TRUE))
  bad <- match(TRUE, lengths(fields) == 0 & nzchar(trimws(lines)))
  if (!is.na(bad)) fail("Line {bad} of {.arg fmap} must hold a number, a name, and a type: q, float, int, i or c.")
  matrix(as.character(unlist(fields)), nrow = 4)[-1, , drop = FALSE]
}

# For each row of a matrix, what a dump has for a leaf with those values.
leaf_text <- function(value, digits, most = ncol(value), for_json = FALSE) core_leaf_text(value, digits, most, for_json)

# Uses JSON's escapes, which also keep a node of a text dump on one line.
escape_controls <- function(text) from_core(core_escape(enc2utf8(text), FALSE))

escape_json <- function(text) from_core(core_escape(enc2utf8(text), TRUE))

# Graphviz would read "&amp;" and the like as HTML does.
escape_dot <- function(text) {
  text <- escape_json(escape_controls(text))
  marked <- grep("&", text, fixed = TRUE, useBytes = TRUE)
  replace(text, marked, gsub("&(#?\\w+;)", "&amp;\\1", text[marked]))
}
