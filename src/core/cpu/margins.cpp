#include "core/cpu/margins.h"

#include <algorithm>

namespace histboost::cpu {

CpuMargins::CpuMargins(Context& context, const BinnedMatrix& matrix, Span<double> values)
    : context_(context), matrix_(matrix), values_(values), routers_(context, [&context, &matrix] {
        return Router(matrix.layout(), matrix.pages.front().rows(), context.simd());
      }) {}

void CpuMargins::add(const BinnedForest& forest) {
  // Long enough to fill deep nodes, and short enough that the block's columns stay cached from tree to tree.
  size_t block = std::min<size_t>(matrix_.layout().page_rows(), 16384);
  while (block > 1024 && matrix_.rows() < block * context_.threads()) block /= 2;

  context_.parallel_blocks(matrix_.rows(), block, [&](size_t begin, size_t end, int thread) {
    const PageLease lease(matrix_, begin / matrix_.layout().page_rows());
    const Page& page = *lease;
    Buffer<PageRow> rows(end - begin);
    for (size_t t = 0; t < forest.trees.size(); ++t) {
      if (t % 64 == 63) context_.checkpoint();
      for_each_lane(context_.simd(), rows.size(), [at = rows.data(), first = begin - page.first_row()](size_t i) {
        at[i] = static_cast<PageRow>(first + i);
      });
      router(thread).descend(page, forest, forest.trees[t].node, rows, of(page, forest.trees[t].output));
    }
  });
}

}  // namespace histboost::cpu
