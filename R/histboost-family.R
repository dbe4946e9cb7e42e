# The `family` of glm(). A family is a variance and a link, and each objective that it can stand for has one link.

family_objectives <- c(
  gaussian = "reg:squarederror", binomial = "binary:logistic", quasibinomial = "binary:logistic",
  poisson = "count:poisson", quasipoisson = "count:poisson", Gamma = "reg:gamma", Tweedie = "reg:tweedie",
  `Negative Binomial` = "dist:negbin", gaulss = "dist:normal", gammals = "dist:gamma",
  `Ordered Categorical` = "ordinal:logistic"
)

# Returns the `rows` and the `params` as the family has them.
apply_family <- function(family, rows, params) {
  if (is.null(family)) return(list(rows = rows, params = params))
  family <- read_family(family)
  own <- family_params(family, params[["tweedie_variance_power"]])
  check_link(family, own$objective)
  is_binomial <- own$objective == "binary:logistic"
  check_agreement(family, own, params)
  rows <- if (is_binomial) binomial_rows(rows) else replace(rows, "y", list(logical_as_number(rows$y)))
  rows$is_quasi <- startsWith(family$family, "quasi")
  if (is_ordinal(own$objective)) rows$y <- numbered_levels(rows$y, family)
  kind <- kind_for(plain_response(rows$y), own$objective)
  if (isTRUE(rows$are_shares)) {
    own$objective <- "reg:logistic"
  } else if (!kind %in% objectives[[own$objective]]$responses) {
    fail("The {.arg family} {family$family} does not suit a response that is {response_kinds[[kind]]}.")
  }
  list(rows = rows, params = replace(params, names(own), own))
}

# The parameters that a family stands for, its `own`, may be given as well, but not with other values.
check_agreement <- function(family, own, params) {
  for (name in intersect(names(own), names(params))) {
    agreeing <- c(own[[name]], if (own[[name]] == "binary:logistic") "reg:logistic")
    if (is.atomic(params[[name]]) && isTRUE(params[[name]] %in% agreeing)) next
    fail(
      "With the {.arg family} {family$family}, {.arg {name}} is {.val {own[[name]]}}, not {describe(params[[name]])}.",
      i = "Give one or the other."
    )
  }
}

# A family's name, function or object, as an object.
read_family <- function(family) {
  blame <- function(fault) fail("{.arg family} cannot be called without arguments.", parent = fault)
  if (is.function(family)) family <- withCallingHandlers(family(), error = blame)
  if (rlang::is_string(family)) family <- list(family = family)
  is_family <- is.list(family) && rlang::is_string(family[["family"]])
  check_argument(family, "family", is_family, "a family such as {.fn poisson}, or its name")
}

# The `objective`, with any `negbin_size`, and any `tweedie_variance_power`, which the user may have `given`.
family_params <- function(family, given) {
  name <- family$family
  if (grepl("^negative[ .]binomial|^(nb|negbin)$", name, ignore.case = TRUE)) {
    return(drop_nulls(list(objective = family_objectives[["Negative Binomial"]], negbin_size = known_size(family))))
  }
  if (name == "quasi") {
    name <- c(constant = "gaussian", `mu(1-mu)` = "binomial", mu = "poisson", `mu^2` = "Gamma")[family$varfun][1]
  }
  power <- if (grepl("^Tweedie(\\(|$)", name)) tweedie_power(family, given)
  if (!is.null(power)) {
    name <- if (power > 1 && power < 2) "Tweedie" else c("gaussian", "poisson", "Gamma")[match(power, 0:2)]
  }
  if (!name %in% names(family_objectives)) {
    fail(
      "The {.arg family} {.val {family$family}} cannot be fitted{if (is.na(name)) ' with that variance' else ''}.",
      i = "Those that can are {.val {names(family_objectives)}}. Tweedie's needs a power from 1 to 2.",
      i = "For other losses, give an {.arg objective}."
    )
  }
  drop_nulls(list(objective = family_objectives[[name]], tweedie_variance_power = if (name == "Tweedie") power))
}

# The variance is the mean to this power. mgcv's tw() keeps the power apart, and by default leaves it to be estimated.
tweedie_power <- function(family, given) {
  if (isTRUE(family$n.theta == 0)) return(signif(family$getTheta(TRUE), 12))
  if (is.null(family$getTheta) && !is.null(family$variance)) return(signif(log2(family$variance(2)), 12))
  if (is.null(given) && !is.null(family$getTheta)) {
    fail("The power of a Tweedie {.arg family} cannot be estimated.", i = "Give {.arg tweedie_variance_power} too.")
  }
  check_parameter(given %||% 1.5, "tweedie_variance_power")
}

