// Every parameter, declared once. The objectives, metrics and boosters have tables of their own, which say what the
// parameters that name them may be.

#include "core/params/params.h"

namespace histboost {
namespace {

using Names = std::vector<std::string>;

// A ParamSpec that is filled in by a chain of calls.
struct Declare : ParamSpec {
  Declare& range(double least, double most = kInfinity) { return from = least, to = most, *this; }
  Declare& above(double least, double most = kInfinity) { return excludes_from = true, range(least, most); }
  Declare& whole(double least, double most = INT32_MAX) { return is_whole = true, range(least, most); }
  Declare& among(Names names) { return choices = std::move(names), *this; }
  Declare& also(const char* other_name) { return alias = other_name, *this; }
  Declare& but(const char* with, double value) { return exception = {with, value}, *this; }
  Declare& read_by(Names names) { return readers = std::move(names), *this; }
  Declare& each_round() { return changes = Changes::each_round, *this; }
  Declare& never_changes() { return changes = Changes::never, *this; }
  Declare& of_trees() { return read_by({"gbtree", "dart"}); }
  Declare& of_each_tree() { return of_trees().each_round(); }
  Declare& of_dart() { return read_by({"dart"}).each_round(); }
  Declare& of_ranking() { return read_by({"rank:ndcg", "rank:map", "rank:pairwise"}); }
};

Declare param(const char* name, const char* kind, ParamValue fallback, const char* help) {
  return {{name, kind, std::move(fallback), help}};
}
Declare number(const char* name, ParamValue fallback, const char* help) {
  return param(name, "number", std::move(fallback), help).range(0);
}
Declare share(const char* name, const char* help) { return number(name, 1, help).above(0, 1).of_each_tree(); }
Declare flag(const char* name, bool fallback, const char* help) { return param(name, "flag", fallback, help); }
// The first choice is the default.
Declare choice(const char* name, const Names& choices, const char* help) {
  return param(name, "choice", choices[0], help).among(choices);
}

constexpr const char* kIgnored = "It tunes XGBoost's internals, and has no effect here.";

// clang-format off
std::vector<ParamSpec> declare_params() {
  return {
    param("objective", "choice", "reg:squarederror",
      "The loss to minimise. `multi:softprob` predicts each class's probability, and `multi:softmax` the likeliest "
      "class. The `rank:` objectives order the rows of each `group`, which has one `weight`. `survival:cox` takes "
      "times, negated where they are censored, and predicts ratios of hazards. `survival:aft` takes "
      "`label_lower_bound` and `label_upper_bound` in place of a `label`, and predicts times. `reg:rmsle`, which "
      "XGBoost lacks, is the loss of `reg:squaredlogerror` with a log link, and so suits large labels such as prices. "
      "XGBoost also lacks the next two kinds, and refuses their files. The `dist:` objectives predict a distribution, "
      "with trees for its mean and for its spread. `ordinal:logistic` predicts the probabilities of ordered classes, "
      "from one score and the cut points between them."),
    number("verbosity", 1, "At 0, training gives no warnings.").whole(0, 3),
    number("nthread", 0, "The number of threads; 0 or -1 for the default.").whole(-1, 1024),
    number("seed", {}, "The seed for sampling. By default it is drawn from R's generator, so `set.seed()` works.")
      .whole(-0x1p53, 0x1p53).each_round(),
    param("booster", "choice", "gbtree", "The kind of model: trees, trees with dropout, or a linear model."),
    number("eta", 0.3, "The factor by which each step is shrunk.")
      .but("gblinear", 0.5).also("learning_rate").each_round(),
    number("gamma", 0, "The least gain for a split.").also("min_split_loss").of_each_tree(),
    number("max_depth", 6, "The most splits from root to leaf; 0 for no limit.").whole(0).of_each_tree(),
    number("min_child_weight", 1, "The least sum of hessians in a leaf.").of_each_tree(),
    number("max_delta_step", 0, "The largest size of a leaf, before `eta`; 0 for no limit.")
      .but("count:poisson", 0.7).each_round(),
    share("subsample", "The chance that a tree learns from each row."),
    choice("sampling_method", {"uniform", "gradient_based"},
      "How rows are sampled: with equal chances, or with chances that grow with their gradients, and reweighted.")
      .of_each_tree(),
    share("colsample_bytree", "The share of the columns that each tree may use."),
    share("colsample_bylevel", "The share of a tree's columns for each level."),
    share("colsample_bynode", "The share of a level's columns for each split."),
    number("lambda", 1, "The L2 penalty on leaves or coefficients.").but("gblinear", 0).also("reg_lambda").each_round(),
    number("alpha", 0, "The L1 penalty on leaves or coefficients.").also("reg_alpha").each_round(),
    choice("tree_method", {"auto", "hist", "approx", "exact"},
      "`auto` is `hist`, which bins once. `approx` bins again each round, with the rows weighted by their hessians. "
      "`exact` tries every threshold; it runs on the CPU and in memory, and takes no unordered factors.").of_trees(),
    number("scale_pos_weight", 1,
      "A further weight for rows whose label is 1, with squared error, logistic and gamma objectives."),
    param("updater", "updaters", {},
      "For trees, the steps of a round: one of the `grow_` methods, which stand for a `tree_method`, and then any of "
      "`refresh` and `prune`. With `process_type = \"update\"`, only those two. `sync` has nothing to do. For "
      "`gblinear`, the kind of descent: `shotgun`, the default, or `coord_descent`.")
      .among({"grow_quantile_histmaker", "grow_gpu_hist", "grow_histmaker", "grow_gpu_approx", "grow_colmaker",
              "refresh", "prune", "sync", "shotgun", "coord_descent"}),
    flag("refresh_leaf", true, "Whether `refresh` sets the leaves' values, as well as the gains and covers.")
      .of_each_tree(),
    choice("grow_policy", {"depthwise", "lossguide"},
      "Which leaf is split next: the one nearest the root, or the one with the most gain.").of_each_tree(),
    number("max_leaves", 0, "The most leaves in a tree; 0 for no limit.").whole(0).of_each_tree(),
    number("max_bin", {},
      "The most bins for a numeric column. By default a quantile matrix's own number, and otherwise 256.")
      .whole(2, 65536).of_trees(),
    number("num_parallel_tree", 1, "The trees that each round grows and averages, as a random forest does.")
      .whole(1, 65535).of_trees().never_changes(),
    param("monotone_constraints", "directions", {}, "Columns with which predictions may only rise, or only fall.")
      .whole(-1, 1).of_each_tree(),
    param("interaction_constraints", "interactions", {},
      "The sets of columns that may be split on together on one path through a tree.").of_each_tree(),
    choice("multi_strategy", {"one_output_per_tree", "multi_output_tree"},
      "Whether each class or target has its own trees, or they share trees with a value for each in every leaf.")
      .of_trees().never_changes(),
    param("base_score", "scores", {},
      "The prediction before any tree; for classes, the margin. By default it is estimated from the labels.")
      .never_changes(),
    param("eval_metric", "metrics", {},
      "What to report for `evals`. By default, the objective's own loss. A group with no relevant row has an `ndcg` "
      "and `map` of 1, or of 0 if the name ends in `-`. The AUCs of a matrix with groups are averaged over them."),
    flag("seed_per_iteration", false, "Draws depend on the seed and the round alone whatever this is.").each_round(),
    param("device", "device", "cpu",
      "Where to train and predict. The model is the same on both. With no GPU, the CPU is used with a warning."),
    flag("disable_default_eval_metric", false, "Whether to report nothing when `eval_metric` is not given."),
    flag("use_rmm", false, kIgnored).each_round(),
    number("max_cached_hist_node", 65536, kIgnored).whole(1).each_round(),
    number("max_cat_to_onehot", 4,
      "A factor with fewer levels than this is split one against the rest; others into any two sets.")
      .whole(1).of_each_tree(),
    number("max_cat_threshold", 64, "A split into two sets moves fewer levels than this to one side.")
      .whole(1).of_each_tree(),
    choice("sample_type", {"uniform", "weighted"},
      "For `dart`, whether trees are dropped with equal chances or by their weights.").of_dart(),
    choice("normalize_type", {"tree", "forest"},
      "For `dart`, whether a new tree weighs as much as each dropped tree, or as all of them.").of_dart(),
    number("rate_drop", 0, "For `dart`, the chance that a round drops each earlier tree.").range(0, 1).of_dart(),
    flag("one_drop", false, "For `dart`, whether a round drops at least one tree.").of_dart(),
    number("skip_drop", 0, "For `dart`, the chance that a round drops nothing.").range(0, 1).of_dart(),
    choice("feature_selector", {"cyclic", "shuffle", "random", "greedy", "thrifty"},
      "For `gblinear`, the order of the coefficients' steps: as they come, shuffled, drawn with replacement, always "
      "the largest step next, or sorted once a round by their sizes.").read_by({"gblinear"}).each_round(),
    number("top_k", 0, "For `greedy` and `thrifty`, the coefficients to change in a round; 0 for all.")
      .whole(0).read_by({"gblinear"}).each_round(),
    number("num_class", 0, "The classes of a `multi:` or `ordinal:` objective.").whole(0, 65535).never_changes(),
    number("tweedie_variance_power", 1.5,
      "For `reg:tweedie`, the power of the mean that the variance goes as. It must be below 2.")
      .range(1, 2).read_by({"reg:tweedie"}),
    number("huber_slope", 1, "For `reg:pseudohubererror` and `mphe`, where the loss turns linear.")
      .above(0).read_by({"reg:pseudohubererror", "mphe"}),
    param("quantile_alpha", "levels", {}, "For `reg:quantileerror`, the quantiles to predict.")
      .range(0, 1).read_by({"reg:quantileerror", "quantile"}).never_changes(),
    number("min_spread_gain", 12,
      "For the `dist:` objectives, the least gain for a split in a tree of the spread, in place of `gamma`. The gain is "
      "about twice that in the log-likelihood. Noise seldom reaches the default, so a spread that does not vary stays "
      "nearly constant.").read_by({"dist:normal", "dist:gamma", "dist:negbin"}).each_round(),
    number("negbin_size", {}, "For `dist:negbin`, a size that is known, and so is not to be learnt.")
      .above(0).read_by({"dist:negbin"}).never_changes(),
    choice("aft_loss_distribution", {"normal", "logistic", "extreme"},
      "For `survival:aft`, the distribution of the noise in log time.").read_by({"survival:aft", "aft-nloglik"}),
    number("aft_loss_distribution_scale", 1, "For `survival:aft`, the scale of that noise.")
      .above(0).read_by({"survival:aft", "aft-nloglik"}),
    flag("aft_standardize", false,
      "For `survival:aft`, whether gradients are clipped, and `lambda` and `min_child_weight` are measured, in units "
      "of that scale. Without it, a scale far from 1 is fitted poorly. XGBoost lacks this.").read_by({"survival:aft"}),
    choice("lambdarank_pair_method", {"topk", "mean"},
      "For ranking, whether the top rows are paired with all others, or each row with some at random.").of_ranking(),
    number("lambdarank_num_pair_per_sample", {},
      "For ranking, the number of top rows, by default 32, or of pairs a row, by default 1.").whole(1).of_ranking(),
    flag("lambdarank_normalization", true, "For ranking, whether each query's gradients are normalised.").of_ranking(),
    flag("lambdarank_score_normalization", true,
      "For ranking, whether a pair counts for less the further apart its scores are.").of_ranking(),
    flag("lambdarank_unbiased", false, "For ranking, whether to correct clicks for the bias of position.").of_ranking(),
    number("lambdarank_bias_norm", 1, "For `lambdarank_unbiased`, the strength of the penalty.").of_ranking(),
    flag("ndcg_exp_gain", true, "Whether NDCG's gain is `2^label - 1`, or else the label."),
    param("expectile_alpha", "levels", {},
      "For `reg:expectileerror`, the expectiles to predict, which never cross: up to 128, in rising order.")
      .range(0, 1).read_by({"reg:expectileerror", "expectile"}).never_changes(),
    choice("process_type", {"default", "update"},
      "Whether rounds grow new trees, or put those of `xgb_model` through the `updater`.").of_trees(),
    flag("validate_parameters", true, "Parameters are checked whatever this is.").each_round(),
    flag("target_statistics", false,
      "Whether factors with `max_cat_to_onehot` levels or more are split by each level's mean residual and count, and "
      "not into any two sets, which overfits when levels are many. In any factor, a level with one row then counts "
      "as missing, and the model keeps no trace of it. XGBoost lacks this, but reads the model's file.")
      .of_trees().never_changes(),
    flag("balance_totals", false,
      "For gamma, Tweedie and Poisson trees, whether each is shifted so that the predictions for the training rows add "
      "up to their labels. Otherwise those for skewed costs fall short. XGBoost lacks this, but reads the model's file.")
      .of_each_tree(),
    number("max_thresholds", 0,
      "The most thresholds of a numeric column that a node tries, evenly spaced from a random start; 0 for all. Fewer "
      "give a smoother model, and 1 gives extremely randomised trees. XGBoost lacks this.").whole(0, 65535)
      .of_each_tree(),
  };
}
// clang-format on

}  // namespace

const std::vector<ParamSpec>& param_specs() {
  static const std::vector<ParamSpec> specs = declare_params();
  return specs;
}

}  // namespace histboost
