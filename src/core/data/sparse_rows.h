#pragma once

#include "core/data/binned_matrix.h"

namespace histboost {

// A matrix's sparse entries by row, as the histogram slots that they add to. Each row's slots ascend.
class SparseRows {
 public:
  SparseRows() = default;

  // `numbers`, if there are any, stand in for the layout's slots, and need not ascend. They are kept in 16 bits if they
  // all fit, which halves the memory that a histogram reads.
  SparseRows(Context& context, const BinnedMatrix& matrix, Span<const uint32_t> numbers = {});

  // Row r has the slots from starts()[r] up to starts()[r + 1].
  const uint64_t* starts() const { return starts_.data(); }
  const uint32_t* slots() const { return slots_.data(); }  // if there were no `numbers`
  size_t entries() const { return slots_.size() + short_slots_.size(); }
  size_t bytes() const { return slots_.size() * sizeof(uint32_t) + short_slots_.size() * sizeof(uint16_t); }

  // Calls visit(slots) with the Scratch that has them, whatever their width.
  template <class Visit>
  void with_slots(const Visit& visit) const {
    short_slots_.size() > 0 ? visit(short_slots_) : visit(slots_);
  }

  void prefetch(size_t begin, size_t end) const {
    with_slots([&](const auto& slots) { slots.prefetch(starts_[begin], starts_[end] - starts_[begin]); });
  }
  void release() const {
    with_slots([](const auto& slots) { slots.release(); });
  }

 private:
  Buffer<uint64_t> starts_;
  Scratch<uint32_t> slots_;
  Scratch<uint16_t> short_slots_;
};

}  // namespace histboost
