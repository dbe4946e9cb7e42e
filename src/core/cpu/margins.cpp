#include "core/cpu/margins.h"

#include <algorithm>

#include "core/cpu/sweep.h"

namespace histboost::cpu {

CpuMargins::CpuMargins(Context& context, const BinnedMatrix& matrix, Span<double> values)
    : context_(context), matrix_(matrix), values_(values), routers_(context, [&context, &matrix] {
        return Router(matrix.layout(), matrix.pages.front().rows(), context.simd());
      }) {}

// Calls visit(router, page, first, rows) for each block: the page's rows from `first` on, with room for a list of them.
template <class Visit>
void CpuMargins::for_each_block(const Visit& visit) {
  // Long enough to fill deep nodes, and short enough that the block's columns stay cached from tree to tree.
  size_t block = std::min<size_t>(matrix_.layout().page_rows(), 16384);
  while (block > 1024 && matrix_.rows() < block * context_.threads()) block /= 2;

  context_.parallel_blocks(matrix_.rows(), block, [&](size_t begin, size_t end, int thread) {
    const PageLease lease(matrix_, begin / matrix_.layout().page_rows());
    visit(router(thread), *lease, begin - lease->first_row(), Buffer<PageRow>(end - begin));
  });
}

Span<PageRow> CpuMargins::list_rows(size_t first, const Buffer<PageRow>& rows) const {
  for_each_lane(context_.simd(), rows.size(),
                [at = rows.data(), first](size_t i) { at[i] = static_cast<PageRow>(first + i); });
  return {rows.data(), rows.size()};
}

void CpuMargins::add(const BinnedForest& forest) {
  const Sweep sweep(forest, matrix_);
  const std::vector<TreeRoot>& trees = forest.trees;
  for_each_block([&](Router& router, const Page& page, size_t first, const Buffer<PageRow>& rows) {
    const Buffer<uint8_t> scratch(sweep.scratch_bytes());
    for (size_t begin = 0, end = 1; begin < trees.size(); begin = end++) {
      context_.checkpoint();
      if (!sweep.takes(begin)) {
        router.descend(page, forest, trees[begin].node, list_rows(first, rows), of(page, trees[begin].output),
                       matrix_.rows());
        continue;
      }
      // A run of trees goes over a few rows at a time, whose bins and margins then stay in the nearest cache.
      while (end < std::min(trees.size(), begin + 128) && sweep.takes(end)) ++end;
      for (size_t row = first; row < first + rows.size(); row += Sweep::kRows) {
        const size_t count = std::min(Sweep::kRows, first + rows.size() - row);
        for (size_t t = begin; t < end; ++t) {
          sweep.add(t, page, row, count, scratch.data(), of(page, trees[t].output) + row, context_.simd());
        }
      }
    }
  });
}

void CpuMargins::find_leaves(const BinnedForest& tree, Span<int32_t> leaves) {
  for_each_block([&](Router& router, const Page& page, size_t first, const Buffer<PageRow>& rows) {
    router.find_leaves(page, tree, list_rows(first, rows), &leaves[page.first_row()]);
  });
}

}  // namespace histboost::cpu
