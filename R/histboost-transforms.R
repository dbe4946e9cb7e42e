# A term such as x - mean(x) reads other rows than its own. Computed afresh on new data, it would mean something else
# than it did in training. So it is rewritten with what training found: here, as x - 3.7.
#
# `scope` is an environment of the training columns, inside the formula's environment. They have `rows` rows.

# Returns the `text` to compute a term by, and whether it still `reads_other_rows`.
settle_term <- function(term, scope, rows) {
  value <- if (is.call(term)) attempt(eval(term, scope))
  if (is.null(value)) return(list(text = code_text(term), reads_other_rows = FALSE)) # any error is raised later
  for (code in list(attempt(remember_call(term, scope, rows)), term)) {
    text <- code_text(code)
    if (isTRUE(attempt(is_by_row(str2lang(text), value, scope, rows)))) {
      return(list(text = text, reads_other_rows = FALSE))
    }
  }
  list(text = code_text(stats::makepredictcall(value, term)), reads_other_rows = TRUE)
}

# NULL for an error. Any warnings will come again, when the term is computed for training.
attempt <- function(code) {
  tryCatch(suppressWarnings(suppressMessages(code)), error = function(fault) NULL)
}

code_text <- function(code) {
  deparse1(code, backtick = TRUE, control = c("keepNA", "keepInteger", "niceNames", "digits17"))
}

remember_call <- function(call, scope, rows) {
  if (length(all.vars(call)) == 0 || rlang::is_call(call, c("function", "~", "quote", "{", "::"))) return(call)
  value <- eval(call, scope)
  statistic <- if (NROW(value) != rows && length(value) <= 10000) as_literal(value)
  if (!is.null(statistic)) return(statistic)

  name <- if (rlang::is_call_simple(call)) rlang::call_name(call) else ""
  call <- remember_arguments(call, name, scope, rows)
  if (inherits(value, "difftime")) return(remember_units(call, units(value)))
  switch(name,
    scale = remember_scale(match.call(scale, call), value),
    cut = remember_breaks(match.call(cut.default, call), value, scope),
    factor = , ordered = remember_levels(match.call(factor, call), scope),
    stats::makepredictcall(value, call)
  )
}

# A function that reads a factor's codes gets it with the training levels.
remember_arguments <- function(call, name, scope, rows) {
  reads_codes <- name %in% c("as.integer", "as.numeric", "as.double", "unclass", "relevel", "ifelse", "[")
  for (i in seq_along(call)[-1]) {
    if (rlang::is_missing(call[[i]])) next
    levels <- if (reads_codes) levels(eval(call[[i]], scope))
    if (is.call(call[[i]])) call[[i]] <- remember_call(call[[i]], scope, rows)
    if (!is.null(levels)) call[[i]] <- call("factor", call[[i]], levels = levels)
  }
  call
}

# A difference of times picks its units to suit the smallest.
remember_units <- function(call, units) bquote(.difftime(as.double(.(call), units = .(units)), .(units)))

# Code that gives this value, or NULL if it is not a simple one.
as_literal <- function(value) {
  if (inherits(value, "Date")) return(call("as.Date", as.double(value), origin = "1970-01-01"))
  if (inherits(value, "POSIXct")) return(call(".POSIXct", as.double(value), attr(value, "tzone")))
  if (inherits(value, "difftime")) return(call(".difftime", as.double(value), units(value)))
  if (is.factor(value)) return(as.character(value))
  if (is.atomic(value) && is.vector(value)) value
}

remember_scale <- function(call, value) {
  call$center <- attr(value, "scaled:center") %||% FALSE
  call$scale <- attr(value, "scaled:scale") %||% FALSE
  call
}

# Given a number of intervals, cut() divides the range evenly. Values beyond that range belong in the outer two.
remember_breaks <- function(call, value, scope) {
  count <- eval(call$breaks, scope)
  if (!is.numeric(count) || length(count) > 1) return(call)
  ends <- range(eval(call$x, scope), na.rm = TRUE)
  call$breaks <- c(-Inf, seq.int(ends[[1]], ends[[2]], length.out = count + 1)[2:count], Inf)
  call$labels <- call$labels %||% levels(value)
  call
}

# Labels go to the levels by place. A factor without them needs nothing, since its levels are matched by name.
remember_levels <- function(call, scope) {
  if (!is.null(call$labels) && is.null(call$levels)) call$levels <- levels(factor(eval(call$x, scope)))
  call
}

# Whether some code gives the training `value` for all the rows, for some in another order, and for single rows. Those
# include the ones that capping or filling in would change: each column's extremes and its first gap.
is_by_row <- function(code, value, scope, rows) {
  columns <- drop_nulls(mget(all.vars(code), scope, ifnotfound = list(NULL)))
  compute <- function(chosen) eval(code, lapply(columns, take_rows, chosen), parent.env(scope))
  agrees <- function(chosen, own = compute(chosen)) is_same_column(own, take_rows(value, chosen))
  # Some functions refuse a single row. That is an error for the user to see, and no wrong answer.
  agrees_alone <- function(row) agrees(row, attempt(compute(row)) %||% take_rows(value, row))
  telling_rows <- function(x) c(match(TRUE, is.na(x)), if (!is.character(x)) c(which.min(x), which.max(x)))
  singles <- unlist(lapply(Filter(function(x) is.atomic(x) && is.null(dim(x)), columns), telling_rows))
  is_same_column(eval(code, scope), value) && agrees(rev(seq(1, min(rows, 2000), 2))) &&
    all(vapply(setdiff(c(1, rows, singles), NA), agrees_alone, NA))
}

# By label for factors, and apart from rounding for numbers.
is_same_column <- function(a, b) {
  cells <- function(x) if (is.factor(x)) as.character(x) else as.vector(unlist(unclass(x), use.names = FALSE))
  a <- cells(a)
  b <- cells(b)
  identical(is.na(a), is.na(b)) && (all(a == b, na.rm = TRUE) || isTRUE(all.equal(a, b)))
}
