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
  text <- if (is_linear(state)) {
    dump_linear(state$coefficients, format)
  } else {
    dump <- switch(format, text = dump_text, json = dump_json, dot = dump_dot)
    dump(dumped_nodes(tree_nodes(state), schema), with_stats)
  }
  text <- with_dumped_trend(text, trend_of(state), shown_names(schema), format)
  if (is.null(fname)) {
    return(switch(format, text = sub("^\t+", "", text), json = paste(text, collapse = "\n"), dot = text))
  }
  bytes <- charToRaw(paste0(enc2utf8(text), "\n", collapse = "", recycle0 = TRUE))
  replace_file(check_file_name(fname, "fname"), list(bytes))
  TRUE
}

dump_linear <- function(coefficients, format) {
  if (format == "dot") fail("A linear model has no trees, so {.arg dump_format} cannot be {.val dot}.")
  last <- nrow(coefficients)
  bias <- sprintf("%g", coefficients[last, ])
  weights <- sprintf("%g", t(coefficients[-last, , drop = FALSE]))
  if (format == "text") return(c("booster[0]", "bias:", bias, "weight:", weights))
  items <- function(x) paste0("      ", without_infinity(x), collapse = ",\n")
  c("[", '  { "bias": [', items(bias), "    ],", '    "weight": [', items(weights), "    ]", "  }", "]")
}

