#include "core/cpu/histogram/histogram.h"

#include <algorithm>

#ifdef HISTBOOST_X86
#include <immintrin.h>
#endif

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

#ifdef HISTBOOST_X86

HB_AVX2 __m256i load(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
HB_AVX2 void store(__m256i value, void* to) { _mm256_storeu_si256(static_cast<__m256i*>(to), value); }

HB_AVX2 void take_running_fours(PackedPair* counters, size_t count, Word* sums) {
  const __m256i zero = _mm256_setzero_si256();
  __m256i before = zero;
#pragma GCC unroll 2
  for (size_t slot = 0; slot < count; slot += 4) {
    const __m256i bins = load(counters + slot);                  // a, b, c, d
    const __m256i pairs = bins + _mm256_slli_si256(bins, 8);     // a, a + b, c, c + d
    const __m256i halves = _mm256_unpackhi_epi64(pairs, pairs);  // a + b, a + b, c + d, c + d
    const __m256i swapped = _mm256_permute2x128_si256(halves, halves, 1);
    store(before + (pairs + _mm256_blend_epi32(zero, swapped, 0xf0)), sums + slot);
    store(zero, counters + slot);
    before += halves + swapped;
  }
}

// LeafLoss::split_score() in floats, eight slots at a time. The sides are exact until they are converted, and all terms
// are positive, so each score is within a few roundings of the true one.
template <bool kShrinks>
class FloatScorer {
 public:
  HB_AVX2 FloatScorer(const LeafLoss& loss, PackedPair total)
      : total_g_(_mm256_set1_epi32(static_cast<int32_t>(gradient_digits(total)))),
        total_h_(_mm256_set1_epi32(static_cast<int32_t>(hessian_digits(total)))),
        too_light_(_mm256_set1_epi32(static_cast<int32_t>(smaller<double>(loss.min_hessian(), INT32_MAX)) - 1)),
        lambda_(_mm256_set1_ps(static_cast<float>(loss.lambda()))),
        // Rounding |g| must not lose what little of it is over the threshold.
        alpha_(_mm256_set1_ps(static_cast<float>(smaller(loss.alpha(), 0x1p32) * (1 - 0x1p-20)))) {}

  HB_AVX2 float top(const Word* sums, size_t count, PackedPair less) const {
    __m256 tops = _mm256_setzero_ps();
    for (size_t slot = 0; slot < count; slot += 8) {
      const __m256 first = _mm256_castsi256_ps(load(sums + slot) - less);
      const __m256 second = _mm256_castsi256_ps(load(sums + slot + 4) - less);
      tops = _mm256_max_ps(tops, score(_mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd)),
                                       _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88))));
    }
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(tops), _mm256_extractf128_ps(tops, 1));
    four = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return larger(four[0], four[1]);
  }

 private:
  HB_AVX2 __m256 score(__m256i left_g, __m256i left_h) const {
    const __m256i right_h = _mm256_sub_epi32(total_h_, left_h);
    const __m256 a = _mm256_cvtepi32_ps(left_h) + lambda_;
    const __m256 b = _mm256_cvtepi32_ps(right_h) + lambda_;
    const __m256 sum = (squared(left_g) * b + squared(_mm256_sub_epi32(total_g_, left_g)) * a) / (a * b);
    return _mm256_and_ps(sum, _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_min_epi32(left_h, right_h), too_light_)));
  }

  HB_AVX2 __m256 squared(__m256i g) const {
    const __m256 size = kShrinks ? _mm256_max_ps(_mm256_cvtepi32_ps(_mm256_abs_epi32(g)) - alpha_, _mm256_setzero_ps())
                                 : _mm256_cvtepi32_ps(g);
    return size * size;
  }

  __m256i total_g_;
  __m256i total_h_;
  __m256i too_light_;
  __m256 lambda_;
  __m256 alpha_;
};

template <bool kShrinks>
HB_AVX2 __attribute__((flatten)) double float_bound(const LeafLoss& loss, const Word* sums, size_t count) {
  const FloatScorer<kShrinks> scorer(loss, sums[count - 1]);
  const float missing_right = sums[0] == 0 ? 0 : scorer.top(sums, count, sums[0]);
  return larger(scorer.top(sums, count, 0), missing_right) * (1 + 0x1p-19);
}

#endif

}  // namespace

void take_running_sums([[maybe_unused]] Simd simd, PackedPair* counters, size_t count, Word* sums) {
#ifdef HISTBOOST_X86
  if (simd >= Simd::avx2) return take_running_fours(counters, count, sums);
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
#ifdef HISTBOOST_X86
  constexpr double kMaxLambda = 1e15;  // which keeps the products within a float's range
  if (simd >= Simd::avx2 && loss.form() != LeafLoss::Form::clipped && loss.lambda() < kMaxLambda) {
    return (loss.form() == LeafLoss::Form::lasso ? float_bound<true> : float_bound<false>)(loss, sums, count);
  }
#endif
  return kInfinity;
}

}  // namespace histboost::cpu
