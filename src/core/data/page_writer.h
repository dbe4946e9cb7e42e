#pragma once

#include <memory>
#include <vector>

#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/data/batch.h"
#include "core/data/binned_matrix.h"
#include "core/data/window.h"

namespace histboost {

// Owns the blocks that pages are views of.
class PageStore {
 public:
  virtual ~PageStore() = default;

  // An uninitialised block, aligned for any cell. Each page asks for its dense block and then its sparse one.
  virtual Span<uint8_t> allocate(size_t bytes) = 0;
};

class HeapStore : public PageStore {
 public:
  Span<uint8_t> allocate(size_t bytes) override { return blocks_.emplace_back(bytes); }

 private:
  std::vector<Buffer<uint8_t>> blocks_;
};

// Bins rows into pages. Pages break at fixed rows, wherever the batches do.
class PageWriter {
 public:
  PageWriter(Context& context, std::shared_ptr<const Binning> binning, size_t rows, PageStore& store);

  void add(const Batch& batch, size_t begin, size_t end);

  // Throws unless the rows that were promised have all come.
  BinnedMatrix finish();

 private:
  void open_page();
  void close_page();
  template <class Cell>
  void write_dense(const Window& window, const Column& column);
  void write_sparse(const Window& window, const Column& column);

  Context& context_;
  PageStore& store_;
  BinnedMatrix matrix_;
  size_t rows_;

  // The open page.
  size_t page_rows_ = 0;
  size_t filled_ = 0;
  Span<uint8_t> dense_;
  std::vector<std::vector<SparseEntry>> entries_;
};

// Bins a source of `rows` rows in one pass.
BinnedMatrix bin_source(Context& context, BatchSource& source, size_t rows, std::shared_ptr<const Binning> binning,
                        PageStore& store);

}  // namespace histboost
