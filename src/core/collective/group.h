#pragma once

// Ranks, and the one way in which they talk: each leaves a part for every other, and takes those left for it.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "core/base/span.h"

namespace histboost {

using Bytes = Span<const uint8_t>;

template <class T>
Bytes as_bytes(Span<const T> values) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
Span<const T> from_bytes(Bytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// The ranks that share a piece of work. By default that is this process alone, whose exchanges return at once.
//
// Every rank must make the same exchanges in the same order, on its main thread. Each is named by a `task`, such as
// "adding up histograms". If the names differ, or a rank has failed, all of them throw an account of it: see session.h.
class Group {
 public:
  Group() = default;

  // All the ranks, in a session; otherwise this process alone.
  static Group world();

  size_t rank() const { return rank_; }
  size_t size() const { return size_; }
  bool is_alone() const { return size_ == 1; }

  // Gives parts[r] to rank r, and returns what each gave to this one. Those parts are aligned for any type and last
  // until the next exchange, except that this rank's own is not copied.
  std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts) const;

  std::vector<Bytes> gather(const char* task, Bytes own) const { return exchange(task, std::vector(size_, own)); }

  // Replaces each value by its combination over the ranks, which is taken in their order and so is the same on all.
  template <class T, class Combine = std::plus<>>
  void fold_each(const char* task, Span<T> values, Combine combine = {}) const {
    if (is_alone()) return;
    const std::vector<T> own(values.begin(), values.end());
    const std::vector<Bytes> parts = gather(task, as_bytes<T>(own));
    check_sizes(task, parts);
    for (size_t rank = 0; rank < size_; ++rank) {
      const Span<const T> theirs = from_bytes<T>(parts[rank]);
      for (size_t i = 0; i < values.size(); ++i) values[i] = rank == 0 ? theirs[i] : combine(values[i], theirs[i]);
    }
  }

  template <class T, class Combine = std::plus<>>
  T fold(const char* task, T value, Combine combine = {}) const {
    fold_each<T>(task, {&value, 1}, combine);
    return value;
  }

  template <class T>
  T largest(const char* task, T value) const {
    return fold(task, value, [](T a, T b) { return std::max(a, b); });
  }

  // Every rank's values, one rank after another.
  template <class T>
  std::vector<T> join(const char* task, Span<const T> own) const {
    std::vector<T> all;
    for (const Bytes part : gather(task, as_bytes(own))) {
      all.insert(all.end(), from_bytes<T>(part).begin(), from_bytes<T>(part).end());
    }
    return all;
  }

  // The sum of the lower ranks' counts.
  size_t count_before(const char* task, size_t count) const;

 private:
  Group(size_t rank, size_t size) : rank_(rank), size_(size) {}

  static void check_sizes(const char* task, const std::vector<Bytes>& parts);

  size_t rank_ = 0;
  size_t size_ = 1;
};

}  // namespace histboost
