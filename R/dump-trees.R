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
  label <- ifelse(
    nodes$is_leaf, paste0("leaf=", leaf_text(nodes$value, most = 3)), split_text(nodes, escape_dot(nodes$name))
  )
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

# A threshold that stands for a float32 is shown as that, as by nominal_value() in the core. Any other is shown exactly.
bound_text <- function(bound) {
  distinct <- unique(bound[!is.na(bound)])
  rounded <- to_float32(distinct)
  previous <- distinct - 0.75 * .Machine$double.eps * abs(distinct) # the next double down
  is_nominal <- is.finite(rounded) & to_float32(previous) != rounded
  text <- sprintf("%.15g", distinct)
  text <- ifelse(as.double(text) == distinct, text, sprintf("%.17g", distinct))
  ifelse(is_nominal, sprintf("%.9g", rounded + 0), text)[match(bound, distinct)] # adding 0 turns -0 to 0
}

to_float32 <- function(x) readBin(writeBin(as.double(x), raw(), size = 4), "double", length(x), size = 4)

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
