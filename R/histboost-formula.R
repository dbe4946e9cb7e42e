# Formulas, without model.matrix(), which would expand factors. A model keeps one in its state as text, which can go in
# a file:
#   features          the expression for each, by name
#   offsets           those that add up to the base margin
#   inputs            the columns that they read
#   relative          the names of any of them that depend on other rows than their own
#   response, strata  expressions too, and `response_inputs` their columns; absent from the first release's models
#   na_groups         for each of the `strata`, whether a missing value is a stratum like any other
#   weights, base_margin, id, argument_inputs  those arguments if they came from the data's columns, and the columns
#   omits_missing     whether `na.action` left out rows with missing values
# `formula_env` is kept beside it only if they call other functions than formula_functions(). No file holds that.

has_formula <- function(given) is_formula(given[["x"]]) || is_formula(given[["y"]]) || "formula" %in% names(given)

# As for glm(), a formula can be text.
is_formula <- function(x) inherits(x, "formula") || rlang::is_string(x) && rlang::is_call(attempt(str2lang(x)), "~", 2)

# The call with its `formula` and `data` under those names, wherever they came, so that update() can change them.
with_formula_names <- function(call, given) {
  places <- which(names(call) %in% c("x", "y"))
  names(call)[places] <- ifelse(vapply(given[names(call)[places]], is_formula, NA), "formula", "data")
  call
}

# The `x`, `y`, `weights`, `base_margin` and `strata` of the data, with the formula as a model keeps it and the `inputs`
# that it read. `extras` has the arguments that are looked for in the data, as quosures.
formula_rows <- function(given, extras) {
  given <- given[names(given) %in% c("x", "formula", "y", "data")]
  is_data <- !vapply(given, is_formula, NA)
  if (sum(!is_data) != 1 || sum(is_data) > 1) fail("Give one formula, and one data frame as {.arg data}.")
  data <- formula_data(given[is_data][1][[1]], "data")
  formula <- stats::as.formula(given[!is_data][[1]], globalenv())
  if (length(formula) != 3) fail("The formula must have a response on its left.")
  arguments <- drop_nulls(lapply(extras[names(extras) %in% c("weights", "base_margin", "offset", "id")], as_term, data))
  environment(formula) <- with_argument_names(formula, arguments, data)
  if (!is.null(arguments$offset)) {
    formula[[3]] <- call("+", formula[[3]], call("offset", rlang::quo_get_expr(arguments$offset)))
    extras$offset <- rlang::quo(NULL)
  }
  values <- lapply(extras, rlang::eval_tidy, data)
  parts <- read_formula(formula, data, lapply(arguments, rlang::quo_get_expr))
  values$id <- values[["id"]] %||% evaluate_arguments(parts$formula, parts$env, parts$inputs, "data", "id")[["id"]]
  labels <- c(values, evaluate_response(parts$formula, parts$env, parts$inputs, "data"))
  rows <- add_features(labels, parts$formula, parts$env, parts$inputs, "data")
  # In glm(), the levels of a factor stand in for an intercept that is taken away.
  has_intercept <- parts$has_intercept || any(vapply(rows$x, inherits, NA, c("factor", "character", "logical")))
  with_offset(c(rows, list(
    formula = parts$formula, formula_env = parts$kept_env, inputs = parts$inputs, row_names = rownames(data),
    fits_intercept = rows$has_offset && has_intercept && is.null(values$base_margin)
  )))
}

# Adds a table's features to its `rows`, and its offset to their base margin.
add_features <- function(rows, formula, env, data, arg) {
  terms <- evaluate_formula(formula, env, data, arg)
  rows["base_margin"] <- list(add_margins(terms$offset, rows[["base_margin"]]))
  c(rows, list(x = terms$x, has_offset = !is.null(terms$offset)))
}

formula_data <- function(data, arg) {
  if (is.matrix(data) && !is.null(colnames(data)) || is.table(data)) return(as.data.frame(data))
  if (is_list_of_columns(data)) return(new_frame(data, NROW(data[[1]])))
  if (is.null(data) || is.data.frame(data)) return(data)
  fail("With a formula, {.arg {arg}} must be a data frame, not {describe(data)}.")
}

is_list_of_columns <- function(x) {
  rlang::is_bare_list(x) && rlang::is_named(x) && length(unique(vapply(x, NROW, 0))) == 1
}

