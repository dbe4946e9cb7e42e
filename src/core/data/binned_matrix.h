#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/base/context.h"
#include "core/base/file.h"
#include "core/data/cuts.h"
#include "core/data/layout.h"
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
  PageLease(const BinnedMatrix& matrix, size_t index);
  PageLease(const PageLease&) = delete;
  PageLease& operator=(const PageLease&) = delete;
  ~PageLease();

  const Page& operator*() const { return page_; }
  const Page* operator->() const { return &page_; }

 private:
  const MappedFile* file_;
  const Page& page_;
};

// For each feature, whether any row lacks it.
std::vector<uint8_t> find_missing(Context& context, const BinnedMatrix& matrix);

}  // namespace histboost
