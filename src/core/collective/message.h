#pragma once

// Plain values and vectors of them, as bytes for another rank. It must read them in the order in which they were put.

#include <cstring>
#include <vector>

#include "core/base/communicator.h"
#include "core/base/error.h"

namespace histboost {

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