# `arguments` has the code of any `weights`, `base_margin` and `id` that are made from the data's columns.
read_formula <- function(formula, data, arguments) {
  env <- environment(formula)
  local_decimal_point()
  variables <- formula_variables(formula, data)
  if (length(variables$features) == 0) fail("The formula has no features.")
  found <- find_variables(c(variables$all, unname(arguments)), data, env)
  scope <- list2env(found$inputs, parent = env)
  refuse_random_effects(variables$features, scope)
  variables <- without_specials(variables, inherits(attempt(eval(variables$response, scope)), "Surv"), env)
  arguments$id <- arguments[["id"]] %||% variables[["id"]]

  by_role <- c(
    variables[c("features", "offsets")], list(response = list(variables$response), strata = variables$strata),
    lapply(arguments[names(arguments) != "offset"], list)
  )
  terms <- do.call(c, unname(by_role))
  role <- factor(rep(names(by_role), lengths(by_role)), names(by_role))
  names <- vapply(terms, deparse1, "")
  with_constants <- function(term) if (is.call(term)) do.call(substitute, list(term, found$constants)) else term
  settled <- lapply(lapply(terms, with_constants), settle_term, scope, nrow(found$inputs))
  text <- vapply(settled, `[[`, "", "text")
  is_relative <- vapply(settled, `[[`, NA, "reads_other_rows")
  code <- as.list(str2expression(text))
  inputs_of <- function(chosen) intersect(variable_names(code[chosen]), names(found$inputs))
  is_read <- role %in% c("features", "offsets")
  labels <- role %in% c("response", "strata")

  kept <- c(split(text, role), list(
    inputs = inputs_of(is_read), response_inputs = inputs_of(labels), relative = names[is_relative & is_read]
  ))
  kept$na_groups <- variables$na_groups
  kept$argument_inputs <- if (!all(is_read | labels)) inputs_of(!is_read & !labels)
  names(kept$features) <- names[role == "features"]
  caution_of_relative(kept)
  list(
    formula = kept, inputs = found$inputs, env = env, has_intercept = variables$has_intercept,
    kept_env = if (!is_portable(code, names(scope), env)) environment_to_keep(code, is_relative, scope)
  )
}

caution_of_relative <- function(formula) {
  if (length(formula$relative) == 0) return(invisible())
  caution(
    "{.code {formula$relative}} depend{?s/} on other rows, so a row's prediction changes with the rest of its table.",
    i = "Compute a column for it beforehand."
  )
}

# Only what the code uses of the formula's environment, unless it finds more in ways that its text does not show.
environment_to_keep <- function(code, is_relative, scope) {
  env <- parent.env(scope)
  is_call <- vapply(code, is.call, NA)
  slim <- attempt(slim_environment(code[is_call], env, names(scope)))
  if (is.null(slim)) return(env)
  slim_scope <- rlang::env_clone(scope, slim)
  runs_alike <- function(call, may_differ) {
    value <- eval(call, slim_scope)
    may_differ || is_same_column(value, eval(call, scope))
  }
  if (isTRUE(attempt(all(mapply(runs_alike, code[is_call], is_relative[is_call]))))) slim else env
}

# What a formula's names stand for. Those with a value for each row are `inputs`, which new data must bring: taking them
# from the formula's environment again would predict for the training rows. Other vectors are `constants`.
find_variables <- function(variables, data, env) {
  names <- variable_names(variables)
  repeated <- intersect(names, names(data)[duplicated(names(data))])
  if (length(repeated) > 0) fail("{.arg data} has more than one column called {.var {repeated}}.")
  outside <- mget(setdiff(names, names(data)), env, ifnotfound = list(NULL), inherits = TRUE)
  outside <- Filter(function(value) !is.null(value) && !is.function(value), outside)
  lacking <- setdiff(vapply(Filter(is.name, variables), as.character, ""), c(names(data), names(outside)))
  if (length(lacking) > 0) fail("{.arg data} lacks the column{?s} {.var {lacking}}.")
  rows <- nrow(data) %||% NROW(eval(variables[[1]], env))
  is_input <- vapply(outside, NROW, 0) == rows
  list(
    inputs = new_frame(c(as.list(data)[intersect(names, names(data))], outside[is_input]), rows),
    constants = Filter(function(value) is.atomic(value) && is.vector(value), outside[!is_input])
  )
}

# All that a formula from a file can call. None of them takes a function or text to run, or reaches outside R.
formula_functions <- function() {
  from_base <- c(
    "(", "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!", ":", "%in%", "c",
    "list", "I", "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "floor",
    "ceiling", "round", "pmin", "pmax", "ifelse", "is.na", "as.numeric", "as.double", "as.integer", "as.logical",
    "as.character", "as.factor", "as.Date", "factor", "ordered", "interaction", "cut", "scale", "nchar", "substr",
    "tolower", "toupper", "[", "cbind", ".POSIXct", ".difftime"
  )
  known <- list2env(c(mget(from_base, baseenv()), poly = stats::poly, relevel = stats::relevel), parent = emptyenv())
  delayedAssign("Surv", if (requireNamespace("survival", quietly = TRUE)) survival::Surv, assign.env = known)
  known[["::"]] <- function(package, name) {
    if (as.character(substitute(package)) %in% c("base", "stats", "survival")) known[[as.character(substitute(name))]]
  }
  known
}

