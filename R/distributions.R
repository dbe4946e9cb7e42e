# What a model of a whole distribution predicts beside its mean: parameters, quantiles, intervals and draws.

# For each `dist:` objective, as functions of the mean and the spread:
#   quantile    the label below which lies the chance `p`
#   below       the chance of a label up to `y`
#   draw        a label at random
#   precision   what a row is worth to the objective of the mean's stage, up to a constant factor
# `noise` is its entry in noise_kinds, and `step` the distance between labels that can occur.
distributions <- list(
  "dist:normal" = list(
    quantile = function(p, mean, sd) stats::qnorm(p, mean, sd),
    below = function(y, mean, sd) stats::pnorm(y, mean, sd),
    draw = function(mean, sd) stats::rnorm(length(mean), mean, sd),
    precision = function(mean, sd) 1 / (sd * sd), noise = "normal", step = 0
  ),
  "dist:gamma" = list(
    quantile = function(p, mean, shape) mean * stats::qgamma(p, shape, shape),
    below = function(y, mean, shape) stats::pgamma(y / mean, shape, shape),
    draw = function(mean, shape) mean * stats::rgamma(length(mean), shape, shape),
    precision = function(mean, shape) shape, noise = "cost", step = 0
  ),
  "dist:negbin" = list(
    quantile = function(p, mu, size) stats::qnbinom(p, size, mu = mu),
    below = function(y, mu, size) stats::pnbinom(y, size, mu = mu),
    draw = function(mu, size) stats::rnbinom(length(mu), size, mu = mu),
    precision = function(mu, size) size / (size + mu), noise = "count", step = 1
  )
)

# `use` is what needs one, for the message if the model has none.
distribution_of <- function(state, use) {
  distributions[[state$params$objective]] %||% fail(
    "{.code {use}} is for a model of a distribution, not of {.val {state$params$objective}}.",
    i = "Fit one with the {.arg objective} {.or {.val {names(distributions)}}}."
  )
}

# Both are rows x parameters.
as_parameters <- function(margins, objective) {
  parameters <- from_core(core_responses(list(objective = objective), margins))
  parameters[is.na(margins)] <- NA # and not NaN
  `colnames<-`(parameters, objectives[[objective]]$output_names)
}

predict_parameters <- function(state, newdata, options) {
  options[c("outputmargin", "strict_shape", "avoid_transpose")] <- list(TRUE, TRUE, FALSE)
  as_parameters(predict_rows(state, newdata, options), state$params$objective)
}

# For the `type` "parameters" or "quantile".
predict_distribution <- function(state, newdata, type, options) {
  distribution <- distribution_of(state, sprintf("type = \"%s\"", type))
  values <- predict_parameters(state, newdata, options)
  if (type == "quantile") values <- quantiles_at(distribution, values, options[["p"]] %||% c(0.1, 0.5, 0.9))
  shape_values(unname(values), values, colnames(values), options$strict_shape, options$avoid_transpose)
}

check_use_of_p <- function(p, type) {
  if (type != "quantile") fail("{.arg p} is for {.code type = \"quantile\"}, not {.val {type}}.")
  check_levels(p, "p")
}

quantiles_at <- function(distribution, parameters, p) {
  rows <- nrow(parameters)
  values <- distribution$quantile(rep(p, each = rows), parameters[, 1], parameters[, 2])
  matrix(values, rows, length(p), dimnames = list(rownames(parameters), paste0("q", levels_text(p))))
}

# The gains of a distribution's mean are in the labels' units. In this copy of a model they have the unit of its
# spread's, which is the log-likelihood.
with_gains_in_one_unit <- function(state) {
  distribution <- distributions[[state$params$objective]]
  if (is.null(distribution)) return(state)
  start <- as_parameters(rbind(state$start), state$params$objective)
  forest <- state$forest
  factors <- ifelse(forest$output == 0, distribution$precision(start[[1]], start[[2]]), 1)
  changed_copy(state, forest = replace(forest, "gain", list(forest$gain * rep(factors, forest$size))))
}

# The `spread` of such a model has only `scores`: where each held-out label lies in its row's distribution, on the scale
# of a standard normal. If the distributions are right, the scores' quantiles are that normal's.
score_held_out <- function(state, matrix, rows, margins) {
  info <- take_info_rows(matrix$state$info, rows)
  parameters <- as_parameters(margins, state$params$objective)
  usable <- draw_rows(which(is.finite(rowSums(margins)) & (info[["weight"]] %||% 1) > 0), 6000)
  if (length(usable) < 10) return(NULL)
  noise <- noise_kinds[[distribution_of(state)$noise]]
  label <- info$label[usable]
  if (distribution_of(state)$step > 0) label <- round(label)
  scores <- noise$error(label, parameters[usable, 1], parameters[usable, 2], core_uniforms(length(usable), 1))
  list(scores = weighted_sort(scores, info[["weight"]][usable]))
}

distribution_interval <- function(state, newdata, level, options) {
  parameters <- predict_parameters(state, newdata, options)
  noise <- noise_kinds[[distribution_of(state)$noise]]
  label_at <- function(score) noise$label(score, parameters[, 1], parameters[, 2])
  ends <- calibrated_scores(held_out_spread(state)$scores, (1 - level) / 2)
  values <- cbind(fit = parameters[, 1], lwr = label_at(ends[[1]]), upr = label_at(ends[[2]]))
  `rownames<-`(values, rownames(parameters))
}

