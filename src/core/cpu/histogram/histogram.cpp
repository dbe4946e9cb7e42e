#include "core/cpu/histogram/histogram.h"

#include <algorithm>

#include "core/base/vectors.h"

namespace histboost::cpu {
namespace {

using Word = HistogramView::Word;

// As to_double(gradient_digits(word)), without the signed 64-bit shift that AVX2 lacks.
double gradient_of(PackedPair word) {
  return to_double(static_cast<int64_t>((static_cast<uint64_t>(word) >> 32) ^ 0x80000000) - 0x80000000);
}

double hessian_of(PackedPair word) { return to_double(hessian_digits(word)); }

PackedPair pack(double g, double h) {
  return static_cast<PackedPair>(static_cast<uint64_t>(round_to_integer(g)) << 32) + round_to_integer(h);
}

#ifdef HISTBOOST_VECTORS

using vec::Floats;
using vec::Int32s;
using vec::Int64s;

HB_VECTORS void take_running_vectors(PackedPair* counters, size_t count, Word* sums) {
  Int64s total{};
#pragma GCC unroll 2
  for (size_t slot = 0; slot < count; slot += vec::kLanes<PackedPair>) {
    const Int64s before = total;
    vec::store(before + vec::running_sums(vec::load<Int64s>(counters + slot), total), sums + slot);
    vec::store(Int64s{}, counters + slot);
  }
}

// LeafLoss::split_score() in floats, a vector of slots at a time. The sides are exact until they are converted, and all
// terms are positive, so each score is within a few roundings of the true one.
template <bool kShrinks>
class FloatScorer {
 public:
  FloatScorer(const LeafLoss& loss, PackedPair total)
      : total_g_(static_cast<int32_t>(gradient_digits(total))),
        total_h_(static_cast<int32_t>(hessian_digits(total))),
        too_light_(static_cast<int32_t>(smaller<double>(loss.min_hessian(), INT32_MAX)) - 1),
        lambda_(static_cast<float>(loss.lambda())),
        // Rounding |g| must not lose what little of it is over the threshold.
        alpha_(static_cast<float>(smaller(loss.alpha(), 0x1p32) * (1 - 0x1p-20))) {}

  HB_VECTORS float top(const Word* sums, size_t count, PackedPair less) const {
    Floats tops{};
    for (size_t slot = 0; slot < count; slot += vec::kLanes<float>) {
      const Int64s first = vec::load<Int64s>(sums + slot) - less;
      const Int64s second = vec::load<Int64s>(sums + slot + vec::kLanes<PackedPair>) - less;
      tops = vec::max(tops, score(vec::high_halves(first, second), vec::low_halves(first, second)));
    }
    float top = 0;
    HB_UNROLL for (size_t lane = 0; lane < vec::kLanes<float>; lane += 2) {
      top = larger(top, larger(tops[lane], tops[lane + 1]));
    }
    return top;
  }

 private:
  HB_VECTORS static Floats to_floats(Int32s units) { return __builtin_convertvector(units, Floats); }

  HB_VECTORS Floats score(Int32s left_g, Int32s left_h) const {
    const Int32s right_h = total_h_ - left_h;
    const Floats a = to_floats(left_h) + lambda_;
    const Floats b = to_floats(right_h) + lambda_;
    const Floats sum = (squared(left_g) * b + squared(total_g_ - left_g) * a) / (a * b);
    const Int32s lighter = left_h < right_h ? left_h : right_h;
    return vec::as<Floats>(vec::as<Int32s>(sum) & (lighter > too_light_));
  }

  HB_VECTORS Floats squared(Int32s g) const {
    const Floats size = kShrinks ? vec::max(to_floats(vec::max(g, -g)) - alpha_, Floats{}) : to_floats(g);
    return size * size;
  }

