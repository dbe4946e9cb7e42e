#pragma once

// Row and column subsampling, and interaction constraints.

#include "core/base/random.h"
#include "core/data/row_info.h"
#include "core/objective/gradient.h"
#include "core/tree/split.h"

namespace histboost {

// The independent random streams that one tree draws from.
enum class Draw : uint64_t { rows, tree_columns, level_columns, node_columns, thresholds };

HB_HD inline Random stream(Random tree, Draw draw) { return tree.fork(static_cast<uint64_t>(draw)); }

// The rows that one tree learns from: those that are drawn, less any that are idle, with no gradient or hessian.
// Idle rows add nothing, so they are looked for only where there may be many.
class RowSample {
 public:
  // Lower ranks hold the rows before `first_row`.
  HB_HD RowSample(Random tree, double fraction, bool skips_idle, size_t first_row = 0)
      : random_(stream(tree, Draw::rows)),
        limit_(static_cast<uint64_t>(fraction * kAll)),
        first_row_(first_row),
        skips_idle_(skips_idle) {}

  HB_HD bool draws_all() const { return limit_ == kAll; }
  HB_HD bool takes_all() const { return draws_all() && !skips_idle_; }
  HB_HD bool skips_idle() const { return skips_idle_; }
  HB_HD bool draws(size_t row) const { return random_.bits(first_row_ + row) >> 11 < limit_; }

 private:
  static constexpr uint64_t kAll = uint64_t{1} << 53;

  Random random_;
  uint64_t limit_;
  size_t first_row_;
  bool skips_idle_;
};

// A draw of features takes the `count()` with the lowest keys, and of equal keys the first.
struct FeatureDraw {
  double fraction;
  Random random;

  HB_HD static FeatureDraw for_tree(const TreeScalars& params, Random tree) {
    return {params.colsample_bytree, stream(tree, Draw::tree_columns)};
  }
  HB_HD static FeatureDraw for_level(const TreeScalars& params, Random tree, size_t depth) {
    return {params.colsample_bylevel, stream(tree, Draw::level_columns).fork(depth)};
  }
  // `path` names a node by its branches from the root, so the draw does not depend on the order of growth.
  HB_HD static FeatureDraw for_node(const TreeScalars& params, Random tree, uint64_t path) {
    return {params.colsample_bynode, stream(tree, Draw::node_columns).fork(path)};
  }

  // The fraction of the `features`, rounded down, and at least one.
  HB_HD size_t count(size_t features) const {
    return larger<size_t>(1, static_cast<size_t>(fraction * static_cast<double>(features) + 1e-9));
  }

  // An exponential variate with the feature's weight as its rate: taking the lowest samples in proportion to weight.
  HB_HD double key(int32_t feature, Span<const double> weights) const {
    const double uniform = random.uniform(feature);
    if (weights.empty()) return uniform;
    return weights[feature] > 0 ? -math::log(1 - uniform) / weights[feature] : kInfinity;
  }
};

// Calls allow(feature) for each that a set of interacting features permits below splits on `used`. Features may join
// only if they are all in one of the sets together.
template <class Allow>
HB_HD void for_each_partner(Span<const int32_t> set, Span<const int32_t> used, const Allow& allow) {
  for (const int32_t feature : used) {
    bool is_in_set = false;
    for (const int32_t member : set) is_in_set |= member == feature;
    if (!is_in_set) return;
  }
  for (const int32_t member : set) allow(member);
}

struct FeatureSet {
  std::vector<int32_t> ids;
  std::vector<uint32_t> bits;

  FeatureSet(std::vector<int32_t> members, size_t words) : ids(std::move(members)), bits(words) {
    for (const int32_t feature : ids) set_bit(bits.data(), feature);
  }

  bool contains(int32_t feature) const { return has_bit(bits.data(), feature); }
};

using Features = std::shared_ptr<const FeatureSet>;

Features all_features(size_t count);

// Those of `features` that a node may split on, below splits on `used`: the same again, and their partners in any set.
Features allowed_below(const Features& features, Span<const int32_t> used, Span<const std::vector<int32_t>> sets);

// Draws the features of a tree, from those each level's, and from those each node's.
class ColumnSampler {
 public:
  ColumnSampler(const Features& all, const TreeParams& params, Random tree);

  const FeatureSet& for_tree() const { return *tree_features_; }

  Features for_node(int depth, uint64_t path);

 private:
  const TreeParams& params_;
  Random random_;
  Features tree_features_;
  std::vector<Features> level_features_;
};

// Minimal variance sampling (Ibragimov and Gusev, 2019). Keeps about `fraction` of the rows, with probabilities that
// grow with their gradients, and divides those by the probability so that sums stay unbiased. Other rows get zeros.
// Both arrays are rows x the tree's outputs.
void sample_by_gradient(Context& context, Span<const Gradient> gradients, const RowInfo& info, double fraction,
                        Random tree, Span<Gradient> out);

// The steps of that, for a device to share. A row's gradients for the tree's outputs are `stride` apart.
HB_HD inline double gradient_size(const Gradient* gradients, size_t stride, size_t outputs) {
  constexpr double kHessianWeight = 0.1;  // how much a hessian counts beside a gradient
  double square = 0;
  for (size_t k = 0; k < outputs; ++k) {
    const Derivatives own{gradients[k * stride].g, gradients[k * stride].h};
    square += own.g * own.g + kHessianWeight * own.h * own.h;
  }
  return sqrt(square);
}

// The total size of the rows below a threshold, and the number of the others.
struct SizeTotals {
  double below;
  double others;
};

// The size from which a row is always kept: the one at which the probabilities add up to `wanted`.
double find_threshold(const std::function<SizeTotals(double threshold)>& measure, double wanted);

// What a row's gradients are multiplied by, given its draw from [0, 1).
HB_HD inline double sampling_weight(double size, double threshold, double draw) {
  const double probability = size < threshold ? size / threshold : 1;
  return draw < probability ? 1 / probability : 0;
}

}  // namespace histboost
