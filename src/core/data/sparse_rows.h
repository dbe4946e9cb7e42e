#pragma once

#include "core/data/binned_matrix.h"

namespace histboost {

// A matrix's sparse entries by row, as the histogram slots that they add to. Each row's slots ascend.
class SparseRows {
 public:
  SparseRows() = default;

  // `numbers`, if there are any, stand in for the layout's slots, and need not ascend.
  SparseRows(Context& context, const BinnedMatrix& matrix, Span<const uint32_t> numbers = {});

  // Row r has the slots from starts()[r] up to starts()[r + 1].
  const uint64_t* starts() const { return starts_.data(); }
  const uint32_t* slots() const { return slots_.data(); }
  size_t entries() const { return slots_.size(); }

  void prefetch(size_t begin, size_t end) const { slots_.prefetch(starts_[begin], starts_[end] - starts_[begin]); }
  void release() const { slots_.release(); }

 private:
  Buffer<uint64_t> starts_;
  Scratch<uint32_t> slots_;
};

}  // namespace histboost
