#' Score rows in a database
#'
#' `histboost_sql()` writes a query that gives the model's predictions for each row of a table, so that the rows need
#' not come to R. It has been tested in SQLite, DuckDB and PostgreSQL.
#'
#' `NULL` and levels that training did not see are missing values, as in R. Dates and times may be of the database's own
#' types, or text in ISO 8601 and UTC; in SQLite they may also be numbers as R stores them, and a time difference must
#' be in seconds.
#'
#' A formula's terms may use arithmetic, comparisons, `&`, `|`, `!`, `%in%`, `I()`, `ifelse()`, `is.na()`, `log()` and
#' its kin, `exp()`, `sqrt()`, `abs()`, `floor()`, `ceiling()`, `pmin()`, `pmax()`, `scale()`, `cut()`, `factor()` and
#' `offset()`. Any other term is an error that names it.
#'
#' The query grows with the model's splits, by about 100 bytes each, and a database may take longer to plan a long one
#' than to run it. In PostgreSQL, `SET jit = off` first. Up to 1,500 columns and derived features can be used.
#'
#' @param model A model with names for its columns.
#' @param con A DBI connection, which quotes names and labels, and is asked for the types of the table's columns.
#' @param table The table's name, a [DBI::Id()], or [DBI::SQL()] for a subquery with its parentheses and alias.
#' @param type `"response"` or `"raw"`, as in [predict()][predict.histboost].
#' @param keep Columns of the table to pass through, such as its key. A database promises no order of rows.
#' @return A [DBI::SQL()] query. Its columns are `prediction`, or one for each class, target or quantile, and then those
#'   of `keep`.
#' @examplesIf requireNamespace("RSQLite", quietly = TRUE)
#' model <- histboost(Species ~ ., iris, nrounds = 10)
#' con <- DBI::dbConnect(RSQLite::SQLite())
#' DBI::dbWriteTable(con, "flowers", iris[c(1, 51, 101), ])
#' DBI::dbGetQuery(con, histboost_sql(model, con, "flowers", keep = "Species"))
#' DBI::dbDisconnect(con)
#' @export
histboost_sql <- function(model, con, table, type = "response", keep = NULL) {
  rlang::check_installed("DBI")
  local_decimal_point()
  state <- check_booster(model, "model")$state
  type <- check_choice(type, "type", c("response", "raw"))
  source <- sql_source(con, table, state)
  if (!is.null(keep) && !is.character(keep)) fail("{.arg keep} must be names of columns, not {describe(keep)}.")
  kept <- stats::setNames(vapply(keep, sql_name, "", source = source), sprintf("kept%d", seq_along(keep)))
  offset <- sql_offset(state, source)

  # Each step selects from the one before, and passes on the columns that are kept.
  margins <- sql_margins(state, has_offset = !is.null(offset))
  steps <- c(
    sql_feature_steps(state, source, margins$features, offset), list(margins$columns),
    if (type == "response") sql_link(state, source)
  )
  steps[[1]] <- c(steps[[1]], kept)
  steps[-1] <- lapply(steps[-1], c, rlang::set_names(names(kept)))
  last <- names(steps[[length(steps)]])
  titles <- c(if (length(last) - length(kept) > 1) output_labels(model) else "prediction", keep)
  steps <- c(steps, list(stats::setNames(last, DBI::dbQuoteIdentifier(con, titles))))

  names <- sprintf("histboost_%d", seq_along(steps))
  lists <- vapply(steps, function(columns) paste(columns, "AS", names(columns), collapse = ",\n"), "")
  selects <- paste("SELECT", lists, "FROM", c(source$table, utils::head(names, -1)))
  # Without MATERIALIZED, a database would copy a feature's whole expression into each of its splits.
  clauses <- paste0(utils::head(names, -1), " AS MATERIALIZED (", utils::head(selects, -1), ")", collapse = ",\n")
  DBI::SQL(paste("WITH", clauses, selects[[length(selects)]]))
}

