# SHAP values from their definition, by going through every subset of a data frame's columns.

# The margins (rows x outputs) that a model expects when only some features are known.
expected_margins <- function(state, cells, is_known) {
  forest <- state$forest
  values <- matrix(forest$value, ncol = length(forest$left))
  codes <- split(forest$categories, factor(rep(seq_along(forest$left), pmax(forest$category_count, 0)),
                                           seq_along(forest$left)))
  expect_below <- function(root, i) {
    if (forest$left[[i]] < 0) return(outer(rep(1, nrow(cells)), values[, i]))
    children <- root + c(forest$left[[i]], forest$right[[i]])
    feature <- forest$feature[[i]] + 1
    split <- list(missing_left = forest$missing_left[[i]], categories = codes[[i]])
    if (forest$category_count[[i]] < 0) split$threshold <- forest$threshold[[i]]
    covers <- forest$cover[children]
    left <- if (is_known[[feature]]) goes_left(split, cells[, feature]) else covers[[1]] / sum(covers)
    left * expect_below(root, children[[1]]) + (1 - left) * expect_below(root, children[[2]])
  }
  margins <- outer(rep(1, nrow(cells)), state$start)
  roots <- cumsum(c(1, forest$size))
  for (tree in seq_along(forest$size)) {
    outputs <- forest$output[[tree]] + seq_len(nrow(values))
    margins[, outputs] <- margins[, outputs] + forest$weight[[tree]] * expect_below(roots[[tree]], roots[[tree]])
  }
  margins
}

# In the shapes that `strict_shape` gives.
brute_force_shap <- function(model, x) {
  cells <- do.call(cbind, lapply(unname(x), plain_values))
  width <- ncol(cells)
  subsets <- unname(as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), width))))
  margins <- apply(subsets, 1, function(is_known) expected_margins(model$state, cells, is_known))
  # The Shapley interaction index of some features: for one feature, its SHAP value.
  index <- function(features) {
    inside <- rowSums(subsets[, features, drop = FALSE])
    others <- width - length(features)
    drop(margins %*% ((-1)^(length(features) - inside) / (others + 1) / choose(others, rowSums(subsets) - inside)))
  }
  size <- c(nrow(x), length(model$state$start))
  contributions <- array(c(vapply(seq_len(width), index, margins[, 1]), margins[, 1]), c(size, width + 1))
  interactions <- array(0, c(size, width + 1, width + 1))
  for (i in seq_len(width + 1)) {
    if (i <= width) for (j in seq_len(width)[-i]) interactions[, , i, j] <- index(c(i, j)) / 2
    interactions[, , i, i] <- contributions[, , i] - drop(rowSums(interactions[, , i, , drop = FALSE], dims = 2))
  }
  list(contributions = contributions, interactions = interactions)
}

# Every kind of explanation, without names.
explain <- function(model, x, ...) {
  one <- function(...) unname(predict(model, x, strict_shape = TRUE, ...))
  list(
    contributions = one(predcontrib = TRUE, ...), interactions = one(predinteraction = TRUE, ...),
    approximate = one(predcontrib = TRUE, approxcontrib = TRUE, ...)
  )
}

# A copy of a model, with other parameters or parts.
model_with <- function(model, ..., params = list()) {
  model <- xgb.copy.Booster(model)
  rlang::env_bind(model$state, ..., params = replace(model$state$params, names(params), params))
  model
}

# One tree that is `depth` splits deep down its right side, which take the columns in turn.
chain_model <- function(width, depth) {
  is_split <- seq_len(2 * depth + 1) %in% seq(1, by = 2, length.out = depth)
  nodes <- length(is_split)
  split_field <- function(values, otherwise) replace(rep(otherwise, nodes), is_split, values)
  cover <- runif(nodes)
  for (i in rev(which(is_split))) cover[[i]] <- cover[[i + 1]] + cover[[i + 2]]
  forest <- list(
    size = nodes, output = 0L, weight = 1, left = split_field(which(is_split), -1L),
    right = split_field(which(is_split) + 1L, -1L),
    feature = split_field((seq_len(depth) - 1L) %% as.integer(width), 0L),
    missing_left = runif(nodes) < 0.2, threshold = split_field(runif(depth, 0, 2 / depth), 0), value = rnorm(nodes),
    gain = rep(1, nodes), cover = cover, category_count = rep(-1L, nodes), categories = integer()
  )
  model_with(fit(diag(width), seq_len(width), nrounds = 1), forest = forest)
}

# The same splits, with two made-up values in each leaf.
with_vector_leaves <- function(model) {
  forest <- forest_of(model)
  forest$value <- rnorm(2 * length(forest$left))
  model_with(model, forest = forest, start = c(1, -2), params = list(multi_strategy = "multi_output_tree"))
}