# If so, the model need not keep the formula's environment, which may hold all the data.
is_portable <- function(expressions, inputs, env) {
  known <- formula_functions()
  calls <- as.expression(Filter(is.call, expressions))
  others <- union(setdiff(all.names(calls), inputs), setdiff(all.names(calls), variable_names(calls)))
  is_known <- function(name) !is.null(known[[name]]) && identical(known[[name]], get0(name, env, mode = "function"))
  all(vapply(others, is_known, NA))
}

# The features as `x`, and the `offset`.
evaluate_formula <- function(formula, env, data, arg) {
  values <- evaluate_terms(formula, c("features", "offsets"), formula$inputs, env, data, arg)
  # A polynomial's or a spline's columns are plain numbers, whatever class they come with.
  is_basis <- vapply(values$features, is.object, NA)
  is_basis[is_basis] <- vapply(values$features[is_basis], inherits, NA, c("poly", "basis", "pspline"))
  values$features[is_basis] <- lapply(values$features[is_basis], unclass)
  x <- new_frame(values$features, row_names = .row_names_info(data, 0L))
  list(x = x, offset = Reduce(add_margins, lapply(values$offsets, read_row_field, "offset", nrow(data))))
}

# For each of some of the formula's `fields`, a list of its terms' values.
evaluate_terms <- function(formula, fields, inputs, env, data, arg) {
  check_inputs(data, inputs, arg)
  # Labels such as cut()'s follow the decimal mark. The first release's models were trained with it as it was.
  if (!is.null(formula[["response"]])) local_decimal_point()
  columns <- as.list(data)[inputs]
  bare_names <- replace(inputs, make.names(inputs) != inputs, NA)
  scope <- list2env(columns, parent = env %||% formula_functions())
  rows <- nrow(data)
  evaluate <- function(text) {
    value <- withCallingHandlers(eval(str2lang(text), scope), error = function(fault) {
      hint <- if (is.null(env)) "A formula from a file can call only common functions. {.fn saveRDS} keeps all."
      fail("Cannot compute {.code {text}} for {.arg {arg}}.", i = hint, parent = fault)
    })
    if (NROW(value) != rows) fail("{.code {text}} has {NROW(value)} value{?s}, for {rows} row{?s}.")
    value
  }
  # A term that is only a column's name needs no parsing, which counts where there are thousands.
  evaluate_all <- function(terms) {
    values <- columns[match(unlist(terms, use.names = FALSE), bare_names)]
    computed <- lengths(values, use.names = FALSE) != rows | rows == 0
    values[computed] <- lapply(terms[computed], evaluate)
    stats::setNames(values, names(terms))
  }
  lapply(formula[fields], evaluate_all)
}

check_inputs <- function(data, inputs, arg) {
  match_columns(list(names = names(data), width = length(data)), list(names = inputs, width = length(inputs)), arg)
}

add_margins <- function(offset, margin) {
  if (is.null(offset) || is.null(margin)) return(offset %||% margin)
  offset + read_row_field(margin, "base_margin", NROW(offset))
}

# New data as the model's trees take it. It is ready as it is if no formula computes anything from it, or if it has the
# features in place of the inputs.
apply_formula <- function(state, newdata, base_margin) {
  formula <- state$formula
  if (is_list_of_columns(newdata)) newdata <- formula_data(newdata, "newdata")
  names <- colnames(newdata)
  is_bare <- length(formula$offsets) == 0 && identical(names(formula$features), formula$inputs)
  is_ready <- !all(formula$inputs %in% names) && all(state$schema$names %in% names)
  if (is_bare || is_ready || inherits(newdata, "xgb.DMatrix")) {
    return(list(newdata = newdata, base_margin = base_margin))
  }
  if (inherits(newdata, "xgb.DataIter")) return(list(newdata = with_formula(newdata, state), base_margin = base_margin))
  rows <- evaluate_formula(formula, state$formula_env, formula_data(newdata, "newdata"), "newdata")
  caution_of_relative(formula)
  base_margin <- add_margins(rows$offset, base_margin)
  if (!is.null(rows$offset)) base_margin <- spread_offset(base_margin, length(state$start), state$params$objective)
  list(newdata = rows$x, base_margin = base_margin)
}

# An iterator whose batches have been through the model's formula.
with_formula <- function(iterator, state) {
  next_batch <- function(env) {
    batch <- iterator$f_next(env)
    if (!inherits(batch, "xgb.DataBatch")) return(batch) # the end, or a fault that its reader reports
    if (!identical(colnames(batch$data), batch$feature_names)) colnames(batch$data) <- batch$feature_names
    ready <- apply_formula(state, batch$data, batch$base_margin)
    if (identical(ready$newdata, batch$data)) return(replace(batch, "base_margin", list(ready$base_margin)))
    xgb.DataBatch(ready$newdata, base_margin = ready$base_margin)
  }
  xgb.DataIter(iterator$env, next_batch, iterator$f_reset)
}
