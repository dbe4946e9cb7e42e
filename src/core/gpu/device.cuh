#pragma once

// A GPU with its two streams: one for kernels, and one for uploads.

#include <array>
#include <vector>

#include "core/base/context.h"
#include "core/gpu/array.cuh"

namespace histboost::gpu {

// Copies from the host on a stream of its own, so that the device can work meanwhile.
//
// The device reads only pinned memory at full speed. Anything else is first copied, by all threads, into one of two
// pinned buffers while the other is on its way.
class Uploader {
 public:
  Uploader(Context& context, int ordinal) : context_(context), stream_(ordinal) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader() { stream_.drain(); }

  const Stream& stream() const { return stream_; }

  // The source may be reused as soon as this returns.
  template <class T>
  void copy(T* to, Span<const T> from) {
    copy_bytes(reinterpret_cast<uint8_t*>(to), reinterpret_cast<const uint8_t*>(from.data()), from.size() * sizeof(T));
  }

 private:
  void copy_bytes(uint8_t* to, const uint8_t* from, size_t bytes);

  Context& context_;
  Stream stream_;
  PinnedArray<uint8_t> buffers_;
  std::array<Event, 2> emptied_;
  size_t current_ = 0;
};

// One GPU, as a piece of work holds it.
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
