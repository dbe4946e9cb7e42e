# The `threshold` of type = "class", for decisions whose errors do not cost the same.

# The number of each row's class. With a threshold for each class, it is the one whose chance is the largest multiple of
# its own.
classes_by_threshold <- function(chances, response, threshold) {
  levels <- response$levels
  if (!predicts(response$objective, "probability")) {
    fail("{.arg threshold} needs a model of probabilities, not of {.val {response$objective}}.")
  }
  is_single <- length(levels) == 2 && length(threshold) == 1
  are_chances <- is.numeric(threshold) && isTRUE(all(threshold >= 0 & threshold <= 1))
  if (is_single) {
    check_argument(threshold, "threshold", are_chances, "a chance from 0 to 1")
    second <- as.vector(if (NCOL(chances) > 1) chances[, 2] else chances)
    return(if (identical(names(threshold), levels[[1]])) 2L - (1 - second > threshold) else 1L + (second > threshold))
  }
  is_for_each <- length(threshold) == length(levels) && setequal(names(threshold) %||% levels, levels)
  check_argument(
    threshold, "threshold", are_chances && all(threshold > 0) && is_for_each,
    paste("a chance above 0 for each of the", length(levels), "classes, in order or by name")
  )
  if (NCOL(chances) == 1) chances <- cbind(1 - chances, chances)
  max.col(sweep(chances, 2, threshold[match(levels, names(threshold) %||% levels)], "/"), ties.method = "first")
}

check_use_of_threshold <- function(threshold, type) {
  if (!is.null(threshold) && type != "class") fail("{.arg threshold} is only for {.code type = \"class\"}.")
  threshold
}
