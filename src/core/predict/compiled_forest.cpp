#include "core/predict/compiled_forest.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/data/bin_rows.h"
#include "core/data/radix_sort.h"

namespace histboost {
namespace {

// The thresholds or the codes by which the trees split one feature.
struct Use {
  bool categorical;
  std::vector<double> values;
};

std::vector<std::optional<Use>> find_uses(Span<const Tree> trees, size_t features) {
  std::vector<std::optional<Use>> uses(features);
  for (const Tree& tree : trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      std::optional<Use>& use = uses[node.feature];
      if (!use) use = node.categorical ? Use{true, {}} : Use{false, {-kInfinity}};
      if (use->categorical != node.categorical) fail("The model is damaged: it splits one column in two ways.");
      if (!node.categorical) use->values.push_back(node.threshold);
      use->values.insert(use->values.end(), node.categories.begin(), node.categories.end());
    }
  }
  return uses;
}

}  // namespace

CompiledForest::CompiledForest(Span<const Tree> trees, size_t features, std::optional<double> usual)
    : matches_(features) {
  std::vector<std::optional<Use>> uses = find_uses(trees, features);
  Cuts cuts;
  for (size_t f = 0; f < features; ++f) {
    std::optional<Use>& use = uses[f];
    if (!use) continue;
    std::vector<double>& values = use->values;
    radix_sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    matches_[f].feature = static_cast<int32_t>(cuts.size());
    // A feature with more thresholds than there can be bins is binned several times. Each part starts from the last
    // bound of the one before, since a first bound is no threshold.
    for (size_t first = 0;; first += kMostBins - 1, ++matches_[f].more) {
      const size_t end = std::min(values.size(), first + kMostBins);
      used_features_.push_back(static_cast<int32_t>(f));
      cuts.emplace_back(use->categorical, std::vector<double>(values.data() + first, values.data() + end), usual);
      if (end == values.size()) break;
    }
  }
  for (const Tree& tree : trees) bin_tree(tree, cuts, matches_, forest_);
  binning_ = std::make_shared<const Binning>(std::move(cuts));
}

Batch CompiledForest::narrow(Batch batch) const {
  const std::vector<FeatureSource> all = std::exchange(batch.features, {});
  for (const int32_t feature : used_features_) batch.features.push_back(all[feature]);
  return batch;
}

BinnedMatrix CompiledForest::bin(Context& context, const Batch& batch, HeapStore& store) const {
  PageWriter writer(context, binning_->layout, batch.table.rows, store);
  bin_batch(batch, *binning_, writer);
  return {binning_, store.pages(), nullptr};
}

}  // namespace histboost
