# What a formula's model needs of a table to learn from it or be scored on it: the response, strata and weights.

# The response as `y`, and any `strata` as a number for each row, with each row's `stratum` in words. `has_stratum` is
# NA where it has none.
evaluate_response <- function(formula, env, data, arg) {
  values <- evaluate_terms(formula, c("response", "strata"), formula$response_inputs, env, data, arg)
  rows <- list(y = values$response[[1]])
  if (length(values$strata) == 0) return(rows)
  is_missing <- Reduce(`|`, lapply(values$strata[!formula$na_groups %||% FALSE], is.na), logical(nrow(data)))
  c(rows, list(
    strata = as.double(data.table::frankv(values$strata, ties.method = "dense")),
    stratum = stratum_labels(values$strata), has_stratum = ifelse(is_missing, NA, TRUE)
  ))
}

# The same, with the `weights` and `base_margin` that the table's columns give as the training data's did. Periods
# also have any `id`.
evaluate_labels <- function(formula, env, data, arg) {
  rows <- evaluate_response(formula, env, data, arg)
  fields <- c("weights", "base_margin", if (identical(attr(rows$y, "type"), "counting")) "id")
  c(rows, evaluate_arguments(formula, env, data, arg, fields))
}

evaluate_arguments <- function(formula, env, data, arg, fields) {
  rows <- list()
  for (field in intersect(fields, names(formula))) {
    inputs <- intersect(variable_names(str2lang(formula[[field]])), formula$argument_inputs)
    lacking <- setdiff(inputs, names(data))
    if (length(lacking) == 0) {
      rows[[field]] <- evaluate_terms(formula, field, inputs, env, data, arg)[[field]][[1]]
    } else if (field == "weights") {
      caution("{.arg {arg}} lacks the column{?s} {.var {lacking}} of the {.arg weights}, so its rows count equally.")
    }
  }
  rows
}

# A number has one label, whether it is an integer, a double or a factor's level, and however R is set to print it.
stratum_labels <- function(columns) {
  label <- function(x) {
    values <- unique(x)
    text <- if (rlang::is_bare_double(values)) label_text(values) else as.character(values)
    without_exponents(ifelse(is.na(text), paste(values), text))[match(x, values)]
  }
  do.call(paste, c(lapply(unname(columns), label), sep = ", "))
}

# Writes 1e+05 as 100000 in the labels of strata. Models of earlier releases have both.
without_exponents <- function(labels) {
  found <- gregexpr("(?<=^|, )-?[0-9](\\.[0-9]+)?e[-+][0-9]+(?=$|, )", labels, perl = TRUE)
  in_full <- function(text) vapply(as.double(text), format, "", digits = 15, scientific = FALSE, decimal.mark = ".")
  regmatches(labels, found) <- lapply(regmatches(labels, found), in_full)
  labels
}

# An argument such as `weights = 1 / cost`, if it reads the data's columns, and otherwise NULL. In it `data$cost`
# becomes `cost`, since another table is to give its own.
as_term <- function(argument, data) {
  env <- rlang::quo_get_env(argument)
  reads_column <- FALSE
  restate <- function(code) {
    if (rlang::is_call(code, "$")) {
      value <- attempt(rlang::eval_tidy(code, data, env))
      name <- as.character(code[[3]])
      if (!name %in% names(data) || !identical(value, data[[name]])) return(if (length(value) == 1) value else code)
      code <- as.name(name)
    }
    if (is.name(code) && as.character(code) %in% names(data)) reads_column <<- TRUE
    if (is.call(code)) code[-1] <- lapply(code[-1], restate)
    code
  }
  code <- restate(rlang::quo_squash(argument))
  if (reads_column) rlang::new_quosure(code, env)
}

# The formula's environment, with what else such `arguments` use from where they were written.
with_argument_names <- function(formula, arguments, data) {
  env <- environment(formula) %||% globalenv()
  for (argument in arguments) {
    names <- setdiff(all.names(rlang::quo_get_expr(argument)), c(all.names(formula), names(data)))
    values <- drop_nulls(mget(names, rlang::quo_get_env(argument), ifnotfound = list(NULL), inherits = TRUE))
    is_new <- vapply(names(values), function(name) !identical(values[[name]], get0(name, env)), NA)
    if (any(is_new)) env <- list2env(values[is_new], parent = env)
  }
  env
}
