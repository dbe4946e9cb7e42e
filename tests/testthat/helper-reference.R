# Boosting with no bins, histograms or fixed point: every split is tried on the raw values of a data frame. It agrees
# with histboost while each column has fewer distinct values than there are bins.
#
# A tree is a list of nodes, each with its `value` and `cover`. A split also has its `gain`, its children `left` and
# `right`, its `feature`, `missing_left`, and either a `threshold` or the `categories` that go the other way from
# missing values. Everything here counts from 1, except that a factor's values are its codes, which count from 0.

reference_defaults <- list(
  objective = "reg:squarederror", eta = 0.3, lambda = 1, alpha = 0, gamma = 0, min_child_weight = 1, max_delta_step = 0,
  max_depth = 6, max_leaves = 0, grow_policy = "depthwise", max_cat_to_onehot = 4, max_cat_threshold = 64
)

# Walking ---------------------------------------------------------------------------------------------------------

plain_values <- function(column) if (is.factor(column)) as.integer(column) - 1 else as.double(column)

goes_left <- function(split, values) {
  if (is.null(split$threshold)) return(split$missing_left != values %in% split$categories)
  replace(values < split$threshold, is.na(values), split$missing_left)
}

walk_tree <- function(tree, x) {
  cells <- do.call(cbind, lapply(unname(x), plain_values))
  walk_row <- function(row) {
    node <- tree[[1]]
    while (!is.null(node$left)) node <- tree[[if (goes_left(node, row[[node$feature]])) node$left else node$right]]
    node$value
  }
  apply(cells, 1, walk_row)
}

# A model's flat vectors, as trees.
trees_of <- function(model) {
  forest <- model$state$forest
  nodes <- seq_along(forest$left)
  categories <- split(forest$categories, factor(rep(nodes, pmax(forest$category_count, 0)), nodes))
  read_node <- function(i) {
    node <- list(value = forest$value[[i]], cover = forest$cover[[i]])
    if (forest$left[[i]] < 0) return(node)
    is_numeric <- forest$category_count[[i]] < 0
    c(
      node, gain = forest$gain[[i]], left = forest$left[[i]] + 1, right = forest$right[[i]] + 1,
      feature = forest$feature[[i]] + 1, missing_left = forest$missing_left[[i]],
      if (is_numeric) list(threshold = forest$threshold[[i]]) else list(categories = categories[[i]])
    )
  }
  unname(split(lapply(nodes, read_node), rep(seq_along(forest$size), forest$size)))
}

# A model's margins, with a column for each output.
walk_model <- function(model, x) {
  margins <- matrix(model$state$start, nrow(x), length(model$state$start), byrow = TRUE)
  trees <- trees_of(model)
  for (i in seq_along(trees)) {
    output <- model$state$forest$output[[i]] + 1
    margins[, output] <- margins[, output] + walk_tree(trees[[i]], x)
  }
  margins
}

# The loss of a leaf whose gradients sum to `g` and hessians to `h` ------------------------------------------------

soft_threshold <- function(g, alpha) sign(g) * max(abs(g) - alpha, 0)

leaf_weight <- function(g, h, params) {
  if (h == 0 || h < params$min_child_weight) return(0)
  weight <- -soft_threshold(g, params$alpha) / (h + params$lambda)
  if (params$max_delta_step > 0) sign(weight) * min(abs(weight), params$max_delta_step) else weight
}

leaf_score <- function(g, h, params) {
  if (params$max_delta_step == 0) return(soft_threshold(g, params$alpha)^2 / (h + params$lambda))
  weight <- leaf_weight(g, h, params)
  -(2 * g * weight + (h + params$lambda) * weight^2)
}

# The splits of a column, with the one that wins a tie first -------------------------------------------------------

threshold_splits <- function(column) {
  values <- sort(unique(plain_values(column)))
  at <- function(threshold, missing_left) list(threshold = threshold, missing_left = missing_left)
  c(lapply(values[-1], at, missing_left = FALSE), lapply(c(-Inf, rev(values[-1])), at, missing_left = TRUE))
}

codes_by_label <- function(column) intersect(order(levels(column), method = "radix") - 1, plain_values(column))

category_splits <- function(column, rows, g, h, params) {
  values <- plain_values(column)
  codes <- codes_by_label(column)
  apart <- function(set, missing_left) list(categories = set, missing_left = missing_left)
  if (length(codes) < params$max_cat_to_onehot) {
    alone_on_right <- function(code) list(apart(code, TRUE), apart(setdiff(codes, code), FALSE))
    return(do.call(c, lapply(codes, alone_on_right)))
  }
  weight_of <- function(code) {
    own <- rows[values[rows] %in% code]
    leaf_weight(sum(g[own]), sum(h[own]), params)
  }
  sorted <- codes[order(signif(vapply(codes, weight_of, 0), 10))]
  runs <- seq_len(min(length(codes), params$max_cat_threshold) - 1)
  c(
    lapply(runs, function(run) apart(utils::head(sorted, run), TRUE)),
    lapply(runs, function(run) apart(utils::tail(sorted, run), FALSE))
  )
}

