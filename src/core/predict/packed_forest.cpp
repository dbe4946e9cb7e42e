#include "core/predict/packed_forest.h"

#include <array>
#include <numeric>
#include <optional>

namespace histboost {
namespace {

// Bins from `first` up to `end`, which is below `first` if they wrap around.
struct BinRange {
  uint32_t first, end;
};

// The bins that a rule sends right, if they are one range and neither none nor all.
std::optional<BinRange> right_range(const Rule& rule, const uint32_t* sets, const FeatureCuts& cuts) {
  if (!rule.is_categorical()) {
    if (rule.left_count == 0 || rule.left_count > kMostBins) return std::nullopt;
    return BinRange{rule.first_left + rule.left_count, rule.first_left};
  }
  // Those that do not go with the missing values.
  const uint32_t missing = has_bit(sets + rule.set, kMissingBin) ? ~0U : 0;
  uint32_t first = UINT32_MAX, end = 0, count = 0;
  for (uint32_t word = 0; word < bit_words(cuts.bins() + 1); ++word) {
    const uint32_t others = sets[rule.set + word] ^ missing;
    if (others == 0) continue;
    first = std::min<uint32_t>(first, 32 * word + __builtin_ctz(others));
    end = 32 * word + 32 - __builtin_clz(others);
    count += __builtin_popcount(others);
  }
  if (count == 0 || end - first != count) return std::nullopt;
  return missing == 0 ? BinRange{first, end} : BinRange{end, first};
}

// Adds a value for each tree to its output's margin, which stays in a register for as long as the output is the same.
void add_in_order(Span<const TreeRoot> trees, const double* values, double* margins, size_t stride) {
  for (size_t i = 0; i < trees.size();) {
    const int32_t output = trees[i].output;
    double sum = margins[output * stride];
    for (; i < trees.size() && trees[i].output == output; ++i) sum += values[i];
    margins[output * stride] = sum;
  }
}

}  // namespace

PackedForest::PackedForest(const CompiledForest& compiled)
    : forest_(compiled.forest()), steps_(forest_.nodes.size()), values_(forest_.nodes.size() * forest_.leaf_size) {
  struct Place {
    uint32_t node, depth;
  };
  constexpr uint32_t kOrphan = UINT32_MAX;  // a node that no row can reach
  std::vector<Place> places;                // by node of one tree, whose children come after it
  for (size_t t = 0; t < forest_.trees.size(); ++t) {
    const uint32_t root = forest_.trees[t].node;
    places.assign((t + 1 < forest_.trees.size() ? forest_.trees[t + 1].node : steps_.size()) - root, {kOrphan, 0});
    places[0].node = root;
    uint32_t next = root + 1, deepest = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      const BinnedNode& node = forest_.nodes[root + i];
      const auto [place, depth] = places[i];
      if (place == kOrphan) continue;
      for (size_t k = 0; k < forest_.leaf_size; ++k)
        values_[place * forest_.leaf_size + k] = forest_.value(root + i, k);
      steps_[place] = node.is_leaf() ? Step{} : pack(node.rule, next - place, compiled.binning().cuts);
      deepest = std::max(deepest, depth);
      if (node.is_leaf()) continue;
      places[node.left - root] = {next++, depth + 1};
      places[node.right - root] = {next++, depth + 1};
    }
    depths_.push_back(deepest);
  }
}

PackedForest::Step PackedForest::pack(const Rule& rule, uint32_t ahead, const Cuts& cuts) {
  const auto step = [&](size_t first, size_t count, uint32_t marked_ahead) {
    return Step{static_cast<uint16_t>(rule.feature), static_cast<uint16_t>(first), static_cast<uint16_t>(count),
                static_cast<uint16_t>(marked_ahead)};
  };
  if (ahead < kUnpacked - kSet && rule.feature <= UINT16_MAX) {
    const std::optional<BinRange> right = right_range(rule, forest_.sets.data(), cuts[rule.feature]);
    if (right) return step(right->first, right->end - right->first, ahead);
    if (rule.is_categorical()) return step(rule.set, rule.set >> 16, kSet + ahead);
  }
  const size_t number = unpacked_.size();
  unpacked_.push_back({rule, ahead});
  return step(number, number >> 16, kUnpacked);
}

PackedForest::Plan PackedForest::plan_for(Span<const TreeRoot> trees) const {
  Plan plan{trees, std::vector<uint8_t>(trees.size()), {}};
  for (size_t first = 0; first < trees.size(); first += kRunTrees) {
    const Span<const uint32_t> depths(&depths_[&trees[first] - forest_.trees.data()],
                                      std::min(kRunTrees, trees.size() - first));
    // By depth, how many of the trees are deeper. Those come before the trees of that depth.
    std::vector<uint16_t> deeper(*std::max_element(depths.begin(), depths.end()) + size_t{1});
    for (const uint32_t depth : depths) {
      if (depth > 0) ++deeper[depth - 1];
    }
    std::partial_sum(deeper.rbegin(), deeper.rend(), deeper.rbegin());
    plan.counts.insert(plan.counts.end(), deeper.begin(), deeper.end());
    for (size_t i = 0; i < depths.size(); ++i) plan.order[first + deeper[depths[i]]++] = static_cast<uint8_t>(i);
  }
  return plan;
}

void PackedForest::walk(const uint16_t* counts, const Bin* bins, uint32_t* nodes) const {
  const Step* const steps = steps_.data();
  const uint32_t* const sets = forest_.sets.data();
  for (uint32_t moves = 1; *counts > 0 && moves > 0; ++counts) {
    moves = 0;
    for (uint32_t *at = nodes, *end = nodes + *counts; at != end; ++at) {
      const Step& step = steps[*at];
      moves |= step.ahead;
      if (__builtin_expect(step.ahead < kSet, 1)) {
        *at += step.ahead + uint32_t{static_cast<uint16_t>(bins[step.feature] - step.first) < step.count};
      } else if (step.ahead != kUnpacked) {
        *at += step.ahead - kSet + uint32_t{has_bit(sets + step.number(), bins[step.feature])};
      } else {
        const auto& [rule, ahead] = unpacked_[step.number()];
        *at += ahead + uint32_t{rule.goes_right(bins[rule.feature], sets)};
      }
      __builtin_prefetch(steps + *at);
    }
  }
}

void PackedForest::add_trees(const Plan& plan, Span<const Bin> bins, size_t rows, double* margins) const {
  const uint16_t* counts = plan.counts.data();
  for (size_t first = 0; first < plan.trees.size(); first += kRunTrees) {
    const Span<const TreeRoot> trees = plan.trees.subspan(first, std::min(kRunTrees, plan.trees.size() - first));
    const uint8_t* order = &plan.order[first];
    for (size_t row = 0; row < rows; ++row) {
      std::array<uint32_t, kRunTrees> nodes;
      for (size_t i = 0; i < trees.size(); ++i) {
        nodes[i] = trees[order[i]].node;
        __builtin_prefetch(&steps_[nodes[i]]);
      }
      walk(counts, &bins[row * (bins.size() / rows)], nodes.data());
      for (size_t k = 0; k < forest_.leaf_size; ++k) {
        std::array<double, kRunTrees> values;
        for (size_t i = 0; i < trees.size(); ++i) values[order[i]] = values_[nodes[i] * forest_.leaf_size + k];
        add_in_order(trees, values.data(), margins + k * rows + row, rows);
      }
    }
    while (*counts++ > 0) continue;
  }
}

}  // namespace histboost
