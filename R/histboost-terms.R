# Which variables a formula uses, by the rules of terms(). That function makes a table of variables by terms, and
# recurses once for each `+`, so it is given only the interactions here. A variable is a name or a call such as log(x).

# Returns the `response`, the `features` and `offsets` in the order of their first mention, whether each feature
# `interacts` with another, `all` the variables including those that are taken away, and whether it `has_intercept`.
formula_variables <- function(formula, data) {
  response <- formula[[2]]
  expanded <- expand_terms(formula[[3]], function() dot_columns(data, response))
  variables <- expanded$variables[!duplicated(names(expanded$variables))]
  is_offset <- calls_function(variables, "offset", ns = c("stats", ""))
  is_feature <- names(variables) %in% setdiff(unlist(expanded$terms), variable_keys(list(response))) & !is_offset
  list(
    response = response, features = unname(variables[is_feature]),
    offsets = lapply(unname(variables[is_offset]), `[[`, 2),
    interacts = names(variables)[is_feature] %in% unlist(expanded$terms[lengths(expanded$terms) > 1]),
    all = c(list(response), unname(variables)), has_intercept = !isFALSE(expanded$has_intercept)
  )
}

# What `.` stands for, as a list of names. The shapes of an sf table are left out.
dot_columns <- function(data, response) {
  if (is.null(data)) fail("A formula with {.code .} needs {.arg data}.")
  names <- setdiff(names(data)[!vapply(data, inherits, NA, "sfc")], all.vars(response))
  if (!all(nzchar(names))) fail("For a formula with {.code .}, each column of {.arg data} must have a name.")
  lapply(names, as.name)
}

# Returns the `variables` by their keys, the `terms`, each as the keys of its variables, and `has_intercept` if it says.
expand_terms <- function(x, dot) {
  if (is.name(x)) return(main_effects(if (x == ".") dot() else list(x)))
  if (is.numeric(x) && x %in% 0:1) return(list(has_intercept = x == 1))
  if (!is.call(x)) return(expand_interaction(x, dot)) # for terms() to refuse
  switch(if (is.name(x[[1]])) as.character(x[[1]]) else "",
    "(" = expand_terms(x[[2]], dot),
    "+" = , "-" = expand_sum(x, dot),
    ":" = , "*" = , "/" = , "^" = , "%in%" = expand_interaction(x, dot),
    main_effects(list(x))
  )
}

main_effects <- function(variables) {
  names(variables) <- variable_keys(variables)
  list(variables = variables, terms = as.list(names(variables)))
}

# A column can be called "log(x)", so the key of a call has a mark.
variable_keys <- function(variables) {
  vapply(variables, function(x) if (is.name(x)) as.character(x) else paste0("\r", deparse1(x)), "", USE.NAMES = FALSE)
}

# a + b - c is parsed as (a + b) - c, so the operands are met from last to first. A term's last mention decides.
expand_sum <- function(x, dot) {
  parts <- list()
  adds <- logical()
  while (!is.null(x)) {
    is_sum <- rlang::is_call(x, c("+", "-"))
    parts[[length(parts) + 1]] <- expand_terms(if (is_sum) x[[length(x)]] else x, dot)
    adds[[length(parts)]] <- !is_sum || identical(x[[1]], quote(`+`))
    x <- if (is_sum && length(x) == 3) x[[2]]
  }
  each <- function(field) rev(lapply(parts, `[[`, field))
  terms <- do.call(c, each("terms"))
  is_last <- !duplicated(vapply(terms, paste, "", collapse = "\n"), fromLast = TRUE)
  intercepts <- rep(rev(adds), lengths(each("has_intercept"))) == unlist(each("has_intercept"))
  list(
    variables = do.call(c, each("variables")), terms = terms[is_last & rep(rev(adds), lengths(each("terms")))],
    has_intercept = if (length(intercepts) > 0) intercepts[[length(intercepts)]]
  )
}

