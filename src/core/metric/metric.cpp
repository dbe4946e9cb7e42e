#include "core/metric/metric.h"

#include <cmath>
#include <cstdlib>

#include "core/base/error.h"
#include "core/metric/ams.h"
#include "core/metric/auc.h"
#include "core/metric/multiclass.h"
#include "core/metric/pointwise.h"
#include "core/metric/pooled.h"
#include "core/metric/ranking.h"
#include "core/metric/survival.h"

namespace histboost {
namespace {

// The number in a name such as "error@0.7".
double argument_of(const std::string& name) {
  const size_t at = name.find('@');
  const char* text = name.c_str() + (at == std::string::npos ? name.size() : at + 1);
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (end == text || *end != '\0') fail("`eval_metric` ", name, " needs a number after the @.");
  return number;
}

Score pointwise_score(const std::string& name, double huber_slope) {
  if (name == "rmse") return root_mean_square_of(losses::difference);
  if (name == "rmsle") return root_mean_square_of(losses::log_ratio);
  if (name == "mae") return mean_of(losses::absolute);
  if (name == "mape") return mean_of(losses::relative);
  if (name == "mphe") return mean_of(losses::pseudo_huber(huber_slope));
  if (name == "logloss") return mean_of(losses::logistic);
  if (name == "poisson-nloglik") return mean_of(losses::poisson);
  if (name == "gamma-nloglik") return mean_of(losses::gamma);
  if (name == "gamma-deviance") return mean_of(losses::gamma_deviance);
  const std::string stem = name.substr(0, name.find('@'));
  if (stem == "error") return mean_of(losses::misclassified(name == stem ? 0.5 : argument_of(name)));
  if (stem == "tweedie-nloglik") {
    const double power = argument_of(name);
    if (!(power >= 1 && power < 2)) fail("`eval_metric` ", name, " needs a power of at least 1 and below 2.");
    return mean_of(losses::tweedie(power));
  }
  fail("`eval_metric` cannot be ", name, " for this objective. See ?xgb.params for the metrics, such as rmse.");
}

// A name such as ndcg, map@10 or ndcg@5-, or else nothing.
Score ranking_score(const std::string& name, bool exponential_gain) {
  const bool has_minus = !name.empty() && name.back() == '-';
  const std::string rest = name.substr(0, name.size() - has_minus);
  const std::string stem = rest.substr(0, rest.find('@'));
  if (stem != "ndcg" && stem != "map" && stem != "pre") return nullptr;
  const double depth = rest == stem ? kDefaultDepth : argument_of(rest);
  if (!(depth >= 1) || depth != std::floor(depth)) fail("`eval_metric` ", name, " needs a whole number of ranks.");
  const Cutoff cutoff{static_cast<size_t>(smaller(depth, 0x1p32)), has_minus ? 0.0 : 1.0};
  if (stem == "ndcg") return ndcg(cutoff, exponential_gain);
  return stem == "map" ? mean_average_precision(cutoff) : precision(cutoff.depth);
}

// A metric of one label and one prediction a row, or else nothing.
Score one_column_score(const std::string& name, const ObjectiveParams& params, const RowInfo& info) {
  if (name == "auc" && !info.groups.empty()) return roc_auc_by_query;
  if (name == "aucpr" && !info.groups.empty()) return pr_auc_by_query;
  if (name == "cox-nloglik") return pooled(cox_nloglik());
  if (name.substr(0, name.find('@')) == "ams") {
    const double share = argument_of(name);
    if (!(share >= 0 && share <= 1)) fail("`eval_metric` ", name, " needs a share of the rows, from 0 to 1.");
    return pooled(median_significance(share));
  }
  Score score = ranking_score(name, params.ndcg_exp_gain);
  return score && info.groups.empty() ? pooled(score) : score;
}

template <class Loss>
Score level_score(const std::string& name, const std::vector<double>& alphas, size_t outputs, const RowInfo& info,
                  Loss loss) {
  if (alphas.empty()) fail("`eval_metric` ", name, " needs `", name, "_alpha`.");
  if (alphas.size() * info.targets() != outputs) {
    fail("`eval_metric` ", name, " needs an output for each `", name, "_alpha`, but the model has ", outputs, ".");
  }
  return mean_over_levels(alphas, loss);
}

Score class_score(const std::string& name) {
  if (name == "auc") return pooled(roc_auc);
  if (name == "aucpr") return pooled(pr_auc);
  if (name == "mlogloss") return mlogloss;
  if (name == "merror") return merror;
  fail("`eval_metric` must be mlogloss, merror, auc or aucpr for this objective, not ", name, ".");
}

}  // namespace

Score make_metric(const std::string& name, const ObjectiveParams& params, const RowInfo& info) {
  const size_t outputs = count_outputs(make_objective(params), info);
  if (outputs == 1 && name == "aft-nloglik") return aft_nloglik(make_aft(params));
  if (outputs == 1 && name == "interval-regression-accuracy") return interval_accuracy;
  if (info.labels.empty()) fail("`eval_metric` ", name, " needs a `label`.");
  if (name == "quantile") return level_score(name, params.quantile_alpha, outputs, info, losses::pinball);
  if (name == "expectile") return level_score(name, params.expectile_alpha, outputs, info, losses::expectile);
  if (outputs != info.targets()) {
    if (params.num_class == outputs && info.targets() == 1) return class_score(name);
    fail("`eval_metric` ", name, " cannot score ", outputs, " outputs against ", info.targets(),
         " column(s) of labels.");
  }
  if (Score score = outputs == 1 ? one_column_score(name, params, info) : nullptr) return score;
  if (name == "auc") return pooled(roc_auc);
  if (name == "aucpr") return pooled(pr_auc);
  return pointwise_score(name, params.huber_slope);
}

}  // namespace histboost