# That of MASS's negative.binomial() and mgcv's negbin(), or NULL for mgcv's nb() if it is left to be estimated.
known_size <- function(family) {
  if (isTRUE(family$n.theta > 0) || is.null(family$variance)) return(NULL)
  if (isTRUE(family$n.theta == 0)) return(signif(family$getTheta(TRUE), 12))
  size <- get0(".Theta", environment(family$variance))
  check_argument(size, "family", is.numeric(size) && length(size) == 1, "a negative binomial with one theta")
}

# mgcv's ocat() takes the classes as the numbers from 1 up.
numbered_levels <- function(y, family) {
  if (isTRUE(family$n.theta == 0) && length(family$getTheta()) > 0) {
    fail("The cut points of the {.arg family} {family$family} are fitted, and cannot be fixed by its {.arg theta}.")
  }
  if (!is.numeric(y) || NCOL(y) > 1) return(y)
  classes <- seq_len(if (is.null(family$getTheta)) max(y, na.rm = TRUE) else length(family$getTheta()) + 2)
  if (!all(y %in% c(classes, NA))) {
    fail("For the {.arg family} {family$family}, the response must be a factor, or from 1 to {length(classes)}.")
  }
  factor(y, classes, ordered = TRUE)
}

# Only the link of the mean counts. mgcv's gammals() and ocat() have theirs built in, and call it the identity.
check_link <- function(family, objective) {
  if (family$family %in% c("gammals", "Ordered Categorical")) return(invisible())
  wanted <- link_of(objective)
  link <- family[["link"]][1] %||% wanted
  if (switch(link, "mu^0" = "log", "mu^1" = "identity", link) == wanted) return(invisible())
  if (!has_default_link(family)) {
    fail("The {.arg family} {family$family} can be fitted with the {wanted} link, but not with {.val {link}}.")
  }
  caution("The {family$family} family is fitted with the {wanted} link, not {.val {link}}.")
}

# Gamma() and statmod's tweedie() default to a negative power, which nobody has then asked for. Only the frame of the
# call that made the family tells Gamma() from Gamma("inverse").
has_default_link <- function(family) {
  argument <- switch(family$family, Gamma = quote(link), Tweedie = quote(link.power))
  !is.null(argument) && isTRUE(attempt(eval(call("missing", argument), environment(family$variance))))
}

logical_as_number <- function(y) {
  if (is.data.frame(y)) return(new_frame(lapply(y, logical_as_number), nrow(y)))
  if (is.logical(y)) y + 0 else y
}

# As in glm(), a factor's first level is a failure and all its `other_levels` are successes. Numbers are outcomes of 0
# or 1, shares of their weights, or two columns of successes and failures.
binomial_rows <- function(rows) {
  rows <- counts_as_shares(rows)
  y <- two_classes(plain_response(rows$y))
  if (nlevels(y) > 2) rows$other_levels <- enc2utf8(levels(y)[-1])
  if (nlevels(y) > 2) levels(y)[-1] <- paste("not", levels(y)[[1]])
  if (is.numeric(y) && !inherits(y, "Surv")) {
    if (NCOL(y) > 1 || any(y < 0 | y > 1, na.rm = TRUE)) {
      fail("For the binomial {.arg family}, a numeric response must be from 0 to 1, or successes and failures.")
    }
    if (all(y %in% 0:1)) y <- factor(y, 0:1) else rows$are_shares <- TRUE
  }
  replace(rows, "y", list(y))
}

counts_as_shares <- function(rows) {
  if (NCOL(rows$y) != 2 || inherits(rows$y, "Surv")) return(rows)
  counts <- plain_targets(logical_as_number(rows$y))
  negative <- rows$numbers[rowSums(counts < 0) > 0]
  if (length(negative) > 0) fail("The response's successes or failures are negative in row {negative[[1]]}.")
  trials <- rowSums(counts)
  rows$weights <- trials * if (is.null(rows$weights)) 1 else check_row_field(rows$weights, "weights", length(trials))
  replace(rows, "y", list(counts[, 1] / pmax(trials, .Machine$double.xmin)))
}
