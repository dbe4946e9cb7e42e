#pragma once

#include "core/cpu/histogram/histogram.h"
#include "core/cpu/histogram/tiles.h"

namespace histboost::cpu {

// Bounds the scores of one node's numeric splits. It works in floats, several times faster than the scores themselves.
//
// Let a and b be the two sides' hessians, each plus lambda, T their sum, and G the node's gradient. Then
//
//   left_g^2 / a + right_g^2 / b  =  G^2 / T + T d^2 / (a b),     where d = left_g - a G / T.
//
// Only d^2 / (a b) differs between splits, so only that is worked out for each. A limit on the leaves' weights can only
// lower a score, so this bounds the clipped form too. The lasso's scores are worked out whole, which is tighter.
class ScoreBound {
 public:
  ScoreBound(Simd simd, const LeafLoss& loss, GradientSum total);

  // No split of a dense column with these `count` slots scores more than this. Infinite if there is no quick bound.
  double of(const HistogramView& sums, size_t count) const;

  // A little under a finite `bound`. The best split nearly always reaches it, and few others do.
  double just_under(double bound) const { return bound - (bound - base_) / 128; }

  // Some slots, outside which all splits score less than `least`. It needs a column with a finite bound.
  SlotRange reaching(double least, const HistogramView& sums, size_t count) const;

 private:
  template <class Visit>
  HB_VECTORS void for_each_vector(const HistogramView& sums, size_t count, const Visit& visit) const;
  HB_VECTORS double find_bound(const HistogramView& sums, size_t count) const;
  HB_VECTORS SlotRange find_range(float least, const HistogramView& sums, size_t count) const;

  GradientSum total_;
  bool is_quick_;
  bool has_splits_;
  bool shrinks_;
  // A bound is base_ + scale_ times the top of what is worked out for each split.
  double base_ = 0;
  double scale_ = 0;
  float lambda_ = 0;
  float alpha_ = 0;
  float slope_ = 0;      // G / T
  float too_small_ = 0;  // a split with a side under min_child_weight is known by its small product a b
};

}  // namespace histboost::cpu
