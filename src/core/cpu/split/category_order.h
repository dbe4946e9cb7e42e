#pragma once

#include "core/base/sort.h"
#include "core/cpu/histogram/histogram.h"
#include "core/tree/split.h"

namespace histboost::cpu {

// Sorts a factor's categories as SortedCategory orders them, as far as a search needs. Each thread has its own.
class CategoryOrder {
 public:
  CategoryOrder(size_t max_bins, Simd simd) : simd_(simd), weights_(max_bins + 1), is_chosen_(max_bins + 8) {}

  // Returns bins of which the first `length` are the lowest categories and the last `length` the highest, in order.
  // Most of those between are left out. `length` is from 1 to below `bins`.
  Span<const int32_t> sort_ends(const LeafLoss& loss, HistogramView sums, size_t bins, size_t length) {
    vectorised_widely(simd_, [loss, sums, bins, weights = weights_.data()] {
      HB_LANES for (size_t i = 0; i < bins; ++i) {
        weights[i + 1] = loss.weight({sums.g[i + 1] - sums.g[i], sums.h[i + 1] - sums.h[i]});
      }
    });
    const Bounds unneeded = bins >= 4 * length ? middle(bins, length) : Bounds{0, 0};
    list_outside(unneeded, bins);
    const auto key = [weights = weights_.data()](int32_t bin) { return weights[bin]; };
    small_sort(simd_, Span<int32_t>(order_), key);
    small_sort(simd_, Span<int32_t>(positive_), key);
    if (unneeded.lower >= 0 || unneeded.upper <= 0) list_zeros(bins, length);
    order_.insert(order_.end(), positive_.begin(), positive_.end());
    return order_;
  }

 private:
  // Lists the categories outside the range by sign: the negative ones in order_, and the others in positive_. They are
  // few, so eight flags are skipped at a time.
  void list_outside(Bounds range, size_t bins) {
    for_each_lane(simd_, bins, [range, weights = &weights_[1], is_chosen = is_chosen_.data()](size_t i) {
      is_chosen[i] = int{weights[i] != 0} & (int{weights[i] <= range.lower} | int{weights[i] >= range.upper});
    });
    std::fill_n(&is_chosen_[bins], 8, 0);
    order_.clear();
    positive_.clear();
    for (size_t first = 0; first < bins; first += 8) {
      const uint8_t* some = &is_chosen_[first];
      uint64_t flags = 0;
      HB_UNROLL for (size_t i = 0; i < 8; ++i) flags |= uint64_t{some[i]} << 8 * i;  // compiled to one load
      for (; flags != 0; flags &= flags - 1) {
        const auto bin = static_cast<int32_t>(first + __builtin_ctzll(flags) / 8 + 1);
        (weights_[bin] < 0 ? order_ : positive_).push_back(bin);
      }
    }
  }

  // Categories under min_child_weight have zero weight, and may be most of them. They are already in order, and no end
  // has room for more than the first or the last `length`.
  void list_zeros(size_t bins, size_t length) {
    size_t low = 1;
    for (const size_t full = order_.size() + length; low <= bins && order_.size() < full; ++low) {
      if (weights_[low] == 0) order_.push_back(static_cast<int32_t>(low));
    }
    const size_t first = order_.size();
    for (size_t high = bins; high >= low && order_.size() < first + length; --high) {
      if (weights_[high] == 0) order_.push_back(static_cast<int32_t>(high));
    }
    std::reverse(order_.data() + first, order_.data() + order_.size());
  }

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

  Simd simd_;
  Buffer<double> weights_;  // by bin
  Buffer<uint8_t> is_chosen_;
  std::vector<int32_t> order_;
  std::vector<int32_t> positive_;
  std::vector<double> lows_;
  std::vector<double> highs_;
};

}  // namespace histboost::cpu
