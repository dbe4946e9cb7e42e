#include "core/boost/blend.h"

#include <numeric>

#include "core/base/error.h"

namespace histboost {
namespace {

bool is_same_feature(const DerivedFeature& a, const DerivedFeature& b) {
  return a.kind == b.kind && a.inputs == b.inputs &&
         (a.kind == Derivation::statistic || (a.keys == b.keys && a.values == b.values));
}

// The place among `all` of one of a part's derived features, which is added if it is new.
size_t place_among(std::vector<DerivedFeature>& all, const BlendPart& part, size_t own) {
  const DerivedFeature& feature = part.model.schema.derived[own];
  const auto output =
      static_cast<int32_t>(feature.output + (feature.kind == Derivation::statistic) * part.first_output);
  const auto is_same = [&](const DerivedFeature& other) {
    return other.output == output && is_same_feature(feature, other);
  };
  const size_t place = std::find_if(all.begin(), all.end(), is_same) - all.begin();
  if (place == all.size()) all.emplace_back(feature).output = output;
  return place;
}

// One round of trees that add nothing.
BlendPart empty_part(size_t width, size_t outputs) {
  BlendPart part{{}, 1, 1, 0};
  part.model.start.resize(outputs);
  part.model.forest = Forest(width, outputs);
  for (size_t output = 0; output < outputs; ++output) {
    Tree tree{static_cast<int32_t>(output), 1, 1, {Node{}}, {0}};
    tree.nodes[0].cover = 1;
    part.model.forest.append(tree);
  }
  return part;
}

}  // namespace

Blend::Blend(Context& context, std::vector<BlendPart> parts, size_t width, size_t outputs)
    : leaf_size_(parts.empty() ? 1 : parts[0].model.leaf_size()) {
  const size_t in_round = outputs / leaf_size_;
  size_t nodes = 0;
  for (BlendPart& part : parts) {
    const Forest& forest = part.model.forest;
    const size_t per_round = part.model.trees_per_round();
    if (part.rounds * per_round > forest.size() || part.first_output + per_round > in_round ||
        (part.rounds > 0 && forest.leaf_size() != leaf_size_)) {
      fail("A part of a blend lacks trees.");
    }
    nodes += forest.first_node(part.rounds * per_round);
    sources_.push_back({std::move(part)});
  }
  sources_.push_back({empty_part(width, in_round)});

  context.shrink_for(nodes, 16384);
  context.parallel_for(sources_.size(), [&](size_t i, int) { survey(sources_[i], width); });
  for (Source& source : sources_) {
    for (const size_t own : source.used)
      source.numbers[width + own] = static_cast<int32_t>(width + place_among(derived_, source.part, own));
  }
  take_in_turn(in_round);
}

// Checks the trees that are to be taken, and finds where they start and which derived features they use.
void Blend::survey(Source& source, size_t width) {
  const Model& model = source.part.model;
  const Forest::Arrays& at = model.forest.arrays();
  const Span<const int32_t> left = at.left.view(), feature = at.feature.view(), counts = at.category_count.view();
  source.numbers.resize(width + model.schema.derived.size());
  std::iota(source.numbers.begin(), source.numbers.end(), 0);
  std::vector<uint8_t> is_new(source.numbers.size(), 1);
  std::fill_n(is_new.begin(), width, 0);
  Start next;
  for (size_t tree = 0, trees = source.part.rounds * model.trees_per_round(); tree < trees; ++tree) {
    model.forest.check(tree);
    source.starts.push_back(next);
    for (const size_t end = model.forest.first_node(tree + 1); next.node < end; ++next.node) {
      next.category += larger(counts[next.node], 0);
      const size_t own = feature[next.node] & ~(left[next.node] >> 31);  // or 0 at a leaf, without a branch
      if (is_new.at(own) == 0) continue;
      is_new[own] = 0;
      source.used.push_back(own - width);
    }
  }
  source.starts.push_back(next);
}

void Blend::take_in_turn(size_t in_round) {
  const size_t empty = sources_.size() - 1;
  std::vector<std::vector<std::pair<double, TakenTree>>> by_output(in_round);  // with how far through its part each is
  for (size_t source = 0; source < empty; ++source) {
    const BlendPart& part = sources_[source].part;
    const size_t per_round = part.model.trees_per_round();
    for (size_t tree = 0; tree < part.rounds * per_round; ++tree) {
      const size_t round = tree / per_round;
      auto& trees = by_output[part.first_output + tree % per_round];
      trees.push_back({(static_cast<double>(round) + 0.5) / static_cast<double>(part.rounds), {source, tree}});
      rounds_ = larger(rounds_, trees.size());
    }
  }
  for (auto& trees : by_output)
    std::stable_sort(trees.begin(), trees.end(), [](const auto& a, const auto& b) { return a.first < b.first; });

  std::vector<size_t> taken(in_round);
  for (size_t round = 0; round < rounds_; ++round) {
    for (size_t k = 0; k < in_round; ++k) {
      const bool is_due = taken[k] * rounds_ < (round + 1) * by_output[k].size();
      TakenTree& own = trees_.emplace_back(is_due ? by_output[k][taken[k]++].second : TakenTree{empty, k});
      own.to = end_;
      const Start* from = &sources_[own.source].starts[own.tree];
      end_ = {end_.node + from[1].node - from[0].node, end_.category + from[1].category - from[0].category};
    }
  }
}

void Blend::write(Context& context, const Arrays& to) const {
  // Threads that wrote side by side would wait for each other's page faults, so each takes one long run of trees.
  context.parallel_blocks(trees(), trees() / context.threads() + 1, [&](size_t begin, size_t end, int) {
    for (size_t index = begin; index < end; ++index) write_tree(index, to);
  });
}

void Blend::write_tree(size_t index, const Arrays& to) const {
  const auto& [number, tree, first] = trees_[index];
  const Source& source = sources_[number];
  const Forest::Arrays& at = source.part.model.forest.arrays();
  const Start from = source.starts[tree], end = source.starts[tree + 1];
  const size_t size = end.node - from.node;
  to.size[index] = at.size[tree];
  to.output[index] = at.output[tree] + static_cast<int32_t>(source.part.first_output);
  to.weight[index] = at.weight[tree];

  const auto copy = [&, node = first.node](const auto& array, auto* out) {
    std::copy_n(&array[from.node], size, out + node);
  };
  copy(at.left, to.left), copy(at.right, to.right), copy(at.missing_left, to.missing_left);
  copy(at.threshold, to.threshold), copy(at.gain, to.gain), copy(at.cover, to.cover);
  copy(at.category_count, to.category_count);
  std::copy_n(at.categories.view().data() + from.category, end.category - from.category,
              to.categories + first.category);
  const double* values = &at.value[from.node * leaf_size_];
  std::transform(values, values + size * leaf_size_, to.value + first.node * leaf_size_,
                 [weight = source.part.weight](double value) { return value * weight; });
  const int32_t *left = &at.left[from.node], *feature = &at.feature[from.node];
  for (size_t i = 0; i < size; ++i) {
    const int32_t is_leaf = left[i] >> 31;  // as a mask, since a branch would be mispredicted
    to.feature[first.node + i] = (source.numbers[feature[i] & ~is_leaf] & ~is_leaf) | (feature[i] & is_leaf);
  }
}

}  // namespace histboost
