#include "core/base/small_sort.h"

#include <cstring>

namespace histboost {

void place_by_counting(Simd simd, Span<const double> keys, uint8_t* places) {
  using Keys = double __attribute__((vector_size(32)));
  using Counts = int64_t __attribute__((vector_size(32)));
  std::array<double, kMostCountedKeys + 8> padded;
  std::array<uint8_t, kMostCountedKeys> ties{};
  std::fill_n(std::copy(keys.begin(), keys.end(), padded.begin()), 8, 0);
  vectorised(simd, [&, keys, places] {
    for (size_t first = 0; first < keys.size(); first += 8) {
      Keys own[2];
      Counts below[2] = {};
      memcpy(own, &padded[first], sizeof own);
      for (const double other : keys) {
        below[0] -= other < own[0];
        below[1] -= other < own[1];
      }
      for (size_t i = 0; i < 8 && first + i < keys.size(); ++i) {
        const int64_t rank = below[i / 4][i % 4];
        places[first + i] = static_cast<uint8_t>(rank + ties[rank]++);
      }
    }
  });
}

}  // namespace histboost
