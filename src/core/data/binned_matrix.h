#pragma once

#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/base/file.h"
#include "core/data/page.h"

namespace histboost {

class HeapStore;

// Cuts with the layout that follows from them.
struct Binning {
  explicit Binning(Cuts from) : cuts(std::move(from)), layout(cuts) {}

  Cuts cuts;
  Layout layout;
};

// Rows in the only form that the back ends read. All pages but the last are full. They are borrowed from memory or
// mapped from a file, and either way keep their addresses, so the code that reads them is the same.
struct BinnedMatrix {
  std::shared_ptr<const Binning> binning;
  std::vector<Page> pages;
  std::shared_ptr<const MappedFile> file;   // null in memory
  std::shared_ptr<const HeapStore> heap{};  // null unless the pages are in memory and the matrix's own

  const Cuts& cuts() const { return binning->cuts; }
  const Layout& layout() const { return binning->layout; }
  size_t rows() const { return pages.empty() ? 0 : pages.back().first_row() + pages.back().rows(); }
};

// The way to a page's bins. For a page on disk, it has the next one read in the background, and afterwards gives
// back this one's memory.
class PageLease {
 public:
  PageLease(const BinnedMatrix& matrix, size_t index) : file_(matrix.file.get()), page_(matrix.pages[index]) {
    if (file_ == nullptr) return;
    file_->check_unchanged();
    file_->prefetch(both_blocks(matrix.pages[(index + 1) % matrix.pages.size()]));
  }

  PageLease(const PageLease&) = delete;
  PageLease& operator=(const PageLease&) = delete;

  ~PageLease() {
    if (file_ != nullptr) file_->release(both_blocks(page_));
  }

  const Page& operator*() const { return page_; }
  const Page* operator->() const { return &page_; }

 private:
  // In a file, a page's sparse block follows its dense one.
  static Span<const uint8_t> both_blocks(const Page& page) {
    return {page.dense_block().data(), static_cast<size_t>(page.sparse_block().end() - page.dense_block().data())};
  }

  const MappedFile* file_;
  const Page& page_;
};

// For each feature, whether any row lacks it.
inline std::vector<uint8_t> find_missing(Context& context, const BinnedMatrix& matrix) {
  std::vector<std::atomic<bool>> found(matrix.cuts().size());
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    const PageLease page(matrix, p);
    for (const Column& column : matrix.layout().columns()) {
      if (!found[column.feature] && page->has_missing(column)) found[column.feature] = true;
    }
  });
  return {found.begin(), found.end()};
}

// Room for another arrangement of a matrix's bins. It is in memory if the matrix is, and otherwise on disk.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(const BinnedMatrix& matrix, size_t size) : size_(size) {
    if (matrix.file) file_ = std::make_unique<MappedFile>(*matrix.file, size * sizeof(T));
    if (!matrix.file) memory_ = Buffer<T>(size);
  }

  // Has write(out) produce `count` elements, from the `first`. Threads may fill different parts at once.
  template <class Write>
  void fill(size_t first, size_t count, const Write& write) {
    if (!file_) return write(memory_.data() + first);
    const Buffer<T> part(count);
    write(part.data());
    file_->write(first * sizeof(T), {reinterpret_cast<const uint8_t*>(part.data()), count * sizeof(T)});
  }

  const T* data() const { return file_ ? reinterpret_cast<const T*>(file_->bytes().data()) : memory_.data(); }
  size_t size() const { return size_; }

  void prefetch(size_t first, size_t count) const {
    if (file_) file_->prefetch(file_->bytes().subspan(first * sizeof(T), count * sizeof(T)));
  }

  // Gives back the memory of whatever has been read from disk.
  void release() const {
    if (file_) file_->release(file_->bytes());
  }

 private:
  size_t size_ = 0;
  Buffer<T> memory_;
  std::unique_ptr<MappedFile> file_;
};

}  // namespace histboost