# A column that had no missing values in training sends them the way of zero, or of its first label.
settle_missing <- function(split, column) {
  stand_in <- if (is.null(split$threshold)) codes_by_label(column)[[1]] else 0
  if (anyNA(column) || goes_left(split, stand_in) == split$missing_left) return(split)
  if (is.null(split$threshold)) split$categories <- setdiff(codes_by_label(column), split$categories)
  replace(split, "missing_left", !split$missing_left)
}

# Growing ---------------------------------------------------------------------------------------------------------

column_splits <- function(column, rows, g, h, params) {
  is_categorical <- is.factor(column) && !is.ordered(column)
  splits <- if (is_categorical) category_splits(column, rows, g, h, params) else threshold_splits(column)
  values <- plain_values(column)[rows]
  score <- function(side) {
    cover <- sum(h[side])
    if (cover > 0 && cover >= params$min_child_weight) leaf_score(sum(g[side]), cover, params) else -Inf
  }
  unsplit <- leaf_score(sum(g[rows]), sum(h[rows]), params)
  lapply(splits, function(split) {
    left <- goes_left(split, values)
    c(split, gain = score(rows[left]) + score(rows[!left]) - unsplit)
  })
}

# NULL if no split is worth making.
best_split <- function(x, rows, g, h, params) {
  by_column <- lapply(unname(x), column_splits, rows, g, h, params)
  splits <- do.call(c, by_column)
  gains <- vapply(splits, `[[`, 0, "gain")
  if (!any(gains > 1e-6 & gains >= params$gamma)) return(NULL)
  best <- match(TRUE, gains >= max(gains) * (1 - 1e-9))
  feature <- rep(seq_along(x), lengths(by_column))[[best]]
  settle_missing(c(splits[[best]], feature = feature), x[[feature]])
}

reference_tree <- function(x, g, h, params) {
  tree <- list()
  waiting <- list()
  add_node <- function(rows, depth) {
    node <- list(value = params$eta * leaf_weight(sum(g[rows]), sum(h[rows]), params), cover = sum(h[rows]))
    tree <<- c(tree, list(node))
    split <- if (params$max_depth == 0 || depth < params$max_depth) best_split(x, rows, g, h, params)
    leaf <- list(node = length(tree), rows = rows, depth = depth, split = split)
    if (!is.null(split)) waiting <<- c(waiting, list(leaf))
  }

  add_node(seq_along(g), depth = 0)
  most_nodes <- if (params$max_leaves > 0) 2 * params$max_leaves - 1 else Inf
  while (length(waiting) > 0 && length(tree) < most_nodes) {
    turn <- if (params$grow_policy == "lossguide") which.max(vapply(waiting, function(leaf) leaf$split$gain, 0)) else 1
    leaf <- waiting[[turn]]
    waiting[[turn]] <- NULL
    tree[[leaf$node]] <- c(tree[[leaf$node]], leaf$split, left = length(tree) + 1, right = length(tree) + 2)
    left <- goes_left(leaf$split, plain_values(x[[leaf$split$feature]])[leaf$rows])
    add_node(leaf$rows[left], leaf$depth + 1)
    add_node(leaf$rows[!left], leaf$depth + 1)
  }
  tree
}

# Boosting --------------------------------------------------------------------------------------------------------

softmax <- function(margins) exp(margins) / rowSums(exp(margins))

# Margins and targets are matrices with a column for each output. `start` takes the weighted means of the targets.
reference_objective <- function(name) {
  switch(
    name,
    "reg:squarederror" = list(start = identity, response = identity, hessian = function(p) 1 + 0 * p),
    "binary:logistic" = list(start = stats::qlogis, response = stats::plogis, hessian = function(p) p * (1 - p)),
    list(start = function(p) log(p) - mean(log(p)), response = softmax, hessian = function(p) 2 * p * (1 - p))
  )
}

reference_model <- function(params, x, label, weight, nrounds) {
  params <- utils::modifyList(reference_defaults, params)
  objective <- reference_objective(params$objective)
  targets <- if (is.null(params$num_class)) as.matrix(label) else outer(label, seq_len(params$num_class) - 1, "==")
  start <- objective$start(unname(colSums(weight * targets)) / sum(weight))
  margins <- matrix(start, nrow(x), length(start), byrow = TRUE)
  trees <- list()
  for (round in seq_len(nrounds)) {
    response <- objective$response(margins)
    g <- weight * (response - targets)
    h <- weight * objective$hessian(response)
    for (output in seq_along(start)) {
      tree <- reference_tree(x, g[, output], h[, output], params)
      margins[, output] <- margins[, output] + walk_tree(tree, x)
      trees <- c(trees, list(tree))
    }
  }
  list(start = start, trees = trees, margins = margins)
}
