# Formulas, without model.matrix(), which would expand factors. A model keeps one in its state as text, which can go in
# a file:
#   features   the expression for each, by name
#   offsets    those that add up to the base margin
#   inputs     the columns that they read
# `formula_env` is kept beside it only if they call other functions than formula_functions(). No file holds that.

has_formula <- function(given) {
  inherits(given[["x"]], "formula") || inherits(given[["y"]], "formula") || "formula" %in% names(given)
}

# The call with its `formula` and `data` under those names, wherever they came, so that update() can change them.
with_formula_names <- function(call, given) {
  places <- which(names(call) %in% c("x", "y"))
  names(call)[places] <- ifelse(vapply(given[names(call)[places]], inherits, NA, "formula"), "formula", "data")
  call
}

# The `x`, `y`, `weights` and `base_margin` of the data, with the formula as a model keeps it, and a function that gives
# the `rows_of()` another table. `extras` has the weights and base margin as quosures.
formula_rows <- function(given, extras) {
  given <- given[names(given) %in% c("x", "formula", "y", "data")]
  is_formula <- vapply(given, inherits, NA, "formula")
  if (sum(is_formula) != 1 || sum(!is_formula) > 1) fail("Give one formula, and one data frame as {.arg data}.")
  data <- formula_data(given[!is_formula][1][[1]], "data")
  parts <- read_formula(given[is_formula][[1]], data)
  rows_of <- function(table, extras) {
    rows <- c(evaluate_formula(parts$formula, parts$env, table, "eval_set"), list(y = eval(parts$y, table, parts$env)))
    check_complete(rows$y, deparse1(parts$y))
    extras <- lapply(extras, rlang::eval_tidy, table)
    c(rows[c("x", "y")], list(weights = extras$weights, base_margin = add_margins(rows$offset, extras$base_margin)))
  }
  is_column <- vapply(extras, function(extra) any(all.vars(extra) %in% names(data)), NA)
  c(rows_of(parts$inputs, extras = lapply(extras, rlang::eval_tidy, data)), list(
    formula = parts$formula, formula_env = if (!parts$is_portable) parts$env,
    rows_of = function(table) {
      check_inputs(table, intersect(all.vars(parts$y), names(parts$inputs)), "eval_set")
      rows_of(table, extras[is_column])
    }
  ))
}

# lm() would drop such rows, so its users need to be told.
check_complete <- function(y, name) {
  if (!is.atomic(y) || !anyNA(y)) return(invisible())
  fail(
    "The response {.code {name}} is missing in row {match(FALSE, stats::complete.cases(unclass(y)))}.",
    i = "Leave out the rows that have no response."
  )
}

formula_data <- function(data, arg) {
  if (is.matrix(data) && !is.null(colnames(data))) return(as.data.frame(data))
  if (is.null(data) || is.data.frame(data)) return(data)
  fail("With a formula, {.arg {arg}} must be a data frame, not {describe(data)}.")
}

read_formula <- function(formula, data) {
  if (length(formula) != 3) fail("The formula must have a response on its left.")
  env <- environment(formula) %||% globalenv()
  terms <- stats::terms(formula, data = data)
  variables <- as.list(attr(terms, "variables"))[-1]
  is_feature <- if (length(attr(terms, "term.labels")) > 0) rowSums(attr(terms, "factors")) > 0
  features <- variables[setdiff(which(as.logical(is_feature)), 1)]
  if (length(features) == 0) fail("The formula has no features.")
  names(features) <- vapply(features, deparse1, "")
  offsets <- lapply(variables[attr(terms, "offset")], `[[`, 2)

  found <- find_variables(variables, data, env)
  fix <- function(expression) {
    expression <- do.call(substitute, list(expression, found$constants))
    # So that scale() and its like use the training data's centre on any other.
    if (is.call(expression)) stats::makepredictcall(eval(expression, found$inputs, env), expression) else expression
  }
  used <- lapply(c(features, offsets), fix)
  text <- vapply(used, deparse1, "", backtick = TRUE, control = c("keepNA", "keepInteger", "niceNames", "digits17"))
  reads <- intersect(all.vars(as.expression(used)), names(found$inputs))
  list(
    formula = list(features = text[seq_along(features)], offsets = unname(text[-seq_along(features)]), inputs = reads),
    y = variables[[1]], inputs = found$inputs, env = env, is_portable = is_portable(used, reads, env)
  )
}

