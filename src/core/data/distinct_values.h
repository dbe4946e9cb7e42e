#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/math.h"

namespace histboost {

// A set of doubles other than zero and NaN, built for values that are nearly always in it already.
class DistinctValues {
 public:
  // Zero and NaN are ignored, at no extra cost: their key is that of an empty slot.
  void insert(double value) { insert_key(value < 0 || value > 0 ? bit_cast<uint64_t>(value) : 0); }

  size_t size() const { return size_; }

  std::vector<double> values() const {
    std::vector<double> values;
    for (const uint64_t key : slots_) {
      if (key != 0) values.push_back(bit_cast<double>(key));
    }
    return values;
  }

 private:
  void insert_key(uint64_t key) {
    size_t slot = ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15) >> shift_;
    for (; slots_[slot] != key; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot] != 0) continue;
      slots_[slot] = key;
      if (++size_ * 8 > slots_.size()) grow();  // kept nearly empty, since each collision is a mispredicted branch
      return;
    }
  }

  void grow() {
    const std::vector<uint64_t> old = std::exchange(slots_, std::vector<uint64_t>(slots_.size() * 2));
    --shift_;
    size_ = 0;
    for (const uint64_t key : old) insert_key(key);
  }

  std::vector<uint64_t> slots_ = std::vector<uint64_t>(16);
  int shift_ = 60;
  size_t size_ = 0;
};

}  // namespace histboost
