#pragma once

// How the processes (ranks) that train one model talk: each leaves a part for every other, and takes those left for it.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <vector>

#include "core/base/error.h"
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

// What carries the parts between ranks. collective/session.h has the one for MPI.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual size_t rank() const = 0;
  virtual size_t size() const = 0;
  virtual std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts) = 0;
};

// The collective operations, over a borrowed channel. With no channel it is one process, and each returns at once, so
// code that adds up over rows is written once for both.
//
// Every rank must make the same calls in the same order, on its main thread. Each is named by a `task`, such as
// "adding up histograms". If the names differ, or a rank has failed, all of them throw.
class Communicator {
 public:
  explicit Communicator(Channel* channel = nullptr) : channel_(channel) {}

  size_t rank() const { return channel_ != nullptr ? channel_->rank() : 0; }
  size_t size() const { return channel_ != nullptr ? channel_->size() : 1; }
  bool is_alone() const { return size() == 1; }

  // All to all: gives parts[r] to rank r, and returns what each gave to this one. Those parts are aligned for any type
  // and last until the next exchange, except that this rank's own is not copied.
  std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts) const {
    return is_alone() ? parts : channel_->exchange(task, parts);
  }
  std::vector<Bytes> gather(const char* task, Bytes own) const { return exchange(task, std::vector(size(), own)); }

  // Every rank's values, one rank after another.
  template <class T>
  std::vector<T> concatenate(const char* task, Span<const T> own) const {
    std::vector<T> all;
    for (const Bytes part : gather(task, as_bytes(own))) {
      all.insert(all.end(), from_bytes<T>(part).begin(), from_bytes<T>(part).end());
    }
    return all;
  }

  // Replaces each value by its combination over the ranks, which is taken in their order and so is the same on all.
  template <class T, class Combine = std::plus<>>
  void allreduce_each(const char* task, Span<T> values, Combine combine = {}) const {
    if (is_alone()) return;
    const std::vector<T> own(values.begin(), values.end());
    const std::vector<Bytes> parts = gather(task, as_bytes<T>(own));
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      if (parts[rank].size() != parts[0].size()) fail("Rank ", rank, " and rank 0 fell out of step while ", task, ".");
    }
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      const Span<const T> theirs = from_bytes<T>(parts[rank]);
      for (size_t i = 0; i < values.size(); ++i) values[i] = rank == 0 ? theirs[i] : combine(values[i], theirs[i]);
    }
  }

  template <class T, class Combine = std::plus<>>
  T allreduce(const char* task, T value, Combine combine = {}) const {
    allreduce_each<T>(task, {&value, 1}, combine);
    return value;
  }

  template <class T>
  T max(const char* task, T value) const {
    return allreduce(task, value, [](T a, T b) { return std::max(a, b); });
  }
  bool any(const char* task, bool value) const { return max<int>(task, value) != 0; }

  // The sum of the lower ranks' counts.
  size_t count_before(const char* task, size_t count) const {
    const std::vector<size_t> counts = concatenate<size_t>(task, {&count, 1});
    return std::accumulate(counts.data(), counts.data() + rank(), size_t{0});
  }

 private:
  Channel* channel_;
};

// Plain values and vectors of them, as bytes for another rank. It must read them in the order in which they were put.
class Message {
 public:
  template <class... Values>
  void put(const Values&... values) {
    (put_one(values), ...);
  }

  Bytes bytes() const { return bytes_; }

 private:
  template <class T>
  void put_one(const T& value) {
    append(as_bytes<T>({&value, 1}));
  }

  template <class T>
  void put_one(const std::vector<T>& values) {
    put_one(values.size());
    append(as_bytes<T>(values));
  }

  void append(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

  std::vector<uint8_t> bytes_;
};

class MessageReader {
 public:
  explicit MessageReader(Bytes bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }

  template <class... Values>
  void take(Values&... values) {
    (take_one(values), ...);
  }

 private:
  template <class T>
  void take_one(T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    copy_to(&value, sizeof(T));
  }

  template <class T>
  void take_one(std::vector<T>& values) {
    size_t size = 0;
    take_one(size);
    values.resize(size);
    if (size > 0) copy_to(values.data(), size * sizeof(T));
  }

  void copy_to(void* out, size_t bytes) {
    if (bytes > rest_.size()) fail("The ranks fell out of step: a message is cut short.");
    std::memcpy(out, rest_.data(), bytes);
    rest_ = rest_.subspan(bytes, rest_.size() - bytes);
  }

  Bytes rest_;
};

}  // namespace histboost
