#pragma once

// A GPU's memory, streams and events, and a few steps that kernels share.

#include "core/gpu/gpu.h"
#include "core/gpu/toolkit.cuh"

namespace histboost::gpu {

// Waits for all the work on this thread's GPU, as releasing either kind of memory does too.
inline void drain_device() noexcept { ignore(cudaDeviceSynchronize()); }

struct DeviceMemory {
  static void* allocate(size_t bytes) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes));
    return memory;
  }
  static void release(void* memory, size_t /*bytes*/) noexcept { ignore(cudaFree(memory)); }
};

// On the host, where every device can reach it too.
struct PinnedMemory {
  static void* allocate(size_t bytes) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes));
    return memory;
  }
  static void release(void* memory, size_t /*bytes*/) noexcept { ignore(cudaFreeHost(memory)); }
};

// Pins ordinary host memory for as long as it lives, if the system will.
class Pinning {
 public:
  explicit Pinning(Span<const uint8_t> bytes) : memory_(const_cast<uint8_t*>(bytes.data())) {
    if (cudaHostRegister(memory_, bytes.size(), cudaHostRegisterDefault) == cudaSuccess) return;
    ignore(cudaGetLastError());
    memory_ = nullptr;
  }
  Pinning(const Pinning&) = delete;
  Pinning& operator=(const Pinning&) = delete;
  ~Pinning() {
    if (holds()) ignore(cudaHostUnregister(memory_));
  }

  bool holds() const { return memory_ != nullptr; }

 private:
  uint8_t* memory_;
};

// A point in a stream. One that has not been marked counts as reached.
class Event {
 public:
  Event() { check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { ignore(cudaEventDestroy(event_)); }

  void wait() const { check(cudaEventSynchronize(event_)); }

 private:
  friend class Stream;

  cudaEvent_t event_ = nullptr;
};

// Only to ask whether the build has code for a GPU.
template <class = void>
__global__ void do_nothing() {}

// One GPU's queue of work, which runs in order while the host goes on.
class Stream {
 public:
  explicit Stream(int ordinal) : ordinal_(ordinal) {
    make_current();
    check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, ordinal));
    check(cudaDeviceGetAttribute(&warp_, cudaDevAttrWarpSize, ordinal));
    check(cudaDeviceGetAttribute(&shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal));
    can_launch_early_ = algorithms::can_launch_early(check_device());
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { ignore(cudaStreamDestroy(stream_)); }

