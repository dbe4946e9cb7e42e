#pragma once

// How a thread tries the thresholds in a range of one column's bins. `Bins` gives the units() of each bin.

#include "core/gpu/runtime.cuh"

namespace histboost::gpu::search {

// Some of a column's bins, and the sum of those before them.
struct BinRange {
  uint32_t begin;
  uint32_t end;
  FixedPair before;
};

// A warp's lanes each go on to their next threshold, and then score those together.
template <class Bins>
__device__ void try_thresholds(SplitEvaluator& evaluator, const Bins& bins, BinRange range, Thresholds tried) {
  FixedPair through = range.before;
  uint32_t bin = range.begin;
  for (uint32_t next = tried.first_from(bin); next < range.end; next = tried.after(next)) {
#pragma unroll 1
    for (; bin <= next; ++bin) through = through + bins.units(bin);
    evaluator.threshold(static_cast<int32_t>(next), to_sums(through));
  }
}

// An upper bound on a split's score, in floats. Unlike the score itself it needs no branch, so a thread can work on
// several at once. Its slack is larger than all its rounding errors together.
class FloatBound {
 public:
  // A limit on the leaves' weights can only lower the score that they would have with no lasso.
  __device__ FloatBound(const LeafLoss& loss, GradientSum total)
      : total_(to_units(total)),
        lambda_(static_cast<float>(smaller(loss.lambda(), 1e20))),
        alpha_(loss.form() == LeafLoss::Form::lasso ? static_cast<float>(loss.alpha()) : 0),
        min_hessian_(static_cast<float>(loss.min_hessian())) {}

  __device__ float of(FixedPair left) const {
    const auto left_h = static_cast<float>(left.h);
    const auto right_h = static_cast<float>(total_.h - left.h);
    const float sum = side(left.g, left_h) + side(total_.g - left.g, right_h);
    return smaller(left_h, right_h) >= min_hessian_ ? sum : 0;
  }

 private:
  __device__ float side(int64_t g, float h) const {
    constexpr float kSlack = 1 + 0x1p-19F;
    const float shrunk = larger(fabsf(static_cast<float>(g)) * kSlack - alpha_, 0.0F);
    return __fdividef(shrunk * shrunk, h + lambda_);
  }

  FixedPair total_;
  float lambda_;
  float alpha_;
  float min_hessian_;
};

// Calls visit(bin, through, bound) for each threshold. In a run of thresholds with only empty bins between them, ties
// go to the first if missing values go right and to the last if they go left. So the others get a bound of 0.
template <bool kHasMissing, class Bins, class Visit>
__device__ void for_each_bound(const FloatBound& bound, const Bins& bins, uint32_t last_bin, BinRange range,
                               const Visit& visit) {
  const auto is_filled = [](FixedPair units) { return (units.g | units.h) != 0; };
  const FixedPair missing = kHasMissing ? bins.units(kMissingBin) : FixedPair();
  FixedPair through = range.before;
  FixedPair next = bins.units(smaller(range.begin, last_bin));
#pragma unroll 1
  for (uint32_t bin = range.begin; bin < smaller(range.end, last_bin); ++bin) {
    const FixedPair own = next;
    next = bins.units(bin + 1);
    through = through + own;
    const float missing_right = bound.of(through - missing);
    const float missing_left = kHasMissing ? bound.of(through) : 0;
    const bool ends_run = bin == kMissingBin || bin + 1 == last_bin || is_filled(next);
    visit(bin, through, larger(is_filled(own) ? missing_right : 0, ends_run ? missing_left : 0));
  }
}

// Finds what trying every threshold would, for a whole warp and a tree with one output. Each lane scores only the
// threshold with its highest bound, unless another's bound reaches the `best` score of any lane.
template <class Bins>
__device__ void try_promising_thresholds(SplitEvaluator& evaluator, const FloatBound& bound, const Bins& bins,
                                         uint32_t last_bin, BinRange range, const Candidate& best) {
  float highest = 0;
  float second = 0;
  uint32_t highest_bin = 0;
  FixedPair highest_through;
  const auto note = [&](uint32_t bin, FixedPair through, float own) {
    second = larger(second, smaller(own, highest));
    if (own > highest) highest = own, highest_bin = bin, highest_through = through;
  };
  if (warp_ballot(evaluator.has_missing()) != 0) {
    for_each_bound<true>(bound, bins, last_bin, range, note);
  } else {
    for_each_bound<false>(bound, bins, last_bin, range, note);
  }
  if (highest > 0) evaluator.threshold(static_cast<int32_t>(highest_bin), to_sums(highest_through));

  const auto least = bit_cast<float>(larger(warp_max(bit_cast<uint32_t>(static_cast<float>(best.score))), 1U));
  if (second < least) return;
  for_each_bound<true>(bound, bins, last_bin, range, [&](uint32_t bin, FixedPair through, float own) {
    if (own >= least && bin != highest_bin) evaluator.threshold(static_cast<int32_t>(bin), to_sums(through));
  });
}

}  // namespace histboost::gpu::search
