#pragma once

// Adds a planned forest to the margins of pages. It borrows its arguments.
//
// Rows go through the trees in blocks. For each, every distinct split gets a mask of the rows that go right, and each
// tree's twigs combine those masks into the rows' positions. Below the top of a large tree, rows walk node by node.

#include "core/cpu/partition/partitioner.h"
#include "core/cpu/predict/plan.h"

namespace histboost::cpu {

// The fewest rows that are worth a task of their own, whatever the trees.
constexpr size_t kBlockRows = 1024;

// How many rows to partition at a time, if the threads have `rows` to share: a power of two.
size_t partition_block_rows(const Context& context, const Layout& layout, size_t rows);

// Fills the list with the rows from `first` on.
Span<PageRow> list_rows(size_t first, const Buffer<PageRow>& rows, Simd simd);

// A forest's trees from `first` up to `end`.
struct TreeRange {
  size_t first = 0;
  size_t end = SIZE_MAX;

  bool has(size_t tree) const { return tree >= first && tree < end; }
};

class Predictor {
 public:
  // It adds only the trees in `range`. No page that is to come has more than `rows`.
  Predictor(Context& context, const ForestPlan& plan, TreeRange range, size_t rows,
            PerThread<RowPartitioner>& partitioners);

  // How many rows to give a thread at a time, if there are `rows` to share. No task then spans two pages.
  size_t task_rows(size_t rows) const;

  // Adds to the margins of a task's rows. `margins` are the page's, and outputs lie `stride` apart.
  void add(const RowBlock& rows, double* margins, size_t stride, int thread);

 private:
  using Bundle = ForestPlan::Bundle;
  using PlannedTree = ForestPlan::PlannedTree;
  using Position = Twigs::Position;
  using Stage = ForestPlan::Stage;

  // Where a task's sums go: those of its first row, and how far apart the outputs lie.
  struct Sums {
    double* first;
    size_t stride;

    double* of(size_t output) const { return first + output * stride; }
  };

  struct Scratch {
    Buffer<RowMask> all_masks;
    RowMask* masks;  // the one that is numbered 0
    Buffer<RowMask> reaches;
    Buffer<Position> positions;  // a tree after another
    Buffer<Bin> bins;            // for walks
    std::vector<const SparseEntry*> cursors{};
  };

  Scratch make_scratch() const;
  bool is_wanted(const Bundle& bundle) const;
  void add_by_partitioning(const RowBlock& rows, double* margins, size_t stride, int thread);
  void add_whole_trees(const Stage& stage, const RowBlock& rows, Sums sums, Scratch& scratch) const;
  void add_with_walks(const Stage& stage, const RowBlock& rows, Sums sums, Scratch& scratch) const;
  void fill_masks(const Stage& stage, const RowBlock& block, Scratch& scratch) const;
  void find_positions(const Bundle& bundle, const Scratch& scratch, Position* positions, size_t gap) const;
  void add_leaves(Span<const PlannedTree> trees, const Position* positions, size_t rows, Sums sums) const;
  void walk(const PlannedTree& tree, const Position* positions, const Bin* bins, size_t rows, Sums sums) const;

  Context& context_;
  const ForestPlan& plan_;
  TreeRange range_;
  size_t most_task_rows_;
  size_t walk_gap_;  // between the positions of one tree and the next, in a stage that walks
  PerThread<Scratch> scratches_;
  PerThread<RowPartitioner>& partitioners_;
};

}  // namespace histboost::cpu
