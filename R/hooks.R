# parsnip and mlr3 keep tables of models, which histboost joins when both packages are loaded, in either order. Methods
# for other packages' generics need none of this: NAMESPACE registers them in the same way.

.onLoad <- function(libname, pkgname) { # nolint: object_name_linter.
  load_declarations()
  when_loaded("parsnip", register_parsnip)
  when_loaded("mlr3", register_mlr3)
}

# Until Matrix is loaded, dim() of the agaricus data is NULL and `[` is an error. It is slow to load, so code that only
# calls histboost:: is spared it.
.onAttach <- function(libname, pkgname) { # nolint: object_name_linter.
  requireNamespace("Matrix", quietly = TRUE)
}

.onUnload <- function(libpath) { # nolint: object_name_linter.
  for (event in lapply(c("parsnip", "mlr3"), packageEvent, "onLoad")) {
    setHook(event, Filter(function(hook) !inherits(hook, "histboost_hook"), getHook(event)), "replace")
  }
  if (isNamespaceLoaded("mlr3")) mlr3::mlr_learners$remove(intersect(mlr3_ids, mlr3::mlr_learners$keys()))
}

when_loaded <- function(package, register) {
  # A version of the other package that does not fit must not keep either from loading.
  hook <- function(...) {
    tryCatch(register(), error = function(fault) {
      caution("histboost could not register with {.pkg {package}}.", x = "{conditionMessage(fault)}")
    })
  }
  setHook(packageEvent(package, "onLoad"), structure(hook, class = "histboost_hook"))
  if (isNamespaceLoaded(package)) hook()
}