# What a formula's names stand for. Those with a value for each row are `inputs`, which new data must bring: taking them
# from the formula's environment again would predict for the training rows. Other vectors are `constants`.
find_variables <- function(variables, data, env) {
  names <- all.vars(as.expression(variables))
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
    constants = Filter(function(value) is.atomic(value) && !is.object(value), outside[!is_input])
  )
}

# All that a formula from a file can call. None of them takes a function or text to run, or reaches outside R.
formula_functions <- function() {
  from_base <- c(
    "(", "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!", ":", "%in%", "c",
    "list", "I", "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "floor",
    "ceiling", "round", "pmin", "pmax", "ifelse", "is.na", "as.numeric", "as.double", "as.integer", "as.logical",
    "as.character", "as.factor", "as.Date", "factor", "ordered", "interaction", "cut", "scale", "nchar", "substr",
    "tolower", "toupper"
  )
  list2env(c(mget(from_base, baseenv()), list(poly = stats::poly)), parent = emptyenv())
}

# If so, the model need not keep the formula's environment, which may hold all the data.
is_portable <- function(expressions, inputs, env) {
  known <- formula_functions()
  calls <- as.expression(Filter(is.call, expressions))
  others <- union(setdiff(all.names(calls), inputs), setdiff(all.names(calls), all.vars(calls)))
  is_known <- function(name) !is.null(known[[name]]) && identical(known[[name]], get0(name, env, mode = "function"))
  all(vapply(others, is_known, NA))
}

# The features as `x`, and the `offset`.
evaluate_formula <- function(formula, env, data, arg) {
  check_inputs(data, formula$inputs, arg)
  inputs <- list2env(as.list(data)[formula$inputs], parent = env %||% formula_functions())
  evaluate <- function(text) {
    value <- withCallingHandlers(eval(str2lang(text), inputs), error = function(fault) {
      hint <- if (is.null(env)) "A formula from a file can call only common functions. {.fn saveRDS} keeps all."
      fail("Cannot compute {.code {text}} for {.arg {arg}}.", i = hint, parent = fault)
    })
    if (NROW(value) != nrow(data)) fail("{.code {text}} has {NROW(value)} value{?s}, for {nrow(data)} row{?s}.")
    value
  }
  list(
    x = new_frame(lapply(formula$features, evaluate), row_names = .row_names_info(data, 0L)),
    offset = Reduce(add_margins, lapply(formula$offsets, evaluate))
  )
}

check_inputs <- function(data, inputs, arg) {
  match_columns(list(names = names(data), width = length(data)), list(names = inputs, width = length(inputs)), arg)
}

add_margins <- function(offset, margin) {
  if (is.null(offset) || is.null(margin)) return(offset %||% margin)
  offset + check_row_field(margin, "base_margin", NROW(offset))
}

# New data as the model's trees take it. A table that has the features in place of the inputs is ready as it is.
apply_formula <- function(model, newdata, base_margin) {
  formula <- model$formula
  names <- colnames(newdata)
  is_bare <- length(formula$offsets) == 0 && identical(names(formula$features), formula$inputs)
  is_ready <- !all(formula$inputs %in% names) && all(model$schema$names %in% names)
  if (is_bare || is_ready || inherits(newdata, "xgb.DMatrix")) {
    return(list(newdata = newdata, base_margin = base_margin))
  }
  if (inherits(newdata, "xgb.DataIter")) return(list(newdata = with_formula(newdata, model), base_margin = base_margin))
  rows <- evaluate_formula(formula, model$formula_env, formula_data(newdata, "newdata"), "newdata")
  list(newdata = rows$x, base_margin = add_margins(rows$offset, base_margin))
}

# An iterator whose batches have been through the model's formula.
with_formula <- function(iterator, model) {
  next_batch <- function(env) {
    batch <- iterator$f_next(env)
    if (!inherits(batch, "xgb.DataBatch")) return(batch) # the end, or a fault that its reader reports
    if (!identical(colnames(batch$data), batch$feature_names)) colnames(batch$data) <- batch$feature_names
    ready <- apply_formula(model, batch$data, batch$base_margin)
    if (identical(ready$newdata, batch$data)) return(replace(batch, "base_margin", list(ready$base_margin)))
    xgb.DataBatch(ready$newdata, base_margin = ready$base_margin)
  }
  xgb.DataIter(iterator$env, next_batch, iterator$f_reset)
}
