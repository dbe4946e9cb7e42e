#include "core/base/buffer.h"
#include "core/gpu/device.cuh"

namespace histboost::gpu {

void Uploader::copy_bytes(uint8_t* to, const uint8_t* from, size_t bytes) {
  constexpr size_t kBufferBytes = size_t{4} << 20;
  constexpr size_t kWorthStaging = size_t{1} << 20;
  if (bytes < kWorthStaging) return stream_.copy(to, from, bytes);

  if (buffers_.size() == 0) buffers_ = PinnedArray<uint8_t>(2 * kBufferBytes);
  for (size_t done = 0; done < bytes; done += kBufferBytes, current_ ^= 1) {
    const size_t count = smaller(kBufferBytes, bytes - done);
    uint8_t* buffer = buffers_.data() + current_ * kBufferBytes;
    emptied_[current_].wait();
    context_.parallel_blocks(count, 65536, [&](size_t begin, size_t end, int) {
      copy_past_caches(buffer + begin, from + done + begin, end - begin);
    });
    stream_.copy(to + done, buffer, count);
    stream_.record(emptied_[current_]);
  }
}

}  // namespace histboost::gpu
