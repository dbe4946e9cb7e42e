#pragma once

// Arrays in a GPU's memory and in pinned host memory, and the means to copy between them.

#include "core/gpu/runtime.cuh"

namespace histboost::gpu {

// Pinned memory, of which the blocks last given back are kept for the next piece of work. Pinning one takes as long as
// growing many trees. They come in few sizes, so that one is likely to fit.
class PinnedPool {
 public:
  static constexpr size_t kLargestKept = size_t{8} << 20;

  static void* allocate(size_t wanted) {
    const size_t bytes = size_for(wanted);
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(blocks_.begin(), blocks_.end(), [&](Block block) { return block.bytes == bytes; });
    if (found == blocks_.end()) return PinnedMemory::allocate(bytes);
    std::rotate(found, found + 1, blocks_.end());
    return std::exchange(blocks_.back(), {}).memory;
  }

  static void release(void* memory, size_t wanted) noexcept {
    const size_t bytes = size_for(wanted);
    if (bytes > kLargestKept) return PinnedMemory::release(memory, bytes);
    drain_device();
    const std::lock_guard lock(mutex_);
    const Block oldest = std::exchange(blocks_.back(), {memory, bytes});
    std::rotate(blocks_.begin(), blocks_.end() - 1, blocks_.end());
    if (oldest.memory != nullptr) PinnedMemory::release(oldest.memory, oldest.bytes);
  }

 private:
  struct Block {
    void* memory;
    size_t bytes;
  };

  static size_t size_for(size_t bytes) {
    size_t size = kLargestKept;
    while (size > kLargestKept / 64 && bytes <= size / 8) size /= 8;
    return larger(size, bytes);
  }

  static inline std::array<Block, 12> blocks_{};  // the newest first, and pinned until the process ends
  static inline std::mutex mutex_;
};

// Uninitialised memory, which is given back only when the device has finished with it.
template <class T, class Memory>
class Array {
 public:
  Array() = default;
  explicit Array(size_t size) {
    if (size > 0) data_ = {static_cast<T*>(Memory::allocate(size * sizeof(T))), Release{size}};
  }

  T* data() const { return data_.get(); }
  size_t size() const { return data_ ? data_.get_deleter().size : 0; }

  // Makes room for `count` elements, at the cost of the contents if it has to grow.
  T* reserve(size_t count) {
    if (count > size()) *this = Array(larger(count + count / 2, 65536 / sizeof(T)));
    return data();
  }

 private:
  struct Release {
    size_t size;
    void operator()(T* memory) const { Memory::release(memory, size * sizeof(T)); }
  };

  std::unique_ptr<T, Release> data_;
};

template <class T>
using DeviceArray = Array<T, DeviceMemory>;
template <class T>
using PinnedArray = Array<T, PinnedPool>;

// Small arrays that go to the device together, since a copy costs by the call and not by the byte.
class StagedCopy {
 public:
  void clear() { bytes_.clear(); }

  // Returns the array's offset.
  template <class T>
  size_t add(Span<const T> values) {
    const size_t offset = bytes_.size();
    bytes_.resize(offset + round_up(values.size() * sizeof(T), 16));
    if (!values.empty()) std::memcpy(&bytes_[offset], values.data(), values.size() * sizeof(T));
    return offset;
  }

  void send(const Stream& stream) { stream.copy(device_.reserve(bytes_.size()), bytes_.data(), bytes_.size()); }

  // An array's address on the device, once sent.
  template <class T>
  T* at(size_t offset) const {
    return reinterpret_cast<T*>(device_.data() + offset);
  }

 private:
  std::vector<uint8_t> bytes_;
  DeviceArray<uint8_t> device_;
};

// A small array on the device, which is sent again only if it has changed.
template <class T>
class KeptCopy {
 public:
  void send(const Stream& stream, Span<const T> values) {
    if (std::equal(values.begin(), values.end(), sent_.begin(), sent_.end())) return;
    sent_.assign(values.begin(), values.end());
    stream.copy(device_.reserve(sent_.size()), sent_.data(), sent_.size());
  }

  Span<const T> values() const { return {device_.data(), sent_.size()}; }

 private:
  std::vector<T> sent_;
  DeviceArray<T> device_;
};

// Copies from the host on a stream of its own, so that the device can work meanwhile.
//
// The device reads only pinned memory at full speed. Anything else is first copied, by all threads, into one of two
// pinned buffers while the other is on its way.
class Uploader {
 public:
  Uploader(Context& context, int ordinal) : context_(context), stream_(ordinal) {}
  ~Uploader() { stream_.drain(); }

  const Stream& stream() const { return stream_; }

  // The source may be reused as soon as this returns.
  template <class T>
  void copy(T* to, Span<const T> from) {
    constexpr size_t kWorthStaging = size_t{1} << 20;
    const size_t count = from.size() * sizeof(T);
    if (count < kWorthStaging) return stream_.copy(to, from.data(), from.size());
    const auto* bytes = reinterpret_cast<const uint8_t*>(from.data());
    fill(reinterpret_cast<uint8_t*>(to), count,
         [bytes](size_t first, Span<uint8_t> out) { copy_past_caches(out.data(), bytes + first, out.size()); });
  }

  // Sends an array that the host does not hold. Any thread calls write(first, out) for the elements from `first` on.
  template <class T, class Write>
  void fill(T* to, size_t count, const Write& write) {
    constexpr size_t kBufferBytes = size_t{4} << 20;
    constexpr size_t kAtOnce = kBufferBytes / sizeof(T);
    if (buffers_.size() == 0) buffers_ = PinnedArray<uint8_t>(2 * kBufferBytes);
    for (size_t done = 0; done < count; done += kAtOnce, current_ ^= 1) {
      const Span<T> buffer(reinterpret_cast<T*>(buffers_.data() + current_ * kBufferBytes),
                           smaller(kAtOnce, count - done));
      emptied_[current_].wait();
      context_.parallel_blocks(buffer.size(), kAtOnce / 16, [&](size_t begin, size_t end, int) {
        write(done + begin, buffer.subspan(begin, end - begin));
      });
      stream_.copy(to + done, buffer.data(), buffer.size());
      stream_.record(emptied_[current_]);
    }
  }

 private:
  Context& context_;
  Stream stream_;
  PinnedArray<uint8_t> buffers_;
  std::array<Event, 2> emptied_;
  size_t current_ = 0;
};

// One GPU, as a piece of work holds it, with one stream for kernels and one for uploads.
struct Device {
  Device(Context& on, Placement at) : context(on), placement(at), stream(at.ordinal), uploader(on, at.ordinal) {}

  // An array that `stream` may use from now on.
  template <class T>
  DeviceArray<T> upload(Span<const T> values) {
    DeviceArray<T> array(values.size());
    uploader.copy(array.data(), values);
    uploader.stream().wait();
    return array;
  }

  Context& context;
  Placement placement;
  Stream stream;
  Uploader uploader;
};

}  // namespace histboost::gpu
