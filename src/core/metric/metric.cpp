#include "core/metric/metric.h"

#include <cstdlib>

#include "core/base/error.h"
#include "core/metric/auc.h"
#include "core/metric/multiclass.h"
#include "core/metric/pointwise.h"

namespace histboost {
namespace {

// "error", or "error@0.7" for another threshold than a half.
Score error_score(const std::string& name) {
  double threshold = 0.5;
  if (const size_t at = name.find('@'); at != std::string::npos) {
    const char* text = name.c_str() + at + 1;
    char* end = nullptr;
    threshold = std::strtod(text, &end);
    if (end == text || *end != '\0') fail("`eval_metric` ", name, " needs a number after the @.");
  }
  return [=](Context& context, Span<const double> predictions, const RowInfo& info) {
    return error_rate(context, predictions, info, threshold);
  };
}

}  // namespace

Metric make_metric(const std::string& name, bool by_class) {
  if (name == "auc") return {name, true, roc_auc};
  if (name == "aucpr") return {name, true, pr_auc};
  if (by_class) {
    if (name == "mlogloss") return {name, false, mlogloss};
    if (name == "merror") return {name, false, merror};
    fail("`eval_metric` must be mlogloss, merror, auc or aucpr for this objective, not ", name, ".");
  }
  if (name == "rmse") return {name, false, rmse};
  if (name == "mae") return {name, false, mae};
  if (name == "logloss") return {name, false, logloss};
  if (name.substr(0, name.find('@')) == "error") return {name, false, error_score(name)};
  fail("`eval_metric` must be rmse, mae, logloss, error, error@t, auc or aucpr for this objective, not ", name, ".");
}

}  // namespace histboost
