# A model's derived features are in its schema's `derived`, and its trees number them after the data's own. Each is a
# list of:
#   kind           "statistic", "count", "sum", "product" or "ratio"
#   inputs         the features that it is made from
#   output         the one that a statistic is for
#   keys, values   the table of a statistic or a count, which the core fills in; a sum has its weights as `values`

new_derived <- function(kind, inputs, output = 1L, values = numeric()) {
  list(kind = kind, inputs = as.integer(inputs), output = output, keys = numeric(), values = values)
}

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
  own_names <- vapply(schema$derived, function(feature) derived_name(feature, names[feature$inputs], has_outputs), "")
  list(
    width = schema$width + count, names = c(names, own_names), kinds = c(schema$kinds, rep("number", count)),
    levels = if (length(schema$levels) > 0) c(schema$levels, vector("list", count)),
    types = if (!is.null(schema$types)) c(schema$types, rep("float", count)), is_mapped = schema$is_mapped
  )
}

# Such as "price/income", "a-b" or "statistic(buyer,item)".
derived_name <- function(feature, inputs, has_outputs) {
  if (feature$kind == "sum") {
    factors <- ifelse(abs(feature$values) == 1, "", sprintf("%.3g*", abs(feature$values)))
    return(sub("^[+]", "", paste0(ifelse(feature$values < 0, "-", "+"), factors, inputs, collapse = "")))
  }
  operator <- switch(feature$kind, product = "*", ratio = "/")
  if (!is.null(operator)) return(paste(inputs, collapse = operator))
  output <- if (has_outputs && feature$kind == "statistic") feature$output
  paste0(feature$kind, output, "(", paste(inputs, collapse = ","), ")")
}

# Adds up the rows of `amounts` by the data's own columns, given the trees' feature for each. A derived feature's are
# divided equally among its inputs.
totals_by_column <- function(amounts, features, schema) {
  totals <- rowsum(amounts, features)
  if (!has_derived(schema)) return(totals)
  inputs <- c(seq_len(schema$width), lapply(schema$derived, `[[`, "inputs"))[as.integer(rownames(totals))]
  parts <- lengths(inputs)
  rowsum((totals / parts)[rep(seq_along(parts), parts), , drop = FALSE], as.integer(unlist(inputs)))
}
