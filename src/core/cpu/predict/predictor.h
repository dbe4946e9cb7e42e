#pragma once

// Adds a forest to the margins of pages with one layout. It borrows its arguments.
//
// Rows go through the trees in blocks, whose bins and margins stay in L1. Byte columns make every split a test of one
// byte, Levels takes the rows through the top of a tree in vector lanes, and below that they walk node by node. A tree
// that would not repay such a *plan* is left to a RowPartitioner.

#include <optional>

#include "core/cpu/partition/partitioner.h"
#include "core/cpu/predict/levels.h"

namespace histboost::cpu {

// How many rows to partition at a time, if the threads have `rows` to share: a power of two.
size_t partition_block_rows(const Context& context, const Layout& layout, size_t rows);

// Fills the list with the rows from `first` on.
Span<PageRow> list_rows(size_t first, const Buffer<PageRow>& rows, Simd simd);

class Predictor {
 public:
  // `sample` is one of the pages to come, which have `rows` in all. These two bear only on speed.
  Predictor(Context& context, const BinnedForest& forest, const Layout& layout, const Page& sample, size_t rows,
            PerThread<RowPartitioner>& partitioners);

  // How many rows to give a thread at a time, if there are `rows` to share. No task then spans two pages.
  size_t task_rows(size_t rows) const;

  // Adds to `count` of a page's rows, from `first` on. `margins` are the page's, and outputs lie `stride` apart.
  void add(const Page& page, size_t first, size_t count, double* margins, size_t stride, int thread);

 private:
  // Children are neighbours. A leaf is its own left child.
  struct WalkNode {
    ByteTest test;
    uint32_t left;
  };

  // Its nodes are numbered: first the positions after the last level, and then all that lie below them.
  struct Plan {
    TreeColumns tree_columns;
    Levels levels;
    std::vector<WalkNode> walk_nodes;  // by node; empty if the levels reach every leaf
    size_t walk = 0;                   // the most walk nodes on a path
    std::vector<double> values;        // by output, and within that by node
  };

  struct PlannedTree {
    TreeRoot root;
    std::optional<Plan> plan;
  };

  struct Scratch {
    Buffer<int8_t> columns;
    Buffer<uint8_t> positions;  // a byte column for each of a few trees
  };

  class Planner;

  void drop_short_runs();
  static Span<const PlannedTree> leading_run(Span<const PlannedTree> trees);
  void add_block(Span<const PlannedTree> trees, const RowBlock& block, double* margins, size_t stride, int thread);
  void add_leaves(Span<const PlannedTree> trees, const uint8_t* positions, size_t rows, double* margins,
                  size_t stride) const;
  void walk(const Plan& plan, const Scratch& scratch, size_t rows, double* margins, size_t stride) const;

  Context& context_;
  const BinnedForest& forest_;
  const Layout& layout_;
  SharedColumns shared_columns_;
  std::vector<PlannedTree> trees_;
  size_t columns_ = 0;
  bool has_unplanned_ = false;  // whether any tree has no plan
  PerThread<Scratch> scratches_;
  PerThread<RowPartitioner>& partitioners_;
};

}  // namespace histboost::cpu
