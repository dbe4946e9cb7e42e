# The cases of the sweep: a table, its labels and parameters, all drawn from one seed. See helper-sweep.R.

one_of <- function(choices) choices[[sample.int(length(choices), 1)]]

sometimes <- function(chance, value) if (runif(1) < chance) value

# Sizes cluster around those of vector lanes, tiles, packed counters and pages.
draw_sweep_case <- function(seed, most_cells) {
  withr::local_seed(seed)
  shapes <- expand.grid(
    rows = c(1, 2, 5, 31, 64, 65, 257, 1000, 2500, 4096, 4097, 9000, 33000, 65536, 65537, 80000, 140000),
    width = c(1, 2, 3, 5, 8, 13, 31, 32, 33, 70, 300)
  )
  shapes <- shapes[shapes$rows * shapes$width <= most_cells, ]
  rows <- one_of(unique(shapes$rows))
  objective <- one_of(c(rep(c("reg:squarederror", "binary:logistic"), 5), parameters$objective$choices))
  method <- one_of(c(rep("hist", 12), "approx", "approx", "exact", "gblinear"))
  if (method == "gblinear" && is_ordinal(objective)) method <- "hist"
  table <- draw_sweep_table(rows, one_of(shapes$width[shapes$rows == rows]), method)
  info <- draw_sweep_info(table$x, objective)
  params <- c(
    draw_objective_params(objective), list(seed = seed),
    if (method == "gblinear") draw_linear_params() else draw_tree_params(method, table$types)
  )
  if (has_later_outputs(objective)) params$multi_strategy <- NULL
  c(table, list(info = info, params = Filter(Negate(is.null), params), method = method, nrounds = sample.int(4, 1)))
}

sweep_columns <- list(
  smooth = function(n) rnorm(n),
  skewed = function(n) rexp(n)^4,
  counts = function(n) rpois(n, one_of(c(0.5, 3, 100))),
  flag = function(n) as.double(runif(n) < 0.3),
  constant = function(n) rep(one_of(c(0, 1, NA)), n),
  sorted = function(n) seq_len(n) - n %/% 2,
  seconds = function(n) 1.7e9 + sample.int(5000, n, replace = TRUE),
  extreme = function(n) sample(c(-Inf, -1e300, -1, -1e-310, 0, 1e-310, 1e-40, 1e40, Inf), n, replace = TRUE),
  codes = function(n) sample.int(one_of(c(2, 3, 5, 12, 70, 255, 256, 700)), n, replace = TRUE) - 1
)

# A matrix with `types`, or a data frame whose codes are factors.
draw_sweep_table <- function(rows, width, method) {
  unfit <- switch(method, gblinear = c("codes", "extreme", "seconds"), exact = "codes")
  kinds <- setdiff(names(sweep_columns), unfit)
  kinds <- sample(sample(kinds, one_of(c(1, 3, length(kinds)))), width, replace = TRUE)
  zeros <- one_of(list(0, 0, c(0, 0.5, 0.97), 0.9, 0.99))
  gaps <- one_of(list(0, c(0, 0.01, 0.4), 0.1, 0.9))
  columns <- lapply(sweep_columns[kinds], function(draw) {
    replace(replace(draw(rows), runif(rows) < one_of(zeros), 0), runif(rows) < one_of(gaps), NA)
  })
  names(columns) <- paste0(kinds, seq_len(width))
  is_coded <- kinds == "codes"
  table <- list(types = ifelse(is_coded, "c", "q"), missing = one_of(c(NA, NA, NA, 0, 1)))
  if (runif(1) < 0.7) return(c(table, list(x = do.call(cbind, columns))))
  columns[is_coded] <- lapply(columns[is_coded], function(codes) text_to_factor(as.character(codes)))
  c(table, list(x = list2DF(columns)))
}

draw_sweep_info <- function(x, objective) {
  rows <- nrow(x)
  effect <- function(j) sin(rank(as.double(x[, j]), ties.method = "min") / rows * runif(1, 2, 9))
  y <- Reduce(`+`, lapply(sample.int(ncol(x), min(ncol(x), 6)), effect)) + rnorm(rows, sd = one_of(c(0, 0.3, 2)))
  weight <- sometimes(0.4, c(1, sample(one_of(list(0:3, 1:99 / 7, c(1, 1, 1, 1e9))), rows - 1, replace = TRUE)))
  if (startsWith(objective, "rank:")) weight <- NULL
  c(draw_sweep_labels(y, objective), list(weight = weight), structure_for(objective, y))
}

