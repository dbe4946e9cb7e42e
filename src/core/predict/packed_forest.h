#pragma once

// A compiled forest in the form that takes one row down many trees soonest.
//
// One row reads a few nodes of every tree, so it waits on memory unless the forest fits in the cache. Here a node takes
// 8 bytes in place of 32, and its two children lie side by side. Many trees take each step together, so that their
// loads overlap.

#include "core/predict/compiled_forest.h"

namespace histboost {

class PackedForest {
 public:
  // It borrows the forest.
  explicit PackedForest(const CompiledForest& compiled);

  // Some of the forest's trees, in runs that each take their steps together.
  struct Plan {
    Span<const TreeRoot> trees;
    std::vector<uint8_t> order;    // the trees' places in their runs, with the deepest of each run first
    std::vector<uint16_t> counts;  // for each run in turn: how many of its trees take each step, and then a zero
  };

  Plan plan_for(Span<const TreeRoot> trees) const;

  // Adds the trees, in order, to the margins of some rows (rows x outputs), given each one's bins in turn.
  void add_trees(const Plan& plan, Span<const Bin> bins, size_t rows, double* margins) const;

 private:
  // A row goes `ahead` by so many nodes, and by one more if its bin is among the `count` from `first` on. Those wrap
  // around from 65,535 to 0. A leaf is all zeros, so a row stays there.
  struct Step {
    uint16_t feature, first, count, ahead;

    uint32_t number() const { return uint32_t{count} << 16 | first; }
  };

  // This is added to `ahead` for a set of scattered levels, whose place among the sets is then its number().
  static constexpr uint16_t kSet = 1 << 15;
  // As `ahead`, for a split that fits neither form. Its number() is its place in `unpacked_`.
  static constexpr uint16_t kUnpacked = UINT16_MAX;
  static constexpr size_t kRunTrees = 256;

  Step pack(const Rule& rule, uint32_t ahead, const Cuts& cuts);
  // Moves the nodes of a run's trees to their leaves.
  void walk(const uint16_t* counts, const Bin* bins, uint32_t* nodes) const;

  const BinnedForest& forest_;
  Buffer<Step> steps_;                               // by node
  Buffer<double> values_;                            // by node, as many as a leaf has
  std::vector<uint32_t> depths_;                     // by tree
  std::vector<std::pair<Rule, uint32_t>> unpacked_;  // with how far ahead the left child is
};

}  // namespace histboost
