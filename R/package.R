#' @section Options:
#' * `histboost.simd`: the widest vector instructions to use, where the processor has them: `"AVX-512"`; `"AVX2"` or
#'   `"NEON"`, which each allow the other; or `"none"`. `TRUE` and `FALSE` stand for the first and the last. Results are
#'   the same with all of them.
#' * `histboost.cells_to_copy`: the most cells of a data frame that [xgb.DMatrix()] copies, by default `2^23`.
#' * `histboost.gpu_bytes`: the most memory on a GPU for one matrix's bins. The limit is otherwise four fifths of what
#'   is free. Pages beyond it are copied over as they are needed.
#' @useDynLib histboost, .registration = TRUE
#' @importFrom Rcpp loadModule
#' @importFrom rlang %||% .data
#' @importFrom stats coef fitted getCall napredict predict residuals simulate update variable.names
#' @importFrom utils str
#' @aliases histboost-package NULL
#' @keywords internal
"_PACKAGE"

# The version of the layout of saved models and matrices. See docs/formats.md.
format_version <- 1L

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

#' Edible and poisonous mushrooms
#'
#' 8,124 hypothetical specimens of gilled mushrooms, split into 6,513 for training and 1,611 for testing. The cells,
#' names, labels and split are those of the `xgboost` package's data sets of the same names, so its tutorials run as
#' they are.
#'
#' @format Each is a list of:
#' * `data`: a `dgCMatrix` with a row for each specimen. Its 126 columns are indicators for the values of 22 traits,
#'   with names such as `odor=almond`.
#' * `label`: 1 for a mushroom that is poisonous or not known to be safe, and 0 for an edible one.
#' @source The Mushroom data set of the UCI Machine Learning Repository,
#'   <https://archive.ics.uci.edu/ml/datasets/Mushroom>. Jeff Schlimmer donated it in 1987, and drew its records from
#'   *The Audubon Society Field Guide to North American Mushrooms* (1981).
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
#' data(agaricus.train)
#' train <- xgb.DMatrix(agaricus.train$data, label = agaricus.train$label)
#' model <- xgb.train(list(objective = "binary:logistic", max_depth = 3), train, 5)
#' table(predicted = predict(model, agaricus.test$data) > 0.5, poisonous = agaricus.test$label)
#' @usage
#' agaricus.train
#' agaricus.test
#' @docType data
#' @keywords datasets
#' @name agaricus.train
#' @aliases agaricus.test
NULL
