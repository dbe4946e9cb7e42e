#' @section Options:
#' * `histboost.simd`: the widest vector instructions to use, where the processor has them: `"AVX-512"`, `"AVX2"` or
#'   `"none"`. `TRUE` and `FALSE` stand for the first and the last. Results are the same with all of them.
#' * `histboost.gpu_bytes`: the most memory on a GPU for one matrix's bins. The limit is otherwise four fifths of what
#'   is free. Pages beyond it are copied over as they are needed.
#' @useDynLib histboost, .registration = TRUE
#' @importFrom Rcpp loadModule
#' @importFrom rlang %||%
#' @importFrom stats predict
#' @aliases histboost-package NULL
#' @keywords internal
"_PACKAGE"

# The version of the layout of saved models and matrices. See docs/formats.md.
format_version <- 1L
