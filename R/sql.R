#' Score rows in a database
#'
#' `histboost_sql()` writes a query that gives the model's predictions for each row of a table, so that the rows need
#' not come to R. It is for SQLite, DuckDB and PostgreSQL, and refuses other databases. The query gives what `predict()`
#' gives for the same rows, apart from rounding.
#'
#' @section Columns:
#' `NULL` and levels that training did not see are missing values, as in R. A row whose offset is `NULL` gets `NULL`.
#'
#' | In training | In the table |
#' |---|---|
#' | A number or a logical | Any type of number, or a boolean. In SQLite a blank or the text `NA` is missing |
#' | A factor or text | Text, or else numbers or dates, which are matched to the labels by value |
#' | A date or a date-time | The database's own type, or text in ISO 8601. In SQLite, also days or seconds since 1970 |
#' | A time difference | An interval or a time of day. In SQLite, seconds |
#'
#' A model that reads a column as free text, as [autoboost()] can, is an error that names the column.
#'
#' Text is compared exactly, whatever its collation. The padding of PostgreSQL's `CHAR(n)` is ignored in matching
#' levels, and a term that padding would change is refused.
#'
#' A time in text that states no offset from UTC is in the time zone of the training column, or else in UTC. A
#' `TIMESTAMP` is in the zone that the connection's driver gives it, which for RPostgreSQL is R's own. The query has
#' that zone's rules from 1900 to 2100.
#'
#' The calendar and the trend of [autoboost()] are computed by the query itself, with the zone that the model keeps.
#'
#' Writing a query reads the table once in SQLite, whose columns have no fixed types, and once for each column of dates
#' or times that is text.
#'
#' @section Terms:
#' A formula's terms may use `+`, `-`, `*`, `/`, `^`, comparisons, `&`, `|`, `!`, `%in%`, `I()`, `ifelse()`, `is.na()`,
#' `log()`, `log2()`, `log10()`, `log1p()`, `exp()`, `sqrt()`, `abs()`, `floor()`, `ceiling()`, `pmin()`, `pmax()`,
#' `scale()`, `cut()`, `factor()`, `as.numeric()` and `offset()`. Infinities and `NA` pass through them as in R.
#'
#' The last digit of `log2()`, `log10()` or `log1p()` in a database may not be R's. That can matter only where it is
#' computed with further, as in `log2(x) - z` or a derived feature, and only for a row that then lies exactly on a
#' threshold.
#'
#' A term that uses anything else is an error that names it. So is one that depends on what the model does not keep,
#' such as the locale's order of text, or the unit of a time difference. State the unit, as in
#' `as.numeric(wait, units = "mins")`. SQLite has no intervals, so there a term takes the column's numbers as they are.
#'
#' @section Size:
#' The query grows by about 70 bytes for each split, and by the levels and statistics that the model holds. Its time
#' grows in proportion. DuckDB takes about a second to plan 100 trees of depth 6, however few the rows.
#' About 1,500 columns and derived features can be used.
#'
#' An [additive model][additive_models] has one lookup for each term, and its query grows with the lines of its tables.
#'
#' @param model A model with names for its columns.
#' @param con A DBI connection, which is asked for the types of the table's columns.
#' @param table The table's name, a [DBI::Id()], or [DBI::SQL()] for a subquery with its parentheses and alias.
#' @param type `"response"`, `"raw"` or `"parameters"`, as in [predict()][predict.histboost].
#' @param keep Columns of the table to pass through, such as its key. A database promises no order of rows.
#' @return A [DBI::SQL()] query. Its columns are `prediction`, or one for each class, target, quantile or parameter,
#'   and then those of `keep`.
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
  type <- check_choice(type, "type", c("response", "raw", "parameters"))
  if (type == "parameters") distribution_of(state, "type = \"parameters\"")
  check_argument(keep, "keep", is.null(keep) || is.character(keep), "names of columns")
  check_sql_names(state$schema$names)
  query <- new_sql_query(con, table)
  kept <- vapply(keep, function(name) sql_let(query, sql_name(query, name), reads_table = TRUE), "")
  state <- with_table_names(state, query$names)
  read_sql_types(query, state$formula$inputs %||% state$schema$names)

  columns <- sql_margins(query, state)
  if (type != "raw") columns <- sql_link(query, state, columns)
  if (type == "response" && predicts(state$params$objective, "distribution")) columns <- columns[1]
  titles <- if (type == "raw") margin_labels(model) else output_labels(model)
  titles <- ifelse(nzchar(titles), titles, seq_along(titles) - 1) # cbind() leaves some targets with no name
  if (length(columns) == 1) titles <- "prediction"
  DBI::SQL(sql_select(query, c(columns, kept), c(titles, keep)))
}