  static Inventory inventory() {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
      ignore(cudaGetLastError());
      return {{}, std::string(kToolkit) + " reports: " + cudaGetErrorString(status)};
    }
    Inventory found{{}, std::string(kToolkit) + " found no device"};
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      cudaDeviceProp properties;
      check(cudaGetDeviceProperties(&properties, ordinal));
      found.names.emplace_back(properties.name);
    }
    return found;
  }

  // Has this thread's allocations and launches go to the stream's GPU.
  void make_current() const { check(cudaSetDevice(ordinal_)); }

  int processors() const { return processors_; }
  int warp() const { return warp_; }                  // its lanes
  int shared_bytes() const { return shared_bytes_; }  // the most that a block can have

  size_t free_bytes() const {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
  }

  void wait() const { check(cudaStreamSynchronize(stream_)); }

  void drain() const noexcept { ignore(cudaStreamSynchronize(stream_)); }

  void record(const Event& event) const { check(cudaEventRecord(event.event_, stream_)); }
  void wait_for(const Event& event) const { check(cudaStreamWaitEvent(stream_, event.event_)); }

  // In either direction. A source in ordinary host memory may be reused as soon as this returns.
  template <class T>
  void copy(T* to, const T* from, size_t count) const {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_));
  }

  template <class T>
  void download(Span<T> to, const T* from) const {
    copy(to.data(), from, to.size());
    wait();
  }

  template <class T>
  void clear(T* memory, size_t count) const {
    check(cudaMemsetAsync(memory, 0, count * sizeof(T), stream_));
  }

  struct Shape {
    dim3 blocks;
    int threads;
    int shared_bytes = 0;

    bool is_empty() const { return blocks.x == 0 || blocks.y == 0; }
  };

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), Shape shape, const Arguments&... arguments) const {
    if (shape.is_empty()) return;
    kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream_>>>(arguments...);
    check(cudaGetLastError());
  }

  // The same, for a kernel that calls await_previous_kernel().
  template <class... Parameters, class... Arguments>
  void launch_early(void (*kernel)(Parameters...), Shape shape, const Arguments&... arguments) const {
    if (!can_launch_early_ || shape.is_empty()) return launch(kernel, shape, arguments...);
    algorithms::launch_early(stream_, kernel, shape.blocks, shape.threads, shape.shared_bytes, arguments...);
  }

  // A kernel must ask before it may have more than 48 KB.
  template <class... Parameters>
  static void allow_shared_bytes(void (*kernel)(Parameters...), int bytes) {
    algorithms::allow_shared_bytes(kernel, bytes);
  }

  // Calls body(0), ..., body(count - 1) on the device.
  template <class Body>
  void for_each(size_t count, const Body& body) const {
    algorithms::for_each(stream_, count, body);
  }

  // Combines term(0), ..., term(count - 1).
  template <class Term, class T, class Combine>
  T reduce(size_t count, const Term& term, T zero, Combine combine) const {
    return algorithms::reduce(stream_, count, term, zero, combine);
  }

  // Lists the numbers below `count` that pass a test, and returns how many did.
  template <class Test>
  size_t select(size_t count, int32_t* out, const Test& test) const {
    return algorithms::select(stream_, count, out, test);
  }

  // A stable sort by the keys' lowest `bits`, from one pair of arrays into another. With no `scratch`, it only returns
  // how many bytes that must have.
  template <class T>
  size_t sort_pairs(Span<uint8_t> scratch, std::array<T*, 2> keys, std::array<T*, 2> values, size_t count,
                    int bits) const {
    return algorithms::sort_pairs(stream_, scratch, keys, values, count, bits);
  }

  // Returns how many values are left.
  template <class T>
  size_t sort_unique(T* values, size_t count) const {
    return algorithms::sort_unique(stream_, values, count);
  }

 private:
  // Refuses an unfit device. Returns the attributes of a kernel there.
  cudaFuncAttributes check_device() const {
    constexpr int kLeastSharedBytes = 48 << 10;  // which is the most that any kernel needs
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, do_nothing<>);
    const bool lacks_code = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
    if (!lacks_code && shared_bytes_ >= kLeastSharedBytes) {
      check(status);
      return attributes;
    }
    ignore(cudaGetLastError());
    cudaDeviceProp gpu;
    check(cudaGetDeviceProperties(&gpu, ordinal_));
    if (!lacks_code) {
      fail("The ", gpu.name, " has ", shared_bytes_ >> 10, " KB of shared memory, and histboost needs ",
           kLeastSharedBytes >> 10, ". Use device = \"cpu\".");
    }
    fail("This build of histboost has no code for the ", gpu.name, " (", algorithms::architecture(gpu),
         "). Install it again on this machine, or with that architecture in HISTBOOST_", kToolkit, "_ARCHS.");
  }

  int ordinal_;
  cudaStream_t stream_ = nullptr;
  int processors_ = 0;
  int warp_ = 0;
  int shared_bytes_ = 0;
  bool can_launch_early_ = false;
};

// A block's shared memory for some objects, which may have constructors but start undefined. There is one for each
// type.
template <class T, int kCount = 1>
__device__ T* shared_array() {
  alignas(T) __shared__ uint8_t bytes[kCount * sizeof(T)];
  return reinterpret_cast<T*>(bytes);
}

// Has a block's threads from `first_thread` on copy eight bytes each.
template <class T>
__device__ void copy_words(T* to, const T* from, uint32_t first_thread) {
  static_assert(sizeof(T) % 8 == 0);
  const uint32_t word = threadIdx.x - first_thread;
  if (word < sizeof(T) / 8) reinterpret_cast<uint64_t*>(to)[word] = reinterpret_cast<const uint64_t*>(from)[word];
}

// How many of a warp's lanes vote for something, and how many of those come before this one.
__device__ inline Scan<uint32_t> warp_count(bool vote) {
  using Mask = std::conditional_t<kWarp == 32, uint32_t, uint64_t>;
  const auto count = [](Mask bits) -> uint32_t { return kWarp == 32 ? __popc(bits) : __popcll(bits); };
  const auto votes = static_cast<Mask>(warp_ballot(vote));
  return {count(votes & ((Mask{1} << threadIdx.x % kWarp) - 1)), count(votes)};
}

// A number whose second byte is one of `word`'s, and whose first is `low`, in one instruction.
__device__ inline uint32_t byte_above(uint32_t word, uint32_t index, uint32_t low) {
  return __byte_perm(word, low, 0x5504 + 16 * index);
}

// Whether this block is the last of some `blocks` to get here. If so, it can read all that the others wrote before. The
// count of those that have `arrived` starts and ends at zero.
__device__ inline bool is_last_block(uint32_t* arrived, uint32_t blocks) {
  __shared__ bool is_last;
  __syncthreads();
  if (blocks == 1) return true;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(arrived, blocks - 1) == blocks - 1;
    __threadfence();
  }
  __syncthreads();
  return is_last;
}

__device__ inline void atomic_add(int64_t* sum, int64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(value));
}

}  // namespace histboost::gpu
