#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

namespace histboost {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// Asks the system for huge pages, where it has them. They fault in several times faster, and spare scattered reads
// most of their TLB misses.
void advise_huge_pages(void* memory, size_t bytes);

// Copies to memory that another device will read, and so where it can keeps the copy out of the processor's caches.
// `to` must start on a cache line.
void copy_past_caches(void* to, const void* from, size_t bytes);

// With this allocator, resizing a vector leaves its new elements unwritten, as those of a Buffer are.
template <class T>
struct Unfilled : std::allocator<T> {
  template <class Other>
  struct rebind {
    using other = Unfilled<Other>;
  };

  void construct(T* /*place*/) {}
};

// A fixed-size array that starts on a cache line and is left uninitialised, so that the threads which fill it are
// also the ones that fault it in.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) : size_(size) {
    const size_t bytes = size * sizeof(T);
    const std::align_val_t alignment{bytes >= kHugePageBytes ? kHugePageBytes : 64};
    data_ = {static_cast<T*>(::operator new(bytes, alignment)), Release{alignment}};
    advise_huge_pages(data(), bytes);
  }

  T* data() const { return data_.get(); }
  size_t size() const { return size_; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](size_t i) const { return data()[i]; }

 private:
  struct Release {
    std::align_val_t alignment;
    void operator()(T* memory) const { ::operator delete(memory, alignment); }
  };

  std::unique_ptr<T, Release> data_;
  size_t size_ = 0;
};

}  // namespace histboost
