#pragma once

#include <cstdint>
#include <vector>

namespace histboost {

// The codes below `count` that are not among some, which ascend.
inline std::vector<int32_t> complement(const std::vector<int32_t>& codes, int32_t count) {
  std::vector<int32_t> others;
  others.reserve(count);
  auto next = codes.begin();
  for (int32_t code = 0; code < count; ++code) {
    while (next != codes.end() && *next < code) ++next;
    if (next == codes.end() || *next != code) others.push_back(code);
  }
  return others;
}

}  // namespace histboost