# Two names stand in for the columns of `.` that `x` does not mention, so that `.^2` has an interaction, but not one for
# every pair.
expand_interaction <- function(x, dot) {
  columns <- if ("." %in% all.vars(x)) main_effects(dot())$variables
  is_mentioned <- names(columns) %in% all.vars(x)
  stand_ins <- list(quote(.first), quote(.second))
  x <- replace_dot(x, sum_of(c(stand_ins, columns[is_mentioned])))
  terms <- stats::terms(stats::as.formula(call("~", x)))
  variables <- main_effects(as.list(attr(terms, "variables"))[-1])$variables
  is_stand_in <- names(variables) %in% variable_keys(stand_ins)
  expand <- function(term) {
    is_used <- attr(terms, "factors")[, term] > 0
    keys <- c(names(variables)[is_used & !is_stand_in], if (any(is_used & is_stand_in)) names(columns)[!is_mentioned])
    if (sum(is_used) == 1) as.list(keys) else list(sort(keys, method = "radix"))
  }
  list(
    variables = append(variables[!is_stand_in], columns, match(TRUE, is_stand_in, 1) - 1),
    terms = do.call(c, lapply(seq_along(labels(terms)), expand))
  )
}

sum_of <- function(terms) call("(", Reduce(function(left, right) call("+", left, right), terms))

replace_dot <- function(x, value) if ("." %in% variable_names(x)) do.call(substitute, list(x, list(. = value))) else x

# all.vars() takes quadratic time to drop repeats.
variable_names <- function(x) unique(all.vars(if (is.list(x)) as.expression(x) else x, unique = FALSE))

# `ns` has the packages that may come before `::`, and "" for none.
calls_function <- function(variables, name, ns) {
  vapply(variables, function(x) length(x) > 1 && rlang::is_call(x, name, ns = ns), NA, USE.NAMES = FALSE)
}

# Moves coxph()'s special terms out of the `features`. The variable of cluster() becomes the `id`. Those of
# strata() become `strata`, and are a feature too only in an interaction.
without_specials <- function(variables, is_survival, env) {
  is_special <- function(name) {
    own <- get0(name, env, mode = "function")
    is_users <- !is.null(own) && !isNamespace(environment(own))
    calls_function(variables$features, name, ns = c("survival", if (!is_users) ""))
  }
  is_strata <- is_special("strata")
  is_dropped <- is_special("cluster") | is_strata & !variables$interacts
  if (any(is_dropped) && (!is_survival || all(is_dropped))) {
    caution("{.code {vapply(variables$features[is_dropped], deparse1, '')}} {?is/are} taken as {?a feature/features},
             since the formula has no {if (is_survival) 'other' else 'Surv response'}.")
  }
  if (!is_survival || all(is_dropped)) return(variables)
  variables$id <- variables$features[is_special("cluster")][1][[1]][[2]]
  for (call in variables$features[is_strata]) {
    strata <- as.list(call)[-1]
    strata <- unname(strata[!rlang::names2(strata) %in% c("na.group", "shortlabel", "sep")])
    variables$strata <- c(variables$strata, strata)
    variables$na_groups <- c(variables$na_groups, rep(isTRUE(eval(call[["na.group"]], env)), length(strata)))
  }
  replace(variables, "features", list(variables$features[!is_dropped]))
}

# R would read (1 | school) as a logical "or", which is the same in every row.
refuse_random_effects <- function(features, scope) {
  for (term in features[calls_function(features, c("|", "||"), ns = "")]) {
    if (!is.numeric(term[[2]]) && is_number_like(attempt(eval(term[[3]], scope)))) next
    fail(
      "The formula's {.code {deparse1(term)}} is a random effect, which trees do not have.",
      i = "Make {.code {deparse1(term[[3]])}} a feature, as a factor."
    )
  }
}

# As update.formula(), where the `.` of the `old` formula stood for some `columns`.
update_formula <- function(old, changes, columns) {
  # R's own functions recurse over a sum, so a long one is cut into groups.
  groups <- lapply(split(columns, (seq_along(columns) - 1) %/% 500), function(names) sum_of(lapply(names, as.name)))
  old[[3]] <- replace_dot(old[[3]], sum_of(groups))
  changes <- stats::as.formula(changes)
  if (length(variable_names(old)) <= 500) return(stats::update(old, changes))
  if (length(changes) == 3) old[[2]] <- replace_dot(changes[[2]], old[[2]])
  old[[3]] <- replace_dot(changes[[length(changes)]], call("(", old[[3]]))
  old
}