check_sql_names <- function(names) {
  if (is.null(names)) {
    fail("{.arg model} has no names for its columns.", i = "Give them by {.code setinfo(model, \"feature_name\", )}.")
  }
  if (anyDuplicated(names)) fail("{.arg model} has more than one column called {.var {names[duplicated(names)]}}.")
}

# The model with its features called as the table's columns are, where LightGBM has changed their names.
with_table_names <- function(state, names) {
  own <- names[match(state$schema$names, names_for(state$schema, names))]
  changed_copy(state, schema = replace(state$schema, "names", list(data.table::fcoalesce(own, state$schema$names))))
}

# These two restate the core's Finisher.
picks_class <- function(params) {
  spec <- objectives[[params$objective]]
  spec$joins == "argmax" || spec$task == "custom" && params$num_class > 1
}

sorts_quantiles <- function(state) {
  predicts(state$params$objective, "quantile") && !is.null(state$response$names %||% state$sorts_quantiles)
}

# The columns of the predictions, from those of the `margins`.
sql_link <- function(query, state, margins) {
  objective <- state$params$objective
  each <- function(columns, make) vapply(columns, make, "", USE.NAMES = FALSE)
  if (picks_class(state$params)) {
    classes <- paste("WHEN", margins, "THEN", seq_along(margins) - 1, collapse = " ")
    return(sql_compute(query, "CASE %s %s END", sql_largest(query, margins), classes))
  }
  if (sorts_quantiles(state)) return(sql_sorted(query, margins, order(state$params$quantile_alpha)))
  links <- sql_links[output_links(objective, length(margins))]
  linked <- each(seq_along(margins), function(k) links[[k]](query, margins[[k]]))
  switch(objectives[[objective]]$joins,
    softmax = {
      top <- sql_largest(query, linked)
      shares <- each(linked, function(x) sql_exp(query, sql_add(query, x, top, "-")))
      total <- sql_let(query, sql_sum(shares))
      each(shares, function(x) sql_divide(query, x, total))
    },
    "running sum" = each(seq_along(linked), function(k) sql_let(query, sql_sum(linked[seq_len(k)]))),
    "cumulative logit" = sql_ordered_chances(query, linked[[1]], linked[-1]),
    linked
  )
}

# As in the core, a cut point that is below an earlier one counts as equal to it.
sql_ordered_chances <- function(query, score, cuts) {
  cuts <- Reduce(function(lower, cut) sql_extreme(query, lower, cut, ">"), cuts, accumulate = TRUE)
  below <- vapply(cuts, function(cut) sql_links$logit(query, sql_add(query, cut, score, "-")), "", USE.NAMES = FALSE)
  mapply(sql_compute, list(query), "%s - %s", c(below, "1"), c("0", below), USE.NAMES = FALSE)
}

# Each link that an objective can declare, for the column `x`.
sql_links <- list(
  identity = function(query, x) x,
  logit = function(query, x) sql_compute(query, "1 / (1 + %s)", sql_exp(query, sql_compute(query, "-%s", x))),
  log = function(query, x) sql_exp(query, x),
  step = function(query, x) sql_flag(query, paste(x, "> 0")),
  gap = function(query, x) {
    small <- sql_exp(query, sql_compute(query, "-ABS(%s)", x))
    sql_compute(query, "1e-6 + CASE WHEN %1$s > 0 THEN %1$s ELSE 0 END + LN(1 + %2$s)", x, small)
  }
)

sql_largest <- function(query, columns) in_pairs(columns, function(x, y) sql_extreme(query, x, y, ">"))

# Sorts the columns in the places that are `rising` by exchanging neighbours: the odd pairs, then the even, and so on.
sql_sorted <- function(query, columns, rising) {
  for (pass in seq_along(rising)) {
    for (i in which(seq_len(length(rising) - 1) %% 2 == pass %% 2)) {
      pair <- columns[rising[i + 0:1]]
      columns[rising[i + 0:1]] <- vapply(c("<", ">"), sql_extreme, "", query = query, x = pair[[1]], y = pair[[2]])
    }
  }
  columns
}
