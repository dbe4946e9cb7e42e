# Keeps the training data out of a saved model. It could get in through the model's call, which after do.call() holds
# values in place of names, and through any function or formula, which holds the whole frame that it was made in.

# A call of the package's function `name`, as a model keeps it.
lasting_call <- function(call, name) {
  if (is.function(call[[1]])) call[[1]] <- call("::", quote(histboost), as.name(name))
  without_values(call)
}

# If no seed was `given`, the call gets the one that was `drawn`, so that update() makes the same model.
with_drawn_seed <- function(call, given, drawn) {
  if (is.null(given)) call$seed <- drawn
  call
}

without_values <- function(x) {
  if (is_literal(x)) return(x)
  if (!is.call(x) || is.object(x)) return(if (is_small(x) && !holds_frame(x)) x else hold_value(x))
  if (is_unevaluated(x)) return(x)
  parts <- as.vector(x, "list")
  # Most parts are names, and a tiny fit would feel a call for each.
  for (i in which(!vapply(parts, is.name, NA))) parts[i] <- list(without_values(parts[[i]]))
  as.call(parts)
}

is_unevaluated <- function(call) identical(call[[1]], quote(`~`)) || identical(call[[1]], quote(`function`))

is_literal <- function(x) is.name(x) || is.numeric(x) && length(x) == 1 && is.null(attributes(x))

# A function or formula counts as small, since a copy of it can leave out the large values of its frame.
is_small <- function(x) {
  if (typeof(x) %in% c("NULL", "closure", "builtin", "special", "language", "symbol")) return(!isS4(x))
  if (is.atomic(x)) return(length(x) <= 1000 && utils::object.size(x) < 10000)
  if (!is.list(x) || length(x) > 1000) return(FALSE)
  all(vapply(unclass(x), is_small, NA)) && utils::object.size(Filter(Negate(is.function), unclass(x))) < 10000
}

holds_frame <- function(x) {
  if (is.list(x)) return(any(vapply(unclass(x), holds_frame, NA)))
  env <- if (!is.null(x)) environment(x)
  !is.null(env) && !identical(env, topenv(env))
}

# Code that gives back a value. The value is behind a weak reference, which lasts as long as the model does but is not
# saved with it. A small function or formula also has a `spare` copy that is.
hold_value <- function(x) {
  holder <- new.env(parent = emptyenv())
  holder$reference <- rlang::new_weakref(holder, x)
  holder$spare <- if (is_small(x)) attempt(slim_value(x, new_copier(is_small)))
  label <- if (inherits(x, "formula")) deparse(x, nlines = 1) else class(x)[[1]]
  as.call(list(call(":::", quote(histboost), quote(held_value)), label, holder))
}

held_value <- function(label, holder) {
  rlang::wref_value(holder$reference) %||% holder$spare %||% fail(
    "The model's call had a {.cls {label}} by value, which was not saved with the model.",
    i = "Give that argument to {.fn update} again."
  )
}

# An environment in which some `code` runs as it does in `env`, with only what it uses, apart from some `columns`.
slim_environment <- function(code, env, columns) {
  used <- codetools::findGlobals(as.function(list(as.call(c(quote(list), code))), env), merge = FALSE)
  copy_names(used$functions, setdiff(used$variables, columns), env, new_copier())
}

# The environments that have been copied so far. Each has one copy, so that its functions can still call each other.
# A value is copied only if `keeps()` accepts it.
new_copier <- function(keeps = function(value) TRUE) rlang::env(keeps = keeps, originals = list(), copies = list())

# Gives each function and formula in `x` an environment with only what it uses.
slim_value <- function(x, copier) {
  if (rlang::is_bare_list(x)) return(rapply(x, slim_value, c("function", "formula"), how = "replace", copier = copier))
  if (inherits(x, "formula") && holds_frame(x)) {
    names <- unique(all.names(x))
    environment(x) <- copy_names(names, names, environment(x), copier)
  } else if (typeof(x) == "closure" && !isS4(x) && !isNamespace(environment(x))) {
    used <- suppressWarnings(codetools::findGlobals(x, merge = FALSE))
    x <- rlang::zap_srcref(x)
    environment(x) <- copy_names(used$functions, used$variables, environment(x), copier)
  }
  x
}

# Returns the copy of `env`. One name can be both a function and a variable, so the functions are in the copy's parent.
copy_names <- function(functions, variables, env, copier) {
  at <- Position(function(original) identical(original, env), copier$originals, nomatch = length(copier$copies) + 1)
  if (at > length(copier$copies)) {
    copier$originals[[at]] <- env
    copier$copies[[at]] <- new.env(parent = new.env(parent = topenv(env)))
  }
  copy <- copier$copies[[at]]
  for (name in functions) copy_name(name, "function", env, parent.env(copy), copier)
  for (name in variables) copy_name(name, "any", env, copy, copier)
  copy
}

copy_name <- function(name, mode, from, to, copier) {
  if (rlang::env_has(to, name) || !exists(name, from, mode = mode)) return()
  value <- get(name, from, mode = mode)
  if (!copier$keeps(value) || is_left_to_find(value, name, mode, topenv(from))) return()
  to[[name]] <- value # first, in case it calls itself
  to[[name]] <- slim_value(value, copier)
}

# Any process has the values of base R, and of a package whose code made the formula. From the workspace and the
# attached packages, functions and small values go with the model, and the rest is looked up there when it is needed.
is_left_to_find <- function(value, name, mode, top) {
  is_in <- function(env) exists(name, env, mode = mode) && identical(value, get(name, env, mode = mode))
  is_in(top) && (isNamespace(top) || is_in(baseenv()) || !is_small(value))
}
