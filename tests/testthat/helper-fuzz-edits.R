# Bytes as edits to R data, for test-fuzz.R and tools/fuzz. Changing a file's bytes at random seldom gets past its
# syntax and never past a checksum, so these reach the checks behind both.

awkward_numbers <- c(
  0, 1, -1, 2, 3, -2, 0.5, 7, 31, 32, 255, 256, 65533, 65534, 65535, 65536, 2^31 - 1, -2^31 + 1, 2^31, 2^53, 1e39,
  -1e300, 1e-310, NA, NaN, Inf, -Inf
)
awkward_words <- c(
  "", NA, "\xff", "{x}", "[]", "[1,2]", "c", "q", "gbtree", "dart", "gblinear", "multi:softprob", "multi:softmax",
  "binary:logistic", "rank:ndcg", "survival:aft", "reg:quantileerror", "multi_output_tree", "factor", "ordered", "code",
  "number", awkward_numbers
)

pick_by <- function(choices, number) choices[[number %% length(choices) + 1]]

awkward_like <- function(x, choice) {
  if (is.raw(x)) return(as.raw(choice))
  if (is.character(x)) return(pick_by(awkward_words, choice))
  suppressWarnings(as.vector(pick_by(awkward_numbers, choice), if (is.integer(x)) "integer" else "double"))
}

# Each takes a vector or list that is not empty, a place in it, and a byte.
kinds_of_edit <- list(
  awkward = function(x, at, choice) replace(x, at, awkward_like(x, choice)),
  all_awkward = function(x, at, choice) replace(x, seq_along(x), awkward_like(x, choice)),
  nudge = function(x, at, choice) if (is.numeric(x)) replace(x, at, x[[at]] + choice %% 8L - 4L) else rev(x),
  copy = function(x, at, choice) replace(x, at, x[choice %% length(x) + 1]),
  drop = function(x, at, choice) x[-at],
  cut = function(x, at, choice) x[seq_len(at - 1)],
  repeat_one = function(x, at, choice) x[sort(c(seq_along(x), at))],
  retype = function(x, at, choice) pick_by(list(NULL, list(), list(x), unname(x), "text", 1L, 0.5, as.list(x)), choice)
)

# The path to each part of nested lists, at any depth.
paths_in <- function(x, path = integer()) {
  below <- if (is.list(x)) lapply(seq_along(x), function(i) paths_in(x[[i]], c(path, i)))
  c(if (length(path) > 0) list(path), unlist(below, recursive = FALSE))
}

# Each edit takes six bytes: two for the part, one for the change, two for the place and one for its choice.
apply_edits <- function(x, paths, bytes) {
  edits <- matrix(as.integer(bytes)[seq_len(length(bytes) %/% 6 * 6)], 6)
  for (i in seq_len(ncol(edits))) {
    edit <- edits[, i]
    path <- pick_by(paths, edit[[1]] + 256L * edit[[2]])
    part <- Reduce(function(node, i) if (is.list(node) && i <= length(node)) node[[i]], path, x)
    if (length(part) == 0 || !(is.atomic(part) || is.list(part))) next
    at <- (edit[[4]] + 256L * edit[[5]]) %% length(part) + 1L
    x <- set_part(x, path, suppressWarnings(pick_by(kinds_of_edit, edit[[3]])(part, at, edit[[6]])))
  }
  x
}

set_part <- function(x, path, value) {
  if (length(path) > 1) value <- set_part(x[[path[[1]]]], path[-1], value)
  `attributes<-`(replace(unclass(x), path[[1]], list(value)), attributes(x))
}
