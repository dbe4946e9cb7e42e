#pragma once

// Packed counters take a run of rows at a time, and are flushed into wide ones before they can overflow.

#include "core/base/simd.h"
#include "core/tree/fixed_point.h"

namespace histboost::cpu {

// A packed counter is known to have room for a run if it holds no more than the rest of kPackedRows could add.
constexpr size_t kSpareRows = 512;
constexpr size_t kRunRows = kPackedRows - kSpareRows;

// Whether they all can take another run. Looking is far quicker than flushing, and the answer is mostly yes: rows
// spread over many bins, and gradients cancel.
inline bool have_room(Simd simd, const PackedPair* counters, size_t count) {
  constexpr uint64_t kLimit = kSpareRows << kDigitBits;  // a power of two
  // Once a gradient is raised by the limit, these bits of a counter are clear. A hessian has no sign, and so more room.
  constexpr uint64_t kClear = ~(2 * kLimit - 1) << 32 | uint64_t{1} << 31;
  return vectorised(simd, [=] {
    const PackedPair* own = counters;  // which the loop would otherwise read from the closure at every step
    uint64_t bits = 0;
#pragma omp simd reduction(| : bits)
    for (size_t i = 0; i < count; ++i) bits |= static_cast<uint64_t>(own[i]) + (kLimit << 32);
    return (bits & kClear) == 0;
  });
}

// Adds packed counters of one plane to wide ones, and clears them.
inline void flush(Simd simd, PackedPair* from, size_t count, int plane, FixedPair* to) {
  for_each_lane(simd, count, [=](size_t i) {
    to[i].g += FixedPoint::worth(gradient_digits(from[i]), plane);
    to[i].h += FixedPoint::worth(hessian_digits(from[i]), plane);
    from[i] = 0;
  });
}

}  // namespace histboost::cpu