  int32_t total_g_;
  int32_t total_h_;
  int32_t too_light_;
  float lambda_;
  float alpha_;
};

template <bool kShrinks>
HB_VECTORS __attribute__((flatten)) double float_bound(const LeafLoss& loss, const Word* sums, size_t count) {
  const FloatScorer<kShrinks> scorer(loss, sums[count - 1]);
  const float missing_right = sums[0] == 0 ? 0 : scorer.top(sums, count, sums[0]);
  return larger(scorer.top(sums, count, 0), missing_right) * (1 + 0x1p-19);
}

#endif

}  // namespace

void take_running_sums([[maybe_unused]] Simd simd, PackedPair* counters, size_t count, Word* sums) {
#ifdef HISTBOOST_VECTORS
  if (simd >= Simd::vectors) return take_running_vectors(counters, count, sums);
#endif
  PackedPair sum = 0;
  for (size_t slot = 0; slot < count; ++slot) sums[slot] = sum += counters[slot];
  std::fill_n(counters, count, 0);
}

void take_sums(Simd simd, FixedPair* counters, size_t count, HistogramView sums) {
  for_each_lane(simd, count, [=](size_t slot) {
    sums.g[slot] = to_double(counters[slot].g);
    sums.h[slot] = to_double(counters[slot].h);
  });
  std::fill_n(counters, count, FixedPair());
}

void copy_slots(Simd simd, HistogramView from, size_t count, HistogramView to) {
  if (from.is_packed && !to.is_packed) {
    return for_each_lane(simd, count, [=](size_t slot) {
      const PackedPair word = from.words()[slot];
      to.g[slot] = gradient_of(word);
      to.h[slot] = hessian_of(word);
    });
  }
  if (to.is_packed && !from.is_packed) {
    return for_each_lane(simd, count, [=](size_t slot) { to.words()[slot] = pack(from.g[slot], from.h[slot]); });
  }
  if (from.g == to.g) return;
  std::copy_n(from.words(), count, to.words());
  if (!from.is_packed) std::copy_n(from.h, count, to.h);
}

void add_slots(Simd simd, HistogramView from, size_t count, HistogramView to) {
  if (to.is_packed) return for_each_lane(simd, count, [=](size_t slot) { to.words()[slot] += from.words()[slot]; });
  for_each_lane(simd, count, [=](size_t slot) {
    to.g[slot] += from.g[slot];
    to.h[slot] += from.h[slot];
  });
}

void subtract_slots(Simd simd, HistogramView whole, HistogramView part, size_t count, HistogramView rest) {
  if (whole.is_packed) {
    return for_each_lane(simd, count,
                         [=](size_t slot) { rest.words()[slot] = whole.words()[slot] - part.words()[slot]; });
  }
  if (!part.is_packed) {
    return for_each_lane(simd, count, [=](size_t slot) {
      rest.g[slot] = whole.g[slot] - part.g[slot];
      rest.h[slot] = whole.h[slot] - part.h[slot];
    });
  }
  for_each_lane(simd, count, [=](size_t slot) {
    const PackedPair word = part.words()[slot];
    rest.g[slot] = whole.g[slot] - gradient_of(word);
    rest.h[slot] = whole.h[slot] - hessian_of(word);
  });
  copy_slots(simd, rest.packed_if(false), count, rest);
}

double bound_on_scores([[maybe_unused]] Simd simd, [[maybe_unused]] const LeafLoss& loss,
                       [[maybe_unused]] const Word* sums, [[maybe_unused]] size_t count) {
#ifdef HISTBOOST_VECTORS
  constexpr double kMaxLambda = 1e15;  // which keeps the products within a float's range
  if (simd >= Simd::vectors && loss.form() != LeafLoss::Form::clipped && loss.lambda() < kMaxLambda) {
    return (loss.form() == LeafLoss::Form::lasso ? float_bound<true> : float_bound<false>)(loss, sums, count);
  }
#endif
  return kInfinity;
}

}  // namespace histboost::cpu
