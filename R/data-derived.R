# A model's derived features are in its schema's `derived`, and its trees number them after the data's own. Each is a
# list of:
#   kind           "statistic", "count", "sum", "product", "ratio", one of the `calendar_parts`, "holiday", or for
#                  free text "words", "characters" or "has"
#   inputs         the features that it is made from
#   output         the one that a statistic or a holiday is for
#   keys, values   the table of a statistic or a count, which the core fills in; `values` are also the weights of
#                  inputs that are added up; a part of a time has its zone_offsets(); and a holiday has its effects,
#                  each from its key on
#   references     for one of several inputs, made-up rows of them, by which the core divides its credit

new_derived <- function(kind, inputs, output = 1L, values = numeric()) {
  list(kind = kind, inputs = as.integer(inputs), output = output, keys = numeric(), values = values)
}

arithmetic_kinds <- c("sum", "product", "ratio")
calendar_parts <- c("weekday", "month", "day_of_month", "day_of_year", "hour", "minute_of_day")

# The last of a feature's values whose key is not above `x`, or else the first.
value_from_keys <- function(feature, x) feature$values[pmax(findInterval(x, feature$keys), 1)]

has_derived <- function(schema) length(schema[["derived"]]) > 0

# Whether XGBoost can compute them, as suits_xgboost() in the core has it.
suits_xgboost <- function(schema) {
  all(vapply(schema[["derived"]], function(feature) identical(schema$kinds[feature$inputs], "factor"), NA))
}

# The schema as the trees see it, with the derived features as further numeric columns.
schema_of_trees <- function(schema) {
  if (!has_derived(schema)) return(schema)
  count <- length(schema$derived)
  names <- shown_names(schema)
  has_outputs <- any(vapply(schema$derived, `[[`, 0L, "output") > 1)
  name_of <- function(feature) {
    term <- if (feature$kind == "has") term_text(schema$vocabularies[[feature$inputs]], feature$keys)
    derived_name(feature, c(names[feature$inputs], term), has_outputs)
  }
  own_names <- vapply(schema$derived, name_of, "")
  list(
    width = schema$width + count, names = c(names, own_names), kinds = c(schema$kinds, rep("number", count)),
    levels = if (length(schema$levels) > 0) c(schema$levels, vector("list", count)),
    types = if (!is.null(schema$types)) c(schema$types, rep("float", count)), is_mapped = schema$is_mapped
  )
}

# Such as "price/income", "(a-b)/c", "weekday(sold)", "has(review,not good)" or "statistic(buyer,item)".
derived_name <- function(feature, inputs, has_outputs) {
  if (feature$kind %in% arithmetic_kinds) return(arithmetic_name(feature, inputs))
  output <- if (has_outputs && feature$kind %in% c("statistic", "holiday")) feature$output
  paste0(feature$kind, output, "(", paste(inputs, collapse = ","), ")")
}

arithmetic_name <- function(feature, inputs) {
  weights <- feature$values
  sum_of <- function(inputs) {
    factors <- ifelse(abs(weights) == 1, "", sprintf("%.3g*", abs(weights)))
    sub("^[+]", "", paste0(ifelse(weights < 0, "-", "+"), factors, inputs, collapse = ""))
  }
  if (feature$kind == "sum") return(sum_of(inputs))
  others <- utils::head(inputs, -1)
  first <- if (length(weights) > 0) paste0("(", sum_of(others), ")") else paste(others, collapse = "*")
  paste0(first, if (feature$kind == "ratio") "/" else "*", utils::tail(inputs, 1))
}

# Adds up the rows of `amounts` by the data's own columns, given the trees' feature for each. A derived feature's are
# divided among its inputs, by how much each moves it.
totals_by_column <- function(amounts, features, state) {
  totals <- rowsum(amounts, features)
  schema <- state$schema
  if (!has_derived(schema)) return(totals)
  used <- as.integer(rownames(totals))
  inputs <- c(seq_len(schema$width), lapply(schema$derived, `[[`, "inputs"))[used]
  shares <- c(rep(1, schema$width), from_core(core_input_shares(predictor_of(state))))[used]
  parts <- totals[rep(seq_along(used), lengths(inputs)), , drop = FALSE] * as.double(unlist(shares))
  rowsum(parts, as.integer(unlist(inputs)))
}

# Gives each derived feature of several inputs 32 reference rows. Each input takes evenly spaced quantiles of its
# column, in an order of its own, so the rows are spread evenly over the combinations and none is a row of the data.
with_references <- function(derived, dataset) {
  combined <- which(vapply(derived, function(feature) length(feature$inputs) > 1, NA))
  columns <- unique(unlist(lapply(derived[combined], `[[`, "inputs")))
  rows <- draw_rows(rows_with_weight(dataset), 4000)
  quantiles_of <- function(values) sort_numbers(values)[ceiling(length(rows) * (0:31 + 0.5) / 32)]
  quantiles <- lapply(column_values(dataset, columns, rows), quantiles_of)
  places <- unlist(Map(function(step, first) (0:31 * step + step %/% 2) %% 32 + first, c(1, 13, 7), c(1, 33, 65)))
  for (d in combined) {
    own <- quantiles[match(derived[[d]]$inputs, columns)]
    derived[[d]]$references <- unlist(own)[places[seq_len(32 * length(own))]]
  }
  derived
}

# Some columns of a dense matrix as the core reads them, but with NA for whatever is infinite.
column_values <- function(state, columns, rows = seq_len(state$table$rows)) {
  table <- state$table
  cells <- if (is_frame(table)) lapply(take_columns(table, columns)$cells, take_rows, rows)
  cells <- cells %||% lapply(columns, function(j) table$cells[rows, j])
  read <- function(column, f) {
    if (is.factor(column)) return(match(as.character(column), state$schema$levels[[f]]) - 1)
    values <- as.double(column)
    is_absent <- !is.finite(values)
    if (isTRUE(is.finite(state$missing))) is_absent <- is_absent | values == state$missing
    if (any(is_absent)) replace(values, is_absent, NA) else values
  }
  Map(read, unname(cells), columns)
}