# A dump's lines, with the trend after the trees.
with_dumped_trend <- function(lines, trend, names, format) {
  if (is.null(trend) || format == "dot") return(lines)
  numbers <- vapply(trend[c("centre", "slopes", "biases")], function(x) leaf_text(rbind(x), number = "%.12g"), "")
  numbers <- c(stats::setNames(numbers, c("centre", "slope", "bias")), reach = sprintf("%.12g", trend$reach))
  numbers <- numbers[numbers != "Inf"]
  write <- function(layout) paste(sprintf(layout, names(numbers), numbers), collapse = ",")
  name <- names[[trend$column]]
  if (format == "text") return(c(lines, sprintf("trend:[%s] %s", escape_controls(name), write("%s=%s"))))
  item <- sprintf('{ "trend": "%s",%s }', escape_controls(escape_quotes(name)), write(' "%s": %s'))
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

# Trees in XGBoost's three layouts, down to the spaces. Each function makes a piece of text for every node, and then
# puts the pieces in the order of a walk.

# Adds to tree_nodes() what the layouts share: each split's `name`, `form` and `bound`, and the order of the walk.
dumped_nodes <- function(nodes, schema) {
  nodes <- c(with_questions(nodes, schema), walk_order(nodes))
  type <- (schema$types %||% rep("q", schema$width))[nodes$feature]
  # An indicator's "no" is the way of missing values. That would mislead if they went with TRUE, or away from both TRUE
  # and FALSE. A feature map's indicators have no FALSE: they are missing where they do not hold.
  with_true <- nodes$threshold > 0 & nodes$threshold <= 1 & nodes$missing == nodes$right
  set_apart <- nodes$threshold == -Inf & !isTRUE(schema$is_mapped)
  is_flag <- type %in% "i" & !nodes$is_set & !with_true & !set_apart
  nodes$yes[is_flag] <- (nodes$left + nodes$right - nodes$missing)[is_flag]
  nodes$no[is_flag] <- nodes$missing[is_flag]
  nodes$form <- ifelse(is_flag, "flag", ifelse(nodes$is_set, "set", "number"))
  nodes$name <- shown_names(schema)[nodes$feature]
  nodes$bound <- ifelse(type %in% "int", sprintf("%.0f", ceiling(nodes$threshold) + 0), bound_text(nodes$threshold))
  nodes
}

dump_text <- function(nodes, with_stats) {
  id <- nodes$node
  ways <- sprintf("yes=%d,no=%d", id[nodes$yes], id[nodes$no])
  ways <- ifelse(nodes$form == "flag", ways, sprintf("%s,missing=%d", ways, id[nodes$missing]))
  split <- sprintf("[%s] %s", split_text(nodes, escape_controls(nodes$name)), ways)
  body <- ifelse(nodes$is_leaf, paste0("leaf=", leaf_text(nodes$value, most = 3)), split)
  if (with_stats) body <- paste0(body, stats_text(nodes, ",gain=%.9g", ",cover=%.9g"))
  roots <- which(id == 0L)
  in_order(
    c(sprintf("booster[%d]", nodes$tree[roots]), sprintf("%s%d:%s", strrep("\t", nodes$depth), id, body)),
    c(nodes$first[roots], nodes$first)
  )
}

dump_json <- function(nodes, with_stats) {
  id <- nodes$node
  condition <- ifelse(nodes$is_set, sprintf("[%s]", codes_text(nodes, ", ")), without_infinity(nodes$bound))
  ways <- sprintf('"yes": %d, "no": %d', id[nodes$yes], id[nodes$no])
  rule <- sprintf('"split_condition": %s, %s, "missing": %d', condition, ways, id[nodes$missing])
  name <- escape_controls(escape_quotes(nodes$name))
  split <- sprintf('"depth": %d, "split": "%s", %s ', nodes$depth, name, ifelse(nodes$form == "flag", ways, rule))
  body <- ifelse(nodes$is_leaf, sprintf('"leaf": %s ', without_infinity(leaf_text(nodes$value))), split)
  if (with_stats) {
    body <- paste0(body, stats_text(nodes, ', "gain": %.9g', ', "cover": %.9g'), ifelse(nodes$is_leaf, " ", ""))
  }

  indent <- strrep("  ", nodes$depth + 1L)
  comma <- replace(character(length(id)), stats::na.omit(nodes$left), ", ")
  comma[utils::head(which(id == 0L), -1)] <- ","
  ending <- ifelse(nodes$is_leaf, paste0("}", comma), ', "children": [')
  opening <- sprintf('%s{ "nodeid": %d, %s%s', indent, id, body, ending)
  # Of the splits whose subtrees end at one leaf, the deepest closes first.
  splits <- which(!nodes$is_leaf)
  splits <- splits[order(-nodes$depth[splits])]
  closing <- sprintf("%s]}%s", indent[splits], comma[splits])
  c("[", in_order(c(opening, closing), c(nodes$first, nodes$last[splits])), "]")
}

dump_dot <- function(nodes, with_stats) {
  id <- nodes$node
  question <- split_text(nodes, escape_dot(nodes$name))
  label <- ifelse(nodes$is_leaf, paste0("leaf=", leaf_text(nodes$value, most = 3)), question)
  if (with_stats) label <- paste0(label, stats_text(nodes, "\ngain=%.9g", "\ncover=%.9g"))
  edge <- function(child) {
    colour <- ifelse(child == nodes$missing, "#0000FF", "#FF0000")
    sprintf('    %d -> %d [label="%s" color="%s"]\n', id, id[child], answer_text(nodes, child), colour)
  }
  edges <- ifelse(nodes$is_leaf, "", paste0(edge(nodes$left), edge(nodes$right)))
  pieces <- in_order(sprintf('\n    %d [ label="%s" ]\n%s', id, label, edges), nodes$first)
  graphs <- vapply(split(pieces, in_order(nodes$tree, nodes$first)), paste, "", collapse = "", USE.NAMES = FALSE)
  sprintf("digraph {\n    graph [ rankdir=TB ]\n%s}", graphs)
}

# Ties keep their order, and pieces with no place are dropped.
in_order <- function(pieces, places) pieces[order(places, na.last = NA)]

split_text <- function(nodes, name) {
  test <- ifelse(nodes$is_set, sprintf(":{%s}", codes_text(nodes, ",")), paste0("<", nodes$bound))
  paste0(name, ifelse(nodes$form == "flag", "", test))
}

answer_text <- function(nodes, child) {
  paste0(ifelse(child == nodes$yes, "yes", "no"), ifelse(child == nodes$missing, ", missing", ""))
}

codes_text <- function(nodes, separator) {
  text <- vapply(nodes$codes[nodes$is_set], paste, "", collapse = separator)
  replace(character(length(nodes$node)), nodes$is_set, text)
}

# A threshold that stands for a float32 is shown as that. Any other is shown exactly.
bound_text <- function(bound) {
  distinct <- unique(bound[!is.na(bound)])
  nominal <- core_nominal(distinct) + 0 # adding 0 turns -0 to 0
  ifelse(nominal != distinct, sprintf("%.9g", nominal), exact_text(distinct))[match(bound, distinct)]
}

# JSON has no infinity, so there the largest double stands for it.
without_infinity <- function(text) gsub("Inf", "1.79769313e+308", text, fixed = TRUE)

leaf_text <- function(value, most = Inf, number = "%.9g") {
  columns <- lapply(seq_len(ncol(value)), function(k) sprintf(number, value[, k]))
  if (length(columns) == 1) return(columns[[1]])
  if (length(columns) > most) columns <- c(columns[seq_len(most - 1)], "...", columns[length(columns)])
  sprintf("[%s]", do.call(paste, c(columns, sep = ", ")))
}

stats_text <- function(nodes, gain, cover) {
  paste0(ifelse(nodes$is_leaf, "", sprintf(gain, nodes$gain)), sprintf(cover, nodes$cover))
}

escape_quotes <- function(text) gsub('(["\\\\])', "\\\\\\1", text)

# Uses JSON's escapes, which also keep a node of a text dump on one line.
escape_controls <- function(text) {
  escapes <- replace(sprintf("\\u%04x", 1:31), c(8:10, 12:13), c("\\b", "\\t", "\\n", "\\f", "\\r"))
  found <- grepl("[\001-\037]", text, useBytes = TRUE)
  for (code in 1:31) text[found] <- gsub(intToUtf8(code), escapes[[code]], text[found], fixed = TRUE)
  text
}

# Graphviz would read "&amp;" and the like as HTML does.
escape_dot <- function(text) gsub("&(#?\\w+;)", "&amp;\\1", escape_quotes(escape_controls(text)))
