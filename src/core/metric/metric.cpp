#include "core/metric/metric.h"

#include <cstdlib>

#include "core/base/error.h"
#include "core/metric/auc.h"
#include "core/metric/multiclass.h"
#include "core/metric/pointwise.h"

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

}  // namespace

Metric make_metric(const std::string& name, bool by_class, double huber_slope) {
  if (name == "auc") return {name, roc_auc};
  if (name == "aucpr") return {name, pr_auc};
  if (by_class) {
    if (name == "mlogloss") return {name, mlogloss};
    if (name == "merror") return {name, merror};
    fail("`eval_metric` must be mlogloss, merror, auc or aucpr for this objective, not ", name, ".");
  }
  return {name, pointwise_score(name, huber_slope)};
}

}  // namespace histboost
