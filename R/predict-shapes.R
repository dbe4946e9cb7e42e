# The core gives a matrix with a row for each row of the data. These give it the shape and names that XGBoost would.

shape_predictions <- function(values, newdata, model, outputmargin, strict_shape, avoid_transpose) {
  outputs <- model$response$names
  if (picks_class(model, outputmargin)) {
    values <- matrix(max.col(values, ties.method = "first") - 1)
    outputs <- NULL
  } else if (!is.null(outputs) && !outputmargin && model$params$objective == "reg:quantileerror") {
    values <- uncross_quantiles(values, model$params$quantile_alpha)
  }
  shape_values(values, newdata, outputs, strict_shape, avoid_transpose)
}

shape_values <- function(values, newdata, columns, strict_shape, avoid_transpose) {
  names <- rownames(newdata)
  if (dim(values)[[2]] == 1 && !strict_shape) return(`names<-`(`dim<-`(values, NULL), names))
  if (!is.null(names) || !is.null(columns)) dimnames(values) <- list(names, columns)
  if (avoid_transpose) t(values) else values
}

shape_leaves <- function(values, newdata, model, strict_shape, avoid_transpose) {
  if (!strict_shape) return(shape_values(values, newdata, NULL, FALSE, avoid_transpose))
  # A round's trees are in order of output, and within that of their parallel number.
  parallel <- model$params$num_parallel_tree
  per_round <- trees_per_round(model)
  size <- c(nrow(values), parallel, per_round %/% parallel, ncol(values) %/% per_round)
  outputs <- if (size[[3]] > 1) model$response$names
  core_reshape(values, as.integer(size), or_nothing(list(rownames(newdata), NULL, outputs, NULL)))
  aperm(values, if (avoid_transpose) c(2, 3, 4, 1) else c(1, 4, 3, 2))
}

# `ways` is 1 for contributions, and 2 for interactions.
shape_contributions <- function(values, newdata, model, ways, strict_shape, avoid_transpose) {
  outputs <- length(model$start)
  has_outputs <- outputs > 1 || strict_shape
  names <- if (is.null(dim(newdata))) model$schema$names else colnames(newdata)
  if (!is.null(names)) names <- c(model$schema$names %||% names, "(Intercept)")
  size <- c(nrow(values), if (has_outputs) outputs, rep(model$schema$width + 1, ways))
  names <- c(list(rownames(newdata)), if (has_outputs) list(model$response$names), rep(list(names), ways))
  core_reshape(values, as.integer(size), or_nothing(names))
  if (avoid_transpose) aperm(values) else values
}

or_nothing <- function(names) if (any(lengths(names) > 0)) names
