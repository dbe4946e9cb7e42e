#pragma once

#include "core/data/cuts.h"
#include "core/tree/split.h"
#include "core/tree/tree.h"

namespace histboost {

// Restates splits of a matrix's bins as splits of raw values, which is how a model keeps them.
class RawSplits {
 public:
  RawSplits(const Cuts& cuts, Span<const uint8_t> has_missing) : cuts_(cuts), has_missing_(has_missing) {}

  // Where training has no missing values to learn from, they go the way of zero, or of the first category.
  void settle_missing(Split& split) const {
    if (has_missing_[split.feature]) return;
    split.missing_left =
        cuts_[split.feature].categorical() ? !has_bit(split.right_bins.data(), 1) : 0 < threshold_of(split);
  }

  // Fills in a node's condition, once its missing values have been settled.
  void describe(const Split& split, Node& node) const {
    const FeatureCuts& cuts = cuts_[split.feature];
    node.feature = split.feature;
    node.missing_left = split.missing_left;
    node.categorical = cuts.categorical();
    node.threshold = node.categorical ? 0 : threshold_of(split);
    for (uint32_t bin = 1; node.categorical && bin <= cuts.bins(); ++bin) {
      if (has_bit(split.right_bins.data(), bin) != split.missing_left) continue;
      node.categories.push_back(static_cast<int32_t>(cuts.values()[bin - 1]));
    }
    std::sort(node.categories.begin(), node.categories.end());
  }

 private:
  double threshold_of(const Split& split) const {
    return split.threshold.value_or(split.bin > 0 ? cuts_[split.feature].values()[split.bin] : -kInfinity);
  }

  const Cuts& cuts_;
  Span<const uint8_t> has_missing_;
};

}  // namespace histboost
