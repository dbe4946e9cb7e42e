#include "core/cpu/histogram/histogram.h"

#include <algorithm>

#include "core/base/vectors.h"

namespace histboost::cpu {
namespace {

using Word = HistogramView::Word;

PackedPair pack(double g, double h) {
  return static_cast<PackedPair>(static_cast<uint64_t>(round_to_integer(g)) << 32) + round_to_integer(h);
}

#ifdef HISTBOOST_X86
// Each lane adds the last four counters to the sum of four slots ago, so only one addition waits for the previous step.
HB_VECTORS void take_running_sums_by_fours(PackedPair* counters, size_t count, Word* sums) {
  __m256i ones{}, twos{}, sum{};
  for (size_t first = 0; first < count; first += kSlotStep) {
    HB_UNROLL for (size_t i = 0; i < kSlotStep; i += 4) {
      const auto next_ones = vec::load<__m256i>(counters + first + i);
      const __m256i next_twos =
          next_ones + _mm256_alignr_epi8(next_ones, _mm256_permute2x128_si256(ones, next_ones, 0x21), 8);
      sum += next_twos + _mm256_permute2x128_si256(twos, next_twos, 0x21);
      ones = next_ones;
      twos = next_twos;
      vec::store(sum, sums + first + i);
      vec::store(__m256i{}, counters + first + i);
    }
  }
}
#endif

}  // namespace

void take_running_sums([[maybe_unused]] Simd simd, PackedPair* counters, size_t count, Word* sums) {
#ifdef HISTBOOST_X86
  if (simd >= Simd::vectors) return take_running_sums_by_fours(counters, count, sums);
#endif
  PackedPair sum = 0;
  for (size_t first = 0; first < count; first += kSlotStep) {
    HB_UNROLL for (size_t i = 0; i < kSlotStep; ++i) sums[first + i] = sum += counters[first + i];
    std::memset(counters + first, 0, kSlotStep * sizeof(PackedPair));
  }
}

void take_sums(Simd simd, FixedPair* counters, size_t count, HistogramView sums) {
  for_each_lane(simd, count, [=](size_t slot) {
    sums.g[slot] = to_double(counters[slot].g);
    sums.h[slot] = to_double(counters[slot].h);
  });
  std::fill_n(counters, count, FixedPair());
}

void copy_slots(Simd simd, const HistogramView& from, size_t count, const HistogramView& to) {
  if (from.is_packed && !to.is_packed) {
    return for_each_lane(simd, count, [words = from.words(), g = to.g, h = to.h](size_t slot) {
      const PackedPair word = words[slot];
      g[slot] = gradient_of(word);
      h[slot] = hessian_of(word);
    });
  }
  if (to.is_packed && !from.is_packed) {
    return for_each_lane(simd, count, [=](size_t slot) { to.words()[slot] = pack(from.g[slot], from.h[slot]); });
  }
  if (from.g == to.g) return;
  std::copy_n(from.words(), count, to.words());
  if (!from.is_packed) std::copy_n(from.h, count, to.h);
}

void add_slots(Simd simd, const HistogramView& from, size_t count, const HistogramView& to) {
  if (to.is_packed) return for_each_lane(simd, count, [=](size_t slot) { to.words()[slot] += from.words()[slot]; });
  for_each_lane(simd, count, [=](size_t slot) {
    to.g[slot] += from.g[slot];
    to.h[slot] += from.h[slot];
  });
}

void subtract_slots(Simd simd, const HistogramView& whole, const HistogramView& part, size_t count,
                    const HistogramView& rest) {
  if (whole.is_packed) {
    return for_each_lane(simd, count, [out = rest.words(), all = whole.words(), some = part.words()](size_t slot) {
      out[slot] = all[slot] - some[slot];
    });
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

}  // namespace histboost::cpu
