#pragma once

#include <array>

#include "core/base/simd.h"
#include "core/data/cuts.h"

namespace histboost {

// Gives the bins that FeatureCuts::bin() would, several times faster where vector lanes can search in float32. That
// loses nothing if every threshold is the smallest double that rounds to its float32, as nearly all are.
class Binner {
 public:
  // Borrows the cuts. `count` is how many values are to come, which bears only on speed.
  Binner(const FeatureCuts& cuts, size_t count, Simd simd);

  // `Out` is uint8_t or uint16_t.
  template <class Out>
  void bin(Span<const double> values, Out* out) const;

  // For a binary search, which finds a bit of a value's place among the bounds at each step.
  struct alignas(64) Tables {
    std::array<float, 256> bounds;  // the first is minus infinity, and those past the last are NaN
    std::array<float, 256> probes;  // a step tries the bound at 2^step plus the bits that have been found
    int steps;
  };

 private:
  const FeatureCuts& cuts_;
  Simd simd_ = Simd::portable;
  Tables tables_;
};

}  // namespace histboost
