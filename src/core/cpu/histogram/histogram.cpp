#include "core/cpu/histogram/histogram.h"

#include <algorithm>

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

}  // namespace

void take_running_sums(PackedPair* counters, size_t count, Word* sums) {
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

}  // namespace histboost::cpu