# The connection, the quoted `table`, its `columns` with a row at most, and what the database calls a logarithm.
sql_source <- function(con, table, state) {
  if (!methods::is(con, "DBIConnection")) fail("{.arg con} must be a DBI connection, not {describe(con)}.")
  if (!rlang::is_string(table) && !methods::is(table, "Id")) {
    fail("{.arg table} must be one name, not {describe(table)}.")
  }
  if (is.null(state$schema$names)) {
    fail("{.arg model} has no names for its columns.", i = "Give them by {.code setinfo(model, \"feature_name\", )}.")
  }
  table <- as.character(DBI::dbQuoteIdentifier(con, table))
  # Some drivers give no columns for no rows.
  columns <- withCallingHandlers(
    DBI::dbGetQuery(con, paste("SELECT * FROM", table, "LIMIT 1")),
    error = function(fault) fail("Cannot read {.arg table}.", parent = fault)
  )
  is_sqlite <- methods::is(con, "SQLiteConnection")
  # A SQLite without functions of its own gets them from RSQLite, where the natural logarithm is LOG.
  lacks_ln <- is_sqlite && is.null(attempt(DBI::dbGetQuery(con, "SELECT LN(1)")))
  list(con = con, table = table, columns = columns, is_sqlite = is_sqlite, ln = if (lacks_ln) "LOG(" else "LN(")
}

# Seventeen digits give back the same number. With an exponent, it is never read as an integer.
sql_number <- function(x) {
  x <- pmin(pmax(as.double(x), -1.79e308), 1.79e308)
  ifelse(is.na(x), "NULL", sprintf(ifelse(x < 0, "(%.16e)", "%.16e"), ifelse(abs(x) < 1e-300, 0, x)))
}

# A database limits how deeply an expression nests, and a + b + c nests once for each term. So they are added in groups.
sql_sum <- function(terms) {
  while (length(terms) > 1) {
    groups <- split(terms, (seq_along(terms) - 1) %/% 50)
    terms <- paste0("(", vapply(groups, paste, "", collapse = "\n+ "), ")")
  }
  terms
}

# The `columns` m1, m2, ... for the margins, and the `features` f1, f2, ... that they read.
sql_margins <- function(state, has_offset) {
  outputs <- seq_along(state$start)
  if (is_linear(state)) {
    features <- seq_len(state$schema$width)
    terms <- lapply(outputs, function(k) {
      paste0(sql_number(state$coefficients[, k]), c(sprintf(" * COALESCE(f%d, 0)", features), ""))
    })
  } else {
    trees <- trees_in_use(state)
    nodes <- tree_nodes(state, trees)
    features <- sort(unique(nodes$feature[!is.na(nodes$depth)]))
    values <- nodes$value * state$forest$weight[nodes$tree + 1L]
    terms <- if (ncol(values) > 1) {
      lapply(outputs, function(k) sql_trees(nodes, values[, k]))
    } else {
      split(sql_trees(nodes, values[, 1]), factor(state$forest$output[trees] + 1L, outputs))
    }
  }
  starts <- if (has_offset) {
    shares <- spread_offset(1, length(outputs), state$params$objective)
    paste(sql_number(state$intercept %||% 0), "+", sql_number(shares), "* base")
  } else {
    sql_number(state$start)
  }
  sums <- unlist(Map(function(start, terms) sql_sum(c(start, terms)), starts, terms))
  list(features = features, columns = stats::setNames(sql_double(sums), paste0("m", outputs)))
}

sql_double <- function(sql) sprintf("CAST(%s AS DOUBLE PRECISION)", sql)

# An expression for each tree. A split nests its simpler side, and its other goes on as more branches of the same CASE.
# So the nesting is at most the logarithm of the number of leaves, however deep the tree is.
sql_trees <- function(nodes, values) {
  whole <- sql_number(values)
  branches <- paste("ELSE", whole)
  nesting <- integer(length(values))
  for (at in rev(splits_by_depth(nodes))) {
    nests_left <- nesting[nodes$left[at]] <= nesting[nodes$right[at]]
    nested <- ifelse(nests_left, nodes$left[at], nodes$right[at])
    other <- ifelse(nests_left, nodes$right[at], nodes$left[at])
    branches[at] <- paste("WHEN", sql_tests(nodes, at, nested), "THEN", whole[nested], branches[other])
    whole[at] <- paste("CASE", branches[at], "END")
    nesting[at] <- pmax(nesting[nested] + 1L, nesting[other])
  }
  whole[nodes$node == 0L]
}

