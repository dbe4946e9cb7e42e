# This file runs when the package is built, after checks.R, constraints.R, limits.R, objectives.R and parameter-kinds.R
# and before params.R.

# Every parameter, declared once. Checking, xgb.params() and its help page all follow from this list.
parameters <- list(
  objective = choice_parameter(
    names(default_metrics),
    "The loss to minimise. `multi:softprob` predicts each class's probability, and `multi:softmax` the likeliest class.
    The `rank:` objectives order the rows of each `group`, which has one `weight`. `survival:cox` takes times, negated
    where they are censored, and predicts ratios of hazards. `survival:aft` takes `label_lower_bound` and
    `label_upper_bound` in place of a `label`, and predicts times."
  ),
  verbosity = number_parameter(1, "At 0, training gives no warnings.", from = 0, to = 3, whole = TRUE),
  nthread = number_parameter(0, "The number of threads; 0 or -1 for the default.", from = -1, to = 1024, whole = TRUE),
  seed = number_parameter(
    NULL, "The seed for sampling. By default it is drawn from R's generator, so `set.seed()` works.",
    from = -2^53, to = 2^53, whole = TRUE
  ),
  booster = choice_parameter(
    c("gbtree", "dart", "gblinear"), "The kind of model: trees, trees with dropout, or a linear model."
  ),
  eta = number_parameter(
    NULL, "The factor by which each step is shrunk. By default 0.3, but 0.5 for `gblinear`.",
    from = 0, aliases = "learning_rate"
  ),
  gamma = number_parameter(0, "The least gain for a split.", from = 0, aliases = "min_split_loss"),
  max_depth = number_parameter(6, "The most splits from root to leaf; 0 for no limit.", from = 0, whole = TRUE),
  min_child_weight = number_parameter(1, "The least sum of hessians in a leaf.", from = 0),
  max_delta_step = number_parameter(
    NULL, "The largest size of a leaf, before `eta`. By default 0, for no limit, but 0.7 for `count:poisson`.", from = 0
  ),
  subsample = number_parameter(1, "The chance that a tree learns from each row.", above = 0, to = 1),
  sampling_method = choice_parameter(
    c("uniform", "gradient_based"),
    "How rows are sampled: with equal chances, or with chances that grow with their gradients, and reweighted."
  ),
  colsample_bytree = number_parameter(1, "The share of the columns that each tree may use.", above = 0, to = 1),
  colsample_bylevel = number_parameter(1, "The share of a tree's columns for each level.", above = 0, to = 1),
  colsample_bynode = number_parameter(1, "The share of a level's columns for each split.", above = 0, to = 1),
  lambda = number_parameter(
    NULL, "The L2 penalty on leaves, by default 1, or on a linear model's coefficients, by default 0.",
    from = 0, aliases = "reg_lambda"
  ),
  alpha = number_parameter(0, "The L1 penalty on leaves or coefficients.", from = 0, aliases = "reg_alpha"),
  tree_method = choice_parameter(
    c("auto", "hist", "approx", "exact"),
    "`auto` is `hist`, which bins once. `approx` bins again each round, with the rows weighted by their hessians.
    `exact` tries every threshold; it runs on the CPU and in memory, and takes no unordered factors."
  ),
  scale_pos_weight = number_parameter(
    1, "A further weight for rows whose label is 1, with squared error, logistic and gamma objectives.", from = 0
  ),
  updater = parameter(
    NULL, "For trees, the steps of a round: one of the `grow_` methods, which stand for a `tree_method`, and then any of
    `refresh` and `prune`. With `process_type = \"update\"`, only those two. For `gblinear`, the kind of descent.",
    "names with commas between them, from `grow_quantile_histmaker`, `grow_gpu_hist`, `grow_histmaker`,
    `grow_gpu_approx`, `grow_colmaker`, `refresh`, `prune` and `sync`, which has nothing to do; or `shotgun` (the
    default) or `coord_descent`", check_updaters
  ),
  refresh_leaf = flag_parameter(TRUE, "Whether `refresh` sets the leaves' values, as well as the gains and covers."),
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
  multi_strategy = choice_parameter(
    c("one_output_per_tree", "multi_output_tree"),
    "Whether each class or target has its own trees, or they share trees with a value for each in every leaf."
  ),
  base_score = parameter(
    NULL, "The prediction before any tree; for classes, the margin. By default it is estimated from the labels.",
    "one number, or one for each output", check_scores
  ),
  eval_metric = parameter(
    NULL, "What to report for `evals`. By default, the objective's own loss.",
    "any of `rmse`, `rmsle`, `mae`, `mape`, `mphe`, `logloss`, `error`, `error@@t` (at threshold t), `auc`, `aucpr`,
    `mlogloss`, `merror`, `poisson-nloglik`, `gamma-nloglik`, `gamma-deviance`, `tweedie-nloglik@@p` (at power p),
    `quantile`, `expectile`, `cox-nloglik`, `aft-nloglik`, `interval-regression-accuracy`, `ams@@t` (of the top share t
    of the rows, or at 0 the best share), and `ndcg@@n`, `map@@n` and `pre@@n` (of each group's top n rows, or without
    `@@n` its top 32). A group with no relevant row has an `ndcg` and `map` of 1, or of 0 if the name ends in `-`. The
    AUCs of a matrix with groups are averaged over them",
    check_metrics
  ),
  seed_per_iteration = flag_parameter(FALSE, "Draws depend on the seed and the round alone whatever this is."),
  device = parameter(
    "cpu", "Where to train and predict. The model is the same on both. With no GPU, the CPU is used with a warning.",
    "`\"cpu\"`, `\"cuda\"`, or `\"cuda:N\"` for the GPU with that number", check_device
  ),
  disable_default_eval_metric = flag_parameter(FALSE, "Whether to report nothing when `eval_metric` is not given."),
  use_rmm = flag_parameter(FALSE, "It tunes XGBoost's internals, and has no effect here."),
  max_cached_hist_node = number_parameter(
    65536, "It tunes XGBoost's internals, and has no effect here.", from = 1, whole = TRUE
  ),
  max_cat_to_onehot = number_parameter(
    4, "A factor with fewer levels than this is split one against the rest; others into any two sets.",
    from = 1, whole = TRUE
  ),
  max_cat_threshold = number_parameter(
    64, "A split into two sets moves fewer levels than this to one side.", from = 1, whole = TRUE
  ),
  sample_type = choice_parameter(
    c("uniform", "weighted"), "For `dart`, whether trees are dropped with equal chances or by their weights."
  ),
  normalize_type = choice_parameter(
    c("tree", "forest"), "For `dart`, whether a new tree weighs as much as each dropped tree, or as all of them."
  ),
  rate_drop = number_parameter(0, "For `dart`, the chance that a round drops each earlier tree.", from = 0, to = 1),
  one_drop = flag_parameter(FALSE, "For `dart`, whether a round drops at least one tree."),
  skip_drop = number_parameter(0, "For `dart`, the chance that a round drops nothing.", from = 0, to = 1),
  feature_selector = choice_parameter(
    c("cyclic", "shuffle", "random", "greedy", "thrifty"),
    "For `gblinear`, the order of the coefficients' steps: as they come, shuffled, drawn with replacement, always the
    largest step next, or sorted once a round by their sizes."
  ),
  top_k = number_parameter(
    0, "For `greedy` and `thrifty`, the coefficients to change in a round; 0 for all.", from = 0, whole = TRUE
  ),
  num_class = number_parameter(0, "The classes of a `multi:` objective.", from = 0, to = most_outputs, whole = TRUE),
  tweedie_variance_power = number_parameter(
    1.5, "For `reg:tweedie`, the power of the mean that the variance goes as. It must be below 2.", from = 1, to = 2
  ),
  huber_slope = number_parameter(1, "For `reg:pseudohubererror` and `mphe`, where the loss turns linear.", above = 0),
  quantile_alpha = parameter(
    NULL, "For `reg:quantileerror`, the quantiles to predict.", "one or more numbers from 0 to 1", check_levels
  ),
  aft_loss_distribution = choice_parameter(
    c("normal", "logistic", "extreme"), "For `survival:aft`, the distribution of the noise in log time."
  ),
  aft_loss_distribution_scale = number_parameter(1, "For `survival:aft`, the scale of that noise.", above = 0),
  lambdarank_pair_method = choice_parameter(
    c("topk", "mean"), "For ranking, whether the top rows are paired with all others, or each row with some at random."
  ),
  lambdarank_num_pair_per_sample = number_parameter(
    NULL, "For ranking, the number of top rows, by default 32, or of pairs a row, by default 1.", from = 1, whole = TRUE
  ),
  lambdarank_normalization = flag_parameter(TRUE, "For ranking, whether each query's gradients are normalised."),
  lambdarank_score_normalization = flag_parameter(
    TRUE, "For ranking, whether a pair counts for less the further apart its scores are."
  ),
  lambdarank_unbiased = flag_parameter(FALSE, "For ranking, whether to correct clicks for the bias of position."),
  lambdarank_bias_norm = number_parameter(1, "For `lambdarank_unbiased`, the strength of the penalty.", from = 0),
  ndcg_exp_gain = flag_parameter(TRUE, "Whether NDCG's gain is `2^label - 1`, or else the label."),
  expectile_alpha = parameter(
    NULL, "For `reg:expectileerror`, the expectiles to predict, which never cross.",
    "up to 128 rising numbers from 0 to 1", check_levels
  ),
  process_type = choice_parameter(
    c("default", "update"), "Whether rounds grow new trees, or put those of `xgb_model` through the `updater`."
  ),
  validate_parameters = flag_parameter(TRUE, "Parameters are checked whatever this is.")
)

# The parameter that each accepted name stands for.
parameter_names <- local({
  spellings <- Map(function(name, parameter) c(name, parameter$aliases), names(parameters), parameters)
  stats::setNames(rep(names(spellings), lengths(spellings)), unlist(spellings))
})
