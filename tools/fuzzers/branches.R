# Rewrites a namespace's functions, so that each of them and each branch of `if` and `switch` reports when it is taken.
count_branches <- function(namespace, counter) {
  branches <- 0L
  counted <- function(code) {
    branches <<- branches + 1L
    call("{", call(".Call", counter, branches), code)
  }
  rewrite <- function(code) {
    if (!is.call(code) || identical(code[[1]], quote(quote)) || identical(code[[1]], quote(`~`))) return(code)
    has_branches <- identical(code[[1]], quote(`if`)) || identical(code[[1]], quote(switch))
    for (i in seq_along(code)) {
      if (is.call(code[[i]])) code[[i]] <- rewrite(code[[i]])
      if (has_branches && i > 2 && !identical(code[[i]], rlang::missing_arg())) code[[i]] <- counted(code[[i]])
    }
    code
  }
  for (name in ls(namespace)) {
    original <- namespace[[name]]
    if (typeof(original) != "closure" || !identical(environment(original), namespace)) next
    replace_function(namespace, name, `body<-`(original, value = counted(rewrite(body(original)))))
  }
}

# Methods are looked up in a table of their own.
replace_function <- function(namespace, name, replacement) {
  rlang::env_binding_unlock(namespace, name)
  namespace[[name]] <- replacement
  for (package in c("base", "stats")) {
    methods <- asNamespace(package)[[".__S3MethodsTable__."]]
    if (exists(name, methods, inherits = FALSE)) methods[[name]] <- replacement
  }
}
