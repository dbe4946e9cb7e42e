#pragma once

#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/tree/binned_tree.h"

namespace histboost::cpu {

// Partitions lists of a page's rows by splits; node_rows.h draws an example. Each thread has its own.
//
// Whole lists move a node at a time, not each row down its own path: the rule stays in registers, one column is read
// at a time, and there is no branch to mispredict.
class RowPartitioner {
 public:
  RowPartitioner(const Layout& layout, size_t max_rows, Simd simd);

  // Puts the rows that go left first, keeping their order, and returns how many they are. The rows must ascend.
  size_t partition(const Page& page, const Rule& rule, const uint32_t* sets, Span<PageRow> rows);

  // The same, by a 0 or a 1 for each of the page's rows.
  size_t partition(const uint8_t* sides, Span<PageRow> rows);

  // Records the leaf that each row reaches from `node`, by the row's number in the page. Reorders the rows.
  void find_leaves(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows, int32_t* leaves);

  // The same, but it keeps them for add_leaf_values().
  void find_leaves(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows) {
    find_leaves(page, forest, node, rows, leaves_.data());
  }

  // Adds the values of those leaves to the margins of `count` rows from the `first`. Outputs lie `stride` apart. One
  // pass in order is quicker than adding each leaf to its scattered rows.
  void add_leaf_values(const BinnedForest& forest, size_t first, size_t count, double* margins, size_t stride) const;

 private:
  // The first fills sides_. The second moves the rows by those, and returns how many go left.
  void test(const Page& page, const Rule& rule, const uint32_t* sets, Span<const PageRow> rows);
  size_t move(Span<PageRow> rows);

  struct Pending {
    int32_t node;
    Span<PageRow> rows;
  };

  const Layout& layout_;
  Simd simd_;
  Buffer<PageRow> right_rows_;
  Buffer<uint32_t> sides_;
  Buffer<int32_t> leaves_;
  // For a sparse column, the rows that go the other way from its default bin. All are clear between uses.
  std::vector<uint8_t> marks_;
  std::vector<Pending> pending_;
};

inline PerThread<RowPartitioner> make_partitioners(const Context& context, const Layout& layout, size_t max_rows) {
  return {context, [&layout, max_rows, simd = context.simd()] { return RowPartitioner(layout, max_rows, simd); }};
}

}  // namespace histboost::cpu
