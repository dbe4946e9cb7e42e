# This file runs when the package is built, after checks.R, constraints.R and parameter-kinds.R and before params.R.

# The objectives, with their default metrics.
default_metrics <- c(
  "reg:squarederror" = "rmse", "reg:squaredlogerror" = "rmsle", "reg:pseudohubererror" = "mphe",
  "reg:logistic" = "rmse", "reg:gamma" = "gamma-deviance", "reg:tweedie" = "tweedie-nloglik",
  "count:poisson" = "poisson-nloglik", "binary:logistic" = "logloss", "binary:logitraw" = "logloss",
  "binary:hinge" = "error", "multi:softprob" = "mlogloss", "multi:softmax" = "mlogloss"
)

# Every parameter, declared once. Checking, xgb.params() and its help page all follow from this list.
parameters <- list(
  objective = choice_parameter(
    names(default_metrics),
    "The loss to minimise. `multi:softprob` predicts each class's probability, and `multi:softmax` the likeliest class."
  ),
  verbosity = number_parameter(1, "At 0, training gives no warnings.", from = 0, to = 3, whole = TRUE),
  nthread = number_parameter(0, "The number of threads; 0 or -1 for the default.", from = -1, to = 1024, whole = TRUE),
  seed = number_parameter(
    NULL, "The seed for sampling. By default it is drawn from R's generator, so `set.seed()` works.",
    from = -2^53, to = 2^53, whole = TRUE
  ),
  booster = choice_parameter("gbtree", "The kind of model."),
  eta = number_parameter(0.3, "The factor by which each tree is shrunk.", from = 0, aliases = "learning_rate"),
  gamma = number_parameter(0, "The least gain for a split.", from = 0, aliases = "min_split_loss"),
  max_depth = number_parameter(6, "The most splits from root to leaf; 0 for no limit.", from = 0, whole = TRUE),
  min_child_weight = number_parameter(1, "The least sum of hessians in a leaf.", from = 0),
  max_delta_step = number_parameter(
    NULL, "The largest size of a leaf, before `eta`. By default 0, for no limit, but 0.7 for `count:poisson`.", from = 0
  ),
  subsample = number_parameter(1, "The chance that a tree learns from each row.", above = 0, to = 1),
  sampling_method = choice_parameter("uniform", "How rows are sampled."),
  colsample_bytree = number_parameter(1, "The share of the columns that each tree may use.", above = 0, to = 1),
  colsample_bylevel = number_parameter(1, "The share of a tree's columns for each level.", above = 0, to = 1),
  colsample_bynode = number_parameter(1, "The share of a level's columns for each split.", above = 0, to = 1),
  lambda = number_parameter(1, "The L2 penalty on leaves.", from = 0, aliases = "reg_lambda"),
  alpha = number_parameter(0, "The L1 penalty on leaves.", from = 0, aliases = "reg_alpha"),
  tree_method = choice_parameter(
    c("auto", "hist", "approx"),
    "`auto` is `hist`, which bins once. `approx` bins again each round, with the rows weighted by their hessians."
  ),
  scale_pos_weight = number_parameter(
    1, "A further weight for rows whose label is 1, with squared error, logistic and gamma objectives.", from = 0
  ),
  grow_policy = choice_parameter(
    c("depthwise", "lossguide"), "Which leaf is split next: the one nearest the root, or the one with the most gain."
  ),
  max_leaves = number_parameter(0, "The most leaves in a tree; 0 for no limit.", from = 0, whole = TRUE),
  max_bin = number_parameter(
    NULL, "The most bins for a numeric column. By default a quantile matrix's own number, and otherwise 256.",
    from = 2, to = 65536, whole = TRUE
  ),
  num_parallel_tree = number_parameter(
    1, "The trees that each round grows and averages, as a random forest does.", from = 1, to = 65535, whole = TRUE
  ),
  monotone_constraints = parameter(
    NULL, "Columns with which predictions may only rise, or only fall.",
    "1, -1 or 0 for every column in order, or for some by name", check_directions
  ),
  interaction_constraints = parameter(
    NULL, "The sets of columns that may be split on together on one path through a tree.",
    "a list of vectors of names, or of numbers that count from 0", check_interactions
  ),
  base_score = parameter(
    NULL, "The prediction before any tree; for classes, the margin. By default it is estimated from the labels.",
    "one number, or one for each output", check_scores
  ),
  eval_metric = parameter(
    NULL, "What to report for `evals`. By default, the objective's own loss.",
    "any of `rmse`, `rmsle`, `mae`, `mape`, `mphe`, `logloss`, `error`, `error@@t` (at threshold t), `auc`, `aucpr`,
    `mlogloss`, `merror`, `poisson-nloglik`, `gamma-nloglik`, `gamma-deviance` and `tweedie-nloglik@@p` (at power p)",
    check_metrics
  ),
  device = parameter(
    "cpu", "Where to train and predict. The model is the same on both. With no GPU, the CPU is used with a warning.",
    "`\"cpu\"`, `\"cuda\"`, or `\"cuda:N\"` for the GPU with that number", check_device
  ),
  disable_default_eval_metric = flag_parameter(FALSE, "Whether to report nothing when `eval_metric` is not given."),
  max_cat_to_onehot = number_parameter(
    4, "A factor with fewer levels than this is split one against the rest; others into any two sets.",
    from = 1, whole = TRUE
  ),
  max_cat_threshold = number_parameter(
    64, "A split into two sets moves fewer levels than this to one side.", from = 1, whole = TRUE
  ),
  num_class = number_parameter(0, "The classes of a `multi:` objective.", from = 0, to = 65535, whole = TRUE),
  tweedie_variance_power = number_parameter(
    1.5, "For `reg:tweedie`, the power of the mean that the variance goes as. It must be below 2.", from = 1, to = 2
  ),
  huber_slope = number_parameter(1, "For `reg:pseudohubererror` and `mphe`, where the loss turns linear.", above = 0),
  validate_parameters = flag_parameter(TRUE, "Parameters are checked whatever this is.")
)

# XGBoost's other parameters, which are refused as such and not as misspellings.
unsupported_parameters <- c(
  "updater", "refresh_leaf", "process_type", "multi_strategy", "seed_per_iteration", "use_rmm", "max_cached_hist_node",
  "sample_type", "normalize_type", "rate_drop", "one_drop", "skip_drop", "feature_selector", "top_k", "quantile_alpha",
  "aft_loss_distribution", "aft_loss_distribution_scale", "lambdarank_pair_method",
  "lambdarank_num_pair_per_sample", "lambdarank_normalization", "lambdarank_score_normalization",
  "lambdarank_unbiased", "lambdarank_bias_norm", "ndcg_exp_gain"
)

# The parameter that each accepted name stands for.
parameter_names <- local({
  spellings <- Map(function(name, parameter) c(name, parameter$aliases), names(parameters), parameters)
  stats::setNames(rep(names(spellings), lengths(spellings)), unlist(spellings))
})
