#include "core/predict/compiled_forest.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/data/bin_rows.h"
#include "core/data/radix_sort.h"
#include "core/predict/bin_tree.h"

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

CompiledForest::CompiledForest(Span<const Tree> trees, size_t features, std::optional<double> usual) {
  std::vector<std::optional<Use>> uses = find_uses(trees, features);
  std::vector<FeatureMatch> matches(features);
  Cuts cuts;
  for (size_t f = 0; f < features; ++f) {
    std::optional<Use>& use = uses[f];
    if (!use) continue;
    std::vector<double>& values = use->values;
    radix_sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    if (values.size() > kMostBins) fail("The model splits column ", f + 1, " in more than ", kMostBins, " places.");
    matches[f].feature = static_cast<int32_t>(cuts.size());
    used_features_.push_back(static_cast<int32_t>(f));
    cuts.emplace_back(use->categorical, std::move(values), usual);
  }
  for (const Tree& tree : trees) bin_tree(tree, cuts, matches, forest_);
  binning_ = std::make_shared<const Binning>(std::move(cuts));
}

Batch CompiledForest::narrow(Batch batch) const {
  for (size_t i = 0; i < used_features_.size(); ++i) batch.features[i] = batch.features[used_features_[i]];
  batch.features.resize(used_features_.size());
  return batch;
}

BinnedMatrix CompiledForest::bin(Context& context, const Batch& batch, HeapStore& store) const {
  PageWriter writer(context, binning_->layout, batch.table.rows, store);
  bin_batch(batch, *binning_, writer);
  return {binning_, store.pages(), nullptr};
}

}  // namespace histboost
