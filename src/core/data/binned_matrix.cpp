#include "core/data/binned_matrix.h"

#include <atomic>

namespace histboost {
namespace {

// In a file, a page's sparse block follows its dense one.
Span<const uint8_t> both_blocks(const Page& page) {
  return {page.dense_block().data(), static_cast<size_t>(page.sparse_block().end() - page.dense_block().data())};
}

}  // namespace

PageLease::PageLease(const BinnedMatrix& matrix, size_t index) : file_(matrix.file.get()), page_(matrix.pages[index]) {
  if (file_ == nullptr) return;
  file_->check_unchanged();
  file_->prefetch(both_blocks(matrix.pages[(index + 1) % matrix.pages.size()]));
}

PageLease::~PageLease() {
  if (file_ != nullptr) file_->release(both_blocks(page_));
}

std::vector<uint8_t> find_missing(Context& context, const BinnedMatrix& matrix) {
  std::vector<std::atomic<bool>> found(matrix.cuts().size());
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    const PageLease page(matrix, p);
    for (const Column& column : matrix.layout().columns()) {
      if (!found[column.feature] && page->has_missing(column)) found[column.feature] = true;
    }
  });
  return {found.begin(), found.end()};
}

}  // namespace histboost
