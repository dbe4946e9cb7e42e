# The arguments that histboost() shares with glm(): `offset`, `subset`, `na.action` and `family`.

# The rows to learn from, as formula_rows() gives them. `extras` has the arguments that are looked for in the data.
read_rows <- function(given, extras, na_action) {
  rows <- if (has_formula(given)) formula_rows(given, extras) else table_rows(given, extras)
  if (!is.null(rows$subset)) rows <- keep_rows(rows, subset_rows(rows$subset, NROW(rows$x)))
  if (!is.null(na_action)) rows <- apply_na_action(rows, na_action)
  if (!is.null(rows[["formula"]])) check_complete(rows$y, rows$formula$response)
  rows
}

table_rows <- function(given, extras) {
  if (!all(c("x", "y") %in% names(given))) fail("Give a formula, or a table {.arg x} and a response {.arg y}.")
  with_offset(c(given[c("x", "y")], lapply(extras, rlang::eval_tidy)))
}

# An offset that is only a vector is a base margin with an intercept beside it. Prediction must be given it again.
with_offset <- function(rows) {
  if (is.null(rows[["offset"]])) return(rows)
  rows$fits_intercept <- is.null(rows$base_margin) || isTRUE(rows$fits_intercept)
  rows$base_margin <- add_margins(check_row_field(rows$offset, "offset", NROW(rows$x)), rows$base_margin)
  replace(rows, "has_offset", TRUE)
}

subset_rows <- function(subset, count) {
  if (is.logical(subset) && length(subset) == count) return(which(subset))
  are_rows <- is.numeric(subset) && all(abs(subset) %in% seq_len(count)) && length(unique(sign(subset))) <= 1
  if (!are_rows) fail("{.arg subset} must be a logical for each of the {count} row{?s}, or row numbers.")
  seq_len(count)[subset]
}

row_parts <- function(rows) {
  fields <- c("x", "y", "weights", "base_margin", "strata", "stratum", if (!rlang::is_bare_list(rows$folds)) "folds")
  Filter(function(field) NROW(rows[[field]]) == NROW(rows$x), fields)
}

keep_rows <- function(rows, kept) {
  # Listed folds number the rows as they were given. A number that is no row stays, to be refused.
  renumber <- function(at) if (is.numeric(at)) c(which(kept %in% at), setdiff(at, seq_len(NROW(rows$x)))) else at
  if (rlang::is_bare_list(rows$folds)) rows$folds <- rapply(rows$folds, renumber, how = "replace")
  for (field in row_parts(rows)) rows[[field]] <- take_rows(rows[[field]], kept)
  if (is.factor(rows$y)) rows$y <- droplevels(rows$y)
  rows
}

# The function is given a data frame of the features, the response, the weights and the offset, as in model.frame().
apply_na_action <- function(rows, na_action) {
  if (rlang::is_string(na_action)) na_action <- get0(na_action, globalenv(), mode = "function", ifnotfound = na_action)
  check_function(na_action, "na.action")
  others <- intersect(c("y", "weights", "base_margin"), row_parts(rows))
  features <- if (is.data.frame(rows$x)) as.list(rows$x) else list(x = rows$x)
  if (inherits(rows$x, "Matrix")) features <- list(x = Matrix::rowSums(rows$x))
  frame <- new_frame(c(features, stats::setNames(rows[others], sprintf("(%s)", others))), NROW(rows$x))
  blame <- function(fault) fail("{.arg na.action} failed.", parent = fault)
  frame <- withCallingHandlers(na_action(frame), error = blame)
  rows <- keep_rows(rows, as.integer(rownames(frame)))
  if (is.data.frame(rows$x)) rows$x <- frame[seq_along(features)] # which it may have filled in
  replace(rows, "omitted", list(attr(frame, "na.action")))
}

# For each family, its objective and that objective's link.
families <- list(
  gaussian = c("reg:squarederror", "identity"), binomial = c("binary:logistic", "logit"),
  quasibinomial = c("binary:logistic", "logit"), poisson = c("count:poisson", "log"),
  quasipoisson = c("count:poisson", "log"), Gamma = c("reg:gamma", "log"), Tweedie = c("reg:tweedie", "log")
)

# A family's name, function or object, as an object. It is NULL, with a warning, if it can have no effect.
read_family <- function(family, objective) {
  if (is.function(family)) family <- family()
  if (rlang::is_string(family)) family <- list(family = family)
  is_known <- is.list(family) && rlang::is_string(family[["family"]], names(families))
  if (is_known && is.null(objective)) return(family)
  why <- if (is_known) "there is an {.arg objective}" else "it is none of {.val {names(families)}}"
  if (!is.null(family)) caution(paste0("{.arg family} has no effect, since ", why, "."))
  NULL
}

# Returns the `rows` and the `params` as the family has them.
apply_family <- function(family, rows, params) {
  family <- read_family(family, params[["objective"]])
  if (is.null(family)) return(list(rows = rows, params = params))
  known <- families[[family$family]]
  if (!identical(family$link %||% known[[2]], known[[2]]) && family$link != "mu^0") {
    caution("The {family$family} family is fitted with the {known[[2]]} link, not {.val {family$link}}.")
  }
  params$objective <- known[[1]]
  if (family$family == "Tweedie" && !is.null(family$variance)) params$tweedie_variance_power <- log2(family$variance(2))
  if (known[[2]] == "logit" && is.numeric(rows$y)) binomial_rows(rows, params) else list(rows = rows, params = params)
}

# Numbers are outcomes of 0 or 1, shares of their weights, or two columns of successes and failures.
binomial_rows <- function(rows, params) {
  if (NCOL(rows$y) == 2) {
    trials <- rowSums(rows$y)
    rows$weights <- (rows$weights %||% 1) * trials
    rows$y <- rows$y[, 1] / pmax(trials, .Machine$double.xmin)
  }
  if (all(rows$y %in% 0:1)) rows$y <- factor(rows$y, 0:1) else rows$are_shares <- TRUE
  list(rows = rows, params = if (is.factor(rows$y)) params else replace(params, "objective", "reg:logistic"))
}
