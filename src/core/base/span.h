#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "core/base/host_device.h"

namespace histboost {

// A borrowed array: the part of C++20's std::span that the core needs.
template <class T>
class Span {
 public:
  Span() = default;
  HB_HD Span(T* data, size_t size) : data_(data), size_(size) {}
  template <class Container, class = std::enable_if_t<!std::is_trivially_copyable_v<Container>>,
            class = decltype(static_cast<T*>(std::declval<Container&>().data()))>
  Span(Container& container) : data_(container.data()), size_(container.size()) {}
  template <class U, class = std::enable_if_t<std::is_same_v<T, const U>>>
  HB_HD Span(const Span<U>& other) : data_(other.data()), size_(other.size()) {}

  HB_HD T* data() const { return data_; }
  HB_HD size_t size() const { return size_; }
  HB_HD bool empty() const { return size_ == 0; }
  HB_HD T* begin() const { return data_; }
  HB_HD T* end() const { return data_ + size_; }
  HB_HD T& operator[](size_t i) const { return data_[i]; }
  HB_HD Span subspan(size_t first, size_t count) const { return {data_ + first, count}; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace histboost
