#include "core/cpu/margins.h"

#include <algorithm>

namespace histboost::cpu {

CpuMargins::CpuMargins(Context& context, const BinnedMatrix& matrix, Span<double> values)
    : context_(context), matrix_(matrix), values_(values), routers_(context, [&context, &matrix] {
        return Router(matrix.layout(), matrix.pages.front().rows(), context.simd());
      }) {}

// Calls visit(router, page, rows, tree) for each tree in turn, with each block of a page's rows in order.
template <class Visit>
void CpuMargins::for_each_block(size_t trees, const Visit& visit) {
  // Long enough to fill deep nodes, and short enough that the block's columns stay cached from tree to tree.
  size_t block = std::min<size_t>(matrix_.layout().page_rows(), 16384);
  while (block > 1024 && matrix_.rows() < block * context_.threads()) block /= 2;

  context_.parallel_blocks(matrix_.rows(), block, [&](size_t begin, size_t end, int thread) {
    const PageLease lease(matrix_, begin / matrix_.layout().page_rows());
    const Page& page = *lease;
    Buffer<PageRow> rows(end - begin);
    for (size_t t = 0; t < trees; ++t) {
      if (t % 64 == 63) context_.checkpoint();
      for_each_lane(context_.simd(), rows.size(), [at = rows.data(), first = begin - page.first_row()](size_t i) {
        at[i] = static_cast<PageRow>(first + i);
      });
      visit(router(thread), page, rows, t);
    }
  });
}

void CpuMargins::add(const BinnedForest& forest) {
  for_each_block(forest.trees.size(), [&](Router& router, const Page& page, Span<PageRow> rows, size_t t) {
    router.descend(page, forest, forest.trees[t].node, rows, of(page, forest.trees[t].output), matrix_.rows());
  });
}

void CpuMargins::find_leaves(const BinnedForest& tree, Span<int32_t> leaves) {
  for_each_block(1, [&](Router& router, const Page& page, Span<PageRow> rows, size_t) {
    router.find_leaves(page, tree, rows, &leaves[page.first_row()]);
  });
}

}  // namespace histboost::cpu
