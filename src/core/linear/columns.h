#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/data/window.h"

namespace histboost::linear {

// A table's features as coordinate descent reads them, followed by a column of ones for the bias. A missing value adds
// nothing to a margin, so here it is a zero.
//
// Each column is dense or sparse according to its values and never to its container, which makes sums over it the same
// from any container. One that the batch already holds in that form is borrowed.
class Columns {
 public:
  // Throws if a value is infinite, and asks `name_of` what to call its feature.
  Columns(Context& context, const Batch& batch, const std::function<std::string(size_t)>& name_of);
  ~Columns();

  size_t rows() const { return columns_.back().count; }
  size_t features() const { return columns_.size() - 1; }
  size_t entries() const { return entries_; }

  const Cells& operator[](size_t feature) const { return columns_[feature]; }

 private:
  struct Copies;

  std::vector<Cells> columns_;
  std::unique_ptr<Copies> copies_;
  size_t entries_ = 0;
};

// The cells from the begin-th up to the end-th.
inline Cells slice(const Cells& cells, size_t begin, size_t end) {
  return {cells.values + begin, end - begin, cells.rows != nullptr ? cells.rows + begin : nullptr,
          cells.first_row + begin};
}

}  // namespace histboost::linear
