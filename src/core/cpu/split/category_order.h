#pragma once

#include "core/base/sort.h"
#include "core/cpu/histogram/histogram.h"
#include "core/tree/split.h"

namespace histboost::cpu {

// Sorts a factor's categories as SortedCategory orders them, as far as a search needs. Each thread has its own.
class CategoryOrder {
 public:
  CategoryOrder(size_t max_bins, Simd simd) : simd_(simd), weights_(max_bins + 1) {
    for (Buffer<int32_t>& bins : by_sign_) bins = Buffer<int32_t>(max_bins + 1);
  }

  // Returns bins of which the first `length` are the lowest categories and the last `length` the highest, in order.
  // Most of those between are left out. `length` is from 1 to below `bins`.
  Span<const int32_t> sort_ends(const LeafLoss& loss, HistogramView sums, size_t bins, size_t length) {
    double* weights = weights_.data();
    for_each_lane(simd_, bins, [=](size_t i) {
      weights[i + 1] = loss.weight({sums.g[i + 1] - sums.g[i], sums.h[i + 1] - sums.h[i]});
    });
    const Bounds unneeded = bins >= 4 * length ? middle(bins, length) : Bounds{0, 0};
    // Categories under min_child_weight have zero weight, and may be most of them. They are already in order.
    int32_t* negative = by_sign_[0].data();
    int32_t* zero = by_sign_[1].data();
    int32_t* positive = by_sign_[2].data();
    int32_t* needed_end = zero;
    for (size_t bin = 1; bin <= bins; ++bin) {
      *needed_end = static_cast<int32_t>(bin);
      needed_end += static_cast<int>(weights[bin] <= unneeded.lower) | static_cast<int>(weights[bin] >= unneeded.upper);
    }
    for (const int32_t bin : Span<const int32_t>(zero, needed_end - zero)) {
      *negative = *zero = *positive = bin;
      negative += weights[bin] < 0;
      zero += weights[bin] == 0;
      positive += weights[bin] > 0;
    }
    sort({by_sign_[0].data(), static_cast<size_t>(negative - by_sign_[0].data())});
    sort({by_sign_[2].data(), static_cast<size_t>(positive - by_sign_[2].data())});
    const int32_t* end = std::copy(by_sign_[2].data(), positive, std::copy(by_sign_[1].data(), zero, negative));
    return {by_sign_[0].data(), static_cast<size_t>(end - by_sign_[0].data())};
  }

 private:
  // A range of weights whose inside holds no category of either end. The categories are put in 2 * length groups, so
  // `length` of them are as low as the median of the groups' minima, and likewise for the maxima.
  Bounds middle(size_t bins, size_t length) {
    const size_t groups = 2 * length;
    lows_.assign(groups, kInfinity);
    highs_.assign(groups, -kInfinity);
    for (size_t first = 1; first <= bins; first += groups) {
      for_each_lane(simd_, std::min(groups, bins + 1 - first),
                    [weights = &weights_[first], lows = lows_.data(), highs = highs_.data()](size_t i) {
                      lows[i] = smaller(lows[i], weights[i]);
                      highs[i] = larger(highs[i], weights[i]);
                    });
    }
    std::nth_element(lows_.data(), &lows_[length - 1], lows_.data() + groups);
    std::nth_element(highs_.data(), &highs_[length - 1], highs_.data() + groups, std::greater());
    return {lows_[length - 1], highs_[length - 1]};
  }

  void sort(Span<int32_t> bins) {
    small_sort(simd_, bins, [weights = weights_.data()](int32_t bin) { return weights[bin]; });
  }

  Simd simd_;
  Buffer<double> weights_;  // by bin
  std::array<Buffer<int32_t>, 3> by_sign_;
  std::vector<double> lows_;
  std::vector<double> highs_;
};

}  // namespace histboost::cpu
