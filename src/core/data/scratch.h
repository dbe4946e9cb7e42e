#pragma once

#include <memory>

#include "core/base/buffer.h"
#include "core/data/binned_matrix.h"

namespace histboost {

// Room for another arrangement of a matrix's bins. It is in memory if the matrix is, and otherwise on disk.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(const BinnedMatrix& matrix, size_t size) : size_(size) {
    if (matrix.file) file_ = std::make_unique<MappedFile>(*matrix.file, size * sizeof(T));
    if (!matrix.file) memory_ = Buffer<T>(size);
  }

  // Has write(out) produce `count` elements, from the `first`. Threads may fill different parts at once.
  template <class Write>
  void fill(size_t first, size_t count, const Write& write) {
    if (!file_) return write(memory_.data() + first);
    const Buffer<T> part(count);
    write(part.data());
    file_->write(first * sizeof(T), {reinterpret_cast<const uint8_t*>(part.data()), count * sizeof(T)});
  }

  const T* data() const { return file_ ? reinterpret_cast<const T*>(file_->bytes().data()) : memory_.data(); }
  size_t size() const { return size_; }

  void prefetch(size_t first, size_t count) const {
    if (file_) file_->prefetch(file_->bytes().subspan(first * sizeof(T), count * sizeof(T)));
  }

  // Gives back the memory of whatever has been read from disk.
  void release() const {
    if (file_) file_->release(file_->bytes());
  }

 private:
  size_t size_ = 0;
  Buffer<T> memory_;
  std::unique_ptr<MappedFile> file_;
};

}  // namespace histboost