draw_sweep_labels <- function(y, objective) {
  label <- if (grepl("^(binary:|rank:|reg:logistic)", objective)) {
    as.double(y > stats::quantile(y, one_of(c(0.5, 0.95))))
  } else if (grepl("^(multi|ordinal):", objective)) {
    findInterval(y, stats::quantile(y, 1:2 / 3))
  } else if (objective == "survival:cox") {
    exp(y / 4) * rep_len(c(1, 1, -1), length(y))
  } else if (link_of(objective) == "log" || objective == "reg:squaredlogerror") {
    exp(y / 4)
  } else if (objective == "reg:squarederror") {
    one_of(list(y, y, 1e-4 * y, 1e9 + y, replace(y, 1, 1e7), cbind(y, abs(y))))
  } else {
    y
  }
  list(label = label)
}

draw_objective_params <- function(objective) {
  levels <- one_of(list(0.5, c(0.2, 0.9)))
  c(list(objective = objective), switch(objective,
    "multi:softprob" = , "multi:softmax" = , "ordinal:logistic" = list(num_class = 3),
    "reg:quantileerror" = list(quantile_alpha = levels),
    "reg:expectileerror" = list(expectile_alpha = levels),
    "binary:logistic" = list(scale_pos_weight = sometimes(0.3, 4), eval_metric = c("logloss", "error")),
    "rank:ndcg" = , "rank:pairwise" = list(lambdarank_pair_method = one_of(c("topk", "mean"))),
    "survival:aft" = list(aft_loss_distribution = one_of(c("normal", "logistic", "extreme")))
  ))
}

draw_linear_params <- function() {
  selector <- one_of(c("cyclic", "shuffle", "random", "greedy", "thrifty"))
  list(booster = "gblinear", feature_selector = selector, eta = 0.1, lambda = one_of(c(0.1, 1)), alpha = runif(1) / 9)
}

draw_tree_params <- function(method, types) {
  share <- function() sometimes(0.25, one_of(c(0.1, 0.5, 0.9)))
  is_vector <- method != "exact" && runif(1) < 0.15
  some_columns <- function(...) sample.int(length(types), min(length(types), 4)) - 1
  params <- list(
    tree_method = method, max_bin = one_of(c(2, 3, 16, 63, 64, 255, 256, 256, 256, 257, 1000, 65536)),
    max_depth = one_of(c(1, 2, 4, 6, 6, 8, 11)), max_leaves = sometimes(0.2, one_of(c(2, 7, 40))),
    eta = one_of(c(0.1, 0.3, 1)), lambda = one_of(c(0.01, 1, 1, 50)), alpha = sometimes(0.2, 0.5),
    gamma = sometimes(0.2, 0.5), min_child_weight = one_of(c(0, 0.1, 1, 1, 20)), max_delta_step = sometimes(0.2, 0.5),
    subsample = share(), sampling_method = sometimes(0.2, "gradient_based"), colsample_bytree = share(),
    colsample_bylevel = share(), colsample_bynode = share(), num_parallel_tree = sometimes(0.1, 2),
    max_cat_to_onehot = one_of(c(1, 4, 20)), max_cat_threshold = one_of(c(2, 64, 1000)),
    multi_strategy = if (is_vector) "multi_output_tree",
    monotone_constraints = if (!is_vector) sometimes(0.25, sample(-1:1, length(types), TRUE) * (types != "c")),
    interaction_constraints = sometimes(0.15, lapply(1:3, some_columns))
  )
  by_loss <- list(grow_policy = "lossguide", max_leaves = one_of(c(3, 31, 300)), max_depth = one_of(c(0, 0, 5)))
  dart <- list(booster = "dart", rate_drop = 0.4, one_drop = TRUE, normalize_type = one_of(c("tree", "forest")))
  utils::modifyList(params, c(list(), sometimes(0.25, by_loss), sometimes(0.1, dart)))
}
