#' @section Options:
#' * `histboost.simd`: set it to `FALSE` to do without vector instructions. Results are the same either way.
#' * `histboost.gpu_bytes`: the most memory on a GPU for one matrix's bins. The limit is otherwise four fifths of what
#'   is free. Pages beyond it are copied over as they are needed.
#' @useDynLib histboost, .registration = TRUE
#' @importFrom Rcpp loadModule
#' @importFrom rlang %||%
#' @importFrom stats predict
#' @keywords internal
"_PACKAGE"

# The version of the layout of saved models and matrices. See docs/formats.md.
format_version <- 1L
