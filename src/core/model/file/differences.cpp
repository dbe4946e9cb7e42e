// Where XGBoost would send a row otherwise than the model does.

#include "core/data/cuts.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {

Differences find_differences(const Model& model) {
  const size_t width = model.schema.size();
  const double missing = model.missing.value_or(0);
  const Forest::Arrays& at = model.forest.arrays();
  const Span<const int32_t> left = at.left.view(), features = at.feature.view(), codes = at.category_count.view();
  const Span<const int32_t> missing_left = at.missing_left.view();
  const Span<const double> thresholds = at.threshold.view();
  std::vector<int32_t> bits(width);  // one for each kind, since a branch on any of them would be mispredicted
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i] < 0 || codes[i] >= 0 || static_cast<size_t>(features[i]) >= width) continue;
    const double threshold = thresholds[i];
    const auto is_apart = [&](double value) { return (value < threshold) != (missing_left[i] != 0); };
    const bool is_fine = float32_boundary(static_cast<float>(threshold)) != threshold;
    bits[features[i]] |= is_fine + 2 * is_apart(missing) + 4 * is_apart(0);
  }
  Differences found;
  for (size_t f = 0; f < width; ++f) {
    if ((bits[f] & 1) != 0) found.with_fine_splits.push_back(static_cast<int32_t>(f));
    if ((bits[f] & 2) != 0) found.with_missing_apart.push_back(static_cast<int32_t>(f));
    if ((bits[f] & 4) != 0) found.with_zero_apart.push_back(static_cast<int32_t>(f));
  }
  return found;
}

}  // namespace histboost::model_file
