#include "core/data/binned_matrix.h"

#include <algorithm>

namespace histboost {

std::vector<uint8_t> find_missing(Context& context, const BinnedMatrix& matrix) {
  std::vector<uint8_t> found(matrix.cuts().size());
  context.parallel_blocks(found.size(), 1 + found.size() / 256, [&](size_t begin, size_t end, int) {
    for (size_t f = begin; f < end; ++f) {
      found[f] = std::any_of(matrix.pages.begin(), matrix.pages.end(),
                             [&](const Page& page) { return page.has_missing(matrix.layout().column_of(f)); });
    }
  });
  return found;
}

}  // namespace histboost
