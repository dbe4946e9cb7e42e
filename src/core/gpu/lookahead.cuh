#pragma once

// Queues all the levels of a UniformTree at once, so that the device never waits for the host between them. The grower
// still decides the tree: it asks for its expansions as ever, and they are answered from what the device has found.
//
// Every level is laid out in full, and a node's *place* is its index in the arrays here and among the results:
//
//   the root       0            and 1 is its absent sibling
//   level 1        2 3          pair 1, made by partition 1
//   level 2        4 5  6 7     pairs 2 and 3

#include <deque>

#include "core/gpu/split/splitter.cuh"

namespace histboost::gpu {

class Lookahead {
 public:
  Lookahead(Device& device, const Layout& layout, Splitter& splitter)
      : stream_(device.stream), splitter_(splitter), positions_(device.upload(layout.positions())) {}

  // build(view) must queue the partitions and histograms of a level.
  template <class Build>
  void start(const UniformTree& tree, ExpansionView view, const SplitParams& params, const Build& build) {
    const uint32_t pairs = 1U << (tree.levels - 1);
    splitter_.reserve_results(2 * pairs);
    DevicePartition* all_partitions = partitions_.reserve(pairs);
    DeviceSiblingPair* all_pairs = pairs_.reserve(pairs);
    GradientSum* all_totals = totals_.reserve(2 * pairs);
    uint32_t* sets = sets_.reserve(pairs * splitter_.longest_set());
    while (searched_.size() < tree.levels) searched_.emplace_back();
    // An event keeps the next kernel from starting early, and the host has next to nothing to do for the top levels.
    first_watched_ = smaller(larger(tree.levels, 2U) - 2, 5U);
    for (uint32_t level = 0, nodes = 1; level < tree.levels; ++level, nodes *= 2) {
      const NextLevel next{
          nodes < pairs ? nodes : 0, tree, positions_.data(), all_partitions + nodes, all_pairs + nodes,
          all_totals + 2 * nodes,    sets};
      build(view);
      splitter_.start(view, params, level == 0 ? 0 : nodes, next);
      if (level >= first_watched_) stream_.record(searched_[level]);
      view.partitions = {next.partitions, next.nodes};
      view.pairs = {next.pairs, next.nodes};
      view.totals = next.totals;
      view.sets = sets;
    }
    places_.assign(1, 0);
    levels_known_ = 0;
  }

  // Fills in the best splits, waiting for no later level than it must.
  void answer(Expansion& expansion) {
    for (const RowPartition& partition : expansion.partitions) {
      places_.resize(partition.left + 2);
      places_[partition.left] = 2 * larger(places_[partition.node], 1U);
      places_[partition.left + 1] = places_[partition.left] + 1;
    }
    expansion.for_each_search([&](SplitSearch& search) {
      if (!search.features) return;
      const uint32_t place = places_[search.node];
      while (larger(place, 1U) >> levels_known_ != 0) {
        levels_known_ = larger(levels_known_, first_watched_);
        searched_[levels_known_++].wait();
      }
      splitter_.read(place, search.best);
    });
  }

 private:
  const Stream& stream_;
  Splitter& splitter_;
  DeviceArray<uint32_t> positions_;
  DeviceArray<DevicePartition> partitions_;
  DeviceArray<DeviceSiblingPair> pairs_;
  DeviceArray<GradientSum> totals_;
  DeviceArray<uint32_t> sets_;
  std::deque<Event> searched_;  // by level

  std::vector<uint32_t> places_;  // by the grower's node
  uint32_t first_watched_ = 0;    // the first level that has an event
  uint32_t levels_known_ = 0;
};

}  // namespace histboost::gpu
