#' Settings for the whole of this R process
#'
#' @param ... Settings by name:
#' * `verbosity`: from 0 to 3. At 0, histboost gives no warnings and shows no progress bars. The default is 1.
#' * `nthread`: the number of threads wherever a call or a model does not give one. The default, 0, leaves it to the
#'   machine: see [histboost_info()].
#' * `use_rmm`, `use_cuda_async_pool`: they tune XGBoost's internals, and have no effect here.
#' @return `xgb.get.config()` gives a list of all the settings, and `xgb.set.config()` gives `TRUE`.
#' @examples
#' before <- xgb.get.config()
#' xgb.set.config(nthread = 1)
#' histboost_info()$threads
#' do.call(xgb.set.config, before)
#' @aliases xgbConfig
#' @export
xgb.set.config <- function(...) {
  given <- list(...)
  if (!rlang::is_named2(given)) fail("Every setting must have a name.")
  unknown <- setdiff(names(given), names(global_config))
  if (length(unknown) > 0) fail("Unknown global parameter{?s}: {.arg {unknown}}.")
  check <- function(value, name) {
    if (is.logical(global_config[[name]])) return(check_flag(value, name))
    as.integer(check_parameter(value %||% NA, name))
  }
  list2env(Map(check, given, names(given)), global_config)
  TRUE
}

#' @rdname xgb.set.config
#' @export
xgb.get.config <- function() as.list(global_config, sorted = TRUE)

global_config <- list2env(
  list(nthread = 0L, use_cuda_async_pool = FALSE, use_rmm = FALSE, verbosity = 1L),
  parent = emptyenv()
)