# Whether a row goes from each of some splits to its `child`. A comparison with NULL is never true.
sql_tests <- function(nodes, at, child) {
  feature <- paste0("f", nodes$feature[at])
  takes_missing <- child == nodes$missing[at]
  tests <- paste(feature, ifelse(child == nodes$left[at], "<", ">="), sql_number(nodes$threshold[at]))
  lowest <- which(nodes$threshold[at] == -Inf) # which SQL cannot write, and which even -Inf is not below
  tests[lowest] <- ifelse(child == nodes$left[at], "1 = 0", paste(feature, "IS NOT NULL"))[lowest]
  sets <- which(is.na(nodes$threshold[at]))
  codes <- vapply(nodes$codes[at[sets]], function(codes) toString(c(codes, if (length(codes) == 0) -1)), "")
  tests[sets] <- sprintf("%s %s (%s)", feature[sets], ifelse(takes_missing[sets], "NOT IN", "IN"), codes)
  ifelse(takes_missing, paste(tests, "OR", feature, "IS NULL"), tests)
}

# PostgreSQL raises an error where the result would overflow or vanish.
sql_exp <- function(x, source) {
  sprintf("EXP(%s)", sql_extreme("min", c(sql_extreme("max", c(x, -700), source), 700), source))
}

# Of arguments that are never NULL.
sql_extreme <- function(which, arguments, source) {
  name <- if (source$is_sqlite) toupper(which) else c(min = "LEAST", max = "GREATEST")[[which]]
  sprintf("%s(%s)", name, toString(arguments))
}

# The steps from the margins to the predictions, each of which calls its columns m1, m2, ... again.
sql_link <- function(state, source) {
  m <- rlang::set_names(paste0("m", seq_along(state$start)))
  objective <- state$params$objective
  each <- function(make) vapply(m, make, "")
  top <- sql_extreme("max", m, source)
  if (picks_class(state, FALSE)) {
    return(list(c(m1 = paste("CASE", top, paste("WHEN", m, "THEN", seq_along(m) - 1, collapse = " "), "END"))))
  }
  if (objective == "binary:hinge") return(list(each(function(x) sprintf("CASE WHEN %s > 0 THEN 1 ELSE 0 END", x))))
  if (sorts_quantiles(state)) return(sql_sorting(m[order(state$params$quantile_alpha)], m, source))
  switch(if (link_of(objective) == "softmax") "softmax" else objectives[[objective]]$link,
    logit = list(each(function(x) sprintf("1 / (1 + %s)", sql_exp(paste0("-", x), source)))),
    log = list(each(function(x) sql_exp(x, source))),
    softmax = list(each(function(x) sql_exp(paste(x, "-", top), source)), each(function(x) paste(x, "/", sql_sum(m)))),
    expectile = {
      gaps <- each(function(x) {
        small <- sql_exp(sprintf("-ABS(%s)", x), source)
        sprintf("1e-6 + %s + %s1 + %s)", sql_extreme("max", c(x, 0), source), source$ln, small)
      })
      list(stats::setNames(Reduce(function(a, b) paste(a, "+", b), c("m1", gaps[-1]), accumulate = TRUE), m))
    }
  )
}

# Sorts the columns that are listed as `rising` by exchanging neighbours: the odd pairs, then the even ones, and so on.
sql_sorting <- function(rising, all, source) {
  lapply(seq_along(rising), function(pass) {
    firsts <- which(seq_len(length(rising) - 1) %% 2 == pass %% 2)
    for (i in firsts) all[rising[i + 0:1]] <- vapply(c("min", "max"), sql_extreme, "", rising[i + 0:1], source)
    all
  })
}
