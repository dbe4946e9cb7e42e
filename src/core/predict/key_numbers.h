#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/span.h"

namespace histboost {

// Numbers distinct keys from 0, in the order in which they first come. It is asked once for each split of a forest,
// where std::unordered_map would take several times as long as all else that is done with the split.
class KeyNumbers {
 public:
  using Key = std::pair<uint64_t, uint64_t>;

  Span<const Key> keys() const { return keys_; }

  uint32_t number(Key key) {
    uint32_t& slot = find(key);
    return slot != kEmpty ? slot : add(key, slot);
  }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  // Fibonacci hashing, with linear probing.
  uint32_t& find(Key key) {
    constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
    size_t at = (key.first * kGolden + (key.second ^ key.second >> 32)) * kGolden >> (64 - bits_);
    while (slots_[at] != kEmpty && keys_[slots_[at]] != key) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  // It is kept apart so that number() is short enough to be inlined.
  __attribute__((noinline)) uint32_t add(Key key, uint32_t& slot) {
    const uint32_t added = slot = static_cast<uint32_t>(keys_.size());
    keys_.push_back(key);
    if (8 * keys_.size() > slots_.size()) grow();  // since every collision is a mispredicted branch
    return added;
  }

  void grow() {
    slots_.assign(size_t{1} << (bits_ += bits_ < 15 ? 2 : 1), kEmpty);
    for (size_t i = 0; i < keys_.size(); ++i) find(keys_[i]) = static_cast<uint32_t>(i);
  }

  int bits_ = 9;
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(size_t{1} << bits_, kEmpty);
  std::vector<Key> keys_;
};

}  // namespace histboost
