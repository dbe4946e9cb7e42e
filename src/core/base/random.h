#pragma once

#include <cstdint>

#include "core/base/host_device.h"

namespace histboost {

// A counter-based generator: a draw is a pure function of the seed and of the indices that name it, such as
// (round, tree, row). No draw depends on another, so neither threads, devices nor batches can change one.
class Random {
 public:
  Random() = default;
  HB_HD explicit Random(uint64_t key) : key_(key) {}

  // 64 random bits: the SplitMix64 finaliser of the index-th multiple of the golden ratio.
  HB_HD uint64_t bits(uint64_t index) const {
    uint64_t z = key_ + (index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // In [0, 1).
  HB_HD double uniform(uint64_t index) const { return static_cast<double>(bits(index) >> 11) * 0x1p-53; }

  // An independent generator for the part of the work that `index` names.
  HB_HD Random fork(uint64_t index) const { return Random(bits(index)); }

 private:
  uint64_t key_ = 0;
};

}  // namespace histboost
