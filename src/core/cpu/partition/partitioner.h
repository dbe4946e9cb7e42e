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

  // Puts the rows that go left first, keeping their order, and returns how many they are.
  size_t partition(const Page& page, const Rule& rule, const uint32_t* sets, Span<PageRow> rows);

  // The same, by a 0 or a 1 for each of the page's rows.
  size_t partition(const uint8_t* sides, Span<PageRow> rows);

  // Adds to each row's margins, which lie `stride` apart, the values of the leaf that it reaches from `node`.
  // Reorders the rows.
  void add_leaf_values(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows, double* margins,
                       size_t stride);

  // Records each row's leaf instead.
  void find_leaves(const Page& page, const BinnedForest& forest, Span<PageRow> rows, int32_t* leaves);

 private:
  template <class Kernel>
  void with_test(const Page& page, const Rule& rule, const uint32_t* sets, Span<const PageRow> rows,
                 const Kernel& kernel);

  template <class Finish>
  void walk(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows, const Finish& finish);

  struct Pending {
    int32_t node;
    Span<PageRow> rows;
  };

  const Layout& layout_;
  Simd simd_;
  Buffer<PageRow> right_rows_;
  // For a sparse column, the rows that go the other way from its default bin. All are clear between uses.
  std::vector<uint8_t> marks_;
  std::vector<Pending> pending_;
};

inline PerThread<RowPartitioner> make_partitioners(const Context& context, const Layout& layout, size_t max_rows) {
  return {context, [&layout, max_rows, simd = context.simd()] { return RowPartitioner(layout, max_rows, simd); }};
}

}  // namespace histboost::cpu
