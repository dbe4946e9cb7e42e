#include "core/metric/metric.h"

#include "core/base/text.h"
#include "core/metric/ams.h"
#include "core/metric/auc.h"
#include "core/metric/concordance.h"
#include "core/metric/distribution.h"
#include "core/metric/pointwise.h"
#include "core/metric/pooled.h"
#include "core/metric/survival.h"

namespace histboost {

// What a metric is made from.
struct MetricRequest {
  const std::string& name;  // in full, as "ndcg@5-"
  const Params& params;
  size_t outputs;
  const RowInfo& info;

  // The number after the @.
  double argument(std::optional<double> fallback = std::nullopt) const {
    const size_t at = name.find('@');
    const size_t end = name.size() - (name.back() == '-');
    const auto number = at == std::string::npos ? fallback : parse_number(name.substr(at + 1, end - at - 1));
    require(number.has_value(), "a number after the @");
    return number.value_or(0);
  }
  void require(bool condition, const std::string& what) const {
    if (!condition) fail("`eval_metric` ", name, " needs ", what, ".");
  }
  // Without groups, all the rows are one query.
  Metric by_query(const Score& score) const { return info.has_groups ? score : pooled(score, outputs); }
};

namespace {

using Request = const MetricRequest&;

Cutoff cutoff(Request r) {
  const double depth = r.argument(kDefaultDepth);
  r.require(depth >= 1 && depth == std::floor(depth), "a whole number of ranks");
  return {static_cast<size_t>(smaller(depth, 0x1p32)), r.name.back() == '-' ? 0.0 : 1.0};
}

template <class Loss>
Metric at_levels(Request r) {
  const std::vector<double>& alphas = r.params[r.name + "_alpha"].numbers;
  r.require(!alphas.empty(), "`" + r.name + "_alpha`");
  r.require(alphas.size() * r.info.targets == r.outputs,
            "an output for each `" + r.name + "_alpha`, but the model has " + std::to_string(r.outputs));
  return mean_over_levels<Loss>(alphas);
}

Metric area(Request r, const Score& of_all, const Score& of_queries) {
  return r.outputs == 1 && r.info.has_groups ? of_queries : pooled(of_all, r.outputs);
}

Metric roc_area(Request r) {
  Metric metric = area(r, auc::roc, auc::roc_by_query);
  metric.is_roc_area = !r.info.has_groups;
  return metric;
}

Metric log_loss(Request r) {
  const bool are_binary =
      std::all_of(r.info.labels.begin(), r.info.labels.end(), [](double y) { return y * (1 - y) == 0; });
  return are_binary ? mean_of(losses::Surprise()) : mean_of(losses::Logistic());
}

template <class Loss>
Metric tweedie(Request r) {
  r.require(r.argument() >= 1 && r.argument() < 2, "a power of at least 1 and below 2");
  return mean_of(Loss{r.argument()});
}

Metric ams(Request r) {
  r.require(r.argument() >= 0 && r.argument() <= 1, "a share of the rows, from 0 to 1");
  return pooled(median_significance(r.argument()), 1);
}

Metric likelihood(Request r) {
  const Score score = std::visit([](const auto& loss) { return likelihood_of(loss); }, make_objective(r.params));
  r.require(static_cast<bool>(score), "one of the `dist:` objectives");
  return score;
}

std::vector<MetricSpec> declare_metrics() {
  using S = MetricSpec;
  const std::string top = "of each group's top `x` rows, by default 32";
  return {
      {"rmse", S::kEachLabel, false, [](Request) { return root_mean_of(losses::Squared()); }},
      {"rmsle", S::kEachLabel, false, [](Request) { return root_mean_of(losses::SquaredLog()); }},
      {"mae", S::kEachLabel, false, [](Request) { return mean_of(losses::Absolute()); }},
      {"mape", S::kEachLabel, false, [](Request) { return mean_of(losses::Relative()); }},
      {"mphe", S::kEachLabel, false,
       [](Request r) { return mean_of(losses::PseudoHuber{r.params.number("huber_slope")}); }},
      {"logloss", S::kEachLabel | S::kShares, false, log_loss},
      {"error", S::kEachLabel | S::kShares, false,
       [](Request r) { return mean_of(losses::Misclassified{r.argument(0.5)}); },
       "at the threshold `x`, by default 0.5"},
      {"auc", S::kEachLabel | S::kShares | S::kClasses, true, roc_area},
      {"aucpr", S::kEachLabel | S::kShares | S::kClasses, true,
       [](Request r) { return area(r, auc::pr, auc::pr_by_query); }},
      {"mlogloss", S::kClasses, false, [](Request r) { return mlogloss(r.outputs); }},
      {"merror", S::kClasses, false, [](Request r) { return Metric(merror(r.outputs)); }},
      {"rps", S::kClasses, false, [](Request r) { return Metric(ranked_probability(r.outputs)); }},
      {"dist-nloglik", S::kLevels, false, likelihood},
      {"poisson-nloglik", S::kEachLabel, false, [](Request) { return mean_of(losses::Poisson()); }},
      {"gamma-nloglik", S::kEachLabel, false, [](Request) { return mean_of(losses::Gamma()); }},
      {"gamma-deviance", S::kEachLabel, false, [](Request) { return mean_of(losses::GammaDeviance()); }},
      {"tweedie-nloglik", S::kEachLabel, false, tweedie<losses::Tweedie>, "at the power `x`"},
      {"poisson-deviance", S::kEachLabel, false, [](Request) { return mean_of(losses::TweedieDeviance{1}); }},
      {"tweedie-deviance", S::kEachLabel, false, tweedie<losses::TweedieDeviance>, "at the power `x`"},
      {"quantile", S::kLevels, false, [](Request r) { return at_levels<losses::Pinball>(r); }},
      {"expectile", S::kLevels, false, [](Request r) { return at_levels<losses::Expectile>(r); }},
      {"cox-nloglik", S::kOneLabel, false, [](Request) { return Metric(pooled(cox_nloglik(), 1)); }},
      {"aft-nloglik", S::kBounds, false, [](Request r) { return Metric(aft_nloglik(Aft(r.params))); }},
      {"interval-regression-accuracy", S::kBounds, true, [](Request) { return Metric(interval_accuracy); }},
      {"concordance", S::kOneLabel | S::kBounds, true, [](Request) { return Metric(concordance::score); }},
      {"ams", S::kOneLabel, true, ams, "of the top share `x` of the rows, or at 0 the best share"},
      {"ndcg", S::kOneLabel, true,
       [](Request r) { return r.by_query(ndcg(cutoff(r), r.params.flag("ndcg_exp_gain"))); }, top},
      {"map", S::kOneLabel, true, [](Request r) { return r.by_query(mean_average_precision(cutoff(r))); }, top},
      {"pre", S::kOneLabel, true, [](Request r) { return r.by_query(precision(cutoff(r).depth)); }, top},
  };
}

// Null if there is none. Only a metric that takes an argument may have a suffix: "@5", "-" or both.
const MetricSpec* find_metric(const std::string& name) {
  for (const MetricSpec& spec : metric_specs()) {
    const bool has_suffix = name == spec.name + "-" || name.rfind(spec.name + "@", 0) == 0;
    if (name == spec.name || (has_suffix && !spec.argument.empty())) return &spec;
  }
  return nullptr;
}

}  // namespace

const std::vector<MetricSpec>& metric_specs() {
  static const std::vector<MetricSpec> specs = declare_metrics();
  return specs;
}

Metric make_metric(const std::string& name, const Params& params, size_t outputs, const RowInfo& info) {
  const bool has_classes = outputs > 1 && params.number("num_class") == outputs && info.targets == 1;
  int inputs = outputs == 1 ? MetricSpec::kBounds : 0;
  if (info.targets > 0) inputs |= MetricSpec::kLevels | (has_classes ? MetricSpec::kClasses : 0);
  if (info.targets == outputs) inputs |= MetricSpec::kEachLabel | (outputs == 1 ? MetricSpec::kOneLabel : 0);
  const MetricSpec* spec = find_metric(name);
  if (spec != nullptr && (spec->inputs & inputs) != 0) return spec->make({name, params, outputs, info});
  const bool has_spread = objective_kind(params.text("objective")).later_outputs == "spread";
  if (has_spread && outputs > 1) return of_the_mean(make_metric(name, params, 1, info).on_host);

  if (info.targets == 0) fail("`eval_metric` ", name, " needs a `label`.");
  if (has_classes)
    fail("`eval_metric` must be mlogloss, merror, rps, auc or aucpr for this objective, not ", name, ".");
  if (outputs != info.targets) {
    fail("`eval_metric` ", name, " cannot score ", outputs, " outputs against ", info.targets, " column(s) of labels.");
  }
  fail("`eval_metric` cannot be ", name, " for this objective. See ?xgb.params for the metrics, such as rmse.");
}

void check_shares(const std::string& name, const Params& params, const RowInfo& info) {
  // Within a query, the area under the ROC curve needs only the order of the labels.
  const bool needs_only_order = name == "auc" && info.has_groups;
  const bool are_classes = params.number("num_class") > 1;
  if ((find_metric(name)->inputs & MetricSpec::kShares) == 0 || needs_only_order || are_classes) return;
  check_each_label(info, kScoredRows, "between 0 and 1", name, [](double y) { return y >= 0 && y <= 1; });
}

}  // namespace histboost
