#pragma once

#include <cstring>
#include <vector>

#include "core/gpu/array.cuh"

namespace histboost::gpu {

// Small arrays that go to the device together, since a copy costs by the call and not by the byte.
class Parcel {
 public:
  void clear() { bytes_.clear(); }

  // Returns the array's place in the parcel.
  template <class T>
  size_t add(Span<const T> values) {
    const size_t place = bytes_.size();
    bytes_.resize(place + round_up(values.size() * sizeof(T), 16));
    if (!values.empty()) std::memcpy(&bytes_[place], values.data(), values.size() * sizeof(T));
    return place;
  }

  void send(const Stream& stream) { stream.copy(device_.reserve(bytes_.size()), bytes_.data(), bytes_.size()); }

  // An array's address on the device, once sent.
  template <class T>
  T* at(size_t place) const {
    return reinterpret_cast<T*>(device_.data() + place);
  }

 private:
  std::vector<uint8_t> bytes_;
  DeviceArray<uint8_t> device_;
};

}  // namespace histboost::gpu
