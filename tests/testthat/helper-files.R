# Model files, and changes to them.

# Made by tools/record/models.R.
recorded_versions <- function() readRDS(test_path("fixtures", "xgboost-models.rds"))

lasting_state <- function(model) {
  state <- as.list(model$state, sorted = TRUE)
  state$held_out[c("margins", "omitted")] <- NULL
  state[!startsWith(names(state), "compiled")]
}

# The JSON with the first match of each pattern replaced. The arguments are a pattern, its replacement, and so on.
edit_json <- function(bytes, ...) {
  edits <- matrix(c(...), 2)
  text <- rawToChar(bytes)
  for (i in seq_len(ncol(edits))) {
    if (!grepl(edits[1, i], text)) stop("Nothing matches ", edits[1, i])
    text <- sub(edits[1, i], edits[2, i], text)
  }
  charToRaw(text)
}

# The model as another program sees it: from XGBoost's fields alone.
through_plain_file <- function(model) {
  xgb.load.raw(edit_json(xgb.save.raw(model, "json"), '"histboost_checksum":"', '"histboost_checksum":"0'))
}

expect_close <- function(object, expected, label = NULL) {
  expect_length(object, length(expected))
  expect_lt(max(abs(c(object) - c(expected))), 1e-5 * max(abs(expected), 1e-2), label = label)
}

# Every kind of model that a file can hold: its parameters, and the `label` it needs. `numeric` leaves out the factors.
model_kinds <- list(
  factors = list(max_depth = 6),
  numbers = list(numeric = TRUE, grow_policy = "lossguide", max_leaves = 9),
  pruned = list(numeric = TRUE, tree_method = "exact", max_depth = 6, gamma = 15),
  approx = list(tree_method = "approx"),
  forest = list(label = "class", objective = "multi:softprob", num_class = 3, num_parallel_tree = 2, subsample = 0.6),
  dart = list(booster = "dart", rate_drop = 0.5, one_drop = TRUE),
  linear = list(numeric = TRUE, booster = "gblinear"),
  `linear classes` = list(
    numeric = TRUE, label = "class", booster = "gblinear", objective = "multi:softprob", num_class = 3
  ),
  targets = list(label = "reals"),
  `vector leaves` = list(numeric = TRUE, label = "reals", multi_strategy = "multi_output_tree"),
  `vector leaves of classes` = list(
    numeric = TRUE, label = "class", multi_strategy = "multi_output_tree", objective = "multi:softprob", num_class = 3
  ),
  custom = list(label = "flag", objective = function(margins, data) list(grad = margins - 1:2, hess = margins^0)),
  squaredlogerror = list(label = "size", objective = "reg:squaredlogerror"),
  share = list(label = "flag", objective = "reg:logistic", base_score = 0.3),
  pseudohubererror = list(objective = "reg:pseudohubererror", huber_slope = 2.5),
  absoluteerror = list(objective = "reg:absoluteerror"),
  quantile = list(objective = "reg:quantileerror", quantile_alpha = 0.3),
  quantiles = list(objective = "reg:quantileerror", quantile_alpha = c(0.1, 0.7)),
  gamma = list(label = "size", objective = "reg:gamma"),
  tweedie = list(label = "size", objective = "reg:tweedie", tweedie_variance_power = 1.2),
  poisson = list(label = "class", objective = "count:poisson"),
  logistic = list(label = "flag", objective = "binary:logistic", scale_pos_weight = 3),
  logitraw = list(label = "flag", objective = "binary:logitraw"),
  hinge = list(label = "flag", objective = "binary:hinge"),
  softmax = list(label = "class", objective = "multi:softmax", num_class = 3),
  pairwise = list(label = "class", objective = "rank:pairwise"),
  ndcg = list(label = "flag", objective = "rank:ndcg", lambdarank_unbiased = TRUE, lambdarank_num_pair_per_sample = 4),
  map = list(label = "flag", objective = "rank:map"),
  cox = list(label = "size", objective = "survival:cox"),
  aft = list(label = "size", objective = "survival:aft", aft_loss_distribution = "logistic")
)

# A kind's `params`, `new_x` to predict, and make(constructor) for its training matrix.
model_case <- function(name) {
  kind <- model_kinds[[name]]
  all_rows <- few_valued_frame(260)
  all_rows$smooth <- stats::rnorm(260)
  y <- target_for(all_rows[1:200, ])
  if (isTRUE(kind$numeric)) all_rows <- Filter(Negate(is.factor), all_rows)
  new_x <- all_rows[-(1:200), ]
  for (j in seq_along(new_x)) new_x[sample(60, 5), j] <- NA

  info <- list(label = switch(kind$label %||% "real",
    real = y, reals = cbind(y, all_rows$smooth[1:200]), flag = as.double(y > stats::median(y)), size = exp(y / 4),
    class = findInterval(y, stats::quantile(y, c(0.3, 0.7)))
  ))
  if (name == "aft") info <- list(label_lower_bound = info$label, label_upper_bound = 2 * info$label)
  if (name %in% c("pairwise", "ndcg", "map")) info$group <- rep(10, 20)
  params <- kind[!names(kind) %in% c("label", "numeric")]
  if (!identical(params$booster, "gblinear")) params$max_depth <- params$max_depth %||% 3
  list(
    params = c(params, nthread = 1), new_x = new_x,
    make = function(constructor) do.call(constructor, c(list(all_rows[1:200, ]), info))
  )
}

# The recorded tables have a factor with its levels reversed on purpose, which a model with no labels warns of.
predict_by_codes <- function(...) suppressWarnings(stats::predict(...), classes = "histboost_doubtful_codes")
