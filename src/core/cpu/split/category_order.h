#pragma once

#include <array>
#include <vector>

#include "core/base/simd.h"
#include "core/cpu/histogram/histogram.h"
#include "core/tree/split.h"

namespace histboost::cpu {

// Sorts a factor's categories as SortedCategory orders them, as far as a search needs. Each thread has its own.
class CategoryOrder {
 public:
  CategoryOrder(size_t max_bins, Simd simd);

  // Returns bins of which the first `length` are the lowest categories and the last `length` the highest, in order.
  // Most of those between are left out. `length` is from 1 to below `bins`.
  Span<const int32_t> sort_ends(const LeafLoss& loss, HistogramView sums, size_t bins, size_t length);

 private:
  Bounds middle(size_t bins, size_t length);
  void sort(Span<int32_t> bins);

  Simd simd_;
  Buffer<double> weights_;  // by bin
  std::array<Buffer<int32_t>, 3> by_sign_;
  std::vector<double> lows_;
  std::vector<double> highs_;
};

}  // namespace histboost::cpu