# The two scores beyond each of which a new one lies with this `chance`. Where the held-out ones are too few to tell,
# the distribution is trusted, as long as it covers them all.
calibrated_scores <- function(scores, chance) {
  place <- gaps_outside(length(scores), chance)
  if (place < 1) range(scores, stats::qnorm(chance) * c(1, -1)) else scores[c(place, length(scores) + 1 - place)]
}

#' Draw responses from a model
#'
#' `simulate()` draws a response for each row of `newdata`, from the distribution that the model predicts for it. That
#' needs a model of a whole distribution, with one of the `dist:` objectives, or a model of classes.
#'
#' The rows are drawn independently, and the model is taken as known. So a total of many rows varies less among the
#' draws than it would among models that were fitted to other samples.
#'
#' @param object A model.
#' @param nsim The number of draws for each row.
#' @param seed `NULL` to go on with R's generator, or else a seed. The generator is then left as it was.
#' @param newdata The rows, as for [predict()][predict.histboost]. They must be given, since a model does not keep its
#'   training data.
#' @param ... Arguments of [predict()][predict.histboost], such as `base_margin`.
#' @return A data frame with a column for each draw, as from [stats::simulate()]. Classes are factors.
#' @examples
#' model <- histboost(breaks ~ wool + tension, warpbreaks, objective = "dist:negbin")
#' simulate(model, nsim = 3, seed = 1, newdata = warpbreaks[c(1, 28), ])
#' @export
simulate.histboost_booster <- function(object, nsim = 1, seed = NULL, newdata, ...) {
  state <- check_format(object, "object")$state
  nsim <- check_number(nsim, "nsim", from = 1, whole = TRUE)
  if (missing(newdata)) fail_without_newdata()
  has_classes <- !is.null(state$response$levels) && predicts(state$params$objective, "probability")
  distribution <- if (!has_classes) distribution_of(state, "simulate()")
  values <- predict.histboost_booster(object, newdata, type = if (has_classes) "prob" else "parameters", ...)
  known <- which(!is.na(rowSums(values)))
  draw <- function() {
    if (has_classes) return(draw_classes(values, state$response))
    replace(rep(NA, nrow(values)), known, distribution$draw(values[known, 1], values[known, 2]))
  }
  with_simulation_seed(seed, {
    draws <- lapply(rlang::set_names(paste0("sim_", seq_len(nsim))), function(name) unname(draw()))
    data.frame(draws, row.names = if (!anyDuplicated(rownames(values))) rownames(values))
  })
}

draw_classes <- function(chances, response) {
  shares <- stats::runif(nrow(chances))
  codes <- 1L
  for (k in seq_len(ncol(chances) - 1)) {
    shares <- shares - chances[, k]
    codes <- codes + (shares > 0)
  }
  factor(codes, seq_along(response$levels), response$levels, ordered = isTRUE(response$is_ordered))
}

# Evaluates some `draws`, and gives them the attribute "seed" that stats::simulate() describes.
with_simulation_seed <- function(seed, draws) {
  if (!exists(".Random.seed", globalenv())) stats::runif(1)
  used <- before <- get(".Random.seed", globalenv())
  if (!is.null(seed)) {
    set.seed(check_number(seed, "seed", -.Machine$integer.max, .Machine$integer.max, whole = TRUE))
    on.exit(assign(".Random.seed", before, globalenv())) # nolint: object_name_linter.
    used <- structure(seed, kind = as.list(RNGkind()))
  }
  structure(draws, seed = used)
}

# The share of the rows that lie below each of their predicted quantiles, against that quantile's level. A count that is
# equal to its quantile is partly below it, so a right model is on the diagonal for counts too.
plot_quantile_calibration <- function(model, newdata, theirs) {
  distribution <- distribution_of(model$state)
  rows <- labelled_rows(model$state, newdata)
  parameters <- predict.histboost_booster(model, rows$x, type = "parameters", base_margin = rows$base_margin)
  label <- rows$info[["label"]] %||% fail("{.arg newdata} has no response.")
  weight <- rows$info[["weight"]] %||% rep(1, length(label))
  counted <- weighted_rows(weight, is.finite(rowSums(parameters)))
  below <- function(y) distribution$below(y[counted], parameters[counted, 1], parameters[counted, 2])
  from <- below(label - distribution$step)
  to <- below(label)
  share <- proportions(weight[counted])
  summarise <- function(level) {
    is_below <- ifelse(to <= level, 1, ifelse(from >= level, 0, (level - from) / (to - from)))
    actual <- sum(share * is_below)
    data.frame(expected = level, actual, error = sqrt(sum(share^2 * (is_below - actual)^2)))
  }
  levels <- do.call(rbind, lapply(c(0.01, 0.05, 1:9 / 10, 0.95, 0.99), summarise))
  labels <- list(ylab = "Share of the rows below it")
  title <- paste("Predicted quantile of", output_title(model, NULL))
  draw_calibration(levels, title, plot_colours[["main"]], utils::modifyList(labels, theirs), limits = c(0, 1))
  levels
}
