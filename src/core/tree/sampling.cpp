#include "core/tree/sampling.h"

#include <array>
#include <numeric>

#include "core/base/buffer.h"

namespace histboost {
namespace {

Features draw(const Features& from, FeatureDraw rule, Span<const double> weights) {
  const size_t size = from->ids.size();
  const size_t count = rule.count(size);
  if (count >= size) return from;
  // Selecting among random keys mispredicts every other branch. So they are counted by range, and only those in the
  // range of the last to be taken are compared.
  constexpr size_t kRanges = 64;
  const auto range_of = [](double key) { return static_cast<uint32_t>(smaller(key * kRanges, kRanges - 1.0)); };
  std::array<uint32_t, kRanges> counts{};
  std::vector<std::pair<double, int32_t>> keys(size);
  for (size_t i = 0; i < size; ++i) {
    keys[i] = {rule.key(from->ids[i], weights), from->ids[i]};
    ++counts[range_of(keys[i].first)];
  }
  uint32_t last = 0;
  for (size_t below = 0; (below += counts[last]) < count;) ++last;

  std::vector<int32_t> ids(count);
  size_t taken = 0;
  size_t undecided = 0;
  for (size_t i = 0; i < size; ++i) {
    const auto key = keys[i];
    ids[taken] = key.second;
    keys[undecided] = key;
    taken += range_of(key.first) < last;
    undecided += range_of(key.first) == last;
  }
  std::nth_element(keys.data(), keys.data() + (count - taken), keys.data() + undecided);
  for (size_t i = taken; i < count; ++i) ids[i] = keys[i - taken].second;
  return std::make_shared<const FeatureSet>(std::move(ids), from->bits.size());
}

}  // namespace

Features all_features(size_t count) {
  std::vector<int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return std::make_shared<const FeatureSet>(std::move(ids), bit_words(count));
}

Features allowed_below(const Features& features, Span<const int32_t> used, Span<const std::vector<int32_t>> sets) {
  if (used.empty()) return features;
  std::vector<int32_t> ids(used.begin(), used.end());
  for (const Span<const int32_t> set : sets)
    for_each_partner(set, used, [&](int32_t feature) { ids.push_back(feature); });
  const auto is_undrawn = [&](int32_t feature) { return !features->contains(feature); };
  ids.erase(std::remove_if(ids.begin(), ids.end(), is_undrawn), ids.end());
  return std::make_shared<const FeatureSet>(std::move(ids), features->bits.size());
}

ColumnSampler::ColumnSampler(const Features& all, const TreeParams& params, Random tree)
    : params_(params),
      random_(tree),
      tree_features_(draw(all, FeatureDraw::for_tree(params, tree), params.feature_weights)) {}

Features ColumnSampler::for_node(int depth, uint64_t path) {
  while (level_features_.size() <= static_cast<size_t>(depth)) {
    const FeatureDraw level = FeatureDraw::for_level(params_, random_, level_features_.size());
    level_features_.push_back(draw(tree_features_, level, params_.feature_weights));
  }
  return draw(level_features_[depth], FeatureDraw::for_node(params_, random_, path), params_.feature_weights);
}

// Each pass sets aside the rows that are always kept, and shares what is left among the others.
double find_threshold(const std::function<SizeTotals(double threshold)>& measure, double wanted) {
  constexpr int kMaxPasses = 8;
  double threshold = kInfinity;
  SizeTotals totals{measure(threshold).below, 0};
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const double certain_rows = totals.others;
    threshold = totals.below / (wanted - certain_rows);
    totals = measure(threshold);
    if (totals.others - certain_rows <= wanted / 1000 || totals.others >= wanted) break;
  }
  return threshold;
}

void sample_by_gradient(Context& context, Span<const Gradient> gradients, const RowInfo& info, double fraction,
                        Random tree, Span<Gradient> out) {
  constexpr size_t kBlock = 16384;
  const size_t rows = info.rows;
  const Buffer<double> sizes(rows);
  context.parallel_blocks(rows, kBlock, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row)
      sizes[row] = gradient_size(&gradients[row], rows, gradients.size() / rows);
  });
  const auto count = [&](const auto& test) {
    std::atomic<size_t> total = 0;
    context.parallel_blocks(rows, 4 * kBlock, [&](size_t begin, size_t end, int) {
      total += std::count_if(sizes.begin() + begin, sizes.begin() + end, test);
    });
    return static_cast<double>(context.across_rows().allreduce("counting rows", total.load()));
  };
  const auto measure = [&, at = sizes.data()](double threshold) {
    const double below = sum_over_rows(context, rows, [=](size_t row) { return at[row] < threshold ? at[row] : 0; });
    return SizeTotals{below, count([=](double size) { return !(size < threshold); })};
  };
  const double threshold = find_threshold(measure, fraction * count([](double size) { return size != 0; }));

  const Random random = stream(tree, Draw::rows);
  context.parallel_blocks(rows, kBlock, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row) {
      const double weight = sampling_weight(sizes[row], threshold, random.uniform(info.first_row + row));
      for (size_t cell = row; cell < gradients.size(); cell += rows) {
        out[cell] = weighted({gradients[cell].g, gradients[cell].h}, weight);
      }
    }
  });
}

}  // namespace histboost
